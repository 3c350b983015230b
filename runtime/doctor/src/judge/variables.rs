//! Judges the variables that choose a device or name CUDA toolkits.

use super::finding::Severity::{Error, Note, Warning};
use super::finding::{Finding, finding};
use crate::facts::{Facts, Machine};

pub fn device_setting(facts: &Facts) -> Option<Finding> {
    let setting = facts.machine.device_setting.as_deref()?;
    let (severity, effect) = match (setting, facts.works()) {
        ("gpu", true) | ("cpu", false) => return None,
        ("gpu", false) => (Error, "so array code fails, where it would run on the CPU"),
        ("cpu", true) => (Note, "so arrays stay off the GPU"),
        _ => (Error, "which is not auto, cpu or gpu, so array code fails"),
    };
    let message = format!("CUPRITE_DEVICE is {setting:?}, {effect}.");
    let fix = "To let Cuprite choose, run `unset CUPRITE_DEVICE` and restart Jupyter. \
               Or in a notebook, run `:env CUPRITE_DEVICE=auto` and then `:restart`.";
    Some(finding("device-setting", severity, message, fix))
}

pub fn bad_cuda_path(machine: &Machine) -> Option<Finding> {
    const SEPARATORS: [char; 2] = ['/', '\\'];
    let value = machine.cuda_path.as_ref()?;
    let last_part = value.trim_end_matches(SEPARATORS).rsplit(SEPARATORS).next();
    let problem = if value.contains(';') || !machine.windows && value.contains(':') {
        "is a list"
    } else if last_part == Some("bin") {
        "ends in bin"
    } else if !machine.cuda_path_exists {
        "does not exist"
    } else {
        return None;
    };
    let message = format!(
        "CUDA_PATH is \"{value}\", which {problem}. It must name one toolkit's top folder."
    );
    let fix = how_to_set_cuda_path(machine);
    Some(finding("bad-cuda-path", Warning, message, fix))
}

fn how_to_set_cuda_path(machine: &Machine) -> String {
    let toolkits = &machine.toolkits;
    let meant = toolkits.iter().find(|kit| kit.origin == "CUDA_PATH");
    match meant.or(toolkits.first()) {
        Some(toolkit) if machine.windows => {
            let path = toolkit.path.replace('/', "\\");
            format!("Run `setx CUDA_PATH \"{path}\"`.")
        }
        Some(toolkit) => {
            let path = toolkit.path.replace('\'', r"'\''");
            format!("Run `export CUDA_PATH='{path}'`.")
        }
        None if machine.windows => {
            "Remove CUDA_PATH from the system's variables. Cuprite does not need it.".into()
        }
        None => "Run `unset CUDA_PATH`. Cuprite does not need it.".into(),
    }
}

pub fn mixed_toolkits(facts: &Facts) -> Option<Finding> {
    let mut versions = Vec::new();
    let mut places = Vec::new();
    for toolkit in &facts.machine.toolkits {
        let origin = toolkit.origin.as_str();
        if let Some(version) = toolkit.version
            && matches!(origin, "nvcc" | "CUDA_PATH" | "CUDA_HOME")
        {
            versions.push(version);
            places.push(format!("{version} at {} ({origin})", toolkit.path));
        }
    }
    if let Some(file) = facts.nvrtc()
        && let Some(version) = file.version
    {
        let origin = &file.origin;
        versions.push(version);
        places.push(format!("{version} at {} ({origin}, in use)", file.path));
    }
    if versions.iter().all(|&version| version == versions[0]) {
        return None;
    }
    let message = format!("Several CUDA versions are in play: {}.", places.join("; "));
    let fix = "Usually none: Cuprite takes its libraries from one place. \
               To make other tools agree, point PATH and CUDA_PATH at one toolkit.";
    Some(finding("mixed-toolkits", Note, message, fix))
}
