//! Finds other programs.

use super::toolchain::Toolchain;
use std::ffi::OsString;
use std::path::PathBuf;

/// Where programs usually are, besides cargo's own folder.
const SYSTEM_FOLDERS: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];

/// Every program of this name on the search path.
pub(super) fn programs(name: &'static str) -> impl Iterator<Item = PathBuf> {
    which::which_in_global(name, Some(search_path()))
        .into_iter()
        .flatten()
}

/// `PATH`, followed by the usual places. Jupyter servers often start kernels with almost none.
pub fn search_path() -> OsString {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut folders: Vec<PathBuf> = std::env::split_paths(&path).collect();
    folders.retain(|folder| !folder.as_os_str().is_empty());

    let mut usual = Vec::from(SYSTEM_FOLDERS.map(PathBuf::from));
    usual.extend(cargo_home().map(|home| home.join("bin")));
    usual.extend(Toolchain::recorded().and_then(|toolchain| toolchain.linker_folder));
    for folder in usual {
        let fits_in_path = std::env::join_paths([&folder]).is_ok();
        if fits_in_path && !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    std::env::join_paths(folders).unwrap_or_default()
}

fn cargo_home() -> Option<PathBuf> {
    match std::env::var_os("CARGO_HOME") {
        Some(chosen) => Some(chosen.into()),
        None => Some(dirs::home_dir()?.join(".cargo")),
    }
}
