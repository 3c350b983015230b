//! The trace that a thread has open.

use super::script::{BackendOf, Part, Script, Slot, Step};
use super::{Made, Manner, Work};
use crate::core::backend::Backend;
use crate::core::dtype::DType;
use crate::core::layout::Layout;
use crate::core::plan::{AxisMap, Plan, Reduction};
use crate::core::pool::Buffer;
use crate::core::view::{View, ViewMut};
use crate::core::{compute, lock};
use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

const NO_VALUES: &str = "jit: this needs the values of an array, which a trace does not have: they \
    change from call to call.\nRead, print or save the array after `call` returns. To choose by \
    values, use `where_`. A shape cannot depend on them, as that of `filter` or `unique` does.";
const OTHER_THREAD: &str = "jit: an array of the function that is being traced is used on another \
    thread, whose work the trace would miss. Keep the function on one thread.";

/// The numbers of the traces that are open on any thread, and how many they are.
static OPEN: Mutex<Vec<u32>> = Mutex::new(Vec::new());
static OPEN_COUNT: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// It is taken out while it is at work, and while a step that it has recorded runs.
    static RECORDER: RefCell<Option<Recorder>> = const { RefCell::new(None) };
    /// The number of this thread's trace, or 0.
    static OWN: Cell<u32> = const { Cell::new(0) };
    static IS_PEEKING: Cell<bool> = const { Cell::new(false) };
}

/// A buffer's place in the last trace that wrote it.
#[derive(Clone, Copy)]
struct Tag {
    trace: u32,
    slot: usize,
    is_variable: bool,
}

impl Tag {
    fn of(buffer: &Buffer) -> Self {
        let bits = buffer.tag.load(Relaxed);
        Self {
            trace: (bits >> 32) as u32,
            slot: bits as u32 as usize / 2,
            is_variable: bits & 1 == 1,
        }
    }

    fn put_on(self, buffer: &Buffer) {
        let place = 2 * self.slot as u64 + u64::from(self.is_variable);
        buffer
            .tag
            .store(u64::from(self.trace) << 32 | place, Relaxed);
    }
}

#[derive(Default)]
struct Recorder {
    slots: Vec<Slot>,
    steps: Vec<Step>,
    inputs: Vec<Part>,
    /// Holding the inputs keeps the function from writing into them.
    held: Vec<View>,
}

/// This thread's trace, which ends when this is dropped.
pub(crate) struct Open(());

impl Open {
    pub fn new() -> Self {
        static LAST: AtomicU32 = AtomicU32::new(0);
        let number = LAST.fetch_add(1, Relaxed) + 1;
        assert_eq!(OWN.replace(number), 0, "traces do not nest");
        lock(&OPEN).push(number);
        OPEN_COUNT.fetch_add(1, Relaxed);
        RECORDER.set(Some(Recorder::default()));
        Self(())
    }

    /// The script that makes these views.
    pub fn finish(self, outputs: &[View], backend_of: BackendOf) -> Script {
        let mut recorder = RECORDER.take().expect("the trace is open");
        let outputs = outputs.iter().map(|view| recorder.part(view)).collect();
        Script::new(
            backend_of,
            recorder.slots,
            recorder.steps,
            recorder.inputs,
            outputs,
        )
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        let number = OWN.take();
        lock(&OPEN).retain(|&open| open != number);
        OPEN_COUNT.fetch_sub(1, Relaxed);
        RECORDER.take();
    }
}

#[inline]
pub(crate) fn any_is_open() -> bool {
    OPEN_COUNT.load(Relaxed) > 0
}

/// Whether this thread is tracing.
#[inline]
pub(crate) fn is_open() -> bool {
    any_is_open() && OWN.get() != 0
}

/// Whether a buffer is variable in this thread's trace.
pub(crate) fn is_variable(buffer: &Buffer) -> bool {
    let tag = Tag::of(buffer);
    tag.is_variable && tag.trace == OWN.get()
}

/// Whether a buffer is variable in a trace that another thread has open.
#[inline]
pub(crate) fn is_others(buffer: &Buffer) -> bool {
    any_is_open() && {
        let tag = Tag::of(buffer);
        tag.is_variable && tag.trace != OWN.get() && lock(&OPEN).contains(&tag.trace)
    }
}

/// Panics if the host must not see a buffer. One that it `writes` is a constant from then on.
#[inline]
#[track_caller]
pub(crate) fn before_host_access(buffer: &Buffer, writes: bool) {
    if !any_is_open() {
        return;
    }
    assert!(!is_others(buffer), "{OTHER_THREAD}");
    let is_recording = RECORDER.with_borrow(Option::is_some);
    assert!(
        !is_variable(buffer) || !is_recording || IS_PEEKING.get(),
        "{NO_VALUES}"
    );
    if writes {
        buffer.tag.store(0, Relaxed);
    }
}

/// Lets `look` see this call's values. What it makes must not outlive it.
pub(crate) fn peeking(look: impl FnOnce()) {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_PEEKING.set(self.0);
        }
    }
    let _restore = Restore(IS_PEEKING.replace(true));
    look();
}

/// Makes a row-major view, which has its buffer to itself, the script's next input.
pub(crate) fn add_input(view: &View) {
    with_recorder(|recorder| {
        recorder.add_slot(view.buffer(), true);
        let part = recorder.part(view);
        recorder.inputs.push(part);
        recorder.held.push(view.clone());
    });
}

