//! Changes how a chart's last series or its axes look.

use super::axis::Labels;
use super::colours::{self, ColourMap};
use super::panel::{Image, Scale, Series, Shape};
use super::series::{errors, one_for_each, real};
use super::{Data, Plot};
use crate::core::scalar::Scalar;

const MOST_LEVELS: usize = 100;
/// In pixels.
const THICKEST: f64 = 40.0;

impl Plot {
    fn last_series(&self, change: impl FnOnce(&mut Series)) -> Plot {
        self.changed(|panel| panel.series.last_mut().map(change).unwrap_or_default())
    }

    /// Changes the last series that has a colour map, or else the last.
    fn last_scale(&self, change: impl FnOnce(&mut Scale)) -> Plot {
        self.changed(|panel| {
            let mapped = panel
                .series
                .iter()
                .rposition(|series| series.shape.values().is_some());
            let index = mapped.unwrap_or(panel.series.len().saturating_sub(1));
            panel
                .series
                .get_mut(index)
                .map(|series| change(&mut series.scale))
                .unwrap_or_default();
        })
    }

    /// Changes the last shape for which `change` returns something.
    #[track_caller]
    fn last_shape(
        &self,
        operation: &str,
        needed: &str,
        mut change: impl FnMut(&mut Shape) -> Option<()>,
    ) -> Plot {
        let mut is_found = false;
        let plot = self.changed(|panel| {
            is_found = panel
                .series
                .iter_mut()
                .rev()
                .any(|series| change(&mut series.shape).is_some())
        });
        assert!(is_found, "{operation}: the chart has no {needed}");
        plot
    }

    #[track_caller]
    fn last_image(&self, operation: &str, change: impl Fn(&mut Image)) -> Plot {
        self.last_shape(operation, "imshow", |shape| match shape {
            Shape::Image(image) => Some(image).map(&change),
            _ => None,
        })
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
        self.last_series(|series| series.look.has_markers = true)
    }

    /// Colours the last series: by a name of CSS, as `#rrggbb`, by one of the letters `rgbcmykw`, or from `C0` to `C7` of the usual ones.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let x = linspace(0, 1, 9);
    /// plot(&x, &x).color("crimson").show();
    /// ```
    #[track_caller]
    pub fn color(&self, name: &str) -> Plot {
        let colour = colours::named(name);
        self.last_series(|series| series.look.colour = Some(colour))
    }

    /// Sets how opaque the last series is, from 0 to 1.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let x = linspace(0, 1, 9);
    /// scatter(&x, &x).alpha(0.3).show();
    /// ```
    #[track_caller]
    pub fn alpha(&self, opacity: impl Into<Scalar>) -> Plot {
        let opacity = up_to("alpha", opacity.into(), 1.0);
        self.last_series(|series| series.look.opacity = opacity)
    }

    /// Sets the last line's dashes: `-`, `--`, `:` or `-.`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let x = linspace(0, 1, 9);
    /// plot(&x, &x).linestyle("--").show();
    /// ```
    #[track_caller]
    pub fn linestyle(&self, style: &str) -> Plot {
        let dashes: &[f64] = match style {
            "-" | "solid" => &[],
            "--" | "dashed" => &[4.0, 2.0],
            ":" | "dotted" => &[1.0, 1.7],
            "-." | "dashdot" => &[5.0, 1.7, 1.0, 1.7],
            _ => panic!(
                "linestyle: there is no style {style:?}; choose \"-\", \"--\", \":\" or \"-.\""
            ),
        };
        self.last_series(|series| series.look.dashes = Some(dashes))
    }

    /// Sets the width of the last series' lines, in pixels.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let x = linspace(0, 1, 9);
    /// plot(&x, &x).linewidth(0.5).show();
    /// ```
    #[track_caller]
    pub fn linewidth(&self, width: impl Into<Scalar>) -> Plot {
        let width = up_to("linewidth", width.into(), THICKEST);
        self.last_series(|series| series.look.width = width)
    }

    /// Sets the diameter of the last series' points, in pixels.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let x = linspace(0, 1, 9);
    /// scatter(&x, &x).markersize(10).show();
    /// ```
    #[track_caller]
    pub fn markersize(&self, size: impl Into<Scalar>) -> Plot {
        let size = up_to("markersize", size.into(), THICKEST);
        self.last_series(|series| series.look.marker_size = size)
    }

    /// Colours the last points by a value each, through the colour map.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let x = linspace(0, 1, 9);
    /// scatter(&x, &x).color_by(x.sin()).cmap("plasma").colorbar("height").show();
    /// ```
    #[track_caller]
    pub fn color_by(&self, given: impl Data) -> Plot {
        let given = real("color_by", given);
        self.last_shape("color_by", "scatter", |shape| {
            let Shape::Points { x, values, .. } = shape else {
                return None;
            };
            *values = Some(one_for_each("color_by", given.flatten(), &x.flatten()));
            Some(())
        })
    }

    /// Gives the last error bars errors in `x` too.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let x = linspace(0, 1, 9);
    /// errorbar(&x, &x, 0.1).xerr(0.05).show();
    /// ```
    #[track_caller]
    pub fn xerr(&self, given: impl Data) -> Plot {
        let given = given.into_array();
        self.last_shape("xerr", "errorbar", |shape| {
            let Shape::Errors { x, of_x, .. } = shape else {
                return None;
            };
            *of_x = errors("xerr", &given, x);
            Some(())
        })
    }

