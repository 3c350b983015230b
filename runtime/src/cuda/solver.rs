//! cuSOLVER's dense decompositions, on column-major matrices of `F64` or `C128`.

use super::{Gpu, Handle};
use crate::discovery::libraries::CUSOLVER;
use crate::memory::Buffer;
use crate::{DType, lock};
use cudarc::cusolver::sys::{
    self, cublasFillMode_t::CUBLAS_FILL_MODE_LOWER as LOWER, cudaDataType as Data,
    cusolverStatus_t as Status,
};
use std::ffi::c_void;
use std::sync::MutexGuard;

pub(crate) struct Solver {
    handle: Handle<sys::cusolverDnContext>,
    params: Handle<sys::cusolverDnParams>,
}

/// The solver, locked for one decomposition. Each method returns LAPACK's `info`, which is 0 on success.
///
/// Safety, for each method: addresses must be of device memory with the sizes that LAPACK's routine states.
pub(crate) struct Session {
    pub(super) gpu: &'static Gpu,
    solver: MutexGuard<'static, Solver>,
    data: Data,
}

impl Gpu {
    pub fn solver(&'static self, dtype: DType) -> Option<Session> {
        let start = || {
            let (mut handle, mut params) = (std::ptr::null_mut(), std::ptr::null_mut());
            // SAFETY: the pointers are to live locals, and the stream is never destroyed.
            let started = unsafe {
                sys::cusolverDnCreate(&mut handle) == Status::CUSOLVER_STATUS_SUCCESS
                    && sys::cusolverDnSetStream(handle, self.bind().cast())
                        == Status::CUSOLVER_STATUS_SUCCESS
                    && sys::cusolverDnCreateParams(&mut params) == Status::CUSOLVER_STATUS_SUCCESS
            };
            started
                .then_some(Solver {
                    handle: Handle(handle),
                    params: Handle(params),
                })
                .ok_or("cuSOLVER does not start".to_owned())
        };
        let solver = lock(
            self.solver
                .get_or_init(|| self.optional(&CUSOLVER, "linear algebra runs on the CPU", start))
                .as_ref()?,
        );
        self.bind();
        Some(Session {
            gpu: self,
            solver,
            data: if dtype == DType::C128 {
                Data::CUDA_C_64F
            } else {
                Data::CUDA_R_64F
            },
        })
    }
}

pub(super) fn check(status: Status) {
    assert!(
        status == Status::CUSOLVER_STATUS_SUCCESS,
        "linalg: cuSOLVER failed: {status:?}"
    );
}

pub(super) fn pointer<T>(address: usize) -> *mut T {
    address as *mut T
}

/// Asks a routine for the sizes of its work areas, then calls it with them.
macro_rules! call {
    ($session:ident, $size:ident, $run:ident($($argument:expr),*) $(, then $extra:expr)?) => {{
        let (handle, params) = ($session.solver.handle.0, $session.solver.params.0);
        let (mut on_device, mut on_host) = (0, 0);
        // SAFETY: as the method's caller promises, with work areas of the sizes asked for.
        check(unsafe { sys::$size(handle, params, $($argument,)* $session.data, &mut on_device, &mut on_host) });
        let (work, mut host) = (Buffer::new($session.gpu.device(), on_device), vec![0u8; on_host]);
        $session.info(|info| unsafe {
            sys::$run(handle, params, $($argument,)* $($extra,)? $session.data, pointer(work.address), on_device, host.as_mut_ptr().cast(), on_host, info)
        })
    }};
}

impl Session {
    pub(super) fn handle(&self) -> sys::cusolverDnHandle_t {
        self.solver.handle.0
    }

    fn info(&self, run: impl FnOnce(*mut i32) -> Status) -> i32 {
        let (slot, mut info) = (Buffer::new(self.gpu.device(), 4), 0i32);
        check(run(pointer(slot.address)));
        // SAFETY: both places hold one `i32`.
        unsafe { self.gpu.download(slot.address, &raw mut info as usize, 4) };
        info
    }

