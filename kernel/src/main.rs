//! The `cuprite` program: a Jupyter kernel for GPU array computing in Rust, and its installer.

mod assist;
mod diagnosis;
mod evaluator;
mod hints;
mod install;
mod magics;
mod os;
mod protocol;
mod session;
mod snippet;

use anyhow::Result;
use clap::{Parser, Subcommand};
use install::Place;
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(Parser)]
#[command(
    name = "cuprite",
    version,
    about = "A Jupyter kernel for GPU array computing in Rust"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Install what is missing, and open JupyterLab on the sample notebooks
    Lab {
        /// Passed on to JupyterLab
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Build the array runtime, and register the kernel "Rust (GPU)"
    Install {
        #[command(flatten)]
        place: Place,
        /// Also fetch NVIDIA's libraries for this driver and card, or with no card, its compiler
        #[arg(long)]
        cuda: bool,
    },
    /// Write the wheels with which pip installs Cuprite, with no Rust and no network
    Bundle(install::Bundle),
    /// Remove what install added
    Uninstall {
        #[command(flatten)]
        place: Place,
    },
    /// Report on the GPU and CUDA, with the fix for each fault. Exits with 0 if the GPU works
    Gpuinfo {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Run the kernel. Jupyter does this
    Kernel {
        connection_file: PathBuf,
        /// `jupyter run` and `jupyter console` pass on their own arguments
        #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
        ignored: Vec<OsString>,
    },
    #[command(hide = true, name = cuprite_doctor::PROBE_ARGUMENT)]
    Probe {
        #[arg(long = cuprite_doctor::TRIAL_OPTION)]
        is_trial: bool,
    },
}

fn main() -> ExitCode {
    evaluator::shim::run_if_called_as_tool()
        .unwrap_or_else(|| run(Arguments::parse().command))
        .unwrap_or_else(|error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        })
}

fn run(command: Command) -> Result<ExitCode> {
    let environment = os::Environment::at_start();
    if let Some(home) = install::Home::of_this_program() {
        environment.set(cuprite_doctor::folders::HOME_VARIABLE, home.path());
    }
    let is_typed = !matches!(command, Command::Kernel { .. });
    if !matches!(command, Command::Probe { .. })
        && let Some(text) = install::command(is_typed)
    {
        environment.set(cuprite_doctor::folders::COMMAND_VARIABLE, text);
    }
    match command {
        Command::Lab { arguments } => install::lab(&arguments)?,
        Command::Install { place, cuda } => install::install(&place, cuda)?,
        Command::Bundle(options) => install::bundle(&options)?,
        Command::Uninstall { place } => install::uninstall(&place)?,
        Command::Gpuinfo { json } => return Ok(gpuinfo(json)),
        Command::Kernel {
            connection_file, ..
        } => session::run(&connection_file, &environment)?,
        Command::Probe { is_trial: true } => cuprite_doctor::run_trial(),
        Command::Probe { is_trial: false } => cuprite_doctor::run_probe(),
    }
    Ok(ExitCode::SUCCESS)
}

fn gpuinfo(as_json: bool) -> ExitCode {
    let report = diagnosis::report(None);
    let text = if as_json {
        serde_json::to_string_pretty(&report).expect("a report is plain data")
    } else {
        report.to_string()
    };
    // A closed pipe, as with `| head`, is no error.
    let _ = writeln!(std::io::stdout(), "{text}");
    if report.cuda_available {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

/// Locks a mutex, also after a panic on another thread.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
