//! Chooses NVRTC and the maths libraries by what the driver and the card support, and loads them.

use super::api::{Error, NVRTC_NAME, Nvrtc};
use super::compile::{Program, Target};
use super::host::{Host, lossy};
use super::nvrtc::Compiler;
use super::search::{self, Found, Root};
use crate::facts::CompilerFile;
use crate::notes::Notes;
use crate::os;
use crate::version::{MINIMUM_CUDA, Version};
use std::collections::HashSet;
use std::ffi::c_int;
use std::mem::ManuallyDrop;

/// An optional library that speeds up some operations.
pub struct MathLibrary {
    pub name: &'static str,
    file: &'static str,
    /// Its own major version under CUDA 12 and under CUDA 13.
    majors: [u32; 2],
    /// What it loads by name, which the loader cannot find outside its path.
    companions: &'static [&'static MathLibrary],
}

const JIT_LINK: MathLibrary = MathLibrary {
    name: "nvJitLink",
    file: "nvJitLink",
    majors: [12, 13],
    companions: &[],
};
const CUBLAS_LT: MathLibrary = MathLibrary {
    name: "cuBLASLt",
    file: "cublasLt",
    majors: [12, 13],
    companions: &[],
};
const CUSPARSE: MathLibrary = MathLibrary {
    name: "cuSPARSE",
    file: "cusparse",
    majors: [12, 12],
    companions: &[],
};
pub const CUBLAS: MathLibrary = MathLibrary {
    name: "cuBLAS",
    file: "cublas",
    majors: [12, 13],
    companions: &[&CUBLAS_LT],
};
pub const CUDNN: MathLibrary = MathLibrary {
    name: "cuDNN",
    file: "cudnn",
    majors: [8, 9],
    companions: &[&CUBLAS_LT, &CUBLAS],
};
pub const CUFFT: MathLibrary = MathLibrary {
    name: "cuFFT",
    file: "cufft",
    majors: [11, 12],
    companions: &[&JIT_LINK],
};
pub const CUSOLVER: MathLibrary = MathLibrary {
    name: "cuSOLVER",
    file: "cusolver",
    majors: [11, 12],
    companions: &[&JIT_LINK, &CUBLAS_LT, &CUBLAS, &CUSPARSE],
};

/// The chosen NVRTC, and the places to take further libraries from.
#[derive(Clone)]
pub struct Toolkit {
    pub nvrtc: Version,
    /// The same NVRTC with its headers, for users' kernels.
    pub compiler: Compiler,
    archs: Vec<u32>,
    /// NVRTC's own root comes first.
    roots: Vec<Root>,
}

impl Toolkit {
    /// Loads the first NVRTC that can make machine code for `card` under a driver with this
    /// ceiling, or else one whose PTX the driver can finish, and pins it.
    pub fn load(host: &Host, ceiling: Version, card: Version, notes: &mut Notes) -> Option<Self> {
        let mut roots = search::roots(host);
        let mut best = None;
        for (root, found) in nvrtc_files(host, &roots) {
            notes.step("loading NVRTC", Some(&lossy(&found.real)));
            let mut file = CompilerFile {
                path: lossy(&found.path),
                origin: found.origin.clone(),
                ..CompilerFile::default()
            };
            file.error = examine(host, &found, &mut file).err();
            let target = file.target(ceiling, card);
            let candidate = (root, found, notes.facts.compilers.len());
            notes.facts.compilers.push(file);
            match target {
                Some(Target::Cubin(_)) => {
                    best = Some(candidate);
                    break;
                }
                Some(_) => best = best.or(Some(candidate)),
                None => {}
            }
        }
        let (root, found, index) = best?;
        let file = &mut notes.facts.compilers[index];
        if let Err(error) = os::pin(NVRTC_NAME, &found.path) {
            file.error = Some(error);
            return None;
        }
        file.in_use = true;
        roots[..=root].rotate_right(1);
        Some(Self {
            nvrtc: file.version?,
            compiler: Compiler::new(host, &found, file.version?),
            archs: file.architectures.clone(),
            roots,
        })
    }

    /// What to compile to for a card.
    pub fn target(&self, card: Version) -> Option<Target> {
        Target::choose(&self.archs, card)
    }

