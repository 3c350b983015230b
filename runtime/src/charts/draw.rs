//! Draws a chart with plotters, as SVG or as a bitmap.

use super::axis::{Axis, AxisStyle, Labels};
use super::colours::{self, ColourMap, INK};
use super::thin::{self, Point};
use super::{Panel, Plot, Shape};
use crate::Array;
use base64::Engine;
use image::{RgbaImage, imageops};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use std::ops::Range;

/// A picture, and the pixels that it covers. plotters would write one into SVG pixel by pixel.
type Raster = ((Range<i32>, Range<i32>), RgbaImage);
type Drawn<B> = Result<(), DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;
type Chart<'a, B> = ChartContext<'a, B, Cartesian2d<Axis, Axis>>;

/// What a whole figure may draw one by one, to stay under 1 MB.
const LINE_POINTS: usize = 12_000;
const SCATTER_POINTS: usize = 4000;
const PIXELS: usize = 160_000;

/// Gives plotters a font to measure and to draw bitmaps with, under the names that charts ask for.
pub(crate) fn register_fonts() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        for name in [
            "sans-serif",
            "serif",
            "monospace",
            "sans",
            "Sans",
            "Arial",
            "arial",
            "Helvetica",
            "Verdana",
            "DejaVu Sans",
            "Times New Roman",
        ] {
            let _ = plotters::style::register_font(
                name,
                FontStyle::Normal,
                epaint_default_fonts::UBUNTU_LIGHT,
            );
        }
    });
}

pub(super) fn svg(plot: &Plot) -> String {
    let mut text = String::new();
    let rasters = figure(
        plot,
        SVGBackend::with_string(&mut text, size(plot)).into_drawing_area(),
    );
    let tag = |((across, down), picture): &Raster| {
        let mut png = std::io::Cursor::new(Vec::new());
        picture
            .write_to(&mut png, image::ImageFormat::Png)
            .expect("memory takes any picture");
        let data = base64::engine::general_purpose::STANDARD.encode(png.into_inner());
        let place = format!(
            r#"x="{}" y="{}" width="{}" height="{}""#,
            across.start,
            down.start,
            across.len(),
            down.len()
        );
        let rendering = if 2 * picture.width() < across.len() as u32 {
            "pixelated"
        } else {
            "auto"
        };
        format!(
            r#"<image {place} preserveAspectRatio="none" style="image-rendering:{rendering}" href="data:image/png;base64,{data}"/>"#
        )
    };
    text.insert_str(
        text.find('>').map_or(0, |end| end + 1),
        &rasters.iter().map(tag).collect::<String>(),
    );
    text
}

pub(super) fn bitmap(plot: &Plot) -> RgbaImage {
    let (width, height) = size(plot);
    let mut page = image::RgbImage::from_pixel(width, height, [255; 3].into());
    let rasters = figure(
        plot,
        BitMapBackend::with_buffer(&mut page, (width, height)).into_drawing_area(),
    );
    let mut page = image::DynamicImage::from(page).into_rgba8();
    for ((across, down), picture) in rasters {
        let scaled = imageops::resize(
            &picture,
            across.len() as u32,
            down.len() as u32,
            imageops::FilterType::Nearest,
        );
        imageops::overlay(&mut page, &scaled, across.start.into(), down.start.into());
    }
    page
}

fn size(plot: &Plot) -> (u32, u32) {
    plot.size.unwrap_or(if plot.panels.len() == 1 {
        (640, 380)
    } else {
        // JupyterLab cuts off a chart that is wider than the cell.
        ((280 * plot.panels.len() as u32).clamp(800, 1200), 300)
    })
}

pub(super) fn shortened(text: &str, most: usize) -> String {
    let text = crate::text::printable(text).replace(['\n', '\t'], " ");
    if text.chars().count() > most {
        text.chars().take(most - 1).chain(['…']).collect()
    } else {
        text
    }
}

fn font(size: u32) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(&INK)
}

