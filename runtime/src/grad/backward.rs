//! Goes back over a tape, and adds up the gradient of each variable.

use super::{decompositions, elementwise, layout, routines};
use crate::array::Array;
use crate::array::tape::{self, Entry, Record, Rule, Saved, Tape, Variables};
use crate::core::primitive::{ArrayType, Elementwise, Primitive, Routine};
use crate::core::shape::Dims;

/// What a function did to its arguments.
pub(super) struct Recorded {
    pub tape: Tape,
    /// The types of the arguments, which are the first variables.
    arguments: Vec<ArrayType>,
    results: Variables,
}

/// One entry, whose results have their whole gradients.
pub(super) struct Step<'a> {
    record: &'a Record,
    variables: &'a Variables,
    totals: &'a mut [Option<Array>],
}

impl Recorded {
    /// Calls a function of arrays that have a node each, and returns its results too.
    pub fn new(arguments: &[Array], function: impl FnOnce() -> Vec<Array>) -> (Self, Vec<Array>) {
        let open = tape::Open::new(arguments);
        let values = function();
        let (tape, results) = open.close(&values);
        let arguments = arguments.iter().map(Array::array_type).collect();
        (
            Self {
                tape,
                arguments,
                results,
            },
            values,
        )
    }

    /// The gradient of each argument that the results depend on, from those of the results.
    #[track_caller]
    pub fn pull_back(&self, gradients: Vec<Array>) -> Vec<Option<Array>> {
        self.go_over(self.tape.entries.clone(), gradients)
    }

    /// As [`pull_back`](Self::pull_back), but each saved value is freed once it has been used.
    #[track_caller]
    pub fn pull_back_once(&mut self, gradients: Vec<Array>) -> Vec<Option<Array>> {
        let entries = std::mem::take(&mut self.tape.entries);
        self.go_over(entries, gradients)
    }

    #[track_caller]
    fn go_over(&self, mut entries: Vec<Entry>, gradients: Vec<Array>) -> Vec<Option<Array>> {
        let mut totals = vec![None; self.tape.variables];
        for (variable, gradient) in self.results.iter().zip(gradients) {
            if let Some(variable) = *variable {
                accumulate(&mut totals[variable], gradient);
            }
        }
        while let Some(Entry {
            record,
            inputs,
            results,
        }) = entries.pop()
        {
            let gradients: Vec<_> = results
                .iter()
                .map(|result| totals[(*result)?].take())
                .collect();
            if gradients.iter().any(Option::is_some) {
                Step {
                    record: &record,
                    variables: &inputs,
                    totals: &mut totals,
                }
                .apply_rule(gradients);
            }
        }
        totals.truncate(self.arguments.len());
        totals
    }

    /// The gradients, with zeros for the missing ones.
    #[track_caller]
    pub fn or_zeros(&self, gradients: Vec<Option<Array>>) -> Vec<Array> {
        let zeros = |of: &ArrayType| Array::filled(&of.shape, 0, of.dtype, of.device);
        let pairs = gradients.into_iter().zip(&self.arguments);
        pairs
            .map(|(gradient, of)| gradient.unwrap_or_else(|| zeros(of)))
            .collect()
    }

    pub fn has_users_rule(&self) -> bool {
        self.tape
            .entries
            .iter()
            .any(|entry| matches!(entry.record.rule, Rule::Users(_)))
    }
}

fn accumulate(total: &mut Option<Array>, gradient: Array) {
    *total = Some(match total.take() {
        Some(earlier) => earlier + gradient,
        None => gradient,
    });
}

