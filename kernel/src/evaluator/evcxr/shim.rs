//! Stands in for `rustup`, `cargo` and a `rustc` wrapper, under links of those names.
//!
//! evcxr asks `rustup which cargo`, and builds with that program before it wakes the worker. The
//! kernel has compiled the cell by then, so only the crates of `:dep` need the real cargo.

use super::dependencies;
use crate::evaluator::workspace::{Mode, Workspace};
use crate::os;
use anyhow::{Context, Result, bail};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

pub const TOOLS: [&str; 3] = ["rustup", "cargo", WRAPPER];
pub(super) const WRAPPER: &str = "rustc-wrapper";

/// Does the tool's job if the program was started under one of `TOOLS`' names.
pub fn run_if_called_as_tool() -> Option<Result<ExitCode>> {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let (program, arguments) = arguments.split_first()?;
    let tool = TOOLS
        .into_iter()
        .find(|tool| Path::new(program).ends_with(tool))?;
    Some(
        Workspace::of_parent().and_then(|workspace| match (tool, arguments) {
            _ if workspace.is_of_first_release() => hand_over(),
            ("rustup", [which, name]) if which == "which" => {
                println!("{}", workspace.tools().join(name).display());
                Ok(ExitCode::SUCCESS)
            }
            ("rustup", _) => bail!("a notebook uses the toolchain that built its runtime"),
            ("cargo", _) => cargo(&workspace, arguments),
            _ => dependencies::wrap_rustc(&workspace, arguments),
        }),
    )
}

/// This program has been installed over that of a running kernel, whose tools work differently.
fn hand_over() -> Result<ExitCode> {
    let is_another =
        |program: &PathBuf| os::file_identity(program) != os::file_identity(os::this_program());
    let advice = "Cuprite has been upgraded: restart the kernel";
    let program = os::program_of_ancestor("kernel").filter(is_another);
    Err(os::exec_in_our_place(&program.context(advice)?)).context(advice)
}

fn cargo(workspace: &Workspace, arguments: &[OsString]) -> Result<ExitCode> {
    // Only evcxr's own calls have this variable. The rest are the analyser's.
    let is_evcxrs = std::env::var_os("EVCXR_CORE_EXTERN").is_some();
    let verb = arguments.iter().find(|argument| *argument != "--offline");
    let is_build = verb.is_some_and(|verb| verb == "build" || verb == "check");
    match workspace.mode() {
        Mode::Pretend if is_evcxrs => report_success(workspace),
        Mode::Refuse if is_evcxrs => Ok(ExitCode::FAILURE),
        Mode::BuildDependencies if is_evcxrs && is_build => {
            let _running = workspace.announce_compiler()?;
            dependencies::build(workspace, &workspace.setup()?, arguments)?;
            report_success(workspace)
        }
        Mode::BuildDependencies if is_evcxrs => {
            let _running = workspace.announce_compiler()?;
            let status = real_cargo(workspace, arguments)?.status()?;
            Ok(ExitCode::from(u8::from(!status.success())))
        }
        _ => Err(os::exec(&mut real_cargo(workspace, arguments)?)).context("cannot run cargo"),
    }
}

fn real_cargo(workspace: &Workspace, arguments: &[OsString]) -> Result<Command> {
    let mut cargo = Command::new(workspace.setup()?.toolchain.tool("cargo"));
    cargo.args(arguments);
    Ok(cargo)
}

/// evcxr wants a library from each build, which the worker does not load.
fn report_success(workspace: &Workspace) -> Result<ExitCode> {
    let library = workspace.path().join("pretend.so");
    fs::write(&library, "")?;
    if let Some(file) = std::env::var_os("EVCXR_EXECUTION_SO_PATH") {
        fs::write(file, library.as_os_str().as_encoded_bytes())?;
    }
    Ok(ExitCode::SUCCESS)
}
