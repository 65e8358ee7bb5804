// The depth under a mask, on the sampling grid, smoothed and mended. 0 where there is no point.
#include "depth_filter.cuh"

#define UNSURE -1.0f  // in the mask, with no depth

// The depth that most of a 3x3 square agree on, or 0 if fewer than three do.
__device__ __forceinline__ float mend(const float* square, Step step) {
    int most = 2;
    float mended = 0.0f;
#pragma unroll
    for (int candidate = 0; candidate < 9; ++candidate) {
        int agreeing = 0;
        float total = 0.0f;
#pragma unroll
        for (int at = 0; at < 9; ++at) {
            if (linked(square[candidate], square[at], step)) ++agreeing, total += square[at];
        }
        if (most <= 4 && agreeing > most) most = agreeing, mended = total / (float)agreeing;
    }
    return square[4] > 0.0f || most >= 6 ? mended : 0.0f;
}

__device__ __forceinline__ void support(float z, float a, float b, Step step, int* links, float* sum, float* count) {
    bool to_a = linked(z, a, step), to_b = linked(z, b, step);
    *links += to_a + to_b;
    if (to_a && to_b) *sum += a + b, *count += 2.0f;
}

extern "C" __global__ void filter_depth(
    const unsigned char* mask, const float* depth, int has_depth, int frame_width, int stride, int width, int height,
    float step0, float step1, float step2, float* filtered) {
    int pixel = thread_index();
    if (pixel >= width * height) return;
    int x = pixel % width, y = pixel / width;
    if (!mask[(y * frame_width + x) * stride]) {
        filtered[pixel] = 0.0f;
        return;
    }
    float square[9];
#pragma unroll
    for (int at = 0; at < 9; ++at) {
        int column = x + at % 3 - 1, row = y + at / 3 - 1, source = (row * frame_width + column) * stride;
        square[at] = 0.0f;
        if (column >= 0 && column < width && row >= 0 && row < height && mask[source]) {
            square[at] = !has_depth ? 1.0f : is_known(depth[source]) ? depth[source] : UNSURE;
        }
    }
    Step step = {step0, step1, step2};
    float z = square[4], sum = z, count = 1.0f;
    int links = 0;
    support(z, square[3], square[5], step, &links, &sum, &count);
    support(z, square[1], square[7], step, &links, &sum, &count);
    support(z, square[0], square[8], step, &links, &sum, &count);
    support(z, square[2], square[6], step, &links, &sum, &count);
    bool between = (square[3] > 0.0f && square[5] > 0.0f) || (square[1] > 0.0f && square[7] > 0.0f);
    filtered[pixel] = links > 2 ? sum / count : z > 0.0f || between ? mend(square, step) : 0.0f;
}
