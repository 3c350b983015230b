//! Writes into an array without changing any other array.
//!
//! A write is in place if nothing else sees the elements that it changes. Otherwise one side must
//! move: the readers take copies of what they see, or the writer takes a new buffer with a copy of
//! what it does not overwrite. The cheaper side moves. Either way the right side of a write is read
//! as it was before.

use super::node::{Handle, Node, State};
use super::{numbers, schedule, sharing, totals};
use crate::core::activity::{self, Counter};
use crate::core::backend::Backend;
use crate::core::dtype::DType;
use crate::core::layout::Region;
use crate::core::operation::Op;
use crate::core::plan::{AxisMap, Lattice, Origin, Plan, Value};
use crate::core::primitive::ScatterMode;
use crate::core::scalar::Raw;
use crate::core::trace::{self, Manner};
use crate::core::view::{View, ViewMut};
use crate::core::{QuickGuard, command, compute};
use crate::cpu::single;
use std::sync::Arc;

/// Copying this many elements costs about as much as one more launch.
const LAUNCH: usize = 4096;
/// A kernel copies up to this fraction of what it computes by itself. More is worth a faster way.
const SMALL_REST: usize = 4;

/// The right side of a write, lowered.
struct Change<'a> {
    plan: Plan<'static>,
    value: Value,
    region: &'a Region,
    combine: Option<Op>,
}

/// Writes `value`, which broadcasts to the region, or combines it with what is there.
#[track_caller]
pub(super) fn write(
    target: &mut Handle,
    region: &Region,
    value: Arc<Node>,
    combine: Option<(Op, DType)>,
) {
    let size = region.size();
    if size == 0 {
        return;
    }
    let bytes = totals::work_out(&value);
    schedule::prepare_operand(&value, size);
    schedule::store(target);
    if size == 1
        && let Some(number) = numbers::value_of(&value)
        && set_element(target, region, (number, value.dtype), combine)
    {
        if bytes > 0 {
            activity::start_launch(target.backend()).finish_several(1, bytes);
        }
        return;
    }
    if bytes > 0 {
        // Those totals count as part of the launch that follows.
        Counter::Bytes.add(bytes);
    }
    let work = combine.map_or(target.dtype, |(_, work)| work);
    let (plan, lowered, totals) = schedule::lower_for_use(&value, &region.shape, work);
    // The slices that only the right side had go with it. The plan has what it needs of them.
    drop(value);
    let mut change = Change {
        plan,
        value: lowered,
        region,
        combine: combine.map(|(op, _)| op),
    };

    if !change.try_in_place(target) {
        change.move_and_write(target);
    }
    totals.keep(&None);
}

/// Writes one number on the host, if that can be done in place.
fn set_element(
    target: &mut Handle,
    region: &Region,
    (number, dtype): (Raw, DType),
    combine: Option<(Op, DType)>,
) -> bool {
    let Some(mut claim) = Claim::new(target, region, |_| Some(0)) else {
        return false;
    };
    let own = claim.output.dtype();
    let value = match combine {
        None => single::cast(number, dtype, own),
        Some((op, work)) => {
            let current = single::cast(single::read(&claim.output, 0), own, work);
            let operands = [current, single::cast(number, dtype, work), Raw::default()];
            single::cast(single::apply(op, work, &operands), work, own)
        }
    };
    // SAFETY: no other view has the element.
    single::write(unsafe { claim.output.assume_private() }, value);
    claim.set_origin(None);
    true
}

/// A region of a stored node that no other view has any elements of.
struct Claim<'a> {
    output: View,
    /// A thread that finds the node on some list waits for this lock, and so for the write.
    state: QuickGuard<'a, State>,
}

