//! The description of one fused kernel, which every back end can run.

mod arrange;
mod build;
mod overlap;
mod program;
mod rest;
mod stages;

pub(crate) use arrange::Reduction;
pub(crate) use build::{AxisMap, MAX_ARGUMENT_BYTES};
pub(crate) use overlap::Lattice;
pub(crate) use program::{Action, Origin, Program, Step, Value};
pub(crate) use rest::Rest;
pub(crate) use stages::{Choices, MAX_LEVELS, Stages};

use super::dtype::DType;
use super::layout::Layout;
use super::pointer::Pointer;
use super::pool::Buffer;
use super::shape::{self, Dims, Strides};
use super::view::{View, ViewMut};
use smallvec::SmallVec;
use std::marker::PhantomData;
use std::sync::Arc;

/// A program with its arguments. It owns a share of every buffer, and for `'a` it has the
/// sole use of those that it writes.
pub(crate) struct Plan<'a> {
    pub shape: Dims,
    /// The axes that all of its reductions run over. An output that is the same along them has a
    /// stride of 0 there.
    pub reduced: Dims,
    pub program: Program,
    pub inputs: SmallVec<[Access; 3]>,
    pub outputs: SmallVec<[Access; 1]>,
    /// Scalars and random keys.
    pub words: SmallVec<[u64; 4]>,
    /// The contiguous views that gathers read.
    pub tables: Vec<View>,
    /// Whether the output is part of an existing array, which inputs may read at the same places.
    pub in_place: bool,
    pub rest: Option<Box<Rest>>,
    writes: PhantomData<ViewMut<'a>>,
}

/// Where the elements of an input or output lie. All of them are inside its buffer.
#[derive(Clone)]
pub(crate) struct Access {
    buffer: Option<Arc<Buffer>>,
    /// The first element's place in the buffer, or the first position that is counted.
    pub offset: isize,
    pub strides: Strides,
    /// Zero for an input that counts positions.
    pub itemsize: usize,
    pub fold: Option<Turns>,
    /// Whether a `Roll` reads it, at other places than the plan's own.
    pub is_rolled: bool,
}

/// How an input of a fold's body moves from one turn to the next.
#[derive(Clone, Copy)]
pub(crate) struct Turns {
    pub turns: usize,
    pub stride: isize,
}

impl Access {
    /// The elements of a view, for a loop that no program describes.
    pub fn of(view: &View) -> Self {
        Self {
            buffer: Some(Arc::clone(view.buffer())),
            offset: view.layout().offset,
            strides: view.layout().strides.clone(),
            itemsize: view.dtype().itemsize(),
            fold: None,
            is_rolled: false,
        }
    }

    /// The elements of an input of a fold, with a first axis for the turns.
    pub fn in_turns(&self, shape: &[usize], dtype: DType) -> View {
        let (fold, buffer) = self.fold.zip(self.buffer.clone()).expect("a fold loads it");
        let mut layout = Layout {
            shape: shape::copied(shape),
            strides: self.strides.clone(),
            offset: self.offset,
        };
        layout.shape.insert(0, fold.turns);
        layout.strides.insert(0, fold.stride);
        View::new(buffer, dtype, layout)
    }

    /// The inverse of [`in_turns`](Self::in_turns).
    pub fn of_turns(view: &View) -> Self {
        let mut access = Self::of(view);
        access.fold = Some(Turns {
            turns: view.shape()[0],
            stride: access.strides.remove(0),
        });
        access
    }

    /// The distance between its elements in one turn of a fold and the next.
    #[inline]
    pub fn turn_stride(&self) -> isize {
        self.fold.map_or(0, |fold| fold.stride)
    }

    pub fn buffer(&self) -> Option<&Arc<Buffer>> {
        self.buffer.as_ref()
    }

    /// # Safety
    /// The buffer must have all of the access's elements, and for an output be free to write.
    pub unsafe fn set_buffer(&mut self, buffer: Arc<Buffer>) {
        self.buffer = Some(buffer);
    }

