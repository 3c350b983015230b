//! `cuprite lab`: from nothing to JupyterLab on the sample notebooks.

use super::home::Home;
use super::toolchain::programs;
use super::{Place, carried, commands, files, python, wheels};
use crate::os;
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn lab(arguments: &[OsString]) -> Result<()> {
    let (user_home, _) = Place::default().folders()?;
    // A shared installation is complete, and may be read-only.
    let shared = Home::of_this_program().filter(|home| !is_same(home.path(), user_home.path()));
    if shared.is_none() {
        super::install(&Place::default(), false)?;
    }
    prepare_cuda(&user_home);

    let program = find_or_install_jupyterlab(&user_home)?;
    let notebooks = copy_sample_notebooks(&program)?;
    let mut jupyterlab = Command::new(program);
    if let Some(home) = shared {
        jupyterlab.env("JUPYTER_PATH", jupyter_path(&home)?);
    }
    if !arguments.iter().any(chooses_folder) {
        jupyterlab.arg("--notebook-dir").arg(notebooks);
    }
    Err(os::exec(jupyterlab.args(arguments))).context("cannot start JupyterLab")
}

fn is_same(folder: &Path, other: &Path) -> bool {
    folder.canonicalize().ok() == other.canonicalize().ok()
}

/// Fetches NVIDIA's libraries if there is a driver without them, or else says what will be used.
fn prepare_cuda(home: &Home) {
    let report = crate::diagnosis::report(None);
    if report.driver().is_some() && report.nvrtc().is_none() {
        if let Err(error) = wheels::fetch(home, &report) {
            eprintln!("Arrays will run on the CPU: {error:#}");
        }
    } else if report.findings.is_empty() {
        eprintln!("{}", report.summary());
    } else {
        eprintln!("{} `cuprite gpuinfo` says more.", report.summary());
    }
}

/// The user's JupyterLab, or else a private one.
fn find_or_install_jupyterlab(home: &Home) -> Result<PathBuf> {
    let folder = home.jupyterlab();
    let private = folder.join("bin/jupyter-lab");
    let works =
        |program: &PathBuf| commands::output(Command::new(program).arg("--version")).is_some();
    if let Some(found) = programs("jupyter-lab").chain([private.clone()]).find(works) {
        return Ok(found);
    }
    eprintln!(
        "JupyterLab was not found. Installing a private one in {}",
        folder.display()
    );
    let mut pip = python::pip_in(&folder)?;
    commands::run(pip.arg("jupyterlab>=4,<5"), "installing JupyterLab")?;
    Ok(private)
}

/// Copies the notebooks that the user does not have, and returns their folder.
fn copy_sample_notebooks(jupyterlab: &Path) -> Result<PathBuf> {
    let user_folder = dirs::home_dir().context("there is no home folder")?;
    let folder = user_folder.join("cuprite-notebooks");
    let mut copied = Vec::new();
    for (name, bytes) in carried::files("notebooks") {
        let notebook = folder.join(name);
        if notebook.symlink_metadata().is_err() {
            files::replace(&notebook, bytes, files::DOCUMENT)?;
            copied.push(notebook);
        }
    }
    // Jupyter hides the saved charts of a notebook that it has not signed.
    if !copied.is_empty() {
        commands::output(Command::new(jupyterlab.with_file_name("jupyter-trust")).args(copied));
    }
    eprintln!("The sample notebooks are in {}", folder.display());
    Ok(folder)
}

/// `JUPYTER_PATH`, with the folder that has an installation's kernelspec first.
fn jupyter_path(home: &Home) -> Result<OsString> {
    let others = std::env::var_os("JUPYTER_PATH").unwrap_or_default();
    let mut folders = vec![home.path().with_file_name("jupyter")];
    folders.extend(std::env::split_paths(&others));
    Ok(std::env::join_paths(folders)?)
}

/// Whether one of JupyterLab's arguments says where it should open.
fn chooses_folder(argument: &OsString) -> bool {
    let text = argument.to_string_lossy();
    Path::new(argument).exists() || text.contains("notebook-dir") || text.contains("root_dir")
}
