//! What the lanes of a mask do together: `__syncwarp`, shuffles, votes, matches and reductions.
//!
//! Lanes wait until all the living lanes of their mask have come to a call of the same kind with
//! the same mask, which need not be the same instruction.

use super::turn::Turn;
use super::warp::{Path, State};
use crate::Mistake;
use crate::check::wording;
use crate::program::{Collective, Operation, Reduction, Shuffle, Vote};
use crate::ptx::Type;
use crate::registers::{Mask, Row, WARP, blend, contains, each, first, lanes_where, row_of};
use crate::simd::vectorized;

impl Turn<'_, '_> {
    /// True if the lanes are through at once. Otherwise they have been parked.
    pub fn arrive_at_collective(&mut self, collective: Collective, path: Path) -> bool {
        let masks = self.masks(path);
        let outsiders = path.lanes & lanes_where(|lane| !contains(masks[lane], lane));
        if outsiders != 0 {
            let lane = first(outsiders);
            self.warn(Mistake::WrongMask, [path.at; 2], |block, warp| {
                wording::outside_mask(
                    &block.site(path.at, warp, lane),
                    title(collective),
                    masks[lane],
                )
            });
        }
        let named = row_of(|lane| {
            if contains(path.lanes, lane) {
                masks[lane]
            } else {
                0
            }
        });
        let named = named.into_iter().fold(0, |all, mask| all | mask);
        if outsiders != 0 || named & self.warp.alive & !path.lanes == 0 {
            self.exchange(collective, &[path]);
            return true;
        }
        self.warp.park(Path {
            state: State::AtCollective,
            ..path
        });
        self.settle_collectives();
        false
    }

    fn masks(&self, path: Path) -> Row<Mask> {
        self.warp
            .registers
            .narrow(self.instruction(path.at).reads[0])
    }

    fn collective_at(&self, path: Path) -> Option<Collective> {
        match self.instruction(path.at).operation {
            Operation::Collective(collective) if path.state == State::AtCollective => {
                Some(collective)
            }
            _ => None,
        }
    }

    /// The waiting lanes that make the same call as `lane` of `path`, and the living ones it lacks.
    fn party(&self, path: Path, lane: usize) -> (Vec<Path>, Mask) {
        let mask = self.masks(path)[lane];
        let mut missing = mask & self.warp.alive;
        let mut party = Vec::new();
        for &other in &self.warp.paths {
            if self.collective_at(other) == self.collective_at(path) {
                let masks = self.masks(other);
                let lanes = other.lanes & lanes_where(|lane| masks[lane] == mask);
                missing &= !lanes;
                party.extend((lanes != 0).then_some(Path { lanes, ..other }));
            }
        }
        (party, missing)
    }

    fn waiting_paths(&self) -> Vec<Path> {
        let waiting = self
            .warp
            .paths
            .iter()
            .filter(|path| path.state == State::AtCollective);
        waiting.copied().collect()
    }

    fn settle_collectives(&mut self) {
        let mut seen = 0;
        for path in self.waiting_paths() {
            while path.lanes & !seen != 0 {
                let (party, missing) = self.party(path, first(path.lanes & !seen));
                seen = party.iter().fold(seen, |seen, member| seen | member.lanes);
                if missing == 0 {
                    self.release(&party);
                }
            }
        }
    }

    fn release(&mut self, party: &[Path]) {
        let collective = self.collective_at(party[0]).expect("the party waits");
        self.exchange(collective, party);
        for member in party {
            self.warp.paths.retain_mut(|path| {
                path.lanes &= !member.lanes;
                path.lanes != 0
            });
            self.warp.park(member.onward(member.lanes));
        }
    }

    /// Lets lanes go on without those that will never come.
    pub fn force_collective(&mut self, path: Path) {
        let (party, missing) = self.party(path, first(path.lanes));
        self.warn_of_absence(path, path.at, missing);
        self.release(&party);
    }

    /// Lanes that end are no longer waited for. That is a mistake only if they skipped the call
    /// and went on with the work that follows it.
    pub fn excuse_from_collectives(&mut self, ended: Path) {
        for path in self.waiting_paths() {
            if let Some((store, lanes)) = self.warp.overtaking {
                let skipped = lanes & ended.lanes & self.masks(path)[first(path.lanes)];
                let program = self.block.grid.program;
                if skipped != 0
                    && program.leads_to(path.at, store)
                    && !program.leads_to(store, path.at)
                {
                    self.warn_of_absence(path, store, skipped);
                }
            }
        }
        self.settle_collectives();
    }

    fn warn_of_absence(&mut self, path: Path, elsewhere: usize, absent: Mask) {
        let lane = first(path.lanes);
        let mask = self.masks(path)[lane];
        let call = title(self.collective_at(path).expect("the path waits"));
        self.warn(Mistake::WrongMask, [path.at; 2], |block, warp| {
            let absent = block.site(elsewhere, warp, first(absent));
            wording::mask_too_wide(&block.site(path.at, warp, lane), &absent, call, mask)
        });
    }

    fn exchange(&mut self, collective: Collective, party: &[Path]) {
        vectorized(
            #[inline(always)]
            || self.exchange_rows(collective, party),
        );
    }

