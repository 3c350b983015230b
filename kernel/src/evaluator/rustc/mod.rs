//! Runs rustc on generated source, and remembers what came of each.

pub mod c_library;
mod kernels;
mod linker;
mod tool;

use super::Links;
use super::evcxr::Dependencies;
use super::plan::types::CELL_CRATE;
use super::workspace::Setup;
use crate::install::device;
use anyhow::{Result, bail, ensure};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
pub use kernels::{PTX_FILE, Target};
use linker::Linker;
use sha2::{Digest, Sha256};
use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use tool::Tool;

const SUPPORT_SOURCE: &str = include_str!("../../../assets/runtime/src/notebook/cell.rs");
const SUPPORT_LIBRARY: &str = "libcuprite_cell.rlib";
const INSTANCES_SOURCE: &str = include_str!("instances.rs");
const INSTANCES_LIBRARY: &str = "libcuprite_instances.rlib";
/// Each `let` of a cell nests a block, on which the compiler recurses.
const COMPILER_STACK: usize = 256 << 20;

pub struct Compiler {
    links: Links,
    setup: Setup,
    pub dependencies: Dependencies,
    /// The errors of each source that has been compiled, by the name of its folder.
    errors: HashMap<String, Vec<Diagnostic>>,
    rustc: Tool,
    /// The same, with the unstable features that a GPU needs.
    gpu_rustc: Tool,
    /// The runtime's identity, once a kernel has needed it.
    identity: Option<String>,
    linker: Option<Linker>,
    /// For the cells that rustc has to link.
    link_arguments: Vec<String>,
}

pub struct Job<'a> {
    pub source: &'a str,
    pub goal: Goal<'a>,
    pub uses_runtime: bool,
    /// Whether an earlier result for the same source will do.
    pub is_repeatable: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Goal<'a> {
    /// A library, at this level of optimisation.
    Build(&'a str),
    /// Only the errors.
    Check,
    CheckWithStdOnly,
}

