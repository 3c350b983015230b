//! The part of a launch that is particular to a kernel in Rust.

use super::definition::{Definition, dtype_of, dtype_of_one};
use super::fault;
use super::program::Program;
use crate::array::Array;
use crate::core::device::Device;
use crate::core::dtype::Kind;
use crate::cuda;
use crate::custom::arguments::{Given, Lent};
use crate::custom::build::Build;
use crate::custom::callee::{Callee, SourceLine};
use crate::custom::packing::{self, Packed, Slot};
use crate::custom::signature::{CType, Known};
use crate::custom::simulated::Purpose;
use crate::gpu::Role;
use cuprite_simulator::{Error, Finding, Launch, LineCounts, Mistake, Module, Report};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// The simulator's advice is in CUDA C.
const IN_RUST: [(&str, &str); 5] = [
    ("__syncthreads()", "gpu::sync_threads()"),
    ("__syncwarp()", "gpu::sync_warp()"),
    ("__syncwarp", "gpu::sync_warp"),
    ("atomicAdd", "atomic_add"),
    (
        "the mask must name exactly the lanes that make the call; move the call out of the branch, \
         or take the mask from `__ballot_sync` before the branch",
        "all 32 lanes must make the call; move it out of the branch",
    ),
];

impl Callee for Program {
    fn to_shared(&self) -> Arc<dyn Callee> {
        Program::of(&self.definition)
    }

    fn is_waited_for(&self) -> bool {
        self.prints.load(Relaxed)
    }

    fn name(&self) -> &str {
        self.definition.name
    }

    fn parameters(&self) -> &[String] {
        &self.parameters
    }

    fn dynamic_shared(&self) -> usize {
        0
    }

    fn build(&self, _: Option<&Array>, device: Device) -> Result<(Arc<Build>, usize), String> {
        Ok((self.build_for(device)?, 0))
    }

    /// The entry takes a pointer or a number for each parameter, and then a length for each.
    fn pack<'a>(&self, _: &[CType], arguments: Vec<Given<'a>>) -> Result<Packed<'a>, String> {
        let kinds = self.definition.parameters.iter().map(|(_, kind)| kind);
        packing::check_count(kinds.len(), &self.parameters, arguments.len())?;
        let mut packed = Packed {
            parameters: Vec::new(),
            arrays: Vec::new(),
            repeats: 1.0,
        };
        let mut lengths = Vec::new();
        for (index, (&(role, number), given)) in kinds.zip(arguments).enumerate() {
            let length = add_argument(&mut packed, role, number, given).map_err(|problem| {
                format!("{} {problem}", packing::describe(&self.parameters, index))
            })?;
            lengths.push(length.to_le_bytes().to_vec());
        }
        packed.parameters.extend(lengths);
        packed.repeats = packed.repeats.min(f32::MAX.into());
        Ok(packed)
    }

    fn queued(&self, module: &cuda::Module) {
        self.after_launch(module);
    }

    fn simulate(&self, module: &Module, launch: Launch, _: Purpose) -> Result<Report, Error> {
        let definition = &self.definition;
        let (mut report, failure) = self.run_simulated(module, launch)?;
        if failure.is_some() {
            // These come of the failed threads' leaving.
            let sequels = [Mistake::Trap, Mistake::DivergentBarrier, Mistake::WrongMask];
            let findings = &mut report.findings;
            findings.retain(|found| !sequels.contains(&found.mistake));
        }
        for finding in &mut report.findings {
            reword(finding, definition);
        }
        let failure = failure.map(|failure| fault::finding(&failure, definition));
        report.findings.splice(0..0, failure);
        report.lines = at_users_lines(report.lines, definition);
        Ok(report)
    }

    fn source_lines(&self) -> Vec<SourceLine> {
        self.definition.source_lines()
    }
}

/// Returns its length, if it is an array.
fn add_argument<'a>(
    packed: &mut Packed<'a>,
    role: Role,
    number: &str,
    given: Given<'a>,
) -> Result<usize, String> {
    let lent = match (role, given) {
        (Role::Number, Given::Number(value)) => {
            let dtype = dtype_of_one(number);
            let raw = packing::number(Some(Known::Element(dtype)), value)?;
            let bytes = &bytemuck::bytes_of(&raw)[..dtype.itemsize()];
            packed.parameters.push(bytes.into());
            if dtype.kind() == Kind::Int {
                packed.repeats *= value.to::<f64>().abs().max(1.0);
            }
            return Ok(0);
        }
        (Role::Number, Given::Array(_)) => {
            return Err("is a number, but the argument is an array; pass `x.item::<f64>()`".into());
        }
        (Role::Number, _) => return Err("is one number, but the argument is a list".into()),
        (Role::Written, Given::Array(Lent::Read(_))) => {
            return Err("is written, so pass the array with `&mut` before it".into());
        }
        (Role::Read, Given::Array(lent)) => Lent::Read(lent.array().clone()),
        (Role::Written, Given::Array(lent)) => lent,
        (_, Given::Number(_)) => return Err("is an array, but the argument is a number".into()),
        _ => return Err("is an array, but the argument is a list; pass `array(..)`".into()),
    };
    let (wanted, dtype) = (dtype_of(number), lent.array().dtype());
    if dtype != wanted {
        return Err(format!(
            "needs {wanted} data, but the array is {dtype}; convert it with .astype({wanted})"
        ));
    }
    let length = lent.array().size();
    let slot = Slot::whole(packed.parameters.len());
    packed.parameters.push(vec![0; size_of::<u64>()]);
    packed.arrays.push((slot, lent));
    Ok(length)
}

fn reword(finding: &mut Finding, definition: &Definition) {
    for text in [&mut finding.message, &mut finding.fix] {
        let mut parts = text.split("line ");
        let mut reworded = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let rest = part.trim_start_matches(|c: char| c.is_ascii_digit());
            reworded += &match part[..part.len() - rest.len()].parse() {
                Ok(line) => definition.line_in_words(line) + rest,
                Err(_) => format!("line {part}"),
            };
        }
        for (in_c, in_rust) in IN_RUST {
            reworded = reworded.replace(in_c, in_rust);
        }
        *text = reworded;
    }
    for site in &mut finding.sites {
        site.location = definition.location(site.location.line);
    }
}

fn at_users_lines(lines: Vec<LineCounts>, definition: &Definition) -> Vec<LineCounts> {
    let mut merged: Vec<LineCounts> = Vec::new();
    for mut line in lines {
        line.location = definition.location(line.location.line);
        match merged.iter_mut().find(|own| own.location == line.location) {
            Some(own) => {
                own.counts += line.counts;
                own.samples.extend(line.samples);
            }
            None => merged.push(line),
        }
    }
    merged
}
