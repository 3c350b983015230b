//! Compiles a user's CUDA source for each device that it is used on, and keeps its constants set.

use super::arguments::Given;
use super::emulator::Emulated;
use super::signature::{self, Signature};
use crate::cuda::Gpu;
use crate::cuda::module::{Function, Launch, Module};
use crate::cuda_source::{self, Declared};
use crate::scalar::Raw;
use crate::{Array, Device, Error, lock};
use regex_lite::{Captures, Regex};
use std::sync::{Arc, Mutex};

pub(super) struct Source {
    text: String,
    pub kernels: Vec<Declared>,
    constants: Vec<String>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    builds: Vec<Arc<Build>>,
    /// What each constant was set to, by its number, for later builds.
    values: Vec<(usize, Array)>,
}

pub(super) struct Build {
    device: Device,
    names: Vec<String>,
    /// One for each name, then one for each constant.
    pub signatures: Vec<Signature>,
    code: Code,
}

enum Code {
    Gpu(&'static Gpu, Module, Vec<Function>),
    Emulated(Emulated),
}

pub(super) struct Limits {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub threads: usize,
    pub shared: usize,
}

impl Source {
    pub fn new(text: &str) -> Self {
        // What these headers declare is built in.
        let built_in = r#"(?m)^[ \t]*#\s*include\s*[<"](cuda|cuda_runtime|cuda_runtime_api|device_launch_parameters|c?stdio|c?stdlib|c?stdint|c?stddef|c?math|c?float|climits|c?assert)(\.h)?[>"]|^[ \t]*#\s*include\s*<limits\.h>"#;
        let text = Regex::new(built_in)
            .expect("the pattern is valid")
            .replace_all(text.trim_start_matches('\u{feff}'), "")
            .into_owned();
        Self {
            kernels: cuda_source::kernels(&text),
            constants: cuda_source::constants(&text),
            text,
            state: Mutex::default(),
        }
    }

    /// A build that has `name`, and the name's index in it. The first has all kernels that are not templates.
    pub fn build(
        &self,
        name: Option<&String>,
        device: Device,
    ) -> Result<(Arc<Build>, usize), Error> {
        let mut state = lock(&self.state);
        let find = |build: &Arc<Build>| {
            Some((
                Arc::clone(build),
                name.map_or(Some(0), |name| {
                    build.names.iter().position(|known| known == name)
                })?,
            ))
        };
        if let Some(found) = state
            .builds
            .iter()
            .filter(|build| build.device == device)
            .find_map(find)
        {
            return Ok(found);
        }
        let mut names: Vec<String> = self
            .kernels
            .iter()
            .filter(|kernel| kernel.template.is_none())
            .map(|kernel| kernel.path.clone())
            .collect();
        if let Some(name) = name.filter(|name| !names.contains(name)) {
            let plain = name.split('<').next().unwrap_or_default().trim();
            let is_name = name
                .chars()
                .all(|c| c.is_alphanumeric() || "_:<>,* -".contains(c));
            if !is_name
                || !self
                    .text
                    .contains(plain.rsplit(':').next().unwrap_or_default())
            {
                let known: Vec<&str> = self
                    .kernels
                    .iter()
                    .map(|kernel| kernel.path.as_str())
                    .collect();
                return Err(Error(format!(
                    "there is no kernel named {name:?}; the source has {known:?}"
                )));
            }
            names = vec![name.clone()];
        }
        let build = Arc::new(
            self.compile(names, device)
                .map_err(|log| Error(by_line(&log)))?,
        );
        state.values.iter().for_each(|(index, values)| {
            build.write_constant(*index, &self.constants[*index], values)
        });
        state.builds.push(Arc::clone(&build));
        Ok(find(&build).expect("the name was just built"))
    }

    fn compile(&self, names: Vec<String>, device: Device) -> Result<Build, String> {
        let (table, count) = (
            signature::source(&names, &self.constants),
            names.len() + self.constants.len(),
        );
        let mut signatures = vec![
            Signature {
                count: 0,
                codes: [0; 63]
            };
            count
        ];
        let (to, bytes) = (
            signatures.as_mut_ptr() as usize,
            size_of_val(&signatures[..]),
        );
        // SAFETY, for both copies: the table has that many signatures.
        let code = match device.gpu() {
            Some(gpu) => {
                let module = gpu.compile(
                    &format!(
                        "{}#line 1\n{}{table}",
                        include_str!("headers.cu"),
                        self.text
                    ),
                    &names,
                    &[],
                )?;
                unsafe {
                    gpu.download(
                        module
                            .global("cuprite_signatures")
                            .ok_or("the kernels have no signatures")?
                            .0,
                        to,
                        bytes,
                    )
                };
                let functions = module
                    .symbols
                    .iter()
                    .map(|symbol| module.function(symbol))
                    .collect();
                Code::Gpu(gpu, module, functions)
            }
            None => {
                let emulated = Emulated::compile(&self.text, &table, &names, &self.constants)?;
                unsafe { crate::cpu::copy(emulated.address("cuprite_signatures"), to, bytes) };
                Code::Emulated(emulated)
            }
        };
        Ok(Build {
            device,
            names,
            signatures,
            code,
        })
    }

