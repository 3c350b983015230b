//! What `grad` and its kin promise beside each rule's value.

use crate::{assert_has, refusal, turn};
use cuprite::prelude::*;

fn slopes(
    function: impl FnOnce(&Array) -> Array,
    at: impl cuprite::Parameters<Borrowed = Array, Owned = Array>,
) -> Vec<f64> {
    grad(|x| function(x).sum(), at).to_vec()
}

#[test]
fn ties_kinks_and_untaken_branches_are_as_in_jax() {
    let _turn = turn();
    assert_eq!(slopes(|x| x.abs(), [0.0, -2.0]), [1.0, -1.0]);
    assert_eq!(slopes(|x| x.maximum(0), [0.0, 1.0, -1.0]), [0.5, 1.0, 0.0]);
    assert_eq!(slopes(|x| nn::relu(x), [0.0, 1.0]), [0.0, 1.0]);
    assert_eq!(slopes(|x| x.clip(0, 1), [0.0, 1.0, 2.0]), [0.5, 0.5, 0.0]);
    assert_eq!(slopes(|x| x.max(), [3.0, 1.0, 3.0]), [0.5, 0.0, 0.5]);
    assert_eq!(
        slopes(|x| x.sort(0) * array([1, 2, 3]), [5.0, 5.0, 0.0]),
        [2.0, 3.0, 1.0]
    );
    assert_eq!(
        slopes(
            |x| nn::max_pool2d(x.reshape((1, 1, 2, 2)), 2, 2),
            [0.0, 7.0, 7.0, 7.0]
        ),
        [0.0, 1.0, 0.0, 0.0]
    );
    assert!(slopes(|x| where_(x.gt(0), x.sqrt(), 0), -1.0)[0].is_nan());
    assert_eq!(
        slopes(
            |x| where_(x.gt(0), where_(x.gt(0), x, 1).sqrt(), 0),
            [-1.0, 4.0]
        ),
        [0.0, 0.25]
    );
}

#[test]
fn a_gradient_has_its_parameters_type() {
    let _turn = turn();
    let params = [
        ones(2).astype(F32),
        ones((1, 2)).astype(BF16),
        complex(3.0, 4.0),
        zeros(0),
    ];
    let grads = grad(
        |p| (&p[0] * &p[1] * ones(2)).sum() + p[2].abs() + p[3].sum(),
        &params,
    );
    for (param, gradient) in params.iter().zip(&grads) {
        assert_eq!(
            (param.shape(), param.dtype()),
            (gradient.shape(), gradient.dtype())
        );
    }
    assert!(grads[2].allclose(Complex::new(0.6, 0.8)));
    let x = array(3.0);
    assert_eq!(
        array(grad(|p| &p[0] * &p[1] * &x, [&x, &x])).to_vec::<f64>(),
        [9.0, 9.0]
    );
}

#[test]
fn rusts_loops_branches_and_threads_work() {
    let _turn = turn();
    let halve_until_small = |x: &Array| {
        let mut y = x.square();
        while y.gt(1).item() {
            y /= 2;
        }
        y
    };
    assert_eq!(slopes(halve_until_small, 4.0), [0.5]);
    let on_thread = |x: &Array| std::thread::scope(|scope| scope.spawn(|| x * x).join().unwrap());
    assert_eq!(slopes(on_thread, 4.0), [8.0]);
}

#[test]
fn nested_gradients_keep_their_variables_apart() {
    let _turn = turn();
    assert_eq!(slopes(|x| x * grad(|y| x + y, x), 5.0), [1.0]);
    assert_eq!(slopes(|x| grad(|x| grad(|x| x.pow(4), x), x), 2.0), [48.0]);
    let blocks = hessian(
        |p| (p[0].square() * &p[1]).sum(),
        [array([1.0, 2.0]), array(3.0)],
    );
    assert!(blocks.array_equal(array([[6.0, 0.0, 2.0], [0.0, 6.0, 4.0], [2.0, 4.0, 0.0]])));
    assert_eq!(hessian(|x| x.sum(), ones((2, 3))).shape(), [2, 3, 2, 3]);
}

