#include "common/formats/quantities.h"

#include <math.h>

/* Letters and digits in lower case, with u for the micro sign. */
static char *bare(const char *text) {
    GString *kept = g_string_new(nullptr);
    for (; *text; text = g_utf8_next_char(text)) {
        if (g_str_has_prefix(text, "µ") || g_str_has_prefix(text, "μ"))
            g_string_append_c(kept, 'u');
        else if (g_ascii_isalnum(*text))
            g_string_append_c(kept, g_ascii_tolower(*text));
    }
    return g_string_free(kept, false);
}

static bool matches(const char *cell, const char *name, const Unit *units, Unit *unit) {
    g_autofree char *given = bare(cell);
    for (; units->name; units++) {
        g_autofree char *both = g_strconcat(name, units->name, nullptr);
        g_autofree char *wanted = bare(both);
        if (g_str_equal(given, wanted)) {
            *unit = *units;
            return true;
        }
    }
    return false;
}

size_t quantity_count_columns(const Table *table, const Quantity *quantity, QuantityColumn *column) {
    size_t count = 0;
    for (size_t index = 0; index < table_width(table); index++)
        for (const char *const *name = quantity->names; *name; name++)
            if (matches(table_text(table, index), *name, quantity->units, &column->unit)) {
                column->index = index;
                count++;
                break;
            }
    column->found = count > 0;
    return count;
}

static bool fail_without(const Table *table, const Quantity *quantity, GError **error) {
    g_autoptr(GString) names = g_string_new(nullptr);
    for (const Unit *unit = quantity->units; unit->name; unit++)
        g_string_append_printf(names, "%s%s%s%s", names->len ? " or " : "", quantity->names[0],
                               *unit->name ? "_" : "", unit->name);
    return table_fail(table, error, "no column is headed %s", names->str);
}

bool quantities_find(Table *table, const Quantity *quantities, size_t count, QuantityColumn *columns,
                     GError **error) {
    enum { MOST_TITLE_ROWS = 100 };
    for (size_t found = 0, rows = 0; found < 2; rows++) {
        TableResult row = table_next(table, error);
        if (row != TABLE_ROW || rows == MOST_TITLE_ROWS)
            return row != TABLE_FAILED && fail_without(table, &quantities[0], error);
        found = 0;
        for (size_t i = 0; i < count; i++)
            found += quantity_count_columns(table, &quantities[i], &columns[i]) > 0;
    }
    for (size_t i = 0; i < count; i++) {
        if (quantity_count_columns(table, &quantities[i], &columns[i]) > 1)
            return table_fail(table, error, "two columns give the %s; remove one", quantities[i].names[0]);
        if (quantities[i].required && !columns[i].found)
            return fail_without(table, &quantities[i], error);
    }
    return true;
}

bool quantity_read(Table *table, const QuantityColumn *column, double absent, double *value, GError **error) {
    *value = absent;
    if (!column->found)
        return true;
    if (!table_number(table, column->index, value, error))
        return false;
    *value = *value * column->unit.scale + column->unit.offset;
    return isfinite(*value) || table_fail_cell(table, column->index, "a number", error);
}
