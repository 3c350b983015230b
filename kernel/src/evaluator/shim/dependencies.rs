//! Has the real cargo build a notebook's `:dep` crates, and learns what rustc needs to use them.

use super::super::workspace::{Setup, Workspace};
use crate::os;
use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

const RECORD: &str = "dependencies.json";

/// rustc's `--extern` and `-L` arguments for the cell.
pub fn arguments(
    workspace: &Workspace,
    setup: &Setup,
    cargo_arguments: &[OsString],
) -> Result<Vec<OsString>> {
    let manifest = fs::read_to_string("Cargo.toml")?;
    let table: toml::Table = manifest.parse()?;
    let listed = table.get("dependencies").and_then(toml::Value::as_table);
    let (views, own): (Vec<_>, Vec<_>) =
        listed.into_iter().flatten().partition(|(name, source)| {
            let path = source.get("path").and_then(toml::Value::as_str);
            path.is_some_and(|path| Path::new(path) == setup.runtime.view(name))
        });
    let mut arguments = Vec::from(setup.runtime.link_arguments());
    if views.iter().any(|(name, _)| *name == "plotters") {
        arguments.extend(setup.runtime.plotters_argument());
    }
    if own.is_empty() {
        return Ok(arguments);
    }
    // A crate on disk may have been edited, so only cargo can tell whether it is fresh.
    let built_for = workspace.path().join("built-for.toml");
    if own.iter().any(|(_, source)| source.get("path").is_some())
        || fs::read_to_string(&built_for).ok().as_ref() != Some(&manifest)
    {
        let _ = fs::remove_file(&built_for);
        build(workspace, setup, cargo_arguments)?;
        fs::write(built_for, manifest)?;
    }
    arguments.extend(serde_json::from_slice::<Vec<OsString>>(&fs::read(
        workspace.path().join(RECORD),
    )?)?);
    Ok(arguments)
}

fn build(workspace: &Workspace, setup: &Setup, cargo_arguments: &[OsString]) -> Result<()> {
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
        .env("RUSTC_WRAPPER", workspace.tools().join(super::WRAPPER))
        .env("CARGO_TERM_COLOR", "never")
        .env_remove("CARGO_ENCODED_RUSTFLAGS");
    let mut cargo = cargo.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    let (mut notebook, mut log) = (super::super::relay::inherited_stderr()?, String::new());
    for line in BufReader::new(cargo.stderr.take().context("stderr is piped")?).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        if !line.trim_start().starts_with("Compiling ") {
            log += &format!("{line}\n");
        } else if !line.contains(" v0.0.0 (") && !line.contains(" ctx v") {
            writeln!(notebook, "{line}")?;
        }
    }
    ensure!(
        cargo.wait()?.success(),
        "a dependency does not build:\n{}",
        &log[log.find("error").unwrap_or(0)..]
    );
    Ok(())
}

/// Compiles real dependencies. For the cell it only records the arguments, and the views it skips.
pub fn wrap_rustc(workspace: &Workspace, arguments: &[OsString]) -> Result<ExitCode> {
    let (rustc, arguments) = arguments
        .split_first()
        .context("a wrapper is given rustc's path")?;
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    if Path::new(&variable("CARGO_MANIFEST_DIR")).starts_with(workspace.setup()?.runtime.view("")) {
        return Ok(ExitCode::SUCCESS);
    }
    if variable("CARGO_CRATE_NAME") != "ctx" {
        return Err(os::exec(Command::new(rustc).args(arguments))).context("cannot run rustc");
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
        workspace.path().join(RECORD),
        serde_json::to_vec(&wanted.flatten().collect::<Vec<_>>())?,
    )?;
    Ok(ExitCode::SUCCESS)
}
