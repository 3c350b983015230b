//! Lists the files that may be CUDA's driver and libraries. It loads nothing.

use super::host::{Host, lossy};
use crate::{folders, os};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// The origin of the NVRTC that Cuprite fetches with no maths libraries.
pub(super) const COMPILER_ALONE: &str = "cuprite install";

/// The origin of the libraries that Cuprite fetches for a card.
pub(super) const FETCHED_FOR_CARD: &str = "cuprite install --cuda";

/// A library file, and how the search came to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    /// The path as the search met it.
    pub path: PathBuf,
    /// The file behind all links.
    pub real: PathBuf,
    /// The variable or kind of installation that led here.
    pub origin: String,
}

/// One installation of CUDA's libraries. Related libraries are taken from one root.
#[derive(Clone, Debug)]
pub struct Root {
    /// The variable or kind of installation that led here.
    pub origin: String,
    folders: Vec<PathBuf>,
}

/// The driver libraries, in the order in which the system's loader would meet them.
pub fn drivers(host: &Host) -> Vec<Found> {
    let mut places: Vec<(PathBuf, String)> = Vec::new();
    if host.is_windows() {
        let windows = host.folder_or("SystemRoot", "C:/Windows");
        places.push((windows.join("System32/nvcuda.dll"), "system".into()));
    } else {
        for folder in host.folders("LD_LIBRARY_PATH") {
            for name in ["libcuda.so.1", "libcuda.so"] {
                places.push((folder.join(name), "LD_LIBRARY_PATH".into()));
            }
        }
        for (folder, origin) in system_folders(host) {
            places.push((folder.join("libcuda.so.1"), origin));
        }
    }
    places.retain(|(path, _)| host.exists(path));
    distinct(host, places)
}

/// The folders that the loader searches by itself, each with what names it.
pub(crate) fn system_folders(host: &Host) -> Vec<(PathBuf, String)> {
    let mut files = host.list("/etc/ld.so.conf.d", "");
    files.push("/etc/ld.so.conf".into());
    let mut folders = Vec::new();
    for file in files {
        let text = host.read(&file).unwrap_or_default();
        for line in text.lines().map(str::trim) {
            if line.starts_with('/') {
                folders.push((line.into(), lossy(&file)));
            }
        }
    }
    let multiarch = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    let fixed = [
        "/usr/lib/wsl/lib",
        &multiarch,
        "/usr/lib64",
        "/usr/lib",
        "/usr/local/nvidia/lib64",
        "/run/opengl-driver/lib",
    ];
    folders.extend(fixed.map(|folder| (folder.into(), "system".into())));
    folders
}

/// Every place that may hold CUDA's libraries, those that the user chose first.
pub fn roots(host: &Host) -> Vec<Root> {
    let mut roots = Vec::new();
    let mut add = |origin: &str, folders: Vec<PathBuf>| {
        roots.push(Root {
            origin: origin.into(),
            folders,
        })
    };

    for home in homes(host) {
        for wheels in host.list(home.join("cuda"), "cu").into_iter().rev() {
            add(FETCHED_FOR_CARD, wheel_folders(host, &wheels));
        }
        let compiler = home.join("cuda").join(folders::COMPILER);
        add(COMPILER_ALONE, wheel_folders(host, &compiler));
    }
    for (name, toolkit) in toolkit_variables(host) {
        add(&name, toolkit_folders(host, &toolkit));
    }
    let library_path = if host.is_windows() {
        "PATH"
    } else {
        "LD_LIBRARY_PATH"
    };
    for folder in host.folders(library_path) {
        if !folder.ends_with("stubs") {
            add(library_path, vec![folder]);
        }
    }
    for prefix in host.folders("CONDA_PREFIX") {
        add("conda", toolkit_folders(host, &prefix));
    }
    for site in site_packages(host) {
        add("pip", wheel_folders(host, &site));
    }
    for toolkit in installed_toolkits(host) {
        add("toolkit", toolkit_folders(host, &toolkit));
    }
    for prefix in python_prefixes(host) {
        if host.exists(prefix.join("conda-meta")) {
            add("conda", toolkit_folders(host, &prefix));
        }
    }
    if !host.is_windows() {
        for (folder, origin) in system_folders(host) {
            if !folder.ends_with("stubs") {
                add(&origin, vec![folder]);
            }
        }
    }
    roots
}

