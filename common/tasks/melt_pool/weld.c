#include "common/tasks/melt_pool/weld.h"

const char *const signal_names[SIGNAL_COUNT] = {
    [SIGNAL_SPEED_MM_S] = "speed_mm_s",     [SIGNAL_TILT_DEG] = "tilt_deg",
    [SIGNAL_INTERVENED] = "intervened",     [SIGNAL_EN_CURRENT_A] = "en_current_a",
    [SIGNAL_EP_CURRENT_A] = "ep_current_a", [SIGNAL_ION_GAS_L_MIN] = "ion_gas_l_min",
    [SIGNAL_SEGMENTER] = "segmenter",       [SIGNAL_CALIBRATION] = "calibration",
};

Weld *weld_new(const char *name, const char *condition, size_t feature_count) {
    Weld *weld = g_new0(Weld, 1);
    weld->name = g_strdup(name);
    weld->condition = g_strdup(condition);
    weld->feature_count = feature_count;
    return weld;
}

Weld *weld_copy(const Weld *weld) {
    Weld *copy = weld_new(weld->name, weld->condition, weld->feature_count);
    for (size_t i = 0; i < weld->frame_count; i++) {
        Frame frame = weld_frame(weld, i);
        weld_append(copy, &frame, weld->labels[i]);
    }
    return copy;
}

void weld_free(Weld *weld) {
    if (!weld)
        return;
    g_free(weld->name);
    g_free(weld->condition);
    g_free(weld->times_us);
    g_free(weld->features);
    g_free(weld->signals);
    g_free(weld->labels);
    g_free(weld);
}

GPtrArray *weld_array_new(void) {
    return g_ptr_array_new_with_free_func((GDestroyNotify)weld_free);
}

void weld_set_condition(Weld *weld, const char *condition) {
    g_free(weld->condition);
    weld->condition = g_strdup(condition);
}

static void grow(Weld *weld) {
    weld->capacity = MAX(256, 2 * weld->capacity);
    weld->times_us = g_renew(int64_t, weld->times_us, weld->capacity);
    weld->features = g_renew(float, weld->features, weld->capacity * weld->feature_count);
    weld->signals = g_renew(float, weld->signals, weld->capacity *SIGNAL_COUNT);
    weld->labels = g_renew(int8_t, weld->labels, weld->capacity);
}

void weld_append(Weld *weld, const Frame *frame, int label) {
    if (weld->frame_count == weld->capacity)
        grow(weld);
    size_t index = weld->frame_count++;
    weld->times_us[index] = frame->time_us;
    weld->labels[index] = (int8_t)label;
    memcpy(weld->features + index * weld->feature_count, frame->features,
           weld->feature_count * sizeof(float));
    memcpy(weld->signals + index * SIGNAL_COUNT, frame->signals, SIGNAL_COUNT * sizeof(float));
}

Frame weld_frame(const Weld *weld, size_t index) {
    return (Frame){
        .time_us = weld->times_us[index],
        .features = weld->features + index * weld->feature_count,
        .signals = weld->signals + index * SIGNAL_COUNT,
    };
}

int weld_worst_state(const Weld *weld) {
    int worst = STATE_NONE;
    for (size_t i = 0; i < weld->frame_count; i++)
        worst = MAX(worst, weld->labels[i]);
    return worst;
}
