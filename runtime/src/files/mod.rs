//! Loads and saves arrays: NumPy's formats, tables of numbers and pictures.

mod idx;
mod npy;
mod npz;
pub(crate) mod numbers;
mod picture;
mod safetensors;
mod table;
pub(crate) mod text;
mod write;

pub use npz::{load_npz, savez, savez_compressed};
pub use picture::load_image;
pub use safetensors::{load_safetensors, save_safetensors};
pub(crate) use write::{extension, write_atomically};

use crate::array::Array;
use crate::core::error::Error;
use crate::core::notes;
use flate2::bufread::MultiGzDecoder;
use image::ImageFormat;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

const GZIP: &[u8] = &[0x1f, 0x8b];

/// Loads a `.npy` file, a PNG or JPEG picture, or an IDX file such as MNIST's, to the default device.
/// The first and last may be gzipped.
///
/// NumPy's 8-bit and 16-bit integers widen to 32 bits, except `uint8`, and `float16` to `F32`.
///
/// ```
/// # use cuprite::prelude::*;
/// # let folder = tempfile::tempdir()?;
/// # std::env::set_current_dir(&folder)?;
/// let v = array([1.0, 4.0, 9.0]);
/// v.save("v.npy")?;
/// assert!(load("v.npy")?.array_equal(&v));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If the file cannot be read, is cut or inconsistent, or holds objects, text or records.
pub fn load(path: impl AsRef<Path>) -> Result<Array, Error> {
    let path = path.as_ref();
    read_any(path).map_err(|error| Error::at(path, error))
}

fn read_any(path: &Path) -> io::Result<Array> {
    let mut file = BufReader::new(File::open(path)?);
    let size = file.get_ref().metadata()?.len();
    if !file.fill_buf()?.starts_with(GZIP) {
        return read_by_start(path, size, &mut file);
    }
    let mut unpacked = BufReader::new(MultiGzDecoder::new(file));
    let array = read_by_start(path, size.saturating_mul(npz::MAX_RATIO), &mut unpacked)?;
    // The checksum comes last.
    unpacked.fill_buf()?;
    Ok(array)
}

fn read_by_start(path: &Path, size: u64, file: &mut dyn BufRead) -> io::Result<Array> {
    match file.fill_buf()? {
        start if start.starts_with(npy::MAGIC) => npy::read(size, file),
        start if let Some(stored) = idx::element_type(start) => idx::read(stored, size, file),
        [_, _, _, _, _, _, _, _, b'{', ..] if extension(path) == "safetensors" => Err(
            io::Error::other("this is a safetensors file of several arrays; use load_safetensors"),
        ),
        [b'P', b'K', ..] => Err(io::Error::other(
            "this is an .npz archive of several arrays; use load_npz",
        )),
        [0x89, b'P', b'N', b'G', ..] | [0xff, 0xd8, ..] => picture::read(path),
        _ => Err(io::Error::other(
            "this is not an .npy file or a picture; for a table of numbers use load_csv",
        )),
    }
}

/// Loads a table of numbers as an `F64` matrix, working out its separator, decimal mark and header
/// rows.
///
/// Empty cells are NaN, and empty rows and `#` rows are skipped.
///
/// ```
/// # use cuprite::prelude::*;
/// # let folder = tempfile::tempdir()?;
/// # std::env::set_current_dir(&folder)?;
/// std::fs::write("run.csv", "time,height\n0,1.5\n1,2.5\n")?;
/// assert_eq!(load_csv("run.csv")?.to_vec::<f64>(), [0.0, 1.5, 1.0, 2.5]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// Names the line that is not numbers, or says what is ambiguous.
pub fn load_csv(path: impl AsRef<Path>) -> Result<Array, Error> {
    table::load(path.as_ref(), None)
}

/// As [`load_csv`], with the separator (`' '` for any blanks) and the decimal mark given.
///
/// ```
/// # use cuprite::prelude::*;
/// # let folder = tempfile::tempdir()?;
/// # std::env::set_current_dir(&folder)?;
/// std::fs::write("run.csv", "1,250;2,5\n")?;
/// assert_eq!(load_csv_with("run.csv", ';', ',')?.to_vec::<f64>(), [1.25, 2.5]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// Names the line that is not numbers.
pub fn load_csv_with(
    path: impl AsRef<Path>,
    separator: char,
    decimal: char,
) -> Result<Array, Error> {
    table::load(path.as_ref(), Some((separator, decimal)))
}

impl Array {
    /// Saves the array. A name that ends in `.csv`, `.png` or `.jpg` chooses that format, and any
    /// other gets `.npy`'s.
    ///
    /// The file appears whole or not at all.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let folder = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&folder)?;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// m.save("m.csv")?;
    /// assert_eq!(std::fs::read_to_string("m.csv")?, "1,2,3\n4,5,6\n");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the file cannot be written, or the array does not suit the format.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.save_to(path.as_ref())
    }

    fn save_to(&self, path: &Path) -> Result<(), Error> {
        if self.is_taped() {
            return self.detached().save_to(path);
        }
        match extension(path).as_str() {
            "npz" => savez(path, [("arr_0", self)]),
            "safetensors" => save_safetensors(path, [("arr_0", self)]),
            "csv" => write_atomically(path, |file| table::write(self, file)),
            "png" => write_atomically(path, |file| picture::write(self, file, ImageFormat::Png)),
            "jpg" | "jpeg" => {
                write_atomically(path, |file| picture::write(self, file, ImageFormat::Jpeg))
            }
            other => {
                write_atomically(path, |file| npy::write(self, file))?;
                if !matches!(other, "npy" | "") {
                    let message = format!(
                        "save: a .{other} file is written in NumPy's .npy format, which only `load` and np.load read. For text, end the name in .csv."
                    );
                    notes::warn_once(message.clone(), &message);
                }
                Ok(())
            }
        }
    }
}

fn named<N: AsRef<str>, A: AsRef<Array>>(
    arrays: impl IntoIterator<Item = (N, A)>,
) -> Vec<(String, Array)> {
    let entry = |(name, array): (N, A)| (name.as_ref().into(), array.as_ref().clone());
    arrays.into_iter().map(entry).collect()
}
