//! Runs a launch. Workers on all cores take blocks, and each block's warps take turns.

mod access;
mod barrier;
mod block;
mod calls;
mod collective;
mod global;
mod grid;
mod observe;
mod payload;
mod printf;
mod shared;
mod turn;
mod undefined;
mod warp;
mod worker;

use crate::check::Notes;
use crate::program::Program;
use crate::ptx::Lines;
use crate::{Buffer, Error, Launch, Report};
use grid::Grid;
use std::sync::{LazyLock, mpsc};
use std::thread;
use std::time::Duration;
use worker::Worker;

/// A launch shorter than this is not worth starting threads for.
const ALONE: Duration = Duration::from_micros(300);

const WATCH_INTERVAL: Duration = Duration::from_millis(50);

pub fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

pub fn launch(
    program: &Program,
    lines: &Lines,
    mut launch: Launch,
    variables: Vec<Buffer>,
) -> Result<Report, Error> {
    let mut watch = launch.watch.take();
    let parameters = grid::pack_parameters(program, &launch.parameters)?;
    let buffers = std::mem::take(&mut launch.buffers);
    let memory = global::Memory::new(&parameters, variables, buffers)?;
    let grid = &Grid::new(program, lines, &launch, &parameters, memory)?;

    let mut interrupted = false;
    let mut next_watch = WATCH_INTERVAL;
    let mut keep_watch = || {
        let progress = grid.progress();
        if progress.elapsed >= next_watch && !interrupted {
            next_watch = progress.elapsed + WATCH_INTERVAL;
            interrupted = watch
                .as_mut()
                .is_some_and(|watch| watch(progress).is_break());
            if interrupted {
                grid.stop_from(0);
            }
        }
    };
    let notes = thread::scope(|scope| {
        // If `watch` panics, the scope would otherwise wait for an endless kernel.
        let _stop = StopOnPanic(grid);
        let (sender, finished) = mpsc::channel();
        let mut sender = Some(sender);
        let mut worker = Worker::new(grid);
        while worker.work() {
            keep_watch();
            let Some(sender) = sender.take_if(|_| grid.progress().elapsed > ALONE) else {
                continue;
            };
            for _ in 0..grid.unclaimed_blocks().min(cores() as u64 - 1) {
                let sender = sender.clone();
                let help = move || {
                    let _stop = StopOnPanic(grid);
                    let mut worker = Worker::new(grid);
                    while worker.work() {}
                    sender.send(worker.into_notes())
                };
                // Where no thread can be started, this one does all the work.
                drop(thread::Builder::new().spawn_scoped(scope, help));
            }
        }
        drop(sender);
        let mut notes = vec![worker.into_notes()];
        loop {
            match finished.recv_timeout(WATCH_INTERVAL) {
                Ok(more) => notes.push(more),
                Err(mpsc::RecvTimeoutError::Timeout) => keep_watch(),
                Err(mpsc::RecvTimeoutError::Disconnected) => return notes,
            }
        }
    });
    Ok(Report {
        interrupted,
        ..Notes::report(notes, program, lines)
    })
}

struct StopOnPanic<'a, 'g>(&'a Grid<'g>);

impl Drop for StopOnPanic<'_, '_> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.stop_from(0);
        }
    }
}
