//! `printf`, with its format and values read from the kernel's memory.

use super::turn::Outcome;

/// Reads the byte at a generic address.
type Peek<'a> = &'a dyn Fn(u64) -> Outcome<u8>;

/// Wider fields and longer precisions are cut to this.
const MAX_FIELD: usize = 4096;

/// The text, and how many values it took.
pub fn format(format: u64, values: u64, peek: Peek) -> Outcome<(String, u32)> {
    let format = string(format, usize::MAX, peek)?;
    let mut values = Values {
        next: values,
        count: 0,
        peek,
    };
    let mut text = Vec::new();
    let mut rest = &format[..];
    while let Some(percent) = rest.iter().position(|&byte| byte == b'%') {
        text.extend(&rest[..percent]);
        let whole = &rest[percent..];
        rest = &whole[1..];
        let field = Field::parse(&mut rest, &mut values)?;
        match field.render(&mut values)? {
            Some(rendered) => text.extend(rendered),
            None => text.extend(&whole[..whole.len() - rest.len()]),
        }
    }
    text.extend(rest);
    Ok((String::from_utf8_lossy(&text).into_owned(), values.count))
}

/// A C string, or its first `most` bytes.
pub fn string(address: u64, most: usize, peek: Peek) -> Outcome<Vec<u8>> {
    let bytes = (address..).take(most).map(peek);
    bytes.take_while(|byte| !matches!(byte, Ok(0))).collect()
}

/// The values lie one after another, each aligned to its size.
struct Values<'a> {
    next: u64,
    count: u32,
    peek: Peek<'a>,
}

impl Values<'_> {
    fn take(&mut self, bytes: u64) -> Outcome<u64> {
        let start = self.next.wrapping_add(bytes - 1) & !(bytes - 1);
        self.next = start.wrapping_add(bytes);
        self.count += 1;
        (0..bytes)
            .map(|place| Ok(u64::from((self.peek)(start + place)?) << (8 * place)))
            .sum()
    }
}

/// `%-8.3lf`
struct Field<'a> {
    flags: &'a [u8],
    /// Negative to pad on the right.
    width: i64,
    precision: Option<usize>,
    integer_bits: u32,
    conversion: u8,
}

fn take_while<'a>(rest: &mut &'a [u8], among: &[u8]) -> &'a [u8] {
    let length = rest.iter().take_while(|byte| among.contains(byte)).count();
    rest.split_off(..length).unwrap_or_default()
}

