//! Matrix decompositions on the CPU, by faer. Like NumPy's, they work in double precision.

use super::{Decomposition, Failure};
use crate::{Array, DType, Device, Element, Scalar, activity, interrupt};
use faer::linalg::solvers::Solve;
use faer::traits::ComplexField;
use faer::{Mat, MatRef, Side};
use num_complex::Complex;

/// Decomposes one matrix of `F64` or `C128`. `inputs` also has the right side for `Solve`.
pub(super) fn decompose(kind: Decomposition, inputs: &[Array]) -> Result<Vec<Array>, Failure> {
    let bytes = inputs.iter().map(Array::nbytes).sum();
    activity::launch(Device::Cpu, &|| kind.name().into(), bytes, || match inputs[0].dtype() {
        DType::C128 => decompose_as::<Complex<f64>>(kind, inputs),
        _ => decompose_as::<f64>(kind, inputs),
    })
}

fn decompose_as<T: ComplexField + Element>(kind: Decomposition, inputs: &[Array]) -> Result<Vec<Array>, Failure> {
    let matrix =
        |input: &Array| MatRef::from_row_major_slice(&input.to_vec::<T>(), input.dims()[0], input.dims()[1]).to_owned();
    let is_large = inputs[0].size() > 1 << 17;
    let inputs: Vec<Mat<T>> = inputs.iter().map(matrix).collect();
    let results =
        if is_large { interrupt::abandonable(move || factors(kind, &inputs)) } else { factors(kind, &inputs) }?;
    let to_array = |matrix: &Mat<T>| {
        let values: Vec<T> = matrix.row_iter().flat_map(|row| row.iter().copied()).collect();
        Array::from_values(&[matrix.nrows(), matrix.ncols()], &values, Device::Cpu)
    };
    Ok(results.iter().map(to_array).collect())
}

fn factors<T: ComplexField + Element>(kind: Decomposition, inputs: &[Mat<T>]) -> Result<Vec<Mat<T>>, Failure> {
    let a = &inputs[0];
    let column = |values: faer::diag::DiagRef<T>| values.column_vector().as_mat().to_owned();
    let is_zero = |value: &T| !Into::<Scalar>::into(*value).to::<bool>();
    Ok(match kind {
        Decomposition::Solve => {
            let lu = a.partial_piv_lu();
            if lu.U().diagonal().column_vector().iter().any(is_zero) {
                return Err(Failure::Singular);
            }
            vec![lu.solve(&inputs[1])]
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
        Decomposition::Cholesky => vec![a.llt(Side::Lower).map_err(|_| Failure::NotPositiveDefinite)?.L().to_owned()],
        Decomposition::Qr => {
            let qr = a.qr();
            vec![qr.compute_thin_Q(), qr.thin_R().to_owned()]
        }
        Decomposition::Svd { full } => {
            let svd = if full { a.svd() } else { a.thin_svd() }.map_err(|_| Failure::NoConvergence)?;
            vec![
                svd.U().to_owned(),
                column(svd.S()),
                Mat::from_fn(svd.V().ncols(), svd.V().nrows(), |i, j| faer::traits::math_utils::conj(&svd.V()[(j, i)])),
            ]
        }
        Decomposition::Eigh => {
            let eigen = a.self_adjoint_eigen(Side::Lower).map_err(|_| Failure::NoConvergence)?;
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
