//! A recorded function: a list of steps over slots, and the way to run it.

use super::{Manner, Work};
use crate::core::backend::Backend;
use crate::core::compute;
use crate::core::device::Device;
use crate::core::dtype::DType;
use crate::core::layout::Layout;
use crate::core::plan::{Action, Plan, Reduction};
use crate::core::pool::{Buffer, Pool};
use crate::core::view::View;
use std::sync::Arc;

pub(super) enum Slot {
    Constant(Arc<Buffer>),
    /// It gets a buffer for each run: an input's, one that some work made, or a new one.
    New {
        pool: &'static Pool,
        bytes: usize,
    },
}

/// A view of a slot.
#[derive(Clone)]
pub(super) struct Part {
    pub slot: usize,
    pub dtype: DType,
    pub layout: Layout,
}

pub(super) enum Step {
    Plan {
        /// Arranged, and with no buffers.
        plan: Box<Plan<'static>>,
        reduction: Option<Reduction>,
        /// For each input, then each output. A counter has none.
        slots: Vec<Option<usize>>,
        tables: Vec<Part>,
        bytes: usize,
    },
    Work {
        manner: Manner,
        work: Work,
        reads: Vec<Part>,
        writes: Vec<Part>,
        results: Vec<Part>,
    },
}

/// Finds the back end of a device.
pub(crate) type BackendOf = fn(Device) -> &'static dyn Backend;

pub(crate) struct Script {
    backend_of: BackendOf,
    slots: Vec<Slot>,
    /// Each with the slots that nothing needs after it.
    steps: Vec<(Step, Vec<usize>)>,
    inputs: Vec<Part>,
    outputs: Vec<Part>,
}

impl Step {
    /// The slots that it reads, and those that it writes or makes.
    fn slots(&self) -> [Vec<usize>; 2] {
        let of = |parts: &[Part]| parts.iter().map(|part| part.slot).collect::<Vec<_>>();
        match self {
            Self::Plan {
                plan,
                slots,
                tables,
                ..
            } => {
                let (inputs, outputs) = slots.split_at(plan.inputs.len());
                let read = inputs.iter().flatten().copied().chain(of(tables));
                [read.collect(), outputs.iter().flatten().copied().collect()]
            }
            Self::Work {
                reads,
                writes,
                results,
                ..
            } => [of(reads), [of(writes), of(results)].concat()],
        }
    }
}

impl Script {
    /// Keeps the steps that lead to the outputs or have effects, and the constants that those read.
    pub(super) fn new(
        backend_of: BackendOf,
        mut slots: Vec<Slot>,
        steps: Vec<Step>,
        inputs: Vec<Part>,
        outputs: Vec<Part>,
    ) -> Self {
        let mut is_needed = vec![false; slots.len()];
        for output in &outputs {
            is_needed[output.slot] = true;
        }
        let mut kept = Vec::new();
        for step in steps.into_iter().rev() {
            let [read, written] = step.slots();
            let has_effects = matches!(step, Step::Work { manner, .. } if manner.has_effects);
            if has_effects || written.iter().any(|&slot| is_needed[slot]) {
                let mut last_used = [read, written].concat();
                last_used.retain(|&slot| !std::mem::replace(&mut is_needed[slot], true));
                kept.push((step, last_used));
            }
        }
        kept.reverse();
        for (slot, is_needed) in slots.iter_mut().zip(is_needed) {
            if let (Slot::Constant(buffer), false) = (&slot, is_needed) {
                let pool = buffer.pool();
                *slot = Slot::New { pool, bytes: 0 };
            }
        }
        Self {
            backend_of,
            slots,
            steps: kept,
            inputs,
            outputs,
        }
    }

    pub fn launches(&self) -> usize {
        self.steps.len()
    }

    /// The bytes that one run moves.
    pub fn bytes(&self) -> usize {
        let bytes = |part: &Part| part.layout.distinct_size() * part.dtype.itemsize();
        let of_step = |(step, _): &(Step, _)| match step {
            Step::Plan { bytes, .. } => *bytes,
            Step::Work {
                reads,
                writes,
                results,
                ..
            } => reads.iter().chain(writes).chain(results).map(bytes).sum(),
        };
        self.steps.iter().map(of_step).sum()
    }

    /// The one device that has all of its arrays, if it only queues work there.
    pub fn queues_on(&self) -> Option<Device> {
        let waits = |(step, _): &(Step, _)| matches!(step, Step::Work { manner, .. } if !manner.only_queues);
        let mut devices = (0..self.slots.len()).map(|slot| self.pool(slot).device());
        let first = devices.next()?;
        (devices.all(|device| device == first) && !self.steps.iter().any(waits)).then_some(first)
    }

