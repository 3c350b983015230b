//! Turns a series into the few kinds of mark that are drawn, at shares of the panel's width and height.

use super::axis::{Axis, AxisStyle, round_values};
use super::colours::ColourMap;
use super::panel::{Contours, Image, Point, Series, Shape};
use super::{contour, thin};
use crate::array::Array;
use image::RgbaImage;
use image::imageops::{flip_horizontal_in_place, flip_vertical_in_place};
use plotters::style::{Color, RGBAColor, RGBColor};

/// What a whole figure may draw one by one, to stay under 1 MB.
const LINE_POINTS: usize = 12_000;
const SCATTER_POINTS: usize = 4000;
const PIXELS: usize = 160_000;
/// The most cells along a side of a picture of dense points.
const DENSITY_CELLS: u32 = 600;
const USUAL_LEVELS: usize = 10;
/// In pixels.
const MARKER_SIZE: f64 = 6.0;
const HALF_CAP: f64 = 3.0;
const ARROW_HEAD: f64 = 6.0;

pub(super) enum Mark {
    Paths {
        paths: Vec<Vec<Point>>,
        pen: Pen,
    },
    Dots {
        dots: Vec<(Point, RGBAColor)>,
        size: f64,
    },
    Polygons(Vec<Vec<Point>>, RGBAColor),
    /// With its top left and bottom right corners.
    Picture(RgbaImage, [Point; 2]),
    Text(Point, String, RGBColor),
}

#[derive(Clone, Copy)]
pub(super) struct Pen {
    pub colour: RGBAColor,
    pub width: f64,
    pub dashes: &'static [f64],
}

/// The colours of a series' values.
pub(super) struct Colouring {
    pub values: Axis,
    map: ColourMap,
    /// For contours. If they are `banded`, a value takes the colour of the middle of its band.
    levels: Vec<f64>,
    is_banded: bool,
}

/// One panel's axes, and what its series may take of the figure's limits.
pub(super) struct Canvas<'a> {
    pub x: &'a Axis,
    pub y: &'a Axis,
    pub pixels: (f64, f64),
    pub series: usize,
    pub panels: usize,
    /// Whether boxes may hide something.
    pub is_shared: bool,
}

impl Colouring {
    pub fn of(series: &Series) -> Option<Self> {
        let range = thin::finite_range(series.shape.values()?);
        let mut style = AxisStyle {
            name: series.scale.name.clone(),
            limits: series.scale.limits,
            ..AxisStyle::default()
        };
        let mut values = Axis::covering(&style, range.into_iter().flatten(), 0.0);
        let (mut levels, mut is_banded) = (Vec::new(), false);
        if let Shape::Contours(contours) = &series.shape {
            levels = contours
                .levels
                .clone()
                .unwrap_or_else(|| round_values(values.low, values.high, USUAL_LEVELS, 0.0));
            is_banded = contours.are_filled;
            if contours.levels.is_some() && levels.len() > 1 {
                style
                    .limits
                    .get_or_insert([levels[0], levels[levels.len() - 1]]);
                values = Axis::covering(&style, std::iter::empty(), 0.0);
            }
        }
        Some(Self {
            values,
            map: series.scale.map,
            levels,
            is_banded,
        })
    }

    pub fn at(&self, mut value: f64) -> [u8; 4] {
        let Axis { low, high, .. } = self.values;
        if self.is_banded && !value.is_nan() {
            let above = self.levels.partition_point(|&level| level <= value);
            let below = above.checked_sub(1).map_or(low, |index| self.levels[index]);
            value = below / 2.0 + self.levels.get(above).unwrap_or(&high) / 2.0;
        }
        // Halves cannot overflow when they are subtracted.
        self.map
            .at((value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0))
    }

    fn colour(&self, value: f64, opacity: f64) -> RGBAColor {
        let [red, green, blue, alpha] = self.at(value);
        RGBAColor(red, green, blue, if alpha == 0 { 0.0 } else { opacity })
    }
}

