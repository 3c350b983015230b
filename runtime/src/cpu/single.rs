//! Reads, computes and writes one number, by the loops that a block would take.

use super::blocks::with_size;
use super::loops;
use crate::core::device::Device;
use crate::core::dtype::DType;
use crate::core::operation::{Op, Rule};
use crate::core::pointer::Pointer;
use crate::core::scalar::Raw;
use crate::core::view::{View, ViewMut};

/// The element of a view on the host that is this far from its first.
#[inline]
pub(crate) fn read(view: &View, offset: isize) -> Raw {
    let itemsize = view.dtype().itemsize();
    let place = (view.layout().offset + offset) as usize;
    assert!(view.device() == Device::Cpu && place < view.buffer().capacity() / itemsize);
    let mut value = Raw::default();
    // SAFETY: the element is within the buffer, and none is larger or more aligned than `Raw`.
    with_size!(itemsize, T => unsafe {
        value.as_mut_ptr().cast::<T>().write(view.start().raw::<T>().offset(offset).read());
    });
    value
}

/// Sets the one element of a view on the host to a value of its dtype.
pub(crate) fn write(view: ViewMut, value: Raw) {
    assert!(view.buffer().device() == Device::Cpu && view.size() == 1);
    // SAFETY: as in `read`.
    with_size!(view.dtype().itemsize(), T => unsafe {
        view.start().raw::<T>().write(value.as_ptr().cast::<T>().read());
    });
}

#[inline]
pub(crate) fn cast(value: Raw, from: DType, to: DType) -> Raw {
    if from == to {
        return value;
    }
    run(loops::cast(from, to), &[value; 3])
}

/// An operation on values that have the dtype that it works in.
#[inline]
pub(crate) fn apply(op: Op, dtype: DType, operands: &[Raw; 3]) -> Raw {
    if !dtype.is_half() {
        return run(loops::operation(op, dtype), operands);
    }
    let mut wide = operands.map(|value| cast(value, dtype, DType::F32));
    if op.rule() == Rule::Select {
        wide[0] = operands[0];
    }
    let (_, result) = op.rule().dtypes(dtype);
    cast(apply(op, DType::F32, &wide), result.widened(), result)
}

fn run(work: loops::Loop, operands: &[Raw; 3]) -> Raw {
    let mut result = Raw::default();
    // SAFETY: each place has room for one element of any dtype.
    unsafe {
        work(
            Pointer::to_mut(&mut result),
            operands.each_ref().map(|value| Pointer::to(value)),
            1,
        )
    };
    result
}
