//! The values behind arrays, each either stored or pending.

use super::cost::{Cost, suits_passes};
use super::readers::Reader;
use crate::core::backend::Backend;
use crate::core::device::Device;
use crate::core::dtype::DType;
use crate::core::plan::{AxisMap, Origin};
use crate::core::primitive::{ArrayType, Elementwise, Reducer};
use crate::core::scalar::Raw;
use crate::core::shape::{self, Dims};
use crate::core::view::{View, ViewMut};
use crate::core::{QuickGuard, QuickLock};
use crate::devices;
use smallvec::SmallVec;
use std::mem::ManuallyDrop;
use std::panic::RefUnwindSafe;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// One array value. It may be computed or moved to another buffer by any thread, but its value
/// changes only while a single [`Handle`] owns it.
pub(crate) struct Node {
    /// Counts up from 1 as nodes are made. Unlike an address, it is never used again.
    pub serial: u64,
    pub shape: Dims,
    pub size: usize,
    pub dtype: DType,
    pub device: Device,
    handles: AtomicUsize,
    /// If it holds indices: a length that they are known to lie within, or else `usize::MAX`.
    pub within: AtomicUsize,
    /// Whether any tape has ever had it as a variable.
    pub is_taped: AtomicBool,
    /// The view that Rust slices borrow from, once there has been one.
    pub(super) pinned: OnceLock<Box<View>>,
    /// How many kernels have computed it without storing it. Threads may lose a count.
    uses: AtomicU8,
    /// True only if the state is stored, which it then stays.
    is_stored: AtomicBool,
    state: QuickLock<State>,
}

// A panic leaves no state half-changed.
impl RefUnwindSafe for Node {}

/// An array's hold on a node, as against another node's. Only a held node can be asked for again.
pub(crate) struct Handle(Arc<Node>);

pub(super) enum State {
    Stored(Stored),
    Pending(Pending),
}

pub(super) struct Stored {
    pub view: View,
    pub origin: Option<Arc<Origin>>,
    /// Set once the buffer has been shared with another node.
    pub reader: Option<Reader>,
}

pub(super) struct Pending {
    pub expr: Expr,
    pub args: Args,
    pub cost: Cost,
}

/// A primitive in the form in which it fuses.
#[derive(Clone, Copy)]
pub(super) enum Expr {
    /// The table of a gather, and the base of a random key, are stored.
    Elementwise(Elementwise),
    Rearrange(AxisMap),
    /// Its operand is stored.
    Roll {
        axis: usize,
        shift: usize,
    },
    /// A reduction in `dtype`, with a bit for each of its axes. It has more than one term.
    Reduce {
        reducer: Reducer,
        axes: u16,
        dtype: DType,
    },
    /// A reduction that each element of its result does by itself, as elementwise work.
    Fold {
        reducer: Reducer,
        axis: usize,
    },
}

pub(super) type Args = SmallVec<[Arg; 2]>;

pub(super) enum Arg {
    Node(Arc<Node>),
    Scalar(Raw),
}

impl Node {
    pub(super) fn stored(view: View, origin: Option<Arc<Origin>>) -> Arc<Self> {
        let array_type = ArrayType {
            shape: shape::copied(view.shape()),
            dtype: view.dtype(),
            device: view.device(),
        };
        Self::new(
            next_serial(),
            array_type,
            State::Stored(Stored::new(view, origin)),
        )
    }

    /// A pending node, and its cost.
    #[inline]
    pub(super) fn pending(array_type: ArrayType, expr: Expr, args: Args) -> (Arc<Self>, Cost) {
        let serial = next_serial();
        let cost = cost_of(serial, array_type.shape.iter().product(), expr, &args);
        let pending = Pending { cost, expr, args };
        (Self::new(serial, array_type, State::Pending(pending)), cost)
    }

    #[inline(always)]
    fn new(serial: u64, array_type: ArrayType, state: State) -> Arc<Self> {
        Arc::new(Self {
            serial,
            size: array_type.shape.iter().product(),
            shape: array_type.shape,
            dtype: array_type.dtype,
            device: array_type.device,
            handles: AtomicUsize::new(0),
            within: AtomicUsize::new(usize::MAX),
            is_taped: AtomicBool::new(false),
            pinned: OnceLock::new(),
            uses: AtomicU8::new(0),
            is_stored: AtomicBool::new(matches!(state, State::Stored(_))),
            state: QuickLock::new(state),
        })
    }

