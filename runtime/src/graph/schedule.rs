//! Decides when pending nodes are computed, and which of them share a kernel.

use super::lower::Met;
use super::{Cost, Expr, Lowering, Node, State, View};
use crate::plan::{Action, Reducer};
use crate::shape::{self, Dims};
use crate::{DType, backend, interrupt, lock};
use smallvec::SmallVec;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

/// A pending graph past either limit is computed, so that a loop's kernels and the stack stay small.
const MAX_OPERATIONS: usize = 128;
const MAX_INPUTS: usize = 20;
const MAX_OUTPUTS: usize = 12;
/// The operations and inputs of an expression that is cheaper to leave pending than to store.
const SHORT: usize = 24;
/// How far back to look for pending nodes that could share a kernel or that pin memory.
const RECENT: usize = 2 * MAX_OPERATIONS;

static FUSION: AtomicBool = AtomicBool::new(true);
/// Every pending node, oldest first, among some that have since been stored or dropped.
static PENDING: Mutex<Vec<Weak<Node>>> = Mutex::new(Vec::new());

/// Switches fusion on or off. When it is off, each operation runs at once as a kernel of its own, as in CuPy.
pub fn set_fusion(on: bool) {
    FUSION.store(on, Relaxed);
}

/// Computes every array that is still pending. The end of a cell does this by itself.
#[track_caller]
pub fn eval_pending() {
    while let Some(node) = last_pending() {
        if node.is_held() {
            store_with_kin(&node);
        }
    }
}

/// Takes the newest entry off the list, so that a node that fails to compute is not tried for ever.
fn last_pending() -> Option<Arc<Node>> {
    let mut list = lock(&PENDING);
    std::iter::from_fn(|| list.pop()).find_map(|node| node.upgrade())
}

fn recent_held() -> Vec<Arc<Node>> {
    let list = lock(&PENDING);
    let recent = list[list.len().saturating_sub(RECENT)..]
        .iter()
        .filter_map(Weak::upgrade);
    recent
        .filter(|node| node.is_held() && node.is_pending())
        .collect()
}

/// Takes note of a new pending node that an `Array` holds, and computes it if its graph is too large.
#[track_caller]
pub(crate) fn settle(node: &Arc<Node>) {
    interrupt::check();
    if !FUSION.load(Relaxed) {
        return store(node);
    }
    if let Some(lowering) = lowered_if_too_large(node) {
        cut(node, lowering);
    }
    let mut list = lock(&PENDING);
    while list.last().is_some_and(|last| last.strong_count() == 0) {
        list.pop();
    }
    if list.len() == list.capacity() {
        list.retain(|node| {
            node.upgrade()
                .is_some_and(|node| node.is_held() && node.is_pending())
        });
        let length = list.len();
        list.reserve(length.max(RECENT));
    }
    list.push(Arc::downgrade(node));
}

fn lowered_if_too_large(node: &Arc<Node>) -> Option<Lowering> {
    let cost = match &*node.state() {
        State::Pending(pending) => pending.cost,
        State::Stored(_) => return None,
    };
    let may_be_long = cost.operations as usize > MAX_OPERATIONS;
    if !may_be_long
        && (cost.leaves as usize <= MAX_INPUTS
            || cost.leaf_marks.count_ones() as usize <= MAX_INPUTS / 2)
    {
        return None;
    }
    let lowering = lowered(node).0;
    let (operations, inputs) = (lowering.met.len(), lowering.plan.inputs.len());
    if let State::Pending(pending) = &mut *node.state() {
        (pending.cost.operations, pending.cost.leaves) = (operations as u32, inputs as u32);
    }
    // A graph that is near the limit is not counted again at each further operation.
    (may_be_long && operations > MAX_OPERATIONS * 5 / 8 || inputs > MAX_INPUTS).then_some(lowering)
}

fn lowered(node: &Arc<Node>) -> (Lowering, u16) {
    let mut lowering = Lowering::new(&node.shape, node.device);
    let step = lowering.add(node, node.dtype);
    (lowering, step)
}

