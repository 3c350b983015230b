//! Builds the array runtime once, as a shared library that the worker and all cells link to.

use super::{Home, Toolchain, carried, replace, view};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A built runtime's folder. Rust has no stable ABI, so its name is a hash of the compiler and the sources.
#[derive(Clone, Serialize, Deserialize)]
pub struct Runtime(PathBuf);

impl Runtime {
    /// Builds it under `parent` unless it is there, and removes others.
    pub(super) fn install(toolchain: &Toolchain, parent: &Path) -> Result<()> {
        let runtime = Self::ensure(toolchain, parent, &std::io::stderr())?;
        for other in fs::read_dir(parent)?
            .flatten()
            .filter(|entry| entry.path() != runtime.0)
        {
            fs::remove_dir_all(other.path())?;
        }
        Ok(())
    }

    /// The installed runtime. After a compiler upgrade it is built again in the user's cache, with progress in `log`.
    pub fn for_kernel(toolchain: &Toolchain, log: &File) -> Result<Self> {
        let installed = Home::current().0.join("runtime").join(key(toolchain));
        if installed.is_dir() {
            Ok(Self(installed))
        } else {
            Self::ensure(
                toolchain,
                &cuprite_doctor::folders::cache().join("runtime"),
                log,
            )
        }
    }

    fn ensure(toolchain: &Toolchain, parent: &Path, log: &impl std::os::fd::AsFd) -> Result<Self> {
        let (runtime, build) = (
            Self(parent.join(key(toolchain))),
            cuprite_doctor::folders::cache().join("build"),
        );
        if runtime.0.is_dir() {
            return Ok(runtime);
        }
        fs::create_dir_all(&build).with_context(|| format!("cannot create {}", build.display()))?;
        let turn = File::create(build.join("lock"))?;
        turn.lock()?;
        if !runtime.0.is_dir() {
            let mut log = File::from(log.as_fd().try_clone_to_owned()?);
            writeln!(
                log,
                "Building the array runtime for {}. This takes a few minutes, once.",
                toolchain.version.lines().next().unwrap_or_default()
            )?;
            fs::create_dir_all(parent)?;
            let staging = tempfile::tempdir_in(parent)?;
            Self(staging.path().join("new")).build(toolchain, &build, &log)?;
            fs::rename(staging.path().join("new"), &runtime.0)?;
        }
        Ok(runtime)
    }

