//! Builds the array runtime once, as a shared library that the worker and all cells link to.

use super::home::Home;
use super::search::search_path;
use super::toolchain::Toolchain;
use super::{carried, commands, device, files, sources, view};
use crate::os;
use anyhow::{Context, Result, ensure};
use cargo_metadata::{Artifact, Message};
use cuprite_doctor::folders;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(super) const SHARED_LIBRARY: &str = "libcuprite.so";

/// Within the build folder: the file that one build at a time locks, and cargo's own folder.
const LOCK: &str = "lock";
const TARGET: &str = "target";

/// Raise this with any change to what a runtime's folder holds, so that installed ones are made again.
const FORMAT: u32 = 5;

const WORKER_SOURCE: &str = "fn main() -> std::io::Result<()> { cuprite::notebook::run_worker() }";

/// A built runtime's folder.
#[derive(Clone, Serialize, Deserialize)]
pub struct Runtime(PathBuf);

impl Runtime {
    /// Builds it under `parent` unless it is there, and removes those that no notebook is using.
    pub(super) fn install(toolchain: &Toolchain, parent: &Path) -> Result<()> {
        let runtime = Self::find_or_build(toolchain, parent, &os::stderr_file()?)?;
        let running = os::running_programs();
        for entry in fs::read_dir(parent)? {
            let other = Self(entry?.path());
            let worker = other.worker().canonicalize();
            if other.0 != runtime.0 && !worker.is_ok_and(|worker| running.contains(&worker)) {
                files::remove(&other.0)?;
            }
        }
        Ok(())
    }

    /// The one that was installed for this compiler.
    pub(super) fn installed(toolchain: &Toolchain) -> Option<Self> {
        let folder = Home::current().runtimes().join(folder_name(toolchain));
        folder.is_dir().then_some(Self(folder))
    }

    /// The installed runtime. After a compiler upgrade it is built again in the user's cache, with
    /// progress in `log`.
    pub fn for_kernel(toolchain: &Toolchain, log: &File) -> Result<Self> {
        match Self::installed(toolchain) {
            Some(runtime) => Ok(runtime),
            None => Self::find_or_build(toolchain, &folders::cache().join("runtime"), log),
        }
    }

    fn find_or_build(toolchain: &Toolchain, parent: &Path, mut log: &File) -> Result<Self> {
        let runtime = Self(parent.join(folder_name(toolchain)));
        if runtime.0.is_dir() {
            return Ok(runtime);
        }
        let build = folders::cache().join("build");
        fs::create_dir_all(&build).with_context(|| format!("cannot create {}", build.display()))?;
        let lock = File::create(build.join(LOCK))?;
        // Some network disks have no locks. cargo then builds without its own too.
        let _ = lock.lock();
        // Another process may have built it while this one waited.
        if runtime.0.is_dir() {
            return Ok(runtime);
        }
        writeln!(
            log,
            "Building the array runtime for {}. This takes a few minutes, once.",
            toolchain.release()
        )?;
        fs::create_dir_all(parent)?;
        let staging = tempfile::tempdir_in(parent)?;
        let staged = Self(staging.path().join("new"));

        sources::unpack(&build, &[LOCK, TARGET])?;
        let artifacts = build_library(toolchain, &build, log)?;
        staged.copy_libraries(toolchain, &artifacts)?;
        view::write_crates(&staged.view(""), &artifacts)?;
        view::write_standard_library(&staged.library_view(), &toolchain.library())?;
        device::build(
            toolchain,
            &build,
            &artifacts,
            &staged.0.join(device::FOLDER),
        )?;
        staged.build_worker(toolchain, log)?;
        match fs::rename(&staged.0, &runtime.0) {
            // Another machine, which does not see this one's lock, may have been faster.
            Err(error) if !runtime.0.is_dir() => Err(error.into()),
            _ => Ok(runtime),
        }
    }

    /// A cell links only to the shared library. But rustc reads the metadata of each crate within
    /// it, and loads their macros.
    fn copy_libraries(&self, toolchain: &Toolchain, artifacts: &[Artifact]) -> Result<()> {
        fs::create_dir_all(self.libraries())?;
        for artifact in artifacts {
            // cargo does not optimise the crates that only macros and build scripts use.
            let is_within = artifact.profile.opt_level != "0";
            for file in &artifact.filenames {
                let ending = file.extension();
                if ending == Some("so") || is_within && ending == Some("rmeta") {
                    copy_into(&self.libraries(), file.as_std_path())?;
                }
            }
        }
        // With its own copy, the runtime does not depend on where the compiler is.
        let standard = toolchain.shared_std().context("there is no libstd")?;
        copy_into(&self.0, &standard)
    }

