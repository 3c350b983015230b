//! One of a block's shared arrays, with what is known of who wrote and read it.

use super::payload::is_run;
use crate::check::{Conflict, Order, Shadow, Visit};
use crate::registers::{ALL, Mask, Row, WARP, each};

/// How many reads may be put off before they go into the shadow after all.
const MAX_DEFERRED: usize = 2048;

pub struct SharedMemory {
    pub bytes: Vec<u8>,
    /// For each byte, 1 until it is written.
    is_blank: Vec<u8>,
    blanks: usize,
    shadow: Shadow,
    /// The barrier epoch of the last write.
    written_in: u32,
    /// Most reads fall between barriers with no write to the array, and cannot race. So reads are
    /// only listed until a write comes, and the list is dropped at the next barrier.
    deferred: Vec<(Visit, Row<u32>)>,
    deferred_in: u32,
}

impl SharedMemory {
    pub fn new(bytes: usize) -> Self {
        Self {
            bytes: vec![0; bytes],
            is_blank: vec![1; bytes],
            blanks: bytes,
            shadow: Shadow::new(bytes, true),
            written_in: 0,
            deferred: Vec::new(),
            deferred_in: 0,
        }
    }

    pub fn clear(&mut self) {
        self.bytes.fill(0);
        self.is_blank.fill(1);
        self.blanks = self.bytes.len();
    }

    /// A lane none of whose bytes were ever written. A struct's padding is rightly left blank.
    #[inline(always)]
    pub fn blank_lane(&self, bytes: usize, offsets: &Row<u32>, lanes: Mask) -> Option<usize> {
        if self.blanks == 0 {
            return None;
        }
        each(lanes).find(|&lane| {
            let start = offsets[lane] as usize;
            self.is_blank[start] == 1 && !self.is_blank[start..start + bytes].contains(&0)
        })
    }

    #[inline(always)]
    pub fn visit(
        &mut self,
        visit: Visit,
        offsets: &Row<u32>,
        order: &Order,
        conflicts: &mut Vec<Conflict>,
    ) {
        let epoch = order.epoch();
        if std::mem::replace(&mut self.deferred_in, epoch) != epoch {
            self.deferred.clear();
        }
        if visit.is_write {
            self.written_in = epoch;
            self.mark_written(visit, offsets);
        } else if self.written_in != epoch && self.deferred.len() < MAX_DEFERRED {
            return self.deferred.push((visit, *offsets));
        }
        self.deferred.push((visit, *offsets));
        for (visit, offsets) in self.deferred.drain(..) {
            self.shadow.visit(visit, &offsets, order, conflicts);
        }
    }

    #[inline(always)]
    fn mark_written(&mut self, visit: Visit, offsets: &Row<u32>) {
        if self.blanks == 0 {
            return;
        }
        let mut mark = |start: u32, bytes: usize| {
            let flags = &mut self.is_blank[start as usize..][..bytes];
            self.blanks -= flags.iter().map(|&flag| u32::from(flag)).sum::<u32>() as usize;
            flags.fill(0);
        };
        if visit.lanes == ALL && is_run(offsets, visit.bytes as u32) {
            return mark(offsets[0], visit.bytes * WARP);
        }
        for lane in each(visit.lanes) {
            // The constant size lets the usual case compile to one load and one store.
            if visit.bytes == 4 {
                mark(offsets[lane], 4)
            } else {
                mark(offsets[lane], visit.bytes)
            }
        }
    }
}
