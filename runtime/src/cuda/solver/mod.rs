//! Decomposes stacks of matrices by cuSOLVER: small ones many at a time, and others one by one.

mod batched;
mod matrices;
mod single;

use super::Gpu;
use super::ffi::{self, Handle, Status, call};
use crate::core::backend::Backend;
use crate::core::layout::Region;
use crate::core::primitive::{Decomposition, Failure};
use crate::core::view::View;
use crate::core::{activity, compute, interrupt};
use cudarc::cusolver::sys;
use cuprite_doctor::discovery::libraries::CUSOLVER;
use std::sync::Mutex;

/// cuSOLVER blocks while it works on a matrix. On a slow card, one with more elements can take too
/// long for an interrupt to wait.
const LARGE_MATRIX: usize = 1 << 16;
const ALLOC_FAILED: Status = 2;

pub(super) struct Solver {
    handle: Handle<sys::cusolverDnContext>,
    params: Handle<sys::cusolverDnParams>,
}

/// The results for some matrices, or why there are none. The outer error is the library's own.
type Outcome = Result<Result<Vec<View>, Failure>, Status>;

impl Gpu {
    pub(super) fn solver(&self) -> Option<&Mutex<Solver>> {
        let instead = "linear algebra runs on the CPU";
        self.solver.get(self, &CUSOLVER, instead, || start(self))
    }
}

fn start(gpu: &Gpu) -> Result<Solver, Status> {
    let stream = gpu.stream.make_current();
    let mut handle = std::ptr::null_mut();
    let mut params = std::ptr::null_mut();
    // SAFETY: the pointers are to live locals, and the stream is never destroyed.
    unsafe {
        ffi::ok(call!(cusolver::cusolverDnCreate(&mut handle)))?;
        ffi::ok(call!(cusolver::cusolverDnSetStream(handle, stream.cast())))?;
        ffi::ok(call!(cusolver::cusolverDnCreateParams(&mut params)))?;
    }
    Ok(Solver {
        handle: Handle(handle),
        params: Handle(params),
    })
}

pub(super) fn decompose(
    gpu: &Gpu,
    stacks: &[View],
    kind: Decomposition,
) -> Result<Vec<View>, Failure> {
    let count = stacks[0].shape()[0];
    let batch = batched::batch_size(stacks, kind);
    let batch = if batch > 1 && gpu.blas().is_some() {
        batch
    } else {
        1
    };
    let decompose_from = |first: usize| {
        let part = part_of(stacks, first, batch.min(count - first));
        if batch > 1 {
            decompose_together(gpu, &part, kind)
        } else {
            decompose_one(gpu, part, kind)
        }
    };

    let first_results = decompose_from(0)?;
    if batch >= count {
        return Ok(first_results);
    }
    let for_all =
        |part: &View| gpu.allocate(&[&[count], &part.shape()[1..]].concat(), part.dtype());
    let mut results: Vec<View> = first_results.iter().map(for_all).collect();
    place(gpu, &first_results, &mut results, 0);
    for first in (batch..count).step_by(batch) {
        place(gpu, &decompose_from(first)?, &mut results, first);
    }
    Ok(results)
}

fn decompose_together(
    gpu: &Gpu,
    stacks: &[View],
    kind: Decomposition,
) -> Result<Vec<View>, Failure> {
    let mut unconverged = Vec::new();
    let mut results = with_solver(gpu, kind, |solver| {
        batched::decompose(gpu, solver, stacks, kind, &mut unconverged)
    })?;
    // Jacobi's iteration gives up on some matrices that the slower routines manage.
    for index in unconverged {
        let again = decompose_one(gpu, part_of(stacks, index, 1), kind)?;
        place(gpu, &again, &mut results, index);
    }
    Ok(results)
}

fn decompose_one(
    gpu: &Gpu,
    matrices: Vec<View>,
    kind: Decomposition,
) -> Result<Vec<View>, Failure> {
    let gpu = gpu.for_ever();
    let is_large = matrices.iter().any(|matrix| matrix.size() > LARGE_MATRIX);
    let decompose = move || {
        let _scope = activity::LaunchScope::enter();
        with_solver(gpu, kind, |solver| {
            single::decompose(gpu, solver, &matrices, kind)
        })
    };
    if is_large {
        interrupt::abandonable(decompose)
    } else {
        decompose()
    }
}

/// Runs `attempt` with the solver locked. It works on copies, so it can be tried twice.
fn with_solver(
    gpu: &Gpu,
    kind: Decomposition,
    mut attempt: impl FnMut(&Solver) -> Outcome,
) -> Result<Vec<View>, Failure> {
    let solver = interrupt::lock_when_free(gpu.solver().expect("cuSOLVER is supported"));
    gpu.wait_for_room();
    gpu.stream.bind();
    match gpu.with_idle_memory(|| attempt(&solver)) {
        Ok(outcome) => outcome,
        Err(ALLOC_FAILED) => gpu.refuse_for_memory(kind.name()),
        Err(status) => panic!(
            "{}: cuSOLVER or cuBLAS failed with its error {status}",
            kind.name()
        ),
    }
}

fn part_of(stacks: &[View], first: usize, count: usize) -> Vec<View> {
    let part = |stack: &View| stack.narrowed(0, first, count);
    stacks.iter().map(part).collect()
}

/// Copies the results for some matrices into those for all, from matrix `first` on.
fn place(gpu: &Gpu, parts: &[View], results: &mut [View], first: usize) {
    for (part, result) in parts.iter().zip(results) {
        let region = Region::whole(result.shape()).narrowed(0, first, part.shape()[0]);
        compute::copy_into(gpu, part, result.as_mut().within(&region));
    }
}
