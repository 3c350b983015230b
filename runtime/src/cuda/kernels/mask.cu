// Counts and lists the places where a mask holds, with a warp for each RUN elements.

struct Args { const u8* mask; i64 size; i64* counts; i64* positions; };

// Calls `visit` with this lane's position and its warp's votes, for each 32 elements of a run.
template <class Visit> FN void each_ballot(const Args& a, i64 run, Visit visit) {
    const i64 first = run * RUN + threadIdx.x % 32;
    const int left = smaller(i64(RUN), a.size - first);
    u8 flags[RUN / 32];
#pragma unroll
    for (int i = 0; i < RUN / 32; i++) flags[i] = 32 * i < left ? a.mask[first + 32 * i] : 0;
#pragma unroll
    for (int i = 0; i < RUN / 32; i++) visit(first + 32 * i, __ballot_sync(~0u, flags[i]));
}

FN i64 own_run() { return i64(blockIdx.x) * (blockDim.x / 32) + threadIdx.x / 32; }

extern "C" __global__ void __launch_bounds__(256) count_true(const Args a) {
    const i64 run = own_run();
    if (run * RUN >= a.size) return;
    int count = 0;
    each_ballot(a, run, [&](i64, u32 votes) { count += __popc(votes); });
    if (threadIdx.x % 32 == 0) a.counts[run] = count;
}

// `counts` now holds their running sum.
extern "C" __global__ void __launch_bounds__(256) list_true(const Args a) {
    const i64 run = own_run();
    if (run * RUN >= a.size) return;
    const u32 own = 1u << threadIdx.x % 32;
    i64* next = a.positions + (run > 0 ? a.counts[run - 1] : 0);
    each_ballot(a, run, [&](i64 position, u32 votes) {
        if (votes & own) next[__popc(votes & (own - 1))] = position;
        next += __popc(votes);
    });
}
