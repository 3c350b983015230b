// Copies several runs of bytes, with the same number of blocks for each.

struct Run { const T* from; T* to; i64 length; };
struct Args { Run runs[RUNS]; i64 blocks_each; };

extern "C" __global__ void copy_each(const Args a) {
    const Run run = a.runs[blockIdx.x / a.blocks_each];
    const i64 first = blockIdx.x % a.blocks_each * blockDim.x + threadIdx.x, step = a.blocks_each * blockDim.x;
    const i64 vectors = (i64(run.from) | i64(run.to)) % 16 ? 0 : run.length / 16;
    for (i64 i = first; i < vectors; i += step) ((uint4*)run.to)[i] = ((const uint4*)run.from)[i];
    for (i64 i = 16 * vectors + first; i < run.length; i += step) run.to[i] = run.from[i];
}
