/* 3x3 convolutions by Winograd's F(4x4, 3x3), which needs a quarter of the products. Only for kernel_set.c.
 *
 * A tile of 6x6 pixels becomes 36 points, each point is one small matrix product over channels, and the 36
 * results become 4x4 pixels. A few tiles at a time go the whole way, so that their points stay in cache. */
#pragma once

#include "common/kernels/kernels.h"
#include "common/kernels/vector.h"

/* Points lie as [group][vector of channels][tile of the group][point][lane], so that every offset within a
 * product is a constant. */
enum { TILE_FLOATS = WINOGRAD_POINTS * LANES, GROUP_FLOATS = WINOGRAD_GROUP * TILE_FLOATS };

INLINE size_t vectors_in(size_t channels) {
    return (channels + LANES - 1) / LANES;
}

INLINE size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

INLINE float *points_of(float *points, size_t tile, size_t vectors) {
    return points + tile / WINOGRAD_GROUP * vectors * GROUP_FLOATS + tile % WINOGRAD_GROUP * TILE_FLOATS;
}

/* A tile's first result. */
typedef struct {
    size_t pixel; /* counted through all the images */
    size_t row;
    size_t column;
} Place;

/* Lists up to `most` tiles from `next` on, and returns their number. */
static size_t take_tiles(Images images, Place *next, Place *places, size_t most) {
    size_t count = 0;
    while (count < most && next->pixel < images.count * images.rows * images.columns) {
        places[count++] = *next;
        size_t start = next->pixel - next->column;
        if (next->column + 4 < images.columns)
            *next = (Place){next->pixel + 4, next->row, next->column + 4};
        else if (next->row + 4 < images.rows)
            *next = (Place){start + 4 * images.columns, next->row + 4, 0};
        else
            *next = (Place){start + (images.rows - next->row) * images.columns, 0, 0};
    }
    return count;
}

/* The three transforms along one axis, each in place. */

INLINE void spread_inputs(Vector *d) {
    Vector even_4 = d[4] - 4.0f * d[2], odd_4 = d[3] - 4.0f * d[1];
    Vector even_1 = d[4] - d[2], odd_1 = d[3] - d[1];
    d[0] = even_1 + 4.0f * (d[0] - d[2]);
    d[5] = d[5] - d[3] - 4.0f * odd_1;
    d[1] = even_4 + odd_4;
    d[2] = even_4 - odd_4;
    d[3] = even_1 + 2.0f * odd_1;
    d[4] = even_1 - 2.0f * odd_1;
}

INLINE void gather_results(Vector *m) {
    Vector sum_1 = m[1] + m[2], step_1 = m[1] - m[2], sum_2 = m[3] + m[4], step_2 = m[3] - m[4];
    m[0] += sum_1 + sum_2;
    m[1] = step_1 + 2.0f * step_2;
    m[2] = sum_1 + 4.0f * sum_2;
    m[3] = step_1 + 8.0f * step_2 + m[5];
}

/* The transpose of gather_results(). */
INLINE void spread_gradients(Vector *y) {
    Vector even_1 = y[0] + y[2], odd_1 = y[1] + y[3], even_2 = y[0] + 4.0f * y[2], odd_2 = y[1] + 4.0f * y[3];
    y[5] = y[3];
    y[1] = even_1 + odd_1;
    y[2] = even_1 - odd_1;
    y[3] = even_2 + 2.0f * odd_2;
    y[4] = even_2 - 2.0f * odd_2;
}

typedef struct {
    Images images;
    size_t channels;
    const float *values;
} Source;

/* A tile's `side` by `side` pixels become its points. Lanes past the last channel take in the next pixel's
 * values, which nothing reads. Callers pass constants from `side` on. */
INLINE void spread_tile(const Source *source, Place place, float *points, size_t side, bool inside) {
    const size_t channels = source->channels, margin = (side - 4) / 2;
    const Images images = source->images;
    const size_t size = images.count * images.rows * images.columns * channels;
    for (size_t channel = 0; channel < channels; channel += LANES, points += GROUP_FLOATS) {
        size_t first = (place.pixel - margin * images.columns - margin) * channels + channel;
        Vector half[6][6], line[6];
        UNROLLED for (size_t r = 0; r < side; r++) {
            UNROLLED for (size_t c = 0; c < side; c++) {
                size_t at = first + (r * images.columns + c) * channels;
                if (inside)
                    line[c] = load(source->values + at, LANES);
                else if (place.row + r - margin < images.rows && place.column + c - margin < images.columns)
                    line[c] = load(source->values + at, least(LANES, size - at));
                else
                    line[c] = (Vector){};
            }
            (side == 6 ? spread_inputs : spread_gradients)(line);
            UNROLLED for (size_t c = 0; c < 6; c++) {
                half[c][r] = line[c];
            }
        }
        UNROLLED for (size_t c = 0; c < 6; c++) {
            (side == 6 ? spread_inputs : spread_gradients)(half[c]);
            UNROLLED for (size_t r = 0; r < 6; r++) {
                store(points + (r * 6 + c) * LANES, half[c][r], LANES);
            }
        }
    }
}

