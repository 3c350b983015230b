//! Cuprite's side of `tests/benchmarks/arrays.py`, which has the same programs for the other
//! libraries.
//!
//! `workloads FOLDER [NAME...]` loads the inputs in FOLDER and prints a line of JSON for each
//! workload.

mod measure;

use cuprite::prelude::*;
use measure::measure;

fn black_scholes(spot: &Array, strike: &Array, years: &Array) -> Array {
    let rate = 0.02;
    let volatility = 0.3;
    let normal_cdf = |d: &Array| {
        let k = 1.0 / (1.0 + 0.2316419 * d.abs());
        let polynomial = &k
            * (0.319381530
                + &k * (-0.356563782
                    + &k * (1.781477937 + &k * (-1.821255978 + &k * 1.330274429))));
        let tail = 0.3989422804014327 * (-0.5 * d * d).exp() * polynomial;
        where_(d.gt(0), 1.0 - &tail, &tail)
    };
    let spread = volatility * years.sqrt();
    let d1 = ((spot / strike).log() + (rate + 0.5 * volatility * volatility) * years) / &spread;
    spot * normal_cdf(&d1) - strike * (-rate * years).exp() * normal_cdf(&(&d1 - &spread))
}

fn mandelbrot_step(state: &[Array], cr: &Array, ci: &Array) -> Vec<Array> {
    let [zr, zi, count] = [0, 1, 2].map(|index| &state[index]);
    let inside = (zr * zr + zi * zi).le(4.0);
    vec![
        where_(&inside, zr * zr - zi * zi + cr, zr),
        where_(&inside, 2.0 * zr * zi + ci, zi),
        where_(&inside, count + 1.0, count),
    ]
}

fn mandelbrot(cr: &Array, ci: &Array) -> Array {
    let mut zr = zeros_like(cr);
    let mut zi = zeros_like(cr);
    let mut count = zeros_like(cr);
    for _ in 0..200 {
        let inside = (&zr * &zr + &zi * &zi).le(4.0);
        (zr, zi) = (
            where_(&inside, &zr * &zr - &zi * &zi + cr, &zr),
            where_(&inside, 2.0 * &zr * &zi + ci, &zi),
        );
        count = where_(&inside, &count + 1.0, &count);
    }
    count
}

fn n_body(position: &Array, mass: &Array) -> Array {
    let d = position.expand_dims(0) - position.expand_dims(1);
    let weight = mass * ((&d * &d).sum_axis(2) + 0.01).pow(-1.5);
    (d * weight.expand_dims(2)).sum_axis(1)
}

fn neighbours(m: &Array) -> Array {
    0.25 * (m.slice(s![..-2, 1..-1])
        + m.slice(s![2.., 1..-1])
        + m.slice(s![1..-1, ..-2])
        + m.slice(s![1..-1, 2..]))
}

fn heat(start: &Array) -> Array {
    let mut u = start.copy();
    for _ in 0..500 {
        u.assign(s![1..-1, 1..-1], neighbours(&u));
    }
    u
}

fn jacobi_step(mut u: Array) -> Array {
    u.assign(s![1..-1, 1..-1], neighbours(&u));
    u
}

fn rolled_step(u: &Array) -> Array {
    0.25 * (u.roll(1, 0) + u.roll(-1, 0) + u.roll(1, 1) + u.roll(-1, 1))
}

fn layer_norm(x: &Array) -> Array {
    let spread = (x.var_axis(1).expand_dims(1) + 1e-5).sqrt();
    (x - x.mean_axis(1).expand_dims(1)) / spread * x.slice(s![0]) + x.slice(s![1])
}

/// A formula of two vectors, summed over rows of this length.
fn short_rows(x: &Array, y: &Array, length: usize) -> Array {
    let [x, y] = [x, y].map(|v| {
        v.slice(s![..v.size() / length * length])
            .reshape((-1, length))
    });
    ((-&x * &x).exp() * y).sum_axis(1)
}