    fn build_worker(&self, toolchain: &Toolchain, log: &File) -> Result<()> {
        fs::write(self.0.join("worker.rs"), WORKER_SOURCE)?;
        let mut rustc = Command::new(toolchain.tool("rustc"));
        rustc
            .args(["--edition=2024", "worker.rs", "-o", "cuprite-worker"])
            .args(self.link_arguments())
            // The older kind of run path comes before `LD_LIBRARY_PATH`, and serves the cells too.
            .arg("-Clink-arg=-Wl,--disable-new-dtags,-rpath,$ORIGIN/lib:$ORIGIN")
            .current_dir(&self.0)
            .env("PATH", search_path())
            .stderr(log.try_clone()?);
        commands::run(&mut rustc, "building the worker")
    }

    /// Stands for the compiler and the sources, in the key of anything that is compiled with them.
    pub fn identity(toolchain: &Toolchain) -> String {
        folder_name(toolchain)
    }

    /// The same runtime, reached by another path.
    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// All that it holds, by its path within it.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        files::within(&self.0)
    }

    fn libraries(&self) -> PathBuf {
        self.0.join("lib")
    }

    pub fn worker(&self) -> PathBuf {
        self.0.join("cuprite-worker")
    }

    /// A crate's sources with no outside dependencies, from which the analyser infers types.
    pub fn view(&self, name: &str) -> PathBuf {
        self.0.join("view").join(name)
    }

    /// The same for the standard library: a folder with `core`, `alloc` and `std` in it.
    pub fn library_view(&self) -> PathBuf {
        self.0.join("library")
    }

    /// What rustc needs to use the runtime.
    pub fn link_arguments(&self) -> [OsString; 3] {
        [
            "-Cprefer-dynamic".into(),
            flag("-Ldependency=", self.libraries()),
            flag("--extern=cuprite=", self.libraries().join(SHARED_LIBRARY)),
        ]
    }

    /// What rustc needs to use the runtime's own copy of plotters.
    pub fn plotters_argument(&self) -> Option<OsString> {
        let library = files::named(&self.libraries(), |name| name.starts_with("libplotters-"));
        Some(flag("--extern=plotters=", library.first()?))
    }
}

/// Rust has no stable ABI, so a runtime is named by a hash of the compiler and the sources.
fn folder_name(toolchain: &Toolchain) -> String {
    let mut hash = Sha256::new();
    hash.update(&toolchain.version);
    hash.update(FORMAT.to_le_bytes());
    for (name, bytes) in carried::files("runtime") {
        hash.update(name);
        hash.update(bytes);
    }
    hex::encode(&hash.finalize()[..8])
}

/// Has cargo build the sources in `folder`, and returns what it made for each crate.
fn build_library(toolchain: &Toolchain, folder: &Path, log: &File) -> Result<Vec<Artifact>> {
    let built = sources::cargo(toolchain, folder)
        .args(["rustc", "--release", "--lib", "--crate-type=dylib"])
        .arg("--message-format=json-render-diagnostics")
        .args(["--", "-Cprefer-dynamic"])
        .env("CARGO_TARGET_DIR", TARGET)
        .env("CARGO_BUILD_BUILD_DIR", TARGET)
        // Cells unwind through the library, so the user's `panic=abort` must not reach it.
        .env("CARGO_ENCODED_RUSTFLAGS", "")
        .env("CARGO_PROFILE_RELEASE_PANIC", "unwind")
        .env("CARGO_PROFILE_RELEASE_LTO", "false")
        .env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "3")
        .stderr(log.try_clone()?)
        .output()?;
    ensure!(
        built.status.success(),
        "building the array runtime failed; the messages above say why"
    );
    let mut artifacts = Vec::new();
    for message in Message::parse_stream(built.stdout.as_slice()) {
        if let Message::CompilerArtifact(artifact) = message? {
            artifacts.push(artifact);
        }
    }
    Ok(artifacts)
}

fn copy_into(folder: &Path, file: &Path) -> Result<()> {
    let name = file.file_name().context("a library has no name")?;
    fs::copy(file, folder.join(name))?;
    Ok(())
}

fn flag(name: &str, value: impl AsRef<OsStr>) -> OsString {
    let mut argument = OsString::from(name);
    argument.push(value);
    argument
}
