//! Installs and removes Cuprite: the program, the runtime, the kernelspec and NVIDIA's libraries.

mod carried;
mod commands;
mod files;
mod home;
mod lab;
mod python;
mod runtime;
mod sources;
mod toolchain;
mod view;
mod wheels;

pub use home::Home;
pub use lab::lab;
pub use runtime::Runtime;
pub use toolchain::{Toolchain, search_path};

use crate::os;
use anyhow::{Context, Result};
use cuprite_doctor::folders;
use std::fs;
use std::path::{Path, PathBuf};

/// Where to install.
#[derive(clap::Args, Default)]
#[group(multiple = false)]
pub struct Place {
    /// For this user (the default)
    #[arg(long)]
    user: bool,
    /// In the current Python environment
    #[arg(long)]
    sys_prefix: bool,
    /// Under DIR/share, for all who can read it
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
}

impl Place {
    fn is_for_user(&self) -> bool {
        !self.sys_prefix && self.prefix.is_none()
    }

    /// The installation's folder, and its kernelspec's.
    fn folders(&self) -> Result<(Home, PathBuf)> {
        let data = match &self.prefix {
            Some(prefix) => std::path::absolute(prefix.join("share"))?,
            None if self.sys_prefix => python::prefix()?.join("share"),
            None => folders::user_data(),
        };
        let jupyter = match std::env::var_os("JUPYTER_DATA_DIR") {
            Some(chosen) if self.is_for_user() && !chosen.is_empty() => PathBuf::from(chosen),
            _ => data.join("jupyter"),
        };
        Ok((Home::under(&data), jupyter.join("kernels/cuprite")))
    }
}

pub fn install(place: &Place, with_cuda: bool) -> Result<()> {
    let (home, kernelspec) = place.folders()?;
    os::with_public_umask(|| {
        install_kernel(&home, &kernelspec)?;
        if with_cuda {
            wheels::fetch(&home, &crate::diagnosis::report(None))?;
        }
        anyhow::Ok(())
    })?;
    if place.prefix.is_some() {
        warn_if_rust_is_private();
    }
    Ok(())
}

fn install_kernel(home: &Home, kernelspec: &Path) -> Result<()> {
    fs::create_dir_all(home.path())
        .with_context(|| format!("cannot create {}", home.path().display()))?;
    let toolchain = Toolchain::for_install()?;
    Runtime::install(&toolchain, &home.runtimes())?;
    let record = serde_json::to_vec_pretty(&toolchain)?;
    files::replace(&home.toolchain_record(), &record, files::DATA)?;
    let program = fs::read(std::env::current_exe()?)?;
    files::replace(&home.program(), &program, files::PROGRAM)?;

    for (name, bytes) in carried::files("kernelspec") {
        let bytes = match name {
            "kernel.json" => &kernel_json(bytes, &home.program())?,
            _ => bytes,
        };
        files::replace(&kernelspec.join(name), bytes, files::DATA)?;
    }
    let place = kernelspec.display();
    eprintln!("The kernel \"Rust (GPU)\" is installed in {place}");
    Ok(())
}

/// The kernelspec, with the installed program's path in it.
fn kernel_json(template: &[u8], program: &Path) -> Result<Vec<u8>> {
    let program = program
        .to_str()
        .context("Jupyter needs an installation path that is valid UTF-8")?;
    let mut json: serde_json::Value = serde_json::from_slice(template)?;
    json["argv"][0] = program.into();
    Ok(serde_json::to_vec_pretty(&json)?)
}

fn warn_if_rust_is_private() {
    let Ok(Toolchain { sysroot, .. }) = Toolchain::for_kernel() else {
        return;
    };
    if let Some(private) = sysroot.ancestors().find(|folder| os::is_private(folder)) {
        eprintln!(
            "Note: cells need the Rust in {}, and other users cannot enter {}. \
             To share this installation, install it with a Rust that they can read.",
            sysroot.display(),
            private.display()
        );
    }
}

/// Removes only what Cuprite made. Notebooks stay.
pub fn uninstall(place: &Place) -> Result<()> {
    let (home, kernelspec) = place.folders()?;
    let mut parts = vec![
        home.program(),
        home.toolchain_record(),
        home.runtimes(),
        home.cuda(),
        home.jupyterlab(),
        kernelspec,
    ];
    if place.is_for_user() {
        parts.push(folders::cache());
    }
    parts.retain(|part| part.symlink_metadata().is_ok());
    for part in &parts {
        files::remove(part)?;
        eprintln!("Removed {}", part.display());
    }
    // These stay if anything else is in them.
    let _ = fs::remove_dir(home.path().join("bin"));
    let _ = fs::remove_dir(home.path());
    if parts.is_empty() {
        eprintln!("Nothing is installed in {}", home.path().display());
    }
    Ok(())
}
