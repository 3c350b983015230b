//! What one chart holds.

use super::axis::AxisStyle;
use super::colours::ColourMap;
use crate::array::Array;
use plotters::style::RGBColor;

pub(super) type Point = (f64, f64);

#[derive(Clone, Default)]
pub(super) struct Panel {
    pub title: String,
    pub x: AxisStyle,
    pub y: AxisStyle,
    pub series: Vec<Series>,
    /// Unless it is set, only a panel with no image has a grid, and only one with an image has equal units.
    pub has_grid: Option<bool>,
    pub has_equal_units: Option<bool>,
}

#[derive(Clone)]
pub(super) struct Series {
    pub label: String,
    pub shape: Shape,
    pub look: Look,
    pub scale: Scale,
}

/// What is not set follows from the shape.
#[derive(Clone, Default)]
pub(super) struct Look {
    pub colour: Option<RGBColor>,
    pub opacity: Option<f64>,
    /// In pixels.
    pub width: Option<f64>,
    pub marker_size: Option<f64>,
    /// The lengths of dashes and gaps, in widths of the line.
    pub dashes: Option<&'static [f64]>,
    pub has_markers: bool,
}

/// How values become colours.
#[derive(Clone, Default)]
pub(super) struct Scale {
    pub map: ColourMap,
    pub limits: Option<[f64; 2]>,
    pub name: String,
}

#[derive(Clone)]
pub(super) enum Shape {
    Line {
        x: Array,
        y: Array,
    },
    Points {
        x: Array,
        y: Array,
        values: Option<Array>,
    },
    /// Each error is the distances below and above.
    Errors {
        x: Array,
        y: Array,
        of_x: [Array; 2],
        of_y: [Array; 2],
    },
    Band {
        x: Array,
        low: Array,
        high: Array,
    },
    /// Each is left, right, bottom and top.
    Boxes(Vec<[f64; 4]>),
    Image(Image),
    Contours(Contours),
    Arrows {
        x: Array,
        y: Array,
        u: Array,
        v: Array,
    },
    Text(Point, String),
    /// A line across the panel. It has NaN for the axis that it runs along.
    Rule(Point),
}

#[derive(Clone)]
pub(super) struct Image {
    pub pixels: Array,
    /// Left, right, bottom and top.
    pub extent: Option<[f64; 4]>,
    pub starts_at_bottom: bool,
}

#[derive(Clone)]
pub(super) struct Contours {
    /// All of one shape.
    pub x: Array,
    pub y: Array,
    pub z: Array,
    pub levels: Option<Vec<f64>>,
    pub are_filled: bool,
}

impl Panel {
    pub fn image(&self) -> Option<&Image> {
        match &self.series.first()?.shape {
            Shape::Image(image) => Some(image),
            _ => None,
        }
    }
}

impl Image {
    pub fn edges(&self) -> [f64; 4] {
        let [height, width] = [0, 1].map(|axis| self.pixels.dims()[axis].max(1) as f64 - 0.5);
        let [bottom, top] = if self.starts_at_bottom {
            [-0.5, height]
        } else {
            [height, -0.5]
        };
        self.extent.unwrap_or([-0.5, width, bottom, top])
    }
}

impl Shape {
    /// The points that the axes must cover. An error bar gives five, and a box or a step of a band two.
    pub fn points(&self) -> Vec<Point> {
        let pairs = |x: &Array, y: &Array| {
            std::iter::zip(x.to_vec::<f64>(), y.to_vec::<f64>()).collect::<Vec<_>>()
        };
        let corners = |&[left, right, bottom, top]: &[f64; 4]| [(left, bottom), (right, top)];
        match self {
            Self::Line { x, y }
            | Self::Points { x, y, .. }
            | Self::Arrows { x, y, .. }
            | Self::Contours(Contours { x, y, .. }) => pairs(x, y),
            Self::Errors { x, y, of_x, of_y } => {
                let errors = pairs(&of_x[0], &of_x[1])
                    .into_iter()
                    .zip(pairs(&of_y[0], &of_y[1]));
                let cross = |((x, y), ((left, right), (below, above)))| {
                    [
                        (x, y),
                        (x - left, y),
                        (x + right, y),
                        (x, y - below),
                        (x, y + above),
                    ]
                };
                pairs(x, y)
                    .into_iter()
                    .zip(errors)
                    .flat_map(cross)
                    .collect()
            }
            Self::Band { x, low, high } => pairs(x, low)
                .into_iter()
                .zip(pairs(x, high))
                .flat_map(<[Point; 2]>::from)
                .collect(),
            Self::Boxes(boxes) => boxes.iter().flat_map(corners).collect(),
            Self::Image(image) => corners(&image.edges()).into(),
            Self::Text(point, _) | Self::Rule(point) => vec![*point],
        }
    }

    /// The values that go through a colour map.
    pub fn values(&self) -> Option<&Array> {
        match self {
            Self::Points { values, .. } => values.as_ref(),
            Self::Image(image) => Some(&image.pixels).filter(|pixels| pixels.ndim() == 2),
            Self::Contours(contours) => Some(&contours.z),
            _ => None,
        }
    }
}
