//! What a running cell sends to front ends: batched and capped outputs, and requests for input.

use super::Bundle;
use super::message::{Message, Parent, Request, Signer};
use crate::lock;
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};

/// The most that one cell may send.
const TEXT_LIMIT: usize = 4 << 20;
const MESSAGE_LIMIT: usize = 5000;
const DISPLAY_BYTES_LIMIT: usize = 128 << 20;

#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stream {
    Stdout,
    Stderr,
}

pub struct Outputs {
    signer: Arc<Signer>,
    /// Leads to the thread that owns the iopub socket.
    iopub: Mutex<zmq::Socket>,
    stdin: Mutex<zmq::Socket>,
    cell: Mutex<Cell>,
}

/// The latest cell. What its threads print after it ends still goes to it.
#[derive(Default)]
struct Cell {
    parent: Parent,
    count: u64,
    is_silent: bool,
    allows_input: bool,
    /// Text that has not been sent, in order.
    batch: Vec<(Stream, String)>,
    text_bytes: usize,
    displays: usize,
    display_bytes: usize,
    result: Option<String>,
}

impl Outputs {
    pub(super) fn new(signer: Arc<Signer>, iopub: zmq::Socket, stdin: zmq::Socket) -> Self {
        Self {
            signer,
            iopub: Mutex::new(iopub),
            stdin: Mutex::new(stdin),
            cell: Mutex::default(),
        }
    }

    pub(super) fn publish(&self, parent: &Parent, kind: &str, content: &Value) {
        let _ = lock(&self.iopub)
            .send_multipart(self.signer.frames(&[kind.into()], parent, kind, content), 0);
    }

    pub(super) fn begin_cell(
        &self,
        parent: &Parent,
        count: u64,
        is_silent: bool,
        allows_input: bool,
    ) {
        self.flush();
        *lock(&self.cell) = Cell {
            parent: parent.clone(),
            count,
            is_silent,
            allows_input,
            ..Cell::default()
        };
    }

    /// Returns the text of the cell's result.
    pub(super) fn end_cell(&self) -> Option<String> {
        self.flush();
        let mut cell = lock(&self.cell);
        cell.allows_input = false;
        cell.result.take()
    }

    /// Queues text until the next `flush` or display.
    pub fn write(&self, stream: Stream, text: &str) {
        let mut cell = lock(&self.cell);
        let Some(room) = TEXT_LIMIT
            .checked_sub(cell.text_bytes)
            .filter(|_| !text.is_empty())
        else {
            return;
        };
        cell.text_bytes += text.len();
        cell.queue(stream, &text[..text.floor_char_boundary(room)]);
        if text.len() > room {
            cell.queue(
                Stream::Stderr,
                "\n[Output is cut here: a cell shows at most 4 MiB of text. The cell runs on.]\n",
            );
        }
    }

    /// A line from the kernel itself, which no cap hides.
    pub fn note(&self, text: &str) {
        lock(&self.cell).queue(Stream::Stderr, &format!("{text}\n"));
    }

    pub fn flush(&self) {
        self.flush_cell(&mut lock(&self.cell));
    }

    fn flush_cell(&self, cell: &mut Cell) {
        for (name, text) in cell.batch.drain(..).filter(|_| !cell.is_silent) {
            self.publish(&cell.parent, "stream", &json!({"name": name, "text": text}));
        }
    }

    pub fn display(&self, bundle: Bundle, is_result: bool) {
        let mut cell = lock(&self.cell);
        let is_over =
            |cell: &Cell| cell.displays > MESSAGE_LIMIT || cell.display_bytes > DISPLAY_BYTES_LIMIT;
        if !is_result {
            let was_over = is_over(&cell);
            cell.displays += 1;
            cell.display_bytes += bundle
                .iter()
                .map(|(_, content)| content.len())
                .sum::<usize>();
            if is_over(&cell) && !was_over {
                cell.queue(
                    Stream::Stderr,
                    "[Displays are cut here: a cell shows at most 5,000, or 128 MiB. The cell runs on.]\n",
                );
            }
        }
        if cell.is_silent || is_over(&cell) && !is_result {
            return;
        }
        self.flush_cell(&mut cell);
        let mut content = json!({"data": data(bundle), "metadata": {}});
        if is_result {
            content["execution_count"] = cell.count.into();
            cell.result = content["data"]["text/plain"]
                .as_str()
                .map(|text| text.chars().take(10_000).collect());
        }
        self.publish(
            &cell.parent,
            if is_result {
                "execute_result"
            } else {
                "display_data"
            },
            &content,
        );
    }

    /// Asks the front end for a line, and waits while `keep_waiting` holds.
    pub fn input(
        &self,
        prompt: &str,
        password: bool,
        keep_waiting: &dyn Fn() -> bool,
    ) -> Result<String, String> {
        self.flush();
        let parent = Some(lock(&self.cell))
            .filter(|cell| cell.allows_input)
            .ok_or("this front end takes no input")?
            .parent
            .clone();
        let socket = lock(&self.stdin);
        // An answer to a question that was interrupted is not this one's.
        while socket.recv_multipart(zmq::DONTWAIT).is_ok() {}
        let frames = self.signer.frames(
            &parent.identities,
            &parent,
            "input_request",
            &json!({"prompt": prompt, "password": password}),
        );
        socket
            .send_multipart(frames, 0)
            .map_err(|error| error.to_string())?;
        while keep_waiting() {
            if let Some(Message {
                request: Request::InputReply { value },
                ..
            }) = (socket.poll(zmq::POLLIN, 50) == Ok(1))
                .then(|| self.signer.receive(&socket))
                .flatten()
            {
                return Ok(value);
            }
        }
        Err("interrupted".into())
    }
}

impl Cell {
    fn queue(&mut self, stream: Stream, text: &str) {
        // Streams that alternate quickly are grouped, or each line would be a message.
        let looks_back = if self.batch.len() < 8 { 1 } else { 2 };
        match self
            .batch
            .iter_mut()
            .rev()
            .take(looks_back)
            .find(|(last, _)| *last == stream)
        {
            Some((_, batch)) => *batch += text,
            None => self.batch.push((stream, text.into())),
        }
    }
}

/// A bundle as Jupyter carries it: JSON types as values, and the rest as text.
pub(super) fn data(bundle: Bundle) -> Value {
    let entry = |(mime, content): (String, String)| {
        let parsed: Option<Value> = mime
            .ends_with("json")
            .then(|| serde_json::from_str(&content).ok())
            .flatten();
        (mime, parsed.unwrap_or_else(|| content.into()))
    };
    bundle.into_iter().map(entry).collect()
}
