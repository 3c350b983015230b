//! Turns pending nodes into the plan of one kernel.

use super::cost;
use super::node::{Arg, Expr, Node, Pending, State};
use crate::core::dtype::DType;
use crate::core::operation::Op;
use crate::core::plan::{AxisMap, MAX_ARGUMENT_BYTES, MAX_LEVELS, Plan, Value};
use crate::core::primitive::{Elementwise, Reducer};
use crate::core::shape::{self, Dims, MAX_AXES};
use crate::core::view::View;
use smallvec::SmallVec;
use std::sync::{Arc, Weak};

/// What every kernel needs beside its inputs: an output, and the output's old value.
const RESERVED_ACCESSES: usize = 2;
const MAX_REDUCTIONS: usize = 8;

pub(crate) struct Lowering {
    pub plan: Plan<'static>,
    /// The pending nodes that the plan computes, operands first.
    pub visited: SmallVec<[Visit; 4]>,
    /// The value of each node that may come up again.
    shared: SmallVec<[SharedValue; 4]>,
    /// How the axes of the plan's results run, how many they are, and their elements.
    identity: AxisMap,
    axes: usize,
    size: usize,
    /// Nodes that need kernels of their own first. The plan has a stand-in for each.
    obstacles: Vec<Arc<Node>>,
    /// Counts up whenever a reduction's value is used.
    totals_used: usize,
    reductions: usize,
    /// The first node that comes from a reduction, and is broadcast back along its rows.
    spread: Option<Weak<Node>>,
    is_in_fold: bool,
}

pub(crate) struct Visit {
    pub node: Arc<Node>,
    pub value: Value,
    pub map: AxisMap,
    /// Whether it runs as the plan's results do, so that the kernel could store it.
    pub is_aligned: bool,
    /// Whether it is, or is computed from, one of the plan's reductions.
    pub reduces: bool,
    pub is_reduction: bool,
    /// What it and its operands add to the kernel's arguments.
    argument_bytes: u32,
}

struct SharedValue {
    serial: u64,
    map: AxisMap,
    value: Value,
    reduces: bool,
    readers: u32,
}

impl Lowering {
    #[inline(always)]
    pub fn new(shape: &[usize]) -> Self {
        Self {
            plan: Plan::new(shape),
            visited: SmallVec::new(),
            shared: SmallVec::new(),
            identity: AxisMap::identity(shape),
            axes: shape.len(),
            size: shape.iter().product(),
            obstacles: Vec::new(),
            totals_used: 0,
            reductions: 0,
            spread: None,
            is_in_fold: false,
        }
    }

    /// Adds a node, broadcast to the shape of the plan's results and cast to `dtype`.
    pub fn add(&mut self, node: &Arc<Node>, dtype: DType) -> Value {
        let map = self.identity.of_operand(self.axes, &node.shape);
        let value = self.node(node, &map, self.size);
        self.plan.cast(value, dtype)
    }

    /// Adds a reduction over the same axes of the same source as one that the plan has.
    pub fn add_beside(&mut self, node: &Arc<Node>, visit: usize) {
        if self.reductions < MAX_REDUCTIONS {
            let map = self.visited[visit].map;
            self.node(node, &map, node.size);
            // No node of the plan reads it.
            if let Some(known) = self
                .shared
                .last_mut()
                .filter(|known| known.serial == node.serial)
            {
                known.readers = 0;
            }
        }
    }

    pub fn has_visited(&self, node: &Arc<Node>) -> bool {
        let mut newest_first = self.visited.iter().rev();
        newest_first.any(|visit| Arc::ptr_eq(&visit.node, node))
    }

    /// Whether a node that comes from the plan's reductions has one element for each row.
    pub fn is_per_row(&self, visit: &Visit) -> bool {
        visit.node.size * shape::count(&self.plan.shape, &self.plan.reduced) == self.plan.size()
    }

    /// Whether an array, or a node outside the plan, has the node too.
    pub fn is_read_elsewhere(&self, visit: &Visit) -> bool {
        let mut shared = self.shared.iter();
        let known = shared.find(|known| known.serial == visit.node.serial);
        Arc::strong_count(&visit.node) > 1 + known.map_or(1, |known| known.readers as usize)
    }

    /// Whether a node is, or is computed from, a pending node of the plan.
    pub fn shares_work(&self, node: &Arc<Node>) -> bool {
        self.reaches_plan(node, &mut Vec::new())
    }

    fn reaches_plan(&self, node: &Arc<Node>, tried: &mut Vec<*const Node>) -> bool {
        let State::Pending(pending) = &*node.state() else {
            return false;
        };
        if tried.contains(&Arc::as_ptr(node)) {
            return false;
        }
        if self.has_visited(node) {
            return true;
        }
        tried.push(Arc::as_ptr(node));
        for operand in pending.operands() {
            if self.reaches_plan(operand, tried) {
                return true;
            }
        }
        false
    }

