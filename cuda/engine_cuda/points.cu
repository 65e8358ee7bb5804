// Projection and compaction: from the filtered depth to a list of weighted points. A block has one tile of the grid.
#include "depth_filter.cuh"

#ifndef TILE
#define TILE 8
#endif
#ifndef BEND_REACH
#define BEND_REACH 4
#endif
#ifndef BEND_STEP
#define BEND_STEP 2
#endif
#ifndef BENT_WEIGHT
#define BENT_WEIGHT 15
#endif
#ifndef RIM_WEIGHT
#define RIM_WEIGHT 24
#endif

// `tiles` lists the row and column of each. Within one, threads go in Z order.
__device__ __forceinline__ void locate(const int* tiles, int* x, int* y) {
    *y = TILE * tiles[2 * blockIdx.x], *x = TILE * tiles[2 * blockIdx.x + 1];
    for (int bit = 0; 1 << bit < TILE; ++bit) {
        *x += (threadIdx.x >> 2 * bit & 1) << bit;
        *y += (threadIdx.x >> (2 * bit + 1) & 1) << bit;
    }
}

__device__ __forceinline__ float unproject(int position, float centre, float per_pixel, float z) {
    return ((float)position - centre) * per_pixel * z;
}

__device__ __forceinline__ float bend_of(float z, float a, float b, float limit) {
    return fabsf(a - z) < limit && fabsf(b - z) < limit ? fabsf(a + b - 2.0f * z) : 0.0f;
}

#define DEPTH(column, row) \
    ((column) >= 0 && (column) < width && (row) >= 0 && (row) < height ? filtered[(row) * width + (column)] : 0.0f)

// Gives each pixel its links and weight, each tile its packed weight and count, and the bits of the extent.
extern "C" __global__ void link_points(
    const float* filtered, int width, int height, const int* tiles, float step0, float step1, float step2, float bend,
    float per_column, float per_row, float cx, float cy, unsigned char* links, unsigned char* weights,
    long long* tile_counts, int* extent) {
    int x, y, joined = 0, weight = 0;
    locate(tiles, &x, &y);
    float z = DEPTH(x, y), farthest = 0.0f;
    if (z > 0.0f) {
        Step step = {step0, step1, step2};
        joined = PRESENT | RIGHT * linked(z, DEPTH(x + 1, y), step) | LEFT * linked(z, DEPTH(x - 1, y), step) |
                 DOWN * linked(z, DEPTH(x, y + 1), step) | UP * linked(z, DEPTH(x, y - 1), step);
        float limit = (float)BEND_STEP * tolerance(z, step);
        float across = bend_of(z, DEPTH(x - BEND_REACH, y), DEPTH(x + BEND_REACH, y), limit);
        float bent = (across + bend_of(z, DEPTH(x, y - BEND_REACH), DEPTH(x, y + BEND_REACH), limit)) / (bend * z * z);
        weight = joined == INTERIOR ? (int)fminf(1.0f + bent * bent, (float)BENT_WEIGHT) : RIM_WEIGHT;
        farthest = fmaxf(z, fmaxf(fabsf(unproject(x, cx, per_column, z)), fabsf(unproject(y, cy, per_row, z))));
    }
    if (x < width && y < height) links[y * width + x] = joined, weights[y * width + x] = weight;
    for (int step = 1; step < WARP; step *= 2) farthest = fmaxf(farthest, __shfl_xor_sync(ALL_LANES, farthest, step));
    if (lane_index() == 0 && farthest > 0.0f) atomicMax(extent, __float_as_int(farthest));
    long long in_tile;
    running_sum(pack(weight, weight > 0), &in_tile);
    if (threadIdx.x == 0) tile_counts[blockIdx.x] = in_tile;
}

// `index` has a row for each tile, in reading order: its first point, and a bit for each thread that has a point.
extern "C" __global__ void list_points(
    const float* filtered, const unsigned char* weight_grid, int width, int height, const int* tiles,
    const long long* tile_starts, const long long* total, float per_column, float per_row, float cx, float cy,
    float* points, int* places, unsigned char* weights, long long* running_weights, int* index, float* depths) {
    int x, y;
    locate(tiles, &x, &y);
    int weight = x < width && y < height ? weight_grid[y * width + x] : 0;
    int* entry = index + (y / TILE * ((width + TILE - 1) / TILE) + x / TILE) * (1 + TILE * TILE / WARP);
    unsigned present = __ballot_sync(ALL_LANES, weight > 0);
    if (threadIdx.x == 0) entry[0] = low_count(tile_starts[blockIdx.x]);
    if (lane_index() == 0) entry[1 + threadIdx.x / WARP] = present;
    long long in_tile;
    long long through = tile_starts[blockIdx.x] + running_sum(pack(weight, weight > 0), &in_tile);
    if (!weight) return;
    int point = low_count(through) - 1, count = low_count(*total);
    float z = filtered[y * width + x];
    points[point] = unproject(x, cx, per_column, z);
    points[count + point] = unproject(y, cy, per_row, z);
    points[2 * count + point] = depths[point] = z;
    places[point] = y * width + x;
    weights[point] = weight;
    running_weights[point] = high_count(through);
}
