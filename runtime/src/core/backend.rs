//! What a device must be able to do. `cpu` and `cuda` each implement it.

use super::device::Device;
use super::dtype::DType;
use super::plan::{Origin, Plan, Reduction};
use super::pool::Pool;
use super::primitive::{
    Conv2d, Decomposition, Failure, Routine, ScatterMode, Side, SortResult, Total, Transform,
    Window,
};
use super::view::{View, ViewMut};
use std::any::Any;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::time::Duration;

/// A back end chooses its own algorithms, and may queue work and return before it is done.
///
/// [`Routine`] says what each routine means. Their inputs are on this device and not empty, and
/// only `matmul` and `conv2d` get halves. The inputs
/// are contiguous unless the method says otherwise. A result may have any layout.
pub(crate) trait Backend: Sync {
    fn device(&self) -> Device;

    /// The product's name.
    fn name(&self) -> String;

    fn pool(&self) -> &'static Pool;

    /// Row-major memory, which the caller must fill.
    #[track_caller]
    fn allocate(&self, shape: &[usize], dtype: DType) -> View {
        View::allocate(self.pool(), shape, dtype)
    }

    /// Runs an arranged elementwise plan.
    fn map(&self, plan: &Plan) -> Arc<Origin>;

    /// Runs an arranged plan that reduces.
    fn reduce(&self, plan: &Plan, reduction: Reduction) -> Arc<Origin>;

    /// Whether the routine can run here. One that cannot is run on the CPU.
    fn supports(&self, _routine: Routine) -> bool {
        true
    }

    /// Whether the routine only queues work for these inputs, so that it can be recorded.
    fn only_queues(&self, _routine: Routine, _inputs: &[View]) -> bool {
        false
    }

    /// Records, and does not run, what `work` queues. A device that cannot may not call it.
    fn record(&self, _work: &mut dyn FnMut()) -> Option<Box<dyn Recording>> {
        None
    }

    /// Copies within pairs of contiguous views of one type. Only a device that records is asked to.
    fn copy_each(&self, _pairs: Vec<(&View, ViewMut)>) {
        unreachable!("this device does not record")
    }

    /// The input may have any layout.
    fn scan(&self, input: &View, axis: usize, total: Total) -> View;

    fn sort(&self, input: &View, result: SortResult) -> View;

    /// The table may be empty.
    fn search(&self, table: &View, values: &View, side: Side) -> View;

    fn nonzero(&self, mask: &View) -> View;

    /// Once it has begun to write, an interrupt must not stop it.
    fn scatter(&self, target: ViewMut, positions: &View, values: &View, mode: ScatterMode);

    /// The factors may have any layout.
    fn matmul(&self, left: &View, right: &View) -> View;

    fn convolve(&self, image: &View, filter: &View, window: Window) -> View;

    fn conv2d(&self, first: &View, second: &View, layer: Conv2d) -> View;

    /// The input may have any layout.
    fn fourier(&self, input: &View, transform: Transform) -> View;

    /// The inputs may have any layout.
    fn decompose(&self, stacks: &[View], kind: Decomposition) -> Result<Vec<View>, Failure>;

    /// Fills a contiguous view from the host. The bytes may be reused once this returns.
    ///
    /// # Safety
    /// The bytes must be valid elements of the view's dtype.
    unsafe fn upload(&self, from: &[u8], to: ViewMut);

    /// Fills host memory from a contiguous view, and waits for that.
    fn download(&self, from: &View, to: &mut [MaybeUninit<u8>]);

    /// Waits for the work that is queued, and returns false if it outlasts `limit`.
    fn wait(&self, limit: Option<Duration>) -> bool;

    /// Marks the end of the work that is queued.
    fn mark(&self) -> Box<dyn Mark>;
}

/// Launches that a device can queue again as one.
pub(crate) trait Recording {
    /// # Safety
    /// All buffers of those launches must still be held, and be as free to write as they were.
    unsafe fn play(&self);
}

/// A moment on a device's own clock.
pub(crate) trait Mark: Any + Send {
    /// The time from an earlier mark of the same device. It waits for this one to be reached.
    fn since(&self, earlier: &dyn Mark) -> Duration;
}

impl dyn Mark {
    /// The mark as its back end's own type.
    pub fn downcast<T: Mark>(&self) -> &T {
        let mark: &dyn Any = self;
        mark.downcast_ref().expect("the marks are of one device")
    }
}
