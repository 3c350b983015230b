//! A kernel's private build folder, through which it also talks to its compiler processes.

use crate::install::{Runtime, Toolchain};
use crate::os::{self, symlink};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

const VARIABLE: &str = "CUPRITE_WORKSPACE";

pub struct Workspace {
    path: PathBuf,
    /// Locked for as long as the kernel lives.
    _lock: Option<File>,
}

/// What cells are built with.
#[derive(Serialize, Deserialize)]
pub struct Setup {
    pub toolchain: Toolchain,
    pub runtime: Runtime,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Compile,
    /// evcxr's state must change, but nothing will run, so nothing need be built.
    Pretend,
}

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
            let sweep_lock = File::create(parent.with_extension("lock"))?;
            sweep_lock.lock()?;
            for old in fs::read_dir(&parent)?.flatten().map(|entry| entry.path()) {
                if File::options()
                    .write(true)
                    .open(old.join("claim"))
                    .map_or(true, |lock| lock.try_lock().is_ok())
                {
                    let _ = fs::remove_dir_all(old);
                }
            }
            Self::create_in(&parent)
        };
        in_cache()
            .or_else(|_| Self::create_in(&std::env::temp_dir()))
            .context("cannot make a build folder in the cache or the temporary folder")
    }

    fn create_in(parent: &Path) -> std::io::Result<Self> {
        let path = parent.join(format!("cuprite-{}", uuid::Uuid::new_v4().simple()));
        os::private_folder_builder().create(&path)?;
        let lock = File::create(path.join("claim"))?;
        let _ = lock.try_lock();
        Ok(Self {
            path: path.canonicalize()?,
            _lock: Some(lock),
        })
    }

    pub fn of_parent() -> Result<Self> {
        Ok(Self {
            path: std::env::var_os(VARIABLE)
                .context("only the Cuprite kernel starts this tool")?
                .into(),
            _lock: None,
        })
    }

    /// The variables that send evcxr and its analyser here.
    pub fn variables(&self) -> [(&'static str, PathBuf); 3] {
        // cargo looks for an enclosing workspace in every parent folder, except above `target/package`.
        [
            (VARIABLE, self.path.clone()),
            ("EVCXR_TMPDIR", self.path.join("target/package/cell")),
            ("RUST_SRC_PATH", self.path.join("std")),
        ]
    }

    /// Writes the setup, and links to the tools and to the standard library's sources.
    pub fn populate(&self, setup: &Setup) -> Result<()> {
        fs::write(self.path.join("setup.json"), serde_json::to_vec(setup)?)?;
        for folder in [self.tools(), self.path.join("std")] {
            let _ = fs::remove_dir_all(&folder);
            fs::create_dir(folder)?;
        }
        super::shim::TOOLS
            .iter()
            .try_for_each(|tool| symlink(std::env::current_exe()?, self.tools().join(tool)))?;
        symlink(setup.toolchain.tool("rustc"), self.tools().join("rustc"))?;
        // Given the library's manifest, the analyser would fetch its dependencies. Without one it needs no network.
        ["core", "alloc", "std"].iter().try_for_each(|name| {
            symlink(
                setup.runtime.library_view().join(name),
                self.path.join("std").join(name),
            )
        })?;
        Ok(())
    }

    pub fn path(&self) -> &Path {
        &self.path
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
        if self.path.join("pretend").exists() {
            Mode::Pretend
        } else {
            Mode::Compile
        }
    }

    pub fn set_mode(&self, mode: Mode) {
        self.set_flag("pretend", mode == Mode::Pretend);
    }

    fn set_flag(&self, name: &str, on: bool) {
        let _ = if on {
            fs::write(self.path.join(name), "")
        } else {
            fs::remove_file(self.path.join(name))
        };
    }

    /// A folder for one compile. It keeps evcxr's source, by which errors and panics are traced to cells.
    pub fn new_cell(&self, source: &str) -> Result<PathBuf> {
        fs::create_dir_all(self.path.join("cells"))?;
        let folder = tempfile::Builder::new()
            .prefix("")
            .tempdir_in(self.path.join("cells"))?
            .keep();
        fs::write(folder.join("evcxr.rs"), source)?;
        Ok(folder)
    }

    /// evcxr's source for a file that the compiler or a backtrace names.
    pub fn generated_source(&self, file: &str) -> Option<String> {
        let name = file.strip_suffix("/lib.rs")?.rsplit_once("cells/")?.1;
        fs::read_to_string(self.path.join("cells").join(name).join("evcxr.rs")).ok()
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
