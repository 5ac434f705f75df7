/* Records as JSON, thinned to what a plot can show. */
#include "cloud/api/handlers.h"
#include "cloud/store/records.h"
#include "cloud/store/welds.h"

enum { USUAL_SAMPLES = 1000, MOST_VALUES = 500000, WIDEST_UNASKED = 64, MOST_LATEST = 10000 };

/* The places of the fields that the query names, or of all narrow ones. */
static GArray *choose_fields(const Request *request, const Chunk *records, size_t *width) {
    const char *list = json_get_text(request->query, "fields");
    g_auto(GStrv) names = g_strsplit(list ? list : "", ",", -1);
    GArray *chosen = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t i = 0; i < json_array_size(records->fields); i++)
        if (list ? g_strv_contains((const char *const *)names, field_name(records->fields, i))
                 : field_width(records->fields, i) <= WIDEST_UNASKED) {
            g_array_append_val(chosen, i);
            *width += field_width(records->fields, i);
        }
    return chosen;
}

typedef struct {
    size_t first;
    size_t end;
    size_t stride;
} Picks;

static json_t *pick_values(const Chunk *records, size_t field, Picks picks) {
    size_t start = chunk_find_field(records, field_name(records->fields, field));
    size_t width = field_width(records->fields, field);
    json_t *values = json_array();
    for (size_t record = picks.first; record < picks.end; record += picks.stride)
        for (size_t at = start; at < start + width; at++)
            json_array_append_new(values, json_number(chunk_record(records, record)[at]));
    return values;
}

static json_t *sample(const Request *request, const Chunk *records, size_t first, size_t count,
                      GError **error) {
    int64_t most = 0;
    if (!request_integer(request, "most", USUAL_SAMPLES, &most, error))
        return nullptr;
    size_t width = 1;
    g_autoptr(GArray) fields = choose_fields(request, records, &width);
    size_t samples = MAX(1, MIN((size_t)most, MOST_VALUES / width));
    first = MIN(first, chunk_count(records));
    count = MIN(count, chunk_count(records) - first);
    Picks picks = {first, first + count, MAX(1, (count + samples - 1) / samples)};
    json_t *times = json_array();
    for (size_t record = picks.first; record < picks.end; record += picks.stride)
        json_array_append_new(times, json_integer(chunk_time_us(records, record)));
    json_t *values = json_object();
    for (size_t i = 0; i < fields->len; i++) {
        size_t field = g_array_index(fields, size_t, i);
        json_object_set_new(values, field_name(records->fields, field), pick_values(records, field, picks));
    }
    return json_pack("{ss ss sO sI sI sI so so}", "weld", records->head.weld, "condition",
                     records->head.condition, "fields", records->fields, "records",
                     (json_int_t)chunk_count(records), "first", (json_int_t)first, "stride",
                     (json_int_t)picks.stride, "time_us", times, "values", values);
}

json_t *get_weld_samples(Request *request, GError **error) {
    int64_t first = 0;
    int64_t count = 0;
    if (!request_integer(request, "first", 0, &first, error) ||
        !request_integer(request, "count", INT64_MAX, &count, error))
        return nullptr;
    g_autoptr(json_t) weld = weld_get(request->db, request->id, error);
    g_autoptr(Chunk) records = weld ? weld_records(request->db, weld, error) : nullptr;
    return records ? sample(request, records, first, count, error) : nullptr;
}

json_t *get_agent_samples(Request *request, GError **error) {
    int64_t count = 0;
    if (!request_integer(request, "count", USUAL_SAMPLES, &count, error))
        return nullptr;
    count = MIN(count, MOST_LATEST);
    g_autoptr(json_t) latest = run_latest(request->db, request->id, error);
    if (json_is_null(latest))
        return json_pack("{sn sn}", "age_s", "samples");
    g_autoptr(Run) run =
        latest ? run_load_end(request->db, json_get_integer(latest, "id"), count, error) : nullptr;
    size_t held = run ? chunk_count(run->records) : 0;
    json_t *samples =
        run ? sample(request, run->records, held - MIN(held, (size_t)count), count, error) : nullptr;
    return samples ? json_pack("{sO so}", "age_s", json_object_get(latest, "age_s"), "samples", samples)
                   : nullptr;
}
