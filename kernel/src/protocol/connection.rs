//! The connection file, and the sockets that it names.

use super::wire::SIZE_LIMIT;
use anyhow::{Context, Result, ensure};
use std::path::Path;

/// How many milliseconds a socket that is closed may go on sending.
const LINGER: i32 = 1000;

#[derive(serde::Deserialize)]
pub struct Connection {
    transport: String,
    ip: String,
    pub key: String,
    #[serde(default)]
    signature_scheme: String,
    pub shell_port: u16,
    pub iopub_port: u16,
    pub stdin_port: u16,
    pub control_port: u16,
    pub hb_port: u16,
}

impl Connection {
    pub fn read(path: &Path) -> Result<Self> {
        let connection = Self::parse(path)
            .with_context(|| format!("cannot read the connection file {}", path.display()))?;
        let scheme = &connection.signature_scheme;
        ensure!(
            connection.key.is_empty() || scheme == "hmac-sha256",
            "the signature scheme {scheme:?} is not supported; use hmac-sha256"
        );
        Ok(connection)
    }

    fn parse(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path)?;
        Ok(serde_json::from_str(text.trim_start_matches('\u{feff}'))?)
    }

    pub fn bind(
        &self,
        context: &zmq::Context,
        kind: zmq::SocketType,
        port: u16,
    ) -> Result<zmq::Socket> {
        let socket = context.socket(kind)?;
        // ZeroMQ drops a peer that sends a frame over this size, before reading it.
        socket.set_maxmsgsize(4 * SIZE_LIMIT as i64)?;
        // Output is capped for each cell, so a slow client need lose none of it.
        socket.set_sndhwm(0)?;
        socket.set_linger(LINGER)?;
        socket.set_ipv6(self.ip.contains(':'))?;
        if kind == zmq::ROUTER {
            // A client that reconnects keeps its identity.
            socket.set_router_handover(true)?;
        }
        let separator = if self.transport == "ipc" { '-' } else { ':' };
        let address = format!("{}://{}{separator}{port}", self.transport, self.ip);
        socket
            .bind(&address)
            .with_context(|| format!("cannot listen on {address}"))?;
        Ok(socket)
    }
}
