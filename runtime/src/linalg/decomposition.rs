//! Checks a stack of matrices, and has a back end decompose it.

use super::{gpu, gpu_stack, host, identity};
use crate::shape::MAX_AXES;
use crate::{Array, DType, concat};

/// What a back end does to each matrix.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Decomposition {
    Solve,
    /// Numbers whose product is the determinant.
    Pivots,
    Cholesky,
    Qr,
    Svd {
        full: bool,
    },
    Eigh,
}

pub(super) enum Failure {
    Singular,
    NotPositiveDefinite,
    NoConvergence,
}

impl Decomposition {
    pub fn name(self) -> &'static str {
        match self {
            Self::Solve => "solve",
            Self::Pivots => "det",
            Self::Cholesky => "cholesky",
            Self::Qr => "qr",
            Self::Svd { .. } => "svd",
            Self::Eigh => "eigh",
        }
    }

    /// The shapes of the results for an `m` by `n` matrix, with `columns` right sides.
    pub fn shapes(self, m: usize, n: usize, columns: usize) -> Vec<Vec<usize>> {
        let k = m.min(n);
        match self {
            Self::Solve => vec![vec![n, columns]],
            Self::Pivots => vec![vec![n]],
            Self::Cholesky => vec![vec![n, n]],
            Self::Qr => vec![vec![m, k], vec![k, n]],
            Self::Svd { full } => vec![
                vec![m, if full { m } else { k }],
                vec![k],
                vec![if full { n } else { k }, n],
            ],
            Self::Eigh => vec![vec![n], vec![n, n]],
        }
    }

    /// Runs on each matrix of the inputs, whose leading axes are alike.
    #[track_caller]
    pub fn run<const N: usize>(self, inputs: &[&Array]) -> [Array; N] {
        let (name, a, last) = (self.name(), inputs[0], inputs[inputs.len() - 1]);
        a.check_ndim(name, 2..=MAX_AXES);
        let (batch, &[m, n]) = a.dims().split_last_chunk().expect("there are two axes");
        assert!(
            m == n || matches!(self, Self::Qr | Self::Svd { .. }),
            "{name}: needs a square matrix, not shape {:?}",
            a.dims()
        );
        let is_iterative = matches!(self, Self::Svd { .. } | Self::Eigh);
        assert!(
            !is_iterative || a.isfinite().all().item(),
            "{name}: the matrix holds NaN or infinity"
        );
        let dtype = a.dtype().quotient().promote(last.dtype().quotient());
        let shapes = self.shapes(m, n, last.dims()[last.ndim() - 1]);
        let count = if last.is_empty() {
            0
        } else {
            batch.iter().product()
        };
        let stacks: Vec<Array> = inputs
            .iter()
            .map(|input| {
                input
                    .astype(dtype.promote(DType::F64))
                    .reshape([&[batch.iter().product()], &input.dims()[batch.len()..]].concat())
            })
            .collect();

        let results = match count {
            0 => Ok(Vec::new()),
            _ if is_iterative => self.decompose_scaled(&stacks[0]),
            _ => self.decompose(&stacks),
        };
        let results = match results {
            Ok(results) => results,
            Err(Failure::Singular) => {
                panic!("{name}: the matrix is singular; for a best fit use linalg::lstsq")
            }
            Err(Failure::NotPositiveDefinite) => {
                panic!("{name}: the matrix is not positive definite")
            }
            Err(Failure::NoConvergence) => panic!("{name}: the iteration did not converge"),
        };
        std::array::from_fn(|i| match [batch, &shapes[i]].concat() {
            // With no elements to decompose, a square factor is the identity.
            shape if count == 0 && shapes[i].len() == 2 => {
                identity(&shapes[i], dtype, a.device()).broadcast_to(shape)
            }
            shape if count == 0 => Array::filled(&shape, 0, dtype, a.device()),
            shape => results[i].reshape(shape).astype(dtype),
        })
    }

    /// The iterations square the elements, so each matrix is brought near 1 first, exactly, by a power of two.
    fn decompose_scaled(self, stack: &Array) -> Result<Vec<Array>, Failure> {
        let (read, values) = if self == Self::Eigh {
            (stack.tril(0), 0)
        } else {
            (stack.clone(), 1)
        };
        let exponent = read
            .abs()
            .max_axis([1, 2])
            .log2()
            .floor()
            .clip(-1000, 1000)
            .expand_dims(1);
        let mut results = self.decompose(&[read * (-&exponent).exp2().expand_dims(1)])?;
        results[values] = results[values].reshape((stack.len(), -1)) * exponent.exp2();
        Ok(results)
    }

    /// Each result has the elements for one matrix of the stacks after another.
    fn decompose(self, stacks: &[Array]) -> Result<Vec<Array>, Failure> {
        let (device, dtype, count) = (stacks[0].device(), stacks[0].dtype(), stacks[0].len());
        let Some(solver) = device.gpu().and_then(|gpu| gpu.solver(dtype)) else {
            return Ok(host::decompose(self, stacks)?
                .iter()
                .map(|result| result.to(device))
                .collect());
        };
        let step = gpu_stack::batch_size(self, stacks);
        let part = |first: usize| {
            let inputs: Vec<Array> = stacks
                .iter()
                .map(|stack| stack.along(0, first..count.min(first + step)))
                .collect();
            gpu_stack::decompose(&solver.stack(dtype, inputs[0].dims()), self, &inputs)
        };
        let single = |index: usize| {
            let matrices: Vec<Array> = stacks.iter().map(|stack| stack.along(0, index)).collect();
            Ok(gpu::decompose(&solver, self, &matrices)?
                .iter()
                .map(|result| result.expand_dims(0))
                .collect())
        };
        let mut parts: Vec<Vec<Array>> = match step > 1 && solver.takes_stacks() {
            true => (0..count)
                .step_by(step)
                .map(part)
                .collect::<Result<_, _>>()?,
            false => (0..count).map(single).collect::<Result<_, _>>()?,
        };
        if parts.len() == 1 {
            return Ok(parts.remove(0));
        }
        Ok((0..parts[0].len())
            .map(|i| concat(parts.iter().map(|part| &part[i]), 0))
            .collect())
    }
}
