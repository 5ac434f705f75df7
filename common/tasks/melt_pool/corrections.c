#include "common/tasks/melt_pool/corrections.h"

#include "common/base/clock.h"
#include "common/tasks/melt_pool/model_file.h"

enum { MOST_STRETCHES = 1000 };

typedef struct {
    double from_mm, to_mm;
    double from_s, to_s;
    int state;
} Stretch;

static bool read_stretch(const json_t *json, const Schema *schema, Stretch *stretch, GError **error) {
    *stretch = (Stretch){-INFINITY, INFINITY, -INFINITY, INFINITY, STATE_NONE};
    json_t *state = nullptr;
    if (!json_read(json, error, "{so s?F s?F s?F s?F !}", "state", &state, "from_mm", &stretch->from_mm,
                   "to_mm", &stretch->to_mm, "from_s", &stretch->from_s, "to_s", &stretch->to_s))
        return false;
    if (json_is_string(state))
        stretch->state = schema_find_class(schema, json_string_value(state));
    if (!json_is_null(state) && stretch->state == STATE_NONE) {
        g_autofree char *classes = g_strjoinv(", ", schema->classes);
        return FAIL(error, ERROR_INVALID, "the state \"%s\" is none of %s",
                    json_is_string(state) ? json_string_value(state) : "", classes);
    }
    return (stretch->from_mm < stretch->to_mm && stretch->from_s < stretch->to_s) ||
           FAIL(error, ERROR_INVALID, "it must end after it starts");
}

static bool is_by_distance(const Stretch *stretch) {
    return isfinite(stretch->from_mm) || isfinite(stretch->to_mm);
}

bool corrections_check(const json_t *manifest, const json_t *summary, const json_t *stretches,
                       GError **error) {
    g_autoptr(Config) config = model_manifest_config(manifest, error);
    if (!config)
        return false;
    if (json_array_size(stretches) == 0 || json_array_size(stretches) > MOST_STRETCHES)
        return FAIL(error, ERROR_INVALID, "expected a list of 1 to %d stretches", MOST_STRETCHES);
    double length_mm = json_get_number(summary, "length_mm");
    double duration_s = json_get_number(summary, "duration_s");
    for (size_t i = 0; i < json_array_size(stretches); i++) {
        Stretch stretch;
        if (!read_stretch(json_array_get(stretches, i), &config->schema, &stretch, error))
            return FAIL_WITHIN(error, "stretch %zu: ", i + 1);
        if (is_by_distance(&stretch) && isnan(length_mm))
            return FAIL(error, ERROR_INVALID,
                        "only a weld that an agent watched at a known speed has positions; give seconds");
        if (stretch.from_mm > length_mm || stretch.from_s > duration_s)
            return FAIL(error, ERROR_INVALID, "stretch %zu starts past the weld's end, at %.1f mm and %.2f s",
                        i + 1, length_mm, duration_s);
    }
    return true;
}

void corrections_apply(const json_t *stretches, const Schema *schema, const Verdict *verdicts, Weld *weld) {
    for (size_t s = 0; s < json_array_size(stretches); s++) {
        Stretch stretch;
        if (!read_stretch(json_array_get(stretches, s), schema, &stretch, nullptr))
            continue;
        for (size_t i = 0; i < weld->frame_count; i++) {
            double since_s = seconds_from_us(weld->times_us[i] - weld->times_us[0]);
            double position_mm = verdicts ? verdicts[i].position_mm : NAN;
            if (since_s >= stretch.from_s && since_s < stretch.to_s &&
                (!is_by_distance(&stretch) ||
                 (position_mm >= stretch.from_mm && position_mm < stretch.to_mm)))
                weld->labels[i] = (int8_t)stretch.state;
        }
    }
}
