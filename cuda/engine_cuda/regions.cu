// Connected regions by union-find, to drop small ones and fill holes. Pictures of `height` rows may be stacked.
// Each tile is labelled and measured in shared memory, so that only its borders and its pieces need global atomics.
// cupyx's labelling would allocate and synchronise on every frame.
#include "common.cuh"

#ifndef REGION_ROWS  // of a tile, which is a warp wide
#define REGION_ROWS 16
#endif
#define OPEN (1 << 30)  // set in the area of a region that touches the edge

// A hole's row of `soundings`: the sums of the depths in it and beside it, and their packed counts.
#define INSIDE 0
#define AROUND 1
#define COUNTS 2
#define SOUNDINGS 3

// Where a root's tallies are. Two pixels side by side cannot both be roots, so they share a slot.
__device__ __forceinline__ int slot_of(int pixel, int width) { return pixel / width * ((width + 1) / 2) + pixel % width / 2; }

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

// Paths in a tile are short. Atomic reads let racecheck tell them from a mistake.
__device__ __forceinline__ int root_in_tile(int* parents, int pixel) {
    for (int parent = atomicOr(parents + pixel, 0); parent != pixel; parent = atomicOr(parents + pixel, 0)) pixel = parent;
    return pixel;
}

template <bool IN_TILE>
__device__ __forceinline__ void unite(int* parents, int a, int b) {
    while (true) {
        a = IN_TILE ? root_in_tile(parents, a) : root_of(parents, a);
        b = IN_TILE ? root_in_tile(parents, b) : root_of(parents, b);
        if (a == b || atomicCAS(parents + max(a, b), max(a, b), min(a, b)) == max(a, b)) return;
    }
}

// Bits 0 to 2 stand for the pixels to the left, in the middle and to the right, in this row and the one above.
// Gives those above to join, without the joins that the pixel to the left or right makes.
__device__ __forceinline__ unsigned upward_joins(unsigned here, unsigned above, bool corners_touch) {
    if (above & 2) return here & above & 1 ? 0 : 2;
    return corners_touch ? above & ~here : 0;
}

struct Corner {
    int x, y, pixel;
};

// Of this block's tile.
__device__ __forceinline__ Corner tile_corner(int width, int height) {
    int columns = (width + WARP - 1) / WARP, rows = (height + REGION_ROWS - 1) / REGION_ROWS, tile = blockIdx.x;
    int x = tile % columns * WARP, y = tile / columns % rows * REGION_ROWS;
    Corner corner = {x, y, (tile / columns / rows * height + y) * width + x};
    return corner;
}

__device__ __forceinline__ unsigned around_lane(unsigned row) { return (unsigned)((long long)row << 1 >> lane_index()) & 7; }

// Points each pixel of `value` to the first of its piece within the tile, whose slot gets the piece's area.
extern "C" __global__ void label_tiles(
    const unsigned char* mask, int width, int height, int value, int has_depth, int* parents, int* areas,
    long long* soundings) {
    __shared__ int tile_parents[REGION_ROWS * WARP], tile_areas[REGION_ROWS * WARP];
    __shared__ unsigned members[REGION_ROWS];
    Corner corner = tile_corner(width, height);
    int own = threadIdx.x, row = own / WARP, x = corner.x + lane_index(), y = corner.y + row;
    int pixel = corner.pixel + row * width + lane_index();
    bool inside = x < width && y < height, member = inside && mask[pixel] == value;
    Run run = find_run(member);
    unsigned in_row = __ballot_sync(ALL_LANES, member);
    tile_parents[own] = own - __clz(__ballot_sync(ALL_LANES, run.leads) << (WARP - 1 - lane_index()));
    tile_areas[own] = 0;
    if (lane_index() == 0) members[row] = in_row;
    __syncthreads();  // each run is a piece

    unsigned joins = member && row ? upward_joins(around_lane(in_row), around_lane(members[row - 1]), value) : 0;
    for (int side = 0; side < 3; ++side) {
        if (joins >> side & 1) unite<true>(tile_parents, own, own - WARP + side - 1);
    }
    __syncthreads();  // the pieces are joined

    int root = own;
    while (tile_parents[root] != root) root = tile_parents[root];
    if (member && run.leads) {
        atomicAdd(tile_areas + root, run.behind + 1);
        if (x == 0 || x + run.behind == width - 1 || y == 0 || y == height - 1) atomicOr(tile_areas + root, OPEN);
    }
    __syncthreads();  // the pieces are measured

    if (member) parents[pixel] = corner.pixel + root / WARP * width + root % WARP;
    if (!inside || own % 2) return;
    int slot = slot_of(pixel, width), area = tile_areas[own] | tile_areas[own + 1];
    areas[slot] = area;
    if (!area || !has_depth) return;
    for (int column = 0; column < SOUNDINGS; ++column) soundings[(size_t)slot * SOUNDINGS + column] = 0;
}