/// Stores an operand that would otherwise be computed again for each element that it is broadcast to.
#[track_caller]
pub(crate) fn prepare_operand(operand: &Arc<Node>, result_size: usize) {
    let is_cheap =
        |pending: &super::Pending| pending.cost.operations <= 3 && pending.cost.full_leaves <= 1;
    if result_size / 8 >= operand.size
        && result_size >= 1 << 14
        && matches!(&*operand.state(), State::Pending(pending) if !is_cheap(pending))
    {
        store(operand);
    }
}

/// Before a large allocation, computes pending nodes that alone keep several large buffers alive.
#[track_caller]
pub(crate) fn make_room(bytes: usize) {
    fn orphans(node: &Arc<Node>, seen: &mut Vec<*const Node>) -> usize {
        if seen.contains(&Arc::as_ptr(node)) {
            return 0;
        }
        seen.push(Arc::as_ptr(node));
        match &*node.state() {
            State::Stored(view) if !node.is_held() && Arc::strong_count(&view.buffer) == 1 => {
                view.buffer.capacity
            }
            State::Stored(_) => 0,
            State::Pending(pending) => pending
                .expr
                .operands()
                .map(|operand| orphans(operand, seen))
                .sum(),
        }
    }
    if bytes >= 1 << 20 {
        for node in recent_held()
            .iter()
            .rev()
            .filter(|node| orphans(node, &mut Vec::new()) > node.bytes() * 3 / 2)
        {
            store(node);
        }
    }
}

/// Computes a node, if it is pending. Held nodes within it that keep being recomputed are stored too.
#[track_caller]
pub(crate) fn store(node: &Arc<Node>) {
    if node.is_pending() {
        run(lowered(node).0, |met| {
            Arc::ptr_eq(&met.node, node) || met.node.is_held() && is_worth_storing(&met.node)
        });
    }
}

/// Shortens a graph that is too large, by storing a loop's variables in one kernel. The temporaries
/// of the statement in progress are a few steps from those, and stay pending. So a loop is cut at
/// the same place each time and settles on a few kernels.
#[track_caller]
fn cut(node: &Arc<Node>, lowering: Lowering) {
    let lowering = with_kin(node, lowering);
    let held: Vec<&Met> = lowering
        .met
        .iter()
        .filter(|met| met.is_aligned && met.node.is_held())
        .collect();
    let (mut lengths, mut variables) = (Vec::<usize>::new(), Vec::new());
    for (i, step) in lowering.plan.program.steps.iter().enumerate() {
        let reads = step
            .action
            .reads()
            .iter()
            .map(|&read| lengths[usize::from(read)]);
        let length = reads.fold(
            usize::from(!matches!(step.action, Action::Scalar { .. })),
            usize::saturating_add,
        );
        let before = variables.len();
        if length > SHORT {
            variables.extend(
                held.iter()
                    .filter(|met| usize::from(met.step) == i)
                    .map(|met| &met.node),
            );
        }
        lengths.push(if variables.len() > before { 1 } else { length });
    }
    if !(1..=MAX_OUTPUTS).contains(&variables.len()) {
        return store_with_kin(node);
    }
    let mut needed = Lowering::new(&node.shape, node.device);
    for variable in &variables {
        needed.add(variable, variable.dtype);
    }
    run(needed, |met| {
        variables
            .iter()
            .any(|variable| Arc::ptr_eq(variable, &met.node))
    });
    for met in &lowering.met {
        if let State::Pending(pending) = &mut *met.node.state() {
            pending.cost = Cost::of(&pending.expr, met.node.size);
        }
    }
}

/// Computes a node, and in the same kernel the held nodes that share work with it.
#[track_caller]
fn store_with_kin(node: &Arc<Node>) {
    if !node.is_pending() {
        return;
    }
    // The node itself must be among the outputs, however many others are held.
    let mut spare = MAX_OUTPUTS - 1;
    run(with_kin(node, lowered(node).0), |met| {
        Arc::ptr_eq(&met.node, node)
            || met.node.is_held() && spare.checked_sub(1).map(|left| spare = left).is_some()
    });
}

