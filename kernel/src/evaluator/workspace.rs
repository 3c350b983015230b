//! A kernel's private build folder, through which it also talks to its compiler processes.

use super::held::Held;
use super::sweep::{self, claim};
use crate::install::{LIBRARY_CRATES, Runtime, Toolchain};
use crate::os::{self, symlink};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

const VARIABLE: &str = "CUPRITE_WORKSPACE";

pub struct Workspace {
    path: PathBuf,
    /// Locked for as long as the kernel lives.
    claim: Mutex<Option<File>>,
}

/// What cells are built with.
#[derive(Clone, Serialize, Deserialize)]
pub struct Setup {
    pub toolchain: Toolchain,
    pub runtime: Runtime,
}

/// What the stand-in for cargo does when evcxr builds.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Builds nothing, and reports success.
    Pretend,
    /// Builds nothing, and reports failure.
    Refuse,
    BuildDependencies,
}

/// Each mode but the usual one is marked by a file of this name.
const MODE_FLAGS: [(Mode, &str); 2] = [
    (Mode::Refuse, "refuse"),
    (Mode::BuildDependencies, "build-dependencies"),
];

impl Setup {
    /// The right side of a `:dep` on a view.
    pub fn view_dependency(&self, name: &str) -> String {
        let path = self.runtime.view(name).to_string_lossy().into_owned();
        format!("{{ path = {} }}", toml::Value::String(path))
    }
}

impl Workspace {
    /// Makes a new folder, after removing those of kernels that were killed.
    pub fn create() -> Result<Self> {
        let in_cache = || {
            let parent = cuprite_doctor::folders::cache().join("sessions");
            os::private_folder_builder()
                .recursive(true)
                .create(&parent)?;
            sweep::remove_abandoned(&parent);
            Self::create_in(&parent)
        };
        in_cache()
            .or_else(|_| Self::create_in(&std::env::temp_dir()))
            .context("cannot make a build folder in the cache or the temporary folder")
    }

    fn create_in(parent: &Path) -> std::io::Result<Self> {
        let path = parent.join(sweep::folder_name());
        os::private_folder_builder().create(&path)?;
        let workspace = Self {
            claim: Mutex::new(Some(claim(&path)?)),
            path: path.canonicalize()?,
        };
        workspace.link_program()?;
        Ok(workspace)
    }

    /// Has [`Self::program`] lead to the running program. Once that is replaced, it is a copy.
    pub fn link_program(&self) -> std::io::Result<()> {
        let link = self.program();
        let running = os::file_identity(os::this_program());
        if link.is_file() && (!link.is_symlink() || os::file_identity(&link) == running) {
            return Ok(());
        }
        fs::create_dir_all(self.commands())?;
        let _ = fs::remove_file(&link);
        match std::env::current_exe() {
            Ok(installed) if installed.exists() => symlink(installed, link),
            _ => fs::copy(os::this_program(), link).map(drop),
        }
    }

    /// Whether nobody has deleted the folder, as by clearing the cache.
    pub fn is_whole(&self) -> bool {
        let parts = ["claim", "setup.json", "cuprite_cell.rs", "tools/cargo"];
        parts
            .iter()
            .all(|part| self.path.join(part).symlink_metadata().is_ok())
    }

    pub fn recreate(&self) -> Result<()> {
        os::private_folder_builder()
            .recursive(true)
            .create(self.crate_folder().join("src"))?;
        let mut held = crate::lock(&self.claim);
        // The old lock may be on the same file.
        held.take();
        *held = Some(claim(&self.path)?);
        Ok(())
    }

    pub fn of_parent() -> Result<Self> {
        Ok(Self {
            path: std::env::var_os(VARIABLE)
                .context("only the Cuprite kernel starts this tool")?
                .into(),
            claim: Mutex::default(),
        })
    }

