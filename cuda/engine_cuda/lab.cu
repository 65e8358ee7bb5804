// 8-bit sRGB to CIE Lab, one pixel a thread.
#include "color.cuh"

extern "C" __global__ void rgb_to_lab(const unsigned char* rgb, int pixels, const float* space, float* lab) {
    __shared__ float shared_space[SPACE_SIZE];
    share(shared_space, space, SPACE_SIZE);
    __syncthreads();
    if (thread_index() >= pixels) return;
    size_t at = 3 * (size_t)thread_index();
    Lab color = to_lab(shared_space, rgb[at], rgb[at + 1], rgb[at + 2]);
    lab[at] = color.l;
    lab[at + 1] = color.a;
    lab[at + 2] = color.b;
}
