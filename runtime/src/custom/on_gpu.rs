//! Binds a checked launch's arrays to a GPU's memory, and queues the kernel.

use super::arguments::Lent;
use super::callee::Callee;
use super::launch::Checked;
use crate::array::Array;
use crate::core::view::{View, ViewMut};
use crate::core::{activity, compute};
use crate::cuda::{Function, Gpu};
use crate::graph;

/// CUDA code may assume the alignment of a fresh allocation, as it does to read a `float4`.
const ALIGNMENT: usize = 16;
/// For more shared memory than this, static and dynamic together, a kernel must ask.
const SHARED_WITHOUT_ASKING: usize = 48 << 10;

/// An array's contiguous memory, which the launch holds until it is queued.
enum Bound<'a> {
    Written(ViewMut<'a>),
    Read(View),
}

/// # Safety
/// The launch must have been checked against this function, which must be safe to run with it.
pub(super) unsafe fn launch(kernel: &dyn Callee, gpu: &Gpu, function: &Function, checked: Checked) {
    let bytes = checked.bytes();
    let config = checked.config;
    let mut parameters = checked.packed.parameters;
    let (slots, arrays): (Vec<_>, Vec<_>) = checked.packed.arrays.into_iter().unzip();
    let bound = bind(arrays);

    if config.shared > 0 && config.shared + function.static_shared_bytes() > SHARED_WITHOUT_ASKING {
        function.allow_dynamic_shared(config.shared);
    }

    let launch = activity::start_launch(gpu);
    for (slot, array) in slots.iter().zip(&bound) {
        let start = match array {
            Bound::Written(view) => view.start(),
            Bound::Read(view) => view.start(),
        };
        // SAFETY: `bound` holds the buffer until the kernel is queued.
        slot.fill(&mut parameters, &unsafe { start.address() }.to_le_bytes());
    }
    let pointers = parameters.iter_mut().map(|bytes| bytes.as_mut_ptr().cast());
    // SAFETY: as the caller promises.
    unsafe { function.launch_and_listen(config, &mut pointers.collect::<Vec<_>>()) };
    launch.finish(&|| kernel.name().into(), bytes);
}

fn bind(arrays: Vec<Lent<'_>>) -> Vec<Bound<'_>> {
    // Claiming a buffer may move others that share it, so it comes before their views are taken.
    let mut claimed = Vec::new();
    for lent in arrays {
        claimed.push(match lent {
            Lent::Written(array) => Ok(writable(array)),
            Lent::Read(array) => Err(array),
        });
    }
    let bound = claimed.into_iter().map(|claim| match claim {
        Ok(view) => Bound::Written(view),
        Err(array) => Bound::Read(readable(&array)),
    });
    bound.collect()
}

fn writable(array: &mut Array) -> ViewMut<'_> {
    if !graph::view(&array.node).is_aligned_to(ALIGNMENT) {
        *array = array.copy();
    }
    graph::make_private(&mut array.node)
}

fn readable(array: &Array) -> View {
    let view = graph::view(&array.node);
    if view.is_aligned_to(ALIGNMENT) {
        compute::contiguous(array.node.backend(), &view)
    } else {
        compute::copy(array.node.backend(), &view)
    }
}
