#include "common/graph/images.h"

static int32_t nearest_pixel(Shape image, int row, int column) {
    int rows = (int)image.sizes[0];
    int columns = (int)image.sizes[1];
    return CLAMP(row, 0, rows - 1) * columns + CLAMP(column, 0, columns - 1);
}

/* Pixel (row, column) of the result is pixel (row / zoom + rows_on, column / zoom + columns_on). */
static Value resample(Graph *g, Value image, int zoom, int rows_on, int columns_on) {
    Shape from = graph_shape(g, image);
    int rows = zoom * (int)from.sizes[0];
    int columns = zoom * (int)from.sizes[1];
    Shape to = SHAPE((size_t)rows, (size_t)columns, from.sizes[2]);
    g_autofree int32_t *sources = g_new(int32_t, to.sizes[0] * to.sizes[1]);
    for (int i = 0; i < rows * columns; i++)
        sources[i] = nearest_pixel(from, i / columns / zoom + rows_on, i % columns / zoom + columns_on);
    return graph_gather(g, image, to, from.sizes[2], sources);
}

Value graph_upsample(Graph *g, Value image) {
    return resample(g, image, 2, 0, 0);
}

Value graph_neighbours(Graph *g, Value image, int rows_on, int columns_on) {
    return resample(g, image, 1, rows_on, columns_on);
}

/* Where a pixel lies among the patches, counted in pixels. */
static int32_t patched_position(size_t row, size_t column, size_t size, size_t patch_columns) {
    return (int32_t)(((row / size * patch_columns + column / size) * size + row % size) * size +
                     column % size);
}

Value graph_patches(Graph *g, Value image, size_t size) {
    Shape from = graph_shape(g, image);
    Shape to = SHAPE((from.sizes[0] + size - 1) / size, (from.sizes[1] + size - 1) / size,
                     size * size * from.sizes[2]);
    g_autofree int32_t *sources = g_new(int32_t, to.sizes[0] * to.sizes[1] * size * size);
    for (size_t row = 0; row < to.sizes[0] * size; row++)
        for (size_t column = 0; column < to.sizes[1] * size; column++)
            sources[patched_position(row, column, size, to.sizes[1])] =
                nearest_pixel(from, (int)row, (int)column);
    return graph_gather(g, image, to, from.sizes[2], sources);
}

Value graph_unpatch(Graph *g, Value patches, size_t size, Shape image) {
    size_t columns = image.sizes[1];
    g_autofree int32_t *sources = g_new(int32_t, image.sizes[0] * columns);
    for (size_t i = 0; i < image.sizes[0] * columns; i++)
        sources[i] = patched_position(i / columns, i % columns, size, graph_shape(g, patches).sizes[1]);
    return graph_gather(g, patches, image, image.sizes[2], sources);
}
