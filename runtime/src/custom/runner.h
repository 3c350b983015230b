// Runs a kernel's blocks on the calling thread. With barriers, each CUDA thread is a fibre.
// `custom/emulator.rs` declares the same `Run` and `Fault`.

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

namespace cuprite_emulator {
struct Run { void (*kernel)(void**); void** arguments; uint3 grid, block; uint64_t first_block, end_block, has_barriers; };
enum Kind : uint32_t { Fine, Memory, Division, Barrier, Assertion, NoStacks };
struct Fault { uint64_t address; Kind kind; uint32_t line, other_line; uint3 block, thread; };

template <class... A> struct Call {
    template <int... I> static void with(void (*kernel)(A...), void** arguments) {
        if constexpr (sizeof...(I) == sizeof...(A)) kernel(*(A*)arguments[I]...);
        else with<I..., sizeof...(I)>(kernel, arguments);
    }
};
template <class... A> void call(void (*kernel)(A...), void** arguments) { Call<A...>::template with<>(kernel, arguments); }

// `line` is the barrier at which a fibre waits, or 0 once its thread has returned.
struct Fibre { jmp_buf place; int line; };
struct State { const Run* run; Fault* fault; jmp_buf escape, scheduler; Fibre* current; int votes, last_votes; };
static thread_local State* state;

static uint3 unflatten(uint64_t flat, uint3 size) {
    return {unsigned(flat % size.x), unsigned(flat / size.x % size.y), unsigned(flat / size.x / size.y)};
}

[[noreturn]] static void fail(Kind kind, uint64_t address, uint32_t line, uint32_t other_line) {
    *state->fault = {address, kind, line, other_line, blockIdx, threadIdx};
    _longjmp(state->escape, 1);
}

static void fail_assertion(int line) { fail(Assertion, 0, line, 0); }

// Unlike `swapcontext`, this switches with no system call.
static __attribute__((noinline)) void jump(jmp_buf from, jmp_buf to) {
    if (!_setjmp(from)) _longjmp(to, 1);
}

static int barrier(int line, bool vote) {
    state->votes += vote;
    state->current->line = line;
    jump(state->current->place, state->scheduler);
    return state->last_votes;
}

static void fibre_main() {
    for (;; state->run->kernel(state->run->arguments)) barrier(0, false);
}

constexpr size_t STACK = 256 << 10;

static __attribute__((noinline)) void start(Fibre* fibre, char* stack) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {stack, 0, STACK};
    makecontext(&context, fibre_main, 0);
    state->current = fibre;
    if (!_setjmp(state->scheduler)) setcontext(&context);
}

static void run_with_barriers(Fibre* fibres, unsigned threads) {
    do {
        for (unsigned t = 0; t < threads; t++) {
            threadIdx = unflatten(t, blockDim), state->current = fibres + t;
            jump(state->scheduler, fibres[t].place);
        }
        state->last_votes = state->votes, state->votes = 0;
        unsigned waiting = 0;
        while (waiting + 1 < threads && !fibres[waiting].line) waiting++;
        for (unsigned t = 0; t < threads; t++) {
            if (fibres[t].line == fibres[waiting].line) continue;
            threadIdx = unflatten(t, blockDim);
            fail(Barrier, 0, fibres[waiting].line, fibres[t].line);
        }
    } while (fibres[0].line);
}

static struct sigaction earlier[2];

static void on_signal(int number, siginfo_t* info, void*) {
    if (state) fail(number == SIGFPE ? Division : Memory, (uint64_t)info->si_addr, 0, 0);
    // Not ours: the instruction runs again under the earlier handler.
    sigaction(number, &earlier[number == SIGFPE], nullptr);
}

extern "C" void cuprite_catch_faults(bool on) {
    struct sigaction action = {};
    action.sa_sigaction = on_signal, action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    sigaction(SIGSEGV, on ? &action : &earlier[0], on ? &earlier[0] : nullptr);
    sigaction(SIGFPE, on ? &action : &earlier[1], on ? &earlier[1] : nullptr);
}

extern "C" void cuprite_run(const Run* run, Fault* fault) {
    const unsigned threads = run->block.x * run->block.y * run->block.z;
    const size_t bytes = run->has_barriers ? threads * (STACK + sizeof(Fibre)) : 1;
    char* const memory = (char*)mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    State own = {run, fault};
    state = &own, gridDim = run->grid, blockDim = run->block;
    if (!_setjmp(own.escape)) {
        if (memory == MAP_FAILED) fail(NoStacks, 0, 0, 0);
        Fibre* const fibres = (Fibre*)(memory + threads * STACK);
        for (unsigned t = 0; run->has_barriers && t < threads; t++) start(fibres + t, memory + t * STACK);
        for (uint64_t block = run->first_block; block < run->end_block; block++) {
            blockIdx = unflatten(block, gridDim);
            if (run->has_barriers) run_with_barriers(fibres, threads);
            else for (unsigned t = 0; t < threads; t++) threadIdx = unflatten(t, blockDim), run->kernel(run->arguments);
        }
    }
    state = nullptr;
    munmap(memory, bytes);
}
}
