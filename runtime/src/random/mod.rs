//! Random arrays. A seed gives the same numbers on every device.

mod distributions;
mod legacy;
pub(crate) mod repeat;

pub use distributions::{
    beta, binomial, chisquare, choice_weights, exponential, gamma, geometric, laplace, lognormal,
    multivariate_normal, poisson, standard_t,
};
pub use legacy::RandomState;

use crate::array::{self, Array, Span, apply, array_type, where_};
use crate::core::device::Device;
use crate::core::dtype::DType;
use crate::core::operation::Op;
use crate::core::primitive::Elementwise;
use crate::core::scalar::Scalar;
use crate::core::shape::{self, Int, Ints};
use crate::core::{lock, trace};
use crate::devices::{default_device, with_device};
use crate::graph::tracing::{self, Hidden, Purpose};
use std::hash::BuildHasher;
use std::sync::Mutex;

/// Up to this many values, the remainder of 64 random bits has a bias below 2^-32, which no test
/// could find.
const SMALL_RANGE: u64 = 1 << 32;
/// Marks the streams that replace biased draws. No program makes enough arrays to reach them.
const SPARE_STREAMS: [u64; 2] = [1 << 63, 1 << 62];

/// The last key that was used. Each array is one stream of Philox.
static LAST_KEY: Mutex<Option<Key>> = Mutex::new(None);

#[derive(Clone, Copy)]
pub(crate) struct Key {
    seed: u64,
    stream: u64,
}

/// Makes the following random arrays repeatable. Without it, each run differs.
///
/// ```
/// # use cuprite::prelude::*;
/// random::seed(1);
/// let first = random::uniform(3, F64);
/// random::seed(1);
/// assert!(random::uniform(3, F64).array_equal(first));
/// ```
#[track_caller]
pub fn seed(seed: impl Int) {
    assert!(
        !trace::is_open(),
        "random::seed: a function that jit traces cannot set the seed; set it before `call`"
    );
    *lock(&LAST_KEY) = Some(Key {
        seed: seed.value() as u64,
        stream: 0,
    });
}

/// Uniform values from 0 up to but not including 1, in a dtype of floats.
///
/// ```
/// # use cuprite::prelude::*;
/// let x = random::uniform((2, 3), F32);
/// assert!((x.ge(0) & x.lt(1)).all().item::<bool>());
/// ```
#[track_caller]
pub fn uniform(shape: impl Ints, dtype: DType) -> Array {
    unit("random::uniform", &shape.values(), dtype)
}

/// Normal values with mean 0 and standard deviation 1, in a dtype of floats.
///
/// ```
/// # use cuprite::prelude::*;
/// let heights = 170 + 8 * random::normal(10_000, F64);
/// assert!(heights.mean().allclose_tol(170, 0.01, 0.0));
/// ```
#[track_caller]
pub fn normal(shape: impl Ints, dtype: DType) -> Array {
    let shape = shape.values();
    let radial = unit("random::normal", &shape, dtype.widened());
    let angular = unit("random::normal", &shape, dtype.widened());
    apply(Op::Normal, &[radial.into(), angular.into()]).astype(dtype)
}

/// Uniform `I64` values from a range such as `0..10` or `1..=6`.
///
/// ```
/// # use cuprite::prelude::*;
/// let dice = random::integers(1..=6, 1000);
/// assert!(dice.unique().array_equal(arange(1..=6)));
/// ```
#[track_caller]
pub fn integers(range: impl Span, shape: impl Ints) -> Array {
    let (low, count) = whole_range("random::integers", range);
    let shape = shape::dims("random::integers", &shape.values());
    below(count, &shape).astype(DType::I64) + low
}

/// The numbers `0..n` in random order.
///
/// ```
/// # use cuprite::prelude::*;
/// assert!(random::permutation(5).sort(0).array_equal(arange(5)));
/// ```
#[track_caller]
pub fn permutation(n: impl Int) -> Array {
    let n = shape::length("random::permutation", n);
    Key::next().bits(&[n], DType::U64).argsort(0)
}

/// An array's slices along the first axis, in random order.
///
/// ```
/// # use cuprite::prelude::*;
/// let v = array([1.0, 4.0, 9.0]);
/// assert!(random::shuffled(&v).sort(0).array_equal(&v));
/// ```
#[track_caller]
pub fn shuffled(array: impl AsRef<Array>) -> Array {
    let array = array.as_ref();
    let order = with_device(array.device(), || permutation(array.len()));
    array.take(order, 0)
}

/// Slices along an array's first axis, drawn with replacement.
///
/// ```
/// # use cuprite::prelude::*;
/// let v = array([1.0, 4.0, 9.0]);
/// assert!(random::choice(&v, 10).isin(&v).all().item::<bool>());
/// ```
#[track_caller]
pub fn choice(array: impl AsRef<Array>, shape: impl Ints) -> Array {
    let array = array.as_ref();
    let indices = with_device(array.device(), || integers(0..array.len(), shape));
    array.take(indices, 0)
}

