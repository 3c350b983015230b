//! Names kernels' folders, and removes those that killed kernels have left.
//!
//! Several machines may share the cache, and file locks may be local to each or may not work at
//! all. So a folder's name says which machine and which process it belongs to.

use crate::os;
use sha2::{Digest, Sha256};
use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::time::Duration;

const CLAIM: &str = "claim";
/// Another machine's folder is removed only after this long with no cell. That machine may be a
/// container that never comes back, and a kernel that is still there makes its folder again.
const ABANDONED_AFTER: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// A name for this process's folder.
pub fn folder_name() -> String {
    let unique = uuid::Uuid::new_v4().simple().to_string();
    format!("{}{}-{}", host_prefix(), std::process::id(), &unique[..16])
}

fn host_prefix() -> String {
    let hash = Sha256::digest(os::host_name());
    format!("cuprite-{}-", hex::encode(&hash[..4]))
}

/// A file that is locked while it is open, for kernels that cannot see this one's process.
pub fn claim(folder: &Path) -> std::io::Result<File> {
    let file = File::create(folder.join(CLAIM))?;
    let _ = file.try_lock();
    Ok(file)
}

pub fn remove_abandoned(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_ownerless = match owner_on_this_host(&name) {
            Some(process) => !os::process_exists(process),
            None => idle_time(&entry).is_some_and(|time| time > ABANDONED_AFTER),
        };
        if is_ownerless && !is_claimed(&entry.path()) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

fn owner_on_this_host(name: &str) -> Option<u32> {
    let (process, _) = name.strip_prefix(&host_prefix())?.split_once('-')?;
    process.parse().ok()
}

fn idle_time(folder: &fs::DirEntry) -> Option<Duration> {
    folder.metadata().ok()?.modified().ok()?.elapsed().ok()
}

fn is_claimed(folder: &Path) -> bool {
    let file = File::options().write(true).open(folder.join(CLAIM));
    file.is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
}
