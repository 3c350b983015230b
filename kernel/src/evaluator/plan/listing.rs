//! Generated source that knows where each part of it came from.

use super::Slot;
use super::choices::Role;
use crate::evaluator::mapped::{Cell, Excerpt};
use std::ops::Range;
use std::rc::Rc;

#[derive(Default)]
pub struct Listing {
    pub text: String,
    /// In order. Text that is in none is of no interest.
    parts: Vec<Part>,
}

struct Part {
    range: Range<usize>,
    /// The user's text that it is.
    source: Option<Excerpt>,
    owner: Owner,
}

/// What some generated source belongs to.
#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Generated(Role),
    /// By its number.
    Item(usize),
    /// A `let` or a kept closure, by the slot of its first variable.
    Variable(Slot),
    Statement,
}

/// Part of a cell.
#[derive(Clone)]
pub struct Place {
    pub cell: Rc<Cell>,
    pub range: Range<usize>,
}

impl Listing {
    pub fn write(&mut self, text: &str) {
        self.text += text;
    }

    pub fn line(&mut self, text: &str) {
        self.text += text;
        self.text += "\n";
    }

    /// Adds a generated statement that the compiler may refuse.
    pub fn attempt(&mut self, role: Role, text: &str) {
        self.push(text, None, Owner::Generated(role));
    }

    /// Adds the user's text.
    pub fn quote(&mut self, source: &Excerpt, owner: Owner) {
        self.push(&source.text, Some(source.clone()), owner);
    }

    fn push(&mut self, text: &str, source: Option<Excerpt>, owner: Owner) {
        let range = self.text.len()..self.text.len() + text.len();
        self.parts.push(Part {
            range,
            source,
            owner,
        });
        self.text += text;
    }

    /// Whether later cells have to find this one's statics.
    pub fn shares_statics(&self) -> bool {
        super::statics::are_in(&self.text)
    }

    pub fn owner(&self, offset: usize) -> Option<Owner> {
        Some(self.part(offset)?.owner)
    }

    /// The place in a cell of a range of the source.
    pub fn place(&self, range: Range<usize>) -> Option<Place> {
        let first = self.part(range.start)?;
        let source = first.source.as_ref()?;
        let start = source.text.origin(range.start - first.range.start);
        let last = self.part(range.end.saturating_sub(1).max(range.start));
        let end = last.and_then(|last| {
            let same = last
                .source
                .as_ref()
                .filter(|other| Rc::ptr_eq(&other.cell, &source.cell))?;
            Some(same.text.origin(range.end - last.range.start))
        });
        Some(Place {
            cell: Rc::clone(&source.cell),
            range: start..end.unwrap_or(start).max(start),
        })
    }

    /// The number of the item that has an offset, and the offset within its source.
    pub fn within_item(&self, offset: usize) -> Option<(usize, usize)> {
        let part = self.part(offset)?;
        match part.owner {
            Owner::Item(number) => Some((number, offset - part.range.start)),
            _ => None,
        }
    }

    /// The place of the user's first word on a line, counted from 1.
    pub fn place_of_line(&self, line: usize) -> Option<Place> {
        let mut lines = self.text.split_inclusive('\n');
        let start: usize = lines
            .by_ref()
            .take(line.checked_sub(1)?)
            .map(str::len)
            .sum();
        let words = lines
            .next()?
            .char_indices()
            .filter(|(_, c)| !c.is_whitespace());
        words
            .map(|(at, _)| start + at)
            .find_map(|at| self.place(at..at))
    }

    fn part(&self, offset: usize) -> Option<&Part> {
        let index = self.parts.partition_point(|part| part.range.end <= offset);
        self.parts
            .get(index)
            .filter(|part| part.range.contains(&offset))
    }
}

impl Place {
    /// The line's number, the line, and the range's part of it.
    pub fn line(&self) -> (usize, &str, Range<usize>) {
        let text = &self.cell.text;
        let at = text.floor_char_boundary(self.range.start.min(text.trim_end().len()));
        let start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
        let line = text[start..].split('\n').next().unwrap_or_default();
        let number = text[..start].matches('\n').count() + 1;
        let end = line.floor_char_boundary(self.range.end.max(at) - start);
        (number, line, at - start..end)
    }

    pub fn text(&self) -> &str {
        self.cell.text.get(self.range.clone()).unwrap_or_default()
    }
}
