//! Reads the bytes of a file that is meant to be text, packed by gzip or not.

use super::GZIP;
use crate::os;
use flate2::read::MultiGzDecoder;
use memchr::memchr;
use std::borrow::Cow;
use std::fs::File;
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

/// A large file, to be read in runs of whole lines.
pub(crate) struct InParts {
    file: File,
    length: usize,
    part_bytes: usize,
}

impl InParts {
    /// Leaves a small file, and every error, to [`read`].
    pub fn open(path: &Path, part_bytes: usize) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        let length = metadata.len() as usize;
        let suits = metadata.is_file() && (2 * part_bytes..=MAX_BYTES as usize).contains(&length);
        Some(Self {
            file: suits.then(|| File::open(path))?.ok()?,
            length,
            part_bytes,
        })
    }

    pub fn count(&self) -> usize {
        self.length / self.part_bytes
    }

    /// A part's lines, if they are UTF-8 with no padding.
    pub fn part(&self, index: usize) -> Option<String> {
        let start = self.start_of(index)?;
        let mut bytes = vec![0; self.start_of(index + 1)? - start];
        os::read_at(&self.file, &mut bytes, start).ok()?;
        let is_plain = memchr::memchr2(0, 0x1a, &bytes).is_none();
        String::from_utf8(bytes).ok().filter(|_| is_plain)
    }

    /// The start of the first line after a multiple of the size of a part, if one is near.
    fn start_of(&self, index: usize) -> Option<usize> {
        if index == 0 {
            return Some(0);
        }
        if index == self.count() {
            return Some(self.length);
        }
        let mut page = [0; 1024];
        let from = index * self.part_bytes;
        (from..from + self.part_bytes / 2)
            .step_by(page.len())
            .find_map(|at| {
                os::read_at(&self.file, &mut page, at).ok()?;
                Some(at + memchr(b'\n', &page)? + 1)
            })
    }
}

/// Some programs pad a file's end, or each character, with zeros. A run of them inside is lost data.
pub(crate) fn without_padding(text: &str) -> Result<Cow<'_, str>, String> {
    let text = text
        .trim_start_matches('\u{feff}')
        .trim_end_matches(['\u{1a}', '\0']);
    if memchr(0, text.as_bytes()).is_none() {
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
