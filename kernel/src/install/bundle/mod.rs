//! `cuprite bundle`: writes the wheels with which pip installs Cuprite on a machine with no Rust.

mod dependencies;
mod glibc;
mod licences;
mod wheel;

use super::home::{Home, WHEEL_HOME, WHEEL_PROGRAM};
use super::python::Python;
use super::runtime::{Runtime, SHARED_LIBRARY};
use super::toolchain::Toolchain;
use super::{device, files};
use crate::os;
use anyhow::{Context, Result, ensure};
use dependencies::Extra;
use std::fs;
use std::path::{Path, PathBuf};
use wheel::{Content, Wheel};

/// There are several so that each wheel stays within an index's limit.
pub const PACKAGES: [&str; 4] = [
    "cuprite-kernel",
    "cuprite-runtime",
    "cuprite-rustc",
    "cuprite-llvm",
];
/// pip cannot write the program's path into the kernelspec. Jupyter fills in this one.
pub const KERNELSPEC_TO_ENVIRONMENT: &str = "{resource_dir}/../../../..";

#[derive(clap::Args)]
pub struct Bundle {
    /// Where to write the wheels
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Also fetch NVIDIA's maths libraries for this extra, about 1.5 GB
    #[arg(long = "with", value_name = "EXTRA")]
    extras: Vec<Extra>,
    /// Fetch JupyterLab for these versions of Python
    #[arg(
        long,
        value_name = "VERSIONS",
        value_delimiter = ',',
        default_value = "3.9,3.10,3.11,3.12,3.13,3.14",
        value_parser = dependencies::python_version
    )]
    python: Vec<String>,
    /// Write only Cuprite's own wheels, and fetch nothing with pip
    #[arg(long, conflicts_with_all = ["extras", "python"])]
    no_deps: bool,
}

pub fn bundle(options: &Bundle) -> Result<()> {
    let folder = &options.folder;
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let python = (!options.no_deps).then(Python::find).transpose()?;
    let toolchain = match Home::of_this_program() {
        Some(_) => Toolchain::for_kernel()?,
        None => Toolchain::for_install()?,
    };

    let version = version()?;
    let mut kernel = kernel_wheel(&version)?;
    let [rustc, llvm] = compiler_wheels(&toolchain, &mut kernel)?;
    let built = Runtime::for_kernel(&toolchain, &os::stderr_file()?)?;
    let mut runtime = runtime_wheel(&built, &mut kernel)?;
    let crates = match fs::read(Home::current().licences()) {
        Ok(text) => text,
        Err(_) => licences::of_crates(&toolchain)?.into_bytes(),
    };
    for wheel in [&mut kernel, &mut runtime] {
        add_crate_licences(wheel, &crates);
        add_rust_licences(wheel, &toolchain)?;
    }
    let copy = Path::new(WHEEL_HOME).join(licences::THIRD_PARTY);
    kernel.add_data(&copy, Content::Bytes(crates));

    let mut written = Vec::new();
    let mut glibc = glibc::OLDEST;
    for wheel in [kernel, runtime, rustc, llvm] {
        let needed = wheel.glibc()?;
        glibc = glibc.max(needed);
        written.push(wheel.write(folder, &version, needed)?);
    }
    remove_earlier_wheels(folder, &written)?;
    if let Some(python) = python {
        dependencies::fetch(&python, options, glibc)?;
    }
    let folder = cuprite_doctor::text::shell_word(&folder.to_string_lossy());
    let offline = if options.no_deps { "" } else { " --no-index" };
    eprintln!(
        "On Linux with glibc {glibc} or later, install them with:\n  \
         pip install{offline} --find-links {folder} 'cuprite-kernel[lab]'"
    );
    Ok(())
}

/// The time makes a later bundle an upgrade, and keeps the wheels of two bundles apart.
fn version() -> Result<String> {
    let time = match std::env::var("SOURCE_DATE_EPOCH") {
        Ok(seconds) => jiff::Timestamp::from_second(seconds.parse().context("SOURCE_DATE_EPOCH")?)?,
        Err(_) => jiff::Timestamp::now(),
    };
    let stamp = time.strftime("%Y%m%d%H%M%S");
    Ok(format!("{}.post{stamp}", env!("CARGO_PKG_VERSION")))
}