#[test]
fn a_jacobian_is_the_same_by_rows_and_by_columns() {
    let _turn = turn();
    let (t, p) = (linspace(0, 1, 500), array([2.0, -1.0]));
    let model = |t: &Array, p: &Array| p.slice(s![0]) * (t * p.slice(s![1])).exp();
    let before = counters();
    let tall = jacobian(|p| model(&t, p), &p);
    assert!((counters() - before).launches < 50);
    assert!(tall.allclose(stack([(-&t).exp(), 2 * &t * (-&t).exp()], 1)));
    assert!(jacobian(|p| model(&t.slice(s![7]), p), &p).allclose(tall.slice(s![7])));
    let (y, back) = vjp(|p| vec![&p[0] * 2, p[0].sum()], [&p]);
    assert_eq!(
        back(&[p.clone(), ones_like(&y[1])])[0].to_vec::<f64>(),
        [5.0, -1.0]
    );
    assert_has(&refusal(|| drop(back(&y[..1]))), &["vjp", "[[2], []]"]);
}

#[test]
fn a_cut_path_is_never_silent() {
    let _turn = turn();
    let refused = |function: fn(&Array) -> Array| refusal(|| drop(grad(function, ones(2))));
    assert_has(
        &refused(|x| array(x.sum().item::<f64>())),
        &["no gradient reaches", "item cuts"],
    );
    assert_has(
        &refused(|x| array(x.to_vec::<f32>()).sum()),
        &["to_vec cuts"],
    );
    assert_has(&refused(|x| x * 2), &["one real number", "[2]"]);
    let overwrite = |x: &Array| {
        let mut own = x.to(Device::Cpu);
        own.as_slice_mut::<f64>()[0] = 0.0;
        own.sum()
    };
    assert_has(&refused(overwrite), &["as_slice_mut", "custom_vjp"]);
    assert_has(
        &refusal(|| drop(grad(|x| x.sum(), arange(2)))),
        &["I64 has no gradient"],
    );
    // Showing an array cuts nothing.
    assert_eq!(slopes(|x| x * x.to_string().len(), 1.5), [3.0]);
}

#[test]
fn a_kernel_takes_a_rule() {
    let _turn = turn();
    let source = "__global__ void cube(double* y, const double* x) { double v = x[threadIdx.x]; y[threadIdx.x] = v * v * v; }";
    let kernel = Kernel::compile(source, "cube").unwrap();
    let cube = |x: &Array| {
        let mut y = zeros_like(x);
        unsafe { kernel.launch(1, x.size(), (&mut y, x)) };
        y
    };
    assert_has(
        &refusal(|| drop(slopes(cube, [1.0, 2.0]))),
        &["cube", "custom_vjp"],
    );
    let with_rule = |x: &Array| custom_vjp(x, cube, |x, _, g| 3 * x * x * g);
    assert_eq!(slopes(with_rule, [1.0, 2.0]), [3.0, 12.0]);
    assert_eq!(hessian(|x| with_rule(x).sum(), [2.0]).item::<f64>(), 12.0);
    let wrong = |x: &Array| custom_vjp(x, cube, |_, _, g| g.sum());
    assert_has(
        &refusal(|| drop(slopes(wrong, [1.0, 2.0]))),
        &["each input's shape"],
    );
    let captures = |x: &Array| custom_vjp(1.0, |one| one * x, |_, _, g| g.clone());
    assert_has(&refusal(|| drop(slopes(captures, 1.0))), &["captures"]);
}

