// From a frame's pixels to the background model's cells, and back. Cell (0, 0) starts at pixel (top, left).
#include "common.cuh"

__device__ __forceinline__ int within(int index, int count) { return min(max(index, 0), count - 1); }

extern "C" __global__ void cell_means(
    const unsigned char* rgb, int height, int width, int rows, int columns, int side, int top, int left,
    unsigned char* means) {
    int cell = thread_index();
    if (cell >= rows * columns) return;
    top += cell / columns * side, left += cell % columns * side;
    int red = 0, green = 0, blue = 0, area = side * side;
    for (int y = top; y < top + side; ++y) {
        for (int x = left; x < left + side; ++x) {
            const unsigned char* color = rgb + 3 * ((size_t)within(y, height) * width + within(x, width));
            red += color[0], green += color[1], blue += color[2];
        }
    }
    means[3 * cell] = (red + area / 2) / area;
    means[3 * cell + 1] = (green + area / 2) / area;
    means[3 * cell + 2] = (blue + area / 2) / area;
}

extern "C" __global__ void subtract(
    const unsigned char* rgb, int height, int width, int rows, int columns, int side, int top, int left,
    const float* colors, const float* limits, unsigned char* mask) {
    int pixel = thread_index();
    if (pixel >= height * width) return;
    int cell = within((pixel / width - top) / side, rows) * columns + within((pixel % width - left) / side, columns);
    float square = 0.0f;
    for (int channel = 0; channel < 3; ++channel) {
        float offset = (float)rgb[3 * (size_t)pixel + channel] - colors[channel * rows * columns + cell];
        square += offset * offset;
    }
    mask[pixel] = square > limits[cell];
}
