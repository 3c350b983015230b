//! Runs plans and copies on a back end at once, and counts them.
//!
//! The graph runs its fused kernels through here, and a back end the elementwise steps of its own
//! algorithms.

use super::activity;
use super::backend::Backend;
use super::device::Device;
use super::dtype::{DType, Native};
use super::error::out_of_memory;
use super::plan::{Access, Action, Origin, Plan, Reduction, Value};
use super::pointer::Pointer;
use super::pool;
use super::primitive::Reducer;
use super::view::{View, ViewMut};
use super::{threads, trace};
use crate::os;
use cuprite_doctor::text;
use std::mem::MaybeUninit;
use std::sync::Arc;

/// An input of a fold is copied into the kernel's order if the kernel takes this many turns in all,
/// and reads each of its elements this many times.
const WORTH_REPACKING: usize = 1 << 16;
const MANY_READS: usize = 8;

/// Runs a plan that has its outputs. One with no elements has no origin.
#[track_caller]
pub(crate) fn run(backend: &dyn Backend, plan: &mut Plan) -> Option<Arc<Origin>> {
    if plan.size() == 0 {
        return None;
    }
    let reduction = plan.arrange();
    if !plan.program.bodies.is_empty() {
        repack(backend, plan);
    }
    trace::record_plan(backend, plan, reduction);
    Some(launch(backend, plan, reduction))
}

/// Runs a plan that is arranged already.
pub(crate) fn launch(
    backend: &dyn Backend,
    plan: &Plan,
    reduction: Option<Reduction>,
) -> Arc<Origin> {
    let launch = activity::start_launch(backend);
    let origin = match reduction {
        Some(reduction) => backend.reduce(plan, reduction),
        None => backend.map(plan),
    };
    launch.finish(&|| plan.program.name(), plan.bytes());
    origin
}

/// Points lie coordinate by coordinate, but a fold takes one coordinate of many points at a time.
fn repack(backend: &dyn Backend, plan: &mut Plan) {
    let size = plan.size();
    for body in &plan.program.bodies {
        for step in &body.steps {
            let Action::Load { input } = step.action else {
                continue;
            };
            let input = &mut plan.inputs[usize::from(input)];
            let view = input.in_turns(&plan.shape, step.dtype);
            let distinct = view.with_layout(view.layout().without_repeats());
            let reads = size * view.shape()[0];
            let is_strided = input.strides.last().is_some_and(|stride| stride.abs() > 1);
            if is_strided && reads >= WORTH_REPACKING.max(MANY_READS * distinct.size()) {
                let packed = copy(backend, &distinct);
                *input = Access::of_turns(
                    &packed.with_layout(packed.layout().broadcast_to(view.shape())),
                );
            }
        }
    }
}

/// All of a view's elements, of which there are several, reduced to one of their dtype.
#[track_caller]
pub(crate) fn reduce_all(backend: &dyn Backend, view: &View, reducer: Reducer) -> View {
    let mut plan = Plan::new(&[]);
    for &size in view.shape() {
        plan.add_reduced_axis(size);
    }
    let value = plan.load(view);
    let value = plan.reduce(reducer, value);
    let mut output = backend.allocate(&[], view.dtype());
    store(backend, plan, value, output.as_mut());
    output
}

/// A plan's value in new row-major memory.
#[track_caller]
pub(crate) fn evaluate(backend: &dyn Backend, plan: Plan, value: Value) -> View {
    let mut output = backend.allocate(&plan.shape, plan.program.dtype(value));
    store(backend, plan, value, output.as_mut());
    output
}

/// Writes a plan's value to a view of its shape.
pub(crate) fn store<'a>(
    backend: &dyn Backend,
    mut plan: Plan<'a>,
    value: Value,
    output: ViewMut<'a>,
) -> Option<Arc<Origin>> {
    plan.store(value, output);
    run(backend, &mut plan)
}

pub(crate) fn copy_into(backend: &dyn Backend, from: &View, to: ViewMut) {
    let mut plan = Plan::new(to.shape());
    let value = plan.load(from);
    let value = plan.cast(value, to.dtype());
    store(backend, plan, value, to);
}

/// The elements in new row-major memory, converted to `dtype`.
#[track_caller]
pub(crate) fn copy_as(backend: &dyn Backend, view: &View, dtype: DType) -> View {
    let mut copy = backend.allocate(view.shape(), dtype);
    copy_into(backend, view, copy.as_mut());
    copy
}

#[track_caller]
pub(crate) fn copy(backend: &dyn Backend, view: &View) -> View {
    copy_as(backend, view, view.dtype())
}

/// The elements in the dtype that a back end computes with, copied only if that is another.
pub(crate) fn widened(backend: &dyn Backend, view: &View) -> View {
    match view.dtype().is_half() {
        true => copy_as(backend, view, DType::F32),
        false => view.clone(),
    }
}

