//! Compiles CUDA source, loads it and launches its kernels.

use super::ffi::{self, Handle, OUT_OF_MEMORY, Status, call, check};
use super::pacing::Rate;
use super::{Gpu, disk_cache};
use crate::core::activity;
use crate::core::backend::Backend;
use crate::core::error::out_of_memory;
use crate::core::pointer::Pointer;
use cudarc::driver::sys::{self, CUfunction_attribute as Attribute};
use cuprite_doctor::discovery::nvrtc::{self, Compiled, Compiler, Target};
use cuprite_doctor::disk_cache::path_for;
use cuprite_doctor::text;
use std::ffi::{CString, c_void};
use std::path::{Path, PathBuf};

/// Without this, the compiler would round `a * b + c` once when fused and twice when not.
pub(crate) const EXACT: &[&str] = &["--fmad=false"];

/// Loaded code. It is never unloaded, because a kernel of it may still be queued.
pub(crate) struct Module {
    gpu: &'static Gpu,
    handle: Handle<sys::CUmod_st>,
    /// The symbol of each name that was asked for.
    symbols: Vec<String>,
}

/// One kernel of a module.
pub(crate) struct Function {
    gpu: &'static Gpu,
    handle: Handle<sys::CUfunc_st>,
    rate: Rate,
}

#[derive(Clone, Copy)]
pub(crate) struct LaunchConfig {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// The bytes of dynamic shared memory.
    pub shared: usize,
    /// Any number that the kernel's time is roughly in proportion to.
    pub work: f64,
}

impl LaunchConfig {
    /// A row of blocks, whose time is in proportion to their number.
    #[track_caller]
    pub fn new(blocks: usize, threads: usize) -> Self {
        assert!(
            i32::try_from(blocks).is_ok(),
            "the array is too large for one launch: {blocks} blocks"
        );
        Self {
            grid: [blocks as u32, 1, 1],
            block: [threads as u32, 1, 1],
            shared: 0,
            work: blocks as f64,
        }
    }

    pub fn with_work(self, work: f64) -> Self {
        Self { work, ..self }
    }
}

impl Gpu {
    /// The NVRTC that suits this card, and what it compiles to.
    pub fn compiler(&self) -> (&Compiler, Target) {
        (&self.toolkit.compiler, self.target)
    }

    /// Compiles the runtime's own source, through the cache on disk.
    pub(super) fn compile_own(&self, source: &str) -> Module {
        activity::set_up(self, || {
            let path = self.cache_path(source);
            let compiled = disk_cache::find(&path);
            self.load(&compiled.unwrap_or_else(|| self.compile_and_keep(source, &path)))
        })
    }

    /// Where the cache on disk keeps what the runtime's own source compiles to.
    pub(super) fn cache_path(&self, source: &str) -> PathBuf {
        path_for((self.toolkit.nvrtc, self.target, EXACT, source))
    }

    pub(super) fn compile_and_keep(&self, source: &str, path: &Path) -> Compiled {
        match nvrtc::compile(source, &[], self.target, EXACT) {
            Ok(compiled) => {
                disk_cache::keep(path, &compiled);
                compiled
            }
            Err(log) => {
                panic!("a generated kernel does not compile, which is a bug in Cuprite:\n{log}")
            }
        }
    }

    pub fn load(&self, compiled: &Compiled) -> Module {
        self.wait_for_room();
        let mut handle = std::ptr::null_mut();
        let image = compiled.image.as_ptr().cast();
        // SAFETY: the image is a compiler's output, checked against its checksum if it came from disk.
        let load = || unsafe { call!(driver::cuModuleLoadData(&mut handle, image)) };
        if let Err(status) = self.call_with_memory(load) {
            self.fail(status, "loading a kernel");
        }
        Module {
            gpu: self.for_ever(),
            handle: Handle(handle),
            symbols: compiled.symbols.clone(),
        }
    }

