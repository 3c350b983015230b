//! NVRTC, as the array runtime uses it.

pub use super::compile::{Compiled, Target, compile};

use super::headers;
use super::host::{Host, lossy};
use super::libraries::{self, Toolkit};
use super::search::{self, Found};
use crate::facts::CompilerFile;
use crate::folders;
use crate::notes::Notes;
use crate::version::Version;
use std::path::PathBuf;
use std::sync::OnceLock;

const NO_CEILING: Version = Version::new(u32::MAX, 0);

/// One NVRTC that has been loaded, with the headers that were installed beside it.
#[derive(Clone, Debug)]
pub struct Compiler {
    file: PathBuf,
    version: Version,
    headers: Vec<PathBuf>,
}

impl Compiler {
    pub(super) fn new(host: &Host, found: &Found, version: Version) -> Self {
        Self {
            file: found.path.clone(),
            version,
            headers: headers::for_nvrtc(host, found, version.major),
        }
    }

    /// An NVRTC for the simulator. It needs no driver, and leaves a GPU's choice open.
    ///
    /// # Errors
    /// How to get one. The search is made again on the next call.
    pub fn any() -> Result<&'static Self, String> {
        static CHOSEN: OnceLock<Compiler> = OnceLock::new();
        if let Some(chosen) = CHOSEN.get() {
            return Ok(chosen);
        }
        let found = Self::search(&Host::this()).ok_or_else(|| {
            format!(
                "CUDA is compiled by NVIDIA's NVRTC, which needs no GPU, and none was found.\n\
             hint: with a network, run `{} install --cuda`, and then this cell again. \
             With none, install the wheels from `cuprite bundle`.",
                folders::command()
            )
        })?;
        Ok(CHOSEN.get_or_init(|| found))
    }

    /// Whether there is an NVRTC with NVIDIA's headers, other than those that Cuprite has fetched,
    /// which each serve one installation. This loads nothing.
    pub fn is_on_machine() -> bool {
        let host = Host::this();
        let fetched = [search::COMPILER_ALONE, search::FETCHED_FOR_CARD];
        let mut roots = search::roots(&host);
        roots.retain(|root| !fetched.contains(&root.origin.as_str()));
        let is_whole =
            |(_, found): &(usize, Found)| headers::are_whole(&host, &headers::beside(&host, found));
        libraries::nvrtc_files(&host, &roots).iter().any(is_whole)
    }

    /// The first that works and has headers, or else the first that works.
    fn search(host: &Host) -> Option<Self> {
        let mut without_headers = None;
        for (_, found) in libraries::nvrtc_files(host, &search::roots(host)) {
            let mut file = CompilerFile::default();
            file.error = libraries::examine(host, &found, &mut file).err();
            let works = file.target(NO_CEILING, Target::SIMULATED_CARD).is_some();
            let Some(version) = file.version.filter(|_| works) else {
                continue;
            };
            let compiler = Self::new(host, &found, version);
            if compiler.has_header(headers::OF_CCCL) {
                return Some(compiler);
            }
            without_headers.get_or_insert(compiler);
        }
        without_headers
    }

    /// Whether `#include <name>` finds one of NVIDIA's headers.
    pub fn has_header(&self, name: &str) -> bool {
        let is_in = |folder: &PathBuf| folder.join(name).is_file();
        !name.starts_with('/') && self.headers.iter().any(is_in)
    }

    /// As [`compile`], with this NVRTC and its headers.
    ///
    /// # Errors
    /// The compiler's log.
    pub fn compile(
        &self,
        source: &str,
        names: &[String],
        target: Target,
        options: &[&str],
    ) -> Result<Compiled, String> {
        let include = |folder: &PathBuf| format!("--include-path={}", lossy(folder));
        let includes: Vec<String> = self.headers.iter().map(include).collect();
        let mut options = options.to_vec();
        options.extend(includes.iter().map(String::as_str));
        super::compile::compile_with(&self.file, source, names, target, &options)
    }

    /// Its version.
    pub fn version(&self) -> Version {
        self.version
    }
}

/// Loads an NVRTC for a card that need not be present, to check that source compiles.
pub fn load_for(card: Version) -> Option<Target> {
    let toolkit = Toolkit::load(&Host::this(), NO_CEILING, card, &mut Notes::default())?;
    toolkit.target(card)
}
