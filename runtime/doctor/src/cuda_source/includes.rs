//! Decides what becomes of each `#include`, since NVRTC has none of the host's headers.

use super::tokens::{self, Kind};
use crate::discovery::nvrtc::Compiler;
use std::collections::HashSet;
use std::path::Path;

/// Without their `.h`. The prelude has what device code uses of these.
const HOST_HEADERS: &str = "assert complex ctype errno fcntl float getopt inttypes limits malloc \
    math memory omp pthread stdarg stdbool stddef stdint stdio stdlib string time unistd windows \
    cuda cuda_runtime cuda_runtime_api cuda_profiler_api device_launch_parameters \
    device_functions cublas cublas_v2 cublasLt cudnn cufft curand cusolverDn cusparse nvToolsExt";
const HOST_FOLDERS: [&str; 9] = [
    "sys/",
    "cub/util_allocator",
    "bits/",
    "nvtx3/",
    "cub/device/",
    "torch/",
    "ATen/",
    "c10/",
    "pybind11/",
];
/// This includes CUB's device-wide algorithms too, which NVRTC cannot compile.
const ALL_OF_CUB: &str = "cub/cub.cuh";
/// How the names of NVIDIA's headers for device code start.
const NVIDIA_HEADERS: [&str; 7] = [
    "cuda_fp",
    "cuda_bf",
    "cuda/",
    "cooperative_groups",
    "mma.h",
    "curand_kernel.h",
    "cub/",
];

pub(super) struct Included {
    /// The source with spaces in place of the lines that NVRTC must not follow.
    pub source: String,
    /// Its identifiers, those in macros too.
    pub names: HashSet<String>,
    /// The headers that stand in for `cub/cub.cuh`.
    pub cub_headers: Vec<String>,
    /// A warning for each header that was not found.
    pub notes: Vec<String>,
    pub reads_own_files: bool,
}

pub(super) fn resolve(source: &str, compiler: &Compiler) -> Included {
    let tokens = tokens::tokens(source);
    let is_code = |token: &&tokens::Token| match token.directive() {
        Some((name, _)) => name == "define",
        None => token.kind == Kind::Code,
    };
    let names = tokens.iter().filter(is_code);
    let names = names.flat_map(|token| tokens::words(token.text));
    let mut included = Included {
        source: String::new(),
        names: names.map(Into::into).collect(),
        cub_headers: Vec::new(),
        notes: Vec::new(),
        reads_own_files: false,
    };
    let mut dropped = Vec::new();
    for token in &tokens {
        if let Some(("include", rest)) = token.directive()
            && !included.keeps(rest, token.line, compiler)
        {
            dropped.push(token.range());
        }
    }
    included.source = tokens::blank(source, dropped);
    included
}

impl Included {
    /// Notes one `#include`, and says whether NVRTC should follow it.
    fn keeps(&mut self, operand: &str, line: usize, compiler: &Compiler) -> bool {
        let Some(header) = operand.split(['<', '"', '>']).nth(1) else {
            self.reads_own_files = true;
            return true;
        };
        let is_unused_thrust = header.starts_with("thrust/") && !self.names.contains("thrust");
        if is_for_host(header) || is_unused_thrust {
            return false;
        }
        if !compiler.has_header(header) {
            let is_own = operand.starts_with('"') || Path::new(header).is_absolute();
            let is_found = is_own && Path::new(header).is_file();
            self.reads_own_files |= is_found;
            self.notes
                .extend((!is_found).then(|| missing(header, line)));
            return is_found;
        }
        if header == ALL_OF_CUB {
            self.cub_headers = self
                .names
                .iter()
                .filter_map(|name| cub_header(name))
                .collect();
            self.cub_headers
                .retain(|header| compiler.has_header(header));
            self.cub_headers.sort();
            self.cub_headers.push("cub/util_type.cuh".into());
        }
        header != ALL_OF_CUB
    }
}

fn is_for_host(header: &str) -> bool {
    let is_of_cpp = !header.contains(['.', '/']);
    let is_listed = |stem| HOST_HEADERS.split(' ').any(|name| name == stem);
    is_of_cpp
        || header.strip_suffix(".h").is_some_and(is_listed)
        || HOST_FOLDERS.iter().any(|folder| header.starts_with(folder))
}

fn missing(header: &str, line: usize) -> String {
    let is_of_nvidia = NVIDIA_HEADERS.iter().any(|start| header.starts_with(start));
    let advice = if is_of_nvidia {
        "`cuprite install --cuda` fetches NVIDIA's headers"
    } else {
        "if the kernels need it, paste it into the cell"
    };
    format!("line {line}: warning: {header} was not found, and is skipped; {advice}")
}

/// Where CUB would have a class: `BlockRadixSort` is in `cub/block/block_radix_sort.cuh`.
fn cub_header(class: &str) -> Option<String> {
    let class = match class {
        _ if class.starts_with("LoadDirect") => "BlockLoad",
        _ if class.starts_with("StoreDirect") => "BlockStore",
        _ => class,
    };
    let scopes = ["Block", "Warp", "Thread"];
    let scope = scopes.into_iter().find(|scope| class.starts_with(scope));
    let scope = scope.or(class.ends_with("Iterator").then_some("Iterator"))?;
    let mut file = String::new();
    for letter in class.chars() {
        if letter.is_uppercase() && !file.is_empty() {
            file.push('_');
        }
        file.push(letter.to_ascii_lowercase());
    }
    Some(format!("cub/{}/{file}.cuh", scope.to_lowercase()))
}
