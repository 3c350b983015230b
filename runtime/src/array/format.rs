//! Shows an array as text, fetching only the elements that are shown.

use super::Array;
use crate::core::dtype::{DType, with_type};
use crate::core::scalar::Scalar;
use crate::core::shape::MAX_AXES;
use std::fmt;

/// Larger arrays show only this many elements at each end of each axis.
const EDGE: usize = 3;
const SHOWN_WHOLE: usize = 1000;
/// An array of many axes that would still show more shows nothing.
const MOST_SHOWN: usize = 10_000;
const LINE_WIDTH: usize = 88;
/// NumPy's limits of the sizes that it writes without an exponent, and of their decimals.
const PLAIN_SIZES: std::ops::Range<f64> = 1e-4..1e8;
const MOST_DECIMALS: usize = 8;

#[derive(Clone, Copy)]
struct ShownAxis {
    size: usize,
    /// Whether its middle is left out.
    is_cut: bool,
}

/// The values, as NumPy prints them. A precision, as in `{:.3}`, sets the decimals.
impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_empty() {
            return f.write_str("[]");
        }
        let axes = self.shown_axes();
        let shown: usize = axes.iter().map(|axis| axis.size).product();
        let cuts = axes.iter().filter(|axis| axis.is_cut).count();
        if shown > MOST_SHOWN || self.ndim() + cuts > MAX_AXES {
            return f.write_str("[...]");
        }
        let values = self.detached().corners(&axes).to_scalars();
        let cells = cells(&values, self.dtype().real(), f.precision());
        if self.ndim() == 0 {
            return f.pad_integral(true, "", &cells[0]);
        }
        let mut text = String::new();
        write_nested(&mut text, &cells, &axes, 1);
        f.write_str(&text)
    }
}

/// The shape, dtype and device, then the values.
impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let separator = if self.ndim() == 0 { ": " } else { "\n" };
        write!(f, "{}{separator}", self.heading())?;
        fmt::Display::fmt(self, f)
    }
}

impl Array {
    /// Its shape, dtype and device.
    pub(crate) fn heading(&self) -> String {
        format!(
            "Array {:?} {} on {}",
            self.dims(),
            self.dtype(),
            self.device()
        )
    }

    fn shown_axes(&self) -> Vec<ShownAxis> {
        let shown = |&size: &usize| {
            let is_cut = self.size() > SHOWN_WHOLE && size > 2 * EDGE;
            let size = if is_cut { 2 * EDGE } else { size };
            ShownAxis { size, is_cut }
        };
        self.dims().iter().map(shown).collect()
    }

    /// Both ends of the axes that are cut, as one view.
    fn corners(&self, axes: &[ShownAxis]) -> Array {
        let mut corners = self.clone();
        for axis in (0..axes.len()).rev().filter(|&axis| axes[axis].is_cut) {
            corners = corners.windows(axis, EDGE, self.dims()[axis] - EDGE);
        }
        corners
    }

    fn to_scalars(&self) -> Vec<Scalar> {
        with_type!(self.dtype(), T => self.to_vec::<T>().into_iter().map(Scalar::from).collect())
    }
}

/// The values as text of one width.
fn cells(values: &[Scalar], dtype: DType, precision: Option<usize>) -> Vec<String> {
    let style = FloatStyle::suiting(values, dtype, precision);
    let text = |value: &Scalar| match *value {
        Scalar::Bool(value) => value.to_string(),
        Scalar::Int(value) => value.to_string(),
        Scalar::Float(value) => style.write(value),
        Scalar::Complex(z) => {
            let sign = if z.im.is_sign_negative() { '-' } else { '+' };
            format!("{}{sign}{}i", style.write(z.re), style.write(z.im.abs()))
        }
    };
    let cells: Vec<String> = values.iter().map(text).collect();
    let width = cells.iter().map(String::len).max().unwrap_or(0);
    cells.iter().map(|cell| format!("{cell:>width$}")).collect()
}

/// How all floats of one array are written.
#[derive(Clone, Copy)]
struct FloatStyle {
    is_scientific: bool,
    decimals: usize,
}

impl FloatStyle {
    fn suiting(values: &[Scalar], dtype: DType, precision: Option<usize>) -> Self {
        if let Some(decimals) = precision {
            let is_scientific = false;
            return Self {
                is_scientific,
                decimals,
            };
        }
        let parts = values.iter().flat_map(|value| match *value {
            Scalar::Complex(z) => [z.re, z.im],
            real => [real.to(), 0.0],
        });
        let is_ordinary = |size: &f64| size.is_finite() && *size > 0.0;
        let sizes: Vec<f64> = parts.map(f64::abs).filter(is_ordinary).collect();
        let is_scientific = sizes.iter().any(|size| !PLAIN_SIZES.contains(size));
        let rounded = Self {
            is_scientific,
            decimals: MOST_DECIMALS,
        };
        let needed = |&size: &f64| {
            let exact = decimals_in(&shortest(size, dtype, is_scientific));
            // One number by itself is shown in full.
            match values.len() {
                1 => exact,
                _ => exact.min(decimals_in(&rounded.write(size))),
            }
        };
        let decimals = sizes.iter().map(needed).fold(1, usize::max);
        Self {
            is_scientific,
            decimals,
        }
    }

    fn write(self, value: f64) -> String {
        let decimals = self.decimals;
        if self.is_scientific {
            format!("{value:.decimals$e}")
        } else {
            format!("{value:.decimals$}")
        }
    }
}

/// The fewest digits that read back as the same number.
fn shortest(value: f64, dtype: DType, is_scientific: bool) -> String {
    let with_decimals = |decimals: usize| format!("{value:.decimals$e}").parse::<f64>().ok();
    let reads_back = |&short: &f64| Scalar::Float(short).rounded_to(dtype) == value;
    let short = match dtype {
        DType::F32 => (value as f32).to_string().parse().ok(),
        _ if dtype.is_half() => (0..MOST_DECIMALS)
            .filter_map(with_decimals)
            .find(reads_back),
        _ => None,
    };
    match (short.unwrap_or(value), is_scientific) {
        (short, true) => format!("{short:e}"),
        (short, false) => format!("{short}"),
    }
}

/// The decimals of a written number, without zeros at the end.
fn decimals_in(text: &str) -> usize {
    let digits = text.split_once('e').map_or(text, |(digits, _)| digits);
    let decimals = digits.split_once('.').map_or("", |(_, decimals)| decimals);
    decimals.trim_end_matches('0').len()
}

fn write_nested(text: &mut String, cells: &[String], axes: &[ShownAxis], depth: usize) {
    let (axis, inner) = axes.split_first().expect("there is an axis");
    let separate = |text: &mut String| {
        let column = text.len() - text.rfind('\n').map_or(0, |at| at + 1);
        let is_full = column + ", ".len() + cells[0].len() + "]".len() > LINE_WIDTH;
        let breaks = if inner.is_empty() {
            usize::from(is_full)
        } else {
            inner.len().min(2)
        };
        let indent = if breaks > 0 { depth } else { 1 };
        *text += &format!(",{}{}", "\n".repeat(breaks), " ".repeat(indent));
    };
    text.push('[');
    for (index, part) in cells.chunks(cells.len() / axis.size).enumerate() {
        if index > 0 {
            separate(text);
        }
        if axis.is_cut && index == EDGE {
            *text += "...";
            separate(text);
        }
        if inner.is_empty() {
            *text += &part[0];
        } else {
            write_nested(text, part, inner, depth + 1);
        }
    }
    text.push(']');
}
