use crate::oracle::check;
use crate::{NUMPYS, REAL, sample};
use cuprite::prelude::*;

macro_rules! named {
    ($($whole:ident $along:ident),*) => {
        [$((stringify!($whole), Array::$whole as fn(&Array) -> Array, (|a, axes| a.$along(axes)) as fn(&Array, &[i32]) -> Array)),*]
    };
}

fn check_all(a: &Array, axis_lists: &[&[i32]]) {
    let mut all = named!(sum sum_axis, mean mean_axis, var var_axis, std std_axis, all all_axis, any any_axis, count_nonzero count_nonzero_axis, nansum nansum_axis, nanmean nanmean_axis).to_vec();
    if REAL.contains(&a.dtype()) {
        all.extend(named!(min min_axis, max max_axis, argmin argmin_axis, argmax argmax_axis, nanmin nanmin_axis, nanmax nanmax_axis, median median_axis));
    }
    for (name, whole, along) in all {
        check(&[("a", a)], &format!("np.{name}(a)"), &|| whole(a));
        for axes in axis_lists
            .iter()
            .filter(|axes| axes.len() == 1 || !name.starts_with("arg"))
        {
            let theirs = if let [axis] = axes {
                axis.to_string()
            } else {
                format!("tuple({axes:?})")
            };
            check(
                &[("a", a)],
                &format!("np.{name}(a, axis={theirs})"),
                &|| along(a, axes),
            );
        }
    }
}

#[test]
fn every_reduction_of_every_dtype() {
    for &dtype in NUMPYS {
        let a = sample((3, 4, 5), dtype, 1);
        check_all(&a, &[&[-1], &[0, 2]]);
        same!(a; a.prod_axis(1) => "a.prod(1)"; a.slice(s![0, 0]).prod() => "a[0, 0].prod()"; a.cumsum(1) => "a.cumsum(1)"; a.cumprod(-1) => "a.cumprod(-1)"; a.diff(0) => "np.diff(a, axis=0)";);
    }
}

#[test]
fn nan_ties_views_and_no_elements() {
    let mut a = sample((6, 7), F64, 2);
    a.assign(s![1..3, 2..;3], f64::NAN);
    a.assign(s![4], f64::NAN);
    check_all(&a, &[&[0], &[1]]);
    check_all(
        &sample((9, 8, 7), F32, 3).slice(s![..;-2, 1.., ..;3]).t(),
        &[&[0], &[1], &[1, 2]],
    );
    check_all(&full((3, 4), f64::NEG_INFINITY), &[&[0]]);
    check_all(&array(2.5), &[]);
    check_all(&zeros((0, 3)), &[&[0], &[1]]);
}

#[test]
fn rows_that_start_between_vectors() {
    for dtype in [U8, F32, F64] {
        let a = sample((9, 1001), dtype, 5);
        let b = sample((9, 1001), I32, 6);
        let v = sample(300_000, dtype, 7).slice(s![3..]);
        let w = sample(9, I64, 8).expand_dims(1);
        same!(a, b, v, w;
            a.sum_axis(1) => "a.sum(1)"; a.argmax_axis(1) => "a.argmax(1)"; a.slice(s![..;-1, 5..]).min_axis(1) => "a[::-1, 5:].min(1)";
            (&w * &a + &b).sum_axis(1) => "(w * a + b).sum(1)"; v.sum() => "v.sum()"; v.argmin() => "v.argmin()";
        );
    }
}

#[test]
fn long_reductions_in_every_layout() {
    for shape in [
        [300_001, 1],
        [8, 40_000],
        [40_000, 8],
        [40_001, 3],
        [601, 603],
        [512, 1024],
    ] {
        let a = sample(shape, F32, 4);
        same!(a; a.sum() => "a.sum()"; a.argmax() => "a.argmax()"; a.t().argmin() => "a.T.argmin()"; (&a * &a).lt(1).sum() => "(a * a < 1).sum()";);
        for axis in 0..2 {
            same!(a;
                a.sum_axis(axis) => format!("a.sum({axis})"); a.astype(F64).max_axis(axis) => format!("a.astype('f8').max({axis})");
                a.argmin_axis(axis) => format!("a.argmin({axis})"); a.cumsum(axis) => format!("a.cumsum({axis})");
                a.astype(I32).cumsum(axis) => format!("a.astype('i4').cumsum({axis})");
            );
        }
    }
    let p = sample((400, 3), F64, 5);
    let z = sample(30_000, C128, 6);
    let pairs = || p.expand_dims(0) - p.expand_dims(1);
    same!(p, z;
        (pairs() * pairs().square().sum_axis(2).sqrt().expand_dims(2)).sum_axis(1) => "((d := p[None] - p[:, None]) * np.sqrt((d * d).sum(2))[..., None]).sum(1)";
        z.abs().cumsum(0) => "abs(z).cumsum()";
        (&z + 9).cumsum(0) => "(z + 9).cumsum()";
    );
}

