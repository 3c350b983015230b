//! Fits a model to data by least squares, with Levenberg and Marquardt's damped steps.

use crate::array::{Array, Operand, full_like, where_};
use crate::core::device::Device;
use crate::core::dtype::DType;
use crate::core::error::Error;
use crate::core::notes;
use crate::grad::{Flattened, Parameters, values_and_jacobians};
use crate::linalg;
use std::fmt;

/// For each parameter and one more. SciPy allows as many calls of the model.
const STEPS_EACH: usize = 200;
const FIRST_DAMPING: f64 = 1e-3;
/// A gain of this many roundings of the sum of squares is not told from none.
const ROUNDINGS: f64 = 4.0;

/// The result of [`curve_fit`].
#[derive(Clone)]
#[non_exhaustive]
pub struct Fit<T = Array> {
    /// The best parameters: an array, or a list of them.
    pub params: T,
    /// The covariance of all their elements. It is infinite if the data does not fix them.
    pub covariance: Array,
    /// Their standard errors: the roots of the covariance's diagonal.
    pub errors: Array,
    /// The sum of the squared residuals, each over its sigma if those are given.
    pub chi_squared: f64,
    /// The number of points less that of the parameters.
    pub degrees_of_freedom: usize,
    /// All elements of the parameters, to show.
    values: Array,
}

type Model<'a> = &'a mut dyn FnMut(&Array, &[Array]) -> Array;

/// Finds the parameters for which `model(x, params)` is closest to `y`, as SciPy's `curve_fit` does. The
/// covariance takes the size of the noise from the residuals.
///
/// ```
/// # use cuprite::prelude::*;
/// let t = linspace(0, 2, 20);
/// let seen = 3 * (-0.5 * &t).exp();
/// let decay = |t: &Array, p: &Array| p.slice(s![0]) * (-t * p.slice(s![1])).exp();
/// let fit = optimize::curve_fit(decay, &t, &seen, [1.0, 1.0]).unwrap();
/// assert!(fit.params.allclose(array([3.0, 0.5])));
/// ```
///
/// # Errors
/// If the data or the model at the start is not finite, or the fit does not converge.
#[track_caller]
pub fn curve_fit<P: Parameters>(
    mut model: impl FnMut(&Array, &P::Borrowed) -> Array,
    x: impl AsRef<Array>,
    y: impl AsRef<Array>,
    start: P,
) -> Result<Fit<P::Owned>, Error> {
    let model: Model = &mut |x, list| model(x, P::borrow_list(list));
    Ok(fit(model, x.as_ref(), y.as_ref(), None, &start.to_list())?.map(P::own_list))
}

/// As [`curve_fit`], for points whose standard deviations are known: SciPy's `absolute_sigma=True`.
///
/// ```
/// # use cuprite::prelude::*;
/// let fit = optimize::curve_fit_sigma(|x, p| x * p, ones(4), full(4, 7), 0.5, 1.0).unwrap();
/// assert!(fit.params.allclose(7) && fit.errors.allclose(0.25));
/// ```
///
/// # Errors
/// As for [`curve_fit`], and if a sigma is not positive.
#[track_caller]
pub fn curve_fit_sigma<P: Parameters>(
    mut model: impl FnMut(&Array, &P::Borrowed) -> Array,
    x: impl AsRef<Array>,
    y: impl AsRef<Array>,
    sigma: impl Into<Operand>,
    start: P,
) -> Result<Fit<P::Owned>, Error> {
    let model: Model = &mut |x, list| model(x, P::borrow_list(list));
    Ok(fit(
        model,
        x.as_ref(),
        y.as_ref(),
        Some(sigma.into()),
        &start.to_list(),
    )?
    .map(P::own_list))
}

