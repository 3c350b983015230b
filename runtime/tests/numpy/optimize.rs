//! The optimisers against SciPy's, on standard problems.

use crate::oracle::numpy;
use cuprite::prelude::*;

#[test]
fn minimize_finds_scipys_minima() {
    type Problem = (fn(&Array) -> Array, &'static str, Array);
    fn rosenbrock(x: &Array) -> Array {
        let (head, tail) = (x.slice(s![..-1]), x.slice(s![1..]));
        (100 * (tail - head.square()).square() + (1 - head).square()).sum()
    }
    let beale = |x: &Array| {
        (array([1.5, 2.25, 2.625]) - x.slice(s![0]) * (1 - x.slice(s![1]).pow(arange(1..=3))))
            .square()
            .sum()
    };
    let problems: [Problem; 4] = [
        (rosenbrock, "scipy.optimize.rosen", array([-1.2, 1.0])),
        (rosenbrock, "scipy.optimize.rosen", zeros(30)),
        (
            beale,
            "lambda x: ((np.array([1.5, 2.25, 2.625]) - x[0] * (1 - x[1] ** np.arange(1, 4))) ** 2).sum()",
            ones(2),
        ),
        (
            |x| (x.exp() - x * arange(1..=5)).sum() + 1e6,
            "lambda x: (np.exp(x) - x * np.arange(1, 6)).sum()",
            zeros(5),
        ),
    ];
    for (function, theirs, start) in problems {
        let ask = |field: &str| {
            let call = format!(
                "scipy.optimize.minimize({theirs}, start, method='L-BFGS-B', jac='cs', tol=1e-14).{field}"
            );
            numpy(&[("start", &start)], &call).unwrap()
        };
        let least = optimize::minimize(function, &start).unwrap();
        assert!(
            least.params.allclose_tol(ask("x"), 1e-4, 1e-4),
            "{theirs}: {least:?}"
        );
        assert!(
            least.steps < 2 * ask("nit").item::<usize>() + 5,
            "{theirs}: {least:?}"
        );
    }
}

#[test]
fn curve_fit_finds_scipys_parameters_and_covariance() {
    type Problem = (
        fn(&Array, &[Array]) -> Array,
        &'static str,
        Vec<f64>,
        Vec<f64>,
    );
    let problems: [Problem; 4] = [
        (
            |x, p| &p[0] * (-x * &p[1]).exp() + &p[2],
            "p[0] * np.exp(-x * p[1]) + p[2]",
            vec![2.5, 1.3, 0.5],
            vec![1.0; 3],
        ),
        (
            |x, p| &p[0] * (-((x - &p[1]) / &p[2]).square()).exp(),
            "p[0] * np.exp(-((x - p[1]) / p[2]) ** 2)",
            vec![3.0, 2.2, 0.4],
            vec![1.0, 1.8, 1.0],
        ),
        (
            |x, p| &p[0] * (1 - (-x * 200 * &p[1]).exp()),
            "p[0] * (1 - np.exp(-x * 200 * p[1]))",
            vec![240.0, 5.5e-4],
            vec![500.0, 1e-4],
        ),
        (
            |x, p| &p[0] * x / (&p[1] + x),
            "p[0] * x / (p[1] + x)",
            vec![9.0, 0.7],
            vec![0.0, 5.0],
        ),
    ];
    let x = linspace(0.1, 4, 60);
    let sigma = 0.05 + 0.02 * &x;
    for (model, theirs, truth, start) in problems {
        let ours = |x: &Array, p: &Array| model(x, &p.unstack(0));
        let y = ours(&x, &array(truth)) + random::RandomState::new(1).randn(60) * &sigma;
        let fits = [
            (optimize::curve_fit(ours, &x, &y, &start), ""),
            (
                optimize::curve_fit_sigma(ours, &x, &y, &sigma, &start),
                "sigma, True, ",
            ),
        ];
        for (fit, more) in fits {
            let fit = fit.unwrap();
            let call = format!(
                "scipy.optimize.curve_fit(lambda x, *p: {theirs}, x, y, {start:?}, {more}ftol=1e-13, xtol=1e-13)"
            );
            let ask = |part: usize| {
                numpy(
                    &[("x", &x), ("y", &y), ("sigma", &sigma)],
                    &format!("{call}[{part}]"),
                )
                .unwrap()
            };
            assert!(
                fit.params.allclose_tol(ask(0), 1e-6, 0.0),
                "{theirs}: {fit:?}"
            );
            assert!(
                ((&fit.covariance - ask(1)) / outer(&fit.errors, &fit.errors))
                    .allclose_tol(0, 0.0, 1e-3),
                "{theirs}: {fit:?}"
            );
        }
    }
}
