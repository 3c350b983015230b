//! `F16` against NumPy's `float16`, `BF16` against its definition, and the files that hold them.

use crate::oracle::{numpy, path};
use crate::{REAL, refusal, sample};
use cuprite::half::bf16;
use cuprite::prelude::*;

/// NumPy's result must be a `float16` within so many of its roundings.
#[track_caller]
fn check(ours: Array, inputs: &[(&str, &Array)], theirs: &str, roundings: f64) {
    let right = numpy(
        inputs,
        &format!("(lambda r: r if r.dtype == 'f2' else 1 / 0)({theirs})"),
    )
    .unwrap();
    assert_eq!(
        (ours.dtype(), ours.shape()),
        (F16, right.shape()),
        "{theirs}"
    );
    let agrees = ours
        .astype(F64)
        .isclose_tol(&right, roundings / 1024.0, 0.0)
        | (ours.isnan() & right.isnan());
    assert!(agrees.all().item::<bool>(), "{theirs}: {ours} and {right}");
}

#[test]
fn float16_is_numpys() {
    let [a, b] = [1, 2].map(|seed| (sample((6, 40), F64, seed) * 1.013).astype(F16));
    let wide = random::RandomState::new(1).randn(200_000) * logspace(-9, 5, 200_000);
    let edges = array([0.0, 1.0, -2.0, 6e-8, 65504.0, f64::INFINITY, f64::NAN]).astype(F16);
    let inputs = [("a", &a), ("b", &b), ("edges", &edges)];
    check(
        wide.astype(F16),
        &[("wide", &wide)],
        "wide.astype('f2')",
        0.0,
    );
    let mut written = a.clone();
    written.add_slice(s![1.., 3], 0.1);
    written.scatter_add([0], b.slice(s![0]));
    let exact = [
        (&a * &b + 0.1 - &a / &b, "a * b + 0.1 - a / b"),
        (
            where_(a.gt(&b), a.abs().sqrt(), b.floor()).t(),
            "np.where(a > b, np.sqrt(abs(a)), np.floor(b)).T",
        ),
        (a.slice(s![0, 0]) * b.slice(s![1, 1]), "a[0, 0] * b[1, 1]"),
        (
            a.sort(1).take([2, 0], 0).roll(1, 1),
            "np.roll(np.sort(a, 1)[[2, 0]], 1, 1)",
        ),
        (
            a.max_axis(0) + a.argmin_axis(0).astype(U8),
            "a.max(0) + a.argmin(0).astype('u1')",
        ),
        (
            edges
                .expand_dims(1)
                .nextafter(array([-1e9, 1e9]).astype(F16)),
            "np.nextafter(edges[:, None], np.array([-1e9, 1e9], 'f2'))",
        ),
        (edges.nan_to_num(), "np.nan_to_num(edges)"),
        (written, "updated(a, 'u[1:, 3] += 0.1; u[0] += b[0]')"),
    ];
    for (ours, theirs) in exact {
        check(ours, &inputs, theirs, 0.0);
    }
    let near = [
        (a.exp(), "np.exp(a)"),
        (a.abs().sum_axis(1), "abs(a).sum(1, 'f4').astype('f2')"),
        (a.abs().cumsum(1), "abs(a).cumsum(1, 'f4').astype('f2')"),
        (a.std_axis(1), "a.std(1, 'f4').astype('f2')"),
        (a.abs().matmul(b.abs().t()), "abs(a) @ abs(b).T"),
        (a.abs().matmul(b.abs().slice(s![0])), "abs(a) @ abs(b)[0]"),
        (a.median_axis(1), "np.median(a, 1)"),
    ];
    for (ours, theirs) in near {
        check(ours, &inputs, theirs, 1.0);
    }
    for dtype in REAL.into_iter().chain([C64, C128]) {
        let other = ones(1).astype(dtype);
        let size = numpy(&[("a", &a), ("other", &other)], "(a + other).itemsize").unwrap();
        assert_eq!(
            (&a + other).dtype().itemsize(),
            size.item::<usize>(),
            "{dtype}"
        );
    }
}

#[test]
fn sums_of_halves_are_kept_in_single_precision() {
    for dtype in [F16, BF16] {
        let many = full_dtype(1 << 20, 0.25, dtype).copy();
        assert_eq!(
            (many.mean().dtype(), many.mean().item::<f64>()),
            (dtype, 0.25)
        );
        assert_eq!(many.slice(s![..8192]).sum().item::<f64>(), 2048.0);
        assert_eq!(linalg::norm(&many).item::<f64>(), 256.0);
        let rows = many.reshape((32, -1));
        assert!(
            rows.matmul(rows.t())
                .array_equal(full_dtype((32, 32), 2048, dtype))
        );
        assert_eq!(fft::fft(many.slice(s![..4])).dtype(), C64);
        assert!(linalg::inv(eye(2).astype(dtype) * 4).array_equal(eye(2) / 4));
        let draws = random::uniform(10_000, dtype);
        assert!((draws.lt(1).all() & draws.mean().isclose_tol(0.5, 0.05, 0.0)).item::<bool>());
    }
}

