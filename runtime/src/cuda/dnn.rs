//! A network's convolution by cuDNN, where that is installed.

use super::ffi::{self, Handle, Status, call};
use super::pacing::Rate;
use super::{Gpu, allows_tf32};
use crate::core::backend::Backend;
use crate::core::dtype::DType;
use crate::core::primitive::{Conv2d, Role};
use crate::core::scalar::Scalar;
use crate::core::view::View;
use crate::core::{activity, compute, interrupt, patches};
use cudarc::cudnn::sys::{self, cudnnDataType_t as Data, cudnnMathType_t as Math};
use cuprite_doctor::discovery::libraries::CUDNN;
use rustc_hash::FxHashMap;
use std::ffi::c_int;
use std::mem::transmute;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

/// Without cuDNN, patches of this many elements make products that keep any card busy.
const PATCH_ROOM: usize = 1 << 26;
/// An algorithm may ask for this much memory, and for so many times the size of its three arrays.
const WORKSPACE_BYTES: usize = 64 << 20;
const WORKSPACE_FACTOR: usize = 6;
/// A layer with no more elements of patches is done before cuDNN has prepared its call.
const FEW_PATCHES: usize = 1 << 24;
const MOST_CHOICES: usize = 1024;
const NOT_SUPPORTED: Status = -1;

static IS_WANTED: AtomicBool = AtomicBool::new(true);

/// Chooses whether `conv2d` uses cuDNN for large layers, where that is installed. At first it does.
///
/// ```
/// # use cuprite::prelude::*;
/// nn::set_cudnn(false);
/// assert!(nn::conv2d(ones((1, 1, 4, 4)), ones((1, 1, 3, 3)), 1, 0).allclose(9));
/// nn::set_cudnn(true);
/// ```
pub fn set_cudnn(on: bool) {
    IS_WANTED.store(on, Relaxed);
}

pub(super) struct Dnn {
    handle: Handle<sys::cudnnContext>,
    /// For each layer, dtype and setting of TF32. A layer that cuDNN cannot do has none.
    choices: FxHashMap<(Conv2d, DType, bool), Option<Choice>>,
}

struct Choice {
    algorithm: c_int,
    workspace: usize,
    rate: Rate,
}

/// `cudnnConvolutionFwdAlgoPerf_t` and its two twins, with integers for enums that may grow.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Candidate {
    algorithm: c_int,
    status: Status,
    time: f32,
    memory: usize,
    is_deterministic: c_int,
    math: c_int,
    reserved: [c_int; 3],
}

struct Descriptors {
    images: sys::cudnnTensorDescriptor_t,
    filters: sys::cudnnFilterDescriptor_t,
    features: sys::cudnnTensorDescriptor_t,
    layer: sys::cudnnConvolutionDescriptor_t,
}

pub(super) fn conv2d(gpu: &Gpu, first: &View, second: &View, layer: Conv2d) -> View {
    let [count, _, rows, columns] = layer.shape(Role::Features);
    let patch: usize = layer.filters[1..].iter().product();
    let is_large = count * rows * columns * patch > FEW_PATCHES;
    is_large
        .then(|| convolve(gpu, library(gpu)?, [first, second], layer))
        .flatten()
        .unwrap_or_else(|| patches::conv2d(gpu, first, second, layer, PATCH_ROOM))
}

/// Nobody needs cuDNN, so nothing is said unless it is there and fails.
fn library(gpu: &Gpu) -> Option<&Mutex<Dnn>> {
    static IS_INSTALLED: OnceLock<bool> = OnceLock::new();
    if !IS_WANTED.load(Relaxed) || !IS_INSTALLED.get_or_init(|| gpu.toolkit.has(&CUDNN)) {
        return None;
    }
    gpu.dnn.get(gpu, &CUDNN, "convolutions do without it", || {
        let mut handle = null_mut();
        // SAFETY: the pointer is to a live local.
        ffi::ok(unsafe { call!(cudnn::cudnnCreate(&mut handle)) })?;
        Ok(Dnn {
            handle: Handle(handle),
            choices: FxHashMap::default(),
        })
    })
}