impl Step<'_> {
    #[track_caller]
    fn apply_rule(&mut self, mut gradients: Vec<Option<Array>>) {
        let primitive = match &self.record.rule {
            Rule::Primitive(Primitive::Routine(Routine::Decompose(kind))) => {
                return decompositions::pull_back(self, *kind, gradients);
            }
            Rule::Primitive(primitive) => primitive,
            Rule::Own(backward) | Rule::Users(backward) => {
                return self.apply_custom(backward, gradients);
            }
        };
        let g = gradients.remove(0).expect("the only result has a gradient");
        match primitive {
            Primitive::Elementwise(Elementwise::Apply(op, work), _) => {
                elementwise::pull_back(self, *op, *work, &g)
            }
            Primitive::Elementwise(Elementwise::Cast, _) => self.add(0, g),
            Primitive::Elementwise(Elementwise::Gather, _) => layout::gather(self, &g),
            Primitive::Elementwise(
                Elementwise::Fill(_) | Elementwise::Position | Elementwise::Random(_),
                _,
            ) => {
                unreachable!("these read no floats")
            }
            Primitive::Reindex(how) => layout::reindex(self, how, g),
            Primitive::Reduce { reducer, axes, .. } => routines::reduce(self, *reducer, axes, &g),
            Primitive::Concat { axis, .. } => layout::concat(self, *axis, &g),
            Primitive::Roll { axis, shift } => self.add(0, g.roll(-(*shift as isize), *axis)),
            Primitive::Write { region, combine } => {
                layout::write(self, region, combine.map(|(op, _)| op), g)
            }
            Primitive::Scatter(mode) => layout::scatter(self, *mode, g),
            Primitive::Routine(routine) => routines::pull_back(self, *routine, &g),
            Primitive::Transfer(_) => self.add(0, g.to(self.type_of(0).device)),
        }
    }

    #[track_caller]
    fn apply_custom(&mut self, backward: &tape::Backward, gradients: Vec<Option<Array>>) {
        let Record {
            inputs, results, ..
        } = self.record;
        let arrays = |list: &[Saved]| list.iter().map(Saved::array).collect::<Vec<_>>();
        let pairs = gradients.into_iter().zip(results);
        let gradients: Vec<_> = pairs
            .map(|(gradient, result)| gradient.unwrap_or_else(|| result.zeros()))
            .collect();
        for (input, gradient) in backward(&arrays(inputs), &arrays(results), &gradients)
            .into_iter()
            .enumerate()
        {
            self.add(input, gradient);
        }
    }

    pub fn inputs(&self) -> usize {
        self.variables.len()
    }

    /// Whether an input's gradient is needed.
    pub fn wants(&self, input: usize) -> bool {
        self.variables[input].is_some()
    }

    pub fn input(&self, input: usize) -> Array {
        self.record.inputs[input].array()
    }

    pub fn result(&self, result: usize) -> Array {
        self.record.results[result].array()
    }

    pub fn type_of(&self, input: usize) -> &ArrayType {
        &self.record.inputs[input].of_type
    }

    pub fn shape_of(&self, input: usize) -> Dims {
        self.type_of(input).shape.clone()
    }

    /// Adds to an input's gradient, if that is wanted. It undoes any broadcast and conversion.
    #[track_caller]
    pub fn add(&mut self, input: usize, gradient: Array) {
        if let Some(variable) = self.variables[input] {
            let ArrayType { shape, dtype, .. } = self.type_of(input);
            let gradient = summed_to(gradient, shape).astype(*dtype);
            accumulate(&mut self.totals[variable], gradient);
        }
    }

    /// As [`add`](Self::add), for a gradient that is worth computing only if it is wanted.
    #[track_caller]
    pub fn add_with(&mut self, input: usize, gradient: impl FnOnce(&Self) -> Array) {
        if self.wants(input) {
            self.add(input, gradient(self));
        }
    }

    /// The first input's gradient so far, to add to in place.
    #[track_caller]
    pub fn first_total(&mut self) -> &mut Array {
        let variable = self.variables[0].expect("the first input is wanted");
        self.totals[variable].get_or_insert_with(|| self.record.inputs[0].zeros())
    }
}

/// The sums over the axes along which an array of this shape was broadcast.
#[track_caller]
fn summed_to(gradient: Array, shape: &[usize]) -> Array {
    if gradient.dims() == shape {
        return gradient;
    }
    let added = gradient.ndim() - shape.len();
    let is_stretched =
        |&axis: &usize| gradient.dims()[axis] != 1 && (axis < added || shape[axis - added] == 1);
    let axes: Vec<usize> = (0..gradient.ndim()).filter(is_stretched).collect();
    match axes.is_empty() {
        true => gradient.reshape(shape),
        false => gradient.sum_axis(axes).reshape(shape),
    }
}
