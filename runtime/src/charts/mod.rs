//! Charts, drawn by plotters in colours that read on light and dark pages.

mod axis;
mod colours;
mod draw;
mod frame;
mod output;
mod panel;
mod style;
mod thin;

pub(crate) use style::register_fonts;

use crate::array::{Array, Nested, array};
use crate::core::device::Device;
use crate::core::dtype::DType;
use crate::core::error::Error;
use crate::core::scalar::Scalar;
use crate::core::shape::{self, Int};
use crate::devices::with_device;
use crate::{files, s};
use axis::{AxisStyle, Labels};
use colours::ColourMap;
use panel::{Image, Panel, Series, Shape};
use std::fmt;
use std::io::{self, Write};

const MAX_BOXES: usize = 2000;
const MAX_SERIES: usize = 200;
const MAX_PANELS: usize = 8;
/// Half the width of a bar, where bars are 1 apart.
const HALF_BAR: f64 = 0.35;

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
    /// Side by side. Methods change the last.
    panels: Vec<Panel>,
    size: Option<(u32, u32)>,
}

impl Default for Plot {
    fn default() -> Self {
        Self {
            panels: vec![Panel::default()],
            size: None,
        }
    }
}

/// A line through points. A matrix `y` gives a line for each column. NaN and infinity leave gaps.
///
/// ```
/// # use cuprite::prelude::*;
/// let t = linspace(0, 6.3, 100);
/// plot(&t, t.sin()).show();
/// ```
#[track_caller]
pub fn plot(x: impl Data, y: impl Data) -> Plot {
    Plot::default().line(x, y)
}

/// Separate points.
///
/// ```
/// # use cuprite::prelude::*;
/// scatter(random::normal(100, F32), random::normal(100, F32)).show();
/// ```
#[track_caller]
pub fn scatter(x: impl Data, y: impl Data) -> Plot {
    Plot::default().points(x, y)
}

/// A histogram of the finite values, in up to 2,000 equal bins.
///
/// ```
/// # use cuprite::prelude::*;
/// hist(random::normal(1000, F32), 20).show();
/// ```
#[track_caller]
pub fn hist(values: impl Data, bins: impl Int) -> Plot {
    Plot::default().hist(values, bins)
}

/// A bar for each label, up to 2,000.
///
/// ```
/// # use cuprite::prelude::*;
/// bar(["CPU", "GPU"], [12.0, 0.4]).show();
/// ```
#[track_caller]
pub fn bar<L: ToString>(labels: impl IntoIterator<Item = L>, heights: impl Data) -> Plot {
    let labels = labels.into_iter().take(MAX_BOXES + 1);
    let labels: Vec<String> = labels.map(|label| label.to_string()).collect();
    let heights = real("bar", heights);
    assert!(
        labels.len() <= MAX_BOXES,
        "bar: more than {MAX_BOXES} bars cannot be told apart; use plot"
    );
    assert!(
        heights.dims() == [labels.len()],
        "bar: {} labels do not match heights of shape {:?}",
        labels.len(),
        heights.dims()
    );
    let boxes = heights
        .to_vec::<f64>()
        .iter()
        .enumerate()
        .map(|(i, &height)| [i as f64 - HALF_BAR, i as f64 + HALF_BAR, 0.0, height])
        .collect();
    Plot::default()
        .add(Shape::Boxes(boxes))
        .changed(|panel| panel.x.labels = Labels::Names(labels))
}

/// A matrix through a colour map with its bar, or an `[h, w, 3]` or `[h, w, 4]` array as a picture.
/// A picture's channels run to 255 for integers and to 1 for floats. NaN is left blank.
///
/// ```
/// # use cuprite::prelude::*;
/// imshow(eye(8)).show();
/// ```
#[track_caller]
pub fn imshow(pixels: impl Data) -> Plot {
    let pixels = real("imshow", pixels);
    assert!(
        matches!(pixels.dims(), [_, _] | [_, _, 3 | 4]),
        "imshow: needs shape [h, w], [h, w, 3] or [h, w, 4], not {:?}",
        pixels.dims()
    );
    Plot::default().add(Shape::Image(Image {
        pixels,
        map: ColourMap::default(),
        limits: None,
    }))
}

/// Charts side by side, up to 8.
///
/// ```
/// # use cuprite::prelude::*;
/// let t = linspace(0, 6.3, 100);
/// panels([plot(&t, t.sin()), plot(&t, t.cos())]).show();
/// ```
#[track_caller]
pub fn panels<P: std::borrow::Borrow<Plot>>(plots: impl IntoIterator<Item = P>) -> Plot {
    let panels: Vec<Panel> = plots
        .into_iter()
        .flat_map(|plot| plot.borrow().panels.clone())
        .collect();
    assert!(
        (1..=MAX_PANELS).contains(&panels.len()),
        "panels: needs from 1 to {MAX_PANELS} charts, not {}",
        panels.len()
    );
    Plot { panels, size: None }
}

