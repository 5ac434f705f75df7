#include "common/tasks/field/frame_times.h"

#include "common/base/files.h"
#include "common/formats/quantities.h"

#include <math.h>

static const Quantity time_quantity = {(const char *const[]){"time", "t", "timestamp", nullptr},
                                       (const Unit[]){{"", 1}, {"s", 1}, {"ms", 1e-3}, {"us", 1e-6}, {}}};

/* Goes to the first row of values. Only a bare list needs no header: the times alone, or after frame numbers.
 */
static TableResult find_column(Table *table, QuantityColumn *column, GError **error) {
    bool headed = false;
    TableResult row;
    while ((row = table_next(table, error)) == TABLE_ROW) {
        const size_t last = table_width(table) - 1;
        if (quantity_count_columns(table, &time_quantity, column) == 1)
            return table_next(table, error);
        if (table_is_number(table, 0) || table_is_number(table, last)) {
            *column = (QuantityColumn){true, last, {"s", 1}};
            if (!headed && last <= 1)
                return row;
            table_fail(table, error, "head one column time_s, time_ms or time_us");
            return TABLE_FAILED;
        }
        headed = true;
    }
    return row;
}

static bool read_times(const char *path, GArray *times_s, GError **error) {
    g_autoptr(Table) table = table_open(path, error);
    QuantityColumn column;
    double last_s = -INFINITY;
    TableResult row = table ? find_column(table, &column, error) : TABLE_FAILED;
    for (; row == TABLE_ROW; row = table_next(table, error)) {
        double time_s = 0;
        if (!quantity_read(table, &column, NAN, &time_s, error))
            return false;
        if (time_s <= last_s)
            return table_fail_cell(table, column.index, "a time later than the one before", error);
        g_array_append_val(times_s, time_s);
        last_s = time_s;
    }
    return row == TABLE_NO_ROW && (times_s->len > 0 || FAIL(error, ERROR_INVALID, "%s holds no times", path));
}

bool frame_times_read(const char *folder, GArray **times_s, GError **error) {
    g_autoptr(GPtrArray) paths = folder_list(folder, error);
    for (size_t i = 0; paths && i < paths->len; i++)
        if (g_ascii_strcasecmp(strrchr(paths->pdata[i], '/') + 1, TIMES_FILE) == 0)
            return read_times(paths->pdata[i], *times_s = g_array_new(FALSE, FALSE, sizeof(double)), error);
    return paths != nullptr;
}
