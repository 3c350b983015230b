//! Runs CUDA source on the CPU, built by the host's C++ compiler against `emulator.h`.

use crate::activity::Counter;
use crate::cuda::module::Launch;
use crate::{cpu, cuda_source, lock};
use regex_lite::Regex;
use std::ffi::c_void;
use std::process::Command;
use std::sync::Mutex;

pub(super) const SHARED_LIMIT: usize = 48 << 10;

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

pub(crate) struct Emulated {
    library: libloading::Library,
    has_barriers: bool,
}

#[repr(C)]
struct Run {
    kernel: usize,
    arguments: usize,
    grid: [u32; 3],
    block: [u32; 3],
    blocks: [usize; 2],
    has_barriers: usize,
}

/// What stopped an emulated launch.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct Fault {
    address: usize,
    kind: u32,
    line: u32,
    other_line: u32,
    block: [u32; 3],
    thread: [u32; 3],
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
        if let Some(name) = tokens.iter().find(|token| {
            **token == "asm" || UNSUPPORTED.iter().any(|prefix| token.starts_with(prefix))
        }) {
            return Err(format!(
                "`{name}` needs a GPU: the CPU emulation has no warp-level operations, half precision, textures or inline PTX"
            ));
        }
        // Every `extern __shared__` array names the one dynamic block.
        let dynamic = r"(?:extern[ \t]+__shared__|__shared__[ \t]+extern)(?:[ \t]+__align__\(.*\))?([^;{}\[]*[\s*])(\w+)\s*\[\s*\]";
        let source = Regex::new(dynamic)
            .expect("the pattern is valid")
            .replace_all(
                source,
                "thread_local auto* const $2 = ($1*)cuprite_dynamic_shared",
            );
        let calls: String = kernels
            .iter()
            .map(|name| {
                format!("[](void** arguments) {{ cuprite_emulator::call(&{name}, arguments); }}, ")
            })
            .collect();
        let places: String = constants
            .iter()
            .map(|name| format!("(void*)&{name}, "))
            .collect();
        let main = format!(
            "#define CUPRITE_SHARED_LIMIT {SHARED_LIMIT}\n{}{}#include \"kernel.cu\"\n{appendix}\
             extern \"C\" {{ void (*cuprite_kernels[])(void**) = {{{calls}nullptr}}; void* cuprite_constants[] = {{{places}nullptr}}; }}\n",
            include_str!("emulator.h"),
            include_str!("runner.h"),
        );
        let library = build(&main, &source).map_err(|error| {
            format!(
                "emulating CUDA on the CPU needs a C++ compiler (`c++`, or the one in CXX): {error}"
            )
        })??;
        Ok(Self {
            library,
            has_barriers: tokens
                .iter()
                .any(|token| token.starts_with("__syncthreads")),
        })
    }

    /// The address of something that the generated source exports.
    pub fn address(&self, symbol: &str) -> usize {
        // SAFETY: only the address is taken.
        *unsafe { self.library.get::<usize>(symbol) }.expect("the generated source defines it")
    }

    fn entry(&self, table: &str, index: usize) -> usize {
        // SAFETY: the table has an entry for each kernel or constant that was compiled.
        unsafe { *(self.address(table) as *const usize).add(index) }
    }

    pub fn constant(&self, index: usize) -> usize {
        self.entry("cuprite_constants", index)
    }

    /// # Safety
    /// `arguments` must point to values of the kernel's parameter types.
    pub unsafe fn launch(
        &self,
        index: usize,
        launch: Launch,
        arguments: &[*mut c_void],
    ) -> Result<(), Fault> {
        /// Signal handlers belong to the whole process.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        struct Catching(extern "C" fn(bool));
        impl Drop for Catching {
            fn drop(&mut self) {
                self.0(false);
            }
        }
        Counter::EmulatedLaunches.add(1);
        let _turn = lock(&ONE_AT_A_TIME);
        // SAFETY: these are the functions' types in `runner.h`.
        let (catching, run) = unsafe {
            (
                Catching(std::mem::transmute::<usize, extern "C" fn(bool)>(
                    self.address("cuprite_catch_faults"),
                )),
                std::mem::transmute::<usize, extern "C" fn(&Run, &mut Fault)>(
                    self.address("cuprite_run"),
                ),
            )
        };
        catching.0(true);
        let (Launch { grid, block, .. }, kernel, arguments) = (
            launch,
            self.entry("cuprite_kernels", index),
            arguments.as_ptr() as usize,
        );
        let size = |sizes: [u32; 3]| sizes.iter().map(|&size| size as usize).product::<usize>();
        // Small launches stay on one core, so that what they print comes in order.
        let first_fault = Mutex::new(None::<(usize, Fault)>);
        cpu::for_ranges(size(grid), (1 << 16) / size(block), &|blocks| {
            let mut fault = Fault::default();
            let is_earliest = || lock(&first_fault).is_none_or(|(block, _)| blocks.start < block);
            if is_earliest() {
                run(
                    &Run {
                        kernel,
                        arguments,
                        grid,
                        block,
                        blocks: [blocks.start, blocks.end],
                        has_barriers: self.has_barriers.into(),
                    },
                    &mut fault,
                );
            }
            if fault.kind != 0 && is_earliest() {
                *lock(&first_fault) = Some((blocks.start, fault));
            }
        });
        lock(&first_fault).map_or(Ok(()), |(_, fault)| Err(fault))
    }
}

