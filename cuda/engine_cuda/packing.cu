// To and from the compact forms in which pictures and results cross the bus.
#include "common.cuh"

extern "C" __global__ void widen_depth(const unsigned short* units, int pixels, float per_metre, float* depth) {
    if (thread_index() < pixels) depth[thread_index()] = (float)units[thread_index()] / per_metre;
}

// From a bit for each pixel, or from a byte that may have any value.
extern "C" __global__ void take_mask(const unsigned char* given, int is_packed, int pixels, unsigned char* mask) {
    int pixel = thread_index();
    if (pixel < pixels) mask[pixel] = is_packed ? given[pixel / 8] >> pixel % 8 & 1 : given[pixel] != 0;
}

// Also counts the mask's pixels that have a depth, or without depth all of them.
extern "C" __global__ void pack_mask(
    const unsigned char* mask, const float* depth, int has_depth, int pixels, int* words, int* measured) {
    int pixel = thread_index();
    bool member = pixel < pixels && mask[pixel];
    unsigned word = __ballot_sync(ALL_LANES, member);
    int in_warp = __popc(__ballot_sync(ALL_LANES, member && (!has_depth || is_known(depth[pixel]))));
    if (lane_index() || pixel >= pixels) return;
    words[pixel / WARP] = word;
    if (in_warp) atomicAdd(measured, in_warp);
}

// A thread moves 16 bytes. Returns where the next array starts.
__device__ __forceinline__ long long append(const unsigned char* array, int bytes, long long start, unsigned char* packet) {
    long long at = 16LL * thread_index() - start;
    if (at >= 0 && at + 16 <= bytes) {
        *(uint4*)(packet + start + at) = *(const uint4*)(array + at);
    } else if (at >= 0) {
        for (; at < bytes; ++at) packet[start + at] = array[at];
    }
    return start + (bytes + 15LL) / 16 * 16;
}

// Lays arrays end to end, each on a multiple of 16 bytes, so that one copy fetches them all.
extern "C" __global__ void gather(
    const unsigned char* a, int a_bytes, const unsigned char* b, int b_bytes, const unsigned char* c, int c_bytes,
    const unsigned char* d, int d_bytes, const unsigned char* e, int e_bytes, const unsigned char* f, int f_bytes,
    unsigned char* packet) {
    long long start = append(a, a_bytes, 0, packet);
    start = append(b, b_bytes, start, packet);
    start = append(c, c_bytes, start, packet);
    start = append(d, d_bytes, start, packet);
    start = append(e, e_bytes, start, packet);
    append(f, f_bytes, start, packet);
}
