//! Watches a launch: finds its races, counts its traffic, and words its mistakes.

pub mod count;
mod names;
mod notes;
mod order;
mod shadow;
pub mod wording;

pub use names::source_name;
pub use notes::{Notes, Sample};
pub use order::{Order, Releases, Stamp};
pub use shadow::{Conflict, Shadow, Visit};