/// The outer error is from running the compiler, and the inner one is its log.
fn build(main: &str, source: &str) -> std::io::Result<Result<libloading::Library, String>> {
    // The system's temporary folder may forbid running what is in it.
    let cache = crate::folders::cache();
    let folder = std::fs::create_dir_all(&cache)
        .and_then(|()| tempfile::tempdir_in(cache))
        .or_else(|_| tempfile::tempdir())?;
    std::fs::write(folder.path().join("main.cpp"), main)?;
    std::fs::write(folder.path().join("kernel.cu"), source)?;
    let output = Command::new(std::env::var_os("CXX").unwrap_or("c++".into()))
        .args([
            "-std=c++17",
            "-O2",
            "-w",
            "-shared",
            "-fPIC",
            "-Wl,-Bsymbolic,--no-undefined",
            "-fwrapv",
            "-fno-strict-aliasing",
            "-ffp-contract=off",
        ])
        // Fibres jump between stacks, which the fortified `longjmp` forbids.
        .args(["-U_FORTIFY_SOURCE", "main.cpp", "-o", "kernel.so"])
        .current_dir(&folder)
        .env("LC_ALL", "C")
        .output()?;
    crate::interrupt::check();
    if !output.status.success() {
        return Ok(Err(String::from_utf8_lossy(&output.stderr).into_owned()));
    }
    Counter::Compiled.add(1);
    // SAFETY: this loads the user's own code, as they asked.
    Ok(
        unsafe { libloading::Library::new(folder.path().join("kernel.so")) }
            .map_err(|error| error.to_string()),
    )
}

impl Fault {
    /// `locate` says what a bad address is near.
    pub fn describe(&self, locate: &dyn Fn(usize) -> Option<String>) -> String {
        let place = |[x, y, z]: [u32; 3]| format!("({x}, {y}, {z})");
        let Self {
            line, other_line, ..
        } = *self;
        let what = match self.kind {
            1 => locate(self.address).unwrap_or_else(|| {
                format!(
                    "used the address {:#x}, which is in none of its arrays",
                    self.address
                )
            }),
            2 => "divided an integer by zero".into(),
            3 if other_line == 0 => format!(
                "returned without reaching the __syncthreads() on line {line}, where others wait; every thread of a block must reach it"
            ),
            3 => format!(
                "waits at the __syncthreads() on line {other_line} while others wait on line {line}; every thread of a block must reach the same one"
            ),
            4 => format!("failed the assertion on line {line}"),
            _ => "could not be given a stack".into(),
        };
        format!(
            "block {}, thread {} {what} (emulated on the CPU)",
            place(self.block),
            place(self.thread)
        )
    }
}
