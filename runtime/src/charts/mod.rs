//! Charts, drawn by plotters in colours that read on light and dark pages.

mod animation;
mod axis;
mod bitmap;
mod colours;
mod contour;
mod dates;
mod draw;
mod frame;
mod legend;
mod marks;
mod panel;
mod series;
mod settings;
mod style;
mod svg;
mod thin;

pub use animation::{Animation, animate};
pub use series::{
    bar, contour, contourf, errorbar, fill_between, hist, imshow, plot, quiver, scatter,
};
pub(crate) use style::register_fonts;

use crate::array::{Array, Nested, array};
use crate::core::device::Device;
use crate::core::error::Error;
use crate::core::scalar::Scalar;
use crate::core::shape::Int;
use crate::devices::with_device;
use crate::files;
use panel::Panel;
use plotters::style::RGBColor;
use std::fmt;
use std::io::Write;
use std::path::Path;

const MAX_PANELS: usize = 36;
/// JupyterLab cuts off a chart that is wider than the cell.
const WIDEST: u32 = 800;
/// More charts than this side by side would be too narrow.
const MOST_ABREAST: usize = 3;
const MOST_SAVED_PIXELS: f64 = 1e8;

/// Numbers to draw: an array, owned or borrowed, or a Rust list.
pub trait Data {
    /// The numbers as an array.
    ///
    /// ```
    /// assert_eq!(cuprite::Data::into_array([1, 2]).size(), 2);
    /// ```
    fn into_array(self) -> Array;
}

impl<T: Nested> Data for T {
    fn into_array(self) -> Array {
        with_device(Device::Cpu, || array(self))
    }
}

/// A chart. It shows when it ends a cell, or by [`show`](Self::show). Methods return a changed
/// copy.
///
/// ```
/// # use cuprite::prelude::*;
/// let x = linspace(0, 6.3, 200);
/// let chart = plot(&x, x.sin()).label("sin").line(&x, x.cos()).label("cos").title("Waves");
/// assert!(chart.svg().contains("Waves"));
/// ```
#[derive(Clone)]
#[must_use]
pub struct Plot {
    /// Methods change the last panel.
    rows: Vec<Vec<Panel>>,
    size: Option<(u32, u32)>,
    ink: RGBColor,
}

impl Default for Plot {
    fn default() -> Self {
        Self {
            rows: vec![vec![Panel::default()]],
            size: None,
            ink: colours::INK,
        }
    }
}

/// Charts side by side. More than three go on in further rows, unless they are given a size. Charts that have several
/// panels themselves become the rows of a grid, of up to 36 in all.
///
/// ```
/// # use cuprite::prelude::*;
/// let x = linspace(0, 1, 9);
/// let [a, b] = [plot(&x, &x), hist(&x, 3)];
/// panels([panels([&a, &b]), panels([&b, &a])]).show();
/// ```
#[track_caller]
pub fn panels<P: std::borrow::Borrow<Plot>>(plots: impl IntoIterator<Item = P>) -> Plot {
    grid(
        plots
            .into_iter()
            .take(MAX_PANELS + 1)
            .map(|plot| plot.borrow().clone())
            .collect(),
    )
}

#[track_caller]
fn grid(plots: Vec<Plot>) -> Plot {
    let count: usize = plots.iter().map(|plot| plot.panels().count()).sum();
    assert!(
        (1..=MAX_PANELS).contains(&count),
        "panels: needs from 1 to {MAX_PANELS} charts, not {count}"
    );
    let are_rows = count > plots.len();
    let rows: Vec<_> = plots.into_iter().flat_map(|plot| plot.rows).collect();
    Plot {
        rows: if are_rows { rows } else { vec![rows.concat()] },
        ..Plot::default()
    }
}

impl Plot {
    fn panels(&self) -> impl Iterator<Item = &Panel> {
        self.rows.iter().flatten()
    }

    fn changed(&self, change: impl FnOnce(&mut Panel)) -> Plot {
        let mut plot = self.clone();
        change(
            plot.rows
                .iter_mut()
                .flatten()
                .last()
                .expect("a chart has a panel"),
        );
        plot
    }

    /// Sets the size in pixels, each from 200 to 4,000.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let t = linspace(0, 6.3, 100);
    /// plot(&t, t.sin()).size(400, 300).show();
    /// ```
    pub fn size(&self, width: impl Int, height: impl Int) -> Plot {
        let within = |pixels: i128| pixels.clamp(200, 4000) as u32;
        Plot {
            size: Some((within(width.value()), within(height.value()))),
            ..self.clone()
        }
    }

    /// Colours the text and axes of the whole figure. They start in a grey that suits both themes, and paper wants black.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(plot([1, 2], [3, 4]).ink("black").svg().contains("#000000"));
    /// ```
    #[track_caller]
    pub fn ink(&self, name: &str) -> Plot {
        Plot {
            ink: colours::named(name),
            ..self.clone()
        }
    }

