//! What one request costs in sectors, bank conflicts and queued atomics.

use crate::registers::{Mask, Row, WARP, contains, each};
use crate::{Access, Counts, Space};

const SECTOR_BYTES: u64 = 32;
const BANKS: usize = 32;
const BANK_BYTES: usize = 4;

pub struct Traffic<'a> {
    pub space: Space,
    pub access: Access,
    pub addresses: &'a Row<u64>,
    pub lanes: Mask,
    pub bytes: usize,
}

pub struct Cost {
    /// Sectors in global memory, and conflicts in shared memory.
    pub total: u64,
    /// How much of that a better pattern would save.
    pub waste: u64,
}

impl Traffic<'_> {
    pub fn count(&self, counts: &mut Counts) -> Cost {
        let places = self.distinct(1);
        let cost = match self.space {
            Space::Global => {
                let total = self.distinct(SECTOR_BYTES);
                let ideal = (places * self.bytes as u64).div_ceil(SECTOR_BYTES);
                Cost {
                    total,
                    waste: total - ideal,
                }
            }
            Space::Shared => {
                let total = self.bank_conflicts();
                Cost {
                    total,
                    waste: total,
                }
            }
        };
        match (self.space, self.access) {
            (Space::Global, Access::Load) => {
                counts.global_load_requests += 1;
                counts.global_load_sectors += cost.total;
                counts.global_load_ideal_sectors += cost.total - cost.waste;
            }
            (Space::Global, Access::Store) => {
                counts.global_store_requests += 1;
                counts.global_store_sectors += cost.total;
                counts.global_store_ideal_sectors += cost.total - cost.waste;
            }
            (Space::Shared, Access::Load) => {
                counts.shared_load_requests += 1;
                counts.shared_load_conflicts += cost.total;
            }
            (Space::Shared, Access::Store) => {
                counts.shared_store_requests += 1;
                counts.shared_store_conflicts += cost.total;
            }
            (Space::Global, Access::Atomic) => counts.global_atomic_requests += 1,
            (Space::Shared, Access::Atomic) => counts.shared_atomic_requests += 1,
        }
        if self.access == Access::Atomic {
            let threads = u64::from(self.lanes.count_ones());
            counts.atomics += threads;
            counts.atomic_collisions += threads - places;
        }
        cost
    }

    /// How many aligned pieces of this size the lanes' addresses fall in.
    fn distinct(&self, piece_bytes: u64) -> u64 {
        self.pieces(self.lanes, piece_bytes, &mut [0; WARP]).count() as u64
    }

    fn pieces<'r>(
        &self,
        lanes: Mask,
        piece_bytes: u64,
        room: &'r mut Row<u64>,
    ) -> impl Iterator<Item = u64> + use<'r> {
        let pieces = &mut room[..lanes.count_ones() as usize];
        for (piece, lane) in pieces.iter_mut().zip(each(lanes)) {
            *piece = self.addresses[lane] >> piece_bytes.trailing_zeros();
        }
        pieces.sort_unstable();
        pieces.chunk_by(|a, b| a == b).map(|same| same[0])
    }

    /// The banks serve 128 bytes a pass, so a wide request goes by half or quarter warps. Two of
    /// those go together if lanes read in pairs. Each costs its worst bank's words, less one.
    fn bank_conflicts(&self) -> u64 {
        let width = self.bytes.max(BANK_BYTES);
        let columns = BANKS * BANK_BYTES / width;
        let is_paired = self.access == Access::Load && (self.is_paired(1) || self.is_paired(2));
        let together = if is_paired {
            (2 * columns).min(WARP)
        } else {
            columns
        };
        let group = Mask::MAX >> (WARP - together);
        let conflicts = |start: usize| {
            let mut depths = [0u64; BANKS];
            for piece in self.pieces(self.lanes & group << start, width as u64, &mut [0; WARP]) {
                depths[piece as usize % columns] += 1;
            }
            depths.into_iter().max().unwrap_or(0).saturating_sub(1)
        };
        (0..WARP).step_by(together).map(conflicts).sum()
    }

    fn is_paired(&self, distance: usize) -> bool {
        each(self.lanes).all(|lane| {
            let partner = lane ^ distance;
            !contains(self.lanes, partner) || self.addresses[partner] == self.addresses[lane]
        })
    }
}
