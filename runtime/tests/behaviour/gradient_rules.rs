//! Each rule beyond the table of operations, and its own derivative, against central differences.

use crate::turn;
use cuprite::prelude::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

fn draw(shape: &[usize], dtype: DType) -> Array {
    match dtype {
        C128 => complex(random::normal(shape, F64), random::normal(shape, F64)).copy(),
        _ => random::normal(shape, F64).copy(),
    }
}

/// The real dot product of two lists of arrays.
fn inner(a: &[Array], b: &[Array]) -> Array {
    array(
        a.iter()
            .zip(b)
            .map(|(a, b)| (a * b.conj()).real().sum())
            .collect::<Vec<_>>(),
    )
    .sum()
}

/// The slope along a random direction, as the gradient gives it and as it is measured.
fn slopes(loss: &dyn Fn(&[Array]) -> Array, at: &[Array]) -> [f64; 2] {
    const STEP: f64 = 1e-6;
    let direction: Vec<Array> = at
        .iter()
        .map(|like| draw(&like.shape(), like.dtype()))
        .collect();
    let moved = |by: f64| {
        loss(
            &at.iter()
                .zip(&direction)
                .map(|(at, way)| at + way * by)
                .collect::<Vec<_>>(),
        )
        .item::<f64>()
    };
    let gradients = grad(loss, at);
    [
        inner(&gradients, &direction).item(),
        (moved(STEP) - moved(-STEP)) / (2.0 * STEP),
    ]
}

fn agree([found, measured]: [f64; 2]) -> bool {
    (found - measured).abs() <= 2e-6 * (1.0 + measured.abs())
}

/// Checks first and second derivatives at random arrays. A GPU compiles each kernel, so it takes the first only.
#[track_caller]
pub fn check(name: &str, shapes: &[&[usize]], dtype: DType, function: impl Fn(&[Array]) -> Array) {
    random::seed(3);
    let at: Vec<Array> = shapes.iter().map(|shape| draw(shape, dtype)).collect();
    let like = function(&at);
    let weights = [draw(&like.shape(), like.dtype())];
    let loss = |at: &[Array]| inner(&[function(at)], &weights).sin();
    let first = slopes(&loss, &at);
    assert!(
        agree(first) && first[0] != 0.0,
        "{name} in {dtype}: {first:?}"
    );
    if !gpu_available() {
        let second = slopes(&|x| inner(&grad(loss, x), &at), &at);
        assert!(agree(second), "{name} in {dtype}, twice: {second:?}");
    }
}

/// Checks each expression, over arrays of the given names and shapes.
macro_rules! check {
    ($dtypes:expr, |$($name:ident: $shape:tt),+| $($body:expr;)+) => {
        check!(@each $dtypes, [$($name),+], [$(&$shape),+], $($body;)+)
    };
    (@each $dtypes:expr, $names:pat, $shapes:tt, $($body:expr;)+) => {
        for dtype in $dtypes {$(
            check(stringify!($body), &$shapes, dtype, |arrays| {
                #[allow(unused_variables)]
                let $names = arrays else { unreachable!() };
                $body
            });
        )+}
    };
}

fn changed(array: &Array, change: impl FnOnce(&mut Array)) -> Array {
    let mut own = array.clone();
    change(&mut own);
    own
}

fn adjoint(a: &Array) -> Array {
    a.conj().matrix_transpose()
}

#[test]
fn functions_built_from_others() {
    let _turn = turn();
    check!([F64], |a: [4, 4], v: [4]|
        einsum("ij,jk,k->ik", [a, a, v]) + kron(v, v).reshape((4, 4));
        polyval(polyfit(v, a.slice(s![0]), 2), a) / 50;
        a.corrcoef() + a.cov() + a.average_axis(v.exp(), 0);
        a.percentile_axis([20, 70], 1) + where_(a.gt(1), f64::NAN, a).nanstd_axis(0) + a.nanmedian();
        a.cumulative_trapezoid(v, 1) + (a * 5).unwrap(0) + v.correlate(v, ConvolveMode::Same);
        a.logsumexp_axis(0) + v.sinc() + v.ndtr().logit() + v.exp().betaln(2) + v.expit().ndtri() + v.fmax(0.1);
        linalg::expm(a) + linalg::solve_triangular(a + eye(4) * 4, v, true) + linalg::vector_norm(a, 3, 0);
        linalg::eigvals(a).exp().real().sum();
        linalg::eig(a).1.abs().sum();
    );
}