    fn build(&self, toolchain: &Toolchain, folder: &Path, log: &File) -> Result<()> {
        for (name, bytes) in carried::files("runtime") {
            replace(
                &folder.join(name),
                &if name == "Cargo.toml" {
                    library_manifest(bytes)
                } else {
                    bytes.into()
                },
                0o644,
            )?;
        }
        let cargo = |offline: bool| {
            let mut command = Command::new(toolchain.tool("cargo"));
            command
                .args([
                    "rustc",
                    "--release",
                    "--lib",
                    "--crate-type=dylib",
                    "--message-format=json-render-diagnostics",
                ])
                .args(offline.then_some("--offline"));
            command
                .args(["--", "-Cprefer-dynamic"])
                .current_dir(folder)
                .env("PATH", super::search_path())
                .env("RUSTC", toolchain.tool("rustc"));
            // The user's own flags, such as `panic=abort`, must not reach a library that cells unwind through.
            command
                .env("CARGO_TARGET_DIR", "target")
                .env("CARGO_BUILD_BUILD_DIR", "target")
                .env("CARGO_ENCODED_RUSTFLAGS", "");
            command
                .env("CARGO_PROFILE_RELEASE_PANIC", "unwind")
                .env("CARGO_PROFILE_RELEASE_LTO", "false")
                .stderr(log.try_clone()?)
                .output()
        };
        let mut fetch = Command::new(toolchain.tool("cargo"));
        fetch
            .args(["fetch", "--offline", "--target", toolchain.host()])
            .current_dir(folder)
            .env("RUSTC", toolchain.tool("rustc"));
        let built = cargo(super::output(&mut fetch).is_some())?;
        ensure!(
            built.status.success(),
            "building the array runtime failed; the messages above say why"
        );

        fs::create_dir_all(self.libraries())?;
        let mut sources = Vec::new();
        for artifact in built
            .stdout
            .split(|&byte| byte == b'\n')
            .filter_map(|line| serde_json::from_slice::<Artifact>(line).ok())
        {
            // A cell reads the metadata of each crate within the library, and links only to the library.
            for file in artifact.filenames.iter().filter(|file| {
                file.extension()
                    .is_some_and(|extension| extension == "rlib" || extension == "so")
            }) {
                fs::copy(
                    file,
                    self.libraries()
                        .join(file.file_name().context("an artifact has no name")?),
                )?;
            }
            sources.push((
                artifact.target.name,
                artifact.manifest_path.with_file_name(""),
                artifact.features,
            ));
        }
        view::write(&self.0.join("view"), &sources)?;

        fs::write(
            self.0.join("worker.rs"),
            "fn main() -> std::io::Result<()> { cuprite::notebook::run_worker() }",
        )?;
        let mut rustc = Command::new(toolchain.tool("rustc"));
        rustc
            .args(["--edition=2024", "worker.rs", "-o", "cuprite-worker"])
            .args(self.link_arguments())
            .current_dir(&self.0)
            .env("PATH", super::search_path());
        for path in [
            OsString::from("$ORIGIN/lib"),
            toolchain.shared_libraries().into(),
        ] {
            // The older kind of path comes before `LD_LIBRARY_PATH`, and serves the cells too.
            rustc
                .args([
                    "-Clink-arg=-Wl,--disable-new-dtags,-rpath",
                    "-Clink-arg=-Xlinker",
                ])
                .arg(joined("-Clink-arg=", path));
        }
        super::run(rustc.stderr(log.try_clone()?), "building the worker")
    }

    fn libraries(&self) -> PathBuf {
        self.0.join("lib")
    }

    pub fn worker(&self) -> PathBuf {
        self.0.join("cuprite-worker")
    }

    /// A crate's sources with no dependencies, from which the analyser infers types.
    pub fn view(&self, name: &str) -> PathBuf {
        self.0.join("view").join(name)
    }

    /// What rustc needs to use the runtime.
    pub fn link_arguments(&self) -> [OsString; 3] {
        [
            "-Cprefer-dynamic".into(),
            joined("-Ldependency=", self.libraries()),
            joined("--extern=cuprite=", self.libraries().join("libcuprite.so")),
        ]
    }

    /// What rustc needs to use the runtime's own copy of plotters.
    pub fn plotters_argument(&self) -> Option<OsString> {
        let library = fs::read_dir(self.libraries())
            .ok()?
            .flatten()
            .find(|entry| {
                entry
                    .file_name()
                    .to_string_lossy()
                    .starts_with("libplotters-")
            })?;
        Some(joined("--extern=plotters=", library.path()))
    }
}

fn joined(flag: &str, path: impl AsRef<std::ffi::OsStr>) -> OsString {
    let mut argument = OsString::from(flag);
    argument.push(path);
    argument
}

/// The manifest as a workspace of its own, without the tests and examples that are not carried.
fn library_manifest(manifest: &[u8]) -> Vec<u8> {
    let is_unused = |section: &&str| {
        ["dev-dependencies", "[test]", "[example]"]
            .iter()
            .any(|name| section.starts_with(name))
    };
    (String::from_utf8_lossy(manifest)
        .split("\n[")
        .filter(|section| !is_unused(section))
        .collect::<Vec<_>>()
        .join("\n[")
        + "\n[workspace]\n")
        .into()
}

fn key(toolchain: &Toolchain) -> String {
    let mut hash =
        Sha256::new_with_prefix(format!("{:?}", (&toolchain.version, &toolchain.sysroot)));
    carried::files("runtime").for_each(|(name, bytes)| {
        [name.as_bytes(), bytes]
            .iter()
            .for_each(|part| hash.update(part))
    });
    hex::encode(&hash.finalize()[..8])
}

/// One of cargo's `compiler-artifact` messages.
#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    target: Target,
    features: Vec<String>,
    filenames: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
}
