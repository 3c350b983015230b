//! Compiles a marked function's crate, for a GPU or for the CPU, through the cache on disk.

use super::{Compiled, Compiler, Goal, Job, errors_in};
use crate::install::{Runtime, device};
use anyhow::Result;
use cargo_metadata::diagnostic::Diagnostic;
use cuprite_doctor::discovery::nvrtc;
use cuprite_doctor::disk_cache;
use sha2::{Digest, Sha256};
use std::ffi::OsString;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

/// The name of what [`Target::Gpu`] makes, beside its source.
pub const PTX_FILE: &str = "kernel.ptx";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Gpu,
    Cpu,
}

const GPU_ARGUMENTS: [&str; 11] = [
    "--crate-name=kernel",
    "--edition=2024",
    "--error-format=json",
    "-Awarnings",
    // These give one module, with all that the kernel needs of the libraries.
    "--crate-type=staticlib",
    "-Clto=fat",
    "-Cdebuginfo=line-directives-only",
    // As CUDA C does, this joins a product and a sum into one instruction.
    "-Cllvm-args=-nvptx-fma-level=2",
    // A call costs a GPU far more than it does a CPU.
    "-Cllvm-args=-inline-threshold=5000",
    // This takes a check that is the same in every turn out of its loop.
    "-Cllvm-args=-enable-nontrivial-unswitch",
    // This works out the index that would fail, so that a loop that only reads is checked once.
    "-Cllvm-args=-replexitval=always",
];

impl Compiler {
    /// Unless it `is_repeatable`, no earlier result for the same source will do.
    pub fn compile_kernel(
        &mut self,
        source: &str,
        target: Target,
        is_repeatable: bool,
    ) -> Result<Compiled> {
        let toolchain = &self.setup.toolchain;
        let identity = self
            .identity
            .get_or_insert_with(|| Runtime::identity(toolchain));
        let chance = (!is_repeatable).then(uuid::Uuid::new_v4);
        // Machines that share a home folder share the cache.
        let processor = (target == Target::Cpu).then(processor_features);
        let inputs = (identity, GPU_ARGUMENTS, target, processor, chance, source);
        let name = hex::encode(&Sha256::digest(format!("{inputs:?}"))[..12]);
        let folder = PathBuf::from("cells").join(&name);
        let library = self
            .links
            .workspace
            .path()
            .join(&folder)
            .join(match target {
                Target::Gpu => PTX_FILE,
                Target::Cpu => "cell.so",
            });
        let known = self.errors.get(&name).cloned();
        let errors = match known.filter(|errors| !errors.is_empty() || library.exists()) {
            Some(errors) => errors,
            None => {
                let cached = is_repeatable.then(|| disk_cache::path_for(&name));
                self.fetch_or_build(source, target, &folder, &library, cached.as_deref())?
            }
        };
        self.errors.insert(name.clone(), errors.clone());
        Ok(Compiled {
            name,
            library,
            errors,
        })
    }

    fn fetch_or_build(
        &mut self,
        source: &str,
        target: Target,
        folder: &Path,
        product: &Path,
        cached: Option<&Path>,
    ) -> Result<Vec<Diagnostic>> {
        let absolute = self.links.workspace.path().join(folder);
        fs::create_dir_all(&absolute)?;
        if let Some(kept) = cached.and_then(disk_cache::read) {
            // A library that the worker has loaded must not be written over.
            if !product.exists() {
                fs::write(product, kept.image)?;
            }
            return Ok(Vec::new());
        }
        fs::write(absolute.join("lib.rs"), source)?;
        let errors = match target {
            Target::Gpu => self.build_ptx(folder)?,
            Target::Cpu => self.build_native(source, folder)?,
        };
        if let Some(path) = cached.filter(|_| errors.is_empty()) {
            let compiled = nvrtc::Compiled {
                image: fs::read(product)?,
                symbols: Vec::new(),
                log: String::new(),
            };
            // A cache that cannot be written costs only time.
            let _ = disk_cache::write(path, &compiled);
        }
        Ok(errors)
    }

    fn build_ptx(&mut self, folder: &Path) -> Result<Vec<Diagnostic>> {
        let workspace = self.links.workspace.path();
        let libraries = self.setup.runtime.path().join(device::FOLDER);
        // rustc joins the libraries only if it is also to write an archive.
        let archive = folder.join("kernel.a");
        let places = [
            format!("-L{}", libraries.strip_prefix(workspace)?.display()),
            "--extern=cuprite".into(),
            format!(
                "--emit=asm={},link={}",
                folder.join(PTX_FILE).display(),
                archive.display()
            ),
            format!("--out-dir={}", folder.display()),
            "-Zremap-cwd-prefix=.".into(),
            folder.join("lib.rs").display().to_string(),
        ];
        let fixed = [&device::ARGUMENTS[..], &GPU_ARGUMENTS].concat();
        let lines = [fixed.join("\n"), places.join("\n")].join("\n");
        let output = self.gpu_rustc.run(lines.as_bytes(), &self.links.interrupts);
        let _ = fs::remove_file(workspace.join(archive));
        errors_in(&output?)
    }

    fn build_native(&mut self, source: &str, folder: &Path) -> Result<Vec<Diagnostic>> {
        let job = Job {
            source,
            goal: Goal::Build("3"),
            uses_runtime: true,
            is_repeatable: true,
        };
        let mut arguments = self.arguments(&job);
        // Integers wrap, as they do on a GPU.
        arguments.push(OsString::from("-Cdebug-assertions=off"));
        arguments.push(OsString::from("-Ctarget-cpu=native"));
        self.build(&job, arguments, folder)
    }
}

/// What code for `-Ctarget-cpu=native` may rely on.
fn processor_features() -> Option<String> {
    let file = BufReader::new(fs::File::open("/proc/cpuinfo").ok()?);
    let mut lines = file.lines().map_while(Result::ok);
    lines.find(|line| line.starts_with("flags") || line.starts_with("Features"))
}
