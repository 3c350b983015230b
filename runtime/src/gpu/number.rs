//! The types that pass between arrays and a function in Rust.

use super::instructions::atomic;
use super::interface::Role;
use super::memory::Global;
use num_complex::Complex;

/// A type that an array can hold, or `usize` or `isize`, which are `I64` in arrays.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number that arrays can hold",
    note = "use bool, u8, i32, u32, i64, u64, isize, usize, f32, f64, Complex<f32> or Complex<f64>"
)]
pub trait Number: Copy + 'static + sealed::Sealed {
    #[doc(hidden)]
    const NAME: &'static str;

    /// Changes it 32 bits at a time.
    #[doc(hidden)]
    fn map_words(self, change: impl Fn(u32) -> u32) -> Self;
}

mod sealed {
    /// Launching is safe because nothing else can have these traits.
    pub trait Sealed {}
}

macro_rules! numbers {
    ($($type:ty: |$value:ident, $change:ident| $mapped:expr;)*) => {$(
        impl sealed::Sealed for $type {}

        impl Number for $type {
            const NAME: &'static str = stringify!($type);

            #[inline(always)]
            fn map_words(self, $change: impl Fn(u32) -> u32) -> Self {
                let $value = self;
                $mapped
            }
        }

        impl Parameter for $type {
            type Passed = Self;
            const KIND: (Role, &'static str) = (Role::Number, Self::NAME);

            #[inline(always)]
            unsafe fn received(passed: Self, _: usize) -> Self {
                passed
            }
        }
    )*};
}

numbers! {
    bool: |value, change| change(value.into()) != 0;
    u8: |value, change| change(value.into()) as u8;
    i32: |value, change| change(value as u32) as i32;
    u32: |value, change| change(value);
    u64: |value, change| u64::from(change(value as u32)) | u64::from(change((value >> 32) as u32)) << 32;
    i64: |value, change| (value as u64).map_words(change) as i64;
    usize: |value, change| (value as u64).map_words(change) as usize;
    isize: |value, change| (value as u64).map_words(change) as isize;
    f32: |value, change| f32::from_bits(change(value.to_bits()));
    f64: |value, change| f64::from_bits(value.to_bits().map_words(change));
    Complex<f32>: |z, change| Complex::new(z.re.map_words(&change), z.im.map_words(&change));
    Complex<f64>: |z, change| Complex::new(z.re.map_words(&change), z.im.map_words(&change));
}

/// What a kernel can take: a number, a `&[T]` to read, or a `&mut Global<T>` to write.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `{Self}`",
    note = "take `&[f32]` to read an array, `&mut Global<f32>` to write one, and a number by value"
)]
pub trait Parameter: sealed::Sealed {
    /// What a launch passes for it, beside a length.
    #[doc(hidden)]
    type Passed;
    #[doc(hidden)]
    const KIND: (Role, &'static str);

    /// # Safety
    /// An array must have so many elements, and outlive the result.
    #[doc(hidden)]
    unsafe fn received(passed: Self::Passed, length: usize) -> Self;
}

impl<T> sealed::Sealed for &[T] {}
impl<T> sealed::Sealed for &mut Global<T> {}

impl<'a, T: Number> Parameter for &'a [T] {
    // A reference tells the compiler that nothing writes there, so it may load early.
    type Passed = &'a [T; 0];
    const KIND: (Role, &'static str) = (Role::Read, T::NAME);

    #[inline(always)]
    unsafe fn received(passed: Self::Passed, length: usize) -> Self {
        // SAFETY: as the caller promises.
        unsafe { core::slice::from_raw_parts(passed.as_ptr(), length) }
    }
}

impl<T: Number> Parameter for &mut Global<T> {
    type Passed = *mut T;
    const KIND: (Role, &'static str) = (Role::Written, T::NAME);

    #[inline(always)]
    unsafe fn received(passed: Self::Passed, length: usize) -> Self {
        let elements = core::ptr::slice_from_raw_parts_mut(passed, length);
        // SAFETY: as the caller promises, and `Global` is a transparent slice.
        unsafe { &mut *(elements as *mut Global<T>) }
    }
}

/// What an `#[elementwise]` function can return: a number, or a tuple of up to eight.
#[diagnostic::on_unimplemented(
    message = "an #[elementwise] function cannot return `{Self}`",
    note = "return a number, or a tuple of numbers; each becomes an array"
)]
pub trait Results: sealed::Sealed {
    /// The same tuple of another type.
    #[doc(hidden)]
    type Each<T>;
    #[doc(hidden)]
    const NAMES: &'static [&'static str];

    #[doc(hidden)]
    fn each<T>(make: impl FnMut() -> T) -> Self::Each<T>;

    /// # Safety
    /// There must be an array for each number, of its type, with that index in it.
    #[doc(hidden)]
    unsafe fn store(self, arrays: &[*mut u8], index: usize);
}

impl<N: Number> Results for N {
    type Each<T> = T;
    const NAMES: &'static [&'static str] = &[N::NAME];

    fn each<T>(mut make: impl FnMut() -> T) -> T {
        make()
    }

    #[inline(always)]
    unsafe fn store(self, arrays: &[*mut u8], index: usize) {
        // SAFETY: as the caller promises.
        unsafe { arrays.get_unchecked(0).cast::<N>().add(index).write(self) }
    }
}

