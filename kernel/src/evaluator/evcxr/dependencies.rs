//! Has the real cargo build a notebook's `:dep` crates, and learns what rustc needs to use them.

use crate::evaluator::relay::inherited_stderr;
use crate::evaluator::rustc::c_library;
use crate::evaluator::workspace::{Setup, Workspace};
use crate::os;
use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

/// Files in the workspace: what cargo would give rustc, and the last `Dependencies` that were built.
const RECORDED_ARGUMENTS: &str = "cargo-arguments.json";
const RECORD: &str = "dependencies.json";

/// The crates that a cell can use.
#[derive(Serialize, Deserialize)]
pub struct Dependencies {
    /// rustc's `--extern` and `-L` arguments.
    pub arguments: Vec<OsString>,
    /// Whether the notebook has added any.
    pub has_any: bool,
    /// Whether one is on disk, where it may be edited.
    pub has_local_crate: bool,
}

impl Dependencies {
    /// Only the runtime, and its own plotters.
    pub fn none(setup: &Setup) -> Self {
        let mut arguments = Vec::from(setup.runtime.link_arguments());
        arguments.extend(setup.runtime.plotters_argument());
        Self {
            arguments,
            has_any: false,
            has_local_crate: false,
        }
    }

    pub(super) fn last_built(workspace: &Workspace) -> Result<Self> {
        Ok(serde_json::from_slice(&fs::read(
            workspace.path().join(RECORD),
        )?)?)
    }

    pub fn has(&self, name: &str) -> bool {
        let start = format!("{name}=");
        self.arguments
            .iter()
            .any(|argument| argument.to_string_lossy().starts_with(&start))
    }
}

/// Builds the crates in the manifest that evcxr has written in this folder, and records them.
pub(super) fn build(
    workspace: &Workspace,
    setup: &Setup,
    cargo_arguments: &[OsString],
) -> Result<()> {
    let manifest: toml::Table = fs::read_to_string("Cargo.toml")?.parse()?;
    let listed = manifest.get("dependencies").and_then(toml::Value::as_table);
    let path_of = |source: &toml::Value| source.get("path")?.as_str().map(PathBuf::from);
    let added: Vec<(&String, Option<PathBuf>)> = listed
        .into_iter()
        .flatten()
        .map(|(name, source)| (name, path_of(source)))
        .filter(|(name, path)| *path != Some(setup.runtime.view(name)))
        .collect();

    let mut dependencies = Dependencies::none(setup);
    if added.iter().any(|(name, _)| *name == "plotters") {
        dependencies.arguments = setup.runtime.link_arguments().into();
    }
    if !added.is_empty() {
        run_cargo(workspace, setup, cargo_arguments)?;
        let recorded = fs::read(workspace.path().join(RECORDED_ARGUMENTS))?;
        dependencies
            .arguments
            .extend(serde_json::from_slice::<Vec<OsString>>(&recorded)?);
        dependencies.has_any = true;
        dependencies.has_local_crate = added.iter().any(|(_, path)| path.is_some());
    }
    Ok(fs::write(
        workspace.path().join(RECORD),
        serde_json::to_vec(&dependencies)?,
    )?)
}

fn run_cargo(workspace: &Workspace, setup: &Setup, cargo_arguments: &[OsString]) -> Result<()> {
    let mut cargo = Command::new(setup.toolchain.tool("cargo"));
    cargo
        .arg("build")
        .args(
            cargo_arguments
                .iter()
                .filter(|argument| *argument == "--offline"),
        )
        .args(["--target", setup.toolchain.host()]);
    cargo
        .env(
            "RUSTC_WRAPPER",
            workspace.tools().join(super::shim::WRAPPER),
        )
        .env("CARGO_TERM_COLOR", "never")
        .env_remove("CARGO_ENCODED_RUSTFLAGS");
    let mut cargo = cargo.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    let mut notebook = inherited_stderr()?;
    let mut log = String::new();
    for line in BufReader::new(cargo.stderr.take().context("stderr is piped")?).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        if !line.trim_start().starts_with("Compiling ") {
            log += &format!("{line}\n");
        } else if !line.contains(" v0.0.0 (") && !line.contains(" ctx v") {
            writeln!(notebook, "{line}")?;
        }
    }
    if cargo.wait()?.success() {
        return Ok(());
    }
    if let Some(name) = crate_that_compiles_c(&log) {
        bail!(
            "the crate {name} has C or C++ code in it, and this machine has no compiler for that. \
             Install one (Debian and Ubuntu: `sudo apt install build-essential`) and restart the \
             kernel, or choose a crate that is all Rust"
        );
    }
    let errors = &log[log.find("error").unwrap_or(0)..];
    bail!("a dependency does not build:\n{errors}")
}

/// The crate whose build script has failed for want of a compiler, as the `cc` crate words it.
fn crate_that_compiles_c(log: &str) -> Option<&str> {
    let (_, rest) = log.split_once("failed to run custom build command for `")?;
    let lacks_compiler = rest.to_lowercase().contains("failed to find tool");
    rest.split(' ').next().filter(|_| lacks_compiler)
}

/// Compiles real dependencies. For the cell it only records the arguments, and the views it skips.
pub fn wrap_rustc(workspace: &Workspace, arguments: &[OsString]) -> Result<ExitCode> {
    let (rustc, arguments) = arguments
        .split_first()
        .context("a wrapper is given rustc's path")?;
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    let Setup { toolchain, runtime } = workspace.setup()?;
    if Path::new(&variable("CARGO_MANIFEST_DIR")).starts_with(runtime.view("")) {
        return Ok(ExitCode::SUCCESS);
    }
    if variable("CARGO_CRATE_NAME") != "ctx" {
        let mut rustc = Command::new(rustc);
        rustc.args(arguments);
        if !toolchain.has_c_compiler() {
            rustc.args(c_library::arguments(workspace, &toolchain)?);
        }
        return Err(os::exec(&mut rustc)).context("cannot run rustc");
    }
    let is_built = |value: &OsString| {
        value
            .to_string_lossy()
            .split_once('=')
            .is_some_and(|(_, path)| fs::exists(path).unwrap_or(false))
    };
    let wanted = arguments
        .windows(2)
        .filter(|pair| pair[0] == "-L" || pair[0] == "--extern" && is_built(&pair[1]));
    fs::write(
        workspace.path().join(RECORDED_ARGUMENTS),
        serde_json::to_vec(&wanted.flatten().collect::<Vec<_>>())?,
    )?;
    Ok(ExitCode::SUCCESS)
}
