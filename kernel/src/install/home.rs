//! Says where an installation's parts are.

use cuprite_doctor::folders;
use std::path::{Path, PathBuf};

/// An installation's own folder.
pub struct Home(PathBuf);

impl Home {
    /// The one in a data folder, such as `~/.local/share`.
    pub(super) fn under(data: &Path) -> Self {
        Self(data.join("cuprite"))
    }

    /// The installation that the running program is part of.
    pub fn of_this_program() -> Option<Self> {
        let program = std::env::current_exe().ok()?;
        let home = Self(program.parent()?.parent()?.into());
        home.toolchain_record().is_file().then_some(home)
    }

    /// The running program's installation, or else the user's.
    pub(super) fn current() -> Self {
        Self::of_this_program().unwrap_or_else(|| Self::under(&folders::user_data()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub(super) fn program(&self) -> PathBuf {
        self.0.join("bin/cuprite")
    }

    /// The file that names the toolchain used at install.
    pub(super) fn toolchain_record(&self) -> PathBuf {
        self.0.join("toolchain.json")
    }

    /// The parent of the built runtime's folder.
    pub(super) fn runtimes(&self) -> PathBuf {
        self.0.join("runtime")
    }

    /// NVIDIA's libraries.
    pub(super) fn cuda(&self) -> PathBuf {
        self.0.join("cuda")
    }

    /// The Python environment of the private JupyterLab.
    pub(super) fn jupyterlab(&self) -> PathBuf {
        self.0.join("jupyterlab")
    }
}
