//! Compiles CUDA source through the cache on disk, loads it and launches its kernels.

use super::{Gpu, Handle, check};
use crate::activity::{self, Counter};
use crate::discovery::nvrtc::{self, Compiled};
use cudarc::driver::sys;
use sha2::{Digest, Sha256};
use std::ffi::{CString, c_void};
use std::io::Write;
use std::path::Path;

/// Without this, the compiler would round `a * b + c` once when fused and twice when not.
pub(crate) const EXACT: &[&str] = &["--fmad=false"];

/// Loaded code. It is never unloaded, because a kernel of it may still be queued.
pub(crate) struct Module {
    handle: Handle<sys::CUmod_st>,
    /// The symbol of each name that was asked for.
    pub symbols: Vec<String>,
}

pub(crate) type Function = Handle<sys::CUfunc_st>;

/// The shape of a launch.
#[derive(Clone, Copy)]
pub(crate) struct Launch {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared: usize,
    /// Roughly the bytes that it moves, for pacing.
    pub cost: usize,
}

impl Launch {
    pub fn new(blocks: usize, threads: u32, cost: usize) -> Self {
        let blocks = i32::try_from(blocks)
            .unwrap_or_else(|_| panic!("the array is too large for one launch: {blocks} blocks"));
        Self {
            grid: [blocks as u32, 1, 1],
            block: [threads, 1, 1],
            shared: 0,
            cost,
        }
    }
}

impl Gpu {
    /// # Errors
    /// The compiler's log.
    pub fn compile(
        &self,
        source: &str,
        names: &[String],
        options: &[&str],
    ) -> Result<Module, String> {
        let key = Sha256::digest(format!(
            "{:?}",
            (self.toolkit.nvrtc, self.target, options, names, source)
        ));
        let path = crate::folders::cache().join(format!("kernels/{key:x}"));
        // Headers may change behind an unchanged source.
        let is_cacheable = !source.contains("#include");
        if let Some(module) = read_cached(&path)
            .filter(|_| is_cacheable)
            .and_then(|compiled| self.load(compiled).ok())
        {
            Counter::FromDisk.add(1);
            return Ok(module);
        }
        let compiled = nvrtc::compile(source, names, self.target, options)?;
        Counter::Compiled.add(1);
        // A cache that cannot be written costs only time.
        let _ = write_cached(&path, &compiled);
        Ok(self
            .load(compiled)
            .inspect_err(|&result| check(result, "loading a kernel"))
            .expect("a failure has panicked"))
    }

    /// Compiles the runtime's own source.
    pub(super) fn compile_own(&self, source: &str) -> Module {
        activity::set_up(self, || self.compile(source, &[], EXACT)).unwrap_or_else(|log| {
            panic!("a generated kernel does not compile, which is a bug in Cuprite:\n{log}")
        })
    }

    fn load(&self, compiled: Compiled) -> Result<Module, sys::CUresult> {
        self.bind();
        let mut handle = std::ptr::null_mut();
        // SAFETY: the image is NVRTC's output, checked against its checksum if it came from disk.
        unsafe { sys::cuModuleLoadData(&mut handle, compiled.image.as_ptr().cast()) }
            .result()
            .map_err(|error| error.0)?;
        Ok(Module {
            handle: Handle(handle),
            symbols: compiled.symbols,
        })
    }

    /// # Safety
    /// `arguments` must point to values of the kernel's parameter types, with which it is safe to run.
    pub unsafe fn launch(
        &self,
        function: &Function,
        launch: Launch,
        arguments: &mut [*mut c_void],
    ) {
        let Launch {
            grid: [gx, gy, gz],
            block: [bx, by, bz],
            shared,
            cost,
        } = launch;
        // SAFETY: as the caller promises.
        let result = unsafe {
            sys::cuLaunchKernel(
                function.0,
                gx,
                gy,
                gz,
                bx,
                by,
                bz,
                shared as u32,
                self.bind(),
                arguments.as_mut_ptr(),
                std::ptr::null_mut(),
            )
        };
        check(result, "launching a kernel");
        self.pace(cost);
    }

