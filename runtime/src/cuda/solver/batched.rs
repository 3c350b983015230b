//! Decomposes many small matrices in one call, by cuBLAS's and cuSOLVER's batched routines.

use super::matrices::{
    adjoint, column_major, column_major_copy, failed, lower_triangle, signed_pivots, sizes,
    upper_triangle,
};
use super::single::writable;
use super::{Outcome, Solver};
use crate::core::backend::Backend;
use crate::core::dtype::DType;
use crate::core::operation::Op;
use crate::core::plan::Plan;
use crate::core::pointer::Pointer;
use crate::core::primitive::{Decomposition, Failure};
use crate::core::view::View;
use crate::core::{compute, interrupt};
use crate::cuda::family::Family;
use crate::cuda::ffi::{self, Status, call};
use crate::cuda::{Gpu, LaunchConfig};
use cudarc::cublas::sys::cublasHandle_t;
use cudarc::cublas::sys::cublasOperation_t::CUBLAS_OP_N as PLAIN;
use cudarc::cusolver::sys::cublasFillMode_t::CUBLAS_FILL_MODE_LOWER as LOWER;
use cudarc::cusolver::sys::cusolverDnHandle_t;
use cudarc::cusolver::sys::cusolverEigMode_t::CUSOLVER_EIG_MODE_VECTOR as WITH_VECTORS;

/// The longest side for the factorisations like LU, and for the others.
const MAX_LU_SIDE: usize = 256;
const MAX_SIDE: usize = 32;
/// The routines give a matrix few threads, so each this many rows need one more matrix for company.
const ROWS_PER_COMPANION: usize = 16;
/// The routines count elements in 32 bits, and matrices in 16.
const MAX_ELEMENTS: usize = 1 << 26;
const MAX_COUNT: usize = u16::MAX as usize;

struct Batch<'a> {
    gpu: &'a Gpu,
    solver: cusolverDnHandle_t,
    blas: cublasHandle_t,
    dtype: DType,
    count: i32,
    m: i32,
    n: i32,
    /// LAPACK's `info` for each matrix, from the last routine.
    infos: View,
}

/// `Args` in `kernels/reflect.cu`.
#[repr(C)]
struct Reflections<'a> {
    packed: Pointer<'a>,
    scales: Pointer<'a>,
    q: Pointer<'a>,
    count: usize,
    rows: usize,
    columns: usize,
}

/// Calls the real or the complex form of a routine.
macro_rules! by_dtype {
    ($batch:ident, $library:ident::$real:ident | $complex:ident ($($argument:expr),* $(,)?)) => {
        ffi::ok(match $batch.dtype {
            DType::F64 => call!($library::$real($($argument),*)),
            _ => call!($library::$complex($($argument),*)),
        })
    };
}

/// Calls one of Jacobi's iterations with its default settings and the work area that it asks for.
macro_rules! jacobi {
    (
        $batch:ident, $create:ident, $destroy:ident,
        $real_size:ident | $complex_size:ident,
        $real:ident | $complex:ident ($($argument:expr),*)
    ) => {{
        let mut settings = std::ptr::null_mut();
        ffi::ok(call!(cusolver::$create(&mut settings)))?;
        let _settings = OnDrop(|| call!(cusolver::$destroy(settings)));
        let mut length = 0;
        by_dtype!($batch, cusolver::$real_size | $complex_size (
            $batch.solver, WITH_VECTORS, $($argument,)* &mut length, settings, $batch.count
        ))?;
        let mut work = $batch.gpu.allocate(&[length as usize], DType::C128);
        by_dtype!($batch, cusolver::$real | $complex (
            $batch.solver, WITH_VECTORS, $($argument,)* writable(&mut work), length,
            writable(&mut $batch.infos), settings, $batch.count
        ))?;
    }};
}

struct OnDrop<F: FnMut() -> Status>(F);

impl<F: FnMut() -> Status> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

/// How many matrices of these stacks one call should take. For 1, each is better done by itself.
pub(super) fn batch_size(stacks: &[View], kind: Decomposition) -> usize {
    use Decomposition::{Cholesky, Pivots, Solve};
    let [count, rows, columns] = sizes(&stacks[0]);
    let side = rows.max(columns);
    let max_side = if matches!(kind, Solve | Pivots | Cholesky) {
        MAX_LU_SIDE
    } else {
        MAX_SIDE
    };
    if side > max_side || count < 2 + side / ROWS_PER_COMPANION {
        return 1;
    }
    let elements_each = stacks.iter().map(|stack| stack.size() / count);
    let largest = elements_each.fold(side * side, usize::max);
    (MAX_ELEMENTS / largest).clamp(1, MAX_COUNT)
}

