// Cooperative groups.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#define KERNEL extern "C" __global__ void
namespace cg = cooperative_groups;

KERNEL group_sum(float* sums, const float* x) {
    __shared__ float parts[4];
    auto block = cg::this_thread_block();
    auto warp = cg::tiled_partition<32>(block);
    float sum = cg::reduce(warp, x[blockIdx.x * 128 + block.thread_rank()], cg::plus<float>());
    if (warp.thread_rank() == 0) parts[warp.meta_group_rank()] = sum;
    block.sync();
    if (block.thread_rank() == 0) sums[blockIdx.x] = parts[0] + parts[1] + parts[2] + parts[3];
}

KERNEL group_tiles(int* out, const int* x) {
    __shared__ int sums[64];
    auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    sums[threadIdx.x] = cg::inclusive_scan(tile, x[threadIdx.x]);
    tile.sync();
    out[threadIdx.x] = sums[threadIdx.x ^ 7] + tile.shfl(x[threadIdx.x], 2) + tile.ballot(x[threadIdx.x] & 1);
}

KERNEL group_append(int* queue, int* length, const int* x) {
    int v = x[blockIdx.x * blockDim.x + threadIdx.x];
    if (v % 3) return;
    auto active = cg::coalesced_threads();
    int first = 0;
    if (active.thread_rank() == 0) first = atomicAdd(length, active.size());
    queue[active.shfl(first, 0) + active.thread_rank()] = v;
}
