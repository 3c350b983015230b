//! Gives an emulated kernel copies of its arrays between inaccessible pages, so that a stray access
//! stops it.

use super::arguments::{self, Bound};
use super::emulator::Emulated;
use crate::core::device::Device;
use crate::core::dtype::DType;
use crate::core::error::out_of_memory;
use crate::core::pointer::Pointer;
use crate::core::{pool, threads};
use crate::cuda::LaunchConfig;
use crate::os::GuardedPages;

/// Address space on each side of a copy.
const GUARD: usize = 1 << 30;
/// A multiple of every system's page size.
const PAGE: usize = 1 << 16;
/// Fills the part of the first page that lies before the array.
const MARKER: u8 = 0xa5;

/// A copy of one argument, which ends where its pages do.
struct GuardedCopy {
    parameter: usize,
    dtype: DType,
    pages: GuardedPages,
    /// The bytes before the array's first.
    padding: usize,
}

/// The arrays change only if the whole launch succeeds.
///
/// # Safety
/// The arguments must be on the CPU, and match the kernel's signature.
pub(super) unsafe fn launch(
    emulated: &Emulated,
    index: usize,
    config: LaunchConfig,
    mut arguments: Vec<Bound>,
    describe: &dyn Fn(usize) -> String,
) -> Result<(), String> {
    let mut copies = Vec::new();
    for (parameter, argument) in arguments.iter_mut().enumerate() {
        match argument {
            Bound::Read(view) => copies.push(GuardedCopy::new(
                parameter,
                view.dtype(),
                view.as_bytes(),
                false,
            )),
            Bound::Written(view) => {
                let dtype = view.dtype();
                // SAFETY: the bytes are only read.
                let bytes = unsafe { view.reborrow().into_bytes() };
                copies.push(GuardedCopy::new(parameter, dtype, bytes, true));
            }
            Bound::Number(_) => {}
        }
    }

    // SAFETY: as the caller promises. Each array's address is replaced with its copy's.
    let result = unsafe {
        let mut values: Vec<_> = arguments.iter().map(|argument| argument.value()).collect();
        for copy in &copies {
            values[copy.parameter][0] = copy.start().address();
        }
        emulated.launch(index, config, &arguments::pointers_to(&mut values))
    };
    let locate = |place: Pointer| copies.iter().find_map(|copy| copy.locate(place, describe));
    result.map_err(|fault| fault.describe(&locate))?;
    if let Some(what) = copies.iter().find_map(GuardedCopy::damage).and_then(locate) {
        return Err(format!("a thread {what} (emulated on the CPU)"));
    }

    for copy in &copies {
        if let Bound::Written(view) = &mut arguments[copy.parameter] {
            // SAFETY: the caller vouches for what the kernel wrote.
            threads::copy(copy.bytes(), unsafe { view.reborrow().into_bytes() });
        }
    }
    Ok(())
}

impl GuardedCopy {
    fn new(parameter: usize, dtype: DType, bytes: &[u8], is_writable: bool) -> Self {
        let length = bytes.len().next_multiple_of(PAGE);
        let padding = length - bytes.len();
        let fill = || {
            let mut pages = GuardedPages::new(length, GUARD).ok()?;
            let (before, array) = pages.bytes_mut().split_at_mut(padding);
            before.fill(MARKER);
            threads::copy(bytes, array);
            if !is_writable {
                pages.make_read_only().ok()?;
            }
            Some(pages)
        };
        let Some(pages) = pool::host_has_room(length).then(fill).flatten() else {
            let size = bytes.len();
            let details =
                format_args!("emulation copies each array, and one of {size} bytes does not fit");
            out_of_memory(Device::Cpu, details)
        };
        Self {
            parameter,
            dtype,
            pages,
            padding,
        }
    }

    fn bytes(&self) -> &[u8] {
        &self.pages.bytes()[self.padding..]
    }

    fn start(&self) -> Pointer<'_> {
        Pointer::to(self.bytes())
    }

    /// What an access at this place did wrong, if it is in or near this array.
    fn locate(&self, place: Pointer, describe: &dyn Fn(usize) -> String) -> Option<String> {
        let offset = place.bytes_from(self.start());
        let near = -((GUARD + self.padding) as isize)..(self.bytes().len() + GUARD) as isize;
        if !near.contains(&offset) {
            return None;
        }
        let parameter = describe(self.parameter);
        let index = offset.div_euclid(self.dtype.itemsize() as isize);
        let size = self.bytes().len() / self.dtype.itemsize();
        Some(match usize::try_from(index) {
            Err(_) => format!("went before the start of {parameter}: index {index}"),
            Ok(index) if index < size => {
                format!("wrote to {parameter}, which was not passed as &mut")
            }
            Ok(_) => format!(
                "went past the end of {parameter}: index {index} of {size} elements; test the index against the length"
            ),
        })
    }

    /// The place of a write that landed just before the array.
    fn damage(&self) -> Option<Pointer<'_>> {
        let before = &self.pages.bytes()[..self.padding];
        let changed = before.iter().rposition(|&byte| byte != MARKER)?;
        Some(Pointer::to(&before[changed..]))
    }
}
