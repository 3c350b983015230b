use super::real::Real;
use super::*;

/// Every kind of float, with most near the places where a function changes its method.
fn samples<T: Real>() -> Vec<T> {
    let ramp = |i: i32| f64::from(i) / 20_011.0;
    let ramps = [1.0, 3.0, 8.0, 45.0, 120.0, 1200.0, 1e5, 1e9].into_iter();
    let ramps = ramps.flat_map(|end| (0..=20_011).map(move |i| end * ramp(i)));
    let sizes = (-20_011..=20_011).flat_map(|i| [160.0, 1080.0].map(|end| (end * ramp(i)).exp2()));
    let near_one = (0..600).map(|i| (-f64::from(i) / 10.0).exp2());
    let near_one = near_one.flat_map(|gap| [1.0 - gap, 1.0 + gap]);
    let all = ramps.chain(sizes).chain(near_one).chain([f64::NAN]);
    all.flat_map(|x| [T::of(x), T::of(-x)]).collect()
}

/// NaN leaves an argument to the standard library, which an ordinary one must not need.
fn compare<T: Real>(name: &str, arguments: &[T], ours: T, exact: f64, most: u16) {
    let wanted = T::of(exact);
    let arguments: Vec<f64> = arguments.iter().map(|x| x.widened()).collect();
    let is_ordinary = |x: &f64| (1e-9..80.0).contains(&x.abs());
    if ours.is_nan() && !(arguments.iter().all(is_ordinary) && wanted.is_normal()) {
        return;
    }
    let distance = ours.bits().max(wanted.bits()) - ours.bits().min(wanted.bits());
    assert!(
        !wanted.is_nan() && distance <= most.into(),
        "{name}{arguments:?} = {:e}, not {exact:e}",
        ours.widened()
    );
}

fn are_within_their_error<T: Real>() {
    type Row<T> = (&'static str, fn(T) -> T, fn(f64) -> f64, u16);
    let rows: [Row<T>; 21] = [
        ("exp", exp, f64::exp, 2),
        ("exp2", exp2, f64::exp2, 2),
        ("expm1", expm1, f64::exp_m1, 2),
        ("log", log, f64::ln, 2),
        ("log2", log2, f64::log2, 2),
        ("log10", log10, f64::log10, 2),
        ("log1p", log1p, f64::ln_1p, 2),
        ("sin", sin, f64::sin, 2),
        ("cos", cos, f64::cos, 2),
        ("tan", tan, f64::tan, 3),
        ("asin", asin, f64::asin, 2),
        ("acos", acos, f64::acos, 2),
        ("atan", atan, f64::atan, 2),
        ("sinh", sinh, f64::sinh, 3),
        ("cosh", cosh, f64::cosh, 2),
        ("tanh", tanh, f64::tanh, 3),
        ("asinh", asinh, libm::asinh, 3),
        ("acosh", acosh, libm::acosh, 3),
        ("atanh", atanh, libm::atanh, 3),
        ("erf", erf, libm::erf, 2),
        ("cbrt", cbrt, f64::cbrt, 1),
    ];
    let samples = samples::<T>();
    for (name, ours, exact, most) in rows {
        for &x in &samples {
            compare(name, &[x], ours(x), exact(x.widened()), most);
        }
    }

    // Nothing stands behind `exp`.
    assert!(samples.iter().all(|&x| exp(x).is_nan() == x.is_nan()));

    let special = [0.0, 0.5, 1.0, 2.0, 3.0, 1e30, f64::INFINITY, f64::NAN];
    let special = special.iter().flat_map(|&x| [T::of(x), T::of(-x)]);
    let few: Vec<T> = samples.into_iter().step_by(797).chain(special).collect();
    for (a, b) in few.iter().flat_map(|&a| few.iter().map(move |&b| (a, b))) {
        let (x, y) = (a.widened(), b.widened());
        compare("pow", &[a, b], pow(a, b), x.powf(y), 1);
        compare("atan2", &[a, b], atan2(a, b), x.atan2(y), 2);
        compare("hypot", &[a, b], hypot(a, b), x.hypot(y), 1);
        if x.max(y) >= 0.0 && x.is_finite() && y.is_finite() {
            let exact = x.max(y) + (-(a - b).abs().widened()).exp().ln_1p();
            compare("logaddexp", &[a, b], logaddexp(a, b), exact, 3);
        }
    }
}

#[test]
fn singles_are_within_their_error() {
    are_within_their_error::<f32>();
}

#[test]
fn doubles_are_within_their_error() {
    are_within_their_error::<f64>();
}

fn whole_results_are_exact<T: Real + std::fmt::Debug>() {
    let largest = 1u64 << (T::MANTISSA + 1);
    for base in 2..3000u64 {
        let powers = (0..).map_while(|n| Some((n, base.checked_pow(n).filter(|&p| p < largest)?)));
        for (n, power) in powers {
            let [x, y, power] = [base, n.into(), power].map(|whole| T::of(whole as f64));
            assert_eq!(pow(x, y), power);
            match (base, n) {
                (2, _) => assert_eq!((log2(power), exp2(y)), (y, power)),
                (10, _) => assert_eq!((log10(power), log10(power.recip())), (y, -y)),
                (_, 3) => assert_eq!(cbrt(-power), -x),
                _ => {}
            }
        }
    }
    assert_eq!(hypot(T::of(5.0), T::of(12.0)), T::of(13.0));
    assert_eq!(atan(T::one()), T::FRAC_PI_4());
    assert_eq!(acos(-T::one()), T::PI());
    assert_eq!(asin(T::one()), T::FRAC_PI_2());
}

#[test]
fn whole_results_are_exact_in_both_types() {
    whole_results_are_exact::<f32>();
    whole_results_are_exact::<f64>();
}
