//! The lazy graph behind arrays: what is pending, when it is computed, and how writes stay private.

mod lower;
mod schedule;
mod write;

pub(crate) use lower::Lowering;
pub use schedule::{eval_pending, set_fusion};
pub(crate) use schedule::{make_room, prepare_operand, reduce, settle, store};
pub(crate) use write::{Region, make_private, pin, write};

use crate::memory::Buffer;
use crate::plan::{Op, Origin};
use crate::scalar::Raw;
use crate::shape::{self, Dims, Strides};
use crate::{DType, Device, lock};
use smallvec::SmallVec;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

/// One array value. Its value never changes while more than one owner can see it.
pub(crate) struct Node {
    pub shape: Dims,
    pub size: usize,
    pub dtype: DType,
    pub device: Device,
    /// How many `Array`s hold it, as against other nodes.
    pub handles: AtomicUsize,
    /// Whether a Rust slice may point at its elements, so that they must not move.
    pinned: AtomicBool,
    state: Mutex<State>,
}

pub(crate) enum State {
    Stored(View),
    Pending(Pending),
}

/// Elements in a buffer.
#[derive(Clone)]
pub(crate) struct View {
    pub buffer: Arc<Buffer>,
    /// The first element's address.
    pub address: usize,
    pub strides: Strides,
    pub origin: Option<Arc<Origin>>,
}

pub(crate) struct Pending {
    expr: Expr,
    cost: Cost,
    /// How many kernels have computed it without storing it.
    uses: u8,
}

pub(crate) enum Expr {
    Fill(Raw),
    /// The row-major position of each element.
    Position,
    /// Random bits for a seed and a stream.
    Random(Raw),
    Cast(Arc<Node>),
    /// Operands are broadcast, and cast to the dtype that the operation works in.
    Apply(Op, DType, SmallVec<[Arg; 2]>),
    /// Elements of a stored, contiguous table at flat positions.
    Gather {
        table: Arc<Node>,
        index: Arc<Node>,
    },
    /// A pending node with its axes rearranged.
    Rearrange(Arc<Node>, AxisMap),
}

pub(crate) enum Arg {
    Node(Arc<Node>),
    Scalar(Raw),
}

/// For each axis of a node, the outer axis that it follows, or `!index` if it stays at one index.
pub(crate) type AxisMap = [i8; shape::MAX_AXES];
pub(crate) const AT_ZERO: i8 = !0;

/// Cheap upper bounds on a pending graph. `schedule` counts exactly only when they near a limit.
#[derive(Clone, Copy)]
struct Cost {
    operations: u32,
    leaves: u32,
    /// One bit for each leaf, chosen by its address. Unlike `leaves`, it counts none twice.
    leaf_marks: u128,
    /// Leaves about as large as the node.
    full_leaves: u32,
    /// Elements in the largest leaf.
    largest_leaf: usize,
    /// The serial number of the oldest pending node.
    oldest: u64,
}

impl Node {
    pub fn stored(shape: Dims, dtype: DType, view: View) -> Arc<Self> {
        Self::new(shape, dtype, view.buffer.device, State::Stored(view))
    }

    pub fn pending(shape: Dims, dtype: DType, device: Device, expr: Expr) -> Arc<Self> {
        let cost = Cost::of(&expr, shape.iter().product());
        Self::new(
            shape,
            dtype,
            device,
            State::Pending(Pending {
                expr,
                cost,
                uses: 0,
            }),
        )
    }

    fn new(shape: Dims, dtype: DType, device: Device, state: State) -> Arc<Self> {
        Arc::new(Self {
            size: shape.iter().product(),
            shape,
            dtype,
            device,
            handles: AtomicUsize::new(0),
            pinned: AtomicBool::new(false),
            state: Mutex::new(state),
        })
    }

    /// Locks are taken from a node towards its operands, so they cannot deadlock.
    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn is_pending(&self) -> bool {
        matches!(*self.state(), State::Pending(_))
    }

    fn is_held(&self) -> bool {
        self.handles.load(Relaxed) > 0
    }

    pub fn bytes(&self) -> usize {
        self.size * self.dtype.itemsize()
    }

    /// Its elements, computed first if need be.
    #[track_caller]
    pub fn view(self: &Arc<Self>) -> View {
        store(self);
        match &*self.state() {
            State::Stored(view) => view.clone(),
            State::Pending(_) => unreachable!("the node was just stored"),
        }
    }