INLINE void spread_tiles(Source source, const Place *places, size_t count, float *points, size_t side) {
    const Images images = source.images;
    const size_t margin = (side - 4) / 2, pixels = images.count * images.rows * images.columns;
    for (size_t tile = 0; tile < count; tile++) {
        const Place place = places[tile];
        size_t last = place.pixel + (3 + margin) * (images.columns + 1);
        bool inside = place.row >= margin && place.row + 4 + margin <= images.rows &&
                      place.column >= margin && place.column + 4 + margin <= images.columns &&
                      (pixels - last) * source.channels >= vectors_in(source.channels) * LANES;
        float *to = points_of(points, tile, vectors_in(source.channels));
        if (inside)
            spread_tile(&source, place, to, side, true);
        else
            spread_tile(&source, place, to, side, false);
    }
}

static void spread_input_tiles(const Winograd *w, const Place *places, size_t count, float *points) {
    spread_tiles((Source){w->images, w->inputs, w->x}, places, count, points, 6);
}

/* One vector of channels of a tile. */
INLINE void gather_tile(const Winograd *w, Place place, const float *points, size_t channel, bool whole) {
    const size_t outputs = w->outputs, columns = w->images.columns;
    const size_t lanes = whole ? LANES : least(LANES, outputs - channel);
    const size_t height = w->images.rows - place.row, width = columns - place.column;
    const Vector bias = w->bias ? load(w->bias + channel, lanes) : (Vector){};
    const bool rectify = w->rectify;
    float *out = w->out + place.pixel * outputs + channel;
    Vector half[4][6], line[6];
    UNROLLED for (size_t c = 0; c < 6; c++) {
        UNROLLED for (size_t r = 0; r < 6; r++) {
            line[r] = load(points + (r * 6 + c) * LANES, LANES);
        }
        if (c == 1)
            line[1] += bias; /* this point goes into every result once */
        gather_results(line);
        UNROLLED for (size_t r = 0; r < 4; r++) {
            half[r][c] = line[r];
        }
    }
    UNROLLED for (size_t r = 0; r < 4; r++) {
        gather_results(half[r]);
        UNROLLED for (size_t c = 0; c < 4; c++) {
            if (whole || (r < height && c < width))
                store(out + (r * columns + c) * outputs, rectify ? relu(half[r][c]) : half[r][c], lanes);
        }
    }
}

static void gather_tiles(const Winograd *w, const Place *places, size_t count, float *points) {
    for (size_t tile = 0; tile < count; tile++) {
        const Place place = places[tile];
        const float *from = points_of(points, tile, vectors_in(w->outputs));
        bool inside = place.row + 4 <= w->images.rows && place.column + 4 <= w->images.columns;
        for (size_t channel = 0; channel < w->outputs; channel += LANES, from += GROUP_FLOATS)
            if (inside && channel + LANES <= w->outputs)
                gather_tile(w, place, from, channel, true);
            else
                gather_tile(w, place, from, channel, false);
    }
}

/* One point of `tiles` tiles, for `vectors` vectors of outputs. Both are constants. */
INLINE void mix_channels(const float *in, size_t inputs, const float *weights, float *out, size_t tiles,
                         size_t vectors) {
    const size_t next_vector = (size_t)LANES == PANEL ? inputs * PANEL : LANES;
    const size_t ahead = (inputs > 64 ? inputs : 64) * PANEL; /* a network's weights are seldom in cache */
    Vector sums[WINOGRAD_GROUP][2];
    UNROLLED for (size_t i = 0; i < tiles * vectors; i++) {
        sums[i / vectors][i % vectors] = (Vector){};
    }
    for (size_t channel = 0; channel < inputs; channel += LANES, in += GROUP_FLOATS)
        _Pragma("GCC unroll 8") for (size_t lane = 0; lane < least(LANES, inputs - channel);
                                     lane++, weights += PANEL) {
            if (vectors == 2) /* with one, the loads are already the limit */
                __builtin_prefetch(weights + ahead, 0, 2);
            UNROLLED for (size_t i = 0; i < tiles * vectors; i++) {
                sums[i / vectors][i % vectors] +=
                    in[i / vectors * TILE_FLOATS + lane] * load(weights + i % vectors * next_vector, LANES);
            }
        }
    UNROLLED for (size_t i = 0; i < tiles * vectors; i++) {
        store(out + i % vectors * GROUP_FLOATS + i / vectors * TILE_FLOATS, sums[i / vectors][i % vectors],
              LANES);
    }
}

