//! Sums of products in Einstein's notation, as a series of matrix products.

use crate::array::Array;
use crate::core::dtype::DType;
use std::collections::BTreeMap;

/// A letter, or for an axis within `...`, a number below any letter's.
type Label = u8;

/// An operand, with a label for each axis and none twice.
struct Term {
    array: Array,
    labels: Vec<Label>,
}

/// Multiplies arrays and sums over the letters that the result lacks, as NumPy's `einsum`. With no `->`, the result has the
/// letters that occur once. It takes the operands in pairs, the pair with the smallest result first.
///
/// ```
/// # use cuprite::prelude::*;
/// let (a, b) = (ones((2, 3, 4)), ones((3, 5)));
/// assert_eq!(einsum("ijk,jl->lik", [&a, &b]).shape(), [5, 2, 4]);
/// assert_eq!(einsum("ii", [eye(3)]).item::<f64>(), 3.0);
/// ```
#[track_caller]
pub fn einsum<A: AsRef<Array>>(subscripts: &str, operands: impl IntoIterator<Item = A>) -> Array {
    contract(
        subscripts,
        operands
            .into_iter()
            .map(|operand| operand.as_ref().clone())
            .collect(),
    )
}

#[track_caller]
fn contract(subscripts: &str, operands: Vec<Array>) -> Array {
    let (inputs, output) = match parse(subscripts, &operands) {
        Ok(labels) => labels,
        Err(problem) => {
            let shapes: Vec<_> = operands.iter().map(Array::dims).collect();
            panic!("einsum: {problem}: {subscripts:?} with shapes {shapes:?}")
        }
    };
    let dtype = operands
        .iter()
        .map(Array::dtype)
        .fold(DType::Bool, DType::promote);
    let mut terms = Vec::new();
    for (array, labels) in operands.iter().zip(inputs) {
        terms.push(Term::new(array.astype(dtype), labels));
    }
    while terms.len() > 1 {
        let pairs =
            (1..terms.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
        let needed = |pair: [usize; 2]| {
            let others = terms
                .iter()
                .enumerate()
                .filter(|(index, _)| !pair.contains(index));
            Vec::from_iter(
                others
                    .flat_map(|(_, term)| &term.labels)
                    .chain(&output)
                    .copied(),
            )
        };
        let result_size = |&pair: &[usize; 2]| {
            let axes = pair
                .iter()
                .flat_map(|&index| terms[index].labels.iter().zip(terms[index].array.dims()));
            let kept = needed(pair);
            let sizes: BTreeMap<_, _> = axes.filter(|(label, _)| kept.contains(label)).collect();
            sizes
                .into_values()
                .fold(1usize, |size, &length| size.saturating_mul(length))
        };
        let pair = pairs.min_by_key(result_size).expect("there are two terms");
        let needed = needed(pair);
        let second = terms.remove(pair[1]);
        let first = terms.remove(pair[0]);
        terms.push(first.times(second, &needed));
    }
    terms.remove(0).summed(&output).arranged(&output)
}

/// The labels of each operand, and of the result.
fn parse(subscripts: &str, operands: &[Array]) -> Result<(Vec<Vec<Label>>, Vec<Label>), String> {
    let text = subscripts.replace(' ', "");
    let (left, right) = text
        .split_once("->")
        .map_or((&text[..], None), |(left, right)| (left, Some(right)));
    if left.split(',').count() != operands.len() {
        return Err("there must be one group of letters for each operand".into());
    }
    let mut inputs = Vec::new();
    let mut sizes = BTreeMap::new();
    for (group, operand) in left.split(',').zip(operands) {
        let labels = labels(
            group,
            operand
                .ndim()
                .saturating_sub(group.replace("...", "").len()),
        )?;
        if labels.len() != operand.ndim() {
            return Err(format!(
                "{group:?} does not have a letter for each axis of its operand"
            ));
        }
        for (axis, (&label, &size)) in labels.iter().zip(operand.dims()).enumerate() {
            let known = sizes.entry(label).or_insert(size);
            let is_stretched = !labels[..axis].contains(&label) && (*known == 1 || size == 1);
            if *known != size && !is_stretched {
                return Err(format!(
                    "{} stands for sizes {known} and {size}",
                    name(label)
                ));
            }
            *known = if size == 1 { *known } else { size };
        }
        inputs.push(labels);
    }
    let unnamed = sizes
        .keys()
        .filter(|label| !label.is_ascii_alphabetic())
        .count();
    let occurs_once = |label: &Label| {
        label.is_ascii_alphabetic() && left.bytes().filter(|own| own == label).count() == 1
    };
    let output = match right {
        Some(group) if unnamed > 0 && !group.contains("...") => {
            return Err("the result needs a `...` too".into());
        }
        Some(group) => labels(group, unnamed)?,
        None => labels("...", unnamed)?
            .into_iter()
            .chain(sizes.keys().copied().filter(occurs_once))
            .collect(),
    };
    for (axis, label) in output.iter().enumerate() {
        if !sizes.contains_key(label) || output[..axis].contains(label) {
            return Err(format!(
                "the result has {} twice, or no operand has it",
                name(*label)
            ));
        }
    }
    Ok((inputs, output))
}

/// The axes within `...` count from the right, so that they broadcast.
fn labels(group: &str, unnamed: usize) -> Result<Vec<Label>, String> {
    let (before, after) = group.split_once("...").unwrap_or((group, ""));
    if !before
        .bytes()
        .chain(after.bytes())
        .all(|label| label.is_ascii_alphabetic())
    {
        return Err(format!("{group:?} may hold only letters and one `...`"));
    }
    let within = if group.contains("...") {
        unnamed as Label
    } else {
        0
    };
    Ok(before
        .bytes()
        .chain((0..within).rev())
        .chain(after.bytes())
        .collect())
}

fn name(label: Label) -> String {
    if label.is_ascii_alphabetic() {
        format!("`{}`", char::from(label))
    } else {
        "`...`".into()
    }
}

impl Term {
    /// Takes the diagonal of axes that have one label.
    #[track_caller]
    fn new(mut array: Array, mut labels: Vec<Label>) -> Self {
        let repeat = |labels: &[Label]| {
            (1..labels.len()).find_map(|second| {
                Some([
                    labels[..second]
                        .iter()
                        .position(|&own| own == labels[second])?,
                    second,
                ])
            })
        };
        while let Some([first, second]) = repeat(&labels) {
            array = array.with_axes_last(&[first, second]).diagonal();
            let label = labels.remove(second);
            labels.remove(first);
            labels.push(label);
        }
        Self { array, labels }
    }

    /// Sums over the labels that are not needed.
    #[track_caller]
    fn summed(mut self, needed: &[Label]) -> Self {
        let axes: Vec<usize> = (0..self.labels.len())
            .filter(|&axis| !needed.contains(&self.labels[axis]))
            .collect();
        if !axes.is_empty() {
            self.array = self.array.sum_axis(axes).astype(self.array.dtype());
            self.labels.retain(|label| needed.contains(label));
        }
        self
    }

    /// The array with its axes in this order, and one of size 1 for each label that it lacks.
    #[track_caller]
    fn arranged(&self, order: &[Label]) -> Array {
        let place = |label: &Label| self.labels.iter().position(|own| own == label);
        let shape = order
            .iter()
            .map(|label| place(label).map_or(1, |axis| self.array.dims()[axis]));
        self.array
            .rearranged(shape.collect(), order.iter().map(place).collect())
    }

    #[track_caller]
    fn times(self, other: Self, needed: &[Label]) -> Self {
        let first = self.summed(&[needed, &other.labels].concat());
        let second = other.summed(&[needed, &first.labels].concat());
        let (shared, rows): (Vec<Label>, Vec<Label>) = first
            .labels
            .iter()
            .partition(|label| second.labels.contains(label));
        let columns: Vec<Label> = second
            .labels
            .iter()
            .copied()
            .filter(|label| !shared.contains(label))
            .collect();
        let (batch, inner): (Vec<Label>, Vec<Label>) =
            shared.iter().partition(|label| needed.contains(label));
        let labels = [&batch[..], &rows, &columns].concat();
        let all = [&labels[..], &inner].concat();
        let (left, right) = (first.arranged(&all), second.arranged(&all));
        // With a vector on either side, a sum of products fuses with the work around it.
        let is_stretched =
            (labels.len()..all.len()).any(|axis| left.dims()[axis] != right.dims()[axis]);
        if rows.is_empty() || columns.is_empty() || inner.is_empty() || is_stretched {
            let products = Self {
                array: left.widened() * right,
                labels: all,
            };
            let array = products.summed(&labels).array.astype(left.dtype());
            return Self { array, labels };
        }
        let matrices = |term: &Self, down: &[Label], across: &[Label]| {
            let array = term.arranged(&[&batch, down, across].concat());
            let (stack, rest) = array.dims().split_at(batch.len());
            let (down, across) = rest.split_at(down.len());
            array.reshape([stack, &[down.iter().product(), across.iter().product()]].concat())
        };
        let product = matrices(&first, &rows, &inner).matmul(matrices(&second, &inner, &columns));
        let (of_rows, of_columns) = (
            batch.len()..batch.len() + rows.len(),
            batch.len() + rows.len()..labels.len(),
        );
        let shape = [
            &product.dims()[..batch.len()],
            &left.dims()[of_rows],
            &right.dims()[of_columns],
        ]
        .concat();
        Self {
            array: product.reshape(shape),
            labels,
        }
    }
}