    /// The nodes that must be stored before the plan can be made again and run, as far as its
    /// reductions go.
    #[inline]
    pub fn obstacles(&mut self) -> Vec<Arc<Node>> {
        if self.obstacles.is_empty()
            && let Some(spread) = &self.spread
            && !self.suits_passes()
        {
            self.obstacles.extend(spread.upgrade());
        }
        std::mem::take(&mut self.obstacles)
    }

    /// Whether several passes over each row are better than a kernel for each.
    fn suits_passes(&self) -> bool {
        let plan = &self.plan;
        let length = shape::count(&plan.shape, &plan.reduced);
        let has_room = plan.program.levels() <= MAX_LEVELS;
        cost::suits_passes(plan.size() / length, length, plan.work_each())
            && has_room
            && plan.runs_along_rows()
    }

    /// Whether the kernel's arguments are within their limit.
    pub fn fits(&self) -> bool {
        self.plan.spare_accesses() >= RESERVED_ACCESSES
    }

    /// For a kernel that does not fit, the largest part that is sure to fit by itself.
    pub fn part_to_split_off(&self) -> Option<&Arc<Node>> {
        if self.fits() {
            return None;
        }
        let is_small = |visit: &&Visit| visit.argument_bytes as usize <= MAX_ARGUMENT_BYTES * 2 / 3;
        let small = self.visited.iter().filter(is_small);
        let largest = small.max_by_key(|visit| visit.argument_bytes)?;
        Some(&largest.node)
    }

    /// Adds an operand of a node whose axes run as `map` says.
    #[inline]
    fn operand(&mut self, node: &Arc<Node>, reader: &Node, map: &AxisMap, dtype: DType) -> Value {
        let map = map.of_operand(reader.shape.len(), &node.shape);
        let value = self.node(node, &map, reader.size);
        self.plan.cast(value, dtype)
    }

    /// Adds a node that is broadcast to `spread_to` elements.
    fn node(&mut self, node: &Arc<Node>, map: &AxisMap, spread_to: usize) -> Value {
        // Most nodes are temporaries with one reader, which cannot come up again.
        let is_shared = Arc::strong_count(node) > 1;
        let is_same = |known: &&mut SharedValue| known.serial == node.serial && known.map == *map;
        if is_shared && let Some(known) = self.shared.iter_mut().rev().find(is_same) {
            known.readers += 1;
            self.totals_used += usize::from(known.reduces);
            if known.reduces && node.size < spread_to {
                self.spread.get_or_insert_with(|| Arc::downgrade(node));
            }
            return known.value;
        }
        let totals_before = self.totals_used;
        let value = match &*node.state() {
            State::Stored(stored) => self.plan.load_mapped(&stored.view, map),
            State::Pending(pending) => self.visit(node, pending, map, spread_to),
        };
        if is_shared {
            self.shared.push(SharedValue {
                serial: node.serial,
                map: *map,
                value,
                reduces: self.totals_used > totals_before,
                readers: 1,
            });
        }
        value
    }

    fn visit(
        &mut self,
        node: &Arc<Node>,
        pending: &Pending,
        map: &AxisMap,
        spread_to: usize,
    ) -> Value {
        let bytes_before = self.plan.argument_bytes();
        let (totals_before, obstacles_before) = (self.totals_used, self.obstacles.len());
        let value = self.compute(node, pending, map, spread_to);
        let reduces = self.totals_used > totals_before;
        if pending.cost.reduces()
            && node.size < spread_to
            && !matches!(pending.expr, Expr::Rearrange(_))
        {
            // What follows a reduction goes into its kernel, and not into one that would repeat it.
            let met = &self.obstacles[obstacles_before..];
            if met.iter().any(|obstacle| obstacle.size == node.size) {
                self.obstacles.truncate(obstacles_before);
                self.obstacles.push(Arc::clone(node));
            } else if reduces {
                self.spread.get_or_insert_with(|| Arc::downgrade(node));
            } else if pending.cost.is_too_dear_to_repeat(node.size, spread_to) {
                self.obstacles.push(Arc::clone(node));
            }
        }
        let has_own_shape = shape::are_equal(&node.shape, &self.plan.shape[..self.axes]);
        self.visited.push(Visit {
            node: Arc::clone(node),
            value,
            map: *map,
            is_aligned: *map == self.identity && has_own_shape && !self.is_in_fold,
            reduces,
            is_reduction: matches!(pending.expr, Expr::Reduce { .. }),
            argument_bytes: (self.plan.argument_bytes() - bytes_before) as u32,
        });
        value
    }

