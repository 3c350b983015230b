//! Notes what a request got wrong, and what it cost.

use super::access::Request;
use super::turn::Turn;
use crate::check::count::Traffic;
use crate::check::wording::{self, ArrayKind, Target, Touch};
use crate::check::{Sample, source_name};
use crate::program::{SharedArray, Transfer};
use crate::registers::{Row, WARP, contains, first};
use crate::{Access, Finding, Mistake, Site, Space, WarpAccess, address};

fn touch(transfer: &Transfer, site: Site) -> Touch {
    Touch {
        site,
        access: transfer.access,
        bytes: transfer.bytes,
        element_bytes: transfer.ty.bytes(),
    }
}

impl<'a> Turn<'_, 'a> {
    pub fn touch(&self, request: Request, lane: usize) -> Touch {
        touch(request.transfer, self.site(request.at, lane))
    }

    pub fn shared_target(&self, index: usize) -> Target<'a> {
        let array = &self.block.grid.program.shared[index];
        Target {
            name: &array.name,
            kind: if array.bytes.is_some() {
                ArrayKind::Shared
            } else {
                ArrayKind::DynamicShared
            },
            bytes: self.block.shared[index].bytes.len(),
            element_bytes: 1,
        }
    }

    pub fn stack_target(&self, lane: usize) -> Target<'a> {
        Target {
            name: "",
            kind: ArrayKind::Stack,
            bytes: self.warp.stacks[lane].bytes.len(),
            element_bytes: 1,
        }
    }

    #[cold]
    pub fn stray(
        &self,
        request: Request,
        lane: usize,
        target: Target,
        offset: i64,
    ) -> Box<Finding> {
        wording::stray(&self.touch(request, lane), target, offset).into()
    }

    #[cold]
    pub fn report_races(
        &mut self,
        request: Request,
        mistake: Mistake,
        target: Target,
        offsets: &Row<u32>,
    ) {
        while let Some(conflict) = self.scratch.conflicts.pop() {
            let stamp = conflict.earlier;
            let Some(transfer) = self.instruction(stamp.instruction()).transfer() else {
                continue;
            };
            self.warn(mistake, [stamp.instruction(), request.at], |block, warp| {
                let earlier = touch(
                    transfer,
                    block
                        .grid
                        .site(stamp.instruction(), stamp.block(), stamp.thread()),
                );
                let later = touch(
                    request.transfer,
                    block.site(request.at, warp, conflict.lane),
                );
                wording::race(
                    &earlier,
                    &later,
                    stamp.thread() / WARP == warp,
                    target,
                    offsets[conflict.lane].into(),
                )
            });
        }
    }

    #[cold]
    pub fn report_blank(&mut self, request: Request, lane: usize, array: usize, offset: u32) {
        // CUB reads padding on purpose, and drops what it read.
        if self.instruction(request.at).is_in_header && request.transfer.access == Access::Load {
            return;
        }
        let target = self.shared_target(array);
        self.warn(Mistake::Uninitialized, [request.at; 2], |block, warp| {
            let touch = touch(request.transfer, block.site(request.at, warp, lane));
            wording::uninitialized(&touch, target, offset.into())
        });
    }

    #[inline(never)]
    pub fn count_global(&mut self, request: Request, addresses: &Row<u64>) {
        let region = address::region(addresses[first(request.lanes)]);
        let name = self
            .block
            .grid
            .memory
            .array(region)
            .map_or("", |array| &array.name);
        let offset = |address: u64| address - address::start(address::region(address));
        self.count(request, Space::Global, name, addresses, offset);
    }

    #[inline(never)]
    pub fn count_shared(&mut self, request: Request, addresses: &Row<u32>) {
        let arrays = &self.block.grid.program.shared;
        let name = &arrays[address::shared_array(addresses[first(request.lanes)])].name;
        let offsets = addresses.map(|address| {
            let index = address::shared_array(address);
            let offset = |array: &SharedArray| {
                array.offset as u64 + u64::from(address.wrapping_sub(address::shared_start(index)))
            };
            arrays.get(index).map_or(0, offset)
        });
        self.count(request, Space::Shared, name, &offsets, |offset| offset);
    }

    fn count(
        &mut self,
        request: Request,
        space: Space,
        array: &str,
        addresses: &Row<u64>,
        offset: impl Fn(u64) -> u64,
    ) {
        let Request {
            at,
            transfer,
            lanes,
        } = request;
        let notes = &mut self.scratch.notes;
        let traffic = Traffic {
            space,
            access: transfer.access,
            addresses,
            lanes,
            bytes: transfer.bytes,
        };
        let cost = traffic.count(&mut notes.counts[at]);
        if notes.samples[at]
            .as_ref()
            .is_some_and(|worst| worst.waste >= cost.waste)
        {
            return;
        }
        let access = WarpAccess {
            space,
            access: transfer.access,
            array: source_name(array).into(),
            block: self.block.position,
            warp: self.warp.index as u32,
            bytes: transfer.bytes as u32,
            offsets: std::array::from_fn(|lane| {
                contains(lanes, lane).then(|| offset(addresses[lane]))
            }),
            cost: cost.total as u32,
        };
        notes.samples[at] = Some(Box::new(Sample {
            waste: cost.waste,
            block: self.block.index,
            access,
        }));
    }
}