impl Series {
    pub fn pen(&self, colour: RGBColor) -> Pen {
        let (opacity, width, dashes): (_, _, &[f64]) = match self.shape {
            Shape::Line { .. } => (1.0, 2.0, &[]),
            Shape::Rule(_) => (1.0, 1.25, &[4.0, 3.0]),
            Shape::Points { .. } => (0.85, 0.0, &[]),
            Shape::Band { .. } => (0.25, 0.0, &[]),
            Shape::Boxes(_) => (0.9, 0.0, &[]),
            _ => (1.0, 1.25, &[]),
        };
        let look = &self.look;
        Pen {
            colour: colour.mix(look.opacity.unwrap_or(opacity)),
            width: look.width.unwrap_or(width),
            dashes: look.dashes.unwrap_or(dashes),
        }
    }
}

impl Canvas<'_> {
    /// `places` are the shape's points along the axes.
    pub fn marks(
        &self,
        series: &Series,
        places: &[Point],
        colour: RGBColor,
        colouring: Option<&Colouring>,
    ) -> Vec<Mark> {
        let mut pen = series.pen(colour);
        let size = series.look.marker_size.unwrap_or(MARKER_SIZE);
        let dots = |places: &mut dyn Iterator<Item = &Point>| {
            self.dots(places.map(|&place| (place, pen.colour)), size)
        };
        let is_few = places.len() <= SCATTER_POINTS / self.series;
        match &series.shape {
            Shape::Line { .. } => {
                let pieces = thin::line(places, self.x, self.y, self.line_budget()).into_iter();
                let (lone, paths): (Vec<_>, Vec<_>) = pieces.partition(|piece| piece.len() == 1);
                let marked = if series.look.has_markers && is_few {
                    places
                } else {
                    &lone.concat()
                };
                vec![self.paths(paths, pen), dots(&mut marked.iter())]
            }
            Shape::Points { values, .. } => {
                let values = values.as_ref().map(Array::to_vec::<f64>);
                vec![match values.as_deref().zip(colouring) {
                    Some((values, colouring)) if is_few => self.dots(
                        places
                            .iter()
                            .zip(values)
                            .map(|(&place, &value)| (place, colouring.colour(value, pen.colour.3))),
                        size,
                    ),
                    None if is_few => dots(&mut places.iter()),
                    coloured => self.density(places, colour, coloured),
                }]
            }
            Shape::Errors { .. } => {
                let crosses = places.as_chunks::<5>().0;
                let shown = crosses.iter().step_by(
                    crosses
                        .len()
                        .div_ceil((SCATTER_POINTS / 4 / self.series).max(1))
                        .max(1),
                );
                let bars = shown.clone().flat_map(|&[_, left, right, below, above]| {
                    [
                        self.error_bar(left, right, false),
                        self.error_bar(below, above, true),
                    ]
                });
                vec![
                    Mark::Paths {
                        paths: bars.flatten().collect(),
                        pen,
                    },
                    dots(&mut shown.map(|cross| &cross[0])),
                ]
            }
            Shape::Band { .. } => vec![Mark::Polygons(
                thin::band(places, self.x, self.y, self.line_budget())
                    .into_iter()
                    .map(|outline| self.shares(outline))
                    .collect(),
                pen.colour,
            )],
            Shape::Boxes(_) => {
                if self.is_shared && series.look.opacity.is_none() {
                    pen.colour.3 = 0.7;
                }
                let outline = |&[(left, foot), (right, top)]: &[Point; 2]| {
                    // On a log axis a bar's foot has no place, and stands on the axis.
                    let foot = foot.max(self.y.low);
                    (!(left + right + top).is_nan()).then(|| {
                        self.shares(vec![(left, foot), (left, top), (right, top), (right, foot)])
                    })
                };
                vec![Mark::Polygons(
                    places.as_chunks().0.iter().filter_map(outline).collect(),
                    pen.colour,
                )]
            }
            Shape::Image(image) => self.image(image, colouring).into_iter().collect(),
            Shape::Contours(contours) => {
                let colouring = colouring.expect("contours have values");
                self.contours(
                    contours,
                    places,
                    colouring,
                    pen,
                    series.look.colour.is_none(),
                )
            }
            Shape::Arrows { u, v, .. } => vec![Mark::Paths {
                paths: self.arrows(places, &u.to_vec(), &v.to_vec()),
                pen,
            }],
            Shape::Text(_, text) => places
                .iter()
                .filter(|place| self.holds(place))
                .map(|&place| Mark::Text(self.share(place), text.clone(), colour))
                .collect(),
            Shape::Rule(_) => {
                let ends = match self.share(places[0]) {
                    (x, y) if y.is_nan() => vec![(x, 0.0), (x, 1.0)],
                    (_, y) => vec![(0.0, y), (1.0, y)],
                };
                vec![Mark::Paths {
                    paths: Vec::from_iter((!ends[0].0.is_nan()).then_some(ends)),
                    pen,
                }]
            }
        }
    }

    fn line_budget(&self) -> usize {
        (LINE_POINTS / self.series).clamp(8, 4000)
    }

    fn holds(&self, &(x, y): &Point) -> bool {
        self.x.holds(x) && self.y.holds(y)
    }

    fn share(&self, (x, y): Point) -> Point {
        (self.x.across(x), self.y.across(y))
    }

    fn shares(&self, places: Vec<Point>) -> Vec<Point> {
        places.into_iter().map(|place| self.share(place)).collect()
    }

    fn paths(&self, paths: Vec<Vec<Point>>, pen: Pen) -> Mark {
        Mark::Paths {
            paths: paths.into_iter().map(|path| self.shares(path)).collect(),
            pen,
        }
    }

    fn dots(&self, dots: impl Iterator<Item = (Point, RGBAColor)>, size: f64) -> Mark {
        let inside = dots.filter(|(place, _)| self.holds(place));
        Mark::Dots {
            dots: inside
                .map(|(place, colour)| (self.share(place), colour))
                .collect(),
            size,
        }
    }

    fn density(
        &self,
        places: &[Point],
        colour: RGBColor,
        coloured: Option<(&[f64], &Colouring)>,
    ) -> Mark {
        // Mixed colours do not compress.
        let most =
            DENSITY_CELLS / self.series.isqrt() as u32 / if coloured.is_some() { 2 } else { 1 };
        let cells = [self.pixels.0, self.pixels.1].map(|pixels| (pixels as u32 / 2).clamp(2, most));
        let values = coloured.map(|(values, _)| values);
        let shade = |mean: f64| coloured.map(|(_, colouring)| colouring.at(mean));
        Mark::Picture(
            thin::density(places, values, [self.x, self.y], cells, colour, &shade),
            [(0.0, 1.0), (1.0, 0.0)],
        )
    }

    /// A bar with a cap at each end, as one path.
    fn error_bar(&self, from: Point, to: Point, is_upright: bool) -> Option<Vec<Point>> {
        // On a log axis a bar that reaches below zero runs off the edge.
        let from = if is_upright {
            (from.0, from.1.max(self.y.low - self.y.span()))
        } else {
            (from.0.max(self.x.low - self.x.span()), from.1)
        };
        let cap = if is_upright {
            (HALF_CAP / self.pixels.0, 0.0)
        } else {
            (0.0, HALF_CAP / self.pixels.1)
        };
        let capped = |(x, y): Point| {
            [
                (x, y),
                (x - cap.0, y - cap.1),
                (x + cap.0, y + cap.1),
                (x, y),
            ]
        };
        let is_drawn = from != to && !(from.0 + from.1 + to.0 + to.1).is_nan();
        is_drawn.then(|| [from, to].map(|end| capped(self.share(end))).concat())
    }

    fn image(&self, image: &Image, colouring: Option<&Colouring>) -> Option<Mark> {
        let [left, right, bottom, top] = image.edges();
        let mut pixels = if image.starts_at_bottom {
            image.pixels.flip(0)
        } else {
            image.pixels.clone()
        };
        // Only what shows is drawn, so that a close look has all its detail.
        let mut crop = |axis: usize, [first, last]: [f64; 2], along: &Axis| {
            let size = pixels.dims()[axis] as f64;
            let [a, b] = [along.low, along.high]
                .map(|edge| ((edge - first) / (last - first) * size).clamp(0.0, size));
            let shown = [a.min(b).floor(), a.max(b).ceil()];
            pixels = pixels.along(axis, shown[0] as usize..shown[1] as usize);
            shown.map(|index| along.across(first + (last - first) * index / size))
        };
        let ([top, bottom], [left, right]) = (
            crop(0, [top, bottom], self.y),
            crop(1, [left, right], self.x),
        );
        if pixels.is_empty() {
            return None;
        }
        let mut picture = thin::picture(
            &pixels,
            thin::brightest(&image.pixels),
            &|value| colouring.map_or([0; 4], |colouring| colouring.at(value)),
            PIXELS / self.panels,
        );
        if left > right {
            flip_horizontal_in_place(&mut picture);
        }
        if bottom > top {
            flip_vertical_in_place(&mut picture);
        }
        Some(Mark::Picture(
            picture,
            [
                (left.min(right), top.max(bottom)),
                (left.max(right), top.min(bottom)),
            ],
        ))
    }

    fn contours(
        &self,
        contours: &Contours,
        places: &[Point],
        colouring: &Colouring,
        pen: Pen,
        is_mapped: bool,
    ) -> Vec<Mark> {
        let grid = contour::Grid {
            places: self.shares(places.into()),
            values: contours.z.to_vec(),
            columns: contours.z.dims()[1],
        };
        if contours.are_filled {
            let size =
                [self.pixels.0, self.pixels.1].map(|pixels| (2.0 * pixels).min(1200.0) as u32);
            return vec![Mark::Picture(
                grid.filled(size, &|value| colouring.at(value)),
                [(0.0, 1.0), (1.0, 0.0)],
            )];
        }
        let lines = grid
            .lines(&colouring.levels, 2 * LINE_POINTS / self.series)
            .into_iter()
            .zip(&colouring.levels);
        let colour = |level: f64| {
            if is_mapped {
                colouring.colour(level, pen.colour.3)
            } else {
                pen.colour
            }
        };
        lines
            .map(|(paths, &level)| Mark::Paths {
                paths,
                pen: Pen {
                    colour: colour(level),
                    ..pen
                },
            })
            .collect()
    }

    fn arrows(&self, places: &[Point], u: &[f64], v: &[f64]) -> Vec<Vec<Point>> {
        let (width, height) = self.pixels;
        // In pixels, along the direction that the data has on these axes.
        let scale = |axis: &Axis, pixels: f64| {
            pixels / axis.span() * if axis.is_reversed { -1.0 } else { 1.0 }
        };
        let (across, up) = (scale(self.x, width), scale(self.y, height));
        let arrows = places
            .iter()
            .zip(u.iter().zip(v))
            .filter(|(place, (u, v))| self.holds(place) && u.hypot(**v).is_normal());
        let longest = arrows
            .clone()
            .map(|(_, (u, v))| u.hypot(*v))
            .fold(0.0, f64::max);
        let shown = places.iter().filter(|place| self.holds(place)).count();
        let reach = 0.9 * width.min(height) / (shown as f64).sqrt().max(5.0);
        let arrow = |(&place, (u, v)): (&Point, (&f64, &f64))| {
            let (length, angle) = (reach * u.hypot(*v) / longest, (v * up).atan2(u * across));
            let moved = |(x, y): Point, length: f64, angle: f64| {
                (
                    x + length * angle.cos() / width,
                    y + length * angle.sin() / height,
                )
            };
            let tip = moved(self.share(place), length, angle);
            let barb = |turn: f64| moved(tip, -ARROW_HEAD.min(0.4 * length), angle + turn);
            vec![self.share(place), tip, barb(0.45), tip, barb(-0.45)]
        };
        arrows.map(arrow).collect()
    }
}
