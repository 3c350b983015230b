//! The connection file, and the sockets that it names.

use anyhow::{Context, Result, ensure};
use std::path::Path;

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
        let read = || {
            anyhow::Ok(serde_json::from_str::<Self>(
                std::fs::read_to_string(path)?.trim_start_matches('\u{feff}'),
            )?)
        };
        let connection = read()
            .with_context(|| format!("cannot read the connection file {}", path.display()))?;
        let scheme = &connection.signature_scheme;
        ensure!(
            connection.key.is_empty() || scheme == "hmac-sha256",
            "the signature scheme {scheme:?} is not supported; use hmac-sha256"
        );
        Ok(connection)
    }

    pub fn bind(
        &self,
        context: &zmq::Context,
        kind: zmq::SocketType,
        port: u16,
    ) -> Result<zmq::Socket> {
        let socket = context.socket(kind)?;
        // ZeroMQ drops a peer that sends a frame over this size, before reading it.
        socket.set_maxmsgsize(4 * super::message::SIZE_LIMIT as i64)?;
        // Output is capped for each cell, so a slow client need lose none of it.
        socket.set_sndhwm(0)?;
        socket.set_linger(1000)?;
        socket.set_ipv6(self.ip.contains(':'))?;
        if kind == zmq::ROUTER {
            // A client that reconnects keeps its identity.
            socket.set_router_handover(true)?;
        }
        let address = format!(
            "{}://{}{}{port}",
            self.transport,
            self.ip,
            if self.transport == "ipc" { '-' } else { ':' }
        );
        socket
            .bind(&address)
            .with_context(|| format!("cannot listen on {address}"))?;
        Ok(socket)
    }
}
