//! The kernel process's own life: its environment, signals, and an exit that leaves nothing behind.

use crate::evaluator::{Channels, Links, Workspace};
use crate::protocol::Control;
use serde_json::{Value, json};
use std::ffi::OsString;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::time::Duration;

/// Points evcxr and its analyser at the workspace. Returns `PATH` for the user's own code.
///
/// # Safety
/// No other thread may exist.
pub unsafe fn set_environment(
    workspace: &Workspace,
    channels: &Channels,
) -> anyhow::Result<OsString> {
    let user_path = crate::install::search_path();
    let path = std::env::join_paths(
        [workspace.tools()]
            .into_iter()
            .chain(std::env::split_paths(&user_path)),
    )?;
    let (name, descriptors) = channels.variable();
    // SAFETY: as the caller promises.
    unsafe {
        workspace
            .variables()
            .iter()
            .for_each(|(name, value)| std::env::set_var(name, value));
        [(name, descriptors.into()), ("PATH", path)]
            .iter()
            .for_each(|(name, value)| std::env::set_var(name, value));
        // These would send the analyser to another compiler.
        [
            "RUSTC",
            "RUSTC_WRAPPER",
            "CARGO",
            "CARGO_BUILD_TARGET",
            "EVCXR_IS_RUNTIME",
        ]
        .iter()
        .for_each(|name| std::env::remove_var(name));
    }
    Ok(user_path)
}

/// Acts on signals, kills code that ignores an interrupt, and exits if Jupyter has died.
pub fn supervise(links: Links) {
    static SIGNAL: AtomicI32 = AtomicI32::new(0);
    extern "C" fn note(signal: i32) {
        SIGNAL.store(signal, Relaxed);
    }
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        // SAFETY: the handler only stores to an atomic.
        unsafe { libc::signal(signal, note as *const () as usize) };
    }
    let jupyter = std::env::var("JPY_PARENT_PID")
        .ok()
        .map(|pid| std::path::Path::new("/proc").join(pid))
        .filter(|process| process.exists());
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(Duration::from_millis(50));
            match SIGNAL.swap(0, Relaxed) {
                libc::SIGINT => links.interrupt(),
                0 if jupyter.as_ref().is_none_or(|process| process.exists()) => {
                    links.interrupts.enforce()
                }
                _ => links.shut_down(),
            }
        }
    });
}

impl Control for Links {
    fn info(&self) -> Value {
        let version = env!("CARGO_PKG_VERSION");
        json!({
            "implementation": "cuprite",
            "implementation_version": version,
            "banner": format!("Cuprite {version}: GPU arrays in Rust. Try %gpuinfo or %lsmagic."),
            "help_links": [{"text": "The Rust standard library", "url": "https://doc.rust-lang.org/std/"}],
            "debugger": false,
            "supported_features": [],
            "language_info": {
                "name": "rust", "version": "2024", "mimetype": "text/rust", "file_extension": ".rs",
                "pygments_lexer": "rust", "codemirror_mode": "rust",
            },
        })
    }

    fn interrupt(&self) {
        self.interrupts.request();
    }

    fn shut_down(&self) -> ! {
        self.workspace.set_interrupted(true);
        self.interrupts.kill_worker();
        self.workspace.remove();
        // SAFETY: this skips exit handlers, which other threads may be in the middle of using.
        unsafe { libc::_exit(0) }
    }
}
