//! Matrix products and convolutions.

use super::{Array, run};
use crate::core::dtype::DType;
use crate::core::primitive::{Reducer, Routine, Window};
use crate::core::shape::{self, Dims, Ints, MAX_AXES};

/// How much of a convolution to keep, as NumPy's and SciPy's `mode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ConvolveMode {
    /// Every place where the two overlap.
    Full,
    /// The middle, as large as the input.
    Same,
    /// Only the places where one lies wholly inside the other.
    Valid,
}

impl Array {
    /// The matrix product, as NumPy's `@`: vectors act as a row or a column, and leading axes
    /// broadcast.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert!(m.matmul(m.t()).array_equal(array([[14, 32], [32, 77]])));
    /// ```
    #[track_caller]
    pub fn matmul(&self, other: impl AsRef<Array>) -> Array {
        self.product(other.as_ref())
    }

    #[track_caller]
    fn product(&self, other: &Array) -> Array {
        self.check_device("matmul", other.device());
        let left = self.dims();
        let right = other.dims();
        assert!(
            self.ndim() > 0 && other.ndim() > 0,
            "matmul: a 0-d array has no matrix product: {left:?} and {right:?}; use *"
        );
        assert!(
            left[left.len() - 1] == right[right.len().saturating_sub(2)],
            "matmul: inner sizes differ: {left:?} and {right:?}"
        );
        let dtype = self.dtype().promote(other.dtype());
        // A product with a vector is a reduction, which fuses with what its factors are made from.
        let Some((right_batch, &[inner, columns])) = right.split_last_chunk() else {
            return summed(self.widened() * other, 1, dtype);
        };
        let Some((left_batch, &[rows, _])) = left.split_last_chunk() else {
            return summed(self.widened().with_unit_axis(1) * other, 2, dtype);
        };

        let batch = shape::broadcast("matmul", left_batch, right_batch);
        let shape = [&batch[..], &[rows, columns]].concat();
        if shape::checked_size("matmul", &shape) == 0 || inner == 0 {
            return Array::filled(&shape, 0, dtype, self.device());
        }
        let left = self.astype(dtype).as_stack(&batch);
        let right = other.astype(dtype).as_stack(&batch);
        run(Routine::Matmul, &[&left, &right]).reshape(shape)
    }

    /// The matrices with one leading axis, which has one entry or else all of `batch`.
    #[track_caller]
    fn as_stack(&self, batch: &[usize]) -> Array {
        let (leading, matrix) = self.dims().split_at(self.ndim() - 2);
        let stack_shape = (-1, matrix[0], matrix[1]);
        if leading.iter().all(|&size| size == 1) {
            return self.reshape(stack_shape);
        }
        self.broadcast_to([batch, matrix].concat())
            .reshape(stack_shape)
    }

    /// NumPy's `dot`: the product over this array's last axis and the other's last but one.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// assert_eq!(v.dot(&v).item::<f64>(), 98.0);
    /// ```
    #[track_caller]
    pub fn dot(&self, other: impl AsRef<Array>) -> Array {
        let other = other.as_ref();
        match (self.ndim(), other.ndim()) {
            (0, _) | (_, 0) => self * other,
            (_, ..=2) => self.product(other),
            _ => self.contract(other, &[-1], &[-2]),
        }
    }

    /// The dot product of vectors along the last axis, with this array conjugated.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(m.vecdot(&v).to_vec::<f64>(), [36.0, 78.0]);
    /// ```
    #[track_caller]
    pub fn vecdot(&self, other: impl AsRef<Array>) -> Array {
        let other = other.as_ref();
        self.check_ndim("vecdot", 1..=MAX_AXES);
        assert!(
            self.dims().last() == other.dims().last(),
            "vecdot: last sizes differ: {:?} and {:?}",
            self.dims(),
            other.dims()
        );
        let dtype = self.dtype().promote(other.dtype());
        (self.widened().conj() * other).sum_axis(-1).astype(dtype)
    }

    /// The sum of products over these axes of this array and those of the other.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let m = array([[1, 2, 3], [4, 5, 6]]);
    /// let result = m.tensordot(&m, 0, 0);
    /// assert!(result.array_equal(array([[17, 22, 27], [22, 29, 36], [27, 36, 45]])));
    /// ```
    #[track_caller]
    pub fn tensordot(
        &self,
        other: impl AsRef<Array>,
        own_axes: impl Ints,
        other_axes: impl Ints,
    ) -> Array {
        self.contract(other.as_ref(), &own_axes.values(), &other_axes.values())
    }

