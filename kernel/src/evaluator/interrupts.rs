//! Delivers an interrupt to whatever the cell is doing: compiling, running or a shell command.

use super::workspace::Workspace;
use crate::{lock, os};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// How long running code may ignore an interrupt before its process is killed.
pub const PATIENCE: Duration = Duration::from_secs(3);

pub struct Interrupts {
    workspace: Arc<Workspace>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    is_in_cell: bool,
    requested: Option<Instant>,
    /// The process group that is running the cell's code.
    running: Option<u32>,
    /// The process group that is compiling it.
    compiler: Option<u32>,
    worker: Option<u32>,
    killed: bool,
}

impl Interrupts {
    pub fn new(workspace: Arc<Workspace>) -> Self {
        Self {
            workspace,
            state: Mutex::default(),
        }
    }

    pub fn request(&self) {
        let mut state = lock(&self.state);
        state.requested.get_or_insert_with(Instant::now);
        if state.is_in_cell {
            self.workspace.set_interrupted(true);
            state.compiler.into_iter().for_each(os::kill_group);
            if let Some(group) = state.running {
                os::interrupt_group(group);
            }
        }
    }

    pub fn is_requested(&self) -> bool {
        lock(&self.state).requested.is_some()
    }

    /// Forgets an interrupt that came while no cell was running.
    pub fn clear(&self) {
        let mut state = lock(&self.state);
        (state.requested, state.killed) = (None, false);
    }

    /// Marks a cell's own work. The kernel's housekeeping is never interrupted.
    pub fn set_in_cell(&self, is_in_cell: bool) {
        let mut state = lock(&self.state);
        state.is_in_cell = is_in_cell;
        self.workspace
            .set_interrupted(is_in_cell && state.requested.is_some());
    }

    /// Notes the compiler's process group while it runs. An interrupt of a cell kills that.
    pub fn set_compiler(&self, group: Option<u32>) {
        let mut state = lock(&self.state);
        state.compiler = group;
        if state.is_in_cell && state.requested.is_some() {
            group.into_iter().for_each(os::kill_group);
        }
    }

    /// Notes that a process is about to run the cell's code. Returns false if it should not.
    pub fn start_running(&self, group: u32) -> bool {
        let mut state = lock(&self.state);
        state.running = Some(group).filter(|_| !(state.is_in_cell && state.requested.is_some()));
        state.running.is_some()
    }

    pub fn stop_running(&self) {
        lock(&self.state).running = None;
    }

    /// Waits for a shell command that leads its own process group. An interrupt kills the group.
    pub fn wait_for(
        &self,
        shell: &mut std::process::Child,
    ) -> std::io::Result<std::process::ExitStatus> {
        loop {
            if let Some(status) = shell.try_wait()? {
                return Ok(status);
            }
            match lock(&self.state).requested {
                Some(since) if since.elapsed() > PATIENCE => os::kill_group(shell.id()),
                Some(_) => os::interrupt_group(shell.id()),
                None => {}
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Called often, to kill code that ignores an interrupt.
    pub fn enforce(&self) {
        let mut state = lock(&self.state);
        if let (Some(group), true) = (
            state.running,
            state.is_in_cell
                && state
                    .requested
                    .is_some_and(|since| since.elapsed() > PATIENCE),
        ) {
            os::kill_group(group);
            (state.running, state.killed) = (None, true);
        }
    }

    pub fn had_to_kill(&self) -> bool {
        lock(&self.state).killed
    }

    pub fn set_worker(&self, worker: u32) {
        lock(&self.state).worker = Some(worker);
    }

    /// Kills the worker and all that it started, and any compiler.
    pub fn kill_worker(&self) {
        let mut state = lock(&self.state);
        state
            .worker
            .take()
            .into_iter()
            .chain(state.running.take())
            .chain(state.compiler.take())
            .for_each(os::kill_group);
    }
}
