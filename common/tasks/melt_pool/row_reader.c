#include "common/tasks/melt_pool/row_reader.h"

#include "common/base/clock.h"
#include "common/tasks/melt_pool/columns.h"

enum { TILT_STEP_DEG = 30, TILT_SUFFIX_BYTES = 16 };
static const double latest_time_us = 9e16;

struct RowReader {
    Config *config;
    Inputs inputs;    /* that a table must have */
    bool camera_only; /* a table without a header may hold just those features */
    RowNeeds needs;
    size_t feature_count;
    bool has_columns;
    Columns columns;
    GString *unusable_header; /* why the last row that looked like a header, now in `columns`, is none */
};

Row row_blank(void) {
    Row row = {.weld = "", .condition = "", .part = "", .work_order = "", .label = STATE_NONE};
    for (size_t i = 0; i < MAX_FEATURES; i++)
        row.features[i] = NAN;
    for (size_t i = 0; i < SIGNAL_COUNT; i++)
        row.signals[i] = NAN;
    return row;
}

RowReader *row_reader_new(const Config *config, RowNeeds needs) {
    RowReader *reader = g_new0(RowReader, 1);
    reader->config = config_copy(config);
    reader->needs = needs;
    reader->feature_count = schema_feature_count(&config->schema);
    reader->unusable_header = g_string_new(nullptr);
    row_reader_follow(reader, config);
    return reader;
}

void row_reader_free(RowReader *reader) {
    if (!reader)
        return;
    config_free(reader->config);
    g_string_free(reader->unusable_header, TRUE);
    g_free(reader);
}

void row_reader_restart(RowReader *reader) {
    reader->has_columns = false;
    g_string_truncate(reader->unusable_header, 0);
}

bool row_reader_expects_images(const RowReader *reader) {
    return reader->has_columns && reader->columns.of[COLUMN_IMAGE_BYTES] != NO_COLUMN;
}

/* The name of a column that is needed and absent, or NULL. */
static const char *missing_column(const RowReader *reader, const Columns *columns) {
    if (reader->needs & BESIDE_IMAGES || columns->of[COLUMN_IMAGE_BYTES] != NO_COLUMN)
        return columns->named ? nullptr : "time_s";
    for (size_t i = 0; reader->needs & NEED_FEATURES && i < reader->inputs.count; i++)
        if (columns->of[COLUMN_FEATURES + reader->inputs.features[i]] == NO_COLUMN)
            return reader->config->schema.features[reader->inputs.features[i]];
    return reader->needs & NEED_LABELS && columns->of[COLUMN_LABEL] == NO_COLUMN ? "state" : nullptr;
}

void row_reader_follow(RowReader *reader, const Config *config) {
    reader->inputs =
        config->xray_estimator ? schema_group(&config->schema, INPUTS_CAMERA) : config_inputs(config);
    reader->camera_only =
        config->xray_estimator || (reader->needs & ALLOW_SADDLE_LAYOUT && config->inputs == INPUTS_CAMERA);
    if (reader->unusable_header->len && !missing_column(reader, &reader->columns))
        reader->has_columns = true;
}

static size_t count_numbers(const Table *table) {
    size_t numbers = 0;
    for (size_t column = 0; column < table_width(table); column++)
        numbers += table_is_number(table, column);
    return numbers;
}

/* pandas writes 0, 1, 2, ... above columns that have no names. */
static bool counts_columns(const Table *table) {
    for (size_t column = 0; column < table_width(table); column++)
        if (!table_is_number(table, column) ||
            g_ascii_strtod(table_text(table, column), nullptr) != (double)column)
            return false;
    return table_width(table) > 3;
}

/* Titles hold numbers too, but few. */
static bool holds_data(const RowReader *reader, const Table *table) {
    size_t width = table_width(table);
    size_t numbers = count_numbers(table);
    if (!(reader->needs & NEED_FEATURES) &&
        schema_find_class(&reader->config->schema, table_text(table, width - 1)) >= 0)
        return width == 1 || table_is_number(table, 0) || g_ascii_isdigit(*table_text(table, 0));
    return 2 * numbers >= width && numbers >= MIN(3, reader->feature_count) && !counts_columns(table);
}

static bool take_columns(RowReader *reader, const Table *table, GError **error) {
    if (reader->needs & BESIDE_IMAGES)
        return table_fail(table, error,
                          "no header above names the columns, such as time_s, speed_mm_s and state");
    if (reader->unusable_header->len)
        return table_fail(table, error,
                          "the header above has no column \"%s\"; a schema, given with --config, "
                          "names other columns",
                          reader->unusable_header->str);
    Layouts layouts = {
        .observations = !(reader->needs & NEED_FEATURES),
        .camera_only = reader->camera_only,
        .saddle = reader->needs & ALLOW_SADDLE_LAYOUT,
    };
    if (!columns_by_position(&reader->config->schema, table, layouts, &reader->columns, error))
        return false;
    if (missing_column(reader, &reader->columns))
        return table_fail(table, error, "no state follows the %zu features, and labels are needed here",
                          reader->feature_count);
    reader->has_columns = true;
    return true;
}

static bool take_header(RowReader *reader, const Table *table, GError **error) {
    Columns columns;
    if (!columns_from_header(&reader->config->schema, table, &columns, error))
        return false;
    const char *missing = missing_column(reader, &columns);
    if (!missing) {
        reader->columns = columns;
        reader->has_columns = true;
    } else if (columns.named > 1 ||
               (columns.width >= MAX(reader->feature_count, 3) && !counts_columns(table))) {
        reader->columns = columns;
        g_string_assign(reader->unusable_header, missing);
    }
    return true;
}

