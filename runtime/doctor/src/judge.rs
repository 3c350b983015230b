//! Turns facts into findings: what was seen, its cause and its fix.

use super::{CompilerFile, DriverFile, Facts, Machine, RustToolchain, Unfinished, Version};
use crate::discovery::MINIMUM_CUDA;

/// One fault.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The fault's name, such as `stub-driver`. The troubleshooting page lists them.
    pub code: &'static str,
    /// How much it matters.
    pub severity: Severity,
    /// What was seen, and the cause.
    pub message: String,
    /// What to do.
    pub fix: String,
}

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The GPU, or the building of cells, does not work.
    Error,
    /// Cuprite works round it. Other programs may not.
    Warning,
    /// Nothing is broken.
    Note,
}

use Severity::{Error, Note, Warning};

const INSTALL_CUDA: &str = "Run `cuprite install --cuda`, then restart the kernel.";

fn finding(
    code: &'static str,
    severity: Severity,
    message: impl Into<String>,
    fix: impl Into<String>,
) -> Finding {
    Finding {
        code,
        severity,
        message: message.into(),
        fix: fix.into(),
    }
}

pub(super) fn findings(facts: &Facts) -> Vec<Finding> {
    let mut all = Vec::from_iter(
        facts
            .unfinished
            .as_ref()
            .map(|step| unfinished(step, facts)),
    );
    let severity = if facts.driver().is_some() {
        Warning
    } else {
        Error
    };
    all.extend(
        facts
            .drivers
            .iter()
            .filter(|file| !file.in_use)
            .filter_map(|file| failed_driver(file, &facts.machine, severity)),
    );
    if facts.unfinished.is_none() && facts.drivers.iter().all(|file| file.status == Some(STUB)) {
        all.push(absent_driver(&facts.machine));
    }
    if let (Some(ceiling), Some(device)) = (
        facts.driver().and_then(|driver| driver.cuda_ceiling),
        facts.devices.first(),
    ) {
        all.extend(compilers(facts, ceiling, device.compute_capability));
    }
    if let Some(test) = facts.self_test.as_ref().filter(|test| !test.passed) {
        let fix = "Run `nvidia-smi`. Close programs that fill the card or hold it in exclusive mode. If there are none, reboot.";
        all.push(finding(
            "self-test",
            Error,
            format!(
                "The driver and NVRTC load, but the self-test failed at {}.",
                test.detail
            ),
            fix,
        ));
    }
    if let Some(cublas) = facts
        .libraries
        .iter()
        .find(|library| library.name == "cuBLAS" && !library.present)
    {
        let seen = cublas
            .error
            .as_ref()
            .map_or("was not found".into(), |error| {
                format!("does not load ({error})")
            });
        all.push(finding(
            "no-cublas",
            Warning,
            format!("cuBLAS {seen}, so matrix products use a slower kernel."),
            INSTALL_CUDA,
        ));
    }
    all.extend(bad_cuda_path(&facts.machine));
    all.extend(mixed_toolkits(facts));
    all.extend(facts.rust.as_ref().and_then(rust_toolchain));
    all.sort_by_key(|finding| finding.severity);
    all.dedup_by(|a, b| a.code == b.code && a.fix == b.fix);
    all
}

const STUB: i32 = 34;

fn unfinished(step: &Unfinished, facts: &Facts) -> Finding {
    let file = step
        .file
        .as_ref()
        .map_or(String::new(), |file| format!(" in {file}"));
    let ending = step
        .crash
        .as_ref()
        .map_or("did not return in time".into(), |how| {
            format!("crashed ({how})")
        });
    let message = format!(
        "The probe {ending} while {}{file}, so this report is partial.",
        step.step
    );
    if step.step.starts_with("loading") || step.step.starts_with("reading") {
        let fix = "Run `%gpuinfo` again: a first load from a network disk can be slow. If it repeats, the file is damaged: run `cuprite install --cuda`.";
        return finding(
            "probe-unfinished",
            if facts.works() { Warning } else { Error },
            message,
            fix,
        );
    }
    finding(
        "driver-hang",
        Error,
        message + " The driver is wedged, which often follows a suspend.",
        hang_fix(&facts.machine),
    )
}

