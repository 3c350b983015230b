// Reductions, with the work before and after them fused in. A team of threads shares each result, and
// `finish` merges the parts when several blocks do. The order is fixed, so results repeat.

typedef Pass<0> R;
typedef R::Total Total;

// Works out and writes all that follows from the totals of the result at a place.
FN void conclude(const Args& a, Place at, int lane, Total total) {
    Known known;
    at.index[AXES - 1] += lane;
    at.lanes = 1;
    R::conclude(a, at, total, known, true);
}

// Merges over a team whose members are `spacing` threads apart. Member 0 gets the total.
FN Total merge_team(Total total, int member, int team, int spacing) {
    __shared__ Total totals[256];
    for (int half = team / 2; half > 0; half /= 2) {
        if (member >= half && member < 2 * half) totals[threadIdx.x] = total;
        __syncthreads();
        if (member < half) total = R::merge(total, totals[threadIdx.x + half * spacing]);
    }
    return total;
}

#ifndef PARTS_None
FN void merge_parts(const Args& a, int splits, int team_bits, i64 block) {
    const int team = 1 << team_bits, width = 256 >> team_bits, member = threadIdx.x >> (8 - team_bits);
    const i64 result = block * width + (threadIdx.x & (width - 1));
    const Total* partial = (const Total*)a.partial;
    constexpr int BATCH = (32 + sizeof(Total) - 1) / sizeof(Total);
    Total total = R::empty();
    for (int next = member; result < a.results && next < splits; next += BATCH * team) {
        Total parts[BATCH];
#pragma unroll
        for (int u = 0; u < BATCH; u++) parts[u] = next + u * team < splits ? partial[(next + u * team) * a.results + result] : R::empty();
#pragma unroll
        for (int u = 0; u < BATCH; u++) total = R::merge(total, parts[u]);
    }
    total = merge_team(total, member, team, width);
    if (member > 0 || result >= a.results) return;
    Place at = {};
    const Index line = ALONG_ROWS ? 0 : Index(result) / Index(a.length), column = ALONG_ROWS ? 0 : result - line * a.length;
    if (ALONG_ROWS) locate<0, SPLIT>(a, at, result);
    else locate<SPLIT, AXES>(a, at, line * Index(a.axis[AXES - 1].size) + column / LANES);
    conclude(a, at, column % LANES, total);
}
#endif

// Counts the blocks that have written their parts, and wraps to zero with the last.
__device__ u32 arrivals;

FN void reduce(const Args& a, Index block) {
    // Neighbouring threads take neighbouring elements: of one result along rows, else of several.
    const int team = 1 << a.team_bits, width = 256 >> a.team_bits;
    const int member = ALONG_ROWS ? threadIdx.x & (team - 1) : threadIdx.x >> (8 - a.team_bits);
    const Index result = block * width + (ALONG_ROWS ? threadIdx.x >> a.team_bits : threadIdx.x & (width - 1));
    const bool is_needed = result < Index(a.count);
    Place home = {};
    locate<ALONG_ROWS ? 0 : SPLIT, ALONG_ROWS ? SPLIT : AXES>(a, home, result);
    // A skewed row is read from the boundary before it, so that its loads are whole vectors too.
    const int skew = SKEWED ? (a.access[GUIDE].start / GUIDE_SIZE + offset<Constant>(a.access[GUIDE], home, 0)) % LANES : 0;
    const Index vectors = SKEWED ? (Index(a.length) + skew + LANES - 1) / LANES : Index(a.reduced);
    // The blocks that share a result take turns along it, so that the card reads one stretch of memory at a time.
    const Index begin = Index(blockIdx.y) * team, step = Index(gridDim.y) * team, end = is_needed ? vectors : 0;

    constexpr int TOTALS = ALONG_ROWS ? 1 : LANES;
    Total totals[TOTALS];
#pragma unroll
    for (int i = 0; i < TOTALS; i++) totals[i] = R::empty();
    for (Index next = begin + member; next < end; next += step * UNROLL) {
        Place at[UNROLL];
        R::Inputs in[UNROLL];
#pragma unroll
        for (int u = 0; u < UNROLL; u++) {
            at[u] = home;
            locate<ALONG_ROWS ? SPLIT : 0, ALONG_ROWS ? AXES : SPLIT>(a, at[u], next + u * step < end ? next + u * step : next);
            if (SKEWED) {
                at[u].index[AXES - 1] -= skew;
                at[u].lanes = smaller(Index(LANES), Index(a.length) - at[u].index[AXES - 1]);
            }
            in[u] = R::load_inputs(a, at[u]);
        }
#pragma unroll
        for (int u = 0; u < UNROLL; u++) {
            if (next + u * step >= end) break;
            Held held;
            const R::Outputs values = R::compute(a, at[u], in[u], held, Known());
            const int first_lane = SKEWED ? -smaller(at[u].index[AXES - 1], Index(0)) : 0;
            if (!ALONG_ROWS || (first_lane == 0 && at[u].lanes == LANES)) {
                EACH_LANE totals[lane % TOTALS] = R::merge(totals[lane % TOTALS], R::lift(values, lane));
            } else {
                EACH_LANE if (lane >= first_lane && lane < at[u].lanes) totals[0] = R::merge(totals[0], R::lift(values, lane));
            }
        }
    }

#pragma unroll
    for (int i = 0; i < TOTALS; i++) {
        if (i > 0) __syncthreads();
        const Total total = ALONG_ROWS ? merge_row<R>(totals[i], team) : merge_team(totals[i], member, team, width);
        if (member > 0 || !is_needed || (!ALONG_ROWS && i >= home.lanes)) continue;
#ifdef PARTS_None
        conclude(a, home, i, total);
#else
        const i64 first = ALONG_ROWS ? result : divide(result, a.axis[AXES - 1]) * a.length + home.index[AXES - 1];
        ((Total*)a.partial)[blockIdx.y * a.results + first + i] = total;
#endif
    }
}

extern "C" __global__ void __launch_bounds__(256) fused(const Args a) {
    if (!IN_TURNS) {
        reduce(a, blockIdx.x);
    } else {
        // Rows this short would leave the card waiting for new blocks to start.
#pragma unroll 1
        for (Index block = blockIdx.x; block * (256 >> a.team_bits) < Index(a.count); block += gridDim.x) reduce(a, block);
    }
#ifdef PARTS_OfOne
    // The last block to arrive merges the parts of a lone result, which saves launching `finish`.
    bool is_last = false;
    if (threadIdx.x == 0) {
        __threadfence();
        is_last = atomicInc(&arrivals, gridDim.y - 1) == gridDim.y - 1;
        if (is_last) __threadfence();
    }
    if (__syncthreads_or(is_last)) merge_parts(a, gridDim.y, 8, 0);
#endif
}

#ifdef PARTS_OfSeveral
extern "C" __global__ void __launch_bounds__(256) finish(const Args a, int splits, int team_bits) {
    merge_parts(a, splits, team_bits, blockIdx.x);
}
#endif
