/* Importing, exporting and correcting welds. */
#include "cloud/api/handlers.h"
#include "cloud/store/welds.h"
#include "common/base/clock.h"
#include "common/tasks/task.h"

static bool check_spans(const json_t *spans, size_t records, GError **error) {
    json_int_t before = -1;
    for (size_t i = 0; i < json_array_size(spans); i++) {
        json_int_t first = 0;
        json_t *label = NULL;
        if (!json_read(json_array_get(spans, i), NULL, "[Io!]", &first, &label) || first <= before ||
            (size_t)first >= records || !(json_is_null(label) || json_is_string(label)))
            return FAIL(error, ERROR_INVALID,
                        "labels: span %zu is not [first record, label or null], in rising order", i + 1);
        before = first;
    }
    return before >= 0 || FAIL(error, ERROR_INVALID, "the weld has no labels");
}

json_t *post_weld(Request *request, GError **error) {
    const char *group = NULL;
    const char *encoded = NULL;
    json_t *labels = NULL;
    int reserve = false;
    /* Parsed here, so that the audit log does not get a copy of the records. */
    g_autoptr(json_t) body = json_parse_bytes(request->body, error);
    if (!body || !json_read(body, error, "{ss so s?s s?b !}", "chunk", &encoded, "labels", &labels, "group",
                            &group, "reserve", &reserve))
        return NULL;
    g_autoptr(GBytes) bytes = text_decode_base64(encoded);
    g_autoptr(Chunk) records = chunk_decode(bytes, error);
    if (!records || !task_find(records->head.task, error) ||
        !check_spans(labels, chunk_count(records), error))
        return NULL;
    g_autoptr(Line) line = line_find(request->db, group, records->head.task, true, error);
    return line ? weld_import(request->db, line, records, labels, reserve ? "reserved" : "prior", error)
                : NULL;
}

static void append_header(GString *csv, const json_t *fields) {
    g_string_append(csv, "time_s,weld,condition,part,work_order,model");
    for (size_t i = 0; i < json_array_size(fields); i++)
        for (size_t at = 0; at < field_width(fields, i); at++) {
            g_autofree char *name =
                g_strdup_printf(field_width(fields, i) > 1 ? "%s.%zu" : "%s", field_name(fields, i), at);
            text_append_cell(g_string_append_c(csv, ','), name);
        }
    g_string_append(csv, ",state\n");
}

static GBytes *weld_csv(const json_t *weld, const Chunk *records) {
    g_autoptr(GString) constant = g_string_new(NULL);
    const char *keys[] = {"name", "condition", "part", "work_order"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        text_append_cell(g_string_append_c(constant, ','),
                         json_get_text(weld, keys[i]) ? json_get_text(weld, keys[i]) : "");
    g_string_append_printf(constant, ",%.12s", records->head.bundle.text);

    GString *csv = g_string_new(NULL);
    append_header(csv, records->fields);
    const json_t *spans =
        g_str_equal(json_get_text(weld, "status"), "corrected") ? json_object_get(weld, "labels") : NULL;
    const char *label = NULL;
    for (size_t i = 0, span = 0; i < chunk_count(records); i++) {
        if (span < json_array_size(spans) &&
            (size_t)json_integer_value(json_array_get(json_array_get(spans, span), 0)) == i)
            label = json_string_value(json_array_get(json_array_get(spans, span++), 1));
        g_string_append_printf(csv, "%.6f%s", seconds_from_us(chunk_time_us(records, i)), constant->str);
        text_append_floats(csv, chunk_record(records, i), records->width);
        text_append_cell(g_string_append_c(csv, ','), label ? label : "");
        g_string_append_c(csv, '\n');
    }
    return g_string_free_to_bytes(csv);
}

json_t *get_weld_records(Request *request, GError **error) {
    g_autoptr(json_t) weld = weld_get(request->db, request->id, error);
    g_autoptr(Chunk) records = weld ? weld_records(request->db, weld, error) : NULL;
    if (!records)
        return NULL;
    request->raw_reply = weld_csv(weld, records);
    request->raw_type = "text/csv; charset=utf-8";
    return json_null();
}

json_t *post_weld_corrections(Request *request, GError **error) {
    json_t *stretches = NULL;
    if (!json_read(request->json, error, "{so !}", "stretches", &stretches))
        return NULL;
    g_autoptr(json_t) weld = weld_get(request->db, request->id, error);
    g_autoptr(Chunk) records = weld ? weld_records(request->db, weld, error) : NULL;
    const Task *task = records ? task_find(json_get_text(weld, "task"), error) : NULL;
    if (!task)
        return NULL;
    const json_t *summary = json_object_get(weld, "summary");
    if (!task->check_corrections)
        return FAIL_NULL(error, ERROR_INVALID,
                         "a weld of the task %s has no labels to correct; exclude it instead", task->name);
    if (!json_is_object(summary))
        return FAIL_NULL(error, ERROR_CONFLICT,
                         "weld %" PRId64 " cannot be corrected before a trainer has assessed it",
                         request->id);
    return task->check_corrections(json_object_get(weld, "manifest"), summary, stretches, error) &&
                   weld_correct(request->db, request->id, request->caller.name, stretches, error)
               ? get_item(request, error)
               : NULL;
}

json_t *post_weld_exclude(Request *request, GError **error) {
    return weld_set_excluded(request->db, request->id, true, error) ? get_item(request, error) : NULL;
}

json_t *post_weld_include(Request *request, GError **error) {
    return weld_set_excluded(request->db, request->id, false, error) ? get_item(request, error) : NULL;
}
