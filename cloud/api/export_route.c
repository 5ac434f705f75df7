/* A weld as CSV, made piece by piece as its reader takes it. */
#include "cloud/api/handlers.h"
#include "cloud/store/welds.h"
#include "common/base/clock.h"

enum { PIECE_BYTES = 256 << 10 };

typedef struct {
    Chunk *records;
    json_t *spans;
    GString *constant; /* the cells that every row has */
    size_t record;
    size_t span;
    const char *label;
} Export;

static void export_free(void *state) {
    Export *export = state;
    chunk_free(export->records);
    json_decref(export->spans);
    g_string_free(export->constant, TRUE);
    g_free(export);
}

static GBytes *make_header(const json_t *fields) {
    GString *csv = g_string_new("time_s,weld,condition,part,work_order,model");
    for (size_t i = 0; i < json_array_size(fields); i++)
        for (size_t at = 0; at < field_width(fields, i); at++) {
            g_autofree char *name =
                g_strdup_printf(field_width(fields, i) > 1 ? "%s.%zu" : "%s", field_name(fields, i), at);
            text_append_cell(g_string_append_c(csv, ','), name);
        }
    return g_string_free_to_bytes(g_string_append(csv, ",state\n"));
}

static GBytes *make_rows(void *state) {
    Export *export = state;
    const Chunk *records = export->records;
    if (export->record == chunk_count(records))
        return nullptr;
    GString *csv = g_string_new(nullptr);
    for (; export->record < chunk_count(records) && csv->len < PIECE_BYTES; export->record++) {
        const json_t *span = json_array_get(export->spans, export->span);
        if (span && (size_t)json_integer_value(json_array_get(span, 0)) == export->record) {
            export->label = json_string_value(json_array_get(span, 1));
            export->span++;
        }
        g_string_append_printf(csv, "%.6f%s", seconds_from_us(chunk_time_us(records, export->record)),
                               export->constant->str);
        text_append_floats(csv, chunk_record(records, export->record), records->width);
        text_append_cell(g_string_append_c(csv, ','), export->label ? export->label : "");
        g_string_append_c(csv, '\n');
    }
    return g_string_free_to_bytes(csv);
}

json_t *get_weld_records(Request *request, GError **error) {
    g_autoptr(json_t) weld = weld_get(request->db, request->id, error);
    Chunk *records = weld ? weld_records(request->db, weld, error) : nullptr;
    if (!records)
        return nullptr;
    bool labelled = g_str_equal(json_get_text(weld, "status"), "corrected");
    Export *export = g_new(Export, 1);
    *export = (Export){records, labelled ? json_incref(json_object_get(weld, "labels")) : nullptr,
                       g_string_new(nullptr)};
    const char *keys[] = {"name", "condition", "part", "work_order"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        text_append_cell(g_string_append_c(export->constant, ','),
                         json_get_text(weld, keys[i]) ? json_get_text(weld, keys[i]) : "");
    g_string_append_printf(export->constant, ",%.12s", records->head.bundle.text);
    request->raw_reply = make_header(records->fields);
    request->raw_type = "text/csv; charset=utf-8";
    request->stream = (ReplyStream){make_rows, export_free, export, records->values->len * sizeof(float)};
    return json_null();
}