    /// Another node over this one's buffer. `view` is derived from `self.view()`.
    pub fn share(self: &Arc<Self>, shape: Dims, view: View) -> Arc<Self> {
        let buffer = Arc::clone(&view.buffer);
        let node = Self::stored(shape, self.dtype, view);
        let mut readers = lock(&buffer.readers);
        if readers.len() == readers.capacity() {
            readers.retain(|reader| reader.strong_count() > 0);
        }
        if readers.is_empty() {
            readers.push(Arc::downgrade(self));
        }
        readers.push(Arc::downgrade(&node));
        node
    }

    /// Whether this is pending and far larger than all that it reads, as a table of pairs is.
    /// Computing such a node again costs less than storing it.
    pub fn is_expansion(&self) -> bool {
        matches!(&*self.state(), State::Pending(pending) if pending.cost.expands(self.size))
    }
}

impl View {
    /// Uninitialised row-major storage.
    #[track_caller]
    pub fn new(shape: &[usize], dtype: DType, device: Device) -> Self {
        let buffer = Buffer::new(device, shape.iter().product::<usize>() * dtype.itemsize());
        Self {
            address: buffer.address,
            buffer,
            strides: shape::contiguous(shape),
            origin: None,
        }
    }
}

impl Expr {
    fn operands(&self) -> impl Iterator<Item = &Arc<Node>> {
        let (args, nodes): (&[Arg], _) = match self {
            Self::Fill(_) | Self::Position | Self::Random(_) => (&[], [None, None]),
            Self::Cast(node) | Self::Rearrange(node, _) => (&[], [Some(node), None]),
            Self::Gather { table, index } => (&[], [Some(table), Some(index)]),
            Self::Apply(_, _, args) => (args, [None, None]),
        };
        let args = args.iter().filter_map(|arg| {
            if let Arg::Node(node) = arg {
                Some(node)
            } else {
                None
            }
        });
        args.chain(nodes.into_iter().flatten())
    }
}

impl Cost {
    fn of(expr: &Expr, size: usize) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(1);
        let serial = SERIAL.fetch_add(1, Relaxed);
        let generated = u32::from(matches!(expr, Expr::Position | Expr::Random(_)));
        // Random bits are dear enough to count as two arrays.
        let full_leaves = 2 * u32::from(matches!(expr, Expr::Random(_)));
        let mark = |identity: u64| 1u128 << (identity.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 57);
        let leaf_marks = if generated > 0 { mark(serial) } else { 0 };
        let mut cost = Self {
            operations: 1,
            leaves: generated,
            leaf_marks,
            full_leaves,
            largest_leaf: size * generated as usize,
            oldest: serial,
        };
        let mut is_rearranged = false;
        for operand in expr.operands() {
            let part = match &*operand.state() {
                State::Pending(pending) => pending.cost,
                State::Stored(view) => {
                    let distinct = operand
                        .shape
                        .iter()
                        .zip(&view.strides)
                        .filter(|(_, stride)| **stride != 0)
                        .map(|(size, _)| size)
                        .product();
                    let leaf_marks = mark(Arc::as_ptr(operand) as u64);
                    Self {
                        operations: 0,
                        leaves: 1,
                        leaf_marks,
                        full_leaves: 1,
                        largest_leaf: distinct,
                        oldest: serial,
                    }
                }
            };
            is_rearranged |= part.oldest == 0;
            cost.operations += part.operations;
            cost.leaves = cost.leaves.saturating_add(part.leaves);
            cost.leaf_marks |= part.leaf_marks;
            cost.full_leaves = cost.full_leaves.saturating_add(if operand.size >= size {
                part.full_leaves
            } else {
                0
            });
            cost.largest_leaf = cost.largest_leaf.max(part.largest_leaf);
            cost.oldest = cost.oldest.min(part.oldest);
        }
        // Adding up counts shared nodes twice. The age of the oldest is a second bound, except
        // under a rearrangement, where one node may be computed in several orientations.
        if is_rearranged || matches!(expr, Expr::Rearrange(..)) {
            cost.oldest = 0;
        }
        cost.operations = cost
            .operations
            .min(u32::try_from(serial - cost.oldest + 1).unwrap_or(u32::MAX));
        cost
    }

    fn expands(&self, size: usize) -> bool {
        size >= 1 << 18 && (1..=size / 16).contains(&self.largest_leaf)
    }
}
