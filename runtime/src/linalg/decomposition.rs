//! Checks a stack of matrices, and has it decomposed.

use super::identity;
use crate::array::{self, Array};
use crate::core::dtype::DType;
use crate::core::primitive::{Decomposition, Failure, Routine};
use crate::core::shape::MAX_AXES;

/// A power of two with this exponent and its reciprocal are both ordinary `F64` numbers.
const MAX_EXPONENT: i32 = 1000;

/// Decomposes each matrix of the inputs, whose leading axes are alike.
#[track_caller]
pub(super) fn decompose<const N: usize>(kind: Decomposition, inputs: &[&Array]) -> [Array; N] {
    let results = decompose_any(kind, inputs).try_into();
    results.unwrap_or_else(|_| unreachable!("{} has {N} results", kind.name()))
}

#[track_caller]
fn decompose_any(kind: Decomposition, inputs: &[&Array]) -> Vec<Array> {
    let matrices = inputs[0];
    let last = inputs[inputs.len() - 1];
    check(kind, matrices);
    let (batch, &[rows, columns]) = matrices
        .dims()
        .split_last_chunk()
        .expect("there are two axes");
    let shapes = kind.shapes(rows, columns, last.dims()[last.ndim() - 1]);
    let dtype = matrices.dtype().quotient().promote(last.dtype().quotient());
    let work = dtype.promote(DType::F64);
    let dtype = if kind == Decomposition::Eig {
        dtype.promote(DType::C64)
    } else {
        dtype
    };
    if last.is_empty() {
        // With no elements to decompose, a square factor is the identity.
        let trivial = |shape: &Vec<usize>| match shape.len() {
            2 => identity(shape, dtype, last.device()).broadcast_to([batch, shape].concat()),
            _ => Array::filled(&[batch, shape].concat(), 0, dtype, last.device()),
        };
        return shapes.iter().map(trivial).collect();
    }

    let as_stack = |input: &&Array| {
        let matrix = &input.dims()[batch.len()..];
        input.astype(work).reshape((-1, matrix[0], matrix[1]))
    };
    let stacks: Vec<Array> = inputs.iter().map(as_stack).collect();
    let results = match kind.spectrum() {
        Some(spectrum) => decompose_scaled(kind, &stacks[0], spectrum),
        None => array::try_run(Routine::Decompose(kind), &stacks),
    };
    let results = match results {
        Ok(results) => results,
        Err(failure) => panic!("{}: {failure}", kind.name()),
    };
    let shaped = |(result, shape): (Array, Vec<usize>)| {
        result.reshape([batch, &shape].concat()).astype(dtype)
    };
    results.into_iter().zip(shapes).map(shaped).collect()
}

#[track_caller]
fn check(kind: Decomposition, matrices: &Array) {
    let name = kind.name();
    matrices.check_ndim(name, 2..=MAX_AXES);
    if !matches!(kind, Decomposition::Qr | Decomposition::Svd { .. }) {
        super::check_square(name, matrices);
    }
    assert!(
        kind.spectrum().is_none() || matrices.isfinite().all().item(),
        "{name}: the matrix holds NaN or infinity"
    );
}

/// The iterations square the elements, so each matrix is brought near 1 first, exactly, by a power
/// of two. Result number `spectrum` is then scaled back.
#[track_caller]
fn decompose_scaled(
    kind: Decomposition,
    stack: &Array,
    spectrum: usize,
) -> Result<Vec<Array>, Failure> {
    let read = match kind {
        Decomposition::Eigh => stack.tril(0),
        _ => stack.clone(),
    };
    let largest = read.abs().max_axis([1, 2]).expand_dims(1);
    let exponent = largest.log2().floor().clip(-MAX_EXPONENT, MAX_EXPONENT);
    let scaled = read * (-&exponent).exp2().expand_dims(1);
    let mut results = array::try_run(Routine::Decompose(kind), &[scaled])?;
    results[spectrum] = &results[spectrum] * exponent.exp2();
    Ok(results)
}
