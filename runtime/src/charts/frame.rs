//! Draws a panel's title, axes and labels.

use super::axis::{Axis, Labels};
use super::colours::INK;
use super::panel::Panel;
use super::style::{CHARACTER_WIDTH, LABEL_SIZE, NAME_SIZE, TITLE_SIZE, font, shortened};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

pub(super) type Drawn<B, T = ()> =
    Result<T, DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;
pub(super) type Chart<'a, B> = ChartContext<'a, B, Cartesian2d<Axis, Axis>>;

/// All sizes are in pixels.
pub(super) const MARGIN: u32 = 12;
const TITLE_HEIGHT: u32 = 26;
/// The gaps between labels across, between upright ones, and down.
const LABEL_GAP: u32 = 40;
const UPRIGHT_PITCH: u32 = 18;
const ROW_PITCH: u32 = 45;
const MOST_NAMED_ROWS: usize = 30;
const MOST_CHARACTERS: usize = 200;
const GRID_OPACITY: f64 = 0.22;

/// The room that a vertical axis' labels and name take.
pub(super) fn label_width(y: &Axis) -> u32 {
    let longest = y.longest_label(MOST_NAMED_ROWS).max(y.longest_label(6));
    let name = if y.style.name.is_empty() { 0 } else { 22 };
    CHARACTER_WIDTH * (longest + 2) + name
}

fn label_height(panel: &Panel) -> u32 {
    if panel.x.name.is_empty() { 24 } else { 44 }
}

/// The room around a panel's plotting area, across and down.
pub(super) fn surround(panel: &Panel, y: &Axis) -> [u32; 2] {
    let title = if panel.title.is_empty() {
        0
    } else {
        TITLE_HEIGHT
    };
    [
        label_width(y) + 3 * MARGIN,
        label_height(panel) + 2 * MARGIN + title,
    ]
}

pub(super) fn draw<'a, B: DrawingBackend>(
    panel: &Panel,
    area: &'a DrawingArea<B, Shift>,
    x: &Axis,
    y: &Axis,
    has_grid: bool,
) -> Drawn<B, Chart<'a, B>> {
    let (width, height) = area.dim_in_pixel();
    let names = match &x.style.labels {
        Labels::Names(names) => names.len(),
        _ => 0,
    };
    let longest = CHARACTER_WIDTH * x.longest_label(names.max(10));
    let mut columns = (width / (longest + LABEL_GAP)) as usize;
    let mut bottom = label_height(panel);
    // Names that do not fit side by side stand upright, because a bar means nothing without its
    // name.
    let is_upright = names > columns;
    if is_upright {
        columns = (width / UPRIGHT_PITCH) as usize;
        bottom = (bottom + longest).min(height / 2);
    }
    let rows = match y.style.labels {
        Labels::Names(_) => MOST_NAMED_ROWS,
        _ => (height / ROW_PITCH) as usize,
    };

    let mut builder = ChartBuilder::on(area);
    builder
        .margin(MARGIN)
        .margin_right(2 * MARGIN)
        .y_label_area_size(label_width(y).min(width / 2))
        .x_label_area_size(bottom);
    if !panel.title.is_empty() {
        builder.caption(shortened(&panel.title, MOST_CHARACTERS), font(TITLE_SIZE));
    }
    let mut chart = builder.build_cartesian_2d(x.clone(), y.clone())?;
    let level_label = |&tick: &f64| {
        if is_upright {
            String::new()
        } else {
            x.label(tick)
        }
    };
    chart
        .configure_mesh()
        .x_labels(columns)
        .x_label_formatter(&level_label)
        .y_labels(rows)
        .x_desc(shortened(&x.style.name, MOST_CHARACTERS))
        .y_desc(shortened(&y.style.name, MOST_CHARACTERS))
        .label_style(font(LABEL_SIZE))
        .axis_desc_style(font(NAME_SIZE))
        .axis_style(INK)
        .bold_line_style(INK.mix(if has_grid { GRID_OPACITY } else { 0.0 }))
        .draw()?;

    if is_upright {
        let upright = font(LABEL_SIZE)
            .transform(FontTransform::Rotate270)
            .pos(Pos::new(HPos::Right, VPos::Center));
        let (left, top) = area.get_base_pixel();
        for tick in x.ticks(columns) {
            let (across, down) = chart.backend_coord(&(tick, y.low));
            area.draw_text(&x.label(tick), &upright, (across - left, down - top + 10))?;
        }
    }
    Ok(chart)
}
