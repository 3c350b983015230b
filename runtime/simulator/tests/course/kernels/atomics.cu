// Histograms, queues and locks.
#define KERNEL extern "C" __global__ void

KERNEL histogram_global(unsigned* bins, const unsigned char* x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(bins + x[i] / 4, 1);
}

KERNEL histogram_shared(unsigned* bins, const unsigned char* x, int n) {
    __shared__ unsigned mine[64];
    if (threadIdx.x < 64) mine[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(mine + x[i] / 4, 1);
    __syncthreads();
    if (threadIdx.x < 64) atomicAdd(bins + threadIdx.x, mine[threadIdx.x]);
}

KERNEL histogram_weighted(double* bins, const int* bin, const double* weight) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(bins + bin[i], weight[i]);
}

KERNEL every_atomic(int* out, unsigned long long* wide, const int* x) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, v = x[i], slot = i % 8;
    atomicMin(out + slot, -v);
    atomicMax(out + 8 + slot, v);
    atomicOr(out + 16 + slot, 1 << v % 31);
    atomicXor(out + 24 + slot, v);
    atomicSub(out + 32 + slot, v);
    atomicDec((unsigned*)out + 40 + slot, 20);
    atomicAdd(wide + slot, (unsigned long long)v << 24);
}

KERNEL append_even(int* queue, int* length, const int* x) {
    int v = x[blockIdx.x * blockDim.x + threadIdx.x];
    if (v % 2 == 0) queue[atomicAdd(length, 1)] = v;
}

KERNEL largest_by_swapping(float* top, const float* x) {
    float v = x[blockIdx.x * blockDim.x + threadIdx.x];
    for (int seen = 0; __int_as_float(seen) < v;) {
        int found = atomicCAS((int*)top, seen, __float_as_int(v));
        if (found == seen) break;
        seen = found;
    }
}

// Lanes of one warp compete for the lock too.
KERNEL locked_sum(volatile int* total, int* lock, const int* x) {
    if (threadIdx.x % 8) return;
    int v = x[blockIdx.x * blockDim.x + threadIdx.x];
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    *total = *total + v;
    __threadfence();
    atomicExch(lock, 0);
}

KERNEL breadth_first(int* level, const int* neighbours, int degree) {
    __shared__ int depth[128];
    int v = threadIdx.x;
    depth[v] = v == 0 ? 0 : 999;
    for (int round = 0;; round++) {
        __syncthreads();
        bool frontier = depth[v] == round;
        if (!__syncthreads_or(frontier)) break;
        if (frontier)
            for (int k = 0; k < degree; k++) atomicMin(depth + neighbours[v * degree + k], round + 1);
    }
    level[v] = depth[v];
}
