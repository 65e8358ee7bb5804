// Clears the pixels of a mask that show known scenery. A cell holds its depth, 0 if it is not scenery, or a
// negative number if its depth is unknown.
#include "common.cuh"

extern "C" __global__ void clear_scenery(
    const float* cells, int rows, int columns, int step, const float* depth, int has_depth, int width, int pixels,
    float slack, float slack_growth, unsigned char* mask) {
    int pixel = thread_index();
    if (pixel >= pixels || !mask[pixel]) return;
    float cell = cells[min(pixel / width / step, rows - 1) * columns + min(pixel % width / step, columns - 1)];
    float z = has_depth ? depth[pixel] : 0.0f;
    if (cell < 0.0f || (cell > 0.0f && is_known(z) && fabsf(z - cell) < slack + slack_growth * cell * cell)) mask[pixel] = 0;
}
