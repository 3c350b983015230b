//! Runs rustc on generated source, and remembers what came of each.

use super::Links;
use super::evcxr::Dependencies;
use super::plan::types::CELL_CRATE;
use super::workspace::Setup;
use crate::os;
use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use sha2::{Digest, Sha256};
use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};

const SUPPORT_SOURCE: &str = include_str!("../../assets/runtime/src/notebook/cell.rs");
const SUPPORT_LIBRARY: &str = "libcuprite_cell.rlib";
/// Each `let` of a cell nests a block, on which the compiler recurses.
const COMPILER_STACK: usize = 256 << 20;

pub struct Compiler {
    links: Links,
    setup: Setup,
    pub dependencies: Dependencies,
    /// From `:build_env`.
    variables: BTreeMap<String, String>,
    /// The errors of each source that has been compiled, by the name of its folder.
    errors: HashMap<String, Vec<Diagnostic>>,
    /// A rustc that has loaded its libraries, and waits for its arguments.
    spare: Option<Child>,
}

pub struct Job<'a> {
    pub source: &'a str,
    /// Without one, the source is only checked.
    pub opt_level: Option<&'a str>,
    /// Whether an earlier result for the same source will do.
    pub is_repeatable: bool,
}

pub struct Compiled {
    /// The name of its folder, which is part of each of its places in a backtrace.
    pub name: String,
    /// It exists if there are no errors.
    pub library: PathBuf,
    pub errors: Vec<Diagnostic>,
}

impl Compiler {
    pub fn new(links: &Links, setup: &Setup) -> Result<Self> {
        let mut compiler = Self {
            links: links.clone(),
            setup: setup.clone(),
            dependencies: Dependencies::none(setup),
            variables: BTreeMap::new(),
            errors: HashMap::new(),
            spare: None,
        };
        compiler.build_support()?;
        Ok(compiler)
    }

