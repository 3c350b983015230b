//! Times the same code on the CPU and the GPU over a range of sizes.

use super::{Timing, timeit};
use crate::charts::Plot;
use crate::core::device::Device;
use crate::core::error::PanicKind;
use crate::core::shape::{self, Int};
use crate::devices::{chosen_gpu, with_device};
use cuprite_doctor::text::{Table, duration, three_digits};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// What [`compare`] measured. It shows as a chart and a table.
#[derive(Clone)]
#[non_exhaustive]
#[must_use]
pub struct Comparison {
    /// The sizes.
    pub sizes: Vec<usize>,
    /// The CPU's timing for each size, or `None` where it did not fit in memory.
    pub cpu: Vec<Option<Timing>>,
    /// The GPU's timings, likewise. Empty without a GPU.
    pub gpu: Vec<Option<Timing>>,
    title: String,
}

/// Times on the CPU and on the GPU, for each size. `prepare` is not timed; the closure that it
/// returns is.
///
/// ```
/// # use cuprite::prelude::*;
/// let result = compare([100, 10_000], |n| {
///     let x = random::uniform(n, F32);
///     move || x.exp()
/// });
/// assert!(result.cpu.iter().all(Option::is_some));
/// ```
#[track_caller]
pub fn compare<I: Int, W: FnMut() -> T, T>(
    sizes: impl IntoIterator<Item = I>,
    mut prepare: impl FnMut(usize) -> W,
) -> Comparison {
    let sizes: Vec<usize> = sizes
        .into_iter()
        .map(|size| shape::length("compare", size))
        .collect();
    compare_on_both(sizes, &mut |size| timeit(prepare(size)))
}

fn compare_on_both(sizes: Vec<usize>, time: &mut dyn FnMut(usize) -> Timing) -> Comparison {
    let mut on = |device: Device| {
        let time_size = |&size: &usize| if_it_fits(|| with_device(device, || time(size)));
        sizes.iter().map(time_size).collect()
    };
    Comparison {
        cpu: on(Device::Cpu),
        gpu: chosen_gpu().map(on).unwrap_or_default(),
        sizes,
        title: String::new(),
    }
}

fn if_it_fits(work: impl FnOnce() -> Timing) -> Option<Timing> {
    let panic = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(timing) => return Some(timing),
        Err(panic) => panic,
    };
    match panic
        .downcast_ref::<String>()
        .map(|message| PanicKind::of(message))
    {
        Some(PanicKind::OutOfMemory) => None,
        _ => resume_unwind(panic),
    }
}

impl Comparison {
    /// The same with a title on its chart.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let sums = compare([1000], |n| move || ones(n).sum());
    /// sums.title("Sums").show();
    /// ```
    pub fn title(&self, title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            ..self.clone()
        }
    }

    /// The log-log chart of time against size, to which more lines can be added.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let sums = compare([1000], |n| move || ones(n).sum());
    /// sums.chart().points([1000], [1e-6]).label("goal").show();
    /// ```
    pub fn chart(&self) -> Plot {
        let sizes: Vec<f64> = self.sizes.iter().map(|&size| size as f64).collect();
        let mut chart = Plot::default()
            .title(&self.title)
            .xlabel("size")
            .ylabel("time per call")
            .log_x()
            .log_y()
            .seconds_on_y();
        let in_seconds = |timing: &Option<Timing>| match timing {
            Some(timing) => timing.wall.as_secs_f64(),
            None => f64::NAN,
        };
        for timings in [&self.cpu, &self.gpu] {
            if let Some(any) = timings.iter().flatten().next() {
                let seconds: Vec<f64> = timings.iter().map(in_seconds).collect();
                chart = chart.line(&sizes, seconds).markers().label(any.place());
            }
        }
        chart
    }

    pub(crate) fn table(&self) -> Table {
        let columns = ["size", "CPU", "CPU GB/s", "GPU", "GPU GB/s", "GPU speed-up"];
        let mut table = Table::new(&columns[..if self.gpu.is_empty() { 3 } else { 6 }]);
        let cells = |timing: &Option<Timing>| match timing {
            Some(timing) => [
                duration(timing.wall) + if timing.emulated { " (simulated)" } else { "" },
                three_digits(timing.gb_per_second()),
            ],
            None => ["skipped: does not fit in memory".into(), String::new()],
        };
        for (i, size) in self.sizes.iter().enumerate() {
            let mut row = [&[size.to_string()][..], &cells(&self.cpu[i])].concat();
            if let Some(gpu) = self.gpu.get(i) {
                row.extend(cells(gpu));
                row.push(match (&self.cpu[i], gpu) {
                    (Some(cpu), Some(gpu)) => {
                        three_digits(cpu.wall.div_duration_f64(gpu.wall)) + "×"
                    }
                    _ => String::new(),
                });
            }
            table.row(row);
        }
        table
    }
}

impl std::fmt::Debug for Comparison {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.table().text().trim_end())
    }
}
