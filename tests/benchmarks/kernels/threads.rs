// Follows scalar.rs without its attributes. Prints the best time of one of its functions as a
// threaded loop, and the sum of the results.

fn time(n: usize, function: impl Fn(f32, f32) -> f32 + Sync) {
    let x: Vec<f32> = (0..n).map(|i| (i % 1000) as f32 / 1000.0).collect();
    let y: Vec<f32> = (0..n).map(|i| (i % 997) as f32 / 997.0).collect();
    let mut out = vec![0.0; n];
    let share = n.div_ceil(std::thread::available_parallelism().unwrap().get());
    let mut best = f64::INFINITY;
    for _ in 0..7 {
        let start = std::time::Instant::now();
        std::thread::scope(|scope| {
            let inputs = x.chunks(share).zip(y.chunks(share));
            for (out, (x, y)) in out.chunks_mut(share).zip(inputs) {
                let function = &function;
                scope.spawn(move || {
                    for (out, (x, y)) in out.iter_mut().zip(x.iter().zip(y)) {
                        *out = function(*x, *y);
                    }
                });
            }
        });
        best = best.min(start.elapsed().as_secs_f64());
    }
    println!("{best} {}", out.iter().map(|v| f64::from(*v)).sum::<f64>());
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let n = arguments[2].parse().unwrap();
    match arguments[1].as_str() {
        "line" => time(n, line),
        "wave" => time(n, wave),
        "escape" => time(n, escape),
        other => panic!("there is no function {other}"),
    }
}
