//! Collects the licences of all that the wheels hold.

use crate::install::toolchain::Toolchain;
use crate::install::{files, sources};
use anyhow::{Context, Result, ensure};
use cargo_metadata::{MetadataCommand, Package};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

pub const OWN: [(&str, &str); 2] = [
    ("LICENSE-APACHE", include_str!("../../../LICENSE-APACHE")),
    ("LICENSE-MIT", include_str!("../../../LICENSE-MIT")),
];
pub const THIRD_PARTY: &str = "LICENSE-THIRD-PARTY";
/// Where a toolchain keeps its licences.
pub const RUST_DOCS: &str = "share/doc";

const MANIFEST: &str = include_str!("../../../Cargo.toml");
const PREFACE: &str = "\
The program and the runtime hold the crates below, each with its licence and the address of its source.
They may also hold parts of GCC's libraries, under the GCC Runtime Library Exception.";

/// The licence files of rustc, its standard library, LLVM and cargo, within the sysroot.
pub fn of_rust(toolchain: &Toolchain) -> Result<Vec<PathBuf>> {
    let docs = toolchain.sysroot.join(RUST_DOCS);
    let mut found = files::named(&docs.join("rust"), is_notice);
    found.retain(|file| file.is_file());
    ensure!(
        !found.is_empty(),
        "Rust's licences are not in {}; use a Rust from rustup",
        docs.display()
    );
    found.extend(files::named(&docs.join("rust/licenses"), |_| true));
    found.extend(files::named(&docs.join("cargo"), is_notice));
    let within = |file: &PathBuf| Ok(file.strip_prefix(&toolchain.sysroot)?.into());
    found.iter().map(within).collect()
}

/// A list of the crates within the program and the runtime, and then each of their notices once.
pub fn of_crates(toolchain: &Toolchain) -> Result<String> {
    let mut text = format!("{PREFACE}\n\n");
    let mut notices: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for package in packages(toolchain)? {
        let name = format!("{} {}", package.name, package.version);
        let licence = package.license.as_deref().unwrap_or("see below");
        let source = package.repository.as_deref().unwrap_or_default();
        let authors = package.authors.join(", ");
        text += format!("{name} ({licence}) {source} {authors}").trim_end();
        text += "\n";
        for notice in notices_of(&package)? {
            notices.entry(notice).or_default().push(name.clone());
        }
    }
    for (notice, names) in notices {
        let rule = "=".repeat(80);
        text += &format!("\n{rule}\n{}\n{rule}\n{notice}\n", names.join(", "));
    }
    Ok(text)
}

/// Asks cargo about a package with the dependencies of the program and the runtime together.
fn packages(toolchain: &Toolchain) -> Result<Vec<Package>> {
    let folder = tempfile::tempdir()?;
    sources::unpack(folder.path(), &[])?;
    let manifest = folder.path().join("Cargo.toml");
    let mut together: toml::Table = fs::read_to_string(&manifest)?.parse()?;
    let program: toml::Table = MANIFEST.parse()?;
    let mut added = program["dependencies"].clone();
    let table = added.as_table_mut().context("a manifest is damaged")?;
    table.remove("cuprite-doctor");
    together.insert("build-dependencies".into(), added);
    fs::write(&manifest, toml::to_string(&together)?)?;

    let output = sources::cargo(toolchain, folder.path())
        .args([
            "metadata",
            "--quiet",
            "--format-version=1",
            "--filter-platform",
        ])
        .arg(toolchain.host())
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "cargo cannot list the crates");
    let mut packages = MetadataCommand::parse(String::from_utf8(output.stdout)?)?.packages;
    packages.retain(|package| package.source.is_some());
    Ok(packages)
}

/// Those of the C code and the fonts that a crate holds are in its inner folders.
fn notices_of(package: &Package) -> Result<Vec<String>> {
    let folder = package.manifest_path.with_file_name("");
    let mut notices = Vec::new();
    for file in files::within(folder.as_std_path())? {
        let is_text = file.extension().is_some_and(|ending| ending == "txt");
        let is_about_font = file.starts_with("fonts") && is_text;
        if is_about_font || has_notice_name(&file) {
            let bytes = fs::read(folder.as_std_path().join(file))?;
            notices.push(String::from_utf8_lossy(&bytes).trim().into());
        }
    }
    Ok(notices)
}

fn has_notice_name(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    is_notice(&name) && !name.ends_with(".rs")
}

fn is_notice(name: &str) -> bool {
    let starts = ["LICEN", "UNLICEN", "COPYING", "COPYRIGHT", "NOTICE"];
    let name = name.to_uppercase();
    starts.iter().any(|start| name.starts_with(start))
}
