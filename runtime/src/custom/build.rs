//! Compiles a user's CUDA source for each device that it is used on, and keeps its constants set.

use super::signature::{self, CType, Query};
use super::simulated::Simulated;
use crate::array::Array;
use crate::core::device::Device;
use crate::core::error::Error;
use crate::core::notes::warn_once;
use crate::core::{activity, interrupt, lock};
use crate::cuda::{self, Function, Gpu, Module, disk_cache};
use crate::devices;
use cuprite_doctor::cuda_source::{Additions, Program, Refusal};
use cuprite_doctor::discovery::nvrtc::{Compiled, Compiler, Target};
use std::sync::{Arc, Mutex};

pub(super) struct Source {
    pub text: String,
    pub program: Program,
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
    types: Vec<CType>,
    pub code: Code,
}

pub(super) enum Code {
    Gpu {
        gpu: &'static Gpu,
        module: Module,
        functions: Vec<Function>,
    },
    Simulated(Simulated),
}

pub(super) struct Limits {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub threads: usize,
    /// The most bytes of dynamic shared memory.
    pub shared: usize,
}

impl Source {
    pub fn new(text: &str) -> Self {
        Self {
            text: text.into(),
            program: Program::new(text),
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
        let names = self.names_to_build(name)?;
        let compile = || self.compile_what_exists(names, name, device);
        let build = Arc::new(activity::set_up(devices::backend(device), compile).map_err(Error)?);
        for (index, values) in &state.values {
            build.write_constant(*index, &self.program.constants[*index], values);
        }
        state.builds.push(Arc::clone(&build));
        Ok(with_index(&build).expect("the name was just built"))
    }

    /// All kernels that are not templates, unless another is asked for.
    fn names_to_build(&self, name: Option<&String>) -> Result<Vec<String>, Error> {
        let kernels = &self.program.kernels;
        let plain = kernels.iter().filter(|kernel| kernel.template.is_none());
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
        let known: Vec<&str> = kernels.iter().map(|kernel| &*kernel.path).collect();
        Err(Error(format!(
            "there is no kernel named {name:?}; the source has {known:?}"
        )))
    }

    /// Leaves out a kernel that cannot be named, as one under `#if 0` cannot, unless it is wanted.
    fn compile_what_exists(
        &self,
        mut names: Vec<String>,
        wanted: Option<&String>,
        device: Device,
    ) -> Result<Build, String> {
        loop {
            let refusal = match self.compile(&names, device) {
                Ok(build) => return Ok(build),
                Err(refusal) => refusal,
            };
            let is_at_fault = |name: &String| {
                let own = name.rsplit(':').next().unwrap_or(name);
                let quoted = [format!("\"{own}\""), format!("\"{name}\"")];
                quoted.iter().any(|text| refusal.message.contains(text))
            };
            let at_fault = names.iter().position(is_at_fault);
            let Some(index) = at_fault.filter(|_| refusal.is_about_names) else {
                return Err(refusal.message);
            };
            let name = names.remove(index);
            if names.is_empty() || wanted == Some(&name) {
                return Err(refusal.message);
            }
            let first = refusal.message.lines().next().unwrap_or_default();
            let reason = first.rsplit("error: ").next().unwrap_or_default();
            let warning = format!("warning: the kernel {name} is left out: {reason}");
            warn_once(warning.clone(), &warning);
        }
    }

    fn compile(&self, names: &[String], device: Device) -> Result<Build, Refusal> {
        let query = Query::new(&self.program.members);
        let additions = Additions {
            before: &query.before(),
            after: &Query::after(names, &self.program.constants),
            names,
        };
        let (table, code) = match device {
            Device::Gpu(index) => {
                let gpu = cuda::open(index).map_err(String::from)?;
                let (compiler, target) = gpu.compiler();
                let module = gpu.load(&self.compile_for(compiler, target, additions)?);
                let table = module.read_global(signature::TABLE);
                let functions = module.named_functions();
                let code = Code::Gpu {
                    gpu,
                    module,
                    functions,
                };
                (table, code)
            }
            Device::Cpu => {
                let compiled = self.compile_for(Compiler::any()?, Target::SIMULATED, additions)?;
                let simulated = Simulated::new(compiled)?;
                let table = simulated.read_variable(signature::TABLE);
                (table, Code::Simulated(simulated))
            }
        };
        let count = names.len() + self.program.constants.len();
        let types = table.and_then(|table| query.read(&table, count));
        Ok(Build {
            device,
            names: names.into(),
            types: types.ok_or_else(|| "the kernels have no signatures".to_owned())?,
            code,
        })
    }

    /// Compiles through the cache on disk, and shows the compiler's warnings.
    fn compile_for(
        &self,
        compiler: &Compiler,
        target: Target,
        additions: Additions,
    ) -> Result<Compiled, Refusal> {
        let fingerprint = self.program.fingerprint(compiler, target, additions);
        let compile = || self.program.compile(compiler, target, additions);
        let compiled = disk_cache::read_or_compile(fingerprint, compile);
        interrupt::check();
        let compiled = compiled?;
        if !compiled.log.is_empty() {
            warn_once(compiled.log.clone(), &compiled.log);
        }
        Ok(compiled)
    }

    /// `values` is on the CPU.
    pub fn set_constant(&self, name: &str, values: &Array, device: Device) -> Result<(), String> {
        let known = &self.program.constants;
        let Some(index) = known.iter().position(|constant| constant == name) else {
            return Err(format!(
                "there is no __constant__ named {name:?}; the source has {known:?}"
            ));
        };
        let (build, _) = self.build(None, device).map_err(|error| error.0)?;
        let c_type = build.constant_type(index);
        let dtype = c_type.element_dtype().unwrap_or(values.dtype());
        let room = c_type.size / dtype.itemsize();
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

impl Build {
    /// One kernel, whose caller knows the types of its parameters.
    pub fn of_one(device: Device, name: &str, code: Code) -> Self {
        Self {
            device,
            names: vec![name.into()],
            types: Vec::new(),
            code,
        }
    }

    pub fn device(&self) -> Device {
        self.device
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn parameter_types(&self, index: usize) -> &[CType] {
        self.types.get(index).map_or(&[], |kernel| &kernel.parts)
    }

    fn constant_type(&self, index: usize) -> &CType {
        &self.types[self.names.len() + index]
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
            Code::Simulated(simulated) => simulated.limits(index),
        }
    }

    fn write_constant(&self, index: usize, name: &str, values: &Array) {
        let bytes = values.as_bytes();
        assert!(bytes.len() <= self.constant_type(index).size);
        match &self.code {
            Code::Gpu { module, .. } => module.write_global(name, bytes),
            Code::Simulated(simulated) => simulated.write_variable(name, bytes),
        }
    }
}
