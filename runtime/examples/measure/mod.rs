//! The line of JSON that the benchmarks in `tests/benchmarks` read.

use cuprite::prelude::*;
use serde_json::json;
use std::time::Instant;

/// Runs `work` once for its first call's costs and a sample of its result, and then times it.
/// With `PROFILE` set, it shows its kernels too.
pub fn measure(name: &str, work: impl Fn() -> Array) {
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
    let timing = timeit(&work);
    let line = json!({
        "name": name,
        "seconds": timing.wall.as_secs_f64(),
        "first": first.as_secs_f64(),
        "compiled": compiled,
        "bytes": timing.bytes,
        "launches": timing.launches,
        "peak": peak,
        "sample": sample,
        "device": default_device().name(),
    });
    println!("{line}");
    if std::env::var_os("PROFILE").is_some() {
        eprintln!("{name}\n{:?}", profile(work));
    }
}

/// The arrays of `FOLDER/NAME.npz`, in order.
#[allow(dead_code, reason = "the workloads share one file of inputs")]
pub fn inputs(folder: &str, name: &str) -> Result<Vec<Array>, cuprite::Error> {
    let stored = load_npz(format!("{folder}/{name}.npz"))?;
    Ok((0..stored.len())
        .map(|index| stored[&format!("arr_{index}")].clone())
        .collect())
}
