//! NumPy's `.npy` format.

use crate::{Array, DType, Device, MAX_AXES, default_device, from_fn, interrupt, with_device};
use npyz::{Endianness, NpyHeader, Order};
use std::io::{self, Read, Write};

/// NumPy's own limit.
const MAX_HEADER: usize = 10_000;
/// NumPy's names for the dtypes, in their order.
const CODES: [&str; 10] = ["b1", "u1", "i4", "u4", "i8", "u8", "f4", "f8", "c8", "c16"];

/// Reads one array from a source that holds at most `size` bytes.
pub(super) fn read(size: u64, source: &mut dyn Read) -> io::Result<Array> {
    let (header, header_size) = read_header(source)?;
    let npyz::DType::Plain(element) = header.dtype() else {
        return Err(io::Error::other(
            "it holds records; save each field as an array of its own",
        ));
    };
    let code = format!("{}{}", element.type_char().to_str(), element.size_field());
    let dtype = CODES
        .iter()
        .position(|known| *known == code)
        .map(|index| DType::ALL[index]);
    if dtype.is_none() && !["i1", "i2", "u2", "f2"].contains(&code.as_str()) {
        return Err(io::Error::other(format!(
            "its dtype {} is not a number that arrays can hold",
            element
        )));
    }
    let (shape, itemsize) = (header.shape(), element.size_field());
    let extent = shape.iter().try_fold(16i64, |product, &size| {
        product.checked_mul(size.max(1).try_into().ok()?)
    });
    let bytes = extent
        .filter(|_| shape.len() <= MAX_AXES)
        .map(|_| shape.iter().product::<u64>() * itemsize);
    let present = size.saturating_sub(header_size as u64);
    let Some(bytes) = bytes.filter(|&bytes| bytes <= present) else {
        return Err(io::Error::other(format!(
            "the header promises shape {shape:?} of {code}, but {present} bytes follow: the file is cut or damaged, or has over {MAX_AXES} axes"
        )));
    };

    let mut stored: Vec<usize> = shape.iter().map(|&size| size as usize).collect();
    if header.order() == Order::Fortran {
        stored.reverse();
    }
    let mut array = match dtype {
        Some(dtype) => Array::uninitialised(&stored, dtype, Device::Cpu),
        None => Array::uninitialised(&[bytes as usize], DType::U8, Device::Cpu),
    };
    // SAFETY: the new array has this many bytes, which are cleared before they are viewed.
    let data = unsafe {
        let start = array.writable() as *mut u8;
        start.write_bytes(0, bytes as usize);
        std::slice::from_raw_parts_mut(start, bytes as usize)
    };
    for chunk in data.chunks_mut(1 << 24) {
        interrupt::check();
        source
            .read_exact(chunk)
            .map_err(|error| io::Error::other(format!("the data is cut or damaged ({error})")))?;
    }
    if element.endianness() == Endianness::Big {
        data.chunks_mut(dtype.map_or(itemsize as usize, |dtype| dtype.real().itemsize()))
            .for_each(<[u8]>::reverse);
    }
    if dtype == Some(DType::Bool) {
        data.iter_mut().for_each(|byte| *byte = (*byte).min(1));
    }
    let array = if dtype.is_some() {
        array
    } else {
        with_device(Device::Cpu, || widened(&code, data, &stored))
    }
    .to(default_device());
    Ok(if header.order() == Order::Fortran {
        array.t()
    } else {
        array
    })
}

