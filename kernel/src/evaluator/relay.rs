//! Carries what the worker prints and shows to the front end, in order and while the cell runs.

use super::evcxr::{Piece, Printed, WORKER_ANSWER};
use super::interrupts::Interrupts;
use crate::protocol::{Bundle, Outputs, Stream};
use crate::{lock, os};
use anyhow::{Context, Result};
use cuprite_doctor::Usage;
use cuprite_doctor::wire::{DESCRIPTORS_VARIABLE, Event, Numbered, Order, Outcome, Reply, Task};
use std::fs::File;
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const BATCH_TIME: Duration = Duration::from_millis(50);

/// The socket and the two pipes. Every child inherits the far ends, which outlive each worker.
pub struct Channels {
    socket: File,
    pipes: [File; 2],
    far: [File; 3],
    /// The descriptors of the far ends.
    descriptors: Vec<String>,
}

impl Channels {
    pub fn new() -> Result<Self> {
        let (socket, far_socket) = os::socket_pair()?;
        let (stdout, far_stdout) = os::pipe()?;
        let (stderr, far_stderr) = os::pipe()?;
        let far = [far_socket, far_stdout, far_stderr];
        let mut descriptors = Vec::new();
        for file in &far {
            descriptors.push(os::share_with_children(file)?.to_string());
        }
        Ok(Self {
            socket,
            pipes: [stdout, stderr],
            far,
            descriptors,
        })
    }

    pub fn variable(&self) -> (&'static str, String) {
        (DESCRIPTORS_VARIABLE, self.descriptors.join(" "))
    }
}

/// In a child of the kernel, the pipe to the notebook's stderr.
pub fn inherited_stderr() -> Result<File> {
    let number = std::env::var(DESCRIPTORS_VARIABLE)?
        .rsplit(' ')
        .next()
        .context("no descriptors are named")?
        .parse()?;
    Ok(os::inherited_file(number)?)
}

pub struct Relay {
    channels: Channels,
    outputs: Arc<Outputs>,
    interrupts: Arc<Interrupts>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    printed: [Printed; 2],
    /// What the worker is to do when it is next woken.
    task: Task,
    report: Report,
    /// The parts of the result so far, once the cell's last expression is being shown.
    result: Option<Bundle>,
    usage: Usage,
}

/// What the worker did with one task.
#[derive(Default)]
pub struct Report {
    /// Whether it lived to ask for the task.
    pub was_ready: bool,
    pub outcome: Option<Outcome>,
    /// The end of its stderr, which may say why it died.
    pub stderr_tail: String,
}

impl Relay {
    pub fn start(
        channels: Channels,
        outputs: Arc<Outputs>,
        interrupts: Arc<Interrupts>,
    ) -> Arc<Self> {
        let relay = Arc::new(Self {
            channels,
            outputs,
            interrupts,
            state: Mutex::default(),
        });
        let listener = Arc::clone(&relay);
        std::thread::spawn(move || listener.listen());
        relay
    }

    /// The pipe to one of the notebook's streams.
    pub fn pipe(&self, stream: Stream) -> &File {
        &self.channels.far[1 + stream as usize]
    }

    pub fn usage(&self) -> Usage {
        lock(&self.state).usage.clone()
    }

    pub fn forget_usage(&self) {
        lock(&self.state).usage = Usage::default();
    }

    pub fn order(&self, task: Task) {
        let mut state = lock(&self.state);
        state.task = task;
        state.report = Report::default();
    }

    /// Sends on all that has been printed.
    pub fn flush(&self) {
        self.drain(&mut lock(&self.state), true);
    }

    /// Sends on all that has been printed, and says what the worker did.
    pub fn finish(&self) -> Report {
        self.interrupts.stop_running();
        let mut state = lock(&self.state);
        self.drain(&mut state, true);
        if let Some(result) = state.result.take().filter(|result| !result.is_empty()) {
            self.outputs.display(with_text(result), true);
        }
        state.task = Task::Nothing;
        std::mem::take(&mut state.report)
    }

