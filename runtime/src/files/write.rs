//! Writes a file whole or not at all.

use crate::core::error::Error;
use crate::os;
use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;

/// The ending that chooses a file's format, in lower case.
pub(crate) fn extension(path: &Path) -> String {
    let extension = path.extension().unwrap_or_default();
    extension.to_string_lossy().to_lowercase()
}

/// Writes beside the file and renames, so that a failure leaves the old file as it was.
pub(crate) fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<(), Error> {
    replace(path, write).map_err(|error| Error::at(path, error))
}

fn replace(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> io::Result<()> {
    // A link is written through, and an existing file keeps its permissions.
    let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let existing = target.metadata().ok();
    if existing
        .as_ref()
        .is_some_and(|metadata| !metadata.is_file())
    {
        return Err(io::Error::other("this is not a regular file"));
    }
    let folder = target.parent().filter(|folder| folder.is_dir());
    let folder = folder.ok_or_else(|| io::Error::other("its folder does not exist"))?;
    let temporary = tempfile::Builder::new()
        .prefix(".cuprite-")
        .permissions(os::new_file_permissions())
        .tempfile_in(folder)?;
    if let Some(metadata) = existing {
        temporary
            .as_file()
            .set_permissions(metadata.permissions())?;
    }
    let mut writer = BufWriter::new(temporary.as_file());
    write(&mut writer)?;
    writer.into_inner()?.sync_all()?;
    temporary.persist(&target)?;
    Ok(())
}
