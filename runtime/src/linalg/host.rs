//! Matrix decompositions on the CPU, by faer. Like NumPy's, they work in double precision.

use super::{Decomposition, Failure};
use crate::{Array, DType, Device, Element, Scalar, activity, interrupt};
use faer::linalg::solvers::Solve;
use faer::traits::ComplexField;
use faer::{Mat, MatRef, Side};
use num_complex::Complex;
use rayon::prelude::*;
use std::sync::Arc;

/// Decomposes a stack of `F64` or `C128`. `inputs` also has the right sides for `Solve`.
pub(super) fn decompose(kind: Decomposition, inputs: &[Array]) -> Result<Vec<Array>, Failure> {
    let bytes = inputs.iter().map(Array::nbytes).sum();
    activity::launch(Device::Cpu, &|| kind.name().into(), bytes, || match inputs[0].dtype() {
        DType::C128 => decompose_as::<Complex<f64>>(kind, inputs),
        _ => decompose_as::<f64>(kind, inputs),
    })
}

fn decompose_as<T: ComplexField + Element>(kind: Decomposition, inputs: &[Array]) -> Result<Vec<Array>, Failure> {
    let (count, size) = (inputs[0].len(), inputs[0].size());
    let stacks: Vec<_> = inputs.iter().map(|stack| (stack.to_vec::<T>(), stack.dims()[1], stack.dims()[2])).collect();
    let (is_large, each_task) = (size / count > 1 << 17, ((1 << 12) * count).div_ceil(size));
    let results = kind.shapes(0, 0, 0).len();
    // The results for a run of matrices, each with its rows end to end.
    let run = move |first: usize| {
        let mut lists = vec![Vec::new(); results];
        for index in (first..count.min(first + each_task)).take_while(|_| is_large || !interrupt::requested()) {
            let matrices: Vec<MatRef<T>> = (stacks.iter())
                .map(|&(ref values, m, n)| MatRef::from_row_major_slice(&values[index * m * n..][..m * n], m, n))
                .collect();
            for (list, factor) in lists.iter_mut().zip(factors(kind, &matrices)?) {
                factor.row_iter().for_each(|row| list.extend(row.iter().copied()));
            }
        }
        Ok(lists)
    };
    let runs: Result<Vec<Vec<Vec<T>>>, Failure> = if is_large {
        let run = Arc::new(run);
        (0..count)
            .map(|index| (Arc::clone(&run), index))
            .map(|(run, index)| interrupt::abandonable(move || run(index)))
            .collect()
    } else {
        (0..count).into_par_iter().step_by(each_task).map(run).collect()
    };
    interrupt::check();
    let runs = runs?;
    let joined = |i: usize| runs.iter().map(|lists| &lists[i][..]).collect::<Vec<_>>().concat();
    Ok((0..results).map(joined).map(|values| Array::from_values(&[values.len()], &values, Device::Cpu)).collect())
}

fn factors<T: ComplexField + Element>(kind: Decomposition, inputs: &[MatRef<T>]) -> Result<Vec<Mat<T>>, Failure> {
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
