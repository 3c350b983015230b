//! What a running cell sends to front ends: batched and capped outputs, and requests for input.

use super::broadcasts::{
    Broadcast, Bundle, DisplayData, ExecutionState, LiveData, Stream, Transient,
};
use super::replies::InputRequest;
use super::requests::{ExecuteRequest, Request};
use super::wire::{Parent, Signer};
use crate::lock;
use std::sync::{Arc, Mutex};

/// The most that one cell may send. More stalls a browser.
const TEXT_LIMIT: usize = 4 << 20;
const DISPLAY_LIMIT: usize = 5000;
const DISPLAY_BYTES_LIMIT: usize = 128 << 20;
const TEXT_NOTICE: &str =
    "\n[Output is cut here: a cell shows at most 4 MiB of text. The cell runs on.]\n";
const DISPLAY_NOTICE: &str =
    "[Displays are cut here: a cell shows at most 5,000, or 128 MiB. The cell runs on.]\n";

/// How often the streams may alternate in one batch. After that each line would be a message, so
/// each stream's text is grouped.
const MOST_ALTERNATIONS: usize = 8;
/// How many milliseconds a wait for input goes without looking for an interrupt.
const INPUT_POLL: i64 = 50;

pub struct Outputs {
    signer: Arc<Signer>,
    /// Leads to the thread that owns the IOPub socket.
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
    /// Whether the result is of a user expression, and so goes only into the reply.
    is_expression: bool,
    /// Text that has not been sent, in order.
    batch: Vec<(Stream, String)>,
    text_bytes: usize,
    displays: usize,
    display_bytes: usize,
    result: Option<DisplayData>,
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

    pub(super) fn status(&self, parent: &Parent, execution_state: ExecutionState) {
        self.publish(parent, &Broadcast::Status { execution_state });
    }

    pub(super) fn publish(&self, parent: &Parent, content: &Broadcast) {
        let msg_type = content.msg_type();
        let topic = [msg_type.into()];
        let frames = self.signer.frames(&topic, parent, msg_type, content);
        let _ = lock(&self.iopub).send_multipart(frames, 0);
    }

    pub(super) fn begin_cell(&self, parent: &Parent, count: u64, request: &ExecuteRequest) {
        self.flush();
        *lock(&self.cell) = Cell {
            parent: parent.clone(),
            count,
            is_silent: request.silent,
            allows_input: request.allows_stdin(),
            ..Cell::default()
        };
    }

    /// Goes on with the latest cell, for one of its request's user expressions.
    pub(super) fn begin_expression(&self) {
        lock(&self.cell).is_expression = true;
    }

    /// Returns the result of the cell or the expression.
    pub(super) fn end_cell(&self) -> Option<DisplayData> {
        self.flush();
        let mut cell = lock(&self.cell);
        cell.allows_input = false;
        cell.result.take()
    }

    /// Queues text until the next `flush` or display.
    pub fn write(&self, stream: Stream, text: &str) {
        let mut cell = lock(&self.cell);
        if text.is_empty() || cell.text_bytes > TEXT_LIMIT {
            return;
        }
        let room = TEXT_LIMIT - cell.text_bytes;
        cell.text_bytes += text.len();
        cell.queue(stream, &text[..text.floor_char_boundary(room)]);
        if text.len() > room {
            cell.queue(Stream::Stderr, TEXT_NOTICE);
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
        for (name, text) in cell.batch.drain(..) {
            if !cell.is_silent {
                self.publish(&cell.parent, &Broadcast::Stream { name, text: &text });
            }
        }
    }

    pub fn display(&self, bundle: Bundle, is_result: bool) {
        let mut cell = lock(&self.cell);
        if is_result {
            self.show_result(&mut cell, bundle.into());
        } else if cell.count_display(&bundle) && !cell.is_silent {
            self.flush_cell(&mut cell);
            self.publish(&cell.parent, &Broadcast::DisplayData(&bundle.into()));
        }
    }

    /// An update takes no more room in the notebook, so it does not count towards the cell's limits.
    pub fn display_live(&self, display_id: &str, is_new: bool, bundle: Bundle) {
        let mut cell = lock(&self.cell);
        if (!is_new || cell.count_display(&bundle)) && !cell.is_silent {
            self.flush_cell(&mut cell);
            let content = LiveData {
                value: bundle.into(),
                transient: Transient { display_id },
            };
            let message = if is_new {
                Broadcast::LiveData(content)
            } else {
                Broadcast::UpdateDisplayData(content)
            };
            self.publish(&cell.parent, &message);
        }
    }

    fn show_result(&self, cell: &mut Cell, value: DisplayData) {
        if !cell.is_silent && !cell.is_expression {
            self.flush_cell(cell);
            let result = Broadcast::ExecuteResult {
                execution_count: cell.count,
                value: &value,
            };
            self.publish(&cell.parent, &result);
        }
        cell.result = Some(value);
    }

    /// Asks the front end for a line, and waits while `keep_waiting` holds.
    pub fn input(
        &self,
        prompt: &str,
        password: bool,
        keep_waiting: &dyn Fn() -> bool,
    ) -> Result<String, String> {
        self.flush();
        let parent = self.asker().ok_or("this front end takes no input")?;
        let socket = lock(&self.stdin);
        // An answer to a question that was interrupted is not this one's.
        while socket.recv_multipart(zmq::DONTWAIT).is_ok() {}
        let route = &parent.identities;
        let request = InputRequest { prompt, password };
        let frames = self
            .signer
            .frames(route, &parent, "input_request", &request);
        socket
            .send_multipart(frames, 0)
            .map_err(|error| error.to_string())?;
        while keep_waiting() {
            if socket.poll(zmq::POLLIN, INPUT_POLL) == Ok(1)
                && let Some(message) = self.signer.receive(&socket)
                && let Request::InputReply(reply) = message.request
            {
                return Ok(reply.value);
            }
        }
        Err("interrupted".into())
    }

    /// The request whose client can be asked for input now.
    fn asker(&self) -> Option<Parent> {
        let cell = lock(&self.cell);
        cell.allows_input.then(|| cell.parent.clone())
    }
}

impl Cell {
    fn queue(&mut self, stream: Stream, text: &str) {
        let is_grouping = self.batch.len() >= MOST_ALTERNATIONS;
        let reach = if is_grouping { 2 } else { 1 };
        let mut latest = self.batch.iter_mut().rev().take(reach);
        match latest.find(|(other, _)| *other == stream) {
            Some((_, queued)) => *queued += text,
            None => self.batch.push((stream, text.into())),
        }
    }

    /// Counts a display against the limits, and returns whether it is within them.
    fn count_display(&mut self, bundle: &Bundle) -> bool {
        if !self.is_within_limits() {
            return false;
        }
        self.displays += 1;
        for (_, content) in bundle {
            self.display_bytes += content.len();
        }
        if !self.is_within_limits() {
            self.queue(Stream::Stderr, DISPLAY_NOTICE);
        }
        self.is_within_limits()
    }

    fn is_within_limits(&self) -> bool {
        self.displays <= DISPLAY_LIMIT && self.display_bytes <= DISPLAY_BYTES_LIMIT
    }
}
