//! Runs CUDA source on the CPU, built by the host's C++ compiler against `emulator.h`.

use crate::core::activity::Counter;
use crate::core::pointer::Pointer;
use crate::core::{interrupt, lock, threads};
use crate::cuda::LaunchConfig;
use cuprite_doctor::{cuda_source, folders};
use regex_lite::Regex;
use std::ffi::c_void;
use std::ops::Range;
use std::process::Command;
use std::sync::Mutex;

pub(super) const SHARED_LIMIT: usize = 48 << 10;
/// A launch of up to this many threads stays on one core, so that what it prints comes in order.
const THREADS_PER_TASK: usize = 1 << 16;

/// Prefixes of names that need a warp in step, or hardware that a CPU lacks.
const UNSUPPORTED: &[&str] = &[
    "__shfl",
    "__ballot",
    "__any_sync",
    "__all_sync",
    "__match_",
    "__reduce_",
    "__syncwarp",
    "__activemask",
    "__half",
    "__nv_bfloat",
    "cooperative_groups",
    "wmma",
    "tex1D",
    "tex2D",
    "tex3D",
    "cudaTextureObject_t",
    "__asm__",
];

/// An `extern __shared__` array, with its type and its name as the two groups.
const DYNAMIC_SHARED: &str = concat!(
    r"(?:extern[ \t]+__shared__|__shared__[ \t]+extern)(?:[ \t]+__align__\(.*\))?",
    r"([^;{}\[]*[\s*])(\w+)\s*\[\s*\]",
);

const COMPILER_FLAGS: &[&str] = &[
    "-std=c++17",
    "-O2",
    "-w",
    "-shared",
    "-fPIC",
    "-Wl,-Bsymbolic,--no-undefined",
    "-fwrapv",
    "-fno-strict-aliasing",
    "-ffp-contract=off",
    // Fibres jump between stacks, which the fortified `longjmp` forbids.
    "-U_FORTIFY_SOURCE",
];

/// Signal handlers and constants belong to the whole process.
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

pub(crate) struct Emulated {
    library: libloading::Library,
    has_barriers: bool,
}

/// `Run` in `runner.h`.
#[repr(C)]
struct Run<'a> {
    kernel: Pointer<'a>,
    arguments: Pointer<'a>,
    grid: [u32; 3],
    block: [u32; 3],
    first_block: usize,
    end_block: usize,
    has_barriers: usize,
}

/// What stopped an emulated launch, as `runner.h` reports it.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Fault {
    place: Pointer<'static>,
    kind: u32,
    line: u32,
    other_line: u32,
    block: [u32; 3],
    thread: [u32; 3],
}

/// While this lives, the library's own handlers catch faults.
struct Catching(extern "C" fn(bool));

impl Drop for Catching {
    fn drop(&mut self) {
        self.0(false);
    }
}

impl Emulated {
    /// `appendix` follows the source. The error is the compiler's log.
    pub fn compile(
        source: &str,
        appendix: &str,
        kernels: &[String],
        constants: &[String],
    ) -> Result<Self, String> {
        let tokens = cuda_source::tokens(source, true);
        let is_unsupported = |token: &&&str| {
            **token == "asm" || UNSUPPORTED.iter().any(|prefix| token.starts_with(prefix))
        };
        if let Some(name) = tokens.iter().find(is_unsupported) {
            return Err(format!(
                "`{name}` needs a GPU: the CPU emulation has no warp-level operations, half precision, textures or inline PTX"
            ));
        }
        // Every `extern __shared__` array names the one dynamic block.
        let dynamic = Regex::new(DYNAMIC_SHARED).expect("the pattern is valid");
        let source = dynamic.replace_all(
            source,
            "thread_local auto* const $2 = ($1*)cuprite_dynamic_shared",
        );
        let compiled = build(&main_source(appendix, kernels, constants), &source).map_err(|error| {
            format!("emulating CUDA on the CPU needs a C++ compiler (`c++`, or the one in CXX): {error}")
        })?;
        Ok(Self {
            library: compiled?,
            has_barriers: tokens
                .iter()
                .any(|token| token.starts_with("__syncthreads")),
        })
    }

