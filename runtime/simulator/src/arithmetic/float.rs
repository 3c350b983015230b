//! Arithmetic on floats of every format. Approximate instructions give the correctly rounded value.

use super::rounding::{Exact, Rounding};
use super::{Formula, Values};
use crate::ptx::{Format, Kind, Opcode, Type};

pub fn formula(opcode: &Opcode, ty: Type) -> Option<Formula> {
    opcode.only("rn rz rm rp ftz sat relu approx full NaN")?;
    if opcode.types.len() != 1 {
        return None;
    }
    let format = ty.format()?;
    let finish = Finish::of(opcode, format);
    let sign = format.sign_bit();
    match opcode.name {
        "abs" => return Some(halves(ty, 1, move |[a, ..]| finish.flush(a) & !sign)),
        "neg" => return Some(halves(ty, 1, move |[a, ..]| finish.flush(a) ^ sign)),
        "copysign" => return Some(halves(ty, 2, move |[a, b, ..]| a & sign | b & !sign)),
        _ => {}
    }
    type Operation = fn([f64; 3], Rounding) -> Exact;
    let (sources, operation): (usize, Operation) = match opcode.name {
        "add" => (2, |[a, b, _], mode| Exact::sum(a, b, mode)),
        "sub" => (2, |[a, b, _], mode| Exact::sum(a, -b, mode)),
        "mul" => (2, |[a, b, _], _| Exact::product(a, b)),
        "fma" | "mad" => (3, |[a, b, c], mode| Exact::fused(a, b, c, mode)),
        "div" => (2, |[a, b, _], _| Exact::quotient(a, b)),
        "rcp" => (1, |[a, ..], _| Exact::quotient(1.0, a)),
        "sqrt" => (1, |[a, ..], _| Exact::root(a)),
        "rsqrt" => (1, |[a, ..], _| a.sqrt().recip().into()),
        "sin" => (1, |[a, ..], _| a.sin().into()),
        "cos" => (1, |[a, ..], _| a.cos().into()),
        "tanh" => (1, |[a, ..], _| a.tanh().into()),
        "ex2" => (1, |[a, ..], _| a.exp2().into()),
        "lg2" => (1, |[a, ..], _| a.log2().into()),
        "min" | "max" => {
            let is_max = opcode.name == "max";
            let keeps_nan = opcode.has("NaN");
            return Some(halves(ty, 2, move |[a, b, ..]| {
                let [a, b] = [a, b].map(|bits| finish.read(bits));
                if keeps_nan && (a.is_nan() || b.is_nan()) {
                    return finish.write(f64::NAN.into());
                }
                let takes_b = a.is_nan() || !b.is_nan() && a.total_cmp(&b).is_lt() == is_max;
                finish.write(if takes_b { b } else { a }.into())
            }));
        }
        _ => return None,
    };
    Some(halves(ty, sources, move |[a, b, c, _]| {
        finish.write(operation(
            [finish.read(a), finish.read(b), finish.read(c)],
            finish.mode,
        ))
    }))
}

/// Applies a function of floats once, or to each half of a pair.
fn halves(
    ty: Type,
    sources: usize,
    one: impl Fn(Values) -> u64 + Send + Sync + 'static,
) -> Formula {
    let is_pair = matches!(ty.kind, Kind::Pair(_));
    Formula::new(&vec![ty; sources], move |values| {
        if !is_pair {
            return one(values);
        }
        let half = |shift: u32| (one(values.map(|bits| bits >> shift & 0xffff)) & 0xffff) << shift;
        half(0) | half(16)
    })
}

/// What an instruction's modifiers do to floats on their way in and out.
#[derive(Clone, Copy)]
pub struct Finish {
    format: Format,
    pub mode: Rounding,
    flushes: bool,
    saturates: bool,
    is_relu: bool,
}

impl Finish {
    pub fn of(opcode: &Opcode, format: Format) -> Self {
        Self {
            format,
            mode: Rounding::of(opcode),
            // In a conversion, `.ftz` concerns only the side that is `f32`.
            flushes: opcode.has("ftz") && (opcode.name != "cvt" || format == Format::SINGLE),
            saturates: opcode.has("sat"),
            is_relu: opcode.has("relu"),
        }
    }

    fn flush(self, bits: u64) -> u64 {
        if self.flushes {
            self.format.flush(bits)
        } else {
            bits
        }
    }

    pub fn read(self, bits: u64) -> f64 {
        self.format.decode(self.flush(bits))
    }

    pub fn write(self, mut exact: Exact) -> u64 {
        let value = exact.nearest;
        if self.saturates && value >= 1.0 {
            exact = 1.0.into();
        } else if self.saturates && value.is_nan()
            || (self.saturates || self.is_relu) && value <= 0.0
        {
            exact = 0.0.into();
        }
        self.flush(self.format.encode(exact, self.mode))
    }
}
