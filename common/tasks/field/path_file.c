#include "common/tasks/field/path_file.h"

#include "common/base/files.h"
#include "common/formats/quantities.h"
#include "common/tasks/field/gcode.h"

#include <math.h>

#define NAMES(...) ((const char *const[]){__VA_ARGS__, nullptr})
constexpr double HIGHEST_FIRST_LAYER = 2.0; /* in bead heights */

enum { TIME, X, Y, Z, POWER, CURRENT, VOLTAGE, ARC, QUANTITIES };

static const Unit lengths[] = {{"", 1}, {"mm", 1}, {"m", 1000}, {}};
static const Quantity quantities[QUANTITIES] = {
    [TIME] = {NAMES("time", "t", "timestamp"), (const Unit[]){{"", 1}, {"s", 1}, {"ms", 1e-3}, {}}, true},
    [X] = {NAMES("x"), lengths},
    [Y] = {NAMES("y"), lengths},
    [Z] = {NAMES("z"), lengths, true},
    [POWER] = {NAMES("power"), (const Unit[]){{"", 1}, {"w", 1}, {"kw", 1000}, {}}},
    [CURRENT] = {NAMES("current"), (const Unit[]){{"", 1}, {"a", 1}, {}}},
    [VOLTAGE] = {NAMES("voltage"), (const Unit[]){{"", 1}, {"v", 1}, {}}},
    [ARC] = {NAMES("arc", "arc_on"), (const Unit[]){{"", 1}, {}}},
};

static bool read_point(Table *table, const QuantityColumn *columns, const PathSettings *settings,
                       GArray *points, GError **error) {
    double values[QUANTITIES];
    for (size_t i = 0; i < QUANTITIES; i++)
        if (!quantity_read(table, &columns[i], NAN, &values[i], error))
            return false;
    double power_w = columns[POWER].found ? values[POWER] : values[CURRENT] * values[VOLTAGE];
    if (isnan(power_w))
        power_w = columns[ARC].found ? settings->power_w : NAN;
    if (isnan(power_w))
        return table_fail(
            table, error,
            "no power: give a column power_w, or current_a and voltage_v, or arc with [path] power_w");
    TorchPoint point = {values[TIME], values[settings->axis == WALL_ALONG_X ? X : Y], values[Z],
                        values[ARC] == 0 ? 0 : power_w};
    if (isnan(point.x_mm))
        return table_fail(table, error, "no column is headed %s", settings->axis == WALL_ALONG_X ? "x" : "y");
    if (point.power_w < 0)
        return table_fail(table, error, "the power is negative");
    if (points->len && point.time_s < g_array_index(points, TorchPoint, points->len - 1).time_s)
        return table_fail(table, error, "the time goes back");
    g_array_append_val(points, point);
    return true;
}

static bool read_table(const char *path, const PathSettings *settings, GArray *points, GError **error) {
    g_autoptr(Table) table = table_open(path, error);
    QuantityColumn columns[QUANTITIES];
    if (!table || !quantities_find(table, quantities, QUANTITIES, columns, error))
        return false;
    if (!columns[POWER].found && columns[CURRENT].found && columns[VOLTAGE].found &&
        isnan(settings->efficiency))
        return table_fail(
            table, error,
            "only part of current times voltage enters the metal; give that share, such as 0.8, with [path] efficiency");
    TableResult row;
    while ((row = table_next(table, error)) == TABLE_ROW)
        if (!read_point(table, columns, settings, points, error))
            return false;
    return row == TABLE_NO_ROW;
}

static const struct {
    const char *name;
    bool (*read)(const char *path, const PathSettings *settings, GArray *points, GError **error);
} kinds[] = {{"path.csv", read_table},   {"path.txt", read_table}, {"path.tsv", read_table},
             {"path.gcode", gcode_read}, {"path.nc", gcode_read},  {"path.ngc", gcode_read}};

static bool check_passes(const TorchPath *path, GError **error) {
    double top_mm = path->passes[0].top_mm;
    if (top_mm <= 0 || top_mm > HIGHEST_FIRST_LAYER * path->bead.height_mm)
        return FAIL(
            error, ERROR_INVALID,
            "the first bead's top is at z = %g mm, and should be one bead height above the plate; add %g "
            "to [path] z_offset_mm",
            top_mm, path->bead.height_mm - top_mm);
    for (size_t i = 0; i < path->pass_count; i++)
        if (fabs(path->passes[i].to_mm - path->passes[i].from_mm) >= path->bead.width_mm)
            return true;
    return FAIL(error, ERROR_INVALID,
                "no pass is as long as the bead is wide; see [path] axis, and give lengths in mm");
}

static TorchPath *read_path(const char *file, size_t kind, const PathSettings *settings, GError **error) {
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(TorchPoint));
    if (!kinds[kind].read(file, settings, points, error))
        return nullptr;
    for (size_t i = 0; i < points->len; i++) {
        g_array_index(points, TorchPoint, i).z_mm += settings->z_offset_mm;
        g_array_index(points, TorchPoint, i).power_w *=
            isnan(settings->efficiency) ? 1 : settings->efficiency;
    }
    g_autoptr(TorchPath) path =
        torch_path_new((TorchPoint *)points->data, points->len, settings->bead, error);
    return path && check_passes(path, error) ? g_steal_pointer(&path) : FAIL_NULL_WITHIN(error, "%s: ", file);
}

TorchPath *path_file_read(const char *folder, const PathSettings *settings, GError **error) {
    g_autoptr(GPtrArray) files = folder_list(folder, error);
    if (!files)
        return nullptr;
    const char *found = nullptr;
    size_t found_kind = 0;
    for (size_t i = 0; i < files->len; i++)
        for (size_t kind = 0; kind < G_N_ELEMENTS(kinds); kind++) {
            if (g_ascii_strcasecmp(strrchr(files->pdata[i], '/') + 1, kinds[kind].name) != 0)
                continue;
            if (found)
                return FAIL_NULL(error, ERROR_INVALID, "%s and %s are both torch paths; remove one", found,
                                 (char *)files->pdata[i]);
            found = files->pdata[i];
            found_kind = kind;
        }
    if (!found)
        return FAIL_NULL(
            error, ERROR_NOT_FOUND,
            "%s: the torch path is missing; add path.csv (time_s, x_mm, z_mm, power_w) or path.gcode",
            folder);
    return read_path(found, found_kind, settings, error);
}

bool path_file_write(const char *folder, const TorchPath *path, GError **error) {
    g_autoptr(GString) text = g_string_new("time_s,x_mm,z_mm,power_w\n");
    for (const TorchPoint *point = path->points; point < path->points + path->point_count; point++)
        g_string_append_printf(text, "%.15g,%.15g,%.15g,%.15g\n", point->time_s, point->x_mm, point->z_mm,
                               point->power_w);
    g_autofree char *file = g_build_filename(folder, kinds[0].name, nullptr);
    return file_write_text(file, text->str, FILE_SHARED, error);
}
