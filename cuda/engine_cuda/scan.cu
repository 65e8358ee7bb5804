// One block turns the counts of many groups into their starting places.
#include "common.cuh"

extern "C" __global__ void scan_groups(long long* counts, int groups, long long* total) {
    long long before = 0;
    for (int base = 0; base < groups; base += blockDim.x) {
        int group = base + threadIdx.x;
        long long count = group < groups ? counts[group] : 0, in_chunk;
        long long through = running_sum(count, &in_chunk);
        if (group < groups) counts[group] = before + through - count;
        before += in_chunk;
    }
    if (threadIdx.x == 0) *total = before;
}
