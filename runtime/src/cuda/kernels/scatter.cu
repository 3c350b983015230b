// Puts or adds values of `T` at flat positions.

// Integers wrap, so their signs play no part. A narrow one is changed within its word.
template <class Whole> FN void add_at(Whole* to, Whole value) {
    if constexpr (sizeof(Whole) == 8) {
        atomicAdd((u64*)to, u64(value));
    } else if constexpr (sizeof(Whole) == 4) {
        atomicAdd((u32*)to, u32(value));
    } else {
        u32* word = (u32*)(u64(to) & ~3ull);
        const u32 shift = 8 * (u64(to) & 3), own = (1u << 8 * sizeof(Whole)) - 1 << shift;
        for (u32 seen = *word, expected = ~seen; seen != expected;) {
            expected = seen;
            seen = atomicCAS(word, expected, expected & ~own | expected + (u32(value) << shift) & own);
        }
    }
}
FN void add_at(float* to, float value) { atomicAdd(to, value); }
FN void add_at(bool* to, bool value) { if (value) *to = true; }
FN void add_at(double* to, double value) {
#if __CUDA_ARCH__ >= 600
    atomicAdd(to, value);
#else
    for (u64 seen = *(u64*)to, expected = ~seen; seen != expected;)
        expected = seen, seen = atomicCAS((u64*)to, expected, __double_as_longlong(__longlong_as_double(expected) + value));
#endif
}
template <class Part> struct Complex;
template <class Part> FN void add_at(Complex<Part>* to, Complex<Part> value) {
    add_at(&to->re, value.re);
    add_at(&to->im, value.im);
}

struct Args { T* target; u64 size; const u64* positions; const T* values; i64 value_stride, count; };

#define EACH_ITEM for (i64 i = i64(blockIdx.x) * blockDim.x + threadIdx.x; i < a.count; i += i64(gridDim.x) * blockDim.x) if (a.positions[i] < a.size)

extern "C" __global__ void put(const Args a) { EACH_ITEM a.target[a.positions[i]] = a.values[i * a.value_stride]; }
extern "C" __global__ void add(const Args a) { EACH_ITEM add_at(a.target + a.positions[i], a.values[i * a.value_stride]); }

// A histogram's few bins are summed in shared memory first, or all threads would queue for them.
extern "C" __global__ void add_to_few(const Args a) {
    extern __shared__ T bins[];
    for (int bin = threadIdx.x; bin < a.size; bin += blockDim.x) bins[bin] = T(0);
    __syncthreads();
    EACH_ITEM add_at(bins + a.positions[i], a.values[i * a.value_stride]);
    __syncthreads();
    for (int bin = threadIdx.x; bin < a.size; bin += blockDim.x)
        if (bins[bin] != T(0)) add_at(a.target + bin, bins[bin]);
}
