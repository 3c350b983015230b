// Stable sorts of the rows of `T`: bitonic for short rows, and by 8-bit digits for long ones.
// With POSITIONS, each element's first position travels with it.

struct Args {
    const T* in; T* out; const i64* positions_in; i64* positions_out;
    u64* counts;             // [row][pass][digit], zero at first
    volatile u64* states;    // [row][tile][digit], zero at first
    i64 rows, length, tiles, pass, passes;
    u64 least;               // no key is smaller, so digits are taken from the difference
};
typedef decltype(sort_key(T())) Key;

// Rows are padded to `tiles` places, a power of two, and a block takes as many as fill it.
extern "C" __global__ void __launch_bounds__(512) sort_short(const Args a) {
    constexpr int PLACES = 2048;
    __shared__ Key keys[PLACES];
    __shared__ int origins[PLACES];
    const int padded = a.tiles;
    const i64 first_row = i64(blockIdx.x) * (PLACES / padded);
    for (int i = threadIdx.x; i < PLACES; i += 512) {
        const i64 row = first_row + i / padded;
        origins[i] = i % padded;
        keys[i] = row < a.rows && i % padded < a.length ? sort_key(a.in[row * a.length + i % padded]) : ~Key(0);
    }
    for (int run = 2; run <= padded; run *= 2) {
        for (int gap = run / 2; gap > 0; gap /= 2) {
            __syncthreads();
            for (int pair = threadIdx.x; pair < PLACES / 2; pair += 512) {
                // A merge's first step mirrors, so that every comparison sorts upwards.
                const int low = 2 * pair - (pair & (gap - 1)), high = low ^ (gap == run / 2 ? run - 1 : gap);
                const Key p = keys[low], q = keys[high];
                const int i = origins[low], j = origins[high];
                if (p > q || (p == q && i > j)) keys[low] = q, keys[high] = p, origins[low] = j, origins[high] = i;
            }
        }
    }
    __syncthreads();
    for (int i = threadIdx.x; i < PLACES; i += 512) {
        const i64 row = first_row + i / padded, to = row * a.length + i % padded;
        if (row >= a.rows || i % padded >= a.length) continue;
        if (POSITIONS) a.positions_out[to] = origins[i];
        else a.out[to] = a.in[row * a.length + origins[i]];
    }
}

constexpr int THREADS = 512, WARPS = THREADS / 32, TILE = THREADS * EACH;

FN Key key_of(T value, const Args& a) { return sort_key(value) - (Limits<T>::whole ? Key(a.least) : 0); }
FN int digit_of(T value, const Args& a) { return key_of(value, a) >> 8 * int(a.pass) & 255; }

struct Span {
    i64 row, tile, start, first;
    int count;
    FN Span(const Args& a, u32 number) {
        row = number / u32(a.tiles), tile = number % u32(a.tiles);
        first = tile * TILE, start = row * a.length + first;
        count = smaller(i64(TILE), a.length - first);
    }
};

// Counts the digits of all passes at once. A grid's second axis shares out the tiles of a row.
extern "C" __global__ void __launch_bounds__(THREADS) count_digits(const Args a) {
    __shared__ u32 counts[sizeof(T) * 256];
    const int passes = a.passes;
    for (int i = threadIdx.x; i < passes * 256; i += THREADS) counts[i] = 0;
    __syncthreads();
    for (u32 tile = blockIdx.y; tile < a.tiles; tile += gridDim.y) {
        const Span span(a, blockIdx.x * u32(a.tiles) + tile);
        T values[EACH];
#pragma unroll
        for (int i = 0; i < EACH; i++) values[i] = a.in[span.start + smaller(int(i * THREADS + threadIdx.x), span.count - 1)];
#pragma unroll
        for (int i = 0; i < EACH; i++) {
            if (i * THREADS + threadIdx.x >= span.count) break;
            const Key key = key_of(values[i], a);
#pragma unroll
            for (int pass = 0; pass < sizeof(T); pass++)
                if (pass < passes) atomicAdd(&counts[pass * 256 + (key >> 8 * pass & 255)], 1);
        }
    }
    __syncthreads();
    for (int i = threadIdx.x; i < passes * 256; i += THREADS)
        atomicAdd(&a.counts[i64(blockIdx.x) * passes * 256 + i], u64(counts[i]));
}

// A tile tells later ones first how often it has a digit, and then where its run of that digit ends.
// The stage of that news is in the high bits, and goes on rising from pass to pass.
constexpr int STAGE_SHIFT = 58;
FN u64 news(const Args& a, bool is_end, u64 number) { return u64(2 * a.pass + 1 + is_end) << STAGE_SHIFT | number; }

