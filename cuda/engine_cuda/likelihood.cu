// Both mixtures' log-likelihoods, and the posterior of skin, for pixels that are already in Lab.
#include "color.cuh"

extern "C" __global__ void mixture_likelihood(
    const float* lab, int pixels, const float* mixtures, int skin_components, int background_components,
    float prior_log_odds, float* skin, float* background, float* posterior) {
    __shared__ float components[MOST_COMPONENTS * COMPONENT_SIZE];
    share(components, mixtures, (skin_components + background_components) * COMPONENT_SIZE);
    __syncthreads();
    int pixel = thread_index();
    if (pixel >= pixels) return;
    Lab color = {lab[3 * (size_t)pixel], lab[3 * (size_t)pixel + 1], lab[3 * (size_t)pixel + 2]};
    float of_skin, of_background;
    log_likelihoods<1>(components, skin_components, &color, &of_skin);
    log_likelihoods<1>(components + skin_components * COMPONENT_SIZE, background_components, &color, &of_background);
    skin[pixel] = of_skin;
    background[pixel] = of_background;
    posterior[pixel] = posterior_of(of_skin - of_background + prior_log_odds);
}
