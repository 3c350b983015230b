//! Reduces data to what a chart's pixels can show, which keeps its output small.

use super::axis::Axis;
use super::panel::Point;
use crate::array::{Array, where_};
use crate::core::dtype::{DType, Kind};
use image::RgbaImage;
use plotters::style::RGBColor;

/// The most pixels along a side of a picture.
const MAX_SIDE: usize = 1200;
const TRANSPARENT: [u8; 4] = [0; 4];

/// The smallest and largest finite values.
pub(super) fn finite_range(values: &Array) -> Option<[f64; 2]> {
    if values.is_empty() {
        return None;
    }
    let finite = where_(values.isfinite(), values.astype(DType::F64), f64::NAN);
    let range: [f64; 2] = [finite.nanmin().item(), finite.nanmax().item()];
    range[0].is_finite().then_some(range)
}

/// The visible pieces of a line, in at most about `budget` points.
pub(super) fn line(points: &[Point], x: &Axis, y: &Axis, budget: usize) -> Vec<Vec<Point>> {
    let is_inside = |point: &Point| x.holds(point.0);
    let first = points.iter().position(is_inside);
    let last = points.iter().rposition(is_inside);
    let visible = match first.zip(last) {
        Some((first, last)) => &points[first.saturating_sub(1)..points.len().min(last + 2)],
        None => points,
    };
    let run_length = if visible.len() <= budget {
        1
    } else {
        visible.len().div_ceil(budget / 4)
    };
    let kept: Vec<Option<Point>> = visible.chunks(run_length).flat_map(extremes).collect();

    let mut pieces: Vec<Vec<Point>> = Vec::new();
    for unbroken in kept.split(Option::is_none) {
        let starts = unbroken.iter().flatten();
        // A point with no neighbours is a segment of no length.
        let ends = starts.clone().skip(usize::from(unbroken.len() > 1));
        for (from, to) in starts
            .zip(ends)
            .filter_map(|(&from, &to)| clip(from, to, x, y))
        {
            match pieces.last_mut() {
                Some(piece) if piece.last() == Some(&from) => piece.push(to),
                _ if from == to => pieces.push(vec![from]),
                _ => pieces.push(vec![from, to]),
            }
        }
    }
    pieces
}

/// The points of a run that lie farthest in each direction, in order, or one `None` for a gap.
fn extremes(run: &[Point]) -> Vec<Option<Point>> {
    let directions: [fn(Point) -> f64; 4] = [|p| p.0, |p| -p.0, |p| p.1, |p| -p.1];
    let farthest = |key: fn(Point) -> f64| {
        let drawn = (0..run.len()).filter(|&i| !run[i].0.is_nan() && !run[i].1.is_nan());
        drawn.min_by(|&i, &j| key(run[i]).total_cmp(&key(run[j])))
    };
    let mut chosen = directions.map(farthest).to_vec();
    chosen.sort();
    chosen.dedup();
    chosen.into_iter().map(|index| Some(run[index?])).collect()
}

/// The part of a segment that lies within both axes.
fn clip(from: Point, to: Point, x: &Axis, y: &Axis) -> Option<(Point, Point)> {
    let mut enter = 0f64;
    let mut leave = 1f64;
    for (start, end, axis) in [(from.0, to.0, x), (from.1, to.1, y)] {
        if start.max(end) < axis.low || start.min(end) > axis.high {
            return None;
        }
        if start != end {
            let [a, b] = [axis.low, axis.high].map(|edge| (edge - start) / (end - start));
            enter = enter.max(a.min(b));
            leave = leave.min(a.max(b));
        }
    }
    let at = |share: f64| match share {
        1.0 => to,
        _ => (
            from.0 + (to.0 - from.0) * share,
            from.1 + (to.1 - from.1) * share,
        ),
    };
    (enter <= leave).then(|| (at(enter), at(leave)))
}

/// The outlines of a band, given as its low and high point at each step, in at most about `budget` points. A
/// step that is not a number leaves a gap.
pub(super) fn band(points: &[Point], x: &Axis, y: &Axis, budget: usize) -> Vec<Vec<Point>> {
    let steps = points.as_chunks::<2>().0;
    let first = steps
        .iter()
        .position(|[low, _]| x.holds(low.0))
        .unwrap_or(0);
    let last = steps
        .iter()
        .rposition(|[low, _]| x.holds(low.0))
        .unwrap_or(steps.len());
    let steps = &steps[first.saturating_sub(1)..steps.len().min(last + 2)];
    let widest = |run: &[[Point; 2]]| {
        // On a log axis an edge below zero has no place, and the band runs off the panel.
        let floor = |place: f64| {
            if y.style.is_log {
                place.max(y.low - y.span())
            } else {
                place
            }
        };
        let drawn = run
            .iter()
            .map(|&[low, high]| (low.0, floor(low.1), high.1))
            .filter(|(x, a, b)| !(x + a + b).is_nan());
        drawn
            .map(|(x, a, b)| (x, a.min(b), a.max(b)))
            .reduce(|(x, low, high), (_, a, b)| (x, low.min(a), high.max(b)))
    };
    let kept: Vec<_> = steps
        .chunks(steps.len().div_ceil(budget / 2).max(1))
        .map(widest)
        .collect();
    let outline = |unbroken: &[Option<(f64, f64, f64)>]| {
        let steps = unbroken.iter().flatten();
        steps
            .clone()
            .map(|&(x, low, _)| (x, low))
            .chain(steps.rev().map(|&(x, _, high)| (x, high)))
            .collect()
    };
    kept.split(Option::is_none)
        .filter(|unbroken| unbroken.len() > 1)
        .map(outline)
        .collect()
}

