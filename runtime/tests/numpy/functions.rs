//! The functions that are built from others.

use crate::oracle::numpy;
use crate::{refusal, sample};
use cuprite::prelude::*;

#[test]
fn arithmetic() {
    for dtype in [F32, F64] {
        let a = sample(60, dtype, 1);
        let b = where_(a.gt(3), f64::NAN, sample(60, dtype, 2));
        same!(a, b;
            a.deg2rad() => "np.deg2rad(a)"; a.rad2deg() => "np.rad2deg(a)"; a.fmax(&b) => "np.fmax(a, b)"; b.fmin(&a) => "np.fmin(b, a)";
            a.fmod(&b) => "np.fmod(a, b)"; a.modf().0 => "np.modf(a)[0]"; a.modf().1 => "np.modf(a)[1]";
            b.floor().heaviside(0.25) => "np.heaviside(np.floor(b), 0.25)"; a.sinc() => "np.sinc(a)"; (&a * 1e-5).sinc() => "np.sinc(a * 1e-5)";
        );
    }
    for dtype in [U8, I32, I64] {
        let (a, b) = (sample(90, dtype, 1), sample(90, dtype, 2));
        same!(a, b; a.gcd(&b) => "np.gcd(a, b)"; a.lcm(&b) => "np.lcm(a, b)"; a.fmod(7) => "np.fmod(a, 7)";);
    }
    let z = array([Complex::new(800.0, 0.0)]);
    same!(z; z.exp().imag() => "np.exp(z).imag"; z.sinh().imag() => "np.sinh(z).imag"; z.cosh().imag() => "np.cosh(z).imag";);
}

#[test]
fn arranging() {
    let (a, v, t) = (
        sample((3, 4), I64, 1),
        sample(3, F64, 2),
        sample((2, 3, 2), F32, 3),
    );
    same!(a, v, t;
        identity(3) => "np.identity(3)"; tri(4) => "np.tri(4)"; geomspace(2, 2000, 7) => "np.geomspace(2, 2000, 7)"; geomspace(-1, -8, 4) => "np.geomspace(-1, -8, 4)";
        indices((2, 3)) => "np.indices((2, 3))"; column_stack([&v, &a]) => "np.column_stack([v, a])"; dstack([&a, &a]) => "np.dstack([a, a])"; dstack([&v, &v]) => "np.dstack([v, v])";
        kron(&a, &a) => "np.kron(a, a)"; kron(&v, &t) => "np.kron(v, t)";
        select([(a.gt(9), &a), (a.gt(-9), &-&a)], 7) => "np.select([a > 9, a > -9], [a, -a], 7)";
        ravel_multi_index([[1, 2], [3, 0]], (3, 4)) => "np.ravel_multi_index([[1, 2], [3, 0]], (3, 4))";
        array(array([7, 11]).unravel_index((3, 4))) => "np.unravel_index([7, 11], (3, 4))";
        array(triu_indices(4, 1)) => "np.triu_indices(4, 1)"; array(tril_indices(3, -1)) => "np.tril_indices(3, -1)";
        lexsort([a.flatten(), a.flatten().sign()]) => "np.lexsort([a.ravel(), np.sign(a.ravel())])";
        { let mut u = a.clone(); u.fill_diagonal(7); u } => "updated(a, 'np.fill_diagonal(u, 7)')";
        v.atleast_2d() => "np.atleast_2d(v)"; a.flipud() => "np.flipud(a)"; a.fliplr() => "np.fliplr(a)"; a.rot90(1) => "np.rot90(a)"; t.rot90(-1) => "np.rot90(t, -1)"; a.rot90(6) => "np.rot90(a, 6)";
        a.array_split(3, 1)[0].clone() => "np.array_split(a, 3, 1)[0]"; a.array_split(5, 0)[4].clone() => "np.array_split(a, 5, 0)[4]";
        a.append(&v) => "np.append(a, v)"; a.insert(-1, 5, 1) => "np.insert(a, -1, 5, 1)"; a.insert(3, 5, 0) => "np.insert(a, 3, 5, 0)"; a.delete([0, -1, 0], 1) => "np.delete(a, [0, -1, 0], 1)";
        a.union1d(a.abs()) => "np.union1d(a, abs(a))"; a.intersect1d(a.abs()) => "np.intersect1d(a, abs(a))"; a.setdiff1d(a.abs()) => "np.setdiff1d(a, abs(a))";
    );
}

