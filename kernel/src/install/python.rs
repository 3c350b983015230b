//! Finds Python, and makes private environments with it.

use super::commands;
use super::toolchain::programs;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The current environment's `sys.prefix`.
pub fn prefix() -> Result<PathBuf> {
    let prefix = run_script(&find()?, "import sys; print(sys.prefix)");
    Ok(prefix.context("Python did not give its prefix")?.into())
}

/// A `pip install` command for a new private environment in `folder`.
pub fn pip_in(folder: &Path) -> Result<Command> {
    let mut venv = Command::new(find()?);
    venv.args(["-m", "venv", "--clear"]).arg(folder);
    commands::run(&mut venv, "making a Python environment").context(
        "Python's venv module is needed (Debian and Ubuntu: `sudo apt install python3-venv`)",
    )?;
    let mut pip = Command::new(folder.join("bin/python"));
    pip.args(["-m", "pip", "install", "--disable-pip-version-check"])
        .env_remove("PYTHONPATH")
        .env_remove("PIP_USER");
    Ok(pip)
}

fn find() -> Result<PathBuf> {
    let check = "import sys; assert sys.version_info >= (3, 9)";
    programs("python3")
        .chain(programs("python"))
        .find(|python| run_script(python, check).is_some())
        .context("Python 3.9 or later is needed, and none is on PATH")
}

fn run_script(python: &Path, script: &str) -> Option<String> {
    commands::output(Command::new(python).args(["-c", script]))
}
