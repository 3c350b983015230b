//! Chooses which nodes a lowered kernel stores, and runs it.

use super::lower::{Lowering, Visit};
use super::node::{Expr, Node, State, Stored};
use crate::core::compute;
use crate::core::plan::Origin;
use crate::core::primitive::Elementwise;
use crate::core::view::View;
use smallvec::SmallVec;
use std::sync::Arc;

/// Which of a lowering's visits to store, by number.
pub(super) type Outputs = SmallVec<[usize; 4]>;

/// The node itself and the newest extra ones, up to `most` in all or as many as fit.
pub(super) fn choose(
    node: &Arc<Node>,
    lowering: &Lowering,
    most: usize,
    is_extra: impl Fn(&Node) -> bool,
) -> Outputs {
    let mut outputs = Outputs::new();
    let mut extras = 0;
    for (number, visit) in lowering.visited.iter().enumerate().rev() {
        if !visit.is_aligned {
            continue;
        }
        if Arc::ptr_eq(&visit.node, node) {
            outputs.push(number);
        } else if is_extra(&visit.node) && extras + 1 < most.min(lowering.plan.spare_accesses()) {
            outputs.push(number);
            extras += 1;
        }
    }
    if !outputs.is_empty() {
        add_totals(lowering, &mut outputs);
    }
    outputs
}

/// Adds the results of reductions that would otherwise have to be computed again.
pub(super) fn add_totals(lowering: &Lowering, outputs: &mut Outputs) {
    if !lowering.plan.reduces() {
        return;
    }
    let visits = || {
        lowering
            .visited
            .iter()
            .enumerate()
            .filter(|(_, visit)| visit.reduces)
    };
    let stays_pending = |(number, visit): (usize, &Visit)| {
        !outputs.contains(&number)
            && !lowering.is_per_row(visit)
            && lowering.is_read_elsewhere(visit)
    };
    let needs_all = visits().any(stays_pending);
    for (number, visit) in visits().filter(|(_, visit)| lowering.is_per_row(visit)) {
        let is_needed = needs_all && visit.is_reduction || lowering.is_read_elsewhere(visit);
        let has_room = outputs.len() + 2 < lowering.plan.spare_accesses();
        if is_needed && has_room && !outputs.contains(&number) {
            outputs.push(number);
        }
    }
}

/// New arrays that a plan writes, and the nodes whose values they are.
pub(super) struct Results(SmallVec<[(Arc<Node>, View); 1]>);

/// Makes some visits outputs of their plan, and counts a use of the others.
#[track_caller]
#[inline]
pub(super) fn allocate(lowering: &mut Lowering, outputs: &[usize]) -> Results {
    let Lowering { plan, visited, .. } = lowering;
    let mut results = Results(SmallVec::new());
    for Visit {
        node, value, map, ..
    } in outputs.iter().map(|&output| &visited[output])
    {
        let view = node.backend().allocate(&node.shape, node.dtype);
        // SAFETY: the view is new, and nothing can read it until the plan has run.
        unsafe { plan.store_unshared(*value, &view, map) };
        results.0.push((Arc::clone(node), view));
    }
    for (number, visit) in visited.iter().enumerate() {
        if !outputs.contains(&number) {
            visit.node.count_use();
        }
    }
    results
}

impl Results {
    /// Gives the nodes their values. The plan must have run.
    #[inline]
    pub fn keep(self, origin: &Option<Arc<Origin>>) {
        for (node, view) in self.0 {
            node.fill(Stored::new(view, origin.clone()));
        }
    }
}

/// Runs a lowered kernel, and stores its outputs in their nodes.
#[track_caller]
pub(super) fn run(lowering: &mut Lowering, outputs: &[usize]) {
    // Another thread may have stored them all already.
    let Some(&first) = outputs.first() else {
        return;
    };
    let results = allocate(lowering, outputs);
    let origin = compute::run(lowering.visited[first].node.backend(), &mut lowering.plan);
    lowering.plan.outputs.clear();
    results.keep(&origin);
}

/// A node that reads more than it would write is stored at its second use, and others at their
/// third.
pub(super) fn is_worth_storing(node: &Node) -> bool {
    if node.uses() == 0 {
        return false;
    }
    let State::Pending(pending) = &*node.state() else {
        return false;
    };
    let free_uses = match pending.expr {
        Expr::Elementwise(Elementwise::Fill(_) | Elementwise::Position) => return false,
        Expr::Reduce { .. } => return true,
        _ if pending.cost.full_leaves > 1 => 1,
        _ => 2,
    };
    node.uses() >= free_uses && !pending.cost.is_expansion(node.size)
}
