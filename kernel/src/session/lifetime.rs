//! The kernel process's own life: its environment, signals, and an exit that leaves nothing behind.

use crate::evaluator::{Channels, Links, Workspace};
use crate::os::{self, Signal};
use crate::protocol::{Control, HelpLink, KernelInfo, LanguageInfo};
use std::ffi::OsString;
use std::time::Duration;

/// How soon a signal, or the end of Jupyter, is noticed.
const WATCH_INTERVAL: Duration = Duration::from_millis(50);

/// Points evcxr and its analyser at the workspace. Returns `PATH` for the user's own code.
pub fn set_environment(
    environment: &os::Environment,
    workspace: &Workspace,
    channels: &Channels,
) -> anyhow::Result<OsString> {
    let mut folders = vec![workspace.commands()];
    folders.extend(std::env::split_paths(&crate::install::search_path()));
    let user_path = std::env::join_paths(&folders)?;
    folders.insert(0, workspace.tools());
    environment.set("PATH", std::env::join_paths(folders)?);
    for (name, value) in workspace.variables() {
        environment.set(name, value);
    }
    let (name, descriptors) = channels.variable();
    environment.set(name, descriptors);
    // These would send the analyser to another compiler.
    for name in [
        "RUSTC",
        "RUSTC_WRAPPER",
        "CARGO",
        "CARGO_BUILD_TARGET",
        "EVCXR_IS_RUNTIME",
    ] {
        environment.remove(name);
    }
    Ok(user_path)
}

/// Acts on signals, kills code that ignores an interrupt, and exits if Jupyter has died.
pub fn supervise(links: Links) {
    os::catch_signals();
    // In a container, Jupyter's process may be out of sight from the start.
    let jupyter = std::env::var("JPY_PARENT_PID")
        .ok()
        .and_then(|id| id.parse().ok())
        .filter(|&id| os::process_exists(id));
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(WATCH_INTERVAL);
            match os::take_signal() {
                Some(Signal::Interrupt) => links.interrupt(),
                Some(Signal::Terminate) => links.shut_down(),
                None if jupyter.is_none_or(os::process_exists) => links.interrupts.enforce(),
                None => links.shut_down(),
            }
        }
    });
}

impl Control for Links {
    fn info(&self) -> KernelInfo {
        let version = env!("CARGO_PKG_VERSION");
        KernelInfo {
            implementation: "cuprite",
            implementation_version: version,
            language_info: LanguageInfo {
                name: "rust",
                version: "2024",
                mimetype: "text/rust",
                file_extension: ".rs",
                pygments_lexer: "rust",
                codemirror_mode: "rust",
            },
            banner: format!("Cuprite {version}: GPU arrays in Rust. Try %gpuinfo or %lsmagic."),
            help_links: vec![HelpLink {
                text: "The Rust standard library",
                url: "https://doc.rust-lang.org/std/",
            }],
            debugger: false,
            supported_features: Vec::new(),
        }
    }

    fn interrupt(&self) {
        self.interrupts.request();
    }

    fn shut_down(&self) -> ! {
        self.workspace.set_interrupted(true);
        self.interrupts.kill_worker();
        self.workspace.remove();
        os::exit_immediately()
    }
}