fn kernel_wheel(version: &str) -> Result<Wheel> {
    let [name, parts @ ..] = PACKAGES;
    let mut wheel = Wheel::new(name, env!("CARGO_PKG_DESCRIPTION"));
    for part in parts {
        wheel.add_field("Requires-Dist", &format!("{part}=={version}"));
    }
    dependencies::declare(&mut wheel);

    wheel.add_script("cuprite", Content::File(std::env::current_exe()?));
    // Notebooks call `$CUPRITE_HOME/bin/cuprite`, where an installation from source has it.
    let forward = format!("#!/bin/sh\nexec \"${{0%/*}}/../../../{WHEEL_PROGRAM}\" \"$@\"\n");
    wheel.add_data(
        &Path::new(WHEEL_HOME).join(WHEEL_PROGRAM),
        Content::Bytes(forward.into()),
    );
    let program = Path::new(KERNELSPEC_TO_ENVIRONMENT).join(WHEEL_PROGRAM);
    for (name, bytes) in super::kernelspec_files(&program)? {
        let path = Path::new("share/jupyter/kernels/cuprite").join(name);
        wheel.add_data(&path, Content::Bytes(bytes));
    }
    Ok(wheel)
}

/// The shared library and those for a GPU go with the program, whose wheel has room for them.
fn runtime_wheel(runtime: &Runtime, kernel: &mut Wheel) -> Result<Wheel> {
    let [_, name, ..] = PACKAGES;
    let mut wheel = Wheel::new(name, "What Cuprite's cells are compiled against");
    let key = runtime.path().file_name().unwrap_or_default();
    let installed = Path::new(WHEEL_HOME).join("runtime").join(key);
    for file in runtime.files()? {
        let content = Content::File(runtime.path().join(&file));
        let owner = match file.starts_with(device::FOLDER) || file.ends_with(SHARED_LIBRARY) {
            true => &mut *kernel,
            false => &mut wheel,
        };
        owner.add_data(&installed.join(file), content);
    }
    Ok(wheel)
}

/// The standard library goes with the program, whose wheel has room for it.
fn compiler_wheels(toolchain: &Toolchain, kernel: &mut Wheel) -> Result<[Wheel; 2]> {
    let [.., rustc, llvm] = PACKAGES;
    let mut rustc = Wheel::new(
        rustc,
        "The Rust compiler and cargo that Cuprite's cells use",
    );
    let mut llvm = Wheel::new(llvm, "The LLVM and linker that Cuprite's cells use");
    let sysroot = &toolchain.sysroot;
    let files = toolchain.files();
    let is_named = |file: &Path, start| {
        let name = file.file_name().unwrap_or_default();
        name.to_string_lossy().starts_with(start)
    };
    for part in ["librustc_driver", "libLLVM", "rust-lld"] {
        ensure!(
            files.iter().any(|file| is_named(file, part)),
            "the Rust in {} does not hold its own {part}, so it cannot move to another machine; \
             use a Rust from rustup",
            sysroot.display()
        );
    }
    for file in files.iter().chain(&licences::of_rust(toolchain)?) {
        let starts = ["libLLVM", "rust-lld", "ld.lld"];
        let wheel = if starts.into_iter().any(|start| is_named(file, start)) {
            &mut llvm
        } else if sysroot.join(file).starts_with(toolchain.shared_libraries()) {
            &mut *kernel
        } else {
            &mut rustc
        };
        let installed = Path::new(WHEEL_HOME).join("rust").join(file);
        wheel.add_data(&installed, Content::File(sysroot.join(file)));
    }
    add_rust_licences(&mut rustc, toolchain)?;
    add_rust_licences(&mut llvm, toolchain)?;
    Ok([rustc, llvm])
}

fn add_crate_licences(wheel: &mut Wheel, others: &[u8]) {
    wheel.add_licence(
        licences::THIRD_PARTY.as_ref(),
        Content::Bytes(others.into()),
    );
    for (name, text) in licences::OWN {
        wheel.add_licence(name.as_ref(), Content::Bytes(text.into()));
    }
}

fn add_rust_licences(wheel: &mut Wheel, toolchain: &Toolchain) -> Result<()> {
    for file in licences::of_rust(toolchain)? {
        let content = Content::File(toolchain.sysroot.join(&file));
        wheel.add_licence(file.strip_prefix(licences::RUST_DOCS)?, content);
    }
    Ok(())
}

fn remove_earlier_wheels(folder: &Path, written: &[PathBuf]) -> Result<()> {
    let starts = PACKAGES.map(|name| name.replace('-', "_") + "-");
    let is_ours =
        |name: &str| name.ends_with(".whl") && starts.iter().any(|start| name.starts_with(start));
    for wheel in files::named(folder, is_ours) {
        if !written.contains(&wheel) {
            files::remove(&wheel)?;
        }
    }
    Ok(())
}
