//! The content of each message that goes to all clients, under the specification's names.

use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeMap;

/// The most of an error's message, and of each entry of its traceback. More stalls a browser.
const ERROR_TEXT_LIMIT: usize = 64 << 10;

/// Content by MIME type.
pub type Bundle = Vec<(String, String)>;

/// A message on the IOPub channel.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Broadcast<'a> {
    /// Comes before and after the handling of every request.
    Status { execution_state: ExecutionState },
    /// The code that is about to run.
    ExecuteInput { code: &'a str, execution_count: u64 },
    /// Printed text.
    Stream { name: Stream, text: &'a str },
    /// A rich output.
    DisplayData(&'a DisplayData),
    /// A rich output that can be updated.
    LiveData(LiveData<'a>),
    /// New content for such an output.
    UpdateDisplayData(LiveData<'a>),
    /// The value of a cell.
    ExecuteResult {
        execution_count: u64,
        #[serde(flatten)]
        value: &'a DisplayData,
    },
    /// Why a cell failed.
    Error(&'a Exception),
    /// Refuses a `comm_open`.
    CommClose { comm_id: &'a str, data: Empty },
    /// Tells a new subscriber that it will miss nothing from now on.
    IopubWelcome { subscription: &'a str },
}

impl Broadcast<'_> {
    pub fn msg_type(&self) -> &'static str {
        match self {
            Self::Status { .. } => "status",
            Self::ExecuteInput { .. } => "execute_input",
            Self::Stream { .. } => "stream",
            Self::DisplayData(_) | Self::LiveData(_) => "display_data",
            Self::UpdateDisplayData(_) => "update_display_data",
            Self::ExecuteResult { .. } => "execute_result",
            Self::Error(_) => "error",
            Self::CommClose { .. } => "comm_close",
            Self::IopubWelcome { .. } => "iopub_welcome",
        }
    }
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ExecutionState {
    Starting,
    Busy,
    Idle,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stream {
    Stdout,
    Stderr,
}

/// A dictionary with no entries.
#[derive(Serialize)]
pub struct Empty {}

/// One value, in each form that a front end may show.
#[derive(Serialize)]
pub struct DisplayData {
    pub data: MimeBundle,
    pub metadata: Empty,
}

/// A value with the name of the output that shows it.
#[derive(Serialize)]
pub struct LiveData<'a> {
    #[serde(flatten)]
    pub value: DisplayData,
    pub transient: Transient<'a>,
}

/// What a notebook does not save of an output.
#[derive(Serialize)]
pub struct Transient<'a> {
    pub display_id: &'a str,
}

impl From<Bundle> for DisplayData {
    fn from(bundle: Bundle) -> Self {
        Self {
            data: bundle.into(),
            metadata: Empty {},
        }
    }
}

/// A bundle as Jupyter carries it: JSON types as values, and the rest as text.
#[derive(Serialize)]
pub struct MimeBundle(BTreeMap<String, Value>);

impl MimeBundle {
    pub fn plain_text(&self) -> Option<&str> {
        self.0.get("text/plain")?.as_str()
    }
}

impl From<Bundle> for MimeBundle {
    fn from(bundle: Bundle) -> Self {
        let mut forms = BTreeMap::new();
        for (mime, content) in bundle {
            let value = if mime.ends_with("json") {
                serde_json::from_str(&content).unwrap_or(Value::String(content))
            } else {
                Value::String(content)
            };
            forms.insert(mime, value);
        }
        Self(forms)
    }
}

/// Why a cell or a request failed.
#[derive(Debug, Serialize)]
pub struct Exception {
    #[serde(rename = "ename")]
    pub name: String,
    #[serde(rename = "evalue")]
    pub message: String,
    /// What front ends show, with ANSI colours.
    pub traceback: Vec<String>,
}

impl Exception {
    pub fn new(name: &str, message: impl Into<String>) -> Self {
        let message = message.into();
        Self {
            traceback: vec![format!("\x1b[1;31m{name}\x1b[0m: {message}")],
            name: name.into(),
            message,
        }
    }

    /// Cuts what is too long to send. The entries that say where it happened stay.
    pub(super) fn capped(mut self) -> Self {
        for text in self.traceback.iter_mut().chain([&mut self.message]) {
            if text.len() > ERROR_TEXT_LIMIT {
                text.truncate(text.floor_char_boundary(ERROR_TEXT_LIMIT));
                *text += "\n... (cut at 64 KiB)";
            }
        }
        self
    }
}
