//! The cells that this kernel has run, for `history_request`.

use serde_json::{Value, json};

#[derive(serde::Deserialize)]
pub struct Query {
    hist_access_type: String,
    output: Option<bool>,
    session: Option<i64>,
    start: Option<u64>,
    stop: Option<u64>,
    n: Option<usize>,
    pattern: Option<String>,
    unique: Option<bool>,
}

/// Each cell's count, code and result. There is one session, number 1.
#[derive(Default)]
pub struct History(pub Vec<(u64, String, Option<String>)>);

impl History {
    pub fn answer(&self, query: &Query) -> Vec<Value> {
        let glob = regex::escape(query.pattern.as_deref().unwrap_or("*"))
            .replace(r"\*", ".*")
            .replace(r"\?", ".");
        let pattern = regex::Regex::new(&format!("(?s)^{glob}$"));
        let mut seen = std::collections::HashSet::new();
        let newest_first =
            self.0
                .iter()
                .rev()
                .filter(|(count, code, _)| match query.hist_access_type.as_str() {
                    "range" => {
                        matches!(query.session, None | Some(0 | 1))
                            && (query.start.unwrap_or(0)..query.stop.unwrap_or(u64::MAX))
                                .contains(count)
                    }
                    "search" => {
                        pattern.as_ref().is_ok_and(|pattern| pattern.is_match(code))
                            && (seen.insert(code) || query.unique != Some(true))
                    }
                    _ => true,
                });
        let entry = |(count, code, result): &(u64, String, Option<String>)| {
            if query.output == Some(true) {
                json!([1, count, [code, result]])
            } else {
                json!([1, count, code])
            }
        };
        let mut entries: Vec<Value> = newest_first
            .take(query.n.unwrap_or(usize::MAX))
            .map(entry)
            .collect();
        entries.reverse();
        entries
    }
}