/// The results for the matrices in `unconverged` are left unspecified.
pub(super) fn decompose(
    gpu: &Gpu,
    solver: &Solver,
    inputs: &[View],
    kind: Decomposition,
    unconverged: &mut Vec<usize>,
) -> Outcome {
    let stack = &inputs[0];
    let blas = interrupt::lock_when_free(gpu.blas().expect("cuBLAS has started"));
    let [count, m, n] = sizes(stack).map(|size| size as i32);
    let mut batch = Batch {
        gpu,
        solver: solver.handle.0,
        blas: blas.handle.0,
        dtype: stack.dtype(),
        count,
        m,
        n,
        infos: gpu.allocate(&stack.shape()[..1], DType::I32),
    };
    let copy = column_major_copy(gpu, stack);
    let results = match kind {
        Decomposition::Solve => return batch.solve(copy, &inputs[1]),
        Decomposition::Cholesky => return batch.cholesky(copy),
        Decomposition::Pivots => batch.pivots(copy)?,
        Decomposition::Qr => batch.qr(copy)?,
        Decomposition::Svd { full } => batch.svd(copy, full)?,
        Decomposition::Eigh => batch.eigh(copy)?,
        Decomposition::Eig => unreachable!("the CPU does this"),
    };
    if kind.spectrum().is_some() {
        *unconverged = failed(gpu, &batch.infos);
    }
    Ok(Ok(results))
}

