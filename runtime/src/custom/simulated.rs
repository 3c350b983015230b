//! Runs a checked launch in the simulator, and turns what it finds into warnings and errors.

use super::arguments::Lent;
use super::build::{Build, Code, Limits};
use super::callee::Callee;
use super::launch::Checked;
use super::packing::Packed;
use crate::array::Array;
use crate::core::activity::{self, Counter};
use crate::core::device::Device;
use crate::core::notes::warn_once;
use crate::core::trace::{self, Manner};
use crate::core::view::View;
use crate::core::{compute, interrupt};
use crate::cpu::Cpu;
use crate::graph::{self, Handle};
use cuprite_doctor::cuda_source::USER_FILE;
use cuprite_doctor::discovery::nvrtc::Compiled;
use cuprite_simulator::{Buffer, Finding, Launch, Mistake, Module, Progress, Report};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

/// The most shared memory of one block, on the card that the simulator stands for.
const SHARED_LIMIT: usize = 163 << 10;
/// By then a launch's pace is known well enough.
const PACE_KNOWN_AFTER: Duration = Duration::from_secs(1);
/// A launch that would take longer than this is warned of.
const LONG_LAUNCH: Duration = Duration::from_secs(60);
/// A launch in which no block has ended by then may be endless.
const LONG_BLOCK: Duration = Duration::from_secs(10);

/// A source's PTX, loaded in the simulator.
pub(super) struct Simulated {
    pub ptx: String,
    pub module: Module,
    /// The name in the PTX of each kernel of the build.
    symbols: Vec<String>,
}

/// Why a launch is simulated.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// For its results, with counts only if a profile wants them.
    Results,
    /// For its counts. The source's `__device__` variables stay as they are.
    Analysis,
}

impl Simulated {
    pub fn new(compiled: Compiled) -> Result<Self, String> {
        let ptx = compiled.text();
        let module = Module::parse_with(&ptx, &is_users_file);
        let module = module.map_err(|error| format!("the simulator cannot read this: {error}"))?;
        Ok(Self {
            ptx,
            module,
            symbols: compiled.symbols,
        })
    }

    /// The code of a build for the CPU.
    pub fn of(build: &Build) -> &Self {
        match &build.code {
            Code::Simulated(simulated) => simulated,
            Code::Gpu { .. } => unreachable!("the build is for the CPU"),
        }
    }

    /// Why the simulator cannot run a kernel, if it cannot.
    pub fn refusal(&self, index: usize) -> Option<String> {
        let result = self.module.check(&self.symbols[index]);
        result.err().map(|error| error.to_string())
    }

    pub fn limits(&self, index: usize) -> Limits {
        let kernel = self.module.kernel(&self.symbols[index]);
        let static_bytes = kernel.map_or(0, |kernel| kernel.static_shared_bytes);
        Limits {
            grid: [i32::MAX as u32, 65_535, 65_535],
            block: [1024, 1024, 64],
            threads: 1024,
            shared: SHARED_LIMIT.saturating_sub(static_bytes),
        }
    }

    pub fn read_variable(&self, name: &str) -> Option<Vec<u8>> {
        self.module.read_variable(name)
    }

    pub fn write_variable(&self, name: &str, bytes: &[u8]) {
        // The compiler drops a variable that no kernel reads.
        let _ = self.module.write_variable(name, bytes);
    }
}

pub(super) fn is_users_file(path: &str) -> bool {
    path.rsplit('/').next() == Some(USER_FILE)
}

/// The arrays change only if the whole launch succeeds.
pub(super) fn launch(kernel: &dyn Callee, mut checked: Checked) -> Result<(), String> {
    let launch = activity::start_launch(&Cpu);
    Counter::SimulatedLaunches.add(1);
    let (report, views) = run(kernel, &mut checked, Purpose::Results)?;
    print!("{}", report.printed);

    let (errors, warnings): (Vec<&Finding>, Vec<&Finding>) =
        report.findings.iter().partition(|found| is_error(found));
    for finding in warnings {
        let lines = finding.sites.iter().map(|site| site.location.line);
        let mut lines: Vec<u32> = lines.collect();
        lines.sort();
        let subject = format!("{} {:?} {lines:?}", kernel.name(), finding.mistake);
        warn_once(
            subject,
            &format!("warning: launch of {}: {finding}", kernel.name()),
        );
    }
    if !errors.is_empty() {
        let texts: Vec<String> = errors.iter().map(ToString::to_string).collect();
        return Err(texts.join("\n") + "\nThe simulator found this. The arrays are unchanged.");
    }

    let bytes = checked.bytes();
    keep(checked, views);
    launch.finish_simulated(&|| kernel.name().into(), bytes, report.total());
    Ok(())
}

