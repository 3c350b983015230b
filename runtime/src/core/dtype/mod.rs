//! Element types, and NumPy's rules for combining them.

pub(crate) mod table;

pub(crate) use table::{for_each_type, with_type};

use std::fmt;
use std::ops::RangeInclusive;

/// What the table says of one dtype.
struct Row {
    itemsize: usize,
    class: Class,
    npy_code: &'static str,
    cuda_name: &'static str,
    c_types: &'static [&'static str],
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Boolean,
    Unsigned,
    Signed,
    Half,
    Float,
    Complex,
}

/// Kinds of number, each able to hold those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Bool,
    Int,
    Float,
    Complex,
}

/// The limits of a dtype of floats, from [`DType::finfo`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Precision {
    /// Its binary digits.
    pub digits: u32,
    /// The gap between 1 and the next number.
    pub epsilon: f64,
    /// The largest finite number.
    pub largest: f64,
    /// The least positive number that has all its digits.
    pub least_normal: f64,
}

macro_rules! precision {
    ($type:ty) => {{
        let [epsilon, largest, least_normal] =
            [<$type>::EPSILON, <$type>::MAX, <$type>::MIN_POSITIVE].map(Into::into);
        Precision {
            digits: <$type>::MANTISSA_DIGITS,
            epsilon,
            largest,
            least_normal,
        }
    }};
}

/// The Rust type in which a dtype's elements lie in memory.
pub(crate) trait Native: Copy + Default + Send + Sync + 'static {
    const DTYPE: DType;
}

macro_rules! define {
    (
        []
        $($(#[$doc:meta])* $variant:ident, $type:ty, $class:ident, $npy:tt, $cuda:tt, $c:tt;)*
    ) => {
        /// The type of an array's elements.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $($(#[$doc])* $variant,)*
        }

        impl DType {
            /// Every dtype.
            pub const ALL: &[DType] = &[$(DType::$variant),*];

            const fn row(self) -> &'static Row {
                match self {
                    $(DType::$variant => &Row {
                        itemsize: size_of::<$type>(),
                        class: Class::$class,
                        npy_code: $npy,
                        cuda_name: $cuda,
                        c_types: &$c,
                    },)*
                }
            }
        }

        $(impl Native for $type {
            const DTYPE: DType = DType::$variant;
        })*
    };
}
table::dtypes!([define] []);

impl DType {
    /// Bytes in one element.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(F32.itemsize(), 4);
    /// ```
    pub const fn itemsize(self) -> usize {
        self.row().itemsize
    }

    /// The smallest dtype that holds both, as NumPy's `promote_types`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(I32.promote(F32), F64);
    /// ```
    #[inline]
    pub fn promote(self, other: DType) -> DType {
        if self == other {
            self
        } else {
            self.promote_unlike(other)
        }
    }

    fn promote_unlike(self, other: DType) -> DType {
        if self.holds(other) {
            return self;
        }
        if other.holds(self) {
            return other;
        }
        Self::smallest(|dtype| dtype.holds(self) && dtype.holds(other))
    }

    /// The values of an integer dtype. Panics for any other.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(U8.iinfo(), 0..=255);
    /// ```
    #[track_caller]
    pub fn iinfo(self) -> RangeInclusive<i128> {
        self.range()
            .unwrap_or_else(|| panic!("iinfo: {self} is not an integer; use finfo"))
    }

    /// Whether NumPy counts a cast to the other dtype as safe.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(F32.can_cast(C64) && !I32.can_cast(F32));
    /// ```
    pub fn can_cast(self, to: DType) -> bool {
        to.holds(self)
    }

    /// Whether it is an integer, signed or not.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(U8.is_integer() && !Bool.is_integer());
    /// ```
    pub fn is_integer(self) -> bool {
        self.kind() == Kind::Int
    }

    /// Whether it is a real float.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(BF16.is_float() && !C64.is_float());
    /// ```
    pub fn is_float(self) -> bool {
        self.kind() == Kind::Float
    }

    /// Whether it is complex.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert!(C64.is_complex());
    /// ```
    pub fn is_complex(self) -> bool {
        self.kind() == Kind::Complex
    }

