//! Shows an array as text, fetching only the elements that are shown.

use crate::dtype::with_type;
use crate::graph::View;
use crate::shape::{Dims, MAX_AXES, Strides};
use crate::{Array, DType, Scalar};
use std::fmt;

/// Larger arrays show only this many elements at each end of each axis.
const EDGE: usize = 3;
const SHOWN_WHOLE: usize = 1000;
const LINE_WIDTH: usize = 88;

/// The values, as NumPy prints them. A precision, as in `{:.3}`, sets the decimals.
impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let is_cut = |size: usize| self.size() > SHOWN_WHOLE && size > 2 * EDGE;
        let shown: Dims = self
            .dims()
            .iter()
            .map(|&size| if is_cut(size) { 2 * EDGE } else { size })
            .collect();
        let cuts: Vec<bool> = self.dims().iter().map(|&size| is_cut(size)).collect();
        if self.is_empty() {
            return f.write_str("[]");
        }
        if shown.iter().product::<usize>() > 10 * SHOWN_WHOLE
            || self.ndim() + cuts.iter().filter(|&&cut| cut).count() > MAX_AXES
        {
            return f.write_str("[...]");
        }
        let corners = self.corners(&cuts);
        let values: Vec<Scalar> = with_type!(self.dtype(), T => corners.to_vec::<T>().into_iter().map(Scalar::from).collect());
        let cells = cells(&values, self.dtype().real() == DType::F32, f.precision());
        if self.ndim() == 0 {
            return f.pad_integral(true, "", &cells[0]);
        }
        let mut text = String::new();
        nest(&mut text, &cells, &shown, &cuts, 1);
        f.write_str(&text)
    }
}

/// The shape, dtype and device, then the values.
impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "Array {:?} {} on {}{}",
            self.dims(),
            self.dtype(),
            self.device(),
            if self.ndim() == 0 { ": " } else { "\n" }
        )?;
        fmt::Display::fmt(self, f)
    }
}

impl Array {
    /// Both ends of the axes that are cut, as one view.
    fn corners(&self, cuts: &[bool]) -> Array {
        let view = self.node.view();
        let (mut shape, mut strides) = (Dims::new(), Strides::new());
        for ((&size, &stride), &is_cut) in self.dims().iter().zip(&view.strides).zip(cuts) {
            if is_cut {
                shape.push(2);
                strides.push((size - EDGE) as isize * stride);
            }
            shape.push(if is_cut { EDGE } else { size });
            strides.push(stride);
        }
        Array::hold(self.node.share(shape, View { strides, ..view }))
    }
}

/// The values as text of one width, with one number of decimals.
fn cells(values: &[Scalar], is_single: bool, precision: Option<usize>) -> Vec<String> {
    let parts = values.iter().flat_map(|value| match *value {
        Scalar::Complex(z) => [z.re, z.im],
        real => [real.to(), 0.0],
    });
    let sizes: Vec<f64> = parts
        .map(f64::abs)
        .filter(|size| size.is_finite() && *size > 0.0)
        .collect();
    let (low, high) = sizes.iter().fold((f64::MAX, 0f64), |(low, high), &size| {
        (low.min(size), high.max(size))
    });
    let is_scientific = precision.is_none() && (high >= 1e8 || low < 1e-4);
    let decimals_of = |size: f64| {
        let shortest = match (is_single, is_scientific) {
            (true, true) => format!("{:e}", size as f32),
            (true, false) => format!("{}", size as f32),
            (false, true) => format!("{size:e}"),
            (false, false) => format!("{size}"),
        };
        let rounded = if is_scientific {
            format!("{size:.8e}")
        } else {
            format!("{size:.8}")
        };
        let count = |text: &str| {
            text.split('e')
                .next()
                .and_then(|digits| digits.split_once('.'))
                .map_or(0, |(_, decimals)| decimals.trim_end_matches('0').len())
        };
        // One number by itself is shown in full.
        if values.len() == 1 {
            count(&shortest)
        } else {
            count(&shortest).min(count(&rounded))
        }
    };
    let decimals = precision.unwrap_or_else(|| {
        sizes
            .iter()
            .map(|&size| decimals_of(size))
            .fold(1, usize::max)
    });
    let float = |value: f64| {
        if is_scientific {
            format!("{value:.decimals$e}")
        } else {
            format!("{value:.decimals$}")
        }
    };
    let text = |value: &Scalar| match *value {
        Scalar::Bool(value) => value.to_string(),
        Scalar::Int(value) => value.to_string(),
        Scalar::Float(value) => float(value),
        Scalar::Complex(z) => {
            format!(
                "{}{}{}i",
                float(z.re),
                if z.im.is_sign_negative() { '-' } else { '+' },
                float(z.im.abs())
            )
        }
    };
    let cells: Vec<String> = values.iter().map(text).collect();
    let width = cells.iter().map(String::len).max().unwrap_or(0);
    cells.iter().map(|cell| format!("{cell:>width$}")).collect()
}

fn nest(text: &mut String, cells: &[String], shape: &[usize], cuts: &[bool], depth: usize) {
    let separate = |text: &mut String| {
        let column = text.len() - text.rfind('\n').map_or(0, |at| at + 1);
        let breaks = if shape.len() > 1 {
            (shape.len() - 1).min(2)
        } else {
            (column + cells[0].len() + 3 > LINE_WIDTH).into()
        };
        *text += &format!(
            ",{}{}",
            "\n".repeat(breaks),
            " ".repeat(if breaks > 0 { depth } else { 1 })
        );
    };
    text.push('[');
    for (i, part) in cells.chunks(cells.len() / shape[0]).enumerate() {
        if i > 0 {
            separate(text);
        }
        if cuts[0] && i == EDGE {
            *text += "...";
            separate(text);
        }
        if shape.len() == 1 {
            *text += &part[0]
        } else {
            nest(text, part, &shape[1..], &cuts[1..], depth + 1)
        }
    }
    text.push(']');
}
