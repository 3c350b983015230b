//! Decides when pending nodes are computed, and which of them share a kernel.

use super::backlog;
use super::cost::Cost;
use super::lower::{Lowering, Visit};
use super::node::{Args, Expr, Handle, Node, State};
use super::outputs::{self, Outputs, Results, is_worth_storing};
use super::readers::WORTH_FREEING;
use super::sharing::release_sparse_buffers;
use crate::core::dtype::DType;
use crate::core::interrupt;
use crate::core::plan::{Action, Plan, Value};
use crate::core::primitive::ArrayType;
use crate::core::view::View;
use crate::devices;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A pending graph past either limit is computed, so that a loop's kernels and the stack stay
/// small.
const MAX_OPERATIONS: usize = 128;
const MAX_INPUTS: usize = 20;
const MAX_OUTPUTS: usize = 12;
/// A graph that has been counted exactly is cut from here on, or it would be counted again at each
/// further operation.
const NEARLY_MAX_OPERATIONS: usize = MAX_OPERATIONS * 5 / 8;
/// The operations and inputs of an expression that is cheaper to leave pending than to store.
const SHORT_EXPRESSION: usize = 24;
/// Before an allocation of this size it pays to search the pending nodes for memory to free.
const LARGE_ALLOCATION: usize = 1 << 20;

static FUSION: AtomicBool = AtomicBool::new(true);

/// Switches fusion on or off. When it is off, each operation runs at once as a kernel of its own,
/// as in CuPy.
///
/// ```
/// # use cuprite::prelude::*;
/// let v = array([1.0, 4.0, 9.0]);
/// set_fusion(false);
/// assert_eq!(timeit(|| v.exp() + 1).launches, 2.0);
/// set_fusion(true);
/// ```
pub fn set_fusion(on: bool) {
    FUSION.store(on, Relaxed);
}

/// Computes every array that is still pending. The end of a cell does this by itself.
///
/// ```
/// # use cuprite::prelude::*;
/// let y = ones(1000).exp();
/// eval_pending();
/// assert!(y.explain().contains("was computed"));
/// ```
#[track_caller]
pub fn eval_pending() {
    for (node, is_last) in backlog::drain() {
        if node.is_held() {
            store_with_siblings(&node, !is_last);
        }
    }
    release_sparse_buffers();
}

/// A new pending node. It is computed at once if fusion is off or its graph is too large.
#[track_caller]
#[inline]
pub(super) fn defer(array_type: ArrayType, expr: Expr, args: Args) -> Handle {
    interrupt::check();
    let (node, cost) = Node::pending(array_type, expr, args);
    let node = Handle::new(node);
    if !FUSION.load(Relaxed) {
        store(&node);
        return node;
    }
    let may_be_long = cost.operations as usize > MAX_OPERATIONS;
    let may_be_wide = cost.leaves as usize > MAX_INPUTS && cost.distinct_leaves() > MAX_INPUTS / 2;
    if may_be_long || may_be_wide {
        cut_if_too_large(&node, may_be_long);
    }
    backlog::push(&node);
    node
}

/// A node's elements, computed first if need be.
#[track_caller]
pub(crate) fn view(node: &Arc<Node>) -> View {
    store(node);
    node.view().expect("the node was just stored")
}

/// Computes a node, if it is pending. Held nodes within it that keep being recomputed are stored
/// too.
#[track_caller]
#[inline]
pub(crate) fn store(node: &Arc<Node>) {
    if !node.is_pending() {
        return;
    }
    store_pending(node);
}

#[track_caller]
fn store_pending(node: &Arc<Node>) {
    if node.bytes() >= WORTH_FREEING {
        release_sparse_buffers();
    }
    let mut has_made_room = node.bytes() < LARGE_ALLOCATION;
    loop {
        let mut lowering = Lowering::new(&node.shape);
        lowering.add(node, node.dtype);
        let mut first = needed_first(&mut lowering);
        if first.is_empty() && !std::mem::replace(&mut has_made_room, true) {
            // Only older ones, so that two of them cannot each wait for the other.
            let is_idle =
                |holder: &Arc<Node>| holder.serial < node.serial && !lowering.has_visited(holder);
            first.extend(
                backlog::holders()
                    .into_iter()
                    .filter(|holder| is_idle(holder) && hoards(holder)),
            );
        }
        if first.is_empty() {
            add_other_reductions(&mut lowering);
            let is_extra = |other: &Node| other.is_held() && is_worth_storing(other);
            let outputs = outputs::choose(node, &lowering, usize::MAX, is_extra);
            return outputs::run(&mut lowering, &outputs);
        }
        drop(lowering);
        first.iter().for_each(store);
    }
}