/// NumPy's name for each function that has a vector form on the CPU.
type Function = (&'static str, fn(&Array) -> Array);
const FUNCTIONS: [Function; 23] = [
    ("exp", Array::exp),
    ("exp2", Array::exp2),
    ("expm1", Array::expm1),
    ("log", Array::log),
    ("log2", Array::log2),
    ("log10", Array::log10),
    ("log1p", Array::log1p),
    ("sin", Array::sin),
    ("cos", Array::cos),
    ("tan", Array::tan),
    ("asin", Array::asin),
    ("acos", Array::acos),
    ("atan", Array::atan),
    ("sinh", Array::sinh),
    ("cosh", Array::cosh),
    ("tanh", Array::tanh),
    ("asinh", Array::asinh),
    ("atanh", Array::atanh),
    ("cbrt", Array::cbrt),
    ("sqrt", Array::sqrt),
    ("pow", |x| x.pow(x)),
    ("atan2", |x| x.atan2(0.5)),
    ("hypot", |x| x.hypot(0.5)),
];

fn softmax(m: &Array) -> Array {
    let e = (m - m.max_axis(1).expand_dims(1)).exp();
    &e / e.sum_axis(1).expand_dims(1)
}

fn life(start: &Array) -> Array {
    let mut cells = start.gt(0.5).astype(U8);
    for _ in 0..10 {
        let columns = &cells + cells.roll(1, 0) + cells.roll(-1, 0);
        let around = &columns + columns.roll(1, 1) + columns.roll(-1, 1) - &cells;
        cells = (around.eq(3) | around.eq(2) & cells.eq(1)).astype(U8);
    }
    cells
}

fn main() -> Result<(), cuprite::Error> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (folder, chosen) = arguments
        .split_first()
        .expect("usage: workloads FOLDER [NAME...]");
    let inputs = load_npz(format!("{folder}/inputs.npz"))?;
    let [x, y, z, m, square, small, a, b, double, odd] = [
        "x", "y", "z", "m", "square", "small", "a", "b", "double", "odd",
    ]
    .map(|name| &inputs[name]);
    let [v, index, points, tiny, edges] =
        ["v", "index", "points", "tiny", "edges"].map(|name| &inputs[name]);
    let n = x.size();
    let host = x.to_vec::<f32>();
    let part = x.slice(s![..8_000_000.min(n / 8 * 8)]);
    let tall = part.reshape((-1, 8));
    let wide = part.reshape((8, -1));

    let [cr, ci, plate] = ["cr", "ci", "plate"].map(|name| &inputs[name]);
    let grid = [plate.slice(s![..128, ..128]).copy()];
    let square_grid = [cr.abs().sin().copy()];
    let jacobi = jit(|s| vec![jacobi_step(s[0].clone())]);
    let escape = jit(|s| mandelbrot_step(s, cr, ci));
    let map = jit(|s| vec![(1.5 * &s[0]).sin() + 0.25 * &s[0]]);
    let rolled = jit(|s| vec![rolled_step(&s[0])]);

    let workloads: &[(&str, &dyn Fn() -> Array)] = &[
        ("first call", &|| {
            (-small * small).exp() * small.sin() + 2.0 * small
        }),
        ("copy", &|| x.copy()),
        ("ones", &|| ones(n)),
        ("small exp", &|| small.exp()),
        ("tiny product", &|| a * b),
        ("product", &|| x * y),
        ("formula", &|| (-x * x).exp() * y.sin() + 2.0 * z),
        ("sum", &|| x.sum()),
        ("count", &|| (x * x + y * y).lt(1.0).sum()),
        ("column sums", &|| m.sum_axis(0)),
        ("row sums", &|| m.sum_axis(1)),
        ("transpose", &|| m + m.t()),
        ("stencil", &|| neighbours(m)),
        ("softmax", &|| softmax(m)),
        ("uniform", &|| random::uniform(n, F32)),
        ("cumsum", &|| x.cumsum(0)),
        ("sort", &|| x.sort(0)),
        ("matmul", &|| square.matmul(square)),
        ("upload", &|| array(&host)),
        ("download", &|| array(&x.to_vec::<f32>()[..1])),
        ("odd product", &|| x.slice(s![1..]) * y.slice(s![..-1])),
        ("odd row sums", &|| odd.sum_axis(1)),
        ("odd column sums", &|| odd.sum_axis(0)),
        ("odd transpose", &|| odd + odd.t()),
        ("f64 formula", &|| (-double * double).exp() + 2.0 * double),
        ("f64 sum", &|| double.sum()),
        ("f64 cumsum", &|| double.cumsum(0)),
        ("rows of 8: row sums", &|| tall.sum_axis(1)),
        ("rows of 8: column sums", &|| tall.sum_axis(0)),
        ("rows of 8: softmax", &|| softmax(&tall)),
        ("rows of 8: cumsum", &|| tall.cumsum(1)),
        ("8 rows: row sums", &|| wide.sum_axis(1)),
        ("8 rows: column sums", &|| wide.sum_axis(0)),
        ("8 rows: softmax", &|| softmax(&wide)),
        ("8 rows: cumsum", &|| wide.cumsum(1)),
        ("stepped product", &|| {
            x.slice(s![..;2]) * y.slice(s![1..;2])
        }),
        ("stepped sum", &|| m.slice(s![..;2, ..;3]).sum()),
        ("rows of 3: row sums", &|| points.sum_axis(1)),
        ("rows of 3: matmul", &|| {
            points.matmul(m.slice(s![..3, ..3]))
        }),
        ("argmax", &|| x.argmax()),
        ("row variances", &|| m.var_axis(1)),
        ("filter", &|| v.filter(v.gt(0.5))),
        ("take", &|| v.take(index, 0)),
        ("histogram", &|| v.histogram(100).0),
        ("searchsorted", &|| edges.searchsorted(v)),
        ("integer sort", &|| index.sort(0)),
        ("f64 sort", &|| double.slice(s![..v.size()]).sort(0)),
        ("normal", &|| random::normal(v.size(), F32)),
        ("permutation", &|| random::permutation(v.size())),
        ("convolve", &|| v.convolve(edges, ConvolveMode::Same)),
        ("rfft", &|| fft::rfft(m).slice(s![0]).real()),
        ("tiny inverses", &|| linalg::inv(tiny)),
        ("tiny SVDs", &|| linalg::svd(tiny).1),
        ("stack", &|| stack(m.slice(s![..200]).unstack(0), 0)),
        ("Life", &|| life(m)),
        ("Black-Scholes", &|| {
            black_scholes(&inputs["spot"], &inputs["strike"], &inputs["years"])
        }),
        ("Mandelbrot", &|| mandelbrot(&inputs["cr"], &inputs["ci"])),
        ("N-body", &|| n_body(&inputs["position"], &inputs["mass"])),
        ("heat", &|| heat(plate)),
        ("layer norm", &|| {
            layer_norm(
                &x.slice(s![..(8192 * 4096).min(n / 4096 * 4096)])
                    .reshape((-1, 4096)),
            )
        }),
        ("Jacobi", &|| {
            (0..1000).fold(grid[0].clone(), |u, _| jacobi_step(u))
        }),
        ("Jacobi, jit", &|| jacobi.repeat(1000, &grid).remove(0)),
        ("Mandelbrot, jit", &|| {
            escape.repeat(200, &vec![zeros_like(cr); 3]).remove(2)
        }),
        ("map, jit", &|| map.repeat(200, &square_grid).remove(0)),
        ("rolled stencil, jit", &|| {
            rolled.repeat(200, &square_grid).remove(0)
        }),
        ("tanh formula", &|| {
            0.5 * x * (1.0 + (0.8 * (x + 0.04 * x * x * x)).tanh())
        }),
    ];
    for (name, work) in workloads
        .iter()
        .filter(|(name, _)| chosen.iter().any(|wanted| wanted == name))
    {
        measure(name, work);
    }
    for name in chosen {
        if let Some(Ok(length)) = name.strip_prefix("formula over rows of ").map(str::parse) {
            measure(name, || short_rows(x, y, length));
        }
        for (function, work) in FUNCTIONS {
            for (suffix, input) in [("F32", x), ("F64", double)] {
                if *name == format!("{function} of {suffix}") {
                    measure(name, || work(input));
                }
            }
        }
    }
    Ok(())
}
