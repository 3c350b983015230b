//! `cvt`, between any two of the integer and float types.

use super::Formula;
use super::float::Finish;
use super::rounding::Exact;
use crate::ptx::{Kind, Opcode};

pub fn formula(opcode: &Opcode) -> Option<Formula> {
    opcode.only("rn rna rz rm rp rni rzi rmi rpi ftz sat relu")?;
    let [to, from] = opcode.types[..] else {
        return None;
    };
    let finish = |format| Finish::of(opcode, format);
    Some(match (to.format().map(finish), from.format().map(finish)) {
        (None, None) if opcode.has("sat") => {
            Formula::new(&[from], move |[a, ..]| to.saturate(from.integer(a)))
        }
        (None, None) => Formula::new(&[from], move |[a, ..]| to.extend(from.extend(a))),
        (Some(output), None) => Formula::new(&[from], move |[a, ..]| {
            if !from.is_wide() {
                return output.write((from.extend(a) as i64 as f64).into());
            }
            let integer = from.integer(a);
            let nearest = integer as f64;
            output.write(Exact {
                nearest,
                rest: (integer - nearest as i128) as f64,
            })
        }),
        (None, Some(input)) => Formula::new(&[from], move |[a, ..]| {
            let value = input.read(a);
            // A card turns NaN into 0, unless either side has 64 bits.
            if value.is_nan() && (from.is_wide() || to.is_wide()) {
                return to.extend(1 << (to.bits - 1));
            }
            to.saturate(input.mode.to_integer(value) as i128)
        }),
        (Some(output), Some(input)) if matches!(to.kind, Kind::Pair(_)) => {
            Formula::new(&[from, from], move |[high, low, ..]| {
                output.write(input.read(high).into()) << 16 | output.write(input.read(low).into())
            })
        }
        (Some(output), Some(input)) => {
            let is_whole = opcode.one_of(&["rni", "rzi", "rmi", "rpi"]).is_some();
            Formula::new(&[from], move |[a, ..]| {
                let value = input.read(a);
                output.write(
                    if is_whole {
                        input.mode.to_integer(value)
                    } else {
                        value
                    }
                    .into(),
                )
            })
        }
    })
}
