//! Turns pending nodes into the plan of one kernel.

use super::{AT_ZERO, Arg, AxisMap, Expr, Node, Pending, State, View};
use crate::plan::op::Rule;
use crate::plan::{Access, Action, Plan, Program, Step};
use crate::scalar::Raw;
use crate::shape::{self, Strides};
use crate::{DType, Device};
use smallvec::SmallVec;
use std::sync::Arc;

pub(crate) struct Lowering {
    pub plan: Plan,
    /// The step of each shared node that has been met, by its address and orientation.
    seen: SmallVec<[(usize, AxisMap, u16); 4]>,
    /// The pending nodes that were met, operands first.
    pub(super) met: SmallVec<[Met; 2]>,
}

pub(super) struct Met {
    pub node: Arc<Node>,
    pub step: u16,
    /// Whether the kernel computes each of its elements once and in order, and so could store it.
    pub is_aligned: bool,
}

impl Lowering {
    pub fn new(shape: &[usize], device: Device) -> Self {
        let plan = Plan {
            device,
            shape: shape::Dims::from_slice(shape),
            program: Program::default(),
            inputs: SmallVec::new(),
            outputs: SmallVec::new(),
            words: SmallVec::new(),
            held: SmallVec::new(),
            gathered: 0,
            in_place: false,
        };
        Self {
            plan,
            seen: SmallVec::new(),
            met: SmallVec::new(),
        }
    }

    /// Adds a node, broadcast to the plan's shape, and returns its step.
    pub fn add(&mut self, node: &Arc<Node>, dtype: DType) -> u16 {
        let map = self.straight();
        self.operand(node, self.plan.shape.len(), &map, dtype)
    }

    /// Writes a step's value to `view`.
    pub fn write_to(&mut self, step: u16, view: &View) {
        let itemsize = self.plan.program.dtype(step).itemsize();
        self.plan.program.outputs.push(step);
        self.plan.outputs.push(Access {
            start: view.address,
            strides: view.strides.clone(),
            itemsize,
        });
    }

    /// Adds the elements of a view that has the plan's shape.
    pub fn add_view(&mut self, view: &View, dtype: DType) -> u16 {
        let map = self.straight();
        self.load(view, dtype, &map)
    }

    /// Adds each element's position, counted with these strides.
    pub fn add_position(&mut self, strides: &[isize]) -> u16 {
        let input = self.input(0, strides, 0, &self.straight());
        self.push(Action::Position { input }, DType::I64)
    }

    pub fn push(&mut self, action: Action, dtype: DType) -> u16 {
        self.plan.program.steps.push(Step { action, dtype });
        self.plan.program.steps.len() as u16 - 1
    }

    pub fn cast(&mut self, value: u16, dtype: DType) -> u16 {
        if self.plan.program.dtype(value) == dtype {
            value
        } else {
            self.push(Action::Cast { value }, dtype)
        }
    }

    /// Whether this node is part of the plan.
    pub(super) fn has_met(&self, node: &Arc<Node>) -> bool {
        self.met
            .iter()
            .rev()
            .any(|met| Arc::ptr_eq(&met.node, node))
    }

    /// Whether a node is, or is computed from, a pending node of the plan. `tried` gathers those that are not.
    pub(super) fn shares_work(&self, node: &Arc<Node>, tried: &mut Vec<*const Node>) -> bool {
        let State::Pending(pending) = &*node.state() else {
            return false;
        };
        let is_new = !tried.contains(&Arc::as_ptr(node));
        let shares = is_new
            && (self.has_met(node)
                || pending
                    .expr
                    .operands()
                    .any(|operand| self.shares_work(operand, tried)));
        tried.extend((is_new && !shares).then_some(Arc::as_ptr(node)));
        shares
    }

    fn straight(&self) -> AxisMap {
        let mut map = [AT_ZERO; _];
        for (axis, _) in self
            .plan
            .shape
            .iter()
            .enumerate()
            .filter(|(_, size)| **size != 1)
        {
            map[axis] = axis as i8;
        }
        map
    }

    /// Adds an operand of a node that has `axes` axes, oriented by `map`.
    fn operand(&mut self, node: &Arc<Node>, axes: usize, map: &AxisMap, dtype: DType) -> u16 {
        let mut own = [AT_ZERO; _];
        for (axis, _) in node
            .shape
            .iter()
            .enumerate()
            .filter(|(_, size)| **size != 1)
        {
            own[axis] = map[axes - node.shape.len() + axis];
        }
        let step = self.node(node, &own);
        self.cast(step, dtype)
    }

