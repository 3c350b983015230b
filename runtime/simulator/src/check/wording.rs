//! The words of each finding: what happened, where, and the usual fix.

use super::source_name;
use crate::{Access, Finding, Mistake, Site};

/// An array, as a message needs to know it.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub name: &'a str,
    pub kind: ArrayKind,
    pub bytes: usize,
    pub element_bytes: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ArrayKind {
    Buffer,
    Variable,
    Parameters,
    Shared,
    DynamicShared,
    Stack,
}

/// One thread's access.
pub struct Touch {
    pub site: Site,
    pub access: Access,
    pub bytes: usize,
    /// Less than `bytes` for a vector.
    pub element_bytes: usize,
}

impl Target<'_> {
    fn title(&self) -> String {
        let name = source_name(self.name);
        match self.kind {
            ArrayKind::Buffer | ArrayKind::Variable => format!("`{name}`"),
            ArrayKind::Shared | ArrayKind::DynamicShared => format!("the shared array `{name}`"),
            ArrayKind::Parameters => "the kernel's parameters".into(),
            ArrayKind::Stack => "the thread's local arrays".into(),
        }
    }

    /// Where the array's type is not known, the access gives the size of an element.
    fn element_bytes(&self, touch: &Touch) -> usize {
        if self.element_bytes > 1 {
            self.element_bytes
        } else {
            touch.element_bytes
        }
    }

    fn index(&self, touch: &Touch, offset: i64) -> i64 {
        offset.div_euclid(self.element_bytes(touch) as i64)
    }

    fn element(&self, touch: &Touch, offset: i64) -> String {
        format!("element {} of {}", self.index(touch, offset), self.title())
    }

    fn is_shared(&self) -> bool {
        matches!(self.kind, ArrayKind::Shared | ArrayKind::DynamicShared)
    }
}

fn line(site: &Site) -> String {
    match site.location.line {
        0 => "an unknown line".into(),
        number => format!("line {number}"),
    }
}

fn triple([x, y, z]: [u32; 3]) -> String {
    format!("({x}, {y}, {z})")
}

fn thread(site: &Site) -> String {
    format!(
        "thread {} of block {}",
        triple(site.thread),
        triple(site.block)
    )
}

/// The thread, without its block if that has just been named.
fn other_thread(site: &Site, named: &Site) -> String {
    if site.block == named.block {
        format!("thread {}", triple(site.thread))
    } else {
        thread(site)
    }
}

fn verb(touch: &Touch) -> &'static str {
    match touch.access {
        Access::Load => "reads",
        Access::Store => "writes",
        Access::Atomic => "atomically updates",
    }
}

/// A finding whose message begins with the first site's line and thread.
fn finding(mistake: Mistake, sites: &[&Site], deed: &str, fix: &str) -> Finding {
    Finding {
        mistake,
        message: format!("{}: {} {deed}", line(sites[0]), thread(sites[0])),
        fix: fix.into(),
        sites: sites.iter().map(|&site| site.clone()).collect(),
    }
}

/// An access that is outside its array, or misaligned.
pub fn stray(touch: &Touch, target: Target, offset: i64) -> Finding {
    let is_inside = offset >= 0 && offset as usize + touch.bytes <= target.bytes;
    if is_inside {
        let deed = format!(
            "{} {} bytes at byte {offset} of {}, which is misaligned",
            verb(touch),
            touch.bytes,
            target.title()
        );
        let fix = format!(
            "the address must be a multiple of {}; look at the offset that is added before a pointer is cast to a wider type",
            touch.bytes
        );
        return finding(Mistake::Misaligned, &[&touch.site], &deed, &fix);
    }
    let length = target.bytes / target.element_bytes(touch);
    let (mistake, side, extent) = match length {
        _ if offset < 0 => (Mistake::BeforeStart, "before the start", String::new()),
        1 => (
            Mistake::PastEnd,
            "past the end",
            ", which has 1 element".into(),
        ),
        _ => (
            Mistake::PastEnd,
            "past the end",
            format!(", which has {length} elements"),
        ),
    };
    // A vector may begin inside the array.
    let outside = if offset < 0 {
        offset
    } else {
        offset.max(target.bytes as i64)
    };
    let index = target.index(touch, outside);
    let deed = match target.kind {
        ArrayKind::Stack | ArrayKind::Parameters => {
            format!("{} {side} of {}", verb(touch), target.title())
        }
        _ => format!(
            "{} index {index}, {side} of {}{extent}",
            verb(touch),
            target.title()
        ),
    };
    let fix = match target.kind {
        _ if offset < 0 => "the index is negative; guard the edge, as in `if (i > 0)`",
        ArrayKind::Shared => "make the array as large as the block needs, or launch smaller blocks",
        ArrayKind::DynamicShared => {
            "`extern __shared__` memory is only as large as the launch says; give `.shared(bytes)` the size in bytes, not in elements"
        }
        ArrayKind::Buffer => {
            "a grid often has more threads than there are elements; guard the access, as in `if (i < n)`"
        }
        _ => "keep the index below the array's length",
    };
    finding(mistake, &[&touch.site], &deed, fix)
}

