//! The content of each message that a client sends, under the specification's names.

use serde::Deserialize;
use std::collections::BTreeMap;

pub enum Request {
    KernelInfo,
    Execute(ExecuteRequest),
    Complete(CursorRequest),
    Inspect(CursorRequest),
    IsComplete(IsCompleteRequest),
    History(HistoryRequest),
    CommInfo,
    CommOpen(CommOpen),
    Interrupt,
    Shutdown(ShutdownRequest),
    InputReply(InputReply),
    /// A type that the kernel does not know. It gets no reply.
    Unknown,
    /// A known type with content that does not fit it, and why.
    Malformed(String),
}

impl Request {
    pub fn parse(msg_type: &str, content: &[u8]) -> Self {
        use serde_json::from_slice;
        let parsed = match msg_type {
            "kernel_info_request" => Ok(Self::KernelInfo),
            "execute_request" => from_slice(content).map(Self::Execute),
            "complete_request" => from_slice(content).map(Self::Complete),
            "inspect_request" => from_slice(content).map(Self::Inspect),
            "is_complete_request" => from_slice(content).map(Self::IsComplete),
            "history_request" => from_slice(content).map(Self::History),
            "comm_info_request" => Ok(Self::CommInfo),
            "comm_open" => from_slice(content).map(Self::CommOpen),
            "interrupt_request" => Ok(Self::Interrupt),
            "shutdown_request" => from_slice(content).map(Self::Shutdown),
            "input_reply" => from_slice(content).map(Self::InputReply),
            _ => Ok(Self::Unknown),
        };
        parsed.unwrap_or_else(|error| Self::Malformed(error.to_string()))
    }
}

/// `execute_request`: run a cell.
#[derive(Deserialize)]
pub struct ExecuteRequest {
    pub code: String,
    /// Whether to broadcast nothing, and keep no history.
    #[serde(default)]
    pub silent: bool,
    store_history: Option<bool>,
    allow_stdin: Option<bool>,
    stop_on_error: Option<bool>,
    /// Expressions by name, to evaluate after the code.
    pub user_expressions: Option<BTreeMap<String, String>>,
}

impl ExecuteRequest {
    /// Whether the cell gets a number, and a place in the history.
    pub fn stores_history(&self) -> bool {
        !self.silent && self.store_history.unwrap_or(true)
    }

    /// Whether the client answers an `input_request`.
    pub fn allows_stdin(&self) -> bool {
        self.allow_stdin.unwrap_or(true)
    }

    /// Whether an error aborts the cells that are waiting.
    pub fn stops_on_error(&self) -> bool {
        !self.silent && self.stop_on_error.unwrap_or(true)
    }
}

/// `complete_request` or `inspect_request`: a question about one place in some code.
#[derive(Deserialize)]
pub struct CursorRequest {
    pub code: String,
    /// In code points.
    cursor_pos: Option<usize>,
}

impl CursorRequest {
    /// The cursor's position in bytes.
    pub fn cursor(&self) -> usize {
        let mut starts = self.code.char_indices().map(|(at, _)| at);
        let start = self.cursor_pos.and_then(|position| starts.nth(position));
        start.unwrap_or(self.code.len())
    }
}

/// `is_complete_request`: whether a console should run this code yet.
#[derive(Deserialize)]
pub struct IsCompleteRequest {
    pub code: String,
}

/// `history_request`: earlier cells.
#[derive(Deserialize)]
pub struct HistoryRequest {
    pub hist_access_type: HistoryAccess,
    /// Whether to give each cell's result too.
    pub output: Option<bool>,
    /// For `range`: 0 is this session, and a negative number counts back from it.
    pub session: Option<i64>,
    /// For `range`: the first cell's number, and the one after the last.
    pub start: Option<u64>,
    pub stop: Option<u64>,
    /// For `tail` and `search`: how many cells.
    pub n: Option<usize>,
    /// For `search`: text with `*` and `?` as wildcards.
    pub pattern: Option<String>,
    /// For `search`: whether to give repeated code once.
    pub unique: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HistoryAccess {
    Range,
    Tail,
    Search,
}

/// `comm_open`: a front end's extension wants a channel of its own.
#[derive(Deserialize)]
pub struct CommOpen {
    pub comm_id: String,
}

/// `shutdown_request`.
#[derive(Deserialize)]
pub struct ShutdownRequest {
    /// Whether the client will start the kernel again.
    #[serde(default)]
    pub restart: bool,
}

/// `input_reply`: the line that the user typed.
#[derive(Deserialize)]
pub struct InputReply {
    pub value: String,
}
