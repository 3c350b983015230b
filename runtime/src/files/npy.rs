//! NumPy's `.npy` format.

use crate::array::Array;
use crate::core::device::Device;
use crate::core::dtype::DType;
use crate::core::interrupt;
use crate::core::shape::MAX_AXES;
use crate::devices::default_device;
use npyz::{Endianness, NpyHeader, Order};
use std::io::{self, Read, Write};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// The bytes before a header's text in version 1, and in later versions.
const SHORT_PREFIX: usize = 10;
const LONG_PREFIX: usize = 12;
/// NumPy's own limit.
const MAX_HEADER: usize = 10_000;
/// The data starts at a multiple of this.
const ALIGNMENT: usize = 64;
/// Bytes between two looks for an interrupt.
const CHUNK: usize = 1 << 24;
/// A plain header has one dictionary and one shape, and perhaps one field.
const MAX_BRACKETS: usize = 4;
const MAX_ELEMENTS: f64 = 1e18;

/// Turns the bytes of a type that has no dtype into the elements of a wider one.
pub(super) type Widen = fn(&[u8], &mut Array);

/// Each such type's code, the dtype that it becomes, and how.
const NARROW_TYPES: [(&str, DType, Widen); 4] = [
    ("i1", DType::I32, |from, to| {
        widen(from, to.as_slice_mut::<i32>(), i8::from_le_bytes)
    }),
    ("i2", DType::I32, |from, to| {
        widen(from, to.as_slice_mut::<i32>(), i16::from_le_bytes)
    }),
    ("u2", DType::U32, |from, to| {
        widen(from, to.as_slice_mut::<u32>(), u16::from_le_bytes)
    }),
    ("f2", DType::F32, |from, to| {
        widen(from, to.as_slice_mut::<f32>(), half::f16::from_le_bytes)
    }),
];

/// Reads one array from a source that holds at most `size` bytes.
pub(super) fn read(size: u64, source: &mut dyn Read) -> io::Result<Array> {
    let header_bytes = read_header(source)?;
    let header = parse_header(&header_bytes)?;
    let npyz::DType::Plain(element) = header.dtype() else {
        return Err(not_numbers(
            "it holds records; save each field as an array of its own",
        ));
    };
    let code = format!("{}{}", element.type_char().to_str(), element.size_field());
    let Some(stored) = Stored::named(&code) else {
        return Err(not_numbers(&format!(
            "its dtype {element} is not a number that arrays can hold"
        )));
    };
    let mut shape = header.shape().to_vec();
    let is_transposed = header.order() == Order::Fortran;
    if is_transposed {
        shape.reverse();
    }
    let present = size.saturating_sub(header_bytes.len() as u64);
    let array = stored.read(
        &shape,
        element.endianness() == Endianness::Big,
        present,
        source,
    )?;
    Ok(if is_transposed { array.t() } else { array })
}

/// The type of the elements in a file.
#[derive(Clone, Copy)]
pub(super) enum Stored {
    Exact(DType),
    Narrow {
        itemsize: usize,
        dtype: DType,
        widen: Widen,
    },
}

impl Stored {
    /// By NumPy's code, such as `f4`.
    pub fn named(code: &str) -> Option<Self> {
        if let Some(&(_, dtype, widen)) = NARROW_TYPES.iter().find(|(known, ..)| *known == code) {
            return Some(Self::Narrow {
                itemsize: code[1..].parse().ok()?,
                dtype,
                widen,
            });
        }
        DType::ALL
            .iter()
            .find(|dtype| dtype.npy_code() == code)
            .map(|&dtype| Self::Exact(dtype))
    }

    /// Reads row-major elements to the default device, from a source with at most `present` bytes.
    pub fn read(
        self,
        shape: &[u64],
        is_big_endian: bool,
        present: u64,
        source: &mut dyn Read,
    ) -> io::Result<Array> {
        let (dtype, itemsize) = match self {
            Self::Exact(dtype) => (dtype, dtype.itemsize()),
            Self::Narrow {
                dtype, itemsize, ..
            } => (dtype, itemsize),
        };
        let shape = checked_shape(shape, itemsize as u64, present)?;
        let mut array = Array::zeroed_on_host(&shape, dtype);
        if let Self::Narrow { widen, .. } = self {
            let mut bytes = Array::zeroed_on_host(&[array.size() * itemsize], DType::U8);
            read_data(source, bytes.as_slice_mut(), is_big_endian, itemsize)?;
            widen(bytes.as_slice(), &mut array);
        } else {
            // SAFETY: truth values are made 0 or 1 before the array can be read.
            let data = unsafe { array.as_bytes_mut() };
            read_data(source, data, is_big_endian, dtype.real().itemsize())?;
            if dtype == DType::Bool {
                data.iter_mut().for_each(|byte| *byte = (*byte).min(1));
            }
        }
        Ok(array.to(default_device()))
    }
}

/// An archive's other entries can still be read.
fn not_numbers(problem: &str) -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, problem)
}

/// The shape, if arrays can have it and the file holds its data.
fn checked_shape(shape: &[u64], itemsize: u64, present: u64) -> io::Result<Vec<usize>> {
    let extent = shape
        .iter()
        .map(|&size| size.max(1) as f64)
        .product::<f64>();
    let is_possible = shape.len() <= MAX_AXES && extent < (isize::MAX / 16) as f64;
    if !is_possible || shape.iter().product::<u64>() * itemsize > present {
        return Err(io::Error::other(format!(
            "the header promises shape {shape:?} at {itemsize} bytes each, but {present} bytes follow: the file is cut or damaged, or has over {MAX_AXES} axes"
        )));
    }
    Ok(shape.iter().map(|&size| size as usize).collect())
}

