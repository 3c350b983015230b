//! The worker's end of its socket to the kernel.

use crate::core::lock;
use crate::os::worker::Socket;
use cuprite_doctor::json;
use cuprite_doctor::wire::{Event, Numbered, Reply};
use std::io::{BufRead, BufReader, Write};
use std::sync::{Mutex, OnceLock};

/// The socket, and the number of the last event.
static CHANNEL: OnceLock<Mutex<(BufReader<Socket>, u64)>> = OnceLock::new();

pub(super) fn connect(socket: Socket) {
    // The socket outlives workers, and may hold replies to one that was killed.
    CHANNEL
        .get_or_init(|| Mutex::new((BufReader::new(socket), u64::from(std::process::id()) << 32)));
}

pub(super) fn is_connected() -> bool {
    CHANNEL.get().is_some()
}

/// Sends an event after all that has been printed, and waits for the reply. Outside a notebook there is none.
pub(super) fn send(event: Event) -> Option<Reply> {
    let _ = std::io::stdout().flush();
    let (socket, number) = &mut *lock(CHANNEL.get()?);
    *number += 1;
    // The first newline ends whatever a killed worker left half written.
    let line = format!("\n{}\n", json::to_string(&Numbered(*number, event)));
    socket.get_mut().write_all(line.as_bytes()).ok()?;
    let mut replies = socket
        .lines()
        .map_while(Result::ok)
        .filter_map(|line| json::from_slice::<Numbered<Reply>>(line.as_bytes()));
    replies
        .find(|reply| reply.0 == *number)
        .map(|reply| reply.1)
}
