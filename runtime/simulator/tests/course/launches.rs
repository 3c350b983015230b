//! Reads `launches.txt`, fills its arrays as `recorder/launches.py` does, and simulates each launch.

use cuprite_simulator::{Buffer, Launch, Module, Report};
use flate2::read::GzDecoder;
use half::f16;
use std::fs::{self, File};
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

/// A launch that outlasts this is stuck, since each takes a fraction of a second.
const PATIENCE: Duration = Duration::from_secs(60);

/// Every launch is simulated once, for all the tests.
pub static RUNS: LazyLock<Vec<Run>> = LazyLock::new(run_all);

/// One launch, after the simulator has run it.
pub struct Run {
    pub module: &'static str,
    pub kernel: &'static str,
    pub expectation: &'static str,
    pub arrays: Vec<Array>,
    pub report: Result<Report, String>,
}

pub struct Array {
    pub element: &'static str,
    pub bytes: Vec<u8>,
}

impl Run {
    pub fn is_broken(&self) -> bool {
        self.module == "mistakes"
    }

    /// The kernel's lines that a comment marks as its mistake.
    pub fn marked_lines(&self) -> Vec<u32> {
        let source = fs::read_to_string(path(&format!("kernels/{}.cu", self.module))).unwrap();
        let heading = format!("KERNEL {}(", self.kernel);
        let numbered = source.lines().zip(1..);
        let from_heading = numbered.skip_while(|(line, _)| !line.starts_with(&heading));
        let body = from_heading.take_while(|(line, _)| *line != "}");
        let marked = body.filter(|(line, _)| line.ends_with("// mistake"));
        marked.map(|(_, number)| number).collect()
    }
}

impl Array {
    pub fn element_bytes(&self) -> usize {
        size_of_element(self.element)
    }
}

fn run_all() -> Vec<Run> {
    let mut runs = Vec::new();
    for section in include_str!("launches.txt").split("\n[").skip(1) {
        let (name, lines) = section.split_once("]\n").unwrap();
        let packed = File::open(path(&format!("ptx/{name}.ptx.gz"))).unwrap();
        let ptx = io::read_to_string(GzDecoder::new(packed)).unwrap();
        let module = Module::parse_with(&ptx, &|file| file == "kernel.cu");
        let module = module.unwrap_or_else(|error| panic!("{name}: {error}"));
        runs.extend(lines.lines().map(|line| run(name, &module, line)));
    }
    runs
}

fn path(name: &str) -> PathBuf {
    let course = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/course");
    course.join(name)
}

fn run(name: &'static str, module: &Module, line: &'static str) -> Run {
    let words: Vec<&str> = line.split_whitespace().collect();
    let [kernel, expectation, grid, block, shared, ref arguments @ ..] = words[..] else {
        panic!("not a launch: {line}");
    };
    let mut arrays = Vec::new();
    let mut parameters = Vec::new();
    for (&word, place) in arguments.iter().zip(0..) {
        if word.contains('[') {
            parameters.push(Buffer::address(arrays.len()).to_le_bytes().to_vec());
            arrays.push(array(word, checksum(kernel.as_bytes()) + place));
        } else {
            parameters.push(word.split('+').flat_map(field).collect());
        }
    }
    let buffers = arrays.iter_mut().enumerate().map(|(index, array)| {
        let size = array.element_bytes();
        Buffer::writable(format!("array {index}"), size, &mut array.bytes)
    });
    let report = module.run(Launch {
        shared_bytes: shared.parse().unwrap(),
        parameters,
        buffers: buffers.collect(),
        count: true,
        watch: Some(&mut |progress| match progress.elapsed < PATIENCE {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        }),
        ..Launch::new(kernel, sizes(grid), sizes(block))
    });
    Run {
        module: name,
        kernel,
        expectation,
        arrays,
        report: match report {
            Ok(report) if report.interrupted => Err("it did not end".into()),
            report => report.map_err(|error| error.to_string()),
        },
    }
}

fn sizes(text: &str) -> [u32; 3] {
    let mut sizes = text.split(',').map(|size| size.parse().unwrap());
    std::array::from_fn(|_| sizes.next().unwrap_or(1))
}

fn field(text: &str) -> Vec<u8> {
    let (kind, value) = text.split_once(':').unwrap();
    if kind.starts_with('f') {
        real(kind, value.parse().unwrap())
    } else {
        whole(kind, value.parse().unwrap())
    }
}

fn array(word: &'static str, seed: u64) -> Array {
    let (kind, rest) = word.split_once('[').unwrap();
    let (length, fill) = rest.split_once("]:").unwrap();
    let draws = (0..length.parse().unwrap()).zip(random_words(seed));
    let bytes = draws.flat_map(|(index, draw)| element(kind, fill, index, draw));
    Array {
        element: kind,
        bytes: bytes.collect(),
    }
}

fn element(kind: &str, fill: &str, index: u64, draw: u64) -> Vec<u8> {
    let fraction_bits = match kind {
        "f16" => 10,
        "f32" => 24,
        _ => 53,
    };
    let unit = (draw >> (64 - fraction_bits)) as f64 / 2f64.powi(fraction_bits);
    match fill {
        "unit" => real(kind, unit),
        "signed" => real(kind, 2.0 * unit - 1.0),
        "zeros" => whole(kind, 0),
        "bits" => whole(kind, draw),
        _ => {
            let bound: u64 = fill[1..].parse().unwrap();
            let rise = if fill.starts_with('~') { bound } else { 0 };
            whole(kind, draw % bound + index * rise)
        }
    }
}

fn real(kind: &str, value: f64) -> Vec<u8> {
    match kind {
        "f16" => f16::from_f64(value).to_le_bytes().into(),
        "f32" => (value as f32).to_le_bytes().into(),
        _ => value.to_le_bytes().into(),
    }
}

fn whole(kind: &str, value: u64) -> Vec<u8> {
    value.to_le_bytes()[..size_of_element(kind)].into()
}

fn size_of_element(kind: &str) -> usize {
    kind[1..].parse::<usize>().unwrap() / 8
}

/// SplitMix64.
fn random_words(mut state: u64) -> impl Iterator<Item = u64> {
    std::iter::repeat_with(move || {
        state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let word = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        word ^ word >> 31
    })
}

/// FNV-1a, of 64 bits.
pub fn checksum(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |total, &byte| {
        (total ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}
