//! Compiles CUDA C with NVRTC.

use super::api::{Error, Handle, NVRTC_NAME, Nvrtc};
use crate::version::Version;
use std::ffi::{CStr, CString, c_char, c_int};
use std::path::Path;
use std::ptr::{null, null_mut};

/// What to compile to, with the architecture as NVRTC numbers it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    /// Machine code. Any driver of the same major version loads it, whereas it refuses PTX
    /// from a later minor version.
    Cubin(u32),
    /// For a card that is newer than NVRTC. The driver finishes it.
    Ptx(u32),
    /// PTX that has also been assembled, so that what a card would refuse is refused.
    CheckedPtx(u32),
}

impl Target {
    /// The card that the simulator stands for: the first with `bfloat16` and `__reduce_add_sync`.
    pub const SIMULATED_CARD: Version = Version::new(8, 0);
    /// What the simulator runs.
    pub const SIMULATED: Self = Self::CheckedPtx(80);

    pub(crate) fn choose(supported: &[u32], card: Version) -> Option<Self> {
        let older = supported.iter().filter(|&&arch| arch <= card.arch());
        let nearest = *older.max()?;
        Some(if nearest == card.arch() {
            Self::Cubin(nearest)
        } else {
            Self::Ptx(nearest)
        })
    }

    fn option(self) -> String {
        match self {
            Self::Cubin(arch) | Self::CheckedPtx(arch) => format!("--gpu-architecture=sm_{arch}"),
            Self::Ptx(arch) => format!("--gpu-architecture=compute_{arch}"),
        }
    }
}

/// A compiled module.
#[derive(Debug)]
pub struct Compiled {
    /// CUBIN or PTX, for `cuModuleLoadData`.
    pub image: Vec<u8>,
    /// The symbol of each name that was asked for.
    pub symbols: Vec<String>,
    /// The compiler's warnings.
    pub log: String,
}

impl Compiled {
    /// The image, if it is PTX.
    pub fn text(&self) -> String {
        let text = String::from_utf8_lossy(&self.image);
        text.trim_end_matches('\0').into()
    }
}

/// Compiles `source` with the NVRTC that discovery loaded. `names` are C++ expressions, such as
/// `f<float>`, whose symbols are wanted.
///
/// # Errors
/// The compiler's log.
pub fn compile(
    source: &str,
    names: &[String],
    target: Target,
    options: &[&str],
) -> Result<Compiled, String> {
    compile_with(NVRTC_NAME.as_ref(), source, names, target, options)
}

pub(super) fn compile_with(
    nvrtc: &Path,
    source: &str,
    names: &[String],
    target: Target,
    options: &[&str],
) -> Result<Compiled, String> {
    let source = c_string(source)?;
    let names = c_strings(names)?;
    let architecture = target.option();
    let options = c_strings(&[&[&architecture, "--std=c++17"], options].concat())?;

    let nvrtc = Nvrtc::open(nvrtc)?;
    let describe = |error| format!("NVRTC: {error}");
    let program = Program::new(&nvrtc, &source).map_err(describe)?;
    if let Err(error) = program.compile(&names, &options) {
        return Err(program.log().unwrap_or_else(|| describe(error)));
    }
    let symbols: Result<_, _> = names.iter().map(|name| program.symbol(name)).collect();
    Ok(Compiled {
        image: program.image(target).map_err(describe)?,
        symbols: symbols.map_err(describe)?,
        log: program.log().unwrap_or_default(),
    })
}

fn c_strings(texts: &[impl AsRef<str>]) -> Result<Vec<CString>, String> {
    texts.iter().map(|text| c_string(text.as_ref())).collect()
}

fn c_string(text: &str) -> Result<CString, String> {
    CString::new(text).map_err(|_| "the source holds a NUL character".into())
}

/// One source file, inside NVRTC.
pub(super) struct Program<'a> {
    nvrtc: &'a Nvrtc,
    handle: Handle,
}

type Getter<T> = unsafe fn(&Nvrtc, Handle, *mut T) -> Result<(), Error>;

impl<'a> Program<'a> {
    pub(super) fn new(nvrtc: &'a Nvrtc, source: &CStr) -> Result<Self, Error> {
        let mut handle = null_mut();
        let name = c"kernel.cu".as_ptr();
        // SAFETY: the pointers are to a live local and to C strings, which NVRTC copies.
        unsafe { nvrtc.nvrtcCreateProgram(&mut handle, source.as_ptr(), name, 0, null(), null()) }?;
        Ok(Self { nvrtc, handle })
    }

    pub(super) fn compile(&self, names: &[CString], options: &[CString]) -> Result<(), Error> {
        let Self { nvrtc, handle } = *self;
        for name in names {
            // SAFETY: the program is live, and the name is a C string.
            unsafe { nvrtc.nvrtcAddNameExpression(handle, name.as_ptr()) }?;
        }
        let options: Vec<*const c_char> = options.iter().map(|option| option.as_ptr()).collect();
        // SAFETY: the program is live, and the list has that many C strings.
        unsafe { nvrtc.nvrtcCompileProgram(handle, options.len() as c_int, options.as_ptr()) }
    }

    /// What the compiler said, if anything.
    fn log(&self) -> Option<String> {
        // SAFETY: NVRTC documents these as a pair.
        let log = unsafe { self.fetch(Nvrtc::nvrtcGetProgramLogSize, Nvrtc::nvrtcGetProgramLog) };
        let log = log.ok()?;
        let log = String::from_utf8_lossy(&log);
        let log = log.trim_end_matches(['\0', '\n']);
        (!log.is_empty()).then(|| log.into())
    }

    fn image(&self, target: Target) -> Result<Vec<u8>, Error> {
        // SAFETY: NVRTC documents these as pairs.
        unsafe {
            match target {
                Target::Cubin(_) => self.fetch(Nvrtc::nvrtcGetCUBINSize, Nvrtc::nvrtcGetCUBIN),
                Target::Ptx(_) | Target::CheckedPtx(_) => {
                    self.fetch(Nvrtc::nvrtcGetPTXSize, Nvrtc::nvrtcGetPTX)
                }
            }
        }
    }

    fn symbol(&self, name: &CStr) -> Result<String, Error> {
        let Self { nvrtc, handle } = *self;
        let mut lowered = name.as_ptr();
        // SAFETY: the program is live, and `lowered` stays a C string for as long as it is.
        unsafe {
            nvrtc.nvrtcGetLoweredName(handle, name.as_ptr(), &mut lowered)?;
            Ok(CStr::from_ptr(lowered).to_string_lossy().into_owned())
        }
    }

    /// # Safety
    /// `get` must write no more than the size that `get_size` gives.
    unsafe fn fetch(&self, get_size: Getter<usize>, get: Getter<c_char>) -> Result<Vec<u8>, Error> {
        let mut size = 0;
        // SAFETY: the program is live, and the buffer has the size that NVRTC asked for.
        unsafe {
            get_size(self.nvrtc, self.handle, &mut size)?;
            let mut bytes = vec![0u8; size.max(1)];
            get(self.nvrtc, self.handle, bytes.as_mut_ptr().cast())?;
            Ok(bytes)
        }
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        // SAFETY: the program came from this NVRTC, and is destroyed once.
        let _ = unsafe { self.nvrtc.nvrtcDestroyProgram(&mut self.handle) };
    }
}
