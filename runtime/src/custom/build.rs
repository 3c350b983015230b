//! Compiles a user's CUDA source for each device that it is used on, and keeps its constants set.

use super::arguments::{self, Bound};
use super::emulator::{self, Emulated};
use super::guarded;
use super::signature::{self, Signature};
use crate::array::Array;
use crate::core::device::Device;
use crate::core::error::Error;
use crate::core::lock;
use crate::cuda::{self, Function, Gpu, LaunchConfig, Module};
use cuprite_doctor::cuda_source::{self, Declared};
use regex_lite::{Captures, Regex};
use std::sync::{Arc, Mutex};

/// What these headers declare is built in.
const BUILT_IN_HEADERS: &str = concat!(
    r#"(?m)^[ \t]*#\s*include\s*[<"]"#,
    "(cuda|cuda_runtime|cuda_runtime_api|device_launch_parameters",
    "|c?stdio|c?stdlib|c?stdint|c?stddef|c?math|c?float|climits|c?assert)",
    r#"(\.h)?[>"]"#,
    r"|^[ \t]*#\s*include\s*<limits\.h>",
);
/// With more dynamic shared memory, a kernel may pass the total that it has without asking.
const SHARED_WITHOUT_ASKING: usize = 16 << 10;
const MAX_LOG_LINES: usize = 200;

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
    signatures: Vec<Signature>,
    code: Code,
}

enum Code {
    Gpu {
        gpu: &'static Gpu,
        module: Module,
        functions: Vec<Function>,
    },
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
        let headers = Regex::new(BUILT_IN_HEADERS).expect("the pattern is valid");
        let text = headers.replace_all(text.trim_start_matches('\u{feff}'), "");
        Self {
            kernels: cuda_source::kernels(&text),
            constants: cuda_source::constants(&text),
            text: text.into_owned(),
            state: Mutex::default(),
        }
    }

    /// A build that has `name`, and the name's index in it. Any build will do for no name.
    pub fn build(
        &self,
        name: Option<&String>,
        device: Device,
    ) -> Result<(Arc<Build>, usize), Error> {
        let mut state = lock(&self.state);
        let with_index = |build: &Arc<Build>| {
            let index = match name {
                Some(name) => build.names.iter().position(|known| known == name)?,
                None => 0,
            };
            Some((Arc::clone(build), index))
        };
        let mut on_device = state.builds.iter().filter(|build| build.device == device);
        if let Some(found) = on_device.find_map(with_index) {
            return Ok(found);
        }
        let build = self.compile(self.names_to_build(name)?, device);
        let build = Arc::new(build.map_err(|log| Error(by_line(&log)))?);
        for (index, values) in &state.values {
            build.write_constant(*index, &self.constants[*index], values);
        }
        state.builds.push(Arc::clone(&build));
        Ok(with_index(&build).expect("the name was just built"))
    }

    /// All kernels that are not templates, unless another is asked for.
    fn names_to_build(&self, name: Option<&String>) -> Result<Vec<String>, Error> {
        let plain = self
            .kernels
            .iter()
            .filter(|kernel| kernel.template.is_none());
        let plain: Vec<String> = plain.map(|kernel| kernel.path.clone()).collect();
        let Some(name) = name.filter(|name| !plain.contains(name)) else {
            return Ok(plain);
        };
        // The name goes into generated source.
        let is_name = name
            .chars()
            .all(|c| c.is_alphanumeric() || "_:<>,* -".contains(c));
        let unqualified = super::without_template_arguments(name).rsplit(':').next();
        if is_name && self.text.contains(unqualified.unwrap_or_default()) {
            return Ok(vec![name.clone()]);
        }
        let known: Vec<&str> = self.kernels.iter().map(|kernel| &*kernel.path).collect();
        Err(Error(format!(
            "there is no kernel named {name:?}; the source has {known:?}"
        )))
    }

    fn compile(&self, names: Vec<String>, device: Device) -> Result<Build, String> {
        let table = signature::source(&names, &self.constants);
        let (signatures, code) = match device {
            Device::Gpu(index) => {
                let gpu = cuda::open(index)?;
                let headers = include_str!("headers.cu");
                let source = format!("{headers}#line 1\n{}{table}", self.text);
                let module = gpu.compile(&source, &names, &[])?;
                let bytes = module.read_global(signature::TABLE);
                let signatures =
                    Signature::parse_all(&bytes.ok_or("the kernels have no signatures")?);
                let functions = module.named_functions();
                (
                    signatures,
                    Code::Gpu {
                        gpu,
                        module,
                        functions,
                    },
                )
            }
            Device::Cpu => {
                let emulated = Emulated::compile(&self.text, &table, &names, &self.constants)?;
                let length = (names.len() + self.constants.len()) * size_of::<Signature>();
                // SAFETY: the table has that many signatures, and nothing writes it.
                let bytes = unsafe { emulated.symbol(signature::TABLE).slice(length) };
                (Signature::parse_all(bytes), Code::Emulated(emulated))
            }
        };
        Ok(Build {
            device,
            names,
            signatures,
            code,
        })
    }

    /// `values` is on the CPU.
    pub fn set_constant(&self, name: &str, values: &Array, device: Device) -> Result<(), String> {
        let known = &self.constants;
        let Some(index) = known.iter().position(|constant| constant == name) else {
            return Err(format!(
                "there is no __constant__ named {name:?}; the source has {known:?}"
            ));
        };
        let (build, _) = self.build(None, device).map_err(|error| error.0)?;
        let signature = build.constant_signature(index);
        let dtype = signature.constant_dtype().unwrap_or(values.dtype());
        let room = signature.constant_bytes() / dtype.itemsize();
        if values.size() > room {
            return Err(format!(
                "{name} has room for {room} values of {dtype}, not {}",
                values.size()
            ));
        }
        let values = values.astype(dtype).copy();
        let mut state = lock(&self.state);
        for build in &state.builds {
            build.write_constant(index, name, &values);
        }
        // Longer values that were set earlier still give the rest.
        state
            .values
            .retain(|(other, old)| *other != index || old.size() > values.size());
        state.values.push((index, values));
        Ok(())
    }
}

