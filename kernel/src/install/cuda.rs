//! Fetches NVIDIA's own wheels for the driver and card into Cuprite's folder.

use super::commands;
use super::home::Home;
use super::python::Python;
use anyhow::{Result, bail};
use cuprite_doctor::discovery::MINIMUM_CUDA;
use cuprite_doctor::{Report, Version};
use std::fs;

pub fn fetch(home: &Home, report: &Report) -> Result<()> {
    let ceiling = report.driver().and_then(|driver| driver.cuda_ceiling);
    let (Some(ceiling), Some(device)) = (ceiling, report.devices.first()) else {
        let fault = match report.findings.first() {
            Some(finding) => format!(" {} Fix: {}", finding.message, finding.fix),
            None => String::new(),
        };
        bail!(
            "CUDA's libraries must match a working driver and card, so none were fetched.{fault}"
        );
    };
    let Some(cuda) = newest_cuda(ceiling, device.compute_capability) else {
        bail!(
            "no CUDA from {MINIMUM_CUDA} on supports {} (compute capability {})",
            device.name,
            device.compute_capability
        );
    };
    eprintln!(
        "Fetching NVIDIA's CUDA {} libraries for {}: about 1.5 GB, under NVIDIA's licence.",
        cuda.major, device.name
    );
    // The old libraries stay until the new ones are whole.
    fs::create_dir_all(home.cuda())?;
    let staging = tempfile::tempdir_in(home.cuda())?;
    let fetched = staging.path().join("wheels");
    let environment = Python::find()?.make_environment(&staging.path().join("python"))?;
    let mut pip = environment.pip("install");
    pip.args(["--only-binary=:all:", "--target"])
        .arg(&fetched)
        .args(compiler(cuda))
        .args(maths(cuda.major))
        .env("TMPDIR", staging.path());
    commands::run(&mut pip, "fetching CUDA's libraries")?;

    let target = home.cuda().join(format!("cu{}", cuda.major));
    if target.exists() {
        fs::rename(&target, staging.path().join("old"))?;
    }
    fs::rename(fetched, &target)?;
    eprintln!("CUDA's libraries are in {}", target.display());
    Ok(())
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
    let parts = ["nvrtc", "runtime", "cccl", crt];
    let suffix = suffix(major);
    let requirement = |part| format!("nvidia-cuda-{part}{suffix}>={major},<{major}.{next_minor}");
    let mut all = Vec::from(parts.map(requirement));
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
