//! The adapter to evcxr, which runs the worker, adds crates and has the analyser.
//!
//! Only this folder knows evcxr's markers and the text that it generates.

mod dependencies;
mod printed;
pub mod shim;

pub use dependencies::Dependencies;
pub use printed::{Piece, Printed};

use super::Links;
use super::relay::Report;
use super::syntax;
use super::workspace::{Mode, Setup};
use crate::protocol::Bundle;
use crate::{lock, os};
use anyhow::{Context, Result, anyhow, bail};
use cuprite_doctor::wire::{PROGRAM_VARIABLE, Task};
use evcxr::{CommandContext, Completions, EvalContext, EvalOutputs};
use ra_ap_syntax::AstNode;
use ra_ap_syntax::ast::{self, HasArgList, HasGenericArgs};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;

/// What evcxr waits for once it has woken the worker.
pub const WORKER_ANSWER: &str = "EVCXR_EXECUTION_COMPLETE";
/// Code that changes nothing in evcxr, but has it build and wake the worker.
const NOTHING: &str = "();";
/// The variable whose type the analyser is asked for.
const ASKED: &str = "cuprite_asked";

pub struct Evcxr {
    context: CommandContext,
    links: Links,
    /// evcxr's own level, for as long as the analyser has a blank standard library.
    held_opt_level: Option<String>,
}

/// How a task ended.
pub enum Ending {
    Answered(Report),
    /// With the worker's exit status. evcxr has started another.
    WorkerDied(String, Report),
}

impl Evcxr {
    /// This thread must outlive the result, because the worker dies with the thread that started it.
    pub fn start(links: &Links, setup: &Setup) -> Result<Self> {
        let mut worker = Command::new(setup.runtime.worker());
        worker
            .env(PROGRAM_VARIABLE, links.workspace.program())
            .env("PATH", &links.user_path)
            .env_remove("RUST_SRC_PATH");
        os::start_in_new_group(&mut worker);
        os::kill_with_parent_thread(&mut worker);

        // evcxr starts by analysing a trial cell, which takes seconds with the real standard library.
        links.workspace.set_mode(Mode::Pretend);
        links.workspace.blank_library()?;
        let (mut context, _) = EvalContext::with_subprocess_command(worker)
            .map_err(|error| anyhow!("{error}"))
            .context("evcxr does not start")?;
        let own_level = context.state().opt_level().to_owned();
        let other_level = if own_level == "0" { "1" } else { "0" };
        context.set_opt_level(other_level)?;
        let mut evcxr = Self {
            context: CommandContext::with_eval_context(context),
            links: links.clone(),
            held_opt_level: Some(own_level),
        };
        evcxr.add_views(setup)?;
        links.workspace.link_library(setup)?;
        Ok(evcxr)
    }

    /// Has the analyser read the standard library when evcxr next uses it.
    ///
    /// It reads files only after a change to evcxr's manifest. The level is a part of that which
    /// can change without waking the worker.
    fn reveal_library(&mut self) {
        if let Some(level) = self.held_opt_level.take() {
            // Only an empty level is refused.
            let _ = self.context.set_opt_level(&level);
        }
    }

    /// Forgets the crates that were added, and starts another worker.
    pub fn clear(&mut self, setup: &Setup) -> Result<()> {
        self.links.interrupts.kill_worker();
        self.command(":clear")?;
        self.add_views(setup)
    }

    /// Lets the analyser see the runtime.
    fn add_views(&mut self, setup: &Setup) -> Result<()> {
        let line = |name| format!(":dep {name} = {}\n", setup.view_dependency(name));
        let lines = ["cuprite", "plotters"].map(line).concat();
        self.run_to_show(&lines, Mode::Pretend)
            .context("the array runtime does not load")?;
        Ok(())
    }

    /// Has the worker do a task.
    pub fn carry_out(&mut self, task: Task) -> Result<Ending> {
        self.links.relay.order(task);
        let result = self.execute(NOTHING, Mode::Pretend);
        let report = self.links.relay.finish();
        match result {
            Ok(_) => Ok(Ending::Answered(report)),
            Err(evcxr::Error::SubprocessTerminated(text)) => {
                let status = text.rsplit("status: ").next().unwrap_or_default();
                Ok(Ending::WorkerDied(status.into(), report))
            }
            Err(error) => bail!(plain_message(&error)),
        }
    }

    pub fn has_worker(&self) -> bool {
        matches!(lock(&self.context.process_handle()).try_wait(), Ok(None))
    }