fn hang_fix(machine: &Machine) -> &'static str {
    match machine {
        Machine { windows: true, .. } => "Restart Windows.",
        Machine { wsl: true, .. } => {
            "Run `wsl --shutdown` in Windows. If that does not help, restart Windows."
        }
        _ => {
            "Close every GPU program and run `sudo rmmod nvidia_uvm && sudo modprobe nvidia_uvm`, or reboot."
        }
    }
}

fn driver_fix(machine: &Machine) -> &'static str {
    match machine {
        Machine { windows: true, .. } => {
            "Install NVIDIA's current driver from nvidia.com/drivers and restart Windows. A CUDA toolkit is not needed."
        }
        Machine { wsl: true, .. } => {
            "Install NVIDIA's current driver in Windows, not in Linux, then run `wsl --shutdown`. A CUDA toolkit is not needed."
        }
        _ => {
            "Install your distribution's current NVIDIA driver (Ubuntu: `sudo ubuntu-drivers install`) and reboot. A CUDA toolkit is not needed."
        }
    }
}

/// Why no driver sees a device.
fn absent_driver(machine: &Machine) -> Finding {
    if machine.container && machine.nvml && machine.device_node {
        let message = "This container has the driver's management library but no usable libcuda.so.1: it was started without the compute capability.";
        return finding(
            "container",
            Error,
            message,
            "Start it with `--gpus all -e NVIDIA_DRIVER_CAPABILITIES=compute,utility`.",
        );
    }
    if let Some(scheduler) = machine
        .scheduler
        .as_ref()
        .filter(|_| !machine.device_node && (machine.in_job || !machine.nvidia_hardware))
    {
        let place = if machine.in_job {
            "this job asked for no GPU"
        } else {
            "no job is running: this is a cluster's login node"
        };
        let command = if scheduler == "Slurm" {
            "srun --gres=gpu:1 --pty bash"
        } else {
            "qsub -I -l select=1:ngpus=1"
        };
        let message = format!("There is no GPU here, {scheduler}'s commands exist, and {place}.");
        return finding(
            "login-node",
            Error,
            message,
            format!(
                "Ask for a GPU, as in `{command}`, and start Jupyter there. Do not install a driver."
            ),
        );
    }
    if machine.container && machine.nvidia_hardware && !machine.device_node {
        let message = "The machine has NVIDIA hardware, but this container has no /dev/nvidiactl: it was started without the GPU.";
        return finding(
            "container",
            Error,
            message,
            "Start it with `--gpus all` (Apptainer: `--nv`). The host needs NVIDIA's container toolkit.",
        );
    }
    if machine.nvidia_hardware {
        let library = if machine.windows {
            "nvcuda.dll"
        } else {
            "libcuda.so.1"
        };
        let message = format!(
            "The machine has NVIDIA hardware, but no {library} that finds it: the driver is not installed or not loaded."
        );
        return finding("no-driver", Error, message, driver_fix(machine));
    }
    let fix = match machine.wsl {
        true => format!(
            "None is needed: arrays run on the CPU. If this PC does have an NVIDIA card: {}",
            driver_fix(machine)
        ),
        false => "None is needed: arrays run on the CPU.".into(),
    };
    finding(
        "no-gpu",
        Note,
        "This machine has no NVIDIA GPU: no working driver, and no NVIDIA device on the PCI bus.",
        fix,
    )
}

