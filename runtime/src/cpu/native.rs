//! Runs a user's compiled scalar function over arrays, on all cores.

use super::blocks::{self, BLOCK, Block};
use crate::core::interrupt;
use crate::core::plan::Access;
use crate::core::pointer::Pointer;
use crate::core::threads::share_out;
use std::ops::Range;
use std::time::{Duration, Instant};

/// Computes so many elements. Each input and output is a dense array of its parameter's type.
pub(crate) type Loop = unsafe fn(count: usize, inputs: &[*const u8], outputs: &[*mut u8]);

/// The function's cost is unknown, so the caller works alone until threads are sure to pay.
const ALONE_FOR: Duration = Duration::from_micros(50);
/// Elements may differ much in cost, as Mandelbrot's do.
const TASKS_FOR_A_CORE: usize = 32;
const LONGEST_TASK: usize = 16 * BLOCK;

/// Room for a block of any dtype.
type Register = [[u64; 2]; BLOCK];

/// # Safety
/// The accesses must have this shape and the function's types. The outputs must be contiguous,
/// and nothing else may use them.
pub(crate) unsafe fn map(function: Loop, shape: &[usize], inputs: &[Access], outputs: &[Access]) {
    let size: usize = shape.iter().product();
    let step = (size / (TASKS_FOR_A_CORE * rayon::current_num_threads())).clamp(1, LONGEST_TASK);
    let count = size.div_ceil(step);
    let run = |tasks: &mut dyn Iterator<Item = usize>| {
        let mut registers = Box::<[Register]>::new_uninit_slice(inputs.len());
        let mut worker = Worker {
            function,
            shape,
            inputs,
            outputs,
            registers: Pointer::to_mut(&mut registers),
            from: vec![std::ptr::null(); inputs.len()],
            to: vec![std::ptr::null_mut(); outputs.len()],
        };
        for first in tasks.map(|task| task * step) {
            for elements in blocks::split(first..size.min(first + step), shape[shape.len() - 1]) {
                // SAFETY: as the caller promises, and tasks cover separate elements.
                unsafe { worker.run(elements) };
            }
        }
    };

    let start = Instant::now();
    let mut done = 0;
    run(&mut std::iter::from_fn(|| {
        interrupt::check();
        let goes_on = done < count && start.elapsed() < ALONE_FOR;
        done += usize::from(goes_on);
        goes_on.then(|| done - 1)
    }));
    if done < count {
        share_out(count - done, &|tasks| {
            run(&mut tasks.map(|task| done + task))
        });
    }
}

struct Worker<'a> {
    function: Loop,
    shape: &'a [usize],
    inputs: &'a [Access],
    outputs: &'a [Access],
    /// One for each input.
    registers: Pointer<'a>,
    from: Vec<*const u8>,
    to: Vec<*mut u8>,
}

impl Worker<'_> {
    /// # Safety
    /// As for [`map`], and the elements must be at most a block that no other thread has.
    unsafe fn run(&mut self, elements: Range<usize>) {
        let first = elements.start;
        let block = Block::new(self.shape, elements);
        // SAFETY, throughout: as the caller promises.
        for (index, input) in self.inputs.iter().enumerate() {
            let place = block.direct(input).unwrap_or_else(|| {
                let register = self.registers.add::<Register>(index);
                unsafe { block.load(input, register) };
                register
            });
            self.from[index] = unsafe { place.raw() };
        }
        for (place, output) in self.to.iter_mut().zip(self.outputs) {
            *place = unsafe { output.start().add_bytes(first * output.itemsize).raw() };
        }
        unsafe { (self.function)(block.count, &self.from, &self.to) }
    }
}