/// The header and its size in bytes.
fn read_header(source: &mut dyn Read) -> io::Result<(NpyHeader, usize)> {
    let mut bytes = Vec::new();
    let mut fill_to = |length: usize| {
        source
            .take((length - bytes.len()) as u64)
            .read_to_end(&mut bytes)?;
        if bytes.len() == length {
            Ok(bytes.clone())
        } else {
            Err(io::Error::other("the file is cut within its header"))
        }
    };
    let length = match fill_to(12)?[..] {
        [0x93, _, _, _, _, _, 1, _, low, high, ..] => {
            10 + usize::from(u16::from_le_bytes([low, high]))
        }
        [0x93, _, _, _, _, _, 2 | 3, _, a, b, c, d] => {
            12 + u32::from_le_bytes([a, b, c, d]) as usize
        }
        _ => {
            return Err(io::Error::other(
                "this is not an .npy file of version 1, 2 or 3",
            ));
        }
    };
    if !(12..=MAX_HEADER).contains(&length) {
        return Err(io::Error::other(format!(
            "the header claims {length} bytes, and the limit is {MAX_HEADER}"
        )));
    }
    let bytes = fill_to(length)?;
    let text = String::from_utf8_lossy(&bytes);
    if text.contains("|O") {
        return Err(io::Error::other(
            "it holds an object array, which is pickled Python; save numbers with a numeric dtype",
        ));
    }
    // The parser takes exponential time over nested brackets, and multiplies the sizes unchecked.
    if text.matches(['(', '[', '{']).count() > 4 {
        return Err(io::Error::other(
            "it holds records, or its header is damaged; save each field as an array of its own",
        ));
    }
    let sizes = text
        .split_once("'shape'")
        .map_or("", |(_, rest)| rest)
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|digits| digits.parse::<f64>().ok());
    if sizes.map(|size| size.max(1.0)).product::<f64>() > 1e18 {
        return Err(io::Error::other(
            "the header promises more elements than any file holds: it is damaged",
        ));
    }
    NpyHeader::from_reader(&bytes[..])
        .map(|header| (header, length))
        .map_err(|_| io::Error::other("the header is damaged, or names an unknown dtype"))
}

/// Little-endian elements of a type that has no dtype here.
fn widened(code: &str, data: &[u8], shape: &[usize]) -> Array {
    let (mut bytes, mut pairs) = (data.iter(), data.as_chunks().0.iter());
    let mut pair = || pairs.next().copied().map_or(0, u16::from_le_bytes);
    match code {
        "i1" => from_fn(shape, |_| bytes.next().map_or(0, |&byte| byte as i8)),
        "i2" => from_fn(shape, |_| pair() as i16),
        "u2" => from_fn(shape, |_| pair()),
        _ => from_fn(shape, |_| half_to_single(pair())),
    }
}

fn half_to_single(half: u16) -> f32 {
    let (sign, rest) = (u32::from(half >> 15) << 31, u32::from(half & 0x7fff) << 13);
    // Multiplying by 2^112 moves the exponent's bias, and normalises small values.
    if half & 0x7c00 == 0x7c00 {
        f32::from_bits(sign | 0x7f80_0000 | rest)
    } else {
        f32::from_bits(sign | rest) * 2f32.powi(112)
    }
}

pub(super) fn write(array: &Array, out: &mut dyn Write) -> io::Result<()> {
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
    let fields = format!(
        "{{'descr': '{order}{}', 'fortran_order': False, 'shape': ({shape}), }}",
        CODES[array.dtype() as usize]
    );
    // The data starts at a multiple of 64 bytes.
    let header = format!(
        "{fields:width$}\n",
        width = (fields.len() + 11).next_multiple_of(64) - 11
    );
    out.write_all(
        &[
            b"\x93NUMPY\x01\x00",
            &(header.len() as u16).to_le_bytes()[..],
            header.as_bytes(),
        ]
        .concat(),
    )?;
    let host = array.to(Device::Cpu).contiguous();
    // SAFETY: `host` is contiguous, and its pinned memory outlives the slice.
    let data = unsafe {
        std::slice::from_raw_parts(crate::graph::pin(&host.node) as *const u8, host.nbytes())
    };
    data.chunks(1 << 24).try_for_each(|chunk| {
        interrupt::check();
        out.write_all(chunk)
    })
}
