// The parts of `std` that device code uses most. `prelude.rs` takes the rest from libcu++.
namespace std {
using ::size_t, ::ptrdiff_t, ::memcpy, ::memset, ::printf;
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;
typedef unsigned long long uintptr_t;
using ::abs, ::fabs, ::fmin, ::fmax, ::fmod, ::fma, ::floor, ::ceil, ::round, ::trunc, ::copysign;
using ::sqrt, ::cbrt, ::hypot, ::pow, ::exp, ::exp2, ::expm1, ::log, ::log2, ::log10, ::log1p;
using ::sin, ::cos, ::tan, ::asin, ::acos, ::atan, ::atan2, ::sinh, ::cosh, ::tanh;
using ::fabsf, ::fminf, ::fmaxf, ::floorf, ::ceilf, ::sqrtf, ::powf, ::expf, ::logf, ::sinf, ::cosf, ::tanhf;
using ::erf, ::erfc, ::lgamma, ::tgamma, ::isnan, ::isinf, ::isfinite, ::signbit;
template <class T> __device__ constexpr const T& min(const T& a, const T& b) { return b < a ? b : a; }
template <class T> __device__ constexpr const T& max(const T& a, const T& b) { return a < b ? b : a; }
template <class T> __device__ constexpr const T& clamp(const T& x, const T& low, const T& high) {
    return x < low ? low : high < x ? high : x;
}
template <class T> __device__ void swap(T& a, T& b) { T first = a; a = b; b = first; }
}
