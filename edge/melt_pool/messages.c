#include "edge/melt_pool/messages.h"

#include "common/base/clock.h"
#include "common/formats/table.h"
#include "edge/source.h"

enum { VERSION = 1 };

json_t *message_verdict(const Reading *reading, const Schema *schema) {
    const Verdict *verdict = &reading->verdict;
    bool valid = verdict->state != STATE_NONE;
    json_t *probabilities = valid ? json_object() : nullptr;
    for (size_t i = 0; valid && schema->classes[i]; i++)
        json_object_set_new(probabilities, schema->classes[i], json_number(verdict->probabilities[i]));
    return json_pack("{si sI ss so? sb ss? sb so so? so sb ss? ss#}", "version", VERSION, "time_us",
                     (json_int_t)reading->time_us, "weld", reading->weld, "frame",
                     reading->frame >= 0 ? json_integer(reading->frame) : nullptr, "valid", valid, "state",
                     valid ? schema->classes[verdict->state] : nullptr, "alarm", verdict->alarm, "trouble",
                     json_number(verdict_trouble(verdict)), "probabilities", probabilities, "position_mm",
                     json_number(verdict->position_mm), "unfamiliar", verdict->unfamiliar, "reason",
                     verdict->reason ? reason_names[verdict->reason] : nullptr, "model", reading->model.text,
                     (int)strnlen(reading->model.text, 12));
}

json_t *message_status(const PanelView *view, json_t *faults) {
    json_t *status = message_verdict(&view->reading, view->schema);
    json_object_update_new(
        status,
        json_pack("{sb sI so? so}", "online", true, "heartbeat", (json_int_t)view->heartbeat, "age_ms",
                  view->age_us < INT64_MAX ? json_integer(view->age_us / US_PER_MS) : nullptr, "faults",
                  faults));
    return status;
}

json_t *message_offline(void) {
    return json_pack("{si sb sb}", "version", VERSION, "online", false, "valid", false);
}

/* Quoted, so that no text can start a cell or a row of its own. A line break becomes a control character,
 * which no name may hold. */
static void append_text(GString *line, const char *text) {
    g_string_append_c(line, '"');
    for (const char *c = text; *c; c++) {
        if (*c == '"')
            g_string_append_c(line, '"');
        g_string_append_c(line, g_ascii_iscntrl(*c) ? '\x7F' : *c);
    }
    g_string_append_c(line, '"');
}

static void append_value(GString *line, const json_t *value) {
    if (json_is_integer(value))
        g_string_append_printf(line, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        g_string_append_printf(line, "%.17g", json_real_value(value));
    else if (json_is_boolean(value))
        g_string_append_c(line, json_is_true(value) ? '1' : '0');
    else if (!json_is_null(value))
        append_text(line, json_is_string(value) ? json_string_value(value) : "(nested JSON)");
}

void message_to_lines(const char *payload, size_t length, GString *header, GString *lines) {
    g_autoptr(json_t) object = json_loadb(payload, length, 0, nullptr);
    g_autoptr(GString) names = g_string_new(nullptr);
    g_string_truncate(lines, 0);
    const char *key = nullptr;
    json_t *value = nullptr;
    json_object_foreach (object, key, value) {
        const char *separator = names->len ? "," : "";
        append_text(g_string_append(names, separator), key);
        append_value(g_string_append(lines, separator), value);
    }
    if (!names->len)
        g_string_append_len(lines, payload, (gssize)length);
    g_string_append_c(lines, '\n');
    if (g_string_equal(names, header))
        return;
    g_string_assign(header, names->str);
    g_string_prepend(lines, g_string_prepend(g_string_append_c(names, '\n'), SOURCE_NEW_TABLE)->str);
}

bool message_lacks_header(const char *payload, size_t length, bool *headed) {
    if (*payload == '{')
        return false;
    const char *line_end = memchr(payload, '\n', length);
    g_autoptr(Table) table = table_new_live("MQTT");
    if (table_take_line(table, payload, line_end ? (size_t)(line_end - payload) : length, nullptr) !=
        TABLE_ROW)
        return false;
    for (size_t column = 0; column < table_width(table); column++)
        if (table_is_number(table, column))
            return *headed;
    *headed |= table_width(table) > 1;
    return false;
}
