// Philox 4x32-10 and normal values, bit for bit as `cpu/philox.rs` and `cpu/vector_math` give them.

FN Vector<u32, 4> philox(u64 seed, u64 stream, u64 counter) {
    u32 a = counter, b = counter >> 32, c = stream, d = stream >> 32;
#pragma unroll
    for (u32 round = 0; round < 10; round++) {
        const u64 p = u64(a) * 0xD2511F53u, q = u64(c) * 0xCD9E8D57u;
        a = u32(q >> 32) ^ b ^ (u32(seed) + round * 0x9E3779B9u);
        c = u32(p >> 32) ^ d ^ (u32(seed >> 32) + round * 0xBB67AE85u);
        b = u32(q), d = u32(p);
    }
    return {{a, b, c, d}};
}

template <class T> FN T pick(const Vector<u32, 4>& bits, int i) {
    const u32 low = i & 2 ? bits.lane[2] : bits.lane[0], high = i & 2 ? bits.lane[3] : bits.lane[1];
    return sizeof(T) == 8 ? T(u64(high) << 32 | low) : T(i & 1 ? high : low);
}

template <class T, AccessPattern PATTERN> FN Lanes<T> random_bits(const Access& access, const Place& at, u64 seed, u64 stream) {
    constexpr int WORDS_EACH = sizeof(T) / 4;
    const Lanes<u64> place = positions<u64, PATTERN>(access, at);
    Lanes<T> values;
    Vector<u32, 4> bits;
    EACH_LANE {
        // Aligned lanes share a counter, and know at compile time which of its words they take.
        const bool shares = PATTERN == Aligned && LANES * WORDS_EACH % 4 == 0;
        const int i = (shares ? lane : int(place.lane[lane] & 3)) * WORDS_EACH & 3;
        if (!shares || i == 0) bits = philox(seed, stream, place.lane[lane] * WORDS_EACH / 4);
        values.lane[lane] = pick<T>(bits, i);
    }
    return values;
}

template <class T> FN T standard_normal(T u, T v) {
    constexpr int LOG_TERMS = sizeof(T) == 4 ? 5 : 11, SINE_TERMS = sizeof(T) == 4 ? 7 : 11;
    int exponent;
    T m = frexp(1 - u, &exponent);
    if (m < T(0.70710678118654752)) m *= 2, exponent--;
    const T f = m - 1, s = f / (2 + f), angle = (v - T(0.5)) * T(3.141592653589793);
    T series = T(2.0 / (2 * LOG_TERMS - 1));
#pragma unroll
    for (int k = LOG_TERMS - 2; k >= 0; k--) series = fma(series, s * s, T(2.0 / (2 * k + 1)));
    double factorials[SINE_TERMS] = {1};
#pragma unroll
    for (int k = 1; k < SINE_TERMS; k++) factorials[k] = factorials[k - 1] * (2 * k) * (2 * k + 1);
    T sine = T(1 / factorials[SINE_TERMS - 1]);
#pragma unroll
    for (int k = SINE_TERMS - 2; k >= 0; k--) sine = fma(sine, -(angle * angle), T(1 / factorials[k]));
    return sqrt(-2 * fma(T(exponent), T(0.6931471805599453), s * series)) * (angle * sine);
}
