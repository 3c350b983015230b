//! Counts the kernels and copies that run, and records each of them while a profile is open.

use super::backend::{Backend, Mark};
use super::device::Device;
use super::{interrupt, lock};
use cuprite_simulator::Counts;
use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Totals since the program or notebook started. Subtract two readings to measure some code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Kernels launched, on any device.
    pub launches: u64,
    /// Those that ran on a GPU.
    pub gpu_launches: u64,
    /// Those that were CUDA kernels simulated on the CPU.
    pub emulated_launches: u64,
    /// Bytes that kernels had to read and write.
    pub bytes: u64,
    /// Bytes copied between the host and a GPU.
    pub transferred: u64,
    /// Kernels that were compiled.
    pub compiled: u64,
    /// Compiled kernels that were read from the cache on disk.
    pub from_disk: u64,
}

#[derive(Clone, Copy)]
pub(crate) enum Counter {
    CpuLaunches,
    GpuLaunches,
    SimulatedLaunches,
    Bytes,
    Transferred,
    Compiled,
    FromDisk,
}

static TOTALS: [AtomicU64; 7] = [const { AtomicU64::new(0) }; 7];

impl Counter {
    pub fn add(self, amount: usize) {
        TOTALS[self as usize].fetch_add(amount as u64, Relaxed);
    }

    fn total(self) -> u64 {
        TOTALS[self as usize].load(Relaxed)
    }
}

/// The counters as they stand.
///
/// ```
/// # use cuprite::prelude::*;
/// let v = array([1.0, 4.0, 9.0]);
/// let before = counters();
/// (v.exp() + 1).eval();
/// assert_eq!((counters() - before).launches, 1);
/// ```
pub fn counters() -> Counters {
    Counters {
        launches: Counter::CpuLaunches.total() + Counter::GpuLaunches.total(),
        gpu_launches: Counter::GpuLaunches.total(),
        emulated_launches: Counter::SimulatedLaunches.total(),
        bytes: Counter::Bytes.total(),
        transferred: Counter::Transferred.total(),
        compiled: Counter::Compiled.total(),
        from_disk: Counter::FromDisk.total(),
    }
}

impl std::ops::Sub for Counters {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self {
            launches: self.launches - earlier.launches,
            gpu_launches: self.gpu_launches - earlier.gpu_launches,
            emulated_launches: self.emulated_launches - earlier.emulated_launches,
            bytes: self.bytes - earlier.bytes,
            transferred: self.transferred - earlier.transferred,
            compiled: self.compiled - earlier.compiled,
            from_disk: self.from_disk - earlier.from_disk,
        }
    }
}

/// One kernel or copy in a profile.
pub(crate) struct Record {
    pub name: String,
    pub device: Device,
    pub bytes: usize,
    pub start: Box<dyn Mark>,
    pub end: Box<dyn Mark>,
    /// The time spent compiling or loading before the start.
    pub set_up: Duration,
    /// What the simulator counted, if it ran the kernel.
    pub simulated: Option<Counts>,
}

/// The most records in one profile.
pub(crate) const RECORD_LIMIT: usize = 100_000;
static RECORDING: AtomicBool = AtomicBool::new(false);
static RECORDS: Mutex<Vec<Record>> = Mutex::new(Vec::new());

thread_local! {
    /// How many launches this thread is inside. The steps of a routine count as part of it.
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    /// The time that the launch in hand has spent on set-up, and when that last ended.
    static SET_UP: Cell<(Duration, Option<Box<dyn Mark>>)> = Cell::default();
}

/// Starts or stops recording, and returns what was recorded until now.
pub(crate) fn set_recording(on: bool) -> Vec<Record> {
    RECORDING.store(on, Relaxed);
    std::mem::take(&mut lock(&RECORDS))
}

pub(crate) fn is_recording() -> bool {
    RECORDING.load(Relaxed)
}

/// A kernel or routine that is being launched. It counts once it is finished.
pub(crate) struct Launch<'a> {
    backend: &'a dyn Backend,
    scope: LaunchScope,
    /// Only a profile needs this.
    start: Option<Box<dyn Mark>>,
    simulated: Option<Counts>,
}

/// Starts a launch, unless an interrupt has come.
pub(crate) fn start_launch(backend: &dyn Backend) -> Launch<'_> {
    interrupt::check();
    let scope = LaunchScope::enter();
    let is_recorded =
        scope.is_outermost && RECORDING.load(Relaxed) && lock(&RECORDS).len() < RECORD_LIMIT;
    let start = is_recorded.then(|| {
        SET_UP.take();
        backend.mark()
    });
    Launch {
        backend,
        scope,
        start,
        simulated: None,
    }
}

impl Launch<'_> {
    /// Counts a launch that reads and writes `bytes` in all. `name` is called only for a profile.
    pub fn finish(self, name: &dyn Fn() -> String, bytes: usize) {
        self.count(1, bytes);
        self.record(name, bytes);
    }

    /// Counts launches that were queued as one, outside a profile.
    pub fn finish_several(self, launches: usize, bytes: usize) {
        self.count(launches, bytes);
    }

    fn count(&self, launches: usize, bytes: usize) {
        if self.scope.is_outermost {
            match self.backend.device() {
                Device::Cpu => Counter::CpuLaunches.add(launches),
                Device::Gpu(_) => Counter::GpuLaunches.add(launches),
            }
            Counter::Bytes.add(bytes);
        }
    }

    /// As [`finish`](Self::finish), for a kernel that the simulator ran.
    pub fn finish_simulated(mut self, name: &dyn Fn() -> String, bytes: usize, counts: Counts) {
        self.simulated = Some(counts);
        self.finish(name, bytes);
    }

    fn record(self, name: &dyn Fn() -> String, bytes: usize) {
        let Some(start) = self.start else { return };
        let (set_up, after_set_up) = SET_UP.take();
        let record = Record {
            end: self.backend.mark(),
            start: after_set_up.unwrap_or(start),
            name: name(),
            device: self.backend.device(),
            bytes,
            set_up,
            simulated: self.simulated,
        };
        lock(&RECORDS).push(record);
    }
}

/// While this lives, its thread is inside a launch.
pub(crate) struct LaunchScope {
    is_outermost: bool,
}

impl LaunchScope {
    pub fn enter() -> Self {
        Self {
            is_outermost: DEPTH.replace(DEPTH.get() + 1) == 0,
        }
    }
}

impl Drop for LaunchScope {
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
    }
}

pub(crate) fn is_in_launch() -> bool {
    DEPTH.get() > 0
}

/// Whether the launch in hand is a step of another.
pub(crate) fn is_nested() -> bool {
    DEPTH.get() > 1
}

/// Runs one copy between the host and a GPU.
pub(crate) fn transfer(backend: &dyn Backend, name: &str, bytes: usize, copy: impl FnOnce()) {
    let launch = start_launch(backend);
    copy();
    Counter::Transferred.add(bytes);
    launch.record(&|| name.into(), bytes);
}

/// Compiles or loads what the launch in hand needs. A profile starts its clock again afterwards.
pub(crate) fn set_up<T>(backend: &dyn Backend, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    if RECORDING.load(Relaxed) {
        let (earlier, _) = SET_UP.take();
        SET_UP.set((earlier + start.elapsed(), Some(backend.mark())));
    }
    result
}
