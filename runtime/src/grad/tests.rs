//! Walks the table of operations, so that a row with a wrong derivative or with none fails.

use super::grad;
use crate::array::{Array, apply, array, complex};
use crate::core::dtype::Kind;
use crate::core::operation::Op;
use num_complex::Complex;

#[test]
fn every_operation_has_the_slope_of_its_central_differences() {
    const STEP: f64 = 1e-6;
    let real = [
        array([0.3, -0.8, 1.7, 2.6]),
        array([1.4, 0.7, -0.6, 0.45]),
        array([0.9, -0.2, 3.1, 0.5]),
    ];
    let complex = [0, 1, 2].map(|operand| complex(&real[operand], &real[2 - operand] * 0.37));
    let mut checked = 0;
    // The operands of `Normal` are random draws, which no tape has.
    for &op in Op::ALL.iter().filter(|&&op| op != Op::Normal) {
        for (operands, directions) in [
            (&real, &[Complex::ONE][..]),
            (&complex, &[Complex::ONE, Complex::I][..]),
        ] {
            let (work, result) = op.rule().dtypes(operands[0].dtype());
            if !op.works_in(work) || result.kind() < Kind::Float {
                continue;
            }
            let mut operands = operands[..op.arity()].to_vec();
            // The order of a derivative is a whole number.
            let varied = if op == Op::Polygamma { 1 } else { op.arity() };
            operands[varied..].fill(array(1.0));
            let function = |operands: &[Array]| {
                let values = apply(op, &operands.iter().map(Into::into).collect::<Vec<_>>());
                (values * Complex::new(0.8, -1.3)).real()
            };
            let gradients = grad(|operands| function(operands).sum(), &operands[..]);
            for (index, gradient) in gradients[..varied].iter().enumerate() {
                for &direction in directions {
                    let moved = |by: f64| {
                        let mut operands = operands.to_vec();
                        operands[index] =
                            (&operands[index] + direction * by).astype(operands[index].dtype());
                        function(&operands)
                    };
                    let measured = (moved(STEP) - moved(-STEP)) / (2.0 * STEP);
                    let found = (gradient * direction.conj()).real();
                    let agrees = found.isclose_tol(&measured, 1e-6, 1e-7) | measured.isnan();
                    assert!(
                        agrees.all().item::<bool>(),
                        "{op:?} in {work}, operand {index}: {found} and {measured}"
                    );
                    assert!(
                        measured.isfinite().any().item::<bool>(),
                        "{op:?} is tried nowhere in its domain"
                    );
                    checked += 1;
                }
            }
        }
    }
    assert!(checked > Op::ALL.len());
}
