// When two depths of neighbouring grid pixels lie on one surface.
#ifndef ENGINE_DEPTH_FILTER_CUH
#define ENGINE_DEPTH_FILTER_CUH

#include "common.cuh"

struct Step {
    float constant, linear, square;
};

__device__ __forceinline__ float tolerance(float z, Step step) { return step.constant + z * (step.linear + z * step.square); }

__device__ __forceinline__ bool linked(float a, float b, Step step) {
    float z = a < b ? a : b;
    return z > 0.0f && fabsf(a - b) < tolerance(z, step);
}

#endif