    fn pool(&self, slot: usize) -> &'static Pool {
        match &self.slots[slot] {
            Slot::Constant(buffer) => buffer.pool(),
            Slot::New { pool, .. } => pool,
        }
    }

    /// Whether each output is like the input in its place, so that one run can follow another.
    pub fn is_closed(&self) -> bool {
        let kind = |part: &Part| {
            (
                part.layout.shape.clone(),
                part.dtype,
                self.pool(part.slot).device(),
            )
        };
        self.inputs
            .iter()
            .map(kind)
            .eq(self.outputs.iter().map(kind))
    }

    /// The outputs for row-major inputs that start their buffers, and are like those of the trace.
    #[track_caller]
    pub fn run(&self, inputs: Vec<View>) -> Vec<View> {
        self.run_steps(inputs, &self.steps)
    }

    #[track_caller]
    fn run_steps(&self, inputs: Vec<View>, steps: &[(Step, Vec<usize>)]) -> Vec<View> {
        let mut buffers = vec![None; self.slots.len()];
        assert_eq!(inputs.len(), self.inputs.len());
        for (part, view) in self.inputs.iter().zip(inputs) {
            assert!(
                view.is_whole()
                    && view.shape() == &part.layout.shape[..]
                    && view.dtype() == part.dtype
            );
            assert_eq!(view.device(), self.pool(part.slot).device());
            buffers[part.slot] = Some(Arc::clone(view.buffer()));
        }
        let mut run = Run {
            script: self,
            buffers,
        };
        for (step, last_used) in steps {
            run.step(step);
            for &slot in last_used {
                run.buffers[slot] = None;
            }
        }
        run.views(&self.outputs)
    }

    /// If a closed script is one elementwise kernel in which each element follows from those in
    /// its own place: the additions' worth of work in one run.
    pub fn work_in_place(&self) -> Option<usize> {
        let plan = self.looping_plan(1)?;
        Some(plan.size() * plan.work_each())
    }

    /// Runs such a script many times over, while its values stay in registers.
    #[track_caller]
    pub fn run_in_place(&self, inputs: Vec<View>, times: usize) -> Vec<View> {
        let plan = self.looping_plan(times).expect("the script runs in place");
        let [
            (
                Step::Plan {
                    slots,
                    tables,
                    bytes,
                    ..
                },
                _,
            ),
        ] = &self.steps[..]
        else {
            unreachable!("the script is one plan")
        };
        let step = Step::Plan {
            plan: Box::new(plan),
            reduction: None,
            slots: slots.clone(),
            tables: tables.clone(),
            bytes: *bytes,
        };
        self.run_steps(inputs, &[(step, Vec::new())])
    }

    fn looping_plan(&self, times: usize) -> Option<Plan<'static>> {
        let [
            (
                Step::Plan {
                    plan,
                    reduction: None,
                    slots,
                    tables,
                    ..
                },
                _,
            ),
        ] = &self.steps[..]
        else {
            return None;
        };
        let (read, written) = slots.split_at(plan.inputs.len());
        let mut feedback = Vec::new();
        let changes = self.inputs.iter().zip(&self.outputs);
        for (old, new) in changes.filter(|(old, new)| old.slot != new.slot) {
            let output = written.iter().position(|&slot| slot == Some(new.slot))?;
            let place = &plan.outputs[output];
            let is_copy = matches!(
                plan.program.action(plan.program.outputs[output]),
                Action::Load { .. }
            );
            if is_copy
                || plan.size() != new.layout.size()
                || tables.iter().any(|table| table.slot == old.slot)
            {
                return None;
            }
            for input in (0..read.len()).filter(|&input| read[input] == Some(old.slot)) {
                let mut actions = plan.program.steps.iter().map(|step| step.action);
                let load = actions.position(|action| {
                    action
                        == Action::Load {
                            input: input as u16,
                        }
                })?;
                let access = &plan.inputs[input];
                if (access.offset, &access.strides) != (place.offset, &place.strides) {
                    return None;
                }
                feedback.push((load as u16, output as u16));
            }
        }
        let mut plan = plan.without_buffers();
        plan.program.feedback = feedback;
        plan.words.push(times as u64);
        (!plan.program.feedback.is_empty()).then_some(plan)
    }
}

/// The buffers of one run.
struct Run<'a> {
    script: &'a Script,
    buffers: Vec<Option<Arc<Buffer>>>,
}

impl Run<'_> {
    #[track_caller]
    fn buffer(&mut self, slot: usize) -> Arc<Buffer> {
        match self.script.slots[slot] {
            Slot::Constant(ref buffer) => Arc::clone(buffer),
            Slot::New { pool, bytes } => match &mut self.buffers[slot] {
                Some(buffer) => Arc::clone(buffer),
                none => match pool.take(bytes) {
                    Ok(buffer) => Arc::clone(none.insert(Arc::new(buffer))),
                    Err(shortage) => pool.refuse(shortage),
                },
            },
        }
    }

    #[track_caller]
    fn views(&mut self, parts: &[Part]) -> Vec<View> {
        let mut views = Vec::with_capacity(parts.len());
        for part in parts {
            views.push(View::new(
                self.buffer(part.slot),
                part.dtype,
                part.layout.clone(),
            ));
        }
        views
    }

    #[track_caller]
    fn step(&mut self, step: &Step) {
        match step {
            Step::Plan {
                plan,
                reduction,
                slots,
                tables,
                ..
            } => {
                let mut plan = plan.without_buffers();
                plan.tables = self.views(tables);
                for (access, slot) in plan.inputs.iter_mut().chain(&mut plan.outputs).zip(slots) {
                    if let Some(slot) = *slot {
                        // SAFETY: the buffer stands for the one that the plan had when it was traced.
                        unsafe { access.set_buffer(self.buffer(slot)) };
                    }
                }
                let output = plan.outputs[0].buffer().expect("an output has a slot");
                compute::launch((self.script.backend_of)(output.device()), &plan, *reduction);
            }
            Step::Work {
                manner,
                work,
                reads,
                writes,
                results,
            } => {
                let written = self.views(writes);
                // SAFETY: nothing else had these elements when the work was traced, and the same
                // steps have run since the start.
                let writes = written.iter().map(|view| unsafe { view.assume_private() });
                let made = work(&self.views(reads), writes.collect());
                let made = match made {
                    Ok(made) => made,
                    Err(failure) => panic!("{}, inside jit: {failure}", manner.name),
                };
                for (part, view) in results.iter().zip(made) {
                    assert!(
                        *view.layout() == part.layout,
                        "{} changed its layout",
                        manner.name
                    );
                    self.buffers[part.slot] = Some(Arc::clone(view.buffer()));
                }
            }
        }
    }
}
