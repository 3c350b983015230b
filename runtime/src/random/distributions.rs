//! Draws from other distributions, with NumPy's parameters in NumPy's order. A parameter is a number, or an
//! array that broadcasts to the shape.
//!
//! A call takes one key however many tries it needs, so later draws do not depend on its luck.

use super::{Key, unit_from};
use crate::array::{Array, Operand, apply, store_all, where_};
use crate::core::dtype::DType;
use crate::core::operation::Op;
use crate::core::shape::{self, Dims, Ints};
use crate::devices::default_device;
use crate::linalg;

/// At worst, three tries in ten fail. So a draw that fails this many never comes.
const MOST_TRIES: usize = 36;
/// Below this mean, counting up from zero is quicker than trying, and ends within so many steps.
const SMALL_MEAN: f64 = 10.0;
const MOST_STEPS: usize = 56;
const STEPS_AT_ONCE: usize = 8;
/// Above this, `F64` cannot tell a count's probability from its neighbours'.
const LARGEST_COUNT: f64 = 1e12;

/// The `F64` draws of one call.
struct Draws {
    operation: &'static str,
    shape: Dims,
    key: Key,
}

/// Waiting times with this mean.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(random::exponential(2.0, 100_000).mean().allclose_tol(2, 0.05, 0.0));
/// ```
#[track_caller]
pub fn exponential(scale: impl Into<Operand>, shape: impl Ints) -> Array {
    let mut draws = Draws::new("random::exponential", &shape.values());
    -(-draws.uniform()).log1p() * draws.parameter("scale", scale.into(), f64::INFINITY)
}

/// Draws from the Laplace distribution: an exponential on either side of `centre`.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(random::laplace(0, 2, 100_000).abs().mean().allclose_tol(2, 0.05, 0.0));
/// ```
#[track_caller]
pub fn laplace(centre: impl Into<Operand>, scale: impl Into<Operand>, shape: impl Ints) -> Array {
    let mut draws = Draws::new("random::laplace", &shape.values());
    let gap = (-draws.uniform()).log1p() - (-draws.uniform()).log1p();
    gap * draws.parameter("scale", scale.into(), f64::INFINITY) + centre
}

/// `I64` counts of the trials up to the first success, each with the chance `p`.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(random::geometric(0.25, 100_000).mean().allclose_tol(4, 0.05, 0.0));
/// ```
#[track_caller]
pub fn geometric(p: impl Into<Operand>, shape: impl Ints) -> Array {
    let mut draws = Draws::new("random::geometric", &shape.values());
    let p = draws.parameter("p", p.into(), 1.0);
    draws.check(p.gt(0).all(), "p must be above 0");
    ((-draws.uniform()).log1p() / (-p).log1p())
        .ceil()
        .maximum(1)
        .astype(DType::I64)
}

/// Numbers whose logarithm is normal, with this mean and standard deviation.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(random::lognormal(1.0, 0.5, 100_000).log().std().allclose_tol(0.5, 0.05, 0.0));
/// ```
#[track_caller]
pub fn lognormal(mean: impl Into<Operand>, sigma: impl Into<Operand>, shape: impl Ints) -> Array {
    let mut draws = Draws::new("random::lognormal", &shape.values());
    (draws.normal() * draws.parameter("sigma", sigma.into(), f64::INFINITY) + mean).exp()
}

/// Draws from the gamma distribution, whose mean is `k * scale`.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(random::gamma(3.0, 2.0, 100_000).mean().allclose_tol(6, 0.05, 0.0));
/// ```
#[track_caller]
pub fn gamma(k: impl Into<Operand>, scale: impl Into<Operand>, shape: impl Ints) -> Array {
    let mut draws = Draws::new("random::gamma", &shape.values());
    draws.log_gamma("k", k.into(), 1.0).exp()
        * draws.parameter("scale", scale.into(), f64::INFINITY)
}

/// Draws from the beta distribution, whose mean is `a / (a + b)`.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(random::beta(1.0, 3.0, 100_000).mean().allclose_tol(0.25, 0.05, 0.0));
/// ```
#[track_caller]
pub fn beta(a: impl Into<Operand>, b: impl Into<Operand>, shape: impl Ints) -> Array {
    let mut draws = Draws::new("random::beta", &shape.values());
    let gap = draws.log_gamma("a", a.into(), 1.0) - draws.log_gamma("b", b.into(), 1.0);
    apply(Op::Sigmoid, &[gap.into()])
}

