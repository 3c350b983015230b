//! What a caller asks for: a kernel, a grid, parameters, and the arrays that the kernel may touch.

use crate::address;
use std::ops::ControlFlow;
use std::time::Duration;

/// One launch of one kernel.
pub struct Launch<'a> {
    /// The kernel's name in the PTX, so mangled unless it is `extern "C"`.
    pub kernel: &'a str,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// The size of `extern __shared__` memory.
    pub shared_bytes: usize,
    /// The bytes of each parameter. A pointer is [`Buffer::address`], plus any offset.
    pub parameters: Vec<Vec<u8>>,
    pub buffers: Vec<Buffer<'a>>,
    /// Whether to fill [`Report::lines`](crate::Report::lines). Mistakes are found either way.
    pub count: bool,
    /// Called on the launching thread about 20 times a second. `Break` stops the launch.
    pub watch: Option<&'a mut dyn FnMut(Progress) -> ControlFlow<()>>,
}

impl<'a> Launch<'a> {
    /// A launch with no parameters, buffers or dynamic shared memory.
    pub fn new(kernel: &'a str, grid: [u32; 3], block: [u32; 3]) -> Self {
        Self {
            kernel,
            grid,
            block,
            shared_bytes: 0,
            parameters: Vec::new(),
            buffers: Vec::new(),
            count: false,
            watch: None,
        }
    }

    /// Adds a buffer, and a parameter that points at its start.
    pub fn array(mut self, buffer: Buffer<'a>) -> Self {
        let address = Buffer::address(self.buffers.len());
        self.buffers.push(buffer);
        self.value(address.to_le_bytes())
    }

    /// Adds a parameter that is passed by value.
    pub fn value(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.parameters.push(bytes.into());
        self
    }
}

/// An array in global memory, under the name that findings call it by.
pub struct Buffer<'a> {
    pub name: String,
    /// The size of one element, so that findings can give an index. 1 if it is not known.
    pub element_bytes: usize,
    pub bytes: Bytes<'a>,
}

/// A buffer's contents, at any alignment.
pub enum Bytes<'a> {
    /// A write is a [`Mistake::ReadOnly`](crate::Mistake::ReadOnly).
    ReadOnly(&'a [u8]),
    Writable(&'a mut [u8]),
}

impl<'a> Buffer<'a> {
    pub fn read_only(name: impl Into<String>, element_bytes: usize, bytes: &'a [u8]) -> Self {
        Self {
            name: name.into(),
            element_bytes,
            bytes: Bytes::ReadOnly(bytes),
        }
    }

    pub fn writable(name: impl Into<String>, element_bytes: usize, bytes: &'a mut [u8]) -> Self {
        Self {
            name: name.into(),
            element_bytes,
            bytes: Bytes::Writable(bytes),
        }
    }

    /// Where a kernel sees `launch.buffers[index]`. It is aligned as `cudaMalloc`'s result is.
    pub const fn address(index: usize) -> u64 {
        address::start(address::FIRST_BUFFER + index as u64)
    }
}

/// How far a launch has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub blocks_done: u64,
    pub blocks: u64,
    pub elapsed: Duration,
}

impl Progress {
    /// The time that the whole launch would take at this pace, once a block has ended.
    pub fn expected(&self) -> Option<Duration> {
        let factor = self.blocks as f64 / self.blocks_done as f64;
        Duration::try_from_secs_f64(self.elapsed.as_secs_f64() * factor).ok()
    }
}
