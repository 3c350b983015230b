// The ways to reduce, and how the threads that share a row merge their totals.

template <class T> struct Plain {
    typedef T Total;
    static FN T lift(T value) { return value; }
    static FN T finish(T total) { return total; }
};
template <class T> struct Sum : Plain<T> {
    static FN T empty() { return T(0); }
    static FN T merge(T a, T b) { return plus(a, b); }
};
template <class T> struct Prod : Plain<T> {
    static FN T empty() { return T(1); }
    static FN T merge(T a, T b) { return times(a, b); }
};
template <class T> struct Min : Plain<T> {
    static FN T empty() { return Limits<T>::high(); }
    static FN T merge(T a, T b) { return smaller(a, b); }
};
template <class T> struct Max : Plain<T> {
    static FN T empty() { return Limits<T>::low(); }
    static FN T merge(T a, T b) { return larger(a, b); }
};
// The first position of the extreme, or of the first NaN.
template <class T, bool MAX> struct Extreme {
    struct Total { T value; i64 position; };
    static FN Total empty() { return {MAX ? Limits<T>::low() : Limits<T>::high(), Limits<i64>::high()}; }
    static FN Total lift(T value, i64 position) { return {value, position}; }
    static FN Total merge(Total a, Total b) {
        const bool b_is_nan = b.value != b.value, tie = a.value == b.value || (a.value != a.value && b_is_nan);
        return (tie ? b.position < a.position : b_is_nan || (MAX ? b.value > a.value : b.value < a.value)) ? b : a;
    }
    static FN i64 finish(Total total) { return total.position; }
};
template <class T> using ArgMin = Extreme<T, false>;
template <class T> using ArgMax = Extreme<T, true>;

// The generated code has one of these for each pass over a row.
template <int NUMBER> struct Pass;

// A total from another lane of the warp.
template <class Total> FN Total from_lane(Total total, int lane) {
    u32 words[(sizeof(Total) + 3) / 4] = {};
    memcpy(words, &total, sizeof(Total));
#pragma unroll
    for (u32& word : words) word = __shfl_sync(~0u, word, lane);
    memcpy(&total, words, sizeof(Total));
    return total;
}

// Merges over each `count` neighbouring lanes. The first of them gets the total.
template <class P> FN typename P::Total merge_lanes(typename P::Total total, int count) {
#pragma unroll 1
    for (int half = count / 2; half > 0; half /= 2) total = P::merge(total, from_lane(total, threadIdx.x % 32 ^ half));
    return total;
}

// Merges over a team of neighbouring threads. The first of them in each warp gets the total.
template <class P> FN typename P::Total merge_row(typename P::Total total, int team) {
    total = merge_lanes<P>(total, smaller(team, 32));
    if (team <= 32) return total;
    __shared__ typename P::Total totals[32];
    const int warps = team / 32, warp = threadIdx.x / 32;
    if (threadIdx.x % 32 == 0) totals[warp] = total;
    __syncthreads();
    return merge_lanes<P>(totals[(warp & -warps) + (threadIdx.x & (warps - 1))], warps);
}
