// Lab and the two mixtures, for one pixel.
#ifndef ENGINE_COLOR_CUH
#define ENGINE_COLOR_CUH

#include "common.cuh"

#ifndef MOST_COMPONENTS
#define MOST_COMPONENTS 256
#endif

// The table of the colour space: 256 levels of light, the rows of the matrix to XYZ over white, the slope near black.
#define SPACE_SIZE (256 + 9 + 1)
// A component: its mean, the rows of the lower triangular W, and c. Its term is exp(c - |W (x - mean)|^2).
// A mixture on chrominance alone has zeros for lightness.
#define COMPONENT_SIZE (3 + 6 + 1)

struct Lab {
    float l, a, b;
};

// The caller's barrier makes the copy visible.
__device__ __forceinline__ void share(float* shared, const float* values, int count) {
    for (int at = threadIdx.x; at < count; at += blockDim.x) shared[at] = values[at];
}

__device__ __forceinline__ float response(const float* space, int axis, float red, float green, float blue) {
    const float* row = space + 256 + 3 * axis;
    float ratio = row[0] * red + row[1] * green + row[2] * blue;
    return ratio > 0.008856f ? exp2f(__log2f(ratio) * (1.0f / 3.0f)) : space[SPACE_SIZE - 1] * ratio + 16.0f / 116.0f;
}

__device__ __forceinline__ Lab to_lab(const float* space, unsigned red, unsigned green, unsigned blue) {
    float r = space[red], g = space[green], b = space[blue];
    float x = response(space, 0, r, g, b), y = response(space, 1, r, g, b), z = response(space, 2, r, g, b);
    Lab lab = {116.0f * y - 16.0f, 500.0f * (x - y), 200.0f * (y - z)};
    return lab;
}

// Log-likelihoods of PIXELS pixels, which share each read of a component.
// Terms are summed relative to the greatest so far, so that far colours do not underflow.
template <int PIXELS>
__device__ __forceinline__ void log_likelihoods(const float* mixture, int components, const Lab* lab, float* out) {
    float greatest[PIXELS], sum[PIXELS];
#pragma unroll
    for (int pixel = 0; pixel < PIXELS; ++pixel) {
        greatest[pixel] = -1e30f;
        sum[pixel] = 1.0f;
    }
    for (const float* c = mixture; c < mixture + components * COMPONENT_SIZE; c += COMPONENT_SIZE) {
#pragma unroll
        for (int pixel = 0; pixel < PIXELS; ++pixel) {
            float dl = lab[pixel].l - c[0], da = lab[pixel].a - c[1], db = lab[pixel].b - c[2];
            float first = c[3] * dl, second = c[4] * dl + c[5] * da, third = c[6] * dl + c[7] * da + c[8] * db;
            float term = c[9] - first * first - second * second - third * third;
            float ratio = __expf(-fabsf(term - greatest[pixel]));
            sum[pixel] = term > greatest[pixel] ? sum[pixel] * ratio + 1.0f : sum[pixel] + ratio;
            greatest[pixel] = fmaxf(greatest[pixel], term);
        }
    }
#pragma unroll
    for (int pixel = 0; pixel < PIXELS; ++pixel) out[pixel] = greatest[pixel] + __logf(sum[pixel]);
}

__device__ __forceinline__ float posterior_of(float log_odds) {
    return __fdividef(1.0f, 1.0f + __expf(fminf(-log_odds, 60.0f)));
}

#endif
