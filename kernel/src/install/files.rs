//! Writes the files of an installation, so that none is ever seen half-written.

use crate::os;
use anyhow::{Context, Result};
use std::fs;
use std::io::Write;
use std::path::Path;

/// The modes of new files, before the umask.
pub const DATA: u32 = 0o644;
pub const PROGRAM: u32 = 0o755;
pub const DOCUMENT: u32 = 0o666;

/// Writes a file whole, unless it has these bytes. A program that runs from it is unharmed.
pub fn replace(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    write_and_rename(path, bytes, mode).with_context(|| format!("cannot write {}", path.display()))
}

fn write_and_rename(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let folder = path.parent().context("the path has no folder")?;
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new()
        .permissions(os::permissions(mode))
        .tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

/// Removes a file, a link, or a folder with all that is in it.
pub fn remove(path: &Path) -> Result<()> {
    let removed = if path.is_dir() {
        fs::remove_dir_all(path)
    } else {
        fs::remove_file(path)
    };
    removed.with_context(|| format!("cannot remove {}", path.display()))
}
