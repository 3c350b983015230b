//! Installs and removes Cuprite: the program, the built runtime, the kernelspec and NVIDIA's libraries.

mod carried;
mod lab;
mod python;
mod runtime;
mod toolchain;
mod view;
mod wheels;

pub use lab::lab;
pub use runtime::Runtime;
pub use toolchain::{Toolchain, search_path};

use anyhow::{Context, Result};
use cuprite_doctor::folders;
use std::fs;
use std::os::unix::fs::PermissionsExt;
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

/// An installation's own folder.
pub struct Home(PathBuf);

impl Place {
    /// The installation's folder, and its kernelspec's.
    fn folders(&self) -> Result<(Home, PathBuf)> {
        let prefix = if self.sys_prefix {
            Some(python::prefix()?)
        } else {
            self.prefix.clone()
        };
        let data = prefix.as_ref().map_or_else(
            || Ok(folders::user_data()),
            |prefix| std::path::absolute(prefix.join("share")),
        )?;
        let chosen = std::env::var_os("JUPYTER_DATA_DIR")
            .filter(|folder| prefix.is_none() && !folder.is_empty());
        Ok((
            Home(data.join("cuprite")),
            chosen
                .map_or_else(|| data.join("jupyter"), PathBuf::from)
                .join("kernels/cuprite"),
        ))
    }
}

impl Home {
    /// The installation that the running program is part of.
    pub fn of_this_program() -> Option<Self> {
        let home = Self(std::env::current_exe().ok()?.parent()?.parent()?.into());
        home.record().is_file().then_some(home)
    }

    /// That, or else the user's.
    fn current() -> Self {
        Self::of_this_program().unwrap_or_else(|| Self(folders::user_data().join("cuprite")))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The file that names the toolchain used at install.
    fn record(&self) -> PathBuf {
        self.0.join("toolchain.json")
    }
}

pub fn install(place: &Place, cuda: bool) -> Result<()> {
    let (home, spec) = place.folders()?;
    // A shared installation must be readable by all, whatever the installer's own mask.
    // SAFETY: this only sets a number.
    let mask = unsafe { libc::umask(0o022) };
    let installed = install_kernel(&home, &spec)
        .and_then(|()| if cuda { wheels::fetch(&home) } else { Ok(()) });
    // SAFETY: as above.
    unsafe { libc::umask(mask) };
    if let (Some(_), Ok(()), Ok(toolchain)) = (&place.prefix, &installed, Toolchain::for_kernel()) {
        let is_closed = |folder: &&Path| {
            folder
                .metadata()
                .is_ok_and(|about| about.permissions().mode() & 0o011 == 0)
        };
        if let Some(closed) = toolchain.sysroot.ancestors().find(is_closed) {
            eprintln!(
                "Note: cells need the Rust in {}, and other users cannot enter {}. To share this installation, \
                 install it with a Rust that they can read.",
                toolchain.sysroot.display(),
                closed.display()
            );
        }
    }
    installed
}

fn install_kernel(home: &Home, spec: &Path) -> Result<()> {
    let program = home.0.join("bin/cuprite");
    fs::create_dir_all(home.0.join("bin"))
        .with_context(|| format!("cannot create {}", home.0.display()))?;
    let toolchain = Toolchain::for_install()?;
    Runtime::install(&toolchain, &home.0.join("runtime"))?;
    replace(
        &home.record(),
        &serde_json::to_vec_pretty(&toolchain)?,
        0o644,
    )?;
    replace(&program, &fs::read(std::env::current_exe()?)?, 0o755)?;

    for (name, bytes) in carried::files("kernelspec") {
        if name != "kernel.json" {
            replace(&spec.join(name), bytes, 0o644)?;
            continue;
        }
        let mut json: serde_json::Value = serde_json::from_slice(bytes)?;
        json["argv"][0] = program
            .to_str()
            .context("Jupyter needs an installation path that is valid UTF-8")?
            .into();
        replace(&spec.join(name), &serde_json::to_vec_pretty(&json)?, 0o644)?;
    }
    eprintln!(
        "The kernel \"Rust (GPU)\" is installed in {}",
        spec.display()
    );
    Ok(())
}

/// Writes a file whole, unless it already has these bytes. A program that is running from it is unharmed.
fn replace(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    let write = || {
        let folder = path.parent().context("the path has no folder")?;
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new()
            .permissions(PermissionsExt::from_mode(mode))
            .tempfile_in(folder)?;
        std::io::Write::write_all(&mut file, bytes)?;
        file.persist(path)?;
        anyhow::Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Removes only what Cuprite made. Notebooks stay.
pub fn uninstall(place: &Place) -> Result<()> {
    let (home, spec) = place.folders()?;
    let mut parts: Vec<PathBuf> = [
        "bin/cuprite",
        "toolchain.json",
        "runtime",
        "cuda",
        "jupyterlab",
    ]
    .map(|part| home.0.join(part))
    .into();
    parts.push(spec);
    if !place.sys_prefix && place.prefix.is_none() {
        parts.push(folders::cache());
    }
    parts.retain(|part| part.symlink_metadata().is_ok());
    for part in &parts {
        if part.is_dir() {
            fs::remove_dir_all(part)
        } else {
            fs::remove_file(part)
        }
        .with_context(|| format!("cannot remove {}", part.display()))?;
        eprintln!("Removed {}", part.display());
    }
    // These stay if anything else is in them.
    let _ = fs::remove_dir(home.0.join("bin")).and_then(|()| fs::remove_dir(&home.0));
    if parts.is_empty() {
        eprintln!("Nothing is installed in {}", home.0.display());
    }
    Ok(())
}

/// Runs a command whose output the user sees.
fn run(command: &mut std::process::Command, doing: &str) -> Result<()> {
    let status = command
        .status()
        .with_context(|| format!("{doing}: cannot run {}", command.get_program().display()))?;
    anyhow::ensure!(status.success(), "{doing} failed ({status})");
    Ok(())
}

/// A command's output, if it succeeds.
fn output(command: &mut std::process::Command) -> Option<String> {
    let output = command
        .stdin(std::process::Stdio::null())
        .output()
        .ok()
        .filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