#[test]
fn short_rows() {
    for length in [1, 2, 3, 7, 16, 33, 100, 129, 2048, 2049] {
        let a = sample((70, length), F32, 1);
        let bytes = sample((70, length), U8, 2);
        let w = sample((70, 1), F32, 3);
        same!(a, bytes, w;
            a.sum_axis(1) => "a.sum(1)"; a.argmax_axis(1) => "a.argmax(1)"; bytes.max_axis(1) => "bytes.max(1)"; (&a * &w).sum_axis(0) => "(a * w).sum(0)";
            a.cumsum(1) => "a.cumsum(1)"; (&bytes | 1).cumprod(1) => "(bytes | 1).cumprod(1)";
        );
    }
}

#[test]
fn searches_of_tables_of_every_size() {
    for (dtype, size) in [
        (F32, 0),
        (F32, 1),
        (F32, 8192),
        (F32, 8193),
        (F64, 4097),
        (F64, 100_003),
    ] {
        let drawn = |count: usize, seed| {
            random::RandomState::new(seed)
                .randint(0..size / 2 + 2, count)
                .astype(dtype)
        };
        let table = drawn(size, 1).sort(0);
        let v = concat([drawn(3000, 2), array([-1.0, 1e9]).astype(dtype)], 0);
        same!(table, v;
            table.searchsorted(&v) => "np.searchsorted(table, v)"; table.searchsorted_right(&v) => "np.searchsorted(table, v, 'right')"; v.isin(&table) => "np.isin(v, table)";
        );
    }
}

#[test]
fn a_mean_of_twenty_million_ones_is_one_along_any_axis() {
    for (shape, axis) in [([20_000_000, 2], 0), ([2, 20_000_000], 1)] {
        assert_eq!(
            ones(shape)
                .astype(F32)
                .copy()
                .mean_axis(axis)
                .to_vec::<f32>(),
            [1.0; 2]
        );
    }
}

#[test]
fn sorting_and_sets() {
    for dtype in REAL {
        let a = sample((5, 37), dtype, 1);
        let long = sample(200_003, dtype, 2);
        let rows = sample((3, 9001), dtype, 3);
        same!(a, long, rows;
            a.sort(0) => "np.sort(a, 0)"; a.argsort(1) => "np.argsort(a, 1, stable=True)";
            long.sort(0) => "np.sort(long)"; long.argsort(0) => "np.argsort(long, stable=True)"; rows.argsort(-1) => "np.argsort(rows, stable=True)";
            a.unique() => "np.unique(a)"; a.unique_counts().1 => "np.unique_counts(a).counts"; a.unique_inverse().1 => "np.unique_inverse(a).inverse_indices";
            a.unique_all().1 => "np.unique_all(a).indices"; a.isin(a.slice(s![0, ..4])) => "np.isin(a, a[0, :4])";
            a.unique().searchsorted(&rows) => "np.searchsorted(np.unique(a), rows)"; a.flatten().sort(0).searchsorted_right(1) => "np.searchsorted(np.sort(a, None), 1, 'right')";
        );
    }
    let odd = array([
        f64::NAN,
        0.0,
        -0.0,
        f64::INFINITY,
        -f64::NAN,
        -1e-310,
        0.0,
        f64::NEG_INFINITY,
    ]);
    let wide = concat(
        [random::RandomState::new(1).randn(300_000), odd.tile(40)],
        0,
    );
    let e = zeros((0, 2));
    same!(odd, wide, e;
        odd.argsort(0) => "np.argsort(odd, stable=True)"; odd.unique() => "np.unique(odd)"; odd.sort(0).searchsorted(&odd) => "np.searchsorted(np.sort(odd), odd)";
        wide.argsort(0) => "np.argsort(wide, stable=True)"; wide.astype(F32).sort(0) => "np.sort(wide.astype('f4'))"; e.sort(0) => "np.sort(e, 0)"; e.unique() => "np.unique(e)";
    );
}

#[test]
fn long_sorts_of_integers_in_any_range() {
    let drawn =
        |range: std::ops::Range<i64>| random::RandomState::new(1).randint(range, (2, 600_000));
    let ends = concat([drawn(-9..9), array([[i64::MIN], [i64::MAX]])], 1);
    for a in [
        drawn(7..8),
        drawn(-128..128),
        drawn(-128..129),
        drawn(1 << 40..(1 << 40) + 70_000),
        ends,
    ] {
        for a in [I32, U32, I64, U64].map(|dtype| a.astype(dtype)) {
            same!(a; a.sort(1) => "np.sort(a)"; a.argsort(1) => "np.argsort(a, stable=True)";);
        }
    }
}