/// Rewrites both compilers' locations as `line N`.
fn by_line(log: &str) -> String {
    let is_noise = |line: &&str| {
        line.starts_with("In file included")
            || line.contains("kernel.cu: ")
            || line.contains("detected in the compilation")
    };
    let lines = log.lines().filter(|line| !is_noise(line));
    let log = lines.take(MAX_LOG_LINES).collect::<Vec<_>>().join("\n");
    let location = Regex::new(r"(?m)^(?:\./)?kernel\.cu(?:\((\d+)\)|:(\d+):\d+):");
    let as_line = |found: &Captures| {
        let number = found.get(1).or(found.get(2));
        format!("line {}:", number.map_or("", |number| number.as_str()))
    };
    let location = location.expect("the pattern is valid");
    location.replace_all(log.trim(), as_line).into_owned()
}

impl Build {
    pub fn signature(&self, index: usize) -> &Signature {
        &self.signatures[index]
    }

    fn constant_signature(&self, index: usize) -> &Signature {
        &self.signatures[self.names.len() + index]
    }

    pub fn limits(&self, index: usize) -> Limits {
        match &self.code {
            Code::Gpu { gpu, functions, .. } => {
                let shared = gpu.info.max_shared_memory_per_block as usize;
                Limits {
                    grid: gpu.info.max_grid,
                    block: gpu.info.max_block,
                    threads: functions[index].max_threads(),
                    shared: shared.saturating_sub(functions[index].static_shared_bytes()),
                }
            }
            // What every card since 2014 allows.
            Code::Emulated(_) => Limits {
                grid: [i32::MAX as u32, 65_535, 65_535],
                block: [1024, 1024, 64],
                threads: 1024,
                shared: emulator::SHARED_LIMIT,
            },
        }
    }

    /// `describe` names a parameter by its index.
    ///
    /// # Safety
    /// The arguments must match the kernel's signature, and the kernel must be safe to run with
    /// them.
    pub unsafe fn launch(
        &self,
        index: usize,
        config: LaunchConfig,
        arguments: Vec<Bound>,
        describe: &dyn Fn(usize) -> String,
    ) -> Result<(), String> {
        let function = match &self.code {
            Code::Gpu { functions, .. } => &functions[index],
            // SAFETY: as the caller promises.
            Code::Emulated(emulated) => unsafe {
                return guarded::launch(emulated, index, config, arguments, describe);
            },
        };
        if config.shared > SHARED_WITHOUT_ASKING {
            function.allow_dynamic_shared(config.shared);
        }
        // SAFETY: as the caller promises, and the arguments hold their buffers meanwhile.
        unsafe {
            let mut values: Vec<_> = arguments.iter().map(|argument| argument.value()).collect();
            function.launch(config, &mut arguments::pointers_to(&mut values));
        }
        Ok(())
    }

    fn write_constant(&self, index: usize, name: &str, values: &Array) {
        let bytes = values.as_bytes();
        assert!(bytes.len() <= self.constant_signature(index).constant_bytes());
        match &self.code {
            Code::Gpu { module, .. } => module.write_global(name, bytes),
            // SAFETY: there is such a constant, with room for the bytes.
            Code::Emulated(emulated) => unsafe { emulated.write_constant(index, bytes) },
        }
    }
}
