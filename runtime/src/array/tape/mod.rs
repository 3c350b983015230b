//! Records the primitives that follow from some arrays, so that `grad` can go back over them.
//!
//! A tape knows an array by its node's serial number. Every open tape sees the work of all threads,
//! and that includes the backward pass of an inner tape, which is how gradients nest. A record holds
//! only the nodes that its rule needs, and they stay pending if they are.

mod record;

pub(crate) use record::{Backward, Record, Rule, Saved};

use super::Array;
use super::operand::hold;
use crate::core::dtype::Kind;
use crate::core::primitive::{ArrayType, Failure, Primitive, Reindex};
use crate::core::{lock, notes};
use crate::graph::{self, Input, Node, Results};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// The number of one value on a tape. An array gets a new one with each write.
pub(crate) type Variable = usize;
/// The variable of each input or result, if it is one.
pub(crate) type Variables = SmallVec<[Option<Variable>; 3]>;

#[derive(Default)]
pub(crate) struct Tape {
    number: u64,
    by_serial: FxHashMap<u64, Variable>,
    pub variables: usize,
    pub entries: Vec<Entry>,
    /// The last function that gave Rust the values of a variable.
    pub read_by: Option<&'static str>,
    /// Whether the user has cut a path on purpose.
    pub has_stop: bool,
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub record: Arc<Record>,
    pub inputs: Variables,
    pub results: Variables,
}

/// For each tape that has some of a primitive's inputs: its number, and their variables.
type Sightings = SmallVec<[(u64, Variables); 1]>;

/// Work that the tapes up to some number leave out.
struct Hidden {
    newest_tape: u64,
    /// Their variables that it uses all the same.
    captured: Vec<Array>,
}

static OPEN: Mutex<Vec<Tape>> = Mutex::new(Vec::new());
static OPEN_COUNT: AtomicUsize = AtomicUsize::new(0);
static LAST_NUMBER: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static OWN_COUNT: Cell<usize> = const { Cell::new(0) };
    static HIDDEN: RefCell<Vec<Hidden>> = const { RefCell::new(Vec::new()) };
}

/// A tape that records until it is closed or dropped.
pub(crate) struct Open(u64);

impl Open {
    /// The arrays, which have a node each, are its first variables.
    pub fn new(watched: &[Array]) -> Self {
        let number = LAST_NUMBER.fetch_add(1, Relaxed) + 1;
        let mut tape = Tape {
            number,
            ..Tape::default()
        };
        for (place, array) in watched.iter().enumerate() {
            tape.add_variable(&array.node);
            // An integer keeps its place.
            tape.variables = place + 1;
        }
        lock(&OPEN).push(tape);
        OPEN_COUNT.fetch_add(1, Relaxed);
        OWN_COUNT.set(OWN_COUNT.get() + 1);
        Self(number)
    }

    /// The tape, and the variables of these arrays on it.
    pub fn close(self, results: &[Array]) -> (Tape, Variables) {
        let mut tape = self.take().expect("the tape is open");
        let by_serial = std::mem::take(&mut tape.by_serial);
        let variable = |result: &Array| by_serial.get(&result.node.serial).copied();
        (tape, results.iter().map(variable).collect())
    }

    fn take(&self) -> Option<Tape> {
        let mut open = lock(&OPEN);
        let place = open.iter().position(|tape| tape.number == self.0)?;
        Some(open.remove(place))
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        drop(self.take());
        OPEN_COUNT.fetch_sub(1, Relaxed);
        OWN_COUNT.set(OWN_COUNT.get() - 1);
    }
}

impl Tape {
    /// Only floats and complex numbers have slopes.
    fn add_variable(&mut self, node: &Node) -> Option<Variable> {
        if node.dtype.kind() < Kind::Float {
            return None;
        }
        node.is_taped.store(true, Relaxed);
        self.by_serial.insert(node.serial, self.variables);
        self.variables += 1;
        Some(self.variables - 1)
    }
}