#[test]
fn sums_over_letters() {
    for dtype in [I64, F64, C128] {
        let (t, m, s, v) = (
            sample((2, 3, 4), dtype, 1),
            sample((3, 5), dtype, 2),
            sample((4, 4), dtype, 3),
            sample(4, dtype, 4),
        );
        let cases: [(&str, &[&Array], &str); 14] = [
            ("ijk,jl->lik", &[&t, &m], "t, m"),
            ("ii", &[&s], "s"),
            ("ii->i", &[&s], "s"),
            ("ji", &[&m], "m"),
            ("ijk->", &[&t], "t"),
            ("i,i", &[&v, &v], "v, v"),
            ("i,j", &[&v, &v], "v, v"),
            ("...k,k", &[&t, &v], "t, v"),
            ("bij,bkj->bik", &[&t, &t], "t, t"),
            ("i, ij, j ->", &[&v, &s, &v], "v, s, v"),
            ("a...,...->...a", &[&t, &v], "t, v"),
            ("ijk,jl,kk,k->li", &[&t, &m, &s, &v], "t, m, s, v"),
            ("ij,jk", &[&m, &s], "m, s"),
            ("Ba,ab,bA", &[&s, &s, &s], "s, s, s"),
        ];
        for (letters, operands, names) in cases {
            same!(t, m, s, v; einsum(letters, operands) => format!("np.einsum('{letters}', {names})"););
        }
    }
}

#[test]
fn polynomials() {
    let x = linspace(-2, 3, 30);
    let (y, w, c) = (
        sample((30, 2), F64, 1),
        sample(30, F64, 2).abs() + 1,
        array([2.0, -3.0, 0.0, 1.5]),
    );
    same!(x, y, w, c;
        polyfit(&x, &y, 4) => "np.polyfit(x, y, 4)"; polyfit_weights(&x, y.slice(s![.., 0]), 2, &w) => "np.polyfit(x, y[:, 0], 2, w=w)";
        polyval(&c, &y) => "np.polyval(c, y)"; polyval(&c, 2) => "np.polyval(c, 2)"; polyder(&c) => "np.polyder(c)"; polyint(&c) => "np.polyint(c)";
        roots(&c).abs().sort(0) => "np.sort(abs(np.roots(c)))"; roots(array([0, 1, -3, 2, 0])).real().sort(0) => "np.sort(np.roots([0, 1, -3, 2, 0]))";
        vander(&x, 4) => "np.vander(x, 4)";
    );
    let years = linspace(1990, 2019, 30);
    assert!(
        polyval(polyfit(&years, (&years - 2000).square(), 2), 2010).allclose_tol(100, 1e-7, 0.0)
    );
}

