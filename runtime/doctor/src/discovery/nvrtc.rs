//! NVRTC, as the array runtime uses it.

pub use super::compile::{Compiled, Target, compile};

use super::host::Host;
use super::libraries::Toolkit;
use crate::notes::Notes;
use crate::version::Version;

/// Loads an NVRTC for a card that need not be present, to check that source compiles.
pub fn load_for(card: Version) -> Option<Target> {
    let no_ceiling = Version::new(u32::MAX, 0);
    let toolkit = Toolkit::load(&Host::this(), no_ceiling, card, &mut Notes::default())?;
    toolkit.target(card)
}
