//! Factorisations, iterative solvers, sparse products and dynamic programming.

use crate::{Program, unpack};
use cuprite::prelude::*;

pub const PROGRAMS: &[(&str, Program)] = &[
    ("lu", lu),
    ("cholesky", cholesky),
    ("gram_schmidt", gram_schmidt),
    ("substitution", substitution),
    ("conjugate_gradient", conjugate_gradient),
    ("sparse_rows", sparse_rows),
    ("page_rank", page_rank),
    ("shortest_paths", shortest_paths),
    ("knapsack", knapsack),
    ("viterbi", viterbi),
    ("levinson", levinson),
];

fn lu(inputs: &[Array]) -> Array {
    let [mut a] = unpack(inputs).clone();
    for k in 0..a.shape()[0] - 1 {
        a.div_slice(s![k + 1.., k], a.slice(s![k, k]));
        let update = outer(a.slice(s![k + 1.., k]), a.slice(s![k, k + 1..]));
        a.sub_slice(s![k + 1.., k + 1..], update);
    }
    a
}

fn cholesky(inputs: &[Array]) -> Array {
    let [a] = unpack(inputs);
    let mut l = zeros_like(a);
    for j in 0..a.shape()[0] {
        let column = a.slice(s![j.., j]) - l.slice(s![j.., ..j]).matmul(l.slice(s![j, ..j]));
        l.assign(s![j.., j], &column / column.slice(s![0]).sqrt());
    }
    l
}

fn gram_schmidt(inputs: &[Array]) -> Array {
    let [mut a] = unpack(inputs).clone();
    for k in 0..a.shape()[1] {
        let column = a.slice(s![.., k]);
        let q = &column / column.dot(&column).sqrt();
        a.assign(s![.., k], &q);
        let shares = q.matmul(a.slice(s![.., k + 1..]));
        a.sub_slice(s![.., k + 1..], outer(q, shares));
    }
    a
}

fn substitution(inputs: &[Array]) -> Array {
    let [l, b] = unpack(inputs);
    let mut x = zeros_like(b);
    for i in 0..b.size() {
        let known = l.slice(s![i, ..i]).dot(x.slice(s![..i]));
        x.assign(s![i], (b.slice(s![i]) - known) / l.slice(s![i, i]));
    }
    x
}

fn conjugate_gradient(inputs: &[Array]) -> Array {
    let [b] = unpack(inputs);
    let (mut x, mut r, mut p) = (zeros_like(b), b.clone(), b.clone());
    let mut size = (&r * &r).sum();
    for _ in 0..30 {
        let q = 4.1 * &p - p.roll(1, 0) - p.roll(-1, 0) - p.roll(1, 1) - p.roll(-1, 1);
        let alpha = &size / (&p * &q).sum();
        x += &alpha * &p;
        r -= alpha * q;
        let next = (&r * &r).sum();
        p = &r + &next / size * p;
        size = next;
    }
    x
}

fn sparse_rows(inputs: &[Array]) -> Array {
    let [values, columns, x] = unpack(inputs);
    let mean = values.size() / x.size();
    let mut y = zeros_like(x);
    for i in 0..x.size() {
        let row = s![i * mean..(i + 1) * mean - i % 7];
        y.assign(s![i], values.slice(row).dot(x.take(columns.slice(row), 0)));
    }
    y
}

fn page_rank(inputs: &[Array]) -> Array {
    let [from, to, start] = unpack(inputs);
    let mut links = ones_like(start);
    links.scatter_add(from, 1.0);
    let mut rank = start.clone();
    for _ in 0..10 {
        let mut received = zeros_like(start);
        received.scatter_add(to, (&rank / &links).take(from, 0));
        rank = 0.15 + 0.85 * received;
    }
    rank
}

fn shortest_paths(inputs: &[Array]) -> Array {
    let [mut d] = unpack(inputs).clone();
    for k in 0..d.shape()[0] {
        d = d.minimum(d.slice(s![.., k..k + 1]) + d.slice(s![k..k + 1]));
    }
    d
}

fn knapsack(inputs: &[Array]) -> Array {
    let [mut best] = unpack(inputs).clone();
    let n = best.size();
    for item in 0..200 {
        let weight = 1 + item * 37 % 101;
        let with_item = best.slice(s![..n - weight]) + (item * 53 % 89) as f64;
        best.assign(s![weight..], best.slice(s![weight..]).maximum(with_item));
    }
    best
}

fn viterbi(inputs: &[Array]) -> Array {
    let [moves, seen] = unpack(inputs);
    let mut score = seen.slice(s![0]);
    for t in 1..seen.shape()[0] {
        score = (score.expand_dims(1) + moves).max_axis(0) + seen.slice(s![t]);
    }
    score
}

fn levinson(inputs: &[Array]) -> Array {
    let [noise] = unpack(inputs);
    let r = noise / noise.size();
    let mut y = zeros_like(&r);
    let mut alpha = -r.slice(s![0]);
    let mut beta = ones_like(&alpha);
    y.assign(s![0], &alpha);
    for k in 1..r.size() {
        beta *= 1.0 - &alpha * &alpha;
        alpha = -(r.slice(s![k]) + r.slice(s![..k]).flip(0).dot(y.slice(s![..k]))) / &beta;
        y.add_slice(s![..k], &alpha * y.slice(s![..k]).flip(0));
        y.assign(s![k], &alpha);
    }
    y
}
