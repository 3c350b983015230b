//! Gives each step of a program the memory for its values.

use crate::core::plan::{Action, Program, Stages, Value};
use crate::core::pointer::Pointer;
use smallvec::SmallVec;
use std::cell::RefCell;

const TINY_PLAN_BYTES: usize = 64 << 10;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct CacheLine(#[expect(dead_code, reason = "it is used through pointers")] [u8; 64]);

thread_local!(static IDLE: RefCell<Vec<Vec<CacheLine>>> = const { RefCell::new(Vec::new()) });

/// The memory of all registers, which goes back to its thread afterwards.
pub(super) struct Registers(Vec<CacheLine>);

/// Where a step's registers start, in bytes.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub register: usize,
    pub spare: usize,
}

impl Registers {
    /// Adds each step's place to a list. A register has `length` elements, or a row's if it is
    /// held between passes, and is used again once nothing needs it.
    pub fn assign(
        program: &Program,
        stages: Option<(&Stages, usize)>,
        length: usize,
        places: &mut SmallVec<[Place; 12]>,
    ) -> Self {
        // With a register and a spare for each step, a tiny plan still stays in the cache.
        let longest = length.max(stages.map_or(0, |(_, row)| row));
        let widest = program.steps.iter().map(|step| step.dtype.itemsize()).max();
        let each = (longest * widest.unwrap_or(0)).next_multiple_of(size_of::<CacheLine>());
        if each * program.steps.len() > TINY_PLAN_BYTES {
            return Self::with_room(Self::reusing(program, stages, length, places));
        }
        for step in 0..program.steps.len() {
            places.push(Place {
                register: step * each,
                spare: (program.steps.len() + step) * each,
            });
        }
        Self::with_room(2 * each * program.steps.len())
    }

    /// Returns the bytes of all registers.
    fn reusing(
        program: &Program,
        stages: Option<(&Stages, usize)>,
        length: usize,
        places: &mut SmallVec<[Place; 12]>,
    ) -> usize {
        /// In place of a step's last reader, if its register is never used again.
        const KEPT: Value = Value::MAX;
        let steps = &program.steps[..];
        let mut last_readers = SmallVec::<[Value; 32]>::from_elem(0, steps.len());
        let last_readers = &mut last_readers[..];
        let mut bytes = 0;
        let mut take = |size: usize| {
            let start = bytes;
            bytes += size.next_multiple_of(size_of::<CacheLine>());
            start
        };
        for (value, step) in (0..).zip(steps) {
            let is_reduction = matches!(step.action, Action::Reduce { .. });
            for &read in step.action.reads() {
                let last = &mut last_readers[usize::from(read)];
                *last = if is_reduction { KEPT } else { value.max(*last) };
            }
        }
        for &output in &program.outputs {
            last_readers[usize::from(output)] = KEPT;
        }

        // The steps whose registers can be used again.
        let mut finished = SmallVec::<[Value; 16]>::new();
        for (value, step) in (0..).zip(steps) {
            let itemsize = step.dtype.itemsize();
            let role = stages
                .map(|(stages, _)| stages.role(value))
                .unwrap_or_default();
            // These keep their values while earlier steps run again, so they share with nothing.
            let lasts = match step.action {
                Action::Scalar { .. } => true,
                Action::Load { .. } if !program.feedback.is_empty() => true,
                _ => role.is_per_row || role.is_held(),
            };
            let suits = |&earlier: &Value| !lasts && program.dtype(earlier).itemsize() == itemsize;
            let register = match (finished.iter().rposition(suits), stages) {
                (Some(found), _) => places[usize::from(finished.remove(found))].register,
                (_, Some((_, row))) if role.is_held() => take(row.max(length) * itemsize),
                _ => take(length * itemsize),
            };
            let is_spread = role.is_per_row && role.is_read_in_a_pass();
            let needs_spare = is_spread || matches!(step.action, Action::Fold { .. });
            let spare = if needs_spare {
                take(length * itemsize)
            } else {
                register
            };
            places.push(Place { register, spare });
            if lasts {
                last_readers[usize::from(value)] = KEPT;
            }
            for &read in step.action.reads() {
                let last = &mut last_readers[usize::from(read)];
                if *last == value {
                    *last = KEPT;
                    finished.push(read);
                }
            }
        }
        bytes
    }

    fn with_room(bytes: usize) -> Self {
        let mut memory = IDLE.with_borrow_mut(Vec::pop).unwrap_or_default();
        let lines = bytes / size_of::<CacheLine>();
        if memory.len() < lines {
            memory.resize(lines, CacheLine([0; 64]));
        }
        Self(memory)
    }

    /// # Safety
    /// The pointer must not be used once the registers are dropped.
    pub unsafe fn start<'a>(&mut self) -> Pointer<'a> {
        // SAFETY: as the caller promises.
        unsafe { Pointer::from_raw(self.0.as_mut_ptr()) }
    }
}

impl Drop for Registers {
    fn drop(&mut self) {
        IDLE.with_borrow_mut(|idle| idle.push(std::mem::take(&mut self.0)));
    }
}
