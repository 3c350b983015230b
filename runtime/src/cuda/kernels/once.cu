// Loads what a reduction reads only once, and so need not stay in the first-level cache.

template <class T, AccessPattern PATTERN> FN Lanes<T> load_once(const Access& access, const Place& at) {
#if __CUDA_ARCH__ >= 700
    if constexpr (PATTERN == Aligned && sizeof(Lanes<T>) == 16) {
        union { Lanes<T> values; u32 word[4]; } both;
        asm("ld.global.nc.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
            : "=r"(both.word[0]), "=r"(both.word[1]), "=r"(both.word[2]), "=r"(both.word[3])
            : "l"((const T*)access.start + offset<PATTERN>(access, at, 0)));
        return both.values;
    }
#endif
    return load<T, PATTERN>(access, at);
}
