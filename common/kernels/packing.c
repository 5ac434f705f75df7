#include "common/kernels/kernels.h"

#include <glib.h>

enum { LINE_BYTES = PANEL * sizeof(float) };

float *floats_new(size_t count) {
    return g_aligned_alloc0(count, sizeof(float), LINE_BYTES);
}

Packed packed_new(Strided source, size_t depth, size_t columns) {
    Packed packed = {depth, columns,
                     g_aligned_alloc(panel_columns(columns) * depth, sizeof(float), LINE_BYTES)};
    packed_fill(&packed, source);
    return packed;
}

void packed_fill(const Packed *packed, Strided source) {
    float *line = packed->panels;
    for (size_t first = 0; first < packed->columns; first += PANEL) {
        const size_t width = MIN(PANEL, packed->columns - first);
        for (size_t row = 0; row < packed->depth; row++, line += PANEL) {
            const float *from = source.data + row * source.row_stride + first * source.column_stride;
            if (width == PANEL && source.column_stride == 1)
                memcpy(line, from, LINE_BYTES);
            else if (width == PANEL)
                for (size_t i = 0; i < PANEL; i++)
                    line[i] = from[i * source.column_stride];
            else
                for (size_t i = 0; i < PANEL; i++)
                    line[i] = i < width ? from[i * source.column_stride] : 0;
        }
    }
}

void packed_clear(Packed *packed) {
    g_aligned_free(packed->panels);
    *packed = (Packed){};
}

/* Backwards, so that what is read first ends in the nearest cache. Most of so many prefetches would be
 * dropped, so these are loads. */
void packed_warm(const Packed *packed) {
    for (size_t line = packed->depth * panel_columns(packed->columns) / PANEL; line-- > 0;)
        (void)*(volatile float *)(packed->panels + line * PANEL);
}
