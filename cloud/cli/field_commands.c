/* `eval` and `predict` for a field model. */
#include "cloud/cli/commands.h"
#include "cloud/cli/model_use.h"
#include "cloud/cli/output.h"
#include "cloud/report/field_report.h"
#include "common/formats/npy.h"
#include "common/tasks/field/model_file.h"
#include "common/tasks/field/recording.h"
#include "common/tasks/field/walls.h"
#include "common/tasks/field/watcher.h"

#include <math.h>

enum { MOST_WINDOWS = 1000 };

static const double usual_horizon_s = 11.25; /* the paper's */

static void print_table(const FieldConfig *config, const FieldEvaluation *evaluations, size_t steps) {
    printf(
        "Error of the worst node %g s ahead, as a share of %.0f K, over %.0f windows with the arc on and %.0f with it off.\n\n",
        (double)config->horizon_frames * config->interval_s, field_range_k(config),
        evaluations->arc_on.windows, evaluations->arc_off.windows);
    printf("%-18s%14s%9s%11s%15s   after %g s\n", "", "arc on: mean", "worst", "RMSE, K", "arc off: mean",
           (double)steps * config->interval_s);
    for (ForecastKind kind = 0; kind < FORECAST_KINDS; kind++) {
        const FieldEvaluation *scores = &evaluations[kind];
        printf("%-18s%13.1f%%%8.1f%%%11.1f%14.1f%%%15.1f%%\n", forecast_methods[kind].name,
               100 * field_mean_max_error(&scores->arc_on), 100 * scores->arc_on.worst_error,
               field_rmse_k(&scores->arc_on), 100 * field_mean_max_error(&scores->arc_off),
               100 * field_mean_max_error(&scores->rolled.steps[steps - 1]));
    }
}

static void print_json(const FieldEvaluation *evaluations, size_t steps) {
    g_autoptr(json_t) json = field_evaluation_to_json(&evaluations[FORECAST_BY_MODEL], steps);
    for (ForecastKind kind = FORECAST_BY_MODEL + 1; kind < FORECAST_KINDS; kind++)
        json_object_set_new(json, forecast_methods[kind].key,
                            field_evaluation_to_json(&evaluations[kind], steps));
    json_print(json);
}

/* It shows the last layer that is as long as any. */
static bool write_page(const ModelUse *use, FieldReport report, const FieldWalls *walls, GError **error) {
    for (size_t i = 0; i < walls->layers->len; i++) {
        const FieldSequence *layer = walls->layers->pdata[i];
        if (layer->frames + 2 >= report.layer.frames) {
            report.layer = *layer;
            report.layer_name = walls->names->pdata[i];
        }
    }
    if (report.layer.frames < report.model->config->known_frames + report.model->config->horizon_frames)
        return FAIL(error, ERROR_INVALID, "no layer is long enough to show");
    g_autofree char *name = model_use_name(use);
    report.model_name = name;
    return model_use_write_page(use, field_report_html(&report), error);
}

bool eval_field_command(int argc, char **argv, GError **error) {
    g_autofree char *layers = nullptr;
    double horizon_s = NAN;
    const GOptionEntry options[] = {
        {"layers", 0, 0, G_OPTION_ARG_STRING, &layers, "Only these, such as 16-20", "RANGE"},
        {"horizon-s", 0, 0, G_OPTION_ARG_DOUBLE, &horizon_s, "How far to roll the forecasts on (11.25)",
         "SECONDS"},

        {},
    };
    Usage usage = {
        "--model MODEL DIR...",
        "Scores a field model on recordings of walls. Only those that it was not trained on say how it will do.",
        options,
        nullptr,
        1,
        -1};
    ModelUse use;
    char **paths = eval_parse(&usage, argc, argv, &use, error);
    LayerRange range;
    g_autoptr(FieldModel) model = paths && layer_range_parse(layers, &range, error)
                                      ? field_model_read_file(use.model_path, error)
                                      : nullptr;
    if (!model)
        return false;
    const FieldSequence like = field_config_shape(model->config);
    if (isnan(horizon_s))
        horizon_s = CLAMP(usual_horizon_s, like.interval_s, FIELD_MOST_STEPS * like.interval_s);
    if (!(horizon_s >= like.interval_s && horizon_s <= FIELD_MOST_STEPS * like.interval_s))
        return FAIL_USAGE(error, "--horizon-s is from %g to %g", like.interval_s,
                          FIELD_MOST_STEPS * like.interval_s);
    g_autoptr(FieldWalls) walls = field_walls_load(paths, range, &like, error);
    if (!walls)
        return false;
    const size_t steps = (size_t)lround(horizon_s / like.interval_s);
    FieldEvaluation evaluations[FORECAST_KINDS];
    for (ForecastKind kind = 0; kind < FORECAST_KINDS; kind++)
        evaluations[kind] = field_evaluate(kind, model, walls->spans, steps, MOST_WINDOWS);
    if (evaluations->arc_on.windows == 0)
        return FAIL(error, ERROR_INVALID, "nothing to score: no %zu frames in a row have the arc on in them",
                    model->config->known_frames + model->config->horizon_frames);
    if (use.as_json)
        print_json(evaluations, steps);
    else
        print_table(model->config, evaluations, steps);
    return !use.page_path ||
           write_page(&use, (FieldReport){model, .evaluations = evaluations, .steps = steps}, walls, error);
}

