//! The one table of elementwise operations. It drives both back ends and `Array`'s methods.
//!
//! A row has: the `Op`; `method` if `Array` gets a method of that name, or `inner`; the name and
//! operands; the type [`Rule`](super::Rule); the CUDA text, whose helpers are in `cuda/ops.cu`;
//! and, for each set of dtypes that it works in, the CPU loop and its expression. `simd` loops are
//! built for several instruction sets, `widest` loops for AVX-512 too, and `plain` loops call a
//! library. A `vector` loop runs the function of its name in `cpu/vector_math`, and its expression
//! only where that gives NaN. `T` is the operands' type.
//!
//! The last braces have the derivatives, in array operations, with helpers in `grad/elementwise.rs`.
//! Each turns the result's gradient `g` into an operand's, and names the operands or the result `r`
//! that it needs, so that a tape keeps no others. An operand that has none has no slope. Nothing is
//! conjugated: a change `dz` adds the real part of `g dz`.

macro_rules! operations {
    ($consumer:ident) => { $consumer! {
        Add inner add(a, b) Same "$a + $b" {
            bool simd a | b;
            int simd a.wrapping_add(b);
            inexact simd a + b;
        } { a: |g| g.clone(), b: |g| g.clone() }
        Subtract inner subtract(a, b) Same "$a - $b" {
            int simd a.wrapping_sub(b);
            inexact simd a - b;
        } { a: |g| g.clone(), b: |g| -g }
        Multiply inner multiply(a, b) Same "$a * $b" {
            bool simd a & b;
            int simd a.wrapping_mul(b);
            inexact simd a * b;
        } { a: |g, b| g * b, b: |g, a| g * a }
        Divide inner divide(a, b) Quotient "$a / $b" {
            float simd a / b;
            complex plain a.quotient(b);
        } { a: |g, b| g / b, b: |g, b, r| -g * r / b }
        Remainder inner remainder(a, b) Number "floor_remainder($a, $b)" {
            int plain a.floor_div_rem(b).1;
            float plain a.floor_div_rem(b).1;
        } { a: |g| g.clone(), b: |g, a, b| -g * a.floor_divide(b) }
        Negative inner negative(a) Same "-$a" { int simd a.wrapping_neg(); inexact simd -a; } {
            a: |g| -g,
        }
        And inner bitwise_and(a, b) Same "$a & $b" { exact simd a & b; } {}
        Or inner bitwise_or(a, b) Same "$a | $b" { exact simd a | b; } {}
        Xor inner bitwise_xor(a, b) Same "$a ^ $b" { exact simd a ^ b; } {}
        Invert inner invert(a) Same "invert($a)" { exact simd !a; } {}
        LeftShift inner left_shift(a, b) Number "shift_left($a, $b)" {
            int simd a.unbounded_shl((b as u64).min(64) as u32);
        } {}
        RightShift inner right_shift(a, b) Number "shift_right($a, $b)" {
            int simd a.unbounded_shr((b as u64).min(64) as u32);
        } {}
        Power inner pow(a, b) Number "power($a, $b)" {
            int plain a.power(b);
            float vector a.powf(b);
            complex plain a.power(b);
        } {
            a: |g, a, b| g * b * a.pow(where_(a.eq(0) & b.eq(0), 1, b - 1)),
            b: |g, a, r| g * r * where_(a.eq(0), 1, a).log(),
        }
        Where inner where_(c, a, b) Select "$a ? $b : $c" { any simd if c { a } else { b }; } {
            a: |g, c| where_(c, g, 0), b: |g, c| where_(c, 0, g),
        }
        MultiplyHigh inner multiply_high(a, b) Number "multiply_high($a, $b)" {
            int plain ((u128::from(a as u64) * u128::from(b as u64)) >> 64) as T;
        } {}
        Pair inner complex(a, b) Pair "make_complex($a, $b)" { float plain Complex::new(a, b); } {
            a: |g| g.real(), b: |g| -g.imag(),
        }
        Normal inner normal(a, b) Float "standard_normal($a, $b)" {
            float simd standard_normal(a, b);
        } {}
        Polygamma inner polygamma(a, b) Float "polygamma($a, $b)" {
            float plain special::polygamma(a as _, b as _) as T;
        } { a: |g, a, b| g * apply(Op::Polygamma, &[a.into(), (b + 1).into()]) }
        Sigmoid inner sigmoid(a) Float "1 / (1 + exp(-$a))" {
            float widest 1.0 / (1.0 + vector_math::exp(-a));
        } { a: |g, r| g * r * (1 - r) }

        /// The quotient rounded down, as Python's `//`. An integer divided by zero gives 0.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert_eq!(array([7, -7]).floor_divide(2).to_vec::<i32>(), [3, -4]);
        /// ```
        FloorDivide method floor_divide(a, b) Number "floor_divide($a, $b)" {
            int plain a.floor_div_rem(b).0;
            float plain a.floor_div_rem(b).0;
        } {}
        /// The larger of each pair. NaN wins.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// let v = array([1.0, 4.0, 9.0]);
        /// assert_eq!(v.maximum(2).to_vec::<f64>(), [2.0, 4.0, 9.0]);
        /// ```
        Maximum method maximum(a, b) Same "larger($a, $b)" {
            exact simd a.max(b);
            float simd if a > b || a.is_nan() { a } else { b };
        } { a: |g, a, b| to_larger(g, a, b), b: |g, a, b| to_larger(g, b, a) }
        /// The smaller of each pair. NaN wins.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// let v = array([1.0, 4.0, 9.0]);
        /// assert_eq!(v.minimum(2).to_vec::<f64>(), [1.0, 2.0, 2.0]);
        /// ```
        Minimum method minimum(a, b) Same "smaller($a, $b)" {
            exact simd a.min(b);
            float simd if a < b || a.is_nan() { a } else { b };
        } { a: |g, a, b| to_larger(g, b, a), b: |g, a, b| to_larger(g, a, b) }
        /// Where the elements are equal.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// let v = array([1.0, 4.0, 9.0]);
        /// assert_eq!(v.eq(4).to_vec::<bool>(), [false, true, false]);
        /// ```
        Equal method eq(a, b) Test "$a == $b" { any simd a == b; } {}
        /// Where the elements differ.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// let v = array([1.0, 4.0, 9.0]);
        /// assert_eq!(v.ne(4).to_vec::<bool>(), [true, false, true]);
        /// ```
        NotEqual method ne(a, b) Test "$a != $b" { any simd a != b; } {}
        /// Where this array is less.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// let v = array([1.0, 4.0, 9.0]);
        /// assert_eq!(v.lt(4).to_vec::<bool>(), [true, false, false]);
        /// ```
        Less method lt(a, b) Test "$a < $b" { real simd a.lt(&b); } {}
        /// Where this array is less or equal.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// let v = array([1.0, 4.0, 9.0]);
        /// assert_eq!(v.le(4).to_vec::<bool>(), [true, true, false]);
        /// ```
        LessEqual method le(a, b) Test "$a <= $b" { real simd a.le(&b); } {}
        /// Where this array is greater.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// let v = array([1.0, 4.0, 9.0]);
        /// assert_eq!(v.gt(4).to_vec::<bool>(), [false, false, true]);
        /// ```
        Greater method gt(a, b) Test "$a > $b" { real simd a.gt(&b); } {}
        /// Where this array is greater or equal.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// let v = array([1.0, 4.0, 9.0]);
        /// assert_eq!(v.ge(4).to_vec::<bool>(), [false, true, true]);
        /// ```
        GreaterEqual method ge(a, b) Test "$a >= $b" { real simd a.ge(&b); } {}
        /// Where both are non-zero.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// let v = array([1.0, 4.0, 9.0]);
        /// assert_eq!(v.gt(1).logical_and(v.lt(9)).to_vec::<bool>(), [false, true, false]);
        /// ```
        LogicalAnd method logical_and(a, b) Logical "$a && $b" { bool simd a & b; } {}
        /// Where either is non-zero.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// let v = array([1.0, 4.0, 9.0]);
        /// assert_eq!(v.lt(4).logical_or(v.gt(4)).to_vec::<bool>(), [true, false, true]);
        /// ```
        LogicalOr method logical_or(a, b) Logical "$a || $b" { bool simd a | b; } {}
        /// Where exactly one is non-zero.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// let v = array([1.0, 4.0, 9.0]);
        /// assert_eq!(v.gt(1).logical_xor(v.gt(4)).to_vec::<bool>(), [false, true, false]);
        /// ```
        LogicalXor method logical_xor(a, b) Logical "$a != $b" { bool simd a ^ b; } {}
        /// Where the elements are zero.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert_eq!(array([0, 5]).logical_not().to_vec::<bool>(), [true, false]);
        /// ```
        LogicalNot method logical_not(a) Logical "!$a" { bool simd !a; } {}
        /// Where the elements are NaN.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert_eq!(array([1.0, f64::NAN]).isnan().to_vec::<bool>(), [false, true]);
        /// ```
        IsNan method isnan(a) Test "$a != $a" {
            exact plain { let _ = a; false };
            inexact simd a.is_nan();
        } {}
        /// Where the elements are infinite.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert_eq!(array([1.0, f64::INFINITY]).isinf().to_vec::<bool>(), [false, true]);
        /// ```
        IsInf method isinf(a) Test "is_infinite($a)" {
            exact plain { let _ = a; false };
            float simd a.is_infinite();
            complex plain a.re.is_infinite() || a.im.is_infinite();
        } {}
        /// Where the elements are neither infinite nor NaN.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert_eq!(array([1.0, f64::NAN]).isfinite().to_vec::<bool>(), [true, false]);
        /// ```
        IsFinite method isfinite(a) Test "$a == $a && !is_infinite($a)" {
            exact plain { let _ = a; true };
            inexact simd a.is_finite();
        } {}
        /// Where the sign bit is set, as it is in -0.0.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert_eq!(array([-0.0, 2.0]).signbit().to_vec::<bool>(), [true, false]);
        /// ```
        SignBit method signbit(a) Test "sign_bit($a)" {
            exact plain a.lt(&T::default());
            float simd a.is_sign_negative();
        } {}

        /// The absolute value, or a complex number's modulus.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert_eq!(array([-2, 3]).abs().to_vec::<i32>(), [2, 3]);
        /// ```
        Abs method abs(a) Part "magnitude($a)" {
            bool plain a;
            int simd a.max(if a < T::default() { a.wrapping_neg() } else { a });
            float simd a.abs();
            complex plain a.norm();
        } { a: |g, a| if a.is_real() { where_(a.ge(0), g, -g) } else { g * a.sign().conj() } }
        /// -1, 0 or 1 by sign, or a complex number divided by its modulus.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert_eq!(array([-2, 0, 3]).sign().to_vec::<i32>(), [-1, 0, 1]);
        /// ```
        Sign method sign(a) Same "sign($a)" {
            int simd T::from(a > T::default()).wrapping_sub(T::from(a < T::default()));
            float simd if a == 0.0 { 0.0 } else { a.signum() };
            complex plain if a == T::default() { a } else { a / a.norm() };
        } { a: |g, a, r| where_(a.eq(0), 0, (g - r.conj() * (g * r).real()) / a.abs()) }
        /// The real part.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert_eq!(complex(1.0, 2.0).real().item::<f64>(), 1.0);
        /// ```
        Real method real(a) Part "real_part($a)" { real plain a; complex simd a.re; } {
            a: |g| g.clone(),
        }
        /// The imaginary part.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert_eq!(complex(1.0, 2.0).imag().item::<f64>(), 2.0);
        /// ```
        Imag method imag(a) Part "imaginary_part($a)" {
            real plain { let _ = a; T::default() };
            complex simd a.im;
        } { a: |g| complex(0, -g) }
        /// The complex conjugate.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert_eq!(complex(1.0, 2.0).conj().imag().item::<f64>(), -2.0);
        /// ```
        Conj method conj(a) Number "conjugate($a)" { real plain a; complex simd a.conj(); } {
            a: |g| g.conj(),
        }
        /// Each element times itself.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert_eq!(array([2, -3]).square().to_vec::<i32>(), [4, 9]);
        /// ```
        Square method square(a) Number "$a * $a" { int simd a.wrapping_mul(a); inexact simd a * a; } {
            a: |g, a| 2 * a * g,
        }
        /// One divided by each element. Integers give `F64`.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert_eq!(array([2, 4]).reciprocal().to_vec::<f64>(), [0.5, 0.25]);
        /// ```
        Reciprocal method reciprocal(a) Quotient "decltype($a)(1) / $a" {
            float simd 1.0 / a;
            complex plain T::ONE.quotient(a);
        } { a: |g, r| -g * r.square() }
        /// The square root.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert_eq!(array([4.0, 9.0]).sqrt().to_vec::<f64>(), [2.0, 3.0]);
        /// ```
        Sqrt method sqrt(a) Float "sqrt($a)" { float simd a.sqrt(); complex plain a.root(); } {
            a: |g, r| g / (2 * r),
        }
        /// The cube root.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([-8.0, 27.0]).cbrt().allclose(array([-2.0, 3.0])));
        /// ```
        Cbrt method cbrt(a) Float "cbrt($a)" { float vector a.cbrt(); } {
            a: |g, r| g / (3 * r.square()),
        }
        /// Rounds down.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert_eq!(array([1.5, -1.5]).floor().to_vec::<f64>(), [1.0, -2.0]);
        /// ```
        Floor method floor(a) Same "round_down($a)" { exact plain a; float simd a.floor(); } {}
        /// Rounds up.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert_eq!(array([1.5, -1.5]).ceil().to_vec::<f64>(), [2.0, -1.0]);
        /// ```
        Ceil method ceil(a) Same "round_up($a)" { exact plain a; float simd a.ceil(); } {}
        /// Rounds towards zero.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert_eq!(array([1.5, -1.5]).trunc().to_vec::<f64>(), [1.0, -1.0]);
        /// ```
        Trunc method trunc(a) Same "round_to_zero($a)" { exact plain a; float simd a.trunc(); } {}
        /// Rounds to the nearest whole number, and halves to the even one.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert_eq!(array([1.5, 2.5]).round().to_vec::<f64>(), [2.0, 2.0]);
        /// ```
        Round method round(a) Same "round_to_even($a)" {
            exact plain a;
            float simd a.round_ties_even();
            complex plain T::new(a.re.round_ties_even(), a.im.round_ties_even());
        } {}

        /// e to the power of each element.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([0.0, 2.0]).exp().allclose(array([1.0, 7.38906])));
        /// ```
        Exp method exp(a) Float "exp($a)" {
            float widest vector_math::exp(a);
            complex plain a.exponential();
        } { a: |g, r| g * r }
        /// 2 to the power of each element.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([-1.0, 3.0]).exp2().allclose(array([0.5, 8.0])));
        /// ```
        Exp2 method exp2(a) Float "exp2($a)" { float vector a.exp2(); complex plain (a * T::from(2.0).ln().re).exponential(); } {
            a: |g, r| g * r * LN_2,
        }
        /// `exp(x) - 1`, accurate near zero.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([0.001, 1.0]).expm1().allclose(array([0.0010005, 1.71828])));
        /// ```
        Expm1 method expm1(a) Float "expm1($a)" {
            float vector a.exp_m1();
            complex plain a.exp_m1();
        } { a: |g, a| g * a.exp() }
        /// The natural logarithm.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([1.0, 3.0]).log().allclose(array([0.0, 1.09861])));
        /// ```
        Log method log(a) Float "log($a)" { float vector a.ln(); complex plain a.ln(); } {
            a: |g, a| g / a,
        }
        /// The logarithm to base 2.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([1.0, 8.0]).log2().allclose(array([0.0, 3.0])));
        /// ```
        Log2 method log2(a) Float "log2($a)" { float vector a.log2(); complex plain a.log2(); } {
            a: |g, a| g / (a * LN_2),
        }
        /// The logarithm to base 10.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([1.0, 1000.0]).log10().allclose(array([0.0, 3.0])));
        /// ```
        Log10 method log10(a) Float "log10($a)" { float vector a.log10(); complex plain a.log10(); } {
            a: |g, a| g / (a * LN_10),
        }
        /// `log(1 + x)`, accurate near zero.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([0.001, 2.0]).log1p().allclose(array([0.0009995, 1.09861])));
        /// ```
        Log1p method log1p(a) Float "log1p($a)" {
            float vector a.ln_1p();
            complex plain (a + 1.0).ln();
        } { a: |g, a| g / (a + 1) }
        /// `log(exp(a) + exp(b))`, without overflow.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([0.0, 1000.0]).logaddexp(1.0).allclose(array([1.31326, 1000.0])));
        /// ```
        LogAddExp method logaddexp(a, b) Float "log_add_exp($a, $b)" {
            float vector a.log_add_exp(b);
        } { a: |g, a, b| g * share_of_sum(a, b), b: |g, a, b| g * share_of_sum(b, a) }
        /// The sine, of radians.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([0.0, 1.0]).sin().allclose(array([0.0, 0.841471])));
        /// ```
        Sin method sin(a) Float "sin($a)" { float vector a.sin(); complex plain a.times_i().hyperbolic_sine().over_i(); } {
            a: |g, a| g * a.cos(),
        }
        /// The cosine, of radians.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([0.0, 1.0]).cos().allclose(array([1.0, 0.540302])));
        /// ```
        Cos method cos(a) Float "cos($a)" { float vector a.cos(); complex plain a.times_i().hyperbolic_cosine(); } {
            a: |g, a| -g * a.sin(),
        }
        /// The tangent, of radians.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([0.0, 1.0]).tan().allclose(array([0.0, 1.55741])));
        /// ```
        Tan method tan(a) Float "tan($a)" {
            float vector a.tan();
            complex plain a.times_i().hyperbolic_tangent().over_i();
        } { a: |g, r| g * (r.square() + 1) }
        /// The inverse sine.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([0.0, 0.6]).asin().allclose(array([0.0, 0.643501])));
        /// ```
        Asin method asin(a) Float "asin($a)" { float vector a.asin(); complex plain a.arc_sine(); } {
            a: |g, a| g / ((1 - a) * (1 + a)).sqrt(),
        }
        /// The inverse cosine.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([1.0, 0.6]).acos().allclose(array([0.0, 0.927295])));
        /// ```
        Acos method acos(a) Float "acos($a)" {
            float vector a.acos();
            complex plain a.arc_cosine();
        } { a: |g, a| -g / ((1 - a) * (1 + a)).sqrt() }
        /// The inverse tangent.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([0.0, 2.0]).atan().allclose(array([0.0, 1.10715])));
        /// ```
        Atan method atan(a) Float "atan($a)" {
            float vector a.atan();
            complex plain a.times_i().area_tangent().over_i();
        } { a: |g, a| g / (a.square() + 1) }
        /// The angle of the point with this `y` and the other `x`.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([1.0, -1.0]).atan2(-1.0).allclose(array([2.35619, -2.35619])));
        /// ```
        Atan2 method atan2(a, b) Float "atan2($a, $b)" { float vector a.atan2(b); } {
            a: |g, a, b| g * b / (a.square() + b.square()),
            b: |g, a, b| -g * a / (a.square() + b.square()),
        }
        /// The hyperbolic sine.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([0.0, 1.0]).sinh().allclose(array([0.0, 1.1752])));
        /// ```
        Sinh method sinh(a) Float "sinh($a)" { float vector a.sinh(); complex plain a.hyperbolic_sine(); } {
            a: |g, a| g * a.cosh(),
        }
        /// The hyperbolic cosine.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([0.0, 1.0]).cosh().allclose(array([1.0, 1.54308])));
        /// ```
        Cosh method cosh(a) Float "cosh($a)" { float vector a.cosh(); complex plain a.hyperbolic_cosine(); } {
            a: |g, a| g * a.sinh(),
        }
        /// The hyperbolic tangent.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([0.0, 1.0]).tanh().allclose(array([0.0, 0.761594])));
        /// ```
        Tanh method tanh(a) Float "tanh($a)" {
            float vector a.tanh();
            complex plain a.hyperbolic_tangent();
        } { a: |g, r| g * (1 - r) * (1 + r) }
        /// The inverse hyperbolic sine.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([0.0, 1.0]).asinh().allclose(array([0.0, 0.881374])));
        /// ```
        Asinh method asinh(a) Float "asinh($a)" {
            float vector Libm::<T>::asinh(a);
            complex plain a.times_i().arc_sine().over_i();
        } { a: |g, a| g / (a.square() + 1).sqrt() }
        /// The inverse hyperbolic cosine.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([1.0, 2.0]).acosh().allclose(array([0.0, 1.31696])));
        /// ```
        Acosh method acosh(a) Float "acosh($a)" {
            float vector if a < 1.0 { T::NAN } else { Libm::<T>::acosh(a) };
            complex plain a.area_cosine();
        } { a: |g, a| g / ((a - 1).sqrt() * (a + 1).sqrt()) }
        /// The inverse hyperbolic tangent.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([0.0, 0.5]).atanh().allclose(array([0.0, 0.549306])));
        /// ```
        Atanh method atanh(a) Float "atanh($a)" {
            float vector Libm::<T>::atanh(a);
            complex plain a.area_tangent();
        } { a: |g, a| g / ((1 - a) * (1 + a)) }
        /// The error function.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([0.0, 1.0]).erf().allclose(array([0.0, 0.842701])));
        /// ```
        Erf method erf(a) Float "erf($a)" { float vector Libm::<T>::erf(a); } {
            a: |g, a| g * (-a.square()).exp() * FRAC_2_SQRT_PI,
        }
        /// `1 - erf(x)`, accurate where that is small.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([0.0, 1.0]).erfc().allclose(array([1.0, 0.157299])));
        /// ```
        Erfc method erfc(a) Float "erfc($a)" { float plain Libm::<T>::erfc(a); } {
            a: |g, a| -g * (-a.square()).exp() * FRAC_2_SQRT_PI,
        }
        /// The inverse of [`erf`](Self::erf).
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([0.0, 0.842701]).erfinv().allclose(array([0.0, 1.0])));
        /// ```
        ErfInv method erfinv(a) Float "erfinv($a)" { float plain special::erfinv(a as _) as T; } {
            a: |g, r| g * r.square().exp() / FRAC_2_SQRT_PI,
        }
        /// The inverse of [`erfc`](Self::erfc).
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([1.0, 0.157299]).erfcinv().allclose(array([0.0, 1.0])));
        /// ```
        ErfcInv method erfcinv(a) Float "erfcinv($a)" {
            float plain special::erfcinv(a as _) as T;
        } { a: |g, r| -g * r.square().exp() / FRAC_2_SQRT_PI }
        /// The gamma function, which at a whole number `n` is `(n - 1)!`.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([5.0, 0.5]).gamma().allclose(array([24.0, 1.772454])));
        /// ```
        Gamma method gamma(a) Float "tgamma($a)" { float plain Libm::<T>::tgamma(a); } {
            a: |g, a, r| g * r * a.digamma(),
        }
        /// The logarithm of the gamma function's size, which does not overflow.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([1.0, 1000.0]).gammaln().allclose(array([0.0, 5905.220423])));
        /// ```
        GammaLn method gammaln(a) Float "lgamma($a)" { float plain Libm::<T>::lgamma(a); } {
            a: |g, a| g * a.digamma(),
        }
        /// The Bessel function of the first kind and order 0.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([0.0, 1.0]).j0().allclose(array([1.0, 0.765198])));
        /// ```
        J0 method j0(a) Float "j0($a)" { float plain Libm::<T>::j0(a); } { a: |g, a| -g * a.j1() }
        /// The Bessel function of the first kind and order 1.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([0.0, 1.0]).j1().allclose(array([0.0, 0.440051])));
        /// ```
        J1 method j1(a) Float "j1($a)" { float plain Libm::<T>::j1(a); } {
            a: |g, a, r| g * where_(a.eq(0), 0.5, a.j0() - r / where_(a.eq(0), 1, a)),
        }
        /// `sqrt(a² + b²)`, without overflow.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert!(array([3.0, 0.0]).hypot(4.0).allclose(array([5.0, 4.0])));
        /// ```
        Hypot method hypot(a, b) Float "hypot($a, $b)" { float vector a.hypot(b); } {
            a: |g, a, r| g * a / where_(r.eq(0), 1, r),
            b: |g, b, r| g * b / where_(r.eq(0), 1, r),
        }
        /// This array's magnitudes with the other's signs.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert_eq!(array([1.0, -2.0]).copysign(-1.0).to_vec::<f64>(), [-1.0, -2.0]);
        /// ```
        CopySign method copysign(a, b) Float "copysign($a, $b)" { float simd a.copysign(b); } {
            a: |g, a, b| where_(a.signbit().eq(b.signbit()), g, -g),
        }
        /// The next float in the direction of the other.
        ///
        /// ```
        /// # use cuprite::prelude::*;
        /// assert_eq!(array(1.0).nextafter(2.0).item::<f64>(), 1.0 + f64::EPSILON);
        /// ```
        NextAfter method nextafter(a, b) Float "nextafter($a, $b)" {
            float plain Libm::<T>::nextafter(a, b);
        } { a: |g| g.clone() }
    } };
}
pub(crate) use operations;
