//! A network's convolution on any back end: the images' patches as a matrix, times the filters.

use super::backend::Backend;
use super::layout::{Layout, Region};
use super::operation::Op;
use super::plan::Plan;
use super::primitive::{Conv2d, Role};
use super::view::View;
use super::{compute, interrupt};

/// The inputs are contiguous. Images are taken in groups whose patches have about `room` elements.
pub(crate) fn conv2d(
    backend: &dyn Backend,
    first: &View,
    second: &View,
    layer: Conv2d,
    room: usize,
) -> View {
    let [count, channels, height, width] = layer.images;
    let [_, _, filter_height, filter_width] = layer.filters;
    let [above, before] = layer.padding;
    let padded = |images| {
        let shape = [count, channels, height + 2 * above, width + 2 * before];
        spread_out(backend, images, shape, layer.padding, [1, 1])
    };
    let patches = |images, stride| Patches {
        backend,
        images,
        size: [filter_height, filter_width],
        stride,
        room,
    };
    match layer.wanted {
        Role::Features => patches(padded(first), layer.stride).times_filters(second),
        Role::Filters => patches(padded(first), layer.stride).times_features(second),
        // Each pixel gets the features whose patches it is in, times the reversed filters.
        Role::Images => {
            let margin = [filter_height - 1, filter_width - 1];
            let [rows, columns] = [height + margin[0], width + margin[1]];
            let shape = [
                count,
                layer.filters[0],
                rows + 2 * above,
                columns + 2 * before,
            ];
            let features = spread_out(backend, second, shape, margin, layer.stride);
            let features = features
                .narrowed(2, above, rows)
                .narrowed(3, before, columns);
            let mut reversed = Region::whole(first.shape());
            reversed.starts[2..].copy_from_slice(&margin);
            reversed.steps[2..].fill(-1);
            let filters =
                compute::contiguous(backend, &first.within(&reversed).with_axes_swapped(0, 1));
            patches(features, [1, 1]).times_filters(&filters)
        }
    }
}

/// Zeros of a shape, with some images from a corner on, `steps` apart.
fn spread_out(
    backend: &dyn Backend,
    images: &View,
    shape: [usize; 4],
    corner: [usize; 2],
    steps: [usize; 2],
) -> View {
    if images.shape() == shape {
        return images.clone();
    }
    let mut plan = Plan::new(&shape);
    let zero = plan.number(0, images.dtype());
    let mut spread = compute::evaluate(backend, plan, zero);
    let mut region = Region::whole(images.shape());
    region.starts[2..].copy_from_slice(&corner);
    region.steps[2..].copy_from_slice(&steps.map(|step| step as isize));
    compute::copy_into(backend, images, spread.as_mut().within(&region));
    spread
}

struct Patches<'a> {
    backend: &'a dyn Backend,
    images: View,
    size: [usize; 2],
    stride: [usize; 2],
    room: usize,
}

impl Patches<'_> {
    fn times_filters(&self, filters: &View) -> View {
        let [rows, columns] = self.places();
        let (count, outputs) = (self.images.shape()[0], filters.shape()[0]);
        let filters = reshaped(filters, &[1, outputs, filters.size() / outputs]);
        let mut features = self
            .backend
            .allocate(&[count, outputs, rows, columns], filters.dtype());
        for (first, length) in self.groups() {
            let product = self.backend.matmul(&filters, &self.matrix(first, length));
            let product =
                reshaped(&product, &[outputs, length, rows, columns]).with_axes_swapped(0, 1);
            let group = Region::whole(features.shape()).narrowed(0, first, length);
            compute::copy_into(self.backend, &product, features.as_mut().within(&group));
        }
        features
    }

    fn times_features(&self, features: &View) -> View {
        let backend = self.backend;
        let outputs = features.shape()[1];
        let products = self.groups().map(|(first, length)| {
            let group = compute::contiguous(
                backend,
                &features.narrowed(0, first, length).with_axes_swapped(0, 1),
            );
            let group = reshaped(&group, &[1, outputs, group.size() / outputs]);
            backend.matmul(&group, &self.matrix(first, length).with_axes_swapped(1, 2))
        });
        let total = products.reduce(|total, product| {
            let mut plan = Plan::new(total.shape());
            let terms = [total, product].map(|term| {
                let value = plan.load(&term);
                plan.cast(value, term.dtype().widened())
            });
            let sum = plan.apply(Op::Add, &terms);
            compute::evaluate(backend, plan, sum)
        });
        let shape = [outputs, self.images.shape()[1], self.size[0], self.size[1]];
        let total = reshaped(&total.expect("there is an image"), &shape);
        match total.dtype() == features.dtype() {
            true => total,
            false => compute::copy_as(backend, &total, features.dtype()),
        }
    }

    /// How many patches fit down an image, and across.
    fn places(&self) -> [usize; 2] {
        [0, 1].map(|axis| (self.images.shape()[2 + axis] - self.size[axis]) / self.stride[axis] + 1)
    }

    fn patch_length(&self) -> usize {
        self.images.shape()[1] * self.size[0] * self.size[1]
    }

    /// The first image of each group, and how many it has.
    fn groups(&self) -> impl Iterator<Item = (usize, usize)> {
        let [rows, columns] = self.places();
        let count = self.images.shape()[0];
        let each = (self.room / (self.patch_length() * rows * columns)).max(1);
        (0..count)
            .step_by(each)
            .map(move |first| (first, each.min(count - first)))
    }

    /// A stack of one matrix, with a column for each patch of a group.
    fn matrix(&self, first: usize, length: usize) -> View {
        interrupt::check();
        let group = self.images.narrowed(0, first, length);
        let windows = group
            .layout()
            .windows(3, self.size[1], self.stride[1])
            .windows(2, self.size[0], self.stride[0]);
        // Channel, row and column within a patch; then the image, and the patch's row and column.
        let order = [1, 3, 5, 0, 2, 4];
        let layout: Layout =
            windows.rearranged(&order.map(|axis| windows.shape[axis]), &order.map(Some));
        let patches = compute::contiguous(self.backend, &group.with_layout(layout));
        reshaped(
            &patches,
            &[1, self.patch_length(), patches.size() / self.patch_length()],
        )
    }
}

fn reshaped(view: &View, shape: &[usize]) -> View {
    view.with_layout(view.layout().reshaped(shape).expect("it is contiguous"))
}
