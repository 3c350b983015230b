//! The safetensors format: a header in JSON, then each array's bytes. Halves stay as they are.

use super::npy;
use super::write::write_atomically;
use crate::array::Array;
use crate::core::dtype::{DType, Kind};
use crate::core::error::Error;
use miniserde::json::{self, Value};
use miniserde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

/// The format's own limit.
const MAX_HEADER: u64 = 100_000_000;
const METADATA: &str = "__metadata__";
/// Its names for the integers that widen, with NumPy's.
const NARROW: [(&str, &str); 3] = [("I8", "i1"), ("I16", "i2"), ("U16", "u2")];

#[derive(Serialize, Deserialize)]
struct Entry {
    dtype: String,
    shape: Vec<u64>,
    data_offsets: (u64, u64),
}

/// Loads a `.safetensors` file, by the arrays' names. `F16` and `BF16` keep their dtypes.
///
/// ```
/// # use cuprite::prelude::*;
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("model.safetensors");
/// save_safetensors(&path, [("w", ones(3).astype(BF16))]).unwrap();
/// assert_eq!(load_safetensors(&path).unwrap()["w"].dtype(), BF16);
/// ```
///
/// # Errors
/// If the file cannot be read, is cut or inconsistent, or holds a type such as `F8_E4M3`.
pub fn load_safetensors(path: impl AsRef<Path>) -> Result<BTreeMap<String, Array>, Error> {
    let path = path.as_ref();
    read(path).map_err(|error| Error::at(path, error))
}

/// Saves named arrays as a `.safetensors` file, which PyTorch and JAX read.
///
/// ```
/// # use cuprite::prelude::*;
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("model.safetensors");
/// save_safetensors(&path, [("w", ones((3, 2))), ("b", zeros(2))]).unwrap();
/// assert_eq!(load_safetensors(&path).unwrap().len(), 2);
/// ```
///
/// # Errors
/// If a name is repeated, an array is `C128`, or the file cannot be written.
pub fn save_safetensors<N: AsRef<str>, A: AsRef<Array>>(
    path: impl AsRef<Path>,
    arrays: impl IntoIterator<Item = (N, A)>,
) -> Result<(), Error> {
    write(path.as_ref(), super::named(arrays))
}

fn read(path: &Path) -> io::Result<BTreeMap<String, Array>> {
    let damaged = || io::Error::other("this is not a safetensors file, or it is cut or damaged");
    let mut file = BufReader::new(File::open(path)?);
    let size = file.get_ref().metadata()?.len();
    let mut length = [0; size_of::<u64>()];
    file.read_exact(&mut length).map_err(|_| damaged())?;
    let length = u64::from_le_bytes(length);
    if length > MAX_HEADER.min(size) {
        return Err(damaged());
    }
    let header = io::read_to_string(file.by_ref().take(length)).map_err(|_| damaged())?;
    let mut header: BTreeMap<String, Value> = json::from_str(&header).map_err(|_| damaged())?;
    header.remove(METADATA);
    let start = file.stream_position()?;
    let mut arrays = BTreeMap::new();
    for (name, entry) in header {
        let entry: Entry = json::from_str(&json::to_string(&entry)).map_err(|_| damaged())?;
        let (first, end) = entry.data_offsets;
        if first > end || end > size - start {
            return Err(damaged());
        }
        file.seek(SeekFrom::Start(start + first))?;
        let array = read_array(&entry, end - first, &mut file);
        arrays.insert(
            name.clone(),
            array.map_err(|error| io::Error::other(format!("{name}: {error}")))?,
        );
    }
    Ok(arrays)
}

fn read_array(entry: &Entry, bytes: u64, file: &mut dyn Read) -> io::Result<Array> {
    let exact = DType::ALL
        .iter()
        .find(|dtype| name_of(**dtype) == entry.dtype);
    let narrow = || NARROW.iter().find(|(name, _)| *name == entry.dtype);
    let stored = exact
        .map(|&dtype| npy::Stored::Exact(dtype))
        .or_else(|| npy::Stored::named(narrow()?.1));
    let stored = stored.ok_or_else(|| {
        io::Error::other(format!(
            "its dtype {} is not one that arrays can hold",
            entry.dtype
        ))
    })?;
    stored.read(&entry.shape, false, bytes, file)
}

fn name_of(dtype: DType) -> String {
    match dtype.kind() {
        Kind::Bool => "BOOL".into(),
        _ => dtype.to_string(),
    }
}

fn write(path: &Path, mut arrays: Vec<(String, Array)>) -> Result<(), Error> {
    // With the widest first, each array is aligned.
    arrays.sort_by_key(|(_, array)| std::cmp::Reverse(array.dtype().itemsize()));
    let mut header = BTreeMap::new();
    let mut end = 0;
    for (name, array) in &arrays {
        if array.dtype() == DType::C128 {
            return Err(Error::at(
                path,
                format!("{name}: the format has no C128; convert to C64, or use savez"),
            ));
        }
        let first = end;
        end += array.nbytes() as u64;
        let shape = array.dims().iter().map(|&size| size as u64).collect();
        let entry = Entry {
            dtype: name_of(array.dtype()),
            shape,
            data_offsets: (first, end),
        };
        if name == METADATA || header.insert(name.clone(), entry).is_some() {
            return Err(Error::at(path, format!("the name {name:?} is taken")));
        }
    }
    let mut header = json::to_string(&header).into_bytes();
    header.resize(header.len().next_multiple_of(size_of::<u64>()), b' ');
    write_atomically(path, |file| {
        file.write_all(&(header.len() as u64).to_le_bytes())?;
        file.write_all(&header)?;
        arrays
            .iter()
            .try_for_each(|(_, array)| npy::write_data(array, file))
    })
}
