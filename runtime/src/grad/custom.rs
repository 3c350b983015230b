//! Functions that a tape takes as one step: with a user's rule, or computed again on the way back.

use super::Parameters;
use super::backward::Recorded;
use crate::array::tape::{self, Backward, Rule};
use crate::array::{Array, store_all};
use crate::random::repeat;

type Forward = Box<dyn Fn(&[Array]) -> Vec<Array> + Send + Sync>;

/// Calls a function, and gives it a rule of your own: for a kernel, or where the plain derivative
/// overflows. `backward` takes the inputs, the results and the results' gradients, and gives the inputs'
/// gradients.
///
/// ```
/// # use cuprite::prelude::*;
/// fn softplus(x: &Array) -> Array {
///     custom_vjp(x, |x| x.exp().log1p(), |x, _, g| g / (1 + (-x).exp()))
/// }
/// assert_eq!(grad(softplus, 1000.0).item::<f64>(), 1.0);
/// ```
#[track_caller]
pub fn custom_vjp<P: Parameters, R: Parameters>(
    inputs: P,
    forward: impl Fn(&P::Borrowed) -> R,
    backward: impl Fn(&P::Borrowed, &R::Borrowed, &R::Borrowed) -> P::Owned + Send + Sync + 'static,
) -> R::Owned
where
    P::Owned: Parameters + 'static,
    P::Borrowed: 'static,
    R::Borrowed: 'static,
{
    let as_inputs: fn(&[Array]) -> &P::Borrowed = P::borrow_list;
    let as_results: fn(&[Array]) -> &R::Borrowed = R::borrow_list;
    let backward: Backward = Box::new(move |inputs, results, gradients| {
        backward(
            as_inputs(inputs),
            as_results(results),
            as_results(gradients),
        )
        .to_list()
    });
    R::own_list(with_rule(
        &inputs.to_list(),
        &|inputs| forward(as_inputs(inputs)).to_list(),
        backward,
    ))
}

#[track_caller]
fn with_rule(
    inputs: &[Array],
    forward: &dyn Fn(&[Array]) -> Vec<Array>,
    backward: Backward,
) -> Vec<Array> {
    if !tape::any_is_open() {
        return forward(inputs);
    }
    let (results, captured) = tape::hidden(inputs, forward);
    assert!(
        captured.is_empty(),
        "custom_vjp: the function captures an array whose gradient is being taken; pass that among the inputs"
    );
    let checked = move |inputs: &[Array], results: &[Array], gradients: &[Array]| {
        let conjugates = |list: &[Array]| list.iter().map(Array::conjugated).collect::<Vec<_>>();
        let given = backward(inputs, results, &conjugates(gradients));
        let [got, wanted] =
            [&given[..], inputs].map(|list| list.iter().map(Array::shape).collect::<Vec<_>>());
        assert!(
            got == wanted,
            "custom_vjp: the rule must give a gradient of each input's shape, {wanted:?}, not {got:?}"
        );
        conjugates(&given)
    };
    tape::add_rule(Rule::Users(Box::new(checked)), inputs, &results);
    results
}

/// Calls a function, of which a gradient keeps only the inputs and results. The way back calls it again,
/// with the same random draws. A simulation of `n` steps in `√n` such calls needs memory for `2√n`.
///
/// ```
/// # use cuprite::prelude::*;
/// let slope = grad(|rate| {
///     let mut x = ones(());
///     for _ in 0..10 {
///         let rate = rate.clone();
///         x = checkpoint(move |x| (0..10).fold(x.clone(), |x, _| x * &rate), &x);
///     }
///     x
/// }, 1.0);
/// assert_eq!(slope.item::<f64>(), 100.0);
/// ```
#[track_caller]
pub fn checkpoint<P: Parameters, R: Parameters + 'static>(
    function: impl Fn(&P::Borrowed) -> R + Send + Sync + 'static,
    inputs: P,
) -> R::Owned
where
    P::Borrowed: 'static,
{
    let as_inputs: fn(&[Array]) -> &P::Borrowed = P::borrow_list;
    R::own_list(recomputed(
        Box::new(move |inputs| function(as_inputs(inputs)).to_list()),
        inputs.to_list(),
    ))
}

#[track_caller]
fn recomputed(function: Forward, mut inputs: Vec<Array>) -> Vec<Array> {
    if !tape::any_is_open() {
        return function(&inputs);
    }
    store_all(&inputs);
    let ((results, captured), keys) = repeat::noting(|| tape::hidden(&inputs, &function));
    store_all(&results);
    let count = inputs.len();
    let backward = move |inputs: &[Array], _: &[Array], gradients: &[Array]| {
        // The function finds what it captures by itself, so the tape watches those very arrays.
        let (given, captured) = inputs.split_at(count);
        let arguments: Vec<Array> = given.iter().map(Array::alias).collect();
        let watched: Vec<Array> = arguments.iter().chain(captured).cloned().collect();
        let (mut recorded, _) = Recorded::new(&watched, || {
            repeat::repeating(keys.clone(), || function(&arguments))
        });
        let gradients = recorded.pull_back_once(gradients.to_vec());
        let gradients = recorded.or_zeros(gradients);
        store_all(&gradients);
        gradients
    };
    inputs.extend(captured);
    tape::add_rule(Rule::Own(Box::new(backward)), &inputs, &results);
    results
}
