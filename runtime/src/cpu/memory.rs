//! Gets host memory for the pool, and refuses what the machine cannot back.

use std::alloc::Layout;

const HUGE_PAGE: usize = 2 << 20;

fn layout(size: usize) -> Layout {
    Layout::from_size_align(size, if size >= 2 * HUGE_PAGE { HUGE_PAGE } else { 64 })
        .expect("shapes are checked for overflow")
}

/// The error is how many bytes are free.
pub(crate) fn allocate(size: usize) -> Result<usize, usize> {
    // Linux grants more than it has, and later kills the process that touches it.
    if size >= 64 << 20 && size > available() {
        return Err(available());
    }
    // SAFETY: the pool never asks for zero bytes.
    let address = unsafe { std::alloc::alloc(layout(size)) } as usize;
    if address == 0 {
        return Err(available());
    }
    prefer_huge_pages(address, size);
    Ok(address)
}

/// # Safety
/// The block must come from `allocate(size)` and be unused.
pub(crate) unsafe fn free(address: usize, size: usize) {
    // SAFETY: as the caller promises.
    unsafe { std::alloc::dealloc(address as *mut u8, layout(size)) }
}

/// Makes the first touch of a large block several times cheaper.
pub(crate) fn prefer_huge_pages(address: usize, size: usize) {
    if size >= 2 * HUGE_PAGE {
        let start = address.next_multiple_of(HUGE_PAGE);
        // SAFETY: the range lies inside the block, and this advice changes no contents.
        unsafe {
            libc::madvise(
                start as *mut _,
                (address + size - start) / HUGE_PAGE * HUGE_PAGE,
                libc::MADV_HUGEPAGE,
            )
        };
    }
}

/// The bytes that this process could still use: what the machine has, within its control groups' limits.
pub(crate) fn available() -> usize {
    let field = |text: &str, name: &str| {
        text.lines().find_map(|line| {
            line.strip_prefix(name)?
                .split_whitespace()
                .next()?
                .parse::<usize>()
                .ok()
        })
    };
    let read = |path: &std::path::Path| std::fs::read_to_string(path).unwrap_or_default();
    let machine = field(&read("/proc/meminfo".as_ref()), "MemAvailable:")
        .map_or(usize::MAX, |kibibytes| kibibytes * 1024);
    let groups = read("/proc/self/cgroup".as_ref());
    let group = std::path::PathBuf::from(format!(
        "/sys/fs/cgroup{}",
        groups
            .lines()
            .find_map(|line| line.strip_prefix("0::"))
            .unwrap_or("")
    ));
    let room = |group: &std::path::Path| {
        Some(
            field(&read(&group.join("memory.max")), "")?
                .saturating_sub(field(&read(&group.join("memory.stat")), "anon ")?),
        )
    };
    group.ancestors().filter_map(room).fold(machine, usize::min)
}