#[test]
fn signals() {
    let (a, v, z) = (
        sample((5, 9), F64, 1),
        sample(9, F64, 2),
        sample(4, C128, 3),
    );
    same!(a, v, z;
        a.trapezoid(0.5) => "np.trapezoid(a, dx=0.5)"; a.trapezoid(&v) => "np.trapezoid(a, v)"; a.trapezoid_axis(&a * 2, 0) => "np.trapezoid(a, a * 2, axis=0)";
        a.cumulative_trapezoid(&v, 1) => "scipy.integrate.cumulative_trapezoid(a, v, initial=0)";
        v.correlate(&z, ConvolveMode::Full) => "np.correlate(v, z, 'full')"; v.correlate(&z, ConvolveMode::Same) => "np.correlate(v, z, 'same')";
        z.correlate(&v, ConvolveMode::Same) => "np.correlate(z, v, 'same')"; z.correlate(&v, ConvolveMode::Valid) => "np.correlate(z, v)";
        (&a * 3).unwrap(0) => "np.unwrap(a * 3, axis=0)"; a.unwrap_period(2, -1) => "np.unwrap(a, period=2)";
        a.sliding_window_view(3, 0) => "np.lib.stride_tricks.sliding_window_view(a, 3, 0)";
        fft::hfft(&z, 6) => "np.fft.hfft(z, 6)"; fft::ihfft(&v) => "np.fft.ihfft(v)";
    );
    for n in [0, 1, 2, 9] {
        same!(;
            hanning(n) => format!("np.hanning({n})"); hamming(n) => format!("np.hamming({n})"); blackman(n) => format!("np.blackman({n})");
            bartlett(n) => format!("np.bartlett({n})"); kaiser(n, 14) => format!("np.kaiser({n}, 14)");
        );
    }
}

#[test]
fn special_functions() {
    for dtype in [F32, F64] {
        let x = concat(
            [
                sample(80, F64, 1) + 0.0625,
                array([1e-9, 20.5, 33.0, -17.25, f64::NAN]),
            ],
            0,
        )
        .astype(dtype);
        let p = array([
            0.0,
            1e-30,
            1e-7,
            0.02,
            0.3,
            0.5,
            0.77,
            0.9990234375,
            1.0,
            1.5,
            -0.5,
        ])
        .astype(dtype);
        let n = arange(12).astype(dtype);
        same!(x, p, n;
            x.erfc() => "scipy.special.erfc(x)"; p.erfinv() => "scipy.special.erfinv(p)"; p.erfcinv() => "scipy.special.erfcinv(p)";
            x.gamma() => "scipy.special.gamma(x)"; x.gammaln() => "scipy.special.gammaln(x)"; x.digamma() => "scipy.special.digamma(x)";
            x.abs().polygamma(2) => "scipy.special.polygamma(2, abs(x)).astype(x.dtype)"; x.j0() => "scipy.special.j0(x)"; x.j1() => "scipy.special.j1(x)";
            n.factorial() => "scipy.special.factorial(n).astype(n.dtype)"; n.comb(4) => "scipy.special.comb(n, 4).astype(n.dtype)";
            (&n + 0.5).beta(&n + 2) => "scipy.special.beta(n + 0.5, n + 2)"; (&n + 0.5).betaln(&n + 2) => "scipy.special.betaln(n + 0.5, n + 2)";
            x.expit() => "scipy.special.expit(x)"; p.logit() => "scipy.special.logit(p)"; x.ndtr() => "scipy.special.ndtr(x)"; p.ndtri() => "scipy.special.ndtri(p)";
            n.xlogy(&n) => "scipy.special.xlogy(n, n)"; (&n * 900).logsumexp() => "scipy.special.logsumexp(n * 900)";
            n.log().reshape((12, 1)).logsumexp_axis(1) => "scipy.special.logsumexp(np.log(n).reshape(12, 1), 1)";
        );
    }
}

