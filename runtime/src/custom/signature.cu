// Describes types at compile time, so that `launch` can check and pack its arguments.
// `custom/signature.rs` lists the known types and the members' names, and reads the result.
struct __half;
struct __nv_bfloat16;

namespace cuprite_signature {
constexpr int pointer = 256, unknown = pointer - 1, array = -1;

template <class T, bool = __is_enum(T)> struct Unlisted { static constexpr int value = unknown; };
template <class T> struct Code : Unlisted<T> {};
template <class T> struct Unlisted<T, true> : Code<__underlying_type(T)> {};
template <class T> struct Code<const T> : Code<T> {};
template <class T> struct Code<volatile T> : Code<T> {};
template <class T> struct Code<const volatile T> : Code<T> {};
template <class T> struct Code<T* __restrict__> : Code<T*> {};
template <class T> struct Code<T*> {
    static constexpr int value = pointer + (Code<T>::value < pointer ? Code<T>::value : unknown);
};

// One type, which its parts follow. `count` is an array's length, or else the number of parts.
struct Entry { int code, size, alignment, offset, name, count; };

// With too little room it only counts, which gives the room for a second pass.
template <int Room> struct Table {
    Entry entries[Room];
    int used;
    constexpr int add(Entry entry) {
        if (used < Room) entries[used] = entry;
        return used++;
    }
    constexpr void set_count(int entry, int count) {
        if (entry < Room) entries[entry].count = count;
    }
};

template <class T> struct Type {
    template <class Out> static constexpr void describe(Out& out, int offset = 0, int name = -1) {
        int entry = out.add({Code<T>::value, sizeof(T), alignof(T), offset, name, 0});
        if constexpr (__is_class(T)) out.set_count(entry, describe_members(out, Type()));
    }
};

template <class T, decltype(sizeof(0)) Length> struct Type<T[Length]> {
    template <class Out> static constexpr void describe(Out& out, int offset = 0, int name = -1) {
        out.add({array, sizeof(T) * Length, alignof(T), offset, name, Length});
        Type<T>::describe(out);
    }
};

template <class... Parameters> struct Type<void (*)(Parameters...)> {
    template <class Out> static constexpr void describe(Out& out, int offset = 0, int name = -1) {
        out.add({pointer + unknown, 8, 8, offset, name, sizeof...(Parameters)});
        (Type<Parameters>::describe(out), ...);
    }
};

// C++ cannot list a struct's members, so each name that the source's structs use is tried.
template <int Number> struct Name {};
template <class M, class T, int = sizeof(M)> int is_data(M T::*);
template <class Out, class T, int Number> constexpr int describe_member(Out&, Type<T>, Name<Number>, long) {
    return 0;
}
}

#define CUPRITE_CODE(T, code) \
    namespace cuprite_signature { template <> struct Code<T> { static constexpr int value = code; }; }

#define CUPRITE_MEMBER(member, number)                                                               \
    namespace cuprite_signature {                                                                    \
    template <class CupriteOut, class CupriteT>                                                      \
    constexpr auto describe_member(CupriteOut& out, Type<CupriteT>, Name<number>, int)               \
        -> decltype(is_data(&CupriteT::member)) {                                                    \
        constexpr int offset = __INTADDR__(&((CupriteT*)0)->member);                                 \
        Type<decltype(CupriteT::member)>::describe(out, offset, number);                             \
        return 1;                                                                                    \
    }                                                                                                \
    }
