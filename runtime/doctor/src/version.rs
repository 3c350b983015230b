//! Versions of CUDA, and compute capabilities.

use serde::{Deserialize, Serialize};
use std::fmt;

/// The oldest CUDA that Cuprite works with.
pub const MINIMUM_CUDA: Version = Version::new(12, 0);

/// A CUDA version or a compute capability.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Version {
    /// The number before the point.
    pub major: u32,
    /// The number after the point.
    pub minor: u32,
}

impl Version {
    /// The version `major.minor`.
    ///
    /// ```
    /// # use cuprite_doctor::Version;
    /// assert!(Version::new(12, 10) > Version::new(12, 9));
    /// ```
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }

    /// Reads the first two numbers of a version.
    ///
    /// ```
    /// # use cuprite_doctor::Version;
    /// assert_eq!(Version::parse("12.4.131"), Some(Version::new(12, 4)));
    /// ```
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split(|c: char| !c.is_ascii_digit());
        let major = numbers.next()?.parse().ok()?;
        let minor = numbers.next()?.parse().ok()?;
        Some(Self::new(major, minor))
    }

    /// A compute capability as NVRTC numbers it.
    ///
    /// ```
    /// # use cuprite_doctor::Version;
    /// assert_eq!(Version::new(8, 6).arch(), 86);
    /// ```
    pub fn arch(self) -> u32 {
        self.major * 10 + self.minor
    }

    pub(crate) fn from_arch(arch: u32) -> Self {
        Self::new(arch / 10, arch % 10)
    }

    /// Reads a version as the driver and `cuda.h` number it: 12040 is 12.4.
    pub(crate) fn from_cuda_number(number: u32) -> Self {
        Self::new(number / 1000, number % 1000 / 10)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}
