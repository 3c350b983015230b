//! Fetches NVIDIA's own wheels into Cuprite's folder: the compiler always, and the maths libraries
//! for a driver and card.

use super::commands;
use super::home::{self, Home};
use super::python::Python;
use anyhow::{Result, bail};
use cuprite_doctor::discovery::MINIMUM_CUDA;
use cuprite_doctor::discovery::nvrtc::Compiler;
use cuprite_doctor::{Report, Version, folders};
use std::fs;
use std::path::PathBuf;

/// The CUDA for a machine with no card. Its NVRTC also serves most cards that may be added later.
const WITHOUT_CARD: Version = Version::new(12, 9);

/// Fetches all that the card can use, or with no card, what the simulator needs.
pub fn fetch(home: &Home, report: &Report) -> Result<()> {
    let cuda = match cuda_for_card(report) {
        Ok(cuda) => cuda,
        Err(reason) => {
            eprintln!("CUDA's maths libraries are left out: {reason}");
            return fetch_compiler(home, WITHOUT_CARD, &[]);
        }
    };
    eprintln!(
        "Fetching NVIDIA's CUDA {} libraries for {}: about 1.5 GB, under NVIDIA's licence.",
        cuda.major, report.devices[0].name
    );
    let requirements = [compiler(cuda), maths(cuda.major).into()].concat();
    fetch_into(home, &format!("cu{}", cuda.major), &requirements)
}

/// Fetches NVRTC and its headers into `home`, unless the kernel of `serving` would find them.
/// Cuprite works without, so a failure is only reported.
pub fn provide_compiler(home: &Home, serving: &Home) {
    if has_fetched(home) || has_fetched(serving) || Compiler::is_on_machine() {
        return;
    }
    let for_card = cuda_for_card(&crate::diagnosis::report(None));
    let cuda = for_card.unwrap_or(WITHOUT_CARD);
    // With no network, pip's usual five retries of each wheel would hold up every start.
    if let Err(error) = fetch_compiler(home, cuda, &["--retries=1".into()]) {
        let command = home::command(true).unwrap_or_else(|| "cuprite".into());
        eprintln!(
            "Note: {error:#}. `%%cuda` cells need it, and `{command} install --cuda` tries again."
        );
    }
}

/// Each fetch has the compiler in it, and a folder with a hidden name is an unfinished one.
fn has_fetched(home: &Home) -> bool {
    let mut entries = fs::read_dir(home.cuda()).into_iter().flatten().flatten();
    entries.any(|entry| !entry.file_name().to_string_lossy().starts_with('.'))
}

/// Where NVRTC is when it was fetched with no maths libraries.
pub fn compiler_folder(home: &Home) -> PathBuf {
    home.cuda().join(folders::COMPILER)
}

fn fetch_compiler(home: &Home, cuda: Version, options: &[String]) -> Result<()> {
    eprintln!(
        "Fetching NVIDIA's CUDA compiler and headers for `%%cuda` cells: about 200 MB, under \
         NVIDIA's licence."
    );
    fetch_into(
        home,
        folders::COMPILER,
        &[options, &compiler(cuda)].concat(),
    )
}

/// The folder's old contents stay until the new ones are whole.
fn fetch_into(home: &Home, folder: &str, pip_arguments: &[String]) -> Result<()> {
    fs::create_dir_all(home.cuda())?;
    let staging = tempfile::tempdir_in(home.cuda())?;
    let fetched = staging.path().join("wheels");
    let environment = Python::find()?.make_environment(&staging.path().join("python"))?;
    let mut pip = environment.pip("install");
    pip.args(["--only-binary=:all:", "--target"])
        .arg(&fetched)
        .args(pip_arguments)
        .env("TMPDIR", staging.path());
    commands::run(&mut pip, "fetching CUDA")?;

    let target = home.cuda().join(folder);
    if target.exists() {
        fs::rename(&target, staging.path().join("old"))?;
    }
    fs::rename(fetched, &target)?;
    eprintln!("CUDA is in {}", target.display());
    Ok(())
}

