//! Starts a program ahead of its use, so that no cell waits for it to load its libraries.

use crate::evaluator::Interrupts;
use crate::os;
use anyhow::{Context, Result};
use std::io::Write;
use std::process::{Child, Command, Output, Stdio};

/// A program that reads its job from standard input.
pub struct Tool {
    command: Command,
    /// One that is waiting for it.
    spare: Option<Child>,
}

impl Tool {
    pub fn new(mut command: Command) -> Self {
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        os::start_in_new_group(&mut command);
        Self {
            command,
            spare: None,
        }
    }

    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.command.env(name, value);
        self.dismiss_spare();
    }

    /// The spare has the folder and the environment of the time when it started.
    pub fn dismiss_spare(&mut self) {
        if let Some(mut spare) = self.spare.take() {
            let _ = spare.kill();
            let _ = spare.wait();
        }
    }

    pub fn run(&mut self, job: &[u8], interrupts: &Interrupts) -> Result<Output> {
        self.spare
            .take_if(|spare| !matches!(spare.try_wait(), Ok(None)));
        let started = self.spare.take().map_or_else(|| self.command.spawn(), Ok);
        let program = self.command.get_program().display();
        let mut running = started.with_context(|| format!("cannot run {program}"))?;
        interrupts.set_compiler(Some(running.id()));
        // If it has ended already, its status says why.
        let _ = running.stdin.take().map(|mut input| input.write_all(job));
        self.spare = self.command.spawn().ok();
        let output = running.wait_with_output();
        interrupts.set_compiler(None);
        Ok(output?)
    }
}

impl Drop for Tool {
    fn drop(&mut self) {
        self.dismiss_spare();
    }
}
