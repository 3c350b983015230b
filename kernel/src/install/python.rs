//! Finds Python, and makes private environments with it.

use super::commands;
use super::home::Home;
use super::search::programs;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The current environment's `sys.prefix`.
pub fn prefix() -> Result<PathBuf> {
    let script = "import sys; print(sys.prefix)";
    let prefix = on_path().find_map(|python| run_script(&python, script));
    Ok(prefix.context("there is no Python on PATH")?.into())
}

/// A Python that can make an environment with pip in it.
pub struct Python(PathBuf);

impl Python {
    /// The one that the wheels are installed for, or else the first on `PATH`.
    pub fn find() -> Result<Self> {
        let home = Home::current();
        let own = home.environment().map(|prefix| prefix.join("bin/python"));
        let check = "import sys, venv, ensurepip; assert sys.version_info >= (3, 9)";
        let mut all = own.into_iter().chain(on_path());
        let found = all.find(|python| run_script(python, check).is_some());
        found.map(Self).context(
            "Python 3.9 or later is needed, with its venv module \
             (Debian and Ubuntu: `sudo apt install python3-venv`)",
        )
    }

    /// Makes a new environment in `folder`.
    pub fn make_environment(&self, folder: &Path) -> Result<Environment> {
        let mut venv = Command::new(&self.0);
        venv.args(["-m", "venv", "--clear"]).arg(folder);
        commands::run(&mut venv, "making a Python environment")?;
        Ok(Environment(folder.into()))
    }
}

pub struct Environment(PathBuf);

impl Environment {
    /// A pip command such as `install`. The user's settings choose the index.
    pub fn pip(&self, verb: &str) -> Command {
        let mut pip = Command::new(self.0.join("bin/python"));
        pip.args(["-m", "pip", verb, "--disable-pip-version-check"])
            .env_remove("PYTHONPATH")
            .env("PIP_USER", "false");
        pip
    }
}

fn on_path() -> impl Iterator<Item = PathBuf> {
    programs("python3").chain(programs("python"))
}

fn run_script(python: &Path, script: &str) -> Option<String> {
    commands::output(Command::new(python).args(["-c", script]))
}
