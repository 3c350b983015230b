//! Cuprite's side of `tests/benchmarks/training.py`: steps of training, and gradients to compare.
//!
//! `training FOLDER [NAME...]` loads each one's inputs from `FOLDER/NAME.npz`, and prints a line of JSON.

mod measure;

use cuprite::prelude::*;
use measure::{inputs, measure};

const RATE: f64 = 0.1;

fn main() -> Result<(), cuprite::Error> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (folder, chosen) = arguments
        .split_first()
        .expect("usage: training FOLDER [NAME...]");
    for name in chosen {
        let given = inputs(folder, name)?;
        let compiled = jit(|given| step(perceptron, given));
        let halves: Vec<Array> = given
            .iter()
            .map(|input| input.astype(BF16).copy())
            .collect();
        nn::set_cudnn(!name.ends_with("no cuDNN"));
        let work = || {
            let mut results = match name.trim_end_matches(", no cuDNN") {
                "small step" | "large step" => step(perceptron, &given),
                "small step, jit" => compiled.call(&given),
                "convolutional step" => step(convolutional, &given),
                "BF16 product" => vec![halves[0].matmul(&halves[1])],
                "convolution" => vec![nn::conv2d(&given[0], &given[1], 1, 1)],
                "kinks" => vec![grad(kinks, &given[0])],
                "factorisations" => vec![grad(factorisations, &given[0])],
                "simulation" => vec![grad(simulation, &given[0])],
                _ => panic!("there is no workload {name}"),
            };
            eval_pending();
            results.swap_remove(0)
        };
        measure(name, work);
    }
    Ok(())
}

/// Takes a batch, its labels and the parameters, and gives the next parameters.
fn step(network: fn(&[Array], &Array) -> Array, given: &[Array]) -> Vec<Array> {
    let (x, labels, params) = (&given[0], &given[1], &given[2..]);
    let grads = grad(|p| nn::cross_entropy(network(p, x), labels), params);
    params
        .iter()
        .zip(grads)
        .map(|(param, gradient)| param - RATE * gradient)
        .collect()
}

fn perceptron(p: &[Array], x: &Array) -> Array {
    let hidden = nn::relu(x.matmul(&p[0]) + &p[1]);
    let hidden = nn::relu(hidden.matmul(&p[2]) + &p[3]);
    hidden.matmul(&p[4]) + &p[5]
}

fn convolutional(p: &[Array], x: &Array) -> Array {
    let layer = |x: &Array, filters| nn::max_pool2d(nn::relu(nn::conv2d(x, filters, 1, 1)), 2, 2);
    layer(&layer(x, &p[0]), &p[1])
        .reshape((x.len(), -1))
        .matmul(&p[2])
}

/// Its input has many zeros and ties.
fn kinks(x: &Array) -> Array {
    let bent = x.abs()
        + 2 * x.maximum(0)
        + 3 * nn::relu(x)
        + 5 * x.clip(-1, 1)
        + where_(x.gt(0), x.square(), x);
    bent.sum() + 7 * x.max_axis(1).sum() + (x.sort(1) * x.cumsum(1)).sum() + x.prod_axis(1).sum()
}

fn factorisations(a: &Array) -> Array {
    let positive = a.matmul(a.t()) + eye(a.len());
    let (values, vectors) = linalg::eigh(&positive);
    let (u, s, vh) = linalg::svd_reduced(a);
    let (q, r) = linalg::qr(a.t());
    let parts = [
        linalg::solve(&positive, a),
        linalg::cholesky(&positive),
        linalg::slogdet(&positive).1,
        vectors.square() * values,
        (u * s.sqrt()).matmul(vh),
        q.square().matmul(r.square()),
        fft::irfft(fft::rfft(a).square()),
    ];
    array(parts.map(|part| part.sin().sum())).sum()
}

fn simulation(start: &Array) -> Array {
    let mut u = start.clone();
    for _ in 0..100 {
        let spread = u.roll(1, 0) + u.roll(-1, 0) + u.roll(1, 1) + u.roll(-1, 1) - 4 * &u;
        u = &u + 0.1 * spread + 0.05 * &u * (1 - u.square());
    }
    u.square().sum()
}
