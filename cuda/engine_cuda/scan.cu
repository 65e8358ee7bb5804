// Turns the counts of many groups into their starting places: first within each block, and then across blocks.
// Both kernels are launched with the same grid.
#include "common.cuh"

extern "C" __global__ void scan_blocks(long long* counts, int groups, long long* block_totals) {
    int group = thread_index();
    long long count = group < groups ? counts[group] : 0, in_block;
    long long through = running_sum(count, &in_block);
    if (group < groups) counts[group] = through - count;
    if (threadIdx.x == 0) block_totals[blockIdx.x] = in_block;
}

extern "C" __global__ void add_earlier_blocks(long long* starts, int groups, const long long* block_totals, long long* total) {
    long long share = 0, before;
    for (int block = threadIdx.x; block < (int)blockIdx.x; block += blockDim.x) share += block_totals[block];
    running_sum(share, &before);
    if (thread_index() < groups) starts[thread_index()] += before;
    if (thread_index() == groups - 1) *total = before + block_totals[blockIdx.x];
}
