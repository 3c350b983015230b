//! What the magics expand to.

use super::{fail, output, store};
use crate::array::Array;
use crate::charts::bar;
use crate::core::device::Device;
use crate::custom::Kernel;
use crate::devices::{chosen_gpu, default_device, with_device};
use crate::timing::{Profile, Recording, Timing};
use cuprite_doctor::text::{self, Table, three_digits};
use std::cell::RefCell;

/// `%%cuda`. Returns the first kernel, from which the others are taken.
pub fn cuda(source: &str, names: &[&str]) -> Kernel {
    let first = Kernel::compile_cell(source, names[0]).unwrap_or_else(|error| {
        fail("CudaCompileError", error.to_string());
        std::panic::resume_unwind(Box::new(error))
    });
    let device = default_device();
    let place = if device == Device::Cpu {
        "the CPU, where CUDA is simulated".into()
    } else {
        device.name()
    };
    println!("Compiled {} for {place}.", names.join(", "));
    if let Some(note) = first.host_note() {
        println!("{note}");
    }
    first
}

/// `%timeit_gpu --cpu`.
pub fn on_both(mut time: impl FnMut(Device) -> Timing) {
    let mut on = |device| with_device(device, || time(device));
    show_both(chosen_gpu().map(&mut on), on(Device::Cpu));
}

fn show_both(gpu: Option<Timing>, cpu: Timing) {
    let timings: Vec<&Timing> = std::iter::once(&cpu).chain(&gpu).collect();
    for timing in &timings {
        timing.show();
    }
    let elsewhere = gpu.as_ref().filter(|gpu| gpu.device != cpu.device);
    let speed_up = elsewhere.map(|gpu| cpu.wall.div_duration_f64(gpu.wall));
    let title = match speed_up {
        Some(ratio @ 1.0..) => format!("The GPU is {} times as fast", three_digits(ratio)),
        Some(ratio) => format!("The CPU is {} times as fast", three_digits(1.0 / ratio)),
        None if gpu.is_some() => {
            "Both ran on one device: --cpu moves only Array and Vec<Array> variables".into()
        }
        None => "No GPU in use".into(),
    };
    let seconds: Vec<f64> = timings
        .iter()
        .map(|timing| timing.wall.as_secs_f64())
        .collect();
    bar(timings.iter().map(|timing| timing.place()), seconds)
        .title(title)
        .ylabel("time per call")
        .seconds_on_y()
        .size(720, 280)
        .show();
}

/// Variables that `%timeit_gpu --cpu` moves before it times.
pub trait Movable {
    /// A copy on `device`.
    fn moved(&self, device: Device) -> Self;
}

impl Movable for Array {
    fn moved(&self, device: Device) -> Self {
        self.to(device)
    }
}

impl Movable for Vec<Array> {
    fn moved(&self, device: Device) -> Self {
        self.iter().map(|array| array.to(device)).collect()
    }
}

thread_local!(static RECORDING: RefCell<Option<Recording>> = const { RefCell::new(None) });

/// The start of `%%profile`.
pub fn start_profile() {
    RECORDING.set(Some(Profile::start()));
}

/// The end of `%%profile`.
pub fn show_profile() {
    if let Some(recording) = RECORDING.take() {
        recording.finish().show();
    }
}

/// Ends a profile whose cell did not finish.
pub(super) fn abandon_profile() {
    RECORDING.take();
}

/// `%who`, for variables' names and types.
pub fn who(variables: &[(&str, &str)]) {
    let mut table = Table::new(&["name", "type", "shape", "dtype", "device", "bytes"]);
    for &(name, type_name) in variables {
        let describe = |array: &Array| {
            [
                format!("{:?}", array.dims()),
                array.dtype().to_string(),
                array.device().to_string(),
                text::bytes(array.nbytes() as u64),
            ]
        };
        let details = store::array(name)
            .map(|array| describe(&array))
            .unwrap_or_default();
        table.row(
            [name.into(), type_name.replace("cuprite::", "")]
                .into_iter()
                .chain(details),
        );
    }
    output::display_table(&table);
}
