#include "cloud/learn/lineage.h"

enum { CURVE_POINTS = 100 };

static json_t *loss_curve(const float *losses, size_t steps) {
    const size_t points = MIN(CURVE_POINTS, steps);
    json_t *curve = json_array();
    for (size_t point = 0, step = 0; point < points; point++) {
        double sum = 0;
        size_t first = step;
        for (; step < (point + 1) * steps / points; step++)
            sum += losses[step];
        json_array_append_new(curve, json_number(sum / (double)(step - first)));
    }
    return curve;
}

void lineage_add_training(json_t *lineage, const Course *course, const Replay *replay, const Fit *fit) {
    json_object_update_new(lineage,
                           json_pack("{sI sI sI sI sI sI so}", "new_welds", (json_int_t)course->fresh->len,
                                     "prior_welds", (json_int_t)course->prior->len, "new_samples",
                                     (json_int_t)replay_count(replay, SAMPLE_NEW), "prior_samples",
                                     (json_int_t)replay_count(replay, SAMPLE_PRIOR), "frozen_layers",
                                     (json_int_t)course->frozen_layers, "steps", (json_int_t)fit->steps,
                                     "losses", loss_curve(fit->losses, fit->steps)));
    json_object_update(lineage, (json_t *)course->lineage);
}
