//! The data of one request, on its way between registers and memory.

use crate::Access;
use crate::program::{MAX_TRANSFER_BYTES, Transfer};
use crate::ptx::Type;
use crate::registers::{
    ALL, Mask, Register, Registers, Row, WARP, blend, each, lanes_where, row_of,
};

/// Each lane's bytes, as rows of 32-bit words. An atomic's operands take two rows each.
#[derive(Default)]
pub struct Payload([Row<u32>; MAX_TRANSFER_BYTES / 4]);

impl Payload {
    /// Takes the values of a store or an atomic from their registers.
    #[inline(always)]
    pub fn fill(&mut self, transfer: &Transfer, registers: &Registers, values: &[Register]) {
        let bytes = if transfer.access == Access::Atomic {
            8
        } else {
            transfer.ty.bytes()
        };
        for (index, &register) in values.iter().enumerate() {
            let word = index * bytes / 4;
            if bytes == 8 {
                let row = registers.wide(register);
                self.0[word] = row_of(|lane| row[lane] as u32);
                self.0[word + 1] = row_of(|lane| (row[lane] >> 32) as u32);
                continue;
            }
            let row = registers.narrow(register);
            let shift = index * bytes % 4 * 8;
            if shift == 0 {
                self.0[word] = row;
            } else {
                let lower = self.0[word];
                self.0[word] =
                    row_of(|lane| row[lane] << shift | lower[lane] & !(u32::MAX << shift));
            }
        }
    }

    /// Puts what a load or an atomic read into its registers.
    #[inline(always)]
    pub fn deliver(&self, ty: Type, registers: &mut Registers, results: &[Register], lanes: Mask) {
        for (index, &register) in results.iter().enumerate() {
            let word = index * ty.bytes() / 4;
            let low = &self.0[word];
            if ty.is_wide() {
                let high = &self.0[word + 1];
                registers.write(
                    register,
                    lanes,
                    &row_of(|lane| u64::from(high[lane]) << 32 | u64::from(low[lane])),
                );
            } else if ty.bits == 32 && !register.is_wide {
                blend(registers.row_mut(register), lanes, low);
            } else {
                let shift = index * ty.bytes() % 4 * 8;
                registers.write(
                    register,
                    lanes,
                    &row_of(|lane| ty.extend((low[lane] >> shift).into())),
                );
            }
        }
    }

    /// Makes the request of `memory`, and gives the lanes that altered it.
    #[inline(always)]
    pub fn apply(
        &mut self,
        transfer: &Transfer,
        memory: &mut [u8],
        offsets: &Row<u32>,
        lanes: Mask,
    ) -> Mask {
        match transfer.access {
            Access::Load => {
                self.gather(transfer.bytes, memory, offsets, lanes);
                0
            }
            Access::Store => self.scatter(transfer.bytes, memory, offsets, lanes),
            Access::Atomic => self.update(transfer, memory, offsets, lanes),
        }
    }

    #[inline(always)]
    pub fn gather(&mut self, bytes: usize, memory: &[u8], offsets: &Row<u32>, lanes: Mask) {
        match bytes {
            1 => gather::<1>(&mut self.0[0], memory, offsets, lanes),
            2 => gather::<2>(&mut self.0[0], memory, offsets, lanes),
            4 if is_run_of_words(offsets, lanes) => {
                let (words, _) = memory[offsets[0] as usize..][..4 * WARP].as_chunks();
                self.0[0] = row_of(|lane| u32::from_le_bytes(words[lane]));
            }
            _ => {
                for (word, row) in self.0[..bytes / 4].iter_mut().enumerate() {
                    gather::<4>(row, &memory[4 * word..], offsets, lanes);
                }
            }
        }
    }

