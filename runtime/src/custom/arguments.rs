//! What `launch` accepts as arguments.

use crate::array::Array;
use crate::core::scalar::Scalar;

/// One argument of a kernel: `&mut` an array that it writes, an array that it reads, a number, or
/// the members of a struct.
pub struct Argument<'a>(pub(super) Given<'a>);

pub(super) enum Given<'a> {
    Array(Lent<'a>),
    Number(Scalar),
    Members(Vec<Given<'a>>),
    Bytes(Vec<u8>),
}

/// An array, with what the kernel may do to it.
pub(super) enum Lent<'a> {
    Written(&'a mut Array),
    Read(Array),
}

impl Given<'_> {
    /// Calls `visit` with each of its arrays, in order.
    pub fn for_each_array<'s>(&'s self, visit: &mut dyn FnMut(&'s Array)) {
        match self {
            Self::Array(lent) => visit(lent.array()),
            Self::Members(members) => members.iter().for_each(|one| one.for_each_array(visit)),
            Self::Number(_) | Self::Bytes(_) => {}
        }
    }
}

impl Lent<'_> {
    pub fn array(&self) -> &Array {
        match self {
            Self::Written(array) => array,
            Self::Read(array) => array,
        }
    }
}

impl Argument<'_> {
    /// A parameter given as its bytes, for a union or a class with private members.
    ///
    /// ```
    /// # use cuprite::{Argument, prelude::*};
    /// let source = "union Word { int i; float f; };
    ///     __global__ void get(float* x, Word word) { *x = word.f; }";
    /// let get = Kernel::compile(source, "get")?;
    /// let mut x = zeros(1).astype(F32);
    /// unsafe { get.launch(1, 1, (&mut x, Argument::bytes(&2.5f32.to_le_bytes()))) };
    /// assert_eq!(x.item::<f32>(), 2.5);
    /// # Ok::<(), cuprite::Error>(())
    /// ```
    pub fn bytes(bytes: &[u8]) -> Self {
        Self(Given::Bytes(bytes.into()))
    }
}

impl<'a> From<&'a mut Array> for Argument<'a> {
    fn from(array: &'a mut Array) -> Self {
        Self(Given::Array(Lent::Written(array)))
    }
}

impl From<&Array> for Argument<'_> {
    fn from(array: &Array) -> Self {
        array.clone().into()
    }
}

impl From<Array> for Argument<'_> {
    fn from(array: Array) -> Self {
        Self(Given::Array(Lent::Read(array)))
    }
}

impl<T: Into<Scalar>> From<T> for Argument<'_> {
    fn from(value: T) -> Self {
        Self(Given::Number(value.into()))
    }
}

/// What can stand for one parameter: an array, a number, or for a struct or a vector such as
/// `float3`, a tuple or list of its members in order.
pub trait IntoArgument<'a> {
    /// The argument, as a `Vec` of arguments needs it.
    ///
    /// ```
    /// use cuprite::{Argument, IntoArgument};
    /// let arguments: Vec<Argument> = vec![(1.0, 2.0, 3.0).into_argument(), 7.into()];
    /// ```
    fn into_argument(self) -> Argument<'a>;
}

impl<'a, T: Into<Argument<'a>>> IntoArgument<'a> for T {
    fn into_argument(self) -> Argument<'a> {
        self.into()
    }
}

impl<'a, T: IntoArgument<'a>, const N: usize> IntoArgument<'a> for [T; N] {
    fn into_argument(self) -> Argument<'a> {
        Vec::from(self).into_argument()
    }
}

impl<'a, T: IntoArgument<'a>> IntoArgument<'a> for Vec<T> {
    fn into_argument(self) -> Argument<'a> {
        members(self.into_iter().map(T::into_argument).collect())
    }
}

fn members(list: Vec<Argument>) -> Argument {
    Argument(Given::Members(unwrapped(list)))
}

pub(super) fn unwrapped(list: Vec<Argument>) -> Vec<Given> {
    list.into_iter().map(|argument| argument.0).collect()
}

/// A tuple of up to 16 [`Argument`]s, one array by itself, or a `Vec` of any length.
pub trait Arguments<'a> {
    /// The arguments in order.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// use cuprite::Arguments;
    /// assert_eq!((&ones(3), 2.5).list().len(), 2);
    /// ```
    fn list(self) -> Vec<Argument<'a>>;
}

impl<'a> Arguments<'a> for Vec<Argument<'a>> {
    fn list(self) -> Self {
        self
    }
}

impl<'a, T: Into<Argument<'a>>> Arguments<'a> for T {
    fn list(self) -> Vec<Argument<'a>> {
        vec![self.into()]
    }
}

macro_rules! tuples {
    () => { tuples!(@one); };
    (@one $($item:ident)*) => {
        impl<'a $(, $item: IntoArgument<'a>)*> Arguments<'a> for ($($item,)*) {
            #[allow(non_snake_case)]
            fn list(self) -> Vec<Argument<'a>> {
                let ($($item,)*) = self;
                vec![$($item.into_argument()),*]
            }
        }

        impl<'a $(, $item: IntoArgument<'a>)*> IntoArgument<'a> for ($($item,)*) {
            fn into_argument(self) -> Argument<'a> {
                members(self.list())
            }
        }
    };
    ($first:ident $($rest:ident)*) => {
        tuples!(@one $first $($rest)*);
        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H I J K L M N O P);