/// Fills `data` with little-endian numbers of `width` bytes each.
fn read_data(
    source: &mut dyn Read,
    data: &mut [u8],
    is_big_endian: bool,
    width: usize,
) -> io::Result<()> {
    for chunk in data.chunks_mut(CHUNK) {
        interrupt::check();
        let read = source.read_exact(chunk);
        read.map_err(|error| io::Error::other(format!("the data is cut or damaged ({error})")))?;
        if is_big_endian {
            chunk.chunks_mut(width).for_each(<[u8]>::reverse);
        }
    }
    Ok(())
}

fn widen<const N: usize, Narrow, Wide: From<Narrow>>(
    from: &[u8],
    to: &mut [Wide],
    decode: fn([u8; N]) -> Narrow,
) {
    for (place, &bytes) in to.iter_mut().zip(from.as_chunks().0) {
        *place = decode(bytes).into();
    }
}

/// All bytes before the data.
fn read_header(source: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut fill = |bytes: &mut [u8]| match source.read_exact(bytes) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
            Err(io::Error::other("the file is cut within its header"))
        }
        result => result,
    };
    let mut bytes = vec![0; LONG_PREFIX];
    fill(&mut bytes)?;
    let length = match bytes.strip_prefix(MAGIC) {
        Some(&[1, _, low, high, ..]) => SHORT_PREFIX + usize::from(u16::from_le_bytes([low, high])),
        Some(&[2 | 3, _, a, b, c, d]) => LONG_PREFIX + u32::from_le_bytes([a, b, c, d]) as usize,
        _ => {
            return Err(io::Error::other(
                "this is not an .npy file of version 1, 2 or 3",
            ));
        }
    };
    if !(LONG_PREFIX..=MAX_HEADER).contains(&length) {
        return Err(io::Error::other(format!(
            "the header claims {length} bytes, and the limit is {MAX_HEADER}"
        )));
    }
    bytes.resize(length, 0);
    fill(&mut bytes[LONG_PREFIX..])?;
    Ok(bytes)
}

fn parse_header(bytes: &[u8]) -> io::Result<NpyHeader> {
    let text = String::from_utf8_lossy(bytes);
    if text.contains("|O") {
        return Err(not_numbers(
            "it holds an object array, which is pickled Python; save numbers with a numeric dtype",
        ));
    }
    // The parser takes exponential time over nested brackets, and multiplies the sizes unchecked.
    if text.matches(['(', '[', '{']).count() > MAX_BRACKETS {
        return Err(not_numbers(
            "it holds records, or its header is damaged; save each field as an array of its own",
        ));
    }
    let shape = text.split_once("'shape'").map_or("", |(_, rest)| rest);
    let numbers = shape.split(|c: char| !c.is_ascii_digit());
    let sizes = numbers.filter_map(|digits| digits.parse::<f64>().ok());
    if sizes.map(|size| size.max(1.0)).product::<f64>() > MAX_ELEMENTS {
        return Err(io::Error::other(
            "the header promises more elements than any file holds: it is damaged",
        ));
    }
    NpyHeader::from_reader(&standardised(bytes)[..])
        .map_err(|_| io::Error::other("the header is damaged, or names an unknown dtype"))
}

/// The header in the one spelling that the parser takes. NumPy also reads Python 2's `3L`, and a dtype
/// that has the machine's own byte order or none.
fn standardised(bytes: &[u8]) -> Vec<u8> {
    let prefix = if bytes[MAGIC.len()] == 1 {
        SHORT_PREFIX
    } else {
        LONG_PREFIX
    };
    let mut text = String::from_utf8_lossy(&bytes[prefix..])
        .replace('"', "'")
        .replace("L,", ",")
        .replace("L)", ")");
    let value = text
        .split_once("'descr'")
        .and_then(|(_, rest)| rest.split('\'').nth(1));
    if let Some(code) = value
        .filter(|code| !code.starts_with(['<', '>']))
        .map(String::from)
    {
        text = text.replace(
            &format!("'{code}'"),
            &format!("'<{}'", code.trim_start_matches(['=', '|'])),
        );
    }
    [
        MAGIC,
        &[3, 0],
        &(text.len() as u32).to_le_bytes(),
        text.as_bytes(),
    ]
    .concat()
}

pub(super) fn write(array: &Array, out: &mut dyn Write) -> io::Result<()> {
    if array.dtype().npy_code().is_empty() {
        return write(&array.widened(), out);
    }
    let shape: String = array
        .dims()
        .iter()
        .map(|size| format!("{size}, "))
        .collect();
    let order = if array.dtype().itemsize() == 1 {
        '|'
    } else {
        '<'
    };
    let code = array.dtype().npy_code();
    let fields =
        format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({shape}), }}");
    let length = (SHORT_PREFIX + fields.len() + 1).next_multiple_of(ALIGNMENT) - SHORT_PREFIX;
    const VERSION: [u8; 2] = [1, 0];
    out.write_all(MAGIC)?;
    out.write_all(&VERSION)?;
    out.write_all(&(length as u16).to_le_bytes())?;
    writeln!(out, "{fields:width$}", width = length - 1)?;

    write_data(array, out)
}

/// The elements' bytes, in row-major order.
pub(super) fn write_data(array: &Array, out: &mut dyn Write) -> io::Result<()> {
    let host = array.detached().to(Device::Cpu).flatten();
    for chunk in host.as_bytes().chunks(CHUNK) {
        interrupt::check();
        out.write_all(chunk)?;
    }
    Ok(())
}
