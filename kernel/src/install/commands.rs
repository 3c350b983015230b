//! Runs the other programs that installing needs.

use anyhow::{Context, Result, ensure};
use std::process::{Command, Stdio};

/// Runs a command whose output the user sees. `doing` names the step in an error.
pub fn run(command: &mut Command, doing: &str) -> Result<()> {
    let status = command
        .status()
        .with_context(|| format!("{doing}: cannot run {}", command.get_program().display()))?;
    ensure!(status.success(), "{doing} failed ({status})");
    Ok(())
}

/// What a command prints, if it succeeds.
pub fn output(command: &mut Command) -> Option<String> {
    let output = command.stdin(Stdio::null()).output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    output.status.success().then(|| text.trim().to_owned())
}
