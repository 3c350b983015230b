//! What all the workers of a launch share, and the limits that a card puts on a launch.

use super::global::Memory;
use crate::check::Releases;
use crate::program::{Fixed, Program, Special};
use crate::ptx::Lines;
use crate::registers::{ALL, Register, Registers, Row, WARP, row_of};
use crate::{Error, Launch, Progress, Site};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

const MAX_THREADS: u64 = 1024;
const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];

/// The most shared memory that any card gives a block.
const MAX_SHARED_BYTES: usize = 227 << 10;

/// Workers take up to this many blocks at once, so that they seldom meet on a page.
const MAX_BATCH: u64 = 32;

pub struct Grid<'a> {
    pub program: &'a Program,
    lines: &'a Lines,
    size: [u32; 3],
    block_size: [u32; 3],
    /// In a block.
    pub threads: usize,
    pub dynamic_shared_bytes: usize,
    pub counts: bool,
    /// Whether a thread may wait for another through memory.
    pub has_polls: bool,
    pub memory: Memory<'a>,
    pub releases: Releases,
    parameters: &'a [u8],
    /// For each warp and axis.
    thread_indices: Vec<[Row<u32>; 3]>,
    /// The registers that differ from warp to warp.
    varying: Vec<(Register, Special)>,
    pub started: Instant,
    blocks: u64,
    claimed: AtomicU64,
    done: AtomicU64,
    /// Blocks from this one on are not run, after an error or an interrupt.
    limit: AtomicU64,
}

pub fn pack_parameters(program: &Program, given: &[Vec<u8>]) -> Result<Vec<u8>, Error> {
    let places = &program.parameters;
    if given.len() != places.len() {
        return Err(Error::Launch(format!(
            "the kernel takes {} parameters, not {}",
            places.len(),
            given.len()
        )));
    }
    let mut packed = Vec::new();
    for (number, (place, bytes)) in (1..).zip(places.iter().zip(given)) {
        if bytes.len() != place.len() {
            return Err(Error::Launch(format!(
                "parameter {number} has {} bytes, not {}",
                place.len(),
                bytes.len()
            )));
        }
        packed.resize(place.start, 0);
        packed.extend(bytes);
    }
    Ok(packed)
}

fn check_limits(program: &Program, launch: &Launch) -> Result<(), String> {
    for (name, size, most) in [
        ("grid", launch.grid, MAX_GRID),
        ("block", launch.block, MAX_BLOCK),
    ] {
        if (0..3).any(|axis| !(1..=most[axis]).contains(&size[axis])) {
            return Err(format!(
                "a {name} of {size:?} is not between [1, 1, 1] and {most:?}"
            ));
        }
    }
    let threads = volume(launch.block);
    if threads > MAX_THREADS {
        return Err(format!(
            "a block has at most {MAX_THREADS} threads, not {threads}"
        ));
    }
    if let Some(most) = program.max_threads.filter(|&most| threads > most) {
        return Err(format!(
            "the kernel's `__launch_bounds__` allow {most} threads in a block, not {threads}"
        ));
    }
    let shared = program
        .static_shared_bytes
        .saturating_add(launch.shared_bytes);
    if shared > MAX_SHARED_BYTES {
        return Err(format!(
            "a block has at most {MAX_SHARED_BYTES} bytes of shared memory, not {shared}"
        ));
    }
    Ok(())
}

fn volume(size: [u32; 3]) -> u64 {
    size.into_iter().map(u64::from).product()
}

fn unflatten(index: u64, size: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = size.map(u64::from);
    [
        index % width,
        index / width % height,
        index / width / height,
    ]
    .map(|place| place as u32)
}

impl<'a> Grid<'a> {
    pub fn new(
        program: &'a Program,
        lines: &'a Lines,
        launch: &Launch,
        parameters: &'a [u8],
        memory: Memory<'a>,
    ) -> Result<Self, Error> {
        check_limits(program, launch).map_err(Error::Launch)?;
        let threads = volume(launch.block) as usize;
        let indices = |warp: usize| {
            let positions = row_of(|lane| unflatten((warp * WARP + lane) as u64, launch.block));
            [0, 1, 2].map(|axis| row_of(|lane| positions[lane][axis]))
        };
        let varying = program
            .fixed
            .iter()
            .filter_map(|&(register, fixed)| match fixed {
                Fixed::Special(
                    special @ (Special::Thread(_) | Special::Block(_) | Special::Warp),
                ) => Some((register, special)),
                _ => None,
            });
        Ok(Self {
            program,
            lines,
            size: launch.grid,
            block_size: launch.block,
            threads,
            dynamic_shared_bytes: launch.shared_bytes,
            counts: launch.count,
            has_polls: program.transfers().any(|transfer| transfer.is_poll),
            memory,
            releases: Releases::default(),
            parameters,
            thread_indices: (0..threads.div_ceil(WARP)).map(indices).collect(),
            varying: varying.collect(),
            started: Instant::now(),
            blocks: volume(launch.grid),
            claimed: AtomicU64::new(0),
            done: AtomicU64::new(0),
            limit: AtomicU64::new(u64::MAX),
        })
    }

