#include "common/tasks/field/dead_pixels.h"

#include <glib.h>
#include <math.h>

constexpr float COLDEST_K = 200.0f;
constexpr float HOTTEST_K = 6000.0f;
constexpr float LEAST_JUMP_K = 40.0f;

/* Further from its neighbours than they are from each other. Their hottest and coldest are left out, so that
 * two dead pixels cannot vouch for each other. */
static bool stands_out(const float *image, size_t rows, size_t columns, size_t row, size_t column) {
    float around[8];
    size_t count = 0;
    for (size_t r = row - (row > 0); r <= row + 1 && r < rows; r++)
        for (size_t c = column - (column > 0); c <= column + 1 && c < columns; c++) {
            float value = image[r * columns + c];
            if (isnan(value) || (r == row && c == column))
                continue;
            size_t place = count++;
            for (; place > 0 && around[place - 1] > value; place--)
                around[place] = around[place - 1];
            around[place] = value;
        }
    if (count < 3)
        return false;
    size_t spared = count == G_N_ELEMENTS(around);
    float coldest = around[spared];
    float hottest = around[count - 1 - spared];
    float allowed = MAX(LEAST_JUMP_K, 2 * (hottest - coldest));
    float value = image[row * columns + column];
    return value > hottest + allowed || value < coldest - allowed;
}

size_t dead_pixels_mark(float *temperature_k, float *stuck_k, size_t rows, size_t columns) {
    for (size_t i = 0; i < rows * columns; i++)
        if (!(temperature_k[i] >= COLDEST_K && temperature_k[i] <= HOTTEST_K))
            temperature_k[i] = NAN;
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < columns; column++) {
            const float *pixel = &temperature_k[row * columns + column];
            bool smooth = column > 0 && column + 1 < columns && fabsf(pixel[0] - pixel[-1]) < LEAST_JUMP_K &&
                          fabsf(pixel[0] - pixel[1]) < LEAST_JUMP_K;
            if (!smooth && stands_out(temperature_k, rows, columns, row, column))
                stuck_k[row * columns + column] = *pixel;
        }
    size_t count = 0;
    for (size_t i = 0; i < rows * columns; i++) {
        if (temperature_k[i] == stuck_k[i])
            temperature_k[i] = NAN;
        count += isnan(temperature_k[i]) != 0;
    }
    return count;
}