/// The nodes to store before a plan is made again. If it reduces, those are also the parts that
/// keep being recomputed, and that it cannot store.
#[inline]
fn needed_first(lowering: &mut Lowering) -> Vec<Arc<Node>> {
    let mut nodes = lowering.obstacles();
    if nodes.is_empty() {
        let is_reused =
            |visit: &&Visit| !visit.is_aligned && !visit.reduces && is_worth_storing(&visit.node);
        let reused = lowering
            .plan
            .reduces()
            .then(|| lowering.visited.iter().rev().find(is_reused));
        let reused = reused.flatten().map(|visit| &visit.node);
        nodes.extend(reused.or_else(|| lowering.part_to_split_off()).cloned());
    }
    nodes
}

/// Lowers a node for a kernel that cannot store it, after storing the parts that keep being
/// recomputed. The plan writes the totals that are needed again.
#[track_caller]
#[inline]
pub(super) fn lower_for_use(
    node: &Arc<Node>,
    shape: &[usize],
    dtype: DType,
) -> (Plan<'static>, Value, Results) {
    loop {
        let mut lowering = Lowering::new(shape);
        let value = lowering.add(node, dtype);
        let mut first = lowering.obstacles();
        if first.is_empty() {
            let mut newest_first = lowering.visited.iter().rev().map(|visit| &visit.node);
            let reused = newest_first.find(|node| is_worth_storing(node));
            // Whole rows that come from reductions are too dear to compute twice.
            let is_dear = |visit: &&Visit| {
                visit.reduces && !lowering.is_per_row(visit) && lowering.is_read_elsewhere(visit)
            };
            let reused = reused.or_else(|| Some(&lowering.visited.last().filter(is_dear)?.node));
            first.extend(reused.or_else(|| lowering.part_to_split_off()).cloned());
        }
        if first.is_empty() {
            let mut totals = Outputs::new();
            outputs::add_totals(&lowering, &mut totals);
            let results = outputs::allocate(&mut lowering, &totals);
            return (lowering.plan, value, results);
        }
        drop(lowering);
        first.iter().for_each(store);
    }
}

/// The plan of the kernel that will compute a node, once those before it have run.
#[track_caller]
pub(crate) fn lower(node: &Arc<Node>) -> (Plan<'static>, Value) {
    while store_obstacles(node) {}
    let mut lowering = Lowering::new(&node.shape);
    let value = lowering.add(node, node.dtype);
    (lowering.plan, value)
}

/// Stores the reductions below a node that cannot share its kernel. Returns whether there were any.
#[track_caller]
pub(super) fn store_obstacles(node: &Arc<Node>) -> bool {
    let obstacles = {
        let mut lowering = Lowering::new(&node.shape);
        lowering.add(node, node.dtype);
        lowering.obstacles()
    };
    obstacles.iter().for_each(store);
    !obstacles.is_empty()
}

/// Adds the pending reductions that go over the same elements as one of a plan's.
#[inline]
fn add_other_reductions(lowering: &mut Lowering) {
    for number in 0..lowering.visited.len() {
        let visit = &lowering.visited[number];
        let Some(source) = visit
            .is_reduction
            .then(|| visit.node.shared_source())
            .flatten()
        else {
            continue;
        };
        for other in backlog::holders() {
            let has_room = lowering.plan.spare_accesses() > MAX_OUTPUTS;
            if has_room && other.shared_source() == Some(source) && !lowering.has_visited(&other) {
                lowering.add_beside(&other, number);
            }
        }
    }
}

/// Notes a new reduction or gather, and computes an old one if too many are pending.
#[track_caller]
pub(super) fn limit_holders(node: &Arc<Node>) {
    if let Some(oldest) = backlog::push_holder(node) {
        store(&oldest);
    }
}

/// Computes the pending reductions and gathers, so that they let go of what they read.
#[track_caller]
pub(super) fn store_holders() {
    for holder in backlog::holders().into_iter().rev() {
        store(&holder);
    }
}

/// Waits until every GPU has finished the work that was queued, and all reductions. Other pending
/// arrays stay pending.
///
/// ```
/// # use cuprite::prelude::*;
/// let start = std::time::Instant::now();
/// ones(1000).exp().eval();
/// synchronize();
/// println!("{:?}", start.elapsed());
/// ```
#[track_caller]
pub fn synchronize() {
    store_holders();
    devices::synchronize();
}