    /// Gives each thread a stack of at least so many bytes. The driver cannot work out what a
    /// recursive kernel needs.
    pub fn reserve_stack(&self, bytes: usize) {
        const DOING: &str = "the stacks of a kernel that recurses or prints";
        let limit = sys::CUlimit::CU_LIMIT_STACK_SIZE;
        let mut present = 0;
        self.stream.wait(None);
        // SAFETY: the pointer is to a live local.
        check(
            unsafe { call!(driver::cuCtxGetLimit(&mut present, limit)) },
            DOING,
        );
        // SAFETY: it takes only numbers.
        let raise = || unsafe { call!(driver::cuCtxSetLimit(limit, bytes)) };
        if present < bytes
            && let Err(status) = self.call_with_memory(raise)
        {
            self.fail(status, DOING);
        }
    }

    /// Makes a call to the driver that may need memory that the pool holds idle.
    #[inline]
    fn call_with_memory(&self, mut call: impl FnMut() -> Status) -> Result<(), Status> {
        self.stream.bind();
        match call() {
            OUT_OF_MEMORY if self.pool.release() => ffi::ok(call()),
            status => ffi::ok(status),
        }
    }

    #[track_caller]
    #[cold]
    fn fail(&self, status: Status, doing: &str) -> ! {
        if status == OUT_OF_MEMORY {
            self.refuse_for_memory(doing);
        }
        check(status, doing);
        unreachable!("a failure has panicked")
    }

    /// Panics because CUDA itself has too little memory.
    #[track_caller]
    pub(super) fn refuse_for_memory(&self, doing: &str) -> ! {
        let held = text::bytes(self.pool.live() as u64);
        out_of_memory(
            self.device(),
            format_args!(
                "CUDA has too little for {doing}, and arrays hold {held}.\n\
                 Free an array with `drop(name);`."
            ),
        )
    }

    /// This GPU, with the lifetime that it really has.
    pub(super) fn for_ever(&self) -> &'static Gpu {
        super::open(self.info.index).expect("the GPU is open")
    }
}

impl Clone for Module {
    fn clone(&self) -> Self {
        Self {
            gpu: self.gpu,
            handle: Handle(self.handle.0),
            symbols: self.symbols.clone(),
        }
    }
}

impl Module {
    pub fn gpu(&self) -> &'static Gpu {
        self.gpu
    }

    /// One of the runtime's own kernels.
    pub(super) fn own_function(&self, symbol: &str) -> Function {
        self.function(symbol, Rate::predictable())
    }

    /// The kernels whose names were given to the compiler, in that order.
    pub fn named_functions(&self) -> Vec<Function> {
        let function = |symbol: &String| self.function(symbol, Rate::unpredictable());
        self.symbols.iter().map(function).collect()
    }

    fn function(&self, symbol: &str, rate: Rate) -> Function {
        let gpu = self.gpu;
        let symbol = CString::new(symbol).unwrap_or_default();
        let mut handle = std::ptr::null_mut();
        // SAFETY: the module is loaded, and the pointers are to live locals.
        let found = gpu.call_with_memory(|| unsafe {
            call!(driver::cuModuleGetFunction(
                &mut handle,
                self.handle.0,
                symbol.as_ptr()
            ))
        });
        found.unwrap_or_else(|status| gpu.fail(status, "loading a kernel"));
        Function {
            gpu,
            handle: Handle(handle),
            rate,
        }
    }

    /// The bytes of a `__constant__` or `__device__` variable, if the module has it.
    pub fn read_global(&self, symbol: &str) -> Option<Vec<u8>> {
        let (place, size) = self.global(symbol)?;
        let mut bytes = vec![0u8; size];
        // SAFETY: both places have that many bytes, and the copy writes only initialised ones.
        unsafe {
            let room = Pointer::to_mut(&mut bytes).slice_mut(size);
            self.gpu.copy_to_host(place, room);
        }
        Some(bytes)
    }

    /// Sets the first bytes of such a variable. The compiler drops one that no kernel reads.
    pub fn write_global(&self, symbol: &str, bytes: &[u8]) {
        if let Some((place, size)) = self.global(symbol) {
            assert!(bytes.len() <= size);
            // SAFETY: the variable has room.
            unsafe { self.gpu.copy_from_host(bytes, place) };
        }
    }

    fn global(&self, symbol: &str) -> Option<(Pointer<'_>, usize)> {
        let symbol = CString::new(symbol).ok()?;
        let mut address = 0;
        let mut size = 0;
        // SAFETY: the module is loaded, and the pointers are to live locals.
        let found = self.gpu.call_with_memory(|| unsafe {
            call!(driver::cuModuleGetGlobal_v2(
                &mut address,
                &mut size,
                self.handle.0,
                symbol.as_ptr()
            ))
        });
        found.ok()?;
        let raw = std::ptr::without_provenance_mut::<u8>(address as usize);
        // SAFETY: the variable lives as long as its module.
        Some((unsafe { Pointer::from_raw(raw) }, size))
    }
}