    #[inline(always)]
    fn exchange_rows(&mut self, collective: Collective, party: &[Path]) {
        let lanes = party.iter().fold(0, |lanes, path| lanes | path.lanes);
        let masks = self.operand(party, 0);
        // Several tiles of one warp may make the same call, each with its own mask.
        let groups = row_of(|lane| masks[lane] as Mask & lanes | 1 << lane);
        if collective == Collective::Sync {
            return self.sync_groups(lanes, &groups);
        }
        let values = self.operand(party, 1);
        let equals =
            |lane: usize| groups[lane] & lanes_where(|other| values[other] == values[lane]);
        let mut flags = 0;
        let results = match collective {
            Collective::Shuffle(shuffle) => {
                let offsets = self.operand(party, 2);
                let bounds = self.operand(party, 3);
                let wanted = row_of(|lane| {
                    source_lane(
                        shuffle,
                        lane as i32,
                        offsets[lane] as i32,
                        bounds[lane] as i32,
                    )
                });
                flags = lanes_where(|lane| wanted[lane] >= 0);
                let sources = row_of(|lane| {
                    if wanted[lane] >= 0 {
                        wanted[lane] as usize % WARP
                    } else {
                        lane
                    }
                });
                let unanswered = lanes & lanes_where(|lane| !contains(groups[lane], sources[lane]));
                if unanswered != 0 || self.warp.undefined.is_any() {
                    self.shuffle_undefined(party, &sources, unanswered);
                }
                row_of(|lane| {
                    if contains(lanes, sources[lane]) {
                        values[sources[lane]]
                    } else {
                        0
                    }
                })
            }
            Collective::Vote(vote) => {
                let ayes = lanes_where(|lane| values[lane] != 0);
                row_of(|lane| match vote {
                    Vote::Ballot => (ayes & groups[lane]).into(),
                    _ => tally(
                        vote,
                        (ayes & groups[lane]).count_ones(),
                        groups[lane].count_ones(),
                    ),
                })
            }
            Collective::MatchAny => row_of(|lane| equals(lane).into()),
            Collective::MatchAll => {
                flags = lanes_where(|lane| equals(lane) == groups[lane]);
                row_of(|lane| {
                    if contains(flags, lane) {
                        masks[lane]
                    } else {
                        0
                    }
                })
            }
            Collective::Reduce(reduction, ty) => {
                reduce_groups(reduction, ty, lanes, &groups, &values)
            }
            Collective::Sync => return,
        };
        for path in party {
            let writes = &self.instruction(path.at).writes;
            if let Some(&result) = writes.first() {
                self.warp.registers.write(result, path.lanes, &results);
            }
            if let Some(&flag) = writes.get(1) {
                self.warp.registers.write(
                    flag,
                    path.lanes,
                    &row_of(|lane| contains(flags, lane).into()),
                );
            }
        }
    }

    /// Each lane's value of an operand, at whichever instruction the lane is.
    #[inline(always)]
    fn operand(&self, party: &[Path], index: usize) -> Row<u64> {
        let mut row = [0; WARP];
        for path in party {
            let register = self.instruction(path.at).reads[index];
            blend(&mut row, path.lanes, &self.warp.registers.wide(register));
        }
        row
    }

    fn sync_groups(&mut self, mut lanes: Mask, groups: &Row<Mask>) {
        while lanes != 0 {
            let group = groups[first(lanes)];
            self.block
                .order
                .sync_lanes(self.warp.index, group, self.warp.alive & !group == 0);
            lanes &= !group;
        }
    }
}

/// The lane that a shuffle reads, or -1 if that is outside the lane's segment of the warp.
#[inline(always)]
fn source_lane(shuffle: Shuffle, lane: i32, offset: i32, bounds: i32) -> i32 {
    let offset = offset & 31;
    let segment = bounds >> 8 & 31;
    let start = lane & segment;
    let limit = start | bounds & 31 & !segment;
    let source = match shuffle {
        Shuffle::Up => lane - offset,
        Shuffle::Down => lane + offset,
        Shuffle::Butterfly => lane ^ offset,
        Shuffle::Index => start | offset & !segment,
    };
    let is_inside = if shuffle == Shuffle::Up {
        source >= limit
    } else {
        source <= limit
    };
    if is_inside { source } else { -1 }
}

pub fn tally(vote: Vote, ayes: u32, voters: u32) -> u64 {
    match vote {
        Vote::All => (ayes == voters).into(),
        Vote::Any => (ayes > 0).into(),
        Vote::Uniform => (ayes == 0 || ayes == voters).into(),
        Vote::Ballot | Vote::Count => ayes.into(),
    }
}

fn reduce_groups(
    reduction: Reduction,
    ty: Type,
    mut lanes: Mask,
    groups: &Row<Mask>,
    values: &Row<u64>,
) -> Row<u64> {
    let combine = |a: i128, b: i128| match reduction {
        Reduction::Add => a + b,
        Reduction::Min => a.min(b),
        Reduction::Max => a.max(b),
        Reduction::And => a & b,
        Reduction::Or => a | b,
        Reduction::Xor => a ^ b,
    };
    let mut results = [0; WARP];
    while lanes != 0 {
        let group = groups[first(lanes)];
        let result = each(group)
            .map(|lane| ty.integer(values[lane]))
            .reduce(combine);
        blend(&mut results, group, &[result.unwrap_or(0) as u64; WARP]);
        lanes &= !group;
    }
    results
}

fn title(collective: Collective) -> &'static str {
    match collective {
        Collective::Sync => "a `__syncwarp`",
        Collective::Shuffle(_) => "a shuffle",
        Collective::Vote(_) => "a vote",
        Collective::MatchAny | Collective::MatchAll => "a match",
        Collective::Reduce(..) => "a warp's reduction",
    }
}