    fn listen(&self) {
        let Channels { socket, pipes, .. } = &self.channels;
        let (mut unread, mut flushed) = (Vec::new(), Instant::now());
        loop {
            os::wait_for_input(&[socket, &pipes[0], &pipes[1]], BATCH_TIME);
            self.drain(&mut lock(&self.state), false);
            let fresh = os::read_available(socket);
            unread.extend(&fresh);
            if fresh.contains(&b'\n') {
                let lines: Vec<u8> = unread
                    .drain(..=unread.iter().rposition(|&byte| byte == b'\n').unwrap_or(0))
                    .collect();
                for Numbered(number, event) in lines
                    .split(|&byte| byte == b'\n')
                    .filter_map(|line| serde_json::from_slice(line).ok())
                {
                    let reply = Numbered(number, self.answer(event, (number >> 32) as u32));
                    let _ = (&*socket)
                        .write_all(format!("\n{}\n", serde_json::json!(reply)).as_bytes());
                }
            }
            if flushed.elapsed() >= BATCH_TIME {
                self.outputs.flush();
                flushed = Instant::now();
            }
        }
    }

    fn answer(&self, event: Event, worker: u32) -> Reply {
        let mut state = lock(&self.state);
        self.drain(&mut state, !matches!(event, Event::Usage(_)));
        match event {
            Event::Ready => {
                state.report.was_ready = true;
                self.interrupts.set_worker(worker);
                let mut task = std::mem::take(&mut state.task);
                if matches!(task, Task::Run(_)) && !self.interrupts.start_running(worker) {
                    task = Task::Nothing;
                }
                let answer = WORKER_ANSWER.into();
                return Reply::Order(Order { task, answer });
            }
            Event::ResultFollows => state.result = Some(Bundle::new()),
            Event::Display(bundle) => self.outputs.display(bundle, state.result.take().is_some()),
            Event::Live { id, is_new, bundle } => self.outputs.display_live(&id, is_new, bundle),
            Event::Input { prompt, password } => {
                drop(state);
                return Reply::Line(
                    self.outputs
                        .input(&prompt, password, &|| !self.interrupts.is_requested()),
                );
            }
            Event::Usage(usage) => state.usage = usage,
            Event::Finished(outcome) => {
                self.interrupts.stop_running();
                state.report.outcome = Some(*outcome);
            }
        }
        Reply::Continue
    }

    /// Reads what is in the pipes now. With `to_the_end`, nothing is held back in the hope of more.
    fn drain(&self, state: &mut State, to_the_end: bool) {
        for stream in [Stream::Stdout, Stream::Stderr] {
            for piece in state.printed[stream as usize].take(
                &os::read_available(&self.channels.pipes[stream as usize]),
                to_the_end,
            ) {
                match (piece, &mut state.result) {
                    (Piece::Text(text), _) => {
                        self.outputs.write(stream, &text);
                        if stream == Stream::Stderr {
                            let tail = &mut state.report.stderr_tail;
                            *tail += &text;
                            tail.drain(..tail.floor_char_boundary(tail.len().saturating_sub(500)));
                        }
                    }
                    // A value may show itself in several forms.
                    (Piece::Content(mime, content), Some(result))
                        if result.iter().all(|(known, _)| *known != mime) =>
                    {
                        result.push((mime, content))
                    }
                    (Piece::Content(mime, content), result) => {
                        result
                            .take()
                            .into_iter()
                            .for_each(|first| self.outputs.display(with_text(first), true));
                        self.outputs
                            .display(with_text(vec![(mime, content)]), false);
                    }
                }
            }
        }
    }
}

/// Every output has a plain-text form.
fn with_text(mut bundle: Bundle) -> Bundle {
    if bundle.iter().all(|(mime, _)| mime != "text/plain") {
        bundle.push(("text/plain".into(), format!("<{}>", bundle[0].0)));
    }
    bundle
}
