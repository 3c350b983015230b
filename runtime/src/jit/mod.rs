//! Traces a function of arrays once, and replays what it ran.

mod replay;
mod traced;

use crate::array::{Array, tape};
use crate::core::device::Device;
use crate::core::primitive::ArrayType;
use crate::core::shape::{self, Int};
use crate::core::{interrupt, trace};
use crate::devices::default_device;
use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;
use traced::Traced;

/// A function whose shapes keep changing forgets its oldest trace after this many.
const MOST_TRACES: usize = 32;

/// A function of arrays that [`jit`] has made.
#[derive(Clone)]
#[must_use]
pub struct Jit<'a>(Rc<Shared<'a>>);

type Function<'a> = Box<dyn Fn(&[Array]) -> Vec<Array> + 'a>;

struct Shared<'a> {
    function: Function<'a>,
    traces: RefCell<Vec<(Signature, Rc<Traced>)>>,
}

/// All that a trace is particular to.
#[derive(PartialEq)]
struct Signature {
    arrays: Vec<ArrayType>,
    default_device: Device,
}

/// Makes a function that runs its Rust code once for each set of shapes and dtypes, and after that
/// only replays the kernels. That pays in loops of small steps.
///
/// Its results are those of the plain function, random draws included. What it captures or reads
/// from elsewhere stays as it was in the first call, and it prints only then. It cannot read the
/// values of its arrays, or make a shape that depends on them.
///
/// ```
/// # use cuprite::prelude::*;
/// let step = jit(|s| vec![&s[1] + &s[0], s[0].clone()]);
/// let state = step.call(&[ones(3), ones(3)]);
/// assert_eq!(step.repeat(9, &state)[0].to_vec::<f64>(), [144.0; 3]);
/// ```
pub fn jit<'a>(function: impl Fn(&[Array]) -> Vec<Array> + 'a) -> Jit<'a> {
    Jit::new(Box::new(function))
}

impl<'a> Jit<'a> {
    fn new(function: Function<'a>) -> Self {
        let traces = RefCell::default();
        Self(Rc::new(Shared { function, traces }))
    }

    /// The function's results for these arrays.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let halve = jit(|s| vec![&s[0] / 2]);
    /// assert_eq!(halve.call(&[array([3.0])])[0].item::<f64>(), 1.5);
    /// ```
    #[track_caller]
    #[must_use]
    pub fn call(&self, arrays: &[Array]) -> Vec<Array> {
        self.run(1, arrays)
    }

    /// Calls the function so many times, each on the results of the last. A GPU is not waited for
    /// in between.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let halve = jit(|s| vec![&s[0] / 2]);
    /// assert_eq!(halve.repeat(10, &[array([1024.0])])[0].item::<f64>(), 1.0);
    /// ```
    #[track_caller]
    #[must_use]
    pub fn repeat(&self, times: impl Int, arrays: &[Array]) -> Vec<Array> {
        self.run(shape::length("repeat", times), arrays)
    }

    #[track_caller]
    fn run(&self, mut times: usize, arrays: &[Array]) -> Vec<Array> {
        let Shared { function, traces } = &*self.0;
        let mut state = arrays.to_vec();
        while times > 0 {
            interrupt::check();
            // Within another trace, the function is part of that one. A tape needs to see each step.
            if trace::is_open() || tape::is_open() || state.iter().any(Array::is_taped) {
                state = function(&state);
                times -= 1;
                continue;
            }
            let signature = Signature {
                arrays: state.iter().map(Array::array_type).collect(),
                default_device: default_device(),
            };
            let is_it = |(known, _): &&(Signature, _)| *known == signature;
            let known = traces
                .borrow()
                .iter()
                .find(is_it)
                .map(|(_, traced)| Rc::clone(traced));
            let steps = known
                .as_ref()
                .filter(|traced| traced.is_closed())
                .map_or(1, |_| times);
            state = match known {
                Some(traced) => traced.replay(state, steps),
                None => {
                    let (traced, results) = Traced::record(function, state);
                    let mut traces = traces.borrow_mut();
                    if traces.len() == MOST_TRACES {
                        traces.remove(0);
                    }
                    traces.push((signature, Rc::new(traced)));
                    results
                }
            };
            times -= steps;
        }
        state
    }
}

impl fmt::Debug for Jit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let traces = self.0.traces.borrow();
        f.write_str(if traces.is_empty() {
            "jit, not traced yet"
        } else {
            "jit, traced for"
        })?;
        for (signature, traced) in traces.iter() {
            let described = |array: &ArrayType| format!("{} {:?}", array.dtype, array.shape);
            let arrays: Vec<String> = signature.arrays.iter().map(described).collect();
            let launches = traced.launches();
            let noun = if launches == 1 { "launch" } else { "launches" };
            write!(f, "\n  ({}): {launches} {noun}", arrays.join(", "))?;
        }
        Ok(())
    }
}
