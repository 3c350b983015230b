//! Compares every function with real NumPy for values, shape and dtype, on the default device.

/// Checks Rust expressions against NumPy ones over the named arrays.
macro_rules! same {
    ($($name:ident),*; $($ours:expr => $theirs:expr;)*) => {{
        let inputs: &[(&str, &Array)] = &[$((stringify!($name), &$name)),*];
        $($crate::oracle::check(inputs, &$theirs, &|| $ours);)*
    }};
}

mod algebra;
mod arranging;
mod elementwise;
mod files;
mod functions;
mod halves;
mod optimize;
mod oracle;
mod reductions;

use cuprite::prelude::*;

const REAL: [DType; 8] = [Bool, U8, I32, U32, I64, U64, F32, F64];
/// Halves come back from NumPy widened, so `halves` compares them.
const NUMPYS: &[DType] = &[Bool, U8, I32, U32, I64, U64, F32, F64, C64, C128];

/// Repeatable values of both signs, with ties.
fn sample(shape: impl cuprite::Ints + Copy, dtype: DType, seed: u32) -> Array {
    let generator = random::RandomState::new(seed);
    let values = || generator.randint(-40..40, shape);
    match dtype {
        Bool => values().gt(0),
        U8 | U32 | U64 => values().abs(),
        I32 | I64 => values(),
        F32 | F64 => values() / 8.0,
        _ => complex(values() / 8.0 + 0.01, values() / 16.0 + 0.01),
    }
    .astype(dtype)
    .copy()
}

/// The message with which some code panics.
fn refusal<T>(work: impl FnOnce() -> T) -> String {
    let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work))
        .err()
        .expect("this should be refused");
    panic
        .downcast_ref::<String>()
        .cloned()
        .or(panic.downcast_ref::<&str>().map(|text| text.to_string()))
        .unwrap()
}

#[test]
fn mistakes_are_named() {
    let a = ones((3, 4));
    let b = ones((5, 2));
    let cases: &[(&dyn Fn() -> Array, &str)] = &[
        (
            &|| a.matmul(&b),
            "matmul: inner sizes differ: [3, 4] and [5, 2]",
        ),
        (&|| &a + &b, "shapes [3, 4] and [5, 2] do not broadcast"),
        (
            &|| a.sum_axis(2),
            "sum: axis 2 is out of range for shape [3, 4]",
        ),
        (&|| a.slice(s![3]), "index 3 is out of range for axis 0"),
        (&|| a.take([0, -4], 0), "take: index -4 is out of range"),
        (&|| a.reshape((5, -1)), "do not make shape [5, -1]"),
        (&|| ones((1u64 << 40, 1u64 << 40)), "too many elements"),
        (
            &|| ones((1u64 << 30, 1)) * ones(1u64 << 30),
            "too many elements",
        ),
        (&|| ones(-1), "cannot be negative"),
        (&|| ones(1u64 << 45).copy(), "out of memory"),
        (&|| zeros(0).max(), "no elements"),
        (&|| a.astype(U8) + 300, "300 does not fit in U8"),
        (&|| &a & &a, "not defined for F64"),
        (&|| a.astype(C64).sort(0), "no order"),
        (&|| array(vec![vec![1], vec![2, 3]]), "rows differ"),
        (&|| linalg::inv(ones((2, 2))), "singular"),
        (&|| linalg::cholesky(-eye(2)), "not positive definite"),
    ];
    for (work, expected) in cases {
        let message = refusal(work);
        assert!(message.contains(expected), "{message}");
    }
    assert_eq!(a.sum().item::<f64>(), 12.0);
}

#[test]
fn arrays_print_their_corners() {
    let on = default_device();
    assert_eq!(
        format!("{:?}", array([[1.5, -2.0], [3.0, 4.25]])),
        format!("Array [2, 2] F64 on {on}\n[[ 1.50, -2.00],\n [ 3.00,  4.25]]")
    );
    assert_eq!(
        arange(2000).to_string(),
        "[   0,    1,    2, ..., 1997, 1998, 1999]"
    );
    assert_eq!(
        format!("{} {:.2}", array(0.1f32), array([1.0 / 3.0])),
        "0.1 [0.33]"
    );
    assert_eq!(
        format!("{:?}", zeros((0, 3)).astype(Bool)),
        format!("Array [0, 3] Bool on {on}\n[]")
    );
}
