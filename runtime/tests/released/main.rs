//! A program written against release cffd938, which must keep compiling and passing as it stands.
//! It passes on that release too. Add to it after a release, and change nothing in it.

mod arrays;
mod numerics;
mod tools;
mod types;

use cuprite::prelude::*;

type Outcome = Result<(), Box<dyn std::error::Error>>;

/// The counters, the seed and the working folder belong to the process, so this is one test.
#[test]
fn the_released_interface_holds() -> Outcome {
    let folder = tempfile::tempdir()?;
    std::env::set_current_dir(&folder)?;
    seeds_keep_their_draws();
    arrays::run();
    numerics::run();
    tools::run()?;
    types::run();
    Ok(())
}

fn seeds_keep_their_draws() {
    random::seed(2026);
    assert_eq!(
        random::uniform(3, F32).to_vec::<f64>(),
        [0.7051945924758911, 0.11822593212127686, 0.5688958168029785]
    );
    assert_eq!(
        random::uniform(3, F64).to_vec::<f64>(),
        [0.5853638565923893, 0.884536369031709, 0.2739140642677488]
    );
    assert_eq!(
        random::normal(3, F32).to_vec::<f64>(),
        [
            0.7856826782226562,
            -0.025028802454471588,
            -0.5331553220748901
        ]
    );
    assert_eq!(
        random::normal(3, F64).to_vec::<f64>(),
        [
            0.41017976411128226,
            -0.08083857931481495,
            1.2789343942168514
        ]
    );
    assert_eq!(
        random::integers(0..10, 8).to_vec::<i64>(),
        [8, 1, 5, 3, 3, 3, 0, 2]
    );
    assert_eq!(
        random::integers(-5..=5_000_000, 3).to_vec::<i64>(),
        [1716355, 1348429, 4900963]
    );
    assert_eq!(
        random::integers(0..1i64 << 32, 3).to_vec::<i64>(),
        [3324046832, 3082081796, 106654218]
    );
    assert_eq!(
        random::integers(0..1_000_000_000_000i64, 3).to_vec::<i64>(),
        [46242385573, 104772468526, 955379496956]
    );
    assert_eq!(
        random::permutation(8).to_vec::<i64>(),
        [6, 4, 1, 3, 0, 5, 7, 2]
    );
    assert_eq!(
        random::shuffled(arange(6)).to_vec::<i64>(),
        [1, 0, 2, 4, 3, 5]
    );
    assert_eq!(
        random::choice(arange(100), 4).to_vec::<i64>(),
        [18, 67, 13, 34]
    );
}
