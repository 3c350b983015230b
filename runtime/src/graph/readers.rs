//! Keeps track of who views a shared buffer, and notices when they use little of it.

use crate::core::{QuickLock, lock};
use smallvec::SmallVec;
use std::any::Any;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

/// A smaller buffer is not worth a launch to free.
pub(super) const WORTH_FREEING: usize = 1 << 15;
/// A buffer is sparse once it is this many times larger than all that is viewed of it.
const SPARSE_FACTOR: usize = 4;

/// The buffers that have become sparse. Dropping must not launch, so they wait here.
static SPARSE: Mutex<Vec<Weak<Readers>>> = Mutex::new(Vec::new());
static HAS_SPARSE: AtomicBool = AtomicBool::new(false);

/// The owners of the views of one buffer. Some may since have been dropped or have moved away.
pub(super) struct Readers {
    owners: QuickLock<SmallVec<[Weak<dyn Any + Send + Sync>; 4]>>,
    capacity: usize,
    bytes_viewed: AtomicUsize,
    is_listed_as_sparse: AtomicBool,
}

/// One view's place among the [`Readers`].
pub(super) struct Reader {
    pub readers: Arc<Readers>,
    bytes: usize,
}

impl Readers {
    pub fn new(capacity: usize) -> Arc<Self> {
        Arc::new(Self {
            owners: QuickLock::default(),
            capacity,
            bytes_viewed: AtomicUsize::new(0),
            is_listed_as_sparse: AtomicBool::new(false),
        })
    }

    /// Adds the owner of a view of so many bytes.
    pub fn join<T: Any + Send + Sync>(self: &Arc<Self>, owner: &Arc<T>, bytes: usize) -> Reader {
        let owner: Weak<T> = Arc::downgrade(owner);
        let mut owners = self.owners.lock();
        while owners.last().is_some_and(|last| last.strong_count() == 0) {
            owners.pop();
        }
        if owners.len() == owners.capacity() {
            owners.retain(|owner| owner.strong_count() > 0);
            let alive = owners.len();
            owners.reserve(alive);
        }
        owners.push(owner);
        let bytes = if self.capacity < WORTH_FREEING {
            0
        } else {
            bytes
        };
        if bytes > 0 {
            self.bytes_viewed.fetch_add(bytes, Relaxed);
        }
        Reader {
            readers: Arc::clone(self),
            bytes,
        }
    }

    /// The owners that are still alive.
    pub fn owners<T: Any + Send + Sync>(&self) -> SmallVec<[Arc<T>; 4]> {
        let owners = self.owners.lock();
        let alive = owners.iter().filter_map(Weak::upgrade);
        alive.filter_map(|owner| owner.downcast().ok()).collect()
    }

    fn is_sparse(&self) -> bool {
        let viewed = self.bytes_viewed.load(Relaxed);
        self.capacity >= WORTH_FREEING && viewed <= self.capacity / SPARSE_FACTOR
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let readers = &self.readers;
        if self.bytes > 0 {
            readers.bytes_viewed.fetch_sub(self.bytes, Relaxed);
        }
        if Arc::strong_count(readers) == 1 || !readers.is_sparse() {
            return;
        }
        let was_listed = readers.is_listed_as_sparse.swap(true, Relaxed);
        if !was_listed {
            let mut sparse = lock(&SPARSE);
            if sparse.len() == sparse.capacity() {
                sparse.retain(|readers| readers.strong_count() > 0);
            }
            sparse.push(Arc::downgrade(readers));
            HAS_SPARSE.store(true, Relaxed);
        }
    }
}

/// Takes one buffer off the list of those that are still sparse.
pub(super) fn take_sparse() -> Option<Arc<Readers>> {
    if !HAS_SPARSE.load(Relaxed) {
        return None;
    }
    let mut sparse = lock(&SPARSE);
    while let Some(listed) = sparse.pop() {
        let Some(readers) = listed.upgrade() else {
            continue;
        };
        readers.is_listed_as_sparse.store(false, Relaxed);
        if readers.is_sparse() {
            return Some(readers);
        }
    }
    HAS_SPARSE.store(false, Relaxed);
    None
}
