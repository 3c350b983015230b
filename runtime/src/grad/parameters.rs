//! What a gradient is taken of: one array, or a list of them.

use crate::array::{Array, array, concat};
use crate::core::dtype::DType;
use crate::core::primitive::ArrayType;

/// One array or a list of arrays, owned or borrowed. A number or a list of numbers counts as one `F64`
/// array.
pub trait Parameters {
    /// What a function of them takes a reference to: `Array` or `[Array]`.
    type Borrowed: ?Sized;
    /// Their gradient: `Array` or `Vec<Array>`.
    type Owned;

    #[doc(hidden)]
    fn to_list(&self) -> Vec<Array>;
    #[doc(hidden)]
    fn borrow_list(list: &[Array]) -> &Self::Borrowed;
    #[doc(hidden)]
    fn own_list(list: Vec<Array>) -> Self::Owned;
}

macro_rules! single {
    ($([$($generics:tt)*] $type:ty: |$value:ident| $array:expr;)*) => {$(
        impl<$($generics)*> Parameters for $type {
            type Borrowed = Array;
            type Owned = Array;

            fn to_list(&self) -> Vec<Array> {
                let $value = self;
                vec![$array]
            }

            fn borrow_list(list: &[Array]) -> &Array {
                &list[0]
            }

            fn own_list(mut list: Vec<Array>) -> Array {
                list.remove(0)
            }
        }
    )*};
}

single! {
    [] Array: |own| own.clone();
    [] f64: |number| array(number);
    [] i32: |number| array(f64::from(*number));
    [] [f64]: |numbers| array(numbers);
    [] Vec<f64>: |numbers| array(numbers);
    [const N: usize] [f64; N]: |numbers| array(numbers);
    [const N: usize] [i32; N]: |numbers| array(numbers.map(f64::from));
}

macro_rules! lists {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<$($generics)*> Parameters for $type {
            type Borrowed = [Array];
            type Owned = Vec<Array>;

            fn to_list(&self) -> Vec<Array> {
                self.iter().map(|array| Array::clone(array)).collect()
            }

            fn borrow_list(list: &[Array]) -> &[Array] {
                list
            }

            fn own_list(list: Vec<Array>) -> Vec<Array> {
                list
            }
        }
    )*};
}

lists! {
    [] [Array];
    [] Vec<Array>;
    [] Vec<&Array>;
    [const N: usize] [Array; N];
    [const N: usize] [&Array; N];
}

macro_rules! references {
    ($($type:ty),*) => {$(
        impl<T: Parameters + ?Sized> Parameters for $type {
            type Borrowed = T::Borrowed;
            type Owned = T::Owned;

            fn to_list(&self) -> Vec<Array> {
                (**self).to_list()
            }

            fn borrow_list(list: &[Array]) -> &T::Borrowed {
                T::borrow_list(list)
            }

            fn own_list(list: Vec<Array>) -> T::Owned {
                T::own_list(list)
            }
        }
    )*};
}
references!(&T, &mut T);

/// The types of some real arrays whose elements lie end to end in one vector.
pub(crate) struct Flattened(Vec<ArrayType>);

impl Flattened {
    /// Also returns the vector. Integers become `F64`.
    #[track_caller]
    pub fn new(operation: &str, arrays: &[Array]) -> (Self, Array) {
        assert!(!arrays.is_empty(), "{operation}: there are no parameters");
        assert!(
            arrays.iter().all(Array::is_real),
            "{operation}: the parameters must be real; give a complex one as its two parts"
        );
        let floats: Vec<Array> = arrays
            .iter()
            .map(|array| array.astype(array.dtype().quotient()))
            .collect();
        let vector = concat(floats.iter().map(Array::flatten), 0);
        let vector = vector.astype(vector.dtype().promote(DType::F32));
        (Self(floats.iter().map(Array::array_type).collect()), vector)
    }

    #[track_caller]
    pub fn split(&self, vector: &Array) -> Vec<Array> {
        let mut end = 0;
        let part = |of_type: &ArrayType| {
            let start = end;
            end += of_type.shape.iter().product::<usize>();
            vector
                .along(0, start..end)
                .reshape(&of_type.shape[..])
                .astype(of_type.dtype)
        };
        self.0.iter().map(part).collect()
    }
}
