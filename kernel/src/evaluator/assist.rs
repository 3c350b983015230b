//! Completion and inspection, from evcxr's analyser.

use super::workspace::Mode;
use super::{Evaluator, items};
use crate::protocol::{Bundle, Completions};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Lets the cursor stand in an empty cell, and keeps evcxr from running commands.
const LEAD: &str = "();\n";

impl Evaluator {
    pub fn complete(&mut self, code: &str, cursor: usize) -> Completions {
        self.links.workspace.set_mode(Mode::Pretend);
        let lead = if code.trim_start().starts_with(':') {
            ""
        } else {
            LEAD
        };
        let Ok(Ok(found)) = catch_unwind(AssertUnwindSafe(|| {
            self.context
                .completions(&format!("{lead}{code}"), lead.len() + cursor)
        })) else {
            return Completions::default();
        };
        // Front ends insert a match as it is, so arguments and snippets are left out.
        let name = |text: &str| {
            text.split(['(', '[', '{', '<', ' '])
                .next()
                .unwrap_or_default()
                .to_owned()
        };
        let is_internal = |name: &str| {
            name.to_lowercase().starts_with("evcxr")
                || name.starts_with(items::IMPL_KEY)
                || name.is_empty()
        };
        let names = found
            .completions
            .iter()
            .filter(|item| {
                item.code
                    .starts_with(name(&item.label).trim_end_matches('!'))
            })
            .map(|item| (name(&item.label), item.kind));
        let mut matches: Vec<_> = names.filter(|(name, _)| !is_internal(name)).collect();
        matches.sort_by(|a, b| (a.1 != "instance", &a.0).cmp(&(b.1 != "instance", &b.0)));
        matches.dedup_by(|a, b| a.0 == b.0);
        Completions {
            matches,
            replaces: Some(
                found.start_offset.saturating_sub(lead.len())
                    ..found.end_offset.saturating_sub(lead.len()),
            ),
        }
    }

    pub fn inspect(&mut self, code: &str, cursor: usize) -> Option<Bundle> {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let end = code[cursor..]
            .find(|c| !is_word(c))
            .map_or(code.len(), |length| cursor + length);
        let code = format!("{LEAD}{}", code[..end].trim_end_matches('('));
        // The analyser resolves a method only in a call.
        [code.clone() + "(", code].iter().find_map(|code| {
            let (text, html) =
                catch_unwind(AssertUnwindSafe(|| self.context.hover_at(code, code.len())))
                    .ok()?
                    .ok()?;
            (text != "No documentation found").then(|| {
                vec![
                    ("text/plain".into(), text.trim().into()),
                    ("text/html".into(), html),
                ]
            })
        })
    }
}
