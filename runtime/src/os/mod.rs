//! Every call to Unix that the runtime makes.

pub(crate) mod worker;

use rustix::mm::Advice;
use std::fs;
use std::mem::MaybeUninit;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// The size of a transparent huge page on x86-64.
pub(crate) const HUGE_PAGE: usize = 2 << 20;

/// Makes the first touch of a large block several times cheaper.
pub(crate) fn prefer_huge_pages(block: &mut [MaybeUninit<u8>]) {
    if block.len() < 2 * HUGE_PAGE {
        return;
    }
    let skipped = block.as_ptr().align_offset(HUGE_PAGE);
    let aligned = &mut block[skipped..];
    let length = aligned.len() / HUGE_PAGE * HUGE_PAGE;
    // SAFETY: the range lies inside the block, and this advice changes no contents.
    let _ =
        unsafe { rustix::mm::madvise(aligned.as_mut_ptr().cast(), length, Advice::LinuxHugepage) };
}

/// The bytes that this process could still use: what the machine has, within the limits of its
/// control groups.
pub(crate) fn available_memory() -> usize {
    let machine = number_in("/proc/meminfo".as_ref(), "MemAvailable:")
        .map_or(usize::MAX, |kibibytes| kibibytes * 1024);
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let own_group = groups.lines().find_map(|line| line.strip_prefix("0::"));
    let own_group = PathBuf::from(format!("/sys/fs/cgroup{}", own_group.unwrap_or("")));
    let room_in = |group: &Path| {
        let limit = number_in(&group.join("memory.max"), "")?;
        let used = number_in(&group.join("memory.stat"), "anon ")?;
        Some(limit.saturating_sub(used))
    };
    own_group
        .ancestors()
        .filter_map(room_in)
        .fold(machine, usize::min)
}

/// The number that follows `label` at the start of a line.
fn number_in(file: &Path, label: &str) -> Option<usize> {
    fs::read_to_string(file).ok()?.lines().find_map(|line| {
        let rest = line.strip_prefix(label)?;
        rest.split_whitespace().next()?.parse().ok()
    })
}

/// The system's number for a thread.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct ThreadNumber(i32);

pub(crate) fn current_thread() -> ThreadNumber {
    ThreadNumber(rustix::thread::gettid().as_raw_nonzero().get())
}

/// The threads that this process has now.
pub(crate) fn threads() -> Vec<ThreadNumber> {
    let entries = fs::read_dir("/proc/self/task").into_iter().flatten();
    entries
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .map(ThreadNumber)
        .collect()
}

/// Fills `bytes` from a place in a file, which other threads may be reading too.
pub(crate) fn read_at(file: &fs::File, bytes: &mut [u8], place: usize) -> std::io::Result<()> {
    file.read_exact_at(bytes, place as u64)
}

/// The permissions that a newly created file asks for, before the user's mask.
pub(crate) fn new_file_permissions() -> fs::Permissions {
    fs::Permissions::from_mode(0o666)
}