    /// Locks are taken from a node towards its operands, so they cannot deadlock.
    pub(super) fn state(&self) -> QuickGuard<'_, State> {
        self.state.lock()
    }

    pub(super) fn try_state(&self) -> Option<QuickGuard<'_, State>> {
        self.state.try_lock()
    }

    /// To be called before its values change.
    pub(super) fn forget_bounds(&self) {
        self.within.store(usize::MAX, Relaxed);
    }

    pub fn is_pending(&self) -> bool {
        !self.is_stored.load(Relaxed) && matches!(*self.state(), State::Pending(_))
    }

    /// Gives a pending node its elements, unless another thread has.
    pub(super) fn fill(&self, stored: Stored) {
        let mut state = self.state();
        if matches!(*state, State::Pending(_)) {
            *state = State::Stored(stored);
            self.is_stored.store(true, Relaxed);
        }
    }

    pub(super) fn uses(&self) -> u8 {
        self.uses.load(Relaxed)
    }

    pub(super) fn count_use(&self) {
        self.uses.store(self.uses().saturating_add(1), Relaxed);
    }

    pub(super) fn is_held(&self) -> bool {
        self.handles.load(Relaxed) > 0
    }

    pub fn bytes(&self) -> usize {
        self.size * self.dtype.itemsize()
    }

    pub fn backend(&self) -> &'static dyn Backend {
        devices::backend(self.device)
    }

    /// Its type with another shape.
    pub fn type_with(&self, shape: Dims) -> ArrayType {
        ArrayType {
            shape,
            dtype: self.dtype,
            device: self.device,
        }
    }

    /// Its cost, if it is pending.
    pub(super) fn cost(&self) -> Option<Cost> {
        if self.is_stored.load(Relaxed) {
            return None;
        }
        match &*self.state() {
            State::Pending(pending) => Some(pending.cost),
            State::Stored(_) => None,
        }
    }

    /// If it is a pending reduction of a node that others have too: that node's serial number, and
    /// the axes.
    pub(super) fn shared_source(&self) -> Option<(u64, u16)> {
        let State::Pending(pending) = &*self.state() else {
            return None;
        };
        match (pending.expr, pending.operands().next()) {
            (Expr::Reduce { axes, .. }, Some(source)) if Arc::strong_count(source) > 1 => {
                Some((source.serial, axes))
            }
            _ => None,
        }
    }

    /// If it is a pending rearrangement that leaves nothing out: the node that it rearranges, and how.
    pub(super) fn rearranged_from(&self) -> Option<(Arc<Node>, AxisMap)> {
        let State::Pending(pending) = &*self.state() else {
            return None;
        };
        let (Expr::Rearrange(map), Some(source)) = (pending.expr, pending.operands().next()) else {
            return None;
        };
        let is_kept = |axis: usize| source.shape[axis] == 1 || map.outer(axis).is_some();
        (0..source.shape.len())
            .all(is_kept)
            .then(|| (Arc::clone(source), map))
    }

    /// Its elements, if it is stored.
    pub(super) fn view(&self) -> Option<View> {
        match &*self.state() {
            State::Stored(stored) => Some(stored.view.clone()),
            State::Pending(_) => None,
        }
    }

    /// The fused kernel that made it, if one did.
    pub fn origin(&self) -> Option<Arc<Origin>> {
        match &*self.state() {
            State::Stored(stored) => stored.origin.clone(),
            State::Pending(_) => None,
        }
    }
}

impl Stored {
    pub fn new(view: View, origin: Option<Arc<Origin>>) -> Self {
        Self {
            view,
            origin,
            reader: None,
        }
    }
}

impl Pending {
    pub fn operands(&self) -> impl Iterator<Item = &Arc<Node>> {
        operands(&self.args)
    }

    /// Works the cost out afresh, after some operands have been stored.
    pub fn recount(&mut self, node: &Node) {
        self.cost = cost_of(node.serial, node.size, self.expr, &self.args);
    }
}

