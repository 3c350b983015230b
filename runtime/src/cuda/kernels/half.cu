// The 16-bit floats, which are only stored and converted.

struct f16 { unsigned short bits; };
struct bf16 { unsigned short bits; };

template <> FN float convert<float, f16>(f16 v) {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(v.bits));
    return wide;
}
template <> FN f16 convert<f16, float>(float v) {
    f16 narrow;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(v));
    return narrow;
}

template <> FN float convert<float, bf16>(bf16 v) { return __uint_as_float(u32(v.bits) << 16); }
template <> FN bf16 convert<bf16, float>(float v) {
    bf16 narrow;
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(v));
#else
    const u32 bits = __float_as_uint(v);
    narrow.bits = v != v ? 0x7fff : bits + 0x7fff + (bits >> 16 & 1) >> 16;
#endif
    return narrow;
}

// The twin of the function of this name in `core/scalar.rs`.
FN float rounded_to_odd(double v) {
    const float towards_zero = __double2float_rz(v);
    return __uint_as_float(__float_as_uint(towards_zero) | (towards_zero != v));
}
template <> FN f16 convert<f16, double>(double v) { return convert<f16>(rounded_to_odd(v)); }
template <> FN bf16 convert<bf16, double>(double v) { return convert<bf16>(rounded_to_odd(v)); }
