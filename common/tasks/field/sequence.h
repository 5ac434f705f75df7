/* A wall's temperature field over time, seen from the side. */
#pragma once

#include "common/base/settings.h"
#include "common/base/text.h"

constexpr double ZERO_CELSIUS_K = 273.15;

enum { FIELD_MOST_SIDE = 1024 };

/* Nodes in the wall's plane. x runs along the wall, and z up from the base plate's top face. A frame is
 * stored row by row, FROM THE BOTTOM UP: node (row, column) lies at x = left + column * column spacing and
 * z = bottom + row * row spacing.
 *
 * Nodes at z <= 0 are the base plate, and always solid. With the usual bottom of 0, the plate is row 0. */
typedef struct {
    size_t rows;
    size_t columns;
    double row_spacing_mm;
    double column_spacing_mm;
    double left_mm;
    double bottom_mm;
} FieldGrid;

/* 51 by 51 nodes: 100 mm along the wall, and 50 mm up. */
extern const FieldGrid field_default_grid;

constexpr double FIELD_DEFAULT_INTERVAL_S = 0.25;

/* A file's [grid] section, for a struct `Owner` with the members `FieldGrid grid` and `double interval_s`. */
#define GRID_SETTING(Owner, key, type, least, most)                                                          \
    {"grid", #key, type, offsetof(Owner, grid.key), least, most}
#define FIELD_GRID_SETTINGS(Owner)                                                                           \
    GRID_SETTING(Owner, rows, SETTING_COUNT, 2, FIELD_MOST_SIDE),                                            \
        GRID_SETTING(Owner, columns, SETTING_COUNT, 2, FIELD_MOST_SIDE),                                     \
        GRID_SETTING(Owner, row_spacing_mm, SETTING_NUMBER, 0.001, 100),                                     \
        GRID_SETTING(Owner, column_spacing_mm, SETTING_NUMBER, 0.001, 100),                                  \
        GRID_SETTING(Owner, left_mm, SETTING_NUMBER, -1e5, 1e5),                                             \
        GRID_SETTING(Owner, bottom_mm, SETTING_NUMBER, -1e5, 1e5),                                           \
        {"grid", "interval_s", SETTING_NUMBER, offsetof(Owner, interval_s), 0.001, 60}

static inline size_t field_grid_nodes(const FieldGrid *grid) {
    return grid->rows * grid->columns;
}

static inline double field_grid_x_mm(const FieldGrid *grid, size_t column) {
    return grid->left_mm + (double)column * grid->column_spacing_mm;
}

static inline double field_grid_z_mm(const FieldGrid *grid, size_t row) {
    return grid->bottom_mm + (double)row * grid->row_spacing_mm;
}

/* Frame n is at start_s + n * interval_s on the torch path's clock. The arrays are [frame][row][column]. */
typedef struct {
    FieldGrid grid;
    double start_s;
    double interval_s;
    double ambient_k;
    double wall_width_mm;
    size_t frames;
    float *temperature_k;      /* T; air holds ambient_k */
    float *deposit;            /* G: 1 in metal, 0 in air */
    float *source_w_m3;        /* S, averaged across the wall's width and since the frame before; 0 in air */
    char condition[NAME_SIZE]; /* for replay to balance; may be empty */
} FieldSequence;

/* Conditions that begin with this hold a simulator's true temperatures. All others hold a camera's. */
#define FIELD_SIMULATION "simulation"

static inline bool field_sequence_is_filmed(const FieldSequence *sequence) {
    return !g_str_has_prefix(sequence->condition, FIELD_SIMULATION);
}

/* Takes all but the arrays from `shape`, and gives it arrays of zeros. Refuses more than 4 GiB of them. */
FieldSequence *field_sequence_new(const FieldSequence *shape, GError **error);
void field_sequence_free(FieldSequence *sequence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FieldSequence, field_sequence_free)

/* Fails unless it has the frame rate and the spacings that `like` has. No arrays are looked at. */
[[nodiscard]] bool field_sequence_check_like(const FieldSequence *sequence, const FieldSequence *like,
                                             GError **error);

/* Some of its frames, in its own arrays. */
FieldSequence field_sequence_view(const FieldSequence *sequence, size_t first, size_t frames);

static inline double field_sequence_time_s(const FieldSequence *sequence, size_t frame) {
    return sequence->start_s + (double)frame * sequence->interval_s;
}

/* Sets T to the ambient temperature wherever G is 0. */
void field_blank_air(float *temperature_k, const float *deposit, size_t count, double ambient_k);
