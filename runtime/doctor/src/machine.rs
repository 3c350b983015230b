//! Collects the facts that files and variables give, with no library loaded.

use crate::discovery::{Host, lossy, search};
use crate::facts::{Machine, ToolkitInfo};
use crate::version::Version;
use crate::{folders, os};
use std::path::{Path, PathBuf};

/// A command that shows each scheduler.
const SCHEDULERS: [(&str, &str); 3] = [("sbatch", "Slurm"), ("srun", "Slurm"), ("qsub", "PBS")];
const CONTAINER_FILES: [&str; 2] = ["/.dockerenv", "/run/.containerenv"];
const CONTAINER_VARIABLES: [&str; 4] = [
    "KUBERNETES_SERVICE_HOST",
    "APPTAINER_CONTAINER",
    "SINGULARITY_CONTAINER",
    "container",
];
/// NVIDIA's number on the PCI bus, and the start of the class of every graphics or compute card.
const NVIDIA_VENDOR: &str = "0x10de";
const DISPLAY_CLASS: &str = "0x03";

impl Machine {
    /// Looks at a machine. `gpuinfo().machine` is this for the one that it runs on.
    ///
    /// ```
    /// # use cuprite_doctor::{Machine, discovery::Host};
    /// let machine = Machine::of(&Host::linux().with_variable("SLURM_JOB_ID", "7"));
    /// assert!(machine.in_job);
    /// ```
    pub fn of(host: &Host) -> Self {
        let is_set = |name| host.variable(name).is_some();
        let exists = |path| host.exists(path);
        let release = host.read(os::KERNEL_RELEASE_FILE).unwrap_or_default();
        let cuda_folders = host.folders("CUDA_PATH");
        let cards = pci_cards(host);
        let setting = host.variable("CUPRITE_DEVICE").unwrap_or_default();
        let setting = setting.trim().to_lowercase();
        Self {
            windows: host.is_windows(),
            wsl: release.to_lowercase().contains("microsoft") || is_set("WSL_DISTRO_NAME"),
            container: CONTAINER_FILES.into_iter().any(exists)
                || CONTAINER_VARIABLES.into_iter().any(is_set),
            nvidia_hardware: has_windows_driver(host) || !cards.is_empty(),
            pci_device: cards.into_iter().flatten().max(),
            device_node: exists("/dev/nvidiactl") || exists("/dev/dxg"),
            nvml: has_management_library(host),
            kernel_module: kernel_module(host),
            scheduler: scheduler(host),
            in_job: is_set("SLURM_JOB_ID") || is_set("PBS_JOBID"),
            visible_devices: host.variable("CUDA_VISIBLE_DEVICES"),
            device_setting: (!["", "auto"].contains(&&*setting)).then_some(setting),
            command: host.variable(folders::COMMAND_VARIABLE),
            cuda_path: host.variable("CUDA_PATH").filter(|value| !value.is_empty()),
            cuda_path_exists: matches!(&cuda_folders[..], [folder] if host.exists(folder)),
            toolkits: toolkits(host),
        }
    }
}

/// Windows files NVIDIA's display driver when it meets the card, with or without CUDA.
fn has_windows_driver(host: &Host) -> bool {
    let windows = host.folder_or("SystemRoot", "C:/Windows");
    let packages = host.list(windows.join("System32/DriverStore/FileRepository"), "nv");
    let has_driver = |package: &PathBuf| host.exists(package.join("nvlddmkm.sys"));
    host.is_windows() && packages.iter().any(has_driver)
}

/// The device number of each NVIDIA card on the PCI bus.
fn pci_cards(host: &Host) -> Vec<Option<u32>> {
    let mut cards = Vec::new();
    for device in host.list("/sys/bus/pci/devices", "") {
        let field = |name| host.read(device.join(name)).unwrap_or_default();
        if field("vendor").trim() == NVIDIA_VENDOR && field("class").starts_with(DISPLAY_CLASS) {
            let number = field("device");
            cards.push(u32::from_str_radix(number.trim().trim_start_matches("0x"), 16).ok());
        }
    }
    cards
}

fn has_management_library(host: &Host) -> bool {
    let mut folders = host.folders("LD_LIBRARY_PATH");
    for (folder, _) in search::system_folders(host) {
        folders.push(folder);
    }
    folders
        .iter()
        .any(|folder| host.exists(folder.join("libnvidia-ml.so.1")))
}

fn kernel_module(host: &Host) -> Option<String> {
    let text = host.read(os::DRIVER_VERSION_FILE)?;
    let mut words = text.lines().next()?.split_whitespace();
    // A driver's version starts with three digits, as no other word of this line does.
    let is_version = |word: &&str| Version::parse(word).is_some_and(|found| found.major >= 100);
    words.find(is_version).map(Into::into)
}

fn scheduler(host: &Host) -> Option<String> {
    let is_installed = |(command, _): &(&str, &str)| host.program(command).is_some();
    let (_, name) = SCHEDULERS.into_iter().find(is_installed)?;
    Some(name.into())
}

fn toolkits(host: &Host) -> Vec<ToolkitInfo> {
    let mut places = search::toolkit_variables(host);
    places.extend(search::nvcc_toolkit(host).map(|path| ("nvcc".into(), path)));
    for path in search::installed_toolkits(host) {
        places.push(("installed".into(), path));
    }
    places.retain(|(_, path)| host.exists(path));

    let mut toolkits: Vec<ToolkitInfo> = Vec::new();
    for (origin, path) in places {
        let real = lossy(&host.resolve(&path));
        let is_extra = origin == "installed" || origin.starts_with("CUDA_PATH_V");
        let is_same =
            |known: &ToolkitInfo| known.path == real && (is_extra || known.origin == origin);
        if !toolkits.iter().any(is_same) {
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
    version_in_json(host, toolkit)
        .or_else(|| version_in_header(host, toolkit))
        .or_else(|| version_in_name(&host.resolve(toolkit)))
}

/// A toolkit's `version.json`.
#[derive(serde::Deserialize)]
struct VersionFile {
    cuda: Component,
}

#[derive(serde::Deserialize)]
struct Component {
    version: String,
}

fn version_in_json(host: &Host, toolkit: &Path) -> Option<Version> {
    let text = host.read(toolkit.join("version.json"))?;
    let file: VersionFile = crate::json::from_slice(text.as_bytes())?;
    Version::parse(&file.cuda.version)
}

fn version_in_header(host: &Host, toolkit: &Path) -> Option<Version> {
    let header = host.read(toolkit.join("include/cuda.h"))?;
    let mut lines = header.lines();
    let number = lines.find_map(|line| line.strip_prefix("#define CUDA_VERSION "))?;
    Some(Version::from_cuda_number(number.trim().parse().ok()?))
}

fn version_in_name(toolkit: &Path) -> Option<Version> {
    let name = toolkit.file_name()?.to_str()?;
    Version::parse(name.trim_start_matches(|c: char| !c.is_ascii_digit()))
}
