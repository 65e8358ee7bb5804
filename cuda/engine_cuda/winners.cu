// Exact two-winner search with per-node sums. Points are (dims, count), nodes (node_count, dims), dims >= 3.
//
// A block's points lie close together. Its threads share out the nodes, keep those near enough to the block's box
// in a shared tile, and then each compares its own point with the tile alone.
#include "common.cuh"

#ifndef SEARCH_BLOCK
#define SEARCH_BLOCK 128
#endif
#ifndef NODE_TILE
#define NODE_TILE 1024
#endif
#ifndef WEIGHT  // columns of the totals
#define WEIGHT 0
#define ERROR 1
#define UTILITY 2
#define RIVAL 3
#define OFFSETS 4
#endif

struct Point {
    float x, y, z;
    const float* column;  // its place in the first row of the points
};

struct Podium {
    float best, runner;
    int first, second;
};

struct Box {
    float low[3], high[3];
};

__device__ __forceinline__ float block_max(float value) {
    __shared__ float of_warp[SEARCH_BLOCK / WARP];
    for (int step = 1; step < WARP; step *= 2) value = fmaxf(value, __shfl_xor_sync(ALL_LANES, value, step));
    if (lane_index() == 0) of_warp[threadIdx.x / WARP] = value;
    __syncthreads();
    for (int warp = 0; warp < SEARCH_BLOCK / WARP; ++warp) value = fmaxf(value, of_warp[warp]);
    __syncthreads();  // the next call writes the maxima again
    return value;
}

__device__ __forceinline__ float4 load_node(const float* nodes, int dims, int node) {
    const float* row = nodes + (size_t)node * dims;
    return make_float4(row[0], row[1], row[2], __int_as_float(node));
}

// Rounds as a point's distance does, so it never exceeds that of a point in the box.
__device__ __forceinline__ float square_gap(const Box& box, float4 node) {
    float x = fmaxf(fmaxf(box.low[0] - node.x, node.x - box.high[0]), 0.0f);
    float y = fmaxf(fmaxf(box.low[1] - node.y, node.y - box.high[1]), 0.0f);
    float z = fmaxf(fmaxf(box.low[2] - node.z, node.z - box.high[2]), 0.0f);
    return x * x + y * y + z * z;
}

// Ties go to the lower index, so the order of the tile does not matter.
__device__ __forceinline__ void compare(
    const float4* tile, int size, Point point, int count, const float* nodes, int dims, Podium& podium) {
    for (int slot = 0; slot < size; ++slot) {
        float4 candidate = tile[slot];
        float dx = point.x - candidate.x, dy = point.y - candidate.y, dz = point.z - candidate.z;
        float square = dx * dx + dy * dy + dz * dz;
        if (square > podium.runner) continue;
        int node = __float_as_int(candidate.w);
        for (int axis = 3; axis < dims; ++axis) {
            float delta = point.column[(size_t)axis * count] - nodes[(size_t)node * dims + axis];
            square += delta * delta;
        }
        if (square < podium.best || (square == podium.best && node < podium.first)) {
            podium.runner = podium.best, podium.second = podium.first;
            podium.best = square, podium.first = node;
        } else if (square < podium.runner || (square == podium.runner && node < podium.second)) {
            podium.runner = square, podium.second = node;
        }
    }
}

