//! Makes a library's bare name lead to the file that discovery chose.
//!
//! cudarc opens bare names such as `libcuda.so`, which may be missing or may be a stub. The
//! loader answers a bare name with any loaded object that has it as its `SONAME`, and looks
//! symbols up in that object's dependencies. So an empty object with that name, which depends on
//! the chosen file, redirects cudarc with no variable set and no file written.

use rustix::fs::{MemfdFlags, memfd_create};
use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// From now on, `dlopen(name)` in this process gives the functions of `target`.
pub fn pin(name: &str, target: &Path) -> Result<(), String> {
    let mut file = memfd_create("cuprite-alias", MemfdFlags::CLOEXEC)
        .map(File::from)
        .map_err(|error| format!("memfd_create: {error}"))?;
    file.write_all(&shared_object(name, target))
        .map_err(|error| error.to_string())?;
    super::load_for_good(Path::new(&format!("/proc/self/fd/{}", file.as_raw_fd())))?;
    // The loader knows the object by the descriptor's number, so that must never be reused.
    std::mem::forget(file);
    Ok(())
}

/// A 64-bit little-endian ELF shared object with a name, one dependency and no symbols.
fn shared_object(name: &str, needed: &Path) -> Vec<u8> {
    const HEADERS: u64 = 64;
    const DYNAMIC: u64 = HEADERS + 3 * 56;
    const SYMBOLS: u64 = DYNAMIC + 8 * 16;
    const HASH: u64 = SYMBOLS + 24;
    const STRINGS: u64 = HASH + 16;
    const EM_X86_64: u64 = 62;
    const EM_AARCH64: u64 = 183;
    let machine = if cfg!(target_arch = "aarch64") {
        EM_AARCH64
    } else {
        EM_X86_64
    };
    let strings = [
        b"\0",
        name.as_bytes(),
        b"\0",
        needed.as_os_str().as_bytes(),
        b"\0",
    ]
    .concat();
    let size = STRINGS + strings.len() as u64;
    let segment = |kind: u64, start, length, align| {
        [kind | 6 << 32, start, start, start, length, length, align]
    };

    let words: &[&[u64]] = &[
        &[u64::from_le_bytes(*b"\x7fELF\x02\x01\x01\0"), 0],
        &[3 | machine << 16 | 1 << 32, 0, HEADERS, 0], // ET_DYN; entry; program and section headers
        &[HEADERS << 32 | 56 << 48, 3],                // header sizes; three segments
        &segment(1, 0, size, 0x10000),                 // PT_LOAD
        &segment(2, DYNAMIC, 8 * 16, 8),               // PT_DYNAMIC
        &segment(0x6474_e551, 0, 0, 16),               // PT_GNU_STACK: not executable
        &[14, 1, 1, name.len() as u64 + 2],            // DT_SONAME, DT_NEEDED
        &[5, STRINGS, 10, strings.len() as u64],       // DT_STRTAB, DT_STRSZ
        &[6, SYMBOLS, 11, 24, 4, HASH, 0, 0],          // DT_SYMTAB, DT_SYMENT, DT_HASH, DT_NULL
        &[0, 0, 0],                                    // the null symbol
        &[1 | 1 << 32, 0],                             // a hash table with one empty bucket
    ];
    words
        .concat()
        .iter()
        .flat_map(|word| word.to_le_bytes())
        .chain(strings)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::super::{open, symbol};
    use std::path::Path;

    #[test]
    fn a_pinned_name_gives_the_targets_functions() {
        let name = "libcuprite-alias-test.so";
        assert!(open(Path::new(name)).is_err());
        super::pin(name, Path::new("libm.so.6")).unwrap();
        let library = open(Path::new(name)).unwrap();
        // SAFETY: this is the type of C's `cbrt`.
        let cbrt: extern "C" fn(f64) -> f64 = unsafe { symbol(&library, "cbrt") }.unwrap();
        assert_eq!(cbrt(8.0), 2.0);
    }
}
