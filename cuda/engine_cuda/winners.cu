// Exact two-winner search with per-node sums. Points are (dims, count), nodes (node_count, dims), dims >= 3.
//
// The nodes come binned by their first two coordinates. Each thread compares its point with the nodes in a window of
// cells, and widens the window until no node outside it can be nearer. Neighbouring points read the same few nodes.
#include "common.cuh"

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

// `entries` holds the bits of x, y and z and the index of each node, cell by cell in reading order.
struct NodeGrid {
    const float* nodes;
    const int *entries, *starts;
    double left, top, per_unit;
    int columns, rows;
};

// In double precision, as the host has binned the nodes.
__device__ __forceinline__ int bin_of(double value, double origin, double per_unit, int bins) {
    return (int)fmin(fmax((value - origin) * per_unit, 0.0), bins - 1.0);
}

// Ties go to the lower index, so the order of the entries does not matter.
__device__ __forceinline__ void compare(const NodeGrid& grid, int entry, Point point, int count, int dims, Podium& podium) {
    uint4 bits = ((const uint4*)grid.entries)[entry];
    int node = bits.w;
    float dx = point.x - __int_as_float(bits.x), dy = point.y - __int_as_float(bits.y), dz = point.z - __int_as_float(bits.z);
    float square = dx * dx + dy * dy + dz * dz;
    if (square > podium.runner) return;
    for (int axis = 3; axis < dims; ++axis) {
        float delta = point.column[(size_t)axis * count] - grid.nodes[(size_t)node * dims + axis];
        square += delta * delta;
    }
    if (square < podium.best || (square == podium.best && node < podium.first)) {
        podium.runner = podium.best, podium.second = podium.first;
        podium.best = square, podium.first = node;
    } else if (square < podium.runner || (square == podium.runner && node < podium.second)) {
        podium.runner = square, podium.second = node;
    }
}

__device__ __forceinline__ Podium search(const NodeGrid& grid, Point point, int count, int dims, bool both) {
    for (float reach = 1.0f / (float)(grid.per_unit * grid.per_unit);;) {  // a squared distance
        double margin = sqrtf(reach) * 1.0001f;
        int left = bin_of(point.x - margin, grid.left, grid.per_unit, grid.columns);
        int right = bin_of(point.x + margin, grid.left, grid.per_unit, grid.columns) + 1;
        int top = bin_of(point.y - margin, grid.top, grid.per_unit, grid.rows);
        int bottom = bin_of(point.y + margin, grid.top, grid.per_unit, grid.rows) + 1;
        Podium podium = {INFINITE, INFINITE, -1, -1};
        for (int row = top; row < bottom; ++row) {
            const int* starts = grid.starts + row * grid.columns;
            for (int entry = starts[left], end = starts[right]; entry < end; ++entry) compare(grid, entry, point, count, dims, podium);
        }
        float needed = both ? podium.runner : podium.best;
        if (needed <= reach || (right - left == grid.columns && bottom - top == grid.rows)) return podium;
        reach = fminf(needed, 4.0f * reach);
    }
}

// Threads past the end repeat the last point, so that all take part in the shuffles.
__device__ __forceinline__ Point own_point(const float* points, int count) {
    const float* column = points + min(thread_index(), count - 1);
    Point point = {column[0], column[count], column[2 * (size_t)count], column};
    return point;
}

extern "C" __global__ void assign_points(
    const float* points, int dims, int count, const float* nodes, const int* entries, const int* starts, double left,
    double top, double per_unit, int columns, int rows, int* winners) {
    NodeGrid grid = {nodes, entries, starts, left, top, per_unit, columns, rows};
    int first = search(grid, own_point(points, count), count, dims, false).first;
    if (thread_index() < count) winners[thread_index()] = first;
}

// `winners` is (2, count). `totals` starts at zero; its RIVAL column gets each node's farthest point, as a key.
extern "C" __global__ void compete(
    const float* points, int dims, int count, const float* nodes, const int* entries, const int* starts, double left,
    double top, double per_unit, int columns, int rows, const unsigned char* weights, int weighted, float offset_scale,
    float square_scale, int* winners, long long* totals) {
    NodeGrid grid = {nodes, entries, starts, left, top, per_unit, columns, rows};
    Point point = own_point(points, count);
    Podium podium = search(grid, point, count, dims, true);
    int index = thread_index();
    long long weight = index >= count ? 0 : weighted ? weights[index] : 1;
    if (index < count) winners[index] = podium.first, winners[(size_t)count + index] = podium.second;

    podium.first = max(podium.first, 0);  // distances can overflow in a search that was started on a forecast
    Run run = find_run(podium.first);
    long long* row = totals + (size_t)podium.first * (OFFSETS + dims);
    float runner = podium.second >= 0 ? podium.runner : podium.best;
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
