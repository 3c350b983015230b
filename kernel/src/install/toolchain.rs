//! Finds the Rust compiler that builds the runtime and the cells.

use super::home::Home;
use super::runtime::Runtime;
use super::search::programs;
use super::{commands, files};
use anyhow::{Context, Result, bail};
use cuprite_doctor::discovery::Host;
use cuprite_doctor::{Facts, Machine, Report, RustOrigin, RustToolchain, Severity};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone, Serialize, Deserialize)]
pub struct Toolchain {
    pub sysroot: PathBuf,
    /// What `rustc -vV` prints.
    pub version: String,
    /// `PATH`'s folder that had `cc`.
    pub(super) linker_folder: Option<PathBuf>,
}

impl Toolchain {
    /// The first compiler on `PATH` that can build the runtime, or else the one used last time.
    pub(super) fn for_install() -> Result<Self> {
        let mut first_fault = None;
        for toolchain in Self::on_path().chain(Self::recorded_as_it_is()) {
            let outcome = toolchain.add_rust_src();
            match outcome.and_then(|()| check(toolchain.describe())) {
                Ok(()) => return Ok(toolchain),
                Err(fault) => first_fault = first_fault.or(Some(fault)),
            }
        }
        first_fault.map_or_else(|| Self::usable(None), Err)
    }

    /// The toolchain of the wheels, or the one used at install, or else the one on `PATH`.
    pub fn for_kernel() -> Result<Self> {
        Self::usable(Self::current())
    }

    fn usable(toolchain: Option<Self>) -> Result<Self> {
        check(Self::facts_of(toolchain.as_ref()))?;
        toolchain.context("there is no Rust compiler")
    }

    /// What the doctor needs to know of the toolchain that a kernel would use.
    pub fn facts() -> RustToolchain {
        Self::facts_of(Self::current().as_ref())
    }

    fn facts_of(toolchain: Option<&Self>) -> RustToolchain {
        let mut facts = toolchain.map(Self::describe).unwrap_or_default();
        if let Some(home) = Home::shared() {
            facts.prefix = Some(home.prefix().to_string_lossy().into_owned());
            if home.environment().is_some() {
                facts.origin = RustOrigin::Wheels;
            }
        }
        if let Some(current) = toolchain {
            facts.runtime_built = Runtime::installed(current).is_some();
            facts.installed_with = Self::recorded()
                .filter(|recorded| recorded.version != current.version)
                .map(|recorded| recorded.release().into());
        }
        facts
    }

    fn current() -> Option<Self> {
        let home = Home::current();
        if home.environment().is_some() {
            return Self::of(&home.rust().join("bin/rustc"));
        }
        Self::recorded_as_it_is().or_else(|| Self::on_path().next())
    }

    pub(super) fn recorded() -> Option<Self> {
        let record = std::fs::read(Home::current().toolchain_record()).ok()?;
        serde_json::from_slice(&record).ok()
    }

    fn recorded_as_it_is() -> Option<Self> {
        Self::of(&Self::recorded()?.tool("rustc"))
    }

