//! Runs Rust cells through evcxr. Nothing outside this folder knows evcxr, and every correction to it is here.

mod assist;
mod closures;
mod errors;
mod hints;
mod interrupts;
mod items;
mod mapped;
mod prepare;
mod printed;
mod relay;
mod run;
pub mod shim;
mod sources;
pub mod syntax;
mod workspace;

pub use interrupts::Interrupts;
pub use mapped::{Mapped, insert};
pub use prepare::Code;
pub use relay::{Channels, Relay};
pub use sources::Cell;
pub use workspace::Workspace;

use crate::install::{Runtime, Toolchain};
use crate::os;
use crate::protocol::{Exception, Outputs, Stream};
use anyhow::{Context, Result, anyhow};
use cuprite_doctor::wire::{PROGRAM_VARIABLE, Reply};
use evcxr::{CommandContext, EvalContext, EvalOutputs};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use workspace::{Mode, Setup};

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

pub struct Evaluator {
    links: Links,
    setup: Setup,
    context: CommandContext,
    notebook: run::Notebook,
}

impl Evaluator {
    /// This thread must outlive the evaluator, because the worker dies with the thread that started it.
    pub fn start(links: &Links) -> Result<Self> {
        let toolchain = Toolchain::for_kernel()?;
        let setup = Setup {
            runtime: Runtime::for_kernel(&toolchain, links.relay.pipe(Stream::Stderr))?,
            toolchain,
        };
        links.workspace.populate(&setup)?;
        let mut worker = std::process::Command::new(setup.runtime.worker());
        worker
            .env(PROGRAM_VARIABLE, std::env::current_exe()?)
            .env("PATH", &links.user_path)
            .env_remove("RUST_SRC_PATH");
        os::start_in_new_group(&mut worker);
        os::kill_with_parent_thread(&mut worker);

        // evcxr starts by evaluating a trial cell.
        links.workspace.set_mode(Mode::Pretend);
        links.relay.order(Reply::Forget(Vec::new()));
        let (context, _) = EvalContext::with_subprocess_command(worker)
            .map_err(|error| anyhow!("{error}"))
            .context("evcxr does not start")?;
        let mut evaluator = Self {
            links: links.clone(),
            setup,
            context: CommandContext::with_eval_context(context),
            notebook: run::Notebook::default(),
        };
        evaluator
            .load_prelude()
            .map_err(|exception| anyhow!("{}", exception.traceback.join("\n")))
            .context("the array runtime does not load")?;
        Ok(evaluator)
    }

    fn load_prelude(&mut self) -> Result<(), Exception> {
        self.notebook = run::Notebook::default();
        let dependencies = ["cuprite", "plotters"]
            .map(|name| format!(":dep {name} = {}\n", self.setup.view_dependency(name)))
            .concat();
        self.execute(
            &format!(":preserve_vars_on_panic 1\n{dependencies}();"),
            Mode::Pretend,
            Reply::Forget(Vec::new()),
        )
        .0
        .map_err(|error| Exception::new("Error", error.to_string()))?;
        // The `?` makes evcxr wrap every later cell in the same way.
        self.run_hidden(
            r#"use cuprite::prelude::*; use cuprite::notebook::Fallback as _; "1".parse::<u8>()?;"#,
        )
    }

