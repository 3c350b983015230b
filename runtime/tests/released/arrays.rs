//! Every released function that makes or works on an array.

use cuprite::prelude::*;

pub fn run() {
    creating();
    elementwise();
    host();
    indexing();
    joining();
    properties();
    products();
    reducing();
    reshaping();
    scattering();
    slicing();
    sorting();
    statistics();
    operation_table();
}

fn creating() {
    let m = array([[1, 2, 3], [4, 5, 6]]);
    assert!(zeros((2, 3)).array_equal(array([[0.0, 0.0, 0.0], [0.0, 0.0, 0.0]])));
    assert_eq!(ones(3).to_vec::<f64>(), [1.0, 1.0, 1.0]);
    assert_eq!(empty(3).to_vec::<f64>(), [0.0, 0.0, 0.0]);
    assert_eq!(full(3, 7).to_vec::<f64>(), [7.0, 7.0, 7.0]);
    assert_eq!(full_dtype(3, 7, U8).to_vec::<u8>(), [7, 7, 7]);
    assert!(zeros_like(&m).array_equal(array([[0, 0, 0], [0, 0, 0]])));
    assert!(ones_like(&m).array_equal(array([[1, 1, 1], [1, 1, 1]])));
    assert!(empty_like(&m).array_equal(array([[0, 0, 0], [0, 0, 0]])));
    assert!(full_like(&m, 7).array_equal(array([[7, 7, 7], [7, 7, 7]])));
    assert!(eye(2).array_equal(array([[1.0, 0.0], [0.0, 1.0]])));
    assert!(eye_offset(2, 3, 1).array_equal(array([[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]])));
    assert_eq!(arange(2..6).to_vec::<i64>(), [2, 3, 4, 5]);
    assert_eq!(
        arange_step(0.0..1.0, 0.25).to_vec::<f64>(),
        [0.0, 0.25, 0.5, 0.75]
    );
    assert_eq!(
        linspace(0, 1, 5).to_vec::<f64>(),
        [0.0, 0.25, 0.5, 0.75, 1.0]
    );
    assert_eq!(
        linspace_endpoint(0, 1, 4, false).to_vec::<f64>(),
        [0.0, 0.25, 0.5, 0.75]
    );
    assert!(logspace(0, 2, 3).allclose(array([1.0, 10.0, 100.0])));
    let (x, y) = meshgrid(arange(3), arange(2));
    assert!((x + 10 * y).array_equal(array([[0, 1, 2], [10, 11, 12]])));
    let [i, j] = meshgrid_ij([arange(2), arange(3)]);
    assert!((10 * i + j).array_equal(array([[0, 1, 2], [10, 11, 12]])));
    assert!(diag(array([1, 2])).array_equal(array([[1, 0], [0, 2]])));
    assert_eq!(diag_offset(&m, 1).to_vec::<i32>(), [2, 6]);
    assert!(m.tril(0).array_equal(array([[1, 0, 0], [4, 5, 0]])));
    assert!(m.triu(1).array_equal(array([[0, 2, 3], [0, 0, 6]])));
}

fn elementwise() {
    let v = array([1.0, 4.0, 9.0]);
    let m = array([[1, 2, 3], [4, 5, 6]]);
    let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    assert_eq!(v.pow(2).to_vec::<f64>(), [1.0, 16.0, 81.0]);
    assert_eq!(v.clip(2, 5).to_vec::<f64>(), [2.0, 4.0, 5.0]);
    assert_eq!(
        array([1.234, 5.678]).round_decimals(1).to_vec::<f64>(),
        [1.2, 5.7]
    );
    assert!(
        complex(0.0, array([1.0, -1.0]))
            .angle()
            .allclose(array([1, -1]) * 90f64.to_radians())
    );
    assert!(
        gappy
            .nan_to_num()
            .array_equal(array([[1.0, 0.0], [3.0, 5.0]]))
    );
    assert_eq!(v.isclose(4.000001).to_vec::<bool>(), [false, true, false]);
    assert_eq!(
        v.isclose_tol(3.0, 0.0, 2.0).to_vec::<bool>(),
        [true, true, false]
    );
    assert!(v.sqrt().square().allclose(&v));
    assert!(v.allclose_tol(&v + 0.05, 0.0, 0.1));
    assert!(m.t().t().array_equal(&m));
    assert_eq!(where_(v.gt(2), &v, 0).to_vec::<f64>(), [0.0, 4.0, 9.0]);
    assert_eq!(maximum(2, &v).to_vec::<f64>(), [2.0, 4.0, 9.0]);
    assert_eq!(minimum(2, &v).to_vec::<f64>(), [1.0, 2.0, 2.0]);
    let result = complex(array([3.0, 5.0]), array([4.0, 12.0])).abs();
    assert_eq!(result.to_vec::<f64>(), [5.0, 13.0]);
    assert!(allclose(v.log().exp(), &v));
}

