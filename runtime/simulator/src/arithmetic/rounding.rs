//! Floats of any format, and the rounding modes that the CPU's own arithmetic does not offer.

use crate::ptx::{Format, Opcode};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    NearestAway,
    TowardZero,
    Down,
    Up,
}

impl Rounding {
    pub fn of(opcode: &Opcode) -> Self {
        match opcode.one_of(&["rna", "rz", "rzi", "rm", "rmi", "rp", "rpi"]) {
            Some("rna") => Self::NearestAway,
            Some("rz" | "rzi") => Self::TowardZero,
            Some("rm" | "rmi") => Self::Down,
            Some(_) => Self::Up,
            None => Self::NearestEven,
        }
    }

    pub fn to_integer(self, value: f64) -> f64 {
        match self {
            Self::NearestEven => value.round_ties_even(),
            Self::NearestAway => value.round(),
            Self::TowardZero => value.trunc(),
            Self::Down => value.floor(),
            Self::Up => value.ceil(),
        }
    }

    /// For a directed mode, whether it makes a number of this sign larger in magnitude.
    fn is_outward(self, is_negative: bool) -> Option<bool> {
        match self {
            Self::NearestEven | Self::NearestAway => None,
            Self::TowardZero => Some(false),
            Self::Down => Some(is_negative),
            Self::Up => Some(!is_negative),
        }
    }
}

/// A result before rounding: the nearest `f64`, and the sign of what that leaves out.
#[derive(Clone, Copy)]
pub struct Exact {
    pub nearest: f64,
    pub rest: f64,
}

impl From<f64> for Exact {
    fn from(nearest: f64) -> Self {
        Self { nearest, rest: 0.0 }
    }
}

impl Exact {
    /// Knuth's two-sum.
    #[inline(always)]
    pub fn sum(a: f64, b: f64, mode: Rounding) -> Self {
        // Rounding down, an exact zero is negative unless both terms are positive zeros.
        let nearest = if mode == Rounding::Down {
            -(-a - b)
        } else {
            a + b
        };
        let from_b = nearest - a;
        let has_overflowed = nearest.is_infinite() && a.is_finite() && b.is_finite();
        let rest = (a - (nearest - from_b)) + (b - from_b);
        Self {
            nearest,
            rest: if has_overflowed { -nearest } else { rest },
        }
    }

    pub fn product(a: f64, b: f64) -> Self {
        let nearest = a * b;
        Self {
            nearest,
            rest: a.mul_add(b, -nearest),
        }
    }

    pub fn fused(a: f64, b: f64, c: f64, mode: Rounding) -> Self {
        let product = Self::product(a, b);
        if product.rest == 0.0 {
            return Self::sum(product.nearest, c, mode);
        }
        // Boldo and Muller's error of a fused multiply-add.
        let nearest = a.mul_add(b, c);
        let low = Self::sum(c, product.rest, mode);
        let high = Self::sum(product.nearest, low.nearest, mode);
        Self {
            nearest,
            rest: ((high.nearest - nearest) + high.rest) + low.rest,
        }
    }

    pub fn quotient(a: f64, b: f64) -> Self {
        let nearest = a / b;
        Self {
            nearest,
            rest: (-nearest).mul_add(b, a) * b.signum(),
        }
    }

    pub fn root(a: f64) -> Self {
        let nearest = a.sqrt();
        Self {
            nearest,
            rest: (-nearest).mul_add(nearest, a),
        }
    }
}

impl Format {
    pub fn sign_bit(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    pub fn infinity(self) -> u64 {
        ((1 << self.exponent_bits) - 1) << self.fraction_bits
    }

    /// The exponent of the least normal number.
    fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1))
    }

    /// Turns a subnormal number into a zero of the same sign.
    pub fn flush(self, bits: u64) -> u64 {
        if bits & self.infinity() == 0 {
            bits & self.sign_bit()
        } else {
            bits
        }
    }

    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::DOUBLE => f64::from_bits(bits),
            Self::SINGLE => f32::from_bits(bits as u32).into(),
            // A `tf32` is kept as an `f32` whose last 13 bits are ignored.
            Self::TENSOR => f32::from_bits(bits as u32 & !0x1fff).into(),
            Self::BFLOAT => f32::from_bits((bits as u32) << 16).into(),
            _ => {
                let fraction = (bits & 0x3ff) as f64;
                let magnitude = match (bits >> 10) as i32 & 0x1f {
                    0 => fraction * power_of_two(-24),
                    0x1f if fraction == 0.0 => f64::INFINITY,
                    0x1f => f64::NAN,
                    exponent => (1024.0 + fraction) * power_of_two(exponent - 25),
                };
                if bits & self.sign_bit() == 0 {
                    magnitude
                } else {
                    -magnitude
                }
            }
        }
    }

    pub fn encode(self, exact: Exact, mode: Rounding) -> u64 {
        let is_negative = exact.nearest.is_sign_negative();
        let outward = mode.is_outward(is_negative);
        let excess = if is_negative { -exact.rest } else { exact.rest };
        if self == Self::DOUBLE {
            let bits = exact.nearest.to_bits();
            return match outward {
                Some(true) if excess > 0.0 => bits + 1,
                Some(false) if excess < 0.0 && exact.nearest != 0.0 => bits - 1,
                _ => bits,
            };
        }
        let sign = if is_negative { self.sign_bit() } else { 0 };
        let bits = match exact.nearest.abs() {
            magnitude if magnitude.is_nan() => self.sign_bit() - 1,
            f64::INFINITY => sign | self.infinity(),
            magnitude => sign | self.round(magnitude, excess, mode, outward),
        };
        if self == Self::TENSOR {
            bits << 13
        } else {
            bits
        }
    }

    /// The bits of a finite magnitude, which is too small by `excess`.
    fn round(self, magnitude: f64, excess: f64, mode: Rounding, outward: Option<bool>) -> u64 {
        let exponent = ((magnitude.to_bits() >> 52) as i32 - 1023).max(self.least_exponent());
        let scaled = magnitude * power_of_two(self.fraction_bits as i32 - exponent);
        let whole = scaled as i64;
        let part = scaled - whole as f64;
        let below = (i64::from(exponent - self.least_exponent()) << self.fraction_bits) + whole;
        let step = match outward {
            Some(true) => i64::from(part > 0.0 || excess > 0.0),
            Some(false) => -i64::from(part == 0.0 && excess < 0.0 && below > 0),
            None if part != 0.5 => i64::from(part > 0.5),
            None if excess != 0.0 => i64::from(excess > 0.0),
            None => i64::from(mode == Rounding::NearestAway || below % 2 == 1),
        };
        let largest = self.infinity() - u64::from(outward == Some(false));
        ((below + step) as u64).min(largest)
    }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023).clamp(1, 2046) as u64) << 52)
}
