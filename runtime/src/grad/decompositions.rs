//! The rules of solvers and factorisations.
//!
//! They are written as the literature has them, with conjugate transposes. So the gradients are
//! conjugated on the way in and on the way out.

use super::backward::Step;
use crate::array::{Array, SliceItem::Ellipsis, concat, diagonals, where_, zeros_like};
use crate::core::primitive::Decomposition;
use crate::linalg::{inv, solve};
use crate::s;

#[track_caller]
pub(super) fn pull_back(step: &mut Step, kind: Decomposition, gradients: Vec<Option<Array>>) {
    let mut gradients = gradients
        .into_iter()
        .map(|gradient| gradient.as_ref().map(Array::conjugated));
    let mut next = || gradients.next().flatten();
    let mut only = || next().expect("the only result has a gradient");
    let a = step.input(0);
    let gradient = match kind {
        Decomposition::Solve => {
            let of_sides = solve(adjoint(&a), only());
            step.add(1, of_sides.conjugated());
            if !step.wants(0) {
                return;
            }
            -of_sides.matmul(adjoint(&step.result(0)))
        }
        // They are used only through their product, so each pivot times its gradient is the same.
        Decomposition::Pivots => {
            (only() * step.result(0).conjugated())
                .mean_axis(-1)
                .expand_dims([-2, -1])
                * adjoint(&inv(&a))
        }
        Decomposition::Cholesky => cholesky(&step.result(0), &only()),
        Decomposition::Qr => qr(
            &a,
            [0, 1].map(|result| step.result(result)),
            [next(), next()],
        ),
        Decomposition::Svd { .. } => svd(
            [0, 1, 2].map(|result| step.result(result)),
            [next(), next(), next()],
        ),
        Decomposition::Eig => eig([0, 1].map(|result| step.result(result)), [next(), next()]),
        Decomposition::Eigh => eigh([0, 1].map(|result| step.result(result)), [next(), next()]),
    };
    step.add(0, gradient.conjugated());
}

fn cholesky(lower: &Array, g: &Array) -> Array {
    let inner = adjoint(lower).matmul(g).tril(0);
    let inner = where_(on_diagonal(&inner), &inner * 0.5, &inner);
    let left = solve(adjoint(lower), inner);
    onto_lower_triangle(&over_adjoint(&adjoint(lower), &left))
}

fn qr(a: &Array, [q, r]: [Array; 2], [of_q, of_r]: [Option<Array>; 2]) -> Array {
    let mut of_q = of_q.unwrap_or_else(|| zeros_like(&q));
    let of_r = of_r.unwrap_or_else(|| zeros_like(&r));
    // The columns past a square follow from Q.
    let rank = q.dims()[2];
    let (square, rest) = (s![Ellipsis, ..rank], s![Ellipsis, rank..]);
    of_q += a.slice(rest).matmul(adjoint(&of_r.slice(rest)));
    let inner =
        r.slice(square).matmul(adjoint(&of_r.slice(square).triu(0))) - adjoint(&of_q).matmul(&q);
    let below = inner.tril(-1);
    let mirrored = where_(on_diagonal(&inner), inner.real(), &below + adjoint(&below));
    let of_square = over_adjoint(&r.slice(square), &(of_q + q.matmul(mirrored)));
    concat([of_square, q.matmul(of_r.slice(rest))], -1)
}

#[track_caller]
fn svd([u, s, vh]: [Array; 3], [of_u, of_s, of_vh]: [Option<Array>; 3]) -> Array {
    let rank = s.dims()[1];
    let v = adjoint(&vh);
    let of_v = of_vh.as_ref().map(adjoint);
    for gradient in of_u
        .iter()
        .chain(&of_v)
        .filter(|gradient| gradient.dims()[2] > rank)
    {
        assert!(
            !gradient.slice(s![Ellipsis, rank..]).any().item::<bool>(),
            "svd: the extra singular vectors of a matrix that is not square have no gradient; use svd_reduced"
        );
    }
    let reduced = |vectors: &Array| vectors.slice(s![Ellipsis, ..rank]);
    let (u, v) = (reduced(&u), reduced(&v));
    let (across, down) = (s.expand_dims(-2), s.expand_dims(-1));
    let mut total =
        (&u * of_s.unwrap_or_else(|| zeros_like(&s)).expand_dims(-2)).matmul(adjoint(&v));
    // The same formula serves for both sides, each as the adjoint of the other.
    let through = |own: &Array, gradient: &Array, other: &Array, has_phase: bool| {
        let within = adjoint(own).matmul(reduced(gradient));
        let skew = &within - adjoint(&within);
        let is_diagonal = on_diagonal(&skew);
        let mut turning = where_(
            &is_diagonal,
            0,
            &skew * &across / where_(&is_diagonal, 1, across.square() - down.square()),
        );
        if has_phase {
            turning = where_(is_diagonal, skew / (2 * &across), turning);
        }
        let mut change = own.matmul(turning);
        if own.dims()[1] > rank {
            change += (reduced(gradient) - own.matmul(within)) / &across;
        }
        change.matmul(adjoint(other))
    };
    if let Some(of_u) = of_u {
        total += through(&u, &of_u, &v, !u.is_real());
    }
    if let Some(of_v) = of_v {
        total += adjoint(&through(&v, &of_v, &u, false));
    }
    total
}

fn eigh([values, vectors]: [Array; 2], [of_values, of_vectors]: [Option<Array>; 2]) -> Array {
    let mut left = &vectors
        * of_values
            .unwrap_or_else(|| zeros_like(&values))
            .expand_dims(-2);
    if let Some(of_vectors) = of_vectors {
        let is_diagonal = on_diagonal(&vectors);
        let gaps = where_(
            &is_diagonal,
            1,
            values.expand_dims(-2) - values.expand_dims(-1),
        );
        left += vectors.matmul(where_(
            is_diagonal,
            0,
            adjoint(&vectors).matmul(of_vectors) / gaps,
        ));
    }
    onto_lower_triangle(&left.matmul(adjoint(&vectors)))
}

/// The vectors are scaled afterwards, so nothing that follows depends on their lengths or phases.
fn eig([values, vectors]: [Array; 2], [of_values, of_vectors]: [Option<Array>; 2]) -> Array {
    let is_diagonal = on_diagonal(&vectors);
    let mut inner = where_(
        &is_diagonal,
        of_values
            .unwrap_or_else(|| zeros_like(&values))
            .expand_dims(-2),
        0,
    );
    if let Some(of_vectors) = of_vectors {
        let gaps = where_(
            &is_diagonal,
            1,
            values.expand_dims(-2) - values.expand_dims(-1),
        );
        inner = where_(
            is_diagonal,
            inner,
            adjoint(&vectors).matmul(of_vectors) / gaps.conj(),
        );
    }
    solve(adjoint(&vectors), inner.matmul(adjoint(&vectors)))
}

/// The gradient of a Hermitian matrix, for a function that reads only its lower triangle.
fn onto_lower_triangle(g: &Array) -> Array {
    where_(on_diagonal(g), g.real(), (g + adjoint(g)).tril(-1))
}

/// `b` times the inverse of the adjoint of `a`.
fn over_adjoint(a: &Array, b: &Array) -> Array {
    adjoint(&solve(a, adjoint(b)))
}

fn adjoint(matrices: &Array) -> Array {
    matrices.conjugated().matrix_transpose()
}

fn on_diagonal(matrices: &Array) -> Array {
    diagonals(&matrices.dims()[matrices.ndim() - 2..], matrices.device()).eq(0)
}
