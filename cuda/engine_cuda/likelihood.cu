// Both mixtures' log-likelihoods, for pixels that are already in Lab.
#include "color.cuh"

extern "C" __global__ void mixture_likelihood(
    const float* lab, int pixels, const float* components, int skin_components, int background_components, float* skin,
    float* background) {
    Mixtures mixtures = share_mixtures(components, skin_components, background_components);
    __syncthreads();
    int pixel = thread_index();
    if (pixel >= pixels) return;
    Lab color = {lab[3 * (size_t)pixel], lab[3 * (size_t)pixel + 1], lab[3 * (size_t)pixel + 2]};
    skin[pixel] = LN_2 * log2_likelihood(mixtures.components, mixtures.skin, color);
    background[pixel] = LN_2 * log2_likelihood(mixtures.components + mixtures.skin, mixtures.background, color);
}