fn convolve(gpu: &Gpu, dnn: &Mutex<Dnn>, inputs: [&View; 2], layer: Conv2d) -> Option<View> {
    let dtype = inputs[0].dtype();
    let key = (layer, dtype, allows_tf32());
    let mut dnn = interrupt::lock_when_free(dnn);
    let handle = dnn.handle.0;
    gpu.stream.make_current();
    let described = Descriptors::new(layer, dtype, key.2).ok()?;
    if dnn.choices.len() == MOST_CHOICES {
        dnn.choices.clear();
    }
    let choose = || activity::set_up(gpu, || described.choose(handle, layer, dtype));
    let choice = dnn.choices.entry(key).or_insert_with(choose).as_ref()?;
    let mut output = gpu.allocate(&layer.shape(layer.wanted), dtype);
    let mut workspace = View::try_allocate(gpu.pool, &[choice.workspace], DType::U8).ok()?;
    // cuDNN's vector loads need more than a slice's alignment.
    let [first, second] = inputs.map(|input| match input.is_aligned_to(16) {
        true => input.clone(),
        false => compute::copy(gpu, input),
    });
    let [one, zero] = [1, 0].map(|value| Scalar::Int(value).raw(dtype.widened(), "conv2d"));
    let (one, zero) = (one.as_ptr().cast(), zero.as_ptr().cast());
    let own_stream = gpu.stream.bind();
    let recording = gpu.stream.diverted();
    let Descriptors {
        images,
        filters,
        features,
        layer: settings,
    } = described;
    let (algorithm, bytes) = (choice.algorithm, choice.workspace);
    // SAFETY: the views are contiguous and as described, `choose` keeps the algorithm within its enum,
    // and the handle is locked.
    #[rustfmt::skip]
    #[allow(clippy::missing_transmute_annotations)]
    let mut run = || unsafe {
        ffi::ok(call!(cudnn::cudnnSetStream(handle, recording.unwrap_or(own_stream).cast())))?;
        let (a, b) = (first.start().raw(), second.start().raw());
        let (room, out) = (workspace.as_mut().start().raw(), output.as_mut().start().raw());
        ffi::ok(match layer.wanted {
            Role::Features => call!(cudnn::cudnnConvolutionForward(
                handle, one, images, a, filters, b, settings, transmute(algorithm), room, bytes, zero, features, out,
            )),
            Role::Images => call!(cudnn::cudnnConvolutionBackwardData(
                handle, one, filters, a, features, b, settings, transmute(algorithm), room, bytes, zero, images, out,
            )),
            Role::Filters => call!(cudnn::cudnnConvolutionBackwardFilter(
                handle, one, images, a, features, b, settings, transmute(algorithm), room, bytes, zero, filters, out,
            )),
        })
    };
    let work = layer
        .shape(Role::Features)
        .iter()
        .chain(&layer.filters[1..])
        .map(|&size| size as f64)
        .product();
    let status = match recording {
        Some(_) => run(),
        None => gpu.paced(&choice.rate, work, || gpu.with_idle_memory(run)),
    };
    status.ok().map(|()| output)
}

impl Descriptors {
    fn new(layer: Conv2d, dtype: DType, tf32: bool) -> Result<Self, Status> {
        let (data, sums, math) = match dtype {
            DType::F16 => (
                Data::CUDNN_DATA_HALF,
                Data::CUDNN_DATA_FLOAT,
                Math::CUDNN_TENSOR_OP_MATH,
            ),
            DType::BF16 => (
                Data::CUDNN_DATA_BFLOAT16,
                Data::CUDNN_DATA_FLOAT,
                Math::CUDNN_TENSOR_OP_MATH,
            ),
            DType::F32 if tf32 => (
                Data::CUDNN_DATA_FLOAT,
                Data::CUDNN_DATA_FLOAT,
                Math::CUDNN_DEFAULT_MATH,
            ),
            DType::F32 => (
                Data::CUDNN_DATA_FLOAT,
                Data::CUDNN_DATA_FLOAT,
                Math::CUDNN_FMA_MATH,
            ),
            DType::F64 => (
                Data::CUDNN_DATA_DOUBLE,
                Data::CUDNN_DATA_DOUBLE,
                Math::CUDNN_DEFAULT_MATH,
            ),
            _ => return Err(NOT_SUPPORTED),
        };
        let shapes = [Role::Images, Role::Filters, Role::Features].map(|role| layer.shape(role));
        let largest = shapes
            .iter()
            .map(|shape| shape.iter().product())
            .chain(layer.stride)
            .chain(layer.padding)
            .max();
        c_int::try_from(largest.unwrap_or(0)).map_err(|_| NOT_SUPPORTED)?;
        let [images, filters, features] = shapes.map(|shape| shape.map(|size| size as c_int));
        let [stride, padding] =
            [layer.stride, layer.padding].map(|pair| pair.map(|size| size as c_int));
        let order = sys::cudnnTensorFormat_t::CUDNN_TENSOR_NCHW;
        let mode = sys::cudnnConvolutionMode_t::CUDNN_CROSS_CORRELATION;
        let mut own = Self {
            images: null_mut(),
            filters: null_mut(),
            features: null_mut(),
            layer: null_mut(),
        };
        // SAFETY: each descriptor is made before it is set.
        unsafe {
            for (tensor, [n, c, h, w]) in [(&mut own.images, images), (&mut own.features, features)]
            {
                ffi::ok(call!(cudnn::cudnnCreateTensorDescriptor(tensor)))?;
                ffi::ok(call!(cudnn::cudnnSetTensor4dDescriptor(
                    *tensor, order, data, n, c, h, w
                )))?;
            }
            let [k, c, h, w] = filters;
            ffi::ok(call!(cudnn::cudnnCreateFilterDescriptor(&mut own.filters)))?;
            ffi::ok(call!(cudnn::cudnnSetFilter4dDescriptor(
                own.filters,
                data,
                order,
                k,
                c,
                h,
                w
            )))?;
            ffi::ok(call!(cudnn::cudnnCreateConvolutionDescriptor(
                &mut own.layer
            )))?;
            ffi::ok(call!(cudnn::cudnnSetConvolution2dDescriptor(
                own.layer, padding[0], padding[1], stride[0], stride[1], 1, 1, mode, sums
            )))?;
            ffi::ok(call!(cudnn::cudnnSetConvolutionMathType(own.layer, math)))?;
        }
        Ok(own)
    }

