//! Random arrays. A seed gives the same numbers on every device.

use crate::array::apply;
use crate::graph::Expr;
use crate::plan::Op;
use crate::shape;
use crate::{Array, DType, Int, Ints, Scalar, Span, default_device, from_fn, lock};
use std::hash::BuildHasher;
use std::sync::Mutex;

/// The seed, and the number of the next stream. Each array is one stream of Philox.
static STATE: Mutex<Option<[u64; 2]>> = Mutex::new(None);

/// Makes the following random arrays repeatable. Without it, each run differs.
pub fn seed(seed: impl Int) {
    *lock(&STATE) = Some([seed.value() as u64, 0]);
}

fn bits(shape: &[usize], dtype: DType) -> Array {
    let key = {
        let mut state = lock(&STATE);
        let state = state.get_or_insert_with(|| [std::hash::RandomState::new().hash_one(0), 0]);
        state[1] += 1;
        *state
    };
    Array::lazy(shape.into(), dtype, default_device(), Expr::Random(key))
}

/// Uniform values from 0 up to but not including 1, in `F32` or `F64`.
#[track_caller]
pub fn uniform(shape: impl Ints, dtype: DType) -> Array {
    unit("random::uniform", &shape.values(), dtype)
}

#[track_caller]
fn unit(operation: &str, shape: &[i128], dtype: DType) -> Array {
    let shape = shape::dims(operation, shape);
    match dtype {
        DType::F32 => {
            (bits(&shape, DType::U32) >> 8)
                .astype(DType::I32)
                .astype(dtype)
                * 2f64.powi(-24)
        }
        DType::F64 => (bits(&shape, DType::U64) >> 11).astype(dtype) * 2f64.powi(-53),
        _ => panic!(
            "{operation}: the dtype must be F32 or F64, not {dtype}; for whole numbers use random::integers"
        ),
    }
}

/// Normal values with mean 0 and standard deviation 1, in `F32` or `F64`.
#[track_caller]
pub fn normal(shape: impl Ints, dtype: DType) -> Array {
    let shape = shape.values();
    apply(
        Op::Normal,
        &[
            unit("random::normal", &shape, dtype).into(),
            unit("random::normal", &shape, dtype).into(),
        ],
    )
}

/// Uniform `I64` values from a range such as `0..10` or `1..=6`.
#[track_caller]
pub fn integers(range: impl Span, shape: impl Ints) -> Array {
    let (low, count) = whole_range("random::integers", range);
    (bits(
        &shape::dims("random::integers", &shape.values()),
        DType::U64,
    ) % count)
        .astype(DType::I64)
        + low
}

#[track_caller]
fn whole_range(operation: &str, range: impl Span) -> (i64, u64) {
    let (Scalar::Int(low), Scalar::Int(high), inclusive) = range.bounds() else {
        panic!("{operation}: the range must be of integers")
    };
    match (
        i64::try_from(low),
        u64::try_from(high - low + i128::from(inclusive)),
    ) {
        (Ok(first), Ok(count @ 1..)) if low + i128::from(count) - 1 <= i64::MAX.into() => {
            (first, count)
        }
        _ => panic!("{operation}: the range from {low} to {high} is empty or does not fit in I64"),
    }
}

/// The numbers `0..n` in random order.
#[track_caller]
pub fn permutation(n: impl Int) -> Array {
    bits(&[shape::length("random::permutation", n)], DType::U64).argsort(0)
}

/// An array's slices along the first axis, in random order.
#[track_caller]
pub fn shuffled(array: impl AsRef<Array>) -> Array {
    let array = array.as_ref();
    array.take(
        crate::with_device(array.device(), || permutation(array.len())),
        0,
    )
}

/// Slices along an array's first axis, drawn with replacement.
#[track_caller]
pub fn choice(array: impl AsRef<Array>, shape: impl Ints) -> Array {
    let array = array.as_ref();
    array.take(
        crate::with_device(array.device(), || integers(0..array.len(), shape)),
        0,
    )
}

/// NumPy's legacy generator, bit for bit. It runs on the CPU, and its arrays go to the default device.
#[derive(Debug)]
pub struct RandomState(Mutex<Legacy>);

#[derive(Debug)]
struct Legacy {
    twister: rand_mt::Mt,
    spare_normal: Option<f64>,
}

impl RandomState {
    /// As NumPy's `RandomState(seed)`.
    ///
    /// # Panics
    /// If the seed does not fit in 32 bits.
    #[track_caller]
    pub fn new(seed: impl Int) -> Self {
        let Ok(seed) = u32::try_from(seed.value()) else {
            panic!("RandomState: the seed must be from 0 to 2^32 - 1")
        };
        Self(Mutex::new(Legacy {
            twister: rand_mt::Mt::new(seed),
            spare_normal: None,
        }))
    }

    /// Uniform `F64` values from 0 up to but not including 1.
    #[track_caller]
    pub fn rand(&self, shape: impl Ints) -> Array {
        let mut state = lock(&self.0);
        from_fn(shape, |_| state.uniform())
    }

    /// Normal `F64` values.
    #[track_caller]
    pub fn randn(&self, shape: impl Ints) -> Array {
        let mut state = lock(&self.0);
        from_fn(shape, |_| state.normal())
    }

    /// Uniform `I64` values from a range.
    #[track_caller]
    pub fn randint(&self, range: impl Span, shape: impl Ints) -> Array {
        let ((low, count), mut state) = (whole_range("randint", range), lock(&self.0));
        from_fn(shape, |_| low.wrapping_add_unsigned(state.up_to(count - 1)))
    }

    /// The numbers `0..n` in random order.
    #[track_caller]
    pub fn permutation(&self, n: impl Int) -> Array {
        let (mut order, mut state) = (
            Array::positions(&[shape::length("permutation", n)], crate::Device::Cpu),
            lock(&self.0),
        );
        let values = order.as_slice_mut::<i64>();
        (1..values.len())
            .rev()
            .for_each(|i| values.swap(i, state.up_to(i as u64) as usize));
        order.to(default_device())
    }
}

impl Legacy {
    fn uniform(&mut self) -> f64 {
        let (high, low) = (
            u64::from(self.twister.next_u32() >> 5),
            u64::from(self.twister.next_u32() >> 6),
        );
        (high << 26 | low) as f64 * 2f64.powi(-53)
    }

    /// Marsaglia's polar method, which makes two values at a time.
    fn normal(&mut self) -> f64 {
        if let Some(spare) = self.spare_normal.take() {
            return spare;
        }
        loop {
            let (x, y) = (2.0 * self.uniform() - 1.0, 2.0 * self.uniform() - 1.0);
            let square = x * x + y * y;
            if square < 1.0 && square != 0.0 {
                let scale = (-2.0 * square.ln() / square).sqrt();
                self.spare_normal = Some(scale * x);
                return scale * y;
            }
        }
    }

    /// Draws as many bits as `most` has, until they are no more than it.
    fn up_to(&mut self, most: u64) -> u64 {
        let Some(mask) = u64::MAX.checked_shr(most.leading_zeros()) else {
            return 0;
        };
        loop {
            let first = u64::from(self.twister.next_u32());
            let value = mask
                & if most >> 32 == 0 {
                    first
                } else {
                    first << 32 | u64::from(self.twister.next_u32())
                };
            if value <= most {
                return value;
            }
        }
    }
}
