//! The Cuprite form of the operators that Rust lacks, or does not let an array have.

use super::diagnostic::Diagnostic;
use crate::snippet;
use ra_ap_syntax::AstNode;
use ra_ap_syntax::ast::{self, ArithOp, BinaryOp, Expr};

/// `a ** 2`, which Rust reads as `a * (*2)`.
pub fn power(error: &Diagnostic) -> Option<String> {
    let products = error.enclosing::<ast::BinExpr>();
    let product = products.iter().find(|product| {
        let exponent = product.rhs().map(|rhs| snippet::range(rhs.syntax()));
        exponent
            .is_some_and(|range| range == error.span && error.cell[..range.start].ends_with('*'))
    })?;
    let Expr::PrefixExpr(dereference) = product.rhs()? else {
        return None;
    };
    let base = last_operand(product.lhs()?)?;
    let exponent = dereference.expr()?;
    let written = format!("{} ** {}", error.text(&base), error.text(&exponent));
    // `a ** b ** c` groups from the right.
    let after = error.cell[error.span.end..].trim_start();
    let before = error.cell[..snippet::range(base.syntax()).start].trim_end();
    if after.starts_with("**") || before.ends_with("**") {
        return Some("Rust has no `**`: `a ** b ** c` is `a.pow(b.pow(c))`".into());
    }

    let is_literal = matches!(base, Expr::Literal(_));
    let base = error.receiver(&base);
    let exponent = error.argument(&exponent);
    let of_array = format!("`{base}.pow({exponent})`");
    let of_number = format!("`f64::powf({base} as f64, {exponent} as f64)`");
    let advice = match error.is_array_variable(&base) {
        Some(true) => of_array,
        _ if error.is_about_array() && is_literal => format!("`array({base}).pow({exponent})`"),
        _ if error.is_about_array() => {
            format!("{of_array}, with `array({base})` if that is a number,")
        }
        None if !is_literal => format!("{of_array} for an array, or {of_number} for a number,"),
        _ if base.parse::<u64>().is_ok() && exponent.parse::<u32>().is_ok() => {
            format!("`i64::pow({base}, {exponent})`")
        }
        _ => format!("{of_number}, or use an integer's own `pow`,"),
    };
    Some(format!(
        "Rust has no `**`: write {advice} in place of `{written}`"
    ))
}

/// The operand at the end of an expression, which is all that Python's `**` takes.
fn last_operand(expression: Expr) -> Option<Expr> {
    match expression {
        Expr::BinExpr(binary) => last_operand(binary.rhs()?),
        Expr::PrefixExpr(prefix) => last_operand(prefix.expr()?),
        Expr::RefExpr(reference) => last_operand(reference.expr()?),
        operand => Some(operand),
    }
}

/// For an operator that does not take its operands.
pub fn mismatch(error: &Diagnostic) -> Option<String> {
    let binary = error.enclosing::<ast::BinExpr>().into_iter().next()?;
    let left = binary.lhs()?;
    let right = binary.rhs()?;
    let operator = binary.op_token()?;
    let is_array = |side: &Expr| error.is_array_variable(error.text(side)) == Some(true);
    let is_at_operator = error.spanned() == operator.text();
    let is_at = |side: &Expr| error.span == snippet::range(side.syntax());
    match binary.op_kind()? {
        BinaryOp::CmpOp(_) if error.code == "E0369" && error.is_about_array() => {
            comparison(error, &left, operator.text(), &right)
        }
        BinaryOp::CmpOp(_) if is_at_operator && error.is_about_array() || is_array(&right) => {
            comparison(error, &right, mirrored(operator.text()), &left)
        }
        BinaryOp::LogicOp(_) if (is_at(&left) || is_at(&right)) && error.mentions("Array`") => {
            Some("masks are combined with `&` and `|`, as in `a.gt(0) & a.lt(1)`".into())
        }
        BinaryOp::ArithOp(kind) if is_at_operator && error.is_about_array() => {
            let has_array_on_right = error.code == "E0277" && !is_array(&left);
            has_array_on_right.then(|| number_on_left(error, &binary, kind))?
        }
        _ => None,
    }
}

fn mirrored(operator: &str) -> &str {
    match operator {
        "<" => ">",
        "<=" => ">=",
        ">" => "<",
        ">=" => "<=",
        symmetric => symmetric,
    }
}

/// The method that compares as an operator does.
pub fn comparison_method(operator: &str) -> Option<&'static str> {
    Some(match operator {
        "<" => "lt",
        "<=" => "le",
        ">" => "gt",
        ">=" => "ge",
        "==" => "eq",
        "!=" => "ne",
        _ => return None,
    })
}

fn comparison(error: &Diagnostic, array: &Expr, operator: &str, other: &Expr) -> Option<String> {
    let method = comparison_method(operator)?;
    let array = error.receiver(array);
    let other = error.argument(other);
    Some(format!(
        "write `{array}.{method}({other})`. Arrays are compared by methods such as `a.lt(&b)`, \
         which give an array; `.all().item::<bool>()` makes one bool of that"
    ))
}

/// Only `f64` and `i32` have operators with an array on their right.
fn number_on_left(error: &Diagnostic, binary: &ast::BinExpr, kind: ArithOp) -> Option<String> {
    const NUMBERS: &str = "f32 u8 u16 u32 u64 u128 usize i8 i16 i64 i128 isize";
    let operator = binary.op_token()?;
    let is_on_left = |name: &str| {
        let as_target = format!("`{name}` by");
        let forms = [as_target, format!("to `{name}`"), format!("from `{name}`")];
        error.mentions(&format!("`{name} {} ", operator.text()))
            || forms.iter().any(|form| error.message.contains(form))
    };
    let type_name = NUMBERS.split(' ').find(|name| is_on_left(name))?;
    let number = error.receiver(&binary.lhs()?);
    let right = binary.rhs()?;
    let array = match &right {
        Expr::BinExpr(_) => error.receiver(&right),
        _ => error.text(&right).into(),
    };
    let code = match kind {
        ArithOp::Add | ArithOp::Mul | ArithOp::BitAnd | ArithOp::BitOr | ArithOp::BitXor => {
            format!("{array} {} {number}", operator.text())
        }
        ArithOp::Sub => format!("-{array} + {number}"),
        _ if kind == ArithOp::Div || type_name == "f32" => {
            format!("{number} as f64 {} {array}", operator.text())
        }
        _ => format!("array({number} as i64) {} {array}", operator.text()),
    };
    Some(format!(
        "write `{code}`. Any number can stand on the right of an array, \
         but only `f64` and `i32` on the left"
    ))
}