#[inline]
pub(crate) fn any_is_open() -> bool {
    OPEN_COUNT.load(Relaxed) > 0
}

/// Whether this thread has a tape open.
pub(crate) fn is_open() -> bool {
    OWN_COUNT.get() > 0
}

/// The graph's `dispatch`, recorded by each tape that has one of the inputs.
#[track_caller]
#[inline]
pub(super) fn dispatch(primitive: Primitive, inputs: &mut [Input]) -> Result<Results, Failure> {
    if any_is_open() && record::has_slope(&primitive) {
        return dispatch_recorded(primitive, inputs);
    }
    graph::dispatch(primitive, inputs)
}

#[track_caller]
#[inline(never)]
fn dispatch_recorded(primitive: Primitive, inputs: &mut [Input]) -> Result<Results, Failure> {
    let sightings = look_up(&inputs.iter().map(Input::node).collect::<SmallVec<[_; 3]>>());
    if sightings.is_empty() {
        return graph::dispatch(primitive, inputs);
    }
    let is_variable = |input: usize| {
        sightings
            .iter()
            .any(|(_, variables)| variables[input].is_some())
    };
    let (mut record, needs_results) = Record::before(&primitive, inputs, &is_variable);
    let given = inputs[0].node().map(|node| node.serial);
    let results = graph::dispatch(primitive, inputs)?;
    let changed: SmallVec<[&Arc<Node>; 1]> = match &inputs[0] {
        Input::Target(target) => [&***target].into(),
        // A rearrangement that changes nothing gives back its input.
        _ if Some(results[0].serial) == given => return Ok(results),
        _ => results.iter().map(|result| &**result).collect(),
    };
    record.results = changed
        .iter()
        .map(|node| Saved::new(node, needs_results))
        .collect();
    add(record, sightings, &changed);
    drop(changed);
    Ok(results)
}

/// Does some work that no tape records, on arrays that are on none. Also returns the variables that
/// the work has found elsewhere.
#[track_caller]
pub(crate) fn hidden(
    inputs: &[Array],
    work: &dyn Fn(&[Array]) -> Vec<Array>,
) -> (Vec<Array>, Vec<Array>) {
    struct End;
    impl Drop for End {
        fn drop(&mut self) {
            HIDDEN.with_borrow_mut(Vec::pop);
        }
    }
    let inputs: Vec<Array> = inputs.iter().map(Array::detached).collect();
    let newest_tape = LAST_NUMBER.load(Relaxed);
    HIDDEN.with_borrow_mut(|hidden| {
        hidden.push(Hidden {
            newest_tape,
            captured: Vec::new(),
        })
    });
    let _end = End;
    // Each result is to be a variable of its own, even one that is an input or comes twice.
    let results = work(&inputs).iter().map(Array::alias).collect();
    let captured = HIDDEN.with_borrow_mut(|hidden| {
        hidden
            .last_mut()
            .map(|own| std::mem::take(&mut own.captured))
    });
    (results, captured.unwrap_or_default())
}

/// Records that the results of [`hidden`] work follow from these inputs by a rule of their own.
#[track_caller]
pub(crate) fn add_rule(rule: Rule, inputs: &[Array], results: &[Array]) {
    let sightings = look_up(
        &inputs
            .iter()
            .map(|input| Some(&*input.node))
            .collect::<Vec<_>>(),
    );
    let saved = |array: &Array| Saved::new(&array.node, true);
    let record = Record {
        rule,
        inputs: inputs.iter().map(saved).collect(),
        results: results.iter().map(saved).collect(),
    };
    add(
        record,
        sightings,
        &results
            .iter()
            .map(|result| &*result.node)
            .collect::<Vec<_>>(),
    );
}

