use crate::oracle::check;
use crate::{NUMPYS, REAL, sample};
use cuprite::prelude::*;

/// Ordinary values, and those at the edges of the dtype.
fn values(dtype: DType, seed: u32) -> Array {
    let edges = match dtype {
        F32 | F64 => array([
            0.0,
            -0.0,
            1.0,
            -1.0,
            0.5,
            2.5,
            1e-30,
            1e30,
            -1e6,
            f64::NAN,
            f64::INFINITY,
            f64::NEG_INFINITY,
        ]),
        C64 | C128 | Bool => return sample(60, dtype, seed),
        _ => array([
            0,
            1,
            -1,
            2,
            255,
            i32::MAX.into(),
            i32::MIN.into(),
            i64::MAX,
            i64::MIN,
            31,
            64,
            -2,
        ]),
    };
    concat(
        [sample(48, dtype, seed), edges.astype(dtype).roll(seed, 0)],
        0,
    )
}

/// NumPy's float functions of these give float16, where ours give F32.
fn widened(name: &str, dtype: DType) -> String {
    if matches!(dtype, Bool | U8) {
        format!("{name}.astype('f4')")
    } else {
        name.into()
    }
}

macro_rules! named {
    ($($name:ident),*) => { [$((stringify!($name), Array::$name as fn(&Array) -> Array)),*] };
}

macro_rules! named_pairs {
    ($($name:ident $(= $theirs:ident)?),*) => {
        [$(([stringify!($name) $(, stringify!($theirs))?].last().copied().unwrap(), (|a, b| a.$name(b)) as fn(&Array, &Array) -> Array)),*]
    };
}

#[test]
fn functions_of_one_array() {
    for &dtype in NUMPYS {
        let a = values(dtype, 1);
        for (name, ours) in named!(
            sqrt, cbrt, exp, exp2, expm1, log, log2, log10, log1p, sin, cos, tan, asin, acos, atan,
            sinh, cosh, tanh, asinh, acosh, atanh
        ) {
            check(
                &[("a", &a)],
                &format!("np.{name}({})", widened("a", dtype)),
                &|| ours(&a),
            );
        }
        for (name, ours) in named!(
            abs,
            sign,
            real,
            imag,
            floor,
            ceil,
            trunc,
            isnan,
            isinf,
            isfinite,
            signbit,
            logical_not,
            nan_to_num
        ) {
            check(&[("a", &a)], &format!("np.{name}(a)"), &|| ours(&a));
        }
        same!(a; -&a => "-a"; !&a => "~a";);
        if dtype != Bool {
            same!(a; a.square() => "np.square(a)"; a.conj() => "np.conj(a)"; a.round() => "np.round(a)"; a.reciprocal() => "1 / a";);
        }
    }
    let a = values(F64, 2);
    same!(a;
        a.erf() => "np.vectorize(__import__('math').erf)(a)";
        a.round_decimals(2) => "np.round(a, 2)";
        a.isclose_tol(a.round(), 0.05, 0.2) => "np.isclose(a, a.round(), 0.05, 0.2)";
        complex(&a, 2).angle() => "np.arctan2(2, a)";
    );
}

#[test]
fn functions_of_two_arrays() {
    for &dtype in NUMPYS {
        let a = values(dtype, 1);
        let b = values(dtype, 4);
        same!(a, b;
            &a + &b => "a + b"; &a - &b => "a - b"; &a * &b => "a * b"; &a / &b => "a / b";
            &a & &b => "a & b"; &a | &b => "a | b"; &a ^ &b => "a ^ b";
            a.eq(&b) => "a == b"; a.ne(&b) => "a != b"; where_(a.real().gt(0), &a, &b) => "np.where(a.real > 0, a, b)";
        );
        for (name, ours) in named_pairs!(logical_and, logical_or, logical_xor, isclose) {
            check(
                &[("a", &a), ("b", &b)],
                &format!("np.{name}(a, b)"),
                &|| ours(&a, &b),
            );
        }
        if dtype != Bool {
            let b = if matches!(dtype, I32 | I64) {
                b.maximum(0)
            } else {
                b.clone()
            };
            same!(a, b; a.pow(&b) => "a ** b";);
        }
    }
    for dtype in REAL {
        let a = values(dtype, 1);
        let b = values(dtype, 4);
        for (name, ours) in named_pairs!(
            maximum,
            minimum,
            lt = less,
            le = less_equal,
            gt = greater,
            ge = greater_equal
        ) {
            check(
                &[("a", &a), ("b", &b)],
                &format!("np.{name}(a, b)"),
                &|| ours(&a, &b),
            );
        }
        for (name, ours) in named_pairs!(atan2, hypot, copysign, nextafter, logaddexp) {
            check(
                &[("a", &a), ("b", &b)],
                &format!("np.{name}({}, b)", widened("a", dtype)),
                &|| ours(&a, &b),
            );
        }
        if dtype != Bool {
            same!(a, b; &a % &b => "a % b"; a.floor_divide(&b) => "a // b"; &a << &b => "a << b"; &a >> &b => "a >> b"; a.clip(1, 3) => "np.clip(a, 1, 3)";);
        }
    }
}

