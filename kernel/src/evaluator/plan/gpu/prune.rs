//! Leaves out of a marked function's crate what a GPU cannot run.
//!
//! The items that a function reaches by name may have much that it never calls, such as a method
//! that returns a `String`. So an error elsewhere counts only if the function turns out to need
//! the part that has it.

use super::device::{DeviceCrate, REFUSED};
use crate::evaluator::mapped::{Edit, Excerpt};
use crate::evaluator::plan::{Listing, Place, in_cell_crate};
use crate::evaluator::syntax::{self, bare};
use cargo_metadata::diagnostic::Diagnostic;
use ra_ap_syntax::ast::{self, HasName};
use ra_ap_syntax::{AstNode, SyntaxKind, SyntaxNode, TextSize};
use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

/// Why some code cannot run on a GPU.
#[derive(Clone)]
pub enum Refused {
    /// With the source that it is an error in.
    Error(Rc<Listing>, Box<Diagnostic>),
    ChangingStatic(Place),
}

/// A part that was left out.
pub(super) struct Pruned {
    /// What it defined. A function that keeps its signature has none.
    names: BTreeSet<String>,
    reason: Refused,
}

impl Refused {
    pub fn place(&self) -> Option<Place> {
        match self {
            Self::Error(listing, error) => listing.place(range_of(error)?),
            Self::ChangingStatic(place) => Some(place.clone()),
        }
    }
}

/// The part of the crate that an error points at.
fn range_of(error: &Diagnostic) -> Option<Range<usize>> {
    let span = in_cell_crate(error.spans.iter().find(|span| span.is_primary)?)?;
    Some(span.byte_start as usize..span.byte_end as usize)
}

/// The offset of the code that has an error. Within a macro, that is its outermost call.
fn offset_of(error: &Diagnostic) -> Option<usize> {
    let mut span = error.spans.iter().find(|span| span.is_primary)?;
    while let Some(expansion) = &span.expansion {
        span = &expansion.span;
    }
    Some(in_cell_crate(span)?.byte_start as usize)
}

impl DeviceCrate {
    /// Removes the parts that have these errors. Returns those that no removal can mend.
    pub fn prune(&mut self, listing: Listing, errors: &[Diagnostic]) -> Vec<Refused> {
        let listing = Rc::new(listing);
        let mut fatal = Vec::new();
        let mut cuts: Vec<(usize, Cut, Refused)> = Vec::new();
        for error in errors.iter().filter(|error| !error.spans.is_empty()) {
            let reason = self.cause_of(error);
            let reason =
                reason.unwrap_or_else(|| Refused::Error(Rc::clone(&listing), error.clone().into()));
            let within = offset_of(error).and_then(|offset| listing.within_item(offset));
            let cut =
                within
                    .filter(|(number, _)| *number != self.root)
                    .and_then(|(number, offset)| {
                        let (_, source) = self.items.iter().find(|(own, _)| *own == number)?;
                        Some((number, Cut::around(source, offset)?))
                    });
            match cut {
                Some((number, cut)) => cuts.push((number, cut, reason)),
                None => fatal.push(reason),
            }
        }
        if fatal.is_empty() {
            self.apply(cuts);
        }
        fatal
    }

    /// The reason for a pruned function that the compiled code still calls.
    pub fn needed_by(&self, ptx: &str) -> Option<Refused> {
        let is_called =
            |(number, _): &(usize, &Pruned)| ptx.contains(&format!("{REFUSED}_{number}_"));
        let (_, pruned) = self.pruned.iter().enumerate().find(is_called)?;
        Some(pruned.reason.clone())
    }

    /// A GPU has its own copy of each static, which the notebook would never see change.
    pub(super) fn prune_changing_statics(&mut self) {
        let is_cell = |word: &str| {
            ["Atomic", "Mutex", "RwLock", "Once", "Lazy"]
                .iter()
                .any(|start| word.starts_with(start))
        };
        let changes = |found: &ast::Static| {
            let mut words = found
                .ty()
                .into_iter()
                .flat_map(|written| syntax::tokens(written.syntax()));
            found.mut_token().is_some() || words.any(|word| is_cell(word.text()))
        };
        let mut cuts = Vec::new();
        for (number, source) in &self.items {
            let file = syntax::parse_file(&source.text);
            for found in file
                .syntax()
                .descendants()
                .filter_map(ast::Static::cast)
                .filter(changes)
            {
                let name = found
                    .name()
                    .map_or(0..0, |name| syntax::range(name.syntax()));
                let place = Place {
                    cell: Rc::clone(&source.cell),
                    range: source.text.origin(name.start)..source.text.origin(name.end),
                };
                cuts.push((
                    *number,
                    Cut::whole(found.syntax()),
                    Refused::ChangingStatic(place),
                ));
            }
        }
        self.apply(cuts);
    }