pub fn bad_pointer(touch: &Touch, address: u64) -> Finding {
    const NEAR_NULL: u64 = 1 << 20;
    let deed = match address {
        ..NEAR_NULL => format!("{} through a null pointer", verb(touch)),
        _ => format!("{} address {address:#x}, which is in no array", verb(touch)),
    };
    let fix = "a pointer must come from one of this launch's arrays; look for one that was never set, or for a huge index";
    finding(Mistake::BadPointer, &[&touch.site], &deed, fix)
}

pub fn bad_format(site: &Site) -> Finding {
    let deed = "gives `printf` too few values, or a string that runs outside its array";
    finding(
        Mistake::BadPointer,
        &[site],
        deed,
        "give one value of the right type for each `%` in the format",
    )
}

pub fn bad_call(site: &Site) -> Finding {
    let deed = "calls through a pointer that leads to no function of that type";
    finding(
        Mistake::BadPointer,
        &[site],
        deed,
        "set the pointer to a `__device__` function, in device code",
    )
}

pub fn read_only(touch: &Touch, target: Target, offset: i64) -> Finding {
    let (what, fix) = match target.kind {
        ArrayKind::Buffer => (
            "was passed as read-only",
            "pass the array with `&mut`, to a pointer that is not `const`",
        ),
        _ => (
            "is in constant memory",
            "a kernel cannot change constant memory; use a `__device__` variable or an array",
        ),
    };
    let deed = format!(
        "{} {}, which {what}",
        verb(touch),
        target.element(touch, offset)
    );
    finding(Mistake::ReadOnly, &[&touch.site], &deed, fix)
}

pub fn race(
    earlier: &Touch,
    later: &Touch,
    is_same_warp: bool,
    target: Target,
    offset: i64,
) -> Finding {
    let (mistake, space) = match target.is_shared() {
        true => (Mistake::SharedRace, "shared"),
        false => (Mistake::GlobalRace, "global"),
    };
    let message = format!(
        "a race in {space} memory: at {}, {} {} {}, and at {}, {} {} it, with nothing to say which comes first",
        line(&earlier.site),
        thread(&earlier.site),
        verb(earlier),
        target.element(later, offset),
        line(&later.site),
        other_thread(&later.site, &earlier.site),
        verb(later),
    );
    let is_one_line = earlier.site.location == later.site.location;
    let both_write = earlier.access != Access::Load && later.access != Access::Load;
    let barrier = match is_same_warp {
        true => "`__syncthreads()` (or `__syncwarp()`, if only one warp shares the data)",
        false => "`__syncthreads()`",
    };
    let atomic = "if several threads update one element, use an atomic such as `atomicAdd`";
    let fix = if is_one_line && both_write {
        format!("give each thread an element of its own; {atomic}")
    } else if earlier.site.block != later.site.block {
        format!(
            "`__syncthreads()` cannot order different blocks, so write to a second array or split the work into two launches; {atomic}"
        )
    } else if is_one_line {
        format!("{atomic}; if not, read into a variable, call {barrier}, and only then write")
    } else {
        // Which of the two ran first says nothing about which was meant to.
        let mut sites = [&earlier.site, &later.site];
        sites.sort_by_key(|site| &site.location);
        let [upper, lower] = sites.map(line);
        format!(
            "put {barrier} between {upper} and {lower}; if a loop repeats them, it needs one after {lower} too"
        )
    };
    Finding {
        mistake,
        message,
        fix,
        sites: vec![earlier.site.clone(), later.site.clone()],
    }
}