/// Sums of the squares of so many normal values.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(random::chisquare(4, 100_000).mean().allclose_tol(4, 0.05, 0.0));
/// ```
#[track_caller]
pub fn chisquare(degrees: impl Into<Operand>, shape: impl Ints) -> Array {
    Draws::new("random::chisquare", &shape.values())
        .log_gamma("degrees", degrees.into(), 0.5)
        .exp()
        * 2
}

/// Draws from Student's t distribution.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(random::standard_t(10, 100_000).var().allclose_tol(1.25, 0.05, 0.0));
/// ```
#[track_caller]
pub fn standard_t(degrees: impl Into<Operand>, shape: impl Ints) -> Array {
    let (mut draws, degrees) = (
        Draws::new("random::standard_t", &shape.values()),
        degrees.into(),
    );
    let squares = draws.log_gamma("degrees", degrees.clone(), 0.5).exp() * 2;
    draws.normal() / (squares / degrees).sqrt()
}

/// `I64` counts of events that come at random, with a mean of up to 1e12.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(random::poisson(30, 100_000).var().allclose_tol(30, 0.05, 0.0));
/// ```
#[track_caller]
pub fn poisson(mean: impl Into<Operand>, shape: impl Ints) -> Array {
    Draws::new("random::poisson", &shape.values()).poisson(mean.into())
}

/// `I64` counts of successes in `n` trials, each with the chance `p`.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(random::binomial(100, 0.25, 100_000).mean().allclose_tol(25, 0.05, 0.0));
/// ```
#[track_caller]
pub fn binomial(n: impl Into<Operand>, p: impl Into<Operand>, shape: impl Ints) -> Array {
    Draws::new("random::binomial", &shape.values()).binomial(n.into(), p.into())
}

/// Normal vectors with this mean and covariance, along a new last axis. The covariance may be singular.
///
/// ```
/// # use cuprite::prelude::*;
/// let cov = array([[2.0, 1.0], [1.0, 2.0]]);
/// let points = random::multivariate_normal(zeros(2), &cov, 100_000);
/// assert!(points.t().cov().allclose_tol(&cov, 0.0, 0.1));
/// ```
#[track_caller]
pub fn multivariate_normal(
    mean: impl AsRef<Array>,
    cov: impl AsRef<Array>,
    shape: impl Ints,
) -> Array {
    correlated(
        mean.as_ref(),
        &cov.as_ref().astype(DType::F64),
        shape.values(),
    )
}

#[track_caller]
fn correlated(mean: &Array, cov: &Array, mut shape: Vec<i128>) -> Array {
    const NAME: &str = "random::multivariate_normal";
    /// A share of the largest variance that rounding can explain, even in `F32`.
    const ROUNDING: f64 = 1e-6;
    assert!(
        mean.ndim() == 1 && !mean.is_empty() && cov.dims() == [mean.size(); 2],
        "{NAME}: a mean of shape {:?} does not match a covariance of shape {:?}",
        mean.dims(),
        cov.dims()
    );
    // Unlike the vectors themselves, the symmetric root is the same on every device.
    let (values, vectors) = linalg::eigh(cov);
    let slack = values.abs().max() * ROUNDING;
    let is_valid = values.ge(-&slack).all() & (cov - cov.t()).abs().le(slack).all();
    assert!(
        is_valid.item::<bool>(),
        "{NAME}: the covariance must be symmetric, with no negative eigenvalue"
    );
    let root = match cov.is_taped() {
        // Equal eigenvalues have no slope, so Newton's step for a root supplies it.
        true => {
            let (values, vectors) = (values.detached().sqrt(), vectors.detached());
            let change = vectors.t().matmul(cov - cov.detached()).matmul(&vectors)
                / (values.expand_dims(1) + &values);
            (&vectors * values + vectors.matmul(change)).matmul(vectors.t())
        }
        false => (&vectors * values.maximum(0).sqrt()).matmul(vectors.t()),
    };
    shape.push(mean.size() as i128);
    Draws::new(NAME, &shape).normal().matmul(root) + mean
}

