// Draws points evenly over their total weight. Points are (dims, count).
#include "common.cuh"

// Weighted points have their count and weight packed in `total`, so that the host need not know them yet.
extern "C" __global__ void resample(
    const float* points, int dims, int count, const long long* running_weights, const long long* total, int weighted,
    int draws, int phase, float* drawn) {
    int draw = thread_index();
    if (draw >= draws) return;
    if (weighted) count = low_count(*total);
    double per_weight = (double)draws / (double)(weighted ? high_count(*total) : count);
    double offset = 1.0 - phase / 256.0;
    int low = 0, high = count - 1;
    while (low < high) {
        int middle = low + (high - low) / 2;
        double running = (double)(weighted ? running_weights[middle] : middle + 1);
        if ((long long)(running * per_weight + offset) > draw) high = middle;
        else low = middle + 1;
    }
    for (int axis = 0; axis < dims; ++axis) {
        drawn[(size_t)axis * draws + draw] = count ? points[(size_t)axis * count + low] : 0.0f;
    }
}