    /// The files of a library that belong to this CUDA version, best first.
    pub fn candidates<'a>(
        &'a self,
        host: &'a Host,
        library: &'a MathLibrary,
    ) -> impl Iterator<Item = (&'a Root, Found)> {
        self.roots.iter().flat_map(move |root| {
            self.in_root(host, root, library)
                .map(move |found| (root, found))
        })
    }

    fn in_root(
        &self,
        host: &Host,
        root: &Root,
        library: &MathLibrary,
    ) -> impl Iterator<Item = Found> + use<> {
        let mut files = root.find(host, library.file);
        let wanted = library.majors[usize::from(self.nvrtc.major > 12)];
        // cuDNN's versions do not follow CUDA's.
        files.retain(|&(major, _)| major == wanted || library.name == CUDNN.name);
        files.into_iter().map(|(_, found)| found)
    }

    /// Whether this machine has a file of a library.
    pub fn has(&self, library: &MathLibrary) -> bool {
        self.candidates(&Host::this(), library).next().is_some()
    }

    /// Loads a maths library and points cudarc at it.
    pub fn load_math(&self, library: &MathLibrary) -> Result<(), String> {
        let host = Host::this();
        let mut failure = format!("{} was not found", library.name);
        for (root, found) in self.candidates(&host, library) {
            match self.open_math(&host, root, library, &found) {
                Ok(()) => return os::pin(&format!("lib{}.so", library.file), &found.path),
                Err(error) => failure = format!("{} does not load: {error}", library.name),
            }
        }
        Err(failure)
    }

    /// Loads one file of a maths library for good, after its companions.
    pub fn open_math(
        &self,
        host: &Host,
        root: &Root,
        library: &MathLibrary,
        found: &Found,
    ) -> Result<(), String> {
        for companion in library.companions {
            if let Some(file) = self.in_root(host, root, companion).next() {
                // If this matters, the library itself fails to load, and names it.
                let _ = os::load_for_good(&file.path);
            }
        }
        os::load_for_good(&found.path)
    }
}

impl CompilerFile {
    /// What this NVRTC can compile to for a card, if the driver would accept that.
    pub(crate) fn target(&self, ceiling: Version, card: Version) -> Option<Target> {
        let version = self.version?;
        if self.error.is_some() || self.lacks_builtins || version < MINIMUM_CUDA {
            return None;
        }
        match Target::choose(&self.architectures, card)? {
            cubin @ Target::Cubin(_) => (version.major <= ceiling.major).then_some(cubin),
            ptx => (version <= ceiling).then_some(ptx),
        }
    }
}

/// Each NVRTC once, with the index of its root.
///
/// The one that comes with Cuprite has no maths libraries beside it. It goes last, so as
/// not to hide a whole toolkit of another version.
pub(super) fn nvrtc_files(host: &Host, roots: &[Root]) -> Vec<(usize, Found)> {
    let mut seen = HashSet::new();
    let mut files = Vec::new();
    let mut last = Vec::new();
    for (index, root) in roots.iter().enumerate() {
        let maths = root.find(host, CUBLAS.file);
        let is_from_wheels = ["pip", search::COMPILER_ALONE].contains(&&*root.origin);
        for (major, found) in root.find(host, "nvrtc") {
            let is_alone = is_from_wheels && maths.iter().all(|(other, _)| *other != major);
            if seen.insert(found.real.clone()) {
                let list = if is_alone { &mut last } else { &mut files };
                list.push((index, found));
            }
        }
    }
    files.extend(last);
    files
}

/// Loads one NVRTC and notes its version, its architectures and whether it can compile.
pub(super) fn examine(host: &Host, found: &Found, file: &mut CompilerFile) -> Result<(), String> {
    let nvrtc = ManuallyDrop::new(Nvrtc::open(&found.path)?);
    let version = version_of(&nvrtc)?;
    file.version = Some(version);
    file.architectures = architectures_of(&nvrtc)?;

    // NVRTC opens its companion by bare name, which fails in a folder off the loader's path.
    let name = format!("libnvrtc-builtins.so.{version}");
    for path in [&found.path, &found.real] {
        let companion = path.with_file_name(&name);
        if host.exists(&companion) && os::load_for_good(&companion).is_ok() {
            return Ok(());
        }
    }
    const BUILTIN_OPERATION_FAILURE: Error = Error::Code(7);
    let trial = Program::new(&nvrtc, c"__global__ void k() {}")?;
    file.lacks_builtins = trial.compile(&[], &[]) == Err(BUILTIN_OPERATION_FAILURE);
    Ok(())
}

fn version_of(nvrtc: &Nvrtc) -> Result<Version, Error> {
    let mut major = 0;
    let mut minor = 0;
    // SAFETY: each pointer is to a live local.
    unsafe { nvrtc.nvrtcVersion(&mut major, &mut minor) }?;
    Ok(Version::new(major as u32, minor as u32))
}

fn architectures_of(nvrtc: &Nvrtc) -> Result<Vec<u32>, Error> {
    let mut count: c_int = 0;
    // SAFETY: the pointer is to a live local.
    unsafe { nvrtc.nvrtcGetNumSupportedArchs(&mut count) }?;
    let mut list = vec![0u32; count.max(0) as usize];
    // SAFETY: the list has the length that NVRTC asked for.
    unsafe { nvrtc.nvrtcGetSupportedArchs(list.as_mut_ptr().cast()) }?;
    Ok(list)
}
