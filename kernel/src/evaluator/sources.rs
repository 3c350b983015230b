//! Traces a place in evcxr's generated source back to a cell, by finding the cells' statements in it.

use super::mapped::Mapped;
use super::syntax::{self, BEGIN, Parsed};
use ra_ap_syntax::{AstNode, ast};
use std::ops::Range;
use std::rc::Rc;

/// A cell as the user wrote it.
pub struct Cell {
    pub text: String,
    pub count: u64,
}

/// Part of a cell.
#[derive(Clone)]
pub struct Place {
    pub cell: Rc<Cell>,
    pub range: Range<usize>,
}

/// All code that has been given to evcxr, by serial number.
#[derive(Default)]
pub struct Sources(Vec<Source>);

struct Source {
    cell: Rc<Cell>,
    code: Mapped,
    /// Each statement, and whether it is an item. Items are compiled again in every later cell.
    statements: Vec<(Range<usize>, bool)>,
}

impl Sources {
    pub fn next_serial(&self) -> usize {
        self.0.len()
    }

    pub fn add(&mut self, cell: &Rc<Cell>, code: &Mapped) {
        let statements = Parsed::new(code)
            .statements
            .iter()
            .map(|node| (syntax::span(node), ast::Item::can_cast(node.kind())))
            .filter(|(range, _)| range.end <= code.len())
            .collect();
        self.0.push(Source {
            cell: Rc::clone(cell),
            code: code.clone(),
            statements,
        });
    }

    /// The place of a line and column in the code that was added last, as evcxr counts them.
    pub fn in_last(&self, line: usize, column: usize) -> Option<Place> {
        let source = self.0.last()?;
        let at = source.code.origin(offset(&source.code, line, column)?);
        Some(Place {
            cell: Rc::clone(&source.cell),
            range: at..at,
        })
    }

    /// The place of a range of generated source.
    pub fn locate(&self, generated: &str, range: Range<usize>) -> Option<Place> {
        let begin = generated.rfind(&format!("\n{BEGIN}"))?;
        let serial: usize = generated[begin + 1 + BEGIN.len()..]
            .split(')')
            .next()?
            .parse()
            .ok()?;
        let mut next = begin;
        for (age, source) in self.0.get(..=serial)?.iter().rev().enumerate() {
            for (statement, is_item) in source
                .statements
                .iter()
                .filter(|(_, is_item)| *is_item || age == 0)
            {
                let (text, from) = (
                    &source.code[statement.clone()],
                    if *is_item { 0 } else { next },
                );
                let Some(start) = generated[from..].find(text).map(|at| from + at) else {
                    continue;
                };
                next = if *is_item { next } else { start + text.len() };
                if (start..=start + text.len()).contains(&range.start) {
                    let origin = |at: usize| {
                        source
                            .code
                            .origin(statement.start + (at - start).min(text.len()))
                    };
                    return Some(Place {
                        cell: Rc::clone(&source.cell),
                        range: origin(range.start)..origin(range.end.max(range.start)),
                    });
                }
            }
        }
        None
    }
}

/// The byte at a line and a column in characters, both counted from 1. Column 0 is the line's first word.
pub fn offset(text: &str, line: usize, column: usize) -> Option<usize> {
    let start: usize = text
        .split_inclusive('\n')
        .take(line.checked_sub(1)?)
        .map(str::len)
        .sum();
    let content = text[start..].split('\n').next()?;
    Some(
        start
            + column
                .checked_sub(1)
                .map_or(content.len() - content.trim_start().len(), |skip| {
                    content
                        .char_indices()
                        .nth(skip)
                        .map_or(content.len(), |(at, _)| at)
                }),
    )
}

impl Place {
    /// The line's number, the line, and the range's part of it.
    pub fn line(&self) -> (usize, &str, Range<usize>) {
        let text = &self.cell.text;
        let at = text.floor_char_boundary(self.range.start.min(text.trim_end().len()));
        let start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
        let line = text[start..].split('\n').next().unwrap_or_default();
        (
            text[..start].matches('\n').count() + 1,
            line,
            at - start..line.floor_char_boundary(self.range.end.max(at) - start),
        )
    }
}
