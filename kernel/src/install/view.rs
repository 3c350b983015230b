//! Writes the analyser's view: the sources of the crates whose types reach users.
//!
//! The view names no outside crate, so reading it needs no registry and no network. It is never
//! compiled. A change to what is written here needs a new `FORMAT` in `runtime.rs`.

use anyhow::{Context, Result};
use cargo_metadata::Artifact;
use ra_ap_syntax::ast::{self, HasVisibility};
use ra_ap_syntax::{AstNode, Edition, SyntaxKind, SyntaxNode};
use std::fs;
use std::path::Path;

/// The crates of the standard library that the analyser reads.
pub const LIBRARY_CRATES: [&str; 3] = ["core", "alloc", "std"];

/// Each crate with its dependencies within the view.
const CRATES: [(&str, &[&str]); 8] = [
    (
        "cuprite",
        &[
            "cuprite_doctor",
            "cuprite_simulator",
            "num_complex",
            "plotters",
        ],
    ),
    ("cuprite_doctor", &[]),
    ("cuprite_simulator", &[]),
    ("num_complex", &["num_traits"]),
    ("num_traits", &[]),
    (
        "plotters",
        &["num_traits", "plotters_backend", "plotters_svg"],
    ),
    ("plotters_backend", &[]),
    ("plotters_svg", &["plotters_backend"]),
];

/// evcxr has the analyser offer private names too, but it never offers unstable ones. The feature
/// is an internal one, which keeps that true on a nightly compiler.
const NOT_OFFERED: &str = "#[unstable(feature = \"rustc_attrs\")] ";

pub fn write_crates(view: &Path, built: &[Artifact]) -> Result<()> {
    for (name, dependencies) in CRATES {
        let artifact = built
            .iter()
            .find(|artifact| artifact.target.name == name)
            .with_context(|| format!("{name} was not built"))?;
        let sources = artifact.manifest_path.with_file_name("src");
        let folder = view.join(name);
        copy_sources(sources.as_std_path(), &folder.join("src"))?;
        fs::write(folder.join("Cargo.toml"), manifest(artifact, dependencies)?)?;
    }
    Ok(())
}

pub fn write_standard_library(view: &Path, library: &Path) -> Result<()> {
    for name in LIBRARY_CRATES {
        copy_sources(
            &library.join(name).join("src"),
            &view.join(name).join("src"),
        )?;
    }
    Ok(())
}

/// A manifest that turns on the features that the crate was built with.
fn manifest(artifact: &Artifact, dependencies: &[&str]) -> Result<String> {
    let name = artifact.target.name.as_str();
    let edition = artifact.target.edition.as_str();
    let mut enabled = artifact.features.clone();
    enabled.retain(|feature| feature != "default");
    let mut features = toml::Table::new();
    for feature in &enabled {
        features.insert(feature.clone(), toml::value::Array::new().into());
    }
    features.insert("default".into(), enabled.into());
    let mut siblings = toml::Table::new();
    for &sibling in dependencies {
        let path = format!("../{sibling}");
        siblings.insert(sibling.into(), toml::toml! { path = path }.into());
    }
    let package = toml::toml! {
        name = name
        version = "0.0.0"
        edition = edition
    };
    let tables = [
        ("package", package),
        ("features", features),
        ("dependencies", siblings),
    ];
    Ok(toml::to_string(&std::collections::BTreeMap::from(tables))?)
}

fn copy_sources(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let source = entry.path();
        let copy = to.join(entry.file_name());
        if source.is_dir() {
            copy_sources(&source, &copy)?;
        } else if source.extension().is_some_and(|ending| ending == "rs") {
            fs::write(copy, mark_private_names(&fs::read_to_string(source)?))?;
        }
    }
    Ok(())
}

/// Keeps Tab from offering what a cell could not use.
fn mark_private_names(source: &str) -> String {
    let file = ast::SourceFile::parse(source, Edition::CURRENT).syntax_node();
    let mut marked = String::new();
    let mut copied = 0;
    for definition in file.descendants().filter(is_private) {
        // The mark goes after the comments and attributes, and before the first word.
        let mut parts = definition.children_with_tokens();
        let first = parts.find(|part| !part.kind().is_trivia() && part.kind() != SyntaxKind::ATTR);
        let start = first.map_or(copied, |first| first.text_range().start().into());
        marked += &source[copied..start];
        marked += NOT_OFFERED;
        copied = start;
    }
    marked + &source[copied..]
}

/// Whether a node is a field, a method or a constant of a type, and only its crate can use it.
///
/// What a module holds needs no mark, because the analyser knows what can be imported.
fn is_private(node: &SyntaxNode) -> bool {
    let owner = node.ancestors().nth(2);
    let is_member = match node.kind() {
        SyntaxKind::RECORD_FIELD | SyntaxKind::TUPLE_FIELD => {
            owner.is_some_and(|owner| owner.kind() != SyntaxKind::VARIANT)
        }
        SyntaxKind::FN | SyntaxKind::CONST => owner
            .and_then(ast::Impl::cast)
            .is_some_and(|block| block.trait_().is_none()),
        _ => false,
    };
    let visibility = || ast::AnyHasVisibility::cast(node.clone())?.visibility();
    is_member && visibility().is_none_or(|visibility| visibility.syntax().text() != "pub")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_private_members_are_marked() {
        let expected = "pub struct A { pub a: u8, @b: u8, @pub(crate) c: u8 }
            struct B(@u8, pub u8);
            enum C { D { e: u8 }, F(u8) }
            impl A { /** Text. */ #[inline] @fn g() {} pub fn h() { fn inner() {} } }
            impl Clone for A { fn clone(&self) -> Self {} }
            trait I { fn j(); }";
        let marked = mark_private_names(&expected.replace('@', ""));
        assert_eq!(marked.replace(NOT_OFFERED, "@"), expected);
    }
}