fn look_up(nodes: &[Option<&Arc<Node>>]) -> Sightings {
    let mut sightings = Sightings::new();
    if !nodes
        .iter()
        .flatten()
        .any(|node| node.is_taped.load(Relaxed))
    {
        return sightings;
    }
    HIDDEN.with_borrow_mut(|hidden| {
        for tape in lock(&OPEN).iter() {
            let variable =
                |node: &Option<&Arc<Node>>| tape.by_serial.get(&(*node)?.serial).copied();
            let variables: Variables = nodes.iter().map(variable).collect();
            match hidden
                .last_mut()
                .filter(|own| tape.number <= own.newest_tape)
            {
                Some(own) => own.capture(
                    nodes
                        .iter()
                        .zip(&variables)
                        .filter_map(|(node, variable)| variable.and(*node)),
                ),
                None if variables.iter().any(Option::is_some) => {
                    sightings.push((tape.number, variables))
                }
                None => {}
            }
        }
    });
    sightings
}

#[track_caller]
fn add(record: Record, sightings: Sightings, results: &[&Arc<Node>]) {
    if sightings.is_empty() {
        return;
    }
    record.nodes().for_each(graph::prepare_for_later);
    let record = Arc::new(record);
    let mut open = lock(&OPEN);
    for (number, inputs) in sightings {
        if let Some(tape) = open.iter_mut().find(|tape| tape.number == number) {
            let results = results.iter().map(|node| tape.add_variable(node)).collect();
            tape.entries.push(Entry {
                record: Arc::clone(&record),
                inputs,
                results,
            });
        }
    }
}

impl Hidden {
    fn capture<'a>(&mut self, nodes: impl Iterator<Item = &'a Arc<Node>>) {
        for node in nodes {
            if !self
                .captured
                .iter()
                .any(|known| known.node.serial == node.serial)
            {
                self.captured.push(hold(Arc::clone(node)));
            }
        }
    }
}

impl Array {
    /// The same values, through which no gradient passes.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(grad(|x| x * x.stop_gradient(), 3.0).item::<f64>(), 3.0);
    /// ```
    #[track_caller]
    pub fn stop_gradient(&self) -> Array {
        self.on_each_tape(|tape| tape.has_stop = true);
        self.detached()
    }

    /// The same values, on no tape.
    #[track_caller]
    pub(crate) fn detached(&self) -> Array {
        if !self.is_taped() {
            return self.clone();
        }
        super::only(graph::dispatch(
            Primitive::Reindex(Reindex::Alias),
            &mut [self.input()],
        ))
    }

    /// The same values, as a variable of their own.
    #[track_caller]
    pub(crate) fn alias(&self) -> Array {
        self.reindexed(Reindex::Alias)
    }

    /// Whether a gradient is being taken through it.
    #[inline]
    pub(crate) fn is_taped(&self) -> bool {
        any_is_open() && self.on_each_tape(|_| {})
    }

    /// Warns that Rust is about to get values whose gradient is being taken.
    #[track_caller]
    pub(super) fn before_reading(&self, operation: &'static str) {
        if any_is_open() && self.on_each_tape(|tape| tape.read_by = Some(operation)) {
            notes::warn_at_line(&format!(
                "{operation}: no gradient passes through Rust's own numbers, so these count as constants.\n\
                 hint: keep them in arrays. If you only print them or branch on them, call .stop_gradient() first"
            ));
        }
    }

    /// Panics if a gradient is being taken through an array that is given to work with no rule.
    #[track_caller]
    pub(crate) fn check_untaped(&self, operation: &str) {
        assert!(
            !self.is_taped(),
            "{operation}: a gradient is being taken through this array, and would be lost here.\n\
             hint: supply its rule with custom_vjp, or pass .stop_gradient() of the array if it is a constant"
        );
    }

    /// Returns whether there is a tape that has this array.
    fn on_each_tape(&self, change: impl Fn(&mut Tape)) -> bool {
        if !self.node.is_taped.load(Relaxed) {
            return false;
        }
        let mut open = lock(&OPEN);
        let tapes = open
            .iter_mut()
            .filter(|tape| tape.by_serial.contains_key(&self.node.serial));
        tapes.map(change).count() > 0
    }
}

/// The type of a node.
fn type_of(node: &Node) -> ArrayType {
    node.type_with(node.shape.clone())
}
