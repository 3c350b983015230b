//! The functions of `nn`.

use crate::gradient_rules::check;
use crate::{assert_has, refusal, turn};
use cuprite::prelude::*;

/// Images, filters, stride and padding.
type Layer = ([usize; 4], [usize; 4], [usize; 2], [usize; 2]);
const LAYERS: [Layer; 4] = [
    ([2, 3, 6, 5], [4, 3, 3, 3], [1, 1], [1, 1]),
    ([1, 2, 8, 7], [3, 2, 3, 2], [2, 3], [0, 2]),
    ([3, 1, 4, 4], [2, 1, 1, 1], [3, 1], [2, 0]),
    ([2, 2, 3, 3], [1, 2, 5, 3], [1, 1], [1, 0]),
];

/// A sum over the places of a filter, in array code.
fn by_definition(
    images: &Array,
    filters: &Array,
    stride: [usize; 2],
    [above, before]: [usize; 2],
) -> Array {
    let padded = images.pad_widths(&[(0, 0), (0, 0), (above, above), (before, before)], 0);
    let [height, width] = [2, 3].map(|axis| filters.shape()[axis]);
    let [rows, columns] = [
        padded.shape()[2] - height + 1,
        padded.shape()[3] - width + 1,
    ];
    let term = |place: usize| {
        let (i, j) = (place / width, place % width);
        let pixels = padded.slice(s![.., .., i..i + rows;stride[0], j..j + columns;stride[1]]);
        pixels
            .tensordot(filters.slice(s![.., .., i, j]), 1, 1)
            .moveaxis(3, 1)
    };
    array((0..height * width).map(term).collect::<Vec<_>>()).sum_axis(0)
}

#[test]
fn convolution_and_its_gradients_follow_the_definition_with_and_without_cudnn() {
    let _turn = turn();
    // Only such large ones go to cuDNN.
    let large = [
        ([8, 16, 128, 128], [2, 16, 3, 3], [1, 1], [1, 1]),
        ([4, 8, 150, 120], [3, 8, 9, 7], [2, 1], [1, 3]),
    ];
    for (images, filters, stride, padding) in LAYERS.into_iter().chain(large) {
        random::seed(1);
        // Every dtype holds these.
        let draw = |shape: &[usize]| (random::integers(-8..8, shape) / 8).copy();
        let inputs = [draw(&images), draw(&filters)];
        let (features, back) = with_device(Device::Cpu, || {
            vjp(
                |p| by_definition(&p[0], &p[1], stride, padding),
                inputs.each_ref().map(|input| input.to(Device::Cpu)),
            )
        });
        let weights = draw(&features.shape());
        let expected = [vec![features], back(&weights.to(Device::Cpu))].concat();
        for (dtype, tolerance) in [(F64, 1e-12), (F32, 2e-5), (F16, 2e-3), (BF16, 2e-2)] {
            for cudnn in [false, true] {
                nn::set_cudnn(cudnn);
                let (features, back) = vjp(
                    |p| nn::conv2d(&p[0], &p[1], stride, padding),
                    inputs.each_ref().map(|input| input.astype(dtype)),
                );
                for (found, right) in [vec![features], back(&weights)]
                    .concat()
                    .iter()
                    .zip(&expected)
                {
                    assert_eq!((found.shape(), found.dtype()), (right.shape(), dtype));
                    let error = ((found.to(Device::Cpu) - right).abs().max() / right.abs().max())
                        .item::<f64>();
                    assert!(
                        error <= tolerance,
                        "{images:?} in {dtype}, cuDNN {cudnn}: {error}"
                    );
                }
            }
        }
    }
}

#[test]
fn every_function_has_its_gradient() {
    let _turn = turn();
    for (images, filters, stride, padding) in LAYERS {
        check("conv2d", &[&images, &filters], F64, |p| {
            nn::conv2d(&p[0], &p[1], stride, padding)
        });
    }
    let functions: [fn(&Array, &Array) -> Array; 11] = [
        |x, _| nn::max_pool2d(x, 2, 2) + nn::avg_pool2d(x, 2, 2),
        |x, _| nn::max_pool2d(x, (3, 2), 1),
        |x, _| nn::avg_pool2d(x, (4, 1), (1, 2)),
        |x, _| nn::relu(x) + nn::leaky_relu(x, 0.1) + nn::elu(x) + nn::gelu(x),
        |x, _| nn::silu(x) + nn::softplus(x),
        |x, _| nn::softmax(x, 1) + nn::log_softmax(x, -1),
        |x, v| nn::layer_norm(x, v, v) + nn::rms_norm(x, v),
        |x, v| nn::batch_norm(x.swapaxes(1, 3), v, v.sin()).0,
        |x, _| nn::cross_entropy(x.slice(s![0, 0]), array([0, 3, 3, 1, 2])),
        |x, _| {
            nn::cross_entropy(x, nn::softmax(x.square(), -1))
                + nn::binary_cross_entropy_with_logits(x, x.cos().square())
        },
        |x, _| nn::mse_loss(x, x.sin()) + nn::huber_loss(x, zeros_like(x), 0.7),
    ];
    for (number, function) in functions.into_iter().enumerate() {
        check(
            &format!("function {number}"),
            &[&[2, 3, 5, 4], &[4]],
            F64,
            |p| function(&p[0], &p[1]),
        );
    }
}

