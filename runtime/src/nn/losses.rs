//! Losses, each a mean over the batch, and labels. The loss of halves is an `F32`.

use super::activations::{less_largest, softplus};
use crate::array::{Array, Indices, where_};
use crate::core::dtype::{DType, Kind};
use crate::core::shape::{self, Int, MAX_AXES};

/// The mean of `-log(softmax(logits))` at the right classes. `labels` are whole numbers, one for each row,
/// or else probabilities of the logits' own shape.
///
/// ```
/// # use cuprite::prelude::*;
/// let loss = nn::cross_entropy(array([[0.0, 0.0], [1e3, 0.0]]), array([1, 0]));
/// assert!(loss.allclose(2f64.ln() / 2.0));
/// ```
#[track_caller]
pub fn cross_entropy(logits: impl AsRef<Array>, labels: impl AsRef<Array>) -> Array {
    entropy(logits.as_ref(), labels.as_ref())
}

#[track_caller]
fn entropy(logits: &Array, labels: &Array) -> Array {
    const NAME: &str = "cross_entropy";
    logits.check_ndim(NAME, 1..=MAX_AXES);
    let shifted = less_largest(logits, &[logits.ndim() - 1]);
    let log_sums = shifted.exp().sum_axis(-1).log();
    if labels.dtype().kind() == Kind::Float && labels.dims() == logits.dims() {
        // A class that is ruled out, by a logit of minus infinity, adds nothing.
        let surprises = log_sums.expand_dims(-1) - shifted;
        let surprises = where_(labels.eq(0) & surprises.isinf(), 0, surprises);
        return (labels.astype(surprises.dtype()) * surprises)
            .sum_axis(-1)
            .mean();
    }
    let is_right = is_label(
        NAME,
        &labels_for(NAME, logits, labels),
        logits.dims()[logits.ndim() - 1],
    );
    (log_sums - where_(is_right, shifted, 0).sum_axis(-1)).mean()
}

/// The cross entropy of `sigmoid(logits)` and targets from 0 to 1.
///
/// ```
/// # use cuprite::prelude::*;
/// let loss = nn::binary_cross_entropy_with_logits(array([1e3, -1e3]), array([1, 1]));
/// assert_eq!(loss.item::<f64>(), 500.0);
/// ```
#[track_caller]
pub fn binary_cross_entropy_with_logits(
    logits: impl AsRef<Array>,
    targets: impl AsRef<Array>,
) -> Array {
    let [logits, targets] = alike(
        "binary_cross_entropy_with_logits",
        logits.as_ref(),
        targets.as_ref(),
    );
    (softplus(&logits) - logits * targets).mean()
}

/// The mean square of the differences.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(nn::mse_loss(array([1.0, 5.0]), array([1.0, 3.0])).item::<f64>(), 2.0);
/// ```
#[track_caller]
pub fn mse_loss(predicted: impl AsRef<Array>, targets: impl AsRef<Array>) -> Array {
    let [predicted, targets] = alike("mse_loss", predicted.as_ref(), targets.as_ref());
    (predicted - targets).squared_modulus().mean()
}

/// Half the square of each difference up to `delta`, and a straight line from there, so that outliers count less.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(nn::huber_loss(array([10.0]), array([0.0]), 1.0).item::<f64>(), 9.5);
/// ```
#[track_caller]
pub fn huber_loss(predicted: impl AsRef<Array>, targets: impl AsRef<Array>, delta: f64) -> Array {
    assert!(
        delta > 0.0,
        "huber_loss: delta must be positive, not {delta}"
    );
    let [predicted, targets] = alike("huber_loss", predicted.as_ref(), targets.as_ref());
    let gaps = (predicted - targets).abs();
    where_(
        gaps.le(delta),
        gaps.square() * 0.5,
        (gaps - delta / 2.0) * delta,
    )
    .mean()
}

/// The share of the rows whose largest logit is at their label.
///
/// ```
/// # use cuprite::prelude::*;
/// let logits = array([[0.1, 0.9], [0.8, 0.2]]);
/// assert_eq!(nn::accuracy(&logits, array([1, 1])).item::<f64>(), 0.5);
/// ```
#[track_caller]
pub fn accuracy(logits: impl AsRef<Array>, labels: impl AsRef<Array>) -> Array {
    let logits = logits.as_ref();
    logits
        .argmax_axis(-1)
        .eq(labels_for("accuracy", logits, labels.as_ref()))
        .mean()
}

/// An `F32` row for each label, with a one in that place.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(nn::one_hot(array([2]), 3).to_vec::<f32>(), [0.0, 0.0, 1.0]);
/// ```
#[track_caller]
pub fn one_hot(labels: impl AsRef<Array>, classes: impl Int) -> Array {
    let labels = labels.as_ref();
    let labels = labels.on(labels.device(), "one_hot");
    is_label("one_hot", &labels, shape::length("one_hot", classes)).astype(DType::F32)
}

/// Broadcasting a column against a row would give a loss that is wrong, and looks right.
#[track_caller]
fn alike(operation: &str, predicted: &Array, targets: &Array) -> [Array; 2] {
    assert!(
        predicted.dims() == targets.dims(),
        "{operation}: the shapes differ: {:?} and {:?}; reshape the targets",
        predicted.dims(),
        targets.dims()
    );
    let predicted = predicted.astype(predicted.dtype().quotient().widened());
    let targets = if targets.dtype().kind() < Kind::Float {
        targets.astype(predicted.dtype())
    } else {
        targets.clone()
    };
    [predicted, targets]
}

#[track_caller]
fn labels_for(operation: &str, logits: &Array, labels: &Array) -> Array {
    assert!(
        logits
            .dims()
            .split_last()
            .is_some_and(|(_, rows)| rows == labels.dims()),
        "{operation}: needs a label for each row of shape {:?}, not labels of shape {:?}",
        logits.dims(),
        labels.dims()
    );
    assert!(
        labels.dtype().kind() <= Kind::Int,
        "{operation}: labels must be whole numbers, not {}; convert with astype(I64)",
        labels.dtype()
    );
    logits.check_device(operation, labels.device());
    labels.astype(DType::I64)
}

/// For each `I64` label, a row that holds at its class.
#[track_caller]
fn is_label(operation: &str, labels: &Array, classes: usize) -> Array {
    let name = operation.to_owned();
    let describe = move |label| {
        format!("{name}: label {label} is not one of the {classes} classes, which count from 0")
    };
    labels.check_range(0..classes as i64, describe);
    Array::positions(&[classes], labels.device()).eq(labels.expand_dims(-1))
}
