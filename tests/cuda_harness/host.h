// Just enough CUDA for g++. Blocks run one after another, and each thread is a fiber that runs until it must wait.
// A warp goes as far as it can before the next starts, which is the order most likely to show a missing barrier.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <ucontext.h>
#include <vector>

using std::max;
using std::min;

#define __global__
#define __device__ static
#define __forceinline__
#define __shared__ __attribute__((section("block_memory"))) static
extern char __start_block_memory[] __attribute__((weak, visibility("hidden")));
extern char __stop_block_memory[] __attribute__((weak, visibility("hidden")));

struct alignas(16) uint4 { unsigned x, y, z, w; };
struct alignas(16) float4 { float x, y, z, w; };
static uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }
static float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }
static struct { unsigned x; } threadIdx, blockIdx, blockDim;

template <class To, class From> static To bits_as(From from) {
    To to{};
    std::memcpy(&to, &from, min(sizeof to, sizeof from));
    return to;
}
#define __int_as_float bits_as<float, int>
#define __float_as_int bits_as<int, float>
#define __log2f log2f
#define __logf logf
#define __expf expf
#define __fdividef(a, b) ((a) / (b))
#define __popc __builtin_popcount
#define __ffs __builtin_ffs
#define __clz(bits) ((bits) ? __builtin_clz(bits) : 32)

// A test can put calls of `note` into a kernel, to count what it does.
static std::vector<int> notes;
static void note(int group, int item) { notes.push_back(group), notes.push_back(item); }
extern "C" int count_notes() { return notes.size() / 2; }
extern "C" void take_notes(int* into) { std::copy(notes.begin(), notes.end(), into), notes.clear(); }

template <class T> static T replace(T* at, T value) { return std::swap(*at, value), value; }
template <class T> static T atomicAdd(T* at, T value) { return replace<T>(at, *at + value); }
template <class T> static T atomicMax(T* at, T value) { return replace<T>(at, max(*at, value)); }
template <class T> static T atomicOr(T* at, T value) { return replace<T>(at, *at | value); }
template <class T> static T atomicCAS(T* at, T seen, T value) { return replace<T>(at, *at == seen ? value : *at); }

namespace {
enum State { READY, IN_WARP, AT_BARRIER, DONE };
enum Fault { NONE, SPLIT_WARP, SPLIT_BLOCK };
constexpr size_t STACK = 1 << 16;

// GCC's own jumps save three words, and are several times as quick as the C library's.
typedef void* Place[5];
__attribute__((noinline, noreturn)) void jump(Place to) { __builtin_longjmp(to, 1); }

struct Fiber {
    Place resume;
    void* stack;
    State state;
    int line;  // of the call that it waits in
    long long offered;
} fibers[1024];
Place scheduler;
long long exchanged[32];
unsigned voted;  // a bit for each of those that is not 0
void (*body)(void**);
void** arguments;

__attribute__((noinline)) void wait_in(State state, int line) {
    Fiber& self = fibers[threadIdx.x];
    self.state = state, self.line = line;
    if (!__builtin_setjmp(self.resume)) jump(scheduler);
}

void serve() {
    for (;;) body(arguments), wait_in(DONE, 0);
}

__attribute__((noinline)) void resume(unsigned thread) {
    threadIdx.x = thread;
    if (__builtin_setjmp(scheduler)) return;
    Fiber& fiber = fibers[thread];
    if (fiber.stack) jump(fiber.resume);
    static ucontext_t start;
    getcontext(&start);
    start.uc_stack.ss_sp = fiber.stack = std::malloc(STACK), start.uc_stack.ss_size = STACK;
    makecontext(&start, serve, 0);
    setcontext(&start);
}

bool agree(const Fiber& a, const Fiber& b) { return a.state == b.state && a.line == b.line; }

Fault run_warp(unsigned first, bool backward) {
    for (;;) {
        for (unsigned lane = 0; lane < 32; ++lane) resume(first + (backward ? 31 - lane : lane));
        voted = 0;
        for (unsigned lane = 0; lane < 32; ++lane) {
            if (!agree(fibers[first], fibers[first + lane])) return SPLIT_WARP;
            exchanged[lane] = fibers[first + lane].offered;
            voted |= (unsigned)(exchanged[lane] != 0) << lane;
        }
        if (fibers[first].state != IN_WARP) return NONE;
    }
}

Fault run_block(bool backward) {
    if (__start_block_memory) std::memset(__start_block_memory, 0xA5, __stop_block_memory - __start_block_memory);
    do {
        for (unsigned first = 0; first < blockDim.x; first += 32) {
            if (Fault fault = run_warp(backward ? blockDim.x - 32 - first : first, backward)) return fault;
        }
        for (unsigned first = 0; first < blockDim.x; first += 32) {
            if (!agree(fibers[0], fibers[first])) return SPLIT_BLOCK;
        }
    } while (fibers[0].state != DONE);
    return NONE;
}

int run_grid(void (*kernel)(void**), void** values, unsigned blocks, unsigned threads, bool backward) {
    body = kernel, arguments = values, blockDim.x = threads;
    for (unsigned block = 0; block < blocks; ++block) {
        blockIdx.x = backward ? blocks - 1 - block : block;
        if (Fault fault = run_block(backward)) {
            for (Fiber& fiber : fibers) std::free(fiber.stack), fiber.stack = nullptr;
            return fault;
        }
    }
    return NONE;
}

template <class T> T shuffle(T value, int from, int line) {
    fibers[threadIdx.x].offered = bits_as<long long>(value);
    wait_in(IN_WARP, line);
    return from >= 0 && from < 32 ? bits_as<T>(exchanged[from]) : value;
}

unsigned ballot(bool vote, int line) {
    shuffle<long long>(vote, 0, line);
    return voted;
}
}  // namespace

#define __syncthreads() wait_in(AT_BARRIER, __LINE__)
#define __shfl_up_sync(lanes, value, by) shuffle(value, (int)(threadIdx.x % 32) - (by), __LINE__)
#define __shfl_down_sync(lanes, value, by) shuffle(value, (int)(threadIdx.x % 32) + (by), __LINE__)
#define __shfl_xor_sync(lanes, value, by) shuffle(value, (int)(threadIdx.x % 32) ^ (by), __LINE__)
#define __ballot_sync(lanes, vote) ballot(vote, __LINE__)
