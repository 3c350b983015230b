//! Every operation on arrays, as a value.
//!
//! A primitive holds an operation's settings and none of its inputs. The array layer has checked
//! the inputs against what is said here.

use super::device::Device;
use super::dtype::DType;
use super::layout::{AxisSources, Region};
use super::operation::Op;
use super::scalar::Raw;
use super::shape::Dims;
use std::fmt;

#[derive(Clone, Debug)]
pub(crate) enum Primitive {
    /// Each element of the result by itself, from inputs that broadcast to its shape.
    Elementwise(Elementwise, ArrayType),
    /// The input's own elements in another arrangement.
    Reindex(Reindex),
    /// The input, converted to `dtype` and combined along axes that are not empty.
    Reduce {
        reducer: Reducer,
        axes: Dims,
        dtype: DType,
    },
    /// The inputs, converted to `dtype` and joined along an axis.
    Concat { axis: usize, dtype: DType },
    /// The input shifted round along an axis, by less than its length.
    Roll { axis: usize, shift: usize },
    /// Writes the second input, which broadcasts to the region, into the first. With an operation,
    /// it is combined with what is there, in the given dtype.
    Write {
        region: Region,
        combine: Option<(Op, DType)>,
    },
    /// Writes into the first input at the flat `I64` positions of the second. The third has a value
    /// for each, or one for all. Positions outside the array are skipped.
    Scatter(ScatterMode),
    /// An algorithm that each back end has its own way to do.
    Routine(Routine),
    /// The input on another device.
    Transfer(Device),
}

/// All that is known of an array without its values.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ArrayType {
    pub shape: Dims,
    pub dtype: DType,
    pub device: Device,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Elementwise {
    Fill(Raw),
    /// The row-major position of each element.
    Position,
    /// Random bits for a seed and a stream. If there is an input, its two `U64`s are added to them.
    Random(Raw),
    /// The input in the result's dtype.
    Cast,
    /// An operation of the table, on inputs that are cast to this dtype first.
    Apply(Op, DType),
    /// The elements of the first input at the flat positions of the second, which are in range.
    Gather,
}

#[derive(Clone, Debug)]
pub(crate) enum Reindex {
    /// Permutes, adds, drops and stretches axes. Only axes of size 1 are dropped or stretched.
    Rearrange { shape: Dims, sources: AxisSources },
    /// A region, rearranged likewise.
    Slice {
        region: Region,
        sources: AxisSources,
    },
    /// The same elements as another array, which a tape tells from the first.
    Alias,
    /// The same elements in row-major order.
    Reshape(Dims),
    /// The main diagonal of each matrix in the last two axes.
    Diagonal,
    /// An axis split in two: the windows that start `step` apart, and the `length` places in each.
    Windows {
        axis: usize,
        length: usize,
        step: usize,
    },
}

/// How to combine the elements along some axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reducer {
    Sum,
    Prod,
    Min,
    Max,
    ArgMin,
    ArgMax,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ScatterMode {
    Put,
    Add,
}

/// The inputs of a routine have one dtype.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Routine {
    /// Running totals along an axis.
    Scan { axis: usize, total: Total },
    /// A stable sort along the last axis, with NaN last.
    Sort(SortResult),
    /// The `I64` place in a sorted vector, the first input, of each element of the second.
    Search(Side),
    /// The flat `I64` positions at which a mask holds.
    Nonzero,
    /// The products of two stacks of matrices, neither empty. A stack of one serves for all.
    Matmul,
    /// Part of the full convolution of two matrices.
    Convolve(Window),
    /// One of the three arrays of a network's convolution, from the other two in their order.
    Conv2d(Conv2d),
    /// A Fourier transform along the last axis of an array that is not empty.
    Fourier(Transform),
    /// A decomposition of each matrix in a stack of `F64` or `C128` that is not empty.
    Decompose(Decomposition),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Total {
    Sum,
    Product,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum SortResult {
    Values,
    /// The `I64` index that each value had.
    Indices,
}

/// Whether a value goes before or after those that equal it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Side {
    Left,
    Right,
}

/// A block of a matrix.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Window {
    pub start: [usize; 2],
    pub shape: [usize; 2],
}

