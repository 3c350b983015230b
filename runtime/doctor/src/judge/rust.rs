//! Judges the Rust toolchain that builds cells.

use super::finding::Severity::{Error, Warning};
use super::finding::{Finding, finding};
use crate::facts::RustToolchain;

const CODE: &str = "rust-toolchain";

pub fn toolchain(rust: &RustToolchain) -> Option<Finding> {
    let error = |message: &str, fix: &str| Some(finding(CODE, Error, message, fix));
    let Some(now) = &rust.version else {
        return error(
            "rustc is missing or does not run, so cells cannot build.",
            "Install Rust from rustup.rs, or run `rustup default stable`. \
             Then run `cuprite install`.",
        );
    };
    if !rust.cargo {
        return error(
            "cargo is missing, so cells cannot build.",
            "Run `rustup component add cargo`.",
        );
    }
    if !rust.rust_src {
        return error(
            "rust-src is missing, so the types of variables cannot be inferred.",
            "Run `rustup component add rust-src`.",
        );
    }
    if !rust.shared_std {
        return error(
            "This Rust has no shared libstd, which cells link to.",
            "Install Rust from rustup.rs, then run `cuprite install`.",
        );
    }
    if !rust.linker {
        return error(
            "There is no `cc`, which rustc links cells with.",
            "Install a C compiler (Ubuntu: `sudo apt install build-essential`).",
        );
    }
    let then = rust.installed_with.as_ref()?;
    let message = format!(
        "The runtime was built by {then}, and the compiler is now {now}. \
         The next kernel rebuilds it first."
    );
    Some(finding(CODE, Warning, message, "Run `cuprite install`."))
}
