//! Reduces data to what a chart's pixels can show, which keeps its output small.

use super::axis::Axis;
use super::colours::ColourMap;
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

/// Many points as a picture, more opaque where they are dense.
pub(super) fn density(
    points: &[Point],
    x: &Axis,
    y: &Axis,
    [width, height]: [u32; 2],
    colour: RGBColor,
) -> RgbaImage {
    let mut counts = vec![0u32; (width * height) as usize];
    for point in points
        .iter()
        .filter(|point| x.holds(point.0) && y.holds(point.1))
    {
        let column = (x.share(point.0) * f64::from(width - 1)).round() as u32;
        let row = ((1.0 - y.share(point.1)) * f64::from(height - 1)).round() as u32;
        counts[(row * width + column) as usize] += 1;
    }
    let most = f64::from(counts.iter().copied().fold(2, u32::max));
    let pixel = |count: u32| {
        if count == 0 {
            return TRANSPARENT;
        }
        // Few levels compress well.
        let level = (6.0 * f64::from(count).ln() / most.ln()) as u8;
        [colour.0, colour.1, colour.2, 135 + 20 * level]
    };
    RgbaImage::from_fn(width, height, |column, row| {
        pixel(counts[(row * width + column) as usize]).into()
    })
}

/// An array as a picture of at most `budget` pixels.
pub(super) fn picture(
    pixels: &Array,
    map: ColourMap,
    [low, high]: [f64; 2],
    budget: usize,
) -> RgbaImage {
    let small = shrunk(pixels, budget);
    let [rows, columns, channels] = [0, 1, 2].map(|axis| small.dims()[axis]);
    let values = small.to_vec::<f64>();
    let scale = if pixels.dtype().kind() == Kind::Int {
        1.0
    } else {
        255.0
    };
    let pixel = |values: &[f64]| match values {
        // Halves cannot overflow when they are subtracted.
        [value] => map.at((value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0)),
        _ if values.iter().any(|value| value.is_nan()) => TRANSPARENT,
        _ => std::array::from_fn(|i| {
            values
                .get(i)
                .map_or(u8::MAX, |value| (value * scale).round() as u8)
        }),
    };
    let bytes = values.chunks(channels).flat_map(pixel).collect();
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
