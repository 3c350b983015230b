//! Messages on the wire: their frames, signatures and typed requests.

use crate::lock;
use anyhow::{Context, Result, ensure};
use hmac::{Hmac, Mac};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::HashSet;
use std::sync::Mutex;

pub const PROTOCOL_VERSION: &str = "5.4";
pub const SIZE_LIMIT: usize = 16 << 20;
const DELIMITER: &[u8] = b"<IDS|MSG>";

/// Where a message came from, which its replies and outputs refer to.
#[derive(Clone, Default)]
pub struct Parent {
    pub identities: Vec<Vec<u8>>,
    pub header: serde_json::Map<String, Value>,
}

pub struct Message {
    pub parent: Parent,
    pub kind: String,
    pub request: Request,
}

#[derive(Deserialize)]
#[serde(tag = "msg_type", content = "content", rename_all = "snake_case")]
pub enum Request {
    #[serde(rename = "kernel_info_request")]
    KernelInfo {},
    #[serde(rename = "execute_request")]
    Execute(Execute),
    #[serde(rename = "complete_request")]
    Complete {
        code: String,
        cursor_pos: Option<usize>,
    },
    #[serde(rename = "inspect_request")]
    Inspect {
        code: String,
        cursor_pos: Option<usize>,
    },
    #[serde(rename = "is_complete_request")]
    IsComplete {
        code: String,
    },
    #[serde(rename = "history_request")]
    History(super::history::Query),
    #[serde(rename = "comm_info_request")]
    CommInfo {},
    CommOpen {
        comm_id: String,
    },
    #[serde(rename = "interrupt_request")]
    Interrupt {},
    #[serde(rename = "shutdown_request")]
    Shutdown {
        #[serde(default)]
        restart: bool,
    },
    InputReply {
        value: String,
    },
}

#[derive(Deserialize)]
pub struct Execute {
    pub code: String,
    #[serde(default)]
    pub silent: bool,
    pub store_history: Option<bool>,
    pub allow_stdin: Option<bool>,
    pub stop_on_error: Option<bool>,
    pub user_expressions: Option<serde_json::Map<String, Value>>,
}

/// Signs what is sent, and checks what is received.
pub struct Signer {
    key: Option<Hmac<sha2::Sha256>>,
    session: String,
    seen: Mutex<HashSet<Vec<u8>>>,
}

impl Signer {
    pub fn new(key: &str) -> Self {
        let key = Hmac::new_from_slice(key.as_bytes())
            .ok()
            .filter(|_| !key.is_empty());
        Self {
            key,
            session: uuid::Uuid::new_v4().to_string(),
            seen: Mutex::default(),
        }
    }

    fn mac(&self, parts: &[Vec<u8>]) -> Option<Hmac<sha2::Sha256>> {
        self.key
            .clone()
            .map(|mac| parts.iter().fold(mac, Mac::chain_update))
    }

    pub fn frames(
        &self,
        identities: &[Vec<u8>],
        parent: &Parent,
        kind: &str,
        content: &Value,
    ) -> Vec<Vec<u8>> {
        let header = json!({
            "msg_id": uuid::Uuid::new_v4().to_string(), "msg_type": kind, "session": self.session, "username": "kernel",
            "date": format!("{:.6}", jiff::Timestamp::now()), "version": PROTOCOL_VERSION,
        });
        let parts = [&header, &json!(parent.header), &json!({}), content]
            .map(|part| part.to_string().into_bytes());
        let signature = self
            .mac(&parts)
            .map(|mac| hex::encode(mac.finalize().into_bytes()))
            .unwrap_or_default();
        [identities, &[DELIMITER.into(), signature.into()], &parts].concat()
    }

    /// Waits for a message. One that cannot be trusted or understood is dropped, with a line in the server's log.
    pub fn receive(&self, socket: &zmq::Socket) -> Option<Message> {
        let frames = socket.recv_multipart(0).ok()?;
        self.parse(&frames)
            .inspect_err(|error| {
                eprintln!("cuprite: dropped a message: {:.200}", format!("{error:#}"))
            })
            .ok()
    }

    fn parse(&self, frames: &[Vec<u8>]) -> Result<Message> {
        ensure!(
            frames.iter().map(Vec::len).sum::<usize>() <= SIZE_LIMIT,
            "it is over {SIZE_LIMIT} bytes"
        );
        let start = frames
            .iter()
            .position(|frame| frame == DELIMITER)
            .context("it has no delimiter")?;
        let (signature, parts) = frames
            .get(start + 1..start + 6)
            .and_then(<[_]>::split_first)
            .context("it has too few frames")?;
        if let Some(mac) = self.mac(parts) {
            let signature = hex::decode(signature).unwrap_or_default();
            mac.verify_slice(&signature)
                .ok()
                .context("its signature is wrong")?;
            ensure!(lock(&self.seen).insert(signature), "it is a replay");
        }
        let header: serde_json::Map<String, Value> = serde_json::from_slice(&parts[0])?;
        let kind = header
            .get("msg_type")
            .and_then(Value::as_str)
            .context("it has no type")?
            .to_owned();
        let request = serde_json::from_value(
            json!({"msg_type": kind, "content": serde_json::from_slice::<Value>(&parts[3])?}),
        )?;
        Ok(Message {
            parent: Parent {
                identities: frames[..start].into(),
                header,
            },
            kind,
            request,
        })
    }
}