/// Many points as a picture: in the `shade` of each cell's mean value, or else more opaque where they are dense.
pub(super) fn density(
    points: &[Point],
    values: Option<&[f64]>,
    [x, y]: [&Axis; 2],
    [width, height]: [u32; 2],
    colour: RGBColor,
    shade: &dyn Fn(f64) -> Option<[u8; 4]>,
) -> RgbaImage {
    let mut cells = vec![(0u32, 0.0); (width * height) as usize];
    for (index, point) in points
        .iter()
        .enumerate()
        .filter(|(_, point)| x.holds(point.0) && y.holds(point.1))
    {
        let column = (x.across(point.0) * f64::from(width - 1)).round() as u32;
        let row = ((1.0 - y.across(point.1)) * f64::from(height - 1)).round() as u32;
        let value = values.map_or(0.0, |values| values[index]);
        if !value.is_nan() {
            let (count, sum) = &mut cells[(row * width + column) as usize];
            (*count, *sum) = (*count + 1, *sum + value);
        }
    }
    let most = f64::from(cells.iter().map(|(count, _)| *count).fold(2, u32::max));
    let pixel = |(count, sum): (u32, f64)| {
        if count == 0 {
            return TRANSPARENT;
        }
        // Few levels compress well.
        let level = (6.0 * f64::from(count).ln() / most.ln()) as u8;
        shade(sum / f64::from(count)).unwrap_or([colour.0, colour.1, colour.2, 135 + 20 * level])
    };
    RgbaImage::from_fn(width, height, |column, row| {
        pixel(cells[(row * width + column) as usize]).into()
    })
}

/// The value of a picture's channel that stands for full brightness.
pub(super) fn brightest(pixels: &Array) -> f64 {
    match pixels.dtype().kind() {
        Kind::Int if pixels.ndim() == 3 && pixels.gt(u8::MAX).any().item() => u16::MAX.into(),
        Kind::Int => u8::MAX.into(),
        _ => 1.0,
    }
}

/// An array as a picture of at most `budget` pixels. A matrix's values go through `shade`.
pub(super) fn picture(
    pixels: &Array,
    brightest: f64,
    shade: &dyn Fn(f64) -> [u8; 4],
    budget: usize,
) -> RgbaImage {
    let small = shrunk(pixels, budget);
    let [rows, columns, channels] = [0, 1, 2].map(|axis| small.dims()[axis]);
    let channel = |value: &f64| (value / brightest * f64::from(u8::MAX)).round() as u8;
    let pixel = |values: &[f64]| match values {
        [value] => shade(*value),
        _ if values.iter().any(|value| value.is_nan()) => TRANSPARENT,
        _ => std::array::from_fn(|i| values.get(i).map_or(u8::MAX, channel)),
    };
    let bytes = small
        .to_vec::<f64>()
        .chunks(channels)
        .flat_map(pixel)
        .collect();
    RgbaImage::from_vec(columns as u32, rows as u32, bytes)
        .expect("there is a value for each pixel")
}

/// The means of blocks of pixels, taken on the array's own device, as `[rows, columns, channels]`.
fn shrunk(pixels: &Array, budget: usize) -> Array {
    let [height, width] = [0, 1].map(|axis| pixels.dims()[axis]);
    let channels = pixels.dims().get(2).copied().unwrap_or(1);
    let sides = |factor: usize| {
        [height, width].map(|size| size.div_ceil(factor.max(size.div_ceil(MAX_SIDE)).min(size)))
    };
    let fits = |[rows, columns]: &[usize; 2]| rows * columns <= budget;
    let [rows, columns] = (1..).map(sides).find(fits).expect("one pixel fits");
    let tall = height.div_ceil(rows);
    let wide = width.div_ceil(columns);
    let padding = [
        (0, rows * tall - height),
        (0, columns * wide - width),
        (0, 0),
    ];
    let floats = pixels
        .astype(pixels.dtype().inexact())
        .reshape((height, width, channels));
    let blocks = floats
        .pad_widths(&padding, f64::NAN)
        .reshape((rows, tall, columns, wide, channels));
    blocks.nanmean_axis([1, 3])
}

/// Spans in order, with those closer than `gap` joined, and none shorter than it.
pub(super) fn merge_spans(spans: &[[f64; 2]], gap: f64) -> Vec<[f64; 2]> {
    let mut merged: Vec<[f64; 2]> = Vec::new();
    for &[start, end] in spans {
        match merged.last_mut() {
            Some(last) if start - last[1] < gap => last[1] = last[1].max(end),
            _ => merged.push([start, end.max(start + gap)]),
        }
    }
    merged
}
