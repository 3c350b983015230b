//! Runs Rust cells, and keeps what they make for later ones. `docs/evaluator.md` has the design.

mod assist;
mod build;
mod commands;
mod errors;
mod evcxr;
mod frames;
mod held;
mod hints;
mod interrupts;
mod kernels;
mod mapped;
mod naming;
mod notebook;
mod plan;
mod relay;
mod rustc;
mod settle;
mod sweep;
pub mod syntax;
mod transaction;
mod workspace;

pub use evcxr::shim;
pub use interrupts::Interrupts;
pub use mapped::{Cell, Mapped, insert};
pub use plan::Usage;
pub use relay::{Channels, Relay};
pub use workspace::Workspace;

use crate::install::{Runtime, Toolchain};
use crate::protocol::{Exception, Outputs, Stream};
use anyhow::{Context, Result, anyhow};
use cargo_metadata::diagnostic::Diagnostic;
use evcxr::Evcxr;
use held::Held;
use notebook::Notebook;
use plan::Listing;
use rustc::Compiler;
use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;
use workspace::Setup;

/// Each variable's type, by its name.
pub type Variables = BTreeMap<String, String>;

/// What the evaluator shares with the rest of the kernel.
#[derive(Clone)]
pub struct Links {
    pub workspace: Arc<Workspace>,
    pub relay: Arc<Relay>,
    pub interrupts: Arc<Interrupts>,
    pub outputs: Arc<Outputs>,
    /// `PATH` for the user's own code and commands.
    pub user_path: OsString,
}

/// Rust code to run, with statements that a magic puts around it.
#[derive(Clone, Default)]
pub struct Code {
    pub text: Mapped,
    pub before: &'static str,
    pub after: &'static str,
}

pub struct Evaluator {
    links: Links,
    setup: Setup,
    held: Vec<Held>,
    evcxr: Evcxr,
    compiler: Compiler,
    notebook: Notebook,
    /// The source of each library that has run, by its name, to trace a panic to its cell.
    listings: HashMap<String, Listing>,
    /// What rustc has said is the public path behind each private one.
    public_paths: BTreeMap<String, Option<String>>,
    last_errors: Vec<Diagnostic>,
    shows_timing: bool,
}

/// Why a cell or a command stops.
enum Failed {
    /// In the words that the user is to see.
    Told(Exception),
    /// A tool or a file has failed.
    Plumbing(anyhow::Error),
}

impl From<Exception> for Failed {
    fn from(exception: Exception) -> Self {
        Self::Told(exception)
    }
}

impl From<anyhow::Error> for Failed {
    fn from(error: anyhow::Error) -> Self {
        Self::Plumbing(error)
    }
}

impl Failed {
    fn into_exception(self, name: &str) -> Exception {
        match self {
            Self::Told(exception) => exception,
            Self::Plumbing(error) => Exception::new(name, format!("{error:#}")),
        }
    }
}

impl Evaluator {
    /// This thread must outlive the evaluator, because the worker dies with the thread that started it.
    pub fn start(links: &Links) -> Result<Self> {
        let toolchain = Toolchain::for_kernel()?;
        let runtime = Runtime::for_kernel(&toolchain, links.relay.pipe(Stream::Stderr))?;
        let (setup, held) = links.workspace.hold(&toolchain, &runtime)?;
        links.workspace.populate(&setup)?;
        let (evcxr, compiler) = std::thread::scope(|scope| {
            let compiler = scope.spawn(|| Compiler::new(links, &setup));
            (Evcxr::start(links, &setup), compiler.join())
        });
        Ok(Self {
            links: links.clone(),
            evcxr: evcxr?,
            compiler: compiler.map_err(|_| anyhow!("the compiler does not start"))??,
            setup,
            held,
            notebook: Notebook::default(),
            listings: HashMap::new(),
            public_paths: BTreeMap::new(),
            last_errors: Vec::new(),
            shows_timing: false,
        })
    }

    /// Has the analyser work through the runtime and the standard library, which the first Tab would wait for.
    pub fn warm_up(&mut self) {
        let code = "(2.0 * &random::uniform(2, F32)).exp().to_vec::<f64>().le";
        self.completions_at(code, code.len());
        // The analyser throws away the syntax trees of that when its source next changes.
        let _ = self.evcxr.carry_out(cuprite_doctor::wire::Task::Nothing);
    }

    pub fn run(&mut self, cell: &Rc<Cell>, code: Code) -> Result<(), Exception> {
        let start = Instant::now();
        let result = self.prepare().and_then(|()| self.transact(cell, &code));
        if self.shows_timing {
            let time = cuprite_doctor::text::duration(start.elapsed());
            self.links
                .outputs
                .write(Stream::Stdout, &format!("Took {time}\n"));
        }
        result.map_err(|failed| failed.into_exception("CompileError"))
    }

    pub fn variables(&self) -> Variables {
        self.notebook.shown_types()
    }

    /// The shape, dtype and device of the array in a variable.
    pub fn array_description(&self, name: &str) -> Option<String> {
        self.notebook.value_of(name)?.1.description.clone()
    }

    /// The names that the notebook's items define or import.
    pub fn item_names(&self) -> Vec<String> {
        let names = self.notebook.items.iter().flat_map(|item| &item.names);
        names.map(|(_, name)| name.clone()).collect()
    }

    /// Code that gives the analyser all that the notebook has defined.
    fn lead(&self) -> String {
        // The first line lets the cursor stand in an empty cell, and keeps evcxr from running commands.
        let (items, variables) = (
            self.notebook.items.declarations(),
            self.notebook.variable_declarations(),
        );
        format!("();\n{items}{variables}")
    }

    /// Mends what may have happened since the last cell: an upgrade, a deleted folder, or a dead worker.
    fn prepare(&mut self) -> Result<(), Failed> {
        if self.links.workspace.is_whole() {
            self.mend_links()
                .context("Cuprite has been upgraded or removed; restart the kernel")?;
        } else {
            self.rebuild_workspace().context("the kernel's build folder was deleted, and cannot be made again; restart the kernel")?;
            self.replace_dead_worker()?;
            if self.compiler.dependencies.has_any {
                self.interruptibly(|this| this.add_dependency(""))?;
            }
        }
        self.replace_dead_worker()
    }

    fn rebuild_workspace(&mut self) -> Result<()> {
        self.links.workspace.recreate()?;
        self.mend_links()?;
        self.links.workspace.populate(&self.setup)?;
        self.compiler.build_support()
    }

    fn mend_links(&mut self) -> Result<()> {
        self.links.workspace.link_program()?;
        for part in &self.held {
            if part.mend()? {
                self.compiler.dismiss_spares();
            }
        }
        Ok(())
    }

    /// Does part of the user's own work, which an interrupt may stop.
    fn interruptibly<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, Failed>,
    ) -> Result<T, Failed> {
        self.links.interrupts.set_in_cell(true);
        let result = work(self);
        self.links.interrupts.set_in_cell(false);
        match result {
            Err(Failed::Plumbing(_)) if self.links.interrupts.is_requested() => {
                Err(interrupted().into())
            }
            result => result,
        }
    }
}

pub fn interrupted() -> Exception {
    Exception::new("Interrupted", "the cell was interrupted")
}