/* `forecasts` may be NULL. */
static bool print_outlooks(FieldReader *reader, FieldWatcher *watcher, GArray *forecasts, GError **error) {
    const FieldSequence *shape = field_reader_shape(reader);
    g_autoptr(GString) line = g_string_new(nullptr);
    puts("time_s" FIELD_OUTLOOK_HEADER);
    FieldFrame frame;
    FrameEvent event = FRAME_READY;
    while ((event = field_reader_next(reader, &frame, error)) == FRAME_READY) {
        const double time_s = field_sequence_time_s(shape, frame.index);
        FieldOutlook outlook = field_watcher_push(watcher, time_s, frame.temperature_k, frame.bridged);
        if (outlook.failed)
            return FAIL(error, ERROR_INVALID, "at %.2f s the model's forecast is not finite", time_s);
        if (isnan(outlook.peak_c))
            continue;
        outlook.interlayer_s = field_watcher_interlayer_s(watcher);
        g_string_printf(line, "%.3f", time_s);
        field_outlook_append(line, &outlook);
        puts(line->str);
        if (forecasts)
            g_array_append_vals(forecasts, field_watcher_forecast_k(watcher), field_grid_nodes(&shape->grid));
    }
    return event == FRAME_END;
}

bool predict_field_command(int argc, char **argv, GError **error) {
    g_autofree char *output = nullptr;
    double interlayer_c = FIELD_DEFAULT_INTERLAYER_C;
    const GOptionEntry options[] = {
        {"interlayer-c", 0, 0, G_OPTION_ARG_DOUBLE, &interlayer_c, "The temperature to count down to (250)",
         "CELSIUS"},
        {"fields", 0, 0, G_OPTION_ARG_FILENAME, &output, "Also write each row's forecast field, in kelvin",
         "FILE.npy"},
        {},
    };
    Usage usage = {"--model MODEL DIR",
                   "Writes a row for each frame of a wall's recording, as the thermal agent would.",
                   options,
                   nullptr,
                   1,
                   1};
    ModelUse use;
    char **paths = predict_parse(&usage, argc, argv, &use, error);
    g_autoptr(FieldModel) model =
        paths && output_check(output, ".npy", error) ? field_model_read_file(use.model_path, error) : nullptr;
    g_autoptr(FieldReader) reader = model ? field_reader_open(paths[0], false, error) : nullptr;
    if (!reader)
        return false;
    const FieldSequence *shape = field_reader_shape(reader);
    g_autoptr(FieldWatcher) watcher =
        field_watcher_new(model, shape, field_reader_path(reader), interlayer_c, error);
    if (!watcher)
        return FAIL_WITHIN(error, "%s: ", paths[0]);
    g_autoptr(GArray) forecasts = output ? g_array_new(FALSE, FALSE, sizeof(float)) : nullptr;
    return print_outlooks(reader, watcher, forecasts, error) &&
           (!output ||
            npy_write(output, (const float *)forecasts->data, forecasts->len / field_grid_nodes(&shape->grid),
                      shape->grid.rows, shape->grid.columns, error));
}
