#include "cloud/learn/prune.h"

/* Root mean square, in the network's input units; well below the frame-to-frame noise of a camera. */
static const float least_distance = 0.02f;

static bool are_near(const Samples *samples, size_t left, size_t right) {
    const Sample *a = samples_at(samples, left);
    const Sample *b = samples_at(samples, right);
    if (a->weld != b->weld || a->state != b->state)
        return false;
    const float *first = samples_window(samples, left);
    const float *second = samples_window(samples, right);
    const size_t count = samples->window_frames * samples->width;
    float allowed = least_distance * least_distance * (float)count;
    for (size_t i = 0; i < count && allowed >= 0; i++)
        allowed -= (first[i] - second[i]) * (first[i] - second[i]);
    return allowed >= 0;
}

GArray *prune_near_duplicates(const Samples *samples) {
    GArray *kept = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t i = 0; i < samples->list->len; i++)
        if (kept->len == 0 || !are_near(samples, g_array_index(kept, size_t, kept->len - 1), i))
            g_array_append_val(kept, i);
    return kept;
}