    fn node(&mut self, node: &Arc<Node>, map: &AxisMap) -> u16 {
        let address = Arc::as_ptr(node) as usize;
        // Most nodes are temporaries with one reader, which cannot come up again.
        let is_shared = Arc::strong_count(node) > 1;
        if is_shared
            && let Some(seen) = self
                .seen
                .iter()
                .rev()
                .find(|seen| seen.0 == address && seen.1 == *map)
        {
            return seen.2;
        }
        let step = match &*node.state() {
            State::Stored(view) => self.load(view, node.dtype, map),
            State::Pending(pending) => {
                let step = self.compute(node, pending, map);
                let is_aligned = node.shape == self.plan.shape && *map == self.straight();
                self.met.push(Met {
                    node: Arc::clone(node),
                    step,
                    is_aligned,
                });
                step
            }
        };
        if is_shared {
            self.seen.push((address, *map, step));
        }
        step
    }

    fn compute(&mut self, node: &Node, pending: &Pending, map: &AxisMap) -> u16 {
        let axes = node.shape.len();
        let action = match &pending.expr {
            Expr::Fill(value) => return self.scalar(*value, node.dtype),
            Expr::Cast(source) => return self.operand(source, axes, map, node.dtype),
            Expr::Rearrange(source, inner) => {
                return self.node(
                    source,
                    &inner.map(|axis| usize::try_from(axis).map_or(axis, |axis| map[axis])),
                );
            }
            Expr::Position => Action::Position {
                input: self.input(0, &shape::contiguous(&node.shape), 0, map),
            },
            Expr::Random(key) => Action::Random {
                input: self.input(0, &shape::contiguous(&node.shape), 0, map),
                word: self.words(key),
            },
            Expr::Gather { table, index } => {
                let index = self.operand(index, axes, map, DType::I64);
                let State::Stored(view) = &*table.state() else {
                    unreachable!("a table is stored first")
                };
                self.plan.held.push(Arc::clone(&view.buffer));
                self.plan.gathered += node.bytes().min(table.bytes());
                Action::Gather {
                    index,
                    word: self.words(&[view.address as u64, table.size.saturating_sub(1) as u64]),
                }
            }
            Expr::Apply(op, dtype, operands) => {
                let mut args = [0; 3];
                for (i, operand) in operands.iter().enumerate() {
                    let dtype = if i == 0 && op.rule() == Rule::Select {
                        DType::Bool
                    } else {
                        *dtype
                    };
                    args[i] = match operand {
                        Arg::Node(operand) => self.operand(operand, axes, map, dtype),
                        Arg::Scalar(value) => self.scalar(*value, dtype),
                    };
                }
                Action::Apply { op: *op, args }
            }
        };
        self.push(action, node.dtype)
    }

    fn load(&mut self, view: &View, dtype: DType, map: &AxisMap) -> u16 {
        self.plan.held.push(Arc::clone(&view.buffer));
        let input = self.input(view.address, &view.strides, dtype.itemsize(), map);
        self.push(Action::Load { input }, dtype)
    }

    fn input(&mut self, mut start: usize, own: &[isize], itemsize: usize, map: &AxisMap) -> u16 {
        let mut strides = Strides::from_elem(0, self.plan.shape.len());
        for (&stride, &axis) in own.iter().zip(map) {
            match usize::try_from(axis) {
                Ok(axis) => strides[axis] += stride,
                Err(_) => {
                    start = start
                        .wrapping_add_signed(isize::from(!axis) * stride * itemsize.max(1) as isize)
                }
            }
        }
        self.plan.inputs.push(Access {
            start,
            strides,
            itemsize,
        });
        self.plan.inputs.len() as u16 - 1
    }

    fn scalar(&mut self, value: Raw, dtype: DType) -> u16 {
        let word = self.words(&value[..dtype.itemsize().div_ceil(8)]);
        self.push(Action::Scalar { word }, dtype)
    }

    fn words(&mut self, words: &[u64]) -> u16 {
        self.plan.words.extend_from_slice(words);
        (self.plan.words.len() - words.len()) as u16
    }
}