#[test]
fn gradients_go_inside_and_around_jit() {
    let _turn = turn();
    let double = jit(|s| vec![&s[0] * 2]);
    assert_eq!(double.repeat(3, &[array(1.0)])[0].item::<f64>(), 8.0);
    assert_eq!(
        slopes(|x| double.repeat(3, std::slice::from_ref(x)).remove(0), 1.0),
        [8.0]
    );
    assert_eq!(
        slopes(
            |x| jit(|s| vec![&s[0] * x]).repeat(3, &[array(1.0)]).remove(0),
            2.0
        ),
        [12.0]
    );
    let descend = jit(|s| vec![&s[0] - 0.25 * grad(|x| x.square().sum(), &s[0])]);
    assert_eq!(
        descend.repeat(10, &[full(2, 1024)])[0].to_vec::<f64>(),
        [1.0; 2]
    );
}

#[test]
fn a_gradient_fuses() {
    let _turn = turn();
    let x = linspace(0, 1, 5000).copy();
    let launches = timeit_with(1, 1, || grad(|x| ((-x * x).exp() * x.sin()).sum(), &x)).launches;
    assert_eq!(launches, 1.0);
}

/// The most bytes that some work holds, beyond what is held already.
fn peak(work: impl FnOnce()) -> u64 {
    eval_pending();
    reset_peak_memory();
    let held = memory_usage(default_device()).live;
    work();
    memory_usage(default_device()).peak - held
}

#[test]
fn memory_stays_flat_over_a_long_training() {
    let _turn = turn();
    let (x, labels) = (
        random::normal((64, 8), F32).copy(),
        random::integers(0..3, 64).copy(),
    );
    let train = |steps: usize| {
        let mut params = vec![nn::he_normal((8, 32), F32), nn::he_normal((32, 3), F32)];
        let mut adam = optimize::Adam::new(0.01);
        for _ in 0..steps {
            let (_, grads) = value_and_grad(
                |p| nn::cross_entropy(nn::relu(x.matmul(&p[0])).matmul(&p[1]), &labels),
                &params,
            );
            adam.step(&mut params[..1], &grads[..1]);
            params[1] -= 0.01 * &grads[1];
        }
    };
    let short = peak(|| train(20));
    assert!(peak(|| train(10_000)) <= short);
}

#[test]
fn checkpoints_save_memory_and_repeat_their_draws() {
    let _turn = turn();
    fn advance(u: &Array, rate: &Array) -> Array {
        (0..20).fold(u.clone(), |u, _| {
            (u.roll(1, 0) * rate).sin() + random::uniform(u.shape(), F64) * u * 0.1
        })
    }
    let gradient = |saves: bool| {
        random::seed(2);
        let simulate = |rate: &Array| {
            let mut u = linspace(0, 1, 1 << 12);
            for _ in 0..20 {
                let rate = rate.clone();
                u = if saves {
                    checkpoint(move |u| advance(u, &rate), &u)
                } else {
                    advance(&u, &rate)
                };
            }
            u.mean()
        };
        let mut found = [0.0; 2];
        let bytes = peak(|| found = [grad(simulate, 0.9).item(), random::uniform(1, F64).item()]);
        (array(found), bytes)
    };
    let ((plain, many), (saving, few)) = (gradient(false), gradient(true));
    assert!(
        saving.allclose_tol(&plain, 1e-12, 0.0),
        "{saving} and {plain}"
    );
    assert!(few * 5 < many, "{few} and {many}");
}

#[test]
fn a_loop_over_slices_goes_back_in_proportion_to_its_length() {
    let _turn = turn();
    let bytes = |rows: usize| {
        let sweep = |x: &Array| {
            let mut u = x.clone();
            (1..rows).for_each(|i| u.assign(s![i], u.slice(s![i - 1]).sin() * u.slice(s![i])));
            u.sum()
        };
        let x = ones((rows, 512)).copy();
        timeit_with(1, 1, || grad(sweep, &x)).bytes
    };
    assert!(bytes(400) < 5.0 * bytes(100));
}
