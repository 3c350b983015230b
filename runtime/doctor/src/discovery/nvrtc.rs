//! Compiles CUDA C with the NVRTC that discovery loaded.

use super::libraries::Toolkit;
use super::{Host, Version};
use crate::Notes;
use cudarc::nvrtc::sys::{self, nvrtcResult::NVRTC_SUCCESS};
use std::ffi::{CStr, CString, c_char};

/// What to compile to, with the architecture as NVRTC numbers it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    /// Machine code. Any driver of the same major version loads it, whereas it refuses PTX
    /// from a later minor version.
    Cubin(u32),
    /// For a card that is newer than NVRTC. The driver finishes it.
    Ptx(u32),
}

impl Target {
    pub(crate) fn choose(supported: &[u32], card: Version) -> Option<Self> {
        let nearest = supported
            .iter()
            .copied()
            .filter(|&arch| arch <= card.arch())
            .max()?;
        Some(if nearest == card.arch() {
            Self::Cubin(nearest)
        } else {
            Self::Ptx(nearest)
        })
    }
}

/// A compiled module.
#[derive(Debug)]
pub struct Compiled {
    /// CUBIN or PTX, for `cuModuleLoadData`.
    pub image: Vec<u8>,
    /// The symbol of each name that was asked for.
    pub symbols: Vec<String>,
}

/// Loads an NVRTC for a card that need not be present, to check that source compiles.
pub fn load_for(card: Version) -> Option<Target> {
    Toolkit::load(
        &Host::this(),
        Version::new(u32::MAX, 0),
        card,
        &mut Notes::default(),
    )?
    .target(card)
}

/// Compiles `source`. `names` are C++ expressions, such as `f<float>`, whose symbols are wanted.
///
/// # Errors
/// The compiler's log.
pub fn compile(
    source: &str,
    names: &[String],
    target: Target,
    options: &[&str],
) -> Result<Compiled, String> {
    let c_string =
        |text: &str| CString::new(text).map_err(|_| "the source holds a NUL character".to_owned());
    let arch = match target {
        Target::Cubin(arch) => format!("--gpu-architecture=sm_{arch}"),
        Target::Ptx(arch) => format!("--gpu-architecture=compute_{arch}"),
    };
    let options = [arch.as_str(), "--std=c++17"]
        .iter()
        .chain(options)
        .map(|option| c_string(option))
        .collect::<Result<Vec<_>, _>>()?;
    let pointers: Vec<*const c_char> = options.iter().map(|option| option.as_ptr()).collect();
    let names = names
        .iter()
        .map(|name| c_string(name))
        .collect::<Result<Vec<_>, _>>()?;
    let source = c_string(source)?;

    let mut program = Program(std::ptr::null_mut());
    // SAFETY: every pointer is to a C string or a local that outlives the program.
    unsafe {
        let null = std::ptr::null();
        sys::nvrtcCreateProgram(
            &mut program.0,
            source.as_ptr(),
            c"kernel.cu".as_ptr(),
            0,
            null,
            null,
        );
        for name in &names {
            sys::nvrtcAddNameExpression(program.0, name.as_ptr());
        }
        let status = sys::nvrtcCompileProgram(program.0, pointers.len() as i32, pointers.as_ptr());
        if status != NVRTC_SUCCESS {
            let log = program.fetch(sys::nvrtcGetProgramLogSize, sys::nvrtcGetProgramLog);
            let log = String::from_utf8_lossy(&log)
                .trim_end_matches(['\0', '\n'])
                .to_owned();
            return Err(if log.is_empty() {
                format!("NVRTC error {}", status as u32)
            } else {
                log
            });
        }
        let image = match target {
            Target::Cubin(_) => program.fetch(sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN),
            Target::Ptx(_) => program.fetch(sys::nvrtcGetPTXSize, sys::nvrtcGetPTX),
        };
        let symbol = |name: &CString| {
            let mut lowered = name.as_ptr();
            sys::nvrtcGetLoweredName(program.0, name.as_ptr(), &mut lowered);
            CStr::from_ptr(lowered).to_string_lossy().into_owned()
        };
        Ok(Compiled {
            image,
            symbols: names.iter().map(symbol).collect(),
        })
    }
}

struct Program(sys::nvrtcProgram);

type Getter<T> = unsafe fn(sys::nvrtcProgram, *mut T) -> sys::nvrtcResult;

impl Program {
    /// # Safety
    /// `get` must write no more than the size that `get_size` gives.
    unsafe fn fetch(&self, get_size: Getter<usize>, get: Getter<c_char>) -> Vec<u8> {
        let mut size = 0;
        // SAFETY: the program is live, and the buffer has the size that NVRTC asked for.
        unsafe {
            get_size(self.0, &mut size);
            let mut bytes = vec![0u8; size.max(1)];
            get(self.0, bytes.as_mut_ptr().cast());
            bytes
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program came from NVRTC and is destroyed once.
        unsafe { sys::nvrtcDestroyProgram(&mut self.0) };
    }
}
