// Describes parameter types at compile time, so that `launch` can check its arguments.
// `custom/signature.rs` gives each known type its code by CUPRITE_CODE, and reads the result.
namespace cuprite_signature {
constexpr int pointer = 256, unknown = pointer - 1;
template <class T> struct Code { static constexpr int value = unknown; };
template <class T> struct Code<const T> { static constexpr int value = Code<T>::value; };
template <class T> struct Code<volatile T> : Code<T> {};
template <class T> struct Code<const volatile T> : Code<T> {};
template <class T> struct Code<T*> { static constexpr int value = pointer + (Code<T>::value < pointer ? Code<T>::value : unknown); };

template <class T> struct Element : Code<T> {};
template <class T, decltype(sizeof(0)) N> struct Element<T[N]> : Element<T> {};

// A kernel's number of parameters and their codes, or a constant's size in bytes and its element's code.
struct Signature { int count, codes[63]; };
template <class F> struct Of;
template <class... A> struct Of<void (*)(A...)> { static constexpr Signature value = {sizeof...(A), {Code<A>::value...}}; };
}
#define CUPRITE_CODE(T, N) namespace cuprite_signature { template <> struct Code<T> { static constexpr int value = N; }; }
