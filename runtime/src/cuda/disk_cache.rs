//! Compiles CUDA source through the cache on disk, and counts what that saves.

use crate::core::activity::Counter;
use cuprite_doctor::discovery::nvrtc::Compiled;
use cuprite_doctor::disk_cache::{path_for, read, write};
use std::fmt::Debug;

/// The image that is kept for `inputs`, or else a new one. With no inputs, nothing is kept.
pub(crate) fn read_or_compile<E>(
    inputs: Option<impl Debug>,
    compile: impl FnOnce() -> Result<Compiled, E>,
) -> Result<Compiled, E> {
    let path = inputs.map(path_for);
    if let Some(compiled) = path.as_deref().and_then(read) {
        Counter::FromDisk.add(1);
        return Ok(compiled);
    }
    let compiled = compile()?;
    Counter::Compiled.add(1);
    if let Some(path) = path {
        // A cache that cannot be written costs only time.
        let _ = write(&path, &compiled);
    }
    Ok(compiled)
}
