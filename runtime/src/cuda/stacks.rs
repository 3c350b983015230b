//! Decomposes a stack of small matrices in one call, by cuBLAS's and cuSOLVER's batched routines.

use super::blas::Blas;
use super::solver::{Session, check, pointer};
use crate::memory::Buffer;
use crate::{DType, Device};
use cudarc::cublas::sys as blas;
use cudarc::cusolver::sys::{
    self, cublasFillMode_t::CUBLAS_FILL_MODE_LOWER as LOWER,
    cusolverEigMode_t::CUSOLVER_EIG_MODE_VECTOR as VECTORS,
};
use std::sync::MutexGuard;

/// The libraries, locked for `count` column-major matrices of `m` by `n`, in `F64` or `C128`.
///
/// A `list` is of the matrices' addresses, and `infos` gets LAPACK's `info` for each matrix, as `I32`.
/// Safety, for each method: addresses must be of device memory with the sizes that the routine states.
pub(crate) struct Stack<'a> {
    solver: sys::cusolverDnHandle_t,
    blas: MutexGuard<'a, Blas>,
    device: Device,
    is_real: bool,
    count: i32,
    m: i32,
    n: i32,
}

impl Session {
    /// Whether cuBLAS starts too.
    pub fn takes_stacks(&self) -> bool {
        self.gpu.blas().is_some()
    }

    pub fn stack(&self, dtype: DType, shape: &[usize]) -> Stack<'_> {
        let [count, m, n] = std::array::from_fn(|axis| {
            i32::try_from(shape[axis]).expect("a stack is cut into small parts")
        });
        let (blas, device) = (
            self.gpu.blas().expect("the caller checked for cuBLAS"),
            self.gpu.device(),
        );
        Stack {
            solver: self.handle(),
            blas,
            device,
            is_real: dtype == DType::F64,
            count,
            m,
            n,
        }
    }
}

/// Calls the real or the complex form of a routine.
macro_rules! call {
    ($stack:ident, $real:path | $complex:path, $($argument:expr),*) => {
        // SAFETY: as the method's caller promises.
        unsafe { if $stack.is_real { $real($($argument),*) } else { $complex($($argument),*) } }
    };
}

/// Gives one of Jacobi's iterations its default settings and the work area that it asks for, and calls it.
macro_rules! jacobi {
    ($stack:ident, $infos:ident, $create:ident, $destroy:ident, $real_size:ident | $complex_size:ident,
     $real:ident | $complex:ident, ($($argument:expr),*)) => {
        let (Stack { solver, device, count, .. }, mut settings, mut length) = ($stack, std::ptr::null_mut(), 0);
        // SAFETY: the pointer is to a live local.
        check(unsafe { sys::$create(&mut settings) });
        let _settings = Finally(|| unsafe { sys::$destroy(settings) });
        check(call!($stack, sys::$real_size | sys::$complex_size, *solver, VECTORS, $($argument,)* &mut length, settings, *count));
        let work = Buffer::new(*device, length as usize * 16);
        check(call!($stack, sys::$real | sys::$complex, *solver, VECTORS, $($argument,)* pointer(work.address), length, pointer($infos), settings, *count));
    };
}

fn check_blas(status: blas::cublasStatus_t) {
    assert!(status.result().is_ok(), "linalg: cuBLAS failed: {status:?}");
}

impl Stack<'_> {
    /// LU factors in place, with `I32` pivots counted from 1.
    pub unsafe fn getrf(&self, list: usize, pivots: usize, infos: usize) {
        let (handle, Self { n, count, .. }) = (self.blas.handle(), self);
        check_blas(call!(
            self,
            blas::cublasDgetrfBatched | blas::cublasZgetrfBatched,
            handle,
            *n,
            pointer(list),
            *n,
            pointer(pivots),
            pointer(infos),
            *count
        ));
    }

    pub unsafe fn getrs(&self, columns: i32, lu_list: usize, pivots: usize, b_list: usize) {
        let (handle, Self { n, count, .. }, plain) = (
            self.blas.handle(),
            self,
            blas::cublasOperation_t::CUBLAS_OP_N,
        );
        check_blas(call!(
            self,
            blas::cublasDgetrsBatched | blas::cublasZgetrsBatched,
            handle,
            plain,
            *n,
            columns,
            pointer(lu_list),
            *n,
            pointer(pivots),
            pointer(b_list),
            *n,
            &mut 0,
            *count
        ));
    }

    pub unsafe fn potrf(&self, list: usize, infos: usize) {
        let Self {
            solver, n, count, ..
        } = *self;
        check(call!(
            self,
            sys::cusolverDnDpotrfBatched | sys::cusolverDnZpotrfBatched,
            solver,
            LOWER,
            n,
            pointer(list),
            n,
            pointer(infos),
            count
        ));
    }

    pub unsafe fn geqrf(&self, list: usize, tau_list: usize) {
        let Self { m, n, count, .. } = *self;
        check_blas(call!(
            self,
            blas::cublasDgeqrfBatched | blas::cublasZgeqrfBatched,
            self.blas.handle(),
            m,
            n,
            pointer(list),
            m,
            pointer(tau_list),
            &mut 0,
            count
        ));
    }

    /// Takes at most 32 by 32. The vectors replace the matrices.
    pub unsafe fn syevj(&self, a: usize, values: usize, infos: usize) {
        jacobi! {
            self, infos, cusolverDnCreateSyevjInfo, cusolverDnDestroySyevjInfo,
            cusolverDnDsyevjBatched_bufferSize | cusolverDnZheevjBatched_bufferSize,
            cusolverDnDsyevjBatched | cusolverDnZheevjBatched,
            (LOWER, self.n, pointer(a), self.n, pointer(values))
        }
    }

    /// Takes at most 32 by 32. U and V are square.
    pub unsafe fn gesvdj(&self, a: usize, [s, u, v]: [usize; 3], infos: usize) {
        let Self { m, n, .. } = *self;
        jacobi! {
            self, infos, cusolverDnCreateGesvdjInfo, cusolverDnDestroyGesvdjInfo,
            cusolverDnDgesvdjBatched_bufferSize | cusolverDnZgesvdjBatched_bufferSize,
            cusolverDnDgesvdjBatched | cusolverDnZgesvdjBatched,
            (m, n, pointer(a), m, pointer(s), pointer(u), m, pointer(v), n)
        }
    }
}

/// Frees a routine's settings, after a panic too.
struct Finally<F: FnMut() -> sys::cusolverStatus_t>(F);

impl<F: FnMut() -> sys::cusolverStatus_t> Drop for Finally<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
