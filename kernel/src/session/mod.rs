//! One notebook's kernel: joins the protocol to the evaluator, the magics and the shell.

mod cell;
mod evaluator_thread;
mod lifetime;
mod shell;

use crate::assist::{self, WordCounts};
use crate::evaluator::syntax::Parsed;
use crate::evaluator::{
    self, Cell, Channels, Code, Evaluator, Interrupts, Links, Mapped, Relay, Variables, Workspace,
};
use crate::magics::{self, Action, Call};
use crate::protocol::{Bundle, Completeness, Completions, Exception, Language, Server};
use crate::{os, snippet};
use cell::Part;
use evaluator_thread::EvaluatorThread;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

pub fn run(connection_file: &Path, environment: &os::Environment) -> anyhow::Result<()> {
    let workspace = Arc::new(Workspace::create()?);
    let channels = Channels::new()?;
    let user_path = lifetime::set_environment(environment, &workspace, &channels)?;
    let server = Server::bind(connection_file).inspect_err(|_| workspace.remove())?;
    let outputs = server.outputs();
    let interrupts = Arc::new(Interrupts::new(Arc::clone(&workspace)));
    let links = Links {
        relay: Relay::start(channels, Arc::clone(&outputs), Arc::clone(&interrupts)),
        workspace,
        interrupts,
        outputs,
        user_path,
    };
    lifetime::supervise(links.clone());
    let session = Session {
        evaluator: EvaluatorThread::start(&links)?,
        links: links.clone(),
        variables: Variables::new(),
        item_names: Vec::new(),
        words: WordCounts::default(),
        wants_exit: false,
    };
    let serving = std::thread::Builder::new()
        .stack_size(evaluator_thread::STACK_SIZE)
        .spawn(move || server.serve(session, Arc::new(links)))?;
    serving
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

struct Session {
    links: Links,
    evaluator: EvaluatorThread,
    /// As of the last cell, so that reading a cell never waits for the evaluator.
    variables: Variables,
    item_names: Vec<String>,
    words: WordCounts,
    wants_exit: bool,
}

impl Language for Session {
    fn execute(&mut self, code: &str, count: u64) -> Result<(), Exception> {
        self.links.interrupts.clear();
        let code = &cell::normalise(code);
        cell::check_limits(code)?;
        for part in self.split(code) {
            if self.links.interrupts.is_requested() {
                return Err(evaluator::interrupted());
            }
            match part {
                Part::Rust(range) => self.run_part(code, count, range)?,
                Part::Magic(range) => self.run_magic(&Call::at(code, range), count)?,
                Part::Shell(range) => shell::run(&code[range], &self.links)?,
                Part::Command(range) => self.run_command(&code[range])?,
            }
            if self.wants_exit {
                break;
            }
        }
        self.words.add(code);
        Ok(())
    }

    fn evaluate(&mut self, expression: &str, count: u64) -> Result<(), Exception> {
        let code = &cell::normalise(expression);
        cell::check_limits(code)?;
        let parsed = Parsed::new(code);
        if parsed.statements.len() != 1 || parsed.tail().is_none() {
            let message = "a user expression must be one Rust expression, with no semicolon";
            return Err(Exception::new("UsageError", message));
        }
        self.run_part(code, count, 0..code.len())
    }

    fn wants_exit(&self) -> bool {
        self.wants_exit
    }

    fn complete(&mut self, code: &str, cursor: usize) -> Completions {
        if let Some(names) = assist::complete_magic(code, cursor) {
            return names;
        }
        let offered = self.analyse(code, cursor, assist::complete);
        let mut offered = offered.unwrap_or_default();
        assist::rank(&mut offered, code, &self.variables, &self.words);
        offered
    }

    fn inspect(&mut self, code: &str, cursor: usize) -> Option<Bundle> {
        let about_rust = self.analyse(code, cursor, assist::inspect).flatten();
        about_rust.or_else(|| assist::inspect_magic(code, cursor))
    }

    fn is_complete(&self, code: &str) -> Completeness {
        cell::completeness(&cell::normalise(code), &|name| self.is_defined(name))
    }

    fn indent(&self, code: &str) -> String {
        "    ".repeat(snippet::closers(code).len())
    }
}

impl Session {
    fn split(&self, code: &str) -> Vec<Part> {
        cell::split(code, &|name| self.is_defined(name))
    }

    /// Whether a name is a variable's or a constant's. After `use std::env`, `!env` is a command.
    fn is_defined(&self, name: &str) -> bool {
        let is_constant = |item: &String| item == name && name.starts_with(char::is_uppercase);
        self.variables.contains_key(name) || self.item_names.iter().any(is_constant)
    }

    fn run_part(&mut self, cell: &str, count: u64, range: Range<usize>) -> Result<(), Exception> {
        let code = Code {
            text: Mapped::part(cell, range),
            ..Code::default()
        };
        self.run_rust(cell, count, code)
    }

    fn run_rust(&mut self, cell: &str, count: u64, code: Code) -> Result<(), Exception> {
        let cell = Cell {
            text: cell.into(),
            count,
        };
        self.with_evaluator(move |evaluator| evaluator.run(&Rc::new(cell), code))
    }

    fn run_magic(&mut self, call: &Call, count: u64) -> Result<(), Exception> {
        let action = magics::expand(call, &self.variables, self.links.relay.usage())
            .map_err(|message| Exception::new("UsageError", message))?;
        let bundle = match action {
            Action::Run(code) => return self.run_rust(call.cell, count, code),
            Action::Show { text, html } => vec![
                ("text/plain".into(), text.trim_end().into()),
                ("text/html".into(), html),
            ],
            Action::Help(text) => vec![("text/plain".into(), text)],
        };
        self.links.outputs.display(bundle, false);
        Ok(())
    }

    fn run_command(&mut self, line: &str) -> Result<(), Exception> {
        let (name, argument) = line.split_once(' ').unwrap_or((line, ""));
        match name {
            ":quit" => self.wants_exit = true,
            ":doc" => self.show_documentation(argument.trim())?,
            _ => {
                let line = line.to_owned();
                self.with_evaluator(move |evaluator| evaluator.command(&line))?;
            }
        }
        Ok(())
    }

    fn show_documentation(&mut self, name: &str) -> Result<(), Exception> {
        if name.is_empty() {
            let message = ":doc needs a name, as in `:doc linspace`";
            return Err(Exception::new("CommandError", message));
        }
        let nothing = || vec![("text/plain".into(), "No documentation found".into())];
        let found = self.inspect(name, name.len()).unwrap_or_else(nothing);
        self.links.outputs.display(found, true);
        Ok(())
    }

    /// Does work that may change the variables.
    fn with_evaluator(
        &mut self,
        work: impl FnOnce(&mut Evaluator) -> Result<(), Exception> + Send + 'static,
    ) -> Result<(), Exception> {
        let (result, variables, item_names) = self.evaluator.call(|evaluator| {
            let result = work(evaluator);
            (result, evaluator.variables(), evaluator.item_names())
        })?;
        self.item_names = item_names;
        self.variables = variables;
        result
    }

    /// Asks a question about the Rust at the cursor, if that is where the cursor is.
    fn analyse<T: Send + 'static>(
        &self,
        code: &str,
        cursor: usize,
        ask: fn(&mut Evaluator, &str, usize) -> T,
    ) -> Option<T> {
        cell::check_limits(code).ok()?;
        let rust = self.rust_only(code, cursor)?;
        self.links.interrupts.clear();
        let answer = self
            .evaluator
            .call(move |evaluator| ask(evaluator, &rust, cursor));
        answer.ok()
    }

    /// A cell with all but its Rust blanked out, which keeps positions. There is none if the cursor
    /// is in what would be blanked.
    fn rust_only(&self, code: &str, cursor: usize) -> Option<String> {
        let code = code.replace('\r', " ");
        let is_naming_command = code.starts_with(':') && !code[..cursor].contains([' ', '\n']);
        let mut rust = code.clone();
        for part in self.split(&code) {
            let (whole, kept) = match part {
                Part::Rust(_) => continue,
                Part::Command(range) if range.start == 0 && is_naming_command => continue,
                Part::Command(range) => (range, None),
                Part::Shell(range) => (range.start - 1..range.end, None),
                Part::Magic(range) => (range.clone(), magics::rust_in(&Call::at(&code, range))),
            };
            let blank = whole.start..kept.as_ref().map_or(whole.end, |kept| kept.start);
            let is_at_start_of_rust = cursor == blank.end && kept.is_some();
            if (blank.start..=blank.end).contains(&cursor) && !is_at_start_of_rust {
                return None;
            }
            rust.replace_range(blank.clone(), &" ".repeat(blank.len()));
        }
        Some(rust)
    }
}