/* Twelve sums fill the registers. Fewer tiles are rounded up to a third of that. */
INLINE void mix_point(const Winograd *w, size_t count, float *in, const float *weights, float *out,
                      size_t vectors) {
    const size_t step = WINOGRAD_GROUP / vectors;
    for (size_t tile = 0; tile < count; tile += step) {
        UNROLLED for (size_t thirds = 1; thirds <= 3; thirds++) {
            if (thirds == least(3, (3 * (count - tile) + step - 1) / step))
                mix_channels(points_of(in, tile, vectors_in(w->inputs)), w->inputs, weights,
                             points_of(out, tile, vectors_in(w->outputs)), thirds * step / 3, vectors);
        }
    }
}

static void mix_tiles(const Winograd *w, size_t count, float *in, float *out) {
    const size_t width = panel_columns(w->outputs);
    for (size_t point = 0; point < WINOGRAD_POINTS; point++)
        for (size_t channel = 0; channel < w->outputs; channel += 2 * LANES) {
            const float *weights =
                w->points + (point * width + channel / PANEL * PANEL) * w->inputs + channel % PANEL;
            float *to = out + channel / LANES * GROUP_FLOATS + point * LANES;
            if (channel + LANES < w->outputs)
                mix_point(w, count, in + point * LANES, weights, to, 2);
            else
                mix_point(w, count, in + point * LANES, weights, to, 1);
        }
}

static void winograd(const Winograd *w) {
    /* Weights that outgrow the cache are fetched for more tiles at once. */
    enum { CACHED_KERNELS = 2048 };
    const size_t most = w->inputs * w->outputs <= CACHED_KERNELS ? WINOGRAD_GROUP : WINOGRAD_BLOCK;
    float *results = w->scratch + most * vectors_in(w->inputs) * TILE_FLOATS;
    Place next = {}, places[WINOGRAD_BLOCK];
    for (size_t count; (count = take_tiles(w->images, &next, places, most));) {
        spread_input_tiles(w, places, count, w->scratch);
        mix_tiles(w, count, w->scratch, results);
        gather_tiles(w, places, count, results);
    }
}

/* Adds to one point's gradient, for a vector of inputs and one of outputs. */
INLINE void add_point_gradient(const Winograd *w, size_t count, float *in, float *out, float *gradient,
                               size_t inputs) {
    Vector sums[LANES];
    UNROLLED for (size_t lane = 0; lane < LANES; lane++) {
        sums[lane] = (Vector){};
    }
    for (size_t first = 0; first < count; first += WINOGRAD_GROUP) {
        const float *left = points_of(in, first, vectors_in(w->inputs));
        const float *right = points_of(out, first, vectors_in(w->outputs));
        for (size_t at = 0; at < least(WINOGRAD_GROUP, count - first) * TILE_FLOATS; at += TILE_FLOATS) {
            UNROLLED for (size_t lane = 0; lane < LANES; lane++) {
                sums[lane] += left[at + lane] * load(right + at, LANES);
            }
        }
    }
    UNROLLED for (size_t lane = 0; lane < LANES; lane++) {
        if (lane < inputs)
            store(gradient + lane * PANEL, load(gradient + lane * PANEL, LANES) + sums[lane], LANES);
    }
}

static void winograd_back(const Winograd *w) {
    const size_t width = panel_columns(w->outputs);
    float *results = w->scratch + WINOGRAD_BLOCK * vectors_in(w->inputs) * TILE_FLOATS;
    Place next = {}, places[WINOGRAD_BLOCK];
    for (size_t count; (count = take_tiles(w->images, &next, places, WINOGRAD_BLOCK));) {
        spread_input_tiles(w, places, count, w->scratch);
        spread_tiles((Source){w->images, w->outputs, w->out}, places, count, results, 4);
        for (size_t point = 0; point < WINOGRAD_POINTS; point++)
            for (size_t out = 0; out < w->outputs; out += LANES)
                for (size_t in = 0; in < w->inputs; in += LANES)
                    add_point_gradient(w, count, w->scratch + in / LANES * GROUP_FLOATS + point * LANES,
                                       results + out / LANES * GROUP_FLOATS + point * LANES,
                                       w->points + (point * width + out / PANEL * PANEL) * w->inputs +
                                           in * PANEL + out % PANEL,
                                       w->inputs - in);
    }
}
