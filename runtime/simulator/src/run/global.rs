//! Global and constant memory, which all workers share.

use crate::check::Shadow;
use crate::check::wording::{ArrayKind, Target};
use crate::{Buffer, Bytes, Error, address};
use std::sync::{Mutex, MutexGuard};

/// Writable memory is locked a page at a time, which also makes atomics atomic.
pub const PAGE_BYTES: usize = 4096;

pub struct Memory<'a> {
    /// The kernel's parameters, and then the module's variables.
    own: Vec<Array<'a>>,
    buffers: Vec<Array<'a>>,
}

pub struct Array<'a> {
    pub name: String,
    kind: ArrayKind,
    element_bytes: usize,
    pub bytes: usize,
    pub contents: Contents<'a>,
}

pub enum Contents<'a> {
    ReadOnly(&'a [u8]),
    Pages(Vec<Mutex<Page<'a>>>),
}

pub struct Page<'a> {
    pub bytes: &'a mut [u8],
    pub shadow: Shadow,
}

pub fn lock<'p, 'a>(page: &'p Mutex<Page<'a>>) -> MutexGuard<'p, Page<'a>> {
    page.lock().expect("no worker panics")
}

impl<'a> Memory<'a> {
    pub fn new(
        parameters: &'a [u8],
        variables: Vec<Buffer<'a>>,
        buffers: Vec<Buffer<'a>>,
    ) -> Result<Self, Error> {
        let parameters = Array::new(
            Buffer::read_only("parameters", 1, parameters),
            ArrayKind::Parameters,
        );
        let variables = variables
            .into_iter()
            .map(|variable| Array::new(variable, ArrayKind::Variable));
        let buffers = buffers
            .into_iter()
            .map(|buffer| Array::new(buffer, ArrayKind::Buffer));
        Ok(Self {
            own: std::iter::once(parameters)
                .chain(variables)
                .collect::<Result<_, _>>()?,
            buffers: buffers.collect::<Result<_, _>>()?,
        })
    }

    #[inline(always)]
    pub fn array(&self, region: u64) -> Option<&Array<'a>> {
        match region.checked_sub(address::FIRST_BUFFER) {
            Some(index) => self.buffers.get(index as usize),
            None => self
                .own
                .get(region.checked_sub(address::PARAMETERS)? as usize),
        }
    }
}

impl<'a> Array<'a> {
    fn new(buffer: Buffer<'a>, kind: ArrayKind) -> Result<Self, Error> {
        let page = |bytes: &'a mut [u8]| {
            Mutex::new(Page {
                shadow: Shadow::new(bytes.len(), false),
                bytes,
            })
        };
        let (bytes, contents) = match buffer.bytes {
            Bytes::ReadOnly(bytes) => (bytes.len(), Contents::ReadOnly(bytes)),
            Bytes::Writable(bytes) => (
                bytes.len(),
                Contents::Pages(bytes.chunks_mut(PAGE_BYTES).map(page).collect()),
            ),
        };
        if u32::try_from(bytes).is_err() {
            return Err(Error::Launch(format!(
                "`{}` has {bytes} bytes, and the simulator takes arrays of less than 4 GiB",
                buffer.name
            )));
        }
        Ok(Self {
            name: buffer.name,
            kind,
            element_bytes: buffer.element_bytes,
            bytes,
            contents,
        })
    }

    pub fn target(&self) -> Target<'_> {
        Target {
            name: &self.name,
            kind: self.kind,
            bytes: self.bytes,
            element_bytes: self.element_bytes,
        }
    }

    pub fn byte(&self, offset: usize) -> Option<u8> {
        match &self.contents {
            Contents::ReadOnly(bytes) => bytes.get(offset).copied(),
            Contents::Pages(pages) => lock(pages.get(offset / PAGE_BYTES)?)
                .bytes
                .get(offset % PAGE_BYTES)
                .copied(),
        }
    }
}