// Where the runs of this thread's digit in a row's earlier tiles end. Blocks start in order, so
// those are running or done.
FN u64 look_back(const Args& a, const volatile u64* own, int earlier) {
    constexpr int BATCH = 4;
    const u64 count_stage = 2 * a.pass + 1;
    u64 sum = 0;
    for (int back = 1;;) {
        u64 words[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++) words[i] = own[-256 * i64(smaller(back + i, earlier))];
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            if (words[i] >> STAGE_SHIFT < count_stage) break;
            sum += words[i] & ((1ull << STAGE_SHIFT) - 1);
            if (words[i] >> STAGE_SHIFT > count_stage) return sum;
            back++;
        }
    }
}

// Sorts a tile by one digit in shared memory, so that each digit's run is written side by side.
extern "C" __global__ void __launch_bounds__(THREADS, 2) move_digits(const Args a) {
    __shared__ union { T values[TILE]; i64 positions[POSITIONS ? TILE : 1]; } sorted;
    __shared__ unsigned short starts[WARPS][256];
    __shared__ int group_totals[8];
    __shared__ i64 destinations[256];
    const Span span(a, blockIdx.x);
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, first = warp * 32 * EACH + lane;
    T values[EACH];
#pragma unroll
    for (int i = 0; i < EACH; i++) values[i] = a.in[span.start + smaller(first + 32 * i, span.count - 1)];
    volatile u64* state = a.states + i64(blockIdx.x) * 256 + threadIdx.x;
    if (span.tile == 0) {
        // A row's first tile starts each digit after all elements with a smaller one.
        if (threadIdx.x < 256) destinations[threadIdx.x] = a.counts[(span.row * a.passes + a.pass) * 256 + threadIdx.x];
        __syncthreads();
        i64 start = span.start;
        for (int digit = 0; digit < threadIdx.x && threadIdx.x < 256; digit++) start += destinations[digit];
        __syncthreads();
        if (threadIdx.x < 256) destinations[threadIdx.x] = start;
    }
    for (int digit = lane; digit < 256; digit += 32) starts[warp][digit] = 0;
    __syncwarp();

    // Each element's digit, and its rank among those of its warp with that digit. Places past
    // the end count as the last digit, so they sort to the end.
    int places[EACH];
#pragma unroll
    for (int i = 0; i < EACH; i++) {
        const int digit = first + 32 * i < span.count ? digit_of(values[i], a) : 255;
        u32 peers = ~0u;
#pragma unroll
        for (int bit = 1; bit < 256; bit *= 2) {
            const bool is_set = digit & bit;
            peers &= __ballot_sync(~0u, is_set) ^ (is_set ? 0 : ~0u);
        }
        const int rank = starts[warp][digit] + __popc(peers & ((1u << lane) - 1));
        __syncwarp();
        if (peers >> lane == 1) starts[warp][digit] = rank + 1;
        __syncwarp();
        places[i] = rank << 8 | digit;
    }
    __syncthreads();

    int total = 0, through = 0, own = 0;
    if (threadIdx.x < 256) {
        for (int w = 0; w < WARPS; w++) total += starts[w][threadIdx.x];
        own = total - (threadIdx.x == 255 ? TILE - span.count : 0);
        *state = span.tile == 0 ? news(a, true, destinations[threadIdx.x] + own) : news(a, false, own);
        through = total;
        for (int step = 1; step < 32; step *= 2) {
            const int before = __shfl_up_sync(~0u, through, step);
            if (lane >= step) through += before;
        }
        if (lane == 31) group_totals[warp] = through;
    }
    __syncthreads();
    int run = through - total;
    if (threadIdx.x < 256) {
        for (int w = 0; w < warp; w++) run += group_totals[w];
        int start = run;
        for (int w = 0; w < WARPS; w++) {
            const int count = starts[w][threadIdx.x];
            starts[w][threadIdx.x] = start;
            start += count;
        }
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < EACH; i++) {
        places[i] = (places[i] >> 8) + starts[warp][places[i] & 255];
        sorted.values[places[i]] = values[i];
    }
    if (threadIdx.x < 256) {
        const i64 start = span.tile == 0 ? destinations[threadIdx.x] : look_back(a, state, span.tile);
        *state = news(a, true, start + own);
        destinations[threadIdx.x] = start - run;
    }
    __syncthreads();
    i64 to[EACH];
#pragma unroll
    for (int i = 0; i < EACH; i++) {
        const int place = i * THREADS + threadIdx.x;
        const T value = sorted.values[place];
        to[i] = destinations[digit_of(value, a)] + place;
        if (place < span.count) a.out[to[i]] = value;
    }
    if (!POSITIONS) return;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < EACH; i++) {
        const int place = smaller(first + 32 * i, span.count - 1);
        sorted.positions[places[i]] = a.positions_in ? a.positions_in[span.start + place] : span.first + place;
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < EACH; i++)
        if (i * THREADS + threadIdx.x < span.count) a.positions_out[to[i]] = sorted.positions[i * THREADS + threadIdx.x];
}
