// Describes parameter types at compile time, so that `launch` can check its arguments.
// `custom/signature.rs` reads these codes.
namespace cuprite_signature {
template <class T> struct Code { static constexpr int value = 255; };
template <class T> struct Code<const T> { static constexpr int value = Code<T>::value; };
template <class T> struct Code<volatile T> : Code<T> {};
template <class T> struct Code<const volatile T> : Code<T> {};
template <class T> struct Code<T*> { static constexpr int value = 256 + (Code<T>::value < 256 ? Code<T>::value : 255); };
#define CUPRITE_CODE(T, N) template <> struct Code<T> { static constexpr int value = N; };
CUPRITE_CODE(bool, 0) CUPRITE_CODE(unsigned char, 1) CUPRITE_CODE(int, 2) CUPRITE_CODE(unsigned, 3)
CUPRITE_CODE(long, 4) CUPRITE_CODE(long long, 4) CUPRITE_CODE(unsigned long, 5) CUPRITE_CODE(unsigned long long, 5)
CUPRITE_CODE(float, 6) CUPRITE_CODE(double, 7) CUPRITE_CODE(float2, 8) CUPRITE_CODE(double2, 9)
CUPRITE_CODE(char, 10) CUPRITE_CODE(signed char, 10) CUPRITE_CODE(short, 11) CUPRITE_CODE(unsigned short, 12)
CUPRITE_CODE(uchar2, 17) CUPRITE_CODE(uchar3, 17) CUPRITE_CODE(uchar4, 17) CUPRITE_CODE(int2, 18) CUPRITE_CODE(int3, 18)
CUPRITE_CODE(int4, 18) CUPRITE_CODE(float3, 22) CUPRITE_CODE(float4, 22)

template <class T> struct Element : Code<T> {};
template <class T, decltype(sizeof(0)) N> struct Element<T[N]> : Element<T> {};

// A kernel's number of parameters and their codes, or a constant's size in bytes and its element's code.
struct Signature { int count, codes[63]; };
template <class F> struct Of;
template <class... A> struct Of<void (*)(A...)> { static constexpr Signature value = {sizeof...(A), {Code<A>::value...}}; };
}