__device__ __forceinline__ unsigned around_pixel(const unsigned char* at, int x, int width, int value) {
    return (x > 0 && at[-1] == value) | (at[0] == value) << 1 | (x < width - 1 && at[1] == value) << 2;
}

// A block has a thread for each pixel of its tile's top row, left column and right column.
extern "C" __global__ void join_tiles(const unsigned char* mask, int width, int height, int value, int* parents) {
    Corner corner = tile_corner(width, height);
    int beside = (int)threadIdx.x - WARP, row = beside < 0 ? 0 : beside / 2;
    int column = beside < 0 ? (int)threadIdx.x : beside % 2 * (WARP - 1);
    int x = corner.x + column, y = corner.y + row, pixel = corner.pixel + row * width + column;
    if ((beside >= 0 && row == 0) || x >= width || y >= height || mask[pixel] != value) return;
    unsigned here = around_pixel(mask + pixel, x, width, value);
    unsigned above = y ? around_pixel(mask + pixel - width, x, width, value) : 0;
    bool joined_above = row && (above & 3) == 3;
    if (column == 0 && here & 1 && !joined_above) unite<false>(parents, pixel, pixel - 1);
    unsigned joins = upward_joins(here, above, value) & (row == 0 ? 7 : column == 0 ? 1 : 4);
    for (int side = 0; side < 3; ++side) {
        if (joins >> side & 1) unite<false>(parents, pixel, pixel - width + side - 1);
    }
}

// Adds each piece to its region's root.
extern "C" __global__ void measure_regions(
    const unsigned char* mask, int slots, int width, int value, int* parents, int* areas) {
    int slot = thread_index(), area = slot < slots ? areas[slot] : 0;
    if (!area) return;
    int in_row = (width + 1) / 2, pixel = slot / in_row * width + slot % in_row * 2;
    int root = slot_of(root_of(parents, pixel + (mask[pixel] != value)), width);
    if (root == slot) return;
    atomicAdd(areas + root, area & ~OPEN);
    if (area & OPEN) atomicOr(areas + root, OPEN);
}

extern "C" __global__ void drop_regions(
    int pixels, int width, int* parents, const int* areas, int smallest, unsigned char* mask) {
    int pixel = thread_index();
    if (pixel >= pixels || !mask[pixel]) return;
    if ((areas[slot_of(root_of(parents, pixel), width)] & ~OPEN) < smallest) mask[pixel] = 0;
}

// The slot of the hole that this thread's pixel lies in, or -1.
__device__ __forceinline__ int own_hole(const unsigned char* mask, int pixels, int width, int* parents, const int* areas) {
    if (thread_index() >= pixels || mask[thread_index()]) return -1;
    int slot = slot_of(root_of(parents, thread_index()), width);
    return areas[slot] & OPEN ? -1 : slot;
}

extern "C" __global__ void sound_holes(
    const unsigned char* mask, const float* depth, int pixels, int width, int* parents, const int* areas,
    long long* soundings) {
    int pixel = thread_index(), hole = own_hole(mask, pixels, width, parents, areas);
    if (!__ballot_sync(ALL_LANES, hole >= 0)) return;
    long long inside = 0, around = 0, counts = 0;
    if (hole >= 0) {
        if (is_known(depth[pixel])) inside = depth_units(depth[pixel]), counts = pack(1, 0);
        for (int at = pixel - 1; at <= pixel + 1; at += 2) {
            if (mask[at] && is_known(depth[at])) around += depth_units(depth[at]), ++counts;
        }
    }
    Run run = find_run(hole);
    long long* row = soundings + (size_t)max(hole, 0) * SOUNDINGS;
    add_run(run, row + INSIDE, inside);
    add_run(run, row + AROUND, around);
    add_run(run, row + COUNTS, counts);
}

__device__ __forceinline__ double mean_depth(long long sum, long long count) { return (double)sum / (double)count / DEPTH_UNITS; }

extern "C" __global__ void fill_holes(
    int pixels, int width, int* parents, const int* areas, const long long* soundings, int has_depth, int largest,
    double largest_at_1m, double deepest, unsigned char* mask) {
    int hole = own_hole(mask, pixels, width, parents, areas);
    if (hole < 0) return;
    bool fills = areas[hole] <= largest;
    const long long* row = soundings + (size_t)hole * SOUNDINGS;
    if (has_depth && low_count(row[COUNTS])) {
        double around = mean_depth(row[AROUND], low_count(row[COUNTS]));
        double inside = high_count(row[COUNTS]) ? mean_depth(row[INSIDE], high_count(row[COUNTS])) : around;
        fills = (double)areas[hole] * around * around <= largest_at_1m && fabs(inside - around) <= deepest;
    }
    if (fills) mask[thread_index()] = 1;
}
