//! Collects the facts that need CUDA's libraries, where a hang or a crash cannot spread.

use super::{Facts, Library, Machine, SelfTest, Unfinished};
use crate::discovery::libraries::{CUBLAS, CUDNN, CUFFT, CUSOLVER, MathLibrary, Toolkit};
use crate::discovery::{Host, driver, lossy, nvrtc};
use cudarc::driver::{DriverError, result, sys};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

/// The subcommand of `cuprite` that calls [`run_probe`].
pub const PROBE_ARGUMENT: &str = "probe";
/// Leaves time to render the report within 15 seconds.
const TIME_LIMIT: Duration = Duration::from_secs(12);

/// The facts so far, sent to a watcher before each step that may not return.
#[derive(Default)]
pub struct Notes {
    /// What has been seen.
    pub facts: Facts,
    watcher: Option<Watcher>,
}

type Watcher = Box<dyn Fn(&Facts)>;

impl Notes {
    /// Notes that call `watcher` at each step.
    pub fn watched_by(watcher: impl Fn(&Facts) + 'static) -> Self {
        Self {
            facts: Facts::default(),
            watcher: Some(Box::new(watcher)),
        }
    }

    /// Announces a step, with the file that it is about.
    pub fn step(&mut self, step: &str, file: Option<&str>) {
        self.send(Some(Unfinished {
            step: step.into(),
            file: file.map(Into::into),
            crash: None,
        }));
    }

    /// Announces that no step is left.
    pub fn finish(&mut self) {
        self.send(None);
    }

    fn send(&mut self, unfinished: Option<Unfinished>) {
        self.facts.unfinished = unfinished;
        if let Some(watcher) = &self.watcher {
            watcher(&self.facts);
        }
    }
}

/// Probes in a child process of `program`, which must be `cuprite`.
pub fn probe_in_child(program: &Path) -> Facts {
    let mut command = Command::new(program);
    command
        .arg(PROBE_ARGUMENT)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let Ok(mut child) = command.spawn() else {
        return probe_in_thread();
    };
    let (sender, receiver) = mpsc::channel();
    let lines = BufReader::new(child.stdout.take().expect("stdout is piped")).split(b'\n');
    // A driver may print too, so lines that are not facts are passed over.
    std::thread::spawn(move || {
        lines
            .map_while(Result::ok)
            .filter_map(|line| serde_json::from_slice(&line).ok())
            .try_for_each(|facts| sender.send(facts).ok())
    });
    let (mut facts, ended) = last_facts(&receiver);
    if let (Some(unfinished), true) = (&mut facts.unfinished, ended) {
        unfinished.crash = Some(
            child
                .wait()
                .map_or_else(|error| error.to_string(), |status| status.to_string()),
        );
    }
    let _ = child.kill();
    // A process that is stuck inside the kernel module outlives even this signal.
    std::thread::spawn(move || child.wait());
    facts
}

/// Probes on a thread, for programs that have no `cuprite` to call. It survives a hang but not a crash.
pub fn probe_in_thread() -> Facts {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        probe(Notes::watched_by(move |facts| {
            drop(sender.send(facts.clone()))
        }))
    });
    let (mut facts, ended) = last_facts(&receiver);
    if let (Some(unfinished), true) = (&mut facts.unfinished, ended) {
        unfinished.crash = Some("a panic".into());
    }
    facts
}

/// Waits for a probe. Also returns whether it ended before the time limit.
fn last_facts(receiver: &Receiver<Facts>) -> (Facts, bool) {
    let deadline = Instant::now() + TIME_LIMIT;
    let mut facts = Facts {
        unfinished: Some(Unfinished {
            step: "starting the probe".into(),
            ..Unfinished::default()
        }),
        ..Facts::default()
    };
    while facts.unfinished.is_some() {
        match receiver.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(later) => facts = later,
            Err(error) => return (facts, error == RecvTimeoutError::Disconnected),
        }
    }
    (facts, true)
}

