//! Chooses NVRTC and the maths libraries by what the driver and the card support, and loads them.

use super::nvrtc::Target;
use super::search::{self, Found, Root};
use super::{Host, MINIMUM_CUDA, Version, alias, lossy, open, symbol};
use crate::{CompilerFile, Notes};
use std::collections::HashSet;
use std::ffi::{c_char, c_int, c_void};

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
    companions: &[],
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
    archs: Vec<u32>,
    /// NVRTC's own root comes first.
    roots: Vec<Root>,
}

impl Toolkit {
    /// Loads the first NVRTC that can make machine code for `card` under a driver with this
    /// ceiling, or else one whose PTX the driver can finish, and points cudarc at it.
    pub fn load(host: &Host, ceiling: Version, card: Version, notes: &mut Notes) -> Option<Self> {
        let mut roots = search::roots(host);
        let mut seen = HashSet::new();
        let candidates = roots.iter().enumerate().flat_map(|(i, root)| {
            root.find(host, "nvrtc")
                .into_iter()
                .map(move |(_, found)| (i, found))
        });
        let mut best = None;
        for (root, found) in candidates.filter(|(_, found)| seen.insert(found.real.clone())) {
            notes.step("loading NVRTC", Some(&lossy(&found.real)));
            let mut file = CompilerFile {
                path: lossy(&found.path),
                origin: found.origin.clone(),
                ..CompilerFile::default()
            };
            file.error = examine(host, &found, &mut file).err();
            let target = file.target(ceiling, card);
            notes.facts.compilers.push(file);
            if matches!(target, Some(Target::Cubin(_))) || target.is_some() && best.is_none() {
                best = Some((root, found, notes.facts.compilers.len() - 1));
            }
            if matches!(target, Some(Target::Cubin(_))) {
                break;
            }
        }
        let (root, found, index) = best?;
        let file = &mut notes.facts.compilers[index];
        file.error = alias::pin("libnvrtc.so", &found.path).err();
        file.in_use = file.error.is_none();
        roots[..=root].rotate_right(1);
        Some(Self {
            nvrtc: file.version?,
            archs: file.architectures.clone(),
            roots,
        })
        .filter(|_| file.in_use)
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
        // cuDNN's versions do not follow CUDA's.
        files.retain(|(major, _)| {
            library.name == CUDNN.name
                || *major == library.majors[usize::from(self.nvrtc.major > 12)]
        });
        files.into_iter().map(|(_, found)| found)
    }

    /// Loads a maths library and points cudarc at it.
    pub fn load_math(&self, library: &MathLibrary) -> Result<(), String> {
        let host = Host::this();
        let mut failure = format!("{} was not found", library.name);
        for (root, found) in self.candidates(&host, library) {
            match self.open_math(&host, root, library, &found) {
                Ok(()) => return alias::pin(&format!("lib{}.so", library.file), &found.path),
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
        for companion in library
            .companions
            .iter()
            .filter_map(|companion| self.in_root(host, root, companion).next())
        {
            std::mem::forget(open(&companion.path));
        }
        open(&found.path).map(std::mem::forget)
    }
}

impl CompilerFile {
    /// What this NVRTC can compile to for a card, if the driver would accept that.
    pub(crate) fn target(&self, ceiling: Version, card: Version) -> Option<Target> {
        let version = self.version.filter(|&version| {
            self.error.is_none() && !self.lacks_builtins && version >= MINIMUM_CUDA
        })?;
        match Target::choose(&self.architectures, card)? {
            cubin @ Target::Cubin(_) => (version.major <= ceiling.major).then_some(cubin),
            ptx @ Target::Ptx(_) => (version <= ceiling).then_some(ptx),
        }
    }
}

/// Loads one NVRTC and notes its version, its architectures and whether it can compile.
fn examine(host: &Host, found: &Found, file: &mut CompilerFile) -> Result<(), String> {
    type Ask = unsafe extern "C" fn(*mut c_int) -> c_int;
    let library = std::mem::ManuallyDrop::new(open(&found.path)?);
    let (mut major, mut minor, mut count) = (0, 0, 0);
    // SAFETY: these are the functions' types in nvrtc.h, and the list has the length asked for.
    unsafe {
        symbol::<unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int>(&library, "nvrtcVersion")?(
            &mut major, &mut minor,
        );
        file.version = Some(Version::new(major as u32, minor as u32));
        symbol::<Ask>(&library, "nvrtcGetNumSupportedArchs")?(&mut count);
        file.architectures = vec![0; count.clamp(0, 1000) as usize];
        symbol::<Ask>(&library, "nvrtcGetSupportedArchs")?(file.architectures.as_mut_ptr().cast());
    }
    // NVRTC opens its companion by bare name, which fails in a folder off the loader's path.
    let name = format!("libnvrtc-builtins.so.{major}.{minor}");
    let mut companions = [&found.path, &found.real]
        .into_iter()
        .map(|path| path.with_file_name(&name))
        .filter(|path| host.exists(path));
    if !companions.any(|path| open(&path).map(std::mem::forget).is_ok()) {
        const BUILTIN_OPERATION_FAILURE: c_int = 7;
        file.lacks_builtins = trial_compile(&library)? == BUILTIN_OPERATION_FAILURE;
    }
    Ok(())
}

fn trial_compile(library: &libloading::Library) -> Result<c_int, String> {
    type Program = *mut c_void;
    type Create = unsafe extern "C" fn(
        *mut Program,
        *const c_char,
        *const c_char,
        c_int,
        *const c_void,
        *const c_void,
    ) -> c_int;
    let (mut program, null) = (std::ptr::null_mut(), std::ptr::null());
    // SAFETY: these are the functions' types in nvrtc.h, and the program is destroyed once.
    unsafe {
        symbol::<Create>(library, "nvrtcCreateProgram")?(
            &mut program,
            c"__global__ void k() {}".as_ptr(),
            c"k.cu".as_ptr(),
            0,
            null,
            null,
        );
        let status = symbol::<unsafe extern "C" fn(Program, c_int, *const c_void) -> c_int>(
            library,
            "nvrtcCompileProgram",
        )?(program, 0, null);
        symbol::<unsafe extern "C" fn(*mut Program) -> c_int>(library, "nvrtcDestroyProgram")?(
            &mut program,
        );
        Ok(status)
    }
}
