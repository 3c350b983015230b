//! Stands in for `rustup`, `cargo` and a `rustc` wrapper, under links of those names.
//!
//! evcxr asks `rustup which cargo` and then builds each cell with that program. Being it lets us
//! link the cell to the shared runtime, correct the generated source, and skip cargo's own cost.

mod compile;
mod dependencies;
mod rewrite;

use super::workspace::{Mode, Workspace};
use crate::os;
use anyhow::{Context, Result, bail};
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};

pub const TOOLS: [&str; 3] = ["rustup", "cargo", WRAPPER];
const WRAPPER: &str = "rustc-wrapper";

/// Does the tool's job if the program was started under one of `TOOLS`' names.
pub fn run_if_called_as_tool() -> Option<Result<ExitCode>> {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let (program, arguments) = arguments.split_first()?;
    let tool = TOOLS
        .into_iter()
        .find(|tool| Path::new(program).ends_with(tool))?;
    Some(
        Workspace::of_parent().and_then(|workspace| match (tool, arguments) {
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

fn cargo(workspace: &Workspace, arguments: &[OsString]) -> Result<ExitCode> {
    let setup = workspace.setup()?;
    let mut real = Command::new(setup.toolchain.tool("cargo"));
    real.args(arguments);
    // Only evcxr's own calls have this variable. The rest are the analyser's.
    if std::env::var_os("EVCXR_CORE_EXTERN").is_none() {
        return Err(os::exec(&mut real)).context("cannot run cargo");
    }
    let _running = workspace.announce_compiler()?;
    match arguments
        .iter()
        .find(|argument| *argument != "--offline")
        .and_then(|argument| argument.to_str())
    {
        _ if workspace.mode() == Mode::Pretend => compile::pretend(workspace),
        Some(verb @ ("build" | "check")) => compile::cell(
            workspace,
            &setup,
            &dependencies::arguments(workspace, &setup, arguments)?,
            verb == "check",
        ),
        _ => Ok(ExitCode::from(u8::from(!real.status()?.success()))),
    }
}
