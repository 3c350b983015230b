//! Where Cuprite keeps its files.

use std::path::PathBuf;

/// The folder under an installation's `cuda` that has NVRTC and its headers alone.
pub const COMPILER: &str = "compiler";

/// Names the installation that a process belongs to. The kernel sets it for its children.
pub const HOME_VARIABLE: &str = "CUPRITE_HOME";

/// Holds what to type in a shell to run the `cuprite` program. That program sets it.
pub const COMMAND_VARIABLE: &str = "CUPRITE_COMMAND";

/// The conventional home of a user who has none. Writing there fails, with its name in the error.
const NO_HOME: &str = "/nonexistent";

/// The user's data folder, which also holds Jupyter's.
pub fn user_data() -> PathBuf {
    dirs::data_dir().unwrap_or_else(|| NO_HOME.into())
}

/// The user's cache of compiled kernels and builds. Anything in it can be made again.
pub fn cache() -> PathBuf {
    let all = dirs::cache_dir().unwrap_or_else(|| NO_HOME.into());
    all.join("cuprite")
}

/// What to type in a shell to run the `cuprite` program.
pub fn command() -> String {
    std::env::var(COMMAND_VARIABLE).unwrap_or_else(|_| "cuprite".into())
}