impl Root {
    /// The files of one library, such as `cublasLt`, each with the major version in its name.
    pub fn find(&self, host: &Host, library: &str) -> Vec<(u32, Found)> {
        let prefix = if host.is_windows() {
            format!("{library}64_")
        } else {
            format!("lib{library}.so.")
        };
        let mut places = Vec::new();
        for folder in &self.folders {
            let files = host.list(folder, &prefix).into_iter();
            places.extend(files.map(|path| (path, self.origin.clone())));
        }
        distinct(host, places)
            .into_iter()
            .filter(|found| !lossy(&found.path).contains(".alt."))
            .filter_map(|found| Some((major_version(&found.path, &prefix)?, found)))
            .collect()
    }
}

/// The number that follows `prefix` in a library's name.
fn major_version(library: &Path, prefix: &str) -> Option<u32> {
    let name = library.file_name()?.to_string_lossy();
    let version = name.strip_prefix(prefix)?;
    let digits = version.split(|c: char| !c.is_ascii_digit()).next()?;
    let number: u32 = digits.parse().ok()?;
    // Windows names NVRTC 12 `nvrtc64_120_0.dll`.
    Some(if number >= 100 { number / 10 } else { number })
}

/// Each file once, however many links lead to it.
fn distinct(host: &Host, places: Vec<(PathBuf, String)>) -> Vec<Found> {
    let mut seen = HashSet::new();
    let mut found = Vec::new();
    for (path, origin) in places {
        let real = host.resolve(&path);
        if seen.insert(real.clone()) {
            found.push(Found { path, real, origin });
        }
    }
    found
}

/// The installation that this process belongs to, and the user's.
fn homes(host: &Host) -> Vec<PathBuf> {
    let under = |variable, folder| {
        host.folders(variable)
            .into_iter()
            .map(move |base| base.join(folder))
    };
    let user = under("XDG_DATA_HOME", "cuprite")
        .chain(under("HOME", ".local/share/cuprite"))
        .chain(under("APPDATA", "cuprite"));
    host.folders(folders::HOME_VARIABLE)
        .into_iter()
        .chain(user.take(1))
        .collect()
}

/// The toolkits that variables name. A list, or a path that ends in `bin`, is read as meant.
pub(crate) fn toolkit_variables(host: &Host) -> Vec<(String, PathBuf)> {
    let versioned = host
        .variable_names()
        .rev()
        .filter(|name| name.starts_with("CUDA_PATH_V"));
    let names = ["CUDA_HOME", "CUDA_PATH"].into_iter().chain(versioned);
    let mut toolkits = Vec::new();
    for name in names {
        for folder in host.folders(name) {
            toolkits.push((name.into(), toolkit_above(&folder)));
        }
    }
    toolkits
}

fn toolkit_above(folder: &Path) -> PathBuf {
    const INNER: [&str; 6] = ["bin", "lib", "lib64", "x64", "libnvvp", "include"];
    let is_inner = |folder: &Path| INNER.iter().any(|name| folder.ends_with(name));
    let top = folder.ancestors().find(|folder| !is_inner(folder));
    // Joining the components again drops a slash at the end.
    top.unwrap_or(folder).components().collect()
}

/// The toolkit of the `nvcc` on `PATH`.
pub(crate) fn nvcc_toolkit(host: &Host) -> Option<PathBuf> {
    let nvcc = host.resolve(&host.program("nvcc")?);
    Some(toolkit_above(nvcc.parent()?))
}