#[track_caller]
fn fit(
    model: Model,
    x: &Array,
    y: &Array,
    sigma: Option<Operand>,
    start: &[Array],
) -> Result<Fit<Vec<Array>>, Error> {
    let (flattened, start) = Flattened::new("curve_fit", start);
    y.check_real("curve_fit");
    let y = y.astype(DType::F64);
    let has_sigma = sigma.is_some();
    let sigma = sigma
        .unwrap_or(1.into())
        .beside(&y, "curve_fit")
        .broadcast_to(y.dims());
    check_data(x, &y, &sigma, start.size())?;
    let (device, dtype) = (y.device(), start.dtype());
    let mut rounding = dtype.finfo().epsilon;
    let mut residuals = |params: &Array| {
        let predicted = model(x, &flattened.split(&params.astype(dtype).to(device)));
        assert!(
            predicted.dims() == y.dims() || predicted.ndim() == 0,
            "curve_fit: the model gives shape {:?}, but the data has shape {:?}",
            predicted.dims(),
            y.dims()
        );
        (
            ((&predicted - &y) / &sigma).flatten(),
            predicted.dtype().quotient().finfo().epsilon,
        )
    };
    let start = start.astype(DType::F64).to(Device::Cpu);
    rounding = rounding.max(residuals(&start).1);
    let (params, near) = least_squares(&mut |params| residuals(params).0, start, rounding)?;

    let degrees_of_freedom = y.size() - params.size();
    let variance = if has_sigma {
        1.0
    } else {
        near.squares / degrees_of_freedom as f64
    };
    let covariance = near.inverse_curvature(rounding) * variance;
    let covariance = if covariance.isfinite().all().item() {
        covariance
    } else {
        notes::warn_at_line(
            "curve_fit: the data does not fix every parameter, so the covariance is infinite.\nhint: drop a parameter that another can stand for, or start nearer the answer",
        );
        full_like(covariance, f64::INFINITY)
    };
    let covariance = covariance.to(device);
    Ok(Fit {
        params: flattened.split(&params.to(device)),
        errors: covariance.diagonal().sqrt(),
        covariance,
        chi_squared: near.squares,
        degrees_of_freedom,
        values: params,
    })
}

fn check_data(x: &Array, y: &Array, sigma: &Array, parameters: usize) -> Result<(), Error> {
    let problem = if !x.isfinite().all().item::<bool>() || !y.isfinite().all().item::<bool>() {
        "the data has NaN or infinity; leave those points out with filter".into()
    } else if !(sigma.gt(0) & sigma.isfinite()).all().item::<bool>() {
        "every sigma must be positive and finite".into()
    } else if y.size() < parameters || parameters == 0 {
        format!("{} points cannot fix {parameters} parameters", y.size())
    } else {
        return Ok(());
    };
    Err(Error(format!("curve_fit: {problem}")))
}

/// The residuals near a point, as a linear function. Its arrays are small, and on the CPU.
struct Linear {
    squares: f64,
    /// What each parameter is divided by, so that their units play no part.
    scales: Array,
    /// The scaled Jacobian's singular values and right vectors, and the residuals along its left ones.
    values: Array,
    vectors: Array,
    along: Array,
}

fn least_squares(
    residuals: &mut dyn FnMut(&Array) -> Array,
    mut params: Array,
    rounding: f64,
) -> Result<(Array, Linear), Error> {
    let failure = |problem: &str, params: &Array| {
        Error(format!(
            "curve_fit has not converged: {problem}. The parameters are {params}."
        ))
    };
    let not_finite = "the model or its slope is NaN or infinite; try another start";
    let mut near =
        Linear::at(residuals, &params, None).ok_or_else(|| failure(not_finite, &params))?;
    let (mut damping, mut growth) = (FIRST_DAMPING, 2.0);
    for _ in 0..STEPS_EACH * (params.size() + 1) {
        let (step, promise) = near.step(damping);
        let next = (&params + step).evaluated();
        let is_lost_in_rounding = near.step(rounding).1 <= ROUNDINGS * rounding * near.squares;
        if is_lost_in_rounding || next.allclose_tol(&params, rounding, 0.0) {
            return Ok((params, near));
        }
        let gain = near.squares - residuals(&next).square().sum().item::<f64>();
        match (gain > 0.0)
            .then(|| Linear::at(residuals, &next, Some(&near.scales)))
            .flatten()
        {
            Some(nearer) => {
                // Nielsen's rule: the truer the promise was, the less damping.
                damping *= (1.0 - (2.0 * gain / promise - 1.0).powi(3)).max(1.0 / 3.0);
                (params, near, growth) = (next, nearer, 2.0);
            }
            None => (damping, growth) = (damping * growth, growth * 2.0),
        }
    }
    Err(failure(
        "it has used all its steps; try another start",
        &params,
    ))
}

