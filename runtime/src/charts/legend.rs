//! Puts the legend in a corner that has no data, or else below the panel.

use super::frame::{LINE_HEIGHT, MARGIN};
use super::marks::{Mark, Pen};
use super::panel::{Point, Series, Shape};
use super::style::{self, LABEL_SIZE};
use super::svg::Place;

/// In pixels: an entry's sample, and that with the gap before its text.
const SAMPLE: f64 = 20.0;
const INDENT: u32 = 26;
const MOST_ENTRIES: usize = 40;

pub(super) struct Entry<'a> {
    pub series: &'a Series,
    pub pen: Pen,
}

pub(super) struct Legend<'a> {
    entries: Vec<(Entry<'a>, String)>,
    /// Of each entry.
    width: u32,
    columns: u32,
    /// Its top left corner within the data's place, in pixels, unless it is below.
    corner: Option<(u32, u32)>,
}

impl<'a> Legend<'a> {
    pub fn new(entries: Vec<Entry<'a>>, marks: &[Mark], inner: Place, panel_width: u32) -> Self {
        let room = panel_width.saturating_sub(INDENT + 3 * MARGIN);
        let named = |entry: Entry<'a>| {
            let text = style::fitted(&entry.series.label, LABEL_SIZE, room);
            (entry, text)
        };
        let entries: Vec<_> = entries.into_iter().take(MOST_ENTRIES).map(named).collect();
        let width = INDENT
            + MARGIN
            + entries
                .iter()
                .map(|(_, text)| style::width(text, LABEL_SIZE))
                .max()
                .unwrap_or(0);
        let height = LINE_HEIGHT * entries.len() as u32;
        let far = inner
            .width
            .checked_sub(width)
            .zip(inner.height.checked_sub(height + MARGIN / 2));
        let corners = far.map(|(right, bottom)| {
            [
                (MARGIN, MARGIN / 2),
                (right, MARGIN / 2),
                (right, bottom),
                (MARGIN, bottom),
                (right / 2, MARGIN / 2),
                (right / 2, bottom),
            ]
        });
        let is_free = |&(left, top): &(u32, u32)| {
            let share = |pixels: u32, margin: f64, whole: u32| {
                (f64::from(pixels) + margin) / f64::from(whole)
            };
            let across = [
                share(left, -3.0, inner.width),
                share(left + width, 0.0, inner.width),
            ];
            let up = [
                1.0 - share(top + height, 3.0, inner.height),
                1.0 - share(top, -3.0, inner.height),
            ];
            !marks.iter().any(|mark| touches(mark, across, up, inner))
        };
        let corner = corners
            .filter(|_| !entries.is_empty())
            .and_then(|corners| corners.into_iter().find(is_free));
        let columns = if corner.is_some() {
            1
        } else {
            (panel_width.saturating_sub(MARGIN) / width)
                .min(entries.len() as u32)
                .max(1)
        };
        Self {
            entries,
            width,
            columns,
            corner,
        }
    }

    /// The height that it needs below the panel.
    pub fn reserved(&self) -> u32 {
        if self.corner.is_some() {
            0
        } else {
            LINE_HEIGHT * (self.entries.len() as u32).div_ceil(self.columns)
        }
    }

    /// Its marks, at shares of the whole panel. `below` is the height of the x axis' labels.
    pub fn marks(
        &self,
        inner: Place,
        below: u32,
        (panel_width, panel_height): (u32, u32),
    ) -> Vec<Mark> {
        let used = self.columns * self.width;
        let (left, top) = match self.corner {
            Some((left, top)) => (inner.left + left, inner.top + top),
            None => (
                (inner.left + inner.width / 2)
                    .saturating_sub(used / 2)
                    .min(panel_width.saturating_sub(used)),
                inner.top + inner.height + below + MARGIN / 2,
            ),
        };
        let mut marks = Vec::new();
        for (index, (Entry { series, pen }, text)) in (0..).zip(&self.entries) {
            let start = f64::from(left + index % self.columns * self.width);
            let middle = f64::from(top + index / self.columns * LINE_HEIGHT + LINE_HEIGHT / 2);
            let at = |right: f64, down: f64| {
                (
                    (start + right) / f64::from(panel_width),
                    1.0 - (middle + down) / f64::from(panel_height),
                )
            };
            let path = |ends: [Point; 2]| Mark::Paths {
                paths: vec![ends.into()],
                pen: *pen,
            };
            let dot = Mark::Dots {
                dots: vec![(at(SAMPLE / 2.0, 0.0), pen.colour)],
                size: 6.0,
            };
            match series.shape {
                Shape::Points { .. } => marks.push(dot),
                Shape::Errors { .. } => {
                    marks.extend([path([at(SAMPLE / 2.0, -7.0), at(SAMPLE / 2.0, 7.0)]), dot])
                }
                Shape::Band { .. } | Shape::Boxes(_) | Shape::Image(_) => {
                    marks.push(Mark::Polygons(
                        vec![vec![
                            at(0.0, -5.0),
                            at(SAMPLE, -5.0),
                            at(SAMPLE, 5.0),
                            at(0.0, 5.0),
                        ]],
                        pen.colour,
                    ));
                }
                _ => marks.extend(
                    [path([at(0.0, 0.0), at(SAMPLE, 0.0)])]
                        .into_iter()
                        .chain(series.look.has_markers.then_some(dot)),
                ),
            }
            // Text is written above and to the right of its point.
            marks.push(Mark::Text(
                at(f64::from(INDENT) - 4.0, 9.0),
                text.clone(),
                super::colours::INK,
            ));
        }
        marks
    }
}

