//! Clustering, Monte Carlo and network layers.

use crate::{Program, unpack};
use cuprite::prelude::*;

pub const PROGRAMS: &[(&str, Program)] = &[
    ("k_means", k_means),
    ("nearest", nearest),
    ("option_paths", option_paths),
    ("softmax", |inputs| softmax(&inputs[0])),
    ("layer_norm", layer_norm),
    ("perceptron", perceptron),
    ("attention", attention),
];

fn squared_distances(a: &Array, b: &Array) -> Array {
    let d = a.expand_dims(1) - b.expand_dims(0);
    (&d * &d).sum_axis(2)
}

fn k_means(inputs: &[Array]) -> Array {
    let [points, mut centres, labels] = unpack(inputs).clone();
    for _ in 0..5 {
        let closest = squared_distances(&points, &centres).argmin_axis(1);
        let member = closest.expand_dims(1).eq(&labels).astype(points.dtype());
        centres = member.t().matmul(&points) / (member.sum_axis(0).expand_dims(1) + 1e-9);
    }
    centres
}

fn nearest(inputs: &[Array]) -> Array {
    let [a, b] = unpack(inputs);
    squared_distances(a, b).min_axis(1).sqrt()
}

fn option_paths(inputs: &[Array]) -> Array {
    let [shocks, strikes] = unpack(inputs);
    let prices = (0.001 + 0.05 * (shocks - 0.5)).cumsum(1).exp();
    let gain = prices.mean_axis(1).expand_dims(1) - (0.5 + strikes);
    gain.maximum(0).mean_axis(0)
}

fn softmax(m: &Array) -> Array {
    let e = (m - m.max_axis(-1).expand_dims(-1)).exp();
    &e / e.sum_axis(-1).expand_dims(-1)
}

fn layer_norm(inputs: &[Array]) -> Array {
    let [x, gain, bias] = unpack(inputs);
    let spread = (x.var_axis(1).expand_dims(1) + 1e-5).sqrt();
    (x - x.mean_axis(1).expand_dims(1)) / spread * gain + bias
}

fn perceptron(inputs: &[Array]) -> Array {
    let [x, first, second] = unpack(inputs);
    let h = (x - 0.5).matmul(first - 0.5);
    let gelu = 0.5 * &h * (1.0 + (0.79788456 * (&h + 0.044715 * &h * &h * &h)).tanh());
    softmax(&(0.1 * gelu.matmul(second)))
}

fn attention(inputs: &[Array]) -> Array {
    let [q, k, v] = unpack(inputs);
    softmax(&(q.matmul(k.matrix_transpose()) * 0.125)).matmul(v)
}