    /// Sets the values at which the last contours are drawn, up to 100 of them.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let (x, y) = meshgrid(linspace(-1, 1, 9), linspace(-1, 1, 9));
    /// contour(&x, &y, &x * &y).levels(linspace(-1, 1, 21)).show();
    /// ```
    #[track_caller]
    pub fn levels(&self, values: impl Data) -> Plot {
        let values = real("levels", values);
        assert!(
            values.ndim() == 1
                && (1..=MOST_LEVELS).contains(&values.size())
                && values.isfinite().all().item(),
            "levels: needs a list of 1 to {MOST_LEVELS} finite values, such as linspace(0, 1, 11)"
        );
        self.last_shape("levels", "contour", |shape| {
            let Shape::Contours(contours) = shape else {
                return None;
            };
            contours.levels = Some(values.unique().to_vec());
            Some(())
        })
    }

    /// Sets the coordinates of an image's edges.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// imshow(eye(9)).extent(0, 1, 0, 1).show();
    /// ```
    #[track_caller]
    pub fn extent(
        &self,
        left: impl Into<Scalar>,
        right: impl Into<Scalar>,
        bottom: impl Into<Scalar>,
        top: impl Into<Scalar>,
    ) -> Plot {
        let ([left, right], [bottom, top]) = (
            interval("extent", left.into(), right.into()),
            interval("extent", bottom.into(), top.into()),
        );
        self.last_image("extent", |image| {
            image.extent = Some([left, right, bottom, top])
        })
    }

    /// Puts an image's first row at the bottom, as suits values from `meshgrid`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// imshow(eye(9)).origin_lower().show();
    /// ```
    #[track_caller]
    pub fn origin_lower(&self) -> Plot {
        self.last_image("origin_lower", |image| image.starts_at_bottom = true)
    }

    /// Sets the colour map by matplotlib's name, such as `viridis`, `magma`, `gray` or `RdBu`. `_r` after a name reverses it.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// imshow(eye(9)).cmap("hot").show();
    /// ```
    #[track_caller]
    pub fn cmap(&self, name: &str) -> Plot {
        let map = ColourMap::named(name);
        self.last_scale(|scale| scale.map = map)
    }

    /// Sets the values at the two ends of the colour map.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// imshow(eye(8)).clim(-1, 1).show();
    /// ```
    #[track_caller]
    pub fn clim(&self, low: impl Into<Scalar>, high: impl Into<Scalar>) -> Plot {
        let [low, high] = interval("clim", low.into(), high.into());
        assert!(
            low < high,
            "clim: {low} to {high} is not a finite, increasing range; to reverse the colours, add _r to the map's name"
        );
        self.last_scale(|scale| scale.limits = Some([low, high]))
    }

    /// Names the colour bar.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// imshow(eye(9)).colorbar("kelvin").show();
    /// ```
    pub fn colorbar(&self, name: impl Into<String>) -> Plot {
        self.last_scale(|scale| scale.name = name.into())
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

    /// Sets the range of the x axis. If the first is the larger, it runs backwards.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let t = linspace(0, 6.3, 100);
    /// plot(&t, t.sin()).xlim(0, 3).show();
    /// ```
    #[track_caller]
    pub fn xlim(&self, low: impl Into<Scalar>, high: impl Into<Scalar>) -> Plot {
        let limits = interval("xlim", low.into(), high.into());
        self.changed(|panel| panel.x.limits = Some(limits))
    }

    /// Sets the range of the y axis. If the first is the larger, it runs backwards.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let t = linspace(0, 6.3, 100);
    /// plot(&t, t.sin()).ylim(-2, 2).show();
    /// ```
    #[track_caller]
    pub fn ylim(&self, low: impl Into<Scalar>, high: impl Into<Scalar>) -> Plot {
        let limits = interval("ylim", low.into(), high.into());
        self.changed(|panel| panel.y.limits = Some(limits))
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

    /// Labels the x axis as dates, given in days since 1970.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// plot(arange(90) + date("2024-01-01"), arange(90)).dates_on_x().show();
    /// ```
    pub fn dates_on_x(&self) -> Plot {
        self.changed(|panel| panel.x.labels = Labels::Dates)
    }

    /// Labels the y axis as dates, given in days since 1970.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// plot(arange(90), arange(90) + date("2024-01-01")).dates_on_y().show();
    /// ```
    pub fn dates_on_y(&self) -> Plot {
        self.changed(|panel| panel.y.labels = Labels::Dates)
    }

    /// Shows or hides the grid lines.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let x = linspace(0, 1, 9);
    /// plot(&x, &x).grid(false).show();
    /// ```
    pub fn grid(&self, is_shown: bool) -> Plot {
        self.changed(|panel| panel.has_grid = Some(is_shown))
    }

    /// Chooses whether a unit is as long on both axes, as it is at first for an image.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let x = linspace(0, 1, 9);
    /// plot(x.cos(), x.sin()).equal_aspect(true).show();
    /// ```
    pub fn equal_aspect(&self, is_equal: bool) -> Plot {
        self.changed(|panel| panel.has_equal_units = Some(is_equal))
    }
}

#[track_caller]
fn interval(operation: &str, from: Scalar, to: Scalar) -> [f64; 2] {
    let [from, to] = [from, to].map(Scalar::to::<f64>);
    assert!(
        from.is_finite() && to.is_finite() && from != to,
        "{operation}: {from} to {to} is not a finite range"
    );
    [from, to]
}

#[track_caller]
fn up_to(operation: &str, value: Scalar, most: f64) -> Option<f64> {
    let value = value.to::<f64>();
    assert!(
        (0.0..=most).contains(&value),
        "{operation}: {value} is not between 0 and {most}"
    );
    Some(value)
}
