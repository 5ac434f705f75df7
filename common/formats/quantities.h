/* Tables whose header names quantities with units, such as "time_ms" or "Speed (m/s)". */
#pragma once

#include "common/formats/table.h"

typedef struct {
    const char *name;
    double scale; /* a value times this, plus the offset, is in the reader's own unit */
    double offset;
} Unit;

typedef struct {
    const char *const *names; /* NULL-terminated; the first is for messages */
    const Unit *units;        /* ended by an empty entry; "" lets the header give none */
    bool required;
} Quantity;

typedef struct {
    bool found;
    size_t index;
    Unit unit;
} QuantityColumn;

/* How many cells of the row are one of the names and then one of the units, but for letter case and
 * punctuation. */
size_t quantity_count_columns(const Table *table, const Quantity *quantity, QuantityColumn *column);

/* Skips titles, and leaves the table at the first row that names two of the quantities. */
[[nodiscard]] bool quantities_find(Table *table, const Quantity *quantities, size_t count,
                                   QuantityColumn *columns, GError **error);

/* Finite, and in the reader's unit; `absent` if the table has no such column. */
[[nodiscard]] bool quantity_read(Table *table, const QuantityColumn *column, double absent, double *value,
                                 GError **error);
