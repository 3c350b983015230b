//! Runs one piece of Rust, and keeps the notebook's variables true through whatever happens.

use super::errors::{self, Renderer};
use super::items::{Changes, Items};
use super::prepare::{Code, Showing, prepare};
use super::relay::Run;
use super::sources::{Cell, Place, Sources};
use super::syntax::{self, Parsed, Usage};
use super::workspace::Mode;
use super::{Evaluator, Mapped, insert, interrupted, interrupts, plain_message};
use crate::protocol::{Completeness, Exception, Stream};
use cuprite_doctor::wire::{Outcome, Reply};
use regex::Regex;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::LazyLock;

/// What is known of the notebook beyond what evcxr keeps.
#[derive(Default)]
pub struct Notebook {
    pub showing: Showing,
    pub shows_timing: bool,
    items: Items,
    sources: Sources,
    is_mutable: HashMap<String, bool>,
    /// What became of each variable that is gone.
    gone: HashMap<String, String>,
}

/// One piece of code on its way through.
struct Job<'a> {
    cell: &'a Rc<Cell>,
    code: Code,
    parsed: Parsed,
    changes: Changes,
    /// Whether to show the last expression through `Debug`, because its type is settled too late for a method call.
    is_shown_plainly: bool,
}

impl Evaluator {
    pub fn run(&mut self, cell: &Rc<Cell>, code: Code) -> Result<(), Exception> {
        let start = std::time::Instant::now();
        let result = self.run_as(cell, code, true);
        if self.notebook.shows_timing {
            self.links.outputs.write(
                Stream::Stdout,
                &format!("Took {}\n", cuprite_doctor::text::duration(start.elapsed())),
            );
        }
        result
    }

    /// Runs the kernel's own code, which cannot be interrupted.
    pub(super) fn run_hidden(&mut self, code: &str) -> Result<(), Exception> {
        self.run_as(
            &Rc::new(Cell {
                text: String::new(),
                count: 0,
            }),
            Code {
                text: Mapped::generated(code),
                ..Code::default()
            },
            false,
        )
    }

    fn run_as(&mut self, cell: &Rc<Cell>, mut code: Code, is_users: bool) -> Result<(), Exception> {
        let mut parsed = Parsed::new(&code.text);
        if !parsed.is_valid() && syntax::completeness(&code.text) == Completeness::Complete {
            code.text = code.text.edited(vec![insert(code.text.len(), "\n;")]);
            parsed = Parsed::new(&code.text);
        }
        if !parsed.is_valid() {
            return Err(self.syntax_error(cell, &code.text, &parsed));
        }
        let (items, changes) = self.notebook.items.after(&parsed);
        let usage = Usage::of(parsed.statements.clone());
        let mut job = Job {
            cell,
            code,
            parsed,
            changes,
            is_shown_plainly: false,
        };
        self.protect_variables(&mut job)?;

        let before = self.variables();
        let outcome = self.attempt(&mut job, is_users, Reply::Continue)?;
        let after = self.variables();
        let mut vanished: Vec<String> = before
            .keys()
            .filter(|name| !after.contains_key(*name))
            .chain(&outcome.lost)
            .cloned()
            .collect();
        vanished.sort();
        vanished.dedup();
        self.forget(&vanished);
        let (dropped, moved): (Vec<String>, Vec<String>) = vanished
            .into_iter()
            .partition(|name| usage.dropped.contains(name));
        self.remember_gone(&dropped, &format!("was dropped in cell [{}]", cell.count));
        self.remember_gone(
            &moved,
            &format!(
                "was moved in cell [{}]; borrow it there, with `&`, to keep it",
                cell.count
            ),
        );
        for name in &moved {
            self.links.outputs.note(&format!(
                "`{name}` was moved in this cell and is gone. To keep a variable, borrow it (`&{name}`) or clone it."
            ));
        }
        if !outcome.rolled_back.is_empty() {
            self.links.outputs.note(&format!(
                "Set back to an earlier value: {}.",
                listed(&outcome.rolled_back)
            ));
        }
        if outcome.completed {
            self.notebook.items = items;
            self.notebook.is_mutable.extend(usage.defined);
            job.changes.dropped_blocks.iter().for_each(|header| {
                self.links.outputs.note(&format!(
                    "`impl {header}` was for the old definition; run its cell again."
                ))
            });
        } else if outcome.failure.is_none() && !usage.defined.is_empty() {
            self.links
                .outputs
                .note("The cell returned early, so its new variables were not kept.");
        }
        let Some(failure) = &outcome.failure else {
            return Ok(());
        };
        let mut exception = self.renderer().failure(failure);
        if outcome.poisoned {
            let lost = self.variables().into_keys().collect::<Vec<_>>();
            self.restart_worker();
            let what = format!(
                "CUDA cannot recover from that, so the worker was restarted. {}",
                self.lose_all(&lost)
            );
            exception.message += &format!(" {what}");
            exception.traceback.push(what);
        }
        Err(exception)
    }

