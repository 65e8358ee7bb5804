// Sums over the pixels that each node has won.
#include "common.cuh"

#ifndef STATISTICS_COLUMNS  // each of COUNT, RIM_COUNT, RED, RISE_U and RISE_V is the first of a group
#define COUNT 0
#define RIM_COUNT 4
#define RED 8
#define RISE_U 11
#define RISE_V 13
#define STATISTICS_COLUMNS 15
#endif

__device__ __forceinline__ void add_place(Run run, long long* columns, bool counts, int x, int y, long long z) {
    add_run(run, columns, counts);
    add_run(run, columns + 1, counts ? x : 0);
    add_run(run, columns + 2, counts ? y : 0);
    add_run(run, columns + 3, counts ? z : 0);
}

// `sums` starts at zero. Also marks each point's pixel with its winner.
extern "C" __global__ void sum_cells(
    const int* places, const int* winners, int count, const float* filtered, const unsigned char* links, int width,
    const unsigned char* rgb, int frame_width, int stride, int* owners, long long* sums) {
    bool real = thread_index() < count;
    int point = min(thread_index(), count - 1), pixel = places[point], node = winners[point];
    int x = pixel % width, y = pixel / width, joined = real ? links[pixel] : 0;
    if (real) owners[pixel] = node;
    long long z = depth_units(filtered[pixel]);
    long long* row = sums + (size_t)node * STATISTICS_COLUMNS;
    Run run = find_run(node);
    add_place(run, row + COUNT, real, x, y, z);
    add_place(run, row + RIM_COUNT, real && joined != INTERIOR, x, y, z);
    const unsigned char* color = rgb + 3 * (size_t)((y * frame_width + x) * stride);
    for (int channel = 0; channel < 3; ++channel) add_run(run, row + RED + channel, real ? color[channel] : 0);
    add_run(run, row + RISE_U, joined & RIGHT ? depth_units(filtered[pixel + 1]) - z : 0);
    add_run(run, row + RISE_U + 1, (joined & RIGHT) != 0);
    add_run(run, row + RISE_V, joined & DOWN ? depth_units(filtered[pixel + width]) - z : 0);
    add_run(run, row + RISE_V + 1, (joined & DOWN) != 0);
}