impl Job<'_> {
    /// Optimised code makes its own instances, to inline them.
    fn shares_instances(&self) -> bool {
        self.uses_runtime && self.goal == Goal::Build("0")
    }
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
        let mut gpu_rustc = Tool::new(rustc_command(links, setup));
        gpu_rustc.set_variable(device::UNSTABLE_VARIABLE, "1");
        let mut compiler = Self {
            gpu_rustc,
            identity: None,
            links: links.clone(),
            setup: setup.clone(),
            dependencies: Dependencies::none(setup),
            errors: HashMap::new(),
            rustc: Tool::new(rustc_command(links, setup)),
            linker: Linker::find(&setup.toolchain, links),
            link_arguments: match setup.toolchain.cc_arguments() {
                Some(arguments) => arguments,
                None => c_library::arguments(&links.workspace, &setup.toolchain)?,
            },
        };
        compiler.build_support()?;
        Ok(compiler)
    }

    /// Compiles the crates that cells link to, and forgets all that was compiled before.
    pub fn build_support(&mut self) -> Result<()> {
        self.errors.clear();
        self.dismiss_spares();
        if !self.setup.toolchain.has_c_compiler() {
            let (name, source) = (c_library::START_CRATE, c_library::START_SOURCE);
            self.build_crate(name, source, vec!["-O".into(), "-Cpanic=abort".into()])?;
            c_library::write_scripts(&self.links.workspace)?;
        }
        self.build_crate("cuprite_cell", SUPPORT_SOURCE, vec!["-O".into()])?;
        let mut arguments = Vec::from(self.setup.runtime.link_arguments());
        arguments.push(format!("--extern=cuprite_cell={SUPPORT_LIBRARY}").into());
        self.build_crate("cuprite_instances", INSTANCES_SOURCE, arguments)
    }

    fn build_crate(
        &mut self,
        name: &str,
        source: &str,
        mut arguments: Vec<OsString>,
    ) -> Result<()> {
        let file = format!("{name}.rs");
        fs::write(self.links.workspace.path().join(&file), source)?;
        let options = [
            "--crate-type=rlib",
            "--edition=2024",
            "-Ccodegen-units=1",
            "-Cembed-bitcode=no",
            &file,
        ];
        arguments.extend(options.map(OsString::from));
        let output = self.run(&arguments)?;
        let log = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "rustc does not compile {file}:\n{log}"
        );
        Ok(())
    }

    /// Sets a variable for all later builds.
    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.errors.clear();
        self.rustc.set_variable(name, value);
        self.gpu_rustc.set_variable(name, value);
    }

    /// Has the next build start its programs afresh, in the kernel's present environment.
    pub fn dismiss_spares(&mut self) {
        self.rustc.dismiss_spare();
        self.gpu_rustc.dismiss_spare();
        if let Some(linker) = &mut self.linker {
            linker.tool.dismiss_spare();
        }
    }

    pub fn compile(&mut self, job: &Job) -> Result<Compiled> {
        let arguments = self.arguments(job);
        let name = self.folder_name(job, &arguments);
        let folder = PathBuf::from("cells").join(&name);
        let library = self.links.workspace.path().join(&folder).join("cell.so");
        let is_usable = |errors: &&Vec<Diagnostic>| {
            !errors.is_empty() || !matches!(job.goal, Goal::Build(_)) || library.exists()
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
        let import = if job.shares_instances() {
            "extern crate cuprite_instances as _;"
        } else {
            ""
        };
        fs::write(absolute.join("lib.rs"), [job.source, import].concat())?;
        let errors = self.build(job, arguments, &folder)?;
        self.errors.insert(name.clone(), errors.clone());
        Ok(Compiled {
            name,
            library,
            errors,
        })
    }

    fn build(
        &mut self,
        job: &Job,
        mut arguments: Vec<OsString>,
        folder: &Path,
    ) -> Result<Vec<Diagnostic>> {
        let (object, library) = (folder.join("cell.o"), folder.join("cell.so"));
        arguments.push(folder.join("lib.rs").into());
        // Only rustc knows which libraries other crates and C functions need.
        let needs_libraries = self.dependencies.has_any
            || job.source.contains("extern")
            || job.source.contains("#[link");
        if matches!(job.goal, Goal::Build(_)) && !needs_libraries && self.linker.is_some() {
            let emit = ["--emit=obj".into(), "-o".into(), object.clone().into()];
            let errors = errors_in(&self.run(&[&arguments[..], &emit].concat())?)?;
            let mut inputs = vec![object.as_path()];
            inputs.extend(
                job.shares_instances()
                    .then_some(Path::new(INSTANCES_LIBRARY)),
            );
            let link = |linker: &mut Linker| linker.link(&inputs, &library, &self.links);
            if !errors.is_empty() || self.linker.as_mut().is_some_and(link) {
                let _ = fs::remove_file(self.links.workspace.path().join(object));
                return Ok(errors);
            }
        }
        arguments.extend(["-o".into(), library.into()]);
        errors_in(&self.run(&arguments)?)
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
        if job.shares_instances() {
            arguments.extend([
                format!("--extern=cuprite_instances={INSTANCES_LIBRARY}"),
                "-Ldependency=.".into(),
            ]);
        }
        arguments.push(match job.goal {
            Goal::Build(level) => format!("-Copt-level={level}"),
            _ => "--emit=metadata".into(),
        });
        arguments.extend(self.link_arguments.iter().cloned());
        let mut arguments: Vec<OsString> = arguments.into_iter().map(OsString::from).collect();
        if job.goal != Goal::CheckWithStdOnly {
            arguments.extend(self.dependencies.arguments.iter().cloned());
        }
        arguments
    }

    fn folder_name(&self, job: &Job, arguments: &[OsString]) -> String {
        let mut hash = Sha256::new();
        hash.update(job.source);
        hash.update(format!("{arguments:?}"));
        // A crate on disk may have been edited.
        if !job.is_repeatable || self.dependencies.has_local_crate {
            hash.update(uuid::Uuid::new_v4());
        }
        hex::encode(&hash.finalize()[..12])
    }

    fn run(&mut self, arguments: &[OsString]) -> Result<Output> {
        let lines = arguments.join("\n".as_ref());
        self.rustc
            .run(lines.as_encoded_bytes(), &self.links.interrupts)
    }
}

fn rustc_command(links: &Links, setup: &Setup) -> Command {
    let mut rustc = Command::new(setup.toolchain.tool("rustc"));
    rustc
        .arg("@/dev/stdin")
        .current_dir(links.workspace.path())
        .env("CARGO_MANIFEST_DIR", links.workspace.crate_folder())
        .env("CARGO_PKG_NAME", CELL_CRATE)
        .env("RUST_MIN_STACK", COMPILER_STACK.to_string())
        // Half of a small compile is page faults, and rustc need not give memory back before it exits.
        .env("MALLOC_CONF", "thp:always,narenas:1,dirty_decay_ms:-1");
    rustc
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
