//! Decomposes a stack of one matrix, by cuSOLVER's dense routines.

use super::matrices::{
    column_major, column_major_copy, failed, lower_triangle, signed_pivots, sizes, transposed,
    upper_triangle,
};
use super::{Outcome, Solver};
use crate::core::backend::Backend;
use crate::core::dtype::DType;
use crate::core::primitive::{Decomposition, Failure};
use crate::core::view::View;
use crate::cuda::Gpu;
use crate::cuda::ffi::{self, Status, call};
use cudarc::cusolver::sys::cublasFillMode_t::CUBLAS_FILL_MODE_LOWER as LOWER;
use cudarc::cusolver::sys::cublasOperation_t::CUBLAS_OP_N as PLAIN;
use cudarc::cusolver::sys::cudaDataType::{self, CUDA_C_64F, CUDA_R_64F};
use cudarc::cusolver::sys::cusolverEigMode_t::CUSOLVER_EIG_MODE_VECTOR as WITH_VECTORS;
use std::ffi::c_void;

struct Session<'a> {
    gpu: &'a Gpu,
    solver: &'a Solver,
    data: cudaDataType,
    /// LAPACK's `info` from the last routine.
    info: View,
}

/// Asks a routine for the sizes of its work areas, then calls it with them.
/// The arguments after `then` are those that the first call does not take.
macro_rules! with_work_areas {
    ($session:ident, $size:ident, $run:ident($($argument:expr),*) $(then $extra:expr)?) => {{
        let handle = $session.solver.handle.0;
        let params = $session.solver.params.0;
        let mut device_bytes = 0;
        let mut host_bytes = 0;
        ffi::ok(call!(cusolver::$size(
            handle, params, $($argument,)* $session.data, &mut device_bytes, &mut host_bytes
        )))?;
        let mut on_device = $session.gpu.allocate(&[device_bytes], DType::U8);
        let mut on_host = vec![0u8; host_bytes];
        ffi::ok(call!(cusolver::$run(
            handle, params, $($argument,)* $($extra,)? $session.data,
            writable(&mut on_device), device_bytes, on_host.as_mut_ptr().cast(), host_bytes,
            writable(&mut $session.info)
        )))?;
        // The routine may use the host's area until it ends, so no interrupt may end this wait.
        $crate::core::interrupt::Owner::Nobody.run(|| $session.gpu.wait(None));
    }};
}

/// The start of a view that has just been made, for a routine to write.
///
/// # Safety
/// The pointer must not outlive the view.
pub(super) unsafe fn writable<T>(view: &mut View) -> *mut T {
    // SAFETY: as the caller promises.
    unsafe { view.as_mut().start().raw() }
}

pub(super) fn decompose(
    gpu: &Gpu,
    solver: &Solver,
    inputs: &[View],
    kind: Decomposition,
) -> Outcome {
    let matrix = &inputs[0];
    let mut session = Session {
        gpu,
        solver,
        data: if matrix.dtype() == DType::C128 {
            CUDA_C_64F
        } else {
            CUDA_R_64F
        },
        info: gpu.allocate(&[1], DType::I32),
    };
    match kind {
        Decomposition::Solve => session.solve(matrix, &inputs[1]),
        Decomposition::Pivots => {
            let (factors, swaps) = session.factor(matrix)?;
            Ok(Ok(vec![signed_pivots(
                gpu,
                &factors,
                &swaps,
                &session.info,
            )]))
        }
        Decomposition::Cholesky => session.cholesky(matrix),
        Decomposition::Qr => session.qr(matrix),
        Decomposition::Svd { full } => session.svd(matrix, full),
        Decomposition::Eigh => session.eigh(matrix),
        Decomposition::Eig => unreachable!("the CPU does this"),
    }
}

