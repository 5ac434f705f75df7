/* Health, readiness and Prometheus metrics. */
#include "cloud/api/handlers.h"

json_t *get_health([[maybe_unused]] Request *request, [[maybe_unused]] GError **error) {
    return json_pack("{ss}", "status", "alive");
}

json_t *get_readiness(Request *request, GError **error) {
    if (!db_check_version(request->db, nullptr))
        return FAIL_NULL(error, ERROR_UNAVAILABLE, "the database is not ready");
    return json_pack("{ss}", "status", "ready");
}

static void append_help(GString *text, const char *name, const char *help, const char *type) {
    g_string_append_printf(text, "# HELP weldloop_%s %s\n# TYPE weldloop_%s %s\n", name, help, name, type);
}

static void append_counter(GString *text, const char *name, const char *help, int64_t value) {
    append_help(text, name, help, "counter");
    g_string_append_printf(text, "weldloop_%s %" PRId64 "\n", name, value);
}

json_t *get_metrics(Request *request, GError **error) {
    g_autoptr(json_t) gauges = listing_gauges(request->db, error);
    if (!gauges)
        return nullptr;
    const Counters *counters = request->counters;
    GString *text = g_string_new(nullptr);
    append_counter(text, "stored_records_total", "Records that this server has stored.",
                   counters->stored_records);
    append_counter(text, "repeated_chunks_total", "Chunks that were sent again.", counters->repeated_chunks);
    append_counter(text, "refused_chunks_total", "Chunks that were refused.", counters->refused_chunks);
    append_help(text, "replies_total", "HTTP replies by class of status.", "counter");
    for (int digit = 2; digit <= 5; digit++)
        g_string_append_printf(text, "weldloop_replies_total{status=\"%dxx\"} %" PRId64 "\n", digit,
                               (int64_t)counters->replies[digit]);
    append_help(text, "certificate_days_left", "Until the server's certificate expires.", "gauge");
    g_string_append_printf(text, "weldloop_certificate_days_left %d\n",
                           keys_certificate_days_left(request->keys));
    for (size_t i = 0; i < json_array_size(gauges); i++) {
        const json_t *gauge = json_array_get(gauges, i);
        append_help(text, json_get_text(gauge, "name"), json_get_text(gauge, "help"), "gauge");
        g_string_append(text, json_get_text(gauge, "lines"));
    }
    request->raw_reply = g_string_free_to_bytes(text);
    request->raw_type = "text/plain; version=0.0.4; charset=utf-8";
    return json_null();
}
