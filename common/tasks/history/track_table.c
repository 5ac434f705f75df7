#include "common/tasks/history/track_table.h"

#include "common/formats/quantities.h"
#include "common/formats/suffix.h"
#include "common/tasks/field/sequence.h"

#include <math.h>

#define NAMES(...) ((const char *const[]){__VA_ARGS__, nullptr})

enum { POWER, SPEED, SPOT, TIME, LENGTH, NUMBERS, RUN = NUMBERS, CONDITION, QUANTITIES };

static const Unit no_unit[] = {{"", 1}, {}};
static const Unit lengths[] = {{"mm", 1}, {"um", 1e-3}, {}};
static const Unit temperatures[] = {{"k", 1}, {"c", 1, ZERO_CELSIUS_K}, {"degc", 1, ZERO_CELSIUS_K}, {}};
static const Quantity quantities[QUANTITIES] = {
    [POWER] = {NAMES("power", "laser_power"), (const Unit[]){{"w", 1}, {"kw", 1000}, {"", 1}, {}}, true},
    [SPEED] = {NAMES("speed", "scan_speed"),
               (const Unit[]){{"m_s", 1}, {"mm_s", 1e-3}, {"m_min", 1.0 / 60}, {}}, true},
    [SPOT] = {NAMES("spot", "spot_size", "laser_spot_size"), (const Unit[]){{"um", 1}, {"mm", 1000}, {}},
              true},
    [TIME] = {NAMES("time"), (const Unit[]){{"ms", 1}, {"s", 1000}, {"us", 1e-3}, {}}},
    [LENGTH] = {NAMES("length", "track_length"), lengths},
    [RUN] = {NAMES("run", "track", "experiment"), no_unit},
    [CONDITION] = {NAMES("condition"), no_unit},
};

static const char *const three_points[] = {"start", "middle", "end"};

char *track_point_name(size_t point, size_t points) {
    return points == G_N_ELEMENTS(three_points) ? g_strdup(three_points[point])
                                                : g_strdup_printf("t%zu", point + 1);
}

typedef struct {
    Table *table;
    QuantityColumn columns[QUANTITIES];
    size_t points;
    QuantityColumn temperatures[TRACK_MOST_POINTS];
    const TrackDefaults *defaults;
    char *default_name;
    GPtrArray *tracks;
    GHashTable *by_name;
} Reader;

/* A column that is headed like a point's, but without a unit, must not be passed over. */
static bool find_points(Reader *reader, GError **error) {
    for (size_t point = 0; point < TRACK_MOST_POINTS + 1; point++) {
        g_autofree char *numbered = g_strdup_printf("t%zu", point + 1);
        g_autofree char *prefixed =
            point < G_N_ELEMENTS(three_points) ? g_strconcat("t_", three_points[point], nullptr) : nullptr;
        const char *const names[] = {numbered, prefixed, prefixed ? three_points[point] : nullptr, nullptr};
        QuantityColumn column;
        if (quantity_count_columns(reader->table, &(Quantity){names, no_unit}, &column) > 0)
            return table_fail(reader->table, error, "column %zu needs a unit, as in %s_k or %s_c",
                              column.index + 1, numbered, numbered);
        size_t found = quantity_count_columns(reader->table, &(Quantity){names, temperatures}, &column);
        if (found > 1 || (found && (point > reader->points || point == TRACK_MOST_POINTS)))
            return table_fail(reader->table, error,
                              "column %zu: expected up to %d points, each once and with none left out",
                              column.index + 1, TRACK_MOST_POINTS);
        if (found)
            reader->temperatures[reader->points++] = column;
    }
    if (reader->points == 0 && reader->defaults->planned_points == 0)
        return table_fail(
            reader->table, error,
            "no temperatures: expected start_k, middle_k and end_k, or t1_k, t2_k and so on; _c for °C");
    return reader->points == 0 || reader->columns[TIME].found ||
           table_fail(reader->table, error, "no column is headed time_ms or time_s or time_us");
}

static Track *track_of_row(Reader *reader, const Scan *scan, GError **error) {
    const QuantityColumn *columns = reader->columns;
    g_autofree char *unnamed = reader->points
                                   ? g_strdup(reader->default_name)
                                   : g_strdup_printf("%s-%u", reader->default_name, reader->tracks->len + 1);
    const char *name = columns[RUN].found ? table_text(reader->table, columns[RUN].index) : unnamed;
    const char *condition =
        columns[CONDITION].found ? table_text(reader->table, columns[CONDITION].index) : "";
    Track *track = g_hash_table_lookup(reader->by_name, name);
    if (track)
        return track;
    g_autoptr(GError) fault = nullptr;
    if (!text_check_name("the run", name, &fault) ||
        (*condition && !text_check_name("the condition", condition, &fault)) || !scan_check(scan, &fault)) {
        table_fail(reader->table, error, "%s", fault->message);
        return nullptr;
    }
    track = track_new(name, scan);
    g_strlcpy(track->condition, condition, NAME_SIZE);
    g_ptr_array_add(reader->tracks, track);
    g_hash_table_insert(reader->by_name, track->name, track);
    return track;
}