#[test]
fn views_and_broadcasts() {
    let _turn = turn();
    check!([F64], |a: [3, 4], b: [4], c: [2, 1, 1]|
        a * b + c;
        a.t().reshape((2, 6)).flip(1);
        a.slice(s![1.., NewAxis, ..;-2]) * a.slice(s![0, 1]);
        c.broadcast_to((5, 2, 1, 3)).permute_dims([3, 0, 1, 2]);
        a.diagonal() * a.t().diagonal_offset(-1) + a.trace();
        concat([a, &b.expand_dims(0), a], 0).roll(2, 0);
        stack([b, &b.sin()], 1).tile([2, 2]).repeat(2, 0).pad(1, 7);
        diag(b).triu(0) + outer(b, b).tril(-1);
        a.diff(1).gradient(0) + a.slice(s![..0]).sum();
        a.to(Device::Cpu).sin().to(a.device()).copy();
    );
}

#[test]
fn indices_masks_and_writes() {
    let _turn = turn();
    check!([F64], |a: [3, 4], b: [4]|
        a.take([2, 0, 2], 0) + a.t().take([1], 1).t();
        a.take_points([[0, 0, 2], [1, 1, -1]]);
        a.take_along_axis(a.argsort(1), 1);
        a.filter(a.gt(0));
        changed(a, |own| own.assign(s![1], b));
        changed(a, |own| own.assign(s![1.., ..;-1], own.slice(s![..-1]).sin()));
        changed(&zeros((3, 4)), |own| own.add_slice(s![.., 1], b.sum()));
        changed(a, |own| own.sub_slice(s![..;2], b));
        changed(a, |own| own.mul_slice(s![..;2], b));
        changed(a, |own| own.div_slice(s![0, 0], b.slice(s![1]).exp()));
        changed(a, |own| *own *= b);
        changed(a, |own| own.assign_where(a.gt(0), b));
        changed(a, |own| own.assign_where(a.gt(0), a.filter(a.gt(0)).square()));
        changed(a, |own| own.assign_at([2, 0], stack([b, &b.cos()], 0)));
        changed(b, |own| own.assign_at([1, 1, 3], a.mean()));
        changed(a, |own| own.scatter_add([1, 1, 0], a * b));
        array([0, 2, 2, 1]).bincount_weights(b);
        changed(b, |own| (1..4).for_each(|i| own.assign(s![i], own.slice(s![i - 1]) * own.slice(s![i]))));
    );
}

#[test]
fn reductions_scans_and_sorts() {
    let _turn = turn();
    check!([F64], |a: [2, 3, 5]|
        a.sum_axis([2, 0]) * a.mean() + a.std_axis_ddof([0, 2], 1);
        a.max_axis(1) * a.min();
        a.prod_axis([2, 0]);
        a.cumprod(2) + a.cumsum(1);
        a.sort(1) + a.median_axis(0) + a.quantile(0.3);
        where_(a.gt(1), f64::NAN, a).nanmean_axis([0, 2]);
        a.flatten().interp(array([-1.0, 0.2, 1.0]), a.slice(s![0, .., 0]));
        a.abs().pow(1.5) + a.clip(-0.5, 0.5) + linalg::norm(a);
    );
}

#[test]
fn products_and_transforms() {
    let _turn = turn();
    check!([F64, C128], |a: [3, 4], b: [4, 2], stack: [2, 4, 4], v: [4]|
        a.matmul(b);
        a.matmul(stack) + stack.matmul(b).sum();
        stack.matmul(stack.matrix_transpose());
        a.matmul(v) * v.matmul(b).sum() + a.vecdot(v);
        stack.tensordot(b, [0, 1], [1, 0]);
        v.convolve(a.slice(s![.., 0]), ConvolveMode::Full);
        a.convolve(b, ConvolveMode::Same);
        stack.slice(s![0]).convolve(b, ConvolveMode::Valid);
        fft::ifft2(fft::fft_n(a, 5).square());
        fft::rfft(a.real()) * fft::rfft(a.real().t()).sum();
        fft::irfft_n(a, 6) + fft::irfft_n(a, 7).sum();
    );
}

