//! Finds Python, and makes private environments with it.

use super::output;
use super::toolchain::programs;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::process::Command;

fn find() -> Result<PathBuf> {
    let is_recent = |python: &PathBuf| {
        output(Command::new(python).args(["-c", "import sys; assert sys.version_info >= (3, 9)"]))
            .is_some()
    };
    programs("python3")
        .chain(programs("python"))
        .find(is_recent)
        .context("Python 3.9 or later is needed, and none is on PATH")
}

/// The current environment's `sys.prefix`.
pub fn prefix() -> Result<PathBuf> {
    output(Command::new(find()?).args(["-c", "import sys; print(sys.prefix)"]))
        .map(PathBuf::from)
        .context("Python did not give its prefix")
}

/// A `pip install` command for a new private environment in `folder`.
pub fn pip_in(folder: &Path) -> Result<Command> {
    let made = super::run(
        Command::new(find()?)
            .args(["-m", "venv", "--clear"])
            .arg(folder),
        "making a Python environment",
    );
    made.context(
        "Python's venv module is needed (Debian and Ubuntu: `sudo apt install python3-venv`)",
    )?;
    let mut pip = Command::new(folder.join("bin/python"));
    pip.args(["-m", "pip", "install", "--disable-pip-version-check"])
        .env_remove("PYTHONPATH")
        .env_remove("PIP_USER");
    Ok(pip)
}
