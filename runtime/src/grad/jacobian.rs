//! Matrices of derivatives, a row or a column at a time.

use super::backward::Recorded;
use super::{Flattened, Function, Parameters, explain_zeros, record, value_and_gradients};
use crate::array::{Array, stack, zeros_like};

/// The derivative of each element of a function's real result by each element of a parameter. Its shape is
/// the result's followed by the parameter's. It takes a pass for each element of the smaller side.
///
/// ```
/// # use cuprite::prelude::*;
/// let slopes = jacobian(|x| x * x.sum(), array([1.0, 2.0]));
/// assert!(slopes.array_equal(array([[4.0, 1.0], [2.0, 5.0]])));
/// ```
#[track_caller]
pub fn jacobian<P: Parameters>(function: impl FnOnce(&P::Borrowed) -> Array, at: P) -> P::Owned {
    let function = Box::new(|list: &[Array]| function(P::borrow_list(list)));
    P::own_list(values_and_jacobians("jacobian", function, at.to_list()).1)
}

/// The second derivatives of a function whose result is one real number. For one array, the shape is
/// the parameter's twice. For a list, it is a matrix over all their elements in order.
///
/// ```
/// # use cuprite::prelude::*;
/// let curvature = hessian(|x| x.prod() + x.square().sum(), [5.0, 7.0]);
/// assert!(curvature.array_equal(array([[2.0, 1.0], [1.0, 2.0]])));
/// ```
#[track_caller]
pub fn hessian<P: Parameters>(function: impl FnOnce(&P::Borrowed) -> Array, at: P) -> Array {
    second_derivatives(
        Box::new(|list: &[Array]| function(P::borrow_list(list))),
        at.to_list(),
    )
}

#[track_caller]
fn second_derivatives(function: Function<Array>, at: Vec<Array>) -> Array {
    let (flattened, vector) = Flattened::new("hessian", &at);
    let gradient = |vector: &[Array]| {
        let of_vector = Box::new(|vector: &[Array]| function(&flattened.split(&vector[0])));
        value_and_gradients("hessian", of_vector, vector.to_vec()).1
    };
    let (recorded, gradient) = record("hessian", Box::new(gradient), vec![vector.clone()]);
    let matrix = by_rows(&recorded, &gradient[0], &[vector]).remove(0);
    match &at[..] {
        [only] => matrix.reshape([only.dims(), only.dims()].concat()),
        _ => matrix,
    }
}

#[track_caller]
pub(crate) fn values_and_jacobians(
    operation: &str,
    function: Function<Array>,
    at: Vec<Array>,
) -> (Array, Vec<Array>) {
    let (recorded, mut results) =
        record(operation, Box::new(|list| vec![function(list)]), at.clone());
    let values = results.remove(0);
    assert!(
        values.is_real() && at.iter().all(Array::is_real),
        "{operation}: the parameters and the result must be real; give a complex one as its two parts"
    );
    // The gradients are linear in the weights, so their own gradient is a column of the Jacobian.
    let weights = [zeros_like(&values).astype(values.dtype().quotient())];
    let (linear, gradients) = Recorded::new(
        if recorded.has_users_rule() {
            &[]
        } else {
            &weights
        },
        || {
            let gradients = recorded.pull_back(weights.to_vec());
            explain_zeros(operation, &recorded, &gradients);
            recorded.or_zeros(gradients)
        },
    );
    let columns: usize = at.iter().map(Array::size).sum();
    if columns >= values.size() || recorded.has_users_rule() {
        let jacobians = by_rows(&recorded, &values, &at);
        return (values, jacobians);
    }
    let of_parameter = |(index, parameter): (usize, &Array)| {
        let column = |element| {
            let mut directions: Vec<Array> = gradients.iter().map(zeros_like).collect();
            directions[index] = unit(parameter, element);
            linear
                .or_zeros(linear.pull_back(directions))
                .remove(0)
                .evaluated()
        };
        stacked(
            (0..parameter.size()).map(column).collect(),
            -1,
            &values,
            parameter,
        )
    };
    let jacobians = at.iter().enumerate().map(of_parameter).collect();
    (values, jacobians)
}

#[track_caller]
fn by_rows(recorded: &Recorded, values: &Array, at: &[Array]) -> Vec<Array> {
    let mut rows = vec![Vec::new(); at.len()];
    for element in 0..values.size() {
        let gradients = recorded.or_zeros(recorded.pull_back(vec![unit(values, element)]));
        for (rows, gradient) in rows.iter_mut().zip(gradients) {
            rows.push(gradient.evaluated());
        }
    }
    rows.into_iter()
        .zip(at)
        .map(|(rows, parameter)| stacked(rows, 0, values, parameter))
        .collect()
}

/// Zeros, with a one at a row-major position.
fn unit(like: &Array, element: usize) -> Array {
    Array::positions(like.dims(), like.device())
        .eq(element)
        .astype(like.dtype().quotient())
}

#[track_caller]
fn stacked(lines: Vec<Array>, axis: i32, values: &Array, parameter: &Array) -> Array {
    let shape = [values.dims(), parameter.dims()].concat();
    match lines.is_empty() {
        true => Array::filled(&shape, 0, parameter.dtype(), parameter.device()),
        false => stack(lines, axis)
            .reshape(shape)
            .astype(parameter.dtype())
            .to(parameter.device()),
    }
}