fn failed_driver(file: &DriverFile, machine: &Machine, severity: Severity) -> Option<Finding> {
    let DriverFile {
        path,
        real_path,
        origin,
        ..
    } = file;
    let seen = format!("cuInit gave {} from {real_path}", file.status.unwrap_or(0));
    let route = if path == real_path {
        format!("reached through {origin}")
    } else {
        format!("reached through {origin} and the link {path}")
    };
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let off_the_path = match origin.as_str() {
        "LD_LIBRARY_PATH" => format!("Take {folder} out of LD_LIBRARY_PATH and restart Jupyter."),
        "system" => format!("Remove {path} and run `sudo ldconfig`."),
        file => format!("Take {folder} out of {file} and run `sudo ldconfig`."),
    };
    let worked_round = if severity == Warning {
        " Cuprite uses the real driver instead."
    } else {
        ""
    };

    Some(match file.status {
        Some(STUB) => {
            let is_planted = name == "libcuda.so.1" && path != real_path;
            let fix = if is_planted {
                format!("Delete the link {path}: a stub can never stand in for the driver.")
            } else {
                off_the_path
            };
            let message = format!(
                "{seen}, {route}. It is the toolkit's stub, which is for linking and runs nothing.{worked_round}"
            );
            finding("stub-driver", severity, message, fix)
        }
        _ if machine.wsl && !real_path.starts_with("/usr/lib/wsl") => {
            let message = format!(
                "This is WSL 2, and {real_path} comes from a Linux driver package that hides Windows' driver in /usr/lib/wsl.{worked_round}"
            );
            finding(
                "wsl-driver",
                severity,
                message,
                format!(
                    "Remove the package that `dpkg -S {real_path}` names. WSL needs only the Windows driver."
                ),
            )
        }
        Some(803 | 804) if real_path.split('/').any(|part| part == "compat") => {
            let message = format!(
                "{seen}, {route}. This compatibility library hides the host's driver library and does not match it.{worked_round}"
            );
            finding(
                "compat-shadow",
                severity,
                message,
                off_the_path + " A reboot does not help.",
            )
        }
        Some(803 | 804) => {
            let unknown = || "of another version".to_owned();
            let (library, module) = (
                file.version.clone().unwrap_or_else(unknown),
                machine.kernel_module.clone().unwrap_or_else(unknown),
            );
            let message = format!(
                "{seen}. The library is {library} and the loaded kernel module is {module}: the driver was upgraded while in use.{worked_round}"
            );
            finding("driver-mismatch", severity, message, "Reboot.")
        }
        Some(0) if file.cuda_ceiling < Some(MINIMUM_CUDA) => {
            let ceiling = file.cuda_ceiling.unwrap_or_default();
            let message = format!(
                "The driver {real_path} supports CUDA up to {ceiling}, and Cuprite needs {MINIMUM_CUDA} (driver 525)."
            );
            finding("driver-too-old", severity, message, driver_fix(machine))
        }
        Some(100 | 101)
            if machine
                .visible_devices
                .as_deref()
                .is_some_and(|value| hides_devices(value, machine)) =>
        {
            let value = machine.visible_devices.as_deref().unwrap_or_default();
            let fix = match machine.in_job {
                true => {
                    "The scheduler set this value, so leave it alone: submit the job again and ask for a GPU."
                }
                false if machine.windows => {
                    "Run `set CUDA_VISIBLE_DEVICES=`, remove it from the system's variables, and restart Jupyter."
                }
                false => {
                    "Run `unset CUDA_VISIBLE_DEVICES`, or set it to a number from `nvidia-smi -L`, and restart Jupyter."
                }
            };
            finding(
                "hidden-devices",
                severity,
                format!(
                    "{seen}, and CUDA_VISIBLE_DEVICES is {value:?}, which names no device: every GPU is masked."
                ),
                fix,
            )
        }
        Some(100) if severity == Error => absent_driver(&Machine {
            nvml: false,
            ..machine.clone()
        }),
        Some(999) => finding(
            "driver-hang",
            severity,
            format!("{seen}. The driver is wedged, which often follows a suspend."),
            hang_fix(machine),
        ),
        _ if severity == Warning => return None,
        _ => {
            let what = file
                .error
                .as_ref()
                .map_or(seen, |error| format!("{real_path} does not load ({error})"));
            finding(
                "no-driver",
                Error,
                format!("{what}: the driver is damaged or incomplete."),
                driver_fix(machine),
            )
        }
    })
}

