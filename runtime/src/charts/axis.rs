//! An axis for plotters: linear, logarithmic or named, and safe for any data.

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use std::ops::Range;

#[derive(Clone, Default)]
pub(super) struct AxisStyle {
    pub name: String,
    pub is_log: bool,
    pub limits: Option<[f64; 2]>,
    pub labels: Labels,
}

#[derive(Clone, Default)]
pub(super) enum Labels {
    #[default]
    Numbers,
    Seconds,
    /// One for each whole number from 0.
    Names(Vec<String>),
}

impl AxisStyle {
    /// A value's place along the axis, or NaN if it has none.
    pub fn place(&self, value: f64) -> f64 {
        let place = if self.is_log { value.log10() } else { value };
        // The difference of two places must be finite too.
        if place.is_finite() {
            place.clamp(-1e307, 1e307)
        } else {
            f64::NAN
        }
    }
}

/// An axis over places.
#[derive(Clone)]
pub(super) struct Axis {
    pub style: AxisStyle,
    pub low: f64,
    pub high: f64,
    /// Whether values grow downwards, as an image's rows do.
    pub is_reversed: bool,
}

impl Axis {
    /// An axis that covers these places with a margin, unless the style has limits.
    pub fn covering(style: &AxisStyle, places: impl Iterator<Item = f64>, margin: f64) -> Self {
        let (low, high) = places.fold((f64::NAN, f64::NAN), |(low, high), place| {
            (place.min(low), place.max(high))
        });
        let [low, high] = [low, high].map(|end| end.clamp(-1e307, 1e307));
        let pad = if high - low > low.abs() * 1e-12 + 1e-300 {
            (high - low) * margin
        } else {
            0.5f64.max(low.abs() * 0.05)
        };
        let [low, high] = match (
            &style.labels,
            style
                .limits
                .map(|limits| limits.map(|limit| style.place(limit))),
        ) {
            (_, Some([low, high])) if low < high => [low, high],
            (Labels::Names(names), _) => [-0.6, names.len().max(1) as f64 - 0.4],
            _ if low.is_nan() => [0.0, 1.0],
            // An axis that starts at zero keeps it at the edge.
            _ => [
                if low == 0.0 && high > 0.0 && !style.is_log {
                    0.0
                } else {
                    low - pad
                },
                high + pad,
            ],
        };
        Self {
            style: style.clone(),
            low,
            high,
            is_reversed: false,
        }
    }

    /// How far along a place is, from 0 to 1.
    pub fn share(&self, place: f64) -> f64 {
        (place - self.low) / (self.high - self.low)
    }

    pub fn label(&self, place: f64) -> String {
        let value = if self.style.is_log {
            10f64.powf(place)
        } else {
            place
        };
        match &self.style.labels {
            Labels::Numbers if self.style.is_log && !value.is_normal() => format!("1e{place:.0}"),
            Labels::Numbers => number(value),
            Labels::Seconds => {
                let (scale, unit) = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")]
                    .into_iter()
                    .find(|(scale, _)| value.abs() >= scale * 0.999)
                    .unwrap_or((1e-9, "ns"));
                if value == 0.0 {
                    "0".into()
                } else {
                    format!("{} {unit}", number(value / scale))
                }
            }
            Labels::Names(names) => {
                super::draw::shortened(names.get(place as usize).map_or("", String::as_str), 44)
            }
        }
    }

    pub fn ticks(&self, most: usize) -> Vec<f64> {
        let most = most.max(2);
        let multiples = |low: f64, high: f64, smallest_step: f64| {
            let rough = (high - low) / most as f64;
            let step = [1.0, 2.0, 5.0, 10.0]
                .map(|factor| factor * 10f64.powf(rough.log10().floor()))
                .into_iter()
                .find(|&step| step >= rough);
            let step = step.unwrap_or(rough).max(smallest_step);
            (0..=most)
                .map(move |i| ((low / step).ceil() + i as f64) * step)
                .filter(move |&tick| tick <= high + step * 1e-9)
        };
        match (&self.style.labels, self.style.is_log) {
            (Labels::Names(names), _) => (0..names.len())
                .step_by(names.len().div_ceil(most).max(1))
                .map(|i| i as f64)
                .collect(),
            (_, true) if self.high - self.low >= 2.0 => {
                multiples(self.low, self.high, 1.0).collect()
            }
            (_, true) if self.high - self.low >= 0.8 => {
                let decades = self.low.floor() as i32..=self.high as i32;
                decades
                    .flat_map(|decade| {
                        [1.0f64, 2.0, 5.0].map(|factor| f64::from(decade) + factor.log10())
                    })
                    .filter(|tick| (self.low..=self.high).contains(tick))
                    .collect()
            }
            (_, true) => multiples(10f64.powf(self.low), 10f64.powf(self.high), 0.0)
                .map(f64::log10)
                .collect(),
            _ => multiples(self.low, self.high, 0.0).collect(),
        }
    }
}

/// A tick's value with no rounding noise.
fn number(value: f64) -> String {
    let value = format!("{value:.11e}").parse().unwrap_or(value) + 0.0;
    if value != 0.0 && !(1e-4..1e6).contains(&f64::abs(value)) {
        format!("{value:e}")
    } else {
        value.to_string()
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, place: &f64, (start, end): (i32, i32)) -> i32 {
        let share = if self.is_reversed {
            1.0 - self.share(*place)
        } else {
            self.share(*place)
        };
        start + (f64::from(end - start) * share.clamp(0.0, 1.0)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() {
            Vec::new()
        } else {
            self.ticks(hint.max_num_points())
        }
    }

    fn range(&self) -> Range<f64> {
        if self.is_reversed {
            self.high..self.low
        } else {
            self.low..self.high
        }
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, place: &f64) -> String {
        self.label(*place)
    }
}
