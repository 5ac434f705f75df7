/* Importing and correcting welds. */
#include "cloud/api/handlers.h"
#include "cloud/store/welds.h"
#include "common/tasks/task.h"

enum { MOST_SPANS = 200000 };

static bool check_spans(const json_t *spans, size_t records, GError **error) {
    json_int_t before = -1;
    for (size_t i = 0; i < json_array_size(spans); i++) {
        json_int_t first = 0;
        json_t *label = nullptr;
        if (!json_read(json_array_get(spans, i), nullptr, "[Io!]", &first, &label) || first <= before ||
            (size_t)first >= records || !(json_is_null(label) || json_is_string(label)))
            return FAIL(error, ERROR_INVALID,
                        "labels: span %zu is not [first record, label or null], in rising order", i + 1);
        before = first;
    }
    return before >= 0 || FAIL(error, ERROR_INVALID, "the weld has no labels");
}

/* Parsed JSON can take forty times the room of its text. The records are one text, and only labels are many.
 */
static bool check_few_values(GBytes *body, GError **error) {
    size_t size = 0;
    const char *text = g_bytes_get_data(body, &size);
    size_t values = 0;
    for (size_t i = 0; i < size; i++)
        values += text[i] == ',' || text[i] == '[' || text[i] == '{';
    return values <= 3 * (size_t)MOST_SPANS + 8 ||
           FAIL(error, ERROR_TOO_LARGE, "the labels have too many spans: the limit is %d", MOST_SPANS);
}

json_t *post_weld(Request *request, GError **error) {
    const char *group = nullptr;
    const char *encoded = nullptr;
    json_t *labels = nullptr;
    int reserve = false;
    /* Parsed here, so that the audit log does not get a copy of the records. */
    g_autoptr(json_t) body =
        check_few_values(request->body, error) ? json_parse_bytes(request->body, error) : nullptr;
    if (!body || !json_read(body, error, "{ss so s?s s?b !}", "chunk", &encoded, "labels", &labels, "group",
                            &group, "reserve", &reserve))
        return nullptr;
    g_autoptr(GBytes) bytes = text_decode_base64(encoded);
    g_autoptr(Chunk) records = chunk_decode(bytes, error);
    if (!records || !task_find(records->head.task, error) ||
        !check_spans(labels, chunk_count(records), error))
        return nullptr;
    g_autoptr(Line) line = line_find(request->db, group, records->head.task, true, error);
    return line ? weld_import(request->db, line, records, labels, reserve ? "reserved" : "prior", error)
                : nullptr;
}

json_t *post_weld_corrections(Request *request, GError **error) {
    json_t *stretches = nullptr;
    if (!json_read(request->json, error, "{so !}", "stretches", &stretches))
        return nullptr;
    g_autoptr(json_t) weld = weld_get(request->db, request->id, error);
    const Task *task = weld && weld_check_records(request->db, request->id, error)
                           ? task_find(json_get_text(weld, "task"), error)
                           : nullptr;
    if (!task)
        return nullptr;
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
               : nullptr;
}

json_t *post_weld_exclude(Request *request, GError **error) {
    return weld_set_excluded(request->db, request->id, true, error) ? get_item(request, error) : nullptr;
}

json_t *post_weld_include(Request *request, GError **error) {
    return weld_set_excluded(request->db, request->id, false, error) ? get_item(request, error) : nullptr;
}
