//! Finds the lines of source behind an address in a cell's library.
//!
//! `std`'s own backtraces know only the libraries that were loaded before the first one was printed.

use addr2line::Context;
use addr2line::gimli::{Dwarf, EndianSlice, NativeEndian, SectionId};
use object::{Object, ObjectSection};
use std::convert::Infallible;

/// The file and line of the call that returns to an offset, and of those that it is inlined into.
pub fn calls_at(library: &str, offset: u64) -> Option<Vec<(String, u32)>> {
    let bytes = std::fs::read(library).ok()?;
    let file = object::File::parse(&bytes[..]).ok()?;
    let section = |id: SectionId| {
        let found = file.section_by_name(id.name());
        let data = found.and_then(|section| section.data().ok());
        Ok::<_, Infallible>(EndianSlice::new(data.unwrap_or_default(), NativeEndian))
    };
    let context = Context::from_dwarf(Dwarf::load(section).ok()?).ok()?;
    // The instruction after the call may belong to another line.
    let mut frames = context
        .find_frames(offset.checked_sub(1)?)
        .skip_all_loads()
        .ok()?;
    let mut calls = Vec::new();
    while let Ok(Some(frame)) = frames.next() {
        calls.extend(
            frame
                .location
                .and_then(|at| Some((at.file?.to_owned(), at.line?))),
        );
    }
    Some(calls)
}
