//! Cuprite's side of `tests/benchmarks/programs.py`: whole programs, as a user would write them.
//!
//! `programs FOLDER [NAME...]` loads each program's inputs from `FOLDER/NAME.npz`, and prints a
//! line of JSON for it.

mod data;
mod grids;
mod solvers;

use cuprite::prelude::*;
use serde_json::json;
use std::time::Instant;

/// Takes its inputs in the order of its twin in `program_peers.py`.
type Program = fn(&[Array]) -> Array;

fn main() -> Result<(), cuprite::Error> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (folder, chosen) = arguments
        .split_first()
        .expect("usage: programs FOLDER [NAME...]");
    let programs = [grids::PROGRAMS, solvers::PROGRAMS, data::PROGRAMS].concat();
    for name in chosen {
        let found = programs.iter().find(|(known, _)| known == name);
        let (_, program) = found.unwrap_or_else(|| panic!("there is no program {name}"));
        let stored = load_npz(format!("{folder}/{name}.npz"))?;
        let inputs: Vec<Array> = (0..stored.len())
            .map(|index| stored[&format!("arr_{index}")].clone())
            .collect();
        measure(name, || program(&inputs));
    }
    Ok(())
}

fn measure(name: &str, work: impl Fn() -> Array) {
    let before = counters();
    let held = memory_usage(default_device()).live;
    reset_peak_memory();
    let start = Instant::now();
    let result = work().eval().clone();
    synchronize();
    let first = start.elapsed();
    let compiled = (counters() - before).compiled;
    let peak = memory_usage(default_device()).peak - held;
    let step = result.size() / 1000 + 1;
    let sample = result.flatten().slice(s![..;step]).to_vec::<f64>();
    drop(result);
    let timing = timeit(work);
    let line = json!({
        "name": name,
        "seconds": timing.wall.as_secs_f64(),
        "first": first.as_secs_f64(),
        "compiled": compiled,
        "launches": timing.launches,
        "peak": peak,
        "sample": sample,
        "device": default_device().name(),
    });
    println!("{line}");
}

fn unpack<const N: usize>(inputs: &[Array]) -> &[Array; N] {
    inputs.try_into().expect("the number of inputs is wrong")
}
