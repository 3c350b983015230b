//! Finds CUDA's driver and libraries, and loads those that suit the machine.

mod alias;
pub mod driver;
mod host;
pub mod libraries;
pub mod nvrtc;
pub mod search;

pub use host::Host;

use std::path::Path;

/// The oldest CUDA that Cuprite works with.
pub const MINIMUM_CUDA: Version = Version {
    major: 12,
    minor: 0,
};

/// A CUDA version or a compute capability.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
)]
#[non_exhaustive]
pub struct Version {
    /// The number before the point.
    pub major: u32,
    /// The number after the point.
    pub minor: u32,
}

impl Version {
    /// The version `major.minor`.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }

    /// Reads the first two numbers of text such as `12.4.131`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split(|c: char| !c.is_ascii_digit()).map(str::parse);
        Some(Self::new(numbers.next()?.ok()?, numbers.next()?.ok()?))
    }

    /// A compute capability as NVRTC numbers it: 9.0 is 90.
    pub fn arch(self) -> u32 {
        self.major * 10 + self.minor
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// Loads a library, keeping the loader's own words when that fails.
fn open(path: &Path) -> Result<libloading::Library, String> {
    // SAFETY: loading runs the library's initialisers. These are NVIDIA's libraries, from
    // folders that the user or the system named.
    unsafe { libloading::Library::new(path) }.map_err(|error| {
        match std::error::Error::source(&error) {
            Some(cause) => cause.to_string(),
            None => error.to_string(),
        }
    })
}

/// Looks up a function.
///
/// # Safety
/// `F` must be the function's type, and must not be called once `library` is dropped.
unsafe fn symbol<F: Copy>(library: &libloading::Library, name: &str) -> Result<F, String> {
    // SAFETY: the caller vouches for the type.
    unsafe { library.get::<F>(name) }
        .map(|found| *found)
        .map_err(|_| format!("it has no function {name}"))
}

pub(crate) fn lossy(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
