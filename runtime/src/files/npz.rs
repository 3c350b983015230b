//! NumPy's `.npz` format: a zip archive of `.npy` files.

use super::npy;
use super::write::write_atomically;
use crate::array::Array;
use crate::core::error::Error;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

/// Deflate packs at most this many bytes into one.
pub(super) const MAX_RATIO: u64 = 1032;
/// The most that is read after an array, to reach its checksum.
const MAX_TRAILER: u64 = 1 << 20;
/// An entry of this size may need the zip format's 64-bit fields.
const LARGE_ENTRY: usize = 1 << 31;

/// Loads a `.npz` archive, compressed or not, by the arrays' names. An entry that is not numbers is
/// left out, with a note.
///
/// ```
/// # use cuprite::prelude::*;
/// # let folder = tempfile::tempdir()?;
/// # std::env::set_current_dir(&folder)?;
/// let v = array([1.0, 4.0, 9.0]);
/// savez("run.npz", [("v", &v)])?;
/// assert!(load_npz("run.npz")?["v"].array_equal(&v));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// As for [`load`](super::load).
pub fn load_npz(path: impl AsRef<Path>) -> Result<BTreeMap<String, Array>, Error> {
    let path = path.as_ref();
    read(path).map_err(|error| Error::at(path, error))
}

/// Saves named arrays as a `.npz` archive.
///
/// ```
/// # use cuprite::prelude::*;
/// # let folder = tempfile::tempdir()?;
/// # std::env::set_current_dir(&folder)?;
/// savez("run.npz", [("x", arange(3)), ("y", ones(3))])?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If a name is repeated, or the file cannot be written.
pub fn savez<N: AsRef<str>, A: AsRef<Array>>(
    path: impl AsRef<Path>,
    arrays: impl IntoIterator<Item = (N, A)>,
) -> Result<(), Error> {
    write(
        path.as_ref(),
        &super::named(arrays),
        CompressionMethod::Stored,
    )
}

/// As [`savez`], compressed.
///
/// ```
/// # use cuprite::prelude::*;
/// # let folder = tempfile::tempdir()?;
/// # std::env::set_current_dir(&folder)?;
/// savez_compressed("run.npz", [("field", zeros((100, 100)))])?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// As for [`savez`].
pub fn savez_compressed<N: AsRef<str>, A: AsRef<Array>>(
    path: impl AsRef<Path>,
    arrays: impl IntoIterator<Item = (N, A)>,
) -> Result<(), Error> {
    write(
        path.as_ref(),
        &super::named(arrays),
        CompressionMethod::Deflated,
    )
}

fn read(path: &Path) -> io::Result<BTreeMap<String, Array>> {
    let file = File::open(path)?;
    let file_size = file.metadata()?.len();
    let mut archive = ZipArchive::new(BufReader::new(file))?;
    let mut arrays = BTreeMap::new();
    let mut left_out = Vec::new();
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let name = entry.name();
        let is_array = name.ends_with(".npy");
        let name = name.strip_suffix(".npy").unwrap_or(name).to_owned();
        // The archive's own sizes may be damaged too.
        let packed = entry.compressed_size().min(file_size);
        let most = match entry.compression() {
            CompressionMethod::Stored => packed,
            _ => packed.saturating_mul(MAX_RATIO),
        };
        let array = match npy::read(entry.size().min(most), &mut entry) {
            Ok(array) => array,
            Err(error) if error.kind() == io::ErrorKind::Unsupported || !is_array => {
                left_out.push(format!("{name}: {error}"));
                continue;
            }
            Err(error) => return Err(io::Error::other(format!("{name}: {error}"))),
        };
        io::copy(&mut entry.take(MAX_TRAILER), &mut io::sink())?;
        arrays.insert(name, array);
    }
    if let ([first, ..], true) = (&left_out[..], arrays.is_empty()) {
        return Err(io::Error::other(first.clone()));
    }
    for entry in left_out {
        eprintln!(
            "load_npz: left out {}",
            cuprite_doctor::text::printable(&entry)
        );
    }
    Ok(arrays)
}

fn write(path: &Path, entries: &[(String, Array)], method: CompressionMethod) -> Result<(), Error> {
    write_atomically(path, |file| {
        let mut archive = ZipWriter::new(file);
        for (name, array) in entries {
            let options = SimpleFileOptions::default()
                .compression_method(method)
                .large_file(array.nbytes() >= LARGE_ENTRY);
            archive.start_file(format!("{name}.npy"), options)?;
            npy::write(array, &mut archive)?;
        }
        archive.finish()?;
        Ok(())
    })
}
