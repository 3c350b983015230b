//! Draws panels with plotters, on any of its back ends.

use super::axis::{Axis, AxisStyle};
use super::colours::{self, ColourMap, INK};
use super::frame::{self, Chart, Drawn, MARGIN};
use super::panel::{Image, Panel, Point, Shape};
use super::style::{LABEL_SIZE, font, register_fonts, shortened};
use super::thin;
use image::RgbaImage;
use plotters::coord::Shift;
use plotters::prelude::*;
use std::ops::Range;

/// What a whole figure may draw one by one, to stay under 1 MB.
const LINE_POINTS: usize = 12_000;
const SCATTER_POINTS: usize = 4000;
const PIXELS: usize = 160_000;
/// The most cells along a side of a picture of dense points.
const DENSITY_CELLS: u32 = 600;
/// The share of each axis that counts as a corner, for placing the legend.
const CORNER: f64 = 0.3;

/// A picture, and the pixels that it covers. plotters would write one into SVG pixel by pixel.
pub(super) struct Raster {
    pub across: Range<i32>,
    pub down: Range<i32>,
    pub picture: RgbaImage,
}

/// One panel's plotting area, while its series are drawn.
struct Canvas<'a, 'b, B: DrawingBackend> {
    chart: Chart<'a, B>,
    x: &'b Axis,
    y: &'b Axis,
    /// The number of series that share the figure's limits.
    sharers: usize,
    rasters: &'b mut Vec<Raster>,
}

/// Draws panels side by side, and returns the pictures that go with them.
pub(super) fn figure<B: DrawingBackend>(
    panels: &[Panel],
    root: DrawingArea<B, Shift>,
) -> Vec<Raster> {
    register_fonts();
    let mut rasters = Vec::new();
    let series: usize = panels.iter().map(|panel| panel.series.len()).sum();
    let mut draw_all = || {
        for (panel, area) in panels.iter().zip(root.split_evenly((1, panels.len()))) {
            match panel.series.first().map(|series| &series.shape) {
                Some(Shape::Image(image)) => {
                    image_panel(panel, &area, image, PIXELS / panels.len(), &mut rasters)?
                }
                _ => graph_panel(panel, &area, series.max(1), &mut rasters)?,
            }
        }
        root.present()
    };
    draw_all().unwrap_or_else(|error| panic!("plot: {error}"));
    rasters
}

fn graph_panel<B: DrawingBackend>(
    panel: &Panel,
    area: &DrawingArea<B, Shift>,
    sharers: usize,
    rasters: &mut Vec<Raster>,
) -> Drawn<B> {
    let places = panel.places(&panel.x, &panel.y);
    let points = places.iter().flatten();
    let x = &Axis::covering(&panel.x, points.clone().map(|point| point.0), 0.03);
    let shown = points.filter(|point| x.holds(point.0));
    let y = &Axis::covering(&panel.y, shown.map(|point| point.1), 0.06);
    let chart = frame::draw(panel, area, x, y, true)?;
    let mut canvas = Canvas {
        chart,
        x,
        y,
        sharers,
        rasters,
    };
    canvas.draw_series(panel, &places)
}