    /// Whether it only counts positions.
    pub fn is_counter(&self) -> bool {
        self.itemsize == 0
    }

    /// The first element's place, which is null for a counter.
    #[inline]
    pub fn start(&self) -> Pointer<'_> {
        let buffer_start = self.buffer().map_or(Pointer::NULL, |buffer| buffer.start());
        buffer_start.offset_bytes(self.offset * self.itemsize as isize)
    }

    /// The bytes of its distinct elements.
    #[inline]
    pub fn footprint(&self, shape: &[usize]) -> usize {
        let moving = self.fold.filter(|fold| fold.stride != 0);
        let turns = moving.map_or(1, |fold| fold.turns);
        shape::distinct_size(shape, &self.strides) * turns * self.itemsize
    }
}

impl Plan<'_> {
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    /// The same plan, which cannot run until its accesses and tables have been given buffers.
    pub fn without_buffers(&self) -> Plan<'static> {
        let emptied = |access: &Access| Access {
            buffer: None,
            strides: shape::copied(&access.strides),
            ..*access
        };
        Plan {
            shape: shape::copied(&self.shape),
            reduced: shape::copied(&self.reduced),
            program: self.program.copied(),
            inputs: self.inputs.iter().map(emptied).collect(),
            outputs: self.outputs.iter().map(emptied).collect(),
            words: SmallVec::from_slice(&self.words),
            tables: Vec::new(),
            in_place: self.in_place,
            rest: self.rest.clone(),
            writes: PhantomData,
        }
    }

    pub fn reduces(&self) -> bool {
        !self.reduced.is_empty()
    }

    /// How many times the program runs on each element.
    pub fn repeats(&self) -> usize {
        let last = self
            .words
            .last()
            .filter(|_| !self.program.feedback.is_empty());
        last.map_or(1, |&count| count as usize)
    }

    /// Roughly what an element costs, in additions.
    pub fn work_each(&self) -> usize {
        self.program.work(&self.words) * self.repeats()
    }

    /// The size of the last axis.
    pub fn row_length(&self) -> usize {
        self.shape[self.shape.len() - 1]
    }

    pub fn accesses(&self) -> impl Iterator<Item = &Access> + Clone {
        self.inputs.iter().chain(&self.outputs)
    }

    /// The bytes that must pass to and from memory. Views of one buffer count for no more than it,
    /// and the results of reductions not at all.
    pub fn bytes(&self) -> usize {
        let mut read = 0;
        let mut capacity = 0;
        for (index, input) in self.inputs.iter().enumerate() {
            read += input.footprint(&self.shape);
            capacity += input.buffer().map_or(0, |buffer| {
                capacity_unless_in(buffer, &self.inputs[..index])
            });
        }
        let mut written = 0;
        for (index, table) in self.tables.iter().enumerate() {
            let itemsize = table.dtype().itemsize();
            match &self.rest {
                Some(rest) if index + 1 == self.tables.len() => {
                    written = rest.size() * itemsize;
                    read += written;
                }
                _ => read += table.size().min(self.size()) * itemsize,
            }
            if !self.tables[..index]
                .iter()
                .any(|earlier| earlier.shares_buffer_with(table))
            {
                capacity += capacity_unless_in(table.buffer(), &self.inputs);
            }
        }
        let is_whole =
            |output: &&Access| self.reduced.iter().all(|&axis| output.strides[axis] != 0);
        for output in self.outputs.iter().filter(is_whole) {
            written += output.footprint(&self.shape);
        }
        read.min(capacity) + written
    }
}

fn capacity_unless_in(buffer: &Buffer, counted: &[Access]) -> usize {
    let mut counted = counted.iter().filter_map(Access::buffer);
    let is_counted = counted.any(|other| std::ptr::eq(&**other, buffer));
    if is_counted { 0 } else { buffer.capacity() }
}
