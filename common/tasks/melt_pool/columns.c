#include "common/tasks/melt_pool/columns.h"

#include "common/base/clock.h"
#include "common/base/text.h"

enum { SURVEY_ROWS = 50 };

static const struct {
    const char *name;
    ColumnRole role;
    double us_per_unit;
} known_names[] = {
    {"time", COLUMN_TIME, US_PER_S},     {"time_s", COLUMN_TIME, US_PER_S},
    {"time (s)", COLUMN_TIME, US_PER_S}, {"timestamp", COLUMN_TIME, US_PER_S},
    {"time_ms", COLUMN_TIME, US_PER_MS}, {"time (ms)", COLUMN_TIME, US_PER_MS},
    {"time_us", COLUMN_TIME, 1},         {"weld", COLUMN_WELD, 0},
    {"weld_id", COLUMN_WELD, 0},         {"condition", COLUMN_CONDITION, 0},
    {"recipe", COLUMN_CONDITION, 0},     {"part", COLUMN_PART, 0},
    {"part_id", COLUMN_PART, 0},         {"work_order", COLUMN_WORK_ORDER, 0},
    {"state", COLUMN_LABEL, 0},          {"label", COLUMN_LABEL, 0},
    {"class", COLUMN_LABEL, 0},          {"image_bytes", COLUMN_IMAGE_BYTES, 0},
};

static Columns no_columns(size_t width) {
    Columns columns = {.width = width, .us_per_time_unit = US_PER_S};
    for (size_t role = 0; role < COLUMN_ROLES; role++)
        columns.of[role] = NO_COLUMN;
    return columns;
}

static int role_of(const Schema *schema, const char *name, Columns *columns) {
    for (int i = 0; schema->features[i]; i++)
        if (text_matches(schema->features[i], name))
            return COLUMN_FEATURES + i;
    for (int i = 0; i < SIGNAL_COUNT; i++)
        if (text_matches(signal_names[i], name))
            return COLUMN_SIGNALS + i;
    for (size_t i = 0; i < G_N_ELEMENTS(known_names); i++)
        if (text_matches(known_names[i].name, name)) {
            if (known_names[i].role == COLUMN_TIME)
                columns->us_per_time_unit = known_names[i].us_per_unit;
            return (int)known_names[i].role;
        }
    return -1;
}

bool columns_from_header(const Schema *schema, const Table *table, Columns *columns, GError **error) {
    *columns = no_columns(table_width(table));
    for (size_t column = 0; column < columns->width; column++) {
        int role = role_of(schema, table_text(table, column), columns);
        if (role < 0)
            continue;
        if (columns->of[role] != NO_COLUMN)
            return table_fail(table, error,
                              "columns %d (\"%s\") and %zu (\"%s\") name the same thing; remove one",
                              columns->of[role] + 1, table_text(table, columns->of[role]), column + 1,
                              table_text(table, column));
        columns->of[role] = (int)column;
        columns->named++;
    }
    return true;
}

/* What the first rows say about a table with no header. A live table has only its first. */
typedef struct {
    size_t first; /* column that holds anything */
    size_t width;
    bool first_rises;   /* as times do */
    bool last_is_class; /* wherever it is given */
    bool last_is_word;  /* in some row */
} Survey;

static size_t first_filled(const Table *table) {
    size_t column = 0;
    while (!*table_text(table, column))
        column++;
    return column;
}

static void survey_row(Survey *survey, const Schema *schema, const Table *table) {
    survey->first = MIN(survey->first, first_filled(table));
    if (table_width(table) != survey->width)
        return;
    survey->last_is_class &= schema_find_class(schema, table_text(table, survey->width - 1)) >= 0;
    survey->last_is_word |= !table_is_number(table, survey->width - 1);
}

