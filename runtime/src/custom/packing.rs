//! Checks arguments against a kernel's parameters, and lays them out as the parameters' bytes.

use super::arguments::{Given, Lent};
use super::signature::{CType, Known};
use crate::array::Array;
use crate::core::dtype::{DType, Kind};
use crate::core::scalar::{Raw, Scalar};
use cuprite_doctor::text;

const USE_BYTES: &str = "has private members, bit fields or a union, which launch cannot fill; \
    pass `cuprite::Argument::bytes(&[..])`";

/// Arguments that have passed their checks.
pub(super) struct Packed<'a> {
    /// The bytes of each parameter. Pointers are null until [`Slot::fill`] sets them.
    pub parameters: Vec<Vec<u8>>,
    pub arrays: Vec<(Slot, Lent<'a>)>,
    /// The product of the integer arguments, since any of them may count a kernel's loops.
    pub repeats: f64,
}

/// The place of one number or pointer among the parameters.
#[derive(Clone)]
pub(super) struct Slot {
    parameter: usize,
    offset: usize,
    /// The way to it within a struct, such as `.origin.x`. Empty for a whole parameter.
    member: String,
}

/// `declared` has the parameters as they are written, for messages.
pub(super) fn pack<'a>(
    types: &[CType],
    declared: &[String],
    arguments: Vec<Given<'a>>,
) -> Result<Packed<'a>, String> {
    check_count(types.len(), declared, arguments.len())?;
    let mut packed = Packed {
        parameters: types.iter().map(|c_type| vec![0; c_type.size]).collect(),
        arrays: Vec::new(),
        repeats: 1.0,
    };
    for (index, (c_type, given)) in types.iter().zip(arguments).enumerate() {
        let result = packed.set_parameter(index, c_type, given);
        result.map_err(|problem| format!("{} {problem}", describe(declared, index)))?;
    }
    packed.repeats = packed.repeats.min(f32::MAX.into());
    Ok(packed)
}

pub(super) fn check_count(wanted: usize, declared: &[String], given: usize) -> Result<(), String> {
    if given == wanted {
        return Ok(());
    }
    Err(format!(
        "it takes {} ({}), and got {given}",
        text::count(wanted, "argument"),
        declared.join(", ")
    ))
}

pub(super) fn describe(declared: &[String], index: usize) -> String {
    match declared.get(index) {
        Some(text) => format!("parameter {} ({text})", index + 1),
        None => format!("parameter {}", index + 1),
    }
}

impl<'a> Packed<'a> {
    fn set_parameter(
        &mut self,
        parameter: usize,
        c_type: &CType,
        given: Given<'a>,
    ) -> Result<(), String> {
        let whole = Slot::whole(parameter);
        // A complex number fills a `float2`, which also has two members.
        let is_element = matches!(c_type.known(), Some(Known::Element(_)));
        match given {
            Given::Bytes(bytes) if bytes.len() == c_type.size => {
                self.parameters[parameter] = bytes;
                Ok(())
            }
            Given::Bytes(bytes) => Err(format!(
                "takes {} bytes, and got {}",
                c_type.size,
                bytes.len()
            )),
            Given::Number(_) if is_element => self.set(whole, c_type, given),
            _ if c_type.is_plain() => self.set(whole, c_type, given),
            _ => self.set_struct(whole, c_type, given),
        }
    }

    /// As in C, the brackets of inner structs and arrays may be left out.
    fn set_struct(&mut self, whole: Slot, c_type: &CType, given: Given<'a>) -> Result<(), String> {
        let mut slots = Vec::new();
        list_slots(whole, c_type, &mut slots)?;
        let has_pointers = slots.iter().any(|(_, c_type)| c_type.is_pointer());
        let mut values = Vec::new();
        list_values(given, has_pointers, slots.len(), &mut values);
        if values.len() != slots.len() {
            let names: Vec<&str> = c_type.parts.iter().map(|part| &*part.name).collect();
            return Err(format!(
                "holds {}, and got {}; pass its members as a tuple: ({})",
                text::count(slots.len(), "value"),
                values.len(),
                names.join(", ")
            ));
        }
        for ((slot, c_type), value) in slots.into_iter().zip(values) {
            let member = slot.member.clone();
            let result = self.set(slot, c_type, value);
            result.map_err(|problem| format!("has a member {member}, which {problem}"))?;
        }
        Ok(())
    }

