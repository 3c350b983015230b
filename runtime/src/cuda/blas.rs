//! Starts cuBLAS, and has it multiply matrices.

use super::ffi::{self, Handle, Status, call};
use super::pacing::Rate;
use super::{Gpu, allows_tf32};
use crate::core::dtype::DType;
use crate::core::interrupt;
use crate::core::scalar::{Raw, Scalar};
use crate::core::view::{View, ViewMut};
use cudarc::cublas::sys::{
    self, cublasComputeType_t as Compute, cublasOperation_t as Operation, cudaDataType as Data,
};
use cudarc::driver::sys::CUstream;
use cuprite_doctor::discovery::libraries::CUBLAS;
use rustc_hash::FxHashMap;
use std::sync::Mutex;

/// Moving one element takes roughly as long as this many multiplications.
const MULTIPLICATIONS_PER_ELEMENT: usize = 32;

pub(super) struct Blas {
    pub handle: Handle<sys::cublasContext>,
    rates: FxHashMap<(DType, bool), Rate>,
}

/// A stack of matrices as cuBLAS takes it. It is column-major, so it sees each one transposed.
struct Operand {
    operation: Operation,
    leading: i32,
    stride: i64,
}

/// cuBLAS reads a complex scalar with one 16-byte load.
#[repr(align(16))]
struct Aligned(Raw);

impl Gpu {
    pub(super) fn blas(&self) -> Option<&Mutex<Blas>> {
        let instead = "matrix products use a slower kernel";
        self.blas.get(self, &CUBLAS, instead, || start(self))
    }
}

fn start(gpu: &Gpu) -> Result<Blas, Status> {
    let stream = gpu.stream.make_current();
    let mut handle = std::ptr::null_mut();
    // SAFETY: the pointer is to a live local, and the stream is never destroyed.
    unsafe {
        ffi::ok(call!(cublas::cublasCreate_v2(&mut handle)))?;
        ffi::ok(call!(cublas::cublasSetStream_v2(handle, stream.cast())))?;
        // By default, the parts of a long sum of halves may be added in half precision.
        let in_full = sys::cublasMath_t::CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
        ffi::ok(call!(cublas::cublasSetMathMode(handle, in_full)))?;
    }
    Ok(Blas {
        handle: Handle(handle),
        rates: FxHashMap::default(),
    })
}

/// Multiplies two stacks into a contiguous output. Returns false if cuBLAS is missing, or cannot
/// take their dtype, sizes or strides.
pub(super) fn multiply(gpu: &Gpu, left: &View, right: &View, output: &ViewMut) -> bool {
    assert!(output.layout().is_contiguous());
    try_multiply(gpu, left, right, output).is_some()
}

fn try_multiply(gpu: &Gpu, left: &View, right: &View, output: &ViewMut) -> Option<()> {
    let dtype = output.dtype();
    let tf32 = dtype == DType::F32 && allows_tf32();
    let (data, compute) = match dtype {
        DType::F16 => (Data::CUDA_R_16F, Compute::CUBLAS_COMPUTE_32F),
        DType::BF16 => (Data::CUDA_R_16BF, Compute::CUBLAS_COMPUTE_32F),
        DType::F32 if tf32 => (Data::CUDA_R_32F, Compute::CUBLAS_COMPUTE_32F_FAST_TF32),
        DType::F32 => (Data::CUDA_R_32F, Compute::CUBLAS_COMPUTE_32F),
        DType::F64 => (Data::CUDA_R_64F, Compute::CUBLAS_COMPUTE_64F),
        DType::C64 => (Data::CUDA_C_32F, Compute::CUBLAS_COMPUTE_32F),
        DType::C128 => (Data::CUDA_C_64F, Compute::CUBLAS_COMPUTE_64F),
        _ => return None,
    };
    let a = Operand::of(left)?;
    let b = Operand::of(right)?;
    let count = i32::try_from(output.shape()[0]).ok()?;
    let m = i32::try_from(output.shape()[1]).ok()?;
    let n = i32::try_from(output.shape()[2]).ok()?;
    let k = i32::try_from(left.shape()[2]).ok()?;
    let [one, zero] =
        [1, 0].map(|value| Aligned(Scalar::Int(value).raw(dtype.widened(), "matmul")));
    let one = (&raw const one.0).cast();
    let zero = (&raw const zero.0).cast();
    let algorithm = sys::cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT;

    let mut blas = interrupt::lock_when_free(gpu.blas()?);
    let handle = blas.handle.0;
    let own_stream = gpu.stream.bind();
    // SAFETY: the views have these sizes and strides. The product of the transposes is Bᵀ Aᵀ.
    let gemm = || unsafe {
        let a_start = left.start().raw();
        let b_start = right.start().raw();
        let out = output.start().raw();
        #[rustfmt::skip]
        let status = match count {
            1 => call!(cublas::cublasGemmEx(
                handle, b.operation, a.operation, n, m, k,
                one, b_start, data, b.leading, a_start, data, a.leading,
                zero, out, data, n,
                compute, algorithm,
            )),
            _ => call!(cublas::cublasGemmStridedBatchedEx(
                handle, b.operation, a.operation, n, m, k,
                one, b_start, data, b.leading, b.stride, a_start, data, a.leading, a.stride,
                zero, out, data, n, i64::from(m) * i64::from(n),
                count, compute, algorithm,
            )),
        };
        ffi::ok(status)
    };
    let moved = left.size() + right.size() + output.size();
    let work = output.size() as f64 * f64::from(k) + (MULTIPLICATIONS_PER_ELEMENT * moved) as f64;
    let rate = blas
        .rates
        .entry((dtype, tf32))
        .or_insert_with(Rate::predictable);
    let Some(recording) = gpu.stream.diverted() else {
        return gpu.paced(rate, work, || gpu.with_idle_memory(gemm)).ok();
    };
    // SAFETY: the handle is locked, and goes back to the GPU's own stream before it is let go.
    let set_stream = |stream: CUstream| {
        ffi::ok(unsafe { call!(cublas::cublasSetStream_v2(handle, stream.cast())) })
    };
    let status = set_stream(recording)
        .and_then(|()| gemm())
        .and(set_stream(own_stream));
    // Another kernel would round differently from the one that was traced.
    assert!(
        status.is_ok(),
        "cuBLAS failed while a function of jit was recorded: {status:?}"
    );
    Some(())
}

impl Operand {
    fn of(stack: &View) -> Option<Self> {
        let (&[_, rows, columns], &[between, down, across]) =
            (stack.shape(), &stack.layout().strides[..])
        else {
            unreachable!("a stack has three axes")
        };
        // The leading dimension, if lines of this length are dense and do not overlap.
        let leading = |step: isize, length: usize, line_step: isize, lines: usize| {
            let length = length as isize;
            let is_dense = (step == 1 || length == 1) && (line_step >= length || lines == 1);
            i32::try_from(line_step.max(length))
                .ok()
                .filter(|_| is_dense)
        };
        let (operation, leading) = match leading(across, columns, down, rows) {
            Some(leading) => (Operation::CUBLAS_OP_N, leading),
            None => (
                Operation::CUBLAS_OP_T,
                leading(down, rows, across, columns)?,
            ),
        };
        Some(Self {
            operation,
            leading,
            stride: between as i64,
        })
    }
}
