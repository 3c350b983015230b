//! A warp's registers: for each, a row of 32 values side by side.

use bytemuck::Pod;

pub const WARP: usize = 32;

/// One value for each lane.
pub type Row<T> = [T; WARP];

/// A set of lanes, one to a bit.
pub type Mask = u32;
pub const ALL: Mask = Mask::MAX;

/// The members of a set, from the lowest.
#[inline(always)]
pub fn each(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| first(mask));
        mask &= mask.wrapping_sub(1);
        lane
    })
}

#[inline(always)]
pub fn first(mask: Mask) -> usize {
    mask.trailing_zeros() as usize % WARP
}

#[inline(always)]
pub fn contains(mask: Mask, lane: usize) -> bool {
    mask & (1 << lane) != 0
}

/// The lanes that pass a test.
#[inline(always)]
pub fn lanes_where(test: impl Fn(usize) -> bool) -> Mask {
    let mut mask = 0;
    for lane in 0..WARP {
        mask |= Mask::from(test(lane)) << lane;
    }
    mask
}

/// Like `array::from_fn`, but sure to be inlined, and so vectorized.
#[inline(always)]
pub fn row_of<T: Pod>(value: impl Fn(usize) -> T) -> Row<T> {
    let mut row = [T::zeroed(); WARP];
    for (lane, slot) in row.iter_mut().enumerate() {
        *slot = value(lane);
    }
    row
}

/// Copies some lanes of a row.
#[inline(always)]
pub fn blend<T: Pod>(target: &mut Row<T>, mask: Mask, values: &Row<T>) {
    if mask == ALL {
        *target = *values;
        return;
    }
    for lane in 0..WARP {
        let kept = target[lane];
        target[lane] = std::hint::select_unpredictable(contains(mask, lane), values[lane], kept);
    }
}

/// A register of 64 bits if it is wide, and else of 32. A predicate holds 0 or 1. Above a value of
/// 8 or 16 bits, the bits mean nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    /// Where the row starts, in words of 64 bits.
    start: u32,
    pub is_wide: bool,
}

/// Hands out registers.
#[derive(Default)]
pub struct Allocator {
    words: u32,
}

impl Allocator {
    pub fn allocate(&mut self, is_wide: bool) -> Register {
        let start = self.words;
        self.words += if is_wide { WARP } else { WARP / 2 } as u32;
        Register { start, is_wide }
    }
}

#[derive(Default)]
pub struct Registers {
    words: Vec<u64>,
    /// The first word that begins a cache line.
    origin: usize,
}

impl Registers {
    pub fn new(allocator: &Allocator) -> Self {
        const CACHE_LINE: usize = 64;
        let words = vec![0u64; allocator.words as usize + CACHE_LINE / 8];
        let origin = words.as_ptr().addr().wrapping_neg() % CACHE_LINE / 8;
        Self { words, origin }
    }

    /// A register's row. `T` must be as wide as the register.
    #[inline(always)]
    pub fn row<T: Pod>(&self, register: Register) -> &Row<T> {
        let start = self.origin + register.start as usize;
        let words = &self.words[start..start + size_of::<Row<T>>() / 8];
        bytemuck::cast_slice(words).try_into().expect("one row")
    }

    #[inline(always)]
    pub fn row_mut<T: Pod>(&mut self, register: Register) -> &mut Row<T> {
        let start = self.origin + register.start as usize;
        let words = &mut self.words[start..start + size_of::<Row<T>>() / 8];
        bytemuck::cast_slice_mut(words).try_into().expect("one row")
    }

    /// A register of either width, extended with zeros.
    #[inline(always)]
    pub fn wide(&self, register: Register) -> Row<u64> {
        if register.is_wide {
            return *self.row(register);
        }
        let row = self.row::<u32>(register);
        row_of(|lane| row[lane].into())
    }

    /// The low half of a register of either width.
    #[inline(always)]
    pub fn narrow(&self, register: Register) -> Row<u32> {
        if !register.is_wide {
            return *self.row(register);
        }
        let row = self.row::<u64>(register);
        row_of(|lane| row[lane] as u32)
    }

    /// Writes a register of either width.
    #[inline(always)]
    pub fn write(&mut self, register: Register, mask: Mask, values: &Row<u64>) {
        if register.is_wide {
            blend(self.row_mut(register), mask, values);
        } else {
            let values = row_of(|lane| values[lane] as u32);
            blend(self.row_mut(register), mask, &values);
        }
    }

    #[inline(always)]
    pub fn get(&self, register: Register, lane: usize) -> u64 {
        if register.is_wide {
            self.row::<u64>(register)[lane]
        } else {
            self.row::<u32>(register)[lane].into()
        }
    }

    #[inline(always)]
    pub fn set(&mut self, register: Register, lane: usize, value: u64) {
        if register.is_wide {
            self.row_mut::<u64>(register)[lane] = value;
        } else {
            self.row_mut::<u32>(register)[lane] = value as u32;
        }
    }

    /// The lanes in which a predicate holds.
    #[inline(always)]
    pub fn true_lanes(&self, predicate: Register) -> Mask {
        let row = self.row::<u32>(predicate);
        lanes_where(|lane| row[lane] != 0)
    }
}
