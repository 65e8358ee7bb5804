// Lab and the two mixtures, for one pixel.
#ifndef ENGINE_COLOR_CUH
#define ENGINE_COLOR_CUH

#include "common.cuh"

#ifndef MOST_COMPONENTS
#define MOST_COMPONENTS 256
#endif

// The table of the colour space: 256 levels of light, the rows of the matrix to XYZ over white, the slope near black.
#define SPACE_SIZE (256 + 9 + 1)
#define LN_2 0.69314718f
// Below this, terms that matter may have underflowed.
#define FAINT 1e-24f

// A component's density is 2^(c - u^2 - v^2 - w^2), where u is linear in L, v in L and a, and w in all three.
// The factors of L come last, since a mixture on chrominance alone does not need them.
struct alignas(16) Component {
    float v_a, v_0, w_a, w_b, w_0, c, u_l, u_0, v_l, w_l, padding[2];
};

struct Mixtures {
    const Component* components;  // skin's, and then the background's
    int skin, background;
};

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

// The caller's barrier makes the copy visible.
__device__ __forceinline__ Mixtures share_mixtures(const float* components, int skin, int background) {
    __shared__ Component shared[MOST_COMPONENTS];
    share((float*)shared, components, (skin + background) * sizeof(Component) / sizeof(float));
    return {shared, skin, background};
}

template <bool LIGHTNESS>
__device__ __forceinline__ float log2_density(const Component& of, Lab lab) {
    float v = of.v_a * lab.a + of.v_0, w = of.w_a * lab.a + (of.w_b * lab.b + of.w_0), c = of.c;
    if (LIGHTNESS) {
        float u = of.u_l * lab.l + of.u_0;
        v += of.v_l * lab.l, w += of.w_l * lab.l, c -= u * u;
    }
    return c - v * v - w * w;
}

// Terms are summed relative to the greatest, so that far colours do not underflow.
__device__ __forceinline__ float log2_likelihood(const Component* mixture, int components, Lab lab) {
    float greatest = -1e30f, sum = 0.0f;
#pragma unroll 1
    for (int at = 0; at < components; ++at) {
        float term = log2_density<true>(mixture[at], lab), top = fmaxf(greatest, term);
        sum = sum * exp2f(greatest - top) + exp2f(term - top), greatest = top;
    }
    return greatest + __log2f(sum);
}

// Plain sums, which take a third of the work. The pixels share each read of a component.
template <int PIXELS, bool LIGHTNESS>
__device__ __forceinline__ void likelihoods(const Component* mixture, int components, const Lab* lab, float* out) {
#pragma unroll
    for (int pixel = 0; pixel < PIXELS; ++pixel) out[pixel] = 0.0f;
#pragma unroll 2
    for (int at = 0; at < components; ++at) {
        Component component = mixture[at];
#pragma unroll
        for (int pixel = 0; pixel < PIXELS; ++pixel) out[pixel] += exp2f(log2_density<LIGHTNESS>(component, lab[pixel]));
    }
}

// Both likelihoods of each pixel, in a unit of that pixel's own.
template <int PIXELS, bool LIGHTNESS>
__device__ __forceinline__ void weigh(Mixtures mixtures, const Lab* lab, float* skin, float* background) {
    const Component *of_skin = mixtures.components, *of_background = of_skin + mixtures.skin;
    likelihoods<PIXELS, LIGHTNESS>(of_skin, mixtures.skin, lab, skin);
    likelihoods<PIXELS, LIGHTNESS>(of_background, mixtures.background, lab, background);
#pragma unroll
    for (int pixel = 0; pixel < PIXELS; ++pixel) {
        if (skin[pixel] + background[pixel] >= FAINT) continue;
        float lead = log2_likelihood(of_skin, mixtures.skin, lab[pixel]) - log2_likelihood(of_background, mixtures.background, lab[pixel]);
        skin[pixel] = exp2f(fminf(lead, 0.0f)), background[pixel] = exp2f(fminf(-lead, 0.0f));
    }
}

#endif
