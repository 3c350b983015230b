//! One trace of a function: its script, and the hidden state that goes in and out with its arrays.

use super::replay::Replayer;
use crate::array::{Array, store_all};
use crate::core::device::Device;
use crate::core::dtype::DType;
use crate::core::view::View;
use crate::core::{compute, trace};
use crate::graph::tracing::{self, Purpose, Tracing};
use crate::graph::{self, Handle};
use crate::random;

pub(super) struct Traced {
    replayer: Replayer,
    /// What follows the function's own arrays among the script's inputs and outputs.
    hidden: Vec<(Purpose, Device)>,
    /// The random keys that one call takes.
    draws: u64,
    /// The serial numbers that the arguments' nodes had in the trace.
    arguments: Vec<u64>,
}

impl Traced {
    /// Calls the function, and returns its results too.
    #[track_caller]
    pub fn record(
        function: &dyn Fn(&[Array]) -> Vec<Array>,
        arrays: Vec<Array>,
    ) -> (Self, Vec<Array>) {
        // What the function captures is computed once, and not by each call.
        graph::eval_pending();
        // The trace tells its inputs apart by their buffers, from each other and from what is captured.
        let mut inputs = Vec::new();
        for array in arrays {
            inputs.push(compute::copy(
                array.node.backend(),
                &graph::view(&array.node),
            ));
        }
        let tracing = Tracing::begin();
        inputs.iter().for_each(trace::add_input);
        let inputs: Vec<Array> = inputs.into_iter().map(array_of).collect();
        let arguments = inputs.iter().map(|input| input.node.serial).collect();
        let mut results = function(&inputs);

        let count = results.len();
        let traced = tracing::with_traced(std::mem::take);
        let mut hidden = Vec::new();
        for state in traced.hidden {
            let last = Array { node: state.last };
            hidden.push((state.purpose.clone(), last.device()));
            results.push(match state.purpose {
                Purpose::Draws => random::after_draws(&last, traced.draws),
                Purpose::Check { .. } => last,
            });
        }
        store_all(&results);
        let mut outputs = whole_views(results);
        let traced = Self {
            replayer: Replayer::new(tracing.finish(&outputs)),
            hidden,
            draws: traced.draws,
            arguments,
        };
        outputs.truncate(count);
        (traced, outputs.into_iter().map(array_of).collect())
    }

    /// Whether its results can be its next arguments.
    pub fn is_closed(&self) -> bool {
        self.replayer.script.is_closed()
    }

    pub fn launches(&self) -> usize {
        self.replayer.script.launches()
    }

    /// The results of so many calls in a row.
    #[track_caller]
    pub fn replay(&self, mut arrays: Vec<Array>, times: usize) -> Vec<Array> {
        // A check of an argument is made beforehand, where its answer is remembered. Then nothing waits for the call.
        let is_passed = |(purpose, _): &(Purpose, Device)| match purpose {
            Purpose::Check {
                indices: (serial, length),
                ..
            } if times == 1 => {
                let place = self
                    .arguments
                    .iter()
                    .position(|argument| argument == serial);
                place.is_some_and(|place| arrays[place].lie_within(*length))
            }
            _ => false,
        };
        let are_passed: Vec<bool> = self.hidden.iter().map(is_passed).collect();
        let key = (self.draws > 0).then(|| random::reserve(self.draws * times as u64));
        for (purpose, device) in &self.hidden {
            arrays.push(match purpose {
                Purpose::Draws => random::key_array(key.expect("the function draws"), *device),
                Purpose::Check { .. } => Array::filled(&[], 0, DType::U64, *device),
            });
        }
        let outputs = self.replayer.run(whole_views(arrays), times);
        let mut results: Vec<Array> = outputs.into_iter().map(array_of).collect();
        let hidden = results.split_off(results.len() - self.hidden.len());
        for (((purpose, _), last), is_passed) in self.hidden.iter().zip(hidden).zip(are_passed) {
            if let (Purpose::Check { describe, .. }, false) = (purpose, is_passed) {
                let index = last.item::<u64>() as i64;
                assert!(index == 0, "{}, inside jit", describe(index));
            }
        }
        results
    }
}

/// Each array's elements in row-major order, at the start of a buffer.
#[track_caller]
fn whole_views(arrays: Vec<Array>) -> Vec<View> {
    let mut views = Vec::new();
    for array in arrays {
        let view = graph::view(&array.node);
        views.push(match view.is_whole() {
            true => view,
            false => compute::copy(array.node.backend(), &view),
        });
    }
    views
}

fn array_of(view: View) -> Array {
    let node = Handle::from_view(view);
    Array { node }
}
