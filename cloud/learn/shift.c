#include "cloud/learn/shift.h"

#include <math.h>

enum { SIGNATURE_FRAMES = 101 };

static int compare_floats(const void *left, const void *right) {
    return (*(const float *)left > *(const float *)right) - (*(const float *)left < *(const float *)right);
}

json_t *shift_signature(const Weld *weld) {
    bool has_stable = memchr(weld->labels, STATE_STABLE, weld->frame_count) != NULL;
    json_t *signature = json_array();
    for (size_t feature = 0; feature < weld->feature_count; feature++) {
        float values[SIGNATURE_FRAMES];
        size_t count = 0;
        for (size_t i = 0; i < weld->frame_count && count < SIGNATURE_FRAMES; i++)
            if ((!has_stable || weld->labels[i] == STATE_STABLE) &&
                isfinite(weld_frame(weld, i).features[feature]))
                values[count++] = weld_frame(weld, i).features[feature];
        qsort(values, count, sizeof(float), compare_floats);
        json_array_append_new(signature, json_number(count ? values[count / 2] : NAN));
    }
    return signature;
}

/* Relative, since features come in any unit. */
static double distance(const json_t *left, const json_t *right) {
    double sum = 0;
    for (size_t i = 0; i < json_array_size(left); i++) {
        double a = json_number_value(json_array_get(left, i));
        double b = json_number_value(json_array_get(right, i));
        sum += a == b ? 0 : fabs(a - b) / (fabs(a) + fabs(b));
    }
    return sum;
}

static bool is_variant(const json_t *weld, const char *announced) {
    return g_strcmp0(json_get_text(weld, "announced_condition"), announced) == 0;
}

char *shift_condition(const char *announced, const json_t *signature, bool surprising, const json_t *kept) {
    g_autoptr(GHashTable) learned = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) variants = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_array_size(kept); i++) {
        const json_t *weld = json_array_get(kept, i);
        if (is_variant(weld, announced))
            g_hash_table_add(variants, (char *)json_get_text(weld, "condition"));
        if (is_variant(weld, announced) && !g_str_equal(json_get_text(weld, "purpose"), "new"))
            g_hash_table_add(learned, (char *)json_get_text(weld, "condition"));
    }
    const char *nearest = NULL;
    double least = INFINITY;
    for (size_t i = 0; i < json_array_size(kept); i++) {
        const json_t *weld = json_array_get(kept, i);
        const char *condition = json_get_text(weld, "condition");
        double apart = distance(signature, json_object_get(weld, "signature"));
        if (is_variant(weld, announced) && !(surprising && g_hash_table_contains(learned, condition)) &&
            apart < least) {
            nearest = condition;
            least = apart;
        }
    }
    if (nearest || g_hash_table_size(learned) == 0)
        return g_strdup(nearest ? nearest : announced);
    for (unsigned number = 2;; number++) {
        g_autofree char *name = g_strdup_printf("%s~%u", announced, number);
        if (!g_hash_table_contains(variants, name))
            return g_steal_pointer(&name);
    }
}