/// The elements in row-major order, copied only if they do not lie so.
#[track_caller]
pub(crate) fn contiguous(backend: &dyn Backend, view: &View) -> View {
    if view.layout().is_contiguous() {
        view.clone()
    } else {
        copy(backend, view)
    }
}

/// A new view on a back end, with these bytes from the host.
///
/// # Safety
/// The bytes must be valid elements of `dtype`.
#[track_caller]
pub(crate) unsafe fn upload(
    backend: &dyn Backend,
    bytes: &[u8],
    shape: &[usize],
    dtype: DType,
) -> View {
    let mut view = backend.allocate(shape, dtype);
    assert_eq!(bytes.len(), view.footprint());
    // SAFETY: as the caller promises.
    count_transfer(backend, "copy to GPU", bytes.len(), || unsafe {
        backend.upload(bytes, view.as_mut())
    });
    view
}

/// The elements of a view on the host, in row-major order.
#[track_caller]
pub(crate) fn to_vec<T: Native>(backend: &dyn Backend, view: &View) -> Vec<T> {
    assert_eq!(view.dtype(), T::DTYPE);
    let bytes = view.size() * size_of::<T>();
    let mut values = Vec::new();
    check_host_room(bytes, values.try_reserve_exact(view.size()).is_ok());
    // SAFETY: the vector has room for all elements, and the copy initialises them.
    unsafe {
        let room = Pointer::to_mut(values.spare_capacity_mut()).slice_mut(bytes);

        download(backend, view, room);
        values.set_len(view.size());
    }
    values
}

/// The same elements on another back end. One of the two is the host.
#[track_caller]
pub(crate) fn transfer(view: &View, from: &dyn Backend, to: &dyn Backend) -> View {
    if from.device() == Device::Cpu {
        let view = contiguous(from, view);
        // SAFETY: the bytes are elements of this dtype.
        return unsafe { upload(to, view.as_bytes(), view.shape(), view.dtype()) };
    }
    assert_eq!(to.device(), Device::Cpu);
    let mut moved = to.allocate(view.shape(), view.dtype());
    let bytes = moved.footprint();
    // SAFETY: the new view is host memory of this size, and gets elements of its own dtype.
    let room = unsafe { moved.as_mut().start().slice_mut(bytes) };
    download(from, view, room);
    moved
}

/// Panics unless a vector of this size was granted, and the host can back it.
#[track_caller]
pub(crate) fn check_host_room(bytes: usize, is_granted: bool) {
    if !is_granted || !pool::host_has_room(bytes) {
        let needed = text::bytes(bytes as u64);
        out_of_memory(Device::Cpu, format_args!("to_vec needs {needed}"));
    }
}

/// Row-major zeros on the host's back end, made with no launch.
#[track_caller]
pub(crate) fn zeroed_on_host(host: &dyn Backend, shape: &[usize], dtype: DType) -> View {
    const STEP: usize = 1 << 20;
    let mut view = host.allocate(shape, dtype);
    // SAFETY: zeros are valid in every dtype.
    let bytes = unsafe { view.as_mut().into_bytes() };
    threads::for_chunks(bytes, STEP, &|_, chunk| chunk.fill(0));
    view
}

/// Fills new host memory with a view's elements, in row-major order.
#[track_caller]
pub(crate) fn download(backend: &dyn Backend, view: &View, to: &mut [MaybeUninit<u8>]) {
    trace::before_host_access(view.buffer(), false);
    os::prefer_huge_pages(to);
    let view = contiguous(backend, view);
    assert_eq!(to.len(), view.footprint());
    count_transfer(backend, "copy from GPU", to.len(), || {
        backend.download(&view, to)
    });
}

fn count_transfer(backend: &dyn Backend, name: &str, bytes: usize, copy: impl FnOnce()) {
    match backend.device() {
        _ if bytes == 0 => {}
        Device::Cpu => copy(),
        Device::Gpu(_) => activity::transfer(backend, name, bytes, copy),
    }
}

/// A stack of matrices in a layout that BLAS takes: each row-major or column-major, perhaps with
/// gaps between its rows or columns.
#[track_caller]
pub(crate) fn with_dense_matrices(backend: &dyn Backend, stack: &View) -> View {
    let (&[_, rows, columns], &[between, down, across]) =
        (stack.shape(), &stack.layout().strides[..])
    else {
        unreachable!("a stack has three axes")
    };
    let is_row_major = across == 1 && down >= columns as isize;
    let is_column_major = down == 1 && across >= rows as isize;
    if between >= 0 && (is_row_major || is_column_major) {
        stack.clone()
    } else {
        contiguous(backend, stack)
    }
}