    /// An error that names something pruned is only the sequel of that part's own.
    fn cause_of(&self, error: &Diagnostic) -> Option<Refused> {
        let quoted = error.message.split('`').skip(1).step_by(2);
        let mut words =
            quoted.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let is_about_absence = [
            "cannot find",
            "failed to resolve",
            "no ",
            "not ",
            "unresolved",
            "doesn't implement",
        ]
        .iter()
        .any(|phrase| error.message.contains(phrase));
        let pruned = words.find_map(|word| {
            self.pruned
                .iter()
                .find(|pruned| pruned.names.contains(word))
        });
        pruned
            .filter(|_| is_about_absence)
            .map(|pruned| pruned.reason.clone())
    }

    fn apply(&mut self, mut cuts: Vec<(usize, Cut, Refused)>) {
        cuts.sort_by_key(|(_, cut, _)| (cut.range.start, std::cmp::Reverse(cut.range.end)));
        for (number, source) in &mut self.items {
            let mut edits: Vec<Edit> = Vec::new();
            for (_, cut, reason) in cuts.iter().filter(|(own, ..)| own == number) {
                if edits
                    .last()
                    .is_some_and(|(last, _)| cut.range.start < last.end)
                {
                    continue;
                }
                let replacement = match cut.is_body {
                    true => format!("{{ {REFUSED}!({}) }}", self.pruned.len()),
                    false => String::new(),
                };
                edits.push((cut.range.clone(), replacement));
                self.pruned.push(Pruned {
                    names: cut.names.clone(),
                    reason: reason.clone(),
                });
            }
            *source = source.edited(edits);
        }
        self.items
            .retain(|(_, source)| !source.text.trim().is_empty());
    }
}

/// A part of an item to leave out.
struct Cut {
    range: Range<usize>,
    is_body: bool,
    names: BTreeSet<String>,
}

impl Cut {
    /// The least that rids an item of an error at this offset.
    fn around(source: &Excerpt, offset: usize) -> Option<Self> {
        let file = syntax::parse_file(&source.text);
        let token = file
            .syntax()
            .token_at_offset(TextSize::new(offset as u32))
            .right_biased()?;
        let mut parts: Vec<SyntaxNode> = token.parent_ancestors().collect();
        parts.reverse();
        parts.retain(|part| ast::Item::can_cast(part.kind()));
        let is_container = |part: &&SyntaxNode| {
            use SyntaxKind::*;
            matches!(part.kind(), MODULE | IMPL | TRAIT | EXTERN_BLOCK)
        };
        let part = parts
            .iter()
            .find(|part| !is_container(part))
            .or(parts.last())?;
        let body = ast::Fn::cast(part.clone())
            .filter(can_lose_body)
            .and_then(|function| function.body());
        let body = body.filter(|body| !body.to_string().contains(REFUSED));
        Some(match body.map(|body| syntax::range(body.syntax())) {
            Some(range) if range.contains(&offset) => Self {
                range,
                is_body: true,
                names: BTreeSet::new(),
            },
            _ => Self::whole(part),
        })
    }

    fn whole(part: &SyntaxNode) -> Self {
        let words = |node: &SyntaxNode| {
            Vec::from_iter(
                syntax::tokens(node)
                    .filter(|word| word.kind() == SyntaxKind::IDENT)
                    .map(bare),
            )
        };
        let names = match ast::Item::cast(part.clone()) {
            Some(ast::Item::Use(_)) => Vec::from_iter(words(part).pop()),
            Some(ast::Item::Impl(block)) => {
                let mut names = block
                    .trait_()
                    .map(|written| words(written.syntax()))
                    .unwrap_or_default();
                names.extend(
                    part.descendants()
                        .filter_map(ast::Fn::cast)
                        .filter_map(|function| function.name())
                        .map(bare),
                );
                names
            }
            _ => Vec::from_iter(part.children().find_map(ast::Name::cast).map(bare)),
        };
        Self {
            range: syntax::range(part),
            is_body: false,
            names: names.into_iter().collect(),
        }
    }
}

fn can_lose_body(function: &ast::Fn) -> bool {
    let mut result = function
        .ret_type()
        .into_iter()
        .flat_map(|result| result.syntax().descendants());
    function.const_token().is_none()
        && !result.any(|part| part.kind() == SyntaxKind::IMPL_TRAIT_TYPE)
}