/// Stores a node that will be needed long after the work that follows it, unless it is quick to
/// compute again or far larger than what it is made from.
#[track_caller]
pub(crate) fn prepare_for_later(node: &Arc<Node>) {
    let is_long =
        |cost: Cost| cost.operations as usize > SHORT_EXPRESSION && !cost.is_expansion(node.size);
    if node.cost().is_some_and(is_long) {
        store(node);
    }
}

/// Stores an operand that would otherwise be computed again for each element that it is
/// broadcast to. One that comes from a reduction may yet share a kernel with its reader.
#[track_caller]
#[inline]
pub(super) fn prepare_operand(operand: &Arc<Node>, result_size: usize) {
    if result_size / 2 < operand.size {
        return;
    }
    let Some(cost) = operand.cost() else { return };
    let is_worth_storing = match cost.reduces() {
        true => cost.stands_alone,
        false => cost.is_too_dear_to_repeat(operand.size, result_size),
    };
    if is_worth_storing {
        store_below_rearrangements(operand);
    }
}

#[track_caller]
fn store_below_rearrangements(node: &Arc<Node>) {
    let Some((source, _)) = node.rearranged_from() else {
        return store(node);
    };
    store_below_rearrangements(&source);
    if let State::Pending(pending) = &mut *node.state() {
        pending.recount(node);
    }
}

/// Before an allocation, frees buffers that only small slices or pending nodes keep alive.
#[track_caller]
pub(crate) fn make_room(bytes: usize) {
    if bytes >= WORTH_FREEING {
        release_sparse_buffers();
    }
    if bytes < LARGE_ALLOCATION {
        return;
    }
    for node in backlog::recent_held().iter().rev() {
        if hoards(node) {
            store(node);
        }
    }
}

/// Whether storing a node would free more than it takes.
fn hoards(node: &Arc<Node>) -> bool {
    bytes_kept_alive(node, &mut Vec::new()) > node.bytes() * 3 / 2
}

/// The bytes of the buffers below a node that no array holds.
fn bytes_kept_alive(node: &Arc<Node>, counted: &mut Vec<*const Node>) -> usize {
    if counted.contains(&Arc::as_ptr(node)) {
        return 0;
    }
    counted.push(Arc::as_ptr(node));
    match &*node.state() {
        State::Stored(stored) => {
            let buffer = stored.view.buffer();
            let is_orphan = !node.is_held() && Arc::strong_count(buffer) == 1;
            if is_orphan { buffer.capacity() } else { 0 }
        }
        State::Pending(pending) => pending
            .operands()
            .map(|operand| bytes_kept_alive(operand, counted))
            .sum(),
    }
}

/// Counts a graph exactly, and cuts it if it is too large.
#[track_caller]
fn cut_if_too_large(node: &Arc<Node>, may_be_long: bool) {
    while node.cost().is_some_and(|cost| cost.reduces()) && store_obstacles(node) {}
    let mut lowering = Lowering::new(&node.shape);
    lowering.add(node, node.dtype);
    let operations = lowering.visited.len();
    let inputs = lowering.plan.inputs.len();
    if let State::Pending(pending) = &mut *node.state() {
        pending.cost.operations = operations as u32;
        pending.cost.leaves = inputs as u32;
    }
    let is_long = may_be_long && operations > NEARLY_MAX_OPERATIONS;
    if is_long || inputs > MAX_INPUTS {
        cut(node, lowering);
    }
}

/// Shortens a graph that is too large, by storing a loop's variables in one kernel. The temporaries
/// of the statement in progress are a few steps from those, and stay pending. So a loop is cut at
/// the same place each time and settles on a few kernels.
#[track_caller]
fn cut(node: &Arc<Node>, mut whole: Lowering) {
    add_siblings(node, &mut whole);
    let variables = loop_variables(&whole);
    if !(1..=MAX_OUTPUTS).contains(&variables.len()) {
        return store_with_siblings(node, true);
    }
    let mut needed = Lowering::new(&node.shape);
    for variable in &variables {
        needed.add(variable, variable.dtype);
    }
    if needed.plan.spare_accesses() < variables.len() || !needed.obstacles().is_empty() {
        return store(node);
    }
    let is_variable = |visit: &Visit| {
        visit.is_aligned && variables.iter().any(|node| Arc::ptr_eq(node, &visit.node))
    };
    let newest_first = (0..needed.visited.len()).rev();
    let mut outputs: Outputs = newest_first
        .filter(|&number| is_variable(&needed.visited[number]))
        .collect();
    outputs::add_totals(&needed, &mut outputs);
    outputs::run(&mut needed, &outputs);
    for visit in &whole.visited {
        if let State::Pending(pending) = &mut *visit.node.state() {
            pending.recount(&visit.node);
        }
    }
}

