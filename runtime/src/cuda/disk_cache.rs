//! Compiles CUDA source through the cache on disk, and counts what that saves.

use crate::core::activity::Counter;
use cuprite_doctor::discovery::nvrtc::Compiled;
use cuprite_doctor::disk_cache::{path_for, read, write};
use std::fmt::Debug;
use std::path::Path;

/// The image that is kept for `inputs`, or else a new one. With no inputs, nothing is kept.
pub(crate) fn read_or_compile<E>(
    inputs: Option<impl Debug>,
    compile: impl FnOnce() -> Result<Compiled, E>,
) -> Result<Compiled, E> {
    let Some(path) = inputs.map(path_for) else {
        return compile().inspect(|_| Counter::Compiled.add(1));
    };
    if let Some(compiled) = read(&path) {
        Counter::FromDisk.add(1);
        return Ok(compiled);
    }
    let compiled = compile()?;
    Counter::Compiled.add(1);
    keep(&path, &compiled);
    Ok(compiled)
}

/// The image at a path of the cache. If there is none, the caller is counted as compiling it.
pub(super) fn find(path: &Path) -> Option<Compiled> {
    let found = read(path);
    let counter = if found.is_some() {
        Counter::FromDisk
    } else {
        Counter::Compiled
    };
    counter.add(1);
    found
}

pub(super) fn keep(path: &Path, compiled: &Compiled) {
    // A cache that cannot be written costs only time.
    let _ = write(path, compiled);
}
