// An elementwise kernel. Each thread issues all of its loads before it computes.

extern "C" __global__ void __launch_bounds__(256) fused(const Args a) {
#ifdef COPIES_REST
    if (blockIdx.x >= a.first_rest_block) return copy_rest(a);
#endif
    const Index first = Index(blockIdx.x) * (256 * UNROLL) + threadIdx.x, count = a.count;
    Place at[UNROLL];
    Inputs in[UNROLL];
#pragma unroll
    for (int u = 0; u < UNROLL; u++) {
        locate<0, AXES>(a, at[u], smaller(first + u * 256, count - 1));
        in[u] = load_inputs(a, at[u]);
    }
#pragma unroll
    for (int u = 0; u < UNROLL; u++)
        if (first + u * 256 < count) store_outputs(a, at[u], compute(a, at[u], in[u]));
}
