//! Reads the bytes of a file that is meant to be text, packed by gzip or not.

use super::GZIP;
use flate2::read::MultiGzDecoder;
use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

const MAX_BYTES: u64 = 4 << 30;
const TOO_LARGE: &str = "a table must be a regular file of at most 4 GiB; save more as .npy";
/// How zip archives, old Excel files, Parquet files and `.npy` files start.
const NOT_TEXT: [&[u8]; 4] = [
    b"PK\x03\x04",
    b"\xd0\xcf\x11\xe0",
    b"PAR1\x15",
    super::npy::MAGIC,
];

pub(crate) fn read(path: &Path) -> Result<Vec<u8>, String> {
    let metadata = path.metadata().map_err(|error| error.to_string())?;
    if metadata.len() > MAX_BYTES || !metadata.is_file() {
        return Err(TOO_LARGE.into());
    }
    let mut bytes = std::fs::read(path).map_err(|error| error.to_string())?;
    if bytes.starts_with(GZIP) {
        let packed = std::mem::take(&mut bytes);
        let unpacked = MultiGzDecoder::new(&packed[..])
            .take(MAX_BYTES + 1)
            .read_to_end(&mut bytes);
        unpacked.map_err(|error| format!("the gzip data is cut or damaged ({error})"))?;
    }
    if bytes.len() as u64 > MAX_BYTES {
        return Err(TOO_LARGE.into());
    }
    if NOT_TEXT.iter().any(|start| bytes.starts_with(start)) {
        return Err("this is not text: export a spreadsheet or a Parquet file as CSV, and use load or load_npz for NumPy's files".into());
    }
    Ok(bytes)
}

/// Some programs pad a file's end, or each character, with zeros. A run of them inside is lost data.
pub(crate) fn without_padding(text: &str) -> Result<Cow<'_, str>, String> {
    let text = text
        .trim_start_matches('\u{feff}')
        .trim_end_matches(['\u{1a}', '\0']);
    if !text.contains('\0') {
        return Ok(text.into());
    }
    if let Some(gap) = text.find("\0\0\0") {
        let number = text[..gap].matches('\n').count() + 1;
        return Err(format!(
            "line {number} holds zero bytes: the file is damaged, or is not text"
        ));
    }
    Ok(text.replace('\0', "").into())
}
