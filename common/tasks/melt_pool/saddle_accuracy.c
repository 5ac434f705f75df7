#include "common/tasks/melt_pool/saddle_accuracy.h"

#include <math.h>

void residuals_add(Residuals *residuals, double measured, double estimate) {
    double change = measured - residuals->mean;
    residuals->mean += change / ++residuals->count;
    residuals->squares += change * (measured - residuals->mean);
    residuals->absolute_error += fabs(estimate - measured);
    residuals->squared_error += (estimate - measured) * (estimate - measured);
}

double residuals_r2(const Residuals *residuals) {
    return residuals->squares > 0 ? 1 - residuals->squared_error / residuals->squares : NAN;
}

double residuals_mae(const Residuals *residuals) {
    return residuals->absolute_error / residuals->count;
}

double residuals_rmse(const Residuals *residuals) {
    return sqrt(residuals->squared_error / residuals->count);
}

double residuals_mean_r2(const Residuals *outputs, size_t count) {
    double sum = 0;
    double known = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(residuals_r2(&outputs[i]))) {
            sum += residuals_r2(&outputs[i]);
            known++;
        }
    return sum / known;
}

static void add_frame(SaddleAccuracy *accuracy, Saddle *saddle, const Frame *frame) {
    const PartScaling *xray = &saddle->scaling.parts[SADDLE_XRAY];
    float estimates[MAX_FEATURES] = {};
    saddle_estimate(saddle, frame, estimates);
    if (isnan(estimates[0]) || !saddle_has_xray(&saddle->scaling, frame))
        return;
    accuracy->frames++;
    for (size_t i = 0; i < xray->columns.count; i++) {
        float measured = frame->features[xray->columns.features[i]];
        if (!isfinite(measured))
            continue;
        residuals_add(&accuracy->model[i], measured, estimates[i]);
        residuals_add(&accuracy->median[i], measured, xray->median[i]);
    }
}

SaddleAccuracy saddle_accuracy(Saddle *saddle, const GPtrArray *welds) {
    SaddleAccuracy accuracy = {};
    for (size_t w = 0; w < welds->len; w++) {
        const Weld *weld = welds->pdata[w];
        for (size_t i = 0; i < weld->frame_count; i++) {
            Frame frame = weld_frame(weld, i);
            add_frame(&accuracy, saddle, &frame);
        }
    }
    return accuracy;
}