fn figure<B: DrawingBackend>(plot: &Plot, root: DrawingArea<B, Shift>) -> Vec<Raster> {
    register_fonts();
    let (mut rasters, series) = (
        Vec::new(),
        plot.panels
            .iter()
            .map(|panel| panel.series.len())
            .sum::<usize>()
            .max(1),
    );
    let drawn = plot
        .panels
        .iter()
        .zip(root.split_evenly((1, plot.panels.len())))
        .try_for_each(
            |(panel, area)| match panel.series.first().map(|series| &series.shape) {
                Some(Shape::Image {
                    pixels,
                    map,
                    limits,
                }) => image(
                    panel,
                    &area,
                    pixels,
                    *map,
                    *limits,
                    PIXELS / plot.panels.len(),
                    &mut rasters,
                ),
                _ => graph(panel, &area, series, &mut rasters),
            },
        );
    drawn
        .and_then(|()| root.present())
        .unwrap_or_else(|error| panic!("plot: {error}"));
    rasters
}

fn label_width(y: &Axis) -> u32 {
    let longest = y
        .ticks(30)
        .into_iter()
        .chain(y.ticks(6))
        .map(|tick| y.label(tick).chars().count())
        .max()
        .unwrap_or(1);
    14 + 7 * longest as u32 + if y.style.name.is_empty() { 0 } else { 22 }
}

const MARGIN: u32 = 12;

/// The room that a panel's labels and title take, across and down.
fn border(panel: &Panel, y: &Axis) -> (u32, u32) {
    (
        label_width(y),
        if panel.x.name.is_empty() { 24 } else { 44 },
    )
}

fn axes<'a, B: DrawingBackend>(
    panel: &Panel,
    area: &'a DrawingArea<B, Shift>,
    x: &Axis,
    y: &Axis,
    grid: bool,
) -> Result<Chart<'a, B>, DrawingAreaErrorKind<B::ErrorType>> {
    let ((width, height), (left, bottom)) = (area.dim_in_pixel(), border(panel, y));
    let names = if let Labels::Names(names) = &x.style.labels {
        names.len()
    } else {
        0
    };
    let longest = x
        .ticks(names.max(10))
        .into_iter()
        .map(|tick| x.label(tick).chars().count())
        .max()
        .unwrap_or(1) as u32;
    let side_by_side = width / (7 * longest + 40);
    // Names that do not fit side by side stand upright, because a bar means nothing without its name.
    let is_upright = names > side_by_side as usize;
    let (columns, bottom) = match is_upright {
        true => (width / 18, (bottom + 7 * longest).min(height / 2)),
        false => (side_by_side, bottom),
    };
    let mut builder = ChartBuilder::on(area);
    builder
        .margin(MARGIN)
        .margin_right(2 * MARGIN)
        .y_label_area_size(left.min(width / 2))
        .x_label_area_size(bottom);
    if !panel.title.is_empty() {
        builder.caption(shortened(&panel.title, 200), font(19));
    }
    let mut chart = builder.build_cartesian_2d(x.clone(), y.clone())?;
    let rows = if matches!(y.style.labels, Labels::Names(_)) {
        30
    } else {
        height / 45
    };
    chart
        .configure_mesh()
        .x_labels(columns as usize)
        .x_label_formatter(&|&tick| {
            if is_upright {
                String::new()
            } else {
                x.label(tick)
            }
        })
        .y_labels(rows as usize)
        .x_desc(shortened(&x.style.name, 200))
        .y_desc(shortened(&y.style.name, 200))
        .label_style(font(15))
        .axis_desc_style(font(16))
        .axis_style(INK)
        .bold_line_style(INK.mix(if grid { 0.22 } else { 0.0 }))
        .draw()?;
    if is_upright {
        let upright = font(15)
            .transform(FontTransform::Rotate270)
            .pos(Pos::new(HPos::Right, VPos::Center));
        for tick in x.ticks(columns as usize) {
            let ((across, down), (left, top)) =
                (chart.backend_coord(&(tick, y.low)), area.get_base_pixel());
            area.draw_text(&x.label(tick), &upright, (across - left, down - top + 10))?;
        }
    }
    Ok(chart)
}

