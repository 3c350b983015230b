//! Gives every operand a register. Constants, parameters and addresses get registers too.

use super::decode::Decoder;
use super::{Fixed, Special};
use crate::address;
use crate::ptx::{Declared, Function, Operand, StateSpace, Type};
use crate::registers::Register;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// A register's scope and name.
type Key<'a> = (usize, &'a str);

pub struct Names<'a> {
    registers: FxHashMap<Key<'a>, Register>,
    /// How many statements may write each register.
    writers: FxHashMap<Key<'a>, u32>,
    /// Where each of the function's variables lies, in the frame or among a kernel's parameters.
    places: Vec<Range<usize>>,
    carry: Option<Register>,
}

impl<'a> Names<'a> {
    pub fn new(function: &Function<'a>) -> Self {
        let mut writers = FxHashMap::default();
        for statement in &function.statements {
            for result in statement
                .operands
                .iter()
                .take(1)
                .flat_map(Operand::elements)
            {
                if let Operand::Name(name) = *result
                    && let Some((scope, _)) = function.lookup(statement.scope, name)
                {
                    *writers.entry((scope, name)).or_default() += 1;
                }
            }
        }
        Self {
            registers: FxHashMap::default(),
            writers,
            places: vec![0..0; function.variables.len()],
            carry: None,
        }
    }
}

/// An address as a register and an offset, in the state space that it really belongs to.
#[derive(Clone, Copy)]
pub struct Place {
    pub space: StateSpace,
    pub base: Register,
    pub offset: i64,
}

