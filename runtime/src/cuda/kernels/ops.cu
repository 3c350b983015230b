// Types, and the functions that the operation table names. `cpu/number.rs` is their twin.

typedef unsigned char u8;
typedef unsigned int u32;
typedef long long i64;
typedef unsigned long long u64;
#define FN __device__ __forceinline__

template <class T> struct Limits {
    static constexpr bool whole = T(1.5) == T(1), is_signed = T(-1) < T(0);
    static FN T high() {
        if constexpr (whole) return T(~0ull >> (64 - 8 * sizeof(T) + is_signed));
        else return T(__int_as_float(0x7f800000));
    }
    static FN T low() { return !is_signed ? T(0) : whole ? T(-high() - 1) : T(-high()); }
};

// A float that an integer type cannot hold gives the nearest value, and NaN gives zero.
template <class To> struct Convert {
    template <class From> static FN To from(From v) {
        if constexpr (Limits<To>::whole && !Limits<From>::whole) {
            const To low = Limits<To>::low(), high = Limits<To>::high();
            return v != v ? To(0) : v <= From(low) ? low : v >= From(high) ? high : To(v);
        } else {
            return To(v);
        }
    }
};
template <> struct Convert<bool> {
    template <class From> static FN bool from(From v) { return v != From(0); }
};
template <class To, class From> FN To convert(From v) { return Convert<To>::from(v); }

template <class T> FN T larger(T a, T b) { return a > b || a != a ? a : b; }
template <class T> FN T smaller(T a, T b) { return a < b || a != a ? a : b; }
template <class T> FN T invert(T a) { return ~a; }
FN bool invert(bool a) { return !a; }
template <class T> FN T shift_left(T a, T b) { return u64(b) < 8 * sizeof(T) ? T(u64(a) << b) : T(0); }
template <class T> FN T shift_right(T a, T b) { return u64(b) < 8 * sizeof(T) ? T(a >> b) : T(a < T(0) ? -1 : 0); }
template <class T> FN T multiply_high(T a, T b) { return T(__umul64hi(u64(a), u64(b))); }
template <class T> FN T sign(T a) { return a != a ? a : T((a > T(0)) - (a < T(0))); }
template <class T> FN T real_part(T a) { return a; }
template <class T> FN T imaginary_part(T) { return T(0); }
template <class T> FN T conjugate(T a) { return a; }
template <class T> FN T log_add_exp(T a, T b) { return a == b ? a + T(0.6931471805599453) : fmax(a, b) + log1p(exp(-fabs(a - b))); }

#define BY_KIND(RESULT, NAME, WHOLE, FLOAT)                     \
    template <class T> FN RESULT NAME(T a) {                    \
        if constexpr (Limits<T>::whole) return WHOLE;           \
        else return FLOAT;                                      \
    }
BY_KIND(T, magnitude, a < T(0) ? T(0 - u64(a)) : a, fabs(a))
BY_KIND(T, round_down, a, floor(a))
BY_KIND(T, round_up, a, ceil(a))
BY_KIND(T, round_to_zero, a, trunc(a))
BY_KIND(T, round_to_even, a, rint(a))
BY_KIND(bool, is_infinite, false, fabs(a) == Limits<T>::high())
BY_KIND(bool, sign_bit, a < T(0), signbit(a))

template <class T> struct DivMod { T quotient, remainder; };
template <class T> FN DivMod<T> floor_div_mod(T a, T b) {
    if constexpr (Limits<T>::whole) {
        if (b == T(0)) return {T(0), T(0)};
        if (b < T(0) && b == T(-1)) return {T(0 - u64(a)), T(0)};
        const T q = a / b, r = a % b;
        if (r != T(0) && (r < T(0)) != (b < T(0))) return {T(q - 1), T(r + b)};
        return {q, r};
    } else {
        T r = fmod(a, b);
        if (b == 0) return {a / b, r};
        T q = (a - r) / b;
        if (r == 0) r = copysign(T(0), b);
        else if ((r < 0) != (b < 0)) q -= 1, r += b;
        return {q == 0 ? copysign(T(0), a / b) : rint(q), r};
    }
}
template <class T> FN T floor_divide(T a, T b) { return floor_div_mod(a, b).quotient; }
template <class T> FN T floor_remainder(T a, T b) { return floor_div_mod(a, b).remainder; }

template <class T> FN T power(T a, T b) {
    if constexpr (Limits<T>::whole) {
        if (b < T(0) && a != T(1) && a != T(-1)) return T(0);
        u64 result = 1, base = a;
        for (u64 bits = b; bits; bits >>= 1, base *= base)
            if (bits & 1) result *= base;
        return T(result);
    } else {
        return pow(a, b);
    }
}

// Sums and products in which signed integers wrap.
template <class T> FN T plus(T a, T b) { return a + b; }
FN int plus(int a, int b) { return u32(a) + u32(b); }
FN i64 plus(i64 a, i64 b) { return u64(a) + u64(b); }
template <class T> FN T times(T a, T b) { return a * b; }
FN int times(int a, int b) { return u32(a) * u32(b); }
FN i64 times(i64 a, i64 b) { return u64(a) * u64(b); }

// Keys that compare as NumPy sorts: -0.0 equals 0.0, and NaN comes last.
template <class T> FN auto sort_key(T a) {
    if constexpr (sizeof(T) == 8) return u64(a) - u64(Limits<T>::low());
    else return u32(a) - u32(Limits<T>::low());
}
FN u32 sort_key(float a) {
    const int bits = __float_as_int(a + 0.0f);
    return a != a ? ~0u : bits ^ (bits >> 31 | 1u << 31);
}
FN u64 sort_key(double a) {
    const i64 bits = __double_as_longlong(a + 0.0);
    return a != a ? ~0ull : bits ^ (bits >> 63 | 1ull << 63);
}

// Several elements that move as one load or store.
template <class T, int N> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Vector { T lane[N]; };
