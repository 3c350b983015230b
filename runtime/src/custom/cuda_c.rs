//! The part of a launch that is particular to a kernel in CUDA C.

use super::Kernel;
use super::arguments::Given;
use super::build::Build;
use super::callee::{Callee, SourceLine};
use super::packing::{self, Packed};
use super::signature::CType;
use super::simulated::Purpose;
use crate::array::Array;
use crate::core::device::Device;
use crate::core::notes::warn_once;
use crate::cuda;
use cuprite_doctor::cuda_source::{self, USER_FILE};
use cuprite_simulator::{Error, Finding, Launch, Location, Mistake, Module, Report};
use std::sync::Arc;

impl Callee for Kernel {
    fn to_shared(&self) -> Arc<dyn Callee> {
        Arc::new(self.clone())
    }

    fn is_waited_for(&self) -> bool {
        false
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn parameters(&self) -> &[String] {
        self.declared().map_or(&[], |declared| &declared.parameters)
    }

    fn dynamic_shared(&self) -> usize {
        self.shared.unwrap_or(0)
    }

    fn build(
        &self,
        first_array: Option<&Array>,
        device: Device,
    ) -> Result<(Arc<Build>, usize), String> {
        let name = self.full_name(first_array)?;
        let built = self.source.build(Some(&name), device);
        built.map_err(|error| error.0)
    }

    fn pack<'a>(&self, types: &[CType], arguments: Vec<Given<'a>>) -> Result<Packed<'a>, String> {
        packing::pack(types, self.parameters(), arguments)
    }

    fn queued(&self, _: &cuda::Module) {
        let line = self.declared().and_then(|own| own.dynamic_shared_line);
        if let (None, Some(line)) = (self.shared, line) {
            let message = format!(
                "warning: launch of {}: line {line}: the `extern __shared__` array has no memory\n\
                 hint: {}",
                self.name,
                self.how_to_size_shared()
            );
            warn_once(message.clone(), &message);
        }
    }

    fn simulate(&self, module: &Module, launch: Launch, purpose: Purpose) -> Result<Report, Error> {
        let kernel = module.kernel(launch.kernel);
        let uses_dynamic_shared = kernel.is_some_and(|found| found.uses_dynamic_shared);
        let mut report = match purpose {
            Purpose::Results => module.run(launch),
            Purpose::Analysis => module.clone().run(launch),
        }?;
        for finding in &mut report.findings {
            self.word_fix_for_rust(finding, uses_dynamic_shared);
            for site in &mut finding.sites {
                without_folder(&mut site.location);
            }
        }
        for line in &mut report.lines {
            without_folder(&mut line.location);
        }
        Ok(report)
    }

    fn source_lines(&self) -> Vec<SourceLine> {
        let definition = self.declared().map(|own| own.line..=own.last_line);
        let line = |(number, text): (usize, &str)| SourceLine {
            location: Location {
                file: USER_FILE.into(),
                line: number as u32,
            },
            label: number.to_string(),
            text: text.into(),
            is_in_definition: definition.iter().any(|own| own.contains(&number)),
        };
        (1..).zip(self.source.text.lines()).map(line).collect()
    }
}

/// NVRTC puts the present folder before the name.
fn without_folder(location: &mut Location) {
    if super::simulated::is_users_file(&location.file) {
        location.file = USER_FILE.into();
    }
}

impl Kernel {
    /// Some mistakes are mended in the call to `launch`, of which the simulator knows nothing.
    fn word_fix_for_rust(&self, finding: &mut Finding, uses_dynamic_shared: bool) {
        let is_in = |space| finding.message.contains(space);
        match finding.mistake {
            Mistake::ReadOnly if !is_in("constant memory") => {
                finding.fix = "that array was not passed as &mut; write `&mut` before it".into();
            }
            Mistake::PastEnd if uses_dynamic_shared && self.shared.is_none() && is_in("shared") => {
                finding.fix = self.how_to_size_shared();
            }
            _ => {}
        }
    }

    fn how_to_size_shared(&self) -> String {
        let variable = cuda_source::rust_name(self.declared().map_or("kernel", |own| &own.name));
        format!(
            "the launch gives an `extern __shared__` array its size: \
             `{variable}.shared(bytes).launch(..)`"
        )
    }
}