#[test]
fn statistics() {
    let a = sample((4, 30), F64, 1);
    let g = where_(a.gt(3), f64::NAN, &a);
    let (w, e) = (sample(30, F64, 2).abs(), array([-2.0, 0.0, 0.5, 3.0]));
    let (x, y) = (a.slice(s![0]), a.slice(s![1]));
    same!(a, g, w, e, x, y;
        g.nanvar() => "np.nanvar(g)"; g.nanstd_axis(1) => "np.nanstd(g, 1)"; g.nanstd_axis_ddof(0, 1) => "np.nanstd(g, 0, ddof=1)"; g.nanprod_axis(0) => "np.nanprod(g, 0)";
        g.nanargmin() => "np.nanargmin(g)"; g.nanargmax_axis(1) => "np.nanargmax(g, 1)"; a.ptp_axis(0) => "np.ptp(a, 0)"; g.nancumsum(1) => "np.nancumsum(g, 1)";
        g.nanmedian() => "np.nanmedian(g)"; g.nanmedian_axis(0) => "np.nanmedian(g, 0)"; (&g * f64::NAN).nanmedian_axis(1) => "np.nanmedian(g * np.nan, 1)";
        a.percentile([2.5, 97.5]) => "np.percentile(a, [2.5, 97.5])"; a.quantile_axis(array([0.0, 0.3, 1.0]), 1) => "np.quantile(a, [0, 0.3, 1], 1)";
        g.percentile_axis([10, 50], 0) => "np.percentile(g, [10, 50], 0)"; g.nanpercentile_axis([10, 50], 1) => "np.nanpercentile(g, [10, 50], 1)";
        x.average(&w) => "np.average(x, weights=w)"; a.average_axis(&w, 1) => "np.average(a, 1, w)";
        a.cov() => "np.cov(a)"; x.cov() => "np.cov(x)"; a.cov_ddof(0) => "np.cov(a, ddof=0)"; a.corrcoef() => "np.corrcoef(a)"; complex(&a, a.flip(1)).cov() => "np.cov(a + 1j * a[:, ::-1])";
        g.digitize(&e) => "np.digitize(g, e)"; a.digitize(e.flip(0)) => "np.digitize(a, e[::-1])";
        histogram2d(&x, &y, (3, 5)).0 => "np.histogram2d(x, y, (3, 5))[0].astype(int)"; histogram2d(&x, &y, 4).2 => "np.histogram2d(x, y, 4)[2]";
        histogram2d_edges(&x, &y, &e, &e) => "np.histogram2d(x, y, (e, e))[0].astype(int)";
        array([y.mean(), y.std()]) => "np.array([y.mean(), y.std()])";
    );
    let (knots, values) = (
        array([0.0, 1.0, 2.0, 3.0]),
        array([5.0, f64::NAN, 7.0, f64::INFINITY]),
    );
    same!(knots, values; knots.interp(&knots, &values) => "np.interp(knots, knots, values)";);
}

#[test]
fn functions_of_matrices() {
    for dtype in [F64, C128] {
        let (a, b) = (sample((2, 6, 6), dtype, 1), sample((6, 3), dtype, 2));
        let tall = sample((300, 300), dtype, 3) / 300 + eye(300);
        same!(a, b, tall;
            linalg::eigvals(&a).abs().sort(1) => "np.sort(abs(np.linalg.eigvals(a)))"; linalg::expm(&a) => "scipy.linalg.expm(a)"; linalg::expm(&a * 1e-3) => "scipy.linalg.expm(a * 1e-3)";
            linalg::solve_triangular(a.slice(s![0]), &b, true) => "scipy.linalg.solve_triangular(a[0], b, lower=True)";
            linalg::solve_triangular(&tall, tall.slice(s![0]), false) => "scipy.linalg.solve_triangular(tall, tall[0])";
            linalg::solve_triangular(&tall, tall.slice(s![.., ..2]), true) => "scipy.linalg.solve_triangular(tall, tall[:, :2], lower=True)";
            linalg::cond(&a) => "np.linalg.cond(a)";
        );
        for (order, name) in [
            (1.0, "1"),
            (-1.0, "-1"),
            (2.0, "2"),
            (-2.0, "-2"),
            (f64::INFINITY, "np.inf"),
            (f64::NEG_INFINITY, "-np.inf"),
        ] {
            same!(a;
                linalg::matrix_norm(&a, order) => format!("np.linalg.matrix_norm(a, ord={name})");
                linalg::vector_norm(&a, order, 1) => format!("np.linalg.vector_norm(a, ord={name}, axis=1)");
            );
        }
        let (values, vectors) = linalg::eig(&a);
        assert!(
            a.matmul(&vectors)
                .allclose(&vectors * values.expand_dims(1))
        );
        assert!(linalg::norm_axis(&vectors, 1).allclose(1));
    }
}

