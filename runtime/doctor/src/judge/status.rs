//! The causes that NVIDIA documents for a driver's refusal to start or to make a context.

use super::finding::{Finding, Severity, finding};

/// The finding for one of those errors. `seen` is a sentence on where it came from.
pub fn explain(status: i32, seen: &str, severity: Severity) -> Option<Finding> {
    let (code, cause, fix) = match status {
        2 => (
            "out-of-memory",
            "The driver could not get the memory that it needs.",
            "Close the programs that `nvidia-smi` shows on the card. If `ulimit -v` gives a number, \
             lift that limit: CUDA reserves far more addresses than it uses.",
        ),
        46 => (
            "device-busy",
            "The card is not available now. It is usually in exclusive or prohibited compute mode.",
            "Run `nvidia-smi`, which shows the mode and any program that holds the card. \
             Close that program, or have an administrator run `sudo nvidia-smi -c DEFAULT`.",
        ),
        102 => (
            "not-licensed",
            "This is a virtual GPU, and it has no licence.",
            "Show the licence status in `nvidia-smi -q` to whoever runs this virtual machine.",
        ),
        214 => (
            "card-memory",
            "The card has met an error in its memory that it cannot correct.",
            "Reboot. If it repeats, show `nvidia-smi -q -d ECC` to whoever looks after the card.",
        ),
        304 | 800 => (
            "not-permitted",
            "The system refused one of the driver's calls.",
            "Check with `ls -l /dev/nvidia*` that you may read and write those files. \
             If you may, start Jupyter outside any sandbox.",
        ),
        802 => (
            "fabric-manager",
            "A service that the driver needs is not running. \
             On machines with NVSwitch, that is NVIDIA's Fabric Manager.",
            "Run `sudo systemctl enable --now nvidia-fabricmanager`. If there is no such service, \
             install the Fabric Manager whose version is exactly the driver's.",
        ),
        805..=807 | 810 => (
            "mps",
            "The card is shared through NVIDIA's Multi-Process Service (MPS), \
             whose server does not answer.",
            "If you set CUDA_MPS_PIPE_DIRECTORY, make it the server's, or unset it. Otherwise the \
             server's owner must restart it: `echo quit | nvidia-cuda-mps-control`, \
             then `nvidia-cuda-mps-control -d`.",
        ),
        808 | 809 => (
            "mps",
            "The card is shared through NVIDIA's Multi-Process Service (MPS), \
             which has no room for another program.",
            "Shut down other notebooks and programs that use the card.",
        ),
        _ => return None,
    };
    Some(finding(code, severity, format!("{seen} {cause}"), fix))
}

/// The finding for any other error.
pub fn unknown(seen: &str) -> Finding {
    let message = format!("{seen} Cuprite does not know what causes this.");
    let fix = "See whether `nvidia-smi` works and what `sudo dmesg | grep NVRM` says, \
               and look this error up in NVIDIA's documentation.";
    finding("driver-error", Severity::Error, message, fix)
}