__device__ __forceinline__ Podium search(Point point, int count, const float* nodes, int node_count, int dims, bool both) {
    __shared__ float4 tile[NODE_TILE];
    __shared__ int tile_size;
    const Podium nobody = {INFINITE, INFINITE, -1, -1};
    Box box = {{-block_max(-point.x), -block_max(-point.y), -block_max(-point.z)},
               {block_max(point.x), block_max(point.y), block_max(point.z)}};

    // Each thread offers its node nearest to the box. No true winner is farther than the winners among these.
    float reach = INFINITE;
    if (node_count > 2 * SEARCH_BLOCK) {
        float4 offer = load_node(nodes, dims, threadIdx.x);
        float least = square_gap(box, offer);
        for (int node = threadIdx.x + SEARCH_BLOCK; node < node_count; node += SEARCH_BLOCK) {
            float4 other = load_node(nodes, dims, node);
            float gap = square_gap(box, other);
            if (gap < least) least = gap, offer = other;
        }
        tile[threadIdx.x] = offer;
        __syncthreads();  // the offers are in
        Podium among_offers = nobody;
        compare(tile, SEARCH_BLOCK, point, count, nodes, dims, among_offers);
        reach = block_max(both ? among_offers.runner : among_offers.best);
    }

    Podium podium = nobody;
    for (int base = 0; base < node_count; base += NODE_TILE) {
        if (threadIdx.x == 0) tile_size = 0;
        __syncthreads();  // the tile is empty
        for (int node = base + threadIdx.x; node < min(base + NODE_TILE, node_count); node += SEARCH_BLOCK) {
            float4 candidate = load_node(nodes, dims, node);
            if (square_gap(box, candidate) <= reach) tile[atomicAdd(&tile_size, 1)] = candidate;
        }
        __syncthreads();  // the tile is full
        compare(tile, tile_size, point, count, nodes, dims, podium);
        __syncthreads();  // the tile has been read
    }
    return podium;
}

// Threads past the end repeat the last point, so that all reach the barriers.
__device__ __forceinline__ Point own_point(const float* points, int count) {
    const float* column = points + min(thread_index(), count - 1);
    Point point = {column[0], column[count], column[2 * (size_t)count], column};
    return point;
}

extern "C" __global__ void assign_points(
    const float* points, int dims, int count, const float* nodes, int node_count, int* winners) {
    int first = search(own_point(points, count), count, nodes, node_count, dims, false).first;
    if (thread_index() < count) winners[thread_index()] = first;
}

// `winners` is (2, count). `totals` starts at zero; its RIVAL column gets each node's farthest point, as a key.
extern "C" __global__ void compete(
    const float* points, int dims, int count, const unsigned char* weights, int weighted, const float* nodes,
    int node_count, float offset_scale, float square_scale, int* winners, long long* totals) {
    Point point = own_point(points, count);
    Podium podium = search(point, count, nodes, node_count, dims, true);
    int index = thread_index();
    long long weight = index >= count ? 0 : weighted ? weights[index] : 1;
    if (index < count) winners[index] = podium.first, winners[(size_t)count + index] = podium.second;

    Run run = find_run(podium.first);
    long long* row = totals + (size_t)podium.first * (OFFSETS + dims);
    float runner = node_count > 1 ? podium.runner : podium.best;
    add_run(run, row + WEIGHT, weight);
    add_run(run, row + ERROR, weight * (long long)(podium.best * square_scale));
    add_run(run, row + UTILITY, weight * (long long)((runner - podium.best) * square_scale));
    for (int axis = 0; axis < dims; ++axis) {
        float offset = point.column[(size_t)axis * count] - nodes[(size_t)podium.first * dims + axis];
        add_run(run, row + OFFSETS + axis, weight * (long long)(offset * offset_scale));
    }
    long long key = index < count ? (long long)__float_as_int(podium.best) << 32 | index : 0;
    for (int step = 1; step < WARP; step *= 2) {
        long long other = __shfl_down_sync(ALL_LANES, key, step);
        if (step <= run.behind && other > key) key = other;
    }
    if (run.leads) atomicMax((unsigned long long*)(row + RIVAL), (unsigned long long)key);
}

// Turns each node's key into its farthest point, and that point's second winner.
extern "C" __global__ void name_farthest(
    const float* points, int dims, int count, const int* winners, int node_count, long long* totals, float* farthest) {
    int node = thread_index();
    if (node >= node_count) return;
    long long* row = totals + (size_t)node * (OFFSETS + dims);
    int point = (int)(row[RIVAL] & 0xffffffff);
    if (row[WEIGHT]) row[RIVAL] = winners[(size_t)count + point];
    for (int axis = 0; axis < dims; ++axis) {
        farthest[(size_t)node * dims + axis] = row[WEIGHT] ? points[(size_t)axis * count + point] : 0.0f;
    }
}

// The lower winner in the high half. Negative where there is no second winner.
extern "C" __global__ void key_pairs(const int* winners, int count, long long* keys) {
    int point = thread_index();
    if (point >= count) return;
    int first = winners[point], second = winners[(size_t)count + point];
    keys[point] = second < 0 ? -1 : (long long)min(first, second) << 32 | max(first, second);
}
