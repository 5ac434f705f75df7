#include "cloud/learn/shift.h"

#include "common/base/order.h"

#include <math.h>

enum { SIGNATURE_FRAMES = 101 };

json_t *shift_signature(const Weld *weld) {
    bool has_stable = memchr(weld->labels, STATE_STABLE, weld->frame_count) != nullptr;
    json_t *signature = json_array();
    for (size_t feature = 0; feature < weld->feature_count; feature++) {
        float values[SIGNATURE_FRAMES];
        size_t count = 0;
        for (size_t i = 0; i < weld->frame_count && count < SIGNATURE_FRAMES; i++)
            if ((!has_stable || weld->labels[i] == STATE_STABLE) &&
                isfinite(weld_frame(weld, i).features[feature]))
                values[count++] = weld_frame(weld, i).features[feature];
        qsort(values, count, sizeof(float), order_floats);
        json_array_append_new(signature, json_number(count ? values[count / 2] : NAN));
    }
    return signature;
}

static double level(const json_t *signature, size_t feature) {
    return json_number_value(json_array_get(signature, feature));
}

static const json_t *signature_of(const json_t *weld) {
    return json_object_get(weld, "signature");
}

static const char *condition_of(const json_t *weld) {
    return json_get_text(weld, "condition");
}

/* How much each feature differs between welds of one condition, up to a common factor. */
static void measure_spread(const json_t *welds, size_t features, double *spread) {
    for (size_t i = 1; i < json_array_size(welds); i++) {
        const json_t *weld = json_array_get(welds, i);
        const json_t *before = json_array_get(welds, i - 1);
        for (size_t f = 0; f < features && g_str_equal(condition_of(weld), condition_of(before)); f++)
            spread[f] += fabs(level(signature_of(weld), f) - level(signature_of(before), f));
    }
}

static const char *nearest_condition(const json_t *welds, const json_t *signature) {
    const size_t features = json_array_size(signature);
    g_autofree double *spread = g_new0(double, features);
    measure_spread(welds, features, spread);
    const char *nearest = nullptr;
    double least = INFINITY;
    for (size_t i = 0; i < json_array_size(welds); i++) {
        double apart = 0;
        for (size_t f = 0; f < features; f++)
            if (spread[f] > 0)
                apart += pow(
                    (level(signature, f) - level(signature_of(json_array_get(welds, i)), f)) / spread[f], 2);
        if (apart < least) {
            nearest = condition_of(json_array_get(welds, i));
            least = apart;
        }
    }
    return nearest;
}

char *shift_condition(const char *announced, const json_t *signature, Novelty novelty, const json_t *kept) {
    g_autoptr(json_t) learned = json_array();
    g_autoptr(GHashTable) learned_names = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_array_size(kept); i++) {
        json_t *weld = json_array_get(kept, i);
        if (g_strcmp0(json_get_text(weld, "announced_condition"), announced) == 0 &&
            !g_str_equal(json_get_text(weld, "purpose"), "new")) {
            json_array_append(learned, weld);
            g_hash_table_add(learned_names, (char *)condition_of(weld));
        }
    }
    if (json_array_size(learned) == 0)
        return g_strdup(announced);
    /* There is one variant at a time that has yet to be learned. */
    g_autofree char *next = nullptr;
    for (unsigned number = 2; !next || g_hash_table_contains(learned_names, next); number++) {
        g_free(next);
        next = g_strdup_printf("%s~%u", announced, number);
    }
    bool opened = false;
    for (size_t i = 0; i < json_array_size(kept); i++)
        opened |= g_str_equal(condition_of(json_array_get(kept, i)), next);
    if (novelty == NOVELTY_SURPRISING || (novelty == NOVELTY_UNFAMILIAR && opened))
        return g_steal_pointer(&next);
    const char *nearest = nearest_condition(learned, signature);
    return g_strdup(nearest ? nearest : announced);
}
