//! Fetches NVIDIA's own wheels for the driver and card into Cuprite's folder.

use super::{Home, python};
use anyhow::{Result, bail};
use cuprite_doctor::discovery::MINIMUM_CUDA;
use cuprite_doctor::{Report, Version};

pub fn fetch(home: &Home) -> Result<()> {
    fetch_for(home, &crate::diagnosis::report(None))
}

pub fn fetch_for(home: &Home, report: &Report) -> Result<()> {
    let (Some(ceiling), Some(device)) = (
        report.driver().and_then(|driver| driver.cuda_ceiling),
        report.devices.first(),
    ) else {
        let fault = report
            .findings
            .first()
            .map(|finding| format!(" {} Fix: {}", finding.message, finding.fix));
        bail!(
            "CUDA's libraries must match a working driver and card, so none were fetched.{}",
            fault.unwrap_or_default()
        );
    };
    let Some((major, requirements)) = requirements(ceiling, device.compute_capability) else {
        bail!(
            "no CUDA from {MINIMUM_CUDA} on supports {} (compute capability {})",
            device.name,
            device.compute_capability
        );
    };
    eprintln!(
        "Fetching NVIDIA's CUDA {major} libraries for {}: about 1.5 GB, under NVIDIA's licence.",
        device.name
    );
    let folder = home.0.join("cuda");
    std::fs::create_dir_all(&folder)?;
    // The old libraries stay until the new ones are whole.
    let staging = tempfile::tempdir_in(&folder)?;
    let (fresh, target) = (
        staging.path().join("wheels"),
        folder.join(format!("cu{major}")),
    );
    let mut pip = python::pip_in(&staging.path().join("python"))?;
    super::run(
        pip.args(["--only-binary=:all:", "--target"])
            .arg(&fresh)
            .args(requirements)
            .env("TMPDIR", staging.path()),
        "fetching CUDA's libraries",
    )?;
    if target.exists() {
        std::fs::rename(&target, staging.path().join("old"))?;
    }
    std::fs::rename(fresh, &target)?;
    eprintln!("CUDA's libraries are in {}", target.display());
    Ok(())
}

/// CUDA's major version and pip's requirements.
fn requirements(ceiling: Version, card: Version) -> Option<(u32, Vec<String>)> {
    // CUDA 13 dropped the cards below 7.5, although its drivers still run them.
    let version = match (ceiling.major, card) {
        _ if card.major < 5 => return None,
        (12, _) => ceiling,
        (13.., card) if card < Version::new(7, 5) => Version::new(12, 9),
        (13, _) => ceiling,
        (14.., _) => Version::new(13, 99),
        _ => return None,
    };
    let (major, next_minor) = (version.major, version.minor + 1);
    let suffix = if major == 12 { "-cu12" } else { "" };
    // An NVRTC no later than the driver can also serve a card that is newer than it, by PTX.
    let versions = [
        ("cuda-nvrtc", format!(">={major},<{major}.{next_minor}")),
        ("cublas", format!("=={major}.*")),
        ("cufft", format!("=={}.*", major - 1)),
        ("cusolver", format!("=={}.*", major - 1)),
    ];
    Some((
        major,
        versions
            .iter()
            .map(|(name, versions)| format!("nvidia-{name}{suffix}{versions}"))
            .collect(),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wheels_follow_the_driver_and_the_card() {
        let nvrtc = |ceiling, card| {
            requirements(Version::parse(ceiling)?, Version::parse(card)?)
                .map(|(_, list)| list[0].clone())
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
