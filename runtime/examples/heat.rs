//! An ordinary program that uses the arrays, with no notebook: heat spreads through a plate.
//!
//! `cargo run --release --package cuprite-runtime --example heat -- plate.png`

use cuprite::prelude::*;

fn main() -> Result<(), cuprite::Error> {
    let mut plate = zeros((256, 256)).astype(F32);
    plate.assign(s![0, 64..192], 100.0);
    for _ in 0..2000 {
        let vertical = plate.slice(s![..-2, 1..-1]) + plate.slice(s![2.., 1..-1]);
        let horizontal = plate.slice(s![1..-1, ..-2]) + plate.slice(s![1..-1, 2..]);
        plate.assign(s![1..-1, 1..-1], 0.25 * (vertical + horizontal));
    }
    println!(
        "The mean temperature is {:.2}, computed on {}.",
        plate.mean().item::<f64>(),
        plate.device()
    );
    match std::env::args_os().nth(1) {
        Some(path) => imshow(&plate)
            .cmap("hot")
            .title("After 2,000 steps")
            .save(path),
        None => Ok(()),
    }
}
