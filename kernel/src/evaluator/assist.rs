//! Puts questions about unfinished code to evcxr's analyser.

use super::Evaluator;
use crate::protocol::{Completion, Completions};

impl Evaluator {
    /// The names that could stand at the cursor, in the analyser's order and with no generated one.
    pub fn completions_at(&mut self, code: &str, cursor: usize) -> Option<Completions> {
        let is_command = code.trim_start().starts_with(':');
        let lead = if is_command {
            String::new()
        } else {
            self.lead()
        };
        let code = format!("{lead}{code}");
        let found = self.evcxr.completions(&code, lead.len() + cursor)?;

        let mut matches = Vec::new();
        for item in &found.completions {
            // Front ends insert a match as it is, so arguments and snippets are left out.
            let name = item.label.split(['(', '[', '{', '<', ' ']).next()?;
            let name = name.trim_end_matches("::");
            let is_snippet = name.is_empty() || !item.code.starts_with(name.trim_end_matches('!'));
            if !is_snippet && !is_generated(name) {
                matches.push(Completion {
                    text: name.into(),
                    kind: item.kind,
                });
            }
        }
        let start = found.start_offset.saturating_sub(lead.len());
        let end = found.end_offset.saturating_sub(lead.len());
        Some(Completions {
            matches,
            replaces: start..end,
        })
    }

    /// The documentation of the name that `code` ends with, as HTML that may hold any tag.
    ///
    /// A method is known only in a call, so one `(` may follow the name. Other brackets may be open.
    pub fn hover_at_end(&mut self, code: &str) -> Option<String> {
        // In a block, a function that is left open stays at the end of the analyser's file.
        let code = format!("{}let _ = {{\n{code}", self.lead());
        self.evcxr.hover(&code)
    }
}

fn is_generated(name: &str) -> bool {
    name.to_lowercase().starts_with("evcxr") || name.starts_with("cuprite_")
}
