//! Loads one definition on each device that it is used on, and hears what its threads report.

use super::definition::Definition;
use super::ptx::{self, Linked};
use super::{fault, text};
use crate::core::device::Device;
use crate::core::{activity, lock};
use crate::cpu::native::Loop;
use crate::cuda::{self, Gpu};
use crate::custom::build::{Build, Code};
use crate::custom::simulated::Simulated;
use crate::devices;
use crate::gpu::interface::Fault;
use cuprite_doctor::discovery::nvrtc::{Compiled, Compiler, Target};
use cuprite_doctor::wire::ENTRY_FUNCTION;
use cuprite_simulator::{Error, Launch, Module, Report};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

/// The variables of `device/fault.rs` and `device/text.rs`.
pub(super) const FAULT: &str = "CUPRITE_FAULT";
const ALARM: &str = "CUPRITE_ALARM";
pub(super) const PRINTED: &str = "CUPRITE_PRINTED";

/// Each cell has its own copy of a definition, and they all share one of these.
pub(super) struct Program {
    pub definition: Definition,
    /// Its parameters as they are written.
    pub parameters: Vec<String>,
    builds: Mutex<Vec<Arc<Build>>>,
    pub prints: AtomicBool,
    native: OnceLock<Loop>,
}

impl Program {
    pub fn of(definition: &Definition) -> Arc<Self> {
        static KNOWN: Mutex<BTreeMap<&str, Arc<Program>>> = Mutex::new(BTreeMap::new());
        let new = || {
            let parameters = definition.parameters.iter();
            Arc::new(Self {
                definition: definition.clone(),
                parameters: parameters.map(|(text, _)| text.to_string()).collect(),
                builds: Mutex::default(),
                prints: AtomicBool::new(false),
                native: OnceLock::new(),
            })
        };
        Arc::clone(lock(&KNOWN).entry(definition.key).or_insert_with(new))
    }

    /// Its PTX, loaded on a GPU or in the simulator.
    pub fn build_for(&self, device: Device) -> Result<Arc<Build>, String> {
        let mut builds = lock(&self.builds);
        if let Some(build) = builds.iter().find(|build| build.device() == device) {
            return Ok(Arc::clone(build));
        }
        let code = activity::set_up(devices::backend(device), || match device {
            Device::Gpu(index) => self.load_on(cuda::open(index)?),
            Device::Cpu => {
                let linked = ptx::for_simulator(&self.definition)?;
                Simulated::new(as_compiled(&linked)).map(Code::Simulated)
            }
        })?;
        let build = Arc::new(Build::of_one(device, self.definition.name, code));
        builds.push(Arc::clone(&build));
        Ok(build)
    }

    fn load_on(&self, gpu: &'static Gpu) -> Result<Code, String> {
        let (compiler, target) = gpu.compiler();
        let linked = ptx::for_card(&self.definition, &|| Ok(compiler), target)?;
        if let Some(bytes) = linked.stack_bytes {
            gpu.reserve_stack(bytes);
        }
        let module = gpu.load(&as_compiled(&linked));
        self.prints.store(linked.has(PRINTED), Relaxed);
        if linked.has(FAULT) {
            let (definition, own) = (self.definition.clone(), module.clone());
            let word = gpu.add_witness(Arc::new(move || take_fault(&definition, &own)));
            module.write_global(ALARM, &word.as_ptr().addr().to_le_bytes());
        }
        Ok(Code::Gpu {
            gpu,
            functions: module.named_functions(),
            module,
        })
    }

    pub fn usual_ptx(&self) -> Result<String, String> {
        let linked = match devices::default_device() {
            Device::Gpu(index) => {
                let (compiler, target) = cuda::open(index)?.compiler();
                ptx::for_card(&self.definition, &|| Ok(compiler), target)
            }
            Device::Cpu => ptx::for_card(&self.definition, &Compiler::any, Target::SIMULATED),
        };
        Ok(linked?.text)
    }

    /// Waits for a launch that prints, so that its text comes in order with the cell's own.
    #[track_caller]
    pub fn after_launch(&self, module: &cuda::Module) {
        if self.prints.load(Relaxed) {
            let printed = module.read_global(PRINTED).unwrap_or_default();
            print!("{}", text::printed(&printed));
            module.write_global(PRINTED, &vec![0; text::used_bytes(&printed)]);
        }
        module.gpu().heed_alarm();
    }

    /// Runs a launch in the simulator. The report's lines are still those that rustc saw.
    pub fn run_simulated(
        &self,
        module: &Module,
        launch: Launch,
    ) -> Result<(Report, Option<Fault>), Error> {
        // Each launch starts with empty records.
        let module = module.clone();
        let mut report = module.run(launch)?;
        report.printed = text::printed(&module.read_variable(PRINTED).unwrap_or_default());
        let record = module.read_variable(FAULT);
        Ok((report, record.and_then(|record| fault::read(&record))))
    }

    /// The loop that runs an elementwise function on the CPU.
    pub fn native(&self) -> Result<Loop, String> {
        if let Some(function) = self.native.get() {
            return Ok(*function);
        }
        // SAFETY: the notebook built the library with this compiler, and it is never unloaded.
        let load = || unsafe {
            let library = libloading::Library::new(self.definition.library)?;
            let function = *library.get::<Loop>(ENTRY_FUNCTION.as_bytes())?;
            std::mem::forget(library);
            Ok::<_, libloading::Error>(function)
        };
        let function = load().map_err(|error| format!("its library does not load: {error}"))?;
        Ok(*self.native.get_or_init(|| function))
    }
}

fn as_compiled(linked: &Linked) -> Compiled {
    Compiled {
        image: [linked.text.as_bytes(), &[0]].concat(),
        symbols: vec![ENTRY_FUNCTION.into()],
        log: String::new(),
    }
}

/// The failure that a module on a GPU has recorded, which it then forgets.
fn take_fault(definition: &Definition, module: &cuda::Module) -> Option<String> {
    let found = fault::read(&module.read_global(FAULT)?)?;
    module.write_global(FAULT, &[0; size_of::<Fault>()]);
    Some(format!(
        "launch of {}: {}\nThe other threads went on, so what it writes may be half written.",
        definition.name,
        fault::finding(&found, definition)
    ))
}
