//! Jupyter's messaging protocol, version 5.4, over ZeroMQ. It knows nothing of Rust or arrays.

mod broadcasts;
mod channel;
mod connection;
mod history;
mod language;
mod outputs;
mod replies;
mod requests;
mod server;
mod shell;
mod wire;

pub use broadcasts::{Bundle, Exception, Stream};
pub use language::{Completeness, Completion, Completions, Control, Language};
pub use outputs::Outputs;
pub use replies::{HelpLink, KernelInfo, LanguageInfo};
pub use server::Server;
