//! Matrix products and convolutions.

use crate::backend::{Convolve, Matmul};
use crate::shape::{self, Dims, MAX_AXES};
use crate::{Array, DType, Ints};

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
    /// The matrix product, as NumPy's `@`: vectors act as a row or a column, and leading axes broadcast.
    #[track_caller]
    pub fn matmul(&self, other: impl AsRef<Array>) -> Array {
        self.product(other.as_ref())
    }

    #[track_caller]
    fn product(&self, other: &Array) -> Array {
        let (left, right) = (self.dims(), other.dims());
        self.check_device("matmul", other.device());
        assert!(
            self.ndim() > 0 && other.ndim() > 0,
            "matmul: a 0-d array has no matrix product: {left:?} and {right:?}; use *"
        );
        let k = left[left.len() - 1];
        assert!(
            k == right[right.len().saturating_sub(2)],
            "matmul: inner sizes differ: {left:?} and {right:?}"
        );
        let dtype = self.dtype().promote(other.dtype());
        // A product with a vector is limited by memory, and a fused reduction reaches that limit.
        match (left.len(), right.len()) {
            (_, 1) => return (self * other).sum_axis(-1).astype(dtype),
            (1, _) => return (self.expand_dims(1) * other).sum_axis(-2).astype(dtype),
            _ => {}
        }
        let batch = shape::broadcast("matmul", &left[..left.len() - 2], &right[..right.len() - 2]);
        let (m, n) = (left[left.len() - 2], right[right.len() - 1]);
        let shape = [&batch[..], &[m, n]].concat();
        if k == 0 || shape::checked_size("matmul", &shape) == 0 {
            return Array::filled(&shape, 0, dtype, self.device());
        }
        // cuBLAS pads tiny matrices to whole tiles, so turning many points is faster as elementwise work.
        if self.device().gpu().is_some()
            && k.max(m.min(n)) <= 8
            && shape.iter().product::<usize>() >= 1 << 16
        {
            let term = |i: usize| {
                self.along(left.len() - 1, i..i + 1) * other.along(right.len() - 2, i..i + 1)
            };
            return (1..k).fold(term(0), |sum, i| sum + term(i)).eval().clone();
        }
        let [a, b] = [self, other].map(|factor| factor.astype(dtype).stacked(&batch));
        let output = Array::uninitialised(&shape, dtype, self.device());
        let [a_place, b_place] = [&a, &b].map(|factor| {
            let view = factor.node.view();
            (
                view.address,
                [0, 1, 2].map(|axis| {
                    if factor.dims()[axis] == 1 {
                        0
                    } else {
                        view.strides[axis] as usize
                    }
                }),
            )
        });
        Matmul {
            dtype,
            batch: batch.iter().product(),
            sizes: [m, k, n],
            a: a_place,
            b: b_place,
            output: output.address(),
        }
        .run(self.device());
        output
    }

    /// The matrices with one leading axis, in a layout that BLAS takes.
    fn stacked(&self, batch: &[usize]) -> Array {
        let (leading, matrix) = self.dims().split_at(self.ndim() - 2);
        let all = if leading.iter().all(|&size| size == 1) {
            self.clone()
        } else {
            self.broadcast_to([batch, matrix].concat())
        };
        let all = all.reshape((-1, matrix[0], matrix[1]));
        let strides = all.node.view().strides;
        let is_usable = strides[0] >= 0
            && (strides[2] == 1 && strides[1] >= matrix[1] as isize
                || strides[1] == 1 && strides[2] >= matrix[0] as isize);
        if is_usable { all } else { all.contiguous() }
    }

    /// NumPy's `dot`: the product over this array's last axis and the other's last but one.
    #[track_caller]
    pub fn dot(&self, other: impl AsRef<Array>) -> Array {
        let other = other.as_ref();
        match (self.ndim(), other.ndim()) {
            (0, _) | (_, 0) => self * other,
            (_, ..=2) => self.product(other),
            _ => self.tensordot(other, -1, -2),
        }
    }

    /// The dot product of vectors along the last axis, with this array conjugated.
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
        (self.conj() * other)
            .sum_axis(-1)
            .astype(self.dtype().promote(other.dtype()))
    }

    /// The sum of products over these axes of this array and those of the other.
    #[track_caller]
    pub fn tensordot(
        &self,
        other: impl AsRef<Array>,
        own_axes: impl Ints,
        other_axes: impl Ints,
    ) -> Array {
        let other = other.as_ref();
        let (own, theirs) = (
            shape::axes("tensordot", &own_axes.values(), self.dims()),
            shape::axes("tensordot", &other_axes.values(), other.dims()),
        );
        let sizes = |array: &Array, axes: &[usize]| {
            axes.iter()
                .map(|&axis| array.dims()[axis])
                .collect::<Dims>()
        };
        assert!(
            sizes(self, &own) == sizes(other, &theirs),
            "tensordot: axes {own:?} of {:?} do not match axes {theirs:?} of {:?}",
            self.dims(),
            other.dims()
        );
        let matrix = |array: &Array, summed: &[usize]| {
            let order = (0..array.ndim())
                .filter(|axis| !summed.contains(axis))
                .chain(summed.iter().copied());
            array.permuted(order).reshape((
                array.kept(summed).iter().product::<usize>(),
                array.count(summed),
            ))
        };
        matrix(self, &own)
            .product(&matrix(other, &theirs).t())
            .reshape([&self.kept(&own)[..], &other.kept(&theirs)].concat())
    }

    /// The sum of the main diagonal of each matrix.
    #[track_caller]
    pub fn trace(&self) -> Array {
        self.diagonal().sum_axis(-1)
    }

    /// The convolution of two vectors as in NumPy, or of two matrices as SciPy's `convolve2d`, with zeros outside.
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
        let dtype: DType = self.dtype().promote(filter.dtype());
        let [image, filter] = [self, filter].map(|array| array.astype(dtype).contiguous());
        let matrix = |array: &Array| {
            (
                array.address(),
                [
                    array.size() / array.dims()[array.ndim() - 1],
                    array.dims()[array.ndim() - 1],
                ],
            )
        };
        let window = |axis: usize| match (mode, matrix(&image).1[axis], matrix(&filter).1[axis]) {
            (ConvolveMode::Full, size, taps) => (0, size + taps - 1),
            (ConvolveMode::Same, size, taps) => ((taps - 1) / 2, size),
            (ConvolveMode::Valid, size, taps) => (taps - 1, size - taps + 1),
        };
        let output = Array::uninitialised(
            &[window(0).1, window(1).1][2 - self.ndim()..],
            dtype,
            self.device(),
        );
        Convolve {
            dtype,
            image: matrix(&image),
            filter: matrix(&filter),
            output: matrix(&output),
            offset: [window(0).0, window(1).0],
        }
        .run(self.device());
        output
    }
}

/// The product of every element of `a` with every element of `b`, as a matrix.
#[track_caller]
pub fn outer(a: impl AsRef<Array>, b: impl AsRef<Array>) -> Array {
    a.as_ref().flatten().expand_dims(1) * b.as_ref().flatten()
}
