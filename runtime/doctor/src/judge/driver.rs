//! Judges the driver libraries that were tried.

use super::card::Card;
use super::finding::Severity::{self, Error, Warning};
use super::finding::{Finding, finding};
use super::{no_driver, status};
use crate::discovery::api::status::*;
use crate::facts::{DriverFile, Facts, Machine};
use crate::text::shell_word;
use crate::version::MINIMUM_CUDA;

pub fn findings(facts: &Facts) -> Vec<Finding> {
    let mut all = Vec::new();
    for file in facts.drivers.iter().filter(|file| !file.in_use) {
        let failure = Failure {
            file,
            machine: &facts.machine,
            card: Card {
                machine: &facts.machine,
                device: facts.devices.first(),
            },
            is_worked_round: facts.driver().is_some(),
        };
        all.extend(failure.explain());
    }
    let is_stub = |file: &DriverFile| file.status == Some(STUB_LIBRARY);
    if facts.unfinished.is_none() && facts.drivers.iter().all(is_stub) {
        all.push(no_driver::explain(&facts.machine));
    }
    all
}

/// A driver that does not answer. `seen` is a sentence on how that showed.
pub fn hang(seen: &str, machine: &Machine, severity: Severity) -> Finding {
    let message = format!("{seen} A driver is often left in this state by a suspend.");
    let fix = if machine.windows {
        "Restart Windows."
    } else if machine.wsl {
        "Run `wsl --shutdown` in Windows. If that does not help, restart Windows."
    } else {
        "Close every GPU program and run `sudo rmmod nvidia_uvm && sudo modprobe nvidia_uvm`, \
         or reboot."
    };
    finding("driver-hang", severity, message, fix)
}

/// A driver library that is not in use.
struct Failure<'a> {
    file: &'a DriverFile,
    machine: &'a Machine,
    card: Card<'a>,
    /// Whether another one works.
    is_worked_round: bool,
}

