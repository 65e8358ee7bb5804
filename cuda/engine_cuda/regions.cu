// Connected regions by union-find, to drop small ones and fill holes. Pictures of `height` rows may be stacked.
// cupyx's labelling would allocate and synchronise on every frame.
#include "common.cuh"

// `tallies` has a row of `pixels` values for each of these, kept at a region's root. Without depth, only the first.
#define AREA 0
#define INSIDE 1
#define AROUND 3  // INSIDE and AROUND are each a count and then a sum of depths
#define OPEN (1LL << 62)  // set in the area of a region that touches the edge

// Parents only ever point to lower pixels of the region, so halving the path is safe beside other threads.
__device__ __forceinline__ int root_of(int* parents, int pixel) {
    volatile int* links = parents;
    for (int parent = links[pixel]; parent != pixel; parent = links[pixel]) {
        int grandparent = links[parent];
        if (grandparent != parent) links[pixel] = grandparent;
        pixel = grandparent;
    }
    return pixel;
}

__device__ __forceinline__ void unite(int* parents, int a, int b) {
    while (true) {
        a = root_of(parents, a), b = root_of(parents, b);
        if (a == b || atomicCAS(parents + max(a, b), max(a, b), min(a, b)) == max(a, b)) return;
    }
}

// Each pixel starts as a child of the first of its run within the warp.
extern "C" __global__ void start_regions(
    const unsigned char* mask, int pixels, int width, int value, int tally_rows, int* parents, long long* tallies) {
    int pixel = thread_index();
    bool member = pixel < pixels && mask[pixel] == value;
    bool first = member && (lane_index() == 0 || pixel % width == 0 || mask[pixel - 1] != value);
    unsigned firsts_so_far = __ballot_sync(ALL_LANES, first) << (WARP - 1 - lane_index());
    if (member) parents[pixel] = pixel - __clz(firsts_so_far);
    if (first) {
        for (int row = 0; row < tally_rows; ++row) tallies[(size_t)row * pixels + pixel] = 0;
    }
}

// A join is skipped where the pixel to the left or right makes the same one.
extern "C" __global__ void join_regions(
    const unsigned char* mask, int pixels, int width, int height, int value, int corners_touch, int* parents) {
    int pixel = thread_index();
    if (pixel >= pixels || mask[pixel] != value) return;
    int x = pixel % width, above = pixel - width;
    bool left = x > 0 && mask[pixel - 1] == value;
    if (left && lane_index() == 0) unite(parents, pixel, pixel - 1);
    if (pixel / width % height == 0) return;
    bool above_left = x > 0 && mask[above - 1] == value;
    if (mask[above] == value) {
        if (!(left && above_left)) unite(parents, pixel, above);
    } else if (corners_touch) {
        if (above_left && !left) unite(parents, pixel, above - 1);
        if (x < width - 1 && mask[above + 1] == value && mask[pixel + 1] != value) unite(parents, pixel, above + 1);
    }
}

extern "C" __global__ void measure_regions(
    const unsigned char* mask, int pixels, int width, int height, int value, int* parents, long long* tallies) {
    int pixel = thread_index();
    int root = pixel < pixels && mask[pixel] == value ? root_of(parents, pixel) : -1;
    Run run = find_run(root);
    if (root < 0) return;
    if (run.leads) add_to(tallies + root, run.behind + 1);
    int x = pixel % width, y = pixel / width % height;
    if (x == 0 || x == width - 1 || y == 0 || y == height - 1) {
        atomicOr((unsigned long long*)(tallies + root), (unsigned long long)OPEN);
    }
}

extern "C" __global__ void drop_regions(
    int pixels, int* parents, const long long* tallies, int smallest, unsigned char* mask) {
    int pixel = thread_index();
    if (pixel < pixels && mask[pixel] && (tallies[root_of(parents, pixel)] & ~OPEN) < smallest) mask[pixel] = 0;
}

__device__ __forceinline__ void tally_depth(long long* count, int pixels, float z) {
    if (!is_known(z)) return;
    add_to(count, 1);
    add_to(count + pixels, depth_units(z));
}

extern "C" __global__ void sound_holes(
    const unsigned char* mask, const float* depth, int pixels, int* parents, long long* tallies) {
    int pixel = thread_index();
    if (pixel >= pixels || mask[pixel]) return;
    long long* hole = tallies + root_of(parents, pixel);
    if (hole[AREA] & OPEN) return;
    tally_depth(hole + (size_t)INSIDE * pixels, pixels, depth[pixel]);
    for (int side = -1; side <= 1; side += 2) {
        if (mask[pixel + side]) tally_depth(hole + (size_t)AROUND * pixels, pixels, depth[pixel + side]);
    }
}

__device__ __forceinline__ double mean_depth(const long long* count, int pixels) {
    return (double)count[pixels] / (double)count[0] / DEPTH_UNITS;
}

extern "C" __global__ void fill_holes(
    int pixels, int* parents, const long long* tallies, int has_depth, int largest, double largest_at_1m,
    double deepest, unsigned char* mask) {
    int pixel = thread_index();
    if (pixel >= pixels || mask[pixel]) return;
    const long long* hole = tallies + root_of(parents, pixel);
    if (hole[AREA] & OPEN) return;
    bool fills = hole[AREA] <= largest;
    if (has_depth && hole[(size_t)AROUND * pixels]) {
        double around = mean_depth(hole + (size_t)AROUND * pixels, pixels);
        double inside = hole[(size_t)INSIDE * pixels] ? mean_depth(hole + (size_t)INSIDE * pixels, pixels) : around;
        fills = (double)hole[AREA] * around * around <= largest_at_1m && fabs(inside - around) <= deepest;
    }
    if (fills) mask[pixel] = 1;
}