    #[inline(always)]
    fn scatter(&self, bytes: usize, memory: &mut [u8], offsets: &Row<u32>, lanes: Mask) -> Mask {
        let row = &self.0[0];
        match bytes {
            1 => scatter::<1>(row, memory, offsets, lanes),
            2 => scatter::<2>(row, memory, offsets, lanes),
            4 if is_run_of_words(offsets, lanes) => {
                let (words, _) = memory[offsets[0] as usize..][..4 * WARP].as_chunks_mut();
                let changed = lanes_where(|lane| u32::from_le_bytes(words[lane]) != row[lane]);
                words.copy_from_slice(&row_of(|lane| row[lane].to_le_bytes()));
                changed
            }
            _ => {
                let mut changed = 0;
                for (word, row) in self.0[..bytes / 4].iter().enumerate() {
                    changed |= scatter::<4>(row, &mut memory[4 * word..], offsets, lanes);
                }
                changed
            }
        }
    }

    fn update(
        &mut self,
        transfer: &Transfer,
        memory: &mut [u8],
        offsets: &Row<u32>,
        lanes: Mask,
    ) -> Mask {
        match transfer.bytes {
            1 => self.update_each::<1>(transfer, memory, offsets, lanes),
            2 => self.update_each::<2>(transfer, memory, offsets, lanes),
            4 => self.update_each::<4>(transfer, memory, offsets, lanes),
            _ => self.update_each::<8>(transfer, memory, offsets, lanes),
        }
    }

    fn update_each<const BYTES: usize>(
        &mut self,
        transfer: &Transfer,
        memory: &mut [u8],
        offsets: &Row<u32>,
        lanes: Mask,
    ) -> Mask {
        let formula = transfer.update.as_ref().expect("an atomic has a formula");
        let mut changed = 0;
        for lane in each(lanes) {
            let operand = |word: usize| {
                u64::from(self.0[word + 1][lane]) << 32 | u64::from(self.0[word][lane])
            };
            let place = &mut memory[offsets[lane] as usize..][..BYTES];
            let mut old = [0; 8];
            old[..BYTES].copy_from_slice(place);
            let old = u64::from_le_bytes(old);
            let [new, ..] = (formula.evaluate)([old, operand(0), operand(2), 0]);
            place.copy_from_slice(&new.to_le_bytes()[..BYTES]);
            changed |= Mask::from(transfer.ty.truncate(new) != old) << lane;
            self.0[0][lane] = old as u32;
            self.0[1][lane] = (old >> 32) as u32;
        }
        changed
    }
}

#[inline(always)]
fn is_run_of_words(offsets: &Row<u32>, lanes: Mask) -> bool {
    lanes == ALL && is_run(offsets, 4)
}

/// Whether each lane's bytes follow those of the lane before.
#[inline(always)]
pub fn is_run(offsets: &Row<u32>, bytes: u32) -> bool {
    let mut strays = 0;
    for (lane, offset) in offsets.iter().enumerate() {
        strays |= offset ^ offsets[0].wrapping_add(lane as u32 * bytes);
    }
    strays == 0
}

#[inline(always)]
fn gather<const BYTES: usize>(row: &mut Row<u32>, memory: &[u8], offsets: &Row<u32>, lanes: Mask) {
    let read = |lane: usize| {
        let start = offsets[lane] as usize;
        let mut word = [0; 4];
        word[..BYTES].copy_from_slice(&memory[start..start + BYTES]);
        u32::from_le_bytes(word)
    };
    if lanes == ALL {
        for (lane, word) in row.iter_mut().enumerate() {
            *word = read(lane);
        }
    } else {
        for lane in each(lanes) {
            row[lane] = read(lane);
        }
    }
}

#[inline(always)]
fn scatter<const BYTES: usize>(
    row: &Row<u32>,
    memory: &mut [u8],
    offsets: &Row<u32>,
    lanes: Mask,
) -> Mask {
    let mut changed = 0;
    for lane in each(lanes) {
        let start = offsets[lane] as usize;
        let place = &mut memory[start..start + BYTES];
        let value = &row[lane].to_le_bytes()[..BYTES];
        changed |= Mask::from(place != value) << lane;
        place.copy_from_slice(value);
    }
    changed
}
