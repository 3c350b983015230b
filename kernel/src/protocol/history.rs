//! The cells that this kernel has run, for `history_request`.

use super::replies::{HistoryEntry, HistoryReply};
use super::requests::{HistoryAccess, HistoryRequest};
use regex::Regex;
use std::collections::HashSet;

/// No history outlives the kernel, so there is one session.
const SESSION: i64 = 1;
/// The most characters that are kept of a result.
const RESULT_LIMIT: usize = 10_000;

#[derive(Default)]
pub struct History {
    cells: Vec<Cell>,
}

struct Cell {
    count: u64,
    code: String,
    result: Option<String>,
}

impl History {
    pub fn add(&mut self, count: u64, code: &str, result: Option<&str>) {
        self.cells.push(Cell {
            count,
            code: code.into(),
            result: result.map(|text| text.chars().take(RESULT_LIMIT).collect()),
        });
    }

    pub fn answer(&self, request: &HistoryRequest) -> HistoryReply<'_> {
        let most = request.n.unwrap_or(usize::MAX);
        let newest_first = match request.hist_access_type {
            HistoryAccess::Range => self.in_range(request),
            HistoryAccess::Tail => self.cells.iter().rev().take(most).collect(),
            HistoryAccess::Search => self.matching(request).into_iter().take(most).collect(),
        };
        let mut history = Vec::new();
        for cell in newest_first.into_iter().rev() {
            let input = cell.code.as_str();
            history.push(if request.output == Some(true) {
                HistoryEntry::WithOutput(SESSION, cell.count, (input, cell.result.as_deref()))
            } else {
                HistoryEntry::Input(SESSION, cell.count, input)
            });
        }
        HistoryReply { history }
    }

    fn in_range(&self, request: &HistoryRequest) -> Vec<&Cell> {
        let is_this_session = matches!(request.session, None | Some(0 | SESSION));
        let counts = request.start.unwrap_or(0)..request.stop.unwrap_or(u64::MAX);
        let is_wanted = |cell: &&Cell| is_this_session && counts.contains(&cell.count);
        self.cells.iter().rev().filter(is_wanted).collect()
    }

    fn matching(&self, request: &HistoryRequest) -> Vec<&Cell> {
        let glob = regex::escape(request.pattern.as_deref().unwrap_or("*"));
        let glob = glob.replace(r"\*", ".*").replace(r"\?", ".");
        let Ok(pattern) = Regex::new(&format!("(?s)^{glob}$")) else {
            return Vec::new();
        };
        let mut seen = HashSet::new();
        let mut found = Vec::new();
        for cell in self.cells.iter().rev() {
            let is_repeat = !seen.insert(&cell.code);
            if pattern.is_match(&cell.code) && !(is_repeat && request.unique == Some(true)) {
                found.push(cell);
            }
        }
        found
    }
}
