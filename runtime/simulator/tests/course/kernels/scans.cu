// Running sums, and the sorts and merges that are built on them.
#define KERNEL extern "C" __global__ void
const unsigned ALL = 0xffffffff;

KERNEL scan_doubling(float* out, const float* x) {
    __shared__ float sums[2][128];
    int t = threadIdx.x, side = 0;
    sums[0][t] = x[blockIdx.x * 128 + t];
    for (int gap = 1; gap < blockDim.x; gap *= 2, side ^= 1) {
        __syncthreads();
        sums[side ^ 1][t] = sums[side][t] + (t >= gap ? sums[side][t - gap] : 0);
    }
    out[blockIdx.x * 128 + t] = sums[side][t];
}

KERNEL scan_tree(int* out, const int* x) {
    extern __shared__ int tree[];
    int t = threadIdx.x, n = 2 * blockDim.x;
    tree[t] = x[t];
    tree[t + n / 2] = x[t + n / 2];
    for (int gap = 1; gap < n; gap *= 2) {
        __syncthreads();
        int at = 2 * gap * (t + 1) - 1;
        if (at < n) tree[at] += tree[at - gap];
    }
    for (int gap = n / 4; gap > 0; gap /= 2) {
        __syncthreads();
        int at = 2 * gap * (t + 1) - 1;
        if (at + gap < n) tree[at + gap] += tree[at];
    }
    __syncthreads();
    out[t] = tree[t];
    out[t + n / 2] = tree[t + n / 2];
}

// The sum of `v` over this thread and all before it in the block.
__device__ int running_sum(int v) {
    __shared__ int totals[32];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    for (int gap = 1; gap < 32; gap *= 2) {
        int before = __shfl_up_sync(ALL, v, gap);
        if (lane >= gap) v += before;
    }
    if (lane == 31) totals[warp] = v;
    __syncthreads();
    for (int w = 0; w < warp; w++) v += totals[w];
    __syncthreads();
    return v;
}

KERNEL scan_shuffles(int* out, const int* x) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = running_sum(x[i]);
}

// Blocks take tickets, and each waits for the total of the one before.
KERNEL scan_chained(int* out, const int* x, int* tickets, int* ready, volatile int* totals) {
    __shared__ int ticket, carried;
    if (threadIdx.x == 0) ticket = atomicAdd(tickets, 1);
    __syncthreads();
    int i = ticket * blockDim.x + threadIdx.x, sum = running_sum(x[i]);
    if (threadIdx.x == blockDim.x - 1) {
        while (ticket > 0 && atomicAdd(ready + ticket - 1, 0) == 0) {}
        __threadfence();
        carried = ticket > 0 ? totals[ticket - 1] : 0;
        totals[ticket] = carried + sum;
        __threadfence();
        atomicExch(ready + ticket, 1);
    }
    __syncthreads();
    out[i] = carried + sum;
}

KERNEL keep_positive(float* kept, const float* x) {
    float v = x[threadIdx.x];
    int place = running_sum(v > 0);
    if (v > 0) kept[place - 1] = v;
}

KERNEL sort_bitonic(float* x) {
    __shared__ float keys[256];
    int t = threadIdx.x;
    keys[t] = x[blockIdx.x * 256 + t];
    for (int run = 2; run <= blockDim.x; run *= 2)
        for (int gap = run / 2; gap > 0; gap /= 2) {
            __syncthreads();
            if (t & gap) continue;
            float low = keys[t], high = keys[t + gap];
            if ((low > high) == !(t & run)) keys[t] = high, keys[t + gap] = low;
        }
    __syncthreads();
    x[blockIdx.x * 256 + t] = keys[t];
}

// Works in global memory, with only the block's barrier between the rounds.
KERNEL sort_odd_even(int* x, int n) {
    for (int round = 0; round < n; round++) {
        int at = 2 * threadIdx.x + round % 2;
        if (at + 1 < n) {
            int left = x[at], right = x[at + 1];
            if (left > right) x[at] = right, x[at + 1] = left;
        }
        __syncthreads();
    }
}

KERNEL sort_radix(unsigned* x, int bits) {
    __shared__ unsigned keys[128];
    int t = threadIdx.x;
    unsigned key = x[t];
    for (int bit = 0; bit < bits; bit++) {
        int one = key >> bit & 1, ones = running_sum(one), zeros = __syncthreads_count(!one);
        keys[one ? zeros + ones - 1 : t - ones] = key;
        __syncthreads();
        key = keys[t];
    }
    x[t] = key;
}

KERNEL merge_by_rank(int* out, const int* a, const int* b, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    bool first = blockIdx.y == 0;
    const int* other = first ? b : a;
    int v = (first ? a : b)[i], low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (other[middle] < v + !first) low = middle + 1;
        else high = middle;
    }
    out[i + low] = v;
}
