//! Finds the Rust compiler that builds the runtime and the cells.

use super::{Home, output};
use anyhow::{Context, Result, bail};
use cuprite_doctor::{Facts, Report, RustToolchain};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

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
    let cargo_home = std::env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    let usual = ["/usr/local/bin", "/usr/bin", "/bin"]
        .map(PathBuf::from)
        .into_iter()
        .chain(cargo_home.map(|home| home.join("bin")));
    let mut folders: Vec<PathBuf> =
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
            .filter(|folder| folder != Path::new(""))
            .collect();
    for folder in usual.chain(Toolchain::recorded().and_then(|toolchain| toolchain.linker_folder)) {
        if !folders.contains(&folder) && !folder.to_string_lossy().contains(':') {
            folders.push(folder);
        }
    }
    std::env::join_paths(folders).unwrap_or_default()
}

/// Every program of this name on the search path.
pub(super) fn programs(name: &str) -> impl Iterator<Item = PathBuf> {
    std::env::split_paths(&search_path())
        .map(|folder| folder.join(name))
        .filter(|path| path.is_file())
        .collect::<Vec<_>>()
        .into_iter()
}

impl Toolchain {
    /// The compiler on `PATH`, with `rust-src` added if it lacks that.
    pub(super) fn for_install() -> Result<Self> {
        let toolchain = Self::on_path();
        if let (Some(toolchain), Some(rustup)) = (
            toolchain
                .as_ref()
                .filter(|toolchain| !toolchain.library().exists()),
            programs("rustup").next(),
        ) {
            eprintln!("Adding rust-src, which a notebook needs to infer types");
            let name = toolchain
                .sysroot
                .file_name()
                .context("the toolchain has no name")?;
            super::run(
                Command::new(rustup)
                    .args(["component", "add", "rust-src", "--toolchain"])
                    .arg(name),
                "adding rust-src",
            )?;
        }
        Self::usable(toolchain)
    }

    /// The toolchain used at install, as it is now, or else the one on `PATH`.
    pub fn for_kernel() -> Result<Self> {
        Self::usable(Self::current())
    }

    pub fn facts() -> RustToolchain {
        let toolchain = Self::current();
        let mut facts = Self::describe(toolchain.as_ref());
        let changed = Self::recorded()
            .filter(|then| toolchain.is_some_and(|now| now.version != then.version));
        facts.installed_with = changed.and_then(|then| then.version.lines().next().map(Into::into));
        facts
    }

    fn current() -> Option<Self> {
        Self::recorded()
            .and_then(|then| Self::of(&then.tool("rustc")))
            .or_else(Self::on_path)
    }

    fn recorded() -> Option<Self> {
        serde_json::from_slice(&std::fs::read(Home::current().record()).ok()?).ok()
    }

    fn on_path() -> Option<Self> {
        programs("rustc").find_map(|rustc| Self::of(&rustc))
    }

    fn of(rustc: &Path) -> Option<Self> {
        // The root folder has no `rust-toolchain.toml` to choose another compiler.
        let ask = |argument| output(Command::new(rustc).arg(argument).current_dir("/"));
        let linker_folder = programs("cc")
            .next()
            .and_then(|cc| Some(cc.parent()?.into()));
        Some(Self {
            sysroot: ask("--print=sysroot")?.into(),
            version: ask("-vV")?,
            linker_folder,
        })
    }

    fn describe(toolchain: Option<&Self>) -> RustToolchain {
        let mut facts = RustToolchain::default();
        if let Some(toolchain) = toolchain {
            let mut libraries = std::fs::read_dir(toolchain.shared_libraries())
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.file_name().to_string_lossy().into_owned());
            facts.shared_std =
                libraries.any(|name| name.starts_with("libstd-") && name.ends_with(".so"));
            facts.version = toolchain.version.lines().next().map(Into::into);
            (facts.cargo, facts.rust_src, facts.linker) = (
                toolchain.tool("cargo").is_file(),
                toolchain.library().join("core").is_dir(),
                toolchain.linker_folder.is_some(),
            );
        }
        facts
    }

    fn usable(toolchain: Option<Self>) -> Result<Self> {
        let mut facts = Facts::default();
        facts.rust = Some(Self::describe(toolchain.as_ref()));
        if let Some(finding) = Report::new(facts)
            .findings
            .iter()
            .find(|finding| finding.code == "rust-toolchain")
        {
            bail!("{} {} (rust-toolchain)", finding.message, finding.fix);
        }
        toolchain.context("there is no Rust compiler")
    }

    /// `rustc` or `cargo` itself, not rustup's slower proxy.
    pub fn tool(&self, name: &str) -> PathBuf {
        self.sysroot.join("bin").join(name)
    }

    /// The standard library's sources.
    pub fn library(&self) -> PathBuf {
        self.sysroot.join("lib/rustlib/src/rust/library")
    }

    pub fn host(&self) -> &str {
        self.version
            .lines()
            .find_map(|line| line.strip_prefix("host: "))
            .unwrap_or_default()
    }

    /// Names `cc` by its path, which lets rustc start it without a fork.
    pub fn linker_argument(&self) -> Option<String> {
        Some(format!(
            "-Clinker={}",
            self.linker_folder.as_ref()?.join("cc").to_str()?
        ))
    }

    /// Rust uses its own lld by default on this one platform.
    pub fn links_with_lld(&self) -> bool {
        self.host() == "x86_64-unknown-linux-gnu"
            && self
                .shared_libraries()
                .with_file_name("bin/gcc-ld")
                .is_dir()
    }

    pub fn shared_libraries(&self) -> PathBuf {
        self.sysroot
            .join("lib/rustlib")
            .join(self.host())
            .join("lib")
    }
}