/// Filters slide over padded images, without being reversed. The sum of the resulting features times
/// given ones is linear in all three arrays, and its gradient for each comes from the other two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Conv2d {
    pub wanted: Role,
    /// Images, channels, height and width.
    pub images: [usize; 4],
    /// Filters, channels, height and width.
    pub filters: [usize; 4],
    pub stride: [usize; 2],
    pub padding: [usize; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Role {
    Images,
    Filters,
    Features,
}

/// The complex transforms do not scale, so that one over several axes can be scaled once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Transform {
    Forward,
    Inverse,
    /// From a real signal to its non-negative frequencies.
    FromReal,
    /// The exact inverse of that, for a signal of this length. It ignores the imaginary part of the
    /// frequencies that mirror themselves.
    ToReal(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Decomposition {
    /// Takes the right sides as a second input.
    Solve,
    /// Numbers whose product is the determinant.
    Pivots,
    Cholesky,
    /// The reduced Q and R.
    Qr,
    /// U, the `F64` singular values, and Vᴴ.
    Svd {
        full: bool,
    },
    /// The `F64` eigenvalues, and the eigenvectors as columns.
    Eigh,
    /// The same for any square matrix, both as `C128`.
    Eig,
}

/// Why a primitive has no result for inputs that passed every check.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Failure {
    Singular,
    NotPositiveDefinite,
    NoConvergence,
}

impl Reducer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::Prod => "prod",
            Self::Min => "min",
            Self::Max => "max",
            Self::ArgMin => "argmin",
            Self::ArgMax => "argmax",
        }
    }

    /// The operation that takes one more element into a result, unless that is a position.
    pub fn op(self) -> Option<Op> {
        match self {
            Self::Sum => Some(Op::Add),
            Self::Prod => Some(Op::Multiply),
            Self::Min => Some(Op::Minimum),
            Self::Max => Some(Op::Maximum),
            Self::ArgMin | Self::ArgMax => None,
        }
    }

    /// Whether the result is a position.
    pub fn takes_position(self) -> bool {
        matches!(self, Self::ArgMin | Self::ArgMax)
    }
}

impl Routine {
    /// Its name in a profile.
    pub fn name(self) -> &'static str {
        match self {
            Self::Scan { total, .. } => match total {
                Total::Sum => "cumsum",
                Total::Product => "cumprod",
            },
            Self::Sort(SortResult::Values) => "sort",
            Self::Sort(SortResult::Indices) => "argsort",
            Self::Search(_) => "searchsorted",
            Self::Nonzero => "nonzero",
            Self::Matmul => "matmul",
            Self::Convolve(_) => "convolve",
            Self::Conv2d(_) => "conv2d",
            Self::Fourier(_) => "fft",
            Self::Decompose(decomposition) => decomposition.name(),
        }
    }
}

impl Conv2d {
    pub fn shape(&self, role: Role) -> [usize; 4] {
        let places = |axis: usize| {
            let padded = self.images[2 + axis] + 2 * self.padding[axis];
            (padded - self.filters[2 + axis]) / self.stride[axis] + 1
        };
        match role {
            Role::Images => self.images,
            Role::Filters => self.filters,
            Role::Features => [self.images[0], self.filters[0], places(0), places(1)],
        }
    }

    /// The roles of its two inputs.
    pub fn given(&self) -> [Role; 2] {
        match self.wanted {
            Role::Images => [Role::Filters, Role::Features],
            Role::Filters => [Role::Images, Role::Features],
            Role::Features => [Role::Images, Role::Filters],
        }
    }
}

impl SortResult {
    pub fn dtype(self, input: DType) -> DType {
        match self {
            Self::Values => input,
            Self::Indices => DType::I64,
        }
    }
}

impl Transform {
    /// The shape and dtype of the result.
    pub fn result(self, shape: &[usize], dtype: DType) -> (Dims, DType) {
        let points = shape[shape.len() - 1];
        let (points, dtype) = match self {
            Self::Forward | Self::Inverse => (points, dtype),
            Self::FromReal => (points / 2 + 1, dtype.promote(DType::C64)),
            Self::ToReal(length) => (length, dtype.real()),
        };
        let mut shape = Dims::from_slice(shape);
        shape.pop();
        shape.push(points);
        (shape, dtype)
    }
}

impl Decomposition {
    pub fn name(self) -> &'static str {
        match self {
            Self::Solve => "solve",
            Self::Pivots => "det",
            Self::Cholesky => "cholesky",
            Self::Qr => "qr",
            Self::Svd { .. } => "svd",
            Self::Eigh => "eigh",
            Self::Eig => "eig",
        }
    }

    /// The shapes of the results for an `m` by `n` matrix, with `columns` right sides.
    pub fn shapes(self, m: usize, n: usize, columns: usize) -> Vec<Vec<usize>> {
        let k = m.min(n);
        match self {
            Self::Solve => vec![vec![n, columns]],
            Self::Pivots => vec![vec![n]],
            Self::Cholesky => vec![vec![n, n]],
            Self::Qr => vec![vec![m, k], vec![k, n]],
            Self::Svd { full: true } => vec![vec![m, m], vec![k], vec![n, n]],
            Self::Svd { full: false } => vec![vec![m, k], vec![k], vec![k, n]],
            Self::Eigh | Self::Eig => vec![vec![n], vec![n, n]],
        }
    }

    /// Which result holds the singular values or eigenvalues. Only iterations have one.
    pub fn spectrum(self) -> Option<usize> {
        match self {
            Self::Eigh | Self::Eig => Some(0),
            Self::Svd { .. } => Some(1),
            _ => None,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Singular => "the matrix is singular; for a best fit use linalg::lstsq",
            Self::NotPositiveDefinite => "the matrix is not positive definite",
            Self::NoConvergence => "the iteration did not converge",
        })
    }
}
