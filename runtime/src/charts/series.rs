//! Adds data to a chart.

use super::axis::{AxisStyle, Labels};
use super::panel::{Contours, Image, Series, Shape};
use super::{Data, Plot, thin};
use crate::array::Array;
use crate::core::dtype::DType;
use crate::core::shape::{self, Int};
use crate::s;

const MAX_BOXES: usize = 2000;
const MAX_SERIES: usize = 200;
/// A finer grid is thinned, for contours and for arrows.
const CONTOUR_SIDE: usize = 300;
const ARROW_SIDE: usize = 32;
/// Half the width of a bar, where bars are 1 apart.
const HALF_BAR: f64 = 0.35;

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
/// A picture's channels run to 1 for floats, and for integers to 255, or to 65,535 if one is larger.
/// NaN is left blank.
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
        extent: None,
        starts_at_bottom: false,
    }))
}

/// Points with error bars. `errors` is one number, one for each point, or two rows for below and above.
///
/// ```
/// # use cuprite::prelude::*;
/// let x = linspace(0, 1, 9);
/// errorbar(&x, x.square(), 0.1).color("red").text(0.5, 0.5, "peak").show();
/// ```
#[track_caller]
pub fn errorbar(x: impl Data, y: impl Data, errors: impl Data) -> Plot {
    Plot::default().errorbar(x, y, errors)
}

/// A band between two curves. Either may be one number.
///
/// ```
/// # use cuprite::prelude::*;
/// let x = linspace(0, 1, 9);
/// fill_between(&x, 0, x.square()).show();
/// ```
#[track_caller]
pub fn fill_between(x: impl Data, low: impl Data, high: impl Data) -> Plot {
    Plot::default().fill_between(x, low, high)
}

/// The lines along which a matrix `z` is level. `x` and `y` are vectors along its columns and rows, or matrices from `meshgrid`.
///
/// ```
/// # use cuprite::prelude::*;
/// let (x, y) = meshgrid(linspace(-1, 1, 9), linspace(-1, 1, 9));
/// contour(&x, &y, x.hypot(&y)).levels([0.5, 1.0]).show();
/// ```
#[track_caller]
pub fn contour(x: impl Data, y: impl Data, z: impl Data) -> Plot {
    Plot::default().contour(x, y, z)
}

/// As [`contour`], with colour between the levels. The grid must be rectangular.
///
/// ```
/// # use cuprite::prelude::*;
/// let (x, y) = meshgrid(linspace(-1, 1, 9), linspace(-1, 1, 9));
/// contourf(&x, &y, &x * &y).cmap("RdBu").show();
/// ```
#[track_caller]
pub fn contourf(x: impl Data, y: impl Data, z: impl Data) -> Plot {
    Plot::default().add_contours(
        "contourf",
        [x.into_array(), y.into_array(), z.into_array()],
        true,
    )
}

/// Arrows `(u, v)` from the points `(x, y)`, scaled so that the longest reaches the next. A grid is thinned to 32 a side.
///
/// ```
/// # use cuprite::prelude::*;
/// let (x, y) = meshgrid(linspace(-1, 1, 9), linspace(-1, 1, 9));
/// quiver(&x, &y, -&y, &x).show();
/// ```
#[track_caller]
pub fn quiver(x: impl Data, y: impl Data, u: impl Data, v: impl Data) -> Plot {
    Plot::default().quiver(x, y, u, v)
}

#[track_caller]
pub(super) fn real(operation: &str, data: impl Data) -> Array {
    let data = data.into_array().detached();
    assert!(
        data.is_real(),
        "{operation}: complex numbers cannot be drawn; take abs() or real() first"
    );
    data
}

/// Values for each element of `like`.
#[track_caller]
pub(super) fn one_for_each(operation: &str, values: Array, like: &Array) -> Array {
    assert!(
        shape::broadcasts_to(values.dims(), like.dims()),
        "{operation}: values of shape {:?} do not match points of shape {:?}",
        values.dims(),
        like.dims()
    );
    values.broadcast_to(like.dims())
}

/// The distances below and above each point.
#[track_caller]
pub(super) fn errors(operation: &str, given: impl Data, like: &Array) -> [Array; 2] {
    let given = real(operation, given);
    assert!(
        !given.lt(0).any().item::<bool>(),
        "{operation}: an error cannot be negative"
    );
    match given.dims() {
        [2, _] => [0, 1].map(|row| one_for_each(operation, given.along(0, row), like)),
        _ => [(); 2].map(|()| one_for_each(operation, given.clone(), like)),
    }
}

/// Coordinates and values of one shape, with at most `side` rows and columns. The last of each is kept.
#[track_caller]
fn on_grid<const N: usize>(operation: &str, mut arrays: [Array; N], side: usize) -> [Array; N] {
    let like = arrays[N - 1].clone();
    if like.ndim() == 2 && arrays[1].ndim() == 1 {
        arrays[1] = arrays[1].expand_dims(1);
    }
    let most = if like.ndim() == 2 { side } else { side * side };
    arrays.map(|array| {
        let mut array = one_for_each(operation, real(operation, array), &like);
        for (axis, &size) in like
            .dims()
            .iter()
            .enumerate()
            .filter(|(_, size)| **size > most)
        {
            let step = (size - 1).div_ceil(most - 1);
            let kept = Array::positions(&[(size - 1).div_ceil(step) + 1], array.device()) * step;
            array = array.take(kept.minimum(size - 1), axis);
        }
        array
    })
}