    /// Launches one of the runtime's kernels, each of which takes one struct of 8-byte fields.
    ///
    /// # Safety
    /// As for `launch`.
    pub(super) unsafe fn launch_own(&self, function: &Function, launch: Launch, fields: &[usize]) {
        // SAFETY: as the caller promises. The driver only reads the arguments.
        unsafe { self.launch(function, launch, &mut [fields.as_ptr().cast_mut().cast()]) }
    }

    /// The most threads in a block of this kernel, and the static shared memory that it takes.
    pub fn limits(&self, function: &Function) -> (usize, usize) {
        use sys::CUfunction_attribute::*;
        self.bind();
        let [threads, shared] = [
            CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
            CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
        ]
        .map(|attribute| {
            let mut value = 0;
            // SAFETY: the function is loaded, and the pointer is to a live local.
            check(
                unsafe { sys::cuFuncGetAttribute(&mut value, attribute, function.0) },
                "reading a kernel's limits",
            );
            value as usize
        });
        (threads, shared)
    }

    /// Lets a kernel take more than the default 48 KiB of shared memory.
    pub fn allow_shared(&self, function: &Function, bytes: usize) {
        self.bind();
        let attribute = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function is loaded.
        check(
            unsafe { sys::cuFuncSetAttribute(function.0, attribute, bytes as i32) },
            "reserving shared memory",
        );
    }
}

impl Module {
    pub fn function(&self, symbol: &str) -> Function {
        let (mut function, symbol) = (
            std::ptr::null_mut(),
            CString::new(symbol).unwrap_or_default(),
        );
        // SAFETY: the module is loaded, and the pointers are to live locals.
        check(
            unsafe { sys::cuModuleGetFunction(&mut function, self.handle.0, symbol.as_ptr()) },
            "finding a kernel",
        );
        Handle(function)
    }

    /// The address and size of a `__constant__` or `__device__` variable.
    pub fn global(&self, symbol: &str) -> Option<(usize, usize)> {
        let (mut address, mut bytes, symbol) = (0, 0, CString::new(symbol).ok()?);
        // SAFETY: the module is loaded, and the pointers are to live locals.
        unsafe {
            sys::cuModuleGetGlobal_v2(&mut address, &mut bytes, self.handle.0, symbol.as_ptr())
        }
        .result()
        .ok()?;
        Some((address as usize, bytes))
    }
}

/// A cached file is a SHA-256 checksum of the rest, a line of symbols, and the image.
fn read_cached(path: &Path) -> Option<Compiled> {
    let bytes = std::fs::read(path).ok()?;
    let (_, body) = bytes
        .split_at_checked(32)
        .filter(|(checksum, body)| Sha256::digest(body)[..] == **checksum)?;
    let (symbols, image) = body.split_at(body.iter().position(|&byte| byte == b'\n')? + 1);
    Some(Compiled {
        image: image.into(),
        symbols: str::from_utf8(symbols)
            .ok()?
            .split_whitespace()
            .map(Into::into)
            .collect(),
    })
}

fn write_cached(path: &Path, compiled: &Compiled) -> std::io::Result<()> {
    let folder = path.parent().expect("the path is inside the cache");
    std::fs::create_dir_all(folder)?;
    let body = [
        compiled.symbols.join(" ").as_bytes(),
        b"\n",
        &compiled.image,
    ]
    .concat();
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&[&Sha256::digest(&body)[..], &body].concat())?;
    file.persist(path).map(drop).map_err(Into::into)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_cache_file_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("kernels/key");
        write_cached(
            &path,
            &Compiled {
                image: vec![1, b'\n', 3],
                symbols: vec!["a".into(), "b".into()],
            },
        )
        .unwrap();
        let read = read_cached(&path).unwrap();
        assert_eq!(
            (read.image, read.symbols),
            (vec![1, b'\n', 3], vec!["a".into(), "b".into()])
        );
        let whole = std::fs::read(&path).unwrap();
        for length in [0, 20, whole.len() - 1] {
            std::fs::write(&path, &whole[..length]).unwrap();
            assert!(read_cached(&path).is_none());
        }
    }
}