/// The held nodes that end a long expression, where such a node counts as one input of the next.
fn loop_variables(lowering: &Lowering) -> Vec<&Arc<Node>> {
    let is_candidate = |visit: &&Visit| visit.is_aligned && visit.node.is_held();
    let candidates: Vec<&Visit> = lowering.visited.iter().filter(is_candidate).collect();
    let mut variables = Vec::new();
    let mut lengths = Vec::<usize>::new();
    for (value, step) in (0..).zip(&lowering.plan.program.steps) {
        let own_length = usize::from(!matches!(step.action, Action::Scalar { .. }));
        let reads = step.action.reads().iter();
        let mut length = reads
            .map(|&read| lengths[usize::from(read)])
            .fold(own_length, usize::saturating_add);
        if length > SHORT_EXPRESSION {
            for visit in candidates.iter().filter(|visit| visit.value == value) {
                variables.push(&visit.node);
                length = 1;
            }
        }
        lengths.push(length);
    }
    variables
}

/// Computes a node, and in the same kernel the held nodes that share work with it.
#[track_caller]
fn store_with_siblings(node: &Arc<Node>, may_have_siblings: bool) {
    loop {
        let mut lowering = Lowering::new(&node.shape);
        lowering.add(node, node.dtype);
        if may_have_siblings && !lowering.visited.is_empty() {
            add_other_reductions(&mut lowering);
            add_siblings(node, &mut lowering);
        }
        if !lowering.fits() {
            return store(node);
        }
        let first = needed_first(&mut lowering);
        if first.is_empty() {
            let outputs = outputs::choose(node, &lowering, MAX_OUTPUTS, Node::is_held);
            return outputs::run(&mut lowering, &outputs);
        }
        drop(lowering);
        first.iter().for_each(store);
    }
}

/// Computes a node that is about to be rolled. The held nodes that share work with it are likely a
/// loop's other grids, and come in the same kernel.
#[track_caller]
pub(super) fn store_as_grid(node: &Arc<Node>) {
    if !node.is_pending() {
        return;
    }
    let mut lowering = Lowering::new(&node.shape);
    lowering.add(node, node.dtype);
    let mut grids = backlog::recent_held();
    grids.retain(|other| is_sibling(other, node, &lowering));
    // What follows from the node itself belongs to the loop's next turn.
    lowering
        .visited
        .retain(|visit| Arc::ptr_eq(&visit.node, node));
    grids.retain(|other| !lowering.shares_work(other));
    drop(lowering);
    if grids.is_empty() {
        return store(node);
    }
    store_together(&[node].into_iter().chain(&grids).collect::<Vec<_>>());
}

/// Computes some nodes, with those of one shape in one kernel as far as they fit.
#[track_caller]
pub(crate) fn store_together(nodes: &[&Arc<Node>]) {
    for node in nodes {
        while node.is_pending() {
            let is_alike =
                |other: &&&Arc<Node>| other.shape == node.shape && other.device == node.device;
            let mut lowering = Lowering::new(&node.shape);
            for other in nodes
                .iter()
                .filter(is_alike)
                .filter(|other| other.is_pending())
                .take(MAX_OUTPUTS)
            {
                lowering.add(other, other.dtype);
            }
            let first = needed_first(&mut lowering);
            if first.is_empty() {
                add_other_reductions(&mut lowering);
                let is_wanted =
                    |other: &Node| nodes.iter().any(|wanted| std::ptr::eq(&***wanted, other));
                let outputs = outputs::choose(node, &lowering, MAX_OUTPUTS, is_wanted);
                outputs::run(&mut lowering, &outputs);
            }
            drop(lowering);
            first.iter().for_each(store);
        }
    }
}

/// Adds the recent held nodes of a node's shape that share work with a plan.
fn add_siblings(node: &Node, lowering: &mut Lowering) {
    for other in backlog::recent_held().iter().rev() {
        let has_room = lowering.visited.len() <= MAX_OPERATIONS * 3 / 2
            && lowering.plan.inputs.len() <= MAX_INPUTS * 3 / 2;
        if has_room && is_sibling(other, node, lowering) {
            lowering.add(other, other.dtype);
        }
    }
}

fn is_sibling(other: &Arc<Node>, node: &Node, lowering: &Lowering) -> bool {
    let is_alike = other.shape == node.shape && other.device == node.device;
    is_alike && !lowering.has_visited(other) && lowering.shares_work(other)
}
