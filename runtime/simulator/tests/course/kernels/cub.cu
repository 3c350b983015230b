// CUB's block and warp algorithms.
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#define KERNEL extern "C" __global__ void

KERNEL cub_block_sum(float* sums, const float* x) {
    using Reduce = cub::BlockReduce<float, 128>;
    __shared__ Reduce::TempStorage room;
    float sum = Reduce(room).Sum(x[blockIdx.x * 128 + threadIdx.x]);
    if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

KERNEL cub_warp_sum(int* sums, const int* x) {
    using Reduce = cub::WarpReduce<int, 16>;
    __shared__ Reduce::TempStorage room[4];
    int sum = Reduce(room[threadIdx.x / 16]).Sum(x[threadIdx.x]);
    if (threadIdx.x % 16 == 0) sums[threadIdx.x / 16] = sum;
}

KERNEL cub_block_scan(int* out, const int* x) {
    using Load = cub::BlockLoad<int, 128, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Scan = cub::BlockScan<int, 128>;
    __shared__ union {
        Load::TempStorage load;
        Scan::TempStorage scan;
    } room;
    int items[4];
    Load(room.load).Load(x, items);
    __syncthreads();
    Scan(room.scan).ExclusiveSum(items, items);
    for (int k = 0; k < 4; k++) out[4 * threadIdx.x + k] = items[k];
}

KERNEL cub_block_sort(unsigned* x) {
    using Sort = cub::BlockRadixSort<unsigned, 64, 2>;
    __shared__ Sort::TempStorage room;
    unsigned keys[2] = {x[2 * threadIdx.x], x[2 * threadIdx.x + 1]};
    Sort(room).Sort(keys);
    x[2 * threadIdx.x] = keys[0];
    x[2 * threadIdx.x + 1] = keys[1];
}