fn image_panel<B: DrawingBackend>(
    panel: &Panel,
    area: &DrawingArea<B, Shift>,
    image: &Image,
    budget: usize,
    rasters: &mut Vec<Raster>,
) -> Drawn<B> {
    let Image {
        pixels,
        map,
        limits,
    } = image;
    let x = &pixel_axis(&panel.x, pixels.dims()[1]);
    let y = &Axis {
        is_reversed: true,
        ..pixel_axis(&panel.y, pixels.dims()[0])
    };
    let value_style = AxisStyle {
        limits: *limits,
        ..AxisStyle::default()
    };
    let values = Axis::covering(
        &value_style,
        thin::finite_range(pixels).into_iter().flatten(),
        0.0,
    );
    let bar_width = if pixels.ndim() == 2 {
        18 + frame::label_width(&values)
    } else {
        0
    };

    // Pixels stay square, unless that would leave a sliver.
    let (width, height) = area.dim_in_pixel();
    let [beside, above] = frame::surround(panel, y);
    let room_across = f64::from(width.saturating_sub(beside + bar_width).max(20));
    let room_down = f64::from(height.saturating_sub(above).max(20));
    let aspect = (x.span() / y.span()).clamp(0.25, 6.0);
    let used_across = room_across.min(room_down * aspect) as u32 + beside;
    let used_down = room_down.min(room_across / aspect) as u32 + above;

    let used = area.clone().shrink((0, 0), (used_across, used_down));
    let chart = frame::draw(panel, &used, x, y, false)?;
    let (_, down) = chart.plotting_area().get_pixel_range();
    let sharers = panel.series.len();
    let mut canvas = Canvas {
        chart,
        x,
        y,
        sharers,
        rasters,
    };
    if !pixels.is_empty() {
        canvas.cover_with(thin::picture(
            pixels,
            *map,
            [values.low, values.high],
            budget,
        ));
    }
    canvas.draw_series(panel, &panel.places(&x.style, &y.style))?;

    if bar_width > 0 {
        let top = (down.start - area.get_base_pixel().1) as u32;
        let side = area
            .clone()
            .shrink((used_across - MARGIN, top), (bar_width, down.len() as u32));
        rasters.push(colour_bar(&side, values, *map)?);
    }
    Ok(())
}

/// An axis with a whole number at the middle of each pixel.
fn pixel_axis(style: &AxisStyle, size: usize) -> Axis {
    let plain = AxisStyle {
        name: style.name.clone(),
        ..AxisStyle::default()
    };
    Axis::covering(&plain, [-0.5, size.max(1) as f64 - 0.5].into_iter(), 0.0)
}

fn colour_bar<B: DrawingBackend>(
    area: &DrawingArea<B, Shift>,
    values: Axis,
    map: ColourMap,
) -> Drawn<B, Raster> {
    const WIDTH: u32 = 16;
    let mut bar = ChartBuilder::on(area)
        .right_y_label_area_size(area.dim_in_pixel().0.saturating_sub(WIDTH))
        .build_cartesian_2d(0.0..1.0, values)?;
    bar.configure_mesh()
        .disable_mesh()
        .y_labels(6)
        .label_style(font(LABEL_SIZE))
        .axis_style(INK)
        .draw()?;
    let (across, down) = bar.plotting_area().get_pixel_range();
    let picture = RgbaImage::from_fn(1, 256, |_, row| map.at(1.0 - f64::from(row) / 255.0).into());
    Ok(Raster {
        across,
        down,
        picture,
    })
}

impl<'a, B: DrawingBackend + 'a> Canvas<'a, '_, B> {
    fn draw_series(&mut self, panel: &Panel, places: &[Vec<Point>]) -> Drawn<B> {
        for (index, (series, points)) in panel.series.iter().zip(places).enumerate() {
            let colour = colours::series(index);
            let is_few = points.len() <= SCATTER_POINTS / self.sharers;
            match &series.shape {
                Shape::Line { markers, .. } => self.line(points, *markers && is_few, colour)?,
                Shape::Points { .. } if is_few => self.dots(points, colour)?,
                Shape::Points { .. } => self.density(points, colour),
                Shape::Boxes(_) => {
                    let opacity = if places.len() > 1 { 0.7 } else { 0.9 };
                    self.boxes(points, colour.mix(opacity))?;
                }
                Shape::Image(_) => {}
            }
            if !series.label.is_empty() {
                self.add_to_legend(&series.label, colour)?;
            }
        }
        if panel.series.iter().any(|series| !series.label.is_empty()) {
            let corner = self.emptiest_corner(places);
            self.chart
                .configure_series_labels()
                .position(corner)
                .label_font(font(LABEL_SIZE))
                .legend_area_size(22)
                .draw()?;
        }
        Ok(())
    }