#[test]
fn bfloat16_rounds_to_even_and_shows_its_own_digits() {
    let values = array([
        1.0 + 1.0 / 256.0,
        1.0 + 3.0 / 256.0,
        1.0 + 1.0 / 256.0 + 1e-12,
        1e39,
    ])
    .astype(BF16);
    assert_eq!(
        values.to_vec::<f64>(),
        [1.0, 1.0 + 1.0 / 64.0, 1.0 + 1.0 / 128.0, f64::INFINITY]
    );
    assert_eq!(array([bf16::ONE]).to_vec::<bf16>(), [bf16::ONE]);
    assert_eq!((values.astype(F16) + values).dtype(), F32);
    assert_eq!(array([0.1, 2.5]).astype(BF16).to_string(), "[0.1, 2.5]");
    assert!(refusal(|| !ones(1).astype(BF16)).contains("not defined for BF16"));
}

#[test]
fn halves_widen_in_numpys_files() {
    for dtype in [F16, BF16] {
        let values = sample(9, F64, 1).astype(dtype);
        values.save(path("half.npy")).unwrap();
        let loaded = load(path("half.npy")).unwrap();
        assert!(loaded.dtype() == F32 && loaded.array_equal(values));
    }
}

#[test]
fn safetensors_go_both_ways() {
    let file = path("model.safetensors");
    let named = |dtype: &DType| {
        (
            format!("layer \"{dtype}\" é"),
            sample((2, 3), F64, 1).abs().astype(*dtype).t(),
        )
    };
    let arrays: Vec<_> = DType::ALL
        .iter()
        .filter(|dtype| **dtype != C128)
        .map(named)
        .collect();
    save_safetensors(&file, arrays.clone()).unwrap();
    let loaded = load_safetensors(&file).unwrap();
    for (name, array) in &arrays {
        assert!(
            loaded[name].dtype() == array.dtype() && loaded[name].array_equal(array),
            "{name}"
        );
    }
    assert!(
        load(&file)
            .unwrap_err()
            .to_string()
            .contains("load_safetensors")
    );
    assert!(save_safetensors(&file, [("a", ones(1)), ("a", ones(1))]).is_err());
    let bytes = std::fs::read(&file).unwrap();
    for length in [0, 7, 40, bytes.len() - 1] {
        std::fs::write(&file, &bytes[..length]).unwrap();
        assert!(
            load_safetensors(&file)
                .unwrap_err()
                .to_string()
                .contains("cut or damaged")
        );
    }

    if numpy(&[], "bool(__import__('safetensors'))").is_err() {
        return eprintln!("skipped: Python has no safetensors to compare with");
    }
    let theirs = "__import__('safetensors.numpy').numpy";
    save_safetensors(
        &file,
        [("odd", ones(3).astype(U8)), ("w", eye(2).astype(F16))],
    )
    .unwrap();
    assert!(
        numpy(
            &[],
            &format!("{theirs}.load_file('model.safetensors')['w']")
        )
        .unwrap()
        .array_equal(eye(2))
    );
    let write = "save_file({'n': np.int16([-3]), 'e': np.zeros((0, 2))}, 'model.safetensors', {'by': 'Python'}) or 0";
    drop(numpy(&[], &format!("{theirs}.{write}")).unwrap());
    let loaded = load_safetensors(&file).unwrap();
    assert_eq!(
        (loaded["n"].item::<i32>(), loaded["e"].shape()),
        (-3, vec![0, 2])
    );
}

#[test]
fn idx_files_load_packed_or_not() {
    let images = "bytes([0, 0, 8, 3]) + np.array([2, 3, 2], '>u4').tobytes() + bytes(range(12))";
    for (name, open) in [
        ("images-idx3-ubyte", "open"),
        ("images-idx3-ubyte.gz", "__import__('gzip').open"),
    ] {
        drop(
            numpy(
                &[],
                &format!(
                    "(lambda file: [file.write({images}), file.close()][0])({open}('{name}', 'wb'))"
                ),
            )
            .unwrap(),
        );
        let loaded = load(path(name)).unwrap();
        assert!(loaded.dtype() == U8 && loaded.array_equal(arange(12).reshape((2, 3, 2))));
        let bytes = std::fs::read(path(name)).unwrap();
        std::fs::write(path(name), &bytes[..bytes.len() - 3]).unwrap();
        assert!(load(path(name)).is_err());
    }
}
