//! Names the wheels of NVIDIA and Jupyter that Cuprite's depend on, and fetches them.

use super::wheel::Wheel;
use super::{Bundle, glibc};
use crate::install::lab::JUPYTERLAB;
use crate::install::python::Python;
use crate::install::{commands, cuda};
use anyhow::Result;
use cuprite_doctor::Version;

/// The last CUDA 12. Its NVRTC serves every driver and card that Cuprite supports.
const CUDA_12: Version = Version::new(12, 9);
const CUDA_13: Version = Version::new(13, 99);
/// NVIDIA's and Jupyter's current wheels need this one.
const THEIR_GLIBC: Version = Version::new(2, 28);
const OLDEST_PYTHON: Version = Version::new(3, 9);

/// What JupyterLab needs only on some versions of Python. When pip fetches for another version,
/// it still decides such conditions by its own.
const CONDITIONAL: [&str; 5] = [
    "exceptiongroup",
    "importlib-metadata",
    "overrides",
    "tomli",
    "typing-extensions",
];

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Extra {
    Cuda12,
    Cuda13,
}

impl Extra {
    fn requirements(self) -> Vec<String> {
        match self {
            Self::Cuda12 => cuda::maths(12).into(),
            Self::Cuda13 => [cuda::compiler(CUDA_13), cuda::maths(13).into()].concat(),
        }
    }
}

/// Adds the requirements and the extras to the kernel's wheel.
pub fn declare(wheel: &mut Wheel) {
    wheel.add_field("Requires-Python", &format!(">={OLDEST_PYTHON}"));
    for requirement in cuda::compiler(CUDA_12) {
        wheel.add_field("Requires-Dist", &requirement);
    }
    let extras = [
        ("lab", vec![JUPYTERLAB.into()]),
        ("cuda12", Extra::Cuda12.requirements()),
        ("cuda13", Extra::Cuda13.requirements()),
    ];
    for (name, requirements) in extras {
        wheel.add_field("Provides-Extra", name);
        for requirement in requirements {
            let conditional = format!("{requirement}; extra == \"{name}\"");
            wheel.add_field("Requires-Dist", &conditional);
        }
    }
}

pub fn fetch(python: &Python, options: &Bundle, glibc: Version) -> Result<()> {
    let staging = tempfile::tempdir_in(&options.folder)?;
    let environment = python.make_environment(&staging.path().join("python"))?;
    let download = |what: &str, version: &str, requirements: &[String]| {
        eprintln!("Fetching {what}");
        let mut pip = environment.pip("download");
        pip.args([
            "--quiet",
            "--only-binary=:all:",
            "--python-version",
            version,
        ]);
        for platform in glibc::platforms(glibc.max(THEIR_GLIBC)) {
            pip.args(["--platform", &platform]);
        }
        pip.arg("--dest").arg(&options.folder).args(requirements);
        pip.env("TMPDIR", std::path::absolute(staging.path())?);
        commands::run(&mut pip, &format!("fetching {what}"))
    };

    let mut nvidia = cuda::compiler(CUDA_12);
    nvidia.extend(options.extras.iter().flat_map(|extra| extra.requirements()));
    download("NVIDIA's wheels", &OLDEST_PYTHON.to_string(), &nvidia)?;
    let mut jupyter = Vec::from(CONDITIONAL.map(String::from));
    jupyter.push(JUPYTERLAB.into());
    for version in &options.python {
        download(
            &format!("JupyterLab for Python {version}"),
            version,
            &jupyter,
        )?;
    }
    Ok(())
}

/// Checks one of `--python`'s values.
pub fn python_version(text: &str) -> Result<String, String> {
    match Version::parse(text) {
        Some(version) if version.major == 3 && version >= OLDEST_PYTHON => Ok(version.to_string()),
        _ => Err(format!(
            "give a version from {OLDEST_PYTHON} on, such as 3.12"
        )),
    }
}