fn host() {
    let v = array([1.0, 4.0, 9.0]);
    let m = array([[1, 2, 3], [4, 5, 6]]);
    assert_eq!(v.to(Device::Cpu).device(), Device::Cpu);
    assert_eq!(m.to_vec::<f64>(), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    assert_eq!(v.sum().item::<f64>(), 14.0);
    let host = v.to(Device::Cpu);
    assert_eq!(host.as_slice::<f64>(), [1.0, 4.0, 9.0]);
    let mut host = v.to(Device::Cpu);
    host.as_slice_mut::<f64>().reverse();
    assert_eq!(host.to_vec::<f64>(), [9.0, 4.0, 1.0]);
    let result = from_fn((2, 3), |index| 10 * index[0] + index[1]);
    assert!(result.array_equal(array([[0, 1, 2], [10, 11, 12]])));
    assert_eq!(array([[1, 2, 3], [4, 5, 6]]).shape(), [2, 3]);
}

fn indexing() {
    let m = array([[1, 2, 3], [4, 5, 6]]);
    let digits = array([3, 1, 4, 1, 5]);
    assert!(m.take([2, 0], 1).array_equal(array([[3, 1], [6, 4]])));
    let result = digits.take_along_axis(digits.argsort(0), 0);
    assert_eq!(result.to_vec::<i32>(), [1, 1, 3, 4, 5]);
    assert_eq!(m.take_points([[0, 1], [2, 0]]).to_vec::<i32>(), [3, 4]);
    assert_eq!(m.filter(m.gt(3)).to_vec::<i32>(), [4, 5, 6]);
    assert_eq!(m.gt(4).flatnonzero().to_vec::<i64>(), [4, 5]);
    let indices = m.gt(4).nonzero();
    assert_eq!(indices[1].to_vec::<i64>(), [1, 2]);
    assert!(m.gt(4).argwhere().array_equal(array([[1, 1], [1, 2]])));
}

fn joining() {
    let v = array([1.0, 4.0, 9.0]);
    let m = array([[1, 2, 3], [4, 5, 6]]);
    let result = concat([&m, &m], 1);
    assert!(result.array_equal(array([[1, 2, 3, 1, 2, 3], [4, 5, 6, 4, 5, 6]])));
    assert!(stack([&v, &v], 1).array_equal(array([[1.0, 1.0], [4.0, 4.0], [9.0, 9.0]])));
    assert!(vstack([&v, &v]).array_equal(array([[1.0, 4.0, 9.0], [1.0, 4.0, 9.0]])));
    assert_eq!(
        hstack([&v, &v]).to_vec::<f64>(),
        [1.0, 4.0, 9.0, 1.0, 4.0, 9.0]
    );
    let both = broadcast_arrays([&v, &m]);
    assert!(both[0].array_equal(array([[1.0, 4.0, 9.0], [1.0, 4.0, 9.0]])));
    let columns = m.unstack(1);
    assert_eq!(columns[2].to_vec::<i32>(), [3, 6]);
    let halves = arange(6).split(2, 0);
    assert_eq!(halves[1].to_vec::<i64>(), [3, 4, 5]);
    assert!(m.roll(1, 1).array_equal(array([[3, 1, 2], [6, 4, 5]])));
    assert_eq!(v.tile(2).to_vec::<f64>(), [1.0, 4.0, 9.0, 1.0, 4.0, 9.0]);
    assert_eq!(
        v.repeat(2, 0).to_vec::<f64>(),
        [1.0, 1.0, 4.0, 4.0, 9.0, 9.0]
    );
    assert_eq!(
        v.repeat_counts([2, 0, 1], 0).to_vec::<f64>(),
        [1.0, 1.0, 9.0]
    );
    assert_eq!(v.pad(1, 0).to_vec::<f64>(), [0.0, 1.0, 4.0, 9.0, 0.0]);
    let result = m.pad_widths(&[(0, 1), (1, 0)], 0);
    assert!(result.array_equal(array([[0, 1, 2, 3], [0, 4, 5, 6], [0, 0, 0, 0]])));
}

fn properties() {
    let v = array([1.0, 4.0, 9.0]);
    let m = array([[1, 2, 3], [4, 5, 6]]);
    assert_eq!(m.shape(), [2, 3]);
    assert_eq!(m.ndim(), 2);
    assert_eq!(m.size(), 6);
    assert_eq!(m.len(), 2);
    assert!(zeros((0, 3)).is_empty());
    assert_eq!(ones(10).astype(F32).nbytes(), 40);
    assert_eq!(v.dtype(), F64);
    assert_eq!(ones(3).device(), default_device());
    let y = ones(1000).exp();
    let before = counters();
    y.eval();
    assert_eq!((counters() - before).launches, 1);
    assert_eq!(array([1.9, -1.9]).astype(I32).to_vec::<i32>(), [1, -1]);
    assert_eq!(m.slice(s![.., 0]).copy().to_vec::<i32>(), [1, 4]);
}

fn products() {
    let v = array([1.0, 4.0, 9.0]);
    let m = array([[1, 2, 3], [4, 5, 6]]);
    let square = array([[4, 2], [2, 5]]);
    assert!(m.matmul(m.t()).array_equal(array([[14, 32], [32, 77]])));
    assert_eq!(v.dot(&v).item::<f64>(), 98.0);
    assert_eq!(m.vecdot(&v).to_vec::<f64>(), [36.0, 78.0]);
    let result = m.tensordot(&m, 0, 0);
    assert!(result.array_equal(array([[17, 22, 27], [22, 29, 36], [27, 36, 45]])));
    assert_eq!(square.trace().item::<i64>(), 9);
    let result = v.convolve(array([1, -1]), ConvolveMode::Full);
    assert_eq!(result.to_vec::<f64>(), [1.0, 3.0, 5.0, -9.0]);
    let result = outer(array([1, 10]), array([1, 2, 3]));
    assert!(result.array_equal(array([[1, 2, 3], [10, 20, 30]])));
}

fn reducing() {
    let v = array([1.0, 4.0, 9.0]);
    let m = array([[1, 2, 3], [4, 5, 6]]);
    let digits = array([3, 1, 4, 1, 5]);
    let gappy = array([[1.0, f64::NAN], [3.0, 5.0]]);
    assert_eq!(m.sum().item::<i64>(), 21);
    assert_eq!(m.sum_axis(0).to_vec::<i64>(), [5, 7, 9]);
    assert_eq!(m.prod().item::<i64>(), 720);
    assert_eq!(m.prod_axis(1).to_vec::<i64>(), [6, 120]);
    assert_eq!(m.min().item::<i32>(), 1);
    assert_eq!(m.min_axis(1).to_vec::<i32>(), [1, 4]);
    assert_eq!(m.max().item::<i32>(), 6);
    assert_eq!(m.max_axis(0).to_vec::<i32>(), [4, 5, 6]);
    assert_eq!(digits.argmin().item::<i64>(), 1);
    assert_eq!(m.argmin_axis(1).to_vec::<i64>(), [0, 0]);
    assert_eq!(digits.argmax().item::<i64>(), 4);
    assert_eq!(m.argmax_axis(0).to_vec::<i64>(), [1, 1, 1]);
    assert!(m.gt(0).all().item::<bool>());
    assert_eq!(m.gt(2).all_axis(1).to_vec::<bool>(), [false, true]);
    assert!(m.gt(5).any().item::<bool>());
    assert_eq!(m.gt(5).any_axis(1).to_vec::<bool>(), [false, true]);
    assert_eq!(m.gt(2).count_nonzero().item::<i64>(), 4);
    assert_eq!(m.gt(2).count_nonzero_axis(1).to_vec::<i64>(), [1, 3]);
    assert_eq!(m.mean().item::<f64>(), 3.5);
    assert_eq!(m.mean_axis(0).to_vec::<f64>(), [2.5, 3.5, 4.5]);
    assert_eq!(array([1, 5]).var().item::<f64>(), 4.0);
    assert_eq!(m.var_axis(0).to_vec::<f64>(), [2.25, 2.25, 2.25]);
    assert_eq!(array([1, 5]).std().item::<f64>(), 2.0);
    assert_eq!(m.std_axis(0).to_vec::<f64>(), [1.5, 1.5, 1.5]);
    assert_eq!(gappy.nansum().item::<f64>(), 9.0);
    assert_eq!(gappy.nansum_axis(0).to_vec::<f64>(), [4.0, 5.0]);
    assert_eq!(gappy.nanmean().item::<f64>(), 3.0);
    assert_eq!(gappy.nanmean_axis(0).to_vec::<f64>(), [2.0, 5.0]);
    assert_eq!(gappy.nanmin().item::<f64>(), 1.0);
    assert_eq!(gappy.nanmin_axis(1).to_vec::<f64>(), [1.0, 3.0]);
    assert_eq!(gappy.nanmax().item::<f64>(), 5.0);
    assert_eq!(gappy.nanmax_axis(1).to_vec::<f64>(), [1.0, 5.0]);
    assert_eq!(array([1, 5]).var_ddof(1).item::<f64>(), 8.0);
    assert_eq!(array([1, 3, 5]).std_ddof(1).item::<f64>(), 2.0);
    assert_eq!(m.var_axis_ddof(0, 1).to_vec::<f64>(), [4.5, 4.5, 4.5]);
    assert_eq!(m.std_axis_ddof(1, 1).to_vec::<f64>(), [1.0, 1.0]);
    assert!(m.cumsum(1).array_equal(array([[1, 3, 6], [4, 9, 15]])));
    assert_eq!(v.cumprod(0).to_vec::<f64>(), [1.0, 4.0, 36.0]);
    assert_eq!(v.diff(0).to_vec::<f64>(), [3.0, 5.0]);
    assert_eq!(arange(5).square().diff_n(2, 0).to_vec::<i64>(), [2, 2, 2]);
    assert_eq!(v.gradient(0).to_vec::<f64>(), [3.0, 4.0, 5.0]);
}

fn reshaping() {
    let v = array([1.0, 4.0, 9.0]);
    let m = array([[1, 2, 3], [4, 5, 6]]);
    assert!(
        arange(6)
            .reshape((-1, 2))
            .array_equal(array([[0, 1], [2, 3], [4, 5]]))
    );
    assert_eq!(m.flatten().to_vec::<i32>(), [1, 2, 3, 4, 5, 6]);
    assert_eq!(m.ravel().to_vec::<i32>(), [1, 2, 3, 4, 5, 6]);
    assert!(m.t().array_equal(array([[1, 4], [2, 5], [3, 6]])));
    assert_eq!(ones((5, 2, 3)).matrix_transpose().shape(), [5, 3, 2]);
    assert_eq!(ones((2, 3, 4)).permute_dims([2, 0, 1]).shape(), [4, 2, 3]);
    assert_eq!(ones((2, 3, 4)).swapaxes(0, 2).shape(), [4, 3, 2]);
    assert_eq!(ones((2, 3, 4)).moveaxis(0, -1).shape(), [3, 4, 2]);
    assert_eq!(ones(3).expand_dims(1).shape(), [3, 1]);
    assert_eq!(ones((1, 3, 1)).squeeze().shape(), [3]);
    assert_eq!(ones((1, 3, 1)).squeeze_axis(0).shape(), [3, 1]);
    assert!(
        v.broadcast_to((2, 3))
            .array_equal(array([[1.0, 4.0, 9.0], [1.0, 4.0, 9.0]]))
    );
    assert!(m.flip(1).array_equal(array([[3, 2, 1], [6, 5, 4]])));
    assert_eq!(m.diagonal().to_vec::<i32>(), [1, 5]);
    assert_eq!(m.diagonal_offset(1).to_vec::<i32>(), [2, 6]);
}

fn scattering() {
    let mut m = array([[1, 2, 3], [4, 5, 6]]);
    m.assign_where(m.gt(4), 0);
    assert!(m.array_equal(array([[1, 2, 3], [4, 0, 0]])));
    let mut v = array([1.0, 4.0, 9.0]);
    v.assign_at([2, 0], array([7, 8]));
    assert_eq!(v.to_vec::<f64>(), [8.0, 4.0, 7.0]);
    let mut v = array([1.0, 4.0, 9.0]);
    v.scatter_add([0, 0, 1], 10);
    assert_eq!(v.to_vec::<f64>(), [21.0, 14.0, 9.0]);
    let mut m = array([[1, 2, 3], [4, 5, 6]]);
    m.assign_points([[0, 1], [2, 0]], 0);
    assert!(m.array_equal(array([[1, 2, 0], [0, 5, 6]])));
    let mut m = array([[1, 2, 3], [4, 5, 6]]);
    m.scatter_add_points([[0, 0], [2, 2]], 10);
    assert!(m.array_equal(array([[1, 2, 23], [4, 5, 6]])));
}

fn slicing() {
    let m = array([[1, 2, 3], [4, 5, 6]]);
    let evens = cuprite::SliceItem::from(..).step(2);
    assert_eq!(arange(5).slice([evens]).to_vec::<i64>(), [0, 2, 4]);
    assert!(m.slice(s![.., 1..]).array_equal(array([[2, 3], [5, 6]])));
    {
        let mut m = array([[1, 2, 3], [4, 5, 6]]);
        m.assign(s![.., 0], 0);
        assert!(m.array_equal(array([[0, 2, 3], [0, 5, 6]])));
    }
    {
        let mut v = array([1.0, 4.0, 9.0]);
        v.add_slice(s![1..], 1);
        assert_eq!(v.to_vec::<f64>(), [1.0, 5.0, 10.0]);
    }
    {
        let mut v = array([1.0, 4.0, 9.0]);
        v.sub_slice(s![1..], 1);
        assert_eq!(v.to_vec::<f64>(), [1.0, 3.0, 8.0]);
    }
    {
        let mut v = array([1.0, 4.0, 9.0]);
        v.mul_slice(s![1..], 2);
        assert_eq!(v.to_vec::<f64>(), [1.0, 8.0, 18.0]);
    }
    {
        let mut v = array([1.0, 4.0, 9.0]);
        v.div_slice(s![1..], 2);
        assert_eq!(v.to_vec::<f64>(), [1.0, 2.0, 4.5]);
    }
}

fn sorting() {
    let v = array([1.0, 4.0, 9.0]);
    let digits = array([3, 1, 4, 1, 5]);
    assert_eq!(digits.sort(0).to_vec::<i32>(), [1, 1, 3, 4, 5]);
    assert_eq!(digits.argsort(0).to_vec::<i64>(), [1, 3, 0, 2, 4]);
    assert_eq!(v.searchsorted(array([4, 5])).to_vec::<i64>(), [1, 2]);
    assert_eq!(v.searchsorted_right(array([4, 5])).to_vec::<i64>(), [2, 2]);
    assert_eq!(digits.unique().to_vec::<i32>(), [1, 3, 4, 5]);
    let (values, counts) = digits.unique_counts();
    assert!(stack([values, counts], 0).array_equal(array([[1, 3, 4, 5], [2, 1, 1, 1]])));
    let (values, inverse) = digits.unique_inverse();
    assert_eq!(values.take(inverse, 0).to_vec::<i32>(), [3, 1, 4, 1, 5]);
    let (_values, first, _inverse, _counts) = digits.unique_all();
    assert_eq!(first.to_vec::<i64>(), [1, 0, 2, 4]);
    let result = digits.isin(array([1, 5]));
    assert_eq!(result.to_vec::<bool>(), [false, true, false, true, true]);
}

fn statistics() {
    let v = array([1.0, 4.0, 9.0]);
    let m = array([[1, 2, 3], [4, 5, 6]]);
    let digits = array([3, 1, 4, 1, 5]);
    assert_eq!(digits.median().item::<f64>(), 3.0);
    assert_eq!(m.median_axis(0).to_vec::<f64>(), [2.5, 3.5, 4.5]);
    assert_eq!(v.quantile(0.75).item::<f64>(), 6.5);
    assert_eq!(m.quantile_axis(0.25, 1).to_vec::<f64>(), [1.5, 4.5]);
    assert_eq!(v.percentile(75).item::<f64>(), 6.5);
    assert_eq!(digits.bincount().to_vec::<i64>(), [0, 2, 0, 1, 1, 1]);
    assert_eq!(
        array([0, 1, 1]).bincount_minlength(4).to_vec::<i64>(),
        [1, 2, 0, 0]
    );
    assert_eq!(
        array([0, 1, 1]).bincount_weights(&v).to_vec::<f64>(),
        [1.0, 13.0]
    );
    let (counts, _edges) = digits.histogram(2);
    assert_eq!(counts.to_vec::<i64>(), [2, 3]);
    let (counts, _edges) = digits.histogram_range(3, 0, 6);
    assert_eq!(counts.to_vec::<i64>(), [2, 1, 2]);
    let (sums, _edges) = v.histogram_weights(2, &v);
    assert_eq!(sums.to_vec::<f64>(), [5.0, 9.0]);
    assert_eq!(
        digits.histogram_edges(array([0, 2, 10])).to_vec::<i64>(),
        [2, 3]
    );
    let result = v.histogram_edges_weights(array([0, 5, 10]), &v);
    assert_eq!(result.to_vec::<f64>(), [5.0, 9.0]);
    assert_eq!(
        array([0.5, 1.5]).interp(arange(3), &v).to_vec::<f64>(),
        [2.5, 6.5]
    );
}

fn operation_table() {
    let v = array([1.0, 4.0, 9.0]);
    assert_eq!(array([7, -7]).floor_divide(2).to_vec::<i32>(), [3, -4]);
    assert_eq!(v.maximum(2).to_vec::<f64>(), [2.0, 4.0, 9.0]);
    assert_eq!(v.minimum(2).to_vec::<f64>(), [1.0, 2.0, 2.0]);
    assert_eq!(v.eq(4).to_vec::<bool>(), [false, true, false]);
    assert_eq!(v.ne(4).to_vec::<bool>(), [true, false, true]);
    assert_eq!(v.lt(4).to_vec::<bool>(), [true, false, false]);
    assert_eq!(v.le(4).to_vec::<bool>(), [true, true, false]);
    assert_eq!(v.gt(4).to_vec::<bool>(), [false, false, true]);
    assert_eq!(v.ge(4).to_vec::<bool>(), [false, true, true]);
    assert_eq!(
        v.gt(1).logical_and(v.lt(9)).to_vec::<bool>(),
        [false, true, false]
    );
    assert_eq!(
        v.lt(4).logical_or(v.gt(4)).to_vec::<bool>(),
        [true, false, true]
    );
    assert_eq!(
        v.gt(1).logical_xor(v.gt(4)).to_vec::<bool>(),
        [false, true, false]
    );
    assert_eq!(array([0, 5]).logical_not().to_vec::<bool>(), [true, false]);
    assert_eq!(
        array([1.0, f64::NAN]).isnan().to_vec::<bool>(),
        [false, true]
    );
    assert_eq!(
        array([1.0, f64::INFINITY]).isinf().to_vec::<bool>(),
        [false, true]
    );
    assert_eq!(
        array([1.0, f64::NAN]).isfinite().to_vec::<bool>(),
        [true, false]
    );
    assert_eq!(array([-0.0, 2.0]).signbit().to_vec::<bool>(), [true, false]);
    assert_eq!(array([-2, 3]).abs().to_vec::<i32>(), [2, 3]);
    assert_eq!(array([-2, 0, 3]).sign().to_vec::<i32>(), [-1, 0, 1]);
    assert_eq!(complex(1.0, 2.0).real().item::<f64>(), 1.0);
    assert_eq!(complex(1.0, 2.0).imag().item::<f64>(), 2.0);
    assert_eq!(complex(1.0, 2.0).conj().imag().item::<f64>(), -2.0);
    assert_eq!(array([2, -3]).square().to_vec::<i32>(), [4, 9]);
    assert_eq!(array([2, 4]).reciprocal().to_vec::<f64>(), [0.5, 0.25]);
    assert_eq!(array([4.0, 9.0]).sqrt().to_vec::<f64>(), [2.0, 3.0]);
    assert!(array([-8.0, 27.0]).cbrt().allclose(array([-2.0, 3.0])));
    assert_eq!(array([1.5, -1.5]).floor().to_vec::<f64>(), [1.0, -2.0]);
    assert_eq!(array([1.5, -1.5]).ceil().to_vec::<f64>(), [2.0, -1.0]);
    assert_eq!(array([1.5, -1.5]).trunc().to_vec::<f64>(), [1.0, -1.0]);
    assert_eq!(array([1.5, 2.5]).round().to_vec::<f64>(), [2.0, 2.0]);
    assert!(array([0.0, 2.0]).exp().allclose(array([1.0, 7.38906])));
    assert!(array([-1.0, 3.0]).exp2().allclose(array([0.5, 8.0])));
    assert!(
        array([0.001, 1.0])
            .expm1()
            .allclose(array([0.0010005, 1.71828]))
    );
    assert!(array([1.0, 3.0]).log().allclose(array([0.0, 1.09861])));
    assert!(array([1.0, 8.0]).log2().allclose(array([0.0, 3.0])));
    assert!(array([1.0, 1000.0]).log10().allclose(array([0.0, 3.0])));
    assert!(
        array([0.001, 2.0])
            .log1p()
            .allclose(array([0.0009995, 1.09861]))
    );
    assert!(
        array([0.0, 1000.0])
            .logaddexp(1.0)
            .allclose(array([1.31326, 1000.0]))
    );
    assert!(array([0.0, 1.0]).sin().allclose(array([0.0, 0.841471])));
    assert!(array([0.0, 1.0]).cos().allclose(array([1.0, 0.540302])));
    assert!(array([0.0, 1.0]).tan().allclose(array([0.0, 1.55741])));
    assert!(array([0.0, 0.6]).asin().allclose(array([0.0, 0.643501])));
    assert!(array([1.0, 0.6]).acos().allclose(array([0.0, 0.927295])));
    assert!(array([0.0, 2.0]).atan().allclose(array([0.0, 1.10715])));
    assert!(
        array([1.0, -1.0])
            .atan2(-1.0)
            .allclose(array([2.35619, -2.35619]))
    );
    assert!(array([0.0, 1.0]).sinh().allclose(array([0.0, 1.1752])));
    assert!(array([0.0, 1.0]).cosh().allclose(array([1.0, 1.54308])));
    assert!(array([0.0, 1.0]).tanh().allclose(array([0.0, 0.761594])));
    assert!(array([0.0, 1.0]).asinh().allclose(array([0.0, 0.881374])));
    assert!(array([1.0, 2.0]).acosh().allclose(array([0.0, 1.31696])));
    assert!(array([0.0, 0.5]).atanh().allclose(array([0.0, 0.549306])));
    assert!(array([0.0, 1.0]).erf().allclose(array([0.0, 0.842701])));
    assert!(array([3.0, 0.0]).hypot(4.0).allclose(array([5.0, 4.0])));
    assert_eq!(
        array([1.0, -2.0]).copysign(-1.0).to_vec::<f64>(),
        [-1.0, -2.0]
    );
    assert_eq!(array(1.0).nextafter(2.0).item::<f64>(), 1.0 + f64::EPSILON);
}
