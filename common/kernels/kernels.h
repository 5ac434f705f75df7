/* SIMD kernels on floats. They never allocate, and need no alignment. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The right-hand side of a product, laid out in panels of PANEL columns: [panel][depth][PANEL], with the
 * last panel filled up with zeros. A panel's row is one cache line, for every instruction set. */
enum { PANEL = 16 };

static inline size_t panel_columns(size_t columns) {
    return (columns + PANEL - 1) / PANEL * PANEL;
}

typedef struct {
    size_t depth;
    size_t columns;
    float *panels;
} Packed;

/* A matrix read through strides, so that a transpose costs nothing. */
typedef struct {
    const float *data;
    size_t row_stride;
    size_t column_stride;
} Strided;

static inline Strided strided_rows(const float *data, size_t row_stride) {
    return (Strided){data, row_stride, 1};
}

static inline Strided strided_transposed(const float *data, size_t row_stride) {
    return (Strided){data, 1, row_stride};
}

/* Zeros that start on a cache line, for g_aligned_free(). */
float *floats_new(size_t count);

/* Allocates, and so belongs to set-up. `source` is [depth, columns]. */
Packed packed_new(Strided source, size_t depth, size_t columns);
void packed_clear(Packed *packed);

/* Gives it other values. */
void packed_fill(const Packed *packed, Strided source);

/* Brings it into the core's own cache. */
void packed_warm(const Packed *packed);

/* out = start + left * right. `start` may be `out`, one row repeated (stride 0), or NULL for zero. */
typedef struct {
    size_t rows;
    Strided left;
    const Packed *right;
    const float *start;
    size_t start_stride;
    float *out;
    size_t out_stride;
} Product;

/* One LSTM step for `rows` rows. Gates are [row][input, forget, cell, output][hidden], the rest
 * [row][hidden]. `cell` may be `cell_before`, or lie whole rows ahead of it. */
typedef struct {
    size_t rows;
    size_t hidden;
    float *gates; /* in: before their activations; out: after */
    const float *cell_before;
    float *cell;
    float *output;
} LstmStep;

typedef struct {
    size_t count;
    size_t rows;
    size_t columns;
} Images;

/* Tiles go through a Winograd convolution in groups, and at most a block of them at a time. */
enum { WINOGRAD_POINTS = 36, WINOGRAD_GROUP = 12, WINOGRAD_BLOCK = 4 * WINOGRAD_GROUP };

/* A 3x3 convolution of images [count][rows][columns][channels] that have zeros around them. */
typedef struct {
    Images images;
    size_t inputs;
    size_t outputs;
    const float *x;
    float *points;     /* the transformed weights: [point][panel of outputs][input][PANEL] */
    const float *bias; /* or NULL */
    bool rectify;      /* a ReLU follows */
    float *out;
    float *scratch;
} Winograd;

/* In floats. */
static inline size_t winograd_scratch_size(size_t inputs, size_t outputs) {
    return (panel_columns(inputs) + panel_columns(outputs)) * WINOGRAD_POINTS * WINOGRAD_BLOCK;
}

/* Row i of `to` becomes row i of `from`, or row sources[i] of it. */
typedef struct {
    size_t rows;
    size_t width;
    const float *from;
    size_t from_stride;
    float *to;
    size_t to_stride;
    const int32_t *sources; /* may be NULL */
} RowCopy;

/* For these, `out` may be an operand. */
typedef void PairKernel(const float *left, const float *right, float *out, size_t count);
typedef void MapKernel(const float *x, float *out, size_t count);

typedef struct Kernels {
    const char *name;
    const struct Kernels *narrow; /* the set for up to half a panel of channels, which may be this one */
    void (*multiply)(const Product *product);
    void (*lstm_step)(const LstmStep *step);
    /* Undoes a step: turns its gates into their gradients. `cell_gradient` comes in for `cell` and goes
     * out for `cell_before`. */
    void (*lstm_step_back)(const LstmStep *step, const float *output_gradient, float *cell_gradient);
    void (*winograd)(const Winograd *convolution);
    /* Reads `out` as the result's gradient, and adds the points' gradient to `points`. */
    void (*winograd_back)(const Winograd *convolution);
    void (*copy_rows)(const RowCopy *copy);
    /* Each row of `out` becomes a row of `left`, then one of `right`. Both are `width` wide, which is 1 or 2.
     */
    void (*interleave)(const float *left, const float *right, float *out, size_t rows, size_t width);
    PairKernel *add;
    PairKernel *times;
    void (*affine)(const float *x, float scale, float shift, float *out, size_t count);
    MapKernel *relu;
    MapKernel *sigmoid;
    MapKernel *tanh;
    MapKernel *silu;
    MapKernel *exp; /* held to 2^±30 */
} Kernels;

/* The sets that this processor runs, fastest first; NULL past the last. */
const Kernels *kernels_available(size_t index);

/* The fastest set, or the one that WELDLOOP_KERNELS names. */
const Kernels *kernels_chosen(void);