/// As many random bits as the dtype's significand holds, scaled to below 1.
#[track_caller]
fn unit(operation: &str, shape: &[i128], dtype: DType) -> Array {
    unit_from(Key::next, operation, &shape::dims(operation, shape), dtype)
}

#[track_caller]
fn unit_from(key: impl FnOnce() -> Key, operation: &str, shape: &[usize], dtype: DType) -> Array {
    let (whole, digits) = match dtype {
        DType::F16 | DType::BF16 | DType::F32 => {
            let digits = dtype.finfo().digits;
            let bits = key().bits(shape, DType::U32) >> (u32::BITS - digits);
            // Signed integers convert faster on a CPU.
            (bits.astype(DType::I32), digits)
        }
        DType::F64 => {
            let bits = key().bits(shape, DType::U64) >> (u64::BITS - f64::MANTISSA_DIGITS);
            (bits, f64::MANTISSA_DIGITS)
        }
        _ => panic!(
            "{operation}: the dtype must be F32 or F64, or F16 or BF16, not {dtype}; for whole numbers use random::integers"
        ),
    };
    whole.astype(dtype) * 0.5f64.powi(digits as i32)
}

/// Uniform `U64` values below `count`.
fn below(count: u64, shape: &[usize]) -> Array {
    let key = Key::next();
    let bits = key.bits(shape, DType::U64);
    if count <= SMALL_RANGE || count.is_power_of_two() {
        return bits % count;
    }
    // Bits past the last whole multiple of `count` would favour low values. They are replaced by a
    // fraction of 128 new bits times `count`, whose bias is below 2^-64.
    let [high, low] = SPARE_STREAMS.map(|spare| {
        let stream = key.stream | spare;
        Key { stream, ..key }.bits(shape, DType::U64)
    });
    let upper_word = |word: &Array| apply(Op::MultiplyHigh, &[word.into(), count.into()]);
    let from_low = upper_word(&low);
    let carry = (&high * count + &from_low).lt(&from_low);
    let replacement = upper_word(&high) + carry;
    where_(
        bits.lt(u64::MAX / count * count),
        &bits % count,
        replacement,
    )
}

/// The first value of a range, and the number of its values.
#[track_caller]
fn whole_range(operation: &str, range: impl Span) -> (i64, u64) {
    let (Scalar::Int(low), Scalar::Int(high), inclusive) = range.bounds() else {
        panic!("{operation}: the range must be of integers")
    };
    let last = high - i128::from(!inclusive);
    match (
        i64::try_from(low),
        i64::try_from(last),
        u64::try_from(last - low + 1),
    ) {
        (Ok(first), Ok(_), Ok(count @ 1..)) => (first, count),
        _ => panic!("{operation}: the range from {low} to {high} is empty or does not fit in I64"),
    }
}

/// Takes so many keys, and returns the one before the first.
pub(crate) fn reserve(count: u64) -> Key {
    let mut last = lock(&LAST_KEY);
    let key = last.get_or_insert_with(|| Key {
        seed: std::hash::RandomState::new().hash_one(0),
        stream: 0,
    });
    let before = *key;
    key.stream += count;
    before
}

/// A key as two `U64`s, which a trace's draws count from.
#[track_caller]
pub(crate) fn key_array(key: Key, device: Device) -> Array {
    let [seed, stream] =
        [key.seed, key.stream].map(|word| Array::filled(&[], word, DType::U64, device));
    where_(Array::positions(&[2], device).eq(0), seed, stream)
}

/// Such an array, so many draws later.
#[track_caller]
pub(crate) fn after_draws(key: &Array, draws: u64) -> Array {
    key + Array::positions(&[2], key.device()).astype(DType::U64) * draws
}

impl Key {
    fn next() -> Self {
        repeat::next(Self::fresh)
    }

    /// In a trace, it is the difference from the key at the start of the call.
    fn fresh() -> Self {
        let last = reserve(1);
        if !trace::is_open() {
            return Self {
                stream: last.stream + 1,
                ..last
            };
        }
        let earlier = tracing::with_traced(|traced| {
            traced.draws += 1;
            traced.draws - 1
        });
        if traced_base().is_none() {
            let first = Self {
                stream: last.stream.wrapping_sub(earlier),
                ..last
            };
            tracing::add_hidden(Purpose::Draws, &key_array(first, default_device()).node);
        }
        Self {
            seed: 0,
            stream: earlier + 1,
        }
    }

    #[track_caller]
    fn bits(self, shape: &[usize], dtype: DType) -> Array {
        let key = [self.seed, self.stream];
        let result = array_type(shape, dtype, default_device());
        match trace::is_open().then(traced_base).flatten() {
            Some(base) => array::random_bits(key, &base, result),
            None => array::generate(Elementwise::Random(key), result),
        }
    }
}

/// The key at the start of the traced call, on the default device.
fn traced_base() -> Option<Array> {
    let device = default_device();
    tracing::with_traced(|traced| {
        let is_it = |state: &&Hidden| {
            matches!(state.purpose, Purpose::Draws) && state.last.device == device
        };
        let node = traced.hidden.iter().find(is_it)?.last.clone();
        Some(Array { node })
    })
}
