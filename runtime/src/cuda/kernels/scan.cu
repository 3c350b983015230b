// Running sums or products of `T`, combined by COMBINE, whose unit is UNIT.

struct Args { const T* in; T* out; i64 lines, length, inner, tiles; volatile u64* states; };

// One thread for each line, for lines that run across rows.
extern "C" __global__ void scan_lines(const Args a) {
    const i64 line = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (line >= a.lines) return;
    const i64 first = line / a.inner * a.inner * a.length + line % a.inner;
    T total = T(UNIT);
    for (i64 start = 0; start < a.length; start += 8) {
        T values[8];
#pragma unroll
        for (int i = 0; i < 8; i++) values[i] = a.in[first + smaller(start + i, a.length - 1) * a.inner];
#pragma unroll
        for (int i = 0; i < 8; i++)
            if (start + i < a.length) a.out[first + (start + i) * a.inner] = total = COMBINE(total, values[i]);
    }
}

constexpr int WORDS = sizeof(T) / 4, LANES = 16 / sizeof(T), ROUNDS = 8, WARPS = 8;
union Words { T value; u32 word[WORDS]; };

FN T from_lane(T value, int lane) {
    Words both = {value};
#pragma unroll
    for (int i = 0; i < WORDS; i++) both.word[i] = __shfl_sync(~0u, both.word[i], lane);
    return both.value;
}

// Scans each `team` lanes, a power of two, by themselves.
FN T scan_warp(T value, int lane, int team = 32) {
#pragma unroll
    for (int step = 1; step < 32 && step < team; step *= 2) {
        const T before = from_lane(value, lane - step);
        if ((lane & (team - 1)) >= step) value = COMBINE(before, value);
    }
    return value;
}

// A warp for each short row, or for several very short ones. Each row has `tiles` lanes.
extern "C" __global__ void __launch_bounds__(256) scan_rows(const Args a) {
    const int team = a.tiles, lane = threadIdx.x % 32, member = lane & (team - 1), length = a.length;
    const i64 row = (i64(blockIdx.x) * 256 + threadIdx.x) >> (__ffs(team) - 1), first = row * length + member;
    const int left = row < a.lines ? length - member : 0;
    T total = T(UNIT);
    for (int start = 0; start < length; start += 4 * 32) {
        T values[4];
#pragma unroll
        for (int i = 0; i < 4; i++) values[i] = start + 32 * i < left ? a.in[first + start + 32 * i] : T(UNIT);
#pragma unroll
        for (int i = 0; i < 4 && start + 32 * i < length; i++) {
            const T through = COMBINE(total, scan_warp(values[i], lane, team));
            if (start + 32 * i < left) a.out[first + start + 32 * i] = through;
            total = from_lane(through, 31);
        }
    }
}

// A tile publishes its own total, then the total up to its end. Every word carries the stage,
// so a reader needs no fence to know that it has one whole value.
enum Stage : u32 { Nothing, Own, Running };

FN void publish(const Args& a, Stage stage, T value) {
    const Words both = {value};
#pragma unroll
    for (int i = 0; i < WORDS; i++) a.states[i64(blockIdx.x) * WORDS + i] = u64(stage) << 32 | both.word[i];
}

FN u32 await(const Args& a, i64 tile, T& value) {
    while (true) {
        Words both;
        u32 all = ~0u, any = 0;
#pragma unroll
        for (int i = 0; i < WORDS; i++) {
            const u64 state = a.states[tile * WORDS + i];
            both.word[i] = u32(state), all &= state >> 32, any |= state >> 32;
        }
        value = both.value;
        if (all == any && all != Nothing) return all;
    }
}

// The total of the `earlier` tiles of this row, by Merrill and Garland's decoupled look-back.
FN T look_back(const Args& a, i64 earlier, int lane) {
    T total = T(UNIT);
    for (i64 distance = lane + 1;; distance += 32) {
        T value = T(UNIT);
        const u32 stage = distance <= earlier ? await(a, blockIdx.x - distance, value) : Running;
        const u32 running = __ballot_sync(~0u, stage == Running);
        total = COMBINE(from_lane(scan_warp(value, lane), running ? __ffs(running) - 1 : 31), total);
        if (running) return total;
    }
}

// One pass over long contiguous rows, a block for each tile.
extern "C" __global__ void __launch_bounds__(32 * WARPS) scan_tiles(const Args a) {
    __shared__ T before_warp[WARPS];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const i64 row = blockIdx.x / u32(a.tiles), tile = blockIdx.x % u32(a.tiles);
    const i64 first = ((tile * WARPS + warp) * ROUNDS * 32 + lane) * LANES;
    const T* in = a.in + row * a.length + first;
    T* out = a.out + row * a.length + first;
    const bool is_whole = first + ROUNDS * 32 * LANES <= a.length && (u64(in) | u64(out)) % 16 == 0;

    Vector<T, LANES> values[ROUNDS];
#pragma unroll
    for (int r = 0; r < ROUNDS; r++) {
        if (is_whole) values[r] = ((const Vector<T, LANES>*)in)[r * 32];
        else for (int i = 0; i < LANES; i++) values[r].lane[i] = first + r * 32 * LANES + i < a.length ? in[r * 32 * LANES + i] : T(UNIT);
    }
    T total = T(UNIT);
#pragma unroll
    for (int r = 0; r < ROUNDS; r++) {
        for (int i = 1; i < LANES; i++) values[r].lane[i] = COMBINE(values[r].lane[i - 1], values[r].lane[i]);
        const T through = scan_warp(values[r].lane[LANES - 1], lane), previous = from_lane(through, lane - 1);
        const T before = lane > 0 ? COMBINE(total, previous) : total;
        for (int i = 0; i < LANES; i++) values[r].lane[i] = COMBINE(before, values[r].lane[i]);
        total = COMBINE(total, from_lane(through, 31));
    }
    if (lane == 0) before_warp[warp] = total;
    __syncthreads();
    if (warp == 0) {
        const T through = scan_warp(lane < WARPS ? before_warp[lane] : T(UNIT), lane);
        const T own = from_lane(through, 31), previous = from_lane(through, lane - 1);
        if (lane == 0) publish(a, Own, own);
        const T before = look_back(a, tile, lane);
        if (lane == 0) publish(a, Running, COMBINE(before, own));
        if (lane < WARPS) before_warp[lane] = lane > 0 ? COMBINE(before, previous) : before;
    }
    __syncthreads();
#pragma unroll
    for (int r = 0; r < ROUNDS; r++) {
        for (int i = 0; i < LANES; i++) values[r].lane[i] = COMBINE(before_warp[warp], values[r].lane[i]);
        if (is_whole) ((Vector<T, LANES>*)out)[r * 32] = values[r];
        else for (int i = 0; i < LANES; i++) if (first + r * 32 * LANES + i < a.length) out[r * 32 * LANES + i] = values[r].lane[i];
    }
}
