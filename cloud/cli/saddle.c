#include "cloud/cli/saddle.h"

#include "common/tasks/melt_pool/recording.h"
#include "common/tasks/melt_pool/saddle_accuracy.h"

void print_saddle_estimates(Saddle *saddle, const GPtrArray *welds) {
    g_autoptr(GString) line = g_string_new("frame");
    for (size_t output = 0; output < saddle_output_count(saddle); output++)
        text_append_cell(g_string_append_c(line, ','), saddle_output_name(saddle, output));
    puts(line->str);
    size_t number = 0;
    for (size_t w = 0; w < welds->len; w++) {
        const Weld *weld = welds->pdata[w];
        for (size_t i = 0; i < weld->frame_count; i++) {
            Frame frame = weld_frame(weld, i);
            float xray[MAX_FEATURES];
            saddle_estimate(saddle, &frame, xray);
            g_string_printf(line, "%zu", number++);
            text_append_floats(line, xray, saddle_output_count(saddle));
            puts(line->str);
        }
    }
}

static json_t *accuracy_to_json(const Saddle *saddle, const SaddleAccuracy *accuracy, size_t welds) {
    const size_t count = saddle_output_count(saddle);
    json_t *outputs = json_array();
    for (size_t i = 0; i < count; i++) {
        const Residuals *model = &accuracy->model[i];
        json_array_append_new(outputs, json_pack("{ss so so so so}", "name", saddle_output_name(saddle, i),
                                                 "r2", json_number(residuals_r2(model)), "mae",
                                                 json_number(residuals_mae(model)), "rmse",
                                                 json_number(residuals_rmse(model)), "median_mae",
                                                 json_number(residuals_mae(&accuracy->median[i]))));
    }
    return json_pack("{sI sI so so so}", "welds", (json_int_t)welds, "frames", (json_int_t)accuracy->frames,
                     "mean_r2", json_number(residuals_mean_r2(accuracy->model, count)), "median_mean_r2",
                     json_number(residuals_mean_r2(accuracy->median, count)), "outputs", outputs);
}

static void print_table(const Saddle *saddle, const SaddleAccuracy *accuracy, size_t welds) {
    const size_t count = saddle_output_count(saddle);
    printf("%zu frames of %zu weld%s. The baseline always answers with the training median.\n\n",
           accuracy->frames, welds, welds == 1 ? "" : "s");
    printf("%-26s %8s %10s %10s %12s %13s\n", "feature", "R2", "MAE", "RMSE", "baseline R2", "baseline MAE");
    for (size_t i = 0; i < count; i++)
        printf("%-26s %8.3f %10.4g %10.4g %12.3f %13.4g\n", saddle_output_name(saddle, i),
               residuals_r2(&accuracy->model[i]), residuals_mae(&accuracy->model[i]),
               residuals_rmse(&accuracy->model[i]), residuals_r2(&accuracy->median[i]),
               residuals_mae(&accuracy->median[i]));
    printf("%-26s %8.3f %34.3f\n", "mean", residuals_mean_r2(accuracy->model, count),
           residuals_mean_r2(accuracy->median, count));
}

bool print_saddle_accuracy(Saddle *saddle, const GPtrArray *welds, bool as_json, GError **error) {
    SaddleAccuracy accuracy = saddle_accuracy(saddle, welds);
    if (accuracy.frames == 0)
        return FAIL(error, ERROR_INVALID, "nothing to score: no frame has both camera and X-ray features");
    if (!as_json) {
        print_table(saddle, &accuracy, welds->len);
        return true;
    }
    g_autoptr(json_t) json = accuracy_to_json(saddle, &accuracy, welds->len);
    json_print(json);
    return true;
}
