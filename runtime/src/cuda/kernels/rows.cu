// Several passes over each row, in which one reduction's result goes into the next. A team of
// threads has a row to itself. If HOLDS, the row fits their registers, and is read only once.

template <int NUMBER> FN void sweep(const Args& a, const Place& home, bool is_needed, Held (&held)[CHUNKS], Known& known) {
    typedef Pass<NUMBER> P;
    constexpr int BATCH = NUMBER == 0 || CHUNKS < 4 ? CHUNKS : 4;
    const int team = 1 << a.team_bits, member = threadIdx.x & (team - 1);
    const Index vectors = a.reduced;
    typename P::Total total = P::empty();
    Index first = member;
#pragma unroll 1
    do {
#pragma unroll
        for (int batch = 0; batch < CHUNKS; batch += BATCH) {
            Place at[BATCH];
            typename P::Inputs in[BATCH];
#pragma unroll
            for (int u = 0; u < BATCH && batch + u < CHUNKS; u++) {
                at[u] = home;
                locate<SPLIT, AXES>(a, at[u], smaller(first + (batch + u) * team, vectors - 1));
                if (WHOLE_VECTORS) at[u].lanes = LANES;
                in[u] = P::load_inputs(a, at[u]);
            }
#pragma unroll
            for (int u = 0; u < BATCH && batch + u < CHUNKS; u++) {
                const typename P::Outputs out = P::compute(a, at[u], in[u], held[batch + u], known);
                // A variant that holds is chosen so that only its last chunk can lie past the row.
                if ((!HOLDS || batch + u == CHUNKS - 1) && first + (batch + u) * team >= vectors) continue;
                if constexpr (NUMBER < LEVELS) {
                    EACH_LANE if (lane < at[u].lanes) total = P::merge(total, P::lift(out, lane));
                } else if (is_needed) {
                    P::store_outputs(a, at[u], out);
                }
            }
        }
        first += CHUNKS * team;
    } while (!HOLDS && first < vectors);

    if constexpr (NUMBER < LEVELS) {
        total = from_lane(merge_row<P>(total, team), threadIdx.x % 32 & -team);
        P::conclude(a, home, total, known, is_needed && member == 0);
    }
    if constexpr (NUMBER + 1 < PASSES) sweep<NUMBER + 1>(a, home, is_needed, held, known);
}

extern "C" __global__ void __launch_bounds__(THREADS) fused(const Args a) {
    const Index row = Index(blockIdx.x) * (THREADS >> a.team_bits) + (threadIdx.x >> a.team_bits), count = a.count;
    Place home = {};
    locate<0, SPLIT>(a, home, smaller(row, count - 1));
    home.lanes = 1;
    Held held[CHUNKS];
    Known known;
    begin_row(a, home, known);
    sweep<0>(a, home, row < count, held, known);
}