    fn on_path() -> impl Iterator<Item = Self> {
        programs("rustc").filter_map(|rustc| Self::of(&rustc))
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

    /// Does nothing if it is there, or if rustup does not manage this toolchain.
    fn add_rust_src(&self) -> Result<()> {
        let (RustOrigin::Rustup(name), Some(rustup)) = (self.origin(), programs("rustup").next())
        else {
            return Ok(());
        };
        if self.library().exists() {
            return Ok(());
        }
        eprintln!("Adding rust-src, which a notebook needs to infer types");
        let mut rustup = Command::new(rustup);
        rustup.args(["component", "add", "rust-src", "--toolchain", &name]);
        commands::run(&mut rustup, "adding rust-src")
    }

    fn origin(&self) -> RustOrigin {
        let parent = self.sysroot.parent().unwrap_or(&self.sysroot);
        match self.sysroot.file_name() {
            Some(name) if parent.ends_with("toolchains") => {
                RustOrigin::Rustup(name.to_string_lossy().into_owned())
            }
            _ => RustOrigin::Other,
        }
    }

    fn describe(&self) -> RustToolchain {
        let mut facts = RustToolchain::default();
        facts.version = Some(self.release().into());
        facts.origin = self.origin();
        facts.cargo = self.tool("cargo").is_file();
        facts.rust_src = self.library().join("core").is_dir();
        facts.shared_std = self.shared_std().is_some();
        facts.linker = self.has_c_compiler();
        facts
    }

    /// All that compiling a cell or a crate reads, by its path within the sysroot.
    pub fn files(&self) -> Vec<PathBuf> {
        let is_compilers =
            |name: &str| name.starts_with("librustc_driver-") || name.starts_with("libLLVM.so");
        let is_standard = |name: &str| {
            let is_crate = name.ends_with(".rlib") || name.ends_with(".rmeta");
            is_crate || is_shared_std(name)
        };
        let mut all = vec![self.tool("rustc"), self.tool("cargo"), self.lld()];
        all.extend(files::named(&self.sysroot.join("lib"), is_compilers));
        all.extend(files::named(&self.shared_libraries(), is_standard));
        all.extend(files::named(&self.lld_for_cc(), |name| name == "ld.lld"));
        all.iter()
            .filter(|file| file.is_file())
            .filter_map(|file| Some(file.strip_prefix(&self.sysroot).ok()?.into()))
            .collect()
    }

    /// The same toolchain, reached by another path.
    pub fn at(&self, sysroot: PathBuf) -> Self {
        Self {
            sysroot,
            ..self.clone()
        }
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
    pub(super) fn library(&self) -> PathBuf {
        self.sysroot.join("lib/rustlib/src/rust/library")
    }

    /// The target triple of this machine.
    pub fn host(&self) -> &str {
        self.version
            .lines()
            .find_map(|line| line.strip_prefix("host: "))
            .unwrap_or_default()
    }

    pub fn has_c_compiler(&self) -> bool {
        self.linker_folder.is_some()
    }

    /// The arguments with which rustc links through `cc`, if there is one.
    pub fn cc_arguments(&self) -> Option<Vec<String>> {
        // Naming it by its path lets rustc start it without a fork.
        let linker = self.linker_folder.as_ref()?.join("cc");
        let mut arguments = vec![format!("-Clinker={}", linker.to_str()?)];
        // Rust has `cc` use its own lld on this one platform.
        if self.host() == "x86_64-unknown-linux-gnu" && self.lld_for_cc().is_dir() {
            arguments.push("-Clink-arg=-Wl,--threads=1".into());
        }
        Some(arguments)
    }

    /// Rust's own linker. A distribution's Rust may lack it.
    pub fn lld(&self) -> PathBuf {
        self.shared_libraries().with_file_name("bin/rust-lld")
    }

    fn lld_for_cc(&self) -> PathBuf {
        self.lld().with_file_name("gcc-ld")
    }

    /// The standard library as a shared library.
    pub(super) fn shared_std(&self) -> Option<PathBuf> {
        files::named(&self.shared_libraries(), is_shared_std).pop()
    }

    /// The folder that has the standard library's crates.
    pub fn shared_libraries(&self) -> PathBuf {
        self.sysroot
            .join("lib/rustlib")
            .join(self.host())
            .join("lib")
    }
}

fn is_shared_std(name: &str) -> bool {
    name.starts_with("libstd-") && name.ends_with(".so")
}

/// Fails if the doctor finds that this toolchain cannot do its work.
fn check(rust: RustToolchain) -> Result<()> {
    let mut facts = Facts::default();
    facts.machine = Machine::of(&Host::this());
    facts.rust = Some(rust);
    for finding in Report::new(facts).findings {
        if finding.code == "rust-toolchain" && finding.severity == Severity::Error {
            bail!("{} {} (rust-toolchain)", finding.message, finding.fix);
        }
    }
    Ok(())
}
