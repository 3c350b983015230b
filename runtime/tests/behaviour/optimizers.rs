//! What the optimisers do besides agreeing with SciPy.

use crate::{assert_has, turn};
use cuprite::prelude::*;

#[test]
fn minimize_says_why_it_has_not_converged() {
    let _turn = turn();
    let reason = |function: fn(&Array) -> Array| {
        optimize::minimize(function, [1.0, 2.0])
            .unwrap_err()
            .to_string()
    };
    assert_has(&reason(|x| x.sum()), &["not converged", "without end"]);
    assert_has(&reason(|x| (-x).sqrt().sum()), &["NaN"]);
    assert_has(
        &reason(|x| custom_vjp(x, |x| x.square().sum(), |x, _, g| -x * g)),
        &["no step downhill"],
    );
}

#[test]
fn minimize_takes_lists_single_precision_and_walls() {
    let _turn = turn();
    let start = [zeros((2, 2)).astype(F32), zeros(()).astype(F32)];
    let least = optimize::minimize(
        |p| (&p[0] - &p[1]).square().sum() + (&p[1] - 3).cosh(),
        &start,
    )
    .unwrap();
    assert_eq!(
        (least.params[0].shape(), least.params[0].dtype()),
        (vec![2, 2], F32)
    );
    assert!(least.params[0].allclose_tol(3, 1e-3, 0.0), "{least:?}");
    // The first trials lie where the logarithm is NaN.
    let least = optimize::minimize(|x| 100 * x - x.log(), 0.5).unwrap();
    assert!(least.params.allclose(0.01));
}

#[test]
fn curve_fit_names_bad_data_and_loose_parameters() {
    let _turn = turn();
    let x = linspace(0, 1, 9);
    let reason = |y: &Array, start: f64| {
        optimize::curve_fit(|x, p| x * p.sqrt(), &x, y, start)
            .unwrap_err()
            .to_string()
    };
    assert_has(&reason(&(&x / &x), 1.0), &["NaN", "filter"]);
    assert_has(&reason(&x, -1.0), &["not converged", "another start"]);
    let error = optimize::curve_fit_sigma(|x, p| x * p, &x, &x, &x, 1.0).unwrap_err();
    assert_has(&error.to_string(), &["sigma must be positive"]);
    let loose = optimize::curve_fit(|x, p| x * p.sum(), &x, &x + x.sin(), [1.0, 5.0]).unwrap();
    assert!(loose.covariance.isinf().all().item::<bool>());
    let line = optimize::curve_fit_sigma(
        |x, p| x * &p[0] + &p[1],
        &x,
        2 * &x + 1,
        0.1,
        [zeros(()), zeros(())],
    )
    .unwrap();
    assert_has(
        &format!("{line:?}"),
        &["p[0] = 2.00 ± 0.10", "7 degrees of freedom"],
    );
}

#[test]
fn descent_follows_its_formulas() {
    let _turn = turn();
    let (mut adam, mut sgd) = (
        optimize::Adam::new(0.1).weight_decay(0.5),
        optimize::Sgd::new(0.1).momentum(0.8).weight_decay(0.5),
    );
    let mut params = [array(2.0), array(2.0)];
    let [mut a, mut mean, mut square, mut b, mut velocity] = [2.0, 0.0, 0.0, 2.0, 0.0f64];
    for step in 1..=5 {
        let grads = grad(|p| p[0].sin() + p[1].sin(), &params);
        adam.step(&mut params[..1], &grads[..1]);
        sgd.step(&mut params[1..], &grads[1..]);
        mean = 0.9 * mean + 0.1 * a.cos();
        square = 0.999 * square + 0.001 * a.cos().powi(2);
        a = a * 0.95
            - 0.1 * mean
                / (1.0 - 0.9f64.powi(step))
                / ((square / (1.0 - 0.999f64.powi(step))).sqrt() + 1e-8);
        velocity = 0.8 * velocity + b.cos() + 0.5 * b;
        b -= 0.1 * velocity;
    }
    assert!(array(params).allclose_tol(array([a, b]), 1e-12, 0.0));
}