static Survey survey_table(const Schema *schema, const Table *table) {
    Survey survey = {first_filled(table), table_width(table), true, true, false};
    survey_row(&survey, schema, table);
    g_autoptr(Table) ahead = table_look_ahead(table);
    if (!ahead)
        survey.last_is_class &= survey.last_is_word;
    double before = -INFINITY;
    for (size_t row = 0; ahead && row < SURVEY_ROWS && table_next(ahead, nullptr) == TABLE_ROW; row++) {
        survey_row(&survey, schema, ahead);
        double value = 0;
        if (table_number(ahead, survey.first, &value, nullptr)) {
            survey.first_rises &= value > before;
            before = value;
        }
    }
    return survey;
}

static void place(Columns *columns, size_t first, size_t leading, const Inputs *features, bool labelled) {
    int column = (int)first;
    if (leading >= 1)
        columns->of[COLUMN_TIME] = column++;
    if (leading >= 2)
        columns->of[COLUMN_WELD] = column++;
    for (size_t i = 0; i < features->count; i++)
        columns->of[COLUMN_FEATURES + features->features[i]] = column++;
    if (labelled)
        columns->of[COLUMN_LABEL] = column;
}

/* Strictly so: a saddle table that has lost a column must not pass for a recording. */
static bool fits_recording(const Survey *survey, size_t count, size_t features) {
    return count == features || (count == features + 1 && survey->last_is_class) ||
           (count > features && count <= features + 3 && survey->first_rises);
}

static void place_saddle(Columns *columns, const Schema *schema, size_t first) {
    Inputs camera = schema_group(schema, INPUTS_CAMERA);
    Inputs xray = schema_group(schema, INPUTS_XRAY);
    place(columns, first, 0, &camera, false);
    if (first + camera.count + ARC_SIGNALS < columns->width)
        place(columns, first + camera.count, 0, &xray, false);
    for (int i = 0; i < ARC_SIGNALS; i++)
        columns->of[COLUMN_SIGNALS + SIGNAL_EN_CURRENT_A + i] = (int)columns->width - ARC_SIGNALS + i;
}

bool columns_by_position(const Schema *schema, const Table *table, Layouts layouts, Columns *columns,
                         GError **error) {
    Survey survey = survey_table(schema, table);
    size_t count = survey.width - survey.first;
    bool camera_only = layouts.camera_only && count < schema_feature_count(schema);
    Inputs present = schema_group(schema, camera_only ? INPUTS_CAMERA : INPUTS_ALL);
    size_t features = present.count;
    *columns = no_columns(survey.width);
    if (layouts.observations && count <= 3 && count <= features) {
        place(columns, survey.first, count - 1, &(Inputs){}, true);
        return true;
    }
    if (layouts.saddle && count == features + ARC_SIGNALS && !survey.last_is_word &&
        !(survey.first_rises && survey.last_is_class)) {
        place_saddle(columns, schema, survey.first);
        return true;
    }
    if (layouts.saddle && !fits_recording(&survey, count, features))
        return table_fail(
            table, error,
            "%zu columns and no header; expected %zu: camera features%s, EN current, EP current and "
            "ion gas. Any other order needs a header row",
            count, features + ARC_SIGNALS, camera_only ? "" : ", X-ray features");
    if (count < features || count > features + 3)
        return table_fail(table, error,
                          "%zu columns and no header; expected [time, [weld,]] %zu features [, state]. For "
                          "other features, give a schema with --config",
                          count, features);
    size_t extra = count - features;
    bool labelled = extra == 3 || (extra > 0 && (survey.last_is_word || survey.last_is_class));
    if (extra == 1 && !survey.first_rises)
        labelled = true;
    else if (extra > 0 && extra < 3 && survey.last_is_class && !survey.last_is_word)
        return table_fail(table, error,
                          "cannot tell whether column %zu is the state or a feature; add a header row",
                          survey.width);
    if (extra > labelled && !survey.first_rises && extra - labelled == 1)
        return table_fail(table, error,
                          "%zu columns and no header, so the first should be a time, but it does "
                          "not rise; add a header row",
                          count);
    place(columns, survey.first, extra - labelled, &present, labelled);
    return true;
}