/// Each method takes a column-major copy of the stack, which it overwrites.
impl Batch<'_> {
    fn unless(&self, failure: Failure, result: View) -> Outcome {
        let has_failed = !failed(self.gpu, &self.infos).is_empty();
        Ok(if has_failed {
            Err(failure)
        } else {
            Ok(vec![result])
        })
    }

    /// The address of each matrix of a new stack, on the GPU.
    ///
    /// # Safety
    /// The list must not be used after the stack is dropped.
    unsafe fn addresses(&self, stack: &mut View) -> View {
        let count = stack.shape()[0];
        let mut plan = Plan::new(&[count]);
        let index = plan.index_along(0);
        let step = plan.number(stack.footprint() / count, DType::I64);
        let offset = plan.apply(Op::Multiply, &[index, step]);
        // SAFETY: as the caller promises.
        let first = plan.number(unsafe { stack.as_mut().start().address() }, DType::I64);
        let address = plan.apply(Op::Add, &[offset, first]);
        compute::evaluate(self.gpu, plan, address)
    }

    /// Makes the LU factors of the matrices in a list, and returns the rows that were swapped.
    ///
    /// # Safety
    /// The list must be of this batch's matrices.
    unsafe fn factor(&mut self, list: &View) -> Result<View, Status> {
        let Self { blas, n, count, .. } = *self;
        let mut swaps = self.gpu.allocate(&[count as usize, n as usize], DType::I32);
        // SAFETY: as the caller promises, and the other views have the sizes that the routine
        // states.
        unsafe {
            by_dtype!(
                self,
                cublas::cublasDgetrfBatched
                    | cublasZgetrfBatched(
                        blas,
                        n,
                        list.start().raw(),
                        n,
                        writable(&mut swaps),
                        writable(&mut self.infos),
                        count
                    )
            )?;
        }
        Ok(swaps)
    }

    fn pivots(&mut self, mut stack: View) -> Result<Vec<View>, Status> {
        // SAFETY: the stack outlives its list.
        let swaps = unsafe { self.factor(&self.addresses(&mut stack))? };
        Ok(vec![signed_pivots(self.gpu, &stack, &swaps, &self.infos)])
    }

    fn solve(&mut self, mut stack: View, sides: &View) -> Outcome {
        let Self { blas, n, count, .. } = *self;
        let columns = sides.shape()[2] as i32;
        let mut solutions = column_major_copy(self.gpu, sides);
        // SAFETY: the stacks outlive their lists, and have the sizes that the routines state.
        unsafe {
            let factors = self.addresses(&mut stack);
            let swaps = self.factor(&factors)?;
            let list = self.addresses(&mut solutions);
            by_dtype!(
                self,
                cublas::cublasDgetrsBatched
                    | cublasZgetrsBatched(
                        blas,
                        PLAIN,
                        n,
                        columns,
                        factors.start().raw(),
                        n,
                        swaps.start().raw(),
                        list.start().raw(),
                        n,
                        &mut 0,
                        count
                    )
            )?;
        }
        self.unless(Failure::Singular, solutions)
    }

    fn cholesky(&mut self, mut stack: View) -> Outcome {
        let Self {
            solver, n, count, ..
        } = *self;
        // SAFETY: the stack outlives its list, and has the sizes that the routine states.
        unsafe {
            let list = self.addresses(&mut stack);
            by_dtype!(
                self,
                cusolver::cusolverDnDpotrfBatched
                    | cusolverDnZpotrfBatched(
                        solver,
                        LOWER,
                        n,
                        list.start().raw(),
                        n,
                        writable(&mut self.infos),
                        count
                    )
            )?;
        }
        self.unless(
            Failure::NotPositiveDefinite,
            lower_triangle(self.gpu, &stack),
        )
    }

    fn qr(&mut self, mut stack: View) -> Result<Vec<View>, Status> {
        const THREADS: usize = 128;
        let [count, rows, columns] = sizes(&stack);
        let k = rows.min(columns);
        let mut scales = self.gpu.allocate(&[count, k], self.dtype);
        // SAFETY: the stacks outlive their lists, and have the sizes that the routine states.
        unsafe {
            let matrices = self.addresses(&mut stack);
            let tau = self.addresses(&mut scales);
            by_dtype!(
                self,
                cublas::cublasDgeqrfBatched
                    | cublasZgeqrfBatched(
                        self.blas,
                        self.m,
                        self.n,
                        matrices.start().raw(),
                        self.m,
                        tau.start().raw(),
                        &mut 0,
                        self.count
                    )
            )?;
        }

        // No batched routine forms Q.
        let mut q = column_major(self.gpu, [count, rows, k], self.dtype);
        let reflections = Reflections {
            packed: stack.start(),
            scales: scales.start(),
            q: q.as_mut().start(),
            count,
            rows,
            columns,
        };
        let kernel = self.gpu.kernel(Family::Reflect, self.dtype, "form_q");
        let config = LaunchConfig::new((count * k).div_ceil(THREADS), THREADS);
        // SAFETY: the views have these sizes, with at most `MAX_SIDE` rows.
        unsafe { kernel.launch_with(config, &reflections) };
        Ok(vec![q, upper_triangle(self.gpu, &stack.narrowed(1, 0, k))])
    }

    fn svd(&mut self, mut stack: View, full: bool) -> Result<Vec<View>, Status> {
        let Self { m, n, .. } = *self;
        let [count, rows, columns] = sizes(&stack);
        let k = rows.min(columns);
        let mut left = column_major(self.gpu, [count, rows, rows], self.dtype);
        let mut values = self.gpu.allocate(&[count, k], DType::F64);
        let mut right = column_major(self.gpu, [count, columns, columns], self.dtype);
        // SAFETY: the views are new, with the sizes and dtypes that the routine states.
        unsafe {
            jacobi!(
                self,
                cusolverDnCreateGesvdjInfo,
                cusolverDnDestroyGesvdjInfo,
                cusolverDnDgesvdjBatched_bufferSize | cusolverDnZgesvdjBatched_bufferSize,
                cusolverDnDgesvdjBatched
                    | cusolverDnZgesvdjBatched(
                        m,
                        n,
                        writable(&mut stack),
                        m,
                        writable(&mut values),
                        writable(&mut left),
                        m,
                        writable(&mut right),
                        n
                    )
            );
        }
        let kept = |vectors: View| {
            if full {
                vectors
            } else {
                vectors.narrowed(2, 0, k)
            }
        };
        Ok(vec![kept(left), values, adjoint(self.gpu, &kept(right))])
    }

    fn eigh(&mut self, mut stack: View) -> Result<Vec<View>, Status> {
        let n = self.n;
        let mut values = self.gpu.allocate(&stack.shape()[..2], DType::F64);
        // SAFETY: the views are new, with the sizes and dtypes that the routine states.
        unsafe {
            jacobi!(
                self,
                cusolverDnCreateSyevjInfo,
                cusolverDnDestroySyevjInfo,
                cusolverDnDsyevjBatched_bufferSize | cusolverDnZheevjBatched_bufferSize,
                cusolverDnDsyevjBatched
                    | cusolverDnZheevjBatched(
                        LOWER,
                        n,
                        writable(&mut stack),
                        n,
                        writable(&mut values)
                    )
            );
        }
        Ok(vec![values, stack])
    }
}