    /// NumPy's safe casts. It counts `F64` as holding every integer.
    fn holds(self, other: DType) -> bool {
        let size = self.part_size();
        let other_size = other.part_size();
        match (self.row().class, other.row().class) {
            _ if self.kind() < other.kind() => false,
            (_, Class::Boolean) => true,
            (Class::Unsigned, Class::Signed) => false,
            (Class::Signed, Class::Unsigned) => size > other_size,
            (Class::Half, Class::Half) => self == other,
            (Class::Half | Class::Float | Class::Complex, Class::Signed | Class::Unsigned) => {
                size > other_size || size == size_of::<f64>()
            }
            _ => size >= other_size,
        }
    }

    fn smallest(suits: impl Fn(DType) -> bool) -> DType {
        let suitable = Self::ALL.iter().copied().filter(|&dtype| suits(dtype));
        suitable
            .min_by_key(|dtype| (dtype.kind(), dtype.itemsize()))
            .expect("the table has a dtype for every rule")
    }

    /// Bytes in the real part.
    fn part_size(self) -> usize {
        match self.row().class {
            Class::Complex => self.itemsize() / 2,
            _ => self.itemsize(),
        }
    }

    #[inline]
    pub(crate) fn kind(self) -> Kind {
        match self.row().class {
            Class::Boolean => Kind::Bool,
            Class::Unsigned | Class::Signed => Kind::Int,
            Class::Half | Class::Float => Kind::Float,
            Class::Complex => Kind::Complex,
        }
    }

    pub(crate) fn is_signed_integer(self) -> bool {
        self.row().class == Class::Signed
    }

    #[inline]
    pub(crate) fn is_half(self) -> bool {
        self.row().class == Class::Half
    }

    /// The dtype in which a back end computes with this one.
    #[inline]
    pub(crate) fn widened(self) -> DType {
        if self.is_half() { Self::F32 } else { self }
    }

    /// The limits of a float, or of the parts of a complex number. Panics for any other dtype.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// assert_eq!(F16.finfo().largest, 65504.0);
    /// ```
    #[track_caller]
    pub fn finfo(self) -> Precision {
        assert!(
            self.kind() >= Kind::Float,
            "finfo: {self} is not a float; use iinfo"
        );
        with_type!(half: self, T => precision!(T), else {
            with_type!(float: self.real(), T => precision!(T))
        })
    }

    /// The dtype in which float functions work on this one.
    #[inline]
    pub(crate) fn inexact(self) -> DType {
        match self.kind() {
            Kind::Bool | Kind::Int => self.promote(Self::F32),
            Kind::Float | Kind::Complex => self,
        }
    }

    /// The dtype of a quotient or a mean.
    pub(crate) fn quotient(self) -> DType {
        match self.kind() {
            Kind::Bool | Kind::Int => Self::F64,
            Kind::Float | Kind::Complex => self,
        }
    }

    /// The dtype of a sum or a product.
    pub(crate) fn total(self) -> DType {
        match self.row().class {
            Class::Boolean | Class::Signed => Self::I64,
            Class::Unsigned => Self::U64,
            Class::Half | Class::Float | Class::Complex => self,
        }
    }

    /// The dtype of the real part.
    pub(crate) fn real(self) -> DType {
        if self.kind() != Kind::Complex {
            return self;
        }
        Self::smallest(|dtype| dtype.kind() == Kind::Float && dtype.itemsize() == self.part_size())
    }

    /// The values of an integer dtype.
    pub(crate) fn range(self) -> Option<RangeInclusive<i128>> {
        let bits = self.itemsize() * 8;
        match self.row().class {
            Class::Unsigned => Some(0..=(1 << bits) - 1),
            Class::Signed => Some(-(1 << (bits - 1))..=(1 << (bits - 1)) - 1),
            _ => None,
        }
    }

    /// NumPy's name for it in a file's header, without the byte order. It has none for `BF16`.
    pub(crate) fn npy_code(self) -> &'static str {
        self.row().npy_code
    }

    /// Its name in the runtime's own CUDA source.
    pub(crate) fn cuda_name(self) -> &'static str {
        self.row().cuda_name
    }

    /// The C types that stand for it in users' kernels, the usual one first.
    pub(crate) fn c_types(self) -> &'static [&'static str] {
        self.row().c_types
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}"))
    }
}