/// `0` always names the first device, so it cannot be what hides them. Nor can any value on a machine with none.
fn hides_devices(value: &str, machine: &Machine) -> bool {
    let first = value.split(',').next().unwrap_or_default().trim();
    matches!(first, "" | "-1")
        || first != "0" && (machine.device_node || machine.windows || !machine.nvidia_hardware)
}

fn compilers(facts: &Facts, ceiling: Version, card: Version) -> Vec<Finding> {
    if let Some(chosen) = facts.nvrtc() {
        let broken = facts
            .compilers
            .iter()
            .filter(|file| file.lacks_builtins)
            .map(|file| unusable_compiler(file, ceiling, card, Warning));
        let is_newer = !chosen.architectures.contains(&card.arch());
        let version = chosen.version.unwrap_or_default();
        let message = format!(
            "The card (compute capability {card}) is newer than NVRTC {version}. Cuprite compiles to PTX for the driver to finish."
        );
        return broken
            .chain(is_newer.then(|| finding("unsupported-arch", Warning, message, INSTALL_CUDA)))
            .collect();
    }
    if facts.compilers.is_empty() && facts.unfinished.is_none() {
        let message = "The driver works, but NVRTC, the compiler that Cuprite's kernels need, is in no toolkit, pip wheel or conda environment.";
        return vec![finding("no-nvrtc", Error, message, INSTALL_CUDA)];
    }
    let unusable = facts
        .compilers
        .iter()
        .filter(|file| file.target(ceiling, card).is_none());
    unusable
        .map(|file| unusable_compiler(file, ceiling, card, Error))
        .collect()
}

fn unusable_compiler(
    file: &CompilerFile,
    ceiling: Version,
    card: Version,
    severity: Severity,
) -> Finding {
    let (path, version) = (&file.path, file.version.unwrap_or_default());
    let oldest = file
        .architectures
        .iter()
        .min()
        .map_or(Version::default(), |arch| {
            Version::new(arch / 10, arch % 10)
        });
    if let Some(error) = &file.error {
        finding(
            "no-nvrtc",
            severity,
            format!("NVRTC at {path} does not load: {error}."),
            INSTALL_CUDA,
        )
    } else if file.lacks_builtins {
        let message = format!(
            "NVRTC at {path} loads, but compiling fails with error 7: its companion nvrtc-builtins {version} is neither beside it nor on the library path."
        );
        finding(
            "nvrtc-builtins",
            severity,
            message,
            format!(
                "Put the companion in NVRTC's folder, from where Cuprite preloads it. Or: {INSTALL_CUDA}"
            ),
        )
    } else if version < MINIMUM_CUDA {
        finding(
            "no-nvrtc",
            severity,
            format!(
                "NVRTC at {path} is version {version}, and Cuprite needs {MINIMUM_CUDA} or later."
            ),
            INSTALL_CUDA,
        )
    } else if card < oldest {
        let message = format!(
            "The card has compute capability {card}, and NVRTC {version} at {path} starts at {oldest}, whatever CUDA version the driver advertises."
        );
        let fix = match card.major >= 5 {
            true => {
                "Run `cuprite install --cuda`, which fetches CUDA 12 libraries for this card, then restart the kernel."
            }
            false => "No CUDA from 12 on supports this card. Arrays run on the CPU.",
        };
        finding("unsupported-arch", severity, message, fix)
    } else {
        let message =
            format!("The driver supports CUDA up to {ceiling}, and NVRTC at {path} is {version}.");
        finding(
            "driver-too-old",
            severity,
            message,
            "Run `cuprite install --cuda` for an NVRTC that suits the driver, or upgrade the driver.",
        )
    }
}

