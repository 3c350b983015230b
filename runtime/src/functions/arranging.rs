//! More ways to make, join and cut arrays, and sets.

use crate::array::{Array, Indices, Operand, concat, eye, linspace, ones, stack, where_};
use crate::core::dtype::DType;
use crate::core::scalar::Scalar;
use crate::core::shape::{self, Int, Ints, MAX_AXES};
use crate::devices::default_device;

/// The same as [`eye`].
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(identity(2).to_vec::<f64>(), [1.0, 0.0, 0.0, 1.0]);
/// ```
#[track_caller]
pub fn identity(n: impl Int) -> Array {
    eye(n)
}

/// An `F64` square with ones on and below the diagonal.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(tri(2).to_vec::<f64>(), [1.0, 0.0, 1.0, 1.0]);
/// ```
#[track_caller]
pub fn tri(n: impl Int) -> Array {
    ones((n, n)).tril(0)
}

/// The rows and the columns of the places on and above a diagonal of a square, as `take_points` takes them.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(arange(9).reshape((3, 3)).take_points(triu_indices(3, 1)).to_vec::<i64>(), [1, 2, 5]);
/// ```
#[track_caller]
pub fn triu_indices(n: impl Int, diagonal: impl Int) -> Vec<Array> {
    ones((n, n)).triu(diagonal).nonzero()
}

/// As [`triu_indices`], for the places on and below the diagonal.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(tril_indices(2, 0)[1].to_vec::<i64>(), [0, 0, 1]);
/// ```
#[track_caller]
pub fn tril_indices(n: impl Int, diagonal: impl Int) -> Vec<Array> {
    ones((n, n)).tril(diagonal).nonzero()
}

/// The order that sorts vectors by the last of them, and its ties by those before.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(lexsort([array([2, 1, 0]), array([5, 5, 7])]).to_vec::<i64>(), [1, 0, 2]);
/// ```
#[track_caller]
pub fn lexsort<A: AsRef<Array>>(keys: impl IntoIterator<Item = A>) -> Array {
    let keys: Vec<A> = keys.into_iter().collect();
    let first = keys
        .first()
        .expect("lexsort: needs at least one key")
        .as_ref();
    assert!(
        keys.iter().all(|key| key.as_ref().dims() == [first.size()]),
        "lexsort: the keys must be vectors of one length"
    );
    keys[1..].iter().fold(first.argsort(0), |order, key| {
        order.gather(&key.as_ref().gather(&order).argsort(0))
    })
}

/// `count` values from `start` to `stop`, each the same multiple of the last.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(geomspace(1, 8, 4).allclose(array([1, 2, 4, 8])));
/// ```
#[track_caller]
pub fn geomspace(start: impl Into<Scalar>, stop: impl Into<Scalar>, count: impl Int) -> Array {
    let [start, stop] = [start.into(), stop.into()].map(Scalar::to::<f64>);
    assert!(
        start * stop > 0.0,
        "geomspace: {start} and {stop} must have one sign, and not be zero"
    );
    let shares = linspace(0, 1, count);
    where_(
        shares.eq(1),
        stop,
        (shares * (stop.abs().ln() - start.abs().ln())).exp() * start,
    )
}

/// Each element's index along each axis of a shape, with a first axis for those.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(indices((1, 2)).to_vec::<i64>(), [0, 0, 0, 1]);
/// ```
#[track_caller]
pub fn indices(shape: impl Ints) -> Array {
    let grid = Array::positions(&shape::dims("indices", &shape.values()), default_device());
    grid.check_ndim("indices", 1..=MAX_AXES - 1);
    stack(
        (0..grid.ndim()).map(|axis| grid.index_along(axis).broadcast_to(grid.dims())),
        0,
    )
}

/// Vectors as the columns of a matrix. A matrix among them adds all its columns.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(column_stack([array([1, 2]), array([3, 4])]).to_vec::<i32>(), [1, 3, 2, 4]);
/// ```
#[track_caller]
pub fn column_stack<A: AsRef<Array>>(arrays: impl IntoIterator<Item = A>) -> Array {
    let as_columns = |array: A| match array.as_ref() {
        array if array.ndim() < 2 => array.reshape((array.size(), 1)),
        array => array.clone(),
    };
    concat(arrays.into_iter().map(as_columns), 1)
}

/// Matrices joined along a third axis, as the colours of a picture are.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(dstack([ones((4, 5)), ones((4, 5)), ones((4, 5))]).shape(), [4, 5, 3]);
/// ```
#[track_caller]
pub fn dstack<A: AsRef<Array>>(arrays: impl IntoIterator<Item = A>) -> Array {
    let as_layers = |array: A| match array.as_ref() {
        array if array.ndim() < 3 => array.atleast_2d().expand_dims(2),
        array => array.clone(),
    };
    concat(arrays.into_iter().map(as_layers), 2)
}

