//! The types of a kernel's parameters, and the check of arguments against them.

use super::arguments::Given;
use crate::dtype::Kind;
use crate::scalar::Raw;
use crate::{DType, Scalar};

/// `Signature` in `signature.cu`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Signature {
    pub count: i32,
    pub codes: [i32; 63],
}

/// The source that defines `cuprite_signatures`: one for each kernel, then one for each constant.
pub(super) fn source(kernels: &[String], constants: &[String]) -> String {
    let kernels = kernels
        .iter()
        .map(|name| format!("cuprite_signature::Of<decltype(&{name})>::value, "));
    let constants = constants.iter().map(|name| {
        format!("{{sizeof({name}), {{cuprite_signature::Element<decltype({name})>::value}}}}, ")
    });
    let entries: String = kernels.chain(constants).collect();
    format!(
        "\n#line 1 \"the kernel's name\"\n{}extern \"C\" {{ __device__ cuprite_signature::Signature cuprite_signatures[] = {{{entries}{{}}}}; }}\n",
        include_str!("signature.cu")
    )
}

const POINTER: i32 = 256;
/// Added to a dtype's code for a vector of it, such as `float4`.
const VECTOR: i32 = 16;

/// The dtype of a type's elements, if arrays can hold them.
pub(super) fn element(code: i32) -> Option<DType> {
    match code % POINTER {
        10 => Some(DType::U8),
        code => DType::ALL
            .get((code % VECTOR) as usize)
            .copied()
            .filter(|_| code < 2 * VECTOR),
    }
}

/// Checks one argument. A number comes back as its parameter's bytes.
pub(super) fn check(code: i32, given: &Given) -> Result<Raw, String> {
    match (given, code >= POINTER) {
        (Given::Number(value), false) => number(code, *value),
        (Given::Number(_), true) => {
            Err("is a pointer, but the argument is a number; pass an array".into())
        }
        (_, false) => Err(
            "is not a pointer, but the argument is an array; pass a number, as from .item()".into(),
        ),
        (_, true) => match (element(code), given.array().map(crate::Array::dtype)) {
            (None, _) if matches!(code % POINTER, 11 | 12) => {
                Err("points to 16-bit integers, which arrays cannot hold; use int".into())
            }
            (Some(wanted), Some(dtype)) if dtype != wanted && dtype != wanted.real() => {
                Err(format!(
                    "needs {wanted} data, but the array is {dtype}; convert it with .astype({wanted})"
                ))
            }
            _ => Ok(Raw::default()),
        },
    }
}

fn number(code: i32, value: Scalar) -> Result<Raw, String> {
    let (dtype, range) = match (code, element(code)) {
        (10, _) => (DType::I32, Some(-128..=127)),
        (11, _) => (DType::I32, Some(-32_768..=32_767)),
        (12, _) => (DType::I32, Some(0..=65_535)),
        (..VECTOR, Some(dtype)) => (dtype, dtype.range()),
        _ => return Err("has a type that launch cannot pass; use numbers and pointers".into()),
    };
    match (value, range) {
        (Scalar::Complex(_), _) if dtype.kind() != Kind::Complex => {
            Err("is real, but the argument is complex".into())
        }
        (Scalar::Float(float), Some(_)) if float.fract() != 0.0 => {
            Err(format!("is an integer, but the argument is {float}"))
        }
        (_, Some(range)) if !range.contains(&value.to::<i128>()) => {
            Err(format!("cannot hold {}", value.to::<i128>()))
        }
        _ => Ok(value.raw(dtype, "launch")),
    }
}
