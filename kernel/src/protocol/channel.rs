//! A socket that takes requests, and what the shell and control channels do alike.

use super::broadcasts::{Empty, Exception, ExecutionState};
use super::language::Control;
use super::outputs::Outputs;
use super::replies::{KernelInfoReply, Reply, ShutdownReply};
use super::requests::Request;
use super::wire::{Message, PROTOCOL_VERSION, Signer};
use serde::Serialize;
use std::sync::Arc;
use std::time::Duration;

/// ZeroMQ sends from a thread of its own, which needs a moment for the last messages.
const TIME_TO_SEND: Duration = Duration::from_millis(50);

pub struct Channel {
    pub socket: zmq::Socket,
    pub signer: Arc<Signer>,
    pub outputs: Arc<Outputs>,
}

impl Channel {
    pub fn receive(&self) -> Option<Message> {
        self.signer.receive(&self.socket)
    }

    /// Answers what either channel may be asked, and leaves the rest to `other`. Every message,
    /// even of an unknown type, is handled between a busy and an idle status.
    pub fn handle(&self, message: &Message, control: &impl Control, other: impl FnOnce()) {
        self.outputs.status(&message.parent, ExecutionState::Busy);
        match &message.request {
            Request::KernelInfo => {
                let reply = KernelInfoReply {
                    protocol_version: PROTOCOL_VERSION,
                    info: control.info(),
                };
                self.reply(message, &Reply::Ok(reply));
            }
            Request::Interrupt => {
                control.interrupt();
                self.reply(message, &Reply::Ok(Empty {}));
            }
            Request::Shutdown(request) => {
                let restart = request.restart;
                self.reply(message, &Reply::Ok(ShutdownReply { restart }));
            }
            _ => other(),
        }
        self.outputs.status(&message.parent, ExecutionState::Idle);
        if matches!(message.request, Request::Shutdown(_)) {
            exit(control);
        }
    }

    /// Sends the `_reply` to a `_request`. Other messages have none.
    pub fn reply(&self, message: &Message, content: &impl Serialize) {
        let Some(action) = message.msg_type.strip_suffix("_request") else {
            return;
        };
        let parent = &message.parent;
        let msg_type = format!("{action}_reply");
        let route = &parent.identities;
        let frames = self.signer.frames(route, parent, &msg_type, content);
        let _ = self.socket.send_multipart(frames, 0);
    }
}

/// The status of the reply to a request whose content does not fit its type.
pub fn refusal<T>(reason: &str) -> Reply<T> {
    Reply::Error(Exception::new("ProtocolError", reason).capped())
}

/// Ends the process once what has been sent has left.
pub fn exit(control: &impl Control) -> ! {
    std::thread::sleep(TIME_TO_SEND);
    control.shut_down()
}
