//! Judges NVRTC and the maths libraries.

use super::card::Card;
use super::finding::Severity::{self, Error, Warning};
use super::finding::{Finding, INSTALL_CUDA, finding};
use crate::facts::{CompilerFile, Facts};
use crate::version::{MINIMUM_CUDA, Version};

pub fn nvrtc(facts: &Facts) -> Vec<Finding> {
    let ceiling = facts.driver().and_then(|driver| driver.cuda_ceiling);
    let (Some(ceiling), Some(device)) = (ceiling, facts.devices.first()) else {
        return Vec::new();
    };
    let machine = &facts.machine;
    if let Some(hopeless) = (Card {
        machine,
        device: Some(device),
    })
    .too_old()
    {
        return vec![hopeless];
    }
    let card = device.compute_capability;
    let mut all = Vec::new();
    match facts.nvrtc() {
        Some(chosen) => {
            for file in facts.compilers.iter().filter(|file| file.lacks_builtins) {
                all.push(unusable(file, ceiling, card, Warning));
            }
            if !chosen.architectures.contains(&card.arch()) {
                all.push(older_than_card(chosen, card));
            }
        }
        None if facts.compilers.is_empty() && facts.unfinished.is_none() => {
            let message = "The driver works, but NVRTC, the compiler that Cuprite's kernels need, \
                           is in no toolkit, pip wheel or conda environment.";
            all.push(finding("no-nvrtc", Error, message, INSTALL_CUDA));
        }
        None => {
            for file in &facts.compilers {
                if file.target(ceiling, card).is_none() {
                    all.push(unusable(file, ceiling, card, Error));
                }
            }
        }
    }
    all
}

fn older_than_card(file: &CompilerFile, card: Version) -> Finding {
    let version = file.version.unwrap_or_default();
    let message = format!(
        "The card (compute capability {card}) is newer than NVRTC {version}. \
         Cuprite compiles to PTX for the driver to finish."
    );
    finding("unsupported-arch", Warning, message, INSTALL_CUDA)
}

fn unusable(file: &CompilerFile, ceiling: Version, card: Version, severity: Severity) -> Finding {
    let path = &file.path;
    let version = file.version.unwrap_or_default();
    if let Some(error) = &file.error {
        let message = format!("NVRTC at {path} does not load: {error}.");
        return finding("no-nvrtc", severity, message, INSTALL_CUDA);
    }
    if file.lacks_builtins {
        let message = format!(
            "NVRTC at {path} loads, but compiling fails with error 7: its companion \
             nvrtc-builtins {version} is neither beside it nor on the library path."
        );
        let fix = format!(
            "Put the companion in NVRTC's folder, from where Cuprite preloads it. \
             Or: {INSTALL_CUDA}"
        );
        return finding("nvrtc-builtins", severity, message, fix);
    }
    if version < MINIMUM_CUDA {
        let message = format!(
            "NVRTC at {path} is version {version}, and Cuprite needs {MINIMUM_CUDA} or later."
        );
        return finding("no-nvrtc", severity, message, INSTALL_CUDA);
    }
    let oldest = Version::from_arch(file.architectures.iter().copied().min().unwrap_or(0));
    if card < oldest {
        let message = format!(
            "The card has compute capability {card}, and NVRTC {version} at {path} starts at \
             {oldest}, whatever CUDA version the driver advertises."
        );
        let fix = "Run `cuprite install --cuda`, which fetches CUDA 12 libraries for this card, \
                   then restart the kernel. Keep to driver 580 and no later.";
        return finding("unsupported-arch", severity, message, fix);
    }
    let message =
        format!("The driver supports CUDA up to {ceiling}, and NVRTC at {path} is {version}.");
    let fix =
        "Run `cuprite install --cuda` for an NVRTC that suits the driver, or upgrade the driver.";
    finding("driver-too-old", severity, message, fix)
}

pub fn cublas(facts: &Facts) -> Option<Finding> {
    let mut absent = facts.libraries.iter().filter(|library| !library.present);
    let cublas = absent.find(|library| library.name == "cuBLAS")?;
    let seen = match &cublas.error {
        Some(error) => format!("does not load ({error})"),
        None => "was not found".into(),
    };
    let message = format!("cuBLAS {seen}, so matrix products use a slower kernel.");
    Some(finding("no-cublas", Warning, message, INSTALL_CUDA))
}
