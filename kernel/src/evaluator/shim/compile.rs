//! Compiles one cell with rustc, and answers evcxr as cargo would.

use super::super::workspace::{Setup, Workspace};
use super::rewrite::{Generated, Moves};
use anyhow::{Context, Result};
use cargo_metadata::diagnostic::Diagnostic;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

/// Reports success with an empty library, for a cell that will not be run.
pub fn pretend(workspace: &Workspace) -> Result<ExitCode> {
    let library = workspace.path().join("pretend.so");
    fs::write(&library, "")?;
    report(&library)
}

fn report(library: &Path) -> Result<ExitCode> {
    if let Some(file) = std::env::var_os("EVCXR_EXECUTION_SO_PATH") {
        fs::write(file, library.as_os_str().as_encoded_bytes())?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn cell(
    workspace: &Workspace,
    setup: &Setup,
    dependencies: &[OsString],
    check_only: bool,
) -> Result<ExitCode> {
    let source = fs::read_to_string("src/lib.rs")?;
    // After an error, evcxr compiles again without `catch_unwind`. That only repeats the error.
    if !check_only && !source.contains("std::panic::catch_unwind(") {
        return pretend(workspace);
    }
    let folder = workspace.new_cell(&source)?;
    let (file, library) = (folder.join("lib.rs"), folder.join("cell.so"));
    let level = opt_level()?;
    let mut rustc = Command::new(setup.toolchain.tool("rustc"));
    rustc.args([
        "--crate-name=ctx",
        "--edition=2024",
        "--crate-type=cdylib",
        "--error-format=json",
        "-Awarnings",
        "-Ccodegen-units=1",
        "-Cembed-bitcode=no",
    ]);
    rustc.args(setup.toolchain.linker_argument());
    rustc.args(
        setup
            .toolchain
            .links_with_lld()
            .then_some("-Clink-arg=-Wl,--threads=1"),
    );
    // Fixed metadata keeps the identity of a notebook's types across `:dep`. Line tables place a panic.
    rustc.args([
        "-Cmetadata=cell",
        "-Cdebuginfo=line-tables-only",
        "-Cdebug-assertions=on",
        &format!("-Copt-level={level}"),
    ]);
    rustc
        .args(check_only.then_some("--emit=metadata"))
        .args(dependencies)
        .arg(file.strip_prefix(workspace.path())?)
        .arg("-o")
        .arg(&library);
    rustc
        .env("CARGO_MANIFEST_DIR", std::env::current_dir()?)
        .env("CARGO_PKG_NAME", "ctx")
        // Half of a small compile is page faults, and rustc's allocator need not give memory back before it exits.
        .env("MALLOC_CONF", "thp:always,narenas:1,dirty_decay_ms:-1")
        .current_dir(workspace.path());

    let (generated, mut moves) = (
        Generated::parse(&source).filter(|_| !check_only),
        Moves::new(),
    );
    loop {
        let (text, stores) = generated.as_ref().map_or_else(
            || (source.clone(), Vec::new()),
            |generated| generated.rewrite(&moves),
        );
        fs::write(&file, text)?;
        let output = rustc.output().context("cannot run rustc")?;
        if output.status.success() {
            return report(&library);
        }
        // An error at one of our own stores means that the cell moved that variable.
        let log = String::from_utf8_lossy(&output.stderr);
        let store_of = |line: &str| {
            let error: Diagnostic = serde_json::from_str(line).ok()?;
            let is_about_a_move = matches!(error.code?.code.as_str(), "E0381" | "E0382" | "E0505");
            let at = error.spans.iter().find(|span| span.is_primary)?.byte_start as usize;
            stores
                .iter()
                .find(|store| is_about_a_move && store.range.contains(&at))
        };
        let is_real = |line: &&str| {
            store_of(line).is_none()
                && !line.starts_with("<jemalloc>")
                && !line.contains("\"level\":\"failure-note\"")
                && !line.contains("aborting due to")
        };
        if log.lines().any(|line| is_real(&line))
            || !log.lines().any(|line| store_of(line).is_some())
        {
            log.lines()
                .filter(is_real)
                .for_each(|line| eprintln!("{line}"));
            return Ok(ExitCode::FAILURE);
        }
        for store in log.lines().filter_map(store_of) {
            let move_kind = moves.entry(store.name.clone()).or_insert(store.otherwise);
            *move_kind = store.otherwise.max(*move_kind);
        }
    }
}

/// The level that `:opt` has put in the cell's manifest.
fn opt_level() -> Result<String> {
    let manifest: toml::Value = toml::from_str(&fs::read_to_string("Cargo.toml")?)?;
    let level = ["profile", "dev", "opt-level"]
        .into_iter()
        .try_fold(&manifest, |table, key| table.get(key));
    Ok(match level {
        Some(toml::Value::String(letter)) => letter.clone(),
        Some(number) => number.to_string(),
        None => "2".into(),
    })
}
