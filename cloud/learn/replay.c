#include "cloud/learn/replay.h"

#include <math.h>

/* The samples of one age and state. */
typedef struct {
    GPtrArray *conditions; /* of GArray of size_t */
    GHashTable *by_name;
    size_t turn;
} Shelf;

struct Replay {
    size_t states;
    double ratio;
    Random random;
    Shelf *shelves[2]; /* [age][state] */
    size_t counts[2];
    size_t drawn[2];
    size_t *drawn_by_state;
};

Replay *replay_new(size_t states, double ratio, uint64_t seed) {
    Replay *replay = g_new(Replay, 1);
    *replay = (Replay){states, ratio, random_seeded(seed), .drawn_by_state = g_new0(size_t, states)};
    for (size_t age = 0; age < 2; age++) {
        replay->shelves[age] = g_new(Shelf, states);
        for (size_t state = 0; state < states; state++)
            replay->shelves[age][state] =
                (Shelf){g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr), 0};
    }
    return replay;
}

void replay_free(Replay *replay) {
    if (!replay)
        return;
    for (size_t age = 0; age < 2; age++) {
        for (size_t state = 0; state < replay->states; state++) {
            g_ptr_array_unref(replay->shelves[age][state].conditions);
            g_hash_table_unref(replay->shelves[age][state].by_name);
        }
        g_free(replay->shelves[age]);
    }
    g_free(replay->drawn_by_state);
    g_free(replay);
}

void replay_add(Replay *replay, SampleAge age, const char *condition, size_t state, size_t sample) {
    Shelf *shelf = &replay->shelves[age][state];
    GArray *samples = g_hash_table_lookup(shelf->by_name, condition);
    if (!samples) {
        samples = g_array_new(FALSE, FALSE, sizeof(size_t));
        g_ptr_array_add(shelf->conditions, samples);
        g_hash_table_insert(shelf->by_name, g_strdup(condition), samples);
    }
    g_array_append_val(samples, sample);
    replay->counts[age]++;
}

size_t replay_count(const Replay *replay, SampleAge age) {
    return replay->counts[age];
}

/* A sample of the state that has been drawn least, from the next condition in turn. */
static size_t draw_one(Replay *replay, SampleAge age) {
    Shelf *shelves = replay->shelves[age];
    size_t chosen = SIZE_MAX;
    size_t start = random_below(&replay->random, replay->states);
    for (size_t i = 0; i < replay->states; i++) {
        size_t state = (start + i) % replay->states;
        if (shelves[state].conditions->len > 0 &&
            (chosen == SIZE_MAX || replay->drawn_by_state[state] < replay->drawn_by_state[chosen]))
            chosen = state;
    }
    Shelf *shelf = &shelves[chosen];
    GArray *samples = shelf->conditions->pdata[shelf->turn++ % shelf->conditions->len];
    replay->drawn_by_state[chosen]++;
    replay->drawn[age]++;
    return g_array_index(samples, size_t, random_below(&replay->random, samples->len));
}

void replay_draw(Replay *replay, size_t *samples, size_t batch_size) {
    double ratio = replay->counts[SAMPLE_PRIOR] > 0 ? replay->ratio : 0;
    size_t total = replay->drawn[SAMPLE_NEW] + replay->drawn[SAMPLE_PRIOR] + batch_size;
    size_t new_count = (size_t)llround((double)total / (1 + ratio)) - replay->drawn[SAMPLE_NEW];
    memset(replay->drawn_by_state, 0, replay->states * sizeof(size_t));
    for (size_t i = 0; i < batch_size; i++)
        samples[i] = draw_one(replay, i < new_count ? SAMPLE_NEW : SAMPLE_PRIOR);
}
