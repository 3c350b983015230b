//! Finds the Rust compiler that builds the runtime and the cells.

use super::commands;
use super::home::Home;
use anyhow::{Context, Result, bail};
use cuprite_doctor::{Facts, Report, RustToolchain};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Where programs usually are, besides cargo's own folder.
const SYSTEM_FOLDERS: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];

#[derive(Clone, Serialize, Deserialize)]
pub struct Toolchain {
    pub sysroot: PathBuf,
    /// What `rustc -vV` prints.
    pub version: String,
    /// `PATH`'s folder that had `cc`.
    linker_folder: Option<PathBuf>,
}

/// `PATH`, followed by the usual places. Jupyter servers often start kernels with almost none.
pub fn search_path() -> OsString {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut folders: Vec<PathBuf> = std::env::split_paths(&path).collect();
    folders.retain(|folder| !folder.as_os_str().is_empty());

    let mut usual = Vec::from(SYSTEM_FOLDERS.map(PathBuf::from));
    usual.extend(cargo_home().map(|home| home.join("bin")));
    usual.extend(Toolchain::recorded().and_then(|toolchain| toolchain.linker_folder));
    for folder in usual {
        let fits_in_path = std::env::join_paths([&folder]).is_ok();
        if fits_in_path && !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    std::env::join_paths(folders).unwrap_or_default()
}

fn cargo_home() -> Option<PathBuf> {
    match std::env::var_os("CARGO_HOME") {
        Some(chosen) => Some(chosen.into()),
        None => Some(dirs::home_dir()?.join(".cargo")),
    }
}

/// Every program of this name on the search path.
pub(super) fn programs(name: &'static str) -> impl Iterator<Item = PathBuf> {
    which::which_in_global(name, Some(search_path()))
        .into_iter()
        .flatten()
}

impl Toolchain {
    /// The compiler on `PATH`, with `rust-src` added if it lacks that.
    pub(super) fn for_install() -> Result<Self> {
        let toolchain = Self::on_path();
        if let Some(toolchain) = &toolchain
            && !toolchain.library().exists()
            && let Some(rustup) = programs("rustup").next()
        {
            toolchain.add_rust_src(&rustup)?;
        }
        Self::usable(toolchain)
    }

    /// The toolchain used at install, as it is now, or else the one on `PATH`.
    pub fn for_kernel() -> Result<Self> {
        Self::usable(Self::current())
    }

    /// What the doctor needs to know of the toolchain that a kernel would use.
    pub fn facts() -> RustToolchain {
        let Some(current) = Self::current() else {
            return RustToolchain::default();
        };
        let mut facts = current.describe();
        facts.installed_with = Self::recorded()
            .filter(|recorded| recorded.version != current.version)
            .map(|recorded| recorded.release().into());
        facts
    }

    fn current() -> Option<Self> {
        Self::recorded()
            .and_then(|recorded| Self::of(&recorded.tool("rustc")))
            .or_else(Self::on_path)
    }

    fn recorded() -> Option<Self> {
        let record = std::fs::read(Home::current().toolchain_record()).ok()?;
        serde_json::from_slice(&record).ok()
    }

    fn on_path() -> Option<Self> {
        programs("rustc").find_map(|rustc| Self::of(&rustc))
    }

    fn of(rustc: &Path) -> Option<Self> {
        // The root folder has no `rust-toolchain.toml` to choose another compiler.
        let ask = |argument| commands::output(Command::new(rustc).arg(argument).current_dir("/"));
        let linker = programs("cc").next();
        Some(Self {
            sysroot: ask("--print=sysroot")?.into(),
            version: ask("-vV")?,
            linker_folder: linker.and_then(|linker| Some(linker.parent()?.into())),
        })
    }

    fn add_rust_src(&self, rustup: &Path) -> Result<()> {
        eprintln!("Adding rust-src, which a notebook needs to infer types");
        let name = self
            .sysroot
            .file_name()
            .context("the toolchain has no name")?;
        let mut rustup = Command::new(rustup);
        rustup
            .args(["component", "add", "rust-src", "--toolchain"])
            .arg(name);
        commands::run(&mut rustup, "adding rust-src")
    }

    /// The toolchain, unless the doctor finds fault with it.
    fn usable(toolchain: Option<Self>) -> Result<Self> {
        let mut facts = Facts::default();
        facts.rust = Some(toolchain.as_ref().map(Self::describe).unwrap_or_default());
        for finding in Report::new(facts).findings {
            if finding.code == "rust-toolchain" {
                bail!("{} {} (rust-toolchain)", finding.message, finding.fix);
            }
        }
        toolchain.context("there is no Rust compiler")
    }

    fn describe(&self) -> RustToolchain {
        let mut facts = RustToolchain::default();
        facts.version = Some(self.release().into());
        facts.cargo = self.tool("cargo").is_file();
        facts.rust_src = self.library().join("core").is_dir();
        facts.shared_std = self.has_shared_std();
        facts.linker = self.linker_folder.is_some();
        facts
    }

    fn has_shared_std(&self) -> bool {
        let Ok(libraries) = std::fs::read_dir(self.shared_libraries()) else {
            return false;
        };
        libraries.flatten().any(|library| {
            let name = library.file_name().to_string_lossy().into_owned();
            name.starts_with("libstd-") && name.ends_with(".so")
        })
    }

    /// Such as `rustc 1.95.0`, with its commit and date.
    pub(super) fn release(&self) -> &str {
        self.version.lines().next().unwrap_or_default()
    }

    /// `rustc` or `cargo` itself, not rustup's slower proxy.
    pub fn tool(&self, name: &str) -> PathBuf {
        self.sysroot.join("bin").join(name)
    }

    /// The standard library's sources.
    pub fn library(&self) -> PathBuf {
        self.sysroot.join("lib/rustlib/src/rust/library")
    }

    /// The target triple of this machine.
    pub fn host(&self) -> &str {
        self.version
            .lines()
            .find_map(|line| line.strip_prefix("host: "))
            .unwrap_or_default()
    }

    /// Names `cc` by its path, which lets rustc start it without a fork.
    pub fn linker_argument(&self) -> Option<String> {
        let linker = self.linker_folder.as_ref()?.join("cc");
        Some(format!("-Clinker={}", linker.to_str()?))
    }

    /// Rust uses its own lld by default on this one platform.
    pub fn links_with_lld(&self) -> bool {
        let lld = self.shared_libraries().with_file_name("bin/gcc-ld");
        self.host() == "x86_64-unknown-linux-gnu" && lld.is_dir()
    }

    /// The folder that has the standard library as a shared library.
    pub fn shared_libraries(&self) -> PathBuf {
        self.sysroot
            .join("lib/rustlib")
            .join(self.host())
            .join("lib")
    }
}
