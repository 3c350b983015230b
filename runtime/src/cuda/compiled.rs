//! Compiles each fused kernel once, and launches it as soon as that is done.

use super::codegen::Source;
use super::module::{Function, LaunchConfig};
use super::variant::{Frame, Parts, Variant};
use super::waiting::{self, Launch};
use super::{Gpu, disk_cache, memory};
use crate::core::activity;
use crate::core::plan::{Origin, Plan};
use cuprite_doctor::discovery::nvrtc::Compiled;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

pub(super) struct Kernel {
    gpu: &'static Gpu,
    variant: Variant,
    pub origin: Arc<Origin>,
    /// Where the cache on disk keeps it.
    path: PathBuf,
    image: OnceLock<Compiled>,
    /// `fused`, and `finish` if the variant has that.
    functions: OnceLock<Vec<Function>>,
}

/// Kernels by the hash of their program and variant, so that a lookup need not own either.
pub(super) type Cache = FxHashMap<u64, Vec<&'static Kernel>>;

/// Which of a kernel's functions to launch, and with what.
#[derive(Clone, Copy)]
pub(super) enum Entry {
    Fused,
    /// The number of parts of each result, and the logarithm of the threads that merge them.
    Finish([u32; 2]),
}

struct Deferred {
    kernel: &'static Kernel,
    entry: Entry,
    config: LaunchConfig,
    words: Vec<u64>,
}

impl Kernel {
    pub fn of(gpu: &Gpu, plan: &Plan, variant: &Variant) -> &'static Self {
        let key = FxBuildHasher.hash_one((&plan.program, variant));
        let is_match =
            |kernel: &&&Self| kernel.variant == *variant && kernel.origin.program == plan.program;
        if let Some(kernel) = gpu
            .fused
            .lock()
            .get(&key)
            .into_iter()
            .flatten()
            .find(is_match)
        {
            return kernel;
        }
        // Other threads go on meanwhile. At worst two of them compile the same kernel.
        let kernel = activity::set_up(gpu, || Self::start(gpu, plan, variant));
        gpu.fused.lock().entry(key).or_default().push(kernel);
        kernel
    }

    #[cold]
    fn start(gpu: &Gpu, plan: &Plan, variant: &Variant) -> &'static Self {
        let source = Source::new(&plan.program, variant);
        let path = gpu.cache_path(&source.whole());
        let kernel: &Self = Box::leak(Box::new(Self {
            gpu: gpu.for_ever(),
            variant: variant.clone(),
            origin: Arc::new(Origin {
                program: plan.program.clone(),
                source: Some(source.readable()),
            }),
            image: disk_cache::find(&path).map_or_else(OnceLock::new, OnceLock::from),
            path,
            functions: OnceLock::new(),
        }));
        if activity::is_recording() {
            // A profile counts this time apart.
            kernel.functions();
        } else if kernel.image.get().is_none() {
            waiting::compile_ahead(|| _ = kernel.image());
        }
        kernel
    }

    fn image(&self) -> &Compiled {
        self.image.get_or_init(|| {
            let source = Source::new(&self.origin.program, &self.variant);
            self.gpu.compile_and_keep(&source.whole(), &self.path)
        })
    }

    fn functions(&self) -> &[Function] {
        if let Some(functions) = self.functions.get() {
            return functions;
        }
        // Loading may launch what waits for this very kernel, so it happens outside the lock.
        let module = self.gpu.load(self.image());
        let has_finish = matches!(
            self.variant.frame,
            Frame::Reduce {
                parts: Parts::OfSeveral,
                ..
            }
        );
        let names = &["fused", "finish"][..1 + usize::from(has_finish)];
        let functions = names.iter().map(|name| module.own_function(name)).collect();
        self.functions.get_or_init(|| functions)
    }

    /// # Safety
    /// The words must be the arguments of a plan with this kernel's program and variant.
    #[inline]
    pub unsafe fn launch(
        &'static self,
        entry: Entry,
        config: LaunchConfig,
        words: &[u64],
        plan: &Plan,
    ) {
        let stream = self.gpu.stream;
        let is_ready = self.functions.get().is_some() && !stream.waiting.is_any();
        // A routine may go on to call a library, which knows nothing of launches that wait.
        if is_ready
            || activity::is_nested()
            || !stream.waiting.is_any() && memory::is_tight(stream, 0)
        {
            // SAFETY: as the caller promises.
            return unsafe { self.launch_now(entry, config, words) };
        }
        let deferred = Deferred {
            kernel: self,
            entry,
            config,
            words: words.into(),
        };
        stream.waiting.push(
            Box::new(deferred),
            plan.bytes().max(plan.size() * plan.work_each()),
        );
    }

    #[inline]
    unsafe fn launch_now(&self, entry: Entry, config: LaunchConfig, words: &[u64]) {
        let functions = self.functions();
        // SAFETY: as the caller of `launch` promises. The driver only reads the arguments.
        unsafe {
            match entry {
                Entry::Fused => functions[0].launch_with(config, words),
                Entry::Finish(mut sizes) => {
                    let [parts, team_bits] =
                        sizes.each_mut().map(|size| std::ptr::from_mut(size).cast());
                    functions[1].launch(
                        config,
                        &mut [words.as_ptr().cast_mut().cast(), parts, team_bits],
                    );
                }
            }
        }
    }
}

impl Launch for Deferred {
    fn is_ready(&self) -> bool {
        self.kernel.image.get().is_some()
    }

    fn go(&self) {
        // SAFETY: it was safe when it was deferred. Its buffers may have new owners, but their work
        // comes later in the stream, and the pool frees nothing while a launch waits.
        unsafe { self.kernel.launch_now(self.entry, self.config, &self.words) }
    }
}
