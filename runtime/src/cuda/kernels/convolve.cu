// A window of the full convolution of two matrices of `T`.

struct Matrix { T* data; i64 rows, columns; };
struct Args { Matrix image, filter, out; i64 row_offset, column_offset; };

template <class U> FN U multiply_add(U a, U b, U total) { return plus(total, times(a, b)); }
FN float multiply_add(float a, float b, float total) { return fmaf(a, b, total); }
FN double multiply_add(double a, double b, double total) { return fma(a, b, total); }

// A thread for each result, for short rows.
extern "C" __global__ void convolve_points(const Args a) {
    const i64 place = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (place >= a.out.rows * a.out.columns) return;
    const i64 y = place / a.out.columns + a.row_offset, x = place % a.out.columns + a.column_offset;
    const i64 first = larger(0ll, x + 1 - a.image.columns), last = smaller(a.filter.columns, x + 1);
    T total = T(0);
    for (i64 i = larger(0ll, y + 1 - a.image.rows); i < smaller(a.filter.rows, y + 1); i++) {
        const T *pixels = a.image.data + (y - i) * a.image.columns + x, *taps = a.filter.data + i * a.filter.columns;
        for (i64 j = first; j < last; j++) total = multiply_add(pixels[-j], taps[j], total);
    }
    a.out.data[place] = total;
}

constexpr int THREADS = 128, SPAN = THREADS * EACH, TAPS = 16 * EACH;

// A block for each span of a row. A thread makes EACH neighbouring results, which reuse the pixels in its registers.
extern "C" __global__ void __launch_bounds__(THREADS) convolve_spans(const Args a) {
    __shared__ T pixels[SPAN + TAPS], taps[TAPS];
    const u32 across = (a.out.columns + SPAN - 1) / SPAN;
    const i64 row = blockIdx.x / across, left = i64(blockIdx.x % across) * SPAN, y = row + a.row_offset, x = left + a.column_offset;
    const i64 first = larger(0ll, x + 1 - a.image.columns), last = smaller(a.filter.columns, x + SPAN);
    const int own = threadIdx.x * EACH;
    T totals[EACH];
#pragma unroll
    for (int e = 0; e < EACH; e++) totals[e] = T(0);

    for (i64 i = larger(0ll, y + 1 - a.image.rows); i < smaller(a.filter.rows, y + 1); i++) {
        for (i64 end = last; end > first; end -= TAPS) {
            // The taps before `end`, reversed, and the pixels that they meet. Those from `low` to `high` exist.
            const i64 start = x - (end - 1);
            const int count = smaller(i64(TAPS), end - first);
            const int low = larger(0ll, -start), high = smaller(i64(SPAN + count - 1), a.image.columns - start);
            const T* source = a.image.data + (y - i) * a.image.columns + start;
#pragma unroll
            for (int p = threadIdx.x, e = 0; e < EACH + 2; e++, p += THREADS)
                if (p < SPAN + TAPS) pixels[p] = p >= low && p < high ? source[p] : T(0);
            bool is_finite = true;
            for (int t = threadIdx.x; t < count; t += THREADS) {
                taps[t] = a.filter.data[i * a.filter.columns + end - 1 - t];
                is_finite &= times(taps[t], T(0)) == T(0);
            }
            if (__syncthreads_and(is_finite)) {
                for (int t = 0; t < count; t += EACH) {
#pragma unroll
                    for (int u = 0; u < EACH; u++) {
                        if (t + u >= count) break;
#pragma unroll
                        for (int e = 0; e < EACH; e++) totals[e] = multiply_add(pixels[own + t + u + e], taps[t + u], totals[e]);
                    }
                }
            } else {
                // An infinite tap would turn the zeros outside the image into NaN.
                for (int t = 0; t < count; t++) {
#pragma unroll
                    for (int e = 0; e < EACH; e++)
                        if (own + t + e >= low && own + t + e < high) totals[e] = multiply_add(pixels[own + t + e], taps[t], totals[e]);
                }
            }
            __syncthreads();
        }
    }

#pragma unroll
    for (int e = 0; e < EACH; e++) pixels[own + e] = totals[e];
    __syncthreads();
    for (int p = threadIdx.x; p < SPAN && left + p < a.out.columns; p += THREADS) a.out.data[row * a.out.columns + left + p] = pixels[p];
}
