//! Draws a grid of panels: works out each one's axes and colours, and has plotters draw its marks.

use super::axis::{Axis, AxisStyle};
use super::colours::{self, INK};
use super::frame::{Frame, LINE_HEIGHT};
use super::legend::{Entry, Legend};
use super::marks::{Canvas, Colouring, Mark};
use super::panel::{Panel, Point, Series, Shape};
use super::style::{self, LABEL_SIZE, font, register_fonts};
use super::svg::{self, Place};
use crate::core::notes;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// plotters has whole coordinates, so data is drawn in units of which this many make a pixel.
const FINE: u32 = 8;
/// What lies more widths of the panel away than this is drawn as if it were here.
const FARTHEST: f64 = 1e3;
/// The shares of the data's range that an axis adds at each end, across and up.
const MARGINS: [f64; 2] = [0.03, 0.06];
/// In pixels, from a point to its text.
const TEXT_GAP: i32 = 4;

pub(super) fn figure(rows: &[&[Panel]], size: (u32, u32)) -> String {
    register_fonts();
    let panels = || rows.iter().copied().flatten();
    let counts = (
        panels()
            .map(|panel| panel.series.len())
            .sum::<usize>()
            .max(1),
        panels().count(),
    );
    let height = (size.1 / rows.len() as u32).max(1);
    let mut content = String::new();
    for (row, panels) in (0..).zip(rows) {
        // A last row that is short keeps to the columns above it.
        let is_rest = row as usize + 1 == rows.len() && panels.len() > 1;
        let columns = if is_rest {
            panels.len().max(rows[0].len())
        } else {
            panels.len()
        };
        let width = (size.0 / columns as u32).max(1);
        for (column, panel) in (0..).zip(*panels) {
            let place = Place {
                left: column * width,
                top: row * height,
                width,
                height,
            };
            content += &svg::nested(
                place,
                1,
                true,
                "",
                &one_panel(panel, (width, height), counts),
            );
        }
    }
    svg::document(size, &content)
}

/// `series` and `panels` are the figure's numbers of those.
fn one_panel(panel: &Panel, size: (u32, u32), (series, panels): (usize, usize)) -> String {
    let styles = [&panel.x, &panel.y].map(|style| AxisStyle {
        is_log: style.is_log && panel.image().is_none(),
        ..style.clone()
    });
    let places: Vec<Vec<Point>> = panel
        .series
        .iter()
        .map(|series| places(series, &styles))
        .collect();
    let [x, y] = &axes(panel, &styles, &places);
    let mut all = panel.series.clone();
    // Contours over other values' colours would be lost in them.
    for later in all
        .iter_mut()
        .filter(|series| series.shape.values().is_some())
        .skip(1)
    {
        if let Shape::Contours(_) = later.shape {
            later.look.colour.get_or_insert(WHITE);
        }
    }
    let colourings: Vec<Option<Colouring>> = all.iter().map(Colouring::of).collect();
    let is_mapped = |(series, _): &(&Series, _)| {
        series.look.colour.is_none() || !matches!(series.shape, Shape::Contours(_))
    };
    let bar = all
        .iter()
        .zip(&colourings)
        .filter(is_mapped)
        .find_map(|(_, colouring)| colouring.as_ref());

    let inner = Frame::new(panel, [x, y], bar, size, 0).inner;
    let pixels = (inner.width.into(), inner.height.into());
    let canvas = Canvas {
        x,
        y,
        pixels,
        series,
        panels,
        is_shared: all.len() > 1,
    };
    let (mut marks, mut entries) = (Vec::new(), Vec::new());
    for (index, (series, colour)) in all.iter().zip(series_colours(&all)).enumerate() {
        marks.extend(canvas.marks(series, &places[index], colour, colourings[index].as_ref()));
        entries.extend((!series.label.is_empty()).then(|| Entry {
            series,
            pen: series.pen(colour),
        }));
    }
    let legend = Legend::new(entries, &marks, inner, size.0);
    let frame = Frame::new(panel, [x, y], bar, size, legend.reserved());
    let whole = Place {
        left: 0,
        top: 0,
        width: size.0,
        height: size.1,
    };
    let mut text = frame.draw();
    text.extend(marks.iter().map(|mark| one_mark(mark, frame.inner)));
    text.extend(
        legend
            .marks(frame.inner, frame.below, size)
            .iter()
            .map(|mark| one_mark(mark, whole)),
    );
    text
}

type Coordinate = fn(&Point) -> f64;

/// A series' points along the axes. It warns if a log axis has a place for none of them.
fn places(series: &Series, [x, y]: &[AxisStyle; 2]) -> Vec<Point> {
    let mut points = series.shape.points();
    let checks: [(_, _, Coordinate); 2] =
        [(x, "log_x", |point| point.0), (y, "log_y", |point| point.1)];
    for (_, operation, value) in checks.into_iter().filter(|(style, ..)| style.is_log) {
        if points.iter().any(|point| value(point) <= 0.0)
            && !points.iter().any(|point| value(point) > 0.0)
        {
            let message = format!(
                "{operation}: a series has no positive values, so none of it shows. Draw its abs(), or use a linear axis."
            );
            notes::warn_once(message.clone(), &message);
        }
    }
    points
        .iter_mut()
        .for_each(|point| *point = (x.place(point.0), y.place(point.1)));
    points
}

