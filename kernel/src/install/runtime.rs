//! Builds the array runtime once, as a shared library that the worker and all cells link to.

use super::home::Home;
use super::toolchain::{Toolchain, search_path};
use super::{carried, commands, files, sources, view};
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

/// Within the build folder: the file that one build at a time locks, and cargo's own folder.
const LOCK: &str = "lock";
const TARGET: &str = "target";

const WORKER_SOURCE: &str = "fn main() -> std::io::Result<()> { cuprite::notebook::run_worker() }";

/// A built runtime's folder.
#[derive(Clone, Serialize, Deserialize)]
pub struct Runtime(PathBuf);

impl Runtime {
    /// Builds it under `parent` unless it is there, and removes others.
    pub(super) fn install(toolchain: &Toolchain, parent: &Path) -> Result<()> {
        let runtime = Self::find_or_build(toolchain, parent, &os::stderr_file()?)?;
        for entry in fs::read_dir(parent)? {
            let other = entry?.path();
            if other != runtime.0 {
                files::remove(&other)?;
            }
        }
        Ok(())
    }

    /// The installed runtime. After a compiler upgrade it is built again in the user's cache, with
    /// progress in `log`.
    pub fn for_kernel(toolchain: &Toolchain, log: &File) -> Result<Self> {
        let installed = Home::current().runtimes().join(folder_name(toolchain));
        if installed.is_dir() {
            return Ok(Self(installed));
        }
        Self::find_or_build(toolchain, &folders::cache().join("runtime"), log)
    }

    fn find_or_build(toolchain: &Toolchain, parent: &Path, mut log: &File) -> Result<Self> {
        let runtime = Self(parent.join(folder_name(toolchain)));
        if runtime.0.is_dir() {
            return Ok(runtime);
        }
        let build = folders::cache().join("build");
        fs::create_dir_all(&build).with_context(|| format!("cannot create {}", build.display()))?;
        let lock = File::create(build.join(LOCK))?;
        lock.lock()?;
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
        staged.copy_libraries(&artifacts)?;
        view::write_crates(&staged.view(""), &artifacts)?;
        view::write_standard_library(&staged.library_view(), &toolchain.library())?;
        staged.build_worker(toolchain, log)?;
        fs::rename(&staged.0, &runtime.0)?;
        Ok(runtime)
    }

    /// A cell links only to the shared library, but reads the metadata of each crate within it.
    fn copy_libraries(&self, artifacts: &[Artifact]) -> Result<()> {
        fs::create_dir_all(self.libraries())?;
        for file in artifacts.iter().flat_map(|artifact| &artifact.filenames) {
            if let (Some(name), Some("rlib" | "so")) = (file.file_name(), file.extension()) {
                fs::copy(file, self.libraries().join(name))?;
            }
        }
        Ok(())
    }

    fn build_worker(&self, toolchain: &Toolchain, log: &File) -> Result<()> {
        fs::write(self.0.join("worker.rs"), WORKER_SOURCE)?;
        let mut rustc = Command::new(toolchain.tool("rustc"));
        rustc
            .args(["--edition=2024", "worker.rs", "-o", "cuprite-worker"])
            .args(self.link_arguments())
            .current_dir(&self.0)
            .env("PATH", search_path())
            .stderr(log.try_clone()?);
        for run_path in [PathBuf::from("$ORIGIN/lib"), toolchain.shared_libraries()] {
            // The older kind of run path comes before `LD_LIBRARY_PATH`, and serves the cells too.
            rustc
                .arg("-Clink-arg=-Wl,--disable-new-dtags,-rpath")
                .arg("-Clink-arg=-Xlinker")
                .arg(flag("-Clink-arg=", run_path));
        }
        commands::run(&mut rustc, "building the worker")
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
            flag("--extern=cuprite=", self.libraries().join("libcuprite.so")),
        ]
    }

    /// What rustc needs to use the runtime's own copy of plotters.
    pub fn plotters_argument(&self) -> Option<OsString> {
        let is_plotters = |name: &OsStr| name.to_string_lossy().starts_with("libplotters-");
        let mut libraries = fs::read_dir(self.libraries()).ok()?.flatten();
        let library = libraries.find(|entry| is_plotters(&entry.file_name()))?;
        Some(flag("--extern=plotters=", library.path()))
    }
}

/// Rust has no stable ABI, so a runtime is named by a hash of the compiler and the sources.
fn folder_name(toolchain: &Toolchain) -> String {
    let mut hash = Sha256::new();
    hash.update(&toolchain.version);
    hash.update(toolchain.sysroot.as_os_str().as_encoded_bytes());
    hash.update(view::FORMAT.to_le_bytes());
    for (name, bytes) in carried::files("runtime") {
        hash.update(name);
        hash.update(bytes);
    }
    hex::encode(&hash.finalize()[..8])
}

/// Has cargo build the sources in `folder`, and returns what it made for each crate.
fn build_library(toolchain: &Toolchain, folder: &Path, log: &File) -> Result<Vec<Artifact>> {
    let cargo = || {
        let mut cargo = Command::new(toolchain.tool("cargo"));
        cargo
            .current_dir(folder)
            .env("PATH", search_path())
            .env("RUSTC", toolchain.tool("rustc"));
        cargo
    };
    let fetch = ["fetch", "--offline", "--target", toolchain.host()];
    let has_every_crate = commands::output(cargo().args(fetch)).is_some();
    let built = cargo()
        .args(["rustc", "--release", "--lib", "--crate-type=dylib"])
        .arg("--message-format=json-render-diagnostics")
        .args(has_every_crate.then_some("--offline"))
        .args(["--", "-Cprefer-dynamic"])
        .env("CARGO_TARGET_DIR", TARGET)
        .env("CARGO_BUILD_BUILD_DIR", TARGET)
        // Cells unwind through the library, so the user's `panic=abort` must not reach it.
        .env("CARGO_ENCODED_RUSTFLAGS", "")
        .env("CARGO_PROFILE_RELEASE_PANIC", "unwind")
        .env("CARGO_PROFILE_RELEASE_LTO", "false")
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

fn flag(name: &str, value: impl AsRef<OsStr>) -> OsString {
    let mut argument = OsString::from(name);
    argument.push(value);
    argument
}