/// Slices along an array's first axis, drawn with replacement in proportion to their weights.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(random::choice_weights(array([7, 8, 9]), array([0, 5, 0]), 10).allclose(8));
/// ```
#[track_caller]
pub fn choice_weights(
    array: impl AsRef<Array>,
    weights: impl AsRef<Array>,
    shape: impl Ints,
) -> Array {
    let (array, weights) = (
        array.as_ref(),
        weights.as_ref().detached().astype(DType::F64),
    );
    let mut draws = Draws::new("random::choice_weights", &shape.values());
    assert!(
        weights.dims() == [array.len()],
        "random::choice_weights: weights of shape {:?} do not match shape {:?}",
        weights.dims(),
        array.dims()
    );
    draws.check(
        weights.ge(0).all() & weights.isfinite().all() & weights.any(),
        "the weights must be finite, none negative and not all zero",
    );
    let ends = weights.cumsum(0);
    let places = ends.searchsorted_right(draws.uniform().to(array.device()) * ends.along(0, -1));
    array.take(places.minimum(array.len() - 1), 0)
}

impl Draws {
    #[track_caller]
    fn new(operation: &'static str, shape: &[i128]) -> Self {
        Self {
            operation,
            shape: shape::dims(operation, shape),
            key: Key::next(),
        }
    }

    fn uniform(&mut self) -> Array {
        /// The seeds that this leads to are far from any that a person picks.
        const STRIDE: u64 = 0x9e37_79b9_7f4a_7c15;
        self.key.seed = self.key.seed.wrapping_add(STRIDE);
        unit_from(|| self.key, self.operation, &self.shape, DType::F64)
    }

    fn normal(&mut self) -> Array {
        apply(Op::Normal, &[self.uniform().into(), self.uniform().into()])
    }

    /// Draws of their own, so that those after them do not depend on how many are taken.
    fn apart(&mut self) -> Self {
        const LEAP: u64 = 0xd1b5_4a32_d192_ed03;
        let earlier = self.key;
        self.key.seed = self.key.seed.wrapping_add(LEAP);
        Self {
            operation: self.operation,
            shape: self.shape.clone(),
            key: earlier,
        }
    }

    /// A parameter from 0 to `most`.
    #[track_caller]
    fn parameter(&self, name: &str, given: Operand, most: f64) -> Array {
        let values = given
            .beside(
                &Array::filled(&[], 0, DType::F64, default_device()),
                self.operation,
            )
            .astype(DType::F64);
        assert!(
            shape::broadcasts_to(values.dims(), &self.shape),
            "{}: {name} of shape {:?} does not broadcast to shape {:?}",
            self.operation,
            values.dims(),
            self.shape
        );
        self.check(
            (values.ge(0) & values.le(most) & values.isfinite()).all(),
            &format!("{name} must be from 0 to {most:e}"),
        );
        values
    }

    /// A trace cannot look at values that change, and lets them pass.
    #[track_caller]
    fn check(&self, holds: Array, rule: &str) {
        assert!(may(&holds), "{}: {rule}", self.operation);
    }

    /// The first of each element's tries that is accepted, for the elements that are `wanted`.
    fn first_accepted(
        &mut self,
        wanted: Array,
        attempt: impl Fn(&mut Self) -> [Array; 2],
    ) -> Array {
        let mut own = self.apart();
        let mut state = [
            Array::filled(&self.shape, f64::NAN, DType::F64, default_device()),
            wanted.broadcast_to(&self.shape[..]),
        ];
        for _ in 0..MOST_TRIES {
            let [values, is_open] = &state;
            if !may(&is_open.any()) {
                break;
            }
            let [value, is_accepted] = attempt(&mut own);
            state = [
                where_(is_open & &is_accepted, value, values),
                is_open & !is_accepted,
            ];
            store_all(&state);
        }
        state[0].clone()
    }

    /// Counts up from zero until the probabilities pass a uniform draw. `ratio` leads from one to the next.
    fn counted(&mut self, wanted: Array, mut chance: Array, ratio: impl Fn(f64) -> Array) -> Array {
        let mut left = where_(wanted, self.uniform(), -1) - &chance;
        let mut count = Array::filled(&self.shape, 0, DType::F64, default_device());
        for step in 0..MOST_STEPS {
            if step % STEPS_AT_ONCE == 0 {
                store_all(&[left.clone(), count.clone(), chance.clone()]);
                if !may(&left.ge(0).any()) {
                    break;
                }
            }
            chance *= ratio(step as f64);
            count += left.ge(0) & chance.gt(0);
            left -= &chance;
        }
        count
    }

