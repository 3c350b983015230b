//! Collects the facts that need CUDA's libraries, where a hang or a crash cannot spread.

use crate::discovery::libraries::{CUBLAS, CUDNN, CUFFT, CUSOLVER, MathLibrary, Toolkit};
use crate::discovery::{Host, driver, lossy, search};
use crate::facts::{Facts, Library, Machine, Unfinished};
use crate::notes::Notes;
use crate::self_test;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

/// The subcommand of `cuprite` that calls [`run_probe`].
pub const PROBE_ARGUMENT: &str = "probe";
/// Its option that calls [`run_trial`] instead.
pub const TRIAL_OPTION: &str = "trial";
/// Leaves time to render the report within 15 seconds.
const TIME_LIMIT: Duration = Duration::from_secs(12);

const FIRST_STEP: &str = "starting the probe";

/// Probes in a child process of `program`, which must be `cuprite`.
pub fn probe_in_child(program: &Path) -> Facts {
    match Probe::start(program, &[]) {
        Some(mut probe) => probe.facts(),
        None => probe_in_thread(),
    }
}

/// A child process that has started the driver, to see whether that crashes.
///
/// It lives until this is dropped. Meanwhile the card stays awake, so a second start is quick.
pub struct Trial {
    _probe: Option<Probe>,
}

impl Trial {
    /// `program` must be `cuprite`. Returns what the child saw, if it crashed.
    pub fn run(program: &Path) -> Result<Self, Box<Facts>> {
        let has_driver = !search::drivers(&Host::this()).is_empty();
        let option = format!("--{TRIAL_OPTION}");
        let started = has_driver.then(|| Probe::start(program, &[&option]));
        let mut probe = started.flatten();
        let has_crashed = |facts: &Facts| {
            let unfinished = facts.unfinished.as_ref();
            unfinished.is_some_and(|step| step.crash.is_some() && step.step != FIRST_STEP)
        };
        match probe.as_mut().map(Probe::facts).filter(has_crashed) {
            Some(facts) => Err(Box::new(facts)),
            None => Ok(Self { _probe: probe }),
        }
    }
}

/// The child's side of a [`Trial`].
pub fn run_trial() {
    let host = Host::this();
    let mut notes = printed_notes();
    notes.facts.machine = Machine::of(&host);
    driver::load(&host, &mut notes, false);
    notes.finish();
    // The parent's end of this pipe closes when it has finished, or has died.
    let _ = std::io::stdin().read_line(&mut String::new());
}

/// A child process that reports facts.
struct Probe {
    child: Option<Child>,
    receiver: Receiver<Facts>,
}

impl Probe {
    fn start(program: &Path, options: &[&str]) -> Option<Self> {
        let mut command = Command::new(program);
        command
            .arg(PROBE_ARGUMENT)
            .args(options)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = command.spawn().ok()?;
        let (sender, receiver) = mpsc::channel();
        let stdout = child.stdout.take().expect("stdout is piped");
        std::thread::spawn(move || forward_facts(stdout, &sender));
        let child = Some(child);
        Some(Self { child, receiver })
    }

    fn facts(&mut self) -> Facts {
        let child = self.child.as_mut().expect("only `drop` takes it");
        last_facts(&self.receiver, || match child.wait() {
            Ok(status) => status.to_string(),
            Err(error) => error.to_string(),
        })
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        if let Some(mut child) = self.child.take() {
            let _ = child.kill();
            // A process that is stuck inside the kernel module outlives even this signal.
            std::thread::spawn(move || child.wait());
        }
    }
}

fn forward_facts(stdout: ChildStdout, sender: &Sender<Facts>) {
    let lines = BufReader::new(stdout).split(b'\n').map_while(Result::ok);
    // A driver may print too, so lines that are not facts are passed over.
    for facts in lines.filter_map(|line| crate::json::from_slice(&line)) {
        if sender.send(facts).is_err() {
            return;
        }
    }
}

/// Probes on a thread, for programs that have no `cuprite` to call. It survives a hang but not a
/// crash.
pub fn probe_in_thread() -> Facts {
    let (sender, receiver) = mpsc::channel();
    let send = move |facts: &Facts| drop(sender.send(facts.clone()));
    std::thread::spawn(move || probe(Notes::watched_by(send)));
    last_facts(&receiver, || "a panic".into())
}

/// Waits for a probe. If it ends before its last step, `describe_crash` says how.
fn last_facts(receiver: &Receiver<Facts>, describe_crash: impl FnOnce() -> String) -> Facts {
    let deadline = Instant::now() + TIME_LIMIT;
    let mut start = Notes::default();
    start.step(FIRST_STEP, None);
    let mut facts = start.facts;
    while let Some(Unfinished { crash, .. }) = &mut facts.unfinished {
        match receiver.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(later) => facts = later,
            Err(RecvTimeoutError::Timeout) => break,
            Err(RecvTimeoutError::Disconnected) => {
                *crash = Some(describe_crash());
                break;
            }
        }
    }
    facts
}

/// The child's side of [`probe_in_child`].
pub fn run_probe() {
    probe(printed_notes());
}

/// Prints the facts so far as a line of JSON at each step.
fn printed_notes() -> Notes {
    Notes::watched_by(|facts| println!("\n{}", crate::json::to_string(facts)))
}

fn probe(mut notes: Notes) {
    let host = Host::this();
    if let Some(toolkit) = open(&host, &mut notes, true) {
        notes.step("running the self-test", None);
        notes.facts.self_test = Some(self_test::run(&toolkit, &mut notes.facts.devices[0]));
        for library in [&CUBLAS, &CUDNN, &CUFFT, &CUSOLVER] {
            notes.step(&format!("loading {}", library.name), None);
            let described = describe(&host, &toolkit, library);
            notes.facts.libraries.push(described);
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
    let ceiling = notes.facts.driver()?.cuda_ceiling?;
    let card = notes.facts.devices.first()?.compute_capability;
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
