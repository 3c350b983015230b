// CUDA's language on the CPU: its qualifiers, thread indices, barriers, atomics and intrinsics.

#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(n) __attribute__((aligned(n)))
// One host thread runs one block at a time.
#define __shared__ thread_local
#define __CUDA_ARCH__ 750

#define CUPRITE_VECTORS(name, T)                                                            \
    struct name##2 { T x, y; };                                                             \
    struct name##3 { T x, y, z; };                                                          \
    struct name##4 { T x, y, z, w; };                                                       \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }                              \
    inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                      \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
CUPRITE_VECTORS(float, float)
CUPRITE_VECTORS(double, double)
CUPRITE_VECTORS(int, int)
CUPRITE_VECTORS(uint, unsigned)
CUPRITE_VECTORS(uchar, unsigned char)
struct dim3 { unsigned x = 1, y = 1, z = 1; };

static thread_local uint3 threadIdx, blockIdx, blockDim, gridDim;
constexpr int warpSize = 32;
alignas(64) static thread_local char cuprite_dynamic_shared[CUPRITE_SHARED_LIMIT];

namespace cuprite_emulator {
// Returns how many threads of the block passed a true `vote`.
static int barrier(int line, bool vote);
[[noreturn]] static void fail_assertion(int line);

template <class To, class From> To bits(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

template <class T, class F> T update(T* at, F change) {
    T old = *at, changed;
    do changed = change(old);
    while (!__atomic_compare_exchange(at, &old, &changed, true, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
    return old;
}

template <class T> struct Same { typedef T Type; };
}

#define __syncthreads() (void)cuprite_emulator::barrier(__LINE__, false)
#define __syncthreads_count(vote) cuprite_emulator::barrier(__LINE__, vote)
#define __syncthreads_or(vote) (cuprite_emulator::barrier(__LINE__, vote) != 0)
#define __syncthreads_and(vote) (cuprite_emulator::barrier(__LINE__, !(vote)) == 0)
#undef assert
#define assert(condition) ((condition) ? (void)0 : cuprite_emulator::fail_assertion(__LINE__))
inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_block() {}

#define CUPRITE_ATOMIC(name, result)                                                        \
    template <class T> T name(T* at, typename cuprite_emulator::Same<T>::Type value) {      \
        return cuprite_emulator::update(at, [=](T old) -> T { return result; });            \
    }
CUPRITE_ATOMIC(atomicAdd, old + value)
CUPRITE_ATOMIC(atomicSub, old - value)
CUPRITE_ATOMIC(atomicExch, value)
CUPRITE_ATOMIC(atomicMin, value < old ? value : old)
CUPRITE_ATOMIC(atomicMax, value > old ? value : old)
CUPRITE_ATOMIC(atomicAnd, old & value)
CUPRITE_ATOMIC(atomicOr, old | value)
CUPRITE_ATOMIC(atomicXor, old ^ value)
CUPRITE_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
CUPRITE_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
template <class T> T atomicCAS(T* at, typename cuprite_emulator::Same<T>::Type expected, typename cuprite_emulator::Same<T>::Type value) {
    return cuprite_emulator::update(at, [=](T old) -> T { return old == expected ? value : old; });
}

template <class A, class B> auto min(A a, B b) -> decltype(a + b) { return b < a || a != a ? b : a; }
template <class A, class B> auto max(A a, B b) -> decltype(a + b) { return b > a || a != a ? b : a; }
template <class T> T __ldg(const T* at) { return *at; }
inline float __int_as_float(int x) { return cuprite_emulator::bits<float>(x); }
inline float __uint_as_float(unsigned x) { return cuprite_emulator::bits<float>(x); }
inline int __float_as_int(float x) { return cuprite_emulator::bits<int>(x); }
inline unsigned __float_as_uint(float x) { return cuprite_emulator::bits<unsigned>(x); }
inline double __longlong_as_double(long long x) { return cuprite_emulator::bits<double>(x); }
inline long long __double_as_longlong(double x) { return cuprite_emulator::bits<long long>(x); }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline float __saturatef(float x) { return x > 1 ? 1 : x > 0 ? x : 0; }
#define rsqrtf(x) (1.0f / sqrtf(x))
#define rsqrt(x) (1 / sqrt(x))
#define __fdividef(a, b) (float(a) / float(b))
#define __expf expf
#define __logf logf
#define __sinf sinf
#define __cosf cosf
#define __powf powf
