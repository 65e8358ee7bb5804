// Constants and helpers that several kernels share. The engine passes its own values as defines.
// No system header is included: NVRTC has none.
#ifndef ENGINE_COMMON_CUH
#define ENGINE_COMMON_CUH

#ifndef DEPTH_UNITS
#define DEPTH_UNITS 65536
#endif
#ifndef NEAREST_DEPTH
#define NEAREST_DEPTH 0.001
#endif
#ifndef FARTHEST_DEPTH
#define FARTHEST_DEPTH 1000.0
#endif

#define WARP 32
#define ALL_LANES 0xffffffffu
#define INFINITE __int_as_float(0x7f800000)

// A grid pixel's links to its neighbours.
#define PRESENT 1
#define RIGHT 2
#define DOWN 4
#define LEFT 8
#define UP 16
#define INTERIOR 31

__device__ __forceinline__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ __forceinline__ int lane_index() { return threadIdx.x % WARP; }

__device__ __forceinline__ bool is_known(float z) { return z > (float)NEAREST_DEPTH && z <= (float)FARTHEST_DEPTH; }
// An unknown depth does not count against a pixel.
__device__ __forceinline__ bool may_be_skin(float z, float nearest, float farthest) {
    return !((z > 0.0f && z < nearest) || (z > farthest && z < INFINITE));
}
__device__ __forceinline__ long long depth_units(float z) { return (long long)(z * (float)DEPTH_UNITS); }

// Whole numbers add up alike in any order, and two's complement lets the unsigned atomic take signed ones.
__device__ __forceinline__ void add_to(long long* total, long long value) {
    atomicAdd((unsigned long long*)total, (unsigned long long)value);
}

// Neighbouring lanes with one key. They pool their values, so that only the first needs an atomic.
// Every lane of the warp must take part.
struct Run {
    bool leads;
    int behind;  // lanes of the run after this one
};

__device__ __forceinline__ Run find_run(int key) {
    int previous = __shfl_up_sync(ALL_LANES, key, 1);
    Run run;
    run.leads = lane_index() == 0 || key != previous;
    unsigned later_leaders = __ballot_sync(ALL_LANES, run.leads) >> lane_index() >> 1;
    run.behind = later_leaders ? __ffs(later_leaders) - 1 : WARP - 1 - lane_index();
    return run;
}

__device__ __forceinline__ void add_run(Run run, long long* total, long long value) {
    for (int step = 1; step < WARP; step *= 2) {
        long long other = __shfl_down_sync(ALL_LANES, value, step);
        if (step <= run.behind) value += other;
    }
    if (run.leads && value) add_to(total, value);
}

// The sum of the values of this thread and those before it. Every thread of the block must call it.
__device__ __forceinline__ long long running_sum(long long value, long long* block_total) {
    __shared__ long long warp_totals[WARP];
    for (int step = 1; step < WARP; step *= 2) {
        long long other = __shfl_up_sync(ALL_LANES, value, step);
        if (lane_index() >= step) value += other;
    }
    int warp = threadIdx.x / WARP;
    if (lane_index() == WARP - 1) warp_totals[warp] = value;
    __syncthreads();
    long long total = 0;
    for (int other = 0; other < (int)blockDim.x / WARP; ++other) {
        if (other == warp) value += total;
        total += warp_totals[other];
    }
    *block_total = total;
    __syncthreads();  // the next call writes the totals again
    return value;
}

// Two counts in one number, so that one scan serves both.
__device__ __forceinline__ long long pack(long long high, int low) { return high << 31 | low; }
__device__ __forceinline__ long long high_count(long long packed) { return packed >> 31; }
__device__ __forceinline__ int low_count(long long packed) { return (int)(packed & 0x7fffffff); }

#endif
