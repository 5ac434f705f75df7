/* Turns a table's rows into frames or seam observations, for files and live input alike.
 * docs/data.md describes the columns. */
#pragma once

#include "common/base/text.h"
#include "common/formats/image.h"
#include "common/formats/table.h"
#include "common/tasks/melt_pool/config.h"
#include "common/tasks/melt_pool/weld.h"

typedef struct {
    bool timed;
    int64_t time_us;
    const char *weld; /* these four are "" where not given, and valid as long as the table's row */
    const char *condition;
    const char *part;
    const char *work_order;
    bool has_features; /* the table is a recording of the pool, not of the seam */
    float features[MAX_FEATURES];
    float signals[SIGNAL_COUNT];
    int label;
    size_t image_bytes; /* in live input, an image of this many bytes follows the row; or 0 */
    Image *image;       /* the frame itself, for a segmenter to measure; or NULL */
} Row;

enum { MOST_IMAGE_BYTES = 256 << 20 };

/* A row that says nothing. */
Row row_blank(void);

typedef enum {
    NEED_FEATURES = 1,       /* those that the model reads; without it, features are not read at all */
    NEED_LABELS = 2,         /* without it, labels are not read at all */
    ALLOW_SADDLE_LAYOUT = 4, /* with no header: camera features [, X-ray features], arc settings */
    BESIDE_IMAGES = 8, /* a header is needed, and any column may be absent; likewise under image_bytes */
} RowNeeds;

typedef struct RowReader RowReader;

RowReader *row_reader_new(const Config *config, RowNeeds needs);
void row_reader_free(RowReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowReader, row_reader_free)

/* From now on asks for the columns of this config, which has the same features. A table that is being read
 * keeps its columns, and a header that was refused may now do. */
void row_reader_follow(RowReader *reader, const Config *config);

/* Forgets the columns, for a new table. */
void row_reader_restart(RowReader *reader);

/* Reads the table's current row. TABLE_NO_ROW is a title or a header. Only errors and times in ISO 8601
 * allocate. */
TableResult row_reader_take(RowReader *reader, Table *table, Row *row, GError **error);

/* Whether the columns say that an image follows each row. */
bool row_reader_expects_images(const RowReader *reader);

/* A working condition is the recipe's name, with the torch's tilt to the nearest 30 degrees. */
void row_condition(const Row *row, const char *fallback, char condition[NAME_SIZE]);