fn bad_cuda_path(machine: &Machine) -> Option<Finding> {
    let value = machine.cuda_path.as_ref()?;
    let problem = if value.contains(';') || !machine.windows && value.contains(':') {
        "is a list"
    } else if value
        .trim_end_matches(['/', '\\'])
        .rsplit(['/', '\\'])
        .next()
        == Some("bin")
    {
        "ends in bin"
    } else if !machine.cuda_path_exists {
        "does not exist"
    } else {
        return None;
    };
    let toolkit = machine
        .toolkits
        .iter()
        .find(|toolkit| toolkit.origin == "CUDA_PATH")
        .or(machine.toolkits.first());
    let fix = match (toolkit, machine.windows) {
        (Some(toolkit), true) => format!(
            "Run `setx CUDA_PATH \"{}\"`.",
            toolkit.path.replace('/', "\\")
        ),
        (Some(toolkit), false) => format!(
            "Run `export CUDA_PATH='{}'`.",
            toolkit.path.replace('\'', r"'\''")
        ),
        (None, true) => {
            "Remove CUDA_PATH from the system's variables. Cuprite does not need it.".into()
        }
        (None, false) => "Run `unset CUDA_PATH`. Cuprite does not need it.".into(),
    };
    Some(finding(
        "bad-cuda-path",
        Warning,
        format!(
            "CUDA_PATH is \"{value}\", which {problem}. It must name one toolkit's top folder."
        ),
        fix,
    ))
}

fn mixed_toolkits(facts: &Facts) -> Option<Finding> {
    let named =
        facts.machine.toolkits.iter().filter(|toolkit| {
            ["nvcc", "CUDA_PATH", "CUDA_HOME"].contains(&toolkit.origin.as_str())
        });
    let mut all: Vec<(Version, String)> = named
        .filter_map(|kit| Some((kit.version?, format!("{} ({})", kit.path, kit.origin))))
        .collect();
    all.extend(facts.nvrtc().and_then(|file| {
        Some((
            file.version?,
            format!("{} ({}, in use)", file.path, file.origin),
        ))
    }));
    if all.iter().all(|(version, _)| *version == all[0].0) {
        return None;
    }
    let list: Vec<String> = all
        .iter()
        .map(|(version, place)| format!("{version} at {place}"))
        .collect();
    let fix = "Usually none: Cuprite takes its libraries from one place. To make other tools agree, point PATH and CUDA_PATH at one toolkit.";
    Some(finding(
        "mixed-toolkits",
        Note,
        format!("Several CUDA versions are in play: {}.", list.join("; ")),
        fix,
    ))
}

fn rust_toolchain(rust: &RustToolchain) -> Option<Finding> {
    let (severity, message, fix) = match rust {
        RustToolchain { version: None, .. } => (
            Error,
            "rustc is missing or does not run, so cells cannot build.".into(),
            "Install Rust from rustup.rs, or run `rustup default stable`. Then run `cuprite install`.",
        ),
        RustToolchain { cargo: false, .. } => (
            Error,
            "cargo is missing, so cells cannot build.".into(),
            "Run `rustup component add cargo`.",
        ),
        RustToolchain {
            rust_src: false, ..
        } => (
            Error,
            "rust-src is missing, so the types of variables cannot be inferred.".into(),
            "Run `rustup component add rust-src`.",
        ),
        RustToolchain {
            shared_std: false, ..
        } => (
            Error,
            "This Rust has no shared libstd, which cells link to.".into(),
            "Install Rust from rustup.rs, then run `cuprite install`.",
        ),
        RustToolchain { linker: false, .. } => (
            Error,
            "There is no `cc`, which rustc links cells with.".into(),
            "Install a C compiler (Ubuntu: `sudo apt install build-essential`).",
        ),
        RustToolchain {
            version: Some(now),
            installed_with: Some(then),
            ..
        } => (
            Warning,
            format!(
                "The runtime was built by {then}, and the compiler is now {now}. The next kernel rebuilds it first."
            ),
            "Run `cuprite install`.",
        ),
        _ => return None,
    };
    Some(finding("rust-toolchain", severity, message, fix))
}
