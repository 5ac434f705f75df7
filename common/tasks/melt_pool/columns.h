/* Which column of a table holds what: found from a header, or without one from the number of columns. */
#pragma once

#include "common/formats/table.h"
#include "common/tasks/melt_pool/config.h"
#include "common/tasks/melt_pool/weld.h"

enum { NO_COLUMN = -1 };

typedef enum {
    COLUMN_TIME,
    COLUMN_WELD,
    COLUMN_CONDITION,
    COLUMN_PART,
    COLUMN_WORK_ORDER,
    COLUMN_LABEL,
    COLUMN_IMAGE_BYTES,
    COLUMN_SIGNALS,
    COLUMN_FEATURES = COLUMN_SIGNALS + SIGNAL_COUNT,
    COLUMN_ROLES = COLUMN_FEATURES + MAX_FEATURES,
} ColumnRole;

typedef struct {
    int of[COLUMN_ROLES];
    size_t width;
    size_t named; /* how many a header named; 0 without one */
    double us_per_time_unit;
} Columns;

/* From the table's current row. `named` is 0 if that is no header. Fails if a role is named twice. */
[[nodiscard]] bool columns_from_header(const Schema *schema, const Table *table, Columns *columns,
                                       GError **error);

/* What a table with no header may hold, apart from [time, [weld,]] features [, label]. */
typedef struct {
    bool observations; /* [time, [weld,]] label */
    bool camera_only;  /* any layout without its X-ray features */
    bool saddle;       /* camera features, X-ray features, arc settings */
} Layouts;

/* From the current row, which holds data. */
[[nodiscard]] bool columns_by_position(const Schema *schema, const Table *table, Layouts layouts,
                                       Columns *columns, GError **error);