    pub fn set_constant(&self, name: &str, values: &Array, device: Device) -> Result<(), String> {
        let known = &self.constants;
        let index = known
            .iter()
            .position(|constant| constant == name)
            .ok_or(format!(
                "there is no __constant__ named {name:?}; the source has {known:?}"
            ))?;
        let (build, _) = self.build(None, device).map_err(|error| error.0)?;
        let Signature {
            count: bytes,
            codes,
        } = build.signatures[build.names.len() + index];
        let values = values
            .astype(
                signature::element(codes[0])
                    .filter(|_| codes[0] < 256)
                    .unwrap_or(values.dtype()),
            )
            .copy();
        if values.nbytes() > bytes as usize {
            return Err(format!(
                "{name} has room for {} values of {}, not {}",
                bytes as usize / values.dtype().itemsize(),
                values.dtype(),
                values.size()
            ));
        }
        let mut state = lock(&self.state);
        state
            .builds
            .iter()
            .for_each(|build| build.write_constant(index, name, &values));
        state
            .values
            .retain(|(other, old)| *other != index || old.size() > values.size());
        state.values.push((index, values));
        Ok(())
    }
}

/// Rewrites both compilers' locations as `line N`.
fn by_line(log: &str) -> String {
    let location = Regex::new(r"(?m)^(?:\./)?kernel\.cu(?:\((\d+)\)|:(\d+):\d+):")
        .expect("the pattern is valid");
    let is_noise = |line: &&str| {
        line.starts_with("In file included")
            || line.contains("kernel.cu: ")
            || line.contains("detected in the compilation")
    };
    let log = log
        .lines()
        .filter(|line| !is_noise(line))
        .take(200)
        .collect::<Vec<_>>()
        .join("\n");
    location
        .replace_all(log.trim(), |found: &Captures| {
            format!(
                "line {}:",
                found
                    .get(1)
                    .or(found.get(2))
                    .map_or("", |line| line.as_str())
            )
        })
        .into_owned()
}

impl Build {
    pub fn limits(&self, index: usize) -> Limits {
        match &self.code {
            Code::Gpu(gpu, _, functions) => {
                let ((threads, fixed), info) = (gpu.limits(&functions[index]), &gpu.info);
                Limits {
                    grid: info.max_grid,
                    block: info.max_block,
                    threads,
                    shared: (info.max_shared_memory_per_block as usize).saturating_sub(fixed),
                }
            }
            // What every card since 2014 allows.
            Code::Emulated(_) => Limits {
                grid: [i32::MAX as u32, 65_535, 65_535],
                block: [1024, 1024, 64],
                threads: 1024,
                shared: super::emulator::SHARED_LIMIT,
            },
        }
    }

    /// # Safety
    /// `values` must match the kernel's signature and `arguments`, and the kernel must be safe to run with them.
    pub unsafe fn launch(
        &self,
        index: usize,
        launch: Launch,
        arguments: &[Given],
        values: &mut [Raw],
        describe: &dyn Fn(usize) -> String,
    ) -> Result<(), String> {
        // SAFETY: as the caller promises.
        unsafe {
            match &self.code {
                Code::Emulated(emulated) => {
                    super::guarded::launch(emulated, index, launch, arguments, values, describe)
                }
                Code::Gpu(gpu, _, functions) => {
                    if launch.shared > 16 << 10 {
                        gpu.allow_shared(&functions[index], launch.shared);
                    }
                    gpu.launch(
                        &functions[index],
                        launch,
                        &mut values
                            .iter_mut()
                            .map(|value| value.as_mut_ptr().cast())
                            .collect::<Vec<_>>(),
                    );
                    Ok(())
                }
            }
        }
    }

    /// `values` is a contiguous CPU array that fits.
    fn write_constant(&self, index: usize, name: &str, values: &Array) {
        // SAFETY: `set_constant` checked the size against the variable's.
        unsafe {
            match &self.code {
                // The compiler drops a constant that no kernel reads.
                Code::Gpu(gpu, module, _) => {
                    module.global(name).into_iter().for_each(|(address, _)| {
                        gpu.upload(values.address(), address, values.nbytes())
                    })
                }
                Code::Emulated(emulated) => {
                    crate::cpu::copy(values.address(), emulated.constant(index), values.nbytes())
                }
            }
        }
    }
}