    fn line(&mut self, points: &[Point], has_markers: bool, colour: RGBColor) -> Drawn<B> {
        let budget = (LINE_POINTS / self.sharers).clamp(8, 4000);
        let pieces = thin::line(points, self.x, self.y, budget).into_iter();
        let (lone, paths): (Vec<_>, Vec<_>) = pieces.partition(|piece| piece.len() == 1);
        let path = |piece| PathElement::new(piece, colour.stroke_width(2));
        self.chart.draw_series(paths.into_iter().map(path))?;
        if has_markers {
            self.dots(points, colour)
        } else {
            self.dots(&lone.concat(), colour)
        }
    }

    fn dots(&mut self, points: &[Point], colour: RGBColor) -> Drawn<B> {
        let inside = points
            .iter()
            .filter(|(x, y)| self.x.holds(*x) && self.y.holds(*y));
        let dot = |&point: &Point| Circle::new(point, 3, colour.mix(0.85).filled());
        self.chart.draw_series(inside.map(dot))?;
        Ok(())
    }

    fn density(&mut self, points: &[Point], colour: RGBColor) {
        let (across, down) = self.chart.plotting_area().get_pixel_range();
        let most = DENSITY_CELLS / self.sharers.isqrt() as u32;
        let cells = [across, down].map(|pixels| (pixels.len() as u32 / 2).clamp(2, most));
        self.cover_with(thin::density(points, self.x, self.y, cells, colour));
    }

    fn boxes(&mut self, corners: &[Point], colour: RGBAColor) -> Drawn<B> {
        let as_box = |&[(left, foot), (right, top)]: &[Point; 2]| {
            // On a log axis a bar's foot has no place, and stands on the axis.
            let corners = [(left, foot.max(self.y.low)), (right, top)];
            let has_place = !(left + right + top).is_nan();
            has_place.then(|| Rectangle::new(corners, colour.filled()))
        };
        self.chart
            .draw_series(corners.as_chunks().0.iter().filter_map(as_box))?;
        Ok(())
    }

    fn cover_with(&mut self, picture: RgbaImage) {
        let (across, down) = self.chart.plotting_area().get_pixel_range();
        self.rasters.push(Raster {
            across,
            down,
            picture,
        });
    }

    fn add_to_legend(&mut self, label: &str, colour: RGBColor) -> Drawn<B> {
        let swatch = move |(x, y): (i32, i32)| {
            Rectangle::new([(x, y - 3), (x + 16, y + 3)], colour.filled())
        };
        let entry = self
            .chart
            .draw_series(std::iter::empty::<Circle<Point, i32>>())?;
        entry.label(shortened(label, 60)).legend(swatch);
        Ok(())
    }

    fn emptiest_corner(&self, places: &[Vec<Point>]) -> SeriesLabelPosition {
        use SeriesLabelPosition::{LowerLeft, LowerRight, UpperLeft, UpperRight};
        let is_near = |share: f64, is_far_end: bool| {
            if is_far_end {
                share > 1.0 - CORNER
            } else {
                share < CORNER
            }
        };
        let points_near = |is_right: bool, is_top: bool| {
            let is_in_corner = |&&(x, y): &&Point| {
                is_near(self.x.share(x), is_right) && is_near(self.y.share(y), is_top)
            };
            places.iter().flatten().filter(is_in_corner).count()
        };
        let corners = [
            (UpperLeft, points_near(false, true)),
            (UpperRight, points_near(true, true)),
            (LowerRight, points_near(true, false)),
            (LowerLeft, points_near(false, false)),
        ];
        let emptiest = corners.into_iter().min_by_key(|(_, points)| *points);
        emptiest.map_or(UpperLeft, |(corner, _)| corner)
    }
}