/// A series' points as places along the axes. Boxes give two corners each.
fn places(shape: &Shape, x: &AxisStyle, y: &AxisStyle) -> Vec<Point> {
    let values: Vec<Point> = match shape {
        Shape::Line { x, y, .. } | Shape::Points { x, y } => x
            .to_vec::<f64>()
            .into_iter()
            .zip(y.to_vec::<f64>())
            .collect(),
        Shape::Boxes(boxes) => boxes
            .iter()
            .flat_map(|&[left, right, bottom, top]| [(left, bottom), (right, top)])
            .collect(),
        Shape::Image { .. } => Vec::new(),
    };
    values
        .into_iter()
        .map(|point| (x.place(point.0), y.place(point.1)))
        .collect()
}

fn graph<B: DrawingBackend>(
    panel: &Panel,
    area: &DrawingArea<B, Shift>,
    in_figure: usize,
    rasters: &mut Vec<Raster>,
) -> Drawn<B> {
    let all: Vec<Vec<Point>> = panel
        .series
        .iter()
        .map(|series| places(&series.shape, &panel.x, &panel.y))
        .collect();
    let x = Axis::covering(&panel.x, all.iter().flatten().map(|point| point.0), 0.03);
    let shown = || {
        all.iter()
            .flatten()
            .filter(|point| (x.low..=x.high).contains(&point.0))
    };
    let y = Axis::covering(&panel.y, shown().map(|point| point.1), 0.06);
    let mut chart = axes(panel, area, &x, &y, true)?;
    overlay(panel, &all, &mut chart, (&x, &y), in_figure, rasters)
}

fn overlay<'a, B: DrawingBackend + 'a>(
    panel: &Panel,
    all: &[Vec<Point>],
    chart: &mut Chart<'a, B>,
    (x, y): (&Axis, &Axis),
    in_figure: usize,
    rasters: &mut Vec<Raster>,
) -> Drawn<B> {
    let is_inside =
        |point: &&Point| (x.low..=x.high).contains(&point.0) && (y.low..=y.high).contains(&point.1);
    for (index, (series, points)) in panel.series.iter().zip(all).enumerate() {
        let colour = colours::series(index);
        let dots = |points: &[Point]| {
            points
                .iter()
                .filter(is_inside)
                .map(|&point| Circle::new(point, 3, colour.mix(0.85).filled()))
                .collect::<Vec<_>>()
        };
        let is_few = points.len() <= SCATTER_POINTS / in_figure;
        match &series.shape {
            Shape::Line { markers, .. } => {
                let (lone, pieces): (Vec<_>, Vec<_>) =
                    thin::line(points, x, y, (LINE_POINTS / in_figure).clamp(8, 4000))
                        .into_iter()
                        .partition(|piece| piece.len() == 1);
                chart.draw_series(
                    pieces
                        .into_iter()
                        .map(|piece| PathElement::new(piece, colour.stroke_width(2))),
                )?;
                chart.draw_series(dots(&if *markers && is_few {
                    points.clone()
                } else {
                    lone.concat()
                }))?;
            }
            Shape::Points { .. } if is_few => drop(chart.draw_series(dots(points))?),
            Shape::Points { .. } => {
                let (across, down) = chart.plotting_area().get_pixel_range();
                let cells = [&across, &down].map(|pixels| {
                    (pixels.len() as u32 / 2).clamp(2, 600 / in_figure.isqrt() as u32)
                });
                rasters.push((
                    (across, down),
                    thin::density(points, x, y, cells.into(), colour),
                ));
            }
            Shape::Boxes(_) => {
                let boxes = points
                    .chunks(2)
                    .filter(|corners| !(corners[0].0 + corners[1].0 + corners[1].1).is_nan());
                let opacity = if all.len() > 1 { 0.7 } else { 0.9 };
                // On a log axis a bar's foot has no place, and stands on the axis.
                chart.draw_series(boxes.map(|corners| {
                    Rectangle::new(
                        [(corners[0].0, corners[0].1.max(y.low)), corners[1]],
                        colour.mix(opacity).filled(),
                    )
                }))?;
            }
            Shape::Image { .. } => {}
        }
        if !series.label.is_empty() {
            let swatch = move |(x, y): (i32, i32)| {
                Rectangle::new([(x, y - 3), (x + 16, y + 3)], colour.filled())
            };
            chart
                .draw_series(dots(&[]))?
                .label(shortened(&series.label, 60))
                .legend(swatch);
        }
    }
    if panel.series.iter().any(|series| !series.label.is_empty()) {
        let crowd = |right: bool, top: bool| {
            let in_corner = |point: &&Point| {
                let is_near = |share: f64, high: bool| if high { share > 0.7 } else { share < 0.3 };
                is_near(x.share(point.0), right) && is_near(y.share(point.1), top)
            };
            all.iter().flatten().filter(in_corner).count()
        };
        use SeriesLabelPosition::{LowerLeft, LowerRight, UpperLeft, UpperRight};
        let corners = [
            (UpperLeft, crowd(false, true)),
            (UpperRight, crowd(true, true)),
            (LowerRight, crowd(true, false)),
            (LowerLeft, crowd(false, false)),
        ];
        let emptiest = corners
            .into_iter()
            .min_by_key(|(_, points)| *points)
            .map_or(UpperLeft, |(corner, _)| corner);
        chart
            .configure_series_labels()
            .position(emptiest)
            .label_font(font(15))
            .legend_area_size(22)
            .draw()?;
    }
    Ok(())
}