fn with_kin(node: &Arc<Node>, mut lowering: Lowering) -> Lowering {
    for other in recent_held()
        .iter()
        .rev()
        .filter(|other| other.shape == node.shape && other.device == node.device)
    {
        let has_room = lowering.met.len() <= MAX_OPERATIONS * 3 / 2
            && lowering.plan.inputs.len() <= MAX_INPUTS * 3 / 2;
        if has_room && !lowering.has_met(other) && lowering.shares_work(other, &mut Vec::new()) {
            lowering.add(other, other.dtype);
        }
    }
    lowering
}

/// Runs a lowered kernel, storing the nodes that `keep` picks, newest first.
#[track_caller]
fn run(mut lowering: Lowering, mut keep: impl FnMut(&Met) -> bool) {
    let met = std::mem::take(&mut lowering.met);
    let mut results = SmallVec::<[(&Arc<Node>, View); 1]>::new();
    for met in met.iter().rev() {
        if met.is_aligned && keep(met) {
            let view = View::new(&met.node.shape, met.node.dtype, met.node.device);
            lowering.write_to(met.step, &view);
            results.push((&met.node, view));
        } else {
            count_use(&met.node);
        }
    }
    let origin = backend::map(&mut lowering.plan);
    for (node, view) in results {
        let stored = State::Stored(View {
            origin: origin.clone(),
            ..view
        });
        let mut state = node.state();
        if matches!(*state, State::Pending(_)) {
            *state = stored;
        }
    }
}

/// Lowers a node for a kernel that cannot store it, after storing the parts that keep being recomputed.
#[track_caller]
pub(super) fn lower_for_use(node: &Arc<Node>, shape: &[usize], dtype: DType) -> (Lowering, u16) {
    loop {
        let mut lowering = Lowering::new(shape, node.device);
        let step = lowering.add(node, dtype);
        match lowering
            .met
            .iter()
            .rev()
            .find(|met| is_worth_storing(&met.node))
        {
            Some(met) => store(&met.node),
            None => {
                lowering.met.drain(..).for_each(|met| count_use(&met.node));
                return (lowering, step);
            }
        }
    }
}

fn count_use(node: &Node) {
    if let State::Pending(pending) = &mut *node.state() {
        pending.uses = pending.uses.saturating_add(1);
    }
}

/// A node that reads more than it would write is stored at its second use, and others at their third.
fn is_worth_storing(node: &Node) -> bool {
    let State::Pending(pending) = &*node.state() else {
        return false;
    };
    let is_free =
        matches!(pending.expr, Expr::Fill(_) | Expr::Position) || pending.cost.expands(node.size);
    !is_free && pending.uses >= if pending.cost.full_leaves > 1 { 1 } else { 2 }
}

/// Reduces a node over `axes`, in `dtype`, with its pending work in the same kernel.
#[track_caller]
pub(crate) fn reduce(
    node: &Arc<Node>,
    axes: &[usize],
    reducer: Reducer,
    dtype: DType,
) -> Arc<Node> {
    let kept: Dims = (0..node.shape.len())
        .filter(|axis| !axes.contains(axis))
        .map(|axis| node.shape[axis])
        .collect();
    let (mut lowering, step) = lower_for_use(node, &node.shape, dtype);
    lowering.plan.program.outputs.push(step);
    if reducer.takes_position() {
        let reduced: Dims = (0..node.shape.len())
            .map(|axis| {
                if axes.contains(&axis) {
                    node.shape[axis]
                } else {
                    1
                }
            })
            .collect();
        let strides = shape::contiguous(&reduced)
            .into_iter()
            .zip(&reduced)
            .map(|(stride, &size)| if size == 1 { 0 } else { stride });
        let position = lowering.add_position(&strides.collect::<shape::Strides>());
        lowering.plan.program.outputs.push(position);
    }
    let dtype = if reducer.takes_position() {
        DType::I64
    } else {
        dtype
    };
    let mut view = View::new(&kept, dtype, node.device);
    view.origin = backend::reduce(&mut lowering.plan, axes, reducer, view.address);
    Node::stored(kept, dtype, view)
}