/// Records a plan that is about to run.
#[inline]
#[track_caller]
pub(crate) fn record_plan(backend: &dyn Backend, plan: &Plan, reduction: Option<Reduction>) {
    if !any_is_open() {
        return;
    }
    let inputs = plan.inputs.iter().filter_map(|input| input.buffer());
    let read = || inputs.clone().chain(plan.tables.iter().map(View::buffer));
    assert!(!read().any(|buffer| is_others(buffer)), "{OTHER_THREAD}");
    with_recorder(|recorder| {
        let is_variable = read().any(|buffer| is_variable(buffer));
        for (number, output) in plan.outputs.iter().enumerate() {
            // Only a write's own output, which is the last, is part of an existing array.
            let exists = plan.in_place && number + 1 == plan.outputs.len();
            recorder.write(
                backend,
                output.buffer().expect("it is run"),
                exists,
                is_variable,
            );
        }
        let slots = plan
            .accesses()
            .map(|access| Some(recorder.slot(access.buffer()?)));
        let step = Step::Plan {
            slots: slots.collect(),
            tables: plan
                .tables
                .iter()
                .map(|table| recorder.part(table))
                .collect(),
            plan: Box::new(plan.without_buffers()),
            reduction,
            bytes: plan.bytes(),
        };
        recorder.steps.push(step);
    });
}

#[track_caller]
pub(super) fn record_work(
    backend: &dyn Backend,
    manner: Manner,
    reads: &[View],
    writes: Vec<ViewMut>,
    work: Work,
) -> Made {
    let read = || {
        reads
            .iter()
            .map(View::buffer)
            .chain(writes.iter().map(ViewMut::buffer))
    };
    assert!(!read().any(|buffer| is_others(buffer)), "{OTHER_THREAD}");
    let is_variable = manner.has_effects || read().any(|buffer| is_variable(buffer));
    let Some(mut taken) = Taken::new() else {
        return work(reads, writes);
    };
    let recorder = taken.0.as_mut().expect("it was just taken");
    let mut written = Vec::new();
    for view in &writes {
        recorder.write(backend, view.buffer(), true, is_variable);
        written.push(Part {
            slot: recorder.slot(view.buffer()),
            dtype: view.dtype(),
            layout: view.layout().clone(),
        });
    }
    let read = reads.iter().map(|view| recorder.part(view)).collect();
    let made = work(reads, writes)?;
    let results = made.iter().map(|view| {
        recorder.add_slot(view.buffer(), is_variable);
        recorder.part(view)
    });
    let step = Step::Work {
        results: results.collect(),
        manner,
        work,
        reads: read,
        writes: written,
    };
    recorder.steps.push(step);
    Ok(made)
}

/// The thread's recorder, which records nothing until it is put back.
struct Taken(Option<Recorder>);

impl Taken {
    fn new() -> Option<Self> {
        RECORDER.take().map(|recorder| Self(Some(recorder)))
    }
}

impl Drop for Taken {
    fn drop(&mut self) {
        RECORDER.set(self.0.take());
    }
}

fn with_recorder(change: impl FnOnce(&mut Recorder)) {
    if let Some(Taken(Some(recorder))) = &mut Taken::new() {
        change(recorder);
    }
}

impl Recorder {
    fn add_slot(&mut self, buffer: &Buffer, is_variable: bool) {
        let tag = Tag {
            trace: OWN.get(),
            slot: self.slots.len(),
            is_variable,
        };
        tag.put_on(buffer);
        self.slots.push(Slot::New {
            pool: buffer.pool(),
            bytes: buffer.capacity(),
        });
    }

    /// The slot of a buffer that is read.
    fn slot(&mut self, buffer: &Arc<Buffer>) -> usize {
        let tag = Tag::of(buffer);
        if tag.trace == OWN.get() {
            return tag.slot;
        }
        let is_it = |slot: &Slot| matches!(slot, Slot::Constant(held) if Arc::ptr_eq(held, buffer));
        self.slots.iter().position(is_it).unwrap_or_else(|| {
            self.slots.push(Slot::Constant(Arc::clone(buffer)));
            self.slots.len() - 1
        })
    }

    fn part(&mut self, view: &View) -> Part {
        Part {
            slot: self.slot(view.buffer()),
            dtype: view.dtype(),
            layout: view.layout().clone(),
        }
    }

    /// Notes that a buffer is about to be written. If it has `contents` that the trace did not
    /// make, each call starts from a copy of those.
    fn write(
        &mut self,
        backend: &dyn Backend,
        buffer: &Arc<Buffer>,
        contents: bool,
        is_variable: bool,
    ) {
        let mut tag = Tag::of(buffer);
        if tag.trace == OWN.get() {
            tag.is_variable |= is_variable;
            return tag.put_on(buffer);
        }
        self.add_slot(buffer, is_variable);
        if contents {
            let words = Layout::row_major(&[buffer.capacity() / size_of::<u32>()]);
            let whole = View::new(Arc::clone(buffer), DType::U32, words);
            let snapshot = compute::copy(backend, &whole);
            let mut plan = Plan::new(whole.shape());
            let value = plan.load(&snapshot);
            // SAFETY: the plan runs only in a script, which gives it a new buffer.
            unsafe { plan.store_unshared(value, &whole, &AxisMap::identity(whole.shape())) };
            let step = Step::Plan {
                slots: [snapshot.buffer(), buffer]
                    .map(|buffer| Some(self.slot(buffer)))
                    .into(),
                tables: Vec::new(),
                plan: Box::new(plan.without_buffers()),
                reduction: None,
                bytes: plan.bytes(),
            };
            self.steps.push(step);
        }
    }
}
