//! Finds a step along a line that meets the strong Wolfe conditions.

/// A step must gain this share of what the first slope promises, and leave this share of the slope.
const LEAST_GAIN: f64 = 1e-4;
const MOST_SLOPE: f64 = 0.9;
const GROWTH: f64 = 4.0;
const MOST_TRIALS: usize = 60;

/// The function at one distance along the line, with what the caller wants to keep of it.
#[derive(Clone)]
pub(super) struct Trial<T> {
    pub distance: f64,
    pub value: f64,
    pub slope: f64,
    pub point: T,
}

pub(super) enum Found<T> {
    /// A lower point, even if its slope is still steep.
    Lower(T),
    /// The function fell steeply at every distance that was tried.
    NoBottom(T),
    Nothing,
}

/// `start` is at distance zero, and slopes down.
pub(super) fn search<T: Clone>(
    start: Trial<T>,
    mut distance: f64,
    mut at: impl FnMut(f64) -> Trial<T>,
) -> Found<T> {
    let (first_value, first_slope) = (start.value, start.slope);
    // The best so far, and once there is one, a point on the other side of a minimum.
    let mut low = start;
    let mut high: Option<Trial<T>> = None;
    for _ in 0..MOST_TRIALS {
        let trial = at(distance);
        let gains = trial.value <= first_value + LEAST_GAIN * distance * first_slope;
        if !gains
            || trial.value >= low.value
            || !trial.slope.is_finite()
            || !trial.value.is_finite()
        {
            high = Some(trial);
        } else if trial.slope.abs() <= -MOST_SLOPE * first_slope {
            return Found::Lower(trial.point);
        } else {
            let onwards = high
                .as_ref()
                .map_or(1.0, |high| high.distance - low.distance);
            let has_passed = trial.slope * onwards >= 0.0;
            let earlier = std::mem::replace(&mut low, trial);
            if has_passed {
                high = Some(earlier);
            }
        }
        distance = high
            .as_ref()
            .map_or(distance * GROWTH, |high| between(&low, high));
    }
    match high {
        None => Found::NoBottom(low.point),
        Some(_) if low.distance > 0.0 => Found::Lower(low.point),
        Some(_) => Found::Nothing,
    }
}

/// The least point of the cubic through two trials, kept away from both. Without one, the middle.
fn between<T>(a: &Trial<T>, b: &Trial<T>) -> f64 {
    let width = b.distance - a.distance;
    let bend = a.slope + b.slope - 3.0 * (b.value - a.value) / width;
    let root = (bend * bend - a.slope * b.slope).sqrt().copysign(width);
    let share = 1.0 - (b.slope + root - bend) / (b.slope - a.slope + 2.0 * root);
    a.distance
        + width
            * if share.is_finite() {
                share.clamp(0.1, 0.9)
            } else {
                0.5
            }
}
