//! Says which driver suits a card, if any does.

use super::finding::Severity::Error;
use super::finding::{Finding, finding};
use crate::facts::{DeviceInfo, Machine};
use crate::version::Version;

/// CUDA 12 supports no card before this one.
const MAXWELL: Version = Version::new(5, 0);
/// CUDA 13, and every driver after 580, supports no card before this one.
const TURING: Version = Version::new(7, 5);
/// NVIDIA's PCI device numbers rise with the generations. These are the first of those two.
const FIRST_MAXWELL_DEVICE: u32 = 0x1340;
const FIRST_TURING_DEVICE: u32 = 0x1e00;

/// What is known of the card: by a driver that lists it, or else by the PCI bus.
pub struct Card<'a> {
    pub machine: &'a Machine,
    pub device: Option<&'a DeviceInfo>,
}

impl Card<'_> {
    /// The finding for a card that no driver and no CUDA can make work.
    pub fn too_old(&self) -> Option<Finding> {
        if !self.is_before(MAXWELL, FIRST_MAXWELL_DEVICE) {
            return None;
        }
        let message = format!(
            "{} is too old: Cuprite needs CUDA 12, which starts at compute capability {MAXWELL}.",
            self.name()
        );
        let fix = "None: no other driver helps this card. Everything works on the CPU.";
        Some(finding("unsupported-arch", Error, message, fix))
    }

    pub fn how_to_install_driver(&self) -> String {
        let (driver, on_ubuntu) = if self.is_before(TURING, FIRST_TURING_DEVICE) {
            let driver = "NVIDIA's driver 580 and no later, since it is the last for this card,";
            (driver, "sudo apt install nvidia-driver-580")
        } else {
            ("NVIDIA's current driver", "sudo ubuntu-drivers install")
        };
        let how = if self.machine.windows {
            "from nvidia.com/drivers and restart Windows".into()
        } else if self.machine.wsl {
            "in Windows, not in Linux, then run `wsl --shutdown`".into()
        } else if self.machine.container {
            "on the host, not in this container, and reboot the host".into()
        } else {
            format!("from your distribution (Ubuntu: `{on_ubuntu}`) and reboot")
        };
        format!("Install {driver} {how}. A CUDA toolkit is not needed.")
    }

    pub fn name(&self) -> String {
        match (self.device, self.machine.pci_device) {
            (
                Some(DeviceInfo {
                    name,
                    compute_capability,
                    ..
                }),
                _,
            ) => {
                format!("{name} (compute capability {compute_capability})")
            }
            (None, Some(number)) => format!("The NVIDIA card (PCI device 10de:{number:04x})"),
            (None, None) => "The card".into(),
        }
    }

    fn is_before(&self, capability: Version, first_device: u32) -> bool {
        match self.device {
            Some(device) => device.compute_capability < capability,
            None => self
                .machine
                .pci_device
                .is_some_and(|number| number < first_device),
        }
    }
}
