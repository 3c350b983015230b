// Broken twins of the other files' kernels. A comment marks each line that a report must name.
#define KERNEL extern "C" __global__ void
const unsigned ALL = 0xffffffff;

KERNEL smooth_without_barrier(float* out, const float* x) {
    __shared__ float window[128];
    int t = threadIdx.x;
    window[t] = x[t];  // mistake
    out[t] = window[(t + 1) % 128];  // mistake
}

KERNEL product_without_second_barrier(float* c, const float* a, const float* b, int n) {
    __shared__ float left[16][16], right[16][16];
    int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 16 + x, row = blockIdx.y * 16 + y;
    float sum = 0;
#pragma unroll 1
    for (int first = 0; first < n; first += 16) {
        left[y][x] = a[row * n + first + x];
        right[y][x] = b[(first + y) * n + column];  // mistake
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];  // mistake
    }
    c[row * n + column] = sum;
}

KERNEL scan_in_place(int* out, const int* x) {
    __shared__ int sums[128];
    int t = threadIdx.x;
    sums[t] = x[t];
    for (int gap = 1; gap < blockDim.x; gap *= 2) {
        __syncthreads();
        if (t >= gap) sums[t] += sums[t - gap];  // mistake
    }
    out[t] = sums[t];
}

KERNEL sum_without_syncwarp(int* total, const int* x) {
    __shared__ volatile int part[64];
    int t = threadIdx.x;
    part[t] = x[t];
    __syncthreads();
    if (t >= 32) return;
    for (int gap = 32; gap > 0; gap /= 2) part[t] += part[t + gap];  // mistake
    if (t == 0) *total = part[0];
}

KERNEL histogram_without_atomics(unsigned* bins, const unsigned char* x) {
    __shared__ unsigned mine[64];
    if (threadIdx.x < 64) mine[threadIdx.x] = 0;
    __syncthreads();
    mine[x[threadIdx.x] / 4]++;  // mistake
    __syncthreads();
    if (threadIdx.x < 64) bins[threadIdx.x] = mine[threadIdx.x];
}

KERNEL dot_without_atomics(float* total, const float* a, const float* b) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    *total += a[i] * b[i];  // mistake
}

// The barrier orders the threads of a block, but not the blocks.
KERNEL shift_across_blocks(float* x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float next = x[(i + 1) % n];  // mistake
    __syncthreads();
    x[i] = next;  // mistake
}

KERNEL scale_without_guard(float* y, const float* x, float a) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = a * x[i];  // mistake
}

KERNEL write_one_too_many(int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i <= n) out[i] = i;  // mistake
}

KERNEL difference_before_start(float* out, const float* x) {
    int i = threadIdx.x;
    out[i] = x[i] - x[i - 1];  // mistake
}

KERNEL histogram_with_few_bins(unsigned* bins, const unsigned char* x) {
    atomicAdd(bins + x[threadIdx.x] / 4, 1);  // mistake
}

KERNEL block_larger_than_tile(float* out, const float* x) {
    __shared__ float tile[128];
    tile[threadIdx.x] = x[threadIdx.x];  // mistake
    __syncthreads();
    out[threadIdx.x] = tile[threadIdx.x / 2];
}

KERNEL too_little_dynamic_memory(double* out, const double* x) {
    extern __shared__ double halves[];
    halves[threadIdx.x] = x[threadIdx.x];  // mistake
    __syncthreads();
    out[threadIdx.x] = halves[threadIdx.x / 2];
}

KERNEL window_before_start(float* out, const float* x) {
    __shared__ float window[64];
    int t = threadIdx.x;
    window[t] = x[t];
    __syncthreads();
    out[t] = window[t - 1];  // mistake
}

KERNEL wide_copy_misaligned(float4* out, const float* x, int shift) {
    out[threadIdx.x] = ((const float4*)(x + shift))[threadIdx.x];  // mistake
}

KERNEL shared_misaligned(double* out, const double* x, int shift) {
    extern __shared__ float room[];
    double* doubles = (double*)(room + shift);
    doubles[threadIdx.x] = x[threadIdx.x];  // mistake
    __syncthreads();
    out[threadIdx.x] = doubles[threadIdx.x ^ 1];
}

KERNEL histogram_never_zeroed(unsigned* bins, const unsigned char* x) {
    __shared__ unsigned mine[64];
    atomicAdd(mine + x[threadIdx.x] / 4, 1);  // mistake
    __syncthreads();
    if (threadIdx.x < 64) bins[threadIdx.x] = mine[threadIdx.x];
}

KERNEL tile_partly_filled(float* out, const float* x, int n) {
    __shared__ float tile[64];
    if (threadIdx.x < n) tile[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = tile[63 - threadIdx.x];  // mistake
}

KERNEL barrier_in_branch(float* out, const float* x, int n) {
    __shared__ float tile[64];
    int t = threadIdx.x;
    float v = 0;
    if (t < n) {
        tile[t] = x[t];
        __syncthreads();  // mistake
        v = tile[n - 1 - t];
    }
    out[t] = v;
}

KERNEL barrier_in_uneven_loop(int* out, const int* x, int n) {
    int sum = 0;
#pragma unroll 1
    for (int i = threadIdx.x; i < n; i += blockDim.x) {
        sum += x[i];
        __syncthreads();  // mistake
    }
    out[threadIdx.x] = sum;
}

KERNEL shuffle_outside_mask(int* out, const int* x, unsigned mask) {
    out[threadIdx.x] = __shfl_xor_sync(mask, x[threadIdx.x], 1);  // mistake
}

KERNEL syncwarp_outside_mask(int* out, const int* x, unsigned mask) {
    int v = x[threadIdx.x];
    __syncwarp(mask);  // mistake
    out[threadIdx.x] = v;
}

KERNEL shuffle_from_absent_lane(int* total, const int* x, int n) {
    if (threadIdx.x >= n) return;
    int sum = x[threadIdx.x];
    for (int gap = 16; gap > 0; gap /= 2) sum += __shfl_down_sync(ALL, sum, gap);  // mistake
    if (threadIdx.x == 0) *total = sum;
}

KERNEL failed_assertion(int* out, const int* x) {
    assert(x[threadIdx.x] < 90);  // mistake
    out[threadIdx.x] = x[threadIdx.x];
}
