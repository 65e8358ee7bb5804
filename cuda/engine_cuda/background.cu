// A mixture of Gaussians for each pixel. `state` has a plane for each field of each Gaussian, best ranked first.
// Later Gaussians' weights are kept as shares of what the first leaves, so its matches need not touch them.
#include "common.cuh"

#ifndef GAUSSIANS
#define GAUSSIANS 4
#endif
#define FIELDS 5

struct Gaussian {
    float weight, variance, mean[3];
};

struct Light {
    float value[3], gain[3];
};

// A burnt-out value fits any brighter mean.
__device__ __forceinline__ float offset_of(const Gaussian& gaussian, const Light& light, int channel) {
    return light.value[channel] - fminf(gaussian.mean[channel] * light.gain[channel], 255.0f);
}

__device__ __forceinline__ float square_of(const Gaussian& gaussian, const Light& light) {
    float r = offset_of(gaussian, light, 0), g = offset_of(gaussian, light, 1), b = offset_of(gaussian, light, 2);
    return r * r + g * g + b * b;
}

__device__ __forceinline__ void learn(Gaussian& gaussian, const Light& light, float rate, float least, float most) {
    float pace = rate / gaussian.weight, square = square_of(gaussian, light);
    gaussian.variance = fminf(fmaxf(gaussian.variance + pace * (square - gaussian.variance), least), most);
#pragma unroll
    for (int channel = 0; channel < 3; ++channel) {
        gaussian.mean[channel] += pace * offset_of(gaussian, light, channel) / light.gain[channel];
    }
}

__device__ __forceinline__ Gaussian load(const float* state, size_t pixels, int rank) {
    const float* at = state + rank * FIELDS * pixels;
    Gaussian gaussian = {at[0], at[pixels], {at[2 * pixels], at[3 * pixels], at[4 * pixels]}};
    return gaussian;
}

__device__ __forceinline__ void store(float* state, size_t pixels, int rank, const Gaussian& gaussian) {
    float* at = state + rank * FIELDS * pixels;
    at[0] = gaussian.weight, at[pixels] = gaussian.variance;
    at[2 * pixels] = gaussian.mean[0], at[3 * pixels] = gaussian.mean[1], at[4 * pixels] = gaussian.mean[2];
}

// `mask` comes in as the pixels to hold, whose foreground is not learnt, and goes out as the foreground.
extern "C" __global__ void subtract_background(
    const unsigned char* rgb, int width, int height, float rate, float gain_r, float gain_g, float gain_b, float match,
    float least_variance, float most_variance, float new_variance, float background, float prunes, float across,
    float down, float bow_across, float bow_down, float twist, float* state, unsigned char* mask) {
    int pixel = thread_index(), pixels = width * height;
    if (pixel >= pixels) return;
    float u = (float)(2 * (pixel % width) + 1) / (float)width - 1.0f, v = (float)(2 * (pixel / width) + 1) / (float)height - 1.0f;
    float level = 1.0f + down * v + bow_down * (v * v - 1.0f / 3.0f);
    float evenness = fmaxf(level + (across + twist * v) * u + bow_across * (u * u - 1.0f / 3.0f), 0.1f);
    gain_r *= evenness, gain_g *= evenness, gain_b *= evenness;
    const unsigned char* color = rgb + 3 * (size_t)pixel;
    Light light = {{(float)color[0], (float)color[1], (float)color[2]}, {gain_r, gain_g, gain_b}};
    state += pixel;
    Gaussian all[GAUSSIANS];
    all[0] = load(state, pixels, 0);
    if (square_of(all[0], light) < match * all[0].variance && prunes == 0.0f) {
        all[0].weight += rate * (1.0f - all[0].weight);
        learn(all[0], light, rate, least_variance, most_variance);
        store(state, pixels, 0, all[0]);
        mask[pixel] = 0;
        return;
    }

    int matched = -1;
    float ahead = 0.0f;
#pragma unroll
    for (int rank = 0; rank < GAUSSIANS; ++rank) {
        if (rank > 0) all[rank] = load(state, pixels, rank), all[rank].weight *= 1.0f - all[0].weight;
        if (matched < 0 && all[rank].weight > 0.0f && square_of(all[rank], light) < match * all[rank].variance) matched = rank;
        if (matched < 0) ahead += all[rank].weight;
    }
    bool foreground = all[0].weight > 0.0f && (matched < 0 || ahead > background), held = mask[pixel];
    mask[pixel] = foreground;
    if (foreground && held) return;

#pragma unroll
    for (int rank = 0; rank < GAUSSIANS; ++rank) {
        all[rank].weight *= 1.0f - rate;
        if (rank == matched) all[rank].weight += rate, learn(all[rank], light, rate, least_variance, most_variance);
    }
    if (matched < 0) {
        matched = GAUSSIANS - 1;
        Gaussian fresh = {rate, new_variance, {color[0] / gain_r, color[1] / gain_g, color[2] / gain_b}};
        all[GAUSSIANS - 1] = fresh;
    }
    // Rank is weight over sigma; only the Gaussian that has gained can be out of place.
#pragma unroll
    for (int rank = GAUSSIANS - 1; rank > 0; --rank) {
        Gaussian lower = all[rank], upper = all[rank - 1];
        if (rank == matched && lower.weight * lower.weight * upper.variance >= upper.weight * upper.weight * lower.variance) {
            all[rank] = upper, all[rank - 1] = lower, --matched;
        }
    }
    float rest = 0.0f;
#pragma unroll
    for (int rank = 1; rank < GAUSSIANS; ++rank) {
        float weight = all[rank].weight;
        bool faded = weight < rate && weight * weight * new_variance < rate * rate * all[rank].variance;
        if (weight < 1e-6f || (prunes > 0.0f && (faded || rank == GAUSSIANS - 1))) all[rank].weight = 0.0f;
        rest += all[rank].weight;
    }
    all[0].weight /= all[0].weight + rest;
#pragma unroll
    for (int rank = 0; rank < GAUSSIANS; ++rank) {
        if (rank > 0 && rest > 0.0f) all[rank].weight /= rest;
        store(state, pixels, rank, all[rank]);
    }
}
