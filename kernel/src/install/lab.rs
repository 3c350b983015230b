//! `cuprite lab`: from nothing to JupyterLab on the sample notebooks.

use super::toolchain::programs;
use super::{Home, Place, carried, output, python, wheels};
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn lab(arguments: &[OsString]) -> Result<()> {
    let (user_home, _) = Place::default().folders()?;
    // A shared installation is complete, and may be read-only.
    let shared = Home::of_this_program()
        .filter(|home| home.0.canonicalize().ok() != user_home.0.canonicalize().ok());
    if shared.is_none() {
        super::install(&Place::default(), false)?;
    }
    let report = crate::diagnosis::report(None);
    if report.driver().is_none() || report.nvrtc().is_some() {
        eprintln!(
            "{}{}",
            report.summary(),
            if report.findings.is_empty() {
                ""
            } else {
                " `cuprite gpuinfo` says more."
            }
        );
    } else if let Err(error) = wheels::fetch_for(&user_home, &report) {
        eprintln!("Arrays will run on the CPU: {error:#}");
    }

    let mut jupyter = Command::new(jupyterlab(&user_home)?);
    if let Some(home) = shared {
        let others = std::env::var_os("JUPYTER_PATH").unwrap_or_default();
        jupyter.env(
            "JUPYTER_PATH",
            std::env::join_paths(
                [home.0.with_file_name("jupyter")]
                    .into_iter()
                    .chain(std::env::split_paths(&others)),
            )?,
        );
    }
    let notebooks = offer_notebooks(jupyter.get_program().as_ref())?;
    let names_folder = |argument: &OsString| {
        Path::new(argument).exists()
            || ["notebook-dir", "root_dir"]
                .iter()
                .any(|name| argument.to_string_lossy().contains(name))
    };
    if !arguments.iter().any(names_folder) {
        jupyter.arg("--notebook-dir").arg(notebooks);
    }
    Err(jupyter.args(arguments).exec()).context("cannot start JupyterLab")
}

/// The user's JupyterLab, or else a private one.
fn jupyterlab(home: &Home) -> Result<PathBuf> {
    let folder = home.0.join("jupyterlab");
    let private = folder.join("bin/jupyter-lab");
    if let Some(found) = programs("jupyter-lab")
        .chain([private.clone()])
        .find(|program| output(Command::new(program).arg("--version")).is_some())
    {
        return Ok(found);
    }
    eprintln!(
        "JupyterLab was not found. Installing a private one in {}",
        folder.display()
    );
    super::run(
        python::pip_in(&folder)?.arg("jupyterlab>=4,<5"),
        "installing JupyterLab",
    )?;
    Ok(private)
}

/// Copies the notebooks that the user does not have. None is ever overwritten.
fn offer_notebooks(jupyterlab: &Path) -> Result<PathBuf> {
    let folder = std::env::home_dir()
        .context("there is no home folder")?
        .join("cuprite-notebooks");
    let mut copied = Vec::new();
    for (name, bytes) in carried::files("notebooks")
        .filter(|(name, _)| folder.join(name).symlink_metadata().is_err())
    {
        super::replace(&folder.join(name), bytes, 0o666)?;
        copied.push(folder.join(name));
    }
    // Jupyter hides the saved charts of a notebook that it has not signed.
    if !copied.is_empty() {
        output(Command::new(jupyterlab.with_file_name("jupyter-trust")).args(copied));
    }
    eprintln!("The sample notebooks are in {}", folder.display());
    Ok(folder)
}
