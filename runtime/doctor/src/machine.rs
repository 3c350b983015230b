//! Collects the facts that files and variables give, with no library loaded.

use super::{Machine, ToolkitInfo, Version};
use crate::discovery::{Host, lossy, search};
use std::path::Path;

impl Machine {
    /// Looks at a machine.
    pub fn of(host: &Host) -> Self {
        let has_text = |path: &str, text: &str| {
            host.read(path)
                .is_some_and(|all| all.to_lowercase().contains(text))
        };
        let any_variable = |names: &[&str]| names.iter().any(|name| host.variable(name).is_some());
        let schedulers = [("Slurm", "sbatch"), ("Slurm", "srun"), ("PBS", "qsub")];
        let libraries = search::system_folders(host)
            .into_iter()
            .map(|(folder, _)| folder)
            .chain(host.folders("LD_LIBRARY_PATH"));
        let cuda_path = host.variable("CUDA_PATH").filter(|value| !value.is_empty());
        Self {
            windows: host.is_windows(),
            wsl: has_text("/proc/sys/kernel/osrelease", "microsoft")
                || any_variable(&["WSL_DISTRO_NAME"]),
            container: host.exists("/.dockerenv")
                || host.exists("/run/.containerenv")
                || any_variable(&[
                    "KUBERNETES_SERVICE_HOST",
                    "APPTAINER_CONTAINER",
                    "SINGULARITY_CONTAINER",
                    "container",
                ]),
            nvidia_hardware: has_nvidia_hardware(host),
            device_node: host.exists("/dev/nvidiactl") || host.exists("/dev/dxg"),
            nvml: libraries
                .map(|folder| folder.join("libnvidia-ml.so.1"))
                .any(|file| host.exists(file)),
            kernel_module: host.read("/proc/driver/nvidia/version").and_then(|text| {
                let is_version =
                    |word: &&str| Version::parse(word).is_some_and(|version| version.major >= 100);
                text.lines()
                    .next()?
                    .split_whitespace()
                    .find(is_version)
                    .map(Into::into)
            }),
            scheduler: schedulers
                .iter()
                .find(|(_, command)| host.program(command).is_some())
                .map(|&(name, _)| name.into()),
            in_job: any_variable(&["SLURM_JOB_ID", "PBS_JOBID"]),
            visible_devices: host.variable("CUDA_VISIBLE_DEVICES"),
            cuda_path_exists: matches!(&host.folders("CUDA_PATH")[..], [folder] if host.exists(folder)),
            cuda_path,
            toolkits: toolkits(host),
        }
    }
}

fn has_nvidia_hardware(host: &Host) -> bool {
    if host.is_windows() {
        // Windows files NVIDIA's display driver here when it meets the card, with or without CUDA.
        let windows = host
            .folders("SystemRoot")
            .pop()
            .unwrap_or_else(|| "C:/Windows".into());
        let packages = host.list(windows.join("System32/DriverStore/FileRepository"), "nv");
        return packages
            .iter()
            .any(|package| host.exists(package.join("nvlddmkm.sys")));
    }
    let field = |device: &Path, name| host.read(device.join(name)).unwrap_or_default();
    let is_gpu = |device: &Path| {
        field(device, "vendor").trim() == "0x10de" && field(device, "class").starts_with("0x03")
    };
    host.list("/sys/bus/pci/devices", "")
        .iter()
        .any(|device| is_gpu(device))
}

fn toolkits(host: &Host) -> Vec<ToolkitInfo> {
    let named = search::toolkit_variables(host)
        .into_iter()
        .chain(search::nvcc_toolkit(host).map(|path| ("nvcc".into(), path)));
    let installed = search::installed_toolkits(host)
        .into_iter()
        .map(|path| ("installed".to_owned(), path));
    let mut toolkits: Vec<ToolkitInfo> = Vec::new();
    for (origin, path) in named.chain(installed).filter(|(_, path)| host.exists(path)) {
        let real = lossy(&host.resolve(&path));
        let is_extra = origin == "installed" || origin.starts_with("CUDA_PATH_V");
        if !toolkits
            .iter()
            .any(|known| known.path == real && (is_extra || known.origin == origin))
        {
            toolkits.push(ToolkitInfo {
                version: toolkit_version(host, &path),
                path: real,
                origin,
            });
        }
    }
    toolkits
}

fn toolkit_version(host: &Host, toolkit: &Path) -> Option<Version> {
    let from_json = || {
        let json: serde_json::Value =
            serde_json::from_str(&host.read(toolkit.join("version.json"))?).ok()?;
        Version::parse(json["cuda"]["version"].as_str()?)
    };
    let from_name = || {
        Version::parse(
            host.resolve(toolkit)
                .file_name()?
                .to_str()?
                .trim_start_matches(|c: char| !c.is_ascii_digit()),
        )
    };
    let from_header = || {
        let header = host.read(toolkit.join("include/cuda.h"))?;
        let number: u32 = header
            .lines()
            .find_map(|line| line.strip_prefix("#define CUDA_VERSION "))?
            .trim()
            .parse()
            .ok()?;
        Some(Version::new(number / 1000, number % 1000 / 10))
    };
    from_json().or_else(from_header).or_else(from_name)
}
