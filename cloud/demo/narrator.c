#include "cloud/demo/narrator.h"

#include "common/base/clock.h"

double narrated_s(void) {
    static int64_t started_us;
    started_us = started_us ? started_us : clock_steady_us();
    return seconds_from_us(clock_steady_us() - started_us);
}

void narrate(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    printf("%5.1f s  ", narrated_s());
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
}

static bool has_ended(const json_t *job, [[maybe_unused]] const void *context) {
    return json_get_text(job, "ended_at") != nullptr;
}

static bool has_item(const json_t *page, [[maybe_unused]] const void *context) {
    return first_item(page) != nullptr;
}

static void narrate_gate(const json_t *job, const char *side) {
    const char *condition = nullptr;
    json_t *trial = nullptr;
    json_object_foreach (json_object_get(json_object_get(job, "report"), side), condition, trial) {
        const char *error_name = json_get_text(trial, "error_name");
        const char *key = error_name ? "error" : "balanced_accuracy";
        narrate("  gate, %s welds of \"%s\": %s %.1f%% -> %.1f%% (%s).", side, condition,
                error_name ? error_name : "balanced accuracy",
                100 * json_get_number(json_object_get(trial, "rival"), key),
                100 * json_get_number(json_object_get(trial, "candidate"), key),
                json_get_text(trial, "evidence"));
    }
}

json_t *narrate_round(const Plant *plant, const char *how, GError **error) {
    g_autoptr(json_t) page = plant_await(plant, "/v1/jobs", has_item, nullptr, error);
    if (!page)
        return nullptr;
    narrate("A round starts, prompted by %s: %s.", json_get_text(first_item(page), "requested_by"), how);
    g_autoptr(json_t) job = plant_await(plant, "/v1/jobs/1", has_ended, nullptr, error);
    if (!job)
        return nullptr;
    narrate_gate(job, "new");
    narrate_gate(job, "prior");
    if (!json_get_integer(job, "release"))
        return FAIL_NULL(error, ERROR_CONFLICT,
                         "the round released nothing, and the old model keeps running: %s",
                         json_get_text(job, "reason"));
    narrate("The gate passes it. It is signed and published, and runs in the shadow of the old model first.");
    return plant_command(plant, error, "group", "set", "learning.start=on-request", nullptr)
               ? g_steal_pointer(&job)
               : nullptr;
}
