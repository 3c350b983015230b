//! The five sockets, and the answer to each request.

use super::connection::Connection;
use super::history::History;
use super::message::{Execute, Message, PROTOCOL_VERSION, Parent, Request, Signer};
use super::outputs::{self, Outputs};
use super::{Completeness, Control, Language};
use anyhow::Result;
use serde_json::{Value, json};
use std::collections::VecDeque;
use std::sync::Arc;

pub struct Server {
    shell: Channel,
    control: Channel,
}

/// A socket that takes requests.
struct Channel {
    socket: zmq::Socket,
    signer: Arc<Signer>,
    outputs: Arc<Outputs>,
}

impl Server {
    pub fn bind(connection_file: &std::path::Path) -> Result<Self> {
        let (connection, context) = (Connection::read(connection_file)?, zmq::Context::new());
        let signer = Arc::new(Signer::new(&connection.key));
        let bind = |kind, port| connection.bind(&context, kind, port);

        let (iopub, inlet, outlet) = (
            bind(zmq::XPUB, connection.iopub_port)?,
            context.socket(zmq::PUSH)?,
            context.socket(zmq::PULL)?,
        );
        iopub.set_xpub_verbose(true)?;
        outlet.bind("inproc://iopub")?;
        inlet.connect("inproc://iopub")?;
        let welcomer = Arc::clone(&signer);
        std::thread::spawn(move || publish(&iopub, &outlet, &welcomer));
        let heartbeat = bind(zmq::ROUTER, connection.hb_port)?;
        std::thread::spawn(move || {
            loop {
                let _ = heartbeat
                    .recv_multipart(0)
                    .and_then(|frames| heartbeat.send_multipart(frames, 0));
            }
        });

        let outputs = Arc::new(Outputs::new(
            Arc::clone(&signer),
            inlet,
            bind(zmq::ROUTER, connection.stdin_port)?,
        ));
        outputs.publish(
            &Parent::default(),
            "status",
            &json!({"execution_state": "starting"}),
        );
        let channel = |port| {
            anyhow::Ok(Channel {
                socket: bind(zmq::ROUTER, port)?,
                signer: Arc::clone(&signer),
                outputs: Arc::clone(&outputs),
            })
        };
        Ok(Self {
            shell: channel(connection.shell_port)?,
            control: channel(connection.control_port)?,
        })
    }

    pub fn outputs(&self) -> Arc<Outputs> {
        Arc::clone(&self.shell.outputs)
    }

    pub fn serve(self, language: impl Language, control: Arc<impl Control>) -> ! {
        let (channel, controller) = (self.control, Arc::clone(&control));
        std::thread::spawn(move || {
            loop {
                channel
                    .receive()
                    .inspect(|message| channel.answer(message, &*controller, || None));
            }
        });
        let mut shell = Shell {
            channel: &self.shell,
            language,
            count: 0,
            history: History::default(),
            aborted: VecDeque::new(),
        };
        loop {
            let is_aborted = !shell.aborted.is_empty();
            if let Some(message) = shell.aborted.pop_front().or_else(|| self.shell.receive()) {
                self.shell
                    .answer(&message, &*control, || shell.answer(&message, is_aborted));
            }
        }
    }
}

/// Forwards outputs, and greets each new subscriber so that it knows that it will miss none.
fn publish(iopub: &zmq::Socket, outlet: &zmq::Socket, signer: &Signer) {
    loop {
        let _ = zmq::poll(
            &mut [
                iopub.as_poll_item(zmq::POLLIN),
                outlet.as_poll_item(zmq::POLLIN),
            ],
            -1,
        );
        if let Ok([1, topic @ ..]) = iopub.recv_bytes(zmq::DONTWAIT).as_deref() {
            let content = json!({"subscription": String::from_utf8_lossy(topic)});
            let _ = iopub.send_multipart(
                signer.frames(
                    &[topic.into()],
                    &Parent::default(),
                    "iopub_welcome",
                    &content,
                ),
                0,
            );
        }
        let _ = outlet
            .recv_multipart(zmq::DONTWAIT)
            .and_then(|frames| iopub.send_multipart(frames, 0));
    }
}

impl Channel {
    fn receive(&self) -> Option<Message> {
        self.signer.receive(&self.socket)
    }

