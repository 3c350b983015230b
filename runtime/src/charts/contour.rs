//! Finds where values on a grid are level, by marching squares.

use super::panel::Point;
use image::RgbaImage;
use rustc_hash::FxHashMap;

/// The two neighbours of the grid between which a line crosses.
type Edge = (usize, usize);

pub(super) struct Grid {
    /// As shares of the panel, row by row.
    pub places: Vec<Point>,
    pub values: Vec<f64>,
    pub columns: usize,
}

impl Grid {
    /// The lines of each level. The grid is thinned until they have about `budget` points in all.
    pub fn lines(&self, levels: &[f64], budget: usize) -> Vec<Vec<Vec<Point>>> {
        let mut step = 1;
        loop {
            let segments: Vec<_> = levels
                .iter()
                .map(|&level| self.segments(level, step))
                .collect();
            let count: usize = segments.iter().map(Vec::len).sum();
            // Each line costs as much as several of its points.
            let lines = (count <= budget)
                .then(|| Vec::from_iter(segments.iter().map(|segments| joined(segments))));
            match lines {
                Some(lines)
                    if count + 8 * lines.iter().map(Vec::len).sum::<usize>() <= budget
                        || step >= self.columns =>
                {
                    let placed = |(lines, &level): (Vec<Vec<Edge>>, _)| {
                        lines
                            .into_iter()
                            .map(|line| {
                                line.into_iter()
                                    .map(|edge| self.crossing(edge, level))
                                    .collect()
                            })
                            .collect()
                    };
                    return lines.into_iter().zip(levels).map(placed).collect();
                }
                _ => step += step.div_ceil(2),
            }
        }
    }

    fn segments(&self, level: f64, step: usize) -> Vec<[Edge; 2]> {
        let (rows, columns) = (self.values.len() / self.columns, self.columns);
        let mut segments = Vec::new();
        for top in (0..rows.saturating_sub(step)).step_by(step) {
            for first in (top * columns..(top + 1) * columns - step.min(columns)).step_by(step) {
                let corners = [
                    first,
                    first + step,
                    first + step * (columns + 1),
                    first + step * columns,
                ];
                let is_drawn = |&corner: &usize| {
                    (self.values[corner] + self.places[corner].0 + self.places[corner].1)
                        .is_finite()
                };
                let is_above = corners.map(|corner| self.values[corner] > level);
                if is_above == [is_above[0]; 4] || !corners.iter().all(is_drawn) {
                    continue;
                }
                let crossed = (0..4).filter(|&side| is_above[side] != is_above[(side + 1) % 4]);
                let edge = |side: usize| {
                    (
                        corners[side].min(corners[(side + 1) % 4]),
                        corners[side].max(corners[(side + 1) % 4]),
                    )
                };
                let mut edges: Vec<Edge> = crossed.map(edge).collect();
                // At a saddle, the middle decides which corners are joined.
                let middle = corners
                    .iter()
                    .map(|&corner| self.values[corner] / 4.0)
                    .sum::<f64>();
                if (middle > level) != is_above[0] {
                    edges.rotate_right(1);
                }
                segments.extend(edges.as_chunks::<2>().0);
            }
        }
        segments
    }

    fn crossing(&self, (from, to): Edge, level: f64) -> Point {
        let share = (level - self.values[from]) / (self.values[to] - self.values[from]);
        let [(x, y), (to_x, to_y)] = [self.places[from], self.places[to]];
        (x + (to_x - x) * share, y + (to_y - y) * share)
    }

    /// The whole panel, with the colour of each pixel's interpolated value. The grid is rectangular.
    pub fn filled(&self, [width, height]: [u32; 2], colour: &dyn Fn(f64) -> [u8; 4]) -> RgbaImage {
        // For each pixel along an axis, the line of the grid before it and how far on it is.
        let locate = |lines: Vec<f64>, pixels: u32| {
            let of_pixel = |pixel: u32| {
                let place = (f64::from(pixel) + 0.5) / f64::from(pixels);
                let shares = lines
                    .windows(2)
                    .map(|pair| (place - pair[0]) / (pair[1] - pair[0]));
                shares
                    .enumerate()
                    .find(|(_, share)| (0.0..=1.0).contains(share))
            };
            (0..pixels).map(of_pixel).collect::<Vec<_>>()
        };
        let across = locate(
            self.places[..self.columns]
                .iter()
                .map(|place| place.0)
                .collect(),
            width,
        );
        let down = locate(
            self.places
                .iter()
                .step_by(self.columns)
                .map(|place| 1.0 - place.1)
                .collect(),
            height,
        );
        let mix = |from: f64, to: f64, share: f64| from + (to - from) * share;
        RgbaImage::from_fn(width, height, |x, y| {
            let value =
                across[x as usize]
                    .zip(down[y as usize])
                    .map(|((column, right), (row, lower))| {
                        let along = |row: usize| {
                            mix(
                                self.values[row * self.columns + column],
                                self.values[row * self.columns + column + 1],
                                right,
                            )
                        };
                        mix(along(row), along(row + 1), lower)
                    });
            colour(value.unwrap_or(f64::NAN)).into()
        })
    }
}

/// Segments that share an edge, as lines.
fn joined(segments: &[[Edge; 2]]) -> Vec<Vec<Edge>> {
    let mut at_edge: FxHashMap<Edge, Vec<usize>> = FxHashMap::default();
    for (index, ends) in segments.iter().enumerate() {
        ends.iter()
            .for_each(|&edge| at_edge.entry(edge).or_default().push(index));
    }
    let mut is_used = vec![false; segments.len()];
    let mut lines = Vec::new();
    for (first, ends) in segments.iter().enumerate() {
        if std::mem::replace(&mut is_used[first], true) {
            continue;
        }
        let mut line = ends.to_vec();
        for _end in 0..2 {
            while let Some(&next) = at_edge[&line[line.len() - 1]]
                .iter()
                .find(|&&next| !is_used[next])
            {
                is_used[next] = true;
                line.push(segments[next][usize::from(segments[next][0] == line[line.len() - 1])]);
            }
            line.reverse();
        }
        lines.push(line);
    }
    lines
}