    /// Logarithms of gamma draws for `factor` times a parameter, by Marsaglia and Tsang's method.
    #[track_caller]
    fn log_gamma(&mut self, name: &str, given: Operand, factor: f64) -> Array {
        let k = self.parameter(name, given, f64::INFINITY) * factor;
        k.check_untaped(self.operation);
        let is_small = k.lt(1);
        let d = &k + &is_small - 1.0 / 3.0;
        let accepted = self.first_accepted(k.ge(0), |draws| {
            let x = draws.normal();
            let cube = (&x / (9 * &d).sqrt() + 1).pow(3);
            let is_accepted = draws
                .uniform()
                .log()
                .lt(0.5 * x.square() + &d * (1 - &cube + cube.log()));
            [(&d * cube).log(), is_accepted]
        });
        accepted + where_(is_small, (-self.uniform()).log1p() / k, 0)
    }

    /// Large means take Hörmann's transformed rejection, with his constants.
    #[track_caller]
    fn poisson(&mut self, mean: Operand) -> Array {
        let mean = self.parameter("the mean", mean, LARGEST_COUNT).detached();
        let is_small = mean.lt(SMALL_MEAN);
        let few = self.counted(is_small.clone(), (-&mean).exp(), |count| {
            &mean / (count + 1.0)
        });
        let b = 0.931 + 2.53 * mean.sqrt();
        let hat = Hat {
            a: 0.02483 * &b - 0.059,
            middle: &mean + 0.43,
            height: 1.1239 + 1.1328 / (&b - 3.4),
            b,
        };
        let many = self.first_accepted(!&is_small, |draws| {
            hat.attempt(draws, |k| k * mean.log() - &mean - (k + 1).gammaln())
        });
        where_(is_small, few, many).astype(DType::I64)
    }

    #[track_caller]
    fn binomial(&mut self, n: Operand, p: Operand) -> Array {
        let n = self.parameter("n", n, LARGEST_COUNT).detached();
        self.check(n.eq(n.floor()).all(), "n must be a whole number");
        let given = self.parameter("p", p, 1.0).detached();
        // It counts the rarer outcome.
        let p = given.minimum(1 - &given);
        let (mean, odds) = (&n * &p, &p / (1 - &p));
        let is_small = mean.lt(SMALL_MEAN);
        let few = self.counted(is_small.clone(), (&n * (-&p).log1p()).exp(), |count| {
            &odds * (&n - count) / (count + 1.0)
        });
        let spread = (&mean * (1 - &p)).sqrt();
        let b = 1.15 + 2.53 * &spread;
        let hat = Hat {
            a: 0.0248 * &b + 0.01 * &p - 0.0873,
            middle: mean + 0.5,
            height: (2.83 + 5.1 / &b) * spread,
            b,
        };
        let log_chance = |k: &Array| k * odds.log() - (k + 1).gammaln() - (&n - k + 1).gammaln();
        let at_mode = log_chance(&((&n + 1) * &p).floor());
        let many = self.first_accepted(!&is_small, |draws| {
            hat.attempt(draws, |k| log_chance(k) - &at_mode)
        });
        let rarer = where_(is_small, few, many);
        where_(given.gt(0.5), n - &rarer, rarer).astype(DType::I64)
    }
}

/// A curve that lies over the probabilities of counts, and is easy to draw from.
struct Hat {
    a: Array,
    b: Array,
    middle: Array,
    height: Array,
}

impl Hat {
    fn attempt(&self, draws: &mut Draws, log_chance: impl Fn(&Array) -> Array) -> [Array; 2] {
        let (u, v) = (draws.uniform() - 0.5, draws.uniform());
        let margin = 0.5 - u.abs();
        let count = ((2 * &self.a / &margin + &self.b) * u + &self.middle).floor();
        // Outside the possible counts, `gammaln` makes the chance zero.
        let is_accepted = (v * &self.height / (&self.a / margin.square() + &self.b))
            .log()
            .lt(log_chance(&count));
        [count, is_accepted]
    }
}

/// Whether a truth holds, or might in some call of a trace.
fn may(truth: &Array) -> bool {
    truth.is_traced() || truth.item()
}