    /// The place of something that the generated source exports.
    pub fn symbol(&self, name: &str) -> Pointer<'_> {
        // SAFETY: only the place is taken, which lasts as long as the library.
        *unsafe { self.library.get(name) }.expect("the generated source defines it")
    }

    /// # Safety
    /// The table must have so many entries.
    unsafe fn entry(&self, table: &str, index: usize) -> Pointer<'_> {
        // SAFETY: as the caller promises.
        unsafe { self.symbol(table).slice::<Pointer>(index + 1)[index] }
    }

    /// # Safety
    /// There must be such a constant, with room for the bytes.
    pub unsafe fn write_constant(&self, index: usize, bytes: &[u8]) {
        let _turn = interrupt::lock_when_free(&ONE_AT_A_TIME);
        // SAFETY: as the caller promises, and no kernel is running.
        let constant = unsafe {
            self.entry("cuprite_constants", index)
                .slice_mut(bytes.len())
        };
        constant.copy_from_slice(bytes);
    }

    /// # Safety
    /// There must be such a kernel, and `arguments` must point to values of its parameter types.
    pub unsafe fn launch(
        &self,
        index: usize,
        config: LaunchConfig,
        arguments: &[*mut c_void],
    ) -> Result<(), Fault> {
        const EXPORTED: &str = "runner.h defines it";
        Counter::EmulatedLaunches.add(1);
        let _turn = interrupt::lock_when_free(&ONE_AT_A_TIME);
        // SAFETY: this is the function's type in `runner.h`.
        let catching =
            Catching(*unsafe { self.library.get("cuprite_catch_faults") }.expect(EXPORTED));
        // SAFETY: likewise.
        let run: extern "C" fn(&Run, &mut Fault) =
            *unsafe { self.library.get("cuprite_run") }.expect(EXPORTED);
        catching.0(true);

        // SAFETY: as the caller promises.
        let kernel = unsafe { self.entry("cuprite_kernels", index) };
        let arguments = Pointer::to(arguments);
        let run_blocks = |blocks: &Range<usize>| {
            let mut fault = Fault::NONE;
            let part = Run {
                kernel,
                arguments,
                grid: config.grid,
                block: config.block,
                first_block: blocks.start,
                end_block: blocks.end,
                has_barriers: self.has_barriers.into(),
            };
            run(&part, &mut fault);
            (fault.kind != Fault::NONE.kind).then_some(fault)
        };

        let size = |sizes: [u32; 3]| sizes.iter().map(|&size| size as usize).product::<usize>();
        let earliest = Mutex::new(None::<(usize, Fault)>);
        threads::for_ranges(
            size(config.grid),
            THREADS_PER_TASK / size(config.block),
            &|blocks| {
                let comes_first = |known: &Option<(usize, Fault)>| {
                    known.is_none_or(|(start, _)| blocks.start < start)
                };
                let is_needed = comes_first(&lock(&earliest));
                if is_needed && let Some(fault) = run_blocks(&blocks) {
                    let mut known = lock(&earliest);
                    if comes_first(&known) {
                        *known = Some((blocks.start, fault));
                    }
                }
            },
        );
        lock(&earliest).map_or(Ok(()), |(_, fault)| Err(fault))
    }
}

/// The file that includes the user's source, and exports tables of its kernels and constants.
fn main_source(appendix: &str, kernels: &[String], constants: &[String]) -> String {
    let call =
        |name| format!("[](void** arguments) {{ cuprite_emulator::call(&{name}, arguments); }}, ");
    let calls: String = kernels.iter().map(call).collect();
    let places: String = constants
        .iter()
        .map(|name| format!("(void*)&{name}, "))
        .collect();
    format!(
        "#define CUPRITE_SHARED_LIMIT {SHARED_LIMIT}\n{}{}#include \"kernel.cu\"\n{appendix}\
         extern \"C\" {{\n\
         void (*cuprite_kernels[])(void**) = {{{calls}nullptr}};\n\
         void* cuprite_constants[] = {{{places}nullptr}};\n\
         }}\n",
        include_str!("emulator.h"),
        include_str!("runner.h"),
    )
}

/// The outer error is from running the compiler, and the inner one is its log.
fn build(main: &str, source: &str) -> std::io::Result<Result<libloading::Library, String>> {
    // The system's temporary folder may forbid running what is in it.
    let cache = folders::cache();
    let folder = std::fs::create_dir_all(&cache)
        .and_then(|()| tempfile::tempdir_in(cache))
        .or_else(|_| tempfile::tempdir())?;
    std::fs::write(folder.path().join("main.cpp"), main)?;
    std::fs::write(folder.path().join("kernel.cu"), source)?;
    let output = Command::new(std::env::var_os("CXX").unwrap_or("c++".into()))
        .args(COMPILER_FLAGS)
        .args(["main.cpp", "-o", "kernel.so"])
        .current_dir(&folder)
        .env("LC_ALL", "C")
        .output()?;
    interrupt::check();
    if !output.status.success() {
        return Ok(Err(String::from_utf8_lossy(&output.stderr).into_owned()));
    }
    Counter::Compiled.add(1);
    // SAFETY: this loads the user's own code, as they asked.
    let library = unsafe { libloading::Library::new(folder.path().join("kernel.so")) };
    Ok(library.map_err(|error| error.to_string()))
}

impl Fault {
    const NONE: Self = Self {
        place: Pointer::NULL,
        kind: 0,
        line: 0,
        other_line: 0,
        block: [0; 3],
        thread: [0; 3],
    };
    const BAD_ACCESS: u32 = 1;
    const DIVISION: u32 = 2;
    const BARRIER: u32 = 3;
    const ASSERTION: u32 = 4;

    /// `locate` says what a bad place is near.
    pub fn describe(&self, locate: &dyn Fn(Pointer) -> Option<String>) -> String {
        let Self {
            line, other_line, ..
        } = *self;
        let what = match self.kind {
            Self::BAD_ACCESS => locate(self.place).unwrap_or_else(|| {
                let address = self.place.bytes_from(Pointer::NULL);
                format!("used the address {address:#x}, which is in none of its arrays")
            }),
            Self::DIVISION => "divided an integer by zero".into(),
            Self::BARRIER if other_line == 0 => format!(
                "returned without reaching the __syncthreads() on line {line}, where others wait; every thread of a block must reach it"
            ),
            Self::BARRIER => format!(
                "waits at the __syncthreads() on line {other_line} while others wait on line {line}; every thread of a block must reach the same one"
            ),
            Self::ASSERTION => format!("failed the assertion on line {line}"),
            _ => "could not be given a stack".into(),
        };
        let [block, thread] = [self.block, self.thread].map(|[x, y, z]| format!("({x}, {y}, {z})"));
        format!("block {block}, thread {thread} {what} (emulated on the CPU)")
    }
}