/// Whether a mark may reach into a rectangle.
fn touches(mark: &Mark, across: [f64; 2], up: [f64; 2], inner: Place) -> bool {
    let meets = |a: Point, b: Point| {
        a.0.max(b.0) >= across[0]
            && a.0.min(b.0) <= across[1]
            && a.1.max(b.1) >= up[0]
            && a.1.min(b.1) <= up[1]
    };
    // A slanting segment misses if all four corners are on one side of it.
    let crosses = |ends: &[Point]| {
        let (a, b) = (ends[0], ends[1]);
        let sides = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(i, j): (usize, usize)| {
            (b.0 - a.0) * (up[j] - a.1) > (b.1 - a.1) * (across[i] - a.0)
        });
        meets(a, b) && sides != [sides[0]; 4]
    };
    let surrounds = |outline: &[Point]| {
        let passes = |&(a, b): &(&Point, &Point)| {
            (a.0 > across[0]) != (b.0 > across[0])
                && a.1 + (b.1 - a.1) * (across[0] - a.0) / (b.0 - a.0) > up[0]
        };
        outline
            .iter()
            .zip(outline.iter().cycle().skip(1))
            .filter(passes)
            .count()
            % 2
            == 1
    };
    match mark {
        Mark::Paths { paths, .. } => paths.iter().flat_map(|path| path.windows(2)).any(crosses),
        Mark::Dots { dots, .. } => dots.iter().any(|&(dot, _)| meets(dot, dot)),
        Mark::Polygons(outlines, _) => outlines
            .iter()
            .any(|outline| outline.windows(2).any(crosses) || surrounds(outline)),
        Mark::Picture(picture, [first, last]) => picture.enumerate_pixels().any(|(x, y, pixel)| {
            let place = (
                first.0 + (last.0 - first.0) * f64::from(x) / f64::from(picture.width()),
                first.1 + (last.1 - first.1) * f64::from(y) / f64::from(picture.height()),
            );
            pixel[3] > 0
                && meets(
                    place,
                    (
                        place.0 + (last.0 - first.0) / f64::from(picture.width()),
                        place.1 + (last.1 - first.1) / f64::from(picture.height()),
                    ),
                )
        }),
        &Mark::Text(place, ref text, _) => {
            let (width, height) = (
                f64::from(style::width(text, LABEL_SIZE)) / f64::from(inner.width),
                f64::from(LINE_HEIGHT) / f64::from(inner.height),
            );
            meets(
                (place.0 - width, place.1),
                (place.0 + width, place.1 + height),
            )
        }
    }
}
