#include "cloud/report/excerpt.h"

#include "common/base/order.h"

enum { START_FRAMES = 200, STRETCH_FRAMES = 1000 };

typedef struct {
    const Weld *weld;
    size_t first;
    size_t end;
    double rank;
} Stretch;

static int by_rank(const void *left, const void *right) {
    return order_of(((const Stretch *)left)->rank, ((const Stretch *)right)->rank);
}

static bool has_trouble(const Stretch *stretch) {
    for (size_t i = stretch->first; i < stretch->end; i++)
        if (stretch->weld->labels[i] > STATE_STABLE)
            return true;
    return false;
}

/* In random order, but with troubled and healthy ones taking turns: in production nearly all are healthy. */
static GArray *ranked_stretches(const GPtrArray *welds, Random *random) {
    GArray *stretches = g_array_new(FALSE, FALSE, sizeof(Stretch));
    for (size_t w = 0; w < welds->len; w++) {
        const Weld *weld = welds->pdata[w];
        for (size_t first = 0; first < weld->frame_count; first += STRETCH_FRAMES) {
            Stretch stretch = {weld, first, MIN(first + STRETCH_FRAMES, weld->frame_count),
                               random_between(random, 0, 1)};
            g_array_append_val(stretches, stretch);
        }
    }
    g_array_sort(stretches, by_rank);
    double counts[2] = {};
    for (size_t i = 0; i < stretches->len; i++) {
        Stretch *stretch = &g_array_index(stretches, Stretch, i);
        stretch->rank = counts[has_trouble(stretch)]++;
    }
    g_array_sort(stretches, by_rank);
    return stretches;
}

static Weld *copy_stretch(const Stretch *stretch) {
    const Weld *weld = stretch->weld;
    Weld *copy = weld_new(weld->name, weld->condition, weld->feature_count);
    for (size_t i = 0; i < MIN(START_FRAMES, stretch->first); i++) {
        Frame frame = weld_frame(weld, i);
        weld_append(copy, &frame, STATE_NONE);
    }
    for (size_t i = stretch->first; i < stretch->end; i++) {
        Frame frame = weld_frame(weld, i);
        weld_append(copy, &frame, weld->labels[i]);
    }
    return copy;
}

GPtrArray *excerpt_welds(const GPtrArray *welds, size_t most_frames, Random *random) {
    g_autoptr(GArray) stretches = ranked_stretches(welds, random);
    GPtrArray *excerpts = weld_array_new();
    for (size_t i = 0, frames = 0; i < stretches->len && frames < most_frames; i++) {
        Weld *excerpt = copy_stretch(&g_array_index(stretches, Stretch, i));
        frames += excerpt->frame_count;
        g_ptr_array_add(excerpts, excerpt);
    }
    return excerpts;
}
