/* weldloop predict, for a segmenter: what the agents would make of some frames. */
#include "cloud/cli/model_use.h"
#include "cloud/cli/vision_commands.h"
#include "common/base/clock.h"
#include "common/tasks/melt_pool/gauge.h"
#include "common/tasks/melt_pool/recording.h"
#include "common/tasks/melt_pool/reel.h"
#include "common/tasks/vision/measures.h"
#include "common/tasks/vision/seam.h"
#include "common/tasks/vision/segmenter_file.h"

typedef struct {
    ModelUse use;
    double rate_hz;
    double offset_mm;
    double speed_mm_s;
} Request;

/* What the segmenter measures. For a pool, then also the X-ray features that a frames.csv may bring. */
static Config *config_for(Segmenter *segmenter) {
    Config *config = config_new();
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_strv_builder_addv(names, (const char **)measure_names(segmenter->design));
    if (!g_strv_contains(measure_names(segmenter->design), *config->schema.xray_features))
        g_strv_builder_addv(names, (const char **)config->schema.xray_features);
    g_strfreev(config->schema.features);
    config->schema.features = g_strv_builder_end(names);
    config->segmenter = segmenter_ref(segmenter);
    return config;
}

static bool print_features(Reel *reel, const char *name, const Config *config, GError **error) {
    g_autoptr(Gauge) gauge = gauge_new(config);
    ReelEvent event = REEL_FAILED;
    for (Row row; (event = reel_next(reel, &row, error)) == REEL_FRAME;) {
        if (!gauge_read(gauge, row.image, row.features, row.signals, error))
            return FAIL_WITHIN(error, "%s: ", reel_file(reel));
        Weld one = {(char *)(*row.weld ? row.weld : name),
                    (char *)row.condition,
                    schema_feature_count(&config->schema),
                    1,
                    1,
                    &row.time_us,
                    row.features,
                    row.signals,
                    &(int8_t){(int8_t)row.label}};
        g_autoptr(GString) line = g_string_new(nullptr);
        recording_append_frame(line, &config->schema, &one, 0);
        puts(line->str);
    }
    return event == REEL_END;
}

static void print_labels(SeamJudge *judge, const char *name, const Schema *schema) {
    for (SeamLabel label; seam_judge_take(judge, &label);) {
        g_autoptr(GString) line = g_string_new(nullptr);
        text_append_cell(line, name);
        printf("%.6f,%s,%s\n", seconds_from_us(label.pool_us), line->str,
               label.state == STATE_NONE ? "" : schema->seam_classes[label.state]);
    }
}

static bool print_seam(Reel *reel, const char *name, const Config *config, const Request *request,
                       GError **error) {
    const Schema *schema = &config->schema;
    g_autoptr(Eye) eye = eye_new(config->segmenter);
    g_autoptr(SeamJudge) judge = seam_judge_new(
        config->segmenter->design,
        &(SeamPlan){schema->seam_classes, request->offset_mm, schema_period_us(schema)}, error);
    if (!judge)
        return false;
    ReelEvent event = REEL_FAILED;
    for (Row row; (event = reel_next(reel, &row, error)) == REEL_FRAME;) {
        const double speed_mm_s =
            isnan(row.signals[SIGNAL_SPEED_MM_S]) ? request->speed_mm_s : row.signals[SIGNAL_SPEED_MM_S];
        const Segmentation *seen = eye_look(eye, row.image, error);
        if (!seen || !seam_judge_see(judge, row.time_us, speed_mm_s, seen, error))
            return FAIL_WITHIN(error, "%s: ", reel_file(reel));
        print_labels(judge, name, schema);
    }
    seam_judge_end_weld(judge);
    print_labels(judge, name, schema);
    return event == REEL_END;
}

static bool print_all(char **paths, const Request *request, GError **error) {
    g_autoptr(Segmenter) segmenter = segmenter_read_file(request->use.model_path, error);
    g_autoptr(GPtrArray) reels = segmenter ? recording_find(paths, error) : nullptr;
    if (!reels)
        return false;
    const bool seam = design_find_class(segmenter->design, "intact");
    if (seam && !(request->offset_mm >= 0 && request->offset_mm <= 10000))
        return FAIL_USAGE(error,
                          "say how far the seam camera trails the torch, with --offset-mm from 0 to 10000");
    if (!seam && !measures_check(segmenter->design, error))
        return false;
    g_autoptr(Config) config = config_for(segmenter);
    g_autoptr(GString) header = g_string_new(seam ? "time_s,weld,state" : "");
    if (!seam)
        recording_append_header(header, &config->schema);
    puts(header->str);
    for (size_t i = 0; i < reels->len; i++) {
        g_autofree char *name = recording_name(reels->pdata[i]);
        g_autoptr(Reel) reel =
            reel_open(reels->pdata[i], config, seam && request->rate_hz == 0 ? NAN : request->rate_hz, error);
        if (!reel || !(seam ? print_seam(reel, name, config, request, error)
                            : print_features(reel, name, config, error)))
            return false;
    }
    return true;
}

bool predict_segmenter_command(int argc, char **argv, GError **error) {
    Request request = {.offset_mm = NAN, .speed_mm_s = NAN};
    const GOptionEntry options[] = {
        {"rate-hz", 0, 0, G_OPTION_ARG_DOUBLE, &request.rate_hz,
         "Of frames that have no times (a pool camera's: 100)", "RATE"},
        {"offset-mm", 0, 0, G_OPTION_ARG_DOUBLE, &request.offset_mm, "How far a seam camera trails the torch",
         "MM"},
        {"speed-mm-s", 0, 0, G_OPTION_ARG_DOUBLE, &request.speed_mm_s,
         "Its travel speed, where frames.csv gives none", "SPEED"},
        {},
    };
    Usage usage = {
        "--model MODEL DIR|FILE...",
        "Writes the features of frames as a recording. With a segmenter for seams, it writes the state of the\n"
        "seam for each tick of the pool's time.",
        options,
        nullptr,
        1,
        -1};
    char **paths = predict_parse(&usage, argc, argv, &request.use, error);
    return paths && reel_check_rate(request.rate_hz, error) && print_all(paths, &request, error);
}