#[test]
fn solvers_and_factorisations() {
    let _turn = turn();
    check!([F64, C128], |a: [2, 3, 3], b: [3, 2]|
        linalg::solve(a, b);
        linalg::inv(a) + linalg::matrix_power(a, -2) * 0.01;
        linalg::det(a);
        { let (sign, log) = linalg::slogdet(a); sign + log };
        linalg::cholesky(a.tril(-1) + eye(3) * (a.abs() + 9));
        linalg::eigvalsh(a.tril(-1) + eye(3) * a.real());
        { let vectors = linalg::eigh(a + adjoint(a)).1; (&vectors * array([1, 2, 4])).matmul(adjoint(&vectors)) };
    );
    for shape in [[3, 3], [4, 2], [2, 4]] {
        check!([F64, C128], |a: shape|
            { let (q, r) = linalg::qr(a); q.abs().matmul(r.abs()) + (&q * q.abs()).matmul(r) };
            linalg::svdvals(a);
            { let (u, _, vh) = linalg::svd_reduced(a); (u * arange(1..=vh.len())).matmul(vh) };
            linalg::svd(a).0.slice(s![.., 0]).abs();
            linalg::lstsq(a, ones(a.len()));
        );
    }
}

#[test]
fn zeros_are_no_obstacle_to_products() {
    let _turn = turn();
    assert_eq!(
        grad(|x| x.prod(), [2.0, 0.0, 3.0]).to_vec::<f64>(),
        [0.0, 6.0, 0.0]
    );
    assert_eq!(
        grad(|x| x.cumprod(0).sum(), [2.0, 0.0, 3.0]).to_vec::<f64>(),
        [1.0, 8.0, 0.0]
    );
    let singular = array([[1.0, 2.0], [2.0, 4.0]]);
    assert!(grad(|a| linalg::det(a), singular).allclose(array([[4.0, -2.0], [-2.0, 1.0]])));
    assert_eq!(grad(|x| x.pow(1.5) + x.pow(0), 0.0).item::<f64>(), 0.0);
}

#[test]
fn random_programs() {
    const SIDE: usize = 4;
    let _turn = turn();
    let run = |steps: &[(u8, [usize; 3], usize)], start: &[Array]| {
        let mut v = start.to_vec();
        for &(operation, [i, j, k], row) in steps {
            let (a, b) = (v[i].clone(), v[j].clone());
            match operation {
                0 => v[k] = (a * b).tanh(),
                1 => v[k] += a.t() - b.slice(s![row]),
                2 => v[k] = a / (b.square() + 1),
                3 => v[k] = a.matmul(b).sin(),
                4 => v[k] = nn::softmax(a, row % 2) + b.mean_axis(1),
                5 => v[k] = a.roll(row, 0).cumsum(1) * 0.5,
                6 => v[k] = where_(eye(SIDE).gt(0), a, b.flip(1)),
                7 => v[k] = a.take([row, 0, row, 1], 1),
                8 => v[k] = fft::irfft(fft::rfft(a) * fft::rfft(b)).atan(),
                9 => v[k] = checkpoint(move |a| (a * &b).cos(), &a),
                10 => v[k].assign(s![1.., row], a.slice(s![row, ..-1])),
                11 => v[k].mul_slice(s![row], b.sum_axis(0).cos()),
                12 => v[k].scatter_add([row, row], a.slice(s![..2])),
                _ => v[k] = grad(|a| (a * &b).sin().sum(), &a),
            }
        }
        (concat(v, 0) * linspace(0, 1, SIDE)).sin().mean()
    };
    let mut runner = TestRunner::new(Config {
        cases: if gpu_available() { 6 } else { 400 },
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    });
    let step = (0..14u8, [0..3usize, 0..3, 0..3], 0..SIDE);
    let outcome = runner.run(&prop::collection::vec(step, 1..14), |steps| {
        random::seed(1);
        let start = [(); 3].map(|()| draw(&[SIDE, SIDE], F64));
        let found = slopes(&|start| run(&steps, start), &start);
        prop_assert!(agree(found), "{found:?}");
        let gradients = |start: &[Array]| grad(|start| run(&steps, start), start);
        let replayed = jit(gradients).repeat(2, &start);
        prop_assert!(array(replayed).allclose(array(gradients(&gradients(&start)))));
        Ok(())
    });
    outcome.unwrap();
}