    /// The panels in the rows in which they are drawn, and the size in pixels.
    fn arranged(&self) -> (Vec<&[Panel]>, (u32, u32)) {
        let rows: Vec<&[Panel]> = match &self.rows[..] {
            [row] if self.size.is_none() => {
                let most = if row.len() > 2 * MOST_ABREAST {
                    MOST_ABREAST + 1
                } else {
                    MOST_ABREAST
                };
                row.chunks(row.len().div_ceil(row.len().div_ceil(most)))
                    .collect()
            }
            rows => rows.iter().map(Vec::as_slice).collect(),
        };
        let abreast = rows.iter().map(|row| row.len() as u32).max().unwrap_or(1);
        let (width, height) = match abreast {
            1 if rows.len() == 1 => (640, 380),
            1..=3 => (if abreast == 1 { 640 } else { WIDEST }, 300),
            _ => (WIDEST, 220),
        };
        let names = self
            .panels()
            .map(|panel| frame::height_of_names(panel, width / abreast))
            .max()
            .unwrap_or(0);
        let size = self
            .size
            .unwrap_or((width, (height + names) * rows.len() as u32));
        (rows, size)
    }

    /// The chart as an SVG document with no background.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let t = linspace(0, 6.3, 100);
    /// assert!(plot(&t, t.sin()).svg().starts_with("<svg"));
    /// ```
    #[must_use]
    pub fn svg(&self) -> String {
        let (rows, size) = self.arranged();
        let attribute =
            |RGBColor(red, green, blue)| format!("=\"#{red:02X}{green:02X}{blue:02X}\"");
        draw::figure(&rows, size).replace(&attribute(colours::INK), &attribute(self.ink))
    }

    /// The chart as a PNG file on white, made from its SVG.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let x = linspace(0, 1, 9);
    /// assert!(plot(&x, &x).png().starts_with(b"\x89PNG"));
    /// ```
    pub fn png(&self) -> Vec<u8> {
        bitmap::png(&self.svg(), 1.0)
    }

    /// Saves the chart as `.svg` or `.png`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// # let folder = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&folder)?;
    /// let t = linspace(0, 6.3, 100);
    /// plot(&t, t.sin()).save("wave.png")?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the name has another ending, or the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.save_to(path.as_ref(), 1.0)
    }

    /// As [`save`](Self::save), with so many times the pixels each way in a PNG. For print, 3 gives about 300 to the inch.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let x = linspace(0, 1, 9);
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("figure.png");
    /// plot(&x, &x).size(300, 200).save_scaled(&path, 3).unwrap();
    /// assert_eq!(load(&path).unwrap().shape(), [600, 900, 4]);
    /// ```
    ///
    /// # Errors
    /// As for [`save`](Self::save), and if that makes over 100 million pixels.
    pub fn save_scaled(
        &self,
        path: impl AsRef<Path>,
        scale: impl Into<Scalar>,
    ) -> Result<(), Error> {
        self.save_to(path.as_ref(), scale.into().to())
    }

    fn save_to(&self, path: &Path, scale: f64) -> Result<(), Error> {
        let (_, (width, height)) = self.arranged();
        let pixels = f64::from(width) * f64::from(height) * scale * scale;
        let bytes = match files::extension(path).as_str() {
            "svg" => self.svg().into_bytes(),
            "png" if scale >= 0.1 && pixels <= MOST_SAVED_PIXELS => {
                bitmap::png(&self.svg(), scale as f32)
            }
            "png" => {
                return Err(Error::at(
                    path,
                    format!("a scale of {scale} is under 0.1, or makes over 100 million pixels"),
                ));
            }
            _ => return Err(Error::at(path, "a chart is saved as .svg or .png")),
        };
        files::write_atomically(path, |file| file.write_all(&bytes))
    }

    /// Its forms in a notebook. An untrusted one shows no SVG, and nor does a PDF.
    pub(crate) fn forms(&self) -> Vec<(&'static str, String)> {
        let svg = self.svg();
        let png = svg::base64(&bitmap::png(&svg, 1.0));
        vec![
            ("text/plain", format!("{self:?}")),
            ("image/svg+xml", svg),
            ("image/png", png),
        ]
    }
}

/// A line that stands for the chart where pictures cannot be shown.
impl fmt::Debug for Plot {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let names = self.panels().flat_map(|panel| {
            std::iter::once(&panel.title).chain(panel.series.iter().map(|series| &series.label))
        });
        let names: Vec<&str> = names
            .map(String::as_str)
            .filter(|name| !name.is_empty())
            .collect();
        write!(
            f,
            "<chart{}{}>",
            if names.is_empty() { "" } else { ": " },
            names.join("; ")
        )
    }
}
