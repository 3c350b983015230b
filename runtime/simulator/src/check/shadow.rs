//! Shadow memory: who last wrote and read each element, from which races are found.

use super::{Order, Stamp};
use crate::registers::{ALL, Mask, Row, WARP, contains, each, lanes_where};

/// The latest access of a kind, and the most distant earlier one that is not ordered before it.
type History = [Stamp; 2];

/// The shadow of a page of global memory, or of a shared array.
pub struct Shadow {
    bytes: usize,
    is_shared: bool,
    /// An element is `1 << shift` bytes: the narrowest access so far. `None` before the first.
    shift: Option<u32>,
    /// While whole warps touch whole lines of 32 elements in order, one cell stands for a line,
    /// and holds the first lane's stamps. Otherwise each element has a cell.
    is_by_lines: bool,
    /// Each is empty until needed.
    writes: Vec<History>,
    reads: Vec<History>,
}

/// One warp's request.
#[derive(Clone, Copy)]
pub struct Visit {
    /// That of the warp's first lane.
    pub stamp: Stamp,
    pub is_write: bool,
    pub bytes: usize,
    pub lanes: Mask,
    /// The lanes whose write altered memory. Threads that write the same value do not race.
    pub changed: Mask,
}

pub struct Conflict {
    pub earlier: Stamp,
    pub lane: usize,
}

impl Shadow {
    pub fn new(bytes: usize, is_shared: bool) -> Self {
        Self {
            bytes,
            is_shared,
            shift: None,
            is_by_lines: true,
            writes: Vec::new(),
            reads: Vec::new(),
        }
    }

    /// Records a request at these offsets, and adds one conflict for each instruction it races with.
    #[inline(always)]
    pub fn visit(
        &mut self,
        visit: Visit,
        offsets: &Row<u32>,
        order: &Order,
        conflicts: &mut Vec<Conflict>,
    ) {
        let own_shift = visit.bytes.trailing_zeros();
        let mut shift = *self.shift.get_or_insert(own_shift);
        let is_line = self.is_by_lines
            && visit.lanes == ALL
            && own_shift == shift
            && ((offsets[0] >> shift) as usize).is_multiple_of(WARP)
            && lanes_where(|lane| offsets[lane] == offsets[0] + ((lane as u32) << shift)) == ALL;
        if self.is_by_lines && !is_line || own_shift < shift {
            shift = shift.min(own_shift);
            self.refine(shift);
        }
        let cells = self.cells(shift);
        let own = if visit.is_write {
            &mut self.writes
        } else {
            &mut self.reads
        };
        if own.is_empty() {
            own.resize(cells, History::default());
        }
        if is_line {
            let line = (offsets[0] >> shift) as usize / WARP;
            let changed = if visit.changed == 0 { 0 } else { ALL };
            return self.visit_cell(line, Visit { changed, ..visit }, 0, order, conflicts);
        }
        for part in 0..1 << (own_shift - shift) {
            for lane in each(visit.lanes) {
                self.visit_cell(
                    (offsets[lane] >> shift) as usize + part,
                    visit,
                    lane,
                    order,
                    conflicts,
                );
            }
        }
    }

    fn cells(&self, shift: u32) -> usize {
        let elements = self.bytes.div_ceil(1 << shift);
        if self.is_by_lines {
            elements.div_ceil(WARP)
        } else {
            elements
        }
    }

    /// Gives a cell to each element of a size that is no larger than before.
    #[cold]
    fn refine(&mut self, shift: u32) {
        let split = self.shift.replace(shift).unwrap_or(shift) - shift;
        let was_by_lines = std::mem::take(&mut self.is_by_lines);
        let cells = self.cells(shift);
        for layer in [&mut self.writes, &mut self.reads] {
            if layer.is_empty() {
                continue;
            }
            let inherited = |element: usize| match was_by_lines {
                true => layer[element / WARP].map(|stamp| stamp.of_lane(element % WARP)),
                false => layer[element],
            };
            *layer = (0..cells).map(|cell| inherited(cell >> split)).collect();
        }
    }

    #[inline(always)]
    fn visit_cell(
        &mut self,
        cell: usize,
        visit: Visit,
        lane: usize,
        order: &Order,
        conflicts: &mut Vec<Conflict>,
    ) {
        let stamp = visit.stamp.of_lane(lane);
        let is_shared = self.is_shared;
        let distance = |earlier: Stamp| order.distance(earlier, stamp, is_shared);
        let is_suspect =
            |earlier: Stamp| distance(earlier) > 0 && !(earlier.is_strong() && stamp.is_strong());
        if let Some(&[latest, older]) = self.writes.get(cell)
            && (!visit.is_write || contains(visit.changed, lane))
        {
            if is_suspect(latest) {
                examine(latest, stamp, order, conflicts);
            }
            // The thread that draws the last ticket from a counter may reset it.
            let is_reset = || {
                visit.is_write
                    && older.is_strong()
                    && latest.is_strong()
                    && latest.is_same_thread(stamp)
            };
            if is_suspect(older) && !is_reset() {
                examine(older, stamp, order, conflicts);
            }
        }
        if visit.is_write
            && let Some(&readers) = self.reads.get(cell)
        {
            for earlier in readers {
                if is_suspect(earlier) {
                    examine(earlier, stamp, order, conflicts);
                }
            }
        }
        let own = if visit.is_write {
            &mut self.writes
        } else {
            &mut self.reads
        };
        let [latest, older] = &mut own[cell];
        // A write that was checked against a plain one stands in for it from now on.
        let is_superseded = visit.is_write && !stamp.is_strong() && contains(visit.changed, lane);
        if is_superseded {
            *older = Stamp::default();
        } else if distance(*latest) >= distance(*older) {
            *older = *latest;
        }
        *latest = stamp;
    }
}

#[inline(never)]
fn examine(earlier: Stamp, later: Stamp, order: &Order, conflicts: &mut Vec<Conflict>) {
    let is_known = conflicts
        .iter()
        .any(|known| known.earlier.instruction() == earlier.instruction());
    if !is_known && !order.is_synchronized(earlier, later) {
        conflicts.push(Conflict {
            earlier,
            lane: later.thread() % WARP,
        });
    }
}
