//! What one chart holds.

use super::axis::AxisStyle;
use super::colours::ColourMap;
use crate::array::Array;

pub(super) type Point = (f64, f64);

#[derive(Clone, Default)]
pub(super) struct Panel {
    pub title: String,
    pub x: AxisStyle,
    pub y: AxisStyle,
    pub series: Vec<Series>,
}

#[derive(Clone)]
pub(super) struct Series {
    pub label: String,
    pub shape: Shape,
}

#[derive(Clone)]
pub(super) enum Shape {
    Line {
        x: Array,
        y: Array,
        markers: bool,
    },
    Points {
        x: Array,
        y: Array,
    },
    /// Each is left, right, bottom and top.
    Boxes(Vec<[f64; 4]>),
    Image(Image),
}

#[derive(Clone)]
pub(super) struct Image {
    pub pixels: Array,
    pub map: ColourMap,
    pub limits: Option<[f64; 2]>,
}

impl Panel {
    /// Each series' points as places along these axes. Boxes give two corners each.
    pub fn places(&self, x: &AxisStyle, y: &AxisStyle) -> Vec<Vec<Point>> {
        let place = |point: Point| (x.place(point.0), y.place(point.1));
        let places = |series: &Series| series.shape.points().into_iter().map(place).collect();
        self.series.iter().map(places).collect()
    }
}

impl Shape {
    fn points(&self) -> Vec<Point> {
        let corners = |&[left, right, bottom, top]: &[f64; 4]| [(left, bottom), (right, top)];
        match self {
            Self::Line { x, y, .. } | Self::Points { x, y } => {
                std::iter::zip(x.to_vec(), y.to_vec()).collect()
            }
            Self::Boxes(boxes) => boxes.iter().flat_map(corners).collect(),
            Self::Image(_) => Vec::new(),
        }
    }
}
