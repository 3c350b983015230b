//! A routine together with the views that it reads.

use super::backend::Backend;
use super::dtype::DType;
use super::interrupt::Owner;
use super::primitive::{Failure, Routine, ScatterMode};
use super::view::{View, ViewMut};
use super::{activity, compute};
use std::sync::Arc;

/// A command owns its views, so they cannot change or be freed while it runs.
pub(crate) struct Command {
    pub routine: Routine,
    pub inputs: Vec<View>,
}

impl Command {
    /// Runs the routine on the back end of its inputs, as one launch in the counters.
    #[track_caller]
    pub fn run(mut self, backend: &dyn Backend) -> Result<Vec<View>, Failure> {
        if let Some(empty) = self.empty_result(backend) {
            return Ok(vec![empty]);
        }
        let dtype = self.inputs[0].dtype();
        if dtype.is_half() && !matches!(self.routine, Routine::Matmul | Routine::Conv2d(_)) {
            return self.run_widened(backend, dtype);
        }
        let takes_any_layout = matches!(
            self.routine,
            Routine::Scan { .. } | Routine::Matmul | Routine::Fourier(_) | Routine::Decompose(_)
        );
        if !takes_any_layout {
            for input in &mut self.inputs {
                *input = compute::contiguous(backend, input);
            }
        }
        let launch = activity::start_launch(backend);
        let results = self.call(backend);
        let views = self.inputs.iter().chain(results.iter().flatten());
        let bytes = views.map(View::footprint).sum();
        launch.finish(&|| self.routine.name().into(), bytes);
        results
    }

    #[track_caller]
    fn run_widened(mut self, backend: &dyn Backend, half: DType) -> Result<Vec<View>, Failure> {
        for input in &mut self.inputs {
            *input = compute::widened(backend, input);
        }
        let mut results = self.run(backend)?;
        for result in results
            .iter_mut()
            .filter(|result| result.dtype() == DType::F32)
        {
            *result = compute::copy_as(backend, result, half);
        }
        Ok(results)
    }

    /// The result, if there is nothing to compute.
    fn empty_result(&self, backend: &dyn Backend) -> Option<View> {
        let last = self.inputs.last().filter(|input| input.size() == 0)?;
        Some(match self.routine {
            Routine::Scan { .. } => backend.allocate(last.shape(), last.dtype()),
            Routine::Sort(result) => backend.allocate(last.shape(), result.dtype(last.dtype())),
            Routine::Search(_) => backend.allocate(last.shape(), DType::I64),
            Routine::Nonzero => backend.allocate(&[0], DType::I64),
            other => unreachable!("the array layer gives {} no empty input", other.name()),
        })
    }

    fn call(&self, backend: &dyn Backend) -> Result<Vec<View>, Failure> {
        let result = match (self.routine, &self.inputs[..]) {
            (Routine::Scan { axis, total }, [input]) => backend.scan(input, axis, total),
            (Routine::Sort(result), [input]) => backend.sort(input, result),
            (Routine::Search(side), [table, values]) => backend.search(table, values, side),
            (Routine::Nonzero, [mask]) => backend.nonzero(mask),
            (Routine::Matmul, [left, right]) => backend.matmul(left, right),
            (Routine::Convolve(window), [image, filter]) => backend.convolve(image, filter, window),
            (Routine::Conv2d(layer), [first, second]) => backend.conv2d(first, second, layer),
            (Routine::Fourier(transform), [input]) => backend.fourier(input, transform),
            (Routine::Decompose(kind), stacks) => return backend.decompose(stacks, kind),
            (routine, inputs) => unreachable!("{} got {} inputs", routine.name(), inputs.len()),
        };
        Ok(vec![result])
    }
}

/// Runs a scatter into a contiguous target, as one launch in the counters.
#[track_caller]
pub(crate) fn scatter(
    backend: &dyn Backend,
    target: ViewMut,
    positions: &View,
    values: &View,
    mode: ScatterMode,
) {
    if positions.size() == 0 {
        return;
    }
    assert!(target.layout().is_contiguous());
    assert!(positions.dtype() == DType::I64 && values.dtype() == target.dtype());
    assert!(values.size() == 1 || values.size() == positions.size());
    if target.dtype().is_half() {
        return scatter_widened(backend, target, positions, values, mode);
    }
    let positions = compute::contiguous(backend, positions);
    let values = compute::contiguous(backend, values);
    let bytes = positions.footprint() + positions.size() * target.dtype().itemsize();
    let launch = activity::start_launch(backend);
    backend.scatter(target, &positions, &values, mode);
    launch.finish(&|| "scatter".into(), bytes);
}

#[track_caller]
fn scatter_widened(
    backend: &dyn Backend,
    target: ViewMut,
    positions: &View,
    values: &View,
    mode: ScatterMode,
) {
    let own = View::new(
        Arc::clone(target.buffer()),
        target.dtype(),
        target.layout().clone(),
    );
    let mut wide = compute::widened(backend, &own);
    scatter(
        backend,
        wide.as_mut(),
        positions,
        &compute::widened(backend, values),
        mode,
    );
    // Stopping would leave the target half written.
    Owner::Nobody.run(|| compute::copy_into(backend, &wide, target));
}
