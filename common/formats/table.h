/* The one reader of delimited text, as people save it: commas, semicolons, tabs, bars or spaces; decimal
 * points or commas; a byte-order mark; any line ending. Blank rows and "# comments" are skipped. */
#pragma once

#include "common/base/error.h"

enum { TABLE_MOST_COLUMNS = 4096, TABLE_MOST_ROW_BYTES = 64 * 1024 };

typedef struct Table Table;

/* A whole file, read row by row with table_next(). */
Table *table_open(const char *path, GError **error);

/* Lines as they arrive, given to table_take_line(). `name` is for messages. */
Table *table_new_live(const char *name);

void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

typedef enum { TABLE_ROW, TABLE_NO_ROW, TABLE_FAILED } TableResult;

/* Moves to the next row. TABLE_NO_ROW is the end. */
TableResult table_next(Table *table, GError **error);

/* Makes the line the current row. TABLE_NO_ROW is a blank one. Allocates only to report an error. */
TableResult table_take_line(Table *table, const char *line, size_t length, GError **error);

/* A second reader of a file, which goes on from the current row without moving this one. NULL for a live
 * table. It must not outlive the first. */
Table *table_look_ahead(const Table *table);

/* The current row's number of cells, up to the last that holds something. */
size_t table_width(const Table *table);

/* The same with the empty cells that follow. */
size_t table_cell_count(const Table *table);

/* Trimmed; "" past the row's end. */
const char *table_text(const Table *table, size_t column);

/* Whether the cell reads as a number, with either decimal mark. */
bool table_is_number(const Table *table, size_t column);

/* NaN for an empty cell. Fails where the cell's decimal mark differs from that of earlier cells, since one
 * of the two must then separate thousands. */
[[nodiscard]] bool table_number(Table *table, size_t column, double *value, GError **error);

/* Both set an error that names the file and the line, and return false. */
bool table_fail(const Table *table, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool table_fail_cell(const Table *table, size_t column, const char *expected, GError **error);
