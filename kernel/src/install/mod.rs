//! Installs and removes Cuprite: the program, the runtime, the kernelspec and NVIDIA's libraries.

mod bundle;
mod carried;
mod commands;
mod cuda;
pub mod device;
mod files;
mod home;
mod lab;
mod python;
mod runtime;
mod samples;
mod search;
mod sources;
mod toolchain;
mod view;

pub use bundle::{Bundle, bundle};
pub use home::{Home, command};
pub use lab::lab;
pub use runtime::Runtime;
pub use search::search_path;
pub use toolchain::Toolchain;
pub use view::LIBRARY_CRATES;

use crate::os;
use anyhow::{Context, Result};
use cuprite_doctor::folders;
use python::Python;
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
    if with_cuda {
        Python::find()?;
    }
    // The doctor's advice to a user of a shared installation must leave that user on it.
    let is_place_chosen = place.user || !place.is_for_user();
    let is_cuda_alone = with_cuda && !is_place_chosen && Home::shared().is_some();
    os::with_public_umask(|| {
        if !is_cuda_alone {
            install_kernel(&home, &kernelspec)?;
        }
        if with_cuda {
            cuda::fetch(&home, &crate::diagnosis::report(None))?;
        } else {
            cuda::provide_compiler(&home, &home);
        }
        anyhow::Ok(())
    })?;
    if place.prefix.is_some() {
        warn_if_rust_is_private();
    }
    Ok(())
}

/// Wheels have brought all but a kernelspec outside their environment.
fn install_kernel(home: &Home, kernelspec: &Path) -> Result<()> {
    let running = Home::current();
    if running.environment().is_some() {
        return register(&running, kernelspec);
    }
    fs::create_dir_all(home.path())
        .with_context(|| format!("cannot create {}", home.path().display()))?;
    let toolchain = Toolchain::for_install()?;
    Runtime::install(&toolchain, &home.runtimes())?;
    let record = serde_json::to_vec_pretty(&toolchain)?;
    files::replace(&home.toolchain_record(), &record, files::DATA)?;
    let program = fs::read(std::env::current_exe()?)?;
    files::replace(&home.program(), &program, files::PROGRAM)?;
    register(home, kernelspec)
}

/// Writes the kernelspec of an installation.
fn register(home: &Home, kernelspec: &Path) -> Result<()> {
    let is_registered = home.environment().is_some() && belongs_to_pip(kernelspec);
    if !is_registered {
        for (name, bytes) in kernelspec_files(&home.program())? {
            files::replace(&kernelspec.join(name), &bytes, files::DATA)?;
        }
    }
    let place = kernelspec.display();
    eprintln!("The kernel \"Rust (GPU)\" is installed in {place}");
    Ok(())
}

fn belongs_to_pip(kernelspec: &Path) -> bool {
    let json = fs::read_to_string(kernelspec.join("kernel.json"));
    json.is_ok_and(|json| json.contains(bundle::KERNELSPEC_TO_ENVIRONMENT))
}

/// The files of a kernelspec that starts this program.
fn kernelspec_files(program: &Path) -> Result<Vec<(&'static str, Vec<u8>)>> {
    let with_program = |(name, bytes): (&'static str, &[u8])| match name {
        "kernel.json" => Ok((name, kernel_json(bytes, program)?)),
        _ => Ok((name, bytes.into())),
    };
    carried::files("kernelspec").map(with_program).collect()
}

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
    ];
    if !belongs_to_pip(&kernelspec) {
        parts.push(kernelspec);
    }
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
    if Home::current().environment().is_some() {
        let packages = bundle::PACKAGES.join(" ");
        eprintln!("This program came from wheels. `pip uninstall {packages}` removes them.");
    }
    Ok(())
}
