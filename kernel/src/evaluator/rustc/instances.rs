//! Uses the generic functions that array code commonly needs, and is never run.
//!
//! The kernel compiles this file as a crate of its own. An unoptimised cell links to the instances
//! in it, where it would otherwise spend half of its time making them again.

use cuprite::prelude::*;
use cuprite_cell::{CellError, Fallback, IfClone, Probe};

pub fn making(n: usize, k: i32, x: f64, values: &Vec<f64>, counts: &Vec<i32>) -> Vec<Array> {
    random::seed(k);
    vec![
        zeros(n) + zeros(k) + zeros((n, n)) + zeros((k, k)) + zeros((n, k)) + zeros((k, k, k)),
        ones(n) + ones(k) + ones((n, n)) + ones((k, k)) + ones((n, k)),
        full(n, x) + full(k, x) + full((n, n), x) + eye(n) + eye(k) + arange(n) + arange(k),
        linspace(k, k, n) + linspace(k, k, k) + linspace(x, x, n) + linspace(x, x, k),
        random::uniform(n, F32) + random::uniform(k, F32) + random::uniform((n, n), F32),
        random::uniform((k, k), F32) + random::normal((k, k), F32) + random::normal((n, k), F32),
        random::normal(n, F32) + random::normal(k, F32) + random::normal((n, n), F32),
        array(values) + array(counts) + array([x; 2]) + array([x; 3]) + array([k; 3]),
        array([[x; 2]; 2]) + array([[k; 2]; 2]),
    ]
}

pub fn computing(a: &Array, b: &mut Array, n: usize, k: i32, x: f64) -> Vec<Array> {
    let own = || a.clone();
    macro_rules! operators {
        ($($sign:tt $assign:tt),*) => {$(
            *b $assign (own() $sign own()) $sign (own() $sign a) $sign (a $sign own());
            *b $assign &((a $sign a) $sign (a $sign x) $sign (a $sign k) $sign x $sign k);
            *b $assign (x $sign own()) $sign (x $sign a) $sign (k $sign own()) $sign (k $sign a);
            *b $assign x;
            *b $assign k;
        )*};
    }
    operators!(+ +=, - -=, * *=, / /=);
    b.assign(s![k..k, ..], own());
    b.assign(s![n..n, ..n], a);
    b.assign(s![k], x);
    b.assign(s![n], k);
    let (rows, columns) = meshgrid(a, a);
    vec![
        a.slice(s![k..]) + a.slice(s![..k, n..]) + a.slice(s![k..k;k, NewAxis, k]),
        a.gt(k) + a.gt(x) + a.gt(a) + a.lt(k) + a.lt(x) + a.lt(a) + a.eq(k) + a.eq(a),
        a.ge(k) + a.ge(x) + a.le(k) + a.le(x) + a.pow(k) + a.pow(x) + a.clip(x, x),
        a.matmul(a) + a.matmul(own()) + a.dot(a) + maximum(a, x) + minimum(a, x),
        a.reshape((k, k)) + a.reshape((n, n)) + a.expand_dims(k) + a.roll(k, k),
        a.sum_axis(k) + a.mean_axis(k) + a.max_axis(k) + a.min_axis(k) + a.argmin_axis(k),
        where_(a, a, a) + where_(a, own(), a) + where_(a, x, x) + concat([a, a], k),
        stack([rows, columns], k),
    ]
}

pub fn reading(a: &Array, n: usize, k: i32) -> Result<String, CellError> {
    let mut values = Vec::new();
    let mut counts = vec![0; n];
    let mut arrays = Vec::new();
    for _ in 0..k {
        values.push(a.item::<f64>() + f64::from(a.item::<f32>()));
    }
    for _ in 0..=k {}
    for index in 0..n {
        counts.push(a.item::<i32>() + counts[index]);
        arrays.push(load("").unwrap() + load("")?);
    }
    for (value, array) in values.iter().zip(&arrays) {
        values
            .len()
            .to_string()
            .push_str(&format!("{value} {array}"));
    }
    let all = (
        a.to_vec::<f64>(),
        a.to_vec::<f32>(),
        a.to_vec::<i32>(),
        a.shape(),
    );
    Ok(format!("{all:?} {values:?} {counts:?} {arrays:?}"))
}

pub fn drawing(a: &Array, values: &Vec<f64>, title: String) -> Vec<Plot> {
    let own = || a.clone();
    let labelled = |plot: Plot| plot.title("").title(title.clone()).xlabel("").ylabel("");
    let plots = vec![
        labelled(plot(a, a)).label(""),
        plot(own(), own()),
        plot(a, own()),
        plot(own(), values),
        plot(values, values),
        scatter(a, a),
        hist(a, 1),
        imshow(a).cmap(""),
    ];
    vec![panels(&plots), panels(plots)]
}

pub fn storing() {
    macro_rules! stored {
        ($($type:ty),*) => {$(
            cuprite_cell::check::<$type>(0);
            let value = cuprite_cell::take::<$type>(0);
            cuprite_cell::snapshot(0, &value);
            Probe(&value).cuprite_hold(0);
            Fallback::evcxr_display(&cuprite_cell::result(&value));
            cuprite_cell::put(0, value.clone());
            cuprite_cell::keep(0, value);
        )*};
    }
    stored!(Array, Plot, Vec<Array>, Vec<f64>, Vec<usize>, String);
    stored!(bool, f32, f64, i32, usize, &'static str);
}
