//! The description of one fused kernel, which every back end can run.

mod arrange;
mod build;
mod program;

pub(crate) use arrange::Reduction;
pub(crate) use build::{AxisMap, MAX_ARGUMENT_BYTES};
pub(crate) use program::{Action, Origin, Program, Step, Value};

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
    pub program: Program,
    pub inputs: SmallVec<[Access; 3]>,
    pub outputs: SmallVec<[Access; 1]>,
    /// Scalars and random keys.
    pub words: SmallVec<[u64; 4]>,
    /// The contiguous views that gathers read.
    pub tables: Vec<View>,
    /// Whether the output is part of an existing array, which inputs may read at the same places.
    pub in_place: bool,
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
}

impl Access {
    /// The elements of a view, for a loop that no program describes.
    pub fn of(view: &View) -> Self {
        Self {
            buffer: Some(Arc::clone(view.buffer())),
            offset: view.layout().offset,
            strides: view.layout().strides.clone(),
            itemsize: view.dtype().itemsize(),
        }
    }

    fn buffer(&self) -> Option<&Buffer> {
        self.buffer.as_deref()
    }

    /// Whether it only counts positions.
    pub fn is_counter(&self) -> bool {
        self.itemsize == 0
    }

    /// The first element's place, which is null for a counter.
    #[inline]
    pub fn start(&self) -> Pointer<'_> {
        let buffer_start = self.buffer().map_or(Pointer::NULL, Buffer::start);
        buffer_start.offset_bytes(self.offset * self.itemsize as isize)
    }

    /// The bytes of its distinct elements.
    #[inline]
    pub fn footprint(&self, shape: &[usize]) -> usize {
        shape::distinct_size(shape, &self.strides) * self.itemsize
    }
}

impl Plan<'_> {
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    /// The size of the last axis.
    pub fn row_length(&self) -> usize {
        self.shape[self.shape.len() - 1]
    }

    pub fn accesses(&self) -> impl Iterator<Item = &Access> + Clone {
        self.inputs.iter().chain(&self.outputs)
    }

    /// The bytes that must pass to and from memory. Views of one buffer count for no more than it.
    pub fn bytes(&self) -> usize {
        let mut read = 0;
        let mut capacity = 0;
        for (index, input) in self.inputs.iter().enumerate() {
            read += input.footprint(&self.shape);
            capacity += input.buffer().map_or(0, |buffer| {
                capacity_unless_in(buffer, &self.inputs[..index])
            });
        }
        for (index, table) in self.tables.iter().enumerate() {
            read += table.size().min(self.size()) * table.dtype().itemsize();
            if !self.tables[..index]
                .iter()
                .any(|earlier| earlier.shares_buffer_with(table))
            {
                capacity += capacity_unless_in(table.buffer(), &self.inputs);
            }
        }
        let written = self
            .outputs
            .iter()
            .map(|output| output.footprint(&self.shape));
        read.min(capacity) + written.sum::<usize>()
    }
}

fn capacity_unless_in(buffer: &Buffer, counted: &[Access]) -> usize {
    let mut counted = counted.iter().filter_map(Access::buffer);
    let is_counted = counted.any(|other| std::ptr::eq(other, buffer));
    if is_counted { 0 } else { buffer.capacity() }
}
