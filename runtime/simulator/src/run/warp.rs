//! A warp's state, and the choice of which of its lanes run next.

use super::calls::Stack;
use super::undefined::Undefined;
use crate::registers::{ALL, Mask, Registers, WARP};
use std::cmp::Reverse;

/// Lanes that are at one instruction, and run together.
#[derive(Clone, Copy)]
pub struct Path {
    pub at: usize,
    /// How many calls deep.
    pub depth: u32,
    pub lanes: Mask,
    pub state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Ready,
    /// Stands aside until the warp's next turn, so that what it waits for can happen.
    Yielded,
    /// With the barrier's number.
    AtBarrier(usize),
    AtCollective,
}

#[derive(Default)]
pub struct Warp {
    pub index: usize,
    /// The lanes that have a thread, and those of them that have not ended.
    pub present: Mask,
    pub alive: Mask,
    pub paths: Vec<Path>,
    /// A warp gets registers on its first turn.
    pub has_started: bool,
    pub registers: Registers,
    /// For each lane, if the kernel needs a stack.
    pub stacks: Vec<Stack>,
    /// The last two addresses polled, and how often in a row they were polled again in vain.
    pub polled: [u64; 2],
    pub idle_polls: u32,
    /// How many turns have ended because time was up.
    pub long_turns: u32,
    pub undefined: Undefined,
    /// The last store that some lanes made while others waited at a collective.
    pub overtaking: Option<(usize, Mask)>,
}

impl Warp {
    pub fn new(index: usize, block_threads: usize) -> Self {
        let threads = (block_threads - index * WARP).min(WARP);
        Self {
            index,
            present: ALL >> (WARP - threads),
            ..Self::default()
        }
    }

    pub fn begin(&mut self) {
        self.alive = self.present;
        self.paths.push(Path {
            at: 0,
            depth: 0,
            lanes: self.present,
            state: State::Ready,
        });
        self.has_started = false;
        self.idle_polls = 0;
        self.undefined.clear();
        self.overtaking = None;
    }

    pub fn can_run(&self) -> bool {
        self.paths.iter().any(|path| path.state == State::Ready)
    }

    /// Takes out the rearmost lanes that are ready, and says where they would catch up with others.
    #[inline]
    pub fn next_path(&mut self) -> Option<(Path, usize)> {
        let ready = self.paths.iter().filter(|path| path.state == State::Ready);
        let mut next = *ready.min_by_key(|path| (Reverse(path.depth), path.at))?;
        let mut meeting = usize::MAX;
        self.paths.retain(|other| {
            if other.state != State::Ready || other.depth != next.depth {
                return true;
            }
            if other.at == next.at {
                next.lanes |= other.lanes;
                return false;
            }
            meeting = meeting.min(other.at);
            true
        });
        Some((next, meeting))
    }

    /// Adds lanes, if there are any, to the paths.
    pub fn park(&mut self, path: Path) {
        if path.lanes == 0 {
            return;
        }
        let place = |path: &Path| (path.at, path.depth, path.state);
        match self
            .paths
            .iter_mut()
            .find(|other| place(other) == place(&path))
        {
            Some(other) => other.lanes |= path.lanes,
            None => self.paths.push(path),
        }
    }

    /// Notes a poll of memory, to tell a wait from work.
    pub fn poll(&mut self, address: u64, has_changed_memory: bool) {
        if !self.polled.contains(&address) {
            self.polled = [address, self.polled[0]];
            self.idle_polls = 0;
        }
        self.idle_polls = if has_changed_memory {
            0
        } else {
            self.idle_polls + 1
        };
    }
}

impl Path {
    /// Some of the lanes, ready at an instruction.
    pub fn moved(self, lanes: Mask, at: usize) -> Self {
        Self {
            at,
            lanes,
            state: State::Ready,
            ..self
        }
    }

    /// Some of the lanes, ready at the next instruction.
    pub fn onward(self, lanes: Mask) -> Self {
        self.moved(lanes, self.at + 1)
    }
}
