//! Follows the values that shuffles read from absent lanes.
//!
//! Correct kernels often read such a value and then drop it, so only storing one is a mistake.

use super::turn::Turn;
use super::warp::Path;
use crate::check::wording;
use crate::program::{Collective, Operation};
use crate::ptx::StateSpace;
use crate::registers::{Mask, Register, Row, contains, first, lanes_where};
use crate::{Access, Mistake};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Undefined(FxHashMap<Register, Taint>);

/// The lanes of a register that are undefined, and one of the reads that made them so.
#[derive(Clone, Copy, Default)]
struct Taint {
    lanes: Mask,
    shuffle: usize,
    reader: usize,
    source: usize,
}

impl Undefined {
    #[inline(always)]
    pub fn is_any(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    fn get(&self, register: Register, lanes: Mask) -> Taint {
        let taint = self.0.get(&register).copied().unwrap_or_default();
        Taint {
            lanes: taint.lanes & lanes,
            ..taint
        }
    }

    fn set(&mut self, register: Register, lanes: Mask, taint: Taint) {
        let taint = Taint {
            lanes: taint.lanes & lanes,
            ..taint
        }
        .or(self.get(register, !lanes));
        if taint.lanes == 0 {
            self.0.remove(&register);
        } else {
            self.0.insert(register, taint);
        }
    }
}

impl Taint {
    fn or(self, other: Self) -> Self {
        let origin = if self.lanes != 0 { self } else { other };
        Self {
            lanes: self.lanes | other.lanes,
            ..origin
        }
    }
}

impl Turn<'_, '_> {
    /// Called before an instruction runs.
    #[inline(never)]
    pub fn track_undefined(&mut self, at: usize, lanes: Mask) {
        let instruction = self.instruction(at);
        let undefined = &self.warp.undefined;
        let of_reads = |reads: &[Register]| {
            reads.iter().fold(Taint::default(), |all, &read| {
                all.or(undefined.get(read, lanes))
            })
        };
        let taint = match (&instruction.operation, &instruction.reads[..]) {
            (Operation::Collective(Collective::Shuffle(_)), _) => return,
            (Operation::Select(_), &[yes, no, predicate]) => {
                let chosen = self.warp.registers.true_lanes(predicate);
                undefined
                    .get(yes, lanes & chosen)
                    .or(undefined.get(no, lanes & !chosen))
            }
            (Operation::Compute(_), reads) => of_reads(reads),
            (Operation::Transfer(transfer), [_, values @ ..])
                if transfer.access != Access::Load =>
            {
                let taint = of_reads(values);
                // CUB and cooperative groups park such values in lanes' slots that nothing reads.
                let is_users = !instruction.is_in_header || transfer.access == Access::Atomic;
                if taint.lanes != 0 && is_users && transfer.space != StateSpace::Local {
                    self.warn(Mistake::WrongMask, [taint.shuffle; 2], |block, warp| {
                        let shuffle = block.site(taint.shuffle, warp, taint.reader);
                        wording::absent_source(
                            &shuffle,
                            taint.source,
                            &block.site(at, warp, first(taint.lanes)),
                        )
                    });
                }
                Taint::default()
            }
            _ => Taint::default(),
        };
        for &register in &instruction.writes {
            self.warp.undefined.set(register, lanes, taint);
        }
    }

    /// Called for a shuffle in which the `unanswered` lanes read a lane that takes no part.
    #[inline(never)]
    pub fn shuffle_undefined(&mut self, party: &[Path], sources: &Row<usize>, unanswered: Mask) {
        let offered = party.iter().fold(Taint::default(), |all, path| {
            all.or(self
                .warp
                .undefined
                .get(self.instruction(path.at).reads[1], path.lanes))
        });
        let passed_on = Taint {
            lanes: lanes_where(|lane| contains(offered.lanes, sources[lane])),
            ..offered
        };
        for path in party {
            let lanes = unanswered & path.lanes;
            let reader = first(lanes);
            let fresh = Taint {
                lanes,
                shuffle: path.at,
                reader,
                source: sources[reader],
            };
            if let Some(&result) = self.instruction(path.at).writes.first() {
                self.warp
                    .undefined
                    .set(result, path.lanes, passed_on.or(fresh));
            }
        }
    }
}
