// Lab and both mixtures fused: RGB in, posterior or mask out. Pictures are just a run of pixels, so one launch
// takes any number. A thread has 8 pixels, and loads and stores them in whole words. Arrays must be aligned to 16 bytes.
#include "color.cuh"

#define SPAN 8

// Parameters go to shared and not constant memory, since engines with different models share this module.
__device__ __forceinline__ void posteriors_of_span(
    const unsigned char* rgb, int first, int pixels, const float* space, const float* components, int skin_components,
    int background_components, int has_lightness, float prior, float* posteriors) {
    __shared__ float shared_space[SPACE_SIZE];
    unsigned words[3 * SPAN / 4] = {};
    const unsigned char* bytes = rgb + 3 * (size_t)first;
    if (pixels - first >= SPAN) {
#pragma unroll
        for (int load = 0; load < 3; ++load) {
            unsigned long long pair = ((const unsigned long long*)bytes)[load];
            words[2 * load] = (unsigned)pair, words[2 * load + 1] = (unsigned)(pair >> 32);
        }
    } else {
#pragma unroll
        for (int at = 0; at < 3 * SPAN; ++at) {
            if (at / 3 < pixels - first) words[at / 4] |= (unsigned)bytes[at] << 8 * (at % 4);
        }
    }
    share(shared_space, space, SPACE_SIZE);
    Mixtures mixtures = share_mixtures(components, skin_components, background_components);
    __syncthreads();

#define BYTE(at) (words[(at) / 4] >> 8 * ((at) % 4) & 255u)
    Lab lab[SPAN];
    float skin[SPAN], background[SPAN];
#pragma unroll
    for (int at = 0; at < SPAN; ++at) lab[at] = to_lab(shared_space, BYTE(3 * at), BYTE(3 * at + 1), BYTE(3 * at + 2));
    if (has_lightness) weigh<SPAN, true>(mixtures, lab, skin, background);
    else weigh<SPAN, false>(mixtures, lab, skin, background);
#pragma unroll
    for (int at = 0; at < SPAN; ++at) {
        float of_skin = prior * skin[at];
        posteriors[at] = fminf(__fdividef(of_skin, of_skin + (1.0f - prior) * background[at]), 1.0f);
    }
}

extern "C" __global__ void skin_posterior(
    const unsigned char* rgb, int pixels, const float* space, const float* components, int skin_components,
    int background_components, int has_lightness, float prior, float* posterior) {
    int first = SPAN * thread_index();
    float own[SPAN];
    posteriors_of_span(rgb, first, pixels, space, components, skin_components, background_components, has_lightness, prior, own);
    if (pixels - first >= SPAN) {
#pragma unroll
        for (int at = 0; at < SPAN; at += 4) *(float4*)(posterior + first + at) = make_float4(own[at], own[at + 1], own[at + 2], own[at + 3]);
    } else {
#pragma unroll
        for (int at = 0; at < SPAN; ++at) {
            if (at < pixels - first) posterior[first + at] = own[at];
        }
    }
}

// `depth` is read only where the colour is skin.
extern "C" __global__ void skin_mask(
    const unsigned char* rgb, int pixels, const float* space, const float* components, int skin_components,
    int background_components, int has_lightness, float prior, float threshold, const float* depth, int has_depth,
    float nearest, float farthest, unsigned char* mask) {
    int first = SPAN * thread_index();
    float own[SPAN];
    posteriors_of_span(rgb, first, pixels, space, components, skin_components, background_components, has_lightness, prior, own);
    unsigned long long bytes = 0;
#pragma unroll
    for (int at = 0; at < SPAN; ++at) {
        if (at < pixels - first) {
            bool skin = own[at] > threshold && (!has_depth || may_be_skin(depth[first + at], nearest, farthest));
            bytes |= (unsigned long long)skin << 8 * at;
            if (pixels - first < SPAN) mask[first + at] = skin;
        }
    }
    if (pixels - first >= SPAN) *(unsigned long long*)(mask + first) = bytes;
}
