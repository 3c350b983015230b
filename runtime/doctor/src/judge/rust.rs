//! Judges the Rust toolchain that builds cells.

use super::finding::Severity::{Error, Warning};
use super::finding::{Finding, finding};
use crate::facts::{RustOrigin, RustToolchain};
use crate::text::shell_word;
use crate::version::Version;

const CODE: &str = "rust-toolchain";

pub fn toolchain(rust: &RustToolchain) -> Option<Finding> {
    let error = |message: &str, fix: String| Some(finding(CODE, Error, message, fix));
    let Some(now) = &rust.version else {
        let message = "rustc is missing or does not run, so cells cannot build.";
        return error(message, how_to_get_rust(rust));
    };
    let oldest = env!("CARGO_PKG_RUST_VERSION");
    let version = now.split(' ').find_map(Version::parse);
    if version.is_some_and(|version| Some(version) < Version::parse(oldest)) {
        let message = format!("The compiler is {now}, and Cuprite needs {oldest} or later.");
        return error(&message, how_to_get_rust(rust));
    }
    if !rust.cargo {
        let message = "cargo is missing, so cells cannot build.";
        return error(message, how_to_add("cargo", rust));
    }
    if !rust.shared_std {
        let message = "This Rust has no shared libstd, which cells link to.";
        return error(message, how_to_get_rust(rust));
    }
    if !rust.runtime_built && matches!(rust.origin, RustOrigin::Wheels) {
        let message = "The array runtime is missing, or another compiler has built it.";
        return error(message, how_to_get_rust(rust));
    }
    if !rust.runtime_built && !rust.rust_src {
        let message = "rust-src is missing, so the types of variables cannot be inferred.";
        return error(message, how_to_add("rust-src", rust));
    }
    if !rust.runtime_built && !rust.linker {
        let fix = "Install a C compiler (Ubuntu: `sudo apt install build-essential`).";
        return error(
            "There is no `cc` to link the array runtime with.",
            fix.into(),
        );
    }
    let then = rust.installed_with.as_ref()?;
    let message = format!(
        "The runtime was built by {then}, and the compiler is now {now}. \
         The next kernel rebuilds it first."
    );
    let fix = format!("Run `{}`.", install_command(rust));
    Some(finding(CODE, Warning, message, fix))
}

fn how_to_get_rust(rust: &RustToolchain) -> String {
    let first = match rust.origin {
        RustOrigin::Wheels => {
            return "Run the command that installed Cuprite's wheels again, \
                    with `--force-reinstall` added."
                .into();
        }
        RustOrigin::Rustup(_) => "Run `rustup update stable && rustup default stable`",
        RustOrigin::Other => "Install Rust from rustup.rs, or run `rustup default stable`",
    };
    format!("{first}. Then run `{}`.", install_command(rust))
}

fn how_to_add(component: &str, rust: &RustToolchain) -> String {
    match &rust.origin {
        RustOrigin::Wheels => how_to_get_rust(rust),
        RustOrigin::Rustup(name) => {
            let name = shell_word(name);
            format!("Run `rustup component add {component} --toolchain {name}`.")
        }
        RustOrigin::Other => format!(
            "This Rust is not rustup's, so install {component} with the package manager that it \
             came from. Or install Rust from rustup.rs, and run `{}`.",
            install_command(rust)
        ),
    }
}

fn install_command(rust: &RustToolchain) -> String {
    match &rust.prefix {
        Some(prefix) => format!("cuprite install --prefix {}", shell_word(prefix)),
        None => "cuprite install".into(),
    }
}
