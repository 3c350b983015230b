//! Reduces data to what a chart's pixels can show, which keeps its output small.

use super::axis::Axis;
use super::colours::ColourMap;
use crate::dtype::Kind;
use crate::{Array, DType, where_};
use image::RgbaImage;
use plotters::style::RGBColor;

pub(super) type Point = (f64, f64);

/// The smallest and largest finite values.
pub(super) fn finite_range(values: &Array) -> Option<[f64; 2]> {
    let finite = where_(values.isfinite(), values.astype(DType::F64), f64::NAN);
    (!values.is_empty())
        .then(|| [finite.nanmin().item(), finite.nanmax().item()])
        .filter(|range: &[f64; 2]| range[0].is_finite())
}

/// The visible pieces of a line, in at most about `budget` points. Each run of points keeps its extremes.
pub(super) fn line(points: &[Point], x: &Axis, y: &Axis, budget: usize) -> Vec<Vec<Point>> {
    let is_drawn = |point: &Point| !point.0.is_nan() && !point.1.is_nan();
    let is_inside = |point: &Point| (x.low..=x.high).contains(&point.0);
    let visible = match (
        points.iter().position(is_inside),
        points.iter().rposition(is_inside),
    ) {
        (Some(first), Some(last)) => &points[first.saturating_sub(1)..points.len().min(last + 2)],
        _ => points,
    };
    let mut kept = Vec::new();
    for run in visible.chunks(if visible.len() <= budget {
        1
    } else {
        visible.len().div_ceil(budget / 4)
    }) {
        let extreme = |key: fn(&Point) -> f64| {
            (0..run.len())
                .filter(|&i| is_drawn(&run[i]))
                .min_by(|&i, &j| key(&run[i]).total_cmp(&key(&run[j])))
        };
        let mut chosen = [
            extreme(|p| p.0),
            extreme(|p| -p.0),
            extreme(|p| p.1),
            extreme(|p| -p.1),
        ]
        .to_vec();
        chosen.sort();
        chosen.dedup();
        kept.extend(chosen.into_iter().map(|index| index.map(|i| run[i])));
    }
    let mut pieces: Vec<Vec<Point>> = Vec::new();
    for run in kept
        .split(Option::is_none)
        .map(|run| run.iter().flatten().copied().collect::<Vec<_>>())
    {
        // A point with no neighbours is a segment of no length.
        let segments = run.iter().zip(run.iter().skip(usize::from(run.len() > 1)));
        for (from, to) in segments.filter_map(|(&from, &to)| clip(from, to, x, y)) {
            match pieces.last_mut() {
                Some(piece) if piece.last() == Some(&from) => piece.push(to),
                _ => pieces.push(if from == to {
                    vec![from]
                } else {
                    vec![from, to]
                }),
            }
        }
    }
    pieces
}

/// The part of a segment that lies within both axes.
fn clip(from: Point, to: Point, x: &Axis, y: &Axis) -> Option<(Point, Point)> {
    let (mut enter, mut leave) = (0f64, 1f64);
    for (start, end, axis) in [(from.0, to.0, x), (from.1, to.1, y)] {
        if start.max(end) < axis.low || start.min(end) > axis.high {
            return None;
        }
        if start != end {
            let [a, b] = [axis.low, axis.high].map(|edge| (edge - start) / (end - start));
            (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
        }
    }
    let at = |t: f64| {
        if t == 1.0 {
            to
        } else {
            (from.0 + (to.0 - from.0) * t, from.1 + (to.1 - from.1) * t)
        }
    };
    (enter <= leave).then(|| (at(enter), at(leave)))
}

/// Many points as a picture, more opaque where they are dense.
pub(super) fn density(
    points: &[Point],
    x: &Axis,
    y: &Axis,
    (width, height): (u32, u32),
    colour: RGBColor,
) -> RgbaImage {
    let mut counts = vec![0u32; (width * height) as usize];
    for (across, up) in points
        .iter()
        .map(|point| (x.share(point.0), y.share(point.1)))
    {
        if (0.0..=1.0).contains(&across) && (0.0..=1.0).contains(&up) {
            let (column, row) = (
                (across * f64::from(width - 1)).round() as u32,
                ((1.0 - up) * f64::from(height - 1)).round() as u32,
            );
            counts[(row * width + column) as usize] += 1;
        }
    }
    let most = f64::from(counts.iter().copied().fold(2, u32::max)).ln();
    RgbaImage::from_fn(width, height, |column, row| {
        match counts[(row * width + column) as usize] {
            0 => [0; 4].into(),
            // Few levels compress well.
            count => [
                colour.0,
                colour.1,
                colour.2,
                135 + 20 * (6.0 * f64::from(count).ln() / most) as u8,
            ]
            .into(),
        }
    })
}

/// An array as a picture of at most `budget` pixels, averaged on its own device.
pub(super) fn picture(
    pixels: &Array,
    map: ColourMap,
    [low, high]: [f64; 2],
    budget: usize,
) -> RgbaImage {
    let (height, width, channels) = (
        pixels.dims()[0],
        pixels.dims()[1],
        pixels.dims().get(2).copied().unwrap_or(1),
    );
    let shrunk =
        |size: usize, factor: usize| size.div_ceil(factor.max(size.div_ceil(1200)).min(size));
    let factor = (1..)
        .find(|&factor| shrunk(height, factor) * shrunk(width, factor) <= budget)
        .expect("one pixel fits");
    let (rows, columns) = (shrunk(height, factor), shrunk(width, factor));
    let (tall, wide) = (height.div_ceil(rows), width.div_ceil(columns));
    let padded = pixels
        .astype(pixels.dtype().inexact())
        .reshape((height, width, channels))
        .pad_widths(
            &[
                (0, rows * tall - height),
                (0, columns * wide - width),
                (0, 0),
            ],
            f64::NAN,
        );
    let values = padded
        .reshape((rows, tall, columns, wide, channels))
        .nanmean_axis([1, 3])
        .to_vec::<f64>();
    let scale = if pixels.dtype().kind() == Kind::Int {
        1.0
    } else {
        255.0
    };
    RgbaImage::from_fn(columns as u32, rows as u32, |column, row| {
        match &values[(row as usize * columns + column as usize) * channels..][..channels] {
            [value] => map
                .at((value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0))
                .into(),
            colour if colour.iter().any(|channel| channel.is_nan()) => [0; 4].into(),
            colour => std::array::from_fn(|i| {
                colour
                    .get(i)
                    .map_or(255, |channel| (channel * scale).round() as u8)
            })
            .into(),
        }
    })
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
