//! The `:` commands. Those about variables and the compiler are answered here, and evcxr has the rest.

use super::evcxr::Dependencies;
use super::notebook::{Notebook, Settings};
use super::{Evaluator, Failed};
use crate::protocol::{Bundle, Exception};
use anyhow::anyhow;
use cuprite_doctor::text::{Table, escape};

const OPT_LEVELS: [&str; 6] = ["0", "1", "2", "3", "s", "z"];

impl Evaluator {
    pub fn command(&mut self, line: &str) -> Result<(), Exception> {
        let line = line.trim();
        let (name, argument) = line.split_once(' ').unwrap_or((line, ""));
        let answer = self
            .prepare()
            .and_then(|()| self.answer(name, argument.trim()));
        let shown = answer.map_err(|failed| failed.into_exception("CommandError"))?;
        if !shown.is_empty() {
            self.links.outputs.display(shown, true);
        }
        Ok(())
    }

    fn answer(&mut self, name: &str, argument: &str) -> Result<Bundle, Failed> {
        Ok(match name {
            ":clear" => self.clear()?,
            ":restart" => {
                self.restart_worker()?;
                text("The worker was restarted, and all variables are gone.")
            }
            ":vars" => self.variable_table(),
            ":t" | ":type" => self.variable_type(argument)?,
            ":dep" => self.dependency(argument)?,
            ":opt" => self.choose_opt_level(argument)?,
            ":explain" => self.explanation()?,
            ":last_error_json" => {
                text(serde_json::to_string(&self.last_errors).map_err(anyhow::Error::from)?)
            }
            ":preserve_vars_on_panic" => text("Variables are always kept after a panic."),
            ":toolchain" if !argument.is_empty() => {
                let message = "cells use the compiler that built the runtime; to change it, install Cuprite from source with the other one on PATH";
                return Err(Exception::new("UsageError", message).into());
            }
            ":cache"
            | ":sccache"
            | ":linker"
            | ":codegen_backend"
            | ":time_passes"
            | ":allow_static_linking" => text(format!(
                "{name} has no effect: Cuprite runs the compiler itself."
            )),
            _ => {
                let shown = self
                    .evcxr
                    .command(format!("{name} {argument}").trim_end())?;
                self.follow(name, argument)?;
                shown
            }
        })
    }

    /// Takes over a setting that evcxr has accepted.
    fn follow(&mut self, name: &str, argument: &str) -> Result<(), Failed> {
        let settings = &mut self.notebook.settings;
        match (name, argument.split_once('=')) {
            (":fmt", _) => {
                settings.format = (!["", "{:?}"].contains(&argument)).then(|| argument.into())
            }
            (":efmt", _) if !argument.is_empty() => settings.error_format = Some(argument.into()),
            (":types", _) => settings.shows_types ^= true,
            (":timing", _) => self.shows_timing ^= true,
            (":build_env", Some((variable, value))) => self.compiler.set_variable(variable, value),
            (":env", _) => self.compiler.dismiss_spares(),
            (":load_config", _) => self.add_dependency("")?,
            _ => {}
        }
        Ok(())
    }

    fn clear(&mut self) -> Result<Bundle, Failed> {
        self.notebook = Notebook::default();
        self.links.relay.forget_usage();
        self.listings.clear();
        self.shows_timing = false;
        // A change to the crates makes the analyser read them all again.
        if self.compiler.dependencies.has_any {
            self.compiler.dependencies = Dependencies::none(&self.setup);
            self.evcxr.clear(&self.setup)?;
        } else {
            self.evcxr.restart_worker()?;
        }
        Ok(Bundle::new())
    }

    fn variable_table(&self) -> Bundle {
        let mut table = Table::new(&["Variable", "Type"]);
        let mut lines = String::new();
        for (name, shown) in self.variables() {
            lines += &format!("{name}: {shown}\n");
            table.row([name, shown]);
        }
        vec![
            ("text/plain".into(), lines),
            ("text/html".into(), table.html()),
        ]
    }

    fn variable_type(&self, name: &str) -> Result<Bundle, Failed> {
        let Some(shown) = self.variables().remove(name) else {
            let reason = match self.notebook.fate_of(name) {
                Some(fate) => fate,
                None if name.is_empty() => "give a variable's name, as in `:t x`".into(),
                None => format!("there is no variable `{name}`"),
            };
            return Err(anyhow!(reason).into());
        };
        let line = format!("{name}: {shown}");
        Ok(vec![
            ("text/plain".into(), line.clone()),
            ("text/html".into(), escape(&line)),
        ])
    }

    fn dependency(&mut self, argument: &str) -> Result<Bundle, Failed> {
        if argument.split(['=', ' ']).next() == Some("cuprite") {
            return Ok(text("The runtime is built in."));
        }
        let had_crates = self.compiler.dependencies.has_any;
        self.interruptibly(|this| this.add_dependency(&format!(":dep {argument}")))?;
        if !had_crates && self.compiler.dependencies.has_any {
            let note = "Each cell links its own copy of an added crate, so that crate's statics start again in every cell.";
            self.links.outputs.note(note);
        }
        Ok(Bundle::new())
    }

    /// Runs a `:dep` line if one is given, and builds all the crates that have been added.
    pub(super) fn add_dependency(&mut self, line: &str) -> Result<(), Failed> {
        self.compiler.dependencies = self.evcxr.build_dependencies(line)?;
        self.public_paths.retain(|_, public| public.is_some());
        Ok(())
    }

    fn choose_opt_level(&mut self, argument: &str) -> Result<Bundle, Failed> {
        let Settings { opt_level, .. } = &mut self.notebook.settings;
        *opt_level = match argument {
            "auto" => None,
            "" if opt_level.as_deref() == Some("0") => None,
            "" => Some("0".into()),
            level if OPT_LEVELS.contains(&level) => Some(level.into()),
            _ => {
                return Err(
                    anyhow!("the level is one of {} and auto", OPT_LEVELS.join(", ")).into(),
                );
            }
        };
        Ok(text(format!(
            "Optimization: {}",
            opt_level.as_deref().unwrap_or("auto")
        )))
    }

    fn explanation(&self) -> Result<Bundle, Failed> {
        let codes = self
            .last_errors
            .iter()
            .filter_map(|error| error.code.as_ref());
        let mut explanations: Vec<&str> = codes
            .filter_map(|code| code.explanation.as_deref())
            .collect();
        explanations.dedup();
        if explanations.is_empty() {
            return Err(anyhow!("there is no compile error with an explanation").into());
        }
        Ok(text(explanations.concat()))
    }
}

fn text(content: impl Into<String>) -> Bundle {
    vec![("text/plain".into(), content.into())]
}
