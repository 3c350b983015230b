//! The released types, traits, fields and operators, by their paths.

use cuprite::doctor::{
    CompilerFile, DeviceInfo, DriverFile, Facts, Finding, Library, Machine, MemoryUsage, Report,
    RustToolchain, SelfTest, Severity, ToolkitInfo, Unfinished, Usage, Version,
};
use cuprite::prelude::*;
use cuprite::{
    Argument, Arguments, Counters, Data, Element, Error, Explanation, Indices, Int, Ints, MAX_AXES,
    Nested, Operand, Profile, ProfileRow, Scalar, SliceItem, Span,
};
use std::fmt::{Debug, Display};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::time::Duration;

/// Compiles only if a type has these fields, of these types.
macro_rules! fields {
    ($type:ty { $($field:ident: $field_type:ty),* $(,)? }) => {
        $(let _: fn(&$type) -> &$field_type = |value| &value.$field;)*
    };
}

/// Compiles only if each type has these traits.
macro_rules! implement {
    ($($type:ty),*: $($bound:tt)*) => {{
        fn check<T: $($bound)*>() {}
        $(check::<$type>();)*
    }};
}

pub fn run() {
    traits();
    timing_fields();
    doctor_fields();
    operators();
    values();
}

fn traits() {
    implement!(Array, Plot, Kernel, Timing, Comparison, Profile, Report, Error: Clone + Debug);
    implement!(Array, Plot, Kernel, Timing, Comparison, Profile, Report, Error: Send + Sync);
    implement!(Array, Plot, Kernel, Timing, Comparison, Profile: UnwindSafe + RefUnwindSafe);
    implement!(Operand, Explanation, random::RandomState: Send + Sync + UnwindSafe + RefUnwindSafe);
    implement!(Array, Timing, Report, Error, Explanation, Device, DType: Display);
    implement!(Device, DType: Copy + Eq + std::hash::Hash);
    implement!(Scalar, SliceItem, ConvolveMode, Counters, Version: Copy + PartialEq + Debug);
    implement!(Error: std::error::Error);
    implement!(bool, u8, i8, u16, i16, i32, u32, i64, u64, isize, usize, f32, f64: Element + Nested);
    implement!(Complex<f32>, Complex<f64>: Element + Into<Scalar> + Into<Operand>);
    implement!(u8, i32, usize: Int + Ints + Span + Indices);
    implement!((), (i32, usize), [u8; 3], Vec<usize>, &[i64]: Ints);
    implement!(std::ops::Range<f64>, std::ops::RangeInclusive<i32>: Span);
    implement!(Array, &Array, Vec<f32>, [[u8; 2]; 2], &[f64]: Data);
    implement!(Array, &Array: Indices + AsRef<Array> + Into<Operand> + Into<Argument<'static>>);
    implement!((), (Array, f32), &mut Array, Vec<Argument<'static>>: Arguments<'static>);
    implement!(cuprite::plotters::style::RGBColor: Copy);
}

fn timing_fields() {
    fields!(Counters {
        launches: u64,
        gpu_launches: u64,
        emulated_launches: u64,
        bytes: u64,
        transferred: u64,
        compiled: u64,
        from_disk: u64,
    });
    fields!(Timing {
        wall: Duration, min: Duration, max: Duration, first: Duration, gpu: Option<Duration>,
        runs: usize, loops: usize, launches: f64, bytes: f64, transferred: f64, device: Device,
        emulated: bool,
    });
    fields!(Comparison { sizes: Vec<usize>, cpu: Vec<Option<Timing>>, gpu: Vec<Option<Timing>> });
    fields!(Profile { rows: Vec<ProfileRow>, wall: Duration, set_up: Duration });
    fields!(ProfileRow {
        name: String,
        device: Device,
        calls: usize,
        time: Duration,
        bytes: usize
    });
}

fn doctor_fields() {
    type Text = Option<String>;
    fields!(Report { cuda_available: bool, cudnn_available: bool, findings: Vec<Finding>, facts: Facts });
    fields!(Finding { code: &'static str, severity: Severity, message: String, fix: String });
    fields!(Facts {
        machine: Machine, drivers: Vec<DriverFile>, devices: Vec<DeviceInfo>,
        compilers: Vec<CompilerFile>, libraries: Vec<Library>, self_test: Option<SelfTest>,
        unfinished: Option<Unfinished>, rust: Option<RustToolchain>, usage: Option<Usage>,
    });
    fields!(Machine {
        windows: bool, wsl: bool, container: bool, nvidia_hardware: bool, device_node: bool,
        nvml: bool, kernel_module: Text, scheduler: Text, in_job: bool, visible_devices: Text,
        cuda_path: Text, cuda_path_exists: bool, toolkits: Vec<ToolkitInfo>,
    });
    fields!(ToolkitInfo { path: String, origin: String, version: Option<Version> });
    fields!(DriverFile {
        path: String, real_path: String, origin: String, version: Text,
        cuda_ceiling: Option<Version>, status: Option<i32>, error: Text, in_use: bool,
    });
    fields!(DeviceInfo {
        index: usize, name: String, compute_capability: Version, multiprocessors: u32, memory: u64,
        free_memory: Option<u64>, peak_bandwidth: f64, l2_cache: u64, warp_size: u32,
        max_threads_per_block: u32, max_block: [u32; 3], max_grid: [u32; 3],
        shared_memory_per_block: u64, max_shared_memory_per_block: u64, f64_slowdown: u32,
    });
    fields!(CompilerFile {
        path: String, origin: String, version: Option<Version>, architectures: Vec<u32>,
        lacks_builtins: bool, error: Text, in_use: bool,
    });
    fields!(Library {
        name: String,
        present: bool,
        path: Text,
        version: Text,
        error: Text
    });
    fields!(SelfTest {
        passed: bool,
        detail: String
    });
    fields!(Unfinished {
        step: String,
        file: Text,
        crash: Text
    });
    fields!(RustToolchain {
        version: Text,
        cargo: bool,
        rust_src: bool,
        shared_std: bool,
        linker: bool,
        installed_with: Text,
    });
    fields!(Usage { memory: Vec<MemoryUsage>, kernels_compiled: u64, kernels_from_disk: u64, launches: u64 });
    fields!(MemoryUsage {
        device: String,
        live: u64,
        peak: u64,
        pooled: u64
    });
    fields!(Version {
        major: u32,
        minor: u32
    });

    let report = Report::new(Facts::default());
    assert!(report.driver().is_none() && report.nvrtc().is_none() && !report.has_library("cuDNN"));
    assert!(report.json().contains("cuda_available") && report.html().contains('<'));
    assert!(!report.summary().is_empty());
    assert_eq!(Version::parse("12.4.131"), Some(Version::new(12, 4)));
    assert_eq!(Version::new(9, 0).arch(), 90);
}

fn operators() {
    let n = array([6, 3]);
    let mut changed = ((&n + 2 - &n * 2) % 3) << 2 >> 1 | 1;
    changed += 1;
    changed -= &n;
    changed *= 2;
    changed %= 7;
    changed &= 7;
    changed |= 8;
    changed ^= 1;
    changed <<= 2;
    changed >>= 1;
    assert_eq!(changed.to_vec::<i32>(), [18, 30]);
    let mut halves = 2.0 * -&n / 4 + Complex::new(0.0, 1.0) * &n;
    halves /= 2;
    assert_eq!(halves.to_string(), "[-1.50+3.00i, -0.75+1.50i]");
    assert_eq!((!n.gt(4) ^ n.lt(9)).to_vec::<bool>(), [true, false]);
}

fn values() {
    assert_eq!(
        DType::ALL[..10],
        [Bool, U8, I32, U32, I64, U64, F32, F64, C64, C128]
    );
    assert_eq!((MAX_AXES, <usize as Element>::DTYPE), (16, I64));
    assert_eq!(Scalar::from(2u8), Scalar::Int(2));
    let range = SliceItem::Range(Some(1), None, 2);
    assert_eq!(
        s![0, 1..;2, NewAxis, Ellipsis],
        [SliceItem::Index(0), range, NewAxis, Ellipsis]
    );
    assert_eq!(Device::Gpu(1).to_string(), "gpu:1");
    set_device(Device::Cpu);
    assert_eq!(
        format!("{:?}", array([1, 2])),
        "Array [2] I32 on cpu\n[1, 2]"
    );
    let _asks: [fn(&str) -> String; 2] = [input, input_password];
}
