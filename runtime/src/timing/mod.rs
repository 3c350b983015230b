//! Times array code honestly: warm, with lazy results forced, and with the GPU waited for.

mod compare;
mod profile;

pub use compare::{Comparison, compare};
pub(crate) use profile::Recording;
pub use profile::{Profile, ProfileRow, profile};

use crate::core::activity::counters;
use crate::core::device::Device;
use crate::core::interrupt;
use crate::core::shape::{self, Int};
use crate::devices::{self, synchronize};
use crate::graph::{self, eval_pending};
use cuprite_doctor::text::{self, duration, three_digits};
use std::fmt;
use std::time::{Duration, Instant};

/// A run has enough loops to last this long, so that the clocks and the last wait count for little.
const RUN_TIME: Duration = Duration::from_millis(20);
const MAX_LOOPS: usize = 10_000_000;
const RUNS: usize = 7;
/// Calls that are this slow get fewer runs.
const SLOW_CALL: Duration = Duration::from_secs(1);
const SLOW_RUNS: usize = 3;

/// What [`timeit`] measured. Every time is for one finished call.
#[derive(Clone)]
#[non_exhaustive]
#[must_use]
pub struct Timing {
    /// The median over the runs, by the wall clock.
    pub wall: Duration,
    /// The fastest run.
    pub min: Duration,
    /// The slowest run.
    pub max: Duration,
    /// The first call, which may include compiling and allocating. It counts in nothing else.
    pub first: Duration,
    /// The median by the GPU's own clock, if a GPU took part.
    pub gpu: Option<Duration>,
    /// The number of runs.
    pub runs: usize,
    /// The calls in each run.
    pub loops: usize,
    /// Kernels launched.
    pub launches: f64,
    /// Bytes that kernels read and wrote.
    pub bytes: f64,
    /// Bytes copied between the host and a GPU.
    pub transferred: f64,
    /// Where the work ran.
    pub device: Device,
    /// Whether a CUDA kernel was simulated on the CPU, whose time says nothing about a GPU's.
    pub emulated: bool,
    /// Whether the calls made lazy arrays.
    makes_arrays: bool,
}

/// Times a closure. It must return its result, because an array that is dropped is never computed.
///
/// ```
/// # use cuprite::prelude::*;
/// let x = random::uniform(1000, F32);
/// let timing = timeit(|| x.exp());
/// assert_eq!(timing.launches, 1.0);
/// ```
#[track_caller]
pub fn timeit<T>(work: impl FnMut() -> T) -> Timing {
    timeit_with(0, 0, work)
}

/// As [`timeit`], with `runs` runs of `loops` calls each. For 0, it chooses.
///
/// ```
/// # use cuprite::prelude::*;
/// let timing = timeit_with(10, 3, || ones(1000).exp());
/// assert_eq!((timing.loops, timing.runs), (10, 3));
/// ```
#[track_caller]
pub fn timeit_with<T>(loops: impl Int, runs: impl Int, mut work: impl FnMut() -> T) -> Timing {
    let loops = shape::length("timeit", loops);
    let runs = shape::length("timeit", runs);
    measure(loops, runs, &mut || {
        let result = std::hint::black_box(work());
        eval_pending();
        drop(result);
    })
}

/// The time of one call in a run.
struct Run {
    wall: Duration,
    gpu: Duration,
}

#[track_caller]
fn measure(loops: usize, runs: usize, call: &mut dyn FnMut()) -> Timing {
    eval_pending();
    synchronize();
    let first = run(1, call).wall;
    let (loops, warm) = match loops {
        0 => choose_loops(call),
        given => (given, first),
    };
    let runs = match runs {
        0 if warm >= SLOW_CALL => SLOW_RUNS,
        0 => RUNS,
        given => given,
    };

    let before = counters();
    let deferred_before = graph::deferred_count();
    let results: Vec<Run> = (0..runs).map(|_| run(loops, call)).collect();
    let done = counters() - before;
    let per_call = |total: u64| total as f64 / (runs as f64 * loops as f64);
    let wall = sorted(results.iter().map(|run| run.wall));
    let on_gpu = sorted(results.iter().map(|run| run.gpu));
    let used_gpu = done.gpu_launches + done.transferred > 0;
    let gpu = used_gpu.then(devices::chosen_gpu).flatten();
    Timing {
        wall: median(&wall),
        min: wall[0],
        max: wall[runs - 1],
        first,
        gpu: used_gpu.then(|| median(&on_gpu)),
        runs,
        loops,
        launches: per_call(done.launches),
        bytes: per_call(done.bytes),
        transferred: per_call(done.transferred),
        device: gpu.unwrap_or(Device::Cpu),
        emulated: done.emulated_launches > 0,
        makes_arrays: graph::deferred_count() > deferred_before,
    }
}