    /// The algorithm that cuDNN expects to be fastest, among those whose results repeat.
    fn choose(&self, handle: sys::cudnnHandle_t, layer: Conv2d, dtype: DType) -> Option<Choice> {
        const ASKED: usize = 16;
        let Self {
            images,
            filters,
            features,
            layer: settings,
        } = *self;
        let mut candidates = [Candidate::default(); ASKED];
        let (list, asked, mut found) = (candidates.as_mut_ptr(), ASKED as c_int, 0);
        // SAFETY: the list has room for as many as are asked for.
        #[rustfmt::skip]
        let (status, known) = unsafe {
            match layer.wanted {
                Role::Features => (call!(cudnn::cudnnGetConvolutionForwardAlgorithm_v7(
                    handle, images, filters, settings, features, asked, &mut found, list.cast(),
                )), sys::cudnnConvolutionFwdAlgo_t::CUDNN_CONVOLUTION_FWD_ALGO_COUNT as c_int),
                Role::Images => (call!(cudnn::cudnnGetConvolutionBackwardDataAlgorithm_v7(
                    handle, filters, features, settings, images, asked, &mut found, list.cast(),
                )), sys::cudnnConvolutionBwdDataAlgo_t::CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT as c_int),
                Role::Filters => (call!(cudnn::cudnnGetConvolutionBackwardFilterAlgorithm_v7(
                    handle, images, features, settings, filters, asked, &mut found, list.cast(),
                )), sys::cudnnConvolutionBwdFilterAlgo_t::CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT as c_int),
            }
        };
        ffi::ok(status).ok()?;
        let size = |role| layer.shape(role).iter().product::<usize>() * dtype.itemsize();
        let arrays = size(Role::Images) + size(Role::Filters) + size(Role::Features);
        let usable = candidates.iter().take(found as usize).filter(|candidate| {
            candidate.status == ffi::SUCCESS
                && candidate.is_deterministic == 1
                && (0..known).contains(&candidate.algorithm)
        });
        usable
            .filter_map(|candidate| {
                Some((
                    candidate.algorithm,
                    self.workspace(handle, layer.wanted, candidate.algorithm)?,
                ))
            })
            .find(|&(_, bytes)| bytes <= WORKSPACE_BYTES + WORKSPACE_FACTOR * arrays)
            .map(|(algorithm, workspace)| Choice {
                algorithm,
                workspace,
                rate: Rate::predictable(),
            })
    }

    /// A candidate's own figure may be for another kind of arithmetic than ours.
    fn workspace(
        &self,
        handle: sys::cudnnHandle_t,
        wanted: Role,
        algorithm: c_int,
    ) -> Option<usize> {
        let Self {
            images,
            filters,
            features,
            layer,
        } = *self;
        let mut bytes = 0;
        // SAFETY: the descriptors are set, and the algorithm is within its enum.
        #[rustfmt::skip]
        #[allow(clippy::missing_transmute_annotations)]
        let status = unsafe {
            match wanted {
                Role::Features => call!(cudnn::cudnnGetConvolutionForwardWorkspaceSize(
                    handle, images, filters, layer, features, transmute(algorithm), &mut bytes,
                )),
                Role::Images => call!(cudnn::cudnnGetConvolutionBackwardDataWorkspaceSize(
                    handle, filters, features, layer, images, transmute(algorithm), &mut bytes,
                )),
                Role::Filters => call!(cudnn::cudnnGetConvolutionBackwardFilterWorkspaceSize(
                    handle, images, features, layer, filters, transmute(algorithm), &mut bytes,
                )),
            }
        };
        ffi::ok(status).ok().map(|()| bytes)
    }
}

impl Drop for Descriptors {
    fn drop(&mut self) {
        // SAFETY: each is a descriptor that nothing else has, or null, which cuDNN ignores.
        unsafe {
            call!(cudnn::cudnnDestroyTensorDescriptor(self.images));
            call!(cudnn::cudnnDestroyTensorDescriptor(self.features));
            call!(cudnn::cudnnDestroyFilterDescriptor(self.filters));
            call!(cudnn::cudnnDestroyConvolutionDescriptor(self.layer));
        }
    }
}
