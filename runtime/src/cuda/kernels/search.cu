// Binary search of a sorted table of `T`: among evenly spaced samples in shared memory, then between two of them.

struct Args { const T* table; i64 size; const T* values; i64* out; i64 count, after_equals; };
typedef decltype(sort_key(T())) Key;

constexpr int SAMPLES = 32768 / sizeof(Key);

// Without gaps, the steps of a search over a power of two would all fall in one bank.
FN int spread(int i) { return i + (i >> 5); }

// How many of `size` sorted entries go before a key.
template <class Index, class Entry> FN Index rank(Key key, bool after_equals, Index size, Entry entry) {
    const auto goes_before = [&](Index i) { return after_equals ? entry(i) <= key : entry(i) < key; };
    if (size == 0) return 0;
    Index low = 0;
    for (; size > 1; size -= size / 2) low += goes_before(low + size / 2) ? size / 2 : 0;
    return low + goes_before(low);
}

extern "C" __global__ void __launch_bounds__(512) search(const Args a) {
    __shared__ Key samples[SAMPLES + SAMPLES / 32];
    const i64 step = a.size / (SAMPLES + 1) + 1;
    const int taken = a.size / step;
    for (int i = threadIdx.x; i < taken; i += blockDim.x) samples[spread(i)] = sort_key(a.table[(i + 1) * step - 1]);
    __syncthreads();
    for (i64 i = i64(blockIdx.x) * blockDim.x + threadIdx.x; i < a.count; i += i64(gridDim.x) * blockDim.x) {
        const Key key = sort_key(a.values[i]);
        const i64 low = step * rank(key, a.after_equals, u32(taken), [&](int j) { return samples[spread(j)]; });
        a.out[i] = low + rank(key, a.after_equals, u64(smaller(step - 1, a.size - low)), [&](i64 j) { return sort_key(a.table[low + j]); });
    }
}