/// The Kronecker product: a block for each element of `a`, which is `b` times that.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(kron(array([1, 10]), array([2, 3])).to_vec::<i32>(), [2, 3, 20, 30]);
/// ```
#[track_caller]
pub fn kron(a: impl AsRef<Array>, b: impl AsRef<Array>) -> Array {
    blocks(a.as_ref(), b.as_ref())
}

#[track_caller]
fn blocks(a: &Array, b: &Array) -> Array {
    let axes = a.ndim().max(b.ndim());
    let [outer, inner] = [a, b].map(|array| [&vec![1; axes - array.ndim()], array.dims()].concat());
    let of_a: Vec<usize> = outer.iter().flat_map(|&size| [size, 1]).collect();
    let of_b: Vec<usize> = inner.iter().flat_map(|&size| [1, size]).collect();
    let merged: Vec<usize> = outer
        .iter()
        .zip(&inner)
        .map(|(outer, inner)| outer * inner)
        .collect();
    (a.reshape(of_a) * b.reshape(of_b)).reshape(merged)
}

/// For each element, the value of the first pair whose condition holds, or else `otherwise`.
///
/// ```
/// # use cuprite::prelude::*;
/// let x = array([-5, 0, 5]);
/// assert_eq!(select([(x.lt(0), -&x), (x.gt(0), &x * 2)], 7).to_vec::<i32>(), [5, 7, 10]);
/// ```
#[track_caller]
pub fn select<C: AsRef<Array>, V: Into<Operand>>(
    cases: impl IntoIterator<Item = (C, V)>,
    otherwise: impl Into<Operand>,
) -> Array {
    let mut cases: Vec<(C, V)> = cases.into_iter().collect();
    let (condition, value) = cases.pop().expect("select: needs at least one case");
    let last = where_(condition.as_ref(), value, otherwise);
    cases.into_iter().rfold(last, |later, (condition, value)| {
        where_(condition.as_ref(), value, later)
    })
}

/// The row-major positions in a shape of points with these indices, one list for each axis.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(ravel_multi_index([[1], [2]], (3, 4)).to_vec::<i64>(), [6]);
/// ```
#[track_caller]
pub fn ravel_multi_index<I: Indices>(
    indices: impl IntoIterator<Item = I>,
    shape: impl Ints,
) -> Array {
    let grid = Array::positions(
        &shape::dims("ravel_multi_index", &shape.values()),
        default_device(),
    );
    let lists = grid.index_lists("ravel_multi_index", indices);
    assert!(
        lists.len() == grid.ndim(),
        "ravel_multi_index: needs indices for each axis of shape {:?}",
        grid.dims()
    );
    grid.merged_indices("ravel_multi_index", lists)
}

impl Array {
    /// Writes a number, or a vector, along a matrix's diagonal.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let mut a = ones((2, 2));
    /// a.fill_diagonal(0);
    /// assert_eq!(a.to_vec::<f64>(), [0.0, 1.0, 1.0, 0.0]);
    /// ```
    #[track_caller]
    pub fn fill_diagonal(&mut self, values: impl Into<Operand>) {
        self.check_ndim("fill_diagonal", 2..=2);
        let places = Array::positions(&[self.dims()[0].min(self.dims()[1])], self.device());
        self.assign_points([&places, &places], values);
    }

    /// Row-major positions in a shape as indices, one array for each axis.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let place = array([[1, 9], [3, 4]]).argmax().unravel_index((2, 2));
    /// assert_eq!(array(place).to_vec::<i64>(), [0, 1]);
    /// ```
    #[track_caller]
    pub fn unravel_index(&self, shape: impl Ints) -> Vec<Array> {
        let shape = shape::dims("unravel_index", &shape.values());
        let positions = self.on(self.device(), "unravel_index");
        let size = shape.iter().product::<usize>();
        positions.check_range(0..size as i64, move |position| {
            format!("unravel_index: {position} is not a position among {size} elements")
        });
        let along = |(&size, stride): (&usize, isize)| positions.floor_divide(stride) % size;
        shape
            .iter()
            .zip(shape::contiguous(&shape))
            .map(along)
            .collect()
    }

    /// With leading axes of size 1 added, to make at least two.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(ones(3).atleast_2d().shape(), [1, 3]);
    /// ```
    #[track_caller]
    pub fn atleast_2d(&self) -> Array {
        if self.ndim() < 2 {
            self.reshape((1, self.size()))
        } else {
            self.clone()
        }
    }

