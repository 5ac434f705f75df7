#include "cloud/cli/inspection.h"

#include "common/base/text.h"
#include "common/formats/table.h"

#include <math.h>

enum { FROM, TO, STATE, COLUMNS };

json_t *inspection_state(const char *text) {
    return text_matches(text, "unknown") ? json_null() : json_string(text);
}

static size_t count_named(const Table *table, size_t *columns) {
    static const char *const names[COLUMNS] = {"from_mm", "to_mm", "state"};
    size_t named = 0;
    for (size_t role = 0; role < COLUMNS; role++)
        for (size_t column = 0; column < table_width(table); column++)
            if (text_matches(table_text(table, column), names[role])) {
                columns[role] = column;
                named++;
            }
    return named;
}

static bool add_stretch(Table *table, const size_t *columns, json_t *stretches, GError **error) {
    double bounds_mm[2];
    for (size_t role = FROM; role <= TO; role++)
        if (!table_number(table, columns[role], &bounds_mm[role], error) ||
            !(isfinite(bounds_mm[role]) ||
              table_fail_cell(table, columns[role], "a distance in millimetres", error)))
            return false;
    const char *state = table_text(table, columns[STATE]);
    if (!*state)
        return table_fail_cell(table, columns[STATE], "a state", error);
    json_array_append_new(stretches, json_pack("{sf sf so}", "from_mm", bounds_mm[FROM], "to_mm",
                                               bounds_mm[TO], "state", inspection_state(state)));
    return true;
}

json_t *inspection_read(const char *path, GError **error) {
    g_autoptr(Table) table = table_open(path, error);
    g_autoptr(json_t) stretches = json_array();
    size_t columns[COLUMNS] = {FROM, TO, STATE};
    bool started = false;
    bool foreign_header = false;
    TableResult result = TABLE_FAILED;
    while (table && (result = table_next(table, error)) == TABLE_ROW) {
        size_t found[COLUMNS];
        if (count_named(table, found) == COLUMNS) {
            memcpy(columns, found, sizeof columns);
            started = true;
        } else if (!started && !table_is_number(table, FROM) && !table_is_number(table, TO)) {
            foreign_header = table_width(table) >= COLUMNS;
        } else if (!started && (foreign_header || table_width(table) != COLUMNS)) {
            /* Other columns may be in other units. */
            table_fail(table, error, "expected the columns from_mm, to_mm and state");
            return NULL;
        } else if (!(started = add_stretch(table, columns, stretches, error))) {
            return NULL;
        }
    }
    if (result == TABLE_NO_ROW && json_array_size(stretches) == 0)
        return FAIL_NULL(error, ERROR_INVALID, "%s: no rows of from_mm, to_mm and state", path);
    return result == TABLE_NO_ROW ? g_steal_pointer(&stretches) : NULL;
}
