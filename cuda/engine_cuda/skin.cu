// Lab and both mixtures fused: RGB in, posterior or mask out. Pictures are just a run of pixels, so one launch
// takes any number. A thread has 16 pixels, which makes each load and store 16 bytes. Arrays must be so aligned.
#include "color.cuh"

#define SPAN 16

// Parameters go to shared and not constant memory, since engines with different models share this module.
__device__ __forceinline__ void log_odds_of_span(
    const unsigned char* rgb, int first, int pixels, const float* space, const float* mixtures,
    int skin_components, int background_components, float prior_log_odds, float* log_odds) {
    __shared__ float shared_space[SPACE_SIZE], components[MOST_COMPONENTS * COMPONENT_SIZE];
    share(shared_space, space, SPACE_SIZE);
    share(components, mixtures, (skin_components + background_components) * COMPONENT_SIZE);
    __syncthreads();
    if (first >= pixels) return;

    unsigned words[3 * SPAN / 4];
    const unsigned char* bytes = rgb + 3 * (size_t)first;
    if (pixels - first >= SPAN) {
#pragma unroll
        for (int load = 0; load < 3; ++load) {
            uint4 quad = ((const uint4*)bytes)[load];
            words[4 * load] = quad.x, words[4 * load + 1] = quad.y;
            words[4 * load + 2] = quad.z, words[4 * load + 3] = quad.w;
        }
    } else {
#pragma unroll
        for (int at = 0; at < 3 * SPAN; ++at) {
            if (at % 4 == 0) words[at / 4] = 0;
            if (at < 3 * (pixels - first)) words[at / 4] |= (unsigned)bytes[at] << 8 * (at % 4);
        }
    }
#define BYTE(at) (words[(at) / 4] >> 8 * ((at) % 4) & 255u)
#pragma unroll
    for (int group = 0; group < SPAN; group += 4) {
        Lab lab[4];
        float skin[4], background[4];
#pragma unroll
        for (int pixel = 0; pixel < 4; ++pixel) {
            int at = 3 * (group + pixel);
            lab[pixel] = to_lab(shared_space, BYTE(at), BYTE(at + 1), BYTE(at + 2));
        }
        log_likelihoods<4>(components, skin_components, lab, skin);
        log_likelihoods<4>(components + skin_components * COMPONENT_SIZE, background_components, lab, background);
#pragma unroll
        for (int pixel = 0; pixel < 4; ++pixel) log_odds[group + pixel] = skin[pixel] - background[pixel] + prior_log_odds;
    }
}

extern "C" __global__ void skin_posterior(
    const unsigned char* rgb, int pixels, const float* space, const float* mixtures, int skin_components,
    int background_components, float prior_log_odds, float* posterior) {
    int first = SPAN * thread_index();
    float odds[SPAN];
    log_odds_of_span(rgb, first, pixels, space, mixtures, skin_components, background_components, prior_log_odds, odds);
    if (pixels - first >= SPAN) {
#pragma unroll
        for (int at = 0; at < SPAN; at += 4) {
            *(float4*)(posterior + first + at) = make_float4(
                posterior_of(odds[at]), posterior_of(odds[at + 1]), posterior_of(odds[at + 2]), posterior_of(odds[at + 3]));
        }
    } else {
#pragma unroll
        for (int at = 0; at < SPAN; ++at) {
            if (at < pixels - first) posterior[first + at] = posterior_of(odds[at]);
        }
    }
}

// `depth` is read only where the colour is skin.
extern "C" __global__ void skin_mask(
    const unsigned char* rgb, int pixels, const float* space, const float* mixtures, int skin_components,
    int background_components, float prior_log_odds, float least_log_odds, const float* depth, int has_depth,
    float nearest, float farthest, unsigned char* mask) {
    int first = SPAN * thread_index();
    float odds[SPAN];
    log_odds_of_span(rgb, first, pixels, space, mixtures, skin_components, background_components, prior_log_odds, odds);
    unsigned words[SPAN / 4] = {0, 0, 0, 0};
#pragma unroll
    for (int at = 0; at < SPAN; ++at) {
        if (at < pixels - first) {
            bool skin = odds[at] > least_log_odds && (!has_depth || may_be_skin(depth[first + at], nearest, farthest));
            words[at / 4] |= (unsigned)skin << 8 * (at % 4);
            if (pixels - first < SPAN) mask[first + at] = skin;
        }
    }
    if (pixels - first >= SPAN) *(uint4*)(mask + first) = make_uint4(words[0], words[1], words[2], words[3]);
}
