#include "cloud/learn/learner.h"
#include "cloud/rollout/tally.h"
#include "tests/toy/task.h"

#include <math.h>

static json_t *tally_of(const Chunk *records, size_t forecast) {
    Tally tally = {};
    for (size_t i = 0; i < chunk_count(records); i++) {
        const float *record = chunk_record(records, i);
        tally.total[0] += !isnan(record[forecast]);
        tally.right[0] += fabsf(record[forecast] - record[TOY_READING]) < 0.1f;
    }
    return tally_to_json(&tally);
}

static json_t *assess([[maybe_unused]] const Line *line, [[maybe_unused]] const json_t *weld,
                      const Chunk *records, [[maybe_unused]] const json_t *kept,
                      [[maybe_unused]] GError **error) {
    return json_pack("{ss so so}", "status", "corrected", "tally", tally_of(records, TOY_FORECAST),
                     "shadow_tally", tally_of(records, TOY_SHADOW));
}

static void *load(const Bundle *bundle, [[maybe_unused]] const json_t *settings, GError **error) {
    return toy_load(bundle, error);
}

static Tuning tuning([[maybe_unused]] const void *model) {
    return (Tuning){.replay_ratio = 0};
}

static void *read_weld([[maybe_unused]] const void *model, const Chunk *records,
                       [[maybe_unused]] const json_t *row, [[maybe_unused]] GError **error) {
    return g_array_copy(records->values);
}

typedef struct {
    double records;
    double errors;
    double inputs;
    double readings;
} Sums;

static void score(const void *model, const GPtrArray *welds, void *total) {
    Sums *sums = total;
    for (size_t i = 0; i < welds->len; i++) {
        const GArray *values = welds->pdata[i];
        for (size_t at = 0; at < values->len; at += TOY_WIDTH) {
            const float *record = &g_array_index(values, float, at);
            sums->records++;
            sums->errors += fabsf(*(const float *)model * record[TOY_INPUT] / record[TOY_READING] - 1);
            sums->inputs += record[TOY_INPUT];
            sums->readings += record[TOY_READING];
        }
    }
}

static GBytes *fine_tune(const void *parent, const Course *course, [[maybe_unused]] GError **error) {
    Sums sums = {};
    score(parent, course->fresh, &sums);
    return toy_encode((float)(sums.readings / sums.inputs), course->lineage);
}

static Figures figures(const void *total) {
    const Sums *sums = total;
    return (Figures){
        .frames = sums->records, .error_name = "the gauge's error", .error = sums->errors / sums->records};
}

static const Learner toy_learner = {
    .task = TOY_TASK,
    .assess = assess,
    .method = {load, g_free, tuning, read_weld, (GDestroyNotify)g_array_unref, fine_tune, sizeof(Sums), score,
               figures},
};

const Learner *const learners[] = {&toy_learner, nullptr};
