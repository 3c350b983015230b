// The arguments of a fused kernel, and how a thread finds and moves its elements.
// `cuda/arguments.rs` packs the arguments in this order.

struct Axis { i64 size; u32 multiplier, shift; };
struct Access { u64 start; i64 stride[AXES + FOLDS]; };
struct Table { u64 start, last; };
struct Args {
    i64 length, height;      // elements along the last axis, and along the one before
    i64 count;               // threads' worth of elements, or of results in a reduction
#ifdef REDUCES
    i64 reduced;             // vectors in each result
    i64 team_bits, results;
    u64 partial;
#endif
#ifdef COPIES_REST
    u64 first_rest_block, rest_output, sizes[3], starts[3], lengths[3];
#endif
    Axis axis[AXES];
    Access access[ACCESSES];
    u64 word[WORDS];
    Table table[TABLES];
};

// A thread's first element, how many follow it along the last axis, its place in a tile, and its turn in a fold.
struct Place { Index index[AXES]; int lanes, x, y; Index turn = 0; };

FN Index divide(Index n, const Axis& axis) {
    if constexpr (sizeof(Index) == 8) return n / axis.size;
    else return (__umulhi(u32(n), axis.multiplier) + u32(n)) >> axis.shift;
}

// Spreads a flat number over the axes FROM..TO.
template <int FROM, int TO> FN void locate(const Args& a, Place& at, Index flat) {
#pragma unroll
    for (int d = TO - 1; d > FROM; d--) {
        const Index rest = divide(flat, a.axis[d]);
        at.index[d] = flat - rest * Index(a.axis[d].size);
        flat = rest;
    }
    at.index[FROM] = flat;
    if (TO == AXES) {
        at.index[AXES - 1] *= LANES;
        at.lanes = LANES == 1 ? 1 : smaller(Index(LANES), Index(a.length) - at.index[AXES - 1]);
    }
}

// How an input or output runs along the last axis.
enum AccessPattern { Aligned, Adjacent, Constant, Strided };

template <AccessPattern PATTERN> FN Index offset(const Access& access, const Place& at, int lane) {
    const Index along = at.index[AXES - 1] + (PATTERN == Aligned || lane < at.lanes ? lane : 0);
    Index sum = PATTERN == Constant ? 0 : PATTERN == Strided ? along * Index(access.stride[AXES - 1]) : along;
#pragma unroll
    for (int d = 0; d < AXES - 1; d++) sum += at.index[d] * Index(access.stride[d]);
    if constexpr (FOLDS) sum += at.turn * Index(access.stride[AXES + FOLDS - 1]);
    return sum;
}

// The same access, with its strides of zero plain to the compiler.
template <u32 BITS> FN Access still_along(Access access) {
#pragma unroll
    for (int d = 0; d < AXES && d < 32; d++)
        if (BITS >> d & 1) access.stride[d] = 0;
    return access;
}

#define EACH_LANE _Pragma("unroll") for (int lane = 0; lane < LANES; lane++)
template <class T> using Lanes = Vector<T, LANES>;

// Buffers are padded, so an aligned load may run past the last element.
template <class T, AccessPattern PATTERN> FN Lanes<T> load(const Access& access, const Place& at) {
    const T* data = (const T*)access.start;
    if (PATTERN == Aligned) return *(const Lanes<T>*)(data + offset<PATTERN>(access, at, 0));
    Lanes<T> values;
    EACH_LANE values.lane[lane] = data[offset<PATTERN>(access, at, lane)];
    return values;
}

template <class T, AccessPattern PATTERN> FN Lanes<T> positions(const Access& access, const Place& at) {
    Lanes<T> values;
    EACH_LANE values.lane[lane] = access.start + offset<PATTERN>(access, at, lane);
    return values;
}

// An input that is shifted round along the axis whose index another one counts.
template <class T, AccessPattern PATTERN, AccessPattern COUNTER>
FN Lanes<T> rolled(const Access& access, const Place& at, const Access& counter, const Args& a, int word) {
    const T* data = (const T*)access.start;
    const Index shift = Index(a.word[word]) - Index(counter.start), wrapped = a.word[word + 1], shifted = a.word[word + 2];
    Lanes<T> values;
    EACH_LANE {
        const int own = lane < at.lanes ? lane : 0;
        const Index place = offset<PATTERN>(access, at, own) + (offset<COUNTER>(counter, at, own) < shift ? wrapped : shifted);
        if (PATTERN == Aligned && COUNTER == Constant) return *(const Lanes<T>*)(data + place);
        values.lane[lane] = data[place];
    }
    return values;
}

template <class T, AccessPattern PATTERN> FN void store(const Access& access, const Place& at, const Lanes<T>& values) {
    T* data = (T*)access.start;
    if (PATTERN == Aligned && at.lanes == LANES) {
        *(Lanes<T>*)(data + offset<PATTERN>(access, at, 0)) = values;
    } else {
        EACH_LANE if (lane < at.lanes) data[offset<PATTERN>(access, at, lane)] = values.lane[lane];
    }
}

template <class T> FN T scalar(const Args& a, int word) {
    union { u64 words[2]; T value; } both = {{a.word[word], sizeof(T) > 8 ? a.word[word + 1] : 0}};
    return both.value;
}

// Lanes past the end hold any index, so it is clamped.
template <class T> FN T gather(const Table& table, i64 index) {
    return ((const T*)table.start)[smaller(u64(index), table.last)];
}
