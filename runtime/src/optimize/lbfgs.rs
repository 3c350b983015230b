//! L-BFGS, whose vectors stay on the parameters' device.

use super::line_search::{self, Found, Trial};
use crate::array::{Array, store_all};
use crate::core::shape::{self, Int};
use crate::grad::{Flattened, Parameters, value_and_gradients};
use crate::linalg::norm;
use std::collections::VecDeque;
use std::fmt;

const TOLERANCE: f64 = 1e-8;
/// SciPy's limit, and the number of steps that it remembers.
const MOST_STEPS: usize = 15_000;
const MEMORY: usize = 10;
/// A gain of this many roundings of the value is not told from none.
const ROUNDINGS: f64 = 4.0;
/// A function that sums many terms is noisier than that, so this much promise is no sign of a kink.
const NOISY_ROUNDINGS: f64 = 1e3;

/// Where [`minimize`] ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Minimum<T = Array> {
    /// The parameters: an array, or a list of them.
    pub params: T,
    /// The function's value there.
    pub value: f64,
    /// The size of the gradient's largest element there.
    pub slope: f64,
    /// The steps that were taken.
    pub steps: usize,
}

/// Why [`minimize`] has found no minimum.
#[derive(Clone)]
#[non_exhaustive]
pub struct Unconverged<T = Array> {
    /// The lowest point that it reached.
    pub best: Minimum<T>,
    reason: &'static str,
}

#[derive(Clone)]
struct Point {
    place: Array,
    value: f64,
    gradient: Array,
}

/// One step, the change in the gradient over it, and the dot product of the two.
struct Change {
    step: Array,
    turn: Array,
    curvature: f64,
}

/// Finds a least point of a smooth function by L-BFGS, from one array or a list of them. It ends when no
/// slope is over 1e-8, or rounding allows no lower value.
///
/// ```
/// # use cuprite::prelude::*;
/// let least = optimize::minimize(|x| (x - array([1.0, 2.0])).cosh().sum(), zeros(2)).unwrap();
/// assert!(least.params.allclose(array([1.0, 2.0])));
/// ```
///
/// # Errors
/// If it does not converge. The error has the reason, and the best point.
#[track_caller]
pub fn minimize<P: Parameters>(
    function: impl FnMut(&P::Borrowed) -> Array,
    start: P,
) -> Result<Minimum<P::Owned>, Unconverged<P::Owned>> {
    minimize_tol(function, start, TOLERANCE, MOST_STEPS)
}

/// As [`minimize`], with the slope at which to end and the most steps.
///
/// ```
/// # use cuprite::prelude::*;
/// let cut_short = optimize::minimize_tol(|x| x.pow(4), 3.0, 1e-12, 2).unwrap_err();
/// assert_eq!(cut_short.best.steps, 2);
/// ```
///
/// # Errors
/// As for [`minimize`].
#[track_caller]
pub fn minimize_tol<P: Parameters>(
    mut function: impl FnMut(&P::Borrowed) -> Array,
    start: P,
    tolerance: f64,
    most_steps: impl Int,
) -> Result<Minimum<P::Owned>, Unconverged<P::Owned>> {
    let function = &mut |list: &[Array]| function(P::borrow_list(list));
    let most_steps = shape::length("minimize", most_steps);
    let (
        Minimum {
            params,
            value,
            slope,
            steps,
        },
        failure,
    ) = descend(function, &start.to_list(), tolerance, most_steps);
    let best = Minimum {
        params: P::own_list(params),
        value,
        slope,
        steps,
    };
    match failure {
        None => Ok(best),
        Some(reason) => Err(Unconverged { best, reason }),
    }
}