    fn set(&mut self, slot: Slot, c_type: &CType, given: Given<'a>) -> Result<(), String> {
        match (given, c_type.is_pointer()) {
            (Given::Array(lent), true) => {
                check_pointee(c_type.pointee(), lent.array().dtype())?;
                self.arrays.push((slot, lent));
                Ok(())
            }
            (Given::Number(value), false) => {
                let raw = number(c_type.known(), value)?;
                slot.fill(
                    &mut self.parameters,
                    &bytemuck::bytes_of(&raw)[..c_type.size],
                );
                if c_type.known().is_some_and(is_integer) {
                    self.repeats *= value.to::<f64>().abs().max(1.0);
                }
                Ok(())
            }
            (Given::Number(_), true) => {
                Err("is a pointer, but the argument is a number; pass an array".into())
            }
            (Given::Array(_), false) => Err(
                "is not a pointer, but the argument is an array; pass a number, as from .item()"
                    .into(),
            ),
            (_, true) => Err("is a pointer, but the argument is a list; pass an array".into()),
            (_, false) => Err("is one number, but the argument is a list".into()),
        }
    }
}

/// Lists the numbers and pointers within a type.
fn list_slots<'t>(
    slot: Slot,
    c_type: &'t CType,
    slots: &mut Vec<(Slot, &'t CType)>,
) -> Result<(), String> {
    let inner = |offset, step| Slot {
        parameter: slot.parameter,
        offset: slot.offset + offset,
        member: format!("{}{step}", slot.member),
    };
    if c_type.is_plain() {
        slots.push((slot, c_type));
    } else if let Some(length) = c_type.length {
        let element = &c_type.parts[0];
        for index in 0..length {
            let slot = inner(index * element.size, format!("[{index}]"));
            list_slots(slot, element, slots)?;
        }
    } else if c_type.has_only_known_members() {
        for member in &c_type.parts {
            let slot = inner(member.offset, format!(".{}", member.name));
            list_slots(slot, member, slots)?;
        }
    } else {
        return Err(USE_BYTES.into());
    }
    Ok(())
}

/// In a struct of `room` numbers and no pointers, an array stands for its elements.
fn list_values<'a>(given: Given<'a>, has_pointers: bool, room: usize, list: &mut Vec<Given<'a>>) {
    match given {
        Given::Members(members) => {
            for member in members {
                list_values(member, has_pointers, room, list);
            }
        }
        Given::Number(Scalar::Complex(z)) => {
            list.extend([z.re, z.im].map(|part| Given::Number(part.into())));
        }
        Given::Array(Lent::Read(array)) if !has_pointers && array.size() <= room => {
            for element in elements(&array) {
                list_values(Given::Number(element), has_pointers, room, list);
            }
        }
        _ => list.push(given),
    }
}

fn elements(array: &Array) -> Vec<Scalar> {
    crate::core::dtype::with_type!(array.dtype(), T => {
        array.to_vec::<T>().into_iter().map(Into::into).collect()
    })
}

impl Slot {
    pub fn whole(parameter: usize) -> Self {
        Self {
            parameter,
            offset: 0,
            member: String::new(),
        }
    }

    pub fn fill(&self, parameters: &mut [Vec<u8>], bytes: &[u8]) {
        parameters[self.parameter][self.offset..][..bytes.len()].copy_from_slice(bytes);
    }

    /// What the kernel's source calls it, such as `out` or `matrix.elements`.
    pub fn name(&self, declared: &[String]) -> String {
        let text = declared.get(self.parameter).map_or("", String::as_str);
        // In Rust the name comes first, and in C last.
        let text = text.split(": ").next().unwrap_or_default();
        let text = text.split(['[', '=']).next().unwrap_or_default();
        let name = text.trim_end().rsplit([' ', '*']).next();
        match name.filter(|name| !name.is_empty()) {
            Some(name) => format!("{name}{}", self.member),
            None => format!("parameter {}{}", self.parameter + 1, self.member),
        }
    }
}

/// A pointer to a type that no dtype matches, such as a struct, takes any array. One to halves takes
/// any but the other kind of half, as raw memory.
fn check_pointee(pointee: Option<Known>, dtype: DType) -> Result<(), String> {
    match (pointee, pointee.and_then(Known::in_arrays)) {
        (Some(Known::Narrow { .. }), None) => {
            Err("points to 16-bit integers, which arrays cannot hold; use int".into())
        }
        (_, Some(wanted)) if wanted.is_half() && !dtype.is_half() => Ok(()),
        (_, Some(wanted)) if dtype != wanted && dtype != wanted.real() => Err(format!(
            "needs {wanted} data, but the array is {dtype}; convert it with .astype({wanted})"
        )),
        _ => Ok(()),
    }
}

fn is_integer(known: Known) -> bool {
    match known {
        Known::Element(dtype) => dtype.kind() == Kind::Int,
        other => matches!(other, Known::Narrow { .. }),
    }
}

pub(super) fn number(known: Option<Known>, value: Scalar) -> Result<Raw, String> {
    let (dtype, range) = match known {
        Some(Known::Element(dtype)) => (dtype, dtype.range()),
        Some(Known::Narrow { least, most, .. }) => (DType::I32, Some(least.into()..=most.into())),
        _ => return Err(USE_BYTES.into()),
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
