// Binary search of a sorted table of `T`.

struct Args { const T* table; i64 size; const T* values; i64* out; i64 count, after_equals; };

extern "C" __global__ void search(const Args a) {
    const i64 i = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i >= a.count) return;
    const auto key = sort_key(a.values[i]);
    i64 low = 0, high = a.size;
    while (low < high) {
        const i64 middle = (low + high) / 2;
        const auto entry = sort_key(a.table[middle]);
        if (entry < key || (a.after_equals && entry == key)) low = middle + 1;
        else high = middle;
    }
    a.out[i] = low;
}
