//! Gradients of ordinary array code, by going back over a tape of its primitives.

mod backward;
mod custom;
mod decompositions;
mod elementwise;
mod jacobian;
mod layout;
mod parameters;
mod routines;
#[cfg(test)]
mod tests;

pub use custom::{checkpoint, custom_vjp};
pub(crate) use jacobian::values_and_jacobians;
pub use jacobian::{hessian, jacobian};
pub(crate) use parameters::Flattened;
pub use parameters::Parameters;

use crate::array::{Array, ones_like, store_all};
use crate::core::dtype::Kind;
use crate::core::notes;
use backward::Recorded;

/// A function of a list of arrays, as the generic functions hand it on.
type Function<'a, T> = Box<dyn FnOnce(&[Array]) -> T + 'a>;

/// The gradient of a function whose result is one real number: an array for an array, and a `Vec` for
/// a list of them. For a complex parameter `x + iy`, it is the slope in `x` plus `i` times that in `y`.
///
/// ```
/// # use cuprite::prelude::*;
/// let w = array([1.0, 2.0]);
/// assert_eq!(grad(|w| (w * w).sum(), &w).to_vec::<f64>(), [2.0, 4.0]);
/// assert_eq!(grad(|x| grad(|x| x.pow(3), x), 2.0).item::<f64>(), 12.0);
/// ```
#[track_caller]
pub fn grad<P: Parameters>(function: impl FnOnce(&P::Borrowed) -> Array, at: P) -> P::Owned {
    let function = Box::new(|list: &[Array]| function(P::borrow_list(list)));
    P::own_list(value_and_gradients("grad", function, at.to_list()).1)
}

/// A function's result and its [`grad`], from one call of it.
///
/// ```
/// # use cuprite::prelude::*;
/// let (x, y) = (array([0.0, 1.0]), array([1.0, 3.0]));
/// let params = vec![array(0.0), array(0.0)];
/// let (loss, grads) = value_and_grad(|p| (&p[0] * &x + &p[1] - &y).pow(2).mean(), &params);
/// assert_eq!((loss.item::<f64>(), grads[0].item::<f64>()), (5.0, -3.0));
/// ```
#[track_caller]
pub fn value_and_grad<P: Parameters>(
    function: impl FnOnce(&P::Borrowed) -> Array,
    at: P,
) -> (Array, P::Owned) {
    let function = Box::new(|list: &[Array]| function(P::borrow_list(list)));
    let (value, gradients) = value_and_gradients("value_and_grad", function, at.to_list());
    // A loss that is kept for a chart must not keep the step's arrays.
    (value.evaluated(), P::own_list(gradients))
}

/// A function's results, and a function that gives the gradient of their sum with any weights: the
/// product of a vector and the Jacobian. It keeps what it needs, and can be called many times.
///
/// ```
/// # use cuprite::prelude::*;
/// let (y, back) = vjp(|x| x.cumsum(0), array([1.0, 1.0, 1.0]));
/// assert_eq!(back(&ones_like(&y)).to_vec::<f64>(), [3.0, 2.0, 1.0]);
/// ```
#[track_caller]
#[allow(clippy::type_complexity)]
pub fn vjp<P: Parameters, R: Parameters + 'static>(
    function: impl FnOnce(&P::Borrowed) -> R,
    at: P,
) -> (R::Owned, Box<dyn Fn(&R::Borrowed) -> P::Owned>)
where
    R::Borrowed: Parameters,
    P::Owned: 'static,
{
    let function = Box::new(|list: &[Array]| function(P::borrow_list(list)).to_list());
    let (results, back) = results_and_pullback(function, at.to_list());
    let own: fn(Vec<Array>) -> P::Owned = P::own_list;
    (
        R::own_list(results),
        Box::new(move |weights| own(back(weights.to_list()))),
    )
}

#[track_caller]
pub(crate) fn value_and_gradients(
    operation: &str,
    function: Function<Array>,
    at: Vec<Array>,
) -> (Array, Vec<Array>) {
    let (mut recorded, mut results) = record(operation, Box::new(|list| vec![function(list)]), at);
    let value = results.remove(0);
    assert!(
        value.size() == 1 && value.is_real(),
        "{operation}: the function must give one real number, not {} of shape {:?}.\n\
         hint: end it with .sum(), .mean() or .abs(), or use jacobian or vjp",
        value.dtype(),
        value.dims()
    );
    let gradients = recorded.pull_back_once(vec![ones_like(&value)]);
    (value, for_user(operation, &recorded, gradients))
}

#[track_caller]
fn results_and_pullback(
    function: Function<Vec<Array>>,
    at: Vec<Array>,
) -> (Vec<Array>, impl Fn(Vec<Array>) -> Vec<Array> + use<>) {
    let (recorded, results) = record("vjp", function, at);
    let types: Vec<_> = results.iter().map(Array::array_type).collect();
    let back = move |weights: Vec<Array>| {
        let given: Vec<_> = weights.iter().map(Array::dims).collect();
        let wanted: Vec<_> = types.iter().map(|result| &result.shape[..]).collect();
        assert!(
            given == wanted,
            "vjp: the weights must have the results' shapes {wanted:?}, not {given:?}"
        );
        let pairs = weights.iter().zip(&types);
        let weights = pairs.map(|(weight, result)| weight.astype(result.dtype).conjugated());
        for_user("vjp", &recorded, recorded.pull_back(weights.collect()))
    };
    (results, back)
}

#[track_caller]
fn record(
    operation: &str,
    function: Function<Vec<Array>>,
    at: Vec<Array>,
) -> (Recorded, Vec<Array>) {
    for array in &at {
        assert!(
            array.dtype().kind() >= Kind::Float,
            "{operation}: {} has no gradient; convert the parameter with astype(F64)",
            array.dtype()
        );
    }
    // Pending parameters would keep the gradients and arrays of a loop's earlier steps.
    store_all(&at);
    let arguments: Vec<Array> = at.iter().map(Array::alias).collect();
    Recorded::new(&arguments, || function(&arguments))
}

#[track_caller]
fn for_user(operation: &str, recorded: &Recorded, gradients: Vec<Option<Array>>) -> Vec<Array> {
    explain_zeros(operation, recorded, &gradients);
    recorded
        .or_zeros(gradients)
        .iter()
        .map(Array::conjugated)
        .collect()
}

/// Says which gradients are zero because no path leads to them, unless the user has cut one.
#[track_caller]
fn explain_zeros(operation: &str, recorded: &Recorded, gradients: &[Option<Array>]) {
    let unreached: Vec<usize> = (0..gradients.len())
        .filter(|&index| gradients[index].is_none())
        .collect();
    if unreached.is_empty() {
        return;
    }
    let which = match gradients.len() {
        1 => "the parameter".into(),
        _ => format!("the parameters at {unreached:?}"),
    };
    if let Some(reader) = recorded
        .tape
        .read_by
        .filter(|_| unreached.len() == gradients.len())
    {
        panic!(
            "{operation}: no gradient reaches {which}, because {reader} cuts the path; keep the values in arrays"
        );
    }
    if !recorded.tape.has_stop {
        notes::warn_at_line(&format!(
            "{operation}: the gradient of {which} is zero: the result does not depend on it, or only through \
             comparisons, rounding or integers.\nhint: use the closure's own argument, and not the variable outside"
        ));
    }
}
