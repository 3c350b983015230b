//! Decompositions of many small matrices at once on a GPU. As in `gpu`, they go in and out transposed.

use super::gpu::signed_pivots;
use super::{Decomposition, Failure, identity};
use crate::cuda::stacks::Stack;
use crate::{Array, DType, activity, s, where_};

/// How many matrices of these stacks one call should take. For 1, each is better done by itself.
pub(super) fn batch_size(kind: Decomposition, inputs: &[Array]) -> usize {
    let (count, side) = (
        inputs[0].len(),
        inputs[0].dims()[1].max(inputs[0].dims()[2]),
    );
    let is_lu_like = matches!(
        kind,
        Decomposition::Solve | Decomposition::Pivots | Decomposition::Cholesky
    );
    // The batched routines give a matrix few threads, so larger matrices need more company.
    if side > if is_lu_like { 256 } else { 32 } || count < 2 + side / 16 {
        return 1;
    }
    // They count elements in 32 bits, and matrices in 16.
    let largest = inputs
        .iter()
        .map(|input| input.size() / count)
        .fold(side * side, usize::max);
    ((1 << 26) / largest).clamp(1, u16::MAX.into())
}

/// Decomposes a stack of `F64` or `C128`. `inputs` also has the right sides for `Solve`.
pub(super) fn decompose(
    stack: &Stack,
    kind: Decomposition,
    inputs: &[Array],
) -> Result<Vec<Array>, Failure> {
    let (a, device) = (&inputs[0], inputs[0].device());
    let (count, m, n) = (a.dims()[0], a.dims()[1], a.dims()[2]);
    let k = m.min(n);
    let fresh = |shape: &[usize], dtype: DType| {
        Array::uninitialised(&[&[count], shape].concat(), dtype, device)
    };
    let list = |of: &Array| {
        (Array::positions(&[count], device) * (of.nbytes() / count) + of.address()).contiguous()
    };
    let call = |routine: &dyn Fn()| {
        activity::launch(device, &|| kind.name().into(), 2 * a.nbytes(), routine)
    };
    let (work, infos) = (a.matrix_transpose().copy(), fresh(&[], DType::I32));
    let unless = |failure: Failure| {
        if infos.any().item() {
            Err(failure)
        } else {
            Ok(())
        }
    };
    // SAFETY, for each call: the arrays are new, and have the sizes and dtypes that the routine states.
    Ok(match kind {
        Decomposition::Solve | Decomposition::Pivots => {
            let (matrices, swaps) = (list(&work), fresh(&[n], DType::I32));
            call(&|| unsafe { stack.getrf(matrices.address(), swaps.address(), infos.address()) });
            if kind == Decomposition::Pivots {
                return Ok(vec![where_(
                    infos.eq(0).expand_dims(1),
                    signed_pivots(&work, &swaps),
                    0,
                )]);
            }
            let x = inputs[1].matrix_transpose().copy();
            let (sides, columns) = (list(&x), x.dims()[1] as i32);
            call(&|| unsafe {
                stack.getrs(
                    columns,
                    matrices.address(),
                    swaps.address(),
                    sides.address(),
                )
            });
            unless(Failure::Singular)?;
            vec![x.matrix_transpose()]
        }
        Decomposition::Cholesky => {
            let matrices = list(&work);
            call(&|| unsafe { stack.potrf(matrices.address(), infos.address()) });
            unless(Failure::NotPositiveDefinite)?;
            vec![work.matrix_transpose().tril(0)]
        }
        Decomposition::Qr => {
            let tau = fresh(&[k], a.dtype());
            let (matrices, taus) = (list(&work), list(&tau));
            call(&|| unsafe { stack.geqrf(matrices.address(), taus.address()) });
            let packed = work.matrix_transpose();
            vec![
                orthonormal(&packed, &tau),
                packed.slice(s![.., ..k]).triu(0),
            ]
        }
        Decomposition::Svd { full } => {
            let (s, u, v) = (
                fresh(&[k], DType::F64),
                fresh(&[m, m], a.dtype()),
                fresh(&[n, n], a.dtype()),
            );
            call(&|| unsafe {
                stack.gesvdj(
                    work.address(),
                    [&s, &u, &v].map(Array::address),
                    infos.address(),
                )
            });
            unless(Failure::NoConvergence)?;
            let kept = |vectors: Array| {
                if full {
                    vectors
                } else {
                    vectors.slice(s![.., ..k])
                }
            };
            vec![kept(u).matrix_transpose(), s, kept(v).conj()]
        }
        Decomposition::Eigh => {
            let values = fresh(&[n], DType::F64);
            call(&|| unsafe { stack.syevj(work.address(), values.address(), infos.address()) });
            unless(Failure::NoConvergence)?;
            vec![values, work.matrix_transpose()]
        }
    })
}

/// The Q of each matrix, from the reflections that `geqrf` leaves below the diagonal. No batched routine makes it.
fn orthonormal(packed: &Array, tau: &Array) -> Array {
    let (m, k) = (packed.dims()[1], tau.dims()[1]);
    let start = identity(&[m, k], packed.dtype(), packed.device());
    let normals = packed.slice(s![.., .., ..k]).tril(-1) + &start;
    (0..k).rev().fold(start, |q, j| {
        let normal = normals.along(2, j..j + 1);
        let overlap = (normal.conj() * &q).sum_axis(1) * tau.along(1, j..j + 1);
        (q - normal * overlap.expand_dims(1)).eval().clone()
    })
}
