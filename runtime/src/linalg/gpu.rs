//! Matrix decompositions on a GPU. cuSOLVER is column-major, so matrices go in and out transposed.

use super::{Decomposition, Failure};
use crate::cuda::solver::Session;
use crate::{Array, DType, activity, s, where_};

/// Decomposes one matrix of `F64` or `C128`. `inputs` also has the right side for `Solve`.
pub(super) fn decompose(
    solver: &Session,
    kind: Decomposition,
    inputs: &[Array],
) -> Result<Vec<Array>, Failure> {
    let (a, device) = (&inputs[0], inputs[0].device());
    let (m, n) = (a.dims()[0], a.dims()[1]);
    if matches!(kind, Decomposition::Svd { .. }) && m < n {
        // cuSOLVER takes only tall matrices.
        let parts = decompose(solver, kind, &[a.t()])?;
        return Ok(vec![parts[2].t(), parts[1].clone(), parts[0].t()]);
    }
    let (k, rows, columns) = (m.min(n), m as i64, n as i64);
    let fresh = |shape: &[usize], dtype: DType| Array::uninitialised(shape, dtype, device);
    let call = |failure: Failure, routine: &dyn Fn() -> i32| {
        if activity::launch(device, &|| kind.name().into(), 2 * a.nbytes(), routine) == 0 {
            Ok(())
        } else {
            Err(failure)
        }
    };
    let work = a.t().copy();
    // SAFETY, for each call: the arrays are new, and have the sizes and dtypes that the routine states.
    Ok(match kind {
        Decomposition::Solve | Decomposition::Pivots => {
            let swaps = fresh(&[n], DType::I64);
            let factored = call(Failure::Singular, &|| unsafe {
                solver.getrf(rows, work.address(), swaps.address())
            });
            if kind == Decomposition::Pivots {
                return Ok(vec![signed_pivots(&work, &swaps)]);
            }
            factored?;
            let x = inputs[1].t().copy();
            call(Failure::Singular, &|| unsafe {
                solver.getrs(
                    rows,
                    x.len() as i64,
                    work.address(),
                    swaps.address(),
                    x.address(),
                )
            })?;
            vec![x.t()]
        }
        Decomposition::Cholesky => {
            call(Failure::NotPositiveDefinite, &|| unsafe {
                solver.potrf(rows, work.address())
            })?;
            vec![work.t().tril(0)]
        }
        Decomposition::Qr => {
            let tau = fresh(&[k], a.dtype());
            call(Failure::NoConvergence, &|| unsafe {
                solver.geqrf(rows, columns, work.address(), tau.address())
            })?;
            let (q, rows) = (
                work.slice(s![..k]).copy(),
                i32::try_from(m).expect("qr: cuSOLVER takes at most 2^31 rows"),
            );
            call(Failure::NoConvergence, &|| unsafe {
                solver.orgqr(rows, k as i32, q.address(), tau.address())
            })?;
            vec![q.t(), work.t().slice(s![..k]).triu(0)]
        }
        Decomposition::Svd { full } => {
            let (u, s, vh) = (
                fresh(&[if full { m } else { n }, m], a.dtype()),
                fresh(&[n], DType::F64),
                fresh(&[n, n], a.dtype()),
            );
            call(Failure::NoConvergence, &|| unsafe {
                solver.gesvd(
                    full,
                    rows,
                    columns,
                    work.address(),
                    [&s, &u, &vh].map(Array::address),
                )
            })?;
            vec![u.t(), s, vh.t()]
        }
        Decomposition::Eigh => {
            let values = fresh(&[n], DType::F64);
            call(Failure::NoConvergence, &|| unsafe {
                solver.syevd(rows, work.address(), values.address())
            })?;
            vec![values, work.t()]
        }
    })
}

/// The diagonal of LU factors, negated where a row was swapped. `swaps` counts rows from 1.
pub(super) fn signed_pivots(lu: &Array, swaps: &Array) -> Array {
    where_(
        swaps.eq(swaps.index_along(swaps.ndim() - 1) + 1),
        lu.diagonal(),
        -lu.diagonal(),
    )
}