impl<'a> Claim<'a> {
    /// `shares` says how often the writer holds the buffer itself, or `None` if it is in its own way.
    #[inline]
    fn new(
        target: &'a mut Handle,
        region: &Region,
        shares: impl FnOnce(&View) -> Option<usize>,
    ) -> Option<Self> {
        target.unpin();
        let target: &'a Handle = target;
        let state = (Arc::strong_count(target) == 1).then(|| target.state())?;
        let State::Stored(stored) = &*state else {
            unreachable!("the target is stored first")
        };
        let output = stored.view.within(region);
        let is_clear = stored.view.footprint() == target.bytes()
            && sharing::others_are_clear_of(target, stored, output.layout(), 1 + shares(&output)?);
        is_clear.then(|| {
            target.forget_bounds();
            Self { output, state }
        })
    }

    fn set_origin(&mut self, origin: Option<Arc<Origin>>) {
        if let State::Stored(stored) = &mut *self.state {
            stored.origin = origin;
        }
    }
}

impl Change<'_> {
    /// Returns false, with nothing done, if something else could see the change.
    #[track_caller]
    fn try_in_place(&mut self, target: &mut Handle) -> bool {
        let backend = target.backend();
        let shares = |output: &View| {
            (!self.plan.is_overtaken_by(output)).then(|| self.plan.shares_of(output))
        };
        let Some(mut claim) = Claim::new(target, self.region, shares) else {
            return false;
        };
        let output = &claim.output;
        self.combine_with(output);
        self.plan.in_place = true;
        // SAFETY: no other view has these elements, and the plan reads each before it is written.
        unsafe {
            self.plan
                .store_unshared(self.value, output, &AxisMap::identity(output.shape()))
        };
        claim.set_origin(compute::run(backend, &mut self.plan));
        true
    }

    #[track_caller]
    fn move_and_write(mut self, target: &mut Handle) {
        let region = self.region;
        let rest = target.size - region.size();
        if self
            .plan
            .is_overtaken_by(&schedule::view(target).within(region))
        {
            if rest <= region.size() + LAUNCH {
                return self.in_new_buffer(target);
            }
            let backend = target.backend();
            let mut values = backend.allocate(&region.shape, self.plan.program.dtype(self.value));
            compute::store(backend, self.plan, self.value, values.as_mut());
            self.plan = Plan::new(&region.shape);
            self.value = self.plan.load(&values);
        }
        // A kernel that reduces cannot copy the rest by itself.
        let budget = rest + if self.plan.reduces() { 2 * LAUNCH } else { 0 };
        if budget > LAUNCH {
            let written = Lattice::of(&schedule::view(target).layout().within(region));
            let is_in_the_way = |view: &View| Lattice::of(view.layout()).may_meet(&written);
            let mut clear_and_write = |target: &mut Handle| {
                sharing::move_siblings_out(target, budget, LAUNCH, &is_in_the_way)
                    && self.try_in_place(target)
            };
            if clear_and_write(target) {
                return;
            }
            // A pending reduction is small once it is stored, however much it reads.
            schedule::store_holders();
            if clear_and_write(target) {
                return;
            }
        }
        self.in_new_buffer(target);
    }

    #[track_caller]
    fn in_new_buffer(mut self, target: &mut Handle) {
        let backend = target.backend();
        let region = self.region;
        let old = schedule::view(target);
        sharing::release_sparse_buffers();
        let mut new = backend.allocate(old.shape(), old.dtype());
        self.combine_with(&old.within(region));
        let rest = target.size - region.size();
        let is_small = rest <= region.size() / SMALL_REST + 2 * LAUNCH;
        // SAFETY: the plan's output is that region of the new array.
        if rest > 0 && !(is_small && unsafe { self.plan.copy_rest(&old, region) }) {
            copy_outside(backend, &old, region, &mut new);
        }
        let origin = compute::store(backend, self.plan, self.value, new.as_mut().within(region));
        *target = Handle::new(Node::stored(new, origin));
    }

    /// Makes the value `current op value`, worked out in the value's dtype and cast back.
    fn combine_with(&mut self, current: &View) {
        let Some(op) = self.combine else { return };
        let plan = &mut self.plan;
        let loaded = plan.load_mapped(current, &AxisMap::identity(current.shape()));
        let loaded = plan.cast(loaded, plan.program.dtype(self.value));
        let result = plan.apply(op, &[loaded, self.value]);
        self.value = plan.cast(result, current.dtype());
    }
}

