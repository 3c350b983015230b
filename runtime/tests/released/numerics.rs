//! The released `fft`, `linalg` and `random` modules.

use cuprite::prelude::*;

pub fn run() {
    transforms();
    algebra();
    drawing();
    legacy();
}

fn transforms() {
    let v = array([1.0, 4.0, 9.0]);
    let m = array([[1, 2, 3], [4, 5, 6]]);
    let square = array([[4, 2], [2, 5]]);
    let signal = array([1.0, 0.0, -1.0, 0.0]);
    assert!(
        fft::fft(&signal)
            .real()
            .allclose(array([0.0, 2.0, 0.0, 2.0]))
    );
    assert!(fft::ifft(fft::fft(&signal)).allclose(&signal));
    assert_eq!(fft::fft_n(&signal, 8).shape(), [8]);
    let result = fft::fft_axis(&m, 0).real();
    assert!(result.allclose(array([[5.0, 7.0, 9.0], [-3.0, -3.0, -3.0]])));
    assert!(fft::ifft_axis(fft::fft_axis(&m, 0), 0).allclose(&m));
    assert!(
        fft::fft2(ones((2, 2)))
            .real()
            .allclose(array([[4.0, 0.0], [0.0, 0.0]]))
    );
    assert!(fft::ifft2(fft::fft2(&m)).allclose(&m));
    assert!(fft::fftn(ones((2, 3, 4))).abs().max().allclose(24.0));
    assert!(fft::ifftn(fft::fftn(&m)).allclose(&m));
    assert!(fft::rfft(&signal).real().allclose(array([0.0, 2.0, 0.0])));
    assert_eq!(fft::rfft_axis(ones((8, 3)), 0).shape(), [5, 3]);
    assert!(fft::irfft(fft::rfft(&signal)).allclose(&signal));
    assert!(fft::irfft_n(fft::rfft(&v), 3).allclose(&v));
    assert!(fft::irfft_axis(fft::rfft_axis(&m, 0), 2, 0).allclose(&m));
    assert_eq!(fft::rfft2(ones((6, 8))).shape(), [6, 5]);
    assert!(fft::irfft2(fft::rfft2(&square)).allclose(&square));
    assert_eq!(fft::rfftn(ones((4, 6, 8))).shape(), [4, 6, 5]);
    assert!(fft::irfftn(fft::rfftn(&square)).allclose(&square));
    assert!(fft::irfftn_n(fft::rfftn(&m), 3).allclose(&m));
    assert_eq!(
        fft::fftshift(array([0, 1, 2, -2, -1])).to_vec::<i32>(),
        [-2, -1, 0, 1, 2]
    );
    assert_eq!(
        fft::ifftshift(array([-2, -1, 0, 1, 2])).to_vec::<i32>(),
        [0, 1, 2, -2, -1]
    );
    assert_eq!(fft::fftfreq(4, 0.5).to_vec::<f64>(), [0.0, 0.5, -1.0, -0.5]);
    assert_eq!(fft::rfftfreq(4, 0.5).to_vec::<f64>(), [0.0, 0.5, 1.0]);
}

fn algebra() {
    let m = array([[1, 2, 3], [4, 5, 6]]);
    let square = array([[4, 2], [2, 5]]);
    assert!(linalg::solve(&square, array([6, 7])).allclose(array([1.0, 1.0])));
    assert!(linalg::inv(&square).allclose(array([[0.3125, -0.125], [-0.125, 0.25]])));
    assert!(linalg::det(&square).allclose(16.0));
    let (sign, log) = linalg::slogdet(&square);
    assert!((sign * log.exp()).allclose(16.0));
    assert!(linalg::cholesky(&square).allclose(array([[2.0, 0.0], [1.0, 2.0]])));
    let (q, r) = linalg::qr(&m);
    assert!(q.matmul(r).allclose(&m));
    let (u, s, vh) = linalg::svd(&m);
    assert!((u * s).matmul(vh.slice(s![..2])).allclose(&m));
    let (u, s, vh) = linalg::svd_reduced(&m);
    assert!((u * s).matmul(vh).allclose(&m));
    assert!(linalg::svdvals(diag(array([2, -3]))).allclose(array([3.0, 2.0])));
    let (values, vectors) = linalg::eigh(&square);
    assert!(square.matmul(&vectors).allclose(&vectors * values));
    assert!(linalg::eigvalsh(array([[2, 1], [1, 2]])).allclose(array([1.0, 3.0])));
    assert!(m.matmul(linalg::pinv(&m)).allclose(eye(2)));
    let design = array([[1, 0], [1, 1], [1, 2]]);
    assert!(linalg::lstsq(design, array([1, 3, 5])).allclose(array([1.0, 2.0])));
    assert_eq!(linalg::matrix_rank(ones((3, 3))).item::<i64>(), 1);
    let result = linalg::matrix_power(array([[1, 1], [1, 0]]), 10);
    assert!(result.array_equal(array([[89, 55], [55, 34]])));
    let result = linalg::cross(array([1, 0, 0]), array([0, 1, 0]));
    assert_eq!(result.to_vec::<i32>(), [0, 0, 1]);
    assert_eq!(linalg::norm(array([3, 4])).item::<f64>(), 5.0);
    assert_eq!(
        linalg::norm_axis(array([[3, 4], [5, 12]]), 1).to_vec::<f64>(),
        [5.0, 13.0]
    );
    assert!(linalg::norm_ord(array([3, -4]), 1).allclose(7.0));
}

fn drawing() {
    let v = array([1.0, 4.0, 9.0]);
    random::seed(1);
    let first = random::uniform(3, F64);
    random::seed(1);
    assert!(random::uniform(3, F64).array_equal(first));
    let x = random::uniform((2, 3), F32);
    assert!((x.ge(0) & x.lt(1)).all().item::<bool>());
    let heights = 170 + 8 * random::normal(10_000, F64);
    assert!(heights.mean().allclose_tol(170, 0.01, 0.0));
    let dice = random::integers(1..=6, 1000);
    assert!(dice.unique().array_equal(arange(1..=6)));
    assert!(random::permutation(5).sort(0).array_equal(arange(5)));
    assert!(random::shuffled(&v).sort(0).array_equal(&v));
    assert!(random::choice(&v, 10).isin(&v).all().item::<bool>());
}

fn legacy() {
    let generator = random::RandomState::new(0);
    assert!(generator.rand(()).allclose(0.548814));
    assert!(
        random::RandomState::new(42)
            .rand(2)
            .allclose(array([0.37454, 0.950714]))
    );
    assert!(
        random::RandomState::new(42)
            .randn(2)
            .allclose(array([0.496714, -0.138264]))
    );
    let result = random::RandomState::new(42).randint(0..10, 4);
    assert_eq!(result.to_vec::<i64>(), [6, 3, 7, 4]);
    let result = random::RandomState::new(42).permutation(5);
    assert_eq!(result.to_vec::<i64>(), [1, 4, 2, 0, 3]);
}
