// Sums and extremes, from the first lesson's tree to warps, atomics and fences.
#define KERNEL extern "C" __global__ void
const unsigned ALL = 0xffffffff;

KERNEL sum_divergent(float* sums, const float* x) {
    __shared__ float part[256];
    int t = threadIdx.x;
    part[t] = x[blockIdx.x * 256 + t];
    for (int gap = 1; gap < blockDim.x; gap *= 2) {
        __syncthreads();
        if (t % (2 * gap) == 0) part[t] += part[t + gap];
    }
    if (t == 0) sums[blockIdx.x] = part[0];
}

KERNEL sum_conflicting(float* sums, const float* x) {
    __shared__ float part[256];
    int t = threadIdx.x;
    part[t] = x[blockIdx.x * 256 + t];
    for (int gap = 1; gap < blockDim.x; gap *= 2) {
        __syncthreads();
        int at = 2 * gap * t;
        if (at < blockDim.x) part[at] += part[at + gap];
    }
    if (t == 0) sums[blockIdx.x] = part[0];
}

KERNEL sum_halving(double* sums, const double* x) {
    extern __shared__ double halves[];
    int t = threadIdx.x;
    halves[t] = x[blockIdx.x * blockDim.x + t];
    for (int gap = blockDim.x / 2; gap > 0; gap /= 2) {
        __syncthreads();
        if (t < gap) halves[t] += halves[t + gap];
    }
    if (t == 0) sums[blockIdx.x] = halves[0];
}

KERNEL sum_syncwarp(int* sums, const int* x) {
    __shared__ int part[64];
    int t = threadIdx.x;
    part[t] = x[blockIdx.x * 64 + t];
    __syncthreads();
    if (t >= 32) return;
    int sum = part[t];
    for (int gap = 32; gap > 0; gap /= 2) {
        sum += part[t + gap];
        __syncwarp();
        part[t] = sum;
        __syncwarp();
    }
    if (t == 0) sums[blockIdx.x] = sum;
}

__device__ float warp_sum(float v) {
    for (int gap = 16; gap > 0; gap /= 2) v += __shfl_xor_sync(ALL, v, gap);
    return v;
}

KERNEL dot_product(float* total, const float* a, const float* b, int n) {
    float sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        sum += a[i] * b[i];
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

KERNEL largest_and_where(float* best, int* where, const float* x, int columns) {
    float top = -1e30f;
    int at = 0;
    for (int c = threadIdx.x; c < columns; c += 32) {
        float v = x[blockIdx.x * columns + c];
        if (v > top) top = v, at = c;
    }
    for (int gap = 16; gap > 0; gap /= 2) {
        float other = __shfl_down_sync(ALL, top, gap);
        int other_at = __shfl_down_sync(ALL, at, gap);
        if (other > top) top = other, at = other_at;
    }
    if (threadIdx.x == 0) best[blockIdx.x] = top, where[blockIdx.x] = at;
}

// The block that finishes last adds the others' sums.
KERNEL sum_last_block(int* total, volatile int* sums, unsigned* finished, const int* x) {
    __shared__ int sum;
    __shared__ bool last;
    if (threadIdx.x == 0) sum = 0;
    __syncthreads();
    int mine = __reduce_add_sync(ALL, x[blockIdx.x * blockDim.x + threadIdx.x]);
    if (threadIdx.x % 32 == 0) atomicAdd(&sum, mine);
    __syncthreads();
    if (threadIdx.x == 0) {
        sums[blockIdx.x] = sum;
        __threadfence();
        last = atomicInc(finished, gridDim.x) == gridDim.x - 1;
    }
    __syncthreads();
    if (last && threadIdx.x < 32) {
        int all = __reduce_add_sync(ALL, threadIdx.x < gridDim.x ? sums[threadIdx.x] : 0);
        if (threadIdx.x == 0) *total = all;
    }
}

KERNEL softmax_rows(float* out, const float* x, int columns) {
    const float* row = x + blockIdx.x * columns;
    float top = -1e30f, sum = 0;
    for (int c = threadIdx.x; c < columns; c += 32) top = fmaxf(top, row[c]);
    for (int gap = 16; gap > 0; gap /= 2) top = fmaxf(top, __shfl_xor_sync(ALL, top, gap));
    for (int c = threadIdx.x; c < columns; c += 32) sum += expf(row[c] - top);
    sum = warp_sum(sum);
    for (int c = threadIdx.x; c < columns; c += 32)
        out[blockIdx.x * columns + c] = expf(row[c] - top) / sum;
}

KERNEL layer_norm(float* out, const float* x) {
    __shared__ float2 moments[2];
    int i = blockIdx.x * 64 + threadIdx.x;
    float v = x[i];
    float2 mine = make_float2(warp_sum(v), warp_sum(v * v));
    if (threadIdx.x % 32 == 0) moments[threadIdx.x / 32] = mine;
    __syncthreads();
    float mean = (moments[0].x + moments[1].x) / 64;
    float variance = (moments[0].y + moments[1].y) / 64 - mean * mean;
    out[i] = (v - mean) * rsqrtf(variance + 1e-5f);
}

KERNEL votes(unsigned* out, const int* x) {
    int t = threadIdx.x, v = x[t];
    unsigned odd = __ballot_sync(ALL, v & 1);
    out[t] = odd + __any_sync(ALL, v == 7) + 2 * __all_sync(ALL, v < 7);
    out[t + 96] = __match_any_sync(ALL, v);
    out[t + 192] = __syncthreads_count(v > 3) + 256 * __syncthreads_or(v == 0) + 512 * __syncthreads_and(v);
    if (v & 1) out[t + 288] = __shfl_sync(odd, t, __ffs(odd) - 1);
    out[t + 384] = __shfl_up_sync(ALL, v, 3, 8);
}

// A partial warp shuffles under the mask of the lanes that have work.
KERNEL sum_ragged(int* total, const int* x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % 32;
    unsigned working = __ballot_sync(ALL, i < n);
    if (i >= n) return;
    int sum = x[i], lanes = __popc(working);
    for (int gap = 16; gap > 0; gap /= 2) {
        int other = __shfl_sync(working, sum, min(lane + gap, lanes - 1));
        if (lane + gap < lanes) sum += other;
    }
    if (lane == 0) atomicAdd(total, sum);
}
