//! Looks for cliffs: times each operation over many shapes and layouts of one size, and lists the
//! slowest beside the same operation on a square, contiguous matrix.
//!
//! `cliffs [ELEMENTS]` uses the default device, in `F32`.

use cuprite::prelude::*;

/// How many of each operation's slowest cases are listed.
const LISTED: usize = 3;

type Operation = (&'static str, fn(&Array) -> Array);
const OPERATIONS: [Operation; 10] = [
    ("x * x + 1", |x| x * x + 1),
    ("x times its first slice", |x| x * x.slice(s![0])),
    ("x times its first column", |x| {
        x * x.slice(s![Ellipsis, ..1])
    }),
    ("sum", |x| x.sum()),
    ("sum over the first axis", |x| x.sum_axis(0)),
    ("sum over the last axis", |x| x.sum_axis(-1)),
    ("argmax over the last axis", |x| x.argmax_axis(-1)),
    ("x less its means", |x| x - x.mean_axis(-1).expand_dims(-1)),
    ("rolls", |x| x.roll(1, 0) + x.roll(1, -1)),
    ("differences", |x| x.diff(-1)),
];

fn main() {
    let default = if gpu_available() { 1 << 25 } else { 1 << 21 };
    let given = std::env::args().nth(1);
    let size: usize = given.map_or(default, |text| {
        text.parse().expect("usage: cliffs [ELEMENTS]")
    });
    let mut shapes = vec![vec![size.isqrt() / 8 * 8; 2]];
    for short in [2, 3, 7, 20, 100, 999] {
        shapes.extend([vec![size / short, short], vec![short, size / short]]);
    }
    shapes.extend([
        vec![size / 9, 3, 3],
        vec![5, size / 35, 7],
        vec![size / 4096, 8, 8, 8, 8],
    ]);

    let values = random::uniform(4 * size, F32).copy();
    let filled = |shape: &[usize]| {
        values
            .slice(s![..shape.iter().product::<usize>()])
            .reshape(shape)
    };
    let mut cases = Vec::new();
    for shape in &shapes {
        let with_last = |last: usize| filled(&[&shape[..shape.len() - 1], &[last]].concat());
        let last = shape[shape.len() - 1];
        let reversed: Vec<usize> = shape.iter().rev().copied().collect();
        cases.extend([
            (format!("{shape:?}"), filled(shape)),
            (format!("{shape:?}, transposed"), filled(&reversed).t()),
            (
                format!("{shape:?}, cropped"),
                with_last(last + 1).slice(s![Ellipsis, 1..]),
            ),
            (
                format!("{shape:?}, stepped"),
                with_last(2 * last).slice(s![Ellipsis, ..;2]),
            ),
        ]);
    }

    println!("| Operation | Square, µs | The slowest cases, over that |\n| --- | --- | --- |");
    for (name, operation) in OPERATIONS {
        let time = |x: &Array| timeit_with(3, 3, || operation(x)).min.as_secs_f64();
        let mut times: Vec<(f64, &str)> =
            cases.iter().map(|(case, x)| (time(x), &**case)).collect();
        let square = times[0].0;
        times.sort_by(|a, b| b.0.total_cmp(&a.0));
        let described = |(time, case): &(f64, &str)| format!("{case}: {:.1}", time / square);
        let slowest: Vec<String> = times[..LISTED].iter().map(described).collect();
        println!("| {name} | {:.0} | {} |", square * 1e6, slowest.join("; "));
    }
}
