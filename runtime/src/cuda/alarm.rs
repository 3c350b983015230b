//! Lets a kernel report a failure, at no cost to the launches that have none.
//!
//! A kernel that fails sets a word of the host's memory. The host looks at that after each wait,
//! and before a downloaded value reaches anyone.

use super::Gpu;
use crate::core::lock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

/// Says what has failed in one module, if anything has, and readies it for the next launch.
type Witness = Arc<dyn Fn() -> Option<String> + Send + Sync>;

#[derive(Default)]
pub(super) struct Alarm {
    word: OnceLock<&'static AtomicU32>,
    witnesses: Mutex<Vec<Witness>>,
}

impl Gpu {
    /// The word for a module's kernels to set. Its witness is asked when any kernel has done so.
    #[track_caller]
    pub fn add_witness(&self, witness: Witness) -> &'static AtomicU32 {
        let word = self.alarm.word.get_or_init(|| {
            let Some(place) = self.pinned_memory(size_of::<AtomicU32>()) else {
                self.refuse_for_memory("a kernel's errors");
            };
            // SAFETY: the memory is aligned, is never freed, and has no other use.
            unsafe {
                place.raw::<u32>().write(0);
                AtomicU32::from_ptr(place.raw())
            }
        });
        lock(&self.alarm.witnesses).push(witness);
        word
    }

    /// Panics if a kernel has failed.
    #[inline]
    #[track_caller]
    pub fn heed_alarm(&self) {
        let word = self.alarm.word.get();
        if let Some(word) = word.filter(|word| word.load(Ordering::Acquire) != 0) {
            self.report_failures(word);
        }
    }

    #[cold]
    #[track_caller]
    fn report_failures(&self, word: &AtomicU32) {
        if std::thread::panicking() {
            return;
        }
        self.stream.wait(None);
        word.store(0, Ordering::Release);
        let witnesses = lock(&self.alarm.witnesses).clone();
        let failures: Vec<String> = witnesses.iter().filter_map(|ask| ask()).collect();
        assert!(failures.is_empty(), "{}", failures.join("\n"));
    }
}