    /// Deals with the variables that the cell's items would break.
    fn protect_variables(&mut self, job: &mut Job) -> Result<(), Exception> {
        static PATH_HEAD: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(^|[^:\w])(\w+)").expect("the pattern is valid"));
        let variables = self.variables();
        if let Some((name, at)) = job
            .changes
            .patterns
            .iter()
            .find(|(name, _)| variables.contains_key(name))
        {
            let (message, at) = (
                format!(
                    "`{name}` is already a variable; choose another name, or run `drop({name});` first"
                ),
                job.code.text.origin(*at),
            );
            return Err(errors::at(
                "CompileError",
                &message,
                &Place {
                    cell: Rc::clone(job.cell),
                    range: at..at,
                },
            ));
        }
        let heads = |type_name: &str| {
            PATH_HEAD
                .captures_iter(type_name)
                .map(|found| found[2].to_owned())
                .collect::<Vec<_>>()
        };

        // A name that is about to change its meaning is spelled out in the types that use it.
        for name in variables.keys() {
            for head in heads(&variables[name]) {
                let is_threatened = job.changes.shadowed.contains(&head)
                    || job.changes.has_new_glob && self.notebook.items.comes_from_glob(&head);
                let Some(type_name) = self
                    .variables()
                    .remove(name)
                    .filter(|now| is_threatened && heads(now).contains(&head))
                else {
                    continue;
                };
                let keyword = if self.notebook.is_mutable.get(name) == Some(&true) {
                    "let mut"
                } else {
                    "let"
                };
                let _ = self.notebook.items.meanings(&head).iter().find_map(|path| {
                    let full = PATH_HEAD.replace_all(&type_name, |found: &regex::Captures| {
                        format!(
                            "{}{}",
                            &found[1],
                            if found[2] == head { path } else { &found[2] }
                        )
                    });
                    self.run_hidden(&format!("{keyword} {name}: {full} = {name};"))
                        .ok()
                });
            }
        }

        let is_stale = |type_name: &String| {
            type_name
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .any(|word| job.changes.redefined.contains(word))
        };
        let stale: Vec<String> = variables
            .into_iter()
            .filter(|(_, type_name)| is_stale(type_name))
            .map(|(name, _)| name)
            .collect();
        if !stale.is_empty() {
            // Nothing is lost to a definition that does not compile.
            self.attempt(job, true, Reply::Skip)?;
            self.drop_stale(&stale, &format!("redefined in cell [{}]", job.cell.count));
        }
        Ok(())
    }

    fn drop_stale(&mut self, names: &[String], when: &str) {
        self.forget(names);
        self.remember_gone(names, &format!("was dropped because its type was {when}"));
        self.links.outputs.note(&format!(
            "Dropped {}, whose type was {when}.",
            listed(names)
        ));
    }

    /// Compiles the code and gives the worker its order. An error means that the worker reported no outcome.
    fn attempt(
        &mut self,
        job: &mut Job,
        is_users: bool,
        order: Reply,
    ) -> Result<Outcome, Exception> {
        let (variables, notebook) = (self.variables(), &mut self.notebook);
        let mut showing = notebook.showing.clone();
        showing.format = showing
            .format
            .or(job.is_shown_plainly.then(|| "{:?}".into()));
        let code = prepare(
            &job.code,
            &job.parsed,
            notebook.sources.next_serial(),
            &variables,
            &showing,
            job.changes.edits.clone(),
        );
        notebook.sources.add(job.cell, &code);
        self.links.interrupts.set_in_cell(is_users);
        let (result, run) = self.execute(&code, Mode::Compile, order.clone());
        self.links.interrupts.set_in_cell(false);
        let lost: Vec<String> = variables.into_keys().collect();

        match (result, run) {
            (Err(evcxr::Error::SubprocessTerminated(status)), run) => {
                let (cause, consequence) =
                    (self.cause_of_death(&status, &run), self.lose_all(&lost));
                self.links.relay.forget_usage();
                if run.was_ready || !is_users || lost.is_empty() && status.contains("exit status") {
                    return Err(Exception::new(
                        if self.links.interrupts.had_to_kill() {
                            "Interrupted"
                        } else {
                            "Crash"
                        },
                        format!("{cause} {consequence}"),
                    ));
                }
                self.links
                    .outputs
                    .note(&format!("Before this cell: {cause} {consequence}"));
                self.attempt(job, false, order)
            }
            (
                _,
                Run {
                    outcome: Some(outcome),
                    ..
                },
            ) if !outcome.stale.is_empty() => {
                self.drop_stale(&outcome.stale, "rebuilt with its crate");
                if outcome
                    .stale
                    .iter()
                    .any(|name| self.variables().contains_key(name))
                {
                    Ok(outcome)
                } else {
                    self.attempt(job, is_users, order)
                }
            }
            (
                _,
                Run {
                    outcome: Some(outcome),
                    ..
                },
            ) => Ok(outcome),
            _ if is_users && self.links.interrupts.is_requested() => Err(interrupted()),
            (
                _,
                Run {
                    was_ready: true, ..
                },
            )
            | (Ok(_), _) => Ok(Outcome::default()),
            (Err(evcxr::Error::CompilationErrors(errors)), _)
                if !job.is_shown_plainly
                    && job.parsed.tail().is_some()
                    && errors.iter().any(|error| error.code() == Some("E0282")) =>
            {
                job.is_shown_plainly = true;
                self.attempt(job, is_users, order)
            }
            (Err(evcxr::Error::CompilationErrors(errors)), _) => Err(self.compile_errors(&errors)),
            (Err(error), _) => {
                let mut exception = Exception::new("CompileError", plain_message(&error));
                if job.code.text.contains('|') && exception.message.contains("closure") {
                    errors::add_hint(
                        &mut exception,
                        "a closure is kept when its parameters have types, as in `let f = |x: f64| x * 2.0;`",
                    );
                }
                Err(exception)
            }
        }
    }