#[test]
fn extreme_logits_give_finite_losses_and_gradients() {
    let _turn = turn();
    for dtype in [F16, F32] {
        let logits = array([[6e4, -6e4, 0.0]]).astype(dtype);
        let losses: [fn(&Array) -> Array; 3] = [
            |x| nn::cross_entropy(x, array([1])),
            |x| nn::binary_cross_entropy_with_logits(x, array([[0, 1, 1]])),
            |x| nn::sigmoid(x).sum() + nn::elu(x).mean() + nn::softplus(x).mean(),
        ];
        for loss in losses {
            let (value, gradient) = value_and_grad(loss, &logits);
            assert!(
                (value.isfinite() & gradient.isfinite().all()).item::<bool>(),
                "{value} {gradient}"
            );
        }
    }
    let masked = array([0.0, f64::NEG_INFINITY]);
    assert_eq!(
        nn::cross_entropy(masked, array([1.0, 0.0])).item::<f64>(),
        0.0
    );
}

#[test]
fn dropout_passes_gradients_where_it_passes_values() {
    let _turn = turn();
    let (kept, back) = vjp(|x| nn::dropout(x, 0.2), ones(4000));
    assert!(back(&ones(4000)).array_equal(&kept));
    assert!(kept.mean().allclose_tol(1, 0.05, 0.0));
}

#[test]
fn mistakes_are_named() {
    let _turn = turn();
    let (logits, images) = (zeros((2, 3)), zeros((1, 3, 4, 4)));
    let cases: [(&dyn Fn() -> Array, &str); 9] = [
        (
            &|| nn::cross_entropy(&logits, array([0, 3])),
            "label 3 is not one of the 3 classes",
        ),
        (&|| nn::cross_entropy(&logits, array([-1, 0])), "label -1"),
        (
            &|| nn::cross_entropy(&logits, array([0.0, 1.0])),
            "astype(I64)",
        ),
        (
            &|| nn::accuracy(&logits, array([[0], [1]])),
            "a label for each row",
        ),
        (&|| nn::mse_loss(zeros((2, 1)), zeros(2)), "[2, 1] and [2]"),
        (
            &|| nn::conv2d(&images, zeros((2, 4, 3, 3)), 1, 0),
            "the channels",
        ),
        (
            &|| nn::conv2d(&images, zeros((2, 3, 5, 5)), 1, 0),
            "do not fit",
        ),
        (&|| nn::conv2d(&images, &images, 0, 0), "the stride"),
        (
            &|| nn::max_pool2d(&logits, 2, 2),
            "[count, channels, height, width]",
        ),
    ];
    for (work, expected) in cases {
        assert_has(&refusal(|| drop(work())), &[expected]);
    }
    let loss = jit(|s| vec![nn::cross_entropy(&logits, &s[0])]);
    assert!(loss.call(&[array([0, 2])])[0].allclose(3f64.ln()));
    assert_has(&refusal(|| drop(loss.call(&[array([7, 2])]))), &["label 7"]);
}

#[test]
fn a_convolutional_step_replays() {
    let _turn = turn();
    random::seed(4);
    let (images, labels) = (random::normal((8, 2, 6, 6), F32), random::integers(0..4, 8));
    let sgd = optimize::Sgd::new(0.02).momentum(0.9);
    let loss = |p: &[Array]| {
        let features = nn::max_pool2d(
            nn::relu(nn::conv2d(nn::conv2d(&images, &p[0], 1, 1), &p[1], 1, 1)),
            2,
            2,
        );
        nn::cross_entropy(features.reshape((8, -1)).matmul(&p[2]), &labels)
    };
    let step = |state: &[Array]| sgd.update(state, &grad(loss, &state[..3]));
    let start = sgd.start(&[
        nn::he_normal((3, 2, 3, 3), F32),
        nn::he_normal((4, 3, 3, 3), F32),
        nn::he_normal((36, 4), F32),
    ]);
    let plain = (0..40).fold(start.clone(), |state, _| step(&state));
    let replayed = jit(step).repeat(40, &start);
    assert!(
        plain
            .iter()
            .zip(&replayed)
            .all(|(a, b)| a.allclose_tol(b, 1e-3, 1e-4))
    );
    assert!(loss(&replayed).item::<f64>() < 0.05 * loss(&start).item::<f64>());
}
