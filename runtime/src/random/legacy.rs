//! NumPy's legacy generator, for repeating results that were made with it.

use super::whole_range;
use crate::array::{Array, Span, from_fn};
use crate::core::device::Device;
use crate::core::lock;
use crate::core::shape::{self, Int, Ints};
use crate::devices::default_device;
use std::sync::Mutex;

/// NumPy's legacy generator, bit for bit. It runs on the CPU, and its arrays go to the default
/// device.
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
    /// ```
    /// # use cuprite::prelude::*;
    /// let generator = random::RandomState::new(0);
    /// assert!(generator.rand(()).allclose(0.548814));
    /// ```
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
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(random::RandomState::new(42).rand(2).allclose(array([0.37454, 0.950714])));
    /// ```
    #[track_caller]
    pub fn rand(&self, shape: impl Ints) -> Array {
        self.draw(shape.values(), &mut Legacy::uniform)
    }

    /// Normal `F64` values.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(random::RandomState::new(42).randn(2).allclose(array([0.496714, -0.138264])));
    /// ```
    #[track_caller]
    pub fn randn(&self, shape: impl Ints) -> Array {
        self.draw(shape.values(), &mut Legacy::normal)
    }

    /// Uniform `I64` values from a range.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let result = random::RandomState::new(42).randint(0..10, 4);
    /// assert_eq!(result.to_vec::<i64>(), [6, 3, 7, 4]);
    /// ```
    #[track_caller]
    pub fn randint(&self, range: impl Span, shape: impl Ints) -> Array {
        let (low, count) = whole_range("randint", range);
        self.draw_integers(shape.values(), low, count)
    }

    /// The numbers `0..n` in random order.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let result = random::RandomState::new(42).permutation(5);
    /// assert_eq!(result.to_vec::<i64>(), [1, 4, 2, 0, 3]);
    /// ```
    #[track_caller]
    pub fn permutation(&self, n: impl Int) -> Array {
        let mut order = Array::positions(&[shape::length("permutation", n)], Device::Cpu);
        lock(&self.0).shuffle(order.as_slice_mut());
        order.to(default_device())
    }

    #[track_caller]
    fn draw(&self, shape: Vec<i128>, next: &mut dyn FnMut(&mut Legacy) -> f64) -> Array {
        let mut state = lock(&self.0);
        from_fn(sizes(&shape), |_| next(&mut state))
    }

    #[track_caller]
    fn draw_integers(&self, shape: Vec<i128>, low: i64, count: u64) -> Array {
        let mut state = lock(&self.0);
        from_fn(sizes(&shape), |_| {
            low.wrapping_add_unsigned(state.up_to(count - 1))
        })
    }
}

#[track_caller]
fn sizes(shape: &[i128]) -> Vec<usize> {
    shape::dims("RandomState", shape).to_vec()
}

impl Legacy {
    fn uniform(&mut self) -> f64 {
        let high = u64::from(self.twister.next_u32() >> 5);
        let low = u64::from(self.twister.next_u32() >> 6);
        (high << 26 | low) as f64 * 2f64.powi(-53)
    }

    /// Marsaglia's polar method, which makes two values at a time.
    fn normal(&mut self) -> f64 {
        if let Some(spare) = self.spare_normal.take() {
            return spare;
        }
        loop {
            let x = 2.0 * self.uniform() - 1.0;
            let y = 2.0 * self.uniform() - 1.0;
            let square = x * x + y * y;
            if square < 1.0 && square != 0.0 {
                let scale = (-2.0 * square.ln() / square).sqrt();
                self.spare_normal = Some(scale * x);
                return scale * y;
            }
        }
    }

    fn shuffle(&mut self, values: &mut [i64]) {
        for last in (1..values.len()).rev() {
            values.swap(last, self.up_to(last as u64) as usize);
        }
    }

    /// Draws as many bits as `most` has, until they are no more than it.
    fn up_to(&mut self, most: u64) -> u64 {
        let Some(mask) = u64::MAX.checked_shr(most.leading_zeros()) else {
            return 0;
        };
        loop {
            let mut value = u64::from(self.twister.next_u32());
            if most > u32::MAX.into() {
                value = value << u32::BITS | u64::from(self.twister.next_u32());
            }
            value &= mask;
            if value <= most {
                return value;
            }
        }
    }
}