    /// Compiles the crate that every cell calls, and forgets all that was compiled before.
    pub fn build_support(&mut self) -> Result<()> {
        self.errors.clear();
        self.dismiss_spare();
        fs::write(
            self.links.workspace.path().join("support.rs"),
            SUPPORT_SOURCE,
        )?;
        let arguments = [
            "--crate-name=cuprite_cell",
            "--crate-type=rlib",
            "--edition=2024",
            "-O",
            "support.rs",
        ];
        let output = self.run(&arguments.map(OsString::from))?;
        let log = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "rustc does not compile the cells' support:\n{log}"
        );
        Ok(())
    }

    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.variables.insert(name.into(), value.into());
        self.dismiss_spare();
    }

    /// The spare has the environment of the time when it started.
    pub fn dismiss_spare(&mut self) {
        if let Some(mut spare) = self.spare.take() {
            let _ = spare.kill();
            let _ = spare.wait();
        }
    }

    pub fn compile(&mut self, job: &Job) -> Result<Compiled> {
        let mut arguments = self.arguments(job);
        let name = self.folder_name(job, &arguments);
        let folder = PathBuf::from("cells").join(&name);
        let library = self.links.workspace.path().join(&folder).join("cell.so");
        let is_usable = |errors: &&Vec<Diagnostic>| {
            !errors.is_empty() || job.opt_level.is_none() || library.exists()
        };
        if let Some(errors) = self.errors.get(&name).filter(is_usable).cloned() {
            return Ok(Compiled {
                name,
                library,
                errors,
            });
        }

        let absolute = self.links.workspace.path().join(&folder);
        fs::create_dir_all(&absolute)?;
        fs::write(absolute.join("lib.rs"), job.source)?;
        arguments.extend([
            folder.join("lib.rs").into(),
            "-o".into(),
            folder.join("cell.so").into(),
        ]);
        let errors = errors_in(&self.run(&arguments)?)?;
        self.errors.insert(name.clone(), errors.clone());
        Ok(Compiled {
            name,
            library,
            errors,
        })
    }

    fn arguments(&self, job: &Job) -> Vec<OsString> {
        let mut arguments = vec![format!("--crate-name={CELL_CRATE}")];
        let fixed = [
            "--edition=2024",
            "--crate-type=cdylib",
            "--error-format=json",
            "-Awarnings",
            "-Ccodegen-units=1",
            "-Cembed-bitcode=no",
            // This keeps the identity of the notebook's types from cell to cell.
            "-Cmetadata=cell",
            // These place a panic.
            "-Cdebuginfo=line-tables-only",
            "-Cdebug-assertions=on",
        ];
        arguments.extend(fixed.map(String::from));
        arguments.push(format!("--extern=cuprite_cell={SUPPORT_LIBRARY}"));
        arguments.push(match job.opt_level {
            Some(level) => format!("-Copt-level={level}"),
            None => "--emit=metadata".into(),
        });
        let toolchain = &self.setup.toolchain;
        arguments.extend(toolchain.linker_argument());
        arguments.extend(
            toolchain
                .links_with_lld()
                .then(|| "-Clink-arg=-Wl,--threads=1".into()),
        );
        let own = arguments.into_iter().map(OsString::from);
        own.chain(self.dependencies.arguments.iter().cloned())
            .collect()
    }

    fn folder_name(&self, job: &Job, arguments: &[OsString]) -> String {
        let mut hash = Sha256::new();
        hash.update(job.source);
        hash.update(format!("{arguments:?} {:?}", self.variables));
        // A crate on disk may have been edited.
        if !job.is_repeatable || self.dependencies.has_local_crate {
            hash.update(uuid::Uuid::new_v4());
        }
        hex::encode(&hash.finalize()[..12])
    }

    fn run(&mut self, arguments: &[OsString]) -> Result<Output> {
        let spare = self.spare.take().and_then(|mut spare| {
            let is_waiting = matches!(spare.try_wait(), Ok(None));
            is_waiting.then_some(spare)
        });
        let mut rustc = spare.map_or_else(|| self.spawn(), Ok)?;
        let mut input = rustc
            .stdin
            .take()
            .context("the compiler's input is piped")?;
        for argument in arguments {
            input.write_all(argument.as_encoded_bytes())?;
            input.write_all(b"\n")?;
        }
        drop(input);
        self.links.interrupts.set_compiler(Some(rustc.id()));
        self.spare = self.spawn().ok();
        let output = rustc.wait_with_output();
        self.links.interrupts.set_compiler(None);
        Ok(output?)
    }

    /// Starts a rustc that reads its arguments from standard input.
    fn spawn(&self) -> Result<Child> {
        let mut rustc = Command::new(self.setup.toolchain.tool("rustc"));
        rustc
            .arg("@/dev/stdin")
            .current_dir(self.links.workspace.path())
            .env("CARGO_MANIFEST_DIR", self.links.workspace.crate_folder())
            .env("CARGO_PKG_NAME", CELL_CRATE)
            .env("RUST_MIN_STACK", COMPILER_STACK.to_string())
            // Half of a small compile is page faults, and rustc need not give memory back before it exits.
            .env("MALLOC_CONF", "thp:always,narenas:1,dirty_decay_ms:-1")
            .envs(&self.variables)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        os::start_in_new_group(&mut rustc);
        rustc.spawn().context("cannot run rustc")
    }
}

/// The errors in the source. Any other failure, such as the linker's, may not happen again.
fn errors_in(output: &Output) -> Result<Vec<Diagnostic>> {
    if output.status.success() {
        return Ok(Vec::new());
    }
    let log = String::from_utf8_lossy(&output.stderr);
    let diagnostics = log
        .lines()
        .filter_map(|line| serde_json::from_str::<Diagnostic>(line).ok());
    let is_error = |found: &Diagnostic| {
        matches!(found.level, DiagnosticLevel::Error | DiagnosticLevel::Ice)
            && !found.message.starts_with("aborting due to")
    };
    let errors: Vec<Diagnostic> = diagnostics.filter(is_error).collect();
    if errors.iter().any(|error| !error.spans.is_empty()) {
        return Ok(errors);
    }
    let said: String = errors
        .into_iter()
        .filter_map(|error| error.rendered)
        .collect();
    let said = if said.is_empty() { &log } else { &said[..] };
    bail!("the compiler failed ({})\n{}", output.status, said.trim());
}