/// As [`launch`], as one step of a trace that takes all the arrays and makes the written ones anew.
pub(super) fn launch_and_trace(kernel: &dyn Callee, checked: Checked) -> Result<(), String> {
    let Checked {
        build,
        index,
        config,
        packed,
    } = checked;
    let Packed {
        parameters,
        arrays,
        repeats,
    } = packed;
    let reads: Vec<View> = arrays
        .iter()
        .map(|(_, lent)| graph::view(&lent.array().node))
        .collect();
    let roles = arrays
        .iter()
        .map(|(slot, lent)| (slot.clone(), matches!(lent, Lent::Written(_))));
    let (kernel, roles) = (kernel.to_shared(), roles.collect::<Vec<_>>());
    let manner = Manner {
        name: "a kernel",
        only_queues: false,
        has_effects: true,
    };
    let made = trace::step(&Cpu, manner, &reads, Vec::new(), move |reads, _| {
        let array = |view: &View| Array {
            node: Handle::from_view(view.clone()),
        };
        let mut arrays: Vec<Array> = reads.iter().map(array).collect();
        let lent = arrays
            .iter_mut()
            .zip(&roles)
            .map(|(array, (slot, is_written))| {
                let lent = if *is_written {
                    Lent::Written(array)
                } else {
                    Lent::Read(array.clone())
                };
                (slot.clone(), lent)
            });
        let packed = Packed {
            parameters: parameters.clone(),
            arrays: lent.collect(),
            repeats,
        };
        let build = Arc::clone(&build);
        if let Err(error) = launch(
            &*kernel,
            Checked {
                build,
                index,
                config,
                packed,
            },
        ) {
            panic!("launch of {}: {error}", kernel.name());
        }
        let written = arrays
            .iter()
            .zip(&roles)
            .filter(|(_, (_, is_written))| *is_written);
        Ok(written.map(|(array, _)| graph::view(&array.node)).collect())
    });
    let mut made = made.expect("a launch fails only by a panic").into_iter();
    for (_, lent) in arrays {
        if let Lent::Written(array) = lent {
            array.node = Handle::from_view(made.next().expect("there is one for each"));
        }
    }
    Ok(())
}

/// Gives each written array its view from [`run`], on the device where it was.
pub(super) fn keep(checked: Checked, views: Vec<View>) {
    for ((_, lent), view) in checked.packed.arrays.into_iter().zip(views) {
        if let Lent::Written(array) = lent {
            let node = Handle::from_view(view);
            *array = Array { node }.to(array.device());
        }
    }
}

/// A barrier that only some threads reach lets the simulator go on, but may hang a card.
pub(super) fn is_error(finding: &Finding) -> bool {
    finding.mistake.is_error() || finding.mistake == Mistake::DivergentBarrier
}

/// Runs the kernel on copies of the arrays that it may write. Returns a view for each array.
pub(super) fn run(
    kernel: &dyn Callee,
    checked: &mut Checked,
    purpose: Purpose,
) -> Result<(Report, Vec<View>), String> {
    let simulated = Simulated::of(&checked.build);
    let symbol = &simulated.symbols[checked.index];
    let arrays = &checked.packed.arrays;
    let mut views: Vec<View> = arrays.iter().map(|(_, lent)| on_host(lent)).collect();

    let mut launch = Launch::new(symbol, checked.config.grid, checked.config.block);
    launch.shared_bytes = checked.config.shared;
    launch.count = purpose == Purpose::Analysis || activity::is_recording();
    launch.parameters = std::mem::take(&mut checked.packed.parameters);
    for ((slot, lent), view) in arrays.iter().zip(&mut views) {
        let address = Buffer::address(launch.buffers.len());
        slot.fill(&mut launch.parameters, &address.to_le_bytes());
        let name = slot.name(kernel.parameters());
        let itemsize = view.dtype().itemsize();
        launch.buffers.push(match lent {
            Lent::Read(_) => Buffer::read_only(name, itemsize, view.as_bytes()),
            // SAFETY: the caller of `launch` vouches for what is written, and `analyze` drops it.
            Lent::Written(_) => {
                Buffer::writable(name, itemsize, unsafe { view.as_mut().into_bytes() })
            }
        });
    }
    let mut watch = |progress| watch(kernel, progress);
    launch.watch = Some(&mut watch);

    let result = kernel.simulate(&simulated.module, launch, purpose);
    let report = result.map_err(|error| error.to_string())?;
    if report.interrupted {
        print!("{}", report.printed);
        interrupt::unwind();
    }
    Ok((report, views))
}

fn on_host(lent: &Lent) -> View {
    let view = graph::view(&lent.array().to(Device::Cpu).node);
    trace::before_host_access(view.buffer(), false);
    match lent {
        Lent::Written(_) => compute::copy(&Cpu, &view),
        Lent::Read(_) => compute::contiguous(&Cpu, &view),
    }
}

/// Stops at an interrupt, and warns early of a launch that would take minutes.
fn watch(kernel: &dyn Callee, progress: Progress) -> ControlFlow<()> {
    if interrupt::is_pending() {
        return ControlFlow::Break(());
    }
    let name = kernel.name();
    let warning = match progress.expected() {
        Some(expected) if progress.elapsed > PACE_KNOWN_AFTER && expected > LONG_LAUNCH => format!(
            "simulating it will take about {} minutes\n\
             hint: interrupt the cell, which keeps your variables, and try a smaller problem",
            expected.as_secs().div_ceil(60)
        ),
        None if progress.elapsed > LONG_BLOCK => format!(
            "no block has ended after {} s in the simulator, so it may take minutes or never end\n\
             hint: interrupt the cell, which keeps your variables, and check the loops",
            LONG_BLOCK.as_secs()
        ),
        _ => return ControlFlow::Continue(()),
    };
    warn_once(
        format!("{name} is slow"),
        &format!("warning: launch of {name}: {warning}"),
    );
    ControlFlow::Continue(())
}
