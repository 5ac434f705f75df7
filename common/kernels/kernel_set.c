/* Compiled once for each instruction set, with KERNEL_SET as its name. */
#include "common/kernels/kernels.h"
#include "common/kernels/vector.h"
#include "common/kernels/winograd.h"

enum { PANEL_VECTORS = PANEL / LANES, MOST_VECTORS = ROW_PANELS * PANEL_VECTORS };
enum { BLOCK_ROWS = 8 * TILE_ROWS }; /* of the left side, kept in cache while the panels pass */

static const float zeros[MOST_VECTORS * LANES];

/* Callers pass constants for `rows` and `panels`, so that the sums stay in registers. */
INLINE void tile(const Product *p, size_t row, size_t column, size_t rows, size_t panels) {
    const size_t vectors = panels * PANEL_VECTORS;
    const size_t depth = p->right->depth;
    const Strided left = p->left;
    Vector sums[TILE_ROWS][MOST_VECTORS];
    UNROLLED for (size_t r = 0; r < rows; r++) {
        const float *start = p->start ? p->start + (row + r) * p->start_stride + column : zeros;
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            sums[r][v] = load(start + v * LANES, LANES);
        }
    }
    const float *factors = left.data + row * left.row_stride;
    const float *line = p->right->panels + column * depth;
    _Pragma("GCC unroll 2") for (size_t k = 0; k < depth; k++, factors += left.column_stride, line += PANEL) {
        UNROLLED for (size_t r = 0; r < rows; r++) {
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                size_t at = v / PANEL_VECTORS * PANEL * depth + v % PANEL_VECTORS * LANES;
                sums[r][v] += factors[r * left.row_stride] * load(line + at, LANES);
            }
        }
    }
    float *out = p->out + row * p->out_stride + column;
    const size_t out_stride = p->out_stride;
    UNROLLED for (size_t r = 0; r < rows; r++) {
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            store(out + r * out_stride + v * LANES, sums[r][v], LANES);
        }
    }
}

/* Rows [first, end) of some panels. Tiles are of nearly equal height, since a thin one is slow. */
INLINE void strip(const Product *p, size_t first, size_t end, size_t column, size_t panels) {
    for (size_t row = first; row < end;) {
        size_t left = end - row;
        size_t tiles = (left + TILE_ROWS - 1) / TILE_ROWS;
        size_t height = tiles > TILE_ROWS ? TILE_ROWS : (left + tiles - 1) / tiles;
        UNROLLED for (size_t rows = 1; rows <= TILE_ROWS; rows++) {
            if (rows == height)
                tile(p, row, column, rows, panels);
        }
        row += height;
    }
}

static void narrow_strip(const Product *p, size_t first, size_t end, size_t column) {
    strip(p, first, end, column, 1);
}

/* The columns past the last whole panel go through a buffer that is a whole panel wide. */
static void ragged_strip(const Product *p, size_t first, size_t end, size_t column) {
    const size_t width = p->right->columns - column, rows = end - first;
    const Packed last = {p->right->depth, PANEL, p->right->panels + column * p->right->depth};
    const size_t starts = !p->start ? 0 : p->start_stride ? rows : 1;
    float before[BLOCK_ROWS][PANEL], after[BLOCK_ROWS][PANEL];
    memset(before, 0, starts * sizeof *before);
    for (size_t c = 0; c < width; c++)
        for (size_t r = 0; r < starts; r++)
            before[r][c] = p->start[(first + r) * p->start_stride + column + c];
    Product part = {rows, p->left, &last, starts ? *before : nullptr, starts > 1 ? PANEL : 0, *after, PANEL};
    part.left.data += first * p->left.row_stride;
    narrow_strip(&part, 0, rows, 0);
    for (size_t c = 0; c < width; c++)
        for (size_t r = 0; r < rows; r++)
            // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the strip wrote it
            p->out[(first + r) * p->out_stride + column + c] = after[r][c];
}

