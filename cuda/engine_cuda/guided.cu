// The mask of a frame whose people are known: each colour's log-odds from a table, and a prior from a grid of cells.
// Sums are whole numbers, so the mask is the CPU's.
#include "common.cuh"

extern "C" __global__ void guided_mask(
    const unsigned char* rgb, int pixels, int width, const unsigned char* odds, const short* prior, const float* deepest,
    int rows, int columns, int step, const float* depth, int has_depth, float nearest, float farthest,
    unsigned char* mask) {
    int pixel = thread_index();
    if (pixel >= pixels) return;
    int y = pixel / width, x = pixel % width;
    int down = min(max(y - step / 2, 0), (rows - 1) * step), across = min(max(x - step / 2, 0), (columns - 1) * step);
    const short* above = prior + down / step * columns;
    const short* below = prior + min(down / step + 1, rows - 1) * columns;
    int left = across / step, right = min(left + 1, columns - 1), lower = down % step, further = across % step;
    long long sum = (long long)(step - further) * ((step - lower) * above[left] + lower * below[left])
                  + (long long)further * ((step - lower) * above[right] + lower * below[right]);
    const unsigned char* color = rgb + 3 * (size_t)pixel;
    bool skin = sum + (long long)step * step * (signed char)odds[(color[0] >> 2) << 12 | (color[1] >> 2) << 6 | color[2] >> 2] > 0;
    if (skin && has_depth) {
        float z = depth[pixel], limit = deepest[min(y / step, rows - 1) * columns + min(x / step, columns - 1)];
        skin = may_be_skin(z, nearest, farthest) && !(limit > 0.0f && is_known(z) && z > limit);
    }
    mask[pixel] = skin;
}