    /// The rows in reverse order.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(arange(4).reshape((2, 2)).flipud().to_vec::<i64>(), [2, 3, 0, 1]);
    /// ```
    #[track_caller]
    pub fn flipud(&self) -> Array {
        self.flip(0)
    }

    /// The columns in reverse order.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(arange(4).reshape((2, 2)).fliplr().to_vec::<i64>(), [1, 0, 3, 2]);
    /// ```
    #[track_caller]
    pub fn fliplr(&self) -> Array {
        self.flip(1)
    }

    /// The first two axes turned anticlockwise by so many right angles.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(arange(4).reshape((2, 2)).rot90(1).to_vec::<i64>(), [1, 3, 0, 2]);
    /// ```
    #[track_caller]
    pub fn rot90(&self, turns: impl Int) -> Array {
        self.check_ndim("rot90", 2..=MAX_AXES);
        (0..turns.value().rem_euclid(4))
            .fold(self.clone(), |turned, _| turned.flip(1).swapaxes(0, 1))
    }

    /// Parts along an axis whose sizes differ by at most one.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(arange(5).array_split(2, 0)[1].to_vec::<i64>(), [3, 4]);
    /// ```
    #[track_caller]
    pub fn array_split(&self, parts: impl Int, axis: impl Int) -> Vec<Array> {
        let (parts, axis) = (
            shape::length("array_split", parts),
            self.axis("array_split", axis),
        );
        assert!(parts > 0, "array_split: needs at least one part");
        let size = self.dims()[axis];
        let start = |part: usize| part * (size / parts) + part.min(size % parts);
        (0..parts)
            .map(|part| self.along(axis, start(part)..start(part + 1)))
            .collect()
    }

    /// All elements, and then those of `values`, as one vector.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([1, 2]).append(3).to_vec::<i32>(), [1, 2, 3]);
    /// ```
    #[track_caller]
    pub fn append(&self, values: impl Into<Operand>) -> Array {
        concat(
            [
                self.flatten(),
                values.into().beside(self, "append").flatten(),
            ],
            0,
        )
    }

    /// With a new slice before an index along an axis. The value is broadcast to it.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([1, 3]).insert(1, 2, 0).to_vec::<i32>(), [1, 2, 3]);
    /// ```
    #[track_caller]
    pub fn insert(&self, index: impl Int, value: impl Into<Operand>, axis: impl Int) -> Array {
        let axis = self.axis("insert", axis);
        let size = self.dims()[axis] as i128;
        assert!(
            (-size..=size).contains(&index.value()),
            "insert: index {} is out of range for axis {axis} of shape {:?}",
            index.value(),
            self.dims()
        );
        let slice = value
            .into()
            .beside(self, "insert")
            .astype(self.dtype())
            .broadcast_to(&self.kept(&[axis])[..]);
        concat(
            [
                self.along(axis, ..index),
                slice.expand_dims(axis),
                self.along(axis, index..),
            ],
            axis,
        )
    }

    /// Without the slices at these indices along an axis.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(arange(4).delete([0, -1], 0).to_vec::<i64>(), [1, 2]);
    /// ```
    #[track_caller]
    pub fn delete(&self, indices: impl Indices, axis: impl Int) -> Array {
        let axis = self.axis("delete", axis);
        let mut stays = Array::filled(&[self.dims()[axis]], true, DType::Bool, self.device());
        stays.assign_at(indices.on(self.device(), "delete"), false);
        self.take(stays.flatnonzero(), axis)
    }

    /// The sorted, distinct elements that are in either array.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([3, 1]).union1d(array([2, 3])).to_vec::<i32>(), [1, 2, 3]);
    /// ```
    #[track_caller]
    pub fn union1d(&self, other: impl AsRef<Array>) -> Array {
        self.append(other.as_ref()).unique()
    }

    /// The sorted, distinct elements that are in both arrays.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([3, 1]).intersect1d(array([2, 3])).to_vec::<i32>(), [3]);
    /// ```
    #[track_caller]
    pub fn intersect1d(&self, other: impl AsRef<Array>) -> Array {
        let own = self.unique();
        own.filter(own.isin(other))
    }

    /// The sorted, distinct elements that are not in the other array.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(array([3, 1]).setdiff1d(array([2, 3])).to_vec::<i32>(), [1]);
    /// ```
    #[track_caller]
    pub fn setdiff1d(&self, other: impl AsRef<Array>) -> Array {
        let own = self.unique();
        own.filter(!own.isin(other))
    }
}
