//! Text that remembers where in the user's cell each of its bytes came from.

use std::ops::Range;
use std::rc::Rc;

/// A cell as the user wrote it.
pub struct Cell {
    pub text: String,
    pub count: u64,
}

/// Code that comes from one cell.
#[derive(Clone)]
pub struct Excerpt {
    pub cell: Rc<Cell>,
    pub text: Mapped,
}

impl Excerpt {
    pub fn slice(&self, range: Range<usize>) -> Self {
        Self {
            cell: Rc::clone(&self.cell),
            text: self.text.slice(range),
        }
    }

    pub fn edited(&self, edits: Vec<Edit>) -> Self {
        Self {
            cell: Rc::clone(&self.cell),
            text: self.text.edited(edits),
        }
    }
}

#[derive(Clone, Default)]
pub struct Mapped {
    text: String,
    /// One for each byte, and one for the end. Inserted text has the origin of what follows it.
    origins: Vec<u32>,
}

/// Replaces a range with text.
pub type Edit = (Range<usize>, String);

pub fn insert(at: usize, text: impl Into<String>) -> Edit {
    (at..at, text.into())
}

impl Mapped {
    /// Part of a cell.
    pub fn part(cell: &str, range: Range<usize>) -> Self {
        Self {
            text: cell[range.clone()].into(),
            origins: (range.start as u32..=range.end as u32).collect(),
        }
    }

    /// Code that the user did not write.
    pub fn generated(text: &str) -> Self {
        Self::part("", 0..0).edited(vec![insert(0, text)])
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        Self {
            text: self.text[range.clone()].into(),
            origins: self.origins[range.start..=range.end].into(),
        }
    }

    /// The edits must not overlap. Those at one place apply in the order given.
    pub fn edited(&self, mut edits: Vec<Edit>) -> Self {
        edits.sort_by_key(|(range, _)| range.start);
        let (mut new, mut done) = (Self::default(), 0);
        for (range, text) in edits.into_iter().chain([insert(self.len(), "")]) {
            new.text += &self.text[done..range.start];
            new.text += &text;
            new.origins.extend(&self.origins[done..range.start]);
            new.origins
                .resize(new.text.len(), self.origins[range.start]);
            done = range.end;
        }
        new.origins.push(self.origins[self.len()]);
        new
    }

    pub fn origin(&self, offset: usize) -> usize {
        self.origins[offset.min(self.len())] as usize
    }
}

impl std::ops::Deref for Mapped {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}
