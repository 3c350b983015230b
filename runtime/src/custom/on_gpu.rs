//! Binds a checked launch's arrays to a GPU's memory, and queues the kernel.

use super::arguments::Lent;
use super::build::{Build, Code};
use super::callee::Callee;
use super::launch::Checked;
use super::packing::Slot;
use crate::array::Array;
use crate::core::trace::{self, Manner};
use crate::core::view::{View, ViewMut};
use crate::core::{activity, compute};
use crate::cuda::{Gpu, LaunchConfig};
use crate::graph;
use std::sync::Arc;

/// CUDA code may assume the alignment of a fresh allocation, as it does to read a `float4`.
const ALIGNMENT: usize = 16;
/// For more shared memory than this, static and dynamic together, a kernel must ask.
const SHARED_WITHOUT_ASKING: usize = 48 << 10;

/// A launch without its arrays.
struct Call {
    kernel: Arc<dyn Callee>,
    build: Arc<Build>,
    index: usize,
    config: LaunchConfig,
    parameters: Vec<Vec<u8>>,
    /// Where the address of each array goes: those that are read, then those that are written.
    slots: Vec<Slot>,
    bytes: usize,
}

/// # Safety
/// The launch must have been checked for this GPU, and its kernel must be safe to run with it.
pub(super) unsafe fn launch(kernel: &dyn Callee, gpu: &Gpu, checked: Checked) {
    let bytes = checked.bytes();
    // Claiming a buffer may move others that share it, so it comes before their views are taken.
    let mut written = Vec::new();
    let mut read = Vec::new();
    for (slot, lent) in checked.packed.arrays {
        match lent {
            Lent::Written(array) => written.push((slot, writable(array))),
            Lent::Read(array) => read.push((slot, array)),
        }
    }
    let read = read
        .into_iter()
        .map(|(slot, array)| (slot, readable(&array)));
    let (mut slots, reads): (Vec<_>, Vec<_>) = read.unzip();
    let (written_slots, writes): (Vec<_>, Vec<_>) = written.into_iter().unzip();
    slots.extend(written_slots);

    let manner = Manner {
        name: "a kernel",
        only_queues: !kernel.is_waited_for(),
        has_effects: true,
    };
    let call = Call {
        kernel: kernel.to_shared(),
        build: checked.build,
        index: checked.index,
        config: checked.config,
        parameters: checked.packed.parameters,
        slots,
        bytes,
    };
    let queued = trace::step(gpu, manner, &reads, writes, move |reads, writes| {
        // SAFETY: as the caller promises, and a replay gives it arrays like these.
        unsafe { call.queue(reads, &writes) };
        Ok(Vec::new())
    });
    queued.expect("a launch fails only by a panic");
}

impl Call {
    unsafe fn queue(&self, reads: &[View], writes: &[ViewMut]) {
        let Code::Gpu {
            gpu,
            module,
            functions,
        } = &self.build.code
        else {
            unreachable!("the build is for a GPU")
        };
        let (function, shared) = (&functions[self.index], self.config.shared);
        if shared > 0 && shared + function.static_shared_bytes() > SHARED_WITHOUT_ASKING {
            function.allow_dynamic_shared(shared);
        }

        let launch = activity::start_launch(*gpu);
        let mut parameters = self.parameters.clone();
        let starts = reads
            .iter()
            .map(View::start)
            .chain(writes.iter().map(ViewMut::start));
        for (slot, start) in self.slots.iter().zip(starts) {
            // SAFETY: the views hold their buffers until the kernel is queued.
            slot.fill(&mut parameters, &unsafe { start.address() }.to_le_bytes());
        }
        let pointers = parameters.iter_mut().map(|bytes| bytes.as_mut_ptr().cast());
        // SAFETY: as the caller promises.
        unsafe { function.launch_and_listen(self.config, &mut pointers.collect::<Vec<_>>()) };
        launch.finish(&|| self.kernel.name().into(), self.bytes);
        self.kernel.queued(module);
    }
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
