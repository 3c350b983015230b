//! Matrix products by cuBLAS.

use super::{Gpu, Handle};
use crate::backend::Matmul;
use crate::discovery::libraries::CUBLAS;
use crate::{DType, Scalar, lock};
use cudarc::cublas::sys::{
    self, cublasComputeType_t as Compute, cublasOperation_t as Operation, cudaDataType as Data,
};
use std::sync::MutexGuard;

pub(super) struct Blas(Handle<sys::cublasContext>);

impl Blas {
    pub fn handle(&self) -> sys::cublasHandle_t {
        self.0.0
    }
}

impl Gpu {
    pub(super) fn blas(&self) -> Option<MutexGuard<'_, Blas>> {
        let start = || {
            self.optional(&CUBLAS, "matrix products use a slower kernel", || {
                self.start_blas()
            })
        };
        let blas = lock(self.blas.get_or_init(start).as_ref()?);
        self.bind();
        Some(blas)
    }

    /// Returns false if cuBLAS is missing, or cannot take the job's dtype, sizes or strides.
    pub(super) fn blas_matmul(&self, job: &Matmul) -> bool {
        self.try_matmul(job).is_some()
    }

    fn try_matmul(&self, job: &Matmul) -> Option<()> {
        // These compute types keep full precision: no TF32.
        let (data, compute) = match job.dtype {
            DType::F32 => (Data::CUDA_R_32F, Compute::CUBLAS_COMPUTE_32F),
            DType::F64 => (Data::CUDA_R_64F, Compute::CUBLAS_COMPUTE_64F),
            DType::C64 => (Data::CUDA_C_32F, Compute::CUBLAS_COMPUTE_32F),
            DType::C128 => (Data::CUDA_C_64F, Compute::CUBLAS_COMPUTE_64F),
            _ => return None,
        };
        let int = |size: usize| i32::try_from(size).ok();
        let [m, k, n] = job.sizes;
        // cuBLAS is column-major, so it sees each matrix transposed, and computes Bᵀ Aᵀ.
        let form = |[_, row, column]: [usize; 3], rows: usize, columns: usize| match () {
            _ if (column == 1 || columns == 1) && (row >= columns || rows == 1) => {
                Some((Operation::CUBLAS_OP_N, int(row.max(columns))?))
            }
            _ if (row == 1 || rows == 1) && (column >= rows || columns == 1) => {
                Some((Operation::CUBLAS_OP_T, int(column.max(rows))?))
            }
            _ => None,
        };
        let ((a_op, a_lead), (b_op, b_lead)) = (form(job.a.1, m, k)?, form(job.b.1, k, n)?);
        let (m, k, n, batch) = (int(m)?, int(k)?, int(n)?, int(job.batch)?);
        let blas = self.blas()?;

        let [one, zero] = [1, 0].map(|value| Aligned(Scalar::Int(value).raw(job.dtype, "matmul")));
        let (one, zero) = ((&raw const one.0).cast(), (&raw const zero.0).cast());
        let (a, b, out, algorithm) = (
            job.a.0 as *const _,
            job.b.0 as *const _,
            job.output as *mut _,
            sys::cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT,
        );
        // SAFETY: the job's buffers are alive and have these sizes and strides.
        let status = unsafe {
            match batch {
                1 => sys::cublasGemmEx(
                    blas.0.0, b_op, a_op, n, m, k, one, b, data, b_lead, a, data, a_lead, zero,
                    out, data, n, compute, algorithm,
                ),
                _ => sys::cublasGemmStridedBatchedEx(
                    blas.0.0,
                    b_op,
                    a_op,
                    n,
                    m,
                    k,
                    one,
                    b,
                    data,
                    b_lead,
                    job.b.1[0] as i64,
                    a,
                    data,
                    a_lead,
                    job.a.1[0] as i64,
                    zero,
                    out,
                    data,
                    n,
                    i64::from(m) * i64::from(n),
                    batch,
                    compute,
                    algorithm,
                ),
            }
        };
        status.result().ok()
    }

    fn start_blas(&self) -> Result<Blas, String> {
        let mut handle = std::ptr::null_mut();
        // SAFETY: the pointer is to a live local, and the stream is never destroyed.
        let started = unsafe {
            sys::cublasCreate_v2(&mut handle)
                .result()
                .and_then(|()| sys::cublasSetStream_v2(handle, self.bind().cast()).result())
        };
        started
            .map(|()| Blas(Handle(handle)))
            .map_err(|error| format!("cuBLAS does not start ({:?})", error.0))
    }
}

/// cuBLAS reads a complex scalar with one 16-byte load.
#[repr(align(16))]
struct Aligned(crate::scalar::Raw);