/// The loops that fill a run, and the time of a warm call.
#[track_caller]
fn choose_loops(call: &mut dyn FnMut()) -> (usize, Duration) {
    let mut trial = 1;
    loop {
        let warm = run(trial, call).wall;
        trial *= 10;
        if trial >= MAX_LOOPS || warm * trial as u32 >= RUN_TIME {
            let loops = RUN_TIME.div_duration_f64(warm) as usize;
            return (loops.clamp(1, MAX_LOOPS), warm);
        }
    }
}

#[track_caller]
fn run(loops: usize, call: &mut dyn FnMut()) -> Run {
    let gpus = devices::in_use().filter(|backend| backend.device() != Device::Cpu);
    let gpu_starts: Vec<_> = gpus.map(|gpu| (gpu, gpu.mark())).collect();
    let start = Instant::now();
    for _ in 0..loops {
        interrupt::check();
        call();
    }
    let gpu_times = gpu_starts
        .iter()
        .map(|(gpu, start)| gpu.mark().since(&**start));
    let on_gpu = gpu_times.max().unwrap_or_default();
    synchronize();
    Run {
        wall: start.elapsed().div_f64(loops as f64),
        gpu: on_gpu.div_f64(loops as f64),
    }
}

fn sorted(times: impl Iterator<Item = Duration>) -> Vec<Duration> {
    let mut times: Vec<Duration> = times.collect();
    times.sort();
    times
}

fn median(sorted: &[Duration]) -> Duration {
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2
}

impl Timing {
    /// Gigabytes a second that kernels and copies moved.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let x = ones(100_000);
    /// println!("{:.1} GB/s", timeit(|| &x + 1).gb_per_second());
    /// ```
    pub fn gb_per_second(&self) -> f64 {
        (self.bytes + self.transferred) / self.wall.as_secs_f64().max(1e-12) / 1e9
    }

    /// The device, for a label.
    pub(crate) fn place(&self) -> String {
        let emulated = if self.emulated {
            ", CUDA simulated"
        } else {
            ""
        };
        format!("{} ({}{emulated})", self.device, self.device.name())
    }

    fn describe_work(&self) -> String {
        let launches = (self.launches * 100.0).round() / 100.0;
        let noun = if launches == 1.0 {
            "launch"
        } else {
            "launches"
        };
        let rate = three_digits(self.gb_per_second());
        let detail = if self.transferred > 0.0 {
            let copied = text::bytes(self.transferred as u64);
            format!("{copied} copied to or from the host, {rate} GB/s")
        } else if self.bytes > 0.0 || self.launches > 0.0 {
            format!("{rate} GB/s")
        } else if self.makes_arrays {
            "so no array was computed. A lazy result that is dropped never runs.".into()
        } else {
            "so this times only Rust code on the host. Naming or viewing an array that was \
             computed earlier does no work: time the expression that makes it."
                .into()
        };
        format!("{launches} {noun} per call, {detail}")
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [wall, min, max, first] = [self.wall, self.min, self.max, self.first].map(duration);
        let runs = text::count(self.runs, "run");
        let loops = text::count(self.loops, "loop");
        writeln!(f, "{wall} per call on {}", self.place())?;
        writeln!(
            f,
            "  wall time   median {wall}, spread {min} to {max}, over {runs} of {loops}"
        )?;
        if let Some(gpu) = self.gpu {
            writeln!(f, "  GPU time    median {}", duration(gpu))?;
        }
        writeln!(f, "  first call  {first}, not counted above")?;
        write!(f, "  work        {}", self.describe_work())
    }
}

impl fmt::Debug for Timing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