    pub fn restart_worker(&mut self) -> Result<()> {
        self.links.interrupts.kill_worker();
        self.run_to_show(":restart", Mode::Pretend).map(drop)
    }

    /// Runs one of evcxr's `:` commands, and returns what it shows.
    pub fn command(&mut self, line: &str) -> Result<Bundle> {
        self.reveal_library();
        self.run_to_show(line, Mode::Pretend)
    }

    /// Runs a `:dep` or an `extern crate`, or nothing, and builds all the crates that were added.
    pub fn build_dependencies(&mut self, addition: &str) -> Result<Dependencies> {
        self.reveal_library();
        self.run_to_show(&format!("{addition}\n{NOTHING}"), Mode::BuildDependencies)?;
        Dependencies::last_built(&self.links.workspace)
    }

    fn run_to_show(&mut self, code: &str, mode: Mode) -> Result<Bundle> {
        let result = self.execute(code, mode);
        self.links.relay.finish();
        let shown = result.map_err(|error| anyhow!(plain_message(&error)))?;
        Ok(shown.content_by_mime_type.into_iter().collect())
    }

    /// The type that the analyser infers for a block's value, if it can write one.
    pub fn infer_type(&mut self, items: &str, block: &str) -> Result<Option<String>> {
        self.reveal_library();
        // The build fails, so evcxr keeps nothing. Its source for the build has the answer.
        let code = format!("{NOTHING}\n{items}\nlet {ASKED} = {block};");
        let _ = self.execute(&code, Mode::Refuse);
        stored_type(&self.context.last_source()?)
    }

    /// The names that could stand at a position in some code.
    pub fn completions(&mut self, code: &str, position: usize) -> Option<Completions> {
        self.reveal_library();
        self.links.workspace.set_mode(Mode::Pretend);
        let ask = AssertUnwindSafe(|| self.context.completions(code, position));
        catch_unwind(ask).ok()?.ok()
    }

    /// The documentation of the name that some code ends with, as HTML.
    pub fn hover(&mut self, code: &str) -> Option<String> {
        self.reveal_library();
        let ask = AssertUnwindSafe(|| self.context.hover_at(code, code.len()));
        let (text, html) = catch_unwind(ask).ok()?.ok()?;
        (text != "No documentation found").then_some(html)
    }

    fn execute(&mut self, code: &str, mode: Mode) -> Result<EvalOutputs, evcxr::Error> {
        self.links.workspace.set_mode(mode);
        let execute = AssertUnwindSafe(|| self.context.execute(code));
        catch_unwind(execute).unwrap_or_else(|_| Err("evcxr failed on this line".into()))
    }
}

/// The type under which evcxr's source stores the variable that was asked for.
fn stored_type(source: &str) -> Result<Option<String>> {
    // When it finds no type, it gets no further than the source for its analysis.
    if source.contains("fn evcxr_analysis_wrapper(") {
        return Ok(None);
    }
    let type_in = |call: ast::MethodCallExpr| {
        let is_store = call.name_ref()?.text() == "put_variable";
        let is_asked = call.arg_list()?.args().last()?.syntax().text() == ASKED;
        let written = call.generic_arg_list()?.generic_args().next()?;
        (is_store && is_asked).then(|| syntax::one_line(&written.to_string()))
    };
    let file = syntax::parse_file(source);
    let mut calls = file
        .syntax()
        .descendants()
        .filter_map(ast::MethodCallExpr::cast);
    let found = calls.find_map(type_in);
    found
        .map(Some)
        .context("evcxr's generated source is not what this version of Cuprite reads")
}

/// An error's text without evcxr's framing of a failed build.
fn plain_message(error: &evcxr::Error) -> String {
    let text = error.to_string();
    let log = match text.split_once("STDERR:\n") {
        Some((_, log)) => log.split("\nSTDOUT:").next().unwrap_or(log),
        None => &text,
    };
    log.trim().trim_start_matches("error: ").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn source_of_another_shape_is_an_error() {
        let store =
            "fn f() { s.put_variable::<Vec<u8>>(stringify!(cuprite_asked), cuprite_asked); }";
        assert_eq!(stored_type(store).unwrap().as_deref(), Some("Vec<u8>"));
        assert_eq!(
            stored_type("async fn evcxr_analysis_wrapper() {}").unwrap(),
            None
        );
        assert!(stored_type(&store.replace("put_", "save_")).is_err());
    }
}
