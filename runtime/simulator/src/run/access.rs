//! A warp's load, store or atomic: finds each lane's array, checks the access, and makes it.

use super::global::{Array, Contents, PAGE_BYTES, lock};
use super::turn::{Outcome, Turn};
use super::warp::State;
use crate::check::{Visit, wording};
use crate::program::{Instruction, Transfer};
use crate::ptx::StateSpace;
use crate::registers::{Mask, Row, contains, each, first, lanes_where, row_of};
use crate::simd::vectorized;
use crate::{Access, Mistake, address};

#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The instruction.
    pub at: usize,
    pub transfer: &'a Transfer,
    pub lanes: Mask,
}

impl Turn<'_, '_> {
    #[inline(always)]
    pub fn transfer(
        &mut self,
        at: usize,
        instruction: &Instruction,
        transfer: &Transfer,
        lanes: Mask,
    ) -> Outcome {
        let request = Request {
            at,
            transfer,
            lanes,
        };
        if transfer.access != Access::Load {
            self.scratch
                .payload
                .fill(transfer, &self.warp.registers, &instruction.reads[1..]);
            if transfer.space != StateSpace::Local
                && self
                    .warp
                    .paths
                    .iter()
                    .any(|path| path.state == State::AtCollective)
            {
                self.warp.overtaking = Some((at, lanes));
            }
        }
        if transfer.is_strong && transfer.access != Access::Store {
            self.block.order.acquire();
        }
        let base = instruction.reads[0];
        let changed = if matches!(transfer.space, StateSpace::Shared | StateSpace::Local) {
            let base = self.warp.registers.narrow(base);
            let addresses = row_of(|lane| base[lane].wrapping_add(transfer.offset as u32));
            match transfer.space {
                StateSpace::Shared => self.shared(request, &addresses)?,
                _ => self.local(request, &addresses)?,
            }
        } else {
            let base = self.warp.registers.wide(base);
            self.generic(
                request,
                &row_of(|lane| base[lane].wrapping_add_signed(transfer.offset)),
            )?
        };
        if transfer.is_poll {
            self.warp
                .poll(self.warp.registers.get(base, first(lanes)), changed != 0);
        }
        self.scratch.payload.deliver(
            transfer.ty,
            &mut self.warp.registers,
            &instruction.writes,
            lanes,
        );
        Ok(())
    }

    /// Each of these makes the request in its space, and gives the lanes that altered memory.
    #[inline(always)]
    fn generic(&mut self, request: Request, addresses: &Row<u64>) -> Outcome<Mask> {
        let memory = &self.block.grid.memory;
        let mut changed = 0;
        let mut global = 0;
        let mut remaining = request.lanes;
        while remaining != 0 {
            let lane = first(remaining);
            let region = address::region(addresses[lane]);
            let offsets = row_of(|lane| addresses[lane].wrapping_sub(address::start(region)));
            let Some(array) = memory.array(region) else {
                let lanes =
                    remaining & lanes_where(|lane| address::region(addresses[lane]) == region);
                changed |= self.through_window(Request { lanes, ..request }, region, addresses)?;
                remaining &= !lanes;
                continue;
            };
            let narrow = row_of(|lane| u32::try_from(offsets[lane]).unwrap_or(u32::MAX));
            let lanes = remaining & inside(&narrow, request.transfer.bytes, array.bytes);
            if !contains(lanes, lane) {
                return Err(self.stray(request, lane, array.target(), offsets[lane] as i64));
            }
            changed |= self.global(Request { lanes, ..request }, array, &narrow)?;
            global |= lanes;
            remaining &= !lanes;
        }
        let is_global = !matches!(
            request.transfer.space,
            StateSpace::Constant | StateSpace::Parameter
        );
        if self.block.grid.counts && global != 0 && is_global {
            self.count_global(
                Request {
                    lanes: global,
                    ..request
                },
                addresses,
            );
        }
        Ok(changed)
    }

    /// A generic address that is not in global memory.
    #[inline(never)]
    fn through_window(
        &mut self,
        request: Request,
        region: u64,
        addresses: &Row<u64>,
    ) -> Outcome<Mask> {
        let within = row_of(|lane| addresses[lane] as u32);
        let lane = first(request.lanes);
        match region {
            address::SHARED => vectorized(
                #[inline(always)]
                || self.shared(request, &within),
            ),
            address::LOCAL => self.local(request, &within),
            _ => Err(wording::bad_pointer(&self.touch(request, lane), addresses[lane]).into()),
        }
    }

    #[inline(always)]
    fn global(&mut self, request: Request, array: &Array, offsets: &Row<u32>) -> Outcome<Mask> {
        let transfer = request.transfer;
        let pages = match &array.contents {
            Contents::Pages(pages) => pages,
            Contents::ReadOnly(bytes) if transfer.access == Access::Load => {
                self.scratch
                    .payload
                    .gather(transfer.bytes, bytes, offsets, request.lanes);
                return Ok(0);
            }
            Contents::ReadOnly(_) => {
                let lane = first(request.lanes);
                return Err(wording::read_only(
                    &self.touch(request, lane),
                    array.target(),
                    offsets[lane].into(),
                )
                .into());
            }
        };
        let numbers = row_of(|lane| offsets[lane] / PAGE_BYTES as u32);
        let within = row_of(|lane| offsets[lane] % PAGE_BYTES as u32);
        let visit = self.visit(request, transfer.is_strong);
        let mut all_changed = 0;
        let mut remaining = request.lanes;
        while remaining != 0 {
            let number = numbers[first(remaining)];
            let lanes = remaining & lanes_where(|lane| numbers[lane] == number);
            let page = &mut *lock(&pages[number as usize]);
            let changed = self
                .scratch
                .payload
                .apply(transfer, page.bytes, &within, lanes);
            page.shadow.visit(
                Visit {
                    lanes,
                    changed,
                    ..visit
                },
                &within,
                &self.block.order,
                &mut self.scratch.conflicts,
            );
            all_changed |= changed;
            remaining &= !lanes;
        }
        if !self.scratch.conflicts.is_empty() {
            self.report_races(request, Mistake::GlobalRace, array.target(), offsets);
        }
        Ok(all_changed)
    }

