// An elementwise kernel over tiles, for rows that 16-byte loads do not fit. Neighbouring rows
// meet in the first-level cache, which is what a stencil needs.

extern "C" __global__ void __launch_bounds__(256) fused(const Args a) {
#ifdef COPIES_REST
    if (blockIdx.x >= a.first_rest_block) return copy_rest(a);
#endif
    constexpr int ACROSS = TILE_WIDTH / 32, EACH = ACROSS * TILE_HEIGHT / 8;
    Place corner;
    locate<0, AXES>(a, corner, blockIdx.x);
    corner.index[AXES - 2] *= TILE_HEIGHT;
    corner.index[AXES - 1] *= TILE_WIDTH;
    Place at[EACH];
    Inputs in[EACH];
#pragma unroll
    for (int i = 0; i < EACH; i++) {
        at[i] = in_tile(a, corner, threadIdx.x / 32 + i / ACROSS * 8, threadIdx.x % 32 + i % ACROSS * 32);
        in[i] = load_inputs(a, at[i]);
    }
    stage_inputs(a, corner);
#pragma unroll
    for (int i = 0; i < EACH; i++)
        if (corner.index[AXES - 2] + at[i].y < Index(a.height) && corner.index[AXES - 1] + at[i].x < Index(a.length))
            store_outputs(a, at[i], compute(a, at[i], in[i]));
}
