//! Cuprite's side of `tests/benchmarks/programs.py`: whole programs, as a user would write them.
//!
//! `programs FOLDER [NAME...]` loads each program's inputs from `FOLDER/NAME.npz`, and prints a
//! line of JSON for it.

mod data;
mod grids;
#[path = "../measure/mod.rs"]
mod measure;
mod solvers;

use cuprite::prelude::*;
use measure::{inputs, measure};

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
        let inputs = inputs(folder, name)?;
        measure(name, || program(&inputs));
    }
    Ok(())
}

fn unpack<const N: usize>(inputs: &[Array]) -> &[Array; N] {
    inputs.try_into().expect("the number of inputs is wrong")
}