pub(crate) fn installed_toolkits(host: &Host) -> Vec<PathBuf> {
    let mut toolkits = Vec::from_iter(nvcc_toolkit(host));
    if host.is_windows() {
        let programs = host.folder_or("ProgramFiles", "C:/Program Files");
        let versions = host.list(programs.join("NVIDIA GPU Computing Toolkit/CUDA"), "v");
        toolkits.extend(versions.into_iter().rev());
    } else {
        toolkits.extend(host.list("/usr/local", "cuda"));
        toolkits.extend(host.list("/opt", "cuda"));
    }
    toolkits
}

fn toolkit_folders(host: &Host, toolkit: &Path) -> Vec<PathBuf> {
    if host.is_windows() {
        return ["bin/x64", "bin", "Library/bin/x64", "Library/bin"]
            .map(|folder| toolkit.join(folder))
            .into();
    }
    let mut folders = vec![toolkit.join("lib64"), toolkit.join("lib")];
    for target in host.list(toolkit.join("targets"), "") {
        folders.push(target.join("lib"));
    }
    folders
}

fn wheel_folders(host: &Host, site: &Path) -> Vec<PathBuf> {
    let inner: &[&str] = if host.is_windows() {
        &["bin", "bin/x86_64"]
    } else {
        &["lib"]
    };
    let packages = host.list(site.join("nvidia"), "");
    let folders = packages
        .iter()
        .flat_map(|package| inner.iter().map(|folder| package.join(folder)));
    folders.chain([site.join("torch/lib")]).collect()
}

/// Where Python keeps packages, worked out without running it.
fn site_packages(host: &Host) -> Vec<PathBuf> {
    let mut sites = host.folders("PYTHONPATH");
    for prefix in python_prefixes(host) {
        if host.is_windows() {
            sites.extend([
                prefix.join("Lib/site-packages"),
                prefix.join("site-packages"),
            ]);
        }
        for python in host.list(prefix.join("lib"), "python3") {
            sites.extend([python.join("site-packages"), python.join("dist-packages")]);
        }
    }
    sites.retain(|site| host.exists(site));
    sites
}

fn python_prefixes(host: &Host) -> Vec<PathBuf> {
    // Cuprite's own wheels are in `lib/cuprite` of their environment, and bring an NVRTC.
    let homes = host.folders(folders::HOME_VARIABLE);
    let own = homes.iter().filter_map(|home| home.ancestors().nth(2));
    let mut prefixes: Vec<PathBuf> = own.map(Into::into).collect();
    prefixes.extend([host.folders("VIRTUAL_ENV"), host.folders("CONDA_PREFIX")].concat());
    // Jupyter's own environment counts even when it was never activated.
    for folder in jupyter_folder(host).into_iter().chain(host.folders("PATH")) {
        match folder.file_name().and_then(|name| name.to_str()) {
            Some("bin" | "Scripts") => prefixes.extend(folder.parent().map(Into::into)),
            Some("shims") => prefixes.extend(host.list(folder.with_file_name("versions"), "")),
            _ if host.is_windows() => prefixes.push(folder),
            _ => {}
        }
    }
    prefixes.extend(host.folders("HOME").iter().map(|home| home.join(".local")));
    for data in host.folders("APPDATA") {
        prefixes.extend(host.list(data.join("Python"), "Python3"));
    }
    prefixes.extend(["/usr/local".into(), "/usr".into()]);
    let mut seen = HashSet::new();
    prefixes.retain(|prefix| seen.insert(prefix.clone()));
    prefixes
}

/// The folder of the Python that runs this kernel's Jupyter.
fn jupyter_folder(host: &Host) -> Option<PathBuf> {
    let process = host.variable("JPY_PARENT_PID")?;
    let command_line = host.read(os::command_line_file(&process))?;
    let python = Path::new(command_line.split('\0').next()?);
    let folder = python.parent()?;
    folder.is_absolute().then(|| folder.into())
}
