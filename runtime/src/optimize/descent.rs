//! Steps of gradient descent, for training.
//!
//! A *state* is the parameters, followed by what an optimiser remembers. `update` is a plain function of
//! one, for `jit`, and `step` keeps the second part by itself.

use crate::array::{Array, store_all, zeros_like};
use crate::core::dtype::DType;

/// Stochastic gradient descent, as PyTorch's `SGD`.
///
/// ```
/// # use cuprite::prelude::*;
/// let mut sgd = optimize::Sgd::new(0.25).momentum(0.9);
/// let mut params = vec![array(4.0)];
/// let grads = grad(|p| p[0].square(), &params);
/// sgd.step(&mut params, &grads);
/// assert_eq!(params[0].item::<f64>(), 2.0);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Sgd {
    /// The learning rate, which may be changed between steps.
    pub rate: f64,
    momentum: f64,
    weight_decay: f64,
    memory: Vec<Array>,
}

/// Adam, as PyTorch's `AdamW`, with no weight decay unless that is asked for.
///
/// ```
/// # use cuprite::prelude::*;
/// let adam = optimize::Adam::new(0.1);
/// let train = jit(|state| adam.update(state, &grad(|p| (&p[0] - 3).square(), &state[..1])));
/// let state = train.repeat(500, &adam.start(&[array(0.0)]));
/// assert!(state[0].allclose(3));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Adam {
    /// The learning rate, which may be changed between steps.
    pub rate: f64,
    betas: [f64; 2],
    epsilon: f64,
    weight_decay: f64,
    memory: Vec<Array>,
}

macro_rules! shared_methods {
    ($($name:ident),*) => {$(
        impl $name {
            /// Also shrinks the parameters at each step, by this share times the learning rate.
            pub fn weight_decay(self, weight_decay: f64) -> Self {
                Self { weight_decay, ..self }
            }

            /// Moves the parameters one step against their gradients.
            #[track_caller]
            pub fn step(&mut self, params: &mut [Array], grads: &[Array]) {
                assert!(params.len() == grads.len(), "step: {} parameters have {} gradients", params.len(), grads.len());
                let state = match self.memory.is_empty() {
                    true => self.start(params),
                    false => [params, &self.memory[..]].concat(),
                };
                let mut state = self.update(&state, grads);
                store_all(&state);
                self.memory = state.split_off(params.len());
                params.swap_with_slice(&mut state);
            }
        }
    )*};
}
shared_methods!(Sgd, Adam);

impl Sgd {
    /// With this learning rate, and no momentum.
    pub fn new(rate: f64) -> Self {
        Self {
            rate,
            momentum: 0.0,
            weight_decay: 0.0,
            memory: Vec::new(),
        }
    }

    /// Keeps this share of each step for the next.
    pub fn momentum(self, momentum: f64) -> Self {
        Self { momentum, ..self }
    }

    /// The first state for [`update`](Self::update): the parameters, then their velocities if there is momentum.
    pub fn start(&self, params: &[Array]) -> Vec<Array> {
        let velocities = params
            .iter()
            .filter(|_| self.momentum != 0.0)
            .map(wide_zeros);
        params.iter().cloned().chain(velocities).collect()
    }

    /// The next state. Unlike [`step`](Self::step), it can be traced by `jit`.
    #[track_caller]
    pub fn update(&self, state: &[Array], grads: &[Array]) -> Vec<Array> {
        let count = grads.len();
        check(
            state,
            grads,
            count * (1 + usize::from(self.momentum != 0.0)),
        );
        let mut next = state.to_vec();
        for (index, gradient) in grads.iter().enumerate() {
            let mut direction = gradient.widened();
            if self.weight_decay != 0.0 {
                direction += state[index].widened() * self.weight_decay;
            }
            if let Some(velocity) = next.get_mut(count + index) {
                direction = (&*velocity * self.momentum + direction).astype(velocity.dtype());
                *velocity = direction.clone();
            }
            next[index] = (&state[index] - direction * self.rate).astype(state[index].dtype());
        }
        next
    }
}

impl Adam {
    /// With this learning rate, betas of 0.9 and 0.999, and an epsilon of 1e-8.
    pub fn new(rate: f64) -> Self {
        Self {
            rate,
            betas: [0.9, 0.999],
            epsilon: 1e-8,
            weight_decay: 0.0,
            memory: Vec::new(),
        }
    }

    /// How much each step keeps of the mean gradient, and of its mean square.
    pub fn betas(self, of_mean: f64, of_square: f64) -> Self {
        Self {
            betas: [of_mean, of_square],
            ..self
        }
    }

    /// What is added to the root of the mean square.
    pub fn epsilon(self, epsilon: f64) -> Self {
        Self { epsilon, ..self }
    }

    /// The first state for [`update`](Self::update): the parameters, their mean gradients, their mean
    /// squares, and the number of steps.
    #[track_caller]
    pub fn start(&self, params: &[Array]) -> Vec<Array> {
        let first = params.first().expect("Adam: there are no parameters");
        let means = params.iter().map(wide_zeros);
        let squares = means.clone().map(|mean| mean.astype(mean.dtype().real()));
        let steps = Array::filled(&[], 0, DType::F64, first.device());
        params
            .iter()
            .cloned()
            .chain(means)
            .chain(squares)
            .chain([steps])
            .collect()
    }

    /// The next state. Unlike [`step`](Self::step), it can be traced by `jit`.
    #[track_caller]
    pub fn update(&self, state: &[Array], grads: &[Array]) -> Vec<Array> {
        let count = grads.len();
        check(state, grads, 3 * count + 1);
        let [of_mean, of_square] = self.betas;
        let mut next = state.to_vec();
        next[3 * count] += 1;
        // The means start at zero, and these make up for that.
        let filled = |beta: f64| 1 - (&next[3 * count] * beta.ln()).exp();
        let corrections = [self.rate / filled(of_mean), filled(of_square).reciprocal()];
        store_all(&corrections);
        for (index, gradient) in grads.iter().enumerate() {
            let [param, mean, square] = [0, 1, 2].map(|part| &state[part * count + index]);
            let gradient = gradient.astype(mean.dtype());
            let [rate, scale] = corrections
                .each_ref()
                .map(|factor| factor.astype(square.dtype()));
            let mean = mean * of_mean + &gradient * (1.0 - of_mean);
            let square = square * of_square + gradient.squared_modulus() * (1.0 - of_square);
            let step = &mean * rate / ((&square * scale).sqrt() + self.epsilon);
            let kept = param.widened() * (1.0 - self.rate * self.weight_decay);
            next[index] = (kept - step).astype(param.dtype());
            next[count + index] = mean;
            next[2 * count + index] = square;
        }
        next
    }
}

/// What is remembered of halves is kept in `F32`, where small squares do not vanish.
fn wide_zeros(like: &Array) -> Array {
    zeros_like(like).widened()
}

#[track_caller]
fn check(state: &[Array], grads: &[Array], length: usize) {
    assert!(
        state.len() == length,
        "update: {} gradients need a state of {length} arrays, not {}; make the first with `start`",
        grads.len(),
        state.len()
    );
    for (param, gradient) in state.iter().zip(grads) {
        assert!(
            param.dims() == gradient.dims(),
            "update: a parameter of shape {:?} has a gradient of shape {:?}",
            param.dims(),
            gradient.dims()
        );
    }
}
