//! Takes one cell from its text to its effect on the notebook, which changes only in the last step.

use super::build::Built;
use super::errors::{self, Renderer};
use super::evcxr::Ending;
use super::mapped::{Cell, Excerpt, insert};
use super::notebook::listed;
use super::plan::{Listing, Owner, Place, Plan, Request};
use super::relay::Report;
use super::rustc::{Goal, Job};
use super::settle::{Ran, settle};
use super::syntax::{self, Parsed};
use super::{Code, Evaluator, Failed, interrupts};
use crate::protocol::{Completeness, Exception};
use cuprite_doctor::wire::{Key, Outcome, Run, Task};
use std::collections::BTreeSet;
use std::rc::Rc;

enum Step {
    /// The first. A cell comes back here when the worker turns out not to hold what was expected.
    Plan,
    Build(Box<Plan>),
    Run(Box<Built>),
    Settle(Box<Built>, Box<Outcome>),
}

impl Evaluator {
    pub(super) fn transact(&mut self, cell: &Rc<Cell>, code: &Code) -> Result<(), Failed> {
        let text = self.checked_syntax(cell, code)?;
        let mut step = Step::Plan;
        loop {
            step = match step {
                Step::Plan => Step::Build(self.plan(&text, code)?.into()),
                Step::Build(plan) => {
                    Step::Run(self.interruptibly(|this| this.build(*plan))?.into())
                }
                Step::Run(built) => self.interruptibly(|this| this.run_built(built))?,
                Step::Settle(built, outcome) => return self.settle(*built, &outcome),
            }
        }
    }

    /// The code, with the semicolon that a last `let` may lack.
    fn checked_syntax(&mut self, cell: &Rc<Cell>, code: &Code) -> Result<Excerpt, Failed> {
        let excerpt = Excerpt {
            cell: Rc::clone(cell),
            text: code.text.clone(),
        };
        let parsed = Parsed::new(&excerpt.text);
        if parsed.is_valid() {
            Ok(excerpt)
        } else if syntax::completeness(&excerpt.text) == Completeness::Complete {
            Ok(excerpt.edited(vec![insert(excerpt.text.len(), "\n;")]))
        } else {
            Err(self.syntax_error(&excerpt, &parsed)?.into())
        }
    }

    /// rustc words syntax errors best, but would see a stray bracket in the code around the cell.
    fn syntax_error(&mut self, code: &Excerpt, parsed: &Parsed) -> Result<Exception, Failed> {
        let variables = self.variables();
        let (at, message) = match parsed.unbalanced {
            Some((at, Completeness::Invalid)) => (at, "this bracket has no partner".into()),
            Some((at, _)) => (at, "this is never closed".into()),
            None => parsed.error.clone().unwrap_or_default(),
        };
        if parsed.unbalanced.is_none() {
            let mut listing = Listing::default();
            listing.line("fn cell() {");
            listing.quote(code, Owner::Statement);
            listing.line("\n;}");
            let job = Job {
                source: &listing.text,
                goal: Goal::CheckWithStdOnly,
                uses_runtime: false,
                is_repeatable: true,
            };
            let errors = self.compiler.compile(&job)?.errors;
            let renderer = Renderer {
                listing: &listing,
                variables: &variables,
                missing: &|_| None,
            };
            if let Some(first) = errors
                .first()
                .filter(|first| first.code.is_none() && renderer.can_place(first))
            {
                return Ok(renderer.compile_errors(std::slice::from_ref(first)));
            }
        }
        let at = code.text.origin(at);
        let place = Place {
            cell: Rc::clone(&code.cell),
            range: at..at,
        };
        Ok(errors::syntax_error(
            &message.replace("SEMICOLON", "`;`"),
            &place,
            &variables,
        ))
    }

    fn plan(&mut self, text: &Excerpt, code: &Code) -> Result<Plan, Failed> {
        self.replace_dead_worker()?;
        let request = Request {
            code: text.clone(),
            before: code.before,
            after: code.after,
            folder: &std::env::current_dir().unwrap_or_default(),
            read: &|path| std::fs::read_to_string(path),
        };
        Plan::new(&request, &self.notebook).map_err(|rejection| {
            let place = Place {
                cell: Rc::clone(&text.cell),
                range: rejection.at..rejection.at,
            };
            errors::at("CompileError", &rejection.message, &place).into()
        })
    }

    fn run_built(&mut self, built: Box<Built>) -> Result<Step, Failed> {
        let plan = &built.plan;
        // The worker may come to know these, even if the cell fails.
        self.notebook.next_key = plan.slots.next_key;
        self.notebook.next_item = plan.item_numbers.end;
        let run = Run {
            library: built.compiled.library.to_string_lossy().into(),
            shares_statics: built.listing.shares_statics(),
            slots: plan.slots.keys.clone(),
            replaced: plan.replaced(&self.notebook),
            arrays: self.notebook.arrays(),
            plain: plan.plain.clone(),
        };
        match self.evcxr.carry_out(Task::Run(run))? {
            Ending::Answered(Report { outcome: None, .. }) => Err(super::interrupted().into()),
            Ending::Answered(Report {
                outcome: Some(outcome),
                ..
            }) if outcome.mismatched.is_empty() => Ok(Step::Settle(built, outcome.into())),
            Ending::Answered(Report {
                outcome: Some(outcome),
                ..
            }) => {
                self.drop_mismatched(outcome.mismatched.into_iter().collect())?;
                Ok(Step::Plan)
            }
            Ending::WorkerDied(status, report)
                if !report.was_ready && !self.notebook.values.is_empty() =>
            {
                self.note_death(&status, &report);
                Ok(Step::Plan)
            }
            Ending::WorkerDied(status, report) => {
                let name = if self.links.interrupts.had_to_kill() {
                    "Interrupted"
                } else {
                    "Crash"
                };
                Err(Exception::new(name, self.mourn(&status, &report)).into())
            }
        }
    }