fn axes(panel: &Panel, [of_x, of_y]: &[AxisStyle; 2], places: &[Vec<Point>]) -> [Axis; 2] {
    // An image or contours reach the edges, and what is drawn over them does not move those.
    let fills = matches!(
        panel.series.first(),
        Some(Series {
            shape: Shape::Image(_) | Shape::Contours(_),
            ..
        })
    );
    let (covered, margins) = if fills {
        (&places[..1], [0.0; 2])
    } else {
        (places, MARGINS)
    };
    let points = covered.iter().flatten();
    let mut x = Axis::covering(of_x, points.clone().map(|point| point.0), margins[0]);
    let shown = points.filter(|point| fills || point.0.is_nan() || x.holds(point.0));
    let mut y = Axis::covering(of_y, shown.map(|point| point.1), margins[1]);
    if let Some([left, right, bottom, top]) = panel.image().map(|image| image.edges()) {
        x.is_reversed |= of_x.limits.is_none() && left > right;
        y.is_reversed |= of_y.limits.is_none() && bottom > top;
    }
    [x, y]
}

/// Notes are grey, and a band goes with the line before it. Other series take the usual colours in turn.
fn series_colours(all: &[Series]) -> Vec<RGBColor> {
    let (mut colours, mut taken): (Vec<RGBColor>, _) = (Vec::new(), 0);
    for (index, series) in all.iter().enumerate() {
        let follows_line = index > 0 && matches!(all[index - 1].shape, Shape::Line { .. });
        let usual = match series.shape {
            Shape::Text(..) | Shape::Rule(_) => INK,
            Shape::Band { .. } if follows_line => colours[index - 1],
            _ => {
                taken += 1;
                colours::series(taken - 1)
            }
        };
        colours.push(series.look.colour.unwrap_or(usual));
    }
    colours
}

fn one_mark(mark: &Mark, place: Place) -> String {
    let size = (place.width * FINE, place.height * FINE);
    let exact = |(x, y): Point| {
        (
            x.clamp(-FARTHEST, FARTHEST) * f64::from(size.0),
            (1.0 - y.clamp(-FARTHEST, FARTHEST)) * f64::from(size.1),
        )
    };
    let fine = |&point: &Point| (exact(point).0.round() as i32, exact(point).1.round() as i32);
    let units = |pixels: f64| (pixels * f64::from(FINE)).round() as u32;
    let outline = |points: &Vec<Point>| points.iter().map(fine).collect::<Vec<_>>();
    match mark {
        Mark::Paths { paths, pen } => {
            let style = pen.colour.stroke_width(units(pen.width));
            let layer = svg::layer(size, |area| {
                paths
                    .iter()
                    .try_for_each(|path| area.draw(&PathElement::new(outline(path), style)))
            });
            let dashes: Vec<String> = pen
                .dashes
                .iter()
                .map(|length| units(length * pen.width.max(1.0)).to_string())
                .collect();
            let dashes = if dashes.is_empty() {
                "none".into()
            } else {
                dashes.join(" ")
            };
            // A line that runs along an edge keeps its whole width.
            let is_inside =
                |&(x, y): &Point| (-0.01..=1.01).contains(&x) && (-0.01..=1.01).contains(&y);
            svg::nested(
                place,
                FINE,
                !paths.iter().flatten().all(is_inside),
                &format!(" stroke-linejoin=\"round\" stroke-dasharray=\"{dashes}\""),
                &layer,
            )
        }
        Mark::Dots {
            dots,
            size: diameter,
        } => {
            let dot = |(point, colour): &(Point, RGBAColor)| {
                Circle::new(fine(point), units(diameter / 2.0), colour.filled())
            };
            svg::nested(
                place,
                FINE,
                false,
                "",
                &svg::layer(size, |area| {
                    dots.iter().try_for_each(|one| area.draw(&dot(one)))
                }),
            )
        }
        Mark::Polygons(outlines, colour) => {
            let layer = svg::layer(size, |area| {
                outlines.iter().try_for_each(|points| {
                    area.draw(&Polygon::new(outline(points), colour.filled()))
                })
            });
            svg::nested(place, FINE, true, "", &layer)
        }
        Mark::Picture(picture, corners) => {
            let [(left, top), (right, bottom)] = corners.map(exact);
            let is_magnified = f64::from(2 * FINE * picture.width()) < right - left;
            svg::nested(
                place,
                FINE,
                true,
                "",
                &svg::picture(picture, [left, top, right, bottom], is_magnified),
            )
        }
        Mark::Text(point, text, colour) => {
            svg::nested(place, 1, false, "", &note(text, *point, *colour, place))
        }
    }
}

/// Text above a point: to its right, or else to its left.
fn note(text: &str, (x, y): Point, colour: RGBColor, place: Place) -> String {
    const MOST_LINES: usize = 8;
    let (across, down) = (
        (x * f64::from(place.width)) as u32,
        ((1.0 - y) * f64::from(place.height)) as i32,
    );
    let [before, after] = [across, place.width.saturating_sub(across)];
    let lines = style::wrapped(text, LABEL_SIZE, before.max(after), MOST_LINES);
    let fits = lines
        .iter()
        .all(|line| style::width(line, LABEL_SIZE) <= after);
    let (side, gap) = if fits {
        (HPos::Left, TEXT_GAP)
    } else {
        (HPos::Right, -TEXT_GAP)
    };
    let style = font(LABEL_SIZE)
        .color(&colour)
        .pos(Pos::new(side, VPos::Top));
    let top = (down + TEXT_GAP / 2 - (LINE_HEIGHT * lines.len() as u32) as i32).max(0);
    svg::layer((place.width, place.height), |area| {
        (0..).zip(&lines).try_for_each(|(line, text)| {
            area.draw_text(
                text,
                &style,
                (across as i32 + gap, top + line * LINE_HEIGHT as i32),
            )
        })
    })
}
