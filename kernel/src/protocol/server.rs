//! The five sockets, and the thread that serves each.

use super::broadcasts::{Broadcast, Empty, ExecutionState};
use super::channel::{self, Channel};
use super::connection::Connection;
use super::language::{Control, Language};
use super::outputs::Outputs;
use super::requests::Request;
use super::shell::Shell;
use super::wire::{Parent, Signer};
use anyhow::Result;
use std::path::Path;
use std::sync::Arc;
use std::thread;

/// The first byte of what an XPUB socket reads when a client subscribes.
const SUBSCRIBE: u8 = 1;

pub struct Server {
    shell: Channel,
    control: Channel,
}

impl Server {
    pub fn bind(connection_file: &Path) -> Result<Self> {
        let connection = Connection::read(connection_file)?;
        let context = zmq::Context::new();
        let signer = Arc::new(Signer::new(&connection.key));
        let router = |port| connection.bind(&context, zmq::ROUTER, port);

        let iopub = connection.bind(&context, zmq::XPUB, connection.iopub_port)?;
        let publisher = start_publisher(&context, iopub, Arc::clone(&signer))?;
        let heartbeat = router(connection.hb_port)?;
        thread::spawn(move || echo(&heartbeat));
        let stdin = router(connection.stdin_port)?;
        let outputs = Arc::new(Outputs::new(Arc::clone(&signer), publisher, stdin));
        outputs.status(&Parent::default(), ExecutionState::Starting);

        let channel = |socket| Channel {
            socket,
            signer: Arc::clone(&signer),
            outputs: Arc::clone(&outputs),
        };
        Ok(Self {
            shell: channel(router(connection.shell_port)?),
            control: channel(router(connection.control_port)?),
        })
    }

    pub fn outputs(&self) -> Arc<Outputs> {
        Arc::clone(&self.shell.outputs)
    }

    pub fn serve(self, language: impl Language, control: Arc<impl Control>) -> ! {
        let shared = Arc::clone(&control);
        thread::spawn(move || serve_control(&self.control, &*shared));
        Shell::new(&self.shell, language).serve(&*control)
    }
}

fn serve_control(channel: &Channel, control: &impl Control) {
    loop {
        let Some(message) = channel.receive() else {
            continue;
        };
        channel.handle(&message, control, || {
            if let Request::Malformed(reason) = &message.request {
                channel.reply(&message, &channel::refusal::<Empty>(reason));
            }
        });
    }
}

fn echo(heartbeat: &zmq::Socket) {
    loop {
        if let Ok(frames) = heartbeat.recv_multipart(0) {
            let _ = heartbeat.send_multipart(frames, 0);
        }
    }
}

/// Gives the IOPub socket a thread, and returns a socket that leads to it.
fn start_publisher(
    context: &zmq::Context,
    iopub: zmq::Socket,
    signer: Arc<Signer>,
) -> Result<zmq::Socket> {
    const ADDRESS: &str = "inproc://iopub";
    iopub.set_xpub_verbose(true)?;
    let receiver = context.socket(zmq::PULL)?;
    receiver.bind(ADDRESS)?;
    let sender = context.socket(zmq::PUSH)?;
    sender.connect(ADDRESS)?;
    thread::spawn(move || publish(&iopub, &receiver, &signer));
    Ok(sender)
}

/// Forwards outputs, and greets each new subscriber.
fn publish(iopub: &zmq::Socket, outputs: &zmq::Socket, signer: &Signer) {
    const FOREVER: i64 = -1;
    loop {
        let mut sockets = [iopub, outputs].map(|socket| socket.as_poll_item(zmq::POLLIN));
        let _ = zmq::poll(&mut sockets, FOREVER);
        if let Ok([SUBSCRIBE, topic @ ..]) = iopub.recv_bytes(zmq::DONTWAIT).as_deref() {
            let subscription = &String::from_utf8_lossy(topic);
            let welcome = Broadcast::IopubWelcome { subscription };
            let route = [topic.to_vec()];
            let frames = signer.frames(&route, &Parent::default(), welcome.msg_type(), &welcome);
            let _ = iopub.send_multipart(frames, 0);
        }
        if let Ok(frames) = outputs.recv_multipart(zmq::DONTWAIT) {
            let _ = iopub.send_multipart(frames, 0);
        }
    }
}