    /// Has the analyser work through the runtime and the standard library, which the first cell would wait for.
    pub fn warm_up(&mut self) {
        let cell = "let a = (2.0 * &random::uniform((2, 2), F32) + -linspace(0, 1, 2) * (ones(2) * 1.0)).exp().slice(s![1..]).sum().item::<f64>();
                    let b = vec![a].iter().map(|x| format!(\"{x}\")).collect::<Vec<_>>(); cuprite::notebook::result(&b).evcxr_display();";
        // The second pass pays for throwing away the syntax trees of the first.
        for code in [cell, "let a = ones(1) * 1.0;"] {
            let _ = self.execute(code, Mode::Pretend, Reply::Skip);
        }
    }

    pub fn variables(&self) -> Variables {
        self.context
            .variables_and_types()
            .map(|(name, type_name)| (name.into(), type_name.into()))
            .collect()
    }

    /// Runs one of evcxr's `:` commands.
    pub fn command(&mut self, line: &str) -> Result<(), Exception> {
        let (name, argument) = line
            .trim()
            .split_once(' ')
            .map_or((line.trim(), ""), |(name, argument)| {
                (name, argument.trim())
            });
        match name {
            ":clear" => {
                self.restart_worker();
                self.quiet_command(":clear");
                return self.load_prelude();
            }
            ":restart" => {
                self.restart_worker();
                return self.say("The worker was restarted, and all variables are gone.");
            }
            ":preserve_vars_on_panic" => {
                return self.say("Variables are always kept after a panic.");
            }
            ":toolchain" if !argument.is_empty() => {
                return Err(Exception::new(
                    "UsageError",
                    "cells use the compiler that built the runtime; to change it, run `cuprite install` with the other one on PATH",
                ));
            }
            ":cache" | ":sccache" | ":linker" | ":codegen_backend" | ":time_passes" => {
                return self.say(&format!(
                    "{name} has no effect: Cuprite runs the compiler itself."
                ));
            }
            ":dep" if argument.split(['=', ' ']).next() == Some("cuprite") => {
                return self.say("The runtime is built in.");
            }
            ":fmt" => {
                self.notebook.showing.format = Some(argument.to_owned())
                    .filter(|format| !["", "{:?}"].contains(&format.as_str()))
            }
            ":types" => self.notebook.showing.types ^= true,
            ":timing" => self.notebook.shows_timing ^= true,
            _ => {}
        }
        // Only a dependency has to be compiled, and it is kept if that works.
        let (marker, mode) = if name == ":dep" {
            (format!("\n{}0);", syntax::BEGIN), Mode::Compile)
        } else {
            (String::new(), Mode::Pretend)
        };
        self.links.interrupts.set_in_cell(true);
        let (result, _) = self.execute(
            &format!("{}{marker}", line.trim()),
            mode,
            Reply::Forget(Vec::new()),
        );
        self.links.interrupts.set_in_cell(false);
        let shown = result.map_err(|error| {
            if self.links.interrupts.is_requested() {
                interrupted()
            } else {
                Exception::new("CommandError", plain_message(&error))
            }
        })?;
        if !shown.is_empty() {
            self.links
                .outputs
                .display(shown.content_by_mime_type.into_iter().collect(), true);
        }
        Ok(())
    }

    fn say(&self, text: &str) -> Result<(), Exception> {
        self.links
            .outputs
            .display(vec![("text/plain".into(), text.into())], true);
        Ok(())
    }

    fn quiet_command(&mut self, command: &str) {
        let _ = self.execute(command, Mode::Pretend, Reply::Skip);
    }

    /// Replaces the worker. evcxr's own `:restart` would go on believing in the variables.
    fn restart_worker(&mut self) {
        self.links.interrupts.kill_worker();
        let _ = crate::lock(&self.context.process_handle()).kill();
        self.quiet_command("();");
        self.links.relay.forget_usage();
    }

    /// Drops variables in the worker and in evcxr, which forgets those that a cell reports as changed in type.
    fn forget(&mut self, names: &[String]) {
        if !names.is_empty() {
            let _ = self.execute("();", Mode::Pretend, Reply::Forget(names.into()));
        }
    }

    /// One call to evcxr, with the worker's order for it.
    fn execute(
        &mut self,
        code: &str,
        mode: Mode,
        order: Reply,
    ) -> (Result<EvalOutputs, evcxr::Error>, relay::Run) {
        self.links.workspace.set_mode(mode);
        self.links.relay.order(order);
        let result =
            catch_unwind(AssertUnwindSafe(|| self.context.execute(code))).unwrap_or_else(|_| {
                Err("evcxr failed on this cell; try writing it another way".into())
            });
        (result, self.links.relay.finish())
    }
}

pub fn interrupted() -> Exception {
    Exception::new("Interrupted", "the cell was interrupted")
}

/// An error's text without evcxr's framing of a failed build.
fn plain_message(error: &evcxr::Error) -> String {
    let text = error.to_string();
    text.split_once("STDERR:\n")
        .map_or(text.as_str(), |(_, log)| {
            log.split("\nSTDOUT:").next().unwrap_or(log)
        })
        .trim()
        .trim_start_matches("error: ")
        .into()
}
