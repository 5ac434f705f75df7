#include "common/kernels/kernels.h"

#include <glib.h>

Packed packed_new(Strided source, size_t depth, size_t columns) {
    size_t panel_count = (columns + PANEL - 1) / PANEL;
    size_t line_bytes = PANEL * sizeof(float);
    Packed packed = {depth, columns, g_aligned_alloc(panel_count * depth, line_bytes, line_bytes)};
    float *line = packed.panels;
    for (size_t first = 0; first < columns; first += PANEL)
        for (size_t row = 0; row < depth; row++, line += PANEL) {
            const float *from = source.data + row * source.row_stride + first * source.column_stride;
            size_t width = MIN(PANEL, columns - first);
            if (width == PANEL && source.column_stride == 1)
                memcpy(line, from, line_bytes);
            else
                for (size_t i = 0; i < PANEL; i++)
                    line[i] = i < width ? from[i * source.column_stride] : 0;
        }
    return packed;
}

void packed_clear(Packed *packed) {
    g_aligned_free(packed->panels);
    *packed = (Packed){0};
}
