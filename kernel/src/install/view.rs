//! Writes the analyser's view of the runtime: the sources of the crates whose types reach users.
//!
//! The view names no outside crate, so reading it needs no registry and no network. It is never compiled.

use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};

/// Each crate with its edition and its dependencies within the view.
const CRATES: [(&str, u32, &[&str]); 7] = [
    (
        "cuprite",
        2024,
        &["cuprite_doctor", "num_complex", "plotters"],
    ),
    ("cuprite_doctor", 2024, &[]),
    ("num_complex", 2021, &["num_traits"]),
    ("num_traits", 2021, &[]),
    (
        "plotters",
        2018,
        &["num_traits", "plotters_backend", "plotters_svg"],
    ),
    ("plotters_backend", 2018, &[]),
    ("plotters_svg", 2018, &["plotters_backend"]),
];

/// `built` has each crate's name, folder and features.
pub fn write(view: &Path, built: &[(String, PathBuf, Vec<String>)]) -> Result<()> {
    for (name, edition, dependencies) in CRATES {
        let (_, source, features) = built
            .iter()
            .find(|(built, ..)| built == name)
            .with_context(|| format!("{name} was not built"))?;
        copy_rust_files(&source.join("src"), &view.join(name).join("src"))?;
        let features: Vec<&String> = features
            .iter()
            .filter(|feature| *feature != "default")
            .collect();
        let declared: String = features
            .iter()
            .map(|feature| format!("{feature:?} = []\n"))
            .collect();
        let dependencies: String = dependencies
            .iter()
            .map(|other| format!("{other} = {{ path = \"../{other}\" }}\n"))
            .collect();
        let package =
            format!("[package]\nname = \"{name}\"\nversion = \"0.0.0\"\nedition = \"{edition}\"\n");
        fs::write(
            view.join(name).join("Cargo.toml"),
            format!(
                "{package}[features]\ndefault = {features:?}\n{declared}[dependencies]\n{dependencies}"
            ),
        )?;
    }
    Ok(())
}

fn copy_rust_files(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
        if path.is_dir() {
            copy_rust_files(&path, &to.join(name))?;
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            fs::write(to.join(name), fs::read(path)?)?;
        }
    }
    Ok(())
}