#[test]
fn draws_follow_their_distributions() {
    const N: usize = 20_000;
    random::seed(5);
    let continuous = [
        (random::exponential(2.5, N), "expon(scale=2.5)"),
        (random::lognormal(1, 0.5, N), "lognorm(0.5, scale=np.e)"),
        (random::gamma(0.2, 3, N), "gamma(0.2, scale=3)"),
        (random::gamma(7.5, 1, N), "gamma(7.5)"),
        (random::beta(0.5, 4, N), "beta(0.5, 4)"),
        (random::chisquare(3, N), "chi2(3)"),
        (random::laplace(1, 2, N), "laplace(1, 2)"),
        (random::standard_t(4, N), "t(4)"),
    ];
    for (x, name) in continuous {
        let chance = numpy(
            &[("x", &x)],
            &format!("scipy.stats.kstest(x, scipy.stats.{name}.cdf).pvalue"),
        )
        .unwrap();
        assert!(chance.item::<f64>() > 1e-4, "{name}: {chance}");
    }
    let counts = [
        (random::poisson(0.7, N), "poisson(0.7)"),
        (random::poisson(9.5, N), "poisson(9.5)"),
        (random::poisson(40, N), "poisson(40)"),
        (random::poisson(1e9, N), "poisson(1e9)"),
        (random::binomial(1, 0.3, N), "binom(1, 0.3)"),
        (random::geometric(0.2, N), "geom(0.2)"),
        (random::binomial(20, 0.9, N), "binom(20, 0.9)"),
        (random::binomial(5000, 0.6, N), "binom(5000, 0.6)"),
        (
            random::choice_weights(arange(3), array([1, 2, 1]), N),
            "binom(2, 0.5)",
        ),
    ];
    for (x, name) in counts {
        assert_eq!(x.dtype(), I64);
        let farthest = format!(
            "abs(np.searchsorted(np.sort(x), x, 'right') / x.size - scipy.stats.{name}.cdf(x)).max()"
        );
        let distance = numpy(&[("x", &x)], &farthest).unwrap();
        assert!(distance.item::<f64>() < 0.015, "{name}: {distance}");
    }
    assert_eq!(
        random::binomial(array([0, 9, 9]), array([0.5, 0.0, 1.0]), 3).to_vec::<i64>(),
        [0, 0, 9]
    );
    for cov in [array([[2.0, 0.6], [0.6, 1.0]]), ones((2, 2))] {
        let x = random::multivariate_normal(array([1, -2]), &cov, N);
        assert!(
            x.t().cov().allclose_tol(&cov, 0.0, 0.06)
                && x.mean_axis(0).allclose_tol(array([1, -2]), 0.0, 0.04)
        );
    }
}

#[test]
fn mistakes_name_the_function() {
    let (v, m) = (arange(4), ones((2, 3)));
    let cases: &[(&dyn Fn() -> Array, &str)] = &[
        (&|| einsum("ij,jk", [&m, &m]), "einsum"),
        (&|| einsum("i->j", [&v]), "einsum"),
        (&|| einsum("i,j", [&v]), "einsum"),
        (&|| einsum("é", [&v]), "einsum"),
        (&|| polyfit(&v, &m, 1), "polyfit"),
        (&|| polyfit(&v, &v * f64::NAN, 1), "polyfit"),
        (&|| v.percentile([50, 101]), "percentile"),
        (&|| v.digitize(array([1, 3, 2])), "digitize"),
        (&|| m.trapezoid(&v), "trapezoid"),
        (&|| m.gcd(2), "gcd"),
        (&|| linalg::expm(&m), "expm"),
        (&|| linalg::eigvals(&m), "eig"),
        (&|| random::poisson(-1, 3), "poisson"),
        (&|| random::binomial(3, 1.5, 3), "binomial"),
        (
            &|| random::multivariate_normal(zeros(2), -eye(2), 3),
            "multivariate_normal",
        ),
    ];
    for (work, name) in cases {
        let message = refusal(work);
        assert!(
            message.trim_start_matches("random::").starts_with(name),
            "{name}: {message}"
        );
    }
}
