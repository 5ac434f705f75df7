#include "cloud/learn/curate.h"

#include <math.h>

typedef struct {
    int64_t welds;
    int64_t frames;
} Load;

static const Load shelf_room = {32, 100000};
static const Load gate_room = {6, 20000};
enum { MOST_REJECTIONS = 3, HELD_OUT_ONE_IN = 3, MOST_NEW_OF_A_CELL = 500 };

static GHashTable *loads_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

/* A negative severity stands for all. */
static Load *load_of(GHashTable *loads, const json_t *weld, const char *purpose, int64_t severity) {
    char *key = g_strdup_printf("%s %" PRId64 " %s", purpose, severity, json_get_text(weld, "condition"));
    Load *load = g_hash_table_lookup(loads, key);
    if (load)
        g_free(key);
    else
        g_hash_table_insert(loads, key, load = g_new0(Load, 1));
    return load;
}

static Load *shelf_of(GHashTable *loads, const json_t *weld, const char *purpose) {
    return load_of(loads, weld, purpose, json_get_integer(weld, "severity"));
}

static bool has_room(const Load *load, const Load *room) {
    return load->welds < room->welds && load->frames < room->frames;
}

static void put(Load *load, const json_t *weld) {
    load->welds++;
    load->frames += json_get_integer(weld, "frames");
}

static bool is_for(const json_t *weld, const char *purpose) {
    return g_str_equal(json_get_text(weld, "purpose"), purpose);
}

/* A cell that names a new condition for every weld would otherwise open shelves without end. */
static bool cell_has_room(json_t *new_by_cell, const json_t *weld) {
    const char *cell = json_get_text(weld, "cell");
    if (!cell || !is_for(weld, "new"))
        return true;
    int64_t count = json_get_integer(new_by_cell, cell) + 1;
    json_object_set_new(new_by_cell, cell, json_integer(count));
    return count <= MOST_NEW_OF_A_CELL;
}

json_t *curate_overflow(const json_t *welds) {
    g_autoptr(GHashTable) loads = loads_new();
    g_autoptr(json_t) new_by_cell = json_object();
    json_t *ids = json_array();
    for (size_t i = 0; i < json_array_size(welds); i++) {
        const json_t *weld = json_array_get(welds, i);
        Load *shelf = shelf_of(loads, weld, json_get_text(weld, "purpose"));
        bool hopeless = is_for(weld, "new") && json_get_integer(weld, "rejections") >= MOST_REJECTIONS;
        if (is_for(weld, "reserved") ||
            (has_room(shelf, &shelf_room) && !hopeless && cell_has_room(new_by_cell, weld)))
            put(shelf, weld);
        else
            json_array_append(ids, json_object_get(weld, "id"));
    }
    return ids;
}

void curate_hold_out(const LearningPolicy *policy, json_t *welds) {
    bool any_splits = false;
    g_autoptr(GHashTable) loads = loads_new();
    for (size_t i = 0; i < json_array_size(welds); i++) {
        const json_t *weld = json_array_get(welds, i);
        put(shelf_of(loads, weld, json_get_text(weld, "purpose")), weld);
        Load *condition = load_of(loads, weld, json_get_text(weld, "purpose"), -1);
        put(condition, weld);
        any_splits |= is_for(weld, "new") && condition->welds >= LEAST_WELDS_TO_SPLIT;
    }
    /* Oldest first, so that a weld keeps its side of the split when a rejected round is tried with more. */
    for (size_t i = json_array_size(welds); i-- > 0;) {
        json_t *weld = json_array_get(welds, i);
        if (!is_for(weld, "new") || !any_splits)
            continue;
        int64_t siblings = load_of(loads, weld, "new", -1)->welds;
        if (siblings < LEAST_WELDS_TO_SPLIT) {
            if (siblings < (int64_t)policy->least_welds)
                json_array_remove(welds, i);
            continue;
        }
        bool held_out = shelf_of(loads, weld, "passed")->welds++ % HELD_OUT_ONE_IN == 1;
        Load *reserved = shelf_of(loads, weld, "reserved");
        bool to_reserve = held_out && has_room(reserved, &gate_room);
        if (to_reserve)
            put(reserved, weld);
        json_object_set_new(weld, "held_out", json_boolean(held_out));
        json_object_set_new(weld, "to_reserve", json_boolean(to_reserve));
    }
}

char *curate_round_reason(const LearningPolicy *policy, const json_t *news) {
    const json_t *tallies = json_object_get(news, "tallies");
    Tally live = {};
    for (size_t i = 0; i < json_array_size(tallies); i++) {
        Tally tally = tally_from_json(json_array_get(tallies, i));
        tally_add(&live, &tally);
    }
    if (json_array_size(tallies) < policy->least_welds)
        return nullptr;
    if (policy->every_hours > 0 && json_get_number(news, "idle_hours") >= policy->every_hours)
        return g_strdup("the schedule");
    if (policy->start == START_ON_REQUEST)
        return nullptr;
    if (tally_accuracy(&live) < policy->accuracy_floor)
        return g_strdup_printf("live balanced accuracy of %.1f%% on %s", 100 * tally_accuracy(&live),
                               json_get_text(news, "condition"));
    int64_t frames = json_get_integer(news, "frames");
    return frames >= (int64_t)policy->new_frames
               ? g_strdup_printf("%" PRId64 " new frames of %s", frames, json_get_text(news, "condition"))
               : nullptr;
}
