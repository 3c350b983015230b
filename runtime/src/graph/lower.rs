//! Turns pending nodes into the plan of one kernel.

use super::node::{Arg, Expr, Node, Pending, State};
use crate::core::dtype::DType;
use crate::core::operation::{Op, Rule};
use crate::core::plan::{AxisMap, MAX_ARGUMENT_BYTES, Plan, Value};
use crate::core::primitive::Elementwise;
use crate::core::shape::{self, Strides};
use crate::core::view::View;
use smallvec::SmallVec;
use std::sync::Arc;

/// What every kernel needs beside its inputs: an output, and a position or the output's old value.
const RESERVED_ACCESSES: usize = 2;

/// The plan that computes a node, and the node's value in it.
pub(crate) fn lower(node: &Arc<Node>) -> (Plan<'static>, Value) {
    let mut lowering = Lowering::new(&node.shape);
    let value = lowering.add(node, node.dtype);
    (lowering.plan, value)
}

pub(crate) struct Lowering {
    pub plan: Plan<'static>,
    /// The pending nodes that the plan computes, operands first.
    pub visited: SmallVec<[Visit; 2]>,
    /// The value of each node that may come up again.
    shared: SmallVec<[SharedValue; 4]>,
    /// How the plan's own axes run.
    identity: AxisMap,
}

pub(crate) struct Visit {
    pub node: Arc<Node>,
    pub value: Value,
    /// Whether the kernel computes each of its elements once and in order, and so could store it.
    pub is_aligned: bool,
    /// What it and its operands add to the kernel's arguments.
    argument_bytes: u32,
}

struct SharedValue {
    serial: u64,
    map: AxisMap,
    value: Value,
}

impl Lowering {
    #[inline(always)]
    pub fn new(shape: &[usize]) -> Self {
        Self {
            plan: Plan::new(shape),
            visited: SmallVec::new(),
            shared: SmallVec::new(),
            identity: AxisMap::identity(shape),
        }
    }

    /// Adds a node, broadcast to the plan's shape and cast to `dtype`.
    pub fn add(&mut self, node: &Arc<Node>, dtype: DType) -> Value {
        let identity = self.identity;
        self.operand(node, self.plan.shape.len(), &identity, dtype)
    }

    pub fn has_visited(&self, node: &Arc<Node>) -> bool {
        let mut newest_first = self.visited.iter().rev();
        newest_first.any(|visit| Arc::ptr_eq(&visit.node, node))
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

    /// Adds an operand of a node that has `axes` axes, which run as `map` says.
    #[inline]
    fn operand(&mut self, node: &Arc<Node>, axes: usize, map: &AxisMap, dtype: DType) -> Value {
        let value = self.node(node, &map.of_operand(axes, &node.shape));
        self.plan.cast(value, dtype)
    }

    fn node(&mut self, node: &Arc<Node>, map: &AxisMap) -> Value {
        // Most nodes are temporaries with one reader, which cannot come up again.
        let is_shared = Arc::strong_count(node) > 1;
        let is_same = |known: &&SharedValue| known.serial == node.serial && known.map == *map;
        if is_shared && let Some(known) = self.shared.iter().rev().find(is_same) {
            return known.value;
        }
        let value = match &*node.state() {
            State::Stored(stored) => self.plan.load_mapped(&stored.view, map),
            State::Pending(pending) => self.visit(node, pending, map),
        };
        if is_shared {
            self.shared.push(SharedValue {
                serial: node.serial,
                map: *map,
                value,
            });
        }
        value
    }

    fn visit(&mut self, node: &Arc<Node>, pending: &Pending, map: &AxisMap) -> Value {
        let bytes_before = self.plan.argument_bytes();
        let value = self.compute(node, pending, map);
        self.visited.push(Visit {
            node: Arc::clone(node),
            value,
            is_aligned: *map == self.identity && shape::are_equal(&node.shape, &self.plan.shape),
            argument_bytes: (self.plan.argument_bytes() - bytes_before) as u32,
        });
        value
    }

    fn compute(&mut self, node: &Node, pending: &Pending, map: &AxisMap) -> Value {
        use Elementwise::*;
        let shape = &node.shape[..];
        match (pending.expr, &pending.args[..]) {
            (Expr::Elementwise(Apply(op, dtype)), args) => self.apply(op, dtype, args, node, map),
            (Expr::Elementwise(Fill(value)), []) => self.plan.scalar(value, node.dtype),
            (Expr::Elementwise(Position), []) => self.row_major_position(shape, map),
            (Expr::Elementwise(Random(key)), []) => self.plan.random(key, shape, node.dtype, map),
            (Expr::Elementwise(Cast), [Arg::Node(source)]) => {
                self.operand(source, shape.len(), map, node.dtype)
            }
            (Expr::Elementwise(Gather), [Arg::Node(table), Arg::Node(index)]) => {
                let index = self.operand(index, shape.len(), map, DType::I64);
                self.plan.gather(&table_of(table), index)
            }
            (Expr::Rearrange(inner), [Arg::Node(source)]) => {
                self.node(source, &map.of_source(&inner))
            }
            (Expr::Roll { axis, shift }, [Arg::Node(source)]) => {
                let index = self.rolled_position(shape, axis, shift, map);
                self.plan.gather(&table_of(source), index)
            }
            _ => unreachable!("a primitive got the wrong inputs"),
        }
    }

    fn apply(&mut self, op: Op, work: DType, args: &[Arg], node: &Node, map: &AxisMap) -> Value {
        let mut values = [0; 3];
        for (i, arg) in args.iter().enumerate() {
            let is_condition = i == 0 && op.rule() == Rule::Select;
            let dtype = if is_condition { DType::Bool } else { work };
            values[i] = match arg {
                Arg::Node(operand) => self.operand(operand, node.shape.len(), map, dtype),
                Arg::Scalar(value) => self.plan.scalar(*value, dtype),
            };
        }
        self.plan.apply(op, &values[..args.len()])
    }

    fn row_major_position(&mut self, shape: &[usize], map: &AxisMap) -> Value {
        self.plan.position(shape, &shape::contiguous(shape), map)
    }

    /// The row-major position that each element of a rolled array comes from.
    fn rolled_position(
        &mut self,
        shape: &[usize],
        axis: usize,
        shift: usize,
        map: &AxisMap,
    ) -> Value {
        let own = self.row_major_position(shape, map);
        let mut along_axis = Strides::from_elem(0, shape.len());
        along_axis[axis] = 1;
        let [_, length, stride] = shape::around(shape, axis).map(|size| size as i64);
        let shift = shift as i64;

        let plan = &mut self.plan;
        let index = plan.position(shape, &along_axis, map);
        let limit = plan.number(shift, DType::I64);
        let wraps = plan.apply(Op::Less, &[index, limit]);
        let forward = plan.number((length - shift) * stride, DType::I64);
        let back = plan.number(-shift * stride, DType::I64);
        let jump = plan.apply(Op::Where, &[wraps, forward, back]);
        plan.apply(Op::Add, &[own, jump])
    }
}

fn table_of(node: &Node) -> View {
    node.view().expect("a table is stored first")
}
