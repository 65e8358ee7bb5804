// Where cells meet: winner triples, and pairs along the outline, listed in reading order.
// Each 2x2 square is cut into the triangles at its top left and bottom right.
#include "common.cuh"

struct Meetings {
    int here, right, below, left, above;
    bool forward, backward, across, down;
};

__device__ __forceinline__ bool differ(int a, int b, int c) { return a != b && b != c && c != a; }

// A neighbour that is not linked counts as this pixel's own cell, and so meets nothing.
__device__ __forceinline__ Meetings meet(const int* owners, const unsigned char* links, int width, int pixels) {
    int pixel = thread_index(), joined = pixel < pixels ? links[pixel] : 0;
    Meetings at;
    at.here = joined ? owners[pixel] : 0;
    at.right = joined & RIGHT ? owners[pixel + 1] : at.here;
    at.below = joined & DOWN ? owners[pixel + width] : at.here;
    at.left = joined & LEFT ? owners[pixel - 1] : at.here;
    at.above = joined & UP ? owners[pixel - width] : at.here;
    at.forward = differ(at.here, at.below, at.right);
    at.backward = differ(at.here, at.above, at.left);
    at.across = at.here != at.right && (joined & links[pixel + 1]) != INTERIOR;
    at.down = at.here != at.below && (joined & links[pixel + width]) != INTERIOR;
    return at;
}

__device__ __forceinline__ long long counts_of(Meetings at) { return pack(at.forward + at.backward, at.across + at.down); }

extern "C" __global__ void count_meetings(
    const int* owners, const unsigned char* links, int width, int pixels, long long* block_counts) {
    long long in_block;
    running_sum(counts_of(meet(owners, links, width, pixels)), &in_block);
    if (threadIdx.x == 0) block_counts[blockIdx.x] = in_block;
}

// What does not fit in `room` rows is left out; the host sees that from the counts, and asks again.
extern "C" __global__ void list_meetings(
    const int* owners, const unsigned char* links, int width, int pixels, const long long* block_starts, int room,
    int* triples, int* pairs) {
    Meetings at = meet(owners, links, width, pixels);
    long long in_block;
    long long before = block_starts[blockIdx.x] + running_sum(counts_of(at), &in_block) - counts_of(at);
    long long triple = high_count(before), pair = low_count(before);
    if (at.forward && triple < room) {
        triples[3 * triple] = at.here, triples[3 * triple + 1] = at.below, triples[3 * triple + 2] = at.right;
    }
    triple += at.forward;
    if (at.backward && triple < room) {
        triples[3 * triple] = at.here, triples[3 * triple + 1] = at.above, triples[3 * triple + 2] = at.left;
    }
    if (at.across && pair < room) pairs[2 * pair] = at.here, pairs[2 * pair + 1] = at.right;
    pair += at.across;
    if (at.down && pair < room) pairs[2 * pair] = at.here, pairs[2 * pair + 1] = at.below;
}
