//! Times the same code on the CPU and the GPU over a range of sizes.

use super::{Timing, timeit};
use crate::text::{Table, duration, three_digits};
use crate::{Device, Int, Plot, shape, with_device};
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

/// Times on the CPU and on the GPU, for each size. `prepare` is not timed; the closure that it returns is.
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
    let mut on = |device: Device| {
        sizes
            .iter()
            .map(|&size| if_it_fits(&mut || with_device(device, || timeit(prepare(size)))))
            .collect()
    };
    let (cpu, gpu) = (
        on(Device::Cpu),
        crate::device::chosen_gpu().map(on).unwrap_or_default(),
    );
    Comparison {
        sizes,
        cpu,
        gpu,
        title: String::new(),
    }
}

fn if_it_fits(work: &mut dyn FnMut() -> Timing) -> Option<Timing> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(timing) => Some(timing),
        Err(panic)
            if panic
                .downcast_ref::<String>()
                .is_some_and(|message| message.starts_with("out of memory")) =>
        {
            None
        }
        Err(panic) => resume_unwind(panic),
    }
}

impl Comparison {
    /// The same with a title on its chart.
    pub fn title(&self, title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            ..self.clone()
        }
    }

    /// The log-log chart of time against size, to which more lines can be added.
    pub fn chart(&self) -> Plot {
        let sizes: Vec<f64> = self.sizes.iter().map(|&size| size as f64).collect();
        let mut chart = Plot::default()
            .title(&self.title)
            .xlabel("size")
            .ylabel("time per call")
            .log_x()
            .log_y()
            .seconds_on_y();
        for timings in [&self.cpu, &self.gpu] {
            if let Some(any) = timings.iter().flatten().next() {
                let seconds: Vec<f64> = timings
                    .iter()
                    .map(|timing| {
                        timing
                            .as_ref()
                            .map_or(f64::NAN, |timing| timing.wall.as_secs_f64())
                    })
                    .collect();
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
                duration(timing.wall) + if timing.emulated { " (emulated)" } else { "" },
                three_digits(timing.gb_per_second()),
            ],
            None => ["skipped: does not fit in memory".into(), String::new()],
        };
        for (i, size) in self.sizes.iter().enumerate() {
            let mut row = [&[size.to_string()][..], &cells(&self.cpu[i])].concat();
            if let Some(gpu) = self.gpu.get(i) {
                let ratio = self.cpu[i]
                    .as_ref()
                    .zip(gpu.as_ref())
                    .map(|(cpu, gpu)| three_digits(cpu.wall.div_duration_f64(gpu.wall)) + "×");
                row.extend(cells(gpu).into_iter().chain([ratio.unwrap_or_default()]));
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