impl<'a> Field<'a> {
    fn parse(rest: &mut &'a [u8], values: &mut Values) -> Outcome<Self> {
        let mut number = |rest: &mut &[u8]| -> Outcome<i64> {
            let most = MAX_FIELD as i64;
            if !take_while(rest, b"*").is_empty() {
                return Ok(i64::from(values.take(4)? as i32).clamp(-most, most));
            }
            let digits = take_while(rest, b"0123456789").iter();
            Ok(digits.fold(0, |number, digit| {
                (number * 10 + i64::from(digit - b'0')).min(most)
            }))
        };
        let flags = take_while(rest, b"-+ #0");
        let width = number(rest)?;
        let precision = match take_while(rest, b".") {
            [] => None,
            _ => usize::try_from(number(rest)?).ok(),
        };
        let integer_bits = match take_while(rest, b"hlzjtL") {
            [] => 32,
            b"h" => 16,
            b"hh" => 8,
            _ => 64,
        };
        let conversion = rest.split_off_first().copied().unwrap_or(0);
        let width = if flags.contains(&b'-') {
            -width.abs()
        } else {
            width
        };
        Ok(Self {
            flags,
            width,
            precision,
            integer_bits,
            conversion,
        })
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    /// `None` for a conversion that C does not have.
    fn render(&self, values: &mut Values) -> Outcome<Option<Vec<u8>>> {
        let mut text = match self.conversion {
            b'%' => return Ok(Some(vec![b'%'])),
            b'c' => vec![values.take(4)? as u8],
            b's' => match values.take(8)? {
                0 => b"(null)".to_vec(),
                address => string(address, self.precision.unwrap_or(usize::MAX), values.peek)?,
            },
            b'p' => match values.take(8)? {
                0 => b"(nil)".to_vec(),
                address => format!("{address:#x}").into(),
            },
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => self
                .integer(values.take(u64::from(self.integer_bits.max(32) / 8))?)
                .into(),
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => {
                self.float(f64::from_bits(values.take(8)?)).into()
            }
            _ => return Ok(None),
        };
        if self.conversion.is_ascii_uppercase() {
            text.make_ascii_uppercase();
        }
        let padding = vec![b' '; (self.width.unsigned_abs() as usize).saturating_sub(text.len())];
        Ok(Some(
            if self.width < 0 {
                [text, padding]
            } else {
                [padding, text]
            }
            .concat(),
        ))
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        match is_negative {
            true => "-",
            false if self.has(b'+') => "+",
            false if self.has(b' ') => " ",
            false => "",
        }
    }

    /// Joins a prefix and digits, with zeros between if the flags ask for them.
    fn zero_padded(&self, prefix: &str, digits: &str) -> String {
        let width = if self.has(b'0') {
            self.width.max(0) as usize
        } else {
            0
        };
        let width = width.saturating_sub(prefix.len());
        format!("{prefix}{digits:0>width$}")
    }

    fn integer(&self, bits: u64) -> String {
        let spare = 64 - self.integer_bits;
        let unsigned = bits << spare >> spare;
        let signed = (bits << spare) as i64 >> spare;
        let marked = |prefix| {
            if self.has(b'#') && unsigned != 0 {
                prefix
            } else {
                ""
            }
        };
        let (prefix, digits) = match self.conversion {
            b'u' => ("", unsigned.to_string()),
            b'o' => (marked("0"), format!("{unsigned:o}")),
            b'x' | b'X' => (marked("0x"), format!("{unsigned:x}")),
            _ => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
        };
        match self.precision {
            Some(0) if unsigned == 0 => prefix.into(),
            Some(least) => format!("{prefix}{digits:0>least$}"),
            None => self.zero_padded(prefix, &digits),
        }
    }

    fn float(&self, value: f64) -> String {
        let sign = self.sign(value.is_sign_negative() && !value.is_nan());
        let magnitude = value.abs();
        if !value.is_finite() {
            return format!("{sign}{magnitude}").to_lowercase();
        }
        let precision = self.precision.unwrap_or(6);
        let digits = match self.conversion.to_ascii_lowercase() {
            b'f' => format!("{magnitude:.precision$}"),
            b'e' => {
                let (mantissa, exponent) = scientific(magnitude, precision);
                format!("{mantissa}e{exponent:+03}")
            }
            b'g' => self.general(magnitude, precision.max(1)),
            _ => hexadecimal(magnitude),
        };
        self.zero_padded(sign, &digits)
    }

    fn general(&self, magnitude: f64, significant: usize) -> String {
        let trimmed = |digits: String| {
            if self.has(b'#') {
                digits
            } else {
                without_last_zeros(&digits).into()
            }
        };
        let (mantissa, exponent) = scientific(magnitude, significant - 1);
        if exponent < -4 || exponent >= significant as i32 {
            return format!("{}e{exponent:+03}", trimmed(mantissa));
        }
        let decimals = (significant as i32 - 1 - exponent) as usize;
        trimmed(format!("{magnitude:.decimals$}"))
    }
}

fn scientific(magnitude: f64, decimals: usize) -> (String, i32) {
    let text = format!("{magnitude:.decimals$e}");
    let (mantissa, exponent) = text.split_once('e').expect("the number is finite");
    (
        mantissa.into(),
        exponent.parse().expect("an exponent is an integer"),
    )
}

fn hexadecimal(magnitude: f64) -> String {
    let bits = magnitude.to_bits();
    let biased = (bits >> 52) as i32;
    let exponent = if bits == 0 { 0 } else { biased.max(1) - 1023 };
    let mantissa = format!("{}.{:013x}", biased.min(1), bits & ((1 << 52) - 1));
    format!("0x{}p{exponent:+}", without_last_zeros(&mantissa))
}

fn without_last_zeros(digits: &str) -> &str {
    if digits.contains('.') {
        digits.trim_end_matches('0').trim_end_matches('.')
    } else {
        digits
    }
}