impl Failure<'_> {
    fn explain(&self) -> Option<Finding> {
        let Self { file, machine, .. } = self;
        let is_compat = file.real_path.split('/').any(|part| part == "compat");
        // In a container, NVIDIA's toolkit puts Windows' driver in the usual folder.
        let is_linux_driver_on_wsl =
            machine.wsl && !machine.container && !file.real_path.starts_with("/usr/lib/wsl");
        let seen = format!("{}.", self.seen());
        if let Some(known) = file
            .status
            .and_then(|code| status::explain(code, &seen, self.severity()))
        {
            return Some(known);
        }
        Some(match file.status {
            Some(STUB_LIBRARY) => self.stub(),
            Some(NO_DEVICE | INVALID_DEVICE) if hides_devices(machine) => self.hidden_devices(),
            _ if is_linux_driver_on_wsl => self.hides_wsl(),
            Some(SYSTEM_DRIVER_MISMATCH | COMPAT_NOT_SUPPORTED_ON_DEVICE) if is_compat => {
                self.compat()
            }
            Some(SYSTEM_DRIVER_MISMATCH | COMPAT_NOT_SUPPORTED_ON_DEVICE) => self.mismatch(),
            Some(SUCCESS) if file.cuda_ceiling < Some(MINIMUM_CUDA) => self.too_old(),
            Some(NO_DEVICE) if !self.is_worked_round => self.no_device(),
            Some(UNKNOWN) => hang(&seen, machine, self.severity()),
            _ if self.is_worked_round => return None,
            _ => match &file.error {
                Some(error) => self.damaged(error),
                None => status::unknown(&seen),
            },
        })
    }

    fn stub(&self) -> Finding {
        let path = &self.file.path;
        let is_planted = path.ends_with("/libcuda.so.1") && *path != self.file.real_path;
        let fix = if is_planted {
            format!("Delete the link {path}: a stub can never stand in for the driver.")
        } else {
            self.how_to_take_off_the_path()
        };
        let message = format!(
            "{}. It is the toolkit's stub, which is for linking and runs nothing.",
            self.seen_with_route()
        );
        self.wrong_library("stub-driver", message, fix)
    }

    fn hides_wsl(&self) -> Finding {
        let path = &self.file.real_path;
        let message = format!(
            "This is WSL 2, and {path} comes from a Linux driver package that hides Windows' \
             driver in /usr/lib/wsl."
        );
        let fix = format!(
            "Remove the package that `dpkg -S {}` names. WSL needs only the Windows driver.",
            shell_word(path)
        );
        self.wrong_library("wsl-driver", message, fix)
    }

    fn compat(&self) -> Finding {
        let message = format!(
            "{}. This compatibility library hides the host's driver library and does not match it.",
            self.seen_with_route()
        );
        let fix = self.how_to_take_off_the_path() + " A reboot does not help.";
        self.wrong_library("compat-shadow", message, fix)
    }

    fn mismatch(&self) -> Finding {
        let unknown = "of another version";
        let library = self.file.version.as_deref().unwrap_or(unknown);
        let module = self.machine.kernel_module.as_deref().unwrap_or(unknown);
        let message = format!(
            "{}. The library is {library} and the loaded kernel module is {module}: \
             the driver was upgraded while in use.",
            self.seen()
        );
        self.wrong_library("driver-mismatch", message, "Reboot.".into())
    }

    fn too_old(&self) -> Finding {
        if let Some(hopeless) = self.card.too_old() {
            return hopeless;
        }
        let path = &self.file.real_path;
        let ceiling = self.file.cuda_ceiling.unwrap_or_default();
        let message = format!(
            "{} has the driver {path}, which supports CUDA up to {ceiling}. \
             Cuprite needs {MINIMUM_CUDA} (driver 525).",
            self.card.name()
        );
        let fix = self.card.how_to_install_driver();
        finding("driver-too-old", self.severity(), message, fix)
    }

    fn hidden_devices(&self) -> Finding {
        let value = self.machine.visible_devices.as_deref().unwrap_or_default();
        let message = format!(
            "{}, and CUDA_VISIBLE_DEVICES is {value:?}, which names no device: \
             every GPU is masked.",
            self.seen()
        );
        let fix = if self.machine.in_job {
            "The scheduler set this value, so leave it alone: \
             submit the job again and ask for a GPU."
        } else if self.machine.windows {
            "Run `set CUDA_VISIBLE_DEVICES=`, remove it from the system's variables, \
             and restart Jupyter."
        } else {
            "Run `unset CUDA_VISIBLE_DEVICES`, or set it to a number from `nvidia-smi -L`, \
             and restart Jupyter."
        };
        finding("hidden-devices", self.severity(), message, fix)
    }

    fn no_device(&self) -> Finding {
        // The library is there, so this is no container that has only the management library.
        no_driver::explain(&Machine {
            nvml: false,
            ..self.machine.clone()
        })
    }

    fn damaged(&self, error: &str) -> Finding {
        let path = &self.file.real_path;
        let message =
            format!("{path} does not load ({error}): the driver is damaged or incomplete.");
        let reinstall = || {
            finding(
                "no-driver",
                Error,
                message,
                self.card.how_to_install_driver(),
            )
        };
        self.card.too_old().unwrap_or_else(reinstall)
    }

    /// A finding about a library that stands in the way of the right one.
    fn wrong_library(&self, code: &'static str, mut message: String, fix: String) -> Finding {
        if self.is_worked_round {
            message += " Cuprite uses the real driver instead.";
        }
        finding(code, self.severity(), message, fix)
    }

    fn severity(&self) -> Severity {
        if self.is_worked_round { Warning } else { Error }
    }

    fn seen(&self) -> String {
        let status = self.file.status.unwrap_or(SUCCESS);
        let path = &self.file.real_path;
        match &self.file.status_words {
            Some(words) => format!("cuInit gave {status} ({words}) from {path}"),
            None => format!("cuInit gave {status} from {path}"),
        }
    }

    fn seen_with_route(&self) -> String {
        let mut seen = format!("{}, reached through {}", self.seen(), self.file.origin);
        if self.file.path != self.file.real_path {
            seen += &format!(" and the link {}", self.file.path);
        }
        seen
    }

    fn how_to_take_off_the_path(&self) -> String {
        let path = &self.file.path;
        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        match self.file.origin.as_str() {
            "LD_LIBRARY_PATH" => {
                format!("Take {folder} out of LD_LIBRARY_PATH and restart Jupyter.")
            }
            "system" => format!("Remove {path} and run `sudo ldconfig`."),
            file => format!("Take {folder} out of {file} and run `sudo ldconfig`."),
        }
    }
}

/// Whether `CUDA_VISIBLE_DEVICES` is why the driver sees no device.
fn hides_devices(machine: &Machine) -> bool {
    let Some(value) = &machine.visible_devices else {
        return false;
    };
    match value.split(',').next().unwrap_or_default().trim() {
        "" | "-1" => true,
        // This always names the first device.
        "0" => false,
        // A card with no device node is out of reach, whatever the value.
        _ => machine.device_node || machine.windows || !machine.nvidia_hardware,
    }
}
