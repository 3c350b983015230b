//! The functions of `scipy.special` that follow from the table's.

use crate::array::{Array, Operand, apply, reductions, where_};
use crate::core::operation::Op;
use crate::core::shape::{self, Int, Ints};
use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

/// Higher orders overflow nearly everywhere.
const HIGHEST_ORDER: usize = 100;

reductions! {
    /// `log(sum(exp(x)))`, without overflow.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(array([1000.0, 1000.0]).logsumexp().allclose(1000.693147));
    /// ```
    logsumexp,
    /// [`logsumexp`](Self::logsumexp) over one axis or several.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(zeros((3, 1)).logsumexp_axis(0).allclose(3f64.ln()));
    /// ```
    logsumexp_axis: |a, axes| a.log_of_sums(axes);
}

impl Array {
    /// The slope of [`gammaln`](Self::gammaln).
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(array(1.0).digamma().allclose(-0.577216));
    /// ```
    #[track_caller]
    pub fn digamma(&self) -> Array {
        self.polygamma(0)
    }

    /// The derivative of [`digamma`](Self::digamma) of this order. It is NaN below -10,000, but for order 0.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(array(1.0).polygamma(1).allclose(1.644934));
    /// ```
    #[track_caller]
    pub fn polygamma(&self, order: impl Int) -> Array {
        let order = shape::length("polygamma", order);
        assert!(
            order <= HIGHEST_ORDER,
            "polygamma: the order can be at most {HIGHEST_ORDER}, not {order}"
        );
        apply(Op::Polygamma, &[self.into(), order.into()])
    }

    /// The same as [`gammaln`](Self::gammaln), under C's name.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(array(3.0).lgamma().allclose(2f64.ln()));
    /// ```
    #[track_caller]
    pub fn lgamma(&self) -> Array {
        self.gammaln()
    }

    /// `n!` as a float. It is 0 for what is negative.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([0, 5]).factorial().to_vec::<f64>(), [1.0, 120.0]);
    /// ```
    #[track_caller]
    pub fn factorial(&self) -> Array {
        let n = self.astype(self.dtype().quotient());
        where_(
            n.lt(0),
            0,
            (where_(n.lt(0), 0, &n) + 1)
                .gamma()
                .whole_if(n.eq(n.floor())),
        )
    }

    /// The number of ways to choose `k` of so many things, as a float.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([5, 2]).comb(3).to_vec::<f64>(), [10.0, 0.0]);
    /// ```
    #[track_caller]
    pub fn comb(&self, k: impl Into<Operand>) -> Array {
        let n = self.astype(self.dtype().quotient());
        let k = k.into().beside(&n, "comb");
        let is_possible = k.ge(0) & k.le(&n);
        let [n, k] = [n, k].map(|number| where_(&is_possible, number, 0));
        let ways = ((&n - &k + 1).betaln(&k + 1).exp() * (&n + 1)).reciprocal();
        where_(
            is_possible,
            ways.whole_if(n.eq(n.floor()) & k.eq(k.floor())),
            0,
        )
    }

    /// The beta function.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(array(2.0).beta(3).allclose(1.0 / 12.0));
    /// ```
    #[track_caller]
    pub fn beta(&self, other: impl Into<Operand>) -> Array {
        let other = other.into().beside(self, "beta");
        let sign = |x: Array| where_(x.gt(0), 1, x.detached().gamma().sign());
        self.betaln(&other).exp() * sign(self.clone()) * sign(self + &other) * sign(other)
    }

    /// The logarithm of the beta function's size.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(array(2.0).betaln(3).allclose(-(12f64.ln())));
    /// ```
    #[track_caller]
    pub fn betaln(&self, other: impl Into<Operand>) -> Array {
        let other = other.into().beside(self, "betaln");
        self.gammaln() + other.gammaln() - (self + other).gammaln()
    }

    /// `1 / (1 + exp(-x))`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([0.0, 1e3]).expit().to_vec::<f64>(), [0.5, 1.0]);
    /// ```
    #[track_caller]
    pub fn expit(&self) -> Array {
        apply(Op::Sigmoid, &[self.into()])
    }

    /// `log(p / (1 - p))`, the inverse of [`expit`](Self::expit).
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(array(2.0).expit().logit().allclose(2));
    /// ```
    #[track_caller]
    pub fn logit(&self) -> Array {
        (self / (1 - self)).log()
    }

    /// The share of the standard normal distribution below each element.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(array([0.0, 1.96]).ndtr().allclose(array([0.5, 0.975002])));
    /// ```
    #[track_caller]
    pub fn ndtr(&self) -> Array {
        (self * -FRAC_1_SQRT_2).erfc() * 0.5
    }

    /// The inverse of [`ndtr`](Self::ndtr).
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(array(0.975).ndtri().allclose(1.959964));
    /// ```
    #[track_caller]
    pub fn ndtri(&self) -> Array {
        (self * 2).erfcinv() * -SQRT_2 + 0.0
    }

    /// `x * log(y)`, and 0 where `x` is 0.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([0.0, 2.0]).xlogy(array([0.0, 1.0])).to_vec::<f64>(), [0.0, 0.0]);
    /// ```
    #[track_caller]
    pub fn xlogy(&self, y: impl Into<Operand>) -> Array {
        let y = y.into().beside(self, "xlogy");
        self * where_(self.eq(0) & (y.le(0) | y.isinf()), 1, y).log()
    }

    /// Rounds away the error of what must be a whole number, and keeps its slope.
    fn whole_if(&self, is_whole: Array) -> Array {
        self + where_(is_whole & self.isfinite(), self.round() - self, 0).detached()
    }

    #[track_caller]
    fn log_of_sums(&self, axes: &[usize]) -> Array {
        let wide = self.astype(self.dtype().quotient().widened());
        if self.count(axes) == 0 {
            return self.narrowed(wide.sum_axis(axes).log());
        }
        let largest = wide.real().max_axis(axes).detached();
        let shift = where_(largest.isfinite(), largest, 0);
        self.narrowed((wide - shift.expand_dims(axes)).exp().sum_axis(axes).log() + shift)
    }
}
