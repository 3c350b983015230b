//! Counts the kernels and copies that run, and records each of them while a profile is open.

use crate::cuda::{Event, Gpu};
use crate::{Device, interrupt, lock};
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
    /// Those that were CUDA kernels emulated on the CPU.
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
    EmulatedLaunches,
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
}

/// The counters as they stand.
pub fn counters() -> Counters {
    let [
        cpu,
        gpu_launches,
        emulated_launches,
        bytes,
        transferred,
        compiled,
        from_disk,
    ] = TOTALS.each_ref().map(|total| total.load(Relaxed));
    Counters {
        launches: cpu + gpu_launches,
        gpu_launches,
        emulated_launches,
        bytes,
        transferred,
        compiled,
        from_disk,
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
    pub span: Span,
    /// The time spent compiling or loading before the span.
    pub set_up: Duration,
}

pub(crate) enum Span {
    Host(Instant, Instant),
    Gpu(Event, Event),
}

/// The most records in one profile.
pub(crate) const RECORD_LIMIT: usize = 100_000;
static RECORDING: AtomicBool = AtomicBool::new(false);
static RECORDS: Mutex<Vec<Record>> = Mutex::new(Vec::new());
thread_local!(static SET_UP: Cell<(Duration, Option<Event>)> = Cell::default());

/// Starts or stops recording, and returns what was recorded until now.
pub(crate) fn set_recording(on: bool) -> Vec<Record> {
    RECORDING.store(on, Relaxed);
    std::mem::take(&mut lock(&RECORDS))
}

/// Runs one kernel, which reads and writes `bytes` in all. `name` is called only for a profile.
pub(crate) fn launch<T>(
    device: Device,
    name: &dyn Fn() -> String,
    bytes: usize,
    work: impl FnOnce() -> T,
) -> T {
    if device == Device::Cpu {
        Counter::CpuLaunches
    } else {
        Counter::GpuLaunches
    }
    .add(1);
    Counter::Bytes.add(bytes);
    record(device, name, bytes, work)
}

/// Runs one copy between the host and a GPU.
pub(crate) fn transfer(device: Device, name: &str, bytes: usize, work: impl FnOnce()) {
    Counter::Transferred.add(bytes);
    record(device, &|| name.into(), bytes, work);
}

fn record<T>(
    device: Device,
    name: &dyn Fn() -> String,
    bytes: usize,
    work: impl FnOnce() -> T,
) -> T {
    interrupt::check();
    if !RECORDING.load(Relaxed) || lock(&RECORDS).len() >= RECORD_LIMIT {
        return work();
    }
    SET_UP.take();
    let (host_start, gpu_start) = (Instant::now(), device.gpu().map(|gpu| (gpu, gpu.mark())));
    let result = work();
    let (set_up, restart) = SET_UP.take();
    let span = match gpu_start {
        Some((gpu, start)) => Span::Gpu(restart.unwrap_or(start), gpu.mark()),
        None => Span::Host(host_start, Instant::now()),
    };
    lock(&RECORDS).push(Record {
        name: name(),
        device,
        bytes,
        span,
        set_up,
    });
    result
}

/// Compiles or loads what the kernel in hand needs. A profile starts that kernel's clock again afterwards.
pub(crate) fn set_up<T>(gpu: &Gpu, work: impl FnOnce() -> T) -> T {
    let (start, result) = (Instant::now(), work());
    if RECORDING.load(Relaxed) {
        SET_UP.set((SET_UP.take().0 + start.elapsed(), Some(gpu.mark())));
    }
    result
}