fn copy_outside(backend: &dyn Backend, old: &View, region: &Region, new: &mut View) {
    for part in &region.complement(old.shape()) {
        compute::copy_into(backend, &old.within(part), new.as_mut().within(part));
    }
}

#[track_caller]
pub(super) fn scatter(
    target: &mut Handle,
    positions: &Arc<Node>,
    values: &Arc<Node>,
    mode: ScatterMode,
) {
    // Once these are stored, they no longer hold the target through their operands.
    schedule::store(positions);
    schedule::store(values);
    let backend = target.backend();
    // This may move the other two if they share its buffer, so it comes before their views.
    let target = make_private(target);
    let reads = [positions, values].map(|node| schedule::view(node));
    let manner = Manner {
        name: "scatter",
        only_queues: true,
        has_effects: false,
    };
    let done = trace::step(
        backend,
        manner,
        &reads,
        vec![target],
        move |reads, mut writes| {
            command::scatter(backend, writes.remove(0), &reads[0], &reads[1], mode);
            Ok(Vec::new())
        },
    );
    done.expect("a scatter cannot fail");
}

/// Nodes joined along an axis, each computed straight into its place.
#[track_caller]
pub(super) fn concat(parts: &[&Arc<Node>], axis: usize, dtype: DType) -> Handle {
    let backend = parts[0].backend();
    let mut shape = parts[0].shape.clone();
    shape[axis] = parts.iter().map(|part| part.shape[axis]).sum();
    schedule::make_room(shape.iter().product::<usize>() * dtype.itemsize());
    let mut joined = backend.allocate(&shape, dtype);
    let mut start = 0;
    for part in parts.iter().filter(|part| part.size > 0) {
        let region = Region::whole(&shape).narrowed(axis, start, part.shape[axis]);
        let (plan, value, totals) = schedule::lower_for_use(part, &part.shape, dtype);
        totals.keep(&compute::store(
            backend,
            plan,
            value,
            joined.as_mut().within(&region),
        ));
        start += part.shape[axis];
    }
    Handle::from_view(joined)
}

/// The right to write all elements, which lie in row-major order.
#[track_caller]
pub(crate) fn make_private(target: &mut Handle) -> ViewMut<'_> {
    let is_contiguous = schedule::view(target).layout().is_contiguous();
    let in_place = is_contiguous && claim(target);
    if !in_place {
        let copy = compute::copy(target.backend(), &schedule::view(target));
        *target = Handle::from_view(copy);
    }
    claimed(target)
}

/// As [`make_private`], for Rust code to write.
#[track_caller]
pub(crate) fn lend_to_host(target: &mut Handle) -> ViewMut<'_> {
    let view = make_private(target);
    trace::before_host_access(view.buffer(), true);
    view
}

/// Makes the target its buffer's only reader, if that copies no more than all of it.
#[track_caller]
fn claim(target: &mut Handle) -> bool {
    target.try_mut().is_some() || {
        schedule::store_holders();
        sharing::move_siblings_out(target, target.size, 0, &|_| true) && target.try_mut().is_some()
    }
}

fn claimed(target: &mut Handle) -> ViewMut<'_> {
    let view = target.try_mut();
    view.expect("nothing else can reach a claimed node")
}

/// A node's elements in row-major order, which stay where they are for as long as it is borrowed.
#[track_caller]
pub(crate) fn pin(node: &Arc<Node>) -> &View {
    if let Some(pinned) = node.pinned.get() {
        return pinned;
    }
    let mut view = schedule::view(node);
    trace::before_host_access(view.buffer(), false);
    if !view.layout().is_contiguous() {
        let copy = compute::copy(node.backend(), &view);
        sharing::replace_view(node, &view, copy.clone());
        view = copy;
    }
    node.pinned.get_or_init(|| Box::new(view))
}
