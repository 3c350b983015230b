//! Runs plans and copies on a back end at once, and counts them.
//!
//! The graph runs its fused kernels through here, and a back end the elementwise steps of its own
//! algorithms.

use super::activity;
use super::backend::Backend;
use super::device::Device;
use super::dtype::{DType, Native};
use super::error::out_of_memory;
use super::plan::{Origin, Plan, Value};
use super::pointer::Pointer;
use super::pool;
use super::primitive::Reducer;
use super::view::{View, ViewMut};
use super::{shape, threads};
use crate::os;
use cuprite_doctor::text;
use smallvec::SmallVec;
use std::mem::MaybeUninit;
use std::sync::Arc;

/// Runs an elementwise plan. One with no elements has no origin.
pub(crate) fn map(backend: &dyn Backend, plan: &mut Plan) -> Option<Arc<Origin>> {
    if plan.size() == 0 {
        return None;
    }
    plan.arrange();
    let launch = activity::start_launch(backend);
    let origin = backend.map(plan);
    launch.finish(&|| plan.program.name(), plan.bytes());
    Some(origin)
}

/// Reduces a plan's value over axes that are not empty.
#[track_caller]
pub(crate) fn reduce(
    backend: &dyn Backend,
    mut plan: Plan,
    value: Value,
    axes: &[usize],
    reducer: Reducer,
) -> (View, Option<Arc<Origin>>) {
    let dtype = if reducer.takes_position() {
        DType::I64
    } else {
        plan.program.dtype(value)
    };
    let mut output = backend.allocate(&shape::kept(&plan.shape, axes), dtype);
    if plan.size() == 0 {
        return (output, None);
    }
    let reduction = plan.arrange_reduction(value, axes, reducer);
    let launch = activity::start_launch(backend);
    let origin = backend.reduce(&plan, reduction, output.as_mut());
    launch.finish(&|| plan.program.name_with(reducer), plan.bytes());
    (output, Some(origin))
}

/// A plan's value in new row-major memory.
#[track_caller]
pub(crate) fn evaluate(backend: &dyn Backend, plan: Plan, value: Value) -> View {
    let mut output = backend.allocate(&plan.shape, plan.program.dtype(value));
    store(backend, plan, value, output.as_mut());
    output
}

/// Computes several values of a plan in one kernel, and adds their new row-major views to a list.
#[track_caller]
#[inline]
pub(crate) fn evaluate_all(
    backend: &dyn Backend,
    plan: &mut Plan,
    values: impl Iterator<Item = Value>,
    views: &mut SmallVec<[View; 1]>,
) -> Option<Arc<Origin>> {
    for value in values {
        let view = backend.allocate(&plan.shape, plan.program.dtype(value));
        // SAFETY: the view is new, and the plan lets go of it before the caller can read it.
        unsafe { plan.store_unshared(value, &view) };
        views.push(view);
    }
    let origin = map(backend, plan);
    plan.outputs.clear();
    origin
}

/// Writes a plan's value to a view of its shape.
pub(crate) fn store<'a>(
    backend: &dyn Backend,
    mut plan: Plan<'a>,
    value: Value,
    output: ViewMut<'a>,
) -> Option<Arc<Origin>> {
    plan.store(value, output);
    map(backend, &mut plan)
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