/// The child's side of [`probe_in_child`]: prints the facts so far as a line of JSON at each step.
pub fn run_probe() {
    probe(Notes::watched_by(|facts| {
        println!("\n{}", serde_json::json!(facts))
    }));
}

fn probe(mut notes: Notes) {
    let host = Host::this();
    if let Some(toolkit) = open(&host, &mut notes, true) {
        notes.step("running the self-test", None);
        let outcome = self_test(&toolkit, &mut notes.facts);
        let detail = outcome
            .clone()
            .err()
            .unwrap_or_else(|| "compiled a kernel, launched it and checked 256 results".into());
        notes.facts.self_test = Some(SelfTest {
            passed: outcome.is_ok(),
            detail,
        });
        for library in [&CUBLAS, &CUDNN, &CUFFT, &CUSOLVER] {
            notes.step(&format!("loading {}", library.name), None);
            notes
                .facts
                .libraries
                .push(describe(&host, &toolkit, library));
        }
    }
    notes.finish();
}

/// Loads the driver and NVRTC, noting all that was tried.
pub fn open(host: &Host, notes: &mut Notes, examine: bool) -> Option<Toolkit> {
    notes.step("reading the machine's files", None);
    notes.facts.machine = Machine::of(host);
    if !driver::load(host, notes, examine) {
        return None;
    }
    let (ceiling, card) = (
        notes.facts.driver()?.cuda_ceiling?,
        notes.facts.devices.first()?.compute_capability,
    );
    Toolkit::load(host, ceiling, card, notes)
}

fn describe(host: &Host, toolkit: &Toolkit, library: &MathLibrary) -> Library {
    let mut described = Library {
        name: library.name.into(),
        ..Library::default()
    };
    for (root, found) in toolkit.candidates(host, library) {
        described.path = Some(lossy(&found.path));
        described.version = lossy(&found.real)
            .rsplit_once(".so.")
            .map(|(_, version)| version.into());
        described.error = toolkit.open_math(host, root, library, &found).err();
        described.present = described.error.is_none();
        if described.present {
            break;
        }
    }
    described
}

fn self_test(toolkit: &Toolkit, facts: &mut Facts) -> Result<(), String> {
    const THREADS: u32 = 256;
    let target = toolkit
        .target(facts.devices[0].compute_capability)
        .ok_or("NVRTC cannot compile for this card")?;
    let compiled = nvrtc::compile(include_str!("self_test.cu"), &[], target, &[])
        .map_err(|log| format!("compiling: {log}"))?;
    let at = |step: &'static str| {
        move |error: DriverError| format!("{step}: {}", driver::describe_error(error.0))
    };
    let mut squares = [0u32; THREADS as usize];
    // SAFETY: the kernel writes one value a thread into a buffer of that size, and its one
    // argument outlives the launch.
    unsafe {
        let device = result::device::get(0).map_err(at("opening the device"))?;
        let context = result::primary_ctx::retain(device).map_err(at("creating a context"))?;
        result::ctx::set_current(context).map_err(at("creating a context"))?;
        facts.devices[0].free_memory = result::mem_get_info().ok().map(|(free, _)| free as u64);
        let module = result::module::load_data(compiled.image.as_ptr().cast())
            .map_err(at("loading the kernel"))?;
        let function = result::module::get_function(module, c"self_test".into())
            .map_err(at("loading the kernel"))?;
        let mut buffer = result::malloc_sync(size_of_val(&squares)).map_err(at("allocating"))?;
        let arguments = &mut [(&raw mut buffer).cast()];
        result::launch_kernel(
            function,
            (1, 1, 1),
            (THREADS, 1, 1),
            0,
            std::ptr::null_mut(),
            arguments,
        )
        .map_err(at("launching"))?;
        result::memcpy_dtoh_sync(&mut squares, buffer).map_err(at("reading the results"))?;
        sys::cuMemFree_v2(buffer);
        sys::cuModuleUnload(module);
    }
    match (0..THREADS).find(|&i| squares[i as usize] != i * i) {
        Some(i) => Err(format!("the kernel gave {} for {i}²", squares[i as usize])),
        None => Ok(()),
    }
}
