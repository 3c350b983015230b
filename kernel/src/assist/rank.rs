//! Puts the likeliest completion first.

use crate::evaluator::Variables;
use crate::protocol::{Completion, Completions};
use crate::snippet;
use ra_ap_syntax::T;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

/// What array code uses most, in that order.
const COMMON: &str = "sum mean shape slice item reshape astype max min abs exp sqrt matmul std \
    sum_axis mean_axis assign to_vec dtype len size sin cos pow show \
    let array arange linspace zeros ones random uniform normal seed plot println! linalg fft F32 F64";

/// Methods of traits that nearly every type has, and that code seldom calls.
const SELDOM: &str = "as_mut as_ref borrow borrow_mut clamp clone_from clone_into clone_to_uninit \
    cmp drop fmt from into partial_cmp to_owned try_from try_into type_id \
    add add_assign bitand bitand_assign bitor bitor_assign bitxor bitxor_assign div div_assign \
    mul mul_assign neg not rem rem_assign shl shl_assign shr shr_assign sub sub_assign";

/// How often the cells that have run used each name, after a dot and elsewhere.
#[derive(Default)]
pub struct WordCounts(HashMap<(String, bool), usize>);

impl WordCounts {
    pub fn add(&mut self, code: &str) {
        let mut follows_dot = false;
        for token in snippet::tokens(code) {
            if token.kind == T![ident] {
                *self.0.entry((token.text.into(), follows_dot)).or_default() += 1;
            }
            follows_dot = token.kind == T![.];
        }
    }

    fn of(&self, name: &str, follows_dot: bool) -> usize {
        let key = (name.trim_end_matches('!').into(), follows_dot);
        self.0.get(&key).copied().unwrap_or(0)
    }
}

/// Sorts the matches, and drops repeats.
pub fn rank(found: &mut Completions, code: &str, variables: &Variables, words: &WordCounts) {
    let typed = code.get(found.replaces.clone()).unwrap_or_default();
    let before = code.get(..found.replaces.start).unwrap_or_default();
    let is_member = before.trim_end().ends_with('.') || before.ends_with("::");
    let follows_dot = before.trim_end().ends_with('.');
    let mut in_cell = WordCounts::default();
    if !found.matches.is_empty() {
        in_cell.add(before);
    }
    found.matches.sort_by_cached_key(|completion| {
        let Completion { text, kind } = completion;
        let is_variable = !is_member
            && *kind == "instance"
            && (variables.contains_key(text) || in_cell.of(text, false) > 0);
        let commonness = COMMON.split(' ').position(|name| name == text);
        (
            text != typed,
            !is_variable,
            Reverse(words.of(text, follows_dot) + in_cell.of(text, follows_dot)),
            commonness.unwrap_or(usize::MAX),
            is_member && SELDOM.split(' ').any(|name| name == text),
            text.to_lowercase(),
        )
    });
    let mut seen = HashSet::new();
    found
        .matches
        .retain(|found| seen.insert(found.text.clone()));
}
