//! Lays out a panel, and draws its title, axes, labels and colour bar.

use super::axis::{Axis, Labels};
use super::colours::INK;
use super::marks::Colouring;
use super::panel::Panel;
use super::style::{self, LABEL_SIZE, NAME_SIZE, TITLE_SIZE, font};
use super::svg::{self, Area, Drawn, Place};
use image::RgbaImage;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// All sizes are in pixels.
pub(super) const MARGIN: u32 = 10;
pub(super) const LINE_HEIGHT: u32 = 17;
const TITLE_HEIGHT: u32 = 21;
const NAME_HEIGHT: u32 = 21;
/// From an axis to its labels.
const TICK_ROOM: u32 = 12;
/// The gaps between labels across, between upright ones, and down.
const LABEL_GAP: u32 = 26;
const UPRIGHT_PITCH: u32 = 16;
const ROW_PITCH: u32 = 36;
const BAR_WIDTH: u32 = 14;
const MOST_NAMED_ROWS: usize = 30;
const FEW_LABELS: usize = 6;
const MOST_LINES: usize = 3;
const LONGEST_UPRIGHT: u32 = 300;
const GRID_OPACITY: f64 = 0.22;
const SMALLEST: u32 = 20;
/// Equal units give way to this range of shapes, so that an image is never a sliver.
const ASPECTS: [f64; 2] = [0.25, 6.0];

pub(super) struct Frame<'a> {
    panel: &'a Panel,
    axes: [&'a Axis; 2],
    bar: Option<&'a Colouring>,
    size: (u32, u32),
    title: Vec<String>,
    names: Names,
    /// Where the data goes, and the room for labels to its left and below it.
    pub inner: Place,
    beside: u32,
    pub below: u32,
}

/// How the names of bars are written.
enum Names {
    None,
    /// Each on so many lines of this width.
    Level {
        lines: usize,
        width: u32,
    },
    /// In so many pixels.
    Upright(u32),
}

impl Names {
    fn of(panel: &Panel, width: u32) -> Self {
        let Labels::Names(names) = &panel.x.labels else {
            return Self::None;
        };
        let width = (width / names.len().max(1) as u32).saturating_sub(MARGIN / 2);
        let lines = |name: &String| style::wrapped(name, LABEL_SIZE, width, MOST_LINES + 1).len();
        let breaks_a_word = names
            .iter()
            .flat_map(|name| name.split(' '))
            .any(|word| style::width(word, LABEL_SIZE) > width);
        match names.iter().map(lines).max().unwrap_or(1) {
            lines @ ..=MOST_LINES if !breaks_a_word => Self::Level { lines, width },
            _ => Self::Upright(
                names
                    .iter()
                    .map(|name| style::width(name, LABEL_SIZE))
                    .max()
                    .unwrap_or(0)
                    .min(LONGEST_UPRIGHT),
            ),
        }
    }

    fn height(&self) -> u32 {
        match *self {
            Self::None => LINE_HEIGHT,
            Self::Level { lines, .. } => LINE_HEIGHT * lines.max(1) as u32,
            Self::Upright(length) => length,
        }
    }
}

/// The height that a panel of this width needs for its bars' names, beyond that of numbers.
pub(super) fn height_of_names(panel: &Panel, width: u32) -> u32 {
    Names::of(panel, width.saturating_sub(8 * MARGIN))
        .height()
        .saturating_sub(LINE_HEIGHT)
}

/// The room that a vertical axis' name takes, with up to so many labels.
fn label_width(axis: &Axis, most: usize) -> u32 {
    let longest = axis.longest_label(most).max(axis.longest_label(FEW_LABELS));
    longest
        + TICK_ROOM
        + if axis.title().is_empty() {
            0
        } else {
            NAME_HEIGHT
        }
}