#[track_caller]
fn real(operation: &str, data: impl Data) -> Array {
    let data = data.into_array();
    assert!(
        data.is_real(),
        "{operation}: complex numbers cannot be drawn; take abs() or real() first"
    );
    data
}

impl Plot {
    fn changed(&self, change: impl FnOnce(&mut Panel)) -> Plot {
        let mut plot = self.clone();
        change(plot.panels.last_mut().expect("a chart has a panel"));
        plot
    }

    fn last_series(&self, change: impl FnOnce(&mut Series)) -> Plot {
        self.changed(|panel| panel.series.last_mut().map(change).unwrap_or_default())
    }

    #[track_caller]
    fn add(&self, shape: Shape) -> Plot {
        assert!(
            self.panels
                .iter()
                .all(|panel| panel.series.len() < MAX_SERIES),
            "plot: a chart takes at most {MAX_SERIES} series; for a matrix try imshow"
        );
        self.changed(|panel| {
            panel.series.push(Series {
                label: String::new(),
                shape,
            })
        })
    }

    /// Adds a line, as [`plot`] makes.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let t = linspace(0, 6.3, 100);
    /// plot(&t, t.sin()).line(&t, t.cos()).show();
    /// ```
    #[track_caller]
    pub fn line(&self, x: impl Data, y: impl Data) -> Plot {
        let x = real("plot", x);
        let y = real("plot", y);
        assert!(
            x.ndim() == 1 && y.ndim() <= 2 && y.dims().first() == x.dims().first(),
            "plot: x of shape {:?} does not match y of shape {:?}",
            x.dims(),
            y.dims()
        );
        let columns = if y.ndim() == 2 {
            y.slice(s![.., ..=MAX_SERIES]).unstack(1)
        } else {
            vec![y]
        };
        columns.into_iter().fold(self.clone(), |plot, y| {
            plot.add(Shape::Line {
                x: x.clone(),
                y,
                markers: false,
            })
        })
    }

    /// Adds points, as [`scatter`] makes.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let t = linspace(0, 6.3, 100);
    /// plot(&t, t.sin()).points([0.0, 3.0], [0.0, 0.1]).show();
    /// ```
    #[track_caller]
    pub fn points(&self, x: impl Data, y: impl Data) -> Plot {
        let x = real("scatter", x);
        let y = real("scatter", y);
        assert!(
            x.size() == y.size(),
            "scatter: x of shape {:?} does not match y of shape {:?}",
            x.dims(),
            y.dims()
        );
        self.add(Shape::Points { x, y })
    }

    /// Adds a histogram, as [`hist`] makes.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let x = random::normal(1000, F32);
    /// hist(&x, 20).hist(&x + 2, 20).show();
    /// ```
    #[track_caller]
    pub fn hist(&self, values: impl Data, bins: impl Int) -> Plot {
        let values = real("hist", values);
        let bins = shape::length("hist", bins);
        assert!(
            bins <= MAX_BOXES,
            "hist: more than {MAX_BOXES} bins cannot be told apart"
        );
        let [low, high] = thin::finite_range(&values)
            .unwrap_or([0.0, 1.0])
            .map(|end| AxisStyle::default().place(end));
        let (counts, edges) = values.astype(DType::F64).histogram_range(bins, low, high);
        let boxes = edges
            .to_vec::<f64>()
            .windows(2)
            .zip(counts.to_vec::<f64>())
            .map(|(edges, count)| [edges[0], edges[1], 0.0, count])
            .collect();
        self.add(Shape::Boxes(boxes))
    }

    /// Names the last series in the legend.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let t = linspace(0, 6.3, 100);
    /// assert!(plot(&t, t.sin()).label("sine").svg().contains("sine"));
    /// ```
    pub fn label(&self, label: impl Into<String>) -> Plot {
        self.last_series(|series| series.label = label.into())
    }

    /// Marks the last line's points.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// plot([1, 2, 3], [1, 4, 9]).markers().show();
    /// ```
    pub fn markers(&self) -> Plot {
        self.last_series(|series| {
            if let Shape::Line { markers, .. } = &mut series.shape {
                *markers = true;
            }
        })
    }

    /// Sets an image's colour map: `viridis`, `gray`, `hot` or `coolwarm`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// imshow(eye(8)).cmap("gray").show();
    /// ```
    #[track_caller]
    pub fn cmap(&self, name: &str) -> Plot {
        let chosen = ColourMap::named(name);
        self.last_series(|series| {
            if let Shape::Image(Image { map, .. }) = &mut series.shape {
                *map = chosen;
            }
        })
    }

    /// Sets the values at the two ends of an image's colour map.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// imshow(eye(8)).clim(-1, 1).show();
    /// ```
    #[track_caller]
    pub fn clim(&self, low: impl Into<Scalar>, high: impl Into<Scalar>) -> Plot {
        let chosen = interval("clim", low.into(), high.into());
        self.last_series(|series| {
            if let Shape::Image(Image { limits, .. }) = &mut series.shape {
                *limits = chosen;
            }
        })
    }

