//! Loads and starts NVIDIA's optional maths libraries, and gives them memory that the pool holds.

use super::Gpu;
use super::ffi::Status;
use crate::core::backend::Backend;
use crate::core::{activity, lock};
use cuprite_doctor::discovery::libraries::{CUDNN, MathLibrary};
use cuprite_doctor::{folders, text};
use std::sync::{Mutex, OnceLock};

/// One library's state on one GPU. `T` holds its handles.
pub(super) struct Library<T> {
    started: OnceLock<Mutex<T>>,
    problem: Mutex<Option<Problem>>,
}

#[derive(Clone, Copy)]
enum Problem {
    DoesNotLoad,
    /// It is tried again once more than these bytes are available.
    DoesNotStart {
        available: usize,
    },
}

impl<T> Library<T> {
    pub fn new() -> Self {
        Self {
            started: OnceLock::new(),
            problem: Mutex::new(None),
        }
    }

    /// The started library. When there is none, says once why, and what happens `instead`.
    pub fn get(
        &self,
        gpu: &Gpu,
        library: &MathLibrary,
        instead: &str,
        start: impl Fn() -> Result<T, Status>,
    ) -> Option<&Mutex<T>> {
        if let Some(started) = self.started.get() {
            return Some(started);
        }
        let mut problem = lock(&self.problem);
        let is_worth_trying = match *problem {
            None => self.started.get().is_none(),
            Some(Problem::DoesNotLoad) => false,
            Some(Problem::DoesNotStart { available }) => gpu.pool().available() > available,
        };
        if is_worth_trying {
            gpu.wait_for_room();
            let earlier = *problem;
            *problem = activity::set_up(gpu, || self.start(gpu, library, instead, start, earlier));
        }
        self.started.get()
    }

    fn start(
        &self,
        gpu: &Gpu,
        library: &MathLibrary,
        instead: &str,
        start: impl Fn() -> Result<T, Status>,
        earlier: Option<Problem>,
    ) -> Option<Problem> {
        gpu.stream.make_current();
        if earlier.is_none()
            && let Err(reason) = gpu.toolkit.load_math(library)
        {
            let fix = match library.name == CUDNN.name {
                true => String::new(),
                false => format!(" `{} install --cuda` fetches it.", folders::command()),
            };
            eprintln!("{reason}, so {instead}.{fix}");
            return Some(Problem::DoesNotLoad);
        }
        let status = match gpu.with_idle_memory(start) {
            Ok(started) => {
                self.started.get_or_init(|| Mutex::new(started));
                return None;
            }
            Err(status) => status,
        };
        let available = gpu.pool().available();
        if earlier.is_none() {
            eprintln!(
                "{} does not start (its error {status}) with {} of the GPU's memory free, so \
                 {instead}. It is tried again once more is free: drop an array, or close \
                 another program that uses the GPU.",
                library.name,
                text::bytes(available as u64)
            );
        }
        Some(Problem::DoesNotStart { available })
    }
}

impl Gpu {
    /// Tries something that takes GPU memory for itself, and tries again once the pool has given
    /// back what it holds idle. The libraries report a lack of memory under many codes.
    pub(super) fn with_idle_memory<T, E>(
        &self,
        mut attempt: impl FnMut() -> Result<T, E>,
    ) -> Result<T, E> {
        match attempt() {
            Err(_) if self.pool.release() => attempt(),
            result => result,
        }
    }
}
