//! Learns the types of kernels' parameters and of constants, from a table that NVRTC fills in.

use crate::core::dtype::DType;
use std::sync::LazyLock;

/// The variable that describes each kernel, then each constant.
pub(super) const TABLE: &str = "cuprite_signatures";

/// Added to a type's code for a pointer to it. A type that is not listed has the code below this.
const POINTER: i32 = 256;
const ARRAY: i32 = -1;

/// The members of `float3`, `dim3` and their like.
const VECTOR_MEMBERS: [&str; 4] = ["x", "y", "z", "w"];

/// `Entry` in `signature.cu`.
type Entry = [i32; 6];

/// The type of a kernel, a parameter, a member or a constant.
#[derive(Clone)]
pub(super) struct CType {
    code: i32,
    pub size: usize,
    alignment: usize,
    /// Its place in the struct that has it.
    pub offset: usize,
    /// Its name there.
    pub name: String,
    /// The number of its elements, if it is an array.
    pub length: Option<usize>,
    /// A kernel's parameters, a struct's members in order, or an array's one element type.
    pub parts: Vec<CType>,
}

/// A C type that has a code, by what arrays and numbers can do with it.
#[derive(Clone, Copy)]
pub(super) enum Known {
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
static KNOWN: LazyLock<Vec<(&str, Known)>> = LazyLock::new(|| {
    let narrow = |least, most, in_arrays| Known::Narrow {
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
        types.extend(names.iter().map(|&name| (name, Known::Vector(dtype))));
    }
    for &dtype in DType::ALL {
        let names = dtype.c_types().iter();
        types.extend(names.map(|&name| (name, Known::Element(dtype))));
    }
    types
});

/// Asks the compiler about the types of one source.
pub(super) struct Query<'a> {
    members: Vec<&'a str>,
}

impl<'a> Query<'a> {
    /// `members` has the names that the source's structs may use.
    pub fn new(members: &'a [String]) -> Self {
        let own = members.iter().map(String::as_str);
        let own = own.filter(|name| !VECTOR_MEMBERS.contains(name));
        Self {
            members: VECTOR_MEMBERS.into_iter().chain(own).collect(),
        }
    }

    /// The source that goes before the user's, where their macros cannot reach it.
    pub fn before(&self) -> String {
        let mut text = include_str!("signature.cu").to_owned();
        for (code, (name, _)) in KNOWN.iter().enumerate() {
            text += &format!("CUPRITE_CODE({name}, {code})\n");
        }
        let mut sum = String::new();
        for (number, name) in self.members.iter().enumerate() {
            text += &format!("#ifndef {name}\nCUPRITE_MEMBER({name}, {number})\n#endif\n");
            sum += &format!("count += describe_member(out, type, Name<{number}>(), 0);\n");
        }
        text + &format!(
            "namespace cuprite_signature {{\n\
             template <class Out, class T> constexpr int describe_members(Out& out, Type<T> type) \
             {{ int count = 0;\n{sum}return count; }} }}\n\
             template <class T> using cuprite_type = cuprite_signature::Type<T>;\n\
             template <int Room> using cuprite_table = cuprite_signature::Table<Room>;\n\
             template <class T, class Out> constexpr void cuprite_describe(Out& out) \
             {{ cuprite_type<T>::describe(out); }}\n\
             template <class Out> constexpr int cuprite_used(Out out) {{ return out.used; }}\n"
        )
    }

    /// The source that goes after it, and defines [`TABLE`].
    pub fn after(kernels: &[String], constants: &[String]) -> String {
        let kernels = kernels.iter().map(|name| format!("&{name}"));
        let describe = |value| format!("cuprite_describe<decltype({value})>(cuprite_out);\n");
        let steps: String = kernels.chain(constants.to_vec()).map(describe).collect();
        format!(
            "template <int cuprite_room> constexpr auto cuprite_fill() {{\n\
             cuprite_table<cuprite_room + 1> cuprite_out{{}};\n{steps}return cuprite_out; }}\n\
             extern \"C\" {{ __device__ auto {TABLE} = \
             cuprite_fill<cuprite_used(cuprite_fill<0>())>(); }}\n"
        )
    }

    /// Reads the first `count` types from the bytes of [`TABLE`].
    pub fn read(&self, table: &[u8], count: usize) -> Option<Vec<CType>> {
        let entries = table.chunks_exact(size_of::<Entry>());
        let mut entries = entries.map(bytemuck::pod_read_unaligned);
        (0..count).map(|_| self.read_type(&mut entries)).collect()
    }

    fn read_type(&self, entries: &mut dyn Iterator<Item = Entry>) -> Option<CType> {
        let [code, size, alignment, offset, name, count] = entries.next()?;
        let length = (code == ARRAY).then_some(count as usize);
        let part_count = if code == ARRAY { 1 } else { count };
        let parts = (0..part_count).map(|_| self.read_type(entries));
        let mut parts: Vec<CType> = parts.collect::<Option<_>>()?;
        parts.sort_by_key(|part| part.offset);
        let name = self.members.get(name as usize).copied();
        Some(CType {
            code,
            size: size as usize,
            alignment: alignment as usize,
            offset: offset as usize,
            name: name.unwrap_or_default().into(),
            length,
            parts,
        })
    }
}

impl CType {
    pub fn known(&self) -> Option<Known> {
        known(self.code)
    }

    pub fn is_pointer(&self) -> bool {
        self.code >= POINTER
    }

    pub fn pointee(&self) -> Option<Known> {
        known(self.code - POINTER)
    }

    /// Whether one number or one pointer fills it.
    pub fn is_plain(&self) -> bool {
        self.is_pointer() || self.known().is_some() && self.parts.is_empty()
    }

    /// Whether its members account for it. Private members, bit fields and unions do not.
    pub fn has_only_known_members(&self) -> bool {
        let mut end = 0;
        for member in &self.parts {
            if !(end..end + self.alignment).contains(&member.offset) {
                return false;
            }
            end = member.offset + member.size;
        }
        // A struct with no members takes one byte.
        self.size < end + self.alignment || self.size == 1
    }

    /// The dtype of a constant's elements, if arrays can hold them.
    pub fn element_dtype(&self) -> Option<DType> {
        match self.length {
            Some(_) => self.parts[0].element_dtype(),
            None => self.known()?.in_arrays(),
        }
    }
}

fn known(code: i32) -> Option<Known> {
    KNOWN.get(code as usize).map(|&(_, known)| known)
}

impl Known {
    pub fn in_arrays(self) -> Option<DType> {
        match self {
            Self::Element(dtype) | Self::Vector(dtype) => Some(dtype),
            Self::Narrow { in_arrays, .. } => in_arrays,
        }
    }
}
