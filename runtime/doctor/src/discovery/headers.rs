//! Finds NVIDIA's headers beside an NVRTC, so that they are of its version.

use super::host::Host;
use super::search::{self, Found};
use std::path::{Path, PathBuf};

/// A folder that has one of these is worth searching: the runtime's, the compiler's, CCCL's or
/// cuRAND's.
const MARKS: [&str; 4] = [
    "cuda_fp16.h",
    "crt/mma.h",
    "cuda/std/version",
    "curand_kernel.h",
];

/// Only CCCL has this. PyTorch's wheels, for one, bring an NVRTC without CCCL.
pub const OF_CCCL: &str = "cuda/std/version";

/// An NVRTC's own headers, or if those are not whole, another's of its major version.
pub fn for_nvrtc(host: &Host, nvrtc: &Found, major: u32) -> Vec<PathBuf> {
    let own = beside(host, nvrtc);
    if are_whole(host, &own) {
        return own;
    }
    let roots = search::roots(host);
    let others = roots.iter().flat_map(|root| root.find(host, "nvrtc"));
    let alike = others.filter(|(other, _)| *other == major);
    let mut headers = alike.map(|(_, found)| beside(host, &found));
    headers.find(|found| are_whole(host, found)).unwrap_or(own)
}

pub fn are_whole(host: &Host, folders: &[PathBuf]) -> bool {
    let has = |header| {
        folders
            .iter()
            .any(|folder| host.exists(folder.join(header)))
    };
    MARKS.into_iter().all(has)
}

/// The folders of headers that were installed with an NVRTC.
pub fn beside(host: &Host, nvrtc: &Found) -> Vec<PathBuf> {
    let mut folders: Vec<PathBuf> = Vec::new();
    for library in [&nvrtc.path, &nvrtc.real] {
        let places = library.parent().map(|folder| places(host, folder));
        for folder in places.unwrap_or_default() {
            let real = host.resolve(&folder);
            let is_marked = MARKS.iter().any(|mark| host.exists(folder.join(mark)));
            if is_marked && !folders.contains(&real) {
                folders.push(real);
            }
        }
    }
    folders
}

fn places(host: &Host, libraries: &Path) -> Vec<PathBuf> {
    // Debian puts libraries one folder further down, in `lib/x86_64-linux-gnu`.
    let is_for_libraries =
        |folder: &&Path| ["lib", "lib64"].iter().any(|name| folder.ends_with(name));
    let libraries = libraries.ancestors().take(2).find(is_for_libraries);
    let Some(prefix) = libraries.and_then(Path::parent) else {
        return Vec::new();
    };
    let mut prefixes = vec![prefix.to_owned()];
    prefixes.extend(host.list(prefix.join("targets"), ""));
    // CUDA 12 has a folder for each wheel, and CUDA 13 one for all.
    if prefix.ends_with("nvidia/cuda_nvrtc") {
        let wheels = ["cuda_runtime", "cuda_nvcc", "cuda_cccl", "curand"];
        prefixes.extend(wheels.map(|wheel| prefix.with_file_name(wheel)));
    }
    let inner = |prefix: &PathBuf| ["include", "include/cccl"].map(|folder| prefix.join(folder));
    prefixes.iter().flat_map(inner).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_installation_gives_its_own_headers() {
        let layouts = [
            ("/s/nvidia/cuda_nvrtc/lib", "/s/nvidia/cuda_cccl/include"),
            ("/s/nvidia/cu13/lib", "/s/nvidia/cu13/include/cccl"),
            ("/opt/cuda/lib64", "/opt/cuda/include"),
            ("/conda/lib", "/conda/targets/x86_64-linux/include"),
            ("/usr/lib/x86_64-linux-gnu", "/usr/include"),
        ];
        let mut host = Host::linux();
        for (_, headers) in layouts {
            host = host.with_file(&format!("{headers}/cuda/std/version"), "");
        }
        for (libraries, headers) in layouts {
            let path = Path::new(libraries).join("libnvrtc.so.12");
            let nvrtc = Found {
                real: path.clone(),
                path,
                origin: String::new(),
            };
            assert_eq!(beside(&host, &nvrtc), [Path::new(headers)]);
        }
    }
}
