//! The one table of elementwise operations. It drives both back ends and `Array`'s methods.
//!
//! A row has: the `Op`; `method` if `Array` gets a method of that name, or `inner`; the name and
//! operands; the type [`Rule`](super::op::Rule); the CUDA text, whose helpers are in `cuda/ops.cu`;
//! and, for each kind of dtype that it works in, the CPU loop and its expression. `simd` loops are
//! built for several instruction sets, `plain` loops call a library, and `vector` names a loop
//! in `cpu/loops.rs`. `T` is the operands' type.

macro_rules! operations {
    ($consumer:ident) => { $consumer! {
        Add inner add(a, b) Same "$a + $b" { bool simd a | b; int simd a.wrapping_add(b); inexact simd a + b; }
        Subtract inner subtract(a, b) Same "$a - $b" { int simd a.wrapping_sub(b); inexact simd a - b; }
        Multiply inner multiply(a, b) Same "$a * $b" { bool simd a & b; int simd a.wrapping_mul(b); inexact simd a * b; }
        Divide inner divide(a, b) Quotient "$a / $b" { float simd a / b; complex plain a.quotient(b); }
        Remainder inner remainder(a, b) Number "floor_remainder($a, $b)" { int plain a.floor_div_rem(b).1; float plain a.floor_div_rem(b).1; }
        Negative inner negative(a) Same "-$a" { int simd a.wrapping_neg(); inexact simd -a; }
        And inner bitwise_and(a, b) Same "$a & $b" { exact simd a & b; }
        Or inner bitwise_or(a, b) Same "$a | $b" { exact simd a | b; }
        Xor inner bitwise_xor(a, b) Same "$a ^ $b" { exact simd a ^ b; }
        Invert inner invert(a) Same "invert($a)" { exact simd !a; }
        LeftShift inner left_shift(a, b) Number "shift_left($a, $b)" { int simd a.unbounded_shl((b as u64).min(64) as u32); }
        RightShift inner right_shift(a, b) Number "shift_right($a, $b)" { int simd a.unbounded_shr((b as u64).min(64) as u32); }
        Power inner pow(a, b) Number "power($a, $b)" { int plain a.power(b); float plain a.powf(b); complex plain a.power(b); }
        Where inner where_(c, a, b) Select "$a ? $b : $c" { any simd if c { a } else { b }; }
        Pair inner complex(a, b) Pair "make_complex($a, $b)" { float plain Complex::new(a, b); }
        Normal inner normal(a, b) Float "standard_normal($a, $b)" { float simd a.standard_normal(b); }

        /// The quotient rounded down, as Python's `//`. An integer divided by zero gives 0.
        FloorDivide method floor_divide(a, b) Number "floor_divide($a, $b)" { int plain a.floor_div_rem(b).0; float plain a.floor_div_rem(b).0; }
        /// The larger of each pair. NaN wins.
        Maximum method maximum(a, b) Same "larger($a, $b)" { exact simd a.max(b); float simd if a > b || a.is_nan() { a } else { b }; }
        /// The smaller of each pair. NaN wins.
        Minimum method minimum(a, b) Same "smaller($a, $b)" { exact simd a.min(b); float simd if a < b || a.is_nan() { a } else { b }; }
        /// Where the elements are equal.
        Equal method eq(a, b) Test "$a == $b" { any simd a == b; }
        /// Where the elements differ.
        NotEqual method ne(a, b) Test "$a != $b" { any simd a != b; }
        /// Where this array is less.
        Less method lt(a, b) Test "$a < $b" { real simd a.lt(&b); }
        /// Where this array is less or equal.
        LessEqual method le(a, b) Test "$a <= $b" { real simd a.le(&b); }
        /// Where this array is greater.
        Greater method gt(a, b) Test "$a > $b" { real simd a.gt(&b); }
        /// Where this array is greater or equal.
        GreaterEqual method ge(a, b) Test "$a >= $b" { real simd a.ge(&b); }
        /// Where both are non-zero.
        LogicalAnd method logical_and(a, b) Logical "$a && $b" { bool simd a & b; }
        /// Where either is non-zero.
        LogicalOr method logical_or(a, b) Logical "$a || $b" { bool simd a | b; }
        /// Where exactly one is non-zero.
        LogicalXor method logical_xor(a, b) Logical "$a != $b" { bool simd a ^ b; }
        /// Where the elements are zero.
        LogicalNot method logical_not(a) Logical "!$a" { bool simd !a; }
        /// Where the elements are NaN.
        IsNan method isnan(a) Test "$a != $a" { exact plain { let _ = a; false }; inexact simd a.is_nan(); }
        /// Where the elements are infinite.
        IsInf method isinf(a) Test "is_infinite($a)" { exact plain { let _ = a; false }; float simd a.is_infinite(); complex plain a.re.is_infinite() || a.im.is_infinite(); }
        /// Where the elements are neither infinite nor NaN.
        IsFinite method isfinite(a) Test "$a == $a && !is_infinite($a)" { exact plain { let _ = a; true }; inexact simd a.is_finite(); }
        /// Where the sign bit is set, as it is in -0.0.
        SignBit method signbit(a) Test "sign_bit($a)" { exact plain a.lt(&T::default()); float simd a.is_sign_negative(); }

        /// The absolute value, or a complex number's modulus.
        Abs method abs(a) Part "magnitude($a)" { bool plain a; int simd a.max(if a < T::default() { a.wrapping_neg() } else { a }); float simd a.abs(); complex plain a.norm(); }
        /// -1, 0 or 1 by sign, or a complex number divided by its modulus.
        Sign method sign(a) Same "sign($a)" {
            int simd T::from(a > T::default()).wrapping_sub(T::from(a < T::default()));
            float simd if a == 0.0 { 0.0 } else { a.signum() };
            complex plain if a == T::default() { a } else { a / a.norm() };
        }
        /// The real part.
        Real method real(a) Part "real_part($a)" { real plain a; complex simd a.re; }
        /// The imaginary part.
        Imag method imag(a) Part "imaginary_part($a)" { real plain { let _ = a; T::default() }; complex simd a.im; }
        /// The complex conjugate.
        Conj method conj(a) Number "conjugate($a)" { real plain a; complex simd a.conj(); }
        /// Each element times itself.
        Square method square(a) Number "$a * $a" { int simd a.wrapping_mul(a); inexact simd a * a; }
        /// One divided by each element. Integers give `F64`.
        Reciprocal method reciprocal(a) Quotient "decltype($a)(1) / $a" { float simd 1.0 / a; complex plain T::ONE.quotient(a); }
        /// The square root.
        Sqrt method sqrt(a) Float "sqrt($a)" { float simd a.sqrt(); complex plain a.root(); }
        /// The cube root.
        Cbrt method cbrt(a) Float "cbrt($a)" { float plain a.cbrt(); }
        /// Rounds down.
        Floor method floor(a) Same "round_down($a)" { exact plain a; float simd a.floor(); }
        /// Rounds up.
        Ceil method ceil(a) Same "round_up($a)" { exact plain a; float simd a.ceil(); }
        /// Rounds towards zero.
        Trunc method trunc(a) Same "round_to_zero($a)" { exact plain a; float simd a.trunc(); }
        /// Rounds to the nearest whole number, and halves to the even one.
        Round method round(a) Same "round_to_even($a)" { exact plain a; float simd a.round_ties_even(); complex plain T::new(a.re.round_ties_even(), a.im.round_ties_even()); }

        /// e to the power of each element.
        Exp method exp(a) Float "exp($a)" { float vector exp::<T>; complex plain a.exp(); }
        /// 2 to the power of each element.
        Exp2 method exp2(a) Float "exp2($a)" { inexact plain a.exp2(); }
        /// `exp(x) - 1`, accurate near zero.
        Expm1 method expm1(a) Float "expm1($a)" { inexact plain a.exp_m1(); }
        /// The natural logarithm.
        Log method log(a) Float "log($a)" { float vector log::<T>; complex plain a.ln(); }
        /// The logarithm to base 2.
        Log2 method log2(a) Float "log2($a)" { inexact plain a.log2(); }
        /// The logarithm to base 10.
        Log10 method log10(a) Float "log10($a)" { inexact plain a.log10(); }
        /// `log(1 + x)`, accurate near zero.
        Log1p method log1p(a) Float "log1p($a)" { float plain a.ln_1p(); complex plain (a + 1.0).ln(); }
        /// `log(exp(a) + exp(b))`, without overflow.
        LogAddExp method logaddexp(a, b) Float "log_add_exp($a, $b)" { float plain a.log_add_exp(b); }
        /// The sine, of radians.
        Sin method sin(a) Float "sin($a)" { float vector sin::<T>; complex plain a.sin(); }
        /// The cosine, of radians.
        Cos method cos(a) Float "cos($a)" { float vector cos::<T>; complex plain a.cos(); }
        /// The tangent, of radians.
        Tan method tan(a) Float "tan($a)" { float plain a.tan(); complex plain a.times_i().hyperbolic_tangent().over_i(); }
        /// The inverse sine.
        Asin method asin(a) Float "asin($a)" { float plain a.asin(); complex plain a.arc_sine(); }
        /// The inverse cosine.
        Acos method acos(a) Float "acos($a)" { float plain a.acos(); complex plain a.arc_cosine(); }
        /// The inverse tangent.
        Atan method atan(a) Float "atan($a)" { float plain a.atan(); complex plain a.times_i().area_tangent().over_i(); }
        /// The angle of the point with this `y` and the other `x`.
        Atan2 method atan2(a, b) Float "atan2($a, $b)" { float plain a.atan2(b); }
        /// The hyperbolic sine.
        Sinh method sinh(a) Float "sinh($a)" { inexact plain a.sinh(); }
        /// The hyperbolic cosine.
        Cosh method cosh(a) Float "cosh($a)" { inexact plain a.cosh(); }
        /// The hyperbolic tangent.
        Tanh method tanh(a) Float "tanh($a)" { float plain a.tanh(); complex plain a.hyperbolic_tangent(); }
        /// The inverse hyperbolic sine.
        Asinh method asinh(a) Float "asinh($a)" { float plain Libm::<T>::asinh(a); complex plain a.times_i().arc_sine().over_i(); }
        /// The inverse hyperbolic cosine.
        Acosh method acosh(a) Float "acosh($a)" { float plain if a < 1.0 { T::NAN } else { Libm::<T>::acosh(a) }; complex plain a.area_cosine(); }
        /// The inverse hyperbolic tangent.
        Atanh method atanh(a) Float "atanh($a)" { float plain Libm::<T>::atanh(a); complex plain a.area_tangent(); }
        /// The error function.
        Erf method erf(a) Float "erf($a)" { float plain Libm::<T>::erf(a); }
        /// `sqrt(a² + b²)`, without overflow.
        Hypot method hypot(a, b) Float "hypot($a, $b)" { float plain a.hypot(b); }
        /// This array's magnitudes with the other's signs.
        CopySign method copysign(a, b) Float "copysign($a, $b)" { float simd a.copysign(b); }
        /// The next float in the direction of the other.
        NextAfter method nextafter(a, b) Float "nextafter($a, $b)" { float plain Libm::<T>::nextafter(a, b); }
    } };
}
pub(crate) use operations;
