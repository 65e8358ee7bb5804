// Any colour model, through its baked table of one bit for each 24-bit colour. The table's 2 MB stay in the L2 cache.
#include "common.cuh"

extern "C" __global__ void table_mask(
    const unsigned char* rgb, int pixels, const unsigned char* table, const float* depth, int has_depth,
    float nearest, float farthest, unsigned char* mask) {
    int pixel = thread_index();
    if (pixel >= pixels) return;
    const unsigned char* color = rgb + 3 * (size_t)pixel;
    int red = color[0], green = color[1], blue = color[2];
    int cell = (red >> 2) << 12 | (green >> 2) << 6 | blue >> 2;
    int bit = cell << 6 | (red & 3) << 4 | (green & 3) << 2 | (blue & 3);
    mask[pixel] = (table[bit / 8] >> bit % 8 & 1) && (!has_depth || may_be_skin(depth[pixel], nearest, farthest));
}