    /// Sets the title.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let t = linspace(0, 6.3, 100);
    /// assert!(plot(&t, t.sin()).title("A wave").svg().contains("A wave"));
    /// ```
    pub fn title(&self, title: impl Into<String>) -> Plot {
        self.changed(|panel| panel.title = title.into())
    }

    /// Names the x axis.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let t = linspace(0, 6.3, 100);
    /// plot(&t, t.sin()).xlabel("time (s)").show();
    /// ```
    pub fn xlabel(&self, name: impl Into<String>) -> Plot {
        self.changed(|panel| panel.x.name = name.into())
    }

    /// Names the y axis.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let t = linspace(0, 6.3, 100);
    /// plot(&t, t.sin()).ylabel("height (m)").show();
    /// ```
    pub fn ylabel(&self, name: impl Into<String>) -> Plot {
        self.changed(|panel| panel.y.name = name.into())
    }

    /// Sets the range of the x axis.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let t = linspace(0, 6.3, 100);
    /// plot(&t, t.sin()).xlim(0, 3).show();
    /// ```
    #[track_caller]
    pub fn xlim(&self, low: impl Into<Scalar>, high: impl Into<Scalar>) -> Plot {
        let limits = interval("xlim", low.into(), high.into());
        self.changed(|panel| panel.x.limits = limits)
    }

    /// Sets the range of the y axis.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let t = linspace(0, 6.3, 100);
    /// plot(&t, t.sin()).ylim(-2, 2).show();
    /// ```
    #[track_caller]
    pub fn ylim(&self, low: impl Into<Scalar>, high: impl Into<Scalar>) -> Plot {
        let limits = interval("ylim", low.into(), high.into());
        self.changed(|panel| panel.y.limits = limits)
    }

    /// Makes the x axis logarithmic. Values that are not positive are left out.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// plot([1, 10, 100], [1, 2, 3]).log_x().show();
    /// ```
    pub fn log_x(&self) -> Plot {
        self.changed(|panel| panel.x.is_log = true)
    }

    /// Makes the y axis logarithmic. Values that are not positive are left out.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let t = linspace(0, 6.3, 100);
    /// plot(&t, t.exp()).log_y().show();
    /// ```
    pub fn log_y(&self) -> Plot {
        self.changed(|panel| panel.y.is_log = true)
    }

    /// Labels the y axis as times, given in seconds.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// bar(["sum", "sort"], [0.0001, 0.003]).seconds_on_y().show();
    /// ```
    pub fn seconds_on_y(&self) -> Plot {
        self.changed(|panel| panel.y.labels = Labels::Seconds)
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

    fn pixel_size(&self) -> (u32, u32) {
        self.size.unwrap_or(match self.panels.len() as u32 {
            1 => (640, 380),
            // JupyterLab cuts off a chart that is wider than the cell.
            count => ((280 * count).clamp(800, 1200), 300),
        })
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
        output::svg(&self.panels, self.pixel_size())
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
    pub fn save(&self, path: impl AsRef<std::path::Path>) -> Result<(), Error> {
        self.save_to(path.as_ref())
    }

    fn save_to(&self, path: &std::path::Path) -> Result<(), Error> {
        match files::extension(path).as_str() {
            "svg" => files::write_atomically(path, |file| file.write_all(self.svg().as_bytes())),
            "png" => files::write_atomically(path, |file| {
                let bitmap = output::bitmap(&self.panels, self.pixel_size());
                bitmap
                    .write_to(file, image::ImageFormat::Png)
                    .map_err(io::Error::other)
            }),
            _ => Err(Error::at(path, "a chart is saved as .svg or .png")),
        }
    }

    /// A row for each name, with a box for each span of seconds.
    pub(crate) fn timeline(rows: Vec<(String, Vec<[f64; 2]>)>, end: f64) -> Plot {
        let mut plot = Plot::default()
            .size(720, 70 + 26 * rows.len())
            .xlabel("time from the start");
        for (row, (_, spans)) in rows.iter().rev().enumerate() {
            let boxes = thin::merge_spans(spans, end / 500.0)
                .into_iter()
                .map(|[start, end]| [start, end, row as f64 - HALF_BAR, row as f64 + HALF_BAR]);
            plot = plot.add(Shape::Boxes(boxes.collect()));
        }
        plot.changed(|panel| {
            panel.x.labels = Labels::Seconds;
            panel.x.limits = Some([0.0, end]);
            panel.y.labels = Labels::Names(rows.into_iter().rev().map(|(name, _)| name).collect());
        })
    }
}

#[track_caller]
fn interval(operation: &str, low: Scalar, high: Scalar) -> Option<[f64; 2]> {
    let [low, high] = [low, high].map(Scalar::to::<f64>);
    assert!(
        low.is_finite() && high.is_finite() && low < high,
        "{operation}: {low} to {high} is not a finite, increasing range"
    );
    Some([low, high])
}

/// A line that stands for the chart where pictures cannot be shown.
impl fmt::Debug for Plot {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let names = self.panels.iter().flat_map(|panel| {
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
