//! Packs the argument of a fused kernel, as `kernels/access.cu` declares it.

use super::module::LaunchConfig;
use super::variant::{Frame, Variant};
use crate::core::plan::{MAX_ARGUMENT_BYTES, Plan};
use crate::core::pointer::Pointer;
use smallvec::SmallVec;
use std::marker::PhantomData;

/// The threads in a block of a fused kernel.
pub(super) const THREADS: usize = 256;

/// A kernel's `Args`, whose size depends on its plan. It borrows what it points to.
pub(crate) struct Arguments<'a> {
    words: SmallVec<[u64; 32]>,
    borrow: PhantomData<Pointer<'a>>,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Extent {
    length: usize,
    height: usize,
    count: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Teams<'a> {
    pub reduced: usize,
    pub team_bits: usize,
    pub results: usize,
    pub partial: Pointer<'a>,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Axis {
    size: usize,
    multiplier: u32,
    shift: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Table<'a> {
    start: Pointer<'a>,
    last: usize,
}

impl<'a> Arguments<'a> {
    /// The launch of an elementwise kernel, and its argument.
    pub fn for_map(plan: &'a Plan, variant: &Variant) -> (LaunchConfig, Self) {
        let steps = variant.steps(plan);
        let count: usize = steps.iter().product();
        let blocks = match variant.frame {
            Frame::Map { unroll } => count.div_ceil(THREADS * unroll),
            _ => count,
        };
        let rest = plan.rest.as_deref();
        let arguments = Self::new(plan, &steps, count, |arguments| {
            if let Some(&rest) = rest {
                let output = &plan.outputs[0];
                arguments.push(blocks);
                arguments.push(
                    output
                        .start()
                        .offset_bytes(-output.offset * output.itemsize as isize),
                );
                arguments.push(rest);
            }
        });
        let copying = rest.map_or(0, |rest| rest.size().div_ceil(THREADS));
        let config = LaunchConfig::new(blocks + copying, THREADS);
        (config.with_work(config.work * turns(plan)), arguments)
    }

    pub(super) fn for_reduction(
        plan: &'a Plan,
        steps: &[usize],
        count: usize,
        teams: Teams<'a>,
    ) -> Self {
        Self::new(plan, steps, count, |arguments| arguments.push(teams))
    }

    /// `add_own` adds what only some frames have.
    #[inline(always)]
    fn new(plan: &'a Plan, steps: &[usize], count: usize, add_own: impl FnOnce(&mut Self)) -> Self {
        let mut arguments = Self {
            words: SmallVec::new(),
            borrow: PhantomData,
        };
        let axes = plan.shape.len();
        arguments.push(Extent {
            length: plan.row_length(),
            height: plan.shape[axes.saturating_sub(2)],
            count,
        });
        add_own(&mut arguments);
        for &size in steps {
            arguments.push(Axis::new(size));
        }

        // C++ has no empty arrays, so each list ends with a spare entry.
        let has_folds = !plan.program.bodies.is_empty();
        for access in plan.accesses() {
            if access.is_counter() {
                arguments.push(access.offset);
            } else {
                arguments.push(access.start());
            }
            for &stride in &access.strides {
                arguments.push(stride);
            }
            if has_folds {
                arguments.push(access.turn_stride());
            }
        }
        arguments.pad(1 + axes + usize::from(has_folds));
        for &word in &plan.words {
            arguments.push(word);
        }
        arguments.pad(1);
        for table in &plan.tables {
            arguments.push(Table {
                start: table.start(),
                last: table.size().saturating_sub(1),
            });
        }
        arguments.pad(size_of::<Table>() / size_of::<u64>());

        let bytes = size_of_val(arguments.as_words());
        assert!(
            bytes <= MAX_ARGUMENT_BYTES,
            "the graph splits a kernel that takes {bytes} bytes"
        );
        arguments
    }

    pub fn as_words(&self) -> &[u64] {
        &self.words
    }

    /// Appends one of this file's structs, or a field of one word.
    #[inline(always)]
    fn push<T: Copy + 'a>(&mut self, value: T) {
        const { assert!(align_of::<T>() == align_of::<u64>()) };
        let length = size_of::<T>() / size_of::<u64>();
        // SAFETY: the value is aligned as words are, and none of these types has padding.
        let words: &[u64] =
            unsafe { std::slice::from_raw_parts((&raw const value).cast(), length) };
        for &word in words {
            self.words.push(word);
        }
    }

    #[inline(always)]
    fn pad(&mut self, words: usize) {
        for _ in 0..words {
            self.words.push(0);
        }
    }
}

/// A number that one kernel's time for an element is in proportion to.
pub(super) fn turns(plan: &Plan) -> f64 {
    let has_loops = !plan.program.bodies.is_empty() || !plan.program.feedback.is_empty();
    if has_loops {
        plan.work_each() as f64
    } else {
        1.0
    }
}

impl Axis {
    /// Granlund and Montgomery's multiplier turns a 32-bit division into a multiply and a shift.
    fn new(size: usize) -> Self {
        let shift = size.next_power_of_two().ilog2();
        let multiplier = match shift {
            ..u32::BITS => (((1 << shift) - size) << u32::BITS) / size + 1,
            _ => 0,
        };
        Self {
            size,
            multiplier: multiplier as u32,
            shift,
        }
    }
}