impl Session<'_> {
    /// The results, unless the last routine reported a failure.
    fn unless(&self, failure: Failure, results: Vec<View>) -> Outcome {
        Ok(if self.has_failed() {
            Err(failure)
        } else {
            Ok(results)
        })
    }

    fn has_failed(&self) -> bool {
        !failed(self.gpu, &self.info).is_empty()
    }

    /// The LU factors, and the rows that were swapped.
    fn factor(&mut self, matrix: &View) -> Result<(View, View), Status> {
        let [_, rows, _] = sizes(matrix);
        let mut factors = column_major_copy(self.gpu, matrix);
        let mut swaps = self.gpu.allocate(&[1, rows], DType::I64);
        let n = rows as i64;
        // SAFETY: the views are new, with the sizes and dtypes that the routine states.
        unsafe {
            let a = writable::<c_void>(&mut factors);
            with_work_areas!(
                self,
                cusolverDnXgetrf_bufferSize,
                cusolverDnXgetrf(n, n, self.data, a, n) then writable(&mut swaps)
            );
        }
        Ok((factors, swaps))
    }

    fn solve(&mut self, matrix: &View, sides: &View) -> Outcome {
        let (factors, swaps) = self.factor(matrix)?;
        if self.has_failed() {
            return Ok(Err(Failure::Singular));
        }
        let mut solution = column_major_copy(self.gpu, sides);
        let [_, n, columns] = sizes(sides).map(|size| size as i64);
        // SAFETY: the views are new, with the sizes and dtypes that the routine states.
        #[rustfmt::skip]
        ffi::ok(unsafe {
            call!(cusolver::cusolverDnXgetrs(
                self.solver.handle.0, self.solver.params.0, PLAIN, n, columns,
                self.data, factors.start().raw(), n, swaps.start().raw(),
                self.data, writable(&mut solution), n,
                writable(&mut self.info),
            ))
        })?;
        self.unless(Failure::Singular, vec![solution])
    }

    fn cholesky(&mut self, matrix: &View) -> Outcome {
        let mut factor = column_major_copy(self.gpu, matrix);
        let n = matrix.shape()[1] as i64;
        // SAFETY: the view is new, with the size and dtype that the routine states.
        unsafe {
            let a = writable::<c_void>(&mut factor);
            with_work_areas!(
                self,
                cusolverDnXpotrf_bufferSize,
                cusolverDnXpotrf(LOWER, n, self.data, a, n)
            );
        }
        let lower = lower_triangle(self.gpu, &factor);
        self.unless(Failure::NotPositiveDefinite, vec![lower])
    }

    fn qr(&mut self, matrix: &View) -> Outcome {
        let [_, rows, columns] = sizes(matrix);
        let k = rows.min(columns);
        let mut packed = column_major_copy(self.gpu, matrix);
        let mut scales = self.gpu.allocate(&[k], matrix.dtype());
        let [m, n] = [rows as i64, columns as i64];
        // SAFETY: the views are new, with the sizes and dtypes that the routine states.
        unsafe {
            let a = writable::<c_void>(&mut packed);
            let tau = writable::<c_void>(&mut scales);
            with_work_areas!(
                self,
                cusolverDnXgeqrf_bufferSize,
                cusolverDnXgeqrf(m, n, self.data, a, m, self.data, tau)
            );
        }
        let r = upper_triangle(self.gpu, &packed.narrowed(1, 0, k));
        let q = self.form_q(&packed.narrowed(2, 0, k), &scales)?;
        self.unless(Failure::NoConvergence, vec![q, r])
    }

    /// The product of the reflections that `geqrf` leaves below the diagonal.
    fn form_q(&mut self, reflections: &View, scales: &View) -> Result<View, Status> {
        let mut q = column_major_copy(self.gpu, reflections);
        let [_, m, k] = sizes(reflections)
            .map(|size| i32::try_from(size).expect("qr: cuSOLVER takes at most 2^31 rows"));
        let handle = self.solver.handle.0;
        macro_rules! form {
            ($size:ident, $run:ident) => {{
                let a = writable(&mut q);
                let tau = scales.start().raw();
                let mut length = 0;
                ffi::ok(call!(cusolver::$size(
                    handle,
                    m,
                    k,
                    k,
                    a,
                    m,
                    tau,
                    &mut length
                )))?;
                let mut work = self.gpu.allocate(&[length as usize], scales.dtype());
                let work = writable(&mut work);
                let info = writable(&mut self.info);
                ffi::ok(call!(cusolver::$run(
                    handle, m, k, k, a, m, tau, work, length, info
                )))?;
            }};
        }
        // SAFETY: the views are new, with the sizes and dtypes that the routine states.
        unsafe {
            match self.data {
                CUDA_R_64F => form!(cusolverDnDorgqr_bufferSize, cusolverDnDorgqr),
                _ => form!(cusolverDnZungqr_bufferSize, cusolverDnZungqr),
            }
        }
        Ok(q)
    }

    fn svd(&mut self, matrix: &View, full: bool) -> Outcome {
        let [_, rows, columns] = sizes(matrix);
        if rows < columns {
            // cuSOLVER takes only tall matrices.
            let swap_sides = |parts: Vec<View>| {
                vec![
                    transposed(&parts[2]),
                    parts[1].clone(),
                    transposed(&parts[0]),
                ]
            };
            return Ok(self.svd(&transposed(matrix), full)?.map(swap_sides));
        }
        let dtype = matrix.dtype();
        let mut copy = column_major_copy(self.gpu, matrix);
        let mut left = column_major(
            self.gpu,
            [1, rows, if full { rows } else { columns }],
            dtype,
        );
        let mut values = self.gpu.allocate(&[1, columns], DType::F64);
        let mut right = column_major(self.gpu, [1, columns, columns], dtype);
        let job = if full { b'A' } else { b'S' } as i8;
        let [m, n] = [rows as i64, columns as i64];
        let data = self.data;
        // SAFETY: the views are new, with the sizes and dtypes that the routine states.
        unsafe {
            let [a, u, s, vh] = [&mut copy, &mut left, &mut values, &mut right]
                .map(|view| writable::<c_void>(view));
            with_work_areas!(
                self,
                cusolverDnXgesvd_bufferSize,
                cusolverDnXgesvd(
                    job, job, m, n, data, a, m, CUDA_R_64F, s, data, u, m, data, vh, n
                )
            );
        }
        self.unless(Failure::NoConvergence, vec![left, values, right])
    }

    fn eigh(&mut self, matrix: &View) -> Outcome {
        let [_, rows, _] = sizes(matrix);
        let mut vectors = column_major_copy(self.gpu, matrix);
        let mut values = self.gpu.allocate(&[1, rows], DType::F64);
        let n = rows as i64;
        // SAFETY: the views are new, with the sizes and dtypes that the routine states.
        unsafe {
            let a = writable::<c_void>(&mut vectors);
            let w = writable::<c_void>(&mut values);
            with_work_areas!(
                self,
                cusolverDnXsyevd_bufferSize,
                cusolverDnXsyevd(WITH_VECTORS, LOWER, n, self.data, a, n, CUDA_R_64F, w)
            );
        }
        self.unless(Failure::NoConvergence, vec![values, vectors])
    }
}