impl Linear {
    /// There is none where the residuals or their slopes are not finite.
    fn at(
        residuals: &mut dyn FnMut(&Array) -> Array,
        params: &Array,
        least_scales: Option<&Array>,
    ) -> Option<Self> {
        let function = Box::new(|params: &[Array]| residuals(&params[0]));
        let (residuals, mut slopes) =
            values_and_jacobians("curve_fit", function, vec![params.clone()]);
        let (residuals, slopes) = (residuals.to(Device::Cpu), slopes.remove(0));
        let squares: f64 = residuals.square().sum().item();
        let lengths = linalg::norm_axis(&slopes, 0);
        if !squares.is_finite() || !lengths.isfinite().all().item::<bool>() {
            return None;
        }
        let scales = match least_scales {
            Some(least) => lengths.maximum(least),
            None => where_(lengths.eq(0), 1, &lengths),
        };
        let (left, values, vectors) = linalg::svd_reduced(slopes / &scales);
        let along = residuals.matmul(left).evaluated();
        Some(Self {
            squares,
            scales: scales.evaluated(),
            values,
            vectors,
            along,
        })
    }

    /// A damped step, and by how much it promises to lower the sum of squares.
    fn step(&self, damping: f64) -> (Array, f64) {
        let damped = self.values.square() + damping;
        let step = -(&self.values * &self.along / &damped).matmul(&self.vectors) / &self.scales;
        let taken = self.values.square() / damped;
        (
            step,
            (self.along.square() * &taken * (2 - &taken)).sum().item(),
        )
    }

    /// The inverse of the Jacobian's square. It is not finite if rounding could explain a singular value.
    fn inverse_curvature(&self, rounding: f64) -> Array {
        let least = self.values.max() * (rounding * ROUNDINGS * self.values.size() as f64);
        let values = where_(self.values.gt(least), &self.values, 0);
        let root = &self.vectors / values.expand_dims(1) / &self.scales;
        root.t().matmul(&root)
    }
}

impl<T> Fit<T> {
    fn map<U>(self, change: fn(T) -> U) -> Fit<U> {
        let Self {
            params,
            covariance,
            errors,
            chi_squared,
            degrees_of_freedom,
            values,
        } = self;
        Fit {
            params: change(params),
            covariance,
            errors,
            chi_squared,
            degrees_of_freedom,
            values,
        }
    }
}

/// Each parameter with its standard error.
impl<T> fmt::Debug for Fit<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let errors = self.errors.to_vec::<f64>();
        for (index, (value, error)) in self
            .values
            .to_vec::<f64>()
            .into_iter()
            .zip(errors)
            .enumerate()
        {
            // The error's first two digits say how many of the value's mean anything.
            match 1.0 - error.log10().floor() {
                decimals @ 0.0..=9.0 => writeln!(
                    f,
                    "p[{index}] = {value:.0$} ± {error:.0$}",
                    decimals as usize
                )?,
                _ => writeln!(f, "p[{index}] = {value:.6e} ± {error:.1e}")?,
            }
        }
        let (squares, freedom) = (
            cuprite_doctor::text::three_digits(self.chi_squared),
            self.degrees_of_freedom,
        );
        write!(f, "chi² = {squares} with {freedom} degrees of freedom")
    }
}