static bool read_time(const Columns *columns, Table *table, Row *row, GError **error) {
    size_t column = columns->of[COLUMN_TIME];
    double time_us = NAN;
    if (table_is_number(table, column)) {
        if (!table_number(table, column, &time_us, error))
            return false;
        time_us *= columns->us_per_time_unit;
    } else {
        g_autoptr(GTimeZone) local = g_time_zone_new_local();
        g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(table_text(table, column), local);
        if (time)
            time_us = (double)(g_date_time_to_unix(time) * US_PER_S + g_date_time_get_microsecond(time));
    }
    if (!(fabs(time_us) < latest_time_us))
        return table_fail_cell(table, column, "a time, in seconds or as 2027-01-31T08:00:00.010Z", error);
    row->timed = true;
    row->time_us = llround(time_us);
    return true;
}

static bool read_name(const Table *table, int column, const char **name, GError **error) {
    *name = column == NO_COLUMN ? "" : table_text(table, column);
    return text_is_name(*name) ||
           table_fail_cell(table, column, "a name of at most 127 bytes, with no control characters", error);
}

static bool read_floats(Table *table, const int *columns, size_t count, float *values, GError **error) {
    for (size_t i = 0; i < count; i++) {
        double value = NAN;
        if (columns[i] != NO_COLUMN && !table_number(table, columns[i], &value, error))
            return false;
        values[i] = (float)value;
    }
    return true;
}

static bool read_label(const RowReader *reader, const Table *table, Row *row, GError **error) {
    size_t column = reader->columns.of[COLUMN_LABEL];
    if (reader->columns.of[COLUMN_LABEL] == NO_COLUMN || !*table_text(table, column))
        return true;
    row->label = schema_find_class(&reader->config->schema, table_text(table, column));
    if (row->label != STATE_NONE)
        return true;
    g_autofree char *classes = g_strjoinv(", ", reader->config->schema.classes);
    g_autofree char *expected = g_strdup_printf("one of %s, or its number from 0", classes);
    return table_fail_cell(table, column, expected, error);
}

static bool read_image_bytes(Table *table, int column, Row *row, GError **error) {
    double bytes = 0;
    if (!table_number(table, column, &bytes, nullptr) || !(bytes >= 1 && bytes <= MOST_IMAGE_BYTES) ||
        bytes != floor(bytes))
        return table_fail_cell(table, column, "the image's size, from 1 byte to 256 MiB", error);
    row->image_bytes = (size_t)bytes;
    return true;
}

static bool read_row(const RowReader *reader, Table *table, Row *row, GError **error) {
    const Columns *columns = &reader->columns;
    const int *of = columns->of;
    row->image = nullptr;
    row->image_bytes = 0;
    /* Nothing else would show a cell that is lost or added in the middle of a row. */
    if (table_width(table) > columns->width || table_cell_count(table) < columns->width)
        return table_fail(table, error, "%zu columns, expected %zu", table_cell_count(table), columns->width);
    row->timed = false;
    row->label = STATE_NONE;
    row->has_features = false;
    for (size_t i = 0; i < reader->feature_count; i++)
        row->has_features |= of[COLUMN_FEATURES + i] != NO_COLUMN;
    return (of[COLUMN_IMAGE_BYTES] == NO_COLUMN ||
            read_image_bytes(table, of[COLUMN_IMAGE_BYTES], row, error)) &&
           (of[COLUMN_TIME] == NO_COLUMN || read_time(columns, table, row, error)) &&
           read_name(table, of[COLUMN_WELD], &row->weld, error) &&
           read_name(table, of[COLUMN_CONDITION], &row->condition, error) &&
           read_name(table, of[COLUMN_PART], &row->part, error) &&
           read_name(table, of[COLUMN_WORK_ORDER], &row->work_order, error) &&
           read_floats(table, of + COLUMN_SIGNALS, SIGNAL_COUNT, row->signals, error) &&
           (!(reader->needs & NEED_FEATURES) ||
            read_floats(table, of + COLUMN_FEATURES, reader->feature_count, row->features, error)) &&
           (!(reader->needs & NEED_LABELS) || read_label(reader, table, row, error));
}

/* Joined files, and a camera program that starts again, repeat the header. */
static bool take_repeated_header(RowReader *reader, const Table *table) {
    Columns columns;
    if (!columns_from_header(&reader->config->schema, table, &columns, nullptr) ||
        missing_column(reader, &columns))
        return false;
    reader->columns = columns;
    return true;
}

TableResult row_reader_take(RowReader *reader, Table *table, Row *row, GError **error) {
    if (!reader->has_columns && !holds_data(reader, table))
        return take_header(reader, table, error) ? TABLE_NO_ROW : TABLE_FAILED;
    if (!reader->has_columns && !take_columns(reader, table, error))
        return TABLE_FAILED;
    if (read_row(reader, table, row, error))
        return TABLE_ROW;
    if (!take_repeated_header(reader, table))
        return TABLE_FAILED;
    g_clear_error(error);
    return TABLE_NO_ROW;
}

void row_condition(const Row *row, const char *fallback, char condition[NAME_SIZE]) {
    g_strlcpy(condition, *row->condition ? row->condition : fallback, NAME_SIZE);
    double tilt_deg = TILT_STEP_DEG * round(remainder(row->signals[SIGNAL_TILT_DEG], 360) / TILT_STEP_DEG);
    size_t length = strlen(condition);
    if (isfinite(tilt_deg) && tilt_deg != 0 && !g_str_has_suffix(condition, "deg") &&
        length + TILT_SUFFIX_BYTES < NAME_SIZE)
        g_snprintf(condition + length, TILT_SUFFIX_BYTES, "@%.0fdeg", tilt_deg == -180 ? 180 : tilt_deg);
}
