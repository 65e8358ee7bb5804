// Votes on masks of 0 and 1. Pictures of `height` rows may be stacked.
#include "common.cuh"

extern "C" __global__ void rank_filter(
    const unsigned char* mask, int pixels, int width, int height, int needed, unsigned char* result) {
    int pixel = thread_index();
    if (pixel >= pixels) return;
    int x = pixel % width, y = pixel / width % height;
    int left = x > 0, right = x < width - 1, votes = 0;
    for (int row = -1; row <= 1; ++row) {
        int at = y + row >= 0 && y + row < height ? pixel + row * width : pixel;
        votes += mask[at - left] + mask[at] + mask[at + right];
    }
    result[pixel] = votes >= needed;
}