    #[track_caller]
    fn contract(&self, other: &Array, own_axes: &[i128], other_axes: &[i128]) -> Array {
        let own = shape::axes("tensordot", own_axes, self.dims());
        let theirs = shape::axes("tensordot", other_axes, other.dims());
        let sizes = |array: &Array, axes: &[usize]| -> Dims {
            axes.iter().map(|&axis| array.dims()[axis]).collect()
        };
        assert!(
            sizes(self, &own) == sizes(other, &theirs),
            "tensordot: axes {own:?} of {:?} do not match axes {theirs:?} of {:?}",
            self.dims(),
            other.dims()
        );
        let as_matrix = |array: &Array, summed: &[usize]| {
            let rows: usize = array.kept(summed).iter().product();
            array
                .with_axes_last(summed)
                .reshape((rows, array.count(summed)))
        };
        let product = as_matrix(self, &own).product(&as_matrix(other, &theirs).t());
        product.reshape([&self.kept(&own)[..], &other.kept(&theirs)].concat())
    }

    /// The sum of the main diagonal of each matrix.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let square = array([[4, 2], [2, 5]]);
    /// assert_eq!(square.trace().item::<i64>(), 9);
    /// ```
    #[track_caller]
    pub fn trace(&self) -> Array {
        self.diagonal().sum_axis(-1)
    }

    /// The convolution of two vectors as in NumPy, or of two matrices as SciPy's `convolve2d`, with
    /// zeros outside.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// let result = v.convolve(array([1, -1]), ConvolveMode::Full);
    /// assert_eq!(result.to_vec::<f64>(), [1.0, 3.0, 5.0, -9.0]);
    /// ```
    #[track_caller]
    pub fn convolve(&self, filter: impl AsRef<Array>, mode: ConvolveMode) -> Array {
        self.convolution(filter.as_ref(), mode)
    }

    #[track_caller]
    fn convolution(&self, filter: &Array, mode: ConvolveMode) -> Array {
        self.check_device("convolve", filter.device());
        self.check_ndim("convolve", 1..=2);
        let shapes = (self.dims(), filter.dims());
        assert!(
            self.ndim() == filter.ndim() && !self.is_empty() && !filter.is_empty(),
            "convolve: needs two vectors or two matrices with elements, not {shapes:?}"
        );
        let covers = |a: &Array, b: &Array| a.dims().iter().zip(b.dims()).all(|(a, b)| a >= b);
        if !covers(self, filter) && (self.ndim() == 1 || mode == ConvolveMode::Valid) {
            assert!(
                covers(filter, self),
                "convolve: for Valid, one shape must cover the other: {shapes:?}"
            );
            return filter.convolution(self, mode);
        }

        let dtype = self.dtype().promote(filter.dtype());
        let as_matrix = |array: &Array| {
            array
                .astype(dtype)
                .reshape((-1, array.dims()[array.ndim() - 1]))
        };
        let image = as_matrix(self);
        let filter = as_matrix(filter);
        let spans = [0, 1].map(|axis| mode.span(image.dims()[axis], filter.dims()[axis]));
        let window = Window {
            start: spans.map(|(start, _)| start),
            shape: spans.map(|(_, length)| length),
        };
        let result = run(Routine::Convolve(window), &[&image, &filter]);
        result.reshape(&window.shape[2 - self.ndim()..])
    }
}

/// The sums of a product's terms along the axis that is this far from the end.
#[track_caller]
fn summed(terms: Array, from_end: usize, dtype: DType) -> Array {
    let sums = terms.reduce(&[terms.ndim() - from_end], Reducer::Sum, dtype.total());
    if sums.dtype() == dtype {
        sums
    } else {
        sums.astype(dtype)
    }
}

impl ConvolveMode {
    /// The start and the length of what is kept of a full convolution along one axis.
    fn span(self, size: usize, taps: usize) -> (usize, usize) {
        match self {
            Self::Full => (0, size + taps - 1),
            Self::Same => ((taps - 1) / 2, size),
            Self::Valid => (taps - 1, size - taps + 1),
        }
    }
}

/// The product of every element of `a` with every element of `b`, as a matrix.
///
/// ```
/// # use cuprite::prelude::*;
/// let result = outer(array([1, 10]), array([1, 2, 3]));
/// assert!(result.array_equal(array([[1, 2, 3], [10, 20, 30]])));
/// ```
#[track_caller]
pub fn outer(a: impl AsRef<Array>, b: impl AsRef<Array>) -> Array {
    let flat = |array: &Array| {
        if array.ndim() == 1 {
            array.clone()
        } else {
            array.flatten()
        }
    };
    flat(a.as_ref()).with_unit_axis(1) * flat(b.as_ref())
}