pub fn uninitialized(touch: &Touch, target: Target, offset: i64) -> Finding {
    let deed = format!(
        "{} {}, which was never written",
        verb(touch),
        target.element(touch, offset)
    );
    let fix = "on a card, shared memory starts with whatever was left there; write every element that is read, such as with zeros, and then call `__syncthreads()`";
    finding(Mistake::Uninitialized, &[&touch.site], &deed, fix)
}

const BARRIER_FIX: &str = "every thread of a block must reach the same `__syncthreads()`; move it out of the `if` or the uneven loop, and guard the work instead of returning early";

pub fn barrier_missed(waiting: &Site, gone: &Site) -> Finding {
    let deed = format!(
        "waits at a `__syncthreads()` that not all threads reach: {} has left the kernel",
        other_thread(gone, waiting)
    );
    finding(
        Mistake::DivergentBarrier,
        &[waiting, gone],
        &deed,
        BARRIER_FIX,
    )
}

pub fn barriers_differ(one: &Site, other: &Site) -> Finding {
    let deed = format!(
        "waits at a `__syncthreads()` that not all threads reach: {} waits at another, at {}",
        other_thread(other, one),
        line(other)
    );
    finding(Mistake::DivergentBarrier, &[one, other], &deed, BARRIER_FIX)
}

pub fn deadlock(one: &Site, other: Option<&Site>) -> Finding {
    let mut deed = "waits for ever at a barrier".to_string();
    if let Some(other) = other {
        deed += &format!(
            ", while {} waits at {}",
            other_thread(other, one),
            line(other)
        );
    }
    let sites: Vec<_> = [one].into_iter().chain(other).collect();
    let fix = "threads that wait for each other must use the same barrier, and its count must be the number that arrive";
    finding(Mistake::Deadlock, &sites, &deed, fix)
}

const MASK_FIX: &str = "the mask must name exactly the lanes that make the call; move the call out of the branch, or take the mask from `__ballot_sync` before the branch";

pub fn outside_mask(site: &Site, call: &str, mask: u32) -> Finding {
    let deed = format!("takes part in {call} whose mask, {mask:#010x}, leaves its lane out");
    finding(Mistake::WrongMask, &[site], &deed, MASK_FIX)
}

pub fn mask_too_wide(site: &Site, absent: &Site, call: &str, mask: u32) -> Finding {
    let deed = format!(
        "waits at {call} whose mask, {mask:#010x}, names {}, which does not make that call with that mask",
        other_thread(absent, site)
    );
    finding(Mistake::WrongMask, &[site, absent], &deed, MASK_FIX)
}

pub fn absent_source(shuffle: &Site, source_lane: usize, store: &Site) -> Finding {
    let deed = format!(
        "shuffles from lane {source_lane}, which has left or is not in the mask, so the value is undefined; {} stores what comes of it at {}",
        other_thread(store, shuffle),
        line(store)
    );
    let fix =
        "keep all 32 lanes in the shuffle, and give those with no data a neutral value such as 0";
    finding(Mistake::WrongMask, &[shuffle, store], &deed, fix)
}

pub fn assertion(site: &Site, condition: &str) -> Finding {
    let deed = format!("fails `assert({condition})`");
    finding(
        Mistake::Assertion,
        &[site],
        &deed,
        "print the values in the condition with `printf`, just before it",
    )
}

pub fn trap(site: &Site) -> Finding {
    let fix = "`__trap()` stops a kernel, and headers call it when they are misused; look at the condition that leads here";
    finding(Mistake::Trap, &[site], "reaches a trap", fix)
}

pub fn stack_overflow(site: &Site) -> Finding {
    let fix = "a thread's stack is small; look for recursion that never ends, or for a very large local array";
    finding(Mistake::Trap, &[site], "overflows its stack", fix)
}
