// Complex numbers. `cpu/complex.rs` has the same formulas.

template <class T> struct alignas(2 * sizeof(T)) Complex {
    T re, im;
    Complex() = default;
    FN Complex(T re, T im = 0) : re(re), im(im) {}
};
typedef Complex<float> c64;
typedef Complex<double> c128;
#define CFN template <class T> FN
#define Z Complex<T>

template <class T> struct Convert<Z> {
    template <class From> static FN Z from(From v) { return Z(T(v)); }
    template <class From> static FN Z from(Complex<From> v) { return Z(T(v.re), T(v.im)); }
};
template <class To> struct FromComplex {
    CFN static To from(Z v) { return Convert<To>::from(v.re); }
};
template <> struct FromComplex<bool> {
    CFN static bool from(Z v) { return v.re != 0 || v.im != 0; }
};
template <class T> struct FromComplex<Z> : Convert<Z> {};
template <class To, class T> FN To convert(Z v) { return FromComplex<To>::from(v); }

CFN Z make_complex(T re, T im) { return Z(re, im); }
CFN T real_part(Z a) { return a.re; }
CFN T imaginary_part(Z a) { return a.im; }
CFN Z conjugate(Z a) { return Z(a.re, -a.im); }
CFN T magnitude(Z a) { return hypot(a.re, a.im); }
CFN bool is_infinite(Z a) { return is_infinite(a.re) || is_infinite(a.im); }
CFN Z round_to_even(Z a) { return Z(rint(a.re), rint(a.im)); }
CFN Z times_i(Z a) { return Z(-a.im, a.re); }
CFN Z over_i(Z a) { return Z(a.im, -a.re); }
CFN Z scaled(Z a, T factor) { return Z(a.re * factor, a.im * factor); }
CFN bool operator==(Z a, Z b) { return a.re == b.re && a.im == b.im; }
CFN bool operator!=(Z a, Z b) { return !(a == b); }
CFN Z operator-(Z a) { return Z(-a.re, -a.im); }
CFN Z operator+(Z a, Z b) { return Z(a.re + b.re, a.im + b.im); }
CFN Z operator-(Z a, Z b) { return Z(a.re - b.re, a.im - b.im); }
CFN Z operator*(Z a, Z b) { return Z(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re); }
CFN Z operator/(Z a, Z b) {
    if (b == Z(0)) return Z(a.re / fabs(b.re), a.im / fabs(b.re));
    if (fabs(b.re) < fabs(b.im)) a = over_i(a), b = over_i(b);
    const T ratio = b.im / b.re, scale = b.re + b.im * ratio;
    return Z((a.re + a.im * ratio) / scale, (a.im - a.re * ratio) / scale);
}
CFN Z sign(Z a) { return a == Z(0) ? a : Z(a.re / magnitude(a), a.im / magnitude(a)); }

CFN Z sqrt(Z a) {
    const T large = sqrt(T(0.5) * fabs(a.re) + T(0.5) * magnitude(a));
    const T small = large == 0 ? T(0) : fabs(a.im) / (2 * large);
    return a.re >= 0 ? Z(large, copysign(small, a.im)) : Z(small, copysign(large, a.im));
}
CFN Z exp(Z a) { return a.im == 0 ? Z(exp(a.re), a.im) : scaled(Z(cos(a.im), sin(a.im)), exp(a.re)); }
CFN Z exp2(Z a) { return exp(scaled(a, T(0.6931471805599453))); }
// Zero stays zero, even times a size that has overflowed.
template <class T> FN T keeping_zero(T size, T part) { return part == 0 && is_infinite(size) ? copysign(T(1), size) * part : size * part; }
CFN Z expm1(Z a) {
    const T half = sin(T(0.5) * a.im);
    return Z(expm1(a.re) * cos(a.im) - 2 * half * half, keeping_zero(exp(a.re), sin(a.im)));
}
CFN Z log(Z a) { return Z(log(magnitude(a)), atan2(a.im, a.re)); }
CFN Z log2(Z a) { return scaled(log(a), T(1.4426950408889634)); }
CFN Z log10(Z a) { return scaled(log(a), T(0.4342944819032518)); }
CFN Z log1p(Z a) { return log(Z(a.re + 1, a.im)); }
CFN Z power(Z a, Z b) { return b == Z(0) ? Z(1) : a == Z(0) && b.re > 0 ? a : exp(b * log(a)); }

CFN Z sinh(Z a) { return Z(sinh(a.re) * cos(a.im), keeping_zero(cosh(a.re), sin(a.im))); }
CFN Z cosh(Z a) { return Z(cosh(a.re) * cos(a.im), keeping_zero(sinh(a.re), sin(a.im))); }
CFN Z tanh(Z a) { return Z(tanh(a.re), tan(a.im)) / Z(1, tanh(a.re) * tan(a.im)); }
CFN Z sin(Z a) { return over_i(sinh(times_i(a))); }
CFN Z cos(Z a) { return cosh(times_i(a)); }
CFN Z tan(Z a) { return over_i(tanh(times_i(a))); }
CFN Z asin(Z a) {
    const Z p = sqrt(Z(1 - a.re, -a.im)), q = sqrt(Z(1 + a.re, a.im));
    return Z(atan2(a.re, (p * q).re), asinh((conjugate(p) * q).im));
}
CFN Z acos(Z a) {
    const Z p = sqrt(Z(1 - a.re, -a.im)), q = sqrt(Z(1 + a.re, a.im));
    return Z(2 * atan2(p.re, q.re), asinh((conjugate(q) * p).im));
}
CFN Z asinh(Z a) { return over_i(asin(times_i(a))); }
CFN Z acosh(Z a) { return Z(fabs(acos(a).im), copysign(acos(a).re, a.im)); }
CFN Z atanh(Z a) { return scaled(log(Z(1 + a.re, a.im)) - log(Z(1 - a.re, -a.im)), T(0.5)); }
CFN Z atan(Z a) { return over_i(atanh(times_i(a))); }
#undef Z
#undef CFN
