//! Lists the kernels and copies that some code runs.

use crate::charts::Plot;
use crate::core::activity::{self, RECORD_LIMIT, Record};
use crate::core::backend::Mark;
use crate::core::device::Device;
use crate::devices::{self, synchronize};
use crate::graph::eval_pending;
use cuprite_doctor::text::{Table, duration, three_digits};
use cuprite_simulator::Counts;
use std::time::{Duration, Instant};

const TIMELINE_ROWS: usize = 20;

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
    /// For a CUDA kernel that was simulated, its counts in all. Its time says nothing about a GPU.
    pub simulated: Option<Counts>,
    /// Each call's start and end in seconds.
    spans: Vec<[f64; 2]>,
}

/// Runs a closure once, forces its result, and records each kernel and copy.
///
/// ```
/// # use cuprite::prelude::*;
/// let v = array([1.0, 4.0, 9.0]);
/// let recorded = profile(|| v.exp().sum());
/// assert_eq!(recorded.rows[0].name, "exp, sum");
/// ```
pub fn profile<T>(work: impl FnOnce() -> T) -> Profile {
    let recording = Profile::start();
    let _result = work();
    recording.finish()
}

/// A profile that is being recorded. Dropping it stops that.
pub(crate) struct Recording {
    start: Instant,
    /// The start on each device's own clock.
    zeros: Vec<(Device, Box<dyn Mark>)>,
}

impl Profile {
    pub(crate) fn start() -> Recording {
        eval_pending();
        // Opening the GPU later would leave its clock with no zero.
        devices::default_device();
        synchronize();
        activity::set_recording(true);
        Recording {
            start: Instant::now(),
            zeros: devices::in_use()
                .map(|backend| (backend.device(), backend.mark()))
                .collect(),
        }
    }

    /// A chart of when each kind of work ran. It has the 20 kinds that came first.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// profile(|| ones(1000).cumsum(0)).timeline().show();
    /// ```
    pub fn timeline(&self) -> Plot {
        let rows = self.rows.iter().take(TIMELINE_ROWS);
        let rows = rows.map(|row| (row.label(), row.spans.clone()));
        Plot::timeline(rows.collect(), self.wall.as_secs_f64())
    }

    pub(crate) fn table(&self) -> Table {
        let mut table = Table::new(&["operation", "device", "calls", "time", "per call", "GB/s"]);
        for row in &self.rows {
            table.row(row.cells());
        }
        if !self.set_up.is_zero() {
            let time = duration(self.set_up);
            table.row(["compiling and loading, once only", "", "", &time, "", ""]);
        }
        let calls: usize = self.rows.iter().map(|row| row.calls).sum();
        let busy = duration(self.rows.iter().map(|row| row.time).sum());
        let scope = if calls >= RECORD_LIMIT {
            "the first calls"
        } else {
            "all"
        };
        let heading = format!("{scope}, of a wall time of {}", duration(self.wall));
        table.row([&heading, "", &calls.to_string(), &busy, "", ""]);
        table
    }

    /// The counts of the simulated kernels, which rank them where their times would mislead.
    pub(crate) fn simulated_table(&self) -> Option<Table> {
        let mut table = Table::new(&[
            "simulated kernel",
            "warp instructions",
            "sectors loaded",
            "sectors stored",
            "bank conflicts",
            "divergent branches",
            "atomics",
        ]);
        for row in &self.rows {
            let Some(counts) = row.simulated else {
                continue;
            };
            let numbers = [
                counts.instructions,
                counts.global_load_sectors,
                counts.global_store_sectors,
                counts.shared_load_conflicts + counts.shared_store_conflicts,
                counts.divergent_branches,
                counts.atomics,
            ];
            let numbers = numbers.map(|number| number.to_string());
            table.row([row.name.clone()].into_iter().chain(numbers));
        }
        let is_any_simulated = self.rows.iter().any(|row| row.simulated.is_some());
        is_any_simulated.then_some(table)
    }

    fn row_for(&mut self, record: &Record) -> &mut ProfileRow {
        let is_match = |row: &ProfileRow| row.name == record.name && row.device == record.device;
        let index = self
            .rows
            .iter()
            .position(is_match)
            .unwrap_or(self.rows.len());
        if index == self.rows.len() {
            self.rows.push(ProfileRow {
                name: record.name.clone(),
                device: record.device,
                calls: 0,
                time: Duration::ZERO,
                bytes: 0,
                simulated: None,
                spans: Vec::new(),
            });
        }
        &mut self.rows[index]
    }
}

impl ProfileRow {
    fn label(&self) -> String {
        match self.simulated {
            Some(_) => format!("{} (simulated)", self.name),
            None => self.name.clone(),
        }
    }

    fn cells(&self) -> [String; 6] {
        if self.simulated.is_some() {
            let calls = self.calls.to_string();
            return [&self.name, "simulated", &calls, "", "", ""].map(Into::into);
        }
        let gb_per_second = self.bytes as f64 / self.time.as_secs_f64().max(1e-12) / 1e9;
        [
            self.name.clone(),
            self.device.to_string(),
            self.calls.to_string(),
            duration(self.time),
            duration(self.time / self.calls as u32),
            three_digits(gb_per_second),
        ]
    }
}

impl Recording {
    pub fn finish(self) -> Profile {
        eval_pending();
        synchronize();
        let mut profile = Profile {
            rows: Vec::new(),
            wall: self.start.elapsed(),
            set_up: Duration::ZERO,
        };
        for record in activity::set_recording(false) {
            let zero = self
                .zeros
                .iter()
                .find(|(device, _)| *device == record.device);
            let start = zero.map_or(Duration::ZERO, |(_, zero)| record.start.since(&**zero));
            let time = record.end.since(&*record.start);
            profile.set_up += record.set_up;
            let row = profile.row_for(&record);
            row.calls += 1;
            row.time += time;
            row.bytes += record.bytes;
            if let Some(counts) = record.simulated {
                *row.simulated.get_or_insert_default() += counts;
            }
            row.spans
                .push([start.as_secs_f64(), (start + time).as_secs_f64()]);
        }
        profile
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        activity::set_recording(false);
    }
}

impl std::fmt::Debug for Profile {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.table().text().trim_end())?;
        match self.simulated_table() {
            Some(table) => write!(f, "\n\n{}", table.text().trim_end()),
            None => Ok(()),
        }
    }
}
