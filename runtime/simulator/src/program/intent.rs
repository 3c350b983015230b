//! Tells the reads that are part of a protocol between threads from ordinary reads of data.

use super::{Instruction, Operation};
use crate::Access;
use crate::registers::Register;

/// How many instructions ahead a value is followed. A wait or a retry is a short loop.
const HORIZON: usize = 64;

pub fn mark(body: &mut [Instruction]) {
    for at in 0..body.len() {
        let ahead = &body[at..body.len().min(at + HORIZON)];
        let Some(transfer) = ahead[0]
            .transfer()
            .filter(|transfer| transfer.access != Access::Store)
        else {
            continue;
        };
        let is_poll = transfer.is_strong && feeds(ahead, is_decided_by);
        let is_peek = transfer.access == Access::Load && is_peek(ahead);
        if let Operation::Transfer(transfer) = &mut body[at].operation {
            transfer.is_poll = is_poll;
            transfer.is_strong |= is_peek;
            transfer.is_volatile &= !is_peek;
        }
    }
}

/// Whether a load only looks ahead of an atomic that has the last word, as in
/// `old = *p; do { .. atomicCAS(p, old, ..) }` or `if (v > *p) atomicMax(p, v)`.
fn is_peek(ahead: &[Instruction]) -> bool {
    let address = |instruction: &Instruction| {
        Some((
            instruction.reads.first().copied(),
            instruction.transfer()?.offset,
        ))
    };
    let is_atomic = |instruction: &Instruction| {
        instruction
            .transfer()
            .is_some_and(|transfer| transfer.access == Access::Atomic)
    };
    let same_address = ahead
        .iter()
        .position(|next| is_atomic(next) && address(next) == address(&ahead[0]));
    same_address.is_some_and(|at| feeds(&ahead[..at], is_decided_by))
        || feeds(ahead, |next, values| {
            // Only compare-and-swap reads three registers.
            is_atomic(next) && next.reads.len() == 3 && values.contains(&next.reads[1])
        })
}

fn is_decided_by(instruction: &Instruction, values: &[Register]) -> bool {
    matches!(instruction.operation, Operation::Branch(_))
        && instruction
            .guard
            .is_some_and(|(predicate, _)| values.contains(&predicate))
}

/// Whether a later instruction passes a test, given the registers that then depend on the first.
fn feeds(ahead: &[Instruction], test: impl Fn(&Instruction, &[Register]) -> bool) -> bool {
    let mut values = ahead[0].writes.clone();
    for next in &ahead[1..] {
        if test(next, &values) {
            return true;
        }
        if next.reads.iter().any(|read| values.contains(read)) {
            values.extend(&next.writes);
        }
    }
    false
}
