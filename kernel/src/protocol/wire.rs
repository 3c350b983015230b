//! Messages on the wire: their frames, headers and signatures.

use super::requests::Request;
use crate::lock;
use anyhow::{Context, Result, ensure};
use hmac::{Hmac, Mac};
use serde::Serialize;
use serde_json::{Map, Value};
use sha2::Sha256;
use std::collections::HashSet;
use std::sync::Mutex;
use uuid::Uuid;

pub const PROTOCOL_VERSION: &str = "5.4";
/// The largest message that is read. It is far more than any cell that is allowed.
pub const SIZE_LIMIT: usize = 16 << 20;
/// Stands between a message's routing frames and its signature.
const DELIMITER: &[u8] = b"<IDS|MSG>";

type Frames = Vec<Vec<u8>>;

/// A message from a client.
pub struct Message {
    pub parent: Parent,
    pub msg_type: String,
    pub request: Request,
}

/// Where a message came from, which its replies and outputs refer to.
#[derive(Clone, Default)]
pub struct Parent {
    pub identities: Frames,
    /// Sent back as it came, with any fields that the client added.
    pub header: Map<String, Value>,
}

/// The header of a message from the kernel.
#[derive(Serialize)]
struct Header<'a> {
    msg_id: String,
    msg_type: &'a str,
    session: &'a str,
    username: &'a str,
    date: String,
    version: &'a str,
}

/// Signs what is sent, and checks what is received.
pub struct Signer {
    /// An empty key in the connection file turns signing off.
    key: Option<Hmac<Sha256>>,
    session: String,
    seen: Mutex<HashSet<Vec<u8>>>,
}

impl Signer {
    pub fn new(key: &str) -> Self {
        let mac = Hmac::new_from_slice(key.as_bytes()).expect("HMAC takes a key of any length");
        Self {
            key: (!key.is_empty()).then_some(mac),
            session: Uuid::new_v4().to_string(),
            seen: Mutex::default(),
        }
    }

    /// A message for the client or the topic that `route` names.
    pub fn frames(
        &self,
        route: &[Vec<u8>],
        parent: &Parent,
        msg_type: &str,
        content: &impl Serialize,
    ) -> Frames {
        let header = Header {
            msg_id: Uuid::new_v4().to_string(),
            msg_type,
            session: &self.session,
            username: "kernel",
            date: format!("{:.6}", jiff::Timestamp::now()),
            version: PROTOCOL_VERSION,
        };
        let metadata = b"{}".to_vec();
        let parts = [json(&header), json(&parent.header), metadata, json(content)];
        let signature = match self.mac(&parts) {
            Some(mac) => hex::encode(mac.finalize().into_bytes()),
            None => String::new(),
        };
        let mut frames = route.to_vec();
        frames.extend([DELIMITER.into(), signature.into()]);
        frames.extend(parts);
        frames
    }

    /// Waits for a message. One that cannot be trusted is dropped, with a line in Jupyter's log.
    pub fn receive(&self, socket: &zmq::Socket) -> Option<Message> {
        let frames = socket.recv_multipart(0).ok()?;
        let log = |error: &anyhow::Error| eprintln!("cuprite: dropped a message: {error:.200}");
        self.parse(&frames).inspect_err(log).ok()
    }

    fn parse(&self, frames: &[Vec<u8>]) -> Result<Message> {
        let delimiter = frames.iter().position(|frame| frame == DELIMITER);
        let (identities, signed) = frames.split_at(delimiter.context("it has no delimiter")?);
        let [_, signature, header, _, _, content, ..] = signed else {
            anyhow::bail!("it has too few frames");
        };
        self.verify(signature, &signed[2..6])?;

        let header: Map<String, Value> = serde_json::from_slice(header)?;
        let msg_type = header.get("msg_type").and_then(Value::as_str);
        let msg_type = msg_type.context("it has no type")?.to_owned();
        let request = if content.len() > SIZE_LIMIT {
            Request::Malformed("a message may be at most 16 MiB".into())
        } else {
            Request::parse(&msg_type, content)
        };
        let identities = identities.to_vec();
        Ok(Message {
            parent: Parent { identities, header },
            msg_type,
            request,
        })
    }

    fn verify(&self, signature: &[u8], parts: &[Vec<u8>]) -> Result<()> {
        let Some(mac) = self.mac(parts) else {
            return Ok(());
        };
        let signature = hex::decode(signature).unwrap_or_default();
        let is_right = mac.verify_slice(&signature).is_ok();
        ensure!(is_right, "its signature is wrong");
        let is_new = lock(&self.seen).insert(signature);
        ensure!(is_new, "it is a replay");
        Ok(())
    }

    fn mac(&self, parts: &[Vec<u8>]) -> Option<Hmac<Sha256>> {
        Some(parts.iter().fold(self.key.clone()?, Mac::chain_update))
    }
}

fn json(part: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(part).expect("a message is plain data")
}