    /// In a block.
    pub fn warps(&self) -> usize {
        self.thread_indices.len()
    }

    pub fn position(&self, block: u64) -> [u32; 3] {
        unflatten(block, self.size)
    }

    pub fn site(&self, instruction: usize, block: u64, thread: usize) -> Site {
        Site {
            location: self
                .lines
                .location(self.program.instructions[instruction].line),
            block: self.position(block),
            thread: unflatten(thread as u64, self.block_size),
        }
    }

    /// Registers that hold all that is the same throughout the launch.
    pub fn new_registers(&self) -> Registers {
        let mut registers = Registers::new(&self.program.registers);
        for &(register, fixed) in &self.program.fixed {
            let row = match fixed {
                Fixed::Constant(bits) => [bits; WARP],
                Fixed::Parameter { offset, ty } => {
                    let mut bytes = [0; 8];
                    bytes[..ty.bytes()].copy_from_slice(&self.parameters[offset..][..ty.bytes()]);
                    [ty.extend(u64::from_le_bytes(bytes)); WARP]
                }
                Fixed::Special(special) => self.special(special, [0; 3], 0).map(u64::from),
            };
            registers.write(register, ALL, &row);
        }
        registers
    }

    /// Tells registers which warp of which block they now serve.
    pub fn place_warp(&self, registers: &mut Registers, block: [u32; 3], warp: usize) {
        for &(register, special) in &self.varying {
            *registers.row_mut(register) = self.special(special, block, warp);
        }
    }

    #[inline(always)]
    fn special(&self, special: Special, block: [u32; 3], warp: usize) -> Row<u32> {
        let uniform = match special {
            Special::Thread(axis) => return self.thread_indices[warp][axis],
            Special::Lane => return row_of(|lane| lane as u32),
            Special::LaneMask(sides) => {
                let [below, own, above] = sides.map(u32::from);
                return row_of(|lane| {
                    (below * ((1 << lane) - 1)) | own << lane | (above * (!1 << lane))
                });
            }
            Special::Block(axis) => block[axis],
            Special::BlockSize(axis) => self.block_size[axis],
            Special::GridSize(axis) => self.size[axis],
            Special::Warp => warp as u32,
            Special::DynamicSharedBytes => self.dynamic_shared_bytes as u32,
            Special::SharedBytes => {
                (self.dynamic_shared_bytes + self.program.static_shared_bytes) as u32
            }
            Special::Constant(value) => value as u32,
        };
        [uniform; WARP]
    }

    /// The next blocks to run, in order, as a card starts them. Empty when there are none.
    pub fn claim(&self) -> Range<u64> {
        let fair_share = self.unclaimed_blocks() / (4 * super::cores() as u64);
        let batch = if self.has_polls {
            1
        } else {
            fair_share.clamp(1, MAX_BATCH)
        };
        let start = self.claimed.fetch_add(batch, Relaxed);
        start..(start + batch).min(self.blocks)
    }

    pub fn unclaimed_blocks(&self) -> u64 {
        self.blocks.saturating_sub(self.claimed.load(Relaxed))
    }

    pub fn finish_block(&self) {
        self.done.fetch_add(1, Relaxed);
    }

    pub fn stop_from(&self, block: u64) {
        self.limit.fetch_min(block, Relaxed);
    }

    /// The first block that is not to run, if the launch is being stopped.
    pub fn limit(&self) -> Option<u64> {
        Some(self.limit.load(Relaxed)).filter(|&limit| limit != u64::MAX)
    }

    pub fn progress(&self) -> Progress {
        Progress {
            blocks_done: self.done.load(Relaxed),
            blocks: self.blocks,
            elapsed: self.started.elapsed(),
        }
    }
}
