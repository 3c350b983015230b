//! One notebook's kernel: joins the protocol to the evaluator, the magics and the shell.

mod cell;
mod lifetime;
mod magics;
mod remote;

use crate::evaluator::{
    self, Cell, Channels, Code, Evaluator, Interrupts, Links, Mapped, Relay, Variables, Workspace,
    syntax,
};
use crate::os;
use crate::protocol::{
    Bundle, Completeness, Completions, Control, Exception, Language, Server, Stream,
};
use cell::Part;
use cuprite_doctor::text::Table;
use magics::{MAGICS, Magic};
use remote::Remote;
use std::ops::Range;
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::sync::Arc;

const MAX_CELL: usize = 1 << 20;

pub fn run(connection_file: &std::path::Path, environment: &os::Environment) -> anyhow::Result<()> {
    let (workspace, channels) = (Arc::new(Workspace::create()?), Channels::new()?);
    let user_path = lifetime::set_environment(environment, &workspace, &channels)?;
    let server = Server::bind(connection_file).inspect_err(|_| workspace.remove())?;
    let (outputs, interrupts) = (
        server.outputs(),
        Arc::new(Interrupts::new(Arc::clone(&workspace))),
    );
    let links = Links {
        relay: Relay::start(channels, Arc::clone(&outputs), Arc::clone(&interrupts)),
        workspace,
        interrupts,
        outputs,
        user_path,
    };
    lifetime::supervise(links.clone());
    let session = Session {
        remote: Remote::start(&links)?,
        links: links.clone(),
        variables: Variables::new(),
    };
    server.serve(session, Arc::new(links))
}

struct Session {
    links: Links,
    remote: Remote,
    /// As of the last cell, so that reading a cell never waits for the evaluator.
    variables: Variables,
}

impl Language for Session {
    fn execute(&mut self, code: &str, count: u64) -> Result<(), Exception> {
        self.links.interrupts.clear();
        let code = &cell::normalise(code);
        refuse_excess(code)?;
        for part in cell::split(code, &self.variables) {
            if self.links.interrupts.is_requested() {
                return Err(evaluator::interrupted());
            }
            match part {
                Part::Rust(range) => self.rust(
                    code,
                    count,
                    Code {
                        text: Mapped::part(code, range),
                        ..Code::default()
                    },
                )?,
                Part::Magic(range) => self.magic(code, count, range)?,
                Part::Shell(range) => self.shell(&code[range])?,
                Part::Command(range) if &code[range.clone()] == ":quit" => self.links.shut_down(),
                Part::Command(range) => {
                    let line = code[range].to_owned();
                    self.evaluate(move |evaluator| evaluator.command(&line))?;
                }
            }
        }
        Ok(())
    }

    fn complete(&mut self, code: &str, cursor: usize) -> Completions {
        let typed = code[..cursor]
            .rsplit('\n')
            .next()
            .unwrap_or_default()
            .trim_start();
        if typed.starts_with('%') && !typed.contains(' ') {
            let fits = |name: &&str| {
                name.starts_with(typed) || !typed.starts_with("%%") && name[1..].starts_with(typed)
            };
            return Completions {
                matches: MAGICS
                    .iter()
                    .map(|(name, ..)| *name)
                    .filter(fits)
                    .map(|name| crate::protocol::Completion {
                        text: name.into(),
                        kind: "magic",
                    })
                    .collect(),
                replaces: cursor - typed.len()..cursor,
            };
        }
        self.analyse(code, cursor, move |evaluator, code| {
            crate::assist::complete(evaluator, code, cursor)
        })
        .unwrap_or_default()
    }

    fn inspect(&mut self, code: &str, cursor: usize) -> Option<Bundle> {
        let word = code[..cursor]
            .rsplit(char::is_whitespace)
            .next()?
            .to_owned()
            + code[cursor..].split(char::is_whitespace).next()?;
        match MAGICS.iter().find(|(name, ..)| *name == word) {
            Some((name, arguments, job)) => Some(vec![(
                "text/plain".into(),
                format!("{name} {arguments}\n{job}"),
            )]),
            None => self
                .analyse(code, cursor, move |evaluator, code| {
                    crate::assist::inspect(evaluator, code, cursor)
                })
                .flatten(),
        }
    }

    fn is_complete(&self, code: &str) -> Completeness {
        let code = &cell::normalise(code);
        match refuse_excess(code)
            .ok()
            .map(|()| cell::split(code, &self.variables).pop())
        {
            None => Completeness::Invalid,
            Some(Some(Part::Rust(range))) => syntax::completeness(&code[range]),
            // A cell magic goes on until an empty line.
            Some(Some(Part::Magic(range)))
                if code[range.start..].starts_with("%%") && !code.ends_with("\n\n") =>
            {
                Completeness::Incomplete
            }
            _ => Completeness::Complete,
        }
    }
}

