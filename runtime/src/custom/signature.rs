//! The types of a kernel's parameters, and the check of arguments against them.

use super::arguments::Given;
use crate::core::dtype::{DType, Kind};
use crate::core::scalar::{Raw, Scalar};
use std::sync::LazyLock;

/// The variable that holds a [`Signature`] for each kernel, then one for each constant.
pub(super) const TABLE: &str = "cuprite_signatures";

/// Added to a type's code for a pointer to it. A type that is not listed has the code below this.
const POINTER: i32 = 256;

/// `Signature` in `signature.cu`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Signature {
    /// A kernel's number of parameters, or a constant's size in bytes.
    count: i32,
    /// The code of each parameter's type, or of the constant's elements.
    codes: [i32; 63],
}

/// A C type, by what arrays and numbers can do with it.
#[derive(Clone, Copy)]
enum CType {
    Element(DType),
    /// A type such as `float4`.
    Vector(DType),
    /// An integer that has no dtype, with its range, and the dtype of arrays that can stand for it.
    Narrow {
        least: i32,
        most: i32,
        in_arrays: Option<DType>,
    },
}

/// Every type that has a code, which is its place here.
static TYPES: LazyLock<Vec<(&str, CType)>> = LazyLock::new(|| {
    let narrow = |least, most, in_arrays| CType::Narrow {
        least,
        most,
        in_arrays,
    };
    let byte = narrow(i8::MIN.into(), i8::MAX.into(), Some(DType::U8));
    let mut types = vec![
        ("char", byte),
        ("signed char", byte),
        ("short", narrow(i16::MIN.into(), i16::MAX.into(), None)),
        ("unsigned short", narrow(0, u16::MAX.into(), None)),
    ];
    let vectors: [(DType, &[&str]); 3] = [
        (DType::U8, &["uchar2", "uchar3", "uchar4"]),
        (DType::I32, &["int2", "int3", "int4"]),
        (DType::F32, &["float3", "float4"]),
    ];
    for (dtype, names) in vectors {
        types.extend(names.iter().map(|&name| (name, CType::Vector(dtype))));
    }
    for &dtype in DType::ALL {
        types.extend(
            dtype
                .c_types()
                .iter()
                .map(|&name| (name, CType::Element(dtype))),
        );
    }
    types
});

/// The source that defines [`TABLE`].
pub(super) fn source(kernels: &[String], constants: &[String]) -> String {
    let mut text = "\n#line 1 \"the kernel's name\"\n".to_owned() + include_str!("signature.cu");
    for (code, (name, _)) in TYPES.iter().enumerate() {
        text += &format!("CUPRITE_CODE({name}, {code})\n");
    }
    let mut entries = String::new();
    for name in kernels {
        entries += &format!("cuprite_signature::Of<decltype(&{name})>::value, ");
    }
    for name in constants {
        let code = format!("cuprite_signature::Element<decltype({name})>::value");
        entries += &format!("{{sizeof({name}), {{{code}}}}}, ");
    }
    text + &format!(
        "extern \"C\" {{ __device__ cuprite_signature::Signature {TABLE}[] = {{{entries}{{}}}}; }}\n"
    )
}

impl Signature {
    /// Reads the bytes of [`TABLE`].
    pub fn parse_all(bytes: &[u8]) -> Vec<Self> {
        let parse = |bytes: &[u8]| {
            let [count, codes @ ..]: [i32; 64] = bytemuck::pod_read_unaligned(bytes);
            Self { count, codes }
        };
        bytes.chunks_exact(size_of::<Self>()).map(parse).collect()
    }

    pub fn parameter_count(&self) -> usize {
        self.count as usize
    }

    pub fn constant_bytes(&self) -> usize {
        self.count as usize
    }

    /// The dtype of a constant's elements, if arrays can hold them.
    pub fn constant_dtype(&self) -> Option<DType> {
        c_type(self.codes[0])?.in_arrays()
    }

    /// Checks one argument. A number comes back as its parameter's bytes.
    pub fn check(&self, index: usize, given: &Given) -> Result<Raw, String> {
        let code = self.codes[index];
        match (given, code >= POINTER) {
            (Given::Number(value), false) => number(c_type(code), *value),
            (Given::Number(_), true) => {
                Err("is a pointer, but the argument is a number; pass an array".into())
            }
            (Given::Read(array), true) => pointee(c_type(code - POINTER), array.dtype()),
            (Given::Written(array), true) => pointee(c_type(code - POINTER), array.dtype()),
            (_, false) => Err(
                "is not a pointer, but the argument is an array; pass a number, as from .item()"
                    .into(),
            ),
        }
    }

    pub fn is_integer(&self, index: usize) -> bool {
        match c_type(self.codes[index]) {
            Some(CType::Element(dtype)) => dtype.kind() == Kind::Int,
            other => matches!(other, Some(CType::Narrow { .. })),
        }
    }
}

fn c_type(code: i32) -> Option<CType> {
    TYPES.get(code as usize).map(|&(_, c_type)| c_type)
}

impl CType {
    fn in_arrays(self) -> Option<DType> {
        match self {
            Self::Element(dtype) | Self::Vector(dtype) => Some(dtype),
            Self::Narrow { in_arrays, .. } => in_arrays,
        }
    }
}

/// A pointer to a type that is not listed, such as a struct, takes any array.
fn pointee(c_type: Option<CType>, dtype: DType) -> Result<Raw, String> {
    match c_type.map(CType::in_arrays) {
        Some(None) => Err("points to 16-bit integers, which arrays cannot hold; use int".into()),
        Some(Some(wanted)) if dtype != wanted && dtype != wanted.real() => Err(format!(
            "needs {wanted} data, but the array is {dtype}; convert it with .astype({wanted})"
        )),
        _ => Ok(Raw::default()),
    }
}

fn number(c_type: Option<CType>, value: Scalar) -> Result<Raw, String> {
    let (dtype, range) = match c_type {
        Some(CType::Element(dtype)) => (dtype, dtype.range()),
        Some(CType::Narrow { least, most, .. }) => (DType::I32, Some(least.into()..=most.into())),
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
