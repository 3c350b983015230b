//! Says where an installation's parts are.

use cuprite_doctor::{folders, text};
use std::path::{Path, PathBuf};

/// Where wheels put the installation's folder and the program, within a Python environment.
pub(super) const WHEEL_HOME: &str = "lib/cuprite";
pub(super) const WHEEL_PROGRAM: &str = "bin/cuprite";

/// An installation's own folder.
pub struct Home {
    path: PathBuf,
    /// The Python environment, if pip has made this installation.
    environment: Option<PathBuf>,
}

impl Home {
    /// The one that `cuprite install` makes in a data folder, such as `~/.local/share`.
    pub(super) fn under(data: &Path) -> Self {
        Self {
            path: data.join("cuprite"),
            environment: None,
        }
    }

    /// The installation that the running program is part of.
    pub fn of_this_program() -> Option<Self> {
        let program = std::env::current_exe().ok()?;
        let top = program.parent()?.parent()?;
        let from_source = Self {
            path: top.into(),
            environment: None,
        };
        if from_source.toolchain_record().is_file() {
            return Some(from_source);
        }
        let from_wheels = Self {
            path: top.join(WHEEL_HOME),
            environment: Some(top.into()),
        };
        from_wheels.licences().is_file().then_some(from_wheels)
    }

    /// The running program's installation, unless `cuprite install` made it for this user alone.
    ///
    /// Such a one is complete, and may be read-only.
    pub(super) fn shared() -> Option<Self> {
        let own = Self::under(&folders::user_data()).path.canonicalize();
        Self::of_this_program().filter(|home| own.ok().as_ref() != Some(&home.path))
    }

    /// The running program's installation, or else the user's.
    pub(super) fn current() -> Self {
        Self::of_this_program().unwrap_or_else(|| Self::under(&folders::user_data()))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn environment(&self) -> Option<&Path> {
        self.environment.as_deref()
    }

    /// The folder that has `share/jupyter` in it. For wheels that is the environment.
    pub(super) fn prefix(&self) -> &Path {
        self.path.ancestors().nth(2).unwrap_or(&self.path)
    }

    /// The folder in which Jupyter finds this installation's kernelspec.
    pub(super) fn jupyter_data(&self) -> PathBuf {
        match &self.environment {
            Some(environment) => environment.join("share/jupyter"),
            None => self.path.with_file_name("jupyter"),
        }
    }

    pub(super) fn program(&self) -> PathBuf {
        match &self.environment {
            Some(environment) => environment.join(WHEEL_PROGRAM),
            None => self.path.join("bin/cuprite"),
        }
    }

    /// The file that names the toolchain used at install.
    pub(super) fn toolchain_record(&self) -> PathBuf {
        self.path.join("toolchain.json")
    }

    /// The toolchain that wheels bring.
    pub(super) fn rust(&self) -> PathBuf {
        self.path.join("rust")
    }

    /// The licences of the crates within the program and the runtime. Only wheels have it.
    pub(super) fn licences(&self) -> PathBuf {
        self.path.join("LICENSE-THIRD-PARTY")
    }

    /// The parent of the built runtime's folder.
    pub(super) fn runtimes(&self) -> PathBuf {
        self.path.join("runtime")
    }

    /// NVIDIA's libraries.
    pub(super) fn cuda(&self) -> PathBuf {
        self.path.join("cuda")
    }

    /// The Python environment of the private JupyterLab.
    pub(super) fn jupyterlab(&self) -> PathBuf {
        self.path.join("jupyterlab")
    }
}

/// What to type in a shell to run this program. Only a command typed there can rely on `PATH`.
pub fn command(may_use_path: bool) -> Option<String> {
    let program = std::env::current_exe().ok()?;
    let on_path = which::which("cuprite").ok();
    if may_use_path && on_path.and_then(|path| path.canonicalize().ok()) == Some(program.clone()) {
        return Some("cuprite".into());
    }
    let [folder, name] = [program.parent()?.as_os_str(), program.file_name()?]
        .map(|part| text::shell_word(&part.to_string_lossy()));
    Some(format!("{folder}/{name}"))
}
