//! Unpacks the runtime's sources into the folder where cargo builds them.

use super::search::search_path;
use super::toolchain::Toolchain;
use super::{carried, commands, files};
use anyhow::Result;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The tables of a manifest that are about files which the program does not carry.
const UNUSED_TABLES: [&str; 4] = ["dev-dependencies", "test", "example", "bench"];

/// Leaves only the carried sources in `folder`, beside the entries that `kept` names.
///
/// An earlier release may have built there, and cargo would find its `build.rs` and its modules.
pub fn unpack(folder: &Path, kept: &[&str]) -> Result<()> {
    let names = carried::files("runtime").map(|(name, _)| name);
    let wanted: Vec<PathBuf> = names
        .chain(kept.iter().copied())
        .map(|name| folder.join(name))
        .collect();
    remove_all_but(folder, &wanted)?;
    for (name, bytes) in carried::files("runtime") {
        let bytes = if name.ends_with("Cargo.toml") {
            &library_manifest(bytes, name == "Cargo.toml")?
        } else {
            bytes
        };
        files::replace(&folder.join(name), bytes, files::DATA)?;
    }
    Ok(())
}

/// cargo, for the package in `folder`. It stays off the network if it has every crate.
pub fn cargo(toolchain: &Toolchain, folder: &Path) -> Command {
    let plain = || {
        let mut cargo = Command::new(toolchain.tool("cargo"));
        cargo
            .current_dir(folder)
            .env("PATH", search_path())
            .env("RUSTC", toolchain.tool("rustc"));
        cargo
    };
    let fetch = ["fetch", "--offline", "--target", toolchain.host()];
    let has_every_crate = commands::output(plain().args(fetch)).is_some();
    let mut cargo = plain();
    cargo.args(has_every_crate.then_some("--offline"));
    cargo
}

fn remove_all_but(folder: &Path, wanted: &[PathBuf]) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = entry.path();
        if wanted.contains(&path) {
            continue;
        }
        let holds_wanted = wanted.iter().any(|inner| inner.starts_with(&path));
        if holds_wanted && entry.file_type()?.is_dir() {
            remove_all_but(&path, wanted)?;
        } else {
            files::remove(&path)?;
        }
    }
    Ok(())
}

/// A manifest for the library alone. The root's also makes it a workspace of its own.
fn library_manifest(original: &[u8], is_root: bool) -> Result<Vec<u8>> {
    let mut manifest: toml::Table = toml::from_slice(original)?;
    for table in UNUSED_TABLES {
        manifest.remove(table);
    }
    if is_root {
        manifest.insert("workspace".into(), toml::Table::new().into());
    }
    Ok(toml::to_string(&manifest)?.into_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_earlier_release_leaves_only_its_target_folder() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        let old = ["build.rs", "src/moved.rs", "src/moved/mod.rs", "doctor"];
        for name in old.iter().chain(&["target/release/built", "src/lib.rs"]) {
            files::replace(&path(name), b"old", files::DATA).unwrap();
        }

        unpack(folder.path(), &["target"]).unwrap();

        assert!(old.iter().all(|name| !path(name).is_file()));
        assert!(!path("src/moved").exists());
        assert!(path("doctor/src/lib.rs").is_file());
        assert!(path("simulator/Cargo.toml").is_file());
        assert_ne!(fs::read(path("src/lib.rs")).unwrap(), b"old");
        assert_eq!(fs::read(path("target/release/built")).unwrap(), b"old");
    }
}