static void multiply(const Product *p) {
    const size_t columns = p->right->columns;
    for (size_t first = 0; first < p->rows; first += BLOCK_ROWS) {
        size_t end = first + BLOCK_ROWS < p->rows ? first + BLOCK_ROWS : p->rows;
        size_t column = 0;
        for (; end - first == 1 && column + ROW_PANELS * PANEL <= columns; column += ROW_PANELS * PANEL)
            tile(p, first, column, 1, ROW_PANELS);
        for (; TILE_PANELS > 1 && column + TILE_PANELS * PANEL <= columns; column += TILE_PANELS * PANEL)
            strip(p, first, end, column, TILE_PANELS);
        for (; column + PANEL <= columns; column += PANEL)
            narrow_strip(p, first, end, column);
        if (column < columns)
            ragged_strip(p, first, end, column);
    }
}

INLINE void copy_rows_of(const RowCopy copy, size_t width) {
    for (size_t row = 0; row < copy.rows; row++)
        memcpy(copy.to + row * copy.to_stride,
               copy.from + (copy.sources ? (size_t)copy.sources[row] : row) * copy.from_stride,
               width * sizeof(float));
}

/* A pixel's few channels are copied sooner than memcpy() is called, so each usual width has a loop of its
 * own. */
static void copy_rows(const RowCopy *copy) {
#define USUAL_WIDTH(width)                                                                                   \
    case width:                                                                                              \
        copy_rows_of(*copy, width);                                                                          \
        break
    switch (copy->width) {
        USUAL_WIDTH(1);
        USUAL_WIDTH(2);
        USUAL_WIDTH(3);
        USUAL_WIDTH(4);
        USUAL_WIDTH(6);
        USUAL_WIDTH(8);
        USUAL_WIDTH(16);
        USUAL_WIDTH(32);
    default:
        copy_rows_of(*copy, copy->width);
    }
#undef USUAL_WIDTH
}

INLINE void interleave_rows_of(const float *restrict left, const float *restrict right, float *restrict out,
                               size_t rows, size_t width) {
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < width; i++) {
            out[2 * row * width + i] = left[row * width + i];
            out[(2 * row + 1) * width + i] = right[row * width + i];
        }
}

static void interleave(const float *left, const float *right, float *out, size_t rows, size_t width) {
    if (width == 1)
        interleave_rows_of(left, right, out, rows, 1);
    else
        interleave_rows_of(left, right, out, rows, 2);
}

/* Runs the statement on whole vectors from element `i`, and then on the `lanes` that are left. */
#define EACH_VECTOR(count, statement)                                                                        \
    do {                                                                                                     \
        size_t i = 0;                                                                                        \
        for (const size_t lanes = LANES; i + lanes <= (count); i += lanes)                                   \
            (statement);                                                                                     \
        for (const size_t lanes = (count) - i; i < (count); i += lanes)                                      \
            (statement);                                                                                     \
    } while (0)

static void add(const float *left, const float *right, float *out, size_t count) {
    EACH_VECTOR(count, store(out + i, load(left + i, lanes) + load(right + i, lanes), lanes));
}

static void times(const float *left, const float *right, float *out, size_t count) {
    EACH_VECTOR(count, store(out + i, load(left + i, lanes) * load(right + i, lanes), lanes));
}

static void affine(const float *x, float scale, float shift, float *out, size_t count) {
    EACH_VECTOR(count, store(out + i, load(x + i, lanes) * scale + shift, lanes));
}

INLINE void map(Vector (*function)(Vector), const float *x, float *out, size_t count) {
    EACH_VECTOR(count, store(out + i, function(load(x + i, lanes)), lanes));
}

static void map_relu(const float *x, float *out, size_t count) {
    map(relu, x, out, count);
}

static void map_sigmoid(const float *x, float *out, size_t count) {
    map(sigmoid, x, out, count);
}

static void map_tanh(const float *x, float *out, size_t count) {
    map(tanh_of, x, out, count);
}

