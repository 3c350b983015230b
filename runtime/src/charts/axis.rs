//! An axis for plotters: linear, logarithmic or named, and safe for any data.

use super::dates;
use super::style::{self, LABEL_SIZE};
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use std::ops::Range;

/// The difference of two places must be finite too.
const FARTHEST: f64 = 1e307;
/// Places that differ by a smaller share of their size differ only by rounding.
const FINEST: f64 = 1e-14;
/// Where they differ by a smaller share than this, their labels count from an offset.
const OFFSET_BELOW: f64 = 1e-6;
const LONGEST_NAME: u32 = 420;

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
    /// Days since 1970.
    Dates,
    /// One for each whole number from 0.
    Names(Vec<String>),
}

impl AxisStyle {
    /// A value's place along the axis, or NaN if it has none.
    pub fn place(&self, value: f64) -> f64 {
        let place = if self.is_log { value.log10() } else { value };
        if place.is_finite() {
            place.clamp(-FARTHEST, FARTHEST)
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
        let [low, high] = [low, high].map(|end| end.clamp(-FARTHEST, FARTHEST));
        let pad = if high - low > low.abs() * FINEST + 1e-300 {
            (high - low) * margin
        } else {
            0.5f64.max(low.abs() * 0.05)
        };
        let limits = style
            .limits
            .map(|limits| limits.map(|limit| style.place(limit)));
        let [low, high] = match (&style.labels, limits) {
            (_, Some([from, to])) if from < to || to < from => [from.min(to), from.max(to)],
            (Labels::Names(names), _) => [-0.6, names.len().max(1) as f64 - 0.4],
            _ if low.is_nan() => [0.0, 1.0],
            // An axis that starts at zero keeps it at the edge.
            _ if low == 0.0 && high > 0.0 && !style.is_log => [0.0, high + pad],
            _ => [low - pad, high + pad],
        };
        Self {
            style: style.clone(),
            low,
            high,
            is_reversed: limits.is_some_and(|[from, to]| to < from),
        }
    }

    pub fn span(&self) -> f64 {
        self.high - self.low
    }

    pub fn holds(&self, place: f64) -> bool {
        (self.low..=self.high).contains(&place)
    }

    /// How far along a place is, from 0 to 1.
    pub fn share(&self, place: f64) -> f64 {
        (place - self.low) / self.span()
    }

    /// How far from the left or the bottom of the panel a place is, from 0 to 1.
    pub fn across(&self, place: f64) -> f64 {
        if self.is_reversed {
            1.0 - self.share(place)
        } else {
            self.share(place)
        }
    }

    /// The pixels of the longest label, when there are at most so many ticks.
    pub fn longest_label(&self, ticks: usize) -> u32 {
        let labels = self.ticks(ticks).into_iter().map(|tick| self.label(tick));
        labels
            .map(|label| style::width(&label, LABEL_SIZE))
            .max()
            .unwrap_or(0)
    }

    /// Its name, and what its labels leave out.
    pub fn title(&self) -> String {
        let left_out = match self.style.labels {
            Labels::Dates => dates::left_out(self.low, self.high),
            _ => (self.offset() != 0.0).then(|| {
                format!(
                    "{}{}",
                    if self.offset() > 0.0 { "+" } else { "" },
                    plain(self.offset())
                )
            }),
        };
        match left_out {
            Some(left_out) if self.style.name.is_empty() => left_out,
            Some(left_out) => format!("{} ({left_out})", self.style.name),
            None => self.style.name.clone(),
        }
    }

    /// The round number that the labels count from.
    fn offset(&self) -> f64 {
        let is_narrow = self.span() < OFFSET_BELOW * self.low.abs();
        if !is_narrow || self.style.is_log || !matches!(self.style.labels, Labels::Numbers) {
            return 0.0;
        }
        let digits = (self.low.abs().log10().floor() - self.span().log10().ceil() - 1.0) as usize;
        format!("{:.digits$e}", self.low)
            .parse()
            .unwrap_or(self.low)
    }

    pub fn label(&self, place: f64) -> String {
        let value = if self.style.is_log {
            10f64.powf(place)
        } else {
            place
        };
        match &self.style.labels {
            Labels::Numbers if self.style.is_log && !value.is_normal() => format!("1e{place:.0}"),
            Labels::Numbers if self.offset() != 0.0 => {
                let grain = 10f64.powf(self.span().log10().floor() - 2.0);
                number(((value - self.offset()) / grain).round() * grain)
            }
            Labels::Numbers => number(value),
            Labels::Dates => dates::label(value, self.span()).unwrap_or_else(|| number(value)),
            Labels::Seconds => seconds(value),
            Labels::Names(names) => style::fitted(
                names.get(place as usize).map_or("", String::as_str),
                LABEL_SIZE,
                LONGEST_NAME,
            ),
        }
    }

    pub fn ticks(&self, most: usize) -> Vec<f64> {
        let most = most.max(2);
        if let Labels::Names(names) = &self.style.labels {
            let step = names.len().div_ceil(most).max(1);
            return (0..names.len())
                .step_by(step)
                .map(|index| index as f64)
                .filter(|&tick| self.holds(tick))
                .collect();
        }
        if let (Labels::Dates, false) = (&self.style.labels, self.style.is_log)
            && let Some(ticks) = dates::ticks(self.low, self.high, most)
        {
            return ticks;
        }
        if !self.style.is_log {
            return round_values(self.low, self.high, most, 0.0);
        }
        // A log axis is marked by decades, by 1, 2 and 5 within them, or else like a linear one.
        if self.span() >= 2.0 {
            return round_values(self.low, self.high, most, 1.0);
        }
        if self.span() >= 0.8 {
            let decades = self.low.floor() as i32..=self.high as i32;
            let within =
                |decade: i32| [1.0f64, 2.0, 5.0].map(|factor| f64::from(decade) + factor.log10());
            return decades
                .flat_map(within)
                .filter(|&tick| self.holds(tick))
                .collect();
        }
        let values = round_values(10f64.powf(self.low), 10f64.powf(self.high), most, 0.0);
        values.into_iter().map(f64::log10).collect()
    }
}

/// About `most` multiples of a round step between two values.
pub(super) fn round_values(low: f64, high: f64, most: usize, smallest_step: f64) -> Vec<f64> {
    let rough = (high - low) / most as f64;
    let steps = [1.0, 2.0, 5.0, 10.0].map(|factor| factor * 10f64.powf(rough.log10().floor()));
    let step = steps.into_iter().find(|&step| step >= rough);
    let step = step.unwrap_or(rough).max(smallest_step);
    let multiples = (0..=most).map(|index| ((low / step).ceil() + index as f64) * step);
    multiples
        .filter(|&value| value <= high + step * 1e-9)
        .collect()
}

fn seconds(value: f64) -> String {
    if value == 0.0 {
        return "0".into();
    }
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let suitable = units
        .into_iter()
        .find(|(scale, _)| value.abs() >= scale * 0.999);
    let (scale, unit) = suitable.unwrap_or((1e-9, "ns"));
    format!("{} {unit}", number(value / scale))
}

/// A tick's value with no rounding noise.
fn number(value: f64) -> String {
    plain(format!("{value:.11e}").parse().unwrap_or(value) + 0.0)
}

fn plain(value: f64) -> String {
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
        start + (f64::from(end - start) * self.across(*place).clamp(0.0, 1.0)).round() as i32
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
