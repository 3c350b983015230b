//! Help while typing: what Tab offers, and what Shift-Tab shows.

mod complete;
mod html;
mod inspect;
mod rank;

pub use complete::{complete, complete_magic};
pub use inspect::{inspect, inspect_magic};
pub use rank::{WordCounts, rank};
