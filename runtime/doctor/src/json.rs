//! Reads and writes JSON without `serde_json`.
//!
//! A cell that uses arrays sees the trait implementations of every crate that the runtime depends on.
//! `serde_json` has `impl PartialEq<Value> for i32`, with which `assert_eq!(v, vec![])` and
//! `total == v.iter().sum()` no longer compile.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Most messages fit a buffer of this size. A longer one is tried again in a larger buffer.
const FIRST_BUFFER: usize = 4096;

/// A value as one line of JSON.
pub fn to_string(value: &impl Serialize) -> String {
    let mut buffer = vec![0; FIRST_BUFFER];
    loop {
        // A full buffer is the only error.
        match serde_json_core::to_slice(value, &mut buffer) {
            Ok(length) => return String::from_utf8_lossy(&buffer[..length]).into_owned(),
            Err(_) => buffer = vec![0; 4 * buffer.len()],
        }
    }
}

/// The value that some JSON describes, if it is of this type. The type must not contain a map.
pub fn from_slice<T: DeserializeOwned>(json: &[u8]) -> Option<T> {
    let mut unescaped = vec![0; json.len()];
    let (value, _) = serde_json_core::from_slice_escaped(json, &mut unescaped).ok()?;
    Some(value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::{Event, Numbered, Order, Reply, Run, Task};
    use crate::{Facts, Report};

    #[test]
    fn it_agrees_with_serde_json() {
        let text = "\"é\\\n\t\u{1}\u{7f}🦀".repeat(1000);
        let run = Run {
            library: text.clone(),
            slots: vec![0, u64::MAX],
            arrays: [("größe".into(), 1), ("x".into(), 2)].into(),
            ..Run::default()
        };
        let order = Order {
            task: Task::Run(run),
            answer: String::new(),
        };
        for reply in [
            Reply::Continue,
            Reply::Line(Err(text.clone())),
            Reply::Order(order),
        ] {
            let sent = serde_json::to_vec(&Numbered(7, &reply)).unwrap();
            let Numbered(_, read): Numbered<Reply> = from_slice(&sent).unwrap();
            assert_eq!(format!("{read:?}"), format!("{reply:?}"));
        }
        assert_written_alike(&Event::Display(vec![("text/plain".into(), text)]));
        assert_written_alike(&Report::new(Facts::default()));
    }

    fn assert_written_alike(value: &impl Serialize) {
        let ours: serde_json::Value = serde_json::from_str(&to_string(value)).unwrap();
        assert_eq!(ours, serde_json::json!(value));
    }
}