#[track_caller]
fn descend(
    function: &mut dyn FnMut(&[Array]) -> Array,
    start: &[Array],
    tolerance: f64,
    most_steps: usize,
) -> (Minimum<Vec<Array>>, Option<&'static str>) {
    assert!(
        !start.iter().any(Array::is_taped),
        "minimize: no gradient can be taken through it"
    );
    let (flattened, place) = Flattened::new("minimize", start);
    let mut rounding = place.dtype().finfo().epsilon;
    let mut evaluate = |place: Array| {
        let of_vector = Box::new(|vector: &[Array]| function(&flattened.split(&vector[0])));
        let (value, mut gradients) =
            value_and_gradients("minimize", of_vector, vec![place.clone()]);
        let value_rounding = value.dtype().quotient().finfo().epsilon;
        (
            Point {
                place,
                value: value.item(),
                gradient: gradients.remove(0).evaluated(),
            },
            value_rounding,
        )
    };
    let (mut here, value_rounding) = evaluate(place);
    rounding = rounding.max(value_rounding);
    let mut changes = VecDeque::new();
    let mut steps = 0;
    let failure = loop {
        let slope = here.largest_slope();
        if !slope.is_finite() || !here.value.is_finite() {
            break Some("the function or its gradient is NaN or infinite at the start");
        } else if slope <= tolerance {
            break None;
        } else if steps == most_steps {
            break Some(
                "it has used all its steps; go on from `best.params`, or scale the parameters alike",
            );
        }
        let direction = direction(&here.gradient, &changes);
        let trial = |distance: f64, point: Point| Trial {
            distance,
            value: point.value,
            slope: dot(&point.gradient, &direction),
            point,
        };
        let first = trial(0.0, here.clone());
        let promise = -first.slope;
        let distance = if changes.is_empty() {
            1f64.min(norm(&direction).item::<f64>().recip())
        } else {
            1.0
        };
        // A value is no surer than what one rounding of each parameter does to it.
        let noise = rounding * (here.value.abs() + dot(&here.gradient.abs(), &here.place.abs()));
        if !changes.is_empty() && promise.abs() <= ROUNDINGS * noise {
            break None;
        }
        let found = match promise > 0.0 {
            true => line_search::search(first, distance, |distance| {
                trial(distance, evaluate(&here.place + &direction * distance).0)
            }),
            false => Found::Nothing,
        };
        match found {
            Found::Lower(next) => {
                remember(&mut changes, &here, &next);
                here = next;
                steps += 1;
            }
            Found::NoBottom(lowest) => {
                here = lowest;
                break Some("the function falls without end");
            }
            Found::Nothing if promise.abs() * distance <= NOISY_ROUNDINGS * noise => break None,
            Found::Nothing if !changes.is_empty() => changes.clear(),
            Found::Nothing => {
                break Some(
                    "no step downhill lowers the function, which may have a kink here, or be random",
                );
            }
        }
    };
    let params = flattened.split(&here.place);
    (
        Minimum {
            params,
            value: here.value,
            slope: here.largest_slope(),
            steps,
        },
        failure,
    )
}

/// The step to the least point of the quadratic that the changes suggest.
fn direction(gradient: &Array, changes: &VecDeque<Change>) -> Array {
    let mut direction = -gradient;
    let mut shares = Vec::new();
    for change in changes.iter().rev() {
        let share = (change.step.dot(&direction) / change.curvature).evaluated();
        direction -= &change.turn * &share;
        shares.push(share);
    }
    if let Some(last) = changes.back() {
        direction *= last.curvature / dot(&last.turn, &last.turn);
    }
    for (change, share) in changes.iter().zip(shares.into_iter().rev()) {
        let excess = (change.turn.dot(&direction) / change.curvature).evaluated();
        direction += &change.step * (share - excess);
    }
    direction.evaluated()
}

fn remember(changes: &mut VecDeque<Change>, from: &Point, to: &Point) {
    let differences = [&to.place - &from.place, &to.gradient - &from.gradient];
    store_all(&differences);
    let [step, turn] = differences;
    let curvature = dot(&step, &turn);
    if curvature > 0.0 {
        if changes.len() == MEMORY {
            changes.pop_front();
        }
        changes.push_back(Change {
            step,
            turn,
            curvature,
        });
    }
}

fn dot(a: &Array, b: &Array) -> f64 {
    a.dot(b).item()
}

impl Point {
    fn largest_slope(&self) -> f64 {
        if self.gradient.is_empty() {
            0.0
        } else {
            self.gradient.abs().max().item()
        }
    }
}

impl<T> fmt::Display for Unconverged<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Minimum {
            value,
            slope,
            steps,
            ..
        } = self.best;
        write!(
            f,
            "minimize has not converged: {}. After {steps} steps the value is {value:.6e}, with a slope of {slope:.1e}.",
            self.reason
        )
    }
}

/// The message itself, so that `unwrap` reads well.
impl<T> fmt::Debug for Unconverged<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<T> std::error::Error for Unconverged<T> {}
