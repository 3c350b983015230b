//! Says why no driver sees a device.

use super::card::Card;
use super::finding::Severity::{Error, Note};
use super::finding::{Finding, finding};
use crate::facts::Machine;

pub fn explain(machine: &Machine) -> Finding {
    if machine.scheduler.is_none()
        && let Some(hopeless) = card(machine).too_old()
    {
        return hopeless;
    }
    if machine.container && machine.nvml && machine.device_node {
        let message = "This container has the driver's management library but no usable \
                       libcuda.so.1: it was started without the compute capability.";
        let fix = "Start it with `--gpus all -e NVIDIA_DRIVER_CAPABILITIES=compute,utility`.";
        return finding("container", Error, message, fix);
    }
    if let Some(scheduler) = &machine.scheduler
        && !machine.device_node
        && (machine.in_job || !machine.nvidia_hardware)
    {
        return cluster(scheduler, machine.in_job);
    }
    if machine.container && machine.nvidia_hardware && !machine.device_node {
        let message = "The machine has NVIDIA hardware, but this container has no /dev/nvidiactl: \
                       it was started without the GPU.";
        let fix = "Start it with `--gpus all` (Apptainer: `--nv`). \
                   The host needs NVIDIA's container toolkit.";
        return finding("container", Error, message, fix);
    }
    if machine.nvidia_hardware {
        not_installed(machine)
    } else {
        no_gpu(machine)
    }
}

fn cluster(scheduler: &str, in_job: bool) -> Finding {
    let place = if in_job {
        "this job asked for no GPU"
    } else {
        "no job is running: this is a cluster's login node"
    };
    let command = match scheduler {
        "Slurm" => "srun --gres=gpu:1 --pty bash",
        _ => "qsub -I -l select=1:ngpus=1",
    };
    let message = format!("There is no GPU here, {scheduler}'s commands exist, and {place}.");
    let fix = format!(
        "Ask for a GPU, as in `{command}`, and start Jupyter there. Do not install a driver."
    );
    finding("login-node", Error, message, fix)
}

fn not_installed(machine: &Machine) -> Finding {
    let library = if machine.windows {
        "nvcuda.dll"
    } else {
        "libcuda.so.1"
    };
    let message = format!(
        "The machine has NVIDIA hardware, but no {library} that finds it: \
         the driver is not installed or not loaded."
    );
    finding(
        "no-driver",
        Error,
        message,
        card(machine).how_to_install_driver(),
    )
}

fn no_gpu(machine: &Machine) -> Finding {
    let message =
        "This machine has no NVIDIA GPU: no working driver, and no NVIDIA device on the PCI bus.";
    let mut fix = String::from(match machine.device_setting.as_deref() {
        None | Some("cpu") => "None is needed: arrays run on the CPU.",
        Some(_) => "None is needed, apart from the one for CUPRITE_DEVICE.",
    });
    if machine.wsl {
        fix += " If this PC does have an NVIDIA card: ";
        fix += &card(machine).how_to_install_driver();
    }
    finding("no-gpu", Note, message, fix)
}

fn card(machine: &Machine) -> Card<'_> {
    Card {
        machine,
        device: None,
    }
}