static void map_silu(const float *x, float *out, size_t count) {
    map(silu, x, out, count);
}

static void map_exp(const float *x, float *out, size_t count) {
    map(exp_of, x, out, count);
}

INLINE void remember(float *gates, size_t hidden, const float *before, float *cell, size_t lanes) {
    Vector input = sigmoid(load(gates, lanes));
    Vector forget = sigmoid(load(gates + hidden, lanes));
    Vector candidate = tanh_of(load(gates + 2 * hidden, lanes));
    Vector output = sigmoid(load(gates + 3 * hidden, lanes));
    store(cell, forget * load(before, lanes) + input * candidate, lanes);
    store(gates, input, lanes);
    store(gates + hidden, forget, lanes);
    store(gates + 2 * hidden, candidate, lanes);
    store(gates + 3 * hidden, output, lanes);
}

/* Two passes, since the second would wait for the first in one. */
static void lstm_step(const LstmStep *given) {
    const LstmStep step = *given;
    const size_t hidden = step.hidden;
    for (size_t at = 0; at < step.rows * hidden; at += hidden)
        EACH_VECTOR(hidden, remember(step.gates + 4 * at + i, hidden, step.cell_before + at + i,
                                     step.cell + at + i, lanes));
    for (size_t at = 0; at < step.rows * hidden; at += hidden) {
        const float *gate = step.gates + 4 * at + 3 * hidden;
        EACH_VECTOR(hidden, store(step.output + at + i,
                                  load(gate + i, lanes) * tanh_of(load(step.cell + at + i, lanes)), lanes));
    }
}

INLINE void lstm_lanes_back(const LstmStep *step, size_t row, size_t unit, size_t count,
                            const float *output_gradient, float *cell_gradient) {
    const size_t hidden = step->hidden;
    const size_t at = row * hidden + unit;
    float *gates = step->gates + row * 4 * hidden + unit;
    Vector input = load(gates, count);
    Vector forget = load(gates + hidden, count);
    Vector candidate = load(gates + 2 * hidden, count);
    Vector output = load(gates + 3 * hidden, count);
    Vector squashed = tanh_of(load(step->cell + at, count));
    Vector from_output = load(output_gradient + at, count);
    Vector from_cell = load(cell_gradient + at, count) + from_output * output * (1.0f - squashed * squashed);
    store(gates, from_cell * candidate * input * (1.0f - input), count);
    store(gates + hidden, from_cell * load(step->cell_before + at, count) * forget * (1.0f - forget), count);
    store(gates + 2 * hidden, from_cell * input * (1.0f - candidate * candidate), count);
    store(gates + 3 * hidden, from_output * squashed * output * (1.0f - output), count);
    store(cell_gradient + at, from_cell * forget, count);
}

static void lstm_step_back(const LstmStep *step, const float *output_gradient, float *cell_gradient) {
    for (size_t row = 0; row < step->rows; row++) {
        size_t unit = 0;
        for (; unit + LANES <= step->hidden; unit += LANES)
            lstm_lanes_back(step, row, unit, LANES, output_gradient, cell_gradient);
        if (unit < step->hidden)
            lstm_lanes_back(step, row, unit, step->hidden - unit, output_gradient, cell_gradient);
    }
}

#if defined(__AVX512F__)
extern const Kernels kernels_avx2;
#define NARROW(name) kernels_avx2
#else
#define NARROW(name) kernels_##name
#endif

#define DEFINE_SET(name)                                                                                     \
    const Kernels kernels_##name = {#name,    &NARROW(name), multiply,  lstm_step,   lstm_step_back,         \
                                    winograd, winograd_back, copy_rows, interleave,  add,                    \
                                    times,    affine,        map_relu,  map_sigmoid, map_tanh,               \
                                    map_silu, map_exp}
#define DEFINE_SET_EXPANDED(name) DEFINE_SET(name)

DEFINE_SET_EXPANDED(KERNEL_SET);
