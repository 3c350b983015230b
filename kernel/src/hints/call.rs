//! A call, read as Python would read it.

use super::diagnostic::Diagnostic;
use crate::snippet;
use ra_ap_syntax::AstNode;
use ra_ap_syntax::ast::{self, HasArgList};
use std::ops::Range;

/// What people import NumPy and CuPy as.
pub const NUMPY_NAMES: [&str; 4] = ["np", "numpy", "cp", "cupy"];

#[derive(Clone, Default)]
pub struct Call {
    /// The array of a method call, as it can stand before a dot.
    pub receiver: Option<String>,
    /// A function's module, such as `random`, without `np`.
    pub module: String,
    /// Whether the function was called through `np`.
    pub is_through_numpy: bool,
    pub name: String,
    pub arguments: Vec<Argument>,
    /// Where the function's path and the keywords are.
    names: Vec<Range<usize>>,
}

#[derive(Clone)]
pub struct Argument {
    /// The `axis` of `axis=0`.
    pub keyword: Option<String>,
    pub text: String,
    /// The same, as it can stand before a dot.
    pub as_receiver: String,
    /// Whether it is an array, if that is known.
    pub is_array: Option<bool>,
}

impl Call {
    /// The calls that hold an error's place, innermost first.
    pub fn around(error: &Diagnostic) -> Vec<Self> {
        let calls = error.enclosing::<ast::CallableExpr>().into_iter();
        calls.filter_map(|call| Self::read(error, &call)).collect()
    }

    fn read(error: &Diagnostic, node: &ast::CallableExpr) -> Option<Self> {
        let mut call = Self::default();
        match node {
            ast::CallableExpr::Call(function) => {
                let path = function.expr()?;
                call.set_path(error.text(&path));
                call.names.push(snippet::range(path.syntax()));
            }
            ast::CallableExpr::MethodCall(method) => {
                let receiver = method.receiver()?;
                let name = error.text(&method.name_ref()?);
                let owner = error.text(&receiver);
                if NUMPY_NAMES.contains(&owner.split('.').next()?) && !owner.contains('(') {
                    call.set_path(&format!("{owner}.{name}"));
                    call.names.push(snippet::range(receiver.syntax()));
                } else {
                    call.receiver = Some(error.receiver(&receiver));
                    call.name = name.into();
                }
            }
        }
        for argument in node.arg_list()?.args() {
            call.add_argument(error, argument)?;
        }
        Some(call)
    }

    fn set_path(&mut self, path: &str) {
        let mut parts: Vec<&str> = path.split(['.', ':']).collect();
        self.name = parts.pop().unwrap_or_default().into();
        self.is_through_numpy = parts.iter().any(|part| NUMPY_NAMES.contains(part));
        parts.retain(|part| !NUMPY_NAMES.contains(part) && !matches!(*part, "" | "cuprite"));
        self.module = parts.join("::");
    }

    fn add_argument(&mut self, error: &Diagnostic, mut value: ast::Expr) -> Option<()> {
        let mut keyword = None;
        if let ast::Expr::BinExpr(binary) = value.clone()
            && binary.op_kind() == Some(ast::BinaryOp::Assignment { op: None })
        {
            keyword = Some(error.text(&binary.lhs()?).into());
            value = binary.rhs()?;
            self.names.push(snippet::range(binary.syntax()));
        }
        let is_array = match value {
            ast::Expr::Literal(_) => Some(false),
            _ if error.text(&value).ends_with("PI") => Some(false),
            _ => error.is_array_variable(error.text(&value)),
        };
        self.arguments.push(Argument {
            keyword,
            text: error.argument(&value),
            as_receiver: error.receiver(&value),
            is_array,
        });
        Some(())
    }

    /// Whether a place is within the function's path, or within a keyword argument.
    pub fn is_named_at(&self, span: &Range<usize>) -> bool {
        let holds = |name: &Range<usize>| name.start <= span.start && span.end <= name.end;
        self.names.iter().any(holds)
    }

    /// The value of each parameter, given by position or by keyword. One that starts with `*` can
    /// be given only by keyword. There are none if the call has an argument besides these.
    pub fn bind<const N: usize>(&self, parameters: [&str; N]) -> Option<[Option<&str>; N]> {
        let mut values = [None; N];
        for (position, argument) in self.arguments.iter().enumerate() {
            let index = match &argument.keyword {
                Some(keyword) => parameters
                    .iter()
                    .position(|name| name.trim_start_matches('*') == keyword)?,
                None if parameters.get(position)?.starts_with('*') => return None,
                None => position,
            };
            values[index] = Some(argument.text.as_str());
        }
        Some(values)
    }

    /// The arguments, if none has a keyword.
    pub fn positional(&self) -> Option<Vec<&str>> {
        let has_keyword = self.arguments.iter().any(|one| one.keyword.is_some());
        let texts = self.arguments.iter().map(|one| one.text.as_str());
        (!has_keyword).then(|| texts.collect())
    }
}

/// Sizes or axes as one argument.
pub fn as_tuple(sizes: &[&str]) -> String {
    match sizes {
        [one] => (*one).into(),
        _ => format!("({})", sizes.join(", ")),
    }
}

/// Cuprite's name for a dtype, from its own, Rust's or NumPy's.
pub fn dtype(text: &str) -> Option<&'static str> {
    let name = text.trim_matches('"').rsplit(['.', ':']).next()?;
    Some(match name {
        "Bool" | "bool" | "bool_" => "Bool",
        "U8" | "u8" | "uint8" => "U8",
        "I32" | "i32" | "int32" => "I32",
        "U32" | "u32" | "uint32" => "U32",
        "I64" | "i64" | "int64" | "int" => "I64",
        "U64" | "u64" | "uint64" => "U64",
        "F32" | "f32" | "float32" => "F32",
        "F64" | "f64" | "float64" | "float" => "F64",
        "C64" | "complex64" => "C64",
        "C128" | "complex128" => "C128",
        _ => return None,
    })
}
