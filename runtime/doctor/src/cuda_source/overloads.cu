// Overloads that CUDA lacks and that release cffd938 accepted on the CPU. They are added only to a
// source that fails without them, and each use is warned of.
namespace cuprite_overloads {
template <class T> struct Same { typedef T Type; };
template <int Bytes> struct Word;
template <> struct Word<2> { typedef unsigned short Type; };
template <> struct Word<4> { typedef unsigned Type; };
template <> struct Word<8> { typedef unsigned long long Type; };

template <class T, class F> __device__ T update(T* at, F change) {
    typedef typename Word<sizeof(T)>::Type Bits;
    union { Bits bits; T value; } old, changed;
    Bits seen = atomicCAS((Bits*)at, Bits(0), Bits(0));
    do {
        old.bits = seen;
        changed.value = change(old.value);
        seen = atomicCAS((Bits*)at, old.bits, changed.bits);
    } while (seen != old.bits);
    return old.value;
}
}

#define CUPRITE_NO_ATOMIC [[deprecated("CUDA has no such atomic for this type, so a loop of atomicCAS stands in")]]
#define CUPRITE_ATOMIC(name, result)                                                                          \
    template <class T> CUPRITE_NO_ATOMIC __device__ T name(T* at, typename cuprite_overloads::Same<T>::Type value) { \
        return cuprite_overloads::update(at, [=](T old) -> T { return result; });                             \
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
template <class T> CUPRITE_NO_ATOMIC __device__ T atomicCAS(
    T* at, typename cuprite_overloads::Same<T>::Type expected, typename cuprite_overloads::Same<T>::Type value) {
    return cuprite_overloads::update(at, [=](T old) -> T { return old == expected ? value : old; });
}

#define CUPRITE_MIXED [[deprecated("CUDA needs both arguments to have one type; cast one of them")]]
template <class A, class B> CUPRITE_MIXED __device__ auto min(A a, B b) -> decltype(a + b) { return b < a || a != a ? b : a; }
template <class A, class B> CUPRITE_MIXED __device__ auto max(A a, B b) -> decltype(a + b) { return b > a || a != a ? b : a; }