macro_rules! tuples {
    ($([$($member:ident $place:tt)*])*) => {$(
        impl<$($member: Number),*> sealed::Sealed for ($($member,)*) {}

        impl<$($member: Number),*> Results for ($($member,)*) {
            type Each<T> = ($(<$member as Results>::Each<T>,)*);
            const NAMES: &'static [&'static str] = &[$($member::NAME),*];

            fn each<T>(mut make: impl FnMut() -> T) -> Self::Each<T> {
                ($(<$member as Results>::each(&mut make),)*)
            }

            #[inline(always)]
            unsafe fn store(self, arrays: &[*mut u8], index: usize) {
                // SAFETY: as the caller promises.
                unsafe { $(self.$place.store(arrays.get_unchecked($place..), index);)* }
            }
        }
    )*};
}

tuples! {
    [A 0]
    [A 0 B 1]
    [A 0 B 1 C 2]
    [A 0 B 1 C 2 D 3]
    [A 0 B 1 C 2 D 3 E 4]
    [A 0 B 1 C 2 D 3 E 4 F 5]
    [A 0 B 1 C 2 D 3 E 4 F 5 G 6]
    [A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7]
}

/// A number that threads can update together: a float, or an integer of 32 or 64 bits.
#[diagnostic::on_unimplemented(
    message = "a GPU has no atomic operations on `{Self}`",
    note = "use i32, u32, i64, u64, isize, usize, f32 or f64"
)]
pub trait Atomic: Number + operations::OfAll {}

/// An [`Atomic`] that also has operations on its bits.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an integer of 32 or 64 bits")]
pub trait Integer: Atomic + operations::OfIntegers {}

/// Each takes a place in global or shared memory, and gives its old value.
pub(super) mod operations {
    pub trait OfAll: Sized {
        fn fetch_add(place: &mut Self, value: Self) -> Self;
        fn fetch_sub(place: &mut Self, value: Self) -> Self;
        fn fetch_min(place: &mut Self, value: Self) -> Self;
        fn fetch_max(place: &mut Self, value: Self) -> Self;
        fn swap(place: &mut Self, value: Self) -> Self;
        fn compare_and_swap(place: &mut Self, expected: Self, value: Self) -> Self;
    }

    pub trait OfIntegers: Sized {
        fn fetch_and(place: &mut Self, value: Self) -> Self;
        fn fetch_or(place: &mut Self, value: Self) -> Self;
        fn fetch_xor(place: &mut Self, value: Self) -> Self;
    }
}

macro_rules! single_instructions {
    ($class:ident: $($name:ident $opcode:expr),*) => {$(
        #[inline(always)]
        fn $name(place: &mut Self, value: Self) -> Self {
            atomic!($opcode, $class, place, value)
        }
    )*};
}

macro_rules! integers {
    ($($type:ty: $class:ident $sign:literal $bits:literal;)*) => {$(
        impl Atomic for $type {}
        impl Integer for $type {}

        impl operations::OfAll for $type {
            single_instructions!($class:
                fetch_add concat!("add.u", $bits),
                fetch_min concat!("min.", $sign, $bits),
                fetch_max concat!("max.", $sign, $bits),
                swap concat!("exch.b", $bits)
            );

            #[inline(always)]
            fn fetch_sub(place: &mut Self, value: Self) -> Self {
                Self::fetch_add(place, value.wrapping_neg())
            }

            #[inline(always)]
            fn compare_and_swap(place: &mut Self, expected: Self, value: Self) -> Self {
                atomic!(concat!("cas.b", $bits), $class, place, expected, value)
            }
        }

        impl operations::OfIntegers for $type {
            single_instructions!($class:
                fetch_and concat!("and.b", $bits),
                fetch_or concat!("or.b", $bits),
                fetch_xor concat!("xor.b", $bits)
            );
        }
    )*};
}

integers! {
    i32: reg32 "s" 32;
    u32: reg32 "u" 32;
    i64: reg64 "s" 64;
    u64: reg64 "u" 64;
    isize: reg64 "s" 64;
    usize: reg64 "u" 64;
}

macro_rules! floats {
    ($($type:ty: $class:ident $bits:literal;)*) => {$(
        impl Atomic for $type {}

        impl operations::OfAll for $type {
            single_instructions!($class:
                fetch_add concat!("add.f", $bits),
                swap concat!("exch.b", $bits)
            );

            #[inline(always)]
            fn fetch_sub(place: &mut Self, value: Self) -> Self {
                Self::fetch_add(place, -value)
            }

            // Floats are in the order of their bits as integers, which the sign reverses.
            #[inline(always)]
            fn fetch_min(place: &mut Self, value: Self) -> Self {
                match value {
                    _ if value.is_nan() => Self::fetch_add(place, -0.0),
                    _ if value.is_sign_negative() => atomic!(concat!("max.u", $bits), $class, place, value),
                    _ => atomic!(concat!("min.s", $bits), $class, place, value),
                }
            }

            #[inline(always)]
            fn fetch_max(place: &mut Self, value: Self) -> Self {
                match value {
                    _ if value.is_nan() => Self::fetch_add(place, -0.0),
                    _ if value.is_sign_negative() => atomic!(concat!("min.u", $bits), $class, place, value),
                    _ => atomic!(concat!("max.s", $bits), $class, place, value),
                }
            }

            #[inline(always)]
            fn compare_and_swap(place: &mut Self, expected: Self, value: Self) -> Self {
                atomic!(concat!("cas.b", $bits), $class, place, expected, value)
            }
        }
    )*};
}

floats! {
    f32: reg32 32;
    f64: reg64 64;
}