pub fn has_usable_card(report: &Report) -> bool {
    cuda_for_card(report).is_ok()
}

/// The CUDA to fetch for the first card.
fn cuda_for_card(report: &Report) -> Result<Version> {
    let ceiling = report.driver().and_then(|driver| driver.cuda_ceiling);
    let (Some(ceiling), Some(device)) = (ceiling, report.devices.first()) else {
        let fault = match report.findings.first() {
            Some(finding) => format!(" {} Fix: {}", finding.message, finding.fix),
            None => String::new(),
        };
        bail!("they must match a working driver and card.{fault}");
    };
    let Some(cuda) = newest_cuda(ceiling, device.compute_capability) else {
        bail!(
            "no CUDA from {MINIMUM_CUDA} on supports {} (compute capability {})",
            device.name,
            device.compute_capability
        );
    };
    Ok(cuda)
}

/// The newest CUDA that Cuprite can use with a driver's ceiling and a card's compute capability.
fn newest_cuda(ceiling: Version, card: Version) -> Option<Version> {
    match ceiling.major {
        // CUDA 12 dropped the cards below 5.0.
        _ if card.major < 5 => None,
        ..12 => None,
        12 => Some(ceiling),
        // CUDA 13 dropped the cards below 7.5, although its drivers still run them.
        _ if card < Version::new(7, 5) => Some(Version::new(12, 9)),
        13 => Some(ceiling),
        _ => Some(Version::new(13, 99)),
    }
}

/// pip's requirements for NVRTC, no later than that CUDA's, and for the headers that kernels include.
///
/// An NVRTC no later than the driver can also serve a card that is newer than it, by PTX.
pub fn compiler(cuda: Version) -> Vec<String> {
    let (major, next_minor) = (cuda.major, cuda.minor + 1);
    // This package has the headers under `crt`.
    let crt = if major == 12 { "nvcc" } else { "crt" };
    let parts = ["nvrtc", "runtime", crt];
    let suffix = suffix(major);
    let requirement = |part| format!("nvidia-cuda-{part}{suffix}>={major},<{major}.{next_minor}");
    let mut all = Vec::from(parts.map(requirement));
    // NVRTC cannot compile the CUB of CUDA 12.4, and the last CCCL of CUDA 12 serves all of it.
    all.push(match major {
        12 => "nvidia-cuda-cccl-cu12==12.*".into(),
        _ => requirement("cccl"),
    });
    all.push(format!("nvidia-curand{suffix}==10.*"));
    all
}

/// pip's requirements for the maths libraries of a major version of CUDA.
pub fn maths(major: u32) -> [String; 3] {
    let suffix = suffix(major);
    [
        format!("nvidia-cublas{suffix}=={major}.*"),
        // These two are numbered one behind CUDA.
        format!("nvidia-cufft{suffix}=={}.*", major - 1),
        format!("nvidia-cusolver{suffix}=={}.*", major - 1),
    ]
}

fn suffix(major: u32) -> &'static str {
    if major == 12 { "-cu12" } else { "" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wheels_follow_the_driver_and_the_card() {
        let nvrtc = |ceiling, card| {
            let cuda = newest_cuda(Version::parse(ceiling)?, Version::parse(card)?)?;
            Some(compiler(cuda)[0].clone())
        };
        assert_eq!(nvrtc("13.0", "9.0").unwrap(), "nvidia-cuda-nvrtc>=13,<13.1");
        assert_eq!(
            nvrtc("13.0", "6.1").unwrap(),
            "nvidia-cuda-nvrtc-cu12>=12,<12.10"
        );
        assert_eq!(
            nvrtc("12.4", "8.6").unwrap(),
            "nvidia-cuda-nvrtc-cu12>=12,<12.5"
        );
        assert_eq!((nvrtc("11.8", "8.6"), nvrtc("12.0", "3.5")), (None, None));
    }
}