    /// The variables that send evcxr and its analyser here.
    pub fn variables(&self) -> [(&'static str, PathBuf); 3] {
        [
            (VARIABLE, self.path.clone()),
            ("EVCXR_TMPDIR", self.crate_folder()),
            ("RUST_SRC_PATH", self.library()),
        ]
    }

    /// Takes hold of the compiler and the runtime. The setup reaches them by links.
    pub fn hold(&self, toolchain: &Toolchain, runtime: &Runtime) -> Result<(Setup, Vec<Held>)> {
        let setup = Setup {
            toolchain: toolchain.at(self.path.join("rust")),
            runtime: Runtime::at(self.path.join("runtime")),
        };
        let sysroot = setup.toolchain.sysroot.clone();
        let held = vec![
            Held::new(&toolchain.sysroot, toolchain.files(), sysroot)?,
            Held::new(
                runtime.path(),
                runtime.files()?,
                setup.runtime.path().into(),
            )?,
        ];
        for part in &held {
            part.mend()?;
        }
        Ok((setup, held))
    }

    /// Writes the setup, and links to the tools and to the standard library's sources.
    pub fn populate(&self, setup: &Setup) -> Result<()> {
        fs::write(self.path.join("setup.json"), serde_json::to_vec(setup)?)?;
        make_empty_folder(&self.tools())?;
        for tool in super::shim::TOOLS {
            symlink(self.program(), self.tools().join(tool))?;
        }
        symlink(setup.toolchain.tool("rustc"), self.tools().join("rustc"))?;
        self.link_library(setup)
    }

    /// Where the analyser looks for the standard library.
    fn library(&self) -> PathBuf {
        self.path.join("std")
    }

    pub fn link_library(&self, setup: &Setup) -> Result<()> {
        make_empty_folder(&self.library())?;
        // Given the library's manifest, the analyser would fetch its dependencies. Without one it needs no network.
        for name in LIBRARY_CRATES {
            let view = setup.runtime.library_view().join(name);
            symlink(view, self.library().join(name))?;
        }
        Ok(())
    }

    /// Puts empty crates in the standard library's place.
    pub fn blank_library(&self) -> Result<()> {
        make_empty_folder(&self.library())?;
        for name in LIBRARY_CRATES {
            let sources = self.library().join(name).join("src");
            fs::create_dir_all(&sources)?;
            fs::write(sources.join("lib.rs"), "")?;
        }
        Ok(())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where evcxr writes its crate.
    pub fn crate_folder(&self) -> PathBuf {
        // cargo looks for an enclosing workspace in every parent folder, except above `target/package`.
        self.path.join("target/package/cell")
    }

    /// The folder that lets a cell's shell command say `cuprite`.
    pub fn commands(&self) -> PathBuf {
        self.path.join("bin")
    }

    /// The kernel's own program, which an upgrade leaves as it is.
    pub fn program(&self) -> PathBuf {
        self.commands().join("cuprite")
    }

    /// Whether a kernel of release cffd938 made this folder, which has no link to its program.
    pub fn is_of_first_release(&self) -> bool {
        self.path.join("setup.json").exists() && !self.commands().exists()
    }

    pub fn tools(&self) -> PathBuf {
        self.path.join("tools")
    }

    pub fn setup(&self) -> Result<Setup> {
        Ok(serde_json::from_slice(&fs::read(
            self.path.join("setup.json"),
        )?)?)
    }

    pub fn mode(&self) -> Mode {
        let flagged = MODE_FLAGS
            .iter()
            .find(|(_, name)| self.path.join(name).exists());
        flagged.map_or(Mode::Pretend, |(mode, _)| *mode)
    }

    pub fn set_mode(&self, mode: Mode) {
        for (flagged, name) in MODE_FLAGS {
            self.set_flag(name, mode == flagged);
        }
    }

    fn set_flag(&self, name: &str, on: bool) {
        let _ = if on {
            fs::write(self.path.join(name), "")
        } else {
            fs::remove_file(self.path.join(name))
        };
    }

    /// Makes this process and its children a group that `set_interrupted` kills, until the result is dropped.
    pub fn announce_compiler(&self) -> Result<tempfile::TempPath> {
        os::lead_new_group();
        let file = self.path.join("compiler.pid");
        fs::write(&file, std::process::id().to_string())?;
        let file = tempfile::TempPath::try_from_path(file)?;
        anyhow::ensure!(!self.path.join("interrupted").exists(), "interrupted");
        Ok(file)
    }

    pub fn set_interrupted(&self, on: bool) {
        self.set_flag("interrupted", on);
        let compiler = fs::read_to_string(self.path.join("compiler.pid"))
            .ok()
            .and_then(|pid| pid.parse().ok());
        if let (Some(group), true) = (compiler, on) {
            os::kill_group(group);
            self.set_flag("compiler.pid", false);
        }
    }

    pub fn remove(&self) {
        // The analyser may still be writing a file.
        let _ = (0..5).find_map(|_| fs::remove_dir_all(&self.path).ok());
    }
}

fn make_empty_folder(folder: &Path) -> std::io::Result<()> {
    let _ = fs::remove_dir_all(folder);
    fs::create_dir(folder)
}