impl<'a> Frame<'a> {
    /// `reserved` is the height of a legend at the bottom.
    pub fn new(
        panel: &'a Panel,
        axes: [&'a Axis; 2],
        bar: Option<&'a Colouring>,
        size: (u32, u32),
        reserved: u32,
    ) -> Self {
        let ([x, y], (width, height)) = (axes, size);
        let title = style::wrapped(
            &panel.title,
            TITLE_SIZE,
            width.saturating_sub(MARGIN),
            MOST_LINES,
        );
        let beside = label_width(y, MOST_NAMED_ROWS).min(width / 2);
        let after = match bar {
            Some(bar) => MARGIN + BAR_WIDTH + label_width(&bar.values, FEW_LABELS) + MARGIN / 2,
            None if matches!(x.style.labels, Labels::Names(_)) => MARGIN,
            None => (x.longest_label(FEW_LABELS) / 2).max(MARGIN),
        };
        let (left, top) = (
            MARGIN / 2 + beside,
            MARGIN + TITLE_HEIGHT * title.len() as u32,
        );
        let mut across = width.saturating_sub(left + after).max(SMALLEST);
        let mut names = Names::of(panel, across);
        if let Names::Upright(length) = &mut names {
            *length = (*length).min(height * 3 / 5);
        }
        let below =
            TICK_ROOM / 2 + names.height() + if x.title().is_empty() { 0 } else { NAME_HEIGHT };
        let mut down = height
            .saturating_sub(top + below + reserved + MARGIN / 2)
            .max(SMALLEST);
        let aspect = x.span() / y.span();
        let fills = panel.image().is_none_or(|image| {
            image.extent.is_some() && !(ASPECTS[0]..=ASPECTS[1]).contains(&aspect)
        });
        let mut spare = 0;
        if panel.has_equal_units.unwrap_or(!fills) {
            let aspect = aspect.clamp(ASPECTS[0], ASPECTS[1]);
            let used = f64::from(across).min(f64::from(down) * aspect);
            spare = across - used as u32;
            (across, down) = (used as u32, (used / aspect).round() as u32);
        }
        let inner = Place {
            left: left + spare / 2,
            top,
            width: across.max(1),
            height: down.max(1),
        };
        Self {
            panel,
            axes,
            bar,
            size,
            title,
            names,
            inner,
            beside,
            below,
        }
    }

    pub fn draw(&self) -> String {
        let mut text = svg::layer(self.size, |area| {
            self.draw_title(area)?;
            self.draw_axes(area)?;
            self.draw_names(area)
        });
        text.extend(self.bar.map(|bar| self.colour_bar(bar)));
        text
    }

    fn draw_title(&self, area: &Area) -> Drawn {
        let centred = font(TITLE_SIZE).pos(Pos::new(HPos::Center, VPos::Top));
        for (line, text) in (0..).zip(&self.title) {
            let half = style::width(text, TITLE_SIZE) / 2;
            let middle = (self.inner.left + self.inner.width / 2)
                .min(self.size.0.saturating_sub(half))
                .max(half);
            area.draw_text(
                text,
                &centred,
                (middle as i32, (MARGIN / 2 + line * TITLE_HEIGHT) as i32),
            )?;
        }
        Ok(())
    }

    fn draw_axes(&self, area: &Area) -> Drawn {
        let ([x, y], inner) = (self.axes, self.inner);
        let room = area.clone().shrink(
            (inner.left - self.beside, inner.top),
            (inner.width + self.beside, inner.height + self.below),
        );
        let mut builder = ChartBuilder::on(&room);
        let mut chart = builder
            .y_label_area_size(self.beside)
            .x_label_area_size(self.below)
            .build_cartesian_2d(x.clone(), y.clone())?;
        let rows = match y.style.labels {
            Labels::Names(_) => MOST_NAMED_ROWS,
            _ => (inner.height / ROW_PITCH).max(3) as usize,
        };
        let has_grid = self.panel.has_grid.unwrap_or(self.panel.image().is_none());
        chart
            .configure_mesh()
            .x_labels(self.columns())
            .x_label_formatter(&|&tick| {
                if matches!(self.names, Names::None) {
                    x.label(tick)
                } else {
                    String::new()
                }
            })
            .y_labels(rows)
            .y_label_formatter(&|&tick| {
                style::fitted(
                    &y.label(tick),
                    LABEL_SIZE,
                    self.beside.saturating_sub(TICK_ROOM),
                )
            })
            .x_desc(style::fitted(
                &x.title(),
                NAME_SIZE,
                inner.width + self.beside,
            ))
            .y_desc(style::fitted(
                &y.title(),
                NAME_SIZE,
                inner.height + 2 * inner.top.min(self.below),
            ))
            .label_style(font(LABEL_SIZE))
            .axis_desc_style(font(NAME_SIZE))
            .axis_style(INK)
            .bold_line_style(INK.mix(if has_grid { GRID_OPACITY } else { 0.0 }))
            .draw()
    }

    /// The most ticks along the x axis.
    fn columns(&self) -> usize {
        let pitch = match self.names {
            Names::None => self.axes[0].longest_label(10) + LABEL_GAP,
            Names::Level { .. } => 1,
            Names::Upright(_) => UPRIGHT_PITCH,
        };
        (self.inner.width / pitch).max(3) as usize
    }

    fn draw_names(&self, area: &Area) -> Drawn {
        let (x, inner) = (self.axes[0], self.inner);
        let Labels::Names(names) = &x.style.labels else {
            return Ok(());
        };
        let top = (inner.top + inner.height + TICK_ROOM * 3 / 4) as i32;
        for tick in x.ticks(self.columns()) {
            let name = names.get(tick as usize).map_or("", String::as_str);
            let middle = (f64::from(inner.left) + x.across(tick) * f64::from(inner.width)) as i32;
            if let Names::Upright(length) = self.names {
                let upright = font(LABEL_SIZE)
                    .transform(FontTransform::Rotate270)
                    .pos(Pos::new(HPos::Right, VPos::Center));
                area.draw_text(
                    &style::fitted(name, LABEL_SIZE, length),
                    &upright,
                    (middle, top),
                )?;
            } else if let Names::Level { lines, width } = self.names {
                let centred = font(LABEL_SIZE).pos(Pos::new(HPos::Center, VPos::Top));
                for (line, text) in (0..).zip(style::wrapped(name, LABEL_SIZE, width, lines)) {
                    area.draw_text(&text, &centred, (middle, top + line * LINE_HEIGHT as i32))?;
                }
            }
        }
        Ok(())
    }

    fn colour_bar(&self, bar: &Colouring) -> String {
        const SHADES: u32 = 256;
        let Place { top, height, .. } = self.inner;
        let left = self.inner.left + self.inner.width + MARGIN;
        let value = |row: u32| {
            bar.values.high - bar.values.span() * ((f64::from(row) + 0.5) / f64::from(SHADES))
        };
        let shades = RgbaImage::from_fn(1, SHADES, |_, row| bar.at(value(row)).into());
        let picture = svg::picture(
            &shades,
            [left, top, left + BAR_WIDTH, top + height].map(f64::from),
            false,
        );
        let axis = svg::layer(self.size, |area| {
            let labels = label_width(&bar.values, FEW_LABELS);
            let room = area
                .clone()
                .shrink((left, top), (BAR_WIDTH + labels, height));
            let mut chart = ChartBuilder::on(&room)
                .right_y_label_area_size(labels)
                .build_cartesian_2d(0.0..1.0, bar.values.clone())?;
            let mut mesh = chart.configure_mesh();
            mesh.disable_mesh()
                .y_labels(FEW_LABELS)
                .y_desc(style::fitted(&bar.values.title(), NAME_SIZE, height));
            mesh.label_style(font(LABEL_SIZE))
                .axis_desc_style(font(NAME_SIZE))
                .axis_style(INK)
                .draw()
        });
        picture + &axis
    }
}