impl Function {
    /// # Safety
    /// `arguments` must point to values of the kernel's parameter types, with which it is safe to
    /// run. Their buffers may be dropped once this returns, since the GPU has one stream.
    #[track_caller]
    pub unsafe fn launch(&self, config: LaunchConfig, arguments: &mut [*mut c_void]) {
        let gpu = self.gpu;
        let LaunchConfig { grid, block, .. } = config;
        // SAFETY: as the caller promises.
        let mut launch = || unsafe {
            call!(driver::cuLaunchKernel(
                self.handle.0,
                grid[0],
                grid[1],
                grid[2],
                block[0],
                block[1],
                block[2],
                config.shared as u32,
                gpu.stream.for_work(),
                arguments.as_mut_ptr(),
                std::ptr::null_mut(),
            ))
        };
        let launched = gpu.paced(&self.rate, config.work, || {
            gpu.call_with_memory(&mut launch)
        });
        if let Err(status) = launched {
            gpu.fail(status, "launching a kernel");
        }
    }

    /// As [`Function::launch`], for a user's kernel. What it prints shows after the next wait.
    ///
    /// # Safety
    /// As for [`Function::launch`].
    #[track_caller]
    pub unsafe fn launch_and_listen(&self, config: LaunchConfig, arguments: &mut [*mut c_void]) {
        // SAFETY: as the caller promises.
        unsafe { self.launch(config, arguments) };
        self.gpu.stream.expect_text();
    }

    /// Launches a kernel whose only parameter is a struct.
    ///
    /// # Safety
    /// `argument` must be laid out as that struct, and the kernel must be safe to run with it.
    #[track_caller]
    pub(super) unsafe fn launch_with<T: ?Sized>(&self, config: LaunchConfig, argument: &T) {
        let pointer = std::ptr::from_ref(argument).cast_mut().cast();
        // SAFETY: as the caller promises. The driver only reads the argument.
        unsafe { self.launch(config, &mut [pointer]) }
    }

    pub fn max_threads(&self) -> usize {
        self.attribute(Attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
    }

    pub fn static_shared_bytes(&self) -> usize {
        self.attribute(Attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
    }

    fn attribute(&self, attribute: Attribute) -> usize {
        self.gpu.stream.bind();
        let mut value = 0;
        // SAFETY: the function is loaded, and the pointer is to a live local.
        let status = unsafe {
            call!(driver::cuFuncGetAttribute(
                &mut value,
                attribute,
                self.handle.0
            ))
        };
        check(status, "reading a kernel's limits");
        value as usize
    }

    /// Lets the kernel take more than the default 48 KiB of shared memory in all.
    pub fn allow_dynamic_shared(&self, bytes: usize) {
        self.gpu.stream.bind();
        let attribute = Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function is loaded.
        let status = unsafe {
            call!(driver::cuFuncSetAttribute(
                self.handle.0,
                attribute,
                bytes as i32
            ))
        };
        check(status, "reserving shared memory");
    }
}
