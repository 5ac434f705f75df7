#include "cloud/report/importance.h"

#include "common/base/log.h"

#include <math.h>

static Score score_all(const Subject *subject, const GPtrArray *welds) {
    Score total = {};
    for (size_t i = 0; i < welds->len; i++) {
        Score score = subject_score(subject, welds->pdata[i]);
        score_add(&total, &score);
    }
    return total;
}

/* Missing values stay where they are, so that every run scores the same frames. */
static GPtrArray *finite_cells(const GPtrArray *welds, size_t feature) {
    GPtrArray *cells = g_ptr_array_new();
    for (size_t w = 0; w < welds->len; w++) {
        const Weld *weld = welds->pdata[w];
        for (size_t i = 0; i < weld->frame_count; i++)
            if (isfinite(weld_frame(weld, i).features[feature]))
                g_ptr_array_add(cells, weld->features + i * weld->feature_count + feature);
    }
    return cells;
}

static double accuracy_shuffled(const Subject *subject, GPtrArray *welds, size_t feature, Random *random) {
    g_autoptr(GPtrArray) found = finite_cells(welds, feature);
    float *const *cells = (float *const *)found->pdata;
    g_autofree float *original = g_new(float, found->len);
    for (size_t i = 0; i < found->len; i++) {
        size_t other = random_below(random, i + 1);
        original[i] = *cells[i];
        *cells[i] = *cells[other];
        *cells[other] = original[i];
    }
    Score score = score_all(subject, welds);
    for (size_t i = 0; i < found->len; i++)
        *cells[i] = original[i];
    return score_balanced_accuracy(&score);
}

static int by_loss(const void *left, const void *right) {
    const Importance *a = left;
    const Importance *b = right;
    return a->loss < b->loss ? 1 : a->loss > b->loss ? -1 : (int)a->feature - (int)b->feature;
}

Importances importance_measure(const Subject *subject, GPtrArray *welds, Random *random) {
    const Inputs inputs = config_inputs(subject->model->config);
    const Score intact = score_all(subject, welds);
    Importances result = {score_balanced_accuracy(&intact), score_frame_count(&intact),
                          .count = inputs.count};
    ProgressLine progress = {};
    for (size_t i = 0; i < inputs.count; i++) {
        progress_show(&progress, "weighing features", (double)i / (double)inputs.count);
        size_t feature = inputs.features[i];
        result.inputs[i] =
            (Importance){feature, result.intact - accuracy_shuffled(subject, welds, feature, random)};
    }
    progress_end(&progress);
    qsort(result.inputs, result.count, sizeof *result.inputs, by_loss);
    return result;
}
