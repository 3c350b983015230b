//! Decodes loads, stores, atomics and conversions of addresses.

use super::decode::Decoder;
use super::operands::Place;
use super::{Fixed, Operation, Transfer};
use crate::arithmetic::{Formula, fast};
use crate::ptx::{Number, Opcode, Operand, StateSpace, Type};
use crate::registers::Register;
use crate::{Access, address};

/// The most that one lane moves at once.
pub const MAX_TRANSFER_BYTES: usize = 32;

const ATOMICS: &[&str] = &[
    "add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas",
];

impl<'a> Decoder<'a, '_> {
    pub fn memory(&mut self, opcode: &Opcode, operands: &'a [Operand<'a>]) -> Option<()> {
        let is_remote = |modifier: &&str| modifier.contains("cluster") || *modifier == "async";
        if opcode.modifiers.iter().any(is_remote) {
            return None;
        }
        let ty = opcode.last_type()?;
        let (result, rest) = match opcode.name {
            "st" | "red" => (None, operands),
            _ => (operands.first(), operands.get(1..)?),
        };
        let (address, values) = rest.split_first()?;
        if let Some(result) = result
            && let Some(offset) =
                self.parameter_offset(address, result.elements().len() * ty.bytes())
        {
            return self.load_parameter(result, offset, ty);
        }
        let place = self.place(address, opcode.space())?;
        let writes = result.map_or(Some(Vec::new()), |result| self.results(result))?;
        let mut reads = vec![place.base];
        let mut transfer = match opcode.name {
            "ld" | "ldu" => Transfer::new(Access::Load, place, ty, writes.len())?,
            "st" => {
                reads.extend(self.sources(values.first()?, ty)?);
                Transfer::new(Access::Store, place, ty, reads.len() - 1)?
            }
            _ => {
                let update = Formula::of_atomic(opcode.one_of(ATOMICS)?, ty)?;
                for value in values.get(..update.sources.len() - 1)? {
                    reads.push(self.source(value, ty)?);
                }
                Transfer {
                    update: Some(update),
                    ..Transfer::new(Access::Atomic, place, ty, 1)?
                }
            }
        };
        let ordering = opcode.one_of(&["volatile", "relaxed", "acquire", "release", "acq_rel"]);
        transfer.is_volatile = ordering == Some("volatile");
        transfer.is_strong = ordering.is_some() || transfer.access == Access::Atomic;
        if matches!(ordering, Some("release" | "acq_rel")) {
            self.emit(
                Operation::Fence {
                    is_device_wide: !opcode.has("cta"),
                },
                &[],
                &[],
            );
        }
        self.emit(Operation::Transfer(Box::new(transfer)), &reads, &writes);
        Some(())
    }

    /// Where an address lies among the kernel's parameters, if it names one.
    fn parameter_offset(&self, address: &Operand, bytes: usize) -> Option<usize> {
        let Operand::Address(Some(name), offset) = *address else {
            return None;
        };
        let parameter = self.kernel_parameter(name)?;
        let offset = usize::try_from(offset).ok()?;
        (offset + bytes <= parameter.len()).then_some(parameter.start + offset)
    }

    fn load_parameter(&mut self, results: &Operand<'a>, start: usize, ty: Type) -> Option<()> {
        for (index, result) in results.elements().iter().enumerate() {
            let offset = start + index * ty.bytes();
            let is_wide = self.is_wide(result);
            let value = self.linker.fixed(Fixed::Parameter { offset, ty }, is_wide);
            self.assign(result, value)?;
        }
        Some(())
    }

    pub fn load(&mut self, place: Place, ty: Type, results: &[Register]) -> Option<()> {
        let transfer = Transfer::new(Access::Load, place, ty, results.len())?;
        self.emit(
            Operation::Transfer(Box::new(transfer)),
            &[place.base],
            results,
        );
        Some(())
    }

    pub fn store(&mut self, place: Place, ty: Type, values: &[Register]) -> Option<()> {
        let transfer = Transfer::new(Access::Store, place, ty, values.len())?;
        self.emit(
            Operation::Transfer(Box::new(transfer)),
            &[&[place.base], values].concat(),
            &[],
        );
        Some(())
    }

    /// `cp.async` copies at once, so there is never anything to wait for.
    pub fn async_copy(&mut self, opcode: &Opcode, operands: &'a [Operand<'a>]) -> Option<()> {
        if opcode
            .only("async commit_group wait_group wait_all")
            .is_some()
        {
            return Some(());
        }
        opcode.only("async ca cg shared shared::cta global L2::64B L2::128B L2::256B")?;
        let [
            to,
            from,
            size @ Operand::Number(Number::Integer(bytes @ (4 | 8 | 16))),
            rest @ ..,
        ] = operands
        else {
            return None;
        };
        let to = self.place(to, StateSpace::Shared)?;
        let from = self.place(from, StateSpace::Global)?;
        let words: Vec<_> = (0..bytes / 4).map(|_| self.temporary(false)).collect();
        match rest.first().filter(|&source_size| source_size != size) {
            None => self.load(from, Type::U32, &words)?,
            Some(source_size) => {
                let source_size = self.source(source_size, Type::U32)?;
                self.load_padded(from, source_size, &words)?;
            }
        }
        self.store(to, Type::U32, &words)
    }

    /// Fills `words` with as many bytes as `size` says, and then with zeros.
    fn load_padded(&mut self, from: Place, size: Register, words: &[Register]) -> Option<()> {
        let guard = self.guard;
        let is_enabled = guard.map_or(size, |(predicate, _)| predicate);
        let is_negated = guard.is_some_and(|(_, is_negated)| is_negated);
        let is_wanted = self.temporary(false);
        for (&word, start) in words.iter().zip((0..).step_by(4)) {
            self.guard = None;
            self.calculate(
                is_wanted,
                &[size, is_enabled],
                move |[size, is_enabled, ..]| {
                    (size > start && (is_enabled != 0) != is_negated).into()
                },
            );
            self.guard = Some((is_wanted, false));
            self.load(
                Place {
                    offset: from.offset.wrapping_add(start as i64),
                    ..from
                },
                Type::U32,
                &[word],
            )?;
            self.guard = guard;
            self.calculate(word, &[word, size], move |[word, size, ..]| {
                word & !(u64::MAX << (8 * size.saturating_sub(start).min(4)))
            });
        }
        Some(())
    }

    /// `cvta` and `isspacep`. Only shared and local addresses differ from their generic forms.
    pub fn address_space(&mut self, opcode: &Opcode, operands: &'a [Operand<'a>]) -> Option<()> {
        let [result, source] = operands else {
            return None;
        };
        let source = self.source(source, Type::U64)?;
        let space = opcode.space();
        let region = match space {
            StateSpace::Generic => return None,
            StateSpace::Shared => Some(address::SHARED),
            StateSpace::Local => Some(address::LOCAL),
            _ => None,
        };
        if opcode.name == "isspacep" {
            let regions = match region {
                Some(region) => region..region + 1,
                None if space == StateSpace::Global => address::FIRST_VARIABLE..u64::MAX,
                None => return None,
            };
            let result = self.result(result)?;
            self.calculate(result, &[source], move |[a, ..]| {
                regions.contains(&address::region(a)).into()
            });
            return Some(());
        }
        let Some(window) = region.map(address::start) else {
            return self.assign(result, source);
        };
        let shift = if opcode.has("to") {
            window.wrapping_neg()
        } else {
            window
        };
        let reads = [source, self.constant(shift, Type::U64)];
        let result = self.result(result)?;
        match fast::compute(&Opcode::new("add.u64"), &[result], &reads) {
            Some(compute) => self.emit(Operation::Compute(compute), &reads, &[result]),
            None => self.calculate(result, &reads, |[a, b, ..]| a.wrapping_add(b)),
        }
        Some(())
    }
}

impl Transfer {
    fn new(access: Access, place: Place, ty: Type, elements: usize) -> Option<Self> {
        let bytes = ty.bytes() * elements;
        (bytes.is_power_of_two() && bytes <= MAX_TRANSFER_BYTES).then_some(Self {
            access,
            space: place.space,
            offset: place.offset,
            ty,
            bytes,
            update: None,
            is_strong: false,
            is_volatile: false,
            is_poll: false,
        })
    }
}