#[test]
fn dtypes_promote_and_scalars_are_weak() {
    for &first in NUMPYS {
        let a = sample(9, first, 1);
        for &second in NUMPYS {
            let b = sample((2, 1), second, 2);
            same!(a, b; &a * &b => "a * b";);
            if !matches!(second, U8 | U32 | U64) || !matches!(first, F32 | F64 | C64 | C128) {
                same!(a, b; a.astype(second) => "a.astype(b.dtype)";);
            }
        }
        same!(a;
            &a + 2 => "a + 2"; &a * 0.5f32 => "a * 0.5"; 2.5 - &a => "2.5 - a"; 3 / &a => "3 / a"; &a + true => "a + True"; &a + -1 => "a + -1";
            &a * Complex::new(1.0, 2.0) => "a * (1 + 2j)"; a.eq(300) => "a == 300"; a.ne(-1) => "a != -1"; where_(a.eq(1), 0.5, &a) => "np.where(a == 1, 0.5, a)";
        );
        if first != Bool {
            same!(a; a.pow(2) => "a ** 2"; a.pow(3) => "a ** 3"; a.pow(0.5) => "a ** 0.5"; a.pow(-1) => "a ** -1"; a.pow(1.5) => "a ** 1.5";);
        }
    }
    let x = array([
        0.0,
        -0.0,
        0.3,
        -2.5,
        7e5,
        1e-9,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::NAN,
    ]);
    for exponent in [-0.5, 1.5, -1.5, 2.5, -2.5, -2.0, -3.0, 4.0] {
        same!(x; x.pow(exponent) => format!("x ** np.full(9, {exponent:?})"); 1 / x.pow(exponent) => format!("1 / x ** np.full(9, {exponent:?})"););
    }
    let big = array([u64::MAX, (1 << 60) + 1, 0]);
    let signed = array([-1, 1i64 << 60, 0]);
    same!(big, signed; big.gt(&signed) => "big > signed"; signed.eq(&big) => "signed == big";);
}

#[test]
fn casts_saturate() {
    let a = array([f64::NAN, -1e30, -1.9, 1.9, 300.0, 1e30]);
    assert_eq!(a.astype(U8).to_vec::<u8>(), [0, 0, 0, 1, 255, 255]);
    assert_eq!(
        a.astype(F32).astype(I32).to_vec::<i32>(),
        [0, i32::MIN, -1, 1, 300, i32::MAX]
    );
    assert_eq!(
        a.astype(I64).to_vec::<i64>(),
        [0, i64::MIN, -1, 1, 300, i64::MAX]
    );
    assert_eq!(a.astype(U64).to_vec::<u64>(), [0, 0, 0, 1, 300, u64::MAX]);
}

#[test]
fn operators_in_place_keep_the_dtype() {
    let a = sample(9, F32, 1);
    let b = sample(9, F64, 2);
    let changed = |change: &dyn Fn(&mut Array)| {
        let mut u = a.clone();
        change(&mut u);
        u
    };
    same!(a, b;
        changed(&|u| *u += &b) => "updated(a, 'u += b')";
        changed(&|u| *u /= 3) => "updated(a, 'u /= 3')";
        changed(&|u| *u *= Complex::new(0.0, 1.0)) => "updated(a, 'u *= 1j')";
        changed(&|u| *u -= b.expand_dims(1)) => "updated(a, 'u -= b[:, None]')";
        array([allclose(&a, &a + 1e-9), a.allclose_tol(&b, 0.0, 1e-3), a.array_equal(&a)]) => "[True, False, True]";
    );
}

#[test]
fn views_of_every_kind_are_operands() {
    for dtype in [U8, F32, F64, C128] {
        let a = sample((131, 260), dtype, 1);
        let b = sample((6, 50, 70), dtype, 2);
        let e = sample((0, 3), dtype, 3);
        same!(a, b, e;
            a.slice(s![.., ..131]) + a.slice(s![.., 7..138]).t() => "a[:, :131] + a[:, 7:138].T";
            a.slice(s![1..-1, 2..]) * a.slice(s![2.., 1..-1]) => "a[1:-1, 2:] * a[2:, 1:-1]";
            a.slice(s![..;-1, ..;3]) + a.slice(s![.., 5, NewAxis]) => "a[::-1, ::3] + a[:, 5, None]";
            a.flatten().slice(s![3..]) + a.flatten().slice(s![..-3]) => "a.ravel()[3:] + a.ravel()[:-3]";
            b.permute_dims([2, 0, 1]) * 2 => "b.transpose(2, 0, 1) * 2";
            (&b + 1).t() + b.slice(s![0, 0, 0]) => "(b + 1).T + b[0, 0, 0]";
            &e + 1 => "e + 1";
        );
    }
}
