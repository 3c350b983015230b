//! Reads the text that threads write, and works out the digits of its floats.

use crate::gpu::interface::{FLOAT_MARK, Heading, PRINTED_BYTES};
use cuprite_doctor::text;
use std::fmt::{Debug, Display, LowerExp, UpperExp};

const COUNT_BYTES: usize = size_of::<u64>();

/// What one launch printed, in the order of its blocks.
pub(super) fn printed(variable: &[u8]) -> String {
    let mut texts = Vec::new();
    let mut rest = variable
        .get(COUNT_BYTES..used_bytes(variable))
        .unwrap_or_default();
    while let Some((heading, after)) = rest.split_at_checked(size_of::<Heading>()) {
        let [block, length]: [u64; 2] = bytemuck::pod_read_unaligned(heading);
        let padded = (length as usize).next_multiple_of(align_of::<Heading>());
        let Some((own, later)) = after.split_at_checked(padded) else {
            break;
        };
        texts.push((block, &own[..length as usize]));
        rest = later;
    }
    texts.sort_by_key(|(block, _)| *block);
    let mut all: String = texts.into_iter().map(|(_, text)| expanded(text)).collect();
    if asked_bytes(variable) > PRINTED_BYTES {
        let limit = text::bytes(PRINTED_BYTES as u64);
        all +=
            &format!("... (a launch has {limit} for what it prints, and the rest is left out)\n");
    }
    all
}

fn asked_bytes(variable: &[u8]) -> usize {
    let count = variable.first_chunk::<COUNT_BYTES>();
    count.map_or(0, |count| u64::from_le_bytes(*count) as usize)
}

/// How many of the variable's first bytes a launch has written.
pub(super) fn used_bytes(variable: &[u8]) -> usize {
    let used = COUNT_BYTES + asked_bytes(variable).min(PRINTED_BYTES);
    used.min(variable.len())
}

/// Text with each marked float written out.
pub(super) fn expanded(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let part = |(index, part): (usize, &str)| match index % 2 {
        0 => part.to_owned(),
        _ => float(part).unwrap_or_else(|| "...".into()),
    };
    text.split(FLOAT_MARK).enumerate().map(part).collect()
}

fn float(fields: &str) -> Option<String> {
    let numbers = fields
        .split_whitespace()
        .map(|hex| u64::from_str_radix(hex, 16).ok());
    let numbers: Vec<u64> = numbers.collect::<Option<_>>()?;
    let [bits, size, style, plus, width, precision, alignment, fill] = numbers[..] else {
        return None;
    };
    let [style, alignment, fill] = [style, alignment, fill].map(|code| char::from_u32(code as u32));
    let precision = u16::try_from(precision).ok().map(usize::from);
    let mut text = match size {
        4 => digits(f32::from_bits(bits as u32), style?, precision),
        _ => digits(f64::from_bits(bits), style?, precision),
    };
    if plus == 1 && !text.starts_with(['-', 'N']) {
        text.insert(0, '+');
    }
    let spare = usize::from(width as u16).saturating_sub(text.len());
    let (at, before) = match alignment? {
        '0' => (usize::from(text.starts_with(['+', '-'])), spare),
        '<' => (0, 0),
        '^' => (0, spare / 2),
        _ => (0, spare),
    };
    let fill = fill?.to_string();
    text.insert_str(at, &fill.repeat(before));
    Some(text + &fill.repeat(spare - before))
}

fn digits<T>(value: T, style: char, precision: Option<usize>) -> String
where
    T: Debug + Display + LowerExp + UpperExp,
{
    match (style, precision) {
        ('e', None) => format!("{value:e}"),
        ('E', None) => format!("{value:E}"),
        ('?', None) => format!("{value:?}"),
        (_, None) => format!("{value}"),
        ('e', Some(places)) => format!("{value:.places$e}"),
        ('E', Some(places)) => format!("{value:.places$E}"),
        (_, Some(places)) => format!("{value:.places$}"),
    }
}