    /// LU factors in place, with `I64` pivots counted from 1.
    pub unsafe fn getrf(&self, n: i64, a: usize, pivots: usize) -> i32 {
        call!(self, cusolverDnXgetrf_bufferSize, cusolverDnXgetrf(n, n, self.data, pointer::<c_void>(a), n), then pointer(pivots))
    }

    pub unsafe fn getrs(&self, n: i64, columns: i64, lu: usize, pivots: usize, b: usize) -> i32 {
        let (Solver { handle, params }, plain) =
            (&*self.solver, sys::cublasOperation_t::CUBLAS_OP_N);
        // SAFETY: as the caller promises.
        self.info(|info| unsafe {
            sys::cusolverDnXgetrs(
                handle.0,
                params.0,
                plain,
                n,
                columns,
                self.data,
                pointer(lu),
                n,
                pointer(pivots),
                self.data,
                pointer(b),
                n,
                info,
            )
        })
    }

    pub unsafe fn potrf(&self, n: i64, a: usize) -> i32 {
        call!(
            self,
            cusolverDnXpotrf_bufferSize,
            cusolverDnXpotrf(LOWER, n, self.data, pointer::<c_void>(a), n)
        )
    }

    pub unsafe fn geqrf(&self, m: i64, n: i64, a: usize, tau: usize) -> i32 {
        call!(
            self,
            cusolverDnXgeqrf_bufferSize,
            cusolverDnXgeqrf(
                m,
                n,
                self.data,
                pointer::<c_void>(a),
                m,
                self.data,
                pointer::<c_void>(tau)
            )
        )
    }

    /// Turns the first `k` columns of `geqrf`'s output into Q.
    pub unsafe fn orgqr(&self, m: i32, k: i32, a: usize, tau: usize) -> i32 {
        let (handle, is_real, mut length) =
            (self.solver.handle.0, self.data == Data::CUDA_R_64F, 0);
        // SAFETY: as the caller promises, with a work area of the length asked for.
        unsafe {
            check(match is_real {
                true => sys::cusolverDnDorgqr_bufferSize(
                    handle,
                    m,
                    k,
                    k,
                    pointer(a),
                    m,
                    pointer(tau),
                    &mut length,
                ),
                false => sys::cusolverDnZungqr_bufferSize(
                    handle,
                    m,
                    k,
                    k,
                    pointer(a),
                    m,
                    pointer(tau),
                    &mut length,
                ),
            });
            let work = Buffer::new(self.gpu.device(), length as usize * 16);
            self.info(|info| match is_real {
                true => sys::cusolverDnDorgqr(
                    handle,
                    m,
                    k,
                    k,
                    pointer(a),
                    m,
                    pointer(tau),
                    pointer(work.address),
                    length,
                    info,
                ),
                false => sys::cusolverDnZungqr(
                    handle,
                    m,
                    k,
                    k,
                    pointer(a),
                    m,
                    pointer(tau),
                    pointer(work.address),
                    length,
                    info,
                ),
            })
        }
    }

    pub unsafe fn syevd(&self, n: i64, a: usize, values: usize) -> i32 {
        let vectors = sys::cusolverEigMode_t::CUSOLVER_EIG_MODE_VECTOR;
        call!(
            self,
            cusolverDnXsyevd_bufferSize,
            cusolverDnXsyevd(
                vectors,
                LOWER,
                n,
                self.data,
                pointer::<c_void>(a),
                n,
                Data::CUDA_R_64F,
                pointer::<c_void>(values)
            )
        )
    }

    /// Needs `m >= n`. `out` is S, U and Vᴴ.
    pub unsafe fn gesvd(&self, full: bool, m: i64, n: i64, a: usize, out: [usize; 3]) -> i32 {
        let (job, [s, u, vh], data) = (
            if full { b'A' } else { b'S' } as i8,
            out.map(pointer::<c_void>),
            self.data,
        );
        call!(
            self,
            cusolverDnXgesvd_bufferSize,
            cusolverDnXgesvd(
                job,
                job,
                m,
                n,
                data,
                pointer::<c_void>(a),
                m,
                Data::CUDA_R_64F,
                s,
                data,
                u,
                m,
                data,
                vh,
                n
            )
        )
    }
}
