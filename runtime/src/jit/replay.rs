//! Chooses how to run a script many times: within one kernel, as a recording, or step by step.

use crate::core::activity::{self, LaunchScope};
use crate::core::backend::{Backend, Recording};
use crate::core::device::Device;
use crate::core::interrupt::{self, Owner};
use crate::core::pool::Buffer;
use crate::core::trace::Script;
use crate::core::view::View;
use crate::devices;
use std::cell::OnceCell;

/// The additions' worth of work in one launch of a kernel that loops, and on the CPU in one block of
/// it. An interrupt has to wait for that.
const LOOP_WORK: usize = 1 << 36;
const MOST_TURNS: usize = 1 << 12;
/// A recording of several runs has about this many launches.
const RECORDED_LAUNCHES: usize = 128;
/// A kernel that moves more takes longer than launching it does, so recording it gains nothing.
const QUICK_KERNEL_BYTES: usize = 32 << 20;
/// Playing a recording costs as much as so many launches, and one more for so many bytes that are copied in and out.
const LAUNCHES_TO_PLAY: usize = 6;
const BYTES_PER_LAUNCH: usize = 1 << 20;

pub(super) struct Replayer {
    pub script: Script,
    /// Of one run, and of several. `None` within if the device cannot record.
    recorded: [OnceCell<Option<Recorded>>; 2],
}

/// Some runs that a device has recorded, with the buffers that they always use.
struct Recorded {
    recording: Box<dyn Recording>,
    runs: usize,
    inputs: Vec<View>,
    outputs: Vec<View>,
    _scratch: Vec<Buffer>,
}

impl Replayer {
    pub fn new(script: Script) -> Self {
        let recorded = Default::default();
        Self { script, recorded }
    }

    /// The outputs of so many runs in a row. No input is written.
    #[track_caller]
    pub fn run(&self, mut state: Vec<View>, mut times: usize) -> Vec<View> {
        let script = &self.script;
        if let Some(work) = (times > 1).then(|| script.work_in_place()).flatten() {
            while times > 0 {
                let turns = times.min((LOOP_WORK / work).clamp(1, MOST_TURNS));
                state = script.run_in_place(state, turns);
                times -= turns;
            }
        }
        let launches = script.launches();
        // A profile shows each kernel, which a recording would hide.
        let may_pay = times > 0
            && script.bytes() < launches * QUICK_KERNEL_BYTES
            && !activity::is_recording();
        let gpu = may_pay
            .then(|| script.queues_on())
            .flatten()
            .filter(|&device| device != Device::Cpu);
        if let Some(backend) = gpu.map(devices::backend) {
            for (runs, recorded) in [RECORDED_LAUNCHES.div_ceil(launches), 1]
                .into_iter()
                .zip(&self.recorded)
            {
                let bytes: usize = state
                    .iter()
                    .map(|view| view.size() * view.dtype().itemsize())
                    .sum();
                let saved = (runs * launches).saturating_sub(LAUNCHES_TO_PLAY);
                if times < runs || bytes >= saved * BYTES_PER_LAUNCH {
                    continue;
                }
                let recorded = recorded.get_or_init(|| self.record(backend, &state, runs));
                while let Some(recorded) = recorded.as_ref().filter(|_| times >= runs) {
                    state = self.play(backend, recorded, &state);
                    times -= runs;
                }
            }
        }
        for _ in 0..times {
            interrupt::check();
            state = script.run(state);
        }
        state
    }

    #[track_caller]
    fn record(&self, backend: &dyn Backend, like: &[View], runs: usize) -> Option<Recorded> {
        let allocate = |view: &View| backend.allocate(view.shape(), view.dtype());
        let inputs: Vec<View> = like.iter().map(allocate).collect();
        let mut outputs = inputs.clone();
        // Nothing runs yet, so nothing is counted.
        let _scope = LaunchScope::enter();
        let (recording, scratch) = backend.pool().set_aside(|| {
            backend.record(&mut || {
                for _ in 0..runs {
                    outputs = Owner::Nobody.run(|| self.script.run(std::mem::take(&mut outputs)));
                }
            })
        });
        Some(Recorded {
            recording: recording?,
            runs,
            inputs,
            outputs,
            _scratch: scratch,
        })
    }

    #[track_caller]
    fn play(&self, backend: &dyn Backend, recorded: &Recorded, state: &[View]) -> Vec<View> {
        let launch = activity::start_launch(backend);
        // SAFETY: no array has the recording's buffers, and only this thread has the recording.
        let inputs = recorded
            .inputs
            .iter()
            .map(|input| unsafe { input.assume_private() });
        backend.copy_each(state.iter().zip(inputs).collect());
        // SAFETY: its buffers are held, and its inputs are filled.
        unsafe { recorded.recording.play() };
        let allocate = |like: &View| backend.allocate(like.shape(), like.dtype());
        let mut results: Vec<View> = recorded.outputs.iter().map(allocate).collect();
        backend.copy_each(
            recorded
                .outputs
                .iter()
                .zip(results.iter_mut().map(View::as_mut))
                .collect(),
        );
        launch.finish_several(
            recorded.runs * self.script.launches(),
            recorded.runs * self.script.bytes(),
        );
        results
    }
}