    fn compute(
        &mut self,
        node: &Arc<Node>,
        pending: &Pending,
        map: &AxisMap,
        spread_to: usize,
    ) -> Value {
        use Elementwise::*;
        let shape = &node.shape[..];
        match (pending.expr, &pending.args[..]) {
            (Expr::Elementwise(Apply(op, dtype)), args) => self.apply(op, dtype, args, node, map),
            (Expr::Elementwise(Fill(value)), []) => self.plan.scalar(value, node.dtype),
            (Expr::Elementwise(Position), []) => {
                self.plan.position(shape, &shape::contiguous(shape), map)
            }
            (Expr::Elementwise(Random(key)), _) => {
                let base = pending.operands().next().map(|base| view_of(base));
                self.plan
                    .random(key, base.as_ref(), (shape, node.dtype), map)
            }
            (Expr::Elementwise(Cast), [Arg::Node(source)]) => {
                self.operand(source, node, map, node.dtype)
            }
            (Expr::Elementwise(Gather), [Arg::Node(table), Arg::Node(index)]) => {
                let index = self.operand(index, node, map, DType::I64);
                self.plan.gather(&view_of(table), index)
            }
            (Expr::Rearrange(inner), [Arg::Node(source)]) => {
                self.node(source, &map.of_source(&inner), spread_to.max(node.size))
            }
            (Expr::Roll { axis, shift }, [Arg::Node(source)]) => {
                self.plan.roll(&view_of(source), axis, shift, map)
            }
            (Expr::Fold { reducer, axis }, [Arg::Node(source)]) if !self.is_in_fold => {
                self.fold(source, (reducer, node.dtype), axis, map)
            }
            (
                Expr::Reduce {
                    reducer,
                    axes,
                    dtype,
                },
                [Arg::Node(source)],
            ) if let Some(map) = self.place_reduction(source, axes, map) => {
                let value = self.node(source, &map, source.size);
                let value = self.plan.cast(value, dtype);
                self.totals_used += 1;
                self.plan.reduce(reducer, value)
            }
            (Expr::Fold { .. } | Expr::Reduce { .. }, _) => {
                self.obstacles.push(Arc::clone(node));
                self.plan.scalar(Default::default(), node.dtype)
            }
            _ => unreachable!("a primitive got the wrong inputs"),
        }
    }

    fn apply(&mut self, op: Op, work: DType, args: &[Arg], node: &Node, map: &AxisMap) -> Value {
        let mut values = [0; 3];
        for (i, arg) in args.iter().enumerate() {
            let dtype = op.operand_dtype(i, work);
            values[i] = match arg {
                Arg::Node(operand) => self.operand(operand, node, map, dtype),
                Arg::Scalar(value) => self.plan.scalar(*value, dtype),
            };
        }
        self.plan.apply(op, &values[..args.len()])
    }

    fn fold(
        &mut self,
        source: &Arc<Node>,
        (reducer, dtype): (Reducer, DType),
        axis: usize,
        map: &AxisMap,
    ) -> Value {
        let mut map = map.with_axes(&[axis]);
        map.follow_turns(axis);
        let outside = std::mem::take(&mut self.shared);
        let open = self.plan.begin_fold();
        self.is_in_fold = true;
        let term = self.node(source, &map, source.size);
        let term = self.plan.cast(term, dtype);
        self.is_in_fold = false;
        self.shared = outside;
        self.plan.end_fold(open, reducer, term, source.shape[axis])
    }

    /// How the axes of a reduction's source run, if the plan can compute each of its results once.
    /// The first reduction decides which axes the plan reduces: those that its result is broadcast
    /// along, or new ones if there are none.
    fn place_reduction(&mut self, source: &Node, bits: u16, map: &AxisMap) -> Option<AxisMap> {
        let all = 0..source.shape.len();
        let axes: Dims = all.clone().filter(|axis| bits >> axis & 1 == 1).collect();
        let mut map = map.with_axes(&axes);
        let is_long = |&axis: &usize| source.shape[axis] != 1;
        let mut followed = 0u32;
        for axis in all.filter(is_long).filter(|axis| !axes.contains(axis)) {
            followed |= 1 << map.outer(axis)?;
        }
        let plan = &mut self.plan;
        let is_free = |&axis: &usize| plan.shape[axis] != 1 && followed >> axis & 1 == 0;
        let free: Dims = (0..plan.shape.len()).filter(is_free).collect();
        let axes: Dims = axes.into_iter().filter(is_long).collect();
        if self.is_in_fold || self.reductions == MAX_REDUCTIONS {
            return None;
        }
        if free.is_empty() && !plan.reduces() && plan.shape.len() + axes.len() <= MAX_AXES {
            for &axis in &axes {
                plan.add_reduced_axis(source.shape[axis]);
            }
        } else {
            let sizes = axes.iter().map(|&axis| source.shape[axis]);
            let has_sizes = sizes.eq(free.iter().map(|&axis| plan.shape[axis]));
            if !has_sizes || plan.reduces() && plan.reduced != free {
                return None;
            }
            plan.reduced = free;
        }
        for (&axis, &outer) in axes.iter().zip(&plan.reduced) {
            map.follow(axis, outer);
        }
        self.reductions += 1;
        Some(map)
    }
}

fn view_of(node: &Node) -> View {
    node.view().expect("a table is stored first")
}
