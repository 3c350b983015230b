//! Matrix decompositions on the CPU, by faer.

use super::Cpu;
use super::matmul::matrix;
use super::number::Ring;
use crate::core::backend::Backend;
use crate::core::dtype::{DType, Native};
use crate::core::pointer::Pointer;
use crate::core::primitive::{Decomposition, Failure};
use crate::core::view::View;
use crate::core::{compute, interrupt, threads};
use faer::diag::DiagRef;
use faer::linalg::solvers::Solve;
use faer::traits::ComplexField;
use faer::{Mat, MatMut, MatRef, Side};
use num_complex::Complex;
use std::sync::OnceLock;

/// A matrix with more elements keeps all cores busy by itself, and too long for an interrupt to
/// wait.
const LARGE_MATRIX: usize = 1 << 17;
/// Elements of small matrices in one task.
const TASK: usize = 1 << 12;

trait Number: ComplexField + Native + Ring {}
impl<T: ComplexField + Native + Ring> Number for T {}

pub(super) fn decompose(stacks: &[View], kind: Decomposition) -> Result<Vec<View>, Failure> {
    match (kind, stacks[0].dtype()) {
        (Decomposition::Eig, DType::F64) => return decompose_by(stacks, kind, eigenvectors::<f64>),
        (Decomposition::Eig, _) => return decompose_by(stacks, kind, eigenvectors::<Complex<f64>>),
        (_, DType::F64) => return decompose_by(stacks, kind, factors::<f64>),
        _ => {}
    }
    let mut results = decompose_by(stacks, kind, factors::<Complex<f64>>)?;
    if let Some(spectrum) = kind.spectrum() {
        results[spectrum] = compute::copy_as(&Cpu, &results[spectrum], DType::F64);
    }
    Ok(results)
}

/// Gives the results for one matrix of the stacks, with a vector as a column.
type Method<T> = fn(&[View], usize, Decomposition) -> Result<Vec<Mat<T>>, Failure>;

fn decompose_by<T: Number>(
    stacks: &[View],
    kind: Decomposition,
    method: Method<T>,
) -> Result<Vec<View>, Failure> {
    let &[count, m, n] = stacks[0].shape() else {
        unreachable!("a stack has three axes")
    };
    let shapes = kind.shapes(m, n, stacks[stacks.len() - 1].shape()[2]);
    let allocate = |shape: &Vec<usize>| Cpu.allocate(&[&[count], &shape[..]].concat(), T::DTYPE);
    let mut results: Vec<View> = shapes.iter().map(allocate).collect();
    let places: Vec<Pointer> = results.iter_mut().map(|all| all.as_mut().start()).collect();

    let is_large = m * n > LARGE_MATRIX;
    let decompose_one = |index: usize| {
        let factors = if is_large {
            let stacks = stacks.to_vec();
            interrupt::abandonable(move || method(&stacks, index, kind))?
        } else {
            method(stacks, index, kind)?
        };
        for ((factor, place), shape) in factors.iter().zip(&places).zip(&shapes) {
            let size = shape.iter().product();
            // SAFETY: the result has `size` elements for each matrix, and each is done by one task.
            let place = unsafe { place.add::<T>(index * size).slice_mut(size) };
            MatMut::from_row_major_slice_mut(place, factor.nrows(), factor.ncols())
                .copy_from(factor);
        }
        Ok(())
    };
    let first_failure = OnceLock::new();
    let step = if is_large { count } else { TASK / (m * n) };
    threads::for_ranges(count, step, &|range| {
        let mut remaining = range.take_while(|_| first_failure.get().is_none());
        if let Err(failure) = remaining.try_for_each(decompose_one) {
            first_failure.get_or_init(|| failure);
        }
    });
    first_failure.into_inner().map_or(Ok(results), Err)
}

fn eigenvectors<T: Number<Real = f64>>(
    stacks: &[View],
    index: usize,
    _: Decomposition,
) -> Result<Vec<Mat<Complex<f64>>>, Failure> {
    let eigen = matrix::<T>(&stacks[0], index)
        .eigen()
        .or(Err(Failure::NoConvergence))?;
    Ok(vec![column(eigen.S()), eigen.U().to_owned()])
}

fn factors<T: Number>(
    stacks: &[View],
    index: usize,
    kind: Decomposition,
) -> Result<Vec<Mat<T>>, Failure> {
    let a = matrix::<T>(&stacks[0], index);
    Ok(match kind {
        Decomposition::Solve => {
            let lu = a.partial_piv_lu();
            if has_zero(lu.U().diagonal()) {
                return Err(Failure::Singular);
            }
            vec![lu.solve(matrix::<T>(&stacks[1], index))]
        }
        Decomposition::Pivots => vec![signed_pivots(a)],
        Decomposition::Cholesky => {
            let llt = a.llt(Side::Lower).or(Err(Failure::NotPositiveDefinite))?;
            vec![llt.L().to_owned()]
        }
        Decomposition::Qr => {
            let qr = a.qr();
            vec![qr.compute_thin_Q(), qr.thin_R().to_owned()]
        }
        Decomposition::Svd { full } => {
            let svd = if full { a.svd() } else { a.thin_svd() };
            let svd = svd.or(Err(Failure::NoConvergence))?;
            vec![svd.U().to_owned(), column(svd.S()), adjoint(svd.V())]
        }
        Decomposition::Eigh => {
            let eigen = a.self_adjoint_eigen(Side::Lower);
            let eigen = eigen.or(Err(Failure::NoConvergence))?;
            vec![column(eigen.S()), eigen.U().to_owned()]
        }
        Decomposition::Eig => unreachable!("its results have another type"),
    })
}

fn signed_pivots<T: Number>(a: MatRef<T>) -> Mat<T> {
    let lu = a.partial_piv_lu();
    let mut pivots = column(lu.U().diagonal());
    if has_zero(lu.U().diagonal()) {
        // What follows a zero pivot has been divided by it.
        pivots.fill(T::default());
    } else if is_odd(lu.P().arrays().0) {
        pivots[(0, 0)] = -pivots[(0, 0)];
    }
    pivots
}

fn has_zero<T: Number>(values: DiagRef<T>) -> bool {
    values
        .column_vector()
        .iter()
        .any(|&value| value == T::default())
}

fn column<T: Number>(values: DiagRef<T>) -> Mat<T> {
    values.column_vector().as_mat().to_owned()
}

fn adjoint<T: Number>(a: MatRef<T>) -> Mat<T> {
    Mat::from_fn(a.ncols(), a.nrows(), |i, j| {
        faer::traits::math_utils::conj(&a[(j, i)])
    })
}

fn is_odd(permutation: &[usize]) -> bool {
    let mut order = permutation.to_vec();
    let mut is_odd = false;
    for i in 0..order.len() {
        while order[i] != i {
            let other = order[i];
            order.swap(i, other);
            is_odd = !is_odd;
        }
    }
    is_odd
}
