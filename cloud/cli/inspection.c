#include "cloud/cli/inspection.h"

#include "common/base/text.h"
#include "common/formats/table.h"

#include <math.h>

enum { FROM, TO, STATE, NEEDED, WELD = NEEDED, ROLES };

json_t *inspection_state(const char *text) {
    return text_matches(text, "unknown") ? json_null() : json_string(text);
}

/* An absent column is one past the limit, where every cell is empty. */
static bool read_header(const Table *table, size_t *columns) {
    static const char *const names[ROLES] = {"from_mm", "to_mm", "state", "weld"};
    size_t found[ROLES];
    for (size_t role = 0; role < ROLES; role++) {
        found[role] = TABLE_MOST_COLUMNS;
        for (size_t column = 0; column < table_width(table); column++)
            if (text_matches(table_text(table, column), names[role]) ||
                (role == WELD && text_matches(table_text(table, column), "weld_id")))
                found[role] = column;
        if (role < NEEDED && found[role] == TABLE_MOST_COLUMNS)
            return false;
    }
    memcpy(columns, found, sizeof found);
    return true;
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

json_t *inspection_read(const char *path, const char *weld, GError **error) {
    g_autoptr(Table) table = table_open(path, error);
    g_autoptr(json_t) stretches = json_array();
    size_t columns[ROLES] = {FROM, TO, STATE, TABLE_MOST_COLUMNS};
    bool started = false;
    bool foreign_header = false;
    TableResult result = TABLE_FAILED;
    while (table && (result = table_next(table, error)) == TABLE_ROW) {
        bool ours =
            columns[WELD] == TABLE_MOST_COLUMNS || g_str_equal(table_text(table, columns[WELD]), weld);
        if (read_header(table, columns)) {
            started = true;
        } else if (!started && !table_is_number(table, FROM) && !table_is_number(table, TO)) {
            foreign_header = table_width(table) >= NEEDED;
        } else if (!started && (foreign_header || table_width(table) != NEEDED)) {
            /* Other columns may be in other units. */
            table_fail(table, error, "expected the columns from_mm, to_mm and state");
            return nullptr;
        } else if (ours && !(started = add_stretch(table, columns, stretches, error))) {
            return nullptr;
        }
    }
    if (result == TABLE_NO_ROW && json_array_size(stretches) == 0)
        return FAIL_NULL(error, ERROR_INVALID, "%s: no rows of from_mm, to_mm and state for weld %s", path,
                         weld);
    return result == TABLE_NO_ROW ? g_steal_pointer(&stretches) : nullptr;
}