fn operands(args: &[Arg]) -> impl Iterator<Item = &Arc<Node>> {
    args.iter().filter_map(|arg| match arg {
        Arg::Node(node) => Some(node),
        Arg::Scalar(_) => None,
    })
}

fn next_serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

fn cost_of(serial: u64, size: usize, expr: Expr, args: &[Arg]) -> Cost {
    let mut tally = Cost::tally(serial, size);
    match expr {
        Expr::Elementwise(Elementwise::Position) => tally.add_counter(0),
        // Random bits are dear enough to count as two arrays.
        Expr::Elementwise(Elementwise::Random(_)) => {
            tally.add_counter(2);
            tally.make_dear();
        }
        Expr::Elementwise(Elementwise::Apply(op, _)) if op.is_dear() => tally.make_dear(),
        Expr::Elementwise(_) => {}
        Expr::Rearrange(_) => tally.allow_repeats(),
        Expr::Roll { .. } => tally.add_counter(0),
        Expr::Reduce { .. } => {}
        Expr::Fold { .. } => tally.add_fold(),
    }
    for operand in operands(args) {
        let cost = match &*operand.state() {
            State::Pending(pending) => pending.cost,
            State::Stored(stored) => {
                Cost::leaf(operand.serial, stored.view.layout().distinct_size())
            }
        };
        tally.add(cost, operand.size);
        if let Expr::Reduce { axes, .. } = expr {
            let last = operand.shape.iter().rposition(|&size| size != 1);
            let has_rows = last.is_some_and(|axis| axes >> axis & 1 == 1);
            tally.add_reduction(has_rows && suits_passes(size, operand.size / size.max(1), 1));
        }
    }
    tally.finish()
}

impl Handle {
    #[inline]
    pub fn new(node: Arc<Node>) -> Self {
        if Arc::strong_count(&node) == 1 {
            node.handles.store(1, Relaxed);
        } else {
            node.handles.fetch_add(1, Relaxed);
        }
        Self(node)
    }

    #[inline]
    fn let_go(&self) {
        if Arc::strong_count(&self.0) == 1 {
            self.0.handles.store(0, Relaxed);
        } else {
            self.0.handles.fetch_sub(1, Relaxed);
        }
    }

    pub fn from_view(view: View) -> Self {
        Self::new(Node::stored(view, None))
    }

    /// Lets go of the view that Rust slices borrowed from, if no other array has the node.
    #[inline]
    pub(super) fn unpin(&mut self) {
        if self.0.pinned.get().is_some() {
            self.try_mut();
        }
    }

    /// The node, without this hold on it.
    #[inline]
    pub fn into_node(self) -> Arc<Node> {
        self.let_go();
        // SAFETY: the handle is neither used nor dropped again.
        unsafe { std::ptr::read(&ManuallyDrop::new(self).0) }
    }

    /// The right to write the elements, if no other node or thread can see them.
    pub(super) fn try_mut(&mut self) -> Option<ViewMut<'_>> {
        if Arc::strong_count(&self.0) > 1 {
            return None;
        }
        // Other threads can reach a node through the lists that it is on. A new one is on none.
        if Arc::get_mut(&mut self.0).is_none() {
            let view = self.0.view()?;
            // The old node stays while others share its buffer, so that it can find them.
            let own_shares = 2 + usize::from(self.0.pinned.get().is_some());
            if Arc::strong_count(view.buffer()) > own_shares {
                return None;
            }
            *self = Self::from_view(view);
        }
        let node = Arc::get_mut(&mut self.0)?;
        node.pinned.take();
        node.forget_bounds();
        let state = node.state.get_mut();
        let State::Stored(stored) = state else {
            return None;
        };
        stored.origin = None;
        stored.view.try_mut()
    }
}

impl std::ops::Deref for Handle {
    type Target = Arc<Node>;

    fn deref(&self) -> &Arc<Node> {
        &self.0
    }
}

impl Clone for Handle {
    fn clone(&self) -> Self {
        Self::new(Arc::clone(&self.0))
    }
}

impl Drop for Handle {
    #[inline]
    fn drop(&mut self) {
        self.let_go();
    }
}
