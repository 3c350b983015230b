//! The IDX format, in which MNIST and its kin come.

use super::npy::Stored;
use crate::array::Array;
use std::io::{self, Read};

/// The third byte of a file, and NumPy's name for that type.
const TYPES: [(u8, &str); 6] = [
    (8, "u1"),
    (9, "i1"),
    (11, "i2"),
    (12, "i4"),
    (13, "f4"),
    (14, "f8"),
];

/// The type of the elements, if a file starts as one of these does.
pub(super) fn element_type(start: &[u8]) -> Option<Stored> {
    let &[0, 0, code, 1..=u8::MAX, ..] = start else {
        return None;
    };
    Stored::named(TYPES.iter().find(|(known, _)| *known == code)?.1)
}

/// Reads from a source that holds at most `size` bytes.
pub(super) fn read(stored: Stored, size: u64, source: &mut dyn Read) -> io::Result<Array> {
    let mut word = || {
        let mut bytes = [0; 4];
        let read = source.read_exact(&mut bytes);
        read.map(|()| bytes)
            .map_err(|_| io::Error::other("the file is cut within its header"))
    };
    let [.., axes] = word()?;
    let shape = (0..axes).map(|_| Ok(u32::from_be_bytes(word()?).into()));
    let shape: Vec<u64> = shape.collect::<io::Result<_>>()?;
    stored.read(&shape, true, size, source)
}