    #[inline(always)]
    fn shared(&mut self, request: Request, addresses: &Row<u32>) -> Outcome<Mask> {
        let transfer = request.transfer;
        // Old code reads its neighbours through `volatile` and trusts a warp to keep in step.
        let is_trusting =
            transfer.is_volatile && transfer.access == Access::Load && !transfer.is_poll;
        let visit = self.visit(request, transfer.is_strong && !is_trusting);
        let mut all_changed = 0;
        let mut remaining = request.lanes;
        while remaining != 0 {
            let lane = first(remaining);
            let index = address::shared_array(addresses[lane]);
            let Some(array) = self.block.shared.get_mut(index) else {
                return Err(wording::bad_pointer(
                    &self.touch(request, lane),
                    addresses[lane].into(),
                )
                .into());
            };
            let offsets = row_of(|lane| addresses[lane].wrapping_sub(address::shared_start(index)));
            let lanes = remaining & inside(&offsets, transfer.bytes, array.bytes.len());
            if !contains(lanes, lane) {
                return Err(self.stray(
                    request,
                    lane,
                    self.shared_target(index),
                    (offsets[lane] as i32).into(),
                ));
            }
            let blank = match transfer.access {
                Access::Store => None,
                _ => array.blank_lane(transfer.bytes, &offsets, lanes),
            };
            let changed = self
                .scratch
                .payload
                .apply(transfer, &mut array.bytes, &offsets, lanes);
            array.visit(
                Visit {
                    lanes,
                    changed,
                    ..visit
                },
                &offsets,
                &self.block.order,
                &mut self.scratch.conflicts,
            );
            if let Some(lane) = blank {
                self.report_blank(request, lane, index, offsets[lane]);
            }
            if !self.scratch.conflicts.is_empty() {
                self.report_races(
                    request,
                    Mistake::SharedRace,
                    self.shared_target(index),
                    &offsets,
                );
            }
            all_changed |= changed;
            remaining &= !lanes;
        }
        if self.block.grid.counts {
            self.count_shared(request, addresses);
        }
        Ok(all_changed)
    }

    #[inline(never)]
    fn local(&mut self, request: Request, addresses: &Row<u32>) -> Outcome<Mask> {
        let offsets = row_of(|lane| addresses[lane].wrapping_sub(address::STACK_START));
        let bytes = request.transfer.bytes;
        for lane in each(request.lanes) {
            let stack = &mut self.warp.stacks[lane].bytes;
            let offset = offsets[lane] as usize;
            if offset & (bytes - 1) != 0 || offset + bytes > stack.len() {
                return Err(self.stray(
                    request,
                    lane,
                    self.stack_target(lane),
                    (offset as i32).into(),
                ));
            }
            self.scratch
                .payload
                .apply(request.transfer, stack, &offsets, 1 << lane);
        }
        Ok(0)
    }

    /// One byte at a generic address, for `printf` and `assert`.
    pub fn peek(&self, at: usize, lane: usize, address: u64) -> Outcome<u8> {
        let region = address::region(address);
        let byte = match region {
            address::LOCAL => {
                let offset = (address as u32).wrapping_sub(address::STACK_START);
                self.warp.stacks[lane].bytes.get(offset as usize).copied()
            }
            address::SHARED => {
                let index = address::shared_array(address as u32);
                self.block.shared.get(index).and_then(|array| {
                    let offset = (address as u32).wrapping_sub(address::shared_start(index));
                    array.bytes.get(offset as usize).copied()
                })
            }
            _ => {
                let offset = address.wrapping_sub(address::start(region));
                self.block
                    .grid
                    .memory
                    .array(region)
                    .and_then(|array| array.byte(offset as usize))
            }
        };
        byte.ok_or_else(|| wording::bad_format(&self.site(at, lane)).into())
    }

    #[inline(always)]
    fn visit(&self, request: Request, is_strong: bool) -> Visit {
        Visit {
            stamp: self
                .block
                .order
                .stamp(self.warp.index, request.at, is_strong),
            is_write: request.transfer.access != Access::Load,
            bytes: request.transfer.bytes,
            lanes: request.lanes,
            changed: 0,
        }
    }
}

/// The lanes whose accesses are aligned, and lie within an array of `length` bytes.
#[inline(always)]
fn inside(offsets: &Row<u32>, bytes: usize, length: usize) -> Mask {
    let Some(last) = length.checked_sub(bytes) else {
        return 0;
    };
    lanes_where(|lane| (offsets[lane] <= last as u32) & (offsets[lane] & (bytes as u32 - 1) == 0))
}
