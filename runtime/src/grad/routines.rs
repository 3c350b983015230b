//! The rules of reductions, scans, sorts, products and transforms.

use super::backward::Step;
use crate::array::{self, Array, ConvolveMode, where_};
use crate::core::primitive::{Conv2d, Reducer, Routine, ScatterMode, Total, Transform, Window};
use crate::fft;

#[track_caller]
pub(super) fn reduce(step: &mut Step, reducer: Reducer, axes: &[usize], g: &Array) {
    let spread = g.expand_dims(axes);
    let gradient = match reducer {
        Reducer::Sum => spread.broadcast_to(&step.shape_of(0)[..]),
        Reducer::Prod => spread * step.input(0).widened().products_of_others(axes),
        // Ties share equally.
        Reducer::Min | Reducer::Max => {
            let wins = step.input(0).eq(step.result(0).expand_dims(axes));
            let winners = wins.astype(g.dtype()).sum_axis(axes).expand_dims(axes);
            where_(wins, spread / winners, 0)
        }
        Reducer::ArgMin | Reducer::ArgMax => unreachable!("a position has no slope"),
    };
    step.add(0, gradient);
}

#[track_caller]
pub(super) fn pull_back(step: &mut Step, routine: Routine, g: &Array) {
    match routine {
        Routine::Scan {
            axis,
            total: Total::Sum,
        } => step.add(0, g.flip(axis).cumsum(axis).flip(axis)),
        Routine::Scan {
            axis,
            total: Total::Product,
        } => running_products(step, axis, g),
        Routine::Sort(_) => sort(step, g),
        Routine::Matmul => matmul(step, g),
        Routine::Convolve(window) => convolve(step, window, g),
        Routine::Conv2d(layer) => conv2d(step, layer, g),
        Routine::Fourier(transform) => fourier(step, transform, g),
        Routine::Search(_) | Routine::Nonzero | Routine::Decompose(_) => {
            unreachable!("{} is not taken here", routine.name())
        }
    }
}

/// An element's gradient is the product before it times `s[i] = g[i] + x[i + 1] s[i + 1]`. Doubling the
/// reach at each turn solves that with no division.
#[track_caller]
fn running_products(step: &mut Step, axis: usize, g: &Array) {
    let mut sums = g.flip(axis);
    let mut factors = step.input(0).flip(axis).delayed(axis, 1, 0);
    let mut reach = 1;
    while reach < g.dims()[axis] {
        sums = &sums + &factors * sums.delayed(axis, reach, 0);
        factors = &factors * factors.delayed(axis, reach, 0);
        reach *= 2;
    }
    step.add(0, step.result(0).delayed(axis, 1, 1) * sums.flip(axis));
}

#[track_caller]
fn sort(step: &mut Step, g: &Array) {
    let row_starts = Array::positions(g.dims(), g.device()) - g.index_along(g.ndim() - 1);
    let positions = row_starts + step.input(0).argsort(-1);
    step.first_total().scatter(&positions, g, ScatterMode::Add);
}

/// A matrix that serves a whole stack gets its gradient from one long product.
#[track_caller]
fn matmul(step: &mut Step, g: &Array) {
    let is_shared = |step: &Step, input: usize| step.type_of(input).shape[0] < g.dims()[0];
    step.add_with(0, |step| match is_shared(step, 0) {
        true => g.tensordot(step.input(1), [0, 2], [0, 2]).expand_dims(0),
        false => g.matmul(step.input(1).matrix_transpose()),
    });
    step.add_with(1, |step| match is_shared(step, 1) {
        true => step.input(0).tensordot(g, [0, 1], [0, 1]).expand_dims(0),
        false => step.input(0).matrix_transpose().matmul(g),
    });
}

#[track_caller]
fn convolve(step: &mut Step, window: Window, g: &Array) {
    let [image, filter] = [0, 1].map(|input| step.shape_of(input));
    let margins = [0, 1].map(|axis| {
        let full = image[axis] + filter[axis] - 1;
        (
            window.start[axis],
            full - window.start[axis] - window.shape[axis],
        )
    });
    let full = g.pad_widths(&margins, 0);
    step.add_with(0, |step| {
        full.convolve(step.input(1).flip([0, 1]), ConvolveMode::Valid)
    });
    // A small filter has too few results to keep a convolution's threads busy.
    step.add_with(1, |step| {
        let shifted = full
            .windows(1, image[1], 1)
            .windows(0, image[0], 1)
            .permute_dims([0, 2, 1, 3]);
        (shifted.widened() * step.input(0)).sum_axis([2, 3])
    });
}

#[track_caller]
fn conv2d(step: &mut Step, layer: Conv2d, g: &Array) {
    for (input, wanted) in layer.given().into_iter().enumerate() {
        step.add_with(input, |step| {
            let other = step.input(1 - input);
            let inputs = if layer.given()[1 - input] < layer.wanted {
                [&other, g]
            } else {
                [g, &other]
            };
            array::run(Routine::Conv2d(Conv2d { wanted, ..layer }), &inputs)
        });
    }
}

#[track_caller]
fn fourier(step: &mut Step, transform: Transform, g: &Array) {
    let last = g.ndim() - 1;
    let gradient = match transform {
        // Their matrices are symmetric.
        Transform::Forward | Transform::Inverse => array::run(Routine::Fourier(transform), &[g]),
        Transform::FromReal => fft::fft_n(g, step.type_of(0).shape[last]),
        Transform::ToReal(length) => {
            let spectrum = fft::rfft(g).conj() / length;
            // All frequencies stand for two, but those that mirror themselves.
            let stands_alone = (spectrum.index_along(last) * 2 % length).eq(0);
            where_(stands_alone, &spectrum, &spectrum * 2)
        }
    };
    step.add(0, gradient);
}
