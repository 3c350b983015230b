//! Gives an emulated kernel copies of its arrays between inaccessible pages, so that a stray access stops it.

use super::arguments::Given;
use super::emulator::Emulated;
use crate::cuda::module::Launch;
use crate::scalar::Raw;
use crate::{Array, cpu};

/// Address space on each side of a copy.
const GUARD: usize = 1 << 30;
/// Fills the part of the first page that lies before the array.
const MARKER: u8 = 0xa5;

struct Guarded {
    mapping: usize,
    /// The accessible pages' bytes. The array ends where they do.
    span: usize,
    bytes: usize,
}

/// The arrays change only if the whole launch succeeds.
///
/// # Safety
/// `values` must match the kernel's signature, with the address of each contiguous array in `arguments`.
pub(super) unsafe fn launch(
    emulated: &Emulated,
    index: usize,
    launch: Launch,
    arguments: &[Given],
    values: &mut [Raw],
    describe: &dyn Fn(usize) -> String,
) -> Result<(), String> {
    let mut copies = Vec::new();
    for (i, given) in arguments.iter().enumerate() {
        if let Some(array) = given.array() {
            let copy = Guarded::new(array, matches!(given, Given::Written(_)))?;
            values[i][0] = copy.start() as u64;
            copies.push((i, array, copy));
        }
    }
    let locate = |address: usize| {
        let (i, array, copy) = copies.iter().find(|(.., copy)| {
            (copy.mapping..copy.mapping + 2 * GUARD + copy.span).contains(&address)
        })?;
        let index = (address as isize - copy.start() as isize)
            .div_euclid(array.dtype().itemsize() as isize);
        Some(match usize::try_from(index) {
            Ok(index) if index < array.size() => {
                format!("wrote to {}, which was not passed as &mut", describe(*i))
            }
            Ok(_) => format!(
                "went past the end of {}: index {index} of {} elements; test the index against the length",
                describe(*i),
                array.size()
            ),
            Err(_) => format!("went before the start of {}: index {index}", describe(*i)),
        })
    };
    let pointers: Vec<_> = values
        .iter_mut()
        .map(|value| value.as_mut_ptr().cast())
        .collect();
    // SAFETY: as the caller promises.
    unsafe { emulated.launch(index, launch, &pointers) }
        .map_err(|fault| fault.describe(&locate))?;
    if let Some(address) = copies.iter().find_map(|(.., copy)| copy.damage()) {
        return Err(format!(
            "a thread {} (emulated on the CPU)",
            locate(address).unwrap_or_default()
        ));
    }
    for (_, array, copy) in copies
        .iter()
        .filter(|(i, ..)| matches!(arguments[*i], Given::Written(_)))
    {
        // SAFETY: the caller made this array writable, and the copy has its size.
        unsafe { cpu::copy(copy.start(), array.address(), copy.bytes) };
    }
    Ok(())
}

impl Guarded {
    fn new(array: &Array, is_writable: bool) -> Result<Self, String> {
        let (bytes, span) = (array.nbytes(), array.nbytes().next_multiple_of(1 << 16));
        // SAFETY: the mapping is new, and every access below is within its accessible middle.
        unsafe {
            let mapping = libc::mmap(
                std::ptr::null_mut(),
                2 * GUARD + span,
                libc::PROT_NONE,
                libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE,
                -1,
                0,
            );
            let refusal = || {
                format!(
                    "out of memory on cpu: emulation copies each array, and one of {bytes} bytes does not fit"
                )
            };
            let copy = (mapping != libc::MAP_FAILED)
                .then(|| Self {
                    mapping: mapping as usize,
                    span,
                    bytes,
                })
                .ok_or_else(refusal)?;
            let pages = mapping.add(GUARD);
            if bytes >= 1 << 28 && bytes > cpu::memory::available()
                || libc::mprotect(pages, span, libc::PROT_READ | libc::PROT_WRITE) != 0
            {
                return Err(refusal());
            }
            pages.cast::<u8>().write_bytes(MARKER, span - bytes);
            cpu::copy(array.address(), copy.start(), bytes);
            if !is_writable {
                libc::mprotect(pages, span, libc::PROT_READ);
            }
            Ok(copy)
        }
    }

    fn start(&self) -> usize {
        self.mapping + GUARD + self.span - self.bytes
    }

    /// The address of a write that landed just before the array.
    fn damage(&self) -> Option<usize> {
        // SAFETY: these bytes are accessible and were filled.
        let before = unsafe {
            std::slice::from_raw_parts((self.mapping + GUARD) as *const u8, self.span - self.bytes)
        };
        before
            .iter()
            .rposition(|&byte| byte != MARKER)
            .map(|at| self.mapping + GUARD + at)
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and no kernel is running.
        unsafe { libc::munmap(self.mapping as *mut _, 2 * GUARD + self.span) };
    }
}
