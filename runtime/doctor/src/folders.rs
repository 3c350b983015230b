//! Where Cuprite keeps its files.

use std::path::PathBuf;

/// Names the installation that a process belongs to. The kernel sets it for its children.
pub const HOME_VARIABLE: &str = "CUPRITE_HOME";

/// The user's data folder, which also holds Jupyter's.
pub fn user_data() -> PathBuf {
    xdg("XDG_DATA_HOME", ".local/share")
}

/// The user's cache of compiled kernels and builds. Anything in it can be made again.
pub fn cache() -> PathBuf {
    xdg("XDG_CACHE_HOME", ".cache").join("cuprite")
}

fn xdg(variable: &str, under_home: &str) -> PathBuf {
    let chosen = std::env::var_os(variable)
        .map(PathBuf::from)
        .filter(|path| path.is_absolute());
    chosen.unwrap_or_else(|| {
        std::env::home_dir()
            .unwrap_or_else(|| "/nonexistent".into())
            .join(under_home)
    })
}
