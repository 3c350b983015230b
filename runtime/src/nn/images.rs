//! Convolution and pooling.

use crate::array::{self, Array};
use crate::core::dtype::Kind;
use crate::core::primitive::{Conv2d, Role, Routine};
use crate::core::shape::{self, Ints};

/// The places within a window, once both axes of an image have been split.
const WITHIN_WINDOW: [usize; 2] = [3, 5];

/// Slides filters `[outputs, channels, height, width]` over images, as PyTorch's `conv2d` does, so they are
/// not reversed. `stride` and `padding` are each one number, or a pair for down and across.
///
/// ```
/// # use cuprite::prelude::*;
/// let features = nn::conv2d(ones((5, 3, 8, 8)), ones((16, 3, 3, 3)), 2, 1);
/// assert_eq!(features.shape(), [5, 16, 4, 4]);
/// ```
#[track_caller]
pub fn conv2d(
    images: impl AsRef<Array>,
    filters: impl AsRef<Array>,
    stride: impl Ints,
    padding: impl Ints,
) -> Array {
    convolve(
        images.as_ref(),
        filters.as_ref(),
        &stride.values(),
        &padding.values(),
    )
}

#[track_caller]
fn convolve(images: &Array, filters: &Array, stride: &[i128], padding: &[i128]) -> Array {
    const NAME: &str = "conv2d";
    images.check_device(NAME, filters.device());
    let (Ok(of_images), Ok(of_filters)) = (images.dims().try_into(), filters.dims().try_into())
    else {
        panic!(
            "{NAME}: needs images [count, channels, height, width] and filters [outputs, channels, height, width], not {:?} and {:?}",
            images.dims(),
            filters.dims()
        )
    };
    let layer = Conv2d {
        wanted: Role::Features,
        images: of_images,
        filters: of_filters,
        stride: pair(NAME, "stride", stride, 1),
        padding: pair(NAME, "padding", padding, 0),
    };
    assert!(
        of_images[1] == of_filters[1],
        "{NAME}: the channels, on axis 1, differ: {of_images:?} and {of_filters:?}"
    );
    let padded = [0, 1].map(|axis| of_images[2 + axis] + 2 * layer.padding[axis]);
    assert!(
        (0..2).all(|axis| (1..=padded[axis]).contains(&of_filters[2 + axis])),
        "{NAME}: filters of {:?} do not fit in images of {padded:?}, padding included",
        &of_filters[2..]
    );
    shape::checked_size(NAME, &[&of_images[..2], &padded].concat());
    let dtype = images.dtype().promote(filters.dtype());
    assert!(
        dtype.kind() == Kind::Float,
        "{NAME}: needs floats, not {dtype}; convert with astype(F32)"
    );
    let shape = layer.shape(Role::Features);
    if shape::checked_size(NAME, &shape) == 0 || images.is_empty() {
        return Array::filled(&shape, 0, dtype, images.device());
    }
    array::run(
        Routine::Conv2d(layer),
        &[&images.astype(dtype), &filters.astype(dtype)],
    )
}

/// The largest value in each window of each image. Rows and columns that fill no window are left out.
/// In a tie, the gradient goes to the first.
///
/// ```
/// # use cuprite::prelude::*;
/// let image = arange(16).reshape((1, 1, 4, 4));
/// assert_eq!(nn::max_pool2d(&image, 2, 2).to_vec::<i64>(), [5, 7, 13, 15]);
/// ```
#[track_caller]
pub fn max_pool2d(images: impl AsRef<Array>, size: impl Ints, stride: impl Ints) -> Array {
    largest(images.as_ref(), &size.values(), &stride.values())
}

#[track_caller]
fn largest(images: &Array, size: &[i128], stride: &[i128]) -> Array {
    let windows = windows("max_pool2d", &images.detached(), size, stride);
    if !images.is_taped() {
        return windows.max_axis(WITHIN_WINDOW);
    }
    // Taking the winners by their places leaves a tape little to keep, and little to do.
    let (&[count, channels, height, width], &[_, _, rows, tall, columns, wide]) =
        (images.dims(), windows.dims())
    else {
        unreachable!("images have four axes")
    };
    let [down, across] = pair("max_pool2d", "stride", stride, 1);
    let counting = |shape: &[usize]| Array::positions(shape, images.device());
    let corners = counting(&[count, channels, 1, 1]) * (height * width)
        + counting(&[rows, 1]) * (down * width)
        + counting(&[columns]) * across;
    let within = counting(&[tall, 1]) * width + counting(&[wide]);
    images.gather(&(corners + within.gather(&windows.argmax_axis(WITHIN_WINDOW))).evaluated())
}

/// The mean of each window of each image.
///
/// ```
/// # use cuprite::prelude::*;
/// let image = arange(4).reshape((1, 1, 2, 2));
/// assert_eq!(nn::avg_pool2d(&image, 2, 2).item::<f64>(), 1.5);
/// ```
#[track_caller]
pub fn avg_pool2d(images: impl AsRef<Array>, size: impl Ints, stride: impl Ints) -> Array {
    windows(
        "avg_pool2d",
        images.as_ref(),
        &size.values(),
        &stride.values(),
    )
    .mean_axis(WITHIN_WINDOW)
}

#[track_caller]
fn windows(operation: &str, images: &Array, size: &[i128], stride: &[i128]) -> Array {
    let size = pair(operation, "size", size, 1);
    let stride = pair(operation, "stride", stride, 1);
    assert!(
        matches!(*images.dims(), [_, _, height, width] if height >= size[0] && width >= size[1]),
        "{operation}: needs images [count, channels, height, width] of at least {size:?}, not shape {:?}",
        images.dims()
    );
    images
        .windows(3, size[1], stride[1])
        .windows(2, size[0], stride[0])
}

/// A setting for down and across.
#[track_caller]
fn pair(operation: &str, setting: &str, given: &[i128], least: i128) -> [usize; 2] {
    let is_valid = (1..=2).contains(&given.len())
        && given
            .iter()
            .all(|value| (least..=i32::MAX.into()).contains(value));
    assert!(
        is_valid,
        "{operation}: the {setting} must be one or two numbers from {least} up, not {given:?}"
    );
    [given[0], given[given.len() - 1]].map(|value| value as usize)
}
