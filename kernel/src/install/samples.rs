//! Gives the user a copy of the sample notebooks.

use super::{carried, commands, files};
use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The one that says where to begin.
pub const FIRST: &str = "00-start-here.ipynb";

/// The start of the SHA-256 of each sample of an earlier release. A copy that is still one of these
/// has none of the user's work in it. Add those of each release.
const RELEASED: [&str; 10] = [
    "3aeb423d9dec746c",
    "9971c243195ee87b",
    "af0310e9bc2303b7",
    "075869eabad22b38",
    "ba41fd4e748b83d4",
    "e00eb4d3a01d9ac2",
    "42dbfc249df609ba",
    "d6c35ee1c2c74351",
    "5857fb24d3951661",
    "6f17184638341953",
];

/// Copies the notebooks that the user lacks or has never saved, and returns their folder.
pub fn copy(jupyterlab: &Path) -> Result<PathBuf> {
    let user_folder = dirs::home_dir().context("there is no home folder")?;
    let folder = user_folder.join("cuprite-notebooks");
    let mut copied = Vec::new();
    for (name, bytes) in carried::files("notebooks") {
        let notebook = folder.join(name);
        let found = notebook.symlink_metadata();
        if found.map_or(true, |found| found.is_file() && is_released(&notebook)) {
            files::replace(&notebook, bytes, files::DOCUMENT)?;
            copied.extend(name.ends_with(".ipynb").then_some(notebook));
        }
    }
    // Jupyter hides the saved charts of a notebook that it has not signed.
    if !copied.is_empty() {
        commands::output(Command::new(jupyterlab.with_file_name("jupyter-trust")).args(copied));
    }
    eprintln!("The sample notebooks are in {}", folder.display());
    Ok(folder)
}

fn is_released(notebook: &Path) -> bool {
    let hash = fs::read(notebook).map(|bytes| hex::encode(Sha256::digest(bytes)));
    hash.is_ok_and(|hash| RELEASED.iter().any(|start| hash.starts_with(start)))
}
