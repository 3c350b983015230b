//! Times array code honestly: warm, with lazy results forced, and with the GPU waited for.

mod compare;
mod profile;

pub use compare::{Comparison, compare};
pub(crate) use profile::Recording;
pub use profile::{Profile, ProfileRow, profile};

use crate::text::{self, duration, three_digits};
use crate::{Device, Int, counters, eval_pending, interrupt, shape, synchronize};
use std::fmt;
use std::time::{Duration, Instant};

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
    /// Whether a CUDA kernel was emulated on the CPU.
    pub emulated: bool,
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
#[track_caller]
pub fn timeit_with<T>(loops: impl Int, runs: impl Int, mut work: impl FnMut() -> T) -> Timing {
    measure(
        shape::length("timeit", loops),
        shape::length("timeit", runs),
        &mut || {
            let result = std::hint::black_box(work());
            eval_pending();
            drop(result);
        },
    )
}

#[track_caller]
fn measure(loops: usize, runs: usize, call: &mut dyn FnMut()) -> Timing {
    const RUN_TIME: Duration = Duration::from_millis(20);
    eval_pending();
    synchronize();
    let mut run = |loops: usize| {
        let marks: Vec<_> = crate::cuda::opened().map(|gpu| (gpu, gpu.mark())).collect();
        let start = Instant::now();
        for _ in 0..loops {
            interrupt::check();
            call();
        }
        let on_gpu = marks
            .iter()
            .map(|(gpu, start)| gpu.mark().since(start))
            .max();
        synchronize();
        (
            start.elapsed().div_f64(loops as f64),
            on_gpu.unwrap_or_default().div_f64(loops as f64),
        )
    };
    let first = run(1).0;
    let (mut trial, mut warm) = (1, first);
    while loops == 0 && trial <= 1_000_000 && (trial == 1 || warm * trial < RUN_TIME) {
        warm = run(trial as usize).0;
        trial *= 10;
    }
    let loops = if loops > 0 {
        loops
    } else {
        RUN_TIME.div_duration_f64(warm).clamp(1.0, 1e7) as usize
    };
    let runs = match runs {
        0 if warm.as_secs() >= 1 => 3,
        0 => 7,
        runs => runs,
    };

    let before = counters();
    let (mut wall, mut gpu): (Vec<_>, Vec<_>) = (0..runs).map(|_| run(loops)).unzip();
    let (done, calls) = (counters() - before, runs as f64 * loops as f64);
    wall.sort();
    gpu.sort();
    let median = |times: &[Duration]| (times[(runs - 1) / 2] + times[runs / 2]) / 2;
    let used_gpu = done.gpu_launches + done.transferred > 0;
    Timing {
        wall: median(&wall),
        min: wall[0],
        max: wall[runs - 1],
        first,
        gpu: used_gpu.then(|| median(&gpu)),
        runs,
        loops,
        launches: done.launches as f64 / calls,
        bytes: done.bytes as f64 / calls,
        transferred: done.transferred as f64 / calls,
        device: used_gpu
            .then(crate::device::chosen_gpu)
            .flatten()
            .unwrap_or(Device::Cpu),
        emulated: done.emulated_launches > 0,
    }
}

impl Timing {
    /// Gigabytes a second that kernels and copies moved.
    pub fn gb_per_second(&self) -> f64 {
        (self.bytes + self.transferred) / self.wall.as_secs_f64().max(1e-12) / 1e9
    }

    /// The device, for a label.
    pub(crate) fn place(&self) -> String {
        format!(
            "{} ({}{})",
            self.device,
            self.device.name(),
            if self.emulated { ", CUDA emulated" } else { "" }
        )
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            wall,
            min,
            max,
            first,
            ..
        } = *self;
        writeln!(f, "{} per call on {}", duration(wall), self.place())?;
        let (runs, loops) = (
            text::count(self.runs, "run"),
            text::count(self.loops, "loop"),
        );
        writeln!(
            f,
            "  wall time   median {}, spread {} to {}, over {runs} of {loops}",
            duration(wall),
            duration(min),
            duration(max)
        )?;
        if let Some(gpu) = self.gpu {
            writeln!(f, "  GPU time    median {}", duration(gpu))?;
        }
        writeln!(f, "  first call  {}, not counted above", duration(first))?;
        let launches = (self.launches * 100.0).round() / 100.0;
        write!(
            f,
            "  work        {launches} {} per call, ",
            if launches == 1.0 {
                "launch"
            } else {
                "launches"
            }
        )?;
        if self.bytes + self.transferred == 0.0 {
            return write!(
                f,
                "so no array was computed. A lazy result that is dropped never runs."
            );
        }
        if self.transferred > 0.0 {
            write!(
                f,
                "{} copied to or from the host, ",
                text::bytes(self.transferred as u64)
            )?;
        }
        write!(f, "{} GB/s", three_digits(self.gb_per_second()))
    }
}

impl fmt::Debug for Timing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
