//! Lists the kernels and copies that some code runs.

use crate::activity::{self, RECORD_LIMIT, Span};
use crate::text::{Table, duration, three_digits};
use crate::{Device, Plot, eval_pending, synchronize};
use std::time::{Duration, Instant};

/// What [`profile`] recorded. It shows as a table and a timeline.
#[derive(Clone)]
#[non_exhaustive]
#[must_use]
pub struct Profile {
    /// One row for each kind of kernel or copy, in the order of first use.
    pub rows: Vec<ProfileRow>,
    /// The time from start to finish, by the wall clock.
    pub wall: Duration,
    /// The part of that spent compiling kernels and loading libraries, which the rows leave out.
    pub set_up: Duration,
}

/// One kind of kernel or copy in a [`Profile`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ProfileRow {
    /// Its operations, such as `multiply, exp`.
    pub name: String,
    /// Where it ran.
    pub device: Device,
    /// How often it ran.
    pub calls: usize,
    /// Its time in all, by its device's clock.
    pub time: Duration,
    /// The bytes that it moved in all.
    pub bytes: usize,
    /// Each call's start and end in seconds.
    spans: Vec<[f64; 2]>,
}

/// Runs a closure once, forces its result, and records each kernel and copy.
pub fn profile<T>(work: impl FnOnce() -> T) -> Profile {
    let recording = Profile::start();
    let _result = work();
    recording.finish()
}

/// A profile that is being recorded. Dropping it stops that.
pub(crate) struct Recording {
    start: Instant,
    gpu_starts: Vec<(Device, crate::cuda::Event)>,
}

impl Profile {
    pub(crate) fn start() -> Recording {
        eval_pending();
        // Opening the GPU later would leave its clock with no zero.
        crate::default_device();
        synchronize();
        activity::set_recording(true);
        Recording {
            gpu_starts: crate::cuda::opened()
                .map(|gpu| (gpu.device(), gpu.mark()))
                .collect(),
            start: Instant::now(),
        }
    }

    pub(crate) fn table(&self) -> Table {
        let mut table = Table::new(&["operation", "device", "calls", "time", "per call", "GB/s"]);
        for ProfileRow {
            name,
            device,
            calls,
            time,
            bytes,
            ..
        } in &self.rows
        {
            let rate = three_digits(*bytes as f64 / time.as_secs_f64().max(1e-12) / 1e9);
            table.row([
                name.clone(),
                device.to_string(),
                calls.to_string(),
                duration(*time),
                duration(*time / *calls as u32),
                rate,
            ]);
        }
        if !self.set_up.is_zero() {
            table.row([
                "compiling and loading, once only",
                "",
                "",
                &duration(self.set_up),
                "",
                "",
            ]);
        }
        let (calls, busy) = (
            self.rows.iter().map(|row| row.calls).sum::<usize>(),
            self.rows.iter().map(|row| row.time).sum(),
        );
        let scope = if calls >= RECORD_LIMIT {
            "the first calls, of a wall time of"
        } else {
            "all, of a wall time of"
        };
        table.row([
            format!("{scope} {}", duration(self.wall)),
            String::new(),
            calls.to_string(),
            duration(busy),
            String::new(),
            String::new(),
        ]);
        table
    }

    /// A chart of when each kind of work ran. It has the 20 kinds that came first.
    pub fn timeline(&self) -> Plot {
        Plot::timeline(
            self.rows
                .iter()
                .take(20)
                .map(|row| (row.name.clone(), row.spans.clone()))
                .collect(),
            self.wall.as_secs_f64(),
        )
    }
}

impl Recording {
    pub fn finish(self) -> Profile {
        eval_pending();
        synchronize();
        let (wall, mut rows) = (self.start.elapsed(), Vec::<ProfileRow>::new());
        let mut set_up = Duration::ZERO;
        for record in activity::set_recording(false) {
            set_up += record.set_up;
            let (offset, time) = match &record.span {
                Span::Host(start, end) => (*start - self.start, *end - *start),
                Span::Gpu(start, end) => {
                    let zero = self
                        .gpu_starts
                        .iter()
                        .find(|(device, _)| *device == record.device);
                    (
                        zero.map_or(Duration::ZERO, |(_, zero)| start.since(zero)),
                        end.since(start),
                    )
                }
            };
            let index = rows
                .iter()
                .position(|row| row.name == record.name && row.device == record.device)
                .unwrap_or_else(|| {
                    rows.push(ProfileRow {
                        name: record.name,
                        device: record.device,
                        calls: 0,
                        time: Duration::ZERO,
                        bytes: 0,
                        spans: Vec::new(),
                    });
                    rows.len() - 1
                });
            let row = &mut rows[index];
            (row.calls, row.time, row.bytes) =
                (row.calls + 1, row.time + time, row.bytes + record.bytes);
            row.spans
                .push([offset.as_secs_f64(), (offset + time).as_secs_f64()]);
        }
        Profile { rows, wall, set_up }
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        activity::set_recording(false);
    }
}

impl std::fmt::Debug for Profile {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.table().text().trim_end())
    }
}
