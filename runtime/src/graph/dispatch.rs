//! The one way in which an operation enters the graph.

use super::node::{Arg, Args, Expr, Handle, Node};
use super::{numbers, reduce, reindex, schedule, write};
use crate::core::backend::Backend;
use crate::core::command::Command;
use crate::core::compute;
use crate::core::device::Device;
use crate::core::primitive::{ArrayType, Elementwise, Failure, Primitive, Routine};
use crate::core::scalar::Raw;
use crate::core::trace::{self, Made, Manner};
use crate::core::view::View;
use crate::devices;
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;

pub(crate) enum Input<'a> {
    Array(&'a Arc<Node>),
    /// A number in the dtype that an elementwise operation works in.
    Scalar(Raw),
    /// The array that a write or a scatter changes.
    Target(&'a mut Handle),
    /// An operand that is taken. So the right side of a write no longer holds the target's buffer.
    Given(Option<Arc<Node>>),
}

impl Input<'_> {
    pub fn node(&self) -> Option<&Arc<Node>> {
        match self {
            Self::Array(node) => Some(node),
            Self::Scalar(_) => None,
            Self::Target(target) => Some(target),
            Self::Given(node) => node.as_ref(),
        }
    }
}

pub(crate) type Results = SmallVec<[Handle; 1]>;

/// Applies a primitive: lazily if it can fuse, and else at once. One that changes its target has
/// no results.
#[track_caller]
pub(crate) fn dispatch(primitive: Primitive, inputs: &mut [Input]) -> Result<Results, Failure> {
    use Input::{Array, Given, Target};
    let result = match (primitive, inputs) {
        (Primitive::Elementwise(action, result), inputs) => elementwise(action, result, inputs),
        (Primitive::Reindex(how), [Array(node)]) => reindex::reindex(node, how),
        (
            Primitive::Reduce {
                reducer,
                axes,
                dtype,
            },
            [Array(node)],
        ) => reduce::reduce(node, reducer, &axes, dtype),
        (Primitive::Concat { axis, dtype }, parts) => write::concat(&arrays(parts), axis, dtype),
        (Primitive::Roll { axis, shift }, [Array(node)]) => roll(node, axis, shift),
        (Primitive::Transfer(device), [Array(node)]) => transfer(node, device),
        (Primitive::Routine(routine), inputs) => return run_routine(routine, &arrays(inputs)),
        (Primitive::Write { region, combine }, [Target(target), Given(value)]) => {
            write::write(
                target,
                &region,
                value.take().expect("there is a value"),
                combine,
            );
            return Ok(Results::new());
        }
        (Primitive::Scatter(mode), [Target(target), Array(positions), Array(values)]) => {
            write::scatter(target, positions, values, mode);
            return Ok(Results::new());
        }
        (primitive, _) => unreachable!("{primitive:?} got the wrong inputs"),
    };
    Ok(Results::from_buf([result]))
}

fn arrays<'a>(inputs: &[Input<'a>]) -> Vec<&'a Arc<Node>> {
    let array = |input: &Input<'a>| match *input {
        Input::Array(node) => node,
        _ => unreachable!("this primitive takes only arrays"),
    };
    inputs.iter().map(array).collect()
}

#[track_caller]
fn elementwise(action: Elementwise, result: ArrayType, inputs: &mut [Input]) -> Handle {
    let size = result.shape.iter().product();
    let mut args = Args::new();
    let gathers = matches!(action, Elementwise::Gather);
    for input in inputs {
        args.push(match *input {
            Input::Array(table) if gathers && args.is_empty() => Arg::Node(table_for(table, size)),
            Input::Array(node) => {
                schedule::prepare_operand(node, size);
                Arg::Node(Arc::clone(node))
            }
            Input::Given(ref mut node) => {
                let node = node.take().expect("there is an operand");
                schedule::prepare_operand(&node, size);
                Arg::Node(node)
            }
            Input::Scalar(value) => Arg::Scalar(value),
            _ => unreachable!("elementwise work makes a new array"),
        });
    }
    if let Some(number) = numbers::compute(action, &result, &args) {
        return number;
    }
    let node = schedule::defer(result, Expr::Elementwise(action), args);
    if gathers {
        schedule::limit_holders(&node);
    }
    node
}

/// The stored table of a gather of so many elements. One that is not contiguous costs divisions
/// for each of them, so it is copied if they are many.
#[track_caller]
fn table_for(table: &Arc<Node>, gathered: usize) -> Arc<Node> {
    const DIVISION_COST: usize = 8;
    if gathered >= table.size / DIVISION_COST {
        return reindex::contiguous(table);
    }
    schedule::store(table);
    Arc::clone(table)
}

#[track_caller]
fn roll(node: &Arc<Node>, axis: usize, shift: usize) -> Handle {
    schedule::store_as_grid(node);
    let source = smallvec![Arg::Node(Arc::clone(node))];
    schedule::defer(
        node.type_with(node.shape.clone()),
        Expr::Roll { axis, shift },
        source,
    )
}

#[track_caller]
fn transfer(node: &Arc<Node>, device: Device) -> Handle {
    let view = schedule::view(node);
    schedule::make_room(node.bytes());
    let to = devices::backend(device);
    let manner = Manner {
        name: "to",
        only_queues: false,
        has_effects: false,
    };
    let made = trace::step(to, manner, &[view], Vec::new(), move |reads, _| {
        Ok(vec![moved(&reads[0], to)])
    });
    Handle::from_view(made.expect("a transfer cannot fail").remove(0))
}

/// The same elements on another back end. Between two GPUs they go through the host.
#[track_caller]
fn moved(view: &View, to: &dyn Backend) -> View {
    let from = devices::backend(view.device());
    if from.device() == Device::Cpu || to.device() == Device::Cpu {
        return compute::transfer(view, from, to);
    }
    moved(&moved(view, devices::backend(Device::Cpu)), to)
}

#[track_caller]
fn run_routine(routine: Routine, nodes: &[&Arc<Node>]) -> Result<Results, Failure> {
    let backend = nodes[0].backend();
    let mut inputs = Vec::new();
    for node in nodes {
        inputs.push(match routine {
            Routine::Matmul => reindex::view_in_source(node),
            _ => schedule::view(node),
        });
    }
    // Results are mostly as large as the largest input.
    schedule::make_room(nodes.iter().map(|node| node.bytes()).max().unwrap_or(0));

    if let Routine::Nonzero = routine {
        // Its shape would tell the host about the values.
        trace::before_host_access(inputs[0].buffer(), false);
    }
    let manner = Manner {
        name: routine.name(),
        only_queues: backend.only_queues(routine, &inputs),
        has_effects: false,
    };
    let results = trace::step(backend, manner, &inputs, Vec::new(), move |inputs, _| {
        run_anywhere(backend, routine, inputs)
    });
    Ok(results?.into_iter().map(Handle::from_view).collect())
}

/// Runs a routine on a back end, or by way of the CPU if that lacks a library.
#[track_caller]
fn run_anywhere(backend: &dyn Backend, routine: Routine, inputs: &[View]) -> Made {
    if backend.supports(routine) {
        let inputs = inputs.to_vec();
        return Command { routine, inputs }.run(backend);
    }
    let host = devices::backend(Device::Cpu);
    let inputs = inputs.iter().map(|view| moved(view, host)).collect();
    let results = Command { routine, inputs }.run(host)?;
    Ok(results.iter().map(|view| moved(view, backend)).collect())
}