fn refuse_excess(code: &str) -> Result<(), Exception> {
    let problem = match code.len() {
        ..=MAX_CELL if !syntax::is_too_deep(code) => return Ok(()),
        ..=MAX_CELL => "brackets may nest at most 200 deep",
        _ => "a cell may be at most 1 MiB; keep data in a file, and read it with load or load_csv",
    };
    Err(Exception::new("UsageError", problem))
}

impl Session {
    fn evaluate(
        &mut self,
        work: impl FnOnce(&mut Evaluator) -> Result<(), Exception> + Send + 'static,
    ) -> Result<(), Exception> {
        let (result, variables) = self
            .remote
            .call(|evaluator| (work(evaluator), evaluator.variables()))?;
        self.variables = variables;
        result
    }

    fn rust(&mut self, cell: &str, count: u64, code: Code) -> Result<(), Exception> {
        let cell = Cell {
            text: cell.into(),
            count,
        };
        self.evaluate(move |evaluator| evaluator.run(&Rc::new(cell), code))
    }

    fn magic(&mut self, cell: &str, count: u64, range: Range<usize>) -> Result<(), Exception> {
        let usage = |message| Exception::new("UsageError", message);
        let code = match magics::parse(cell, range).map_err(usage)? {
            Magic::GpuInfo => {
                let report = crate::diagnosis::report(Some(self.links.relay.usage()));
                return self.show(report.to_string(), report.html());
            }
            Magic::List => {
                let mut table = Table::new(&["magic", "arguments", "job"]);
                MAGICS
                    .iter()
                    .for_each(|&(name, arguments, job)| table.row([name, arguments, job]));
                return self.show(table.text(), table.html());
            }
            Magic::Who => magics::who(&self.variables),
            Magic::Timeit { options, body } => {
                magics::timeit(&Mapped::part(cell, body), &options, &self.variables)
            }
            Magic::Cuda(body) => magics::cuda(
                &cell[body.clone()],
                cell[..body.start].matches('\n').count() + 1,
            )
            .map_err(usage)?,
            Magic::Profile(body) => magics::profile(Mapped::part(cell, body)),
        };
        self.rust(cell, count, code)
    }

    fn show(&self, text: String, html: String) -> Result<(), Exception> {
        self.links.outputs.display(
            vec![
                ("text/plain".into(), text.trim_end().into()),
                ("text/html".into(), html),
            ],
            false,
        );
        Ok(())
    }

    /// Unlike evcxr's, this shows output as it comes and can be interrupted.
    fn shell(&self, command: &str) -> Result<(), Exception> {
        let Links {
            relay,
            interrupts,
            user_path,
            ..
        } = &self.links;
        let run = || {
            let mut shell = Command::new("/bin/sh");
            shell
                .arg("-c")
                .arg(command)
                .env("PATH", user_path)
                .stdin(Stdio::null());
            os::start_in_new_group(&mut shell);
            let mut shell = shell
                .stdout(relay.pipe(Stream::Stdout).try_clone()?)
                .stderr(relay.pipe(Stream::Stderr).try_clone()?)
                .spawn()?;
            interrupts.wait_for(&mut shell)
        };
        let status = run();
        relay.flush();
        match status {
            _ if interrupts.is_requested() => Err(evaluator::interrupted()),
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(Exception::new(
                "ShellError",
                format!("the command failed ({status})"),
            )),
            Err(error) => Err(Exception::new("ShellError", error.to_string())),
        }
    }

    /// Asks the analyser about the Rust in a cell. All else is blanked out, which keeps positions.
    fn analyse<T: Send + 'static>(
        &self,
        code: &str,
        cursor: usize,
        ask: impl FnOnce(&mut Evaluator, &str) -> T + Send + 'static,
    ) -> Option<T> {
        refuse_excess(code).ok()?;
        self.links.interrupts.clear();
        let mut rust = code.replace('\r', " ");
        for part in cell::split(&rust, &self.variables) {
            let blank = match part {
                Part::Rust(_) => continue,
                Part::Command(range)
                    if (range.start..=range.end).contains(&cursor)
                        && range.start == 0
                        && !code[..cursor].contains(' ') =>
                {
                    continue;
                }
                Part::Magic(range) => match magics::parse(code, range.clone()) {
                    Ok(Magic::Timeit { body, .. } | Magic::Profile(body)) => {
                        range.start..body.start
                    }
                    _ => range,
                },
                Part::Shell(range) => range.start - 1..range.end,
                Part::Command(range) => range,
            };
            if (blank.start + 1..blank.end).contains(&cursor) {
                return None;
            }
            rust.replace_range(blank.clone(), &" ".repeat(blank.len()));
        }
        self.remote
            .call(move |evaluator| ask(evaluator, &rust))
            .ok()
    }
}