impl Plot {
    #[track_caller]
    fn add(&self, shape: Shape) -> Plot {
        assert!(
            self.panels().all(|panel| panel.series.len() < MAX_SERIES),
            "plot: a chart takes at most {MAX_SERIES} series; for a matrix try imshow"
        );
        let series = Series {
            label: String::new(),
            shape,
            look: Default::default(),
            scale: Default::default(),
        };
        self.changed(|panel| panel.series.push(series))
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
            plot.add(Shape::Line { x: x.clone(), y })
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
        self.add(Shape::Points { x, y, values: None })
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

    /// Adds points with error bars, as [`errorbar`] makes.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let x = linspace(0, 1, 9);
    /// plot(&x, &x).errorbar(&x, &x, &x / 10).show();
    /// ```
    #[track_caller]
    pub fn errorbar(&self, x: impl Data, y: impl Data, errors_of_y: impl Data) -> Plot {
        let x = real("errorbar", x).flatten();
        let y = one_for_each("errorbar", real("errorbar", y), &x);
        let (of_x, of_y) = (
            errors("errorbar", 0, &x),
            errors("errorbar", errors_of_y, &x),
        );
        self.add(Shape::Errors { x, y, of_x, of_y })
    }

    /// Adds a band, as [`fill_between`] makes. After a line it takes that line's colour.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let x = linspace(0, 1, 9);
    /// plot(&x, &x).fill_between(&x, &x - 0.1, &x + 0.1).show();
    /// ```
    #[track_caller]
    pub fn fill_between(&self, x: impl Data, low: impl Data, high: impl Data) -> Plot {
        let x = real("fill_between", x).flatten();
        let [low, high] = [real("fill_between", low), real("fill_between", high)]
            .map(|edge| one_for_each("fill_between", edge, &x));
        self.add(Shape::Band { x, low, high })
    }

    /// Adds contour lines, as [`contour`] makes.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let (x, y) = meshgrid(linspace(-1, 1, 9), linspace(-1, 1, 9));
    /// contourf(&x, &y, &x).contour(&x, &y, x.hypot(&y)).show();
    /// ```
    #[track_caller]
    pub fn contour(&self, x: impl Data, y: impl Data, z: impl Data) -> Plot {
        self.add_contours(
            "contour",
            [x.into_array(), y.into_array(), z.into_array()],
            false,
        )
    }

    #[track_caller]
    fn add_contours(&self, operation: &str, arrays: [Array; 3], are_filled: bool) -> Plot {
        let shape = arrays[2].dims();
        assert!(
            matches!(shape, &[rows, columns] if rows.min(columns) >= 2),
            "{operation}: z must be a matrix of at least 2 by 2, not of shape {shape:?}"
        );
        let [x, y, z] = on_grid(operation, arrays, CONTOUR_SIDE);
        let is_rectangular = || x.allclose(x.slice(s![..1])) && y.allclose(y.slice(s![.., ..1]));
        assert!(
            !are_filled || is_rectangular(),
            "{operation}: x must be the same in each row, and y in each column; use contour"
        );
        self.add(Shape::Contours(Contours {
            x,
            y,
            z,
            levels: None,
            are_filled,
        }))
    }

    /// Adds arrows, as [`quiver`] makes.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let (x, y) = meshgrid(linspace(-1, 1, 9), linspace(-1, 1, 9));
    /// contour(&x, &y, x.hypot(&y)).quiver(&x, &y, &x, &y).show();
    /// ```
    #[track_caller]
    pub fn quiver(&self, x: impl Data, y: impl Data, u: impl Data, v: impl Data) -> Plot {
        let [x, y, u, v] = on_grid(
            "quiver",
            [
                x.into_array(),
                y.into_array(),
                u.into_array(),
                v.into_array(),
            ],
            ARROW_SIDE,
        );
        self.add(Shape::Arrows { x, y, u, v })
    }

    /// Writes text above and to the right of a point.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let x = linspace(0, 1, 9);
    /// plot(&x, &x).text(0.5, 0.5, "halfway").show();
    /// ```
    #[track_caller]
    pub fn text(&self, x: impl Data, y: impl Data, text: impl Into<String>) -> Plot {
        self.add(Shape::Text(
            (number("text", x), number("text", y)),
            text.into(),
        ))
    }

    /// Adds a line across the chart, at this `y`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let x = linspace(0, 1, 9);
    /// plot(&x, &x).axhline(x.mean()).label("mean").show();
    /// ```
    #[track_caller]
    pub fn axhline(&self, y: impl Data) -> Plot {
        self.add(Shape::Rule((f64::NAN, number("axhline", y))))
    }

    /// Adds a line down the chart, at this `x`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let x = linspace(0, 1, 9);
    /// hist(&x, 3).axvline(0.5).linestyle(":").show();
    /// ```
    #[track_caller]
    pub fn axvline(&self, x: impl Data) -> Plot {
        self.add(Shape::Rule((number("axvline", x), f64::NAN)))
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

/// A number, or an array of one.
#[track_caller]
fn number(operation: &str, given: impl Data) -> f64 {
    let given = real(operation, given);
    assert!(
        given.size() == 1,
        "{operation}: needs one number, not shape {:?}",
        given.dims()
    );
    given.item()
}