fn image<B: DrawingBackend>(
    panel: &Panel,
    area: &DrawingArea<B, Shift>,
    pixels: &Array,
    map: ColourMap,
    limits: Option<[f64; 2]>,
    budget: usize,
    rasters: &mut Vec<Raster>,
) -> Drawn<B> {
    let edge = |style: &AxisStyle, size: usize| {
        Axis::covering(
            &AxisStyle {
                name: style.name.clone(),
                ..AxisStyle::default()
            },
            [-0.5, size.max(1) as f64 - 0.5].into_iter(),
            0.0,
        )
    };
    let (x, y) = (
        edge(&panel.x, pixels.dims()[1]),
        Axis {
            is_reversed: true,
            ..edge(&panel.y, pixels.dims()[0])
        },
    );
    let values = Axis::covering(
        &AxisStyle {
            limits,
            ..AxisStyle::default()
        },
        thin::finite_range(pixels).into_iter().flatten(),
        0.0,
    );
    let bar_width = if pixels.ndim() == 2 {
        18 + label_width(&values)
    } else {
        0
    };

    // Pixels stay square, unless that would leave a sliver.
    let ((width, height), (left, bottom)) = (area.dim_in_pixel(), border(panel, &y));
    let around = (
        left + 3 * MARGIN,
        bottom + 2 * MARGIN + if panel.title.is_empty() { 0 } else { 26 },
    );
    let room = (
        f64::from(width.saturating_sub(around.0 + bar_width).max(20)),
        f64::from(height.saturating_sub(around.1).max(20)),
    );
    let aspect = ((x.high - x.low) / (y.high - y.low)).clamp(0.25, 6.0);
    let used = (
        room.0.min(room.1 * aspect) as u32 + around.0,
        room.1.min(room.0 / aspect) as u32 + around.1,
    );
    let frame = area.clone().shrink((0, 0), used);
    let mut chart = axes(panel, &frame, &x, &y, false)?;
    let (across, down) = chart.plotting_area().get_pixel_range();
    if !pixels.is_empty() {
        rasters.push((
            (across, down.clone()),
            thin::picture(pixels, map, [values.low, values.high], budget),
        ));
    }
    let all: Vec<Vec<Point>> = panel
        .series
        .iter()
        .map(|series| places(&series.shape, &x.style, &y.style))
        .collect();
    overlay(panel, &all, &mut chart, (&x, &y), all.len(), rasters)?;
    if bar_width > 0 {
        let top = (down.start - area.get_base_pixel().1) as u32;
        let side = area
            .clone()
            .shrink((used.0 - MARGIN, top), (bar_width, down.len() as u32));
        let mut bar = ChartBuilder::on(&side)
            .right_y_label_area_size(bar_width - 16)
            .build_cartesian_2d(0.0..1.0, values)?;
        bar.configure_mesh()
            .disable_mesh()
            .y_labels(6)
            .label_style(font(15))
            .axis_style(INK)
            .draw()?;
        rasters.push((
            bar.plotting_area().get_pixel_range(),
            RgbaImage::from_fn(1, 256, |_, row| map.at(1.0 - f64::from(row) / 255.0).into()),
        ));
    }
    Ok(())
}
