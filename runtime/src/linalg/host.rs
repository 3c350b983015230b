//! Matrix decompositions on the CPU, by faer. Like NumPy's, they work in double precision.

use super::{Decomposition, Failure};
use crate::{Array, DType, Device, Element, Scalar, activity, cpu, interrupt};
use faer::linalg::solvers::Solve;
use faer::traits::ComplexField;
use faer::{Mat, MatMut, MatRef, Side};
use num_complex::Complex;
use std::sync::OnceLock;

/// Decomposes a stack of `F64` or `C128`. `inputs` also has the right sides for `Solve`.
pub(super) fn decompose(kind: Decomposition, inputs: &[Array]) -> Result<Vec<Array>, Failure> {
    let bytes = inputs.iter().map(Array::nbytes).sum();
    activity::launch(
        Device::Cpu,
        &|| kind.name().into(),
        bytes,
        || match inputs[0].dtype() {
            DType::C128 => decompose_as::<Complex<f64>>(kind, inputs),
            _ => decompose_as::<f64>(kind, inputs),
        },
    )
}

fn decompose_as<T: ComplexField + Element>(
    kind: Decomposition,
    inputs: &[Array],
) -> Result<Vec<Array>, Failure> {
    let (count, m, n) = (inputs[0].len(), inputs[0].dims()[1], inputs[0].dims()[2]);
    let stacks: Vec<_> = inputs
        .iter()
        .map(|stack| (stack.to_vec::<T>(), stack.dims()[2]))
        .collect();
    let results: Vec<Array> = (kind.shapes(m, n, stacks[stacks.len() - 1].1).iter())
        .map(|shape| {
            Array::uninitialised(
                &[count, shape.iter().product()],
                inputs[0].dtype(),
                Device::Cpu,
            )
        })
        .collect();
    let places: Vec<_> = results
        .iter()
        .map(|result| (result.address(), result.dims()[1]))
        .collect();
    let is_large = m * n > 1 << 17;
    let one = |index: usize| {
        let matrices: Vec<MatRef<T>> = (stacks.iter())
            .map(|&(ref values, n)| {
                MatRef::from_row_major_slice(&values[index * m * n..][..m * n], m, n)
            })
            .collect();
        let factors = if is_large {
            let owned: Vec<Mat<T>> = matrices.iter().map(|matrix| matrix.to_owned()).collect();
            interrupt::abandonable(move || {
                factors(kind, &owned.iter().map(Mat::as_ref).collect::<Vec<_>>())
            })
        } else {
            factors(kind, &matrices)
        }?;
        for (factor, &(address, size)) in factors.iter().zip(&places) {
            // SAFETY: the result has `size` elements for each matrix, and each is done by one task.
            let place =
                unsafe { cpu::slice_mut::<T>(address + index * size * size_of::<T>(), size) };
            MatMut::from_row_major_slice_mut(place, factor.nrows(), factor.ncols())
                .copy_from(factor);
        }
        Ok(())
    };
    // A large matrix keeps all cores busy by itself.
    let failure = OnceLock::new();
    cpu::for_ranges(
        count,
        if is_large { count } else { (1 << 12) / (m * n) },
        &|range| {
            if let Err(first) = range
                .take_while(|_| failure.get().is_none())
                .try_for_each(one)
            {
                failure.get_or_init(|| first);
            }
        },
    );
    failure.into_inner().map_or(Ok(results), Err)
}

fn factors<T: ComplexField + Element>(
    kind: Decomposition,
    inputs: &[MatRef<T>],
) -> Result<Vec<Mat<T>>, Failure> {
    let a = &inputs[0];
    let column = |values: faer::diag::DiagRef<T>| values.column_vector().as_mat().to_owned();
    let is_zero = |value: &T| !Into::<Scalar>::into(*value).to::<bool>();
    Ok(match kind {
        Decomposition::Solve => {
            let lu = a.partial_piv_lu();
            if lu.U().diagonal().column_vector().iter().any(is_zero) {
                return Err(Failure::Singular);
            }
            vec![lu.solve(inputs[1])]
        }
        Decomposition::Pivots => {
            let lu = a.partial_piv_lu();
            let mut pivots = column(lu.U().diagonal());
            // What follows a zero pivot has been divided by it.
            if pivots.col(0).iter().any(is_zero) {
                pivots.fill(T::default());
            } else if is_odd(lu.P().arrays().0) {
                pivots[(0, 0)] *= Scalar::Int(-1).to::<T>();
            }
            vec![pivots]
        }
        Decomposition::Cholesky => vec![
            a.llt(Side::Lower)
                .map_err(|_| Failure::NotPositiveDefinite)?
                .L()
                .to_owned(),
        ],
        Decomposition::Qr => {
            let qr = a.qr();
            vec![qr.compute_thin_Q(), qr.thin_R().to_owned()]
        }
        Decomposition::Svd { full } => {
            let svd =
                if full { a.svd() } else { a.thin_svd() }.map_err(|_| Failure::NoConvergence)?;
            vec![
                svd.U().to_owned(),
                column(svd.S()),
                Mat::from_fn(svd.V().ncols(), svd.V().nrows(), |i, j| {
                    faer::traits::math_utils::conj(&svd.V()[(j, i)])
                }),
            ]
        }
        Decomposition::Eigh => {
            let eigen = a
                .self_adjoint_eigen(Side::Lower)
                .map_err(|_| Failure::NoConvergence)?;
            vec![column(eigen.S()), eigen.U().to_owned()]
        }
    })
}

fn is_odd(permutation: &[usize]) -> bool {
    let (mut order, mut odd) = (permutation.to_vec(), false);
    for i in 0..order.len() {
        while order[i] != i {
            let other = order[i];
            order.swap(i, other);
            odd = !odd;
        }
    }
    odd
}