    /// Answers what either channel may be asked, and leaves the rest to `other`.
    fn answer(
        &self,
        message: &Message,
        control: &impl Control,
        other: impl FnOnce() -> Option<Value>,
    ) {
        let Message {
            parent,
            kind,
            request,
        } = message;
        self.outputs
            .publish(parent, "status", &json!({"execution_state": "busy"}));
        let content = match request {
            Request::KernelInfo {} => {
                let mut info = control.info();
                info["protocol_version"] = PROTOCOL_VERSION.into();
                Some(info)
            }
            Request::Interrupt {} => {
                control.interrupt();
                Some(json!({}))
            }
            Request::Shutdown { restart } => Some(json!({"restart": restart})),
            _ => other(),
        };
        if let Some(mut content) = content {
            content["status"] = content.get("status").cloned().unwrap_or("ok".into());
            let _ = self.socket.send_multipart(
                self.signer.frames(
                    &parent.identities,
                    parent,
                    &kind.replace("_request", "_reply"),
                    &content,
                ),
                0,
            );
        }
        self.outputs
            .publish(parent, "status", &json!({"execution_state": "idle"}));
        if matches!(request, Request::Shutdown { .. }) {
            // ZeroMQ sends from a thread of its own.
            std::thread::sleep(std::time::Duration::from_millis(50));
            control.shut_down();
        }
    }
}

struct Shell<'a, L> {
    channel: &'a Channel,
    language: L,
    count: u64,
    history: History,
    /// Requests that were waiting when a cell failed.
    aborted: VecDeque<Message>,
}

impl<L: Language> Shell<'_, L> {
    fn answer(&mut self, message: &Message, is_aborted: bool) -> Option<Value> {
        // The protocol counts code points.
        let byte = |code: &str, cursor: Option<usize>| {
            cursor
                .and_then(|cursor| code.char_indices().nth(cursor))
                .map_or(code.len(), |(at, _)| at)
        };
        Some(match &message.request {
            Request::Execute(_) if is_aborted => {
                json!({"status": "aborted", "execution_count": self.count})
            }
            Request::Execute(request) => self.execute(&message.parent, request),
            Request::Complete { code, cursor_pos } => {
                let cursor = byte(code, *cursor_pos);
                let found = self.language.complete(code, cursor);
                let [start, end] = if found.matches.is_empty() {
                    [cursor; 2]
                } else {
                    [found.replaces.start, found.replaces.end]
                }
                .map(|at| code[..code.floor_char_boundary(at)].chars().count());
                let kinds: Vec<Value> = found
                    .matches
                    .iter()
                    .map(|super::Completion { text, kind }| json!({"start": start, "end": end, "text": text, "type": kind}))
                    .collect();
                let matches: Vec<&String> = found.matches.iter().map(|found| &found.text).collect();
                json!({"matches": matches, "cursor_start": start, "cursor_end": end, "metadata": {"_jupyter_types_experimental": kinds}})
            }
            Request::Inspect { code, cursor_pos } => {
                let found = self.language.inspect(code, byte(code, *cursor_pos));
                json!({"found": found.is_some(), "data": outputs::data(found.unwrap_or_default()), "metadata": {}})
            }
            Request::IsComplete { code } => match self.language.is_complete(code) {
                Completeness::Incomplete => json!({"status": "incomplete", "indent": "    "}),
                status => json!({"status": status}),
            },
            Request::History(query) => json!({"history": self.history.answer(query)}),
            Request::CommInfo {} => json!({"comms": {}}),
            Request::CommOpen { comm_id } => {
                self.channel.outputs.publish(
                    &message.parent,
                    "comm_close",
                    &json!({"comm_id": comm_id, "data": {}}),
                );
                return None;
            }
            _ => return None,
        })
    }

    fn execute(&mut self, parent: &Parent, request: &Execute) -> Value {
        let (outputs, is_stored) = (
            &self.channel.outputs,
            !request.silent && request.store_history != Some(false),
        );
        self.count += u64::from(is_stored);
        if !request.silent {
            outputs.publish(
                parent,
                "execute_input",
                &json!({"code": request.code, "execution_count": self.count}),
            );
        }
        outputs.begin_cell(
            parent,
            self.count,
            request.silent,
            request.allow_stdin != Some(false),
        );
        let outcome = self.language.execute(&request.code, self.count);
        let result = outputs.end_cell();
        if is_stored {
            self.history
                .0
                .push((self.count, request.code.clone(), result));
        }
        let Err(exception) = outcome else {
            let unsupported = json!({"status": "error", "ename": "Unsupported", "evalue": "user expressions are not evaluated", "traceback": []});
            let expressions: Value = request
                .user_expressions
                .iter()
                .flatten()
                .map(|(name, _)| (name.clone(), unsupported.clone()))
                .collect();
            return json!({"execution_count": self.count, "payload": [], "user_expressions": expressions});
        };
        let mut content = json!({"ename": exception.name, "evalue": exception.message, "traceback": exception.traceback});
        if !request.silent {
            outputs.publish(parent, "error", &content);
        }
        // The queue is taken before the reply goes out, so that what is sent in answer to the reply does run.
        while !request.silent
            && request.stop_on_error != Some(false)
            && self.channel.socket.poll(zmq::POLLIN, 30) == Ok(1)
        {
            self.aborted.extend(self.channel.receive());
        }
        (content["status"], content["execution_count"]) = ("error".into(), self.count.into());
        content
    }
}