static bool read_temperatures(Reader *reader, float *temperatures_k, GError **error) {
    for (size_t point = 0; point < reader->points; point++) {
        const QuantityColumn *column = &reader->temperatures[point];
        double value = 0;
        if (!table_number(reader->table, column->index, &value, error))
            return false;
        temperatures_k[point] = (float)(value + column->unit.offset);
        if (!track_temperature_is_possible(temperatures_k[point]))
            return table_fail_cell(reader->table, column->index,
                                   "a temperature from 100 to 10,000 K, or nothing", error);
    }
    return true;
}

static bool read_row(Reader *reader, GError **error) {
    double values[NUMBERS];
    for (size_t i = 0; i < NUMBERS; i++)
        if (!quantity_read(reader->table, &reader->columns[i], reader->defaults->length_mm, &values[i],
                           error))
            return false;
    Scan scan = {values[POWER], values[SPEED], values[SPOT], values[LENGTH],
                 reader->points ? reader->points : reader->defaults->planned_points};
    scan_spread_points(&scan);
    float temperatures_k[TRACK_MOST_POINTS];
    Track *track = track_of_row(reader, &scan, error);
    if (!track || !read_temperatures(reader, temperatures_k, error))
        return false;
    const Scan *known = &track->scan;
    if (scan.power_w != known->power_w || scan.speed_m_s != known->speed_m_s ||
        scan.spot_um != known->spot_um || scan.length_mm != known->length_mm)
        return table_fail(reader->table, error,
                          "the settings of run %s change; give each track its own name in a column \"run\"",
                          track->name);
    if (reader->points == 0)
        return true;
    if (track_samples(track) > 0 && values[TIME] <= track_times_ms(track)[track_samples(track) - 1])
        return table_fail(reader->table, error, "the time of run %s does not go forward", track->name);
    if (track_samples(track) == TRACK_MOST_SAMPLES)
        return table_fail(reader->table, error, "a run may have %d rows", TRACK_MOST_SAMPLES);
    track_append(track, values[TIME], temperatures_k);
    return true;
}

bool track_table_read(const char *path, const TrackDefaults *defaults, GPtrArray *tracks, GError **error) {
    g_autoptr(Table) table = table_open(path, error);
    g_autofree char *name = name_without_suffix(path);
    g_autoptr(GPtrArray) found = tracks_new();
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    Reader reader = {table, .defaults = defaults, .default_name = name, .tracks = found, .by_name = by_name};
    if (!table || !quantities_find(table, quantities, QUANTITIES, reader.columns, error) ||
        !find_points(&reader, error))
        return false;
    TableResult row;
    while ((row = table_next(table, error)) == TABLE_ROW)
        if (!read_row(&reader, error))
            return false;
    if (row == TABLE_FAILED)
        return false;
    if (found->len == 0)
        return FAIL(error, ERROR_INVALID, "%s: no rows below the header", path);
    for (size_t i = 0; reader.points && i < found->len; i++)
        if (!track_check(found->pdata[i], error))
            return FAIL_WITHIN(error, "%s: run %s: ", path, ((Track *)found->pdata[i])->name);
    g_ptr_array_extend_and_steal(tracks, g_steal_pointer(&found));
    return true;
}

bool track_table_recognises(const char *path) {
    g_autoptr(Table) table = table_open(path, nullptr);
    QuantityColumn columns[TIME];
    return table && quantities_find(table, quantities, TIME, columns, nullptr);
}

GString *track_table_header(size_t points) {
    GString *text = g_string_new("run,power_w,speed_m_s,spot_um,length_mm,time_ms");
    for (size_t point = 0; point < points; point++) {
        g_autofree char *name = track_point_name(point, points);
        g_string_append_printf(text, ",%s_k", name);
    }
    return g_string_append_c(text, '\n');
}

void track_table_append(GString *text, const Track *track) {
    const Scan *scan = &track->scan;
    for (size_t sample = 0; sample < track_samples(track); sample++) {
        text_append_cell(text, track->name);
        g_string_append_printf(text, ",%.9g,%.9g,%.9g,%.9g,%.9g", scan->power_w, scan->speed_m_s,
                               scan->spot_um, scan->length_mm, track_times_ms(track)[sample]);
        for (size_t point = 0; point < scan->points; point++)
            g_string_append_printf(text, ",%.1f", track_temperatures_k(track, sample)[point]);
        g_string_append_c(text, '\n');
    }
}
