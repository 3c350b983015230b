//! Marks a course's exercises. The sample notebooks use it, and so can a teacher's own.
//!
//! ```
//! use cuprite::course::{check, same};
//! use cuprite::prelude::*;
//!
//! let answer = |x: &Array| x * 2;
//! check(|| {
//!     for n in [1, 7, 1000] {
//!         let x = random::normal(n, F32);
//!         same(format!("for {n} values"), answer(&x), &x + &x)?;
//!     }
//!     Ok(())
//! });
//! ```

use crate::array::{Array, Operand, full_dtype};
use crate::core::device::Device;
use crate::core::dtype::{DType, Kind};
use crate::core::interrupt;
use crate::core::shape::Ints;
use crate::custom::{Analysis, AnyKernel, Arguments};
use crate::devices;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Floats may differ by this share of the largest right value, which allows for `F32`.
const TOLERANCE: f64 = 1e-4;

/// What is wrong with an answer, if anything is.
pub type Verdict<T = ()> = Result<T, String>;

/// What [`same`] accepts: an array, any number, or the `()` that a stray `;` leaves.
pub trait Answer {
    #[doc(hidden)]
    fn value(self) -> Option<Operand>;
}

impl<T: Into<Operand>> Answer for T {
    fn value(self) -> Option<Operand> {
        Some(self.into())
    }
}

impl Answer for () {
    fn value(self) -> Option<Operand> {
        None
    }
}

/// Prints `Correct.`, or `Not yet:` and the reason. An answer that panics is not yet right.
///
/// ```
/// use cuprite::course::{check, require};
/// let answer = 6 * 7;
/// check(|| require(answer == 42, "multiply six by seven"));
/// ```
pub fn check(mut cases: impl FnMut() -> Verdict) {
    report(&mut cases);
}

fn report(cases: &mut dyn FnMut() -> Verdict) {
    let finished = || cases().map(|()| devices::synchronize());
    let verdict = catch_unwind(AssertUnwindSafe(finished)).unwrap_or_else(|panic| {
        interrupt::check();
        let owned = panic.downcast_ref::<String>().map(String::as_str);
        let message = owned.or(panic.downcast_ref::<&str>().copied());
        Err(format!(
            "it stops with an error: {}",
            message.unwrap_or_default()
        ))
    });
    match verdict {
        Ok(()) => println!("Correct."),
        Err(reason) => println!("Not yet: {reason}"),
    }
}

/// Gives the reason unless the answer is right.
///
/// ```
/// use cuprite::course::require;
/// assert_eq!(require(1 > 2, "too small"), Err("too small".into()));
/// ```
pub fn require(is_right: bool, reason: impl Display) -> Verdict {
    if is_right {
        Ok(())
    } else {
        Err(reason.to_string())
    }
}

/// Compares an answer with the right one, in any dtype and on any device, and says where they
/// first differ. `case` names the input. Integers must be equal, and floats close.
///
/// ```
/// # use cuprite::prelude::*;
/// use cuprite::course::same;
/// assert_eq!(same("for 4", 2f32, array([4.0]).sqrt()), Ok(()));
/// let said = same("for 2", array([1, 5]), array([1, 2])).unwrap_err();
/// assert_eq!(said, "for 2, element [1] should be 2, and is 5.");
/// ```
pub fn same(case: impl Display, answer: impl Answer, right: impl Into<Operand>) -> Verdict {
    difference(answer.value(), right.into()).map_err(|problem| format!("{case}, {problem}."))
}

fn difference(answer: Option<Operand>, right: Operand) -> Verdict {
    let answer = answer.ok_or("it gives no value; leave out the `;` after its last expression")?;
    let (answer, right) = (answer.on_host(), right.on_host());
    let are_numbers = answer.size() == 1 && right.size() == 1;
    if !are_numbers && answer.dims() != right.dims() {
        let described = |array: &Array| match array.dims() {
            [] => "one number".into(),
            shape => format!("of shape {shape:?}"),
        };
        let [wanted, got] = [&right, &answer].map(described);
        return Err(format!("the result should be {wanted}, and is {got}"));
    }
    let allowed = match right.dtype().kind() >= Kind::Float && right.size() > 0 {
        true => TOLERANCE * right.abs().max().item::<f64>(),
        false => 0.0,
    };
    let [got, wanted] = [&answer, &right].map(|array| array.astype(DType::C128).flatten());
    let is_near = (&got - &wanted).abs().le(allowed).to_vec::<bool>();
    let Some(first) = is_near.iter().position(|is_near| !is_near) else {
        return Ok(());
    };
    let mut place = Vec::new();
    let mut rest = first;
    for size in right.dims().iter().rev() {
        place.insert(0, rest % size);
        rest /= size;
    }
    let subject = match are_numbers {
        true => "the result".into(),
        false => format!("element {place:?}"),
    };
    let [got, wanted] = [got, wanted].map(|array| array.real().to_vec::<f32>()[first]);
    let remark = if got.is_nan() {
        ": it was never written, or is undefined"
    } else {
        ""
    };
    Err(format!(
        "{subject} should be {wanted}, and is {got}{remark}"
    ))
}

/// An `F32` array for a kernel to fill. [`same`] tells of each element that it misses.
///
/// ```
/// assert!(cuprite::course::unwritten((2, 3)).isnan().all().item::<bool>());
/// ```
pub fn unwritten(shape: impl Ints) -> Array {
    devices::with_device(Device::Cpu, || full_dtype(shape, f32::NAN, DType::F32))
}

/// Launches a kernel, in Rust or in CUDA C, in the simulator on any machine. Gives its counts,
/// unless it has a race, an overrun or another mistake. `case` names the input.
///
/// ```
/// # use cuprite::prelude::*;
/// use cuprite::course::{simulate, unwritten};
/// let fill = Kernel::compile("__global__ void fill(float* x) { x[threadIdx.x] = 1; }", "fill")?;
/// let mut x = unwritten(5);
/// assert!(simulate("for 5", &fill, 1, 5, &mut x).is_ok() && x.sum().item::<f32>() == 5.0);
/// assert!(simulate("for 6", &fill, 1, 6, &mut x).unwrap_err().contains("past the end"));
/// # Ok::<(), cuprite::Error>(())
/// ```
pub fn simulate<'a>(
    case: impl Display,
    kernel: &impl AnyKernel,
    grid: impl Ints,
    block: impl Ints,
    arguments: impl Arguments<'a>,
) -> Verdict<Analysis> {
    let ran = kernel.run_simulated(&grid.values(), &block.values(), arguments.list());
    let analysis = ran.map_err(|error| format!("the launch is refused: {error}"))?;
    match analysis.findings.first() {
        Some(finding) => Err(format!("{case}, {finding}")),
        None => Ok(analysis),
    }
}
