//! `cuprite lab`: from nothing to JupyterLab on the sample notebooks.

use super::home::{self, Home};
use super::python::Python;
use super::runtime::Runtime;
use super::search::programs;
use super::toolchain::Toolchain;
use super::{Place, commands, cuda, samples};
use crate::os;
use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const JUPYTERLAB: &str = "jupyterlab>=4,<5";

pub fn lab(arguments: &[OsString]) -> Result<()> {
    let (user_home, kernelspec) = Place::default().folders()?;
    let shared = Home::shared();
    let found = find_jupyterlab(&user_home);

    // Whatever would stop it is found before anything slow is done.
    if os::is_root() && !is_root_allowed(arguments, found.as_deref()) {
        let advice = "Jupyter does not run as root unless you add --allow-root to this command. \
                      It will still ask for its token, and listen on this machine only.";
        let runtime = Toolchain::for_kernel().map(|toolchain| Runtime::installed(&toolchain));
        ensure!(found.is_some() && matches!(runtime, Ok(Some(_))), advice);
        eprintln!("{advice}");
    }
    if found.is_none() {
        Python::find()?;
    }

    if shared.is_none() {
        os::with_public_umask(|| super::install_kernel(&user_home, &kernelspec))?;
    }
    prepare_cuda(&user_home);
    let program = found.map_or_else(|| install_jupyterlab(&user_home), Ok)?;
    let notebooks = samples::copy(&program)?;
    let mut jupyterlab = Command::new(program);
    if let Some(home) = shared {
        jupyterlab.env("JUPYTER_PATH", jupyter_path(&home)?);
    }
    if !arguments.iter().any(chooses_folder) {
        jupyterlab.arg("--notebook-dir").arg(notebooks);
        if !arguments.iter().any(chooses_page) {
            jupyterlab.arg(format!("--LabApp.default_url=/lab/tree/{}", samples::FIRST));
        }
    }
    Err(os::exec(jupyterlab.args(arguments))).context("cannot start JupyterLab")
}

/// Whether the arguments or Jupyter's settings allow it, or no server is to be started.
fn is_root_allowed(arguments: &[OsString], jupyterlab: Option<&Path>) -> bool {
    const WORDS: [&str; 7] = [
        "--allow-root",
        "allow_root",
        "--help",
        "--version",
        "--generate-config",
        "--show-config",
        "--config",
    ];
    let says_so = |text: &str| WORDS.iter().any(|word| text.contains(word));
    let settings = |program| commands::output(Command::new(program).arg("--show-config-json"));
    let mut texts = arguments.iter().map(|argument| argument.to_string_lossy());
    texts.any(|text| says_so(&text))
        || jupyterlab
            .and_then(settings)
            .is_some_and(|json| json.contains("\"allow_root\": true"))
}

/// Fetches NVIDIA's libraries if there is a card without them. Otherwise it provides the compiler,
/// and says what will be used.
fn prepare_cuda(home: &Home) {
    let report = crate::diagnosis::report(None);
    let is_alone = |path: &String| Path::new(path).starts_with(cuda::compiler_folder(home));
    let lacks_libraries = report.nvrtc().is_none_or(|nvrtc| is_alone(&nvrtc.path));
    if cuda::has_usable_card(&report) && lacks_libraries {
        if let Err(error) = cuda::fetch(home, &report) {
            eprintln!("Note: {error:#}. {}", report.summary());
        }
        return;
    }
    cuda::provide_compiler(home, &Home::current());
    if report.findings.is_empty() {
        eprintln!("{}", report.summary());
    } else {
        let command = home::command(true).unwrap_or_else(|| "cuprite".into());
        eprintln!("{} `{command} gpuinfo` says more.", report.summary());
    }
}

/// The one beside the wheels, or the user's, or the private one.
fn find_jupyterlab(home: &Home) -> Option<PathBuf> {
    let works =
        |program: &PathBuf| commands::output(Command::new(program).arg("--version")).is_some();
    let beside = Home::current().environment().map(program_in);
    let all = beside.into_iter().chain(programs("jupyter-lab"));
    all.chain([program_in(&home.jupyterlab())]).find(works)
}

fn install_jupyterlab(home: &Home) -> Result<PathBuf> {
    let folder = home.jupyterlab();
    eprintln!(
        "JupyterLab was not found. Installing a private one in {}",
        folder.display()
    );
    let mut pip = Python::find()?.make_environment(&folder)?.pip("install");
    commands::run(pip.arg(JUPYTERLAB), "installing JupyterLab")?;
    Ok(program_in(&folder))
}

fn program_in(environment: &Path) -> PathBuf {
    environment.join("bin/jupyter-lab")
}

/// `JUPYTER_PATH`, with the folder that has an installation's kernelspec first.
fn jupyter_path(home: &Home) -> Result<OsString> {
    let others = std::env::var_os("JUPYTER_PATH").unwrap_or_default();
    let mut folders = vec![home.jupyter_data()];
    folders.extend(std::env::split_paths(&others));
    Ok(std::env::join_paths(folders)?)
}

/// Whether one of JupyterLab's arguments says where it should open.
fn chooses_folder(argument: &OsString) -> bool {
    let text = argument.to_string_lossy();
    Path::new(argument).exists() || text.contains("notebook-dir") || text.contains("root_dir")
}

fn chooses_page(argument: &OsString) -> bool {
    argument.to_string_lossy().contains("default_url")
}
