// Stable sorts of the rows of `T`: bitonic for short rows, and by 8-bit digits for long ones.
// With POSITIONS, each element's first position travels with it.

struct Args {
    const T* in; T* out; const i64* positions_in; i64* positions_out;
    u64* counts;             // [row][pass][digit], zero at first
    volatile u64* states;    // [row][tile][digit], zero at first
    i64 rows, length, tiles, pass, passes;
    u64 least;               // no key is smaller, so digits are taken from the difference
    i64 minus_one;           // as a constant, it would be compiled away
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

// A block has a thread for each digit.
constexpr int THREADS = 256, WARPS = THREADS / 32, TILE = THREADS * EACH;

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

// The lanes of a warp that have the same digit. Logic is what limits a pass, so a vote is inverted
// by the multiplier, which would be idle.
FN u32 peers_of(u32 digit, int minus_one) {
    u32 votes[8];
#pragma unroll
    for (int bit = 0; bit < 8; bit++)
        asm volatile("{ .reg .pred set; .reg .b32 one;"
                     "and.b32 one, %1, %2; setp.ne.u32 set, one, 0;"
                     "vote.sync.ballot.b32 %0, set, 0xffffffff; @!set mad.lo.s32 %0, %0, %3, %3; }"
                     : "=r"(votes[bit]) : "r"(digit), "r"(1 << bit), "r"(minus_one));
    u32 peers = votes[0] & votes[1];
#pragma unroll
    for (int bit = 2; bit < 8; bit += 2) asm("lop3.b32 %0, %0, %1, %2, 0x80;" : "+r"(peers) : "r"(votes[bit]), "r"(votes[bit + 1]));
    return peers;
}

// Sorts a tile by one digit in shared memory, so that each digit's run is written side by side.
// It counts before it ranks, so its news is out well before later tiles look for it.
extern "C" __global__ void __launch_bounds__(THREADS, 3) move_digits(const Args a) {
    __shared__ union { T values[TILE]; i64 positions[POSITIONS ? TILE : 1]; } sorted;
    __shared__ u32 starts[WARPS][256];
    __shared__ int group_totals[WARPS];
    __shared__ i64 destinations[256];
    const Span span(a, blockIdx.x);
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, first = warp * 32 * EACH + lane;
    T values[EACH];
#pragma unroll
    for (int i = 0; i < EACH; i++) values[i] = 32 * i < span.count - first ? (a.in + span.start + first)[32 * i] : T();
    i64 start = span.start;
    if (span.tile == 0) {
        // A row's first tile starts each digit after all elements with a smaller one.
        destinations[threadIdx.x] = a.counts[(span.row * a.passes + a.pass) * 256 + threadIdx.x];
        __syncthreads();
#pragma unroll 4
        for (int digit = 0; digit < threadIdx.x; digit++) start += destinations[digit];
    }
#pragma unroll
    for (int i = 0; i < 256; i += 32) starts[warp][i + lane] = 0;
    __syncwarp();

    // Four to a word. Places past the end count as the last digit, so they sort to the end.
    u32 digits[EACH / 4] = {};
#pragma unroll
    for (int i = 0; i < EACH; i++) {
        const u32 digit = 32 * i < span.count - first ? digit_of(values[i], a) : 255;
        atomicAdd(&starts[warp][digit], 1);
        digits[i / 4] |= digit << i % 4 * 8;
    }
    // Or the compiler would keep them unpacked, and run out of registers.
#pragma unroll
    for (u32& word : digits) asm volatile("" : "+r"(word));
    __syncthreads();

    int total = 0;
    for (int w = 0; w < WARPS; w++) total += starts[w][threadIdx.x];
    const int own = total - (threadIdx.x == 255 ? TILE - span.count : 0);
    volatile u64* state = a.states + i64(blockIdx.x) * 256 + threadIdx.x;
    *state = span.tile == 0 ? news(a, true, start + own) : news(a, false, own);
    int through = total;
    for (int step = 1; step < 32; step *= 2) {
        const int before = __shfl_up_sync(~0u, through, step);
        if (lane >= step) through += before;
    }
    if (lane == 31) group_totals[warp] = through;
    __syncthreads();
    int run = through - total;
    for (int w = 0; w < WARPS; w++) run += w < warp ? group_totals[w] : 0;
    for (int w = 0, next = run; w < WARPS; w++) {
        const int count = starts[w][threadIdx.x];
        starts[w][threadIdx.x] = next;
        next += count;
    }
    __syncthreads();

    int places[EACH];
#pragma unroll
    for (int i = 0; i < EACH; i++) {
        const u32 digit = digits[i / 4] >> i % 4 * 8 & 255, peers = peers_of(digit, a.minus_one);
        places[i] = starts[warp][digit] + __popc(peers & ((1u << lane) - 1));
        __syncwarp();
        if (peers >> lane == 1) starts[warp][digit] = places[i] + 1;
        __syncwarp();
        sorted.values[places[i]] = values[i];
    }
    if (span.tile > 0) {
        start = look_back(a, state, span.tile);
        *state = news(a, true, start + own);
    }
    destinations[threadIdx.x] = start - run;
    __syncthreads();

    const int left = span.count - threadIdx.x;
    i64 to[EACH];
    const auto write = [&](int i, bool is_whole) {
        const T value = sorted.values[i * THREADS + threadIdx.x];
        to[i] = destinations[digit_of(value, a)];
        if (is_whole || i * THREADS < left) (a.out + threadIdx.x + to[i])[i * THREADS] = value;
    };
    // With no branch between them, the reads of a whole tile overlap.
    if (span.count == TILE) {
#pragma unroll
        for (int i = 0; i < EACH; i++) write(i, true);
    } else {
#pragma unroll (POSITIONS ? EACH : 1)
        for (int i = 0; i < EACH; i++) write(i, false);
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
        if (i * THREADS < left) (a.positions_out + threadIdx.x + to[i])[i * THREADS] = sorted.positions[i * THREADS + threadIdx.x];
}