impl<'a> Decoder<'a, '_> {
    /// Local arrays come last in the frame, so that an overrun leaves the stack and is caught.
    pub fn lay_out_frame(&mut self) {
        let function = self.function;
        let mut parameter_bytes = 0;
        for space in [StateSpace::Parameter, StateSpace::Local] {
            let variables = function.variables.iter().enumerate();
            for (index, variable) in variables.filter(|(_, variable)| variable.space == space) {
                let end = match self.is_kernel_parameter(index) {
                    true => &mut parameter_bytes,
                    false => &mut self.routine.frame_bytes,
                };
                let start = end.next_multiple_of(variable.align);
                *end = start + variable.bytes;
                self.names.places[index] = start..*end;
            }
        }
        let (results, rest) = self.names.places.split_at(function.results);
        let parameters = rest[..function.parameters].to_vec();
        if function.is_kernel {
            self.linker.program.parameters = parameters;
        } else {
            self.routine.results = results.to_vec();
            self.routine.parameters = parameters;
            self.routine.frame = Some(self.temporary(true));
        }
    }

    fn is_kernel_parameter(&self, variable: usize) -> bool {
        self.function.is_kernel && variable < self.function.parameters
    }

    fn variable(&self, name: &str) -> Option<usize> {
        match self.function.lookup(self.scope, name)? {
            (_, Declared::Variable(index)) => Some(index),
            _ => None,
        }
    }

    fn declared_space(&self, name: &str) -> Option<StateSpace> {
        match self.variable(name) {
            Some(index) => Some(self.function.variables[index].space),
            None => self
                .linker
                .symbols
                .variable(name)
                .map(|variable| variable.space),
        }
    }

    pub fn frame_slot(&self, name: &str) -> Option<Range<usize>> {
        let index = self
            .variable(name)
            .filter(|&index| !self.is_kernel_parameter(index))?;
        Some(self.names.places[index].clone())
    }

    pub fn kernel_parameter(&self, name: &str) -> Option<Range<usize>> {
        let index = self
            .variable(name)
            .filter(|&index| self.is_kernel_parameter(index))?;
        Some(self.names.places[index].clone())
    }

    pub fn temporary(&mut self, is_wide: bool) -> Register {
        let register = self.linker.program.registers.allocate(is_wide);
        self.routine.registers.push(register);
        register
    }

    pub fn carry(&mut self) -> Register {
        let carry = self.names.carry.unwrap_or_else(|| self.temporary(false));
        *self.names.carry.insert(carry)
    }

    pub fn constant(&mut self, bits: u64, ty: Type) -> Register {
        self.linker.fixed(Fixed::Constant(bits), ty.is_wide())
    }

    pub fn register(&mut self, name: &'a str) -> Option<Register> {
        let (scope, Declared::Register(ty)) = self.function.lookup(self.scope, name)? else {
            return None;
        };
        let known = self.names.registers.get(&(scope, name)).copied();
        let register = known.unwrap_or_else(|| self.temporary(ty.is_wide()));
        self.names.registers.insert((scope, name), register);
        Some(register)
    }

    pub fn is_wide(&self, operand: &Operand) -> bool {
        let declared = operand
            .name()
            .and_then(|name| self.function.lookup(self.scope, name));
        matches!(declared, Some((_, Declared::Register(ty))) if ty.is_wide())
    }

    pub fn result(&mut self, operand: &Operand<'a>) -> Option<Register> {
        match *operand {
            Operand::Name("_") => Some(self.temporary(false)),
            Operand::Name(name) => self.register(name),
            _ => None,
        }
    }

    pub fn results(&mut self, operand: &Operand<'a>) -> Option<Vec<Register>> {
        operand
            .elements()
            .iter()
            .map(|element| self.result(element))
            .collect()
    }

    /// Copies a register. One that is only ever given a fixed value becomes a name for that value.
    pub fn assign(&mut self, result: &Operand<'a>, source: Register) -> Option<()> {
        let name = result.name()?;
        if let Some((scope, Declared::Register(ty))) = self.function.lookup(self.scope, name)
            && self.names.writers.get(&(scope, name)) == Some(&1)
            && !self.names.registers.contains_key(&(scope, name))
            && ty.is_wide() == source.is_wide
            && self.linker.is_fixed(source)
        {
            self.names.registers.insert((scope, name), source);
            return Some(());
        }
        let result = self.result(result)?;
        self.copy(result, source)
    }

    pub fn source(&mut self, operand: &Operand<'a>, ty: Type) -> Option<Register> {
        let (name, offset) = match *operand {
            Operand::Number(number) => return Some(self.constant(number.bits(ty), ty)),
            Operand::Not(name) => {
                let predicate = self.register(name)?;
                let opposite = self.temporary(false);
                self.calculate(opposite, &[predicate], |[a, ..]| (a == 0).into());
                return Some(opposite);
            }
            Operand::Name(name) => (name, 0),
            Operand::Sum(name, offset) => (name, offset),
            _ => return None,
        };
        if let Some(special) = Special::named(name) {
            return Some(self.linker.fixed(Fixed::Special(special), false));
        }
        let (base, start) = self.base(name)?;
        let offset = offset.wrapping_add(start) as u64;
        match base {
            None => Some(self.constant(offset, ty)),
            Some(base) if offset == 0 => Some(base),
            Some(base) => {
                let sum = self.temporary(base.is_wide);
                self.calculate(sum, &[base], move |[a, ..]| a.wrapping_add(offset));
                Some(sum)
            }
        }
    }

    pub fn sources(&mut self, operand: &Operand<'a>, ty: Type) -> Option<Vec<Register>> {
        operand
            .elements()
            .iter()
            .map(|element| self.source(element, ty))
            .collect()
    }

    /// A name's value, as any register and a number to add to it.
    fn base(&mut self, name: &'a str) -> Option<(Option<Register>, i64)> {
        if let Some(register) = self.register(name) {
            return Some((Some(register), 0));
        }
        let Some(index) = self.variable(name) else {
            let address = self.linker.address(name, self.line);
            if address.is_none() {
                self.unknown = Some(name);
            }
            return Some((None, address? as i64));
        };
        let variable = &self.function.variables[index];
        let offset = self.names.places[index].start as i64;
        Some(match variable.space {
            StateSpace::Shared => (None, self.linker.shared_address(variable)? as i64),
            StateSpace::Global | StateSpace::Constant => return None,
            _ if self.is_kernel_parameter(index) => {
                (None, address::start(address::PARAMETERS) as i64 + offset)
            }
            _ if self.function.is_kernel => (None, i64::from(address::STACK_START) + offset),
            _ => (self.routine.frame, offset),
        })
    }

    pub fn place(&mut self, operand: &Operand<'a>, mut space: StateSpace) -> Option<Place> {
        let Operand::Address(name, offset) = *operand else {
            return None;
        };
        let (base, start) = name.map_or(Some((None, 0)), |name| self.base(name))?;
        let declared = name.and_then(|name| self.declared_space(name));
        if space == StateSpace::Generic {
            space = declared.unwrap_or(space);
        }
        let is_in_frame = name.is_some_and(|name| self.frame_slot(name).is_some());
        if space == StateSpace::Parameter && (is_in_frame || !self.function.is_kernel) {
            space = StateSpace::Local;
        }
        let base = base.unwrap_or_else(|| self.constant(0, Type::U64));
        Some(Place {
            space,
            base,
            offset: offset.wrapping_add(start),
        })
    }
}