    fn drop_mismatched(&mut self, keys: BTreeSet<Key>) -> Result<(), Failed> {
        let reason = "changed with a crate or an import";
        let names = self
            .notebook
            .remove_users(&keys, &format!("was dropped because its type {reason}"));
        self.links
            .outputs
            .note(&format!("Dropped {}, whose type {reason}.", listed(&names)));
        let garbage = self.notebook.collect_garbage();
        self.forget(garbage)
    }

    fn settle(&mut self, built: Built, outcome: &Outcome) -> Result<(), Failed> {
        let Built {
            plan,
            choices,
            listing,
            compiled,
        } = built;
        let replaced = if outcome.completed {
            plan.replaced(&self.notebook)
        } else {
            Vec::new()
        };
        // The cell has run, so the notebook has to follow it even if no type can be named.
        let naming = self.name_types(&plan, &outcome.stored);
        let (types, naming) = match naming {
            Ok(types) => (types, Ok(())),
            Err(error) => (Default::default(), Err(error)),
        };
        let ran = Ran {
            plan: &plan,
            choices: &choices,
            outcome,
            types,
        };
        for note in settle(&mut self.notebook, &ran) {
            self.links.outputs.note(&note);
        }
        self.listings.insert(compiled.name, listing);
        for warning in &outcome.warnings {
            let lines = errors::failure(warning, &self.listings).traceback;
            self.links.outputs.note(&lines.join("\n"));
        }

        let stored = outcome.stored.iter().map(|(key, _)| *key);
        let mut garbage: Vec<Key> = stored
            .filter(|key| !self.notebook.values.contains_key(key))
            .collect();
        garbage.extend(self.notebook.collect_garbage());
        garbage.retain(|key| !replaced.contains(key));
        if !outcome.poisoned {
            self.forget(garbage)?;
        }
        naming?;

        let Some(failure) = &outcome.failure else {
            return Ok(());
        };
        let mut exception = errors::failure(failure, &self.listings);
        if outcome.poisoned {
            let lost = self.restart_worker()?;
            let sequel =
                format!("CUDA cannot recover from that, so the worker was restarted. {lost}");
            exception.message += &format!(" {sequel}");
            exception.traceback.push(sequel);
        }
        Err(exception.into())
    }

    /// Drops values in the worker.
    fn forget(&mut self, keys: Vec<Key>) -> Result<(), Failed> {
        if keys.is_empty() {
            return Ok(());
        }
        match self.evcxr.carry_out(Task::Forget(keys))? {
            Ending::Answered(_) => Ok(()),
            Ending::WorkerDied(status, report) => {
                Err(Exception::new("Crash", self.mourn(&status, &report)).into())
            }
        }
    }

    /// Finds out whether the worker has ended since the last cell, and says so.
    pub(super) fn replace_dead_worker(&mut self) -> Result<(), Failed> {
        if !self.evcxr.has_worker()
            && let Ending::WorkerDied(status, report) = self.evcxr.carry_out(Task::Nothing)?
        {
            self.note_death(&status, &report);
        }
        Ok(())
    }

    /// Returns what was lost with the old one.
    pub(super) fn restart_worker(&mut self) -> Result<String, Failed> {
        let lost = self.lose_all();
        self.evcxr.restart_worker()?;
        Ok(lost)
    }

    fn note_death(&mut self, status: &str, report: &Report) {
        let text = self.mourn(status, report);
        self.links
            .outputs
            .note(&format!("Before this cell: {text}"));
    }

    /// Forgets all values. Returns why the worker died, and what was lost.
    fn mourn(&mut self, status: &str, report: &Report) -> String {
        let cause = if self.links.interrupts.had_to_kill() {
            let seconds = interrupts::PATIENCE.as_secs();
            format!(
                "The cell ignored the interrupt for {seconds} seconds, so its worker was killed. Only array operations notice an interrupt."
            )
        } else {
            cause_of_death(status, &report.stderr_tail)
        };
        format!("{cause} {}", self.lose_all())
    }

    fn lose_all(&mut self) -> String {
        self.links.relay.forget_usage();
        let lost = match &self.notebook.lose_all()[..] {
            [] => "No variables were lost.".into(),
            names => format!("Lost variables: {}.", listed(names)),
        };
        let statics = if self.notebook.items.have_statics() {
            " Statics start again."
        } else {
            ""
        };
        format!("{lost} Functions, types and :deps are kept.{statics}")
    }
}

fn cause_of_death(status: &str, stderr: &str) -> String {
    if stderr.contains("overflowed its stack") {
        "The worker died of a stack overflow: look for endless recursion, or a huge local array."
            .into()
    } else if stderr.contains("memory allocation of") {
        "The worker died because it ran out of memory.".into()
    } else if status.contains("SIGSEGV") || status.contains("SIGBUS") {
        "The worker died of a segmentation fault: some code used memory that is not its own.".into()
    } else if status.contains("SIGKILL") {
        "The worker was killed (SIGKILL), which the system does when memory runs out.".into()
    } else if status.contains("signal") {
        format!("The worker died ({status}).")
    } else {
        format!("The worker exited with status {status}.")
    }
}