    /// rustc words syntax errors best, but sees a stray bracket only in the generated code.
    fn syntax_error(&mut self, cell: &Rc<Cell>, code: &Mapped, parsed: &Parsed) -> Exception {
        let (at, message) = match (parsed.unbalanced, parsed.error.clone().unwrap_or_default()) {
            (Some((at, Completeness::Invalid)), _) => (at, "this bracket has no partner".into()),
            (Some((at, _)), _) => (at, "this is never closed".into()),
            (None, own) => {
                let marked = code.edited(vec![
                    insert(
                        0,
                        format!(
                            "{}{});\n",
                            syntax::BEGIN,
                            self.notebook.sources.next_serial()
                        ),
                    ),
                    insert(code.len(), "\n;();"),
                ]);
                self.notebook.sources.add(cell, &marked);
                let errors = if let Err(evcxr::Error::CompilationErrors(errors)) =
                    self.execute(&marked, Mode::Compile, Reply::Skip).0
                {
                    errors
                } else {
                    Vec::new()
                };
                let exception = self.compile_errors(&errors[..errors.len().min(1)]);
                if errors.first().is_some_and(|error| error.code().is_none())
                    && exception.traceback.concat().contains("cell [")
                {
                    return exception;
                }
                (own.0, own.1.replace("SEMICOLON", "`;`"))
            }
        };
        let place = Place {
            cell: Rc::clone(cell),
            range: code.origin(at)..code.origin(at),
        };
        let mut exception = errors::at("CompileError", &message, &place);
        let hint = crate::hints::for_error(&crate::hints::Diagnostic {
            code: "",
            message: &message,
            details: "",
            cell: &cell.text,
            span: place.range,
            variables: &self.variables(),
        });
        if let Some(hint) = hint {
            errors::add_hint(&mut exception, &hint);
        }
        exception
    }

    fn renderer(&self) -> Renderer<'_> {
        Renderer {
            sources: &self.notebook.sources,
            workspace: &self.links.workspace,
        }
    }

    fn compile_errors(&self, errors: &[evcxr::CompilationError]) -> Exception {
        let variables = self.variables();
        self.renderer().compile_errors(errors, &variables, &|name| {
            self.notebook
                .gone
                .get(name)
                .filter(|_| !variables.contains_key(name))
                .map(|reason| format!("`{name}` {reason}"))
        })
    }

    fn cause_of_death(&self, status: &str, run: &Run) -> String {
        let status = status.rsplit("status: ").next().unwrap_or(status);
        match () {
            _ if self.links.interrupts.had_to_kill() => {
                format!(
                    "The cell ignored the interrupt for {} seconds, so its worker was killed. Only array operations notice an interrupt.",
                    interrupts::PATIENCE.as_secs()
                )
            }
            _ if run.stderr_tail.contains("overflowed its stack") => {
                "The worker died of a stack overflow: look for endless recursion, or a huge local array.".into()
            }
            _ if run.stderr_tail.contains("memory allocation of") => {
                "The worker died because it ran out of memory.".into()
            }
            _ if status.contains("SIGSEGV") || status.contains("SIGBUS") => {
                "The worker died of a segmentation fault: some code used memory that is not its own.".into()
            }
            _ if status.contains("SIGKILL") => {
                "The worker was killed (SIGKILL), which the system does when memory runs out.".into()
            }
            _ if status.contains("signal") => format!("The worker died ({status})."),
            _ => format!("The worker exited with status {status}."),
        }
    }

    fn lose_all(&mut self, names: &[String]) -> String {
        self.remember_gone(names, "was lost when the worker ended; run its cell again");
        let lost = if names.is_empty() {
            "No variables were lost.".into()
        } else {
            format!("Lost variables: {}.", listed(names))
        };
        format!("{lost} Functions, types and :deps are kept.")
    }

    fn remember_gone(&mut self, names: &[String], reason: &str) {
        self.notebook
            .gone
            .extend(names.iter().map(|name| (name.clone(), reason.into())));
    }
}

fn listed(names: &[String]) -> String {
    names
        .iter()
        .map(|name| format!("`{name}`"))
        .collect::<Vec<_>>()
        .join(", ")
}
