//! The content of each message that goes to one client, under the specification's names.

use super::broadcasts::{DisplayData, Empty, Exception, MimeBundle};
use serde::Serialize;
use std::collections::BTreeMap;

/// The `status` of a reply, with the fields that go with it.
#[derive(Serialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum Reply<T> {
    Ok(T),
    Error(Exception),
    /// The request was waiting when an earlier cell failed.
    Aborted,
}

/// `execute_reply`.
#[derive(Serialize)]
pub struct ExecuteReply {
    pub execution_count: u64,
    #[serde(flatten)]
    pub status: Reply<Executed>,
}

/// What an `execute_reply` adds when the cell has run.
#[derive(Serialize)]
pub struct Executed {
    pub payload: Vec<Payload>,
    /// The value or the error of each expression, by its name.
    pub user_expressions: BTreeMap<String, Reply<DisplayData>>,
}

/// An action for the front end.
#[derive(Serialize)]
#[serde(tag = "source", rename_all = "snake_case")]
pub enum Payload {
    /// A console should close.
    AskExit { keepkernel: bool },
}

/// `complete_reply`. Positions are in code points.
#[derive(Serialize)]
pub struct CompleteReply {
    pub matches: Vec<String>,
    /// The part of the code that a match takes the place of.
    pub cursor_start: usize,
    pub cursor_end: usize,
    pub metadata: CompleteMetadata,
}

#[derive(Serialize)]
pub struct CompleteMetadata {
    /// IPython's extension, from which front ends take each match's icon.
    #[serde(rename = "_jupyter_types_experimental")]
    pub types: Vec<TypedMatch>,
}

#[derive(Serialize)]
pub struct TypedMatch {
    pub start: usize,
    pub end: usize,
    pub text: String,
    pub r#type: &'static str,
}

/// `inspect_reply`.
#[derive(Serialize)]
pub struct InspectReply {
    pub found: bool,
    pub data: MimeBundle,
    pub metadata: Empty,
}

/// `is_complete_reply`, whose `status` is the answer.
#[derive(Serialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum IsCompleteReply {
    Complete,
    Incomplete { indent: String },
    Invalid,
}

/// `history_reply`.
#[derive(Serialize)]
pub struct HistoryReply<'a> {
    pub history: Vec<HistoryEntry<'a>>,
}

/// The session's number, the cell's number and its code, which its result may accompany.
#[derive(Serialize)]
#[serde(untagged)]
pub enum HistoryEntry<'a> {
    Input(i64, u64, &'a str),
    WithOutput(i64, u64, (&'a str, Option<&'a str>)),
}

/// `comm_info_reply`. The kernel keeps no comm open.
#[derive(Serialize)]
pub struct CommInfoReply {
    pub comms: Empty,
}

/// `kernel_info_reply`.
#[derive(Serialize)]
pub struct KernelInfoReply {
    pub protocol_version: &'static str,
    #[serde(flatten)]
    pub info: KernelInfo,
}

/// What a kernel says of itself.
#[derive(Serialize)]
pub struct KernelInfo {
    pub implementation: &'static str,
    pub implementation_version: &'static str,
    pub language_info: LanguageInfo,
    /// What a console prints at its start.
    pub banner: String,
    /// Entries for a notebook's Help menu.
    pub help_links: Vec<HelpLink>,
    pub debugger: bool,
    /// The optional parts of the protocol that it has.
    pub supported_features: Vec<&'static str>,
}

/// How to highlight and export a notebook's code.
#[derive(Serialize)]
pub struct LanguageInfo {
    pub name: &'static str,
    pub version: &'static str,
    pub mimetype: &'static str,
    pub file_extension: &'static str,
    pub pygments_lexer: &'static str,
    pub codemirror_mode: &'static str,
}

#[derive(Serialize)]
pub struct HelpLink {
    pub text: &'static str,
    pub url: &'static str,
}

/// `shutdown_reply`.
#[derive(Serialize)]
pub struct ShutdownReply {
    pub restart: bool,
}

/// `input_request`, the one request that goes from the kernel to a client.
#[derive(Serialize)]
pub struct InputRequest<'a> {
    pub prompt: &'a str,
    /// Whether to hide what is typed.
    pub password: bool,
}