#[test]
fn statistics() {
    let a = random::RandomState::new(3).randn((40, 500));
    let n = sample(5000, U8, 1);
    let w = sample(5000, F32, 2);
    same!(a, n, w;
        a.var_ddof(1) => "a.var(ddof=1)"; a.std_ddof(1) => "a.std(ddof=1)"; a.std_axis_ddof(0, 2) => "a.std(0, ddof=2)"; a.var_axis_ddof(1, 1) => "a.var(1, ddof=1)";
        a.quantile(0.3) => "np.quantile(a, 0.3)"; a.quantile_axis(0.9, 1) => "np.quantile(a, 0.9, 1)"; a.percentile(100) => "np.percentile(a, 100)";
        a.diff_n(2, 1) => "np.diff(a, 2)"; a.gradient(0) => "np.gradient(a, axis=0)";
        n.bincount() => "np.bincount(n)"; n.bincount_minlength(99) => "np.bincount(n, minlength=99)"; n.bincount_weights(&w) => "np.bincount(n, w)";
        a.histogram(17).0 => "np.histogram(a, 17)[0]"; w.histogram(10).1 => "np.histogram(w, 10)[1]"; n.histogram(8).0 => "np.histogram(n, 8)[0]";
        a.histogram_range(4, -1, 1).0 => "np.histogram(a, 4, (-1, 1))[0]"; n.histogram_weights(5, &w).0 => "np.histogram(n, 5, weights=w)[0]";
        w.histogram_edges(array([-1.0, 0.0, 2.5])) => "np.histogram(w, [-1, 0, 2.5])[0]"; ones(3).histogram(2).1 => "np.histogram(np.ones(3), 2)[1]";
        w.histogram_edges_weights(array([-1.0, 0.0, 2.5]), w.abs()) => "np.histogram(w, [-1, 0, 2.5], weights=abs(w))[0]";
        a.interp(array([-1.0, 0.0, 2.0]), array([3, 5, -1])) => "np.interp(a, [-1, 0, 2], [3, 5, -1])"; w.interp(array([1]), array([3])) => "np.interp(w, [1], [3])";
    );
}

#[test]
fn the_legacy_generator_is_numpys() {
    let state = || random::RandomState::new(22);
    same!(;
        state().randn((3, 3)) => "np.random.RandomState(22).randn(3, 3)"; state().randint(-3..1000, 20) => "np.random.RandomState(22).randint(-3, 1000, 20)";
        state().randint(0..1i64 << 40, 9) => "np.random.RandomState(22).randint(0, 1 << 40, 9)"; state().permutation(30) => "np.random.RandomState(22).permutation(30)";
    );
    assert!(
        state()
            .rand(999)
            .array_equal(crate::oracle::numpy(&[], "np.random.RandomState(22).rand(999)").unwrap())
    );
}

#[test]
fn random_arrays_have_their_distributions() {
    let near = |value: Array, expected: f64| {
        assert!(
            (value.item::<f64>() - expected).abs() < 0.03,
            "{value} is not {expected}"
        )
    };
    for dtype in [F32, F64] {
        let u = random::uniform(1_000_000, dtype);
        let z = random::normal(1_000_000, dtype);
        assert!((u.ge(0) & u.lt(1)).all().item::<bool>());
        near(u.mean(), 0.5);
        near(z.mean(), 0.0);
        near(z.std(), 1.0);
        near(z.abs().lt(1).mean(), 0.6827);
    }
    assert_eq!(
        random::integers(1..=6, 5000).unique().to_vec::<i32>(),
        [1, 2, 3, 4, 5, 6]
    );
    let order = random::permutation(5000);
    let all = arange(5000);
    assert!(
        order.sort(0).array_equal(&all)
            && !order.array_equal(&all)
            && random::shuffled(&all).sort(0).array_equal(&all)
    );
    assert_eq!(
        random::choice(array([4, 9]), 500).unique().to_vec::<i32>(),
        [4, 9]
    );
}

#[test]
fn a_search_finds_a_place_for_any_number() {
    let tables = [
        array([1u8, 200, 255, 255]),
        array([0u32, 0, 7]),
        array([i32::MIN, 5, i32::MAX]),
        array([0, 3, i64::MAX - 4096]),
        array([f32::NEG_INFINITY, 0.1, 0.7, 16_777_216.0, f32::INFINITY]),
        array([false, true]),
        zeros(0).astype(U8),
    ];
    let wholes = [
        -1,
        0,
        255,
        300,
        16_777_217,
        -(1 << 40),
        1 << 40,
        1i128 << 63,
    ];
    let floats = [0.1, 0.7, 199.5, 1e300, -1e300, f64::INFINITY];
    for table in tables {
        let numbers = wholes
            .iter()
            .map(|&whole| (whole.into(), whole.to_string()));
        let numbers =
            numbers.chain(floats.map(|float| (float.into(), format!("float('{float:e}')"))));
        for (number, text) in numbers {
            let number: cuprite::Scalar = number;
            same! { table;
                table.searchsorted(number) => format!("np.searchsorted(table, {text})");
                table.searchsorted_right(number) => format!("np.searchsorted(table, {text}, 'right')");
            }
        }
    }
}
