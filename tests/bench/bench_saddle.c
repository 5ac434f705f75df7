/* The saddle model: against ridge regression on the two real welds, and on simulated welds what its
 * conditioning gains and what its estimates cost the predictor. */
#include "cloud/learn/train_saddle.h"
#include "common/base/command.h"
#include "common/sim/weld_sim.h"
#include "common/tasks/melt_pool/config_options.h"
#include "common/tasks/melt_pool/saddle_file.h"
#include "common/tasks/melt_pool/score.h"
#include "tests/support/fixtures.h"
#include "tests/support/ridge.h"
#include "tests/support/testing.h"

#include <math.h>

enum { OUTPUTS = 5, BLOCKS = 5, REAL_SEEDS = 5, SIMULATED_SEEDS = 3, SIMULATED_WELDS = 42, WELD_S = 5 };
enum { PREDICTOR_STEPS = 2000 };

static const double penalties[] = {0.1, 1, 3, 10, 30, 100, 300, 1000};

/* Fits on one weld and adds its errors on another. `knob` is a seed or a penalty. */
typedef void Method(const Config *config, const Weld *training, const Weld *testing, double knob,
                    Residuals *outputs);

static void *or_exit(void *result, GError *const *error) {
    if (!result) {
        fprintf(stderr, "%s\n", (*error)->message);
        exit(EXIT_FAILURE);
    }
    return result;
}

static void with_ridge(const Config *config, const Weld *training, const Weld *testing, double knob,
                       Residuals *outputs) {
    ridge_score(&config->schema, training, testing, knob, outputs);
}

static void with_saddle(const Config *config, const Weld *training, const Weld *testing, double knob,
                        Residuals *outputs) {
    g_autoptr(Config) seeded = config_copy(config);
    seeded->seed = (size_t)knob;
    g_autoptr(GPtrArray) welds = weld_array_new();
    g_ptr_array_add(welds, weld_copy(training));
    GError *error = nullptr;
    g_autoptr(Saddle) saddle = or_exit(train_saddle(seeded, welds, nullptr, &error), &error);
    const Inputs xray = schema_group(&config->schema, INPUTS_XRAY);
    for (size_t i = 0; i < testing->frame_count; i++) {
        Frame frame = weld_frame(testing, i);
        float estimates[MAX_FEATURES];
        saddle_estimate(saddle, &frame, estimates);
        for (size_t output = 0; output < xray.count; output++)
            residuals_add(&outputs[output], frame.features[xray.features[output]], estimates[output]);
    }
}

static double outer_r2(Method *method, const Config *config, const Weld *training, const Weld *testing,
                       double knob) {
    Residuals outputs[MAX_FEATURES] = {};
    method(config, training, testing, knob, outputs);
    return residuals_mean_r2(outputs, OUTPUTS);
}

/* Within one weld, holding out each of its consecutive blocks in turn. */
static double inner_r2(Method *method, const Config *config, const Weld *weld, double knob) {
    Residuals outputs[MAX_FEATURES] = {};
    for (size_t block = 0; block < BLOCKS; block++) {
        g_autoptr(Weld) kept = weld_new(weld->name, weld->condition, weld->feature_count);
        g_autoptr(Weld) held = weld_new(weld->name, weld->condition, weld->feature_count);
        for (size_t i = 0; i < weld->frame_count; i++) {
            Frame frame = weld_frame(weld, i);
            weld_append(i * BLOCKS / weld->frame_count == block ? held : kept, &frame, STATE_NONE);
        }
        method(config, kept, held, knob, outputs);
    }
    return residuals_mean_r2(outputs, OUTPUTS);
}

static double choose_penalty(const Config *config, const Weld *training) {
    double best = penalties[0];
    for (size_t i = 1; i < G_N_ELEMENTS(penalties); i++)
        if (inner_r2(with_ridge, config, training, penalties[i]) >
            inner_r2(with_ridge, config, training, best))
            best = penalties[i];
    return best;
}

static json_t *within_weld(const Config *config, const Weld *weld) {
    double ours = inner_r2(with_saddle, config, weld, 1);
    double ridge = inner_r2(with_ridge, config, weld, choose_penalty(config, weld));
    printf("Real, blocks of %s held out: mean R2 %.3f; ridge %.3f\n", weld->name, ours, ridge);
    return json_pack("{ss sf sf}", "weld", weld->name, "mean_r2", ours, "ridge_mean_r2", ridge);
}

static json_t *across_welds(const Config *config, const Weld *training, const Weld *testing) {
    double mean = 0;
    double worst = INFINITY;
    for (int seed = 1; seed <= REAL_SEEDS; seed++) {
        double r2 = outer_r2(with_saddle, config, training, testing, seed);
        mean += r2 / REAL_SEEDS;
        worst = fmin(worst, r2);
    }
    double ridge = outer_r2(with_ridge, config, training, testing, choose_penalty(config, training));
    double hindsight = -INFINITY;
    for (size_t i = 0; i < G_N_ELEMENTS(penalties); i++)
        hindsight = fmax(hindsight, outer_r2(with_ridge, config, training, testing, penalties[i]));
    double constant = outer_r2(with_ridge, config, training, testing, 1e30);
    printf(
        "Real, trained on %s, tested on %s: mean R2 %.3f (worst of %d seeds %.3f); the training mean %.3f\n"
        "  ridge %.3f with its penalty from the training weld, %.3f with the best for the test weld\n",
        training->name, testing->name, mean, REAL_SEEDS, worst, constant, ridge, hindsight);
    return json_pack("{ss ss sf sf sf sf sf}", "trained_on", training->name, "tested_on", testing->name,
                     "mean_r2", mean, "worst_seed_r2", worst, "ridge_mean_r2", ridge,
                     "hindsight_ridge_mean_r2", hindsight, "constant_mean_r2", constant);
}

static json_t *real_welds(const Config *config, bool inner) {
    const char *folder = test_data("phoenix/saddle");
    if (!folder) {
        puts("The real welds are skipped: WELDLOOP_TEST_DATA has no phoenix/saddle.");
        return json_null();
    }
    GError *error = nullptr;
    g_autoptr(GPtrArray) welds =
        or_exit(saddle_read_welds((char *[]){(char *)folder, nullptr}, config, INPUTS_ALL, &error), &error);
    json_t *results = json_array();
    for (size_t i = 0; i < welds->len; i++)
        json_array_append_new(
            results, inner ? within_weld(config, welds->pdata[i])
                           : across_welds(config, welds->pdata[i], welds->pdata[(i + 1) % welds->len]));
    return results;
}

typedef enum { R2, R2_UNCONDITIONED, R2_MEDIAN, MEASURED, ESTIMATED, CAMERA_ONLY, FIGURES } Figure;

static const char *const figure_names[FIGURES] = {
    "mean_r2",           "unconditioned_mean_r2", "median_mean_r2",
    "measured_accuracy", "estimated_accuracy",    "camera_only_accuracy",
};

static double accuracy_of(const Config *config, const GPtrArray *training, const GPtrArray *testing) {
    GError *error = nullptr;
    g_autoptr(Model) model = or_exit(
        (config->xray_estimator ? train_with_estimates : train_model)(config, training, nullptr, &error),
        &error);
    Score score = score_model(model, testing);
    return score_balanced_accuracy(&score);
}

/* The choice of design sees other welds than the final figures do. */
static void simulate_once(const Config *base, size_t seed, bool inner, double *figures) {
    g_autoptr(Config) config = config_copy(base);
    config->seed = seed;
    const uint64_t series = (inner ? 100 : 200) + 2 * seed;
    g_autoptr(GPtrArray) training = weld_simulate_series("nominal", series, SIMULATED_WELDS, WELD_S);
    g_autoptr(GPtrArray) testing = weld_simulate_series("nominal", series + 1, 2 * SIMULATED_WELDS, WELD_S);
    g_autoptr(GPtrArray) blind = welds_without_arc(training);
    GError *error = nullptr;
    g_autoptr(Saddle) saddle = or_exit(train_saddle(config, training, nullptr, &error), &error);
    g_autoptr(Saddle) unconditioned = or_exit(train_saddle(config, blind, nullptr, &error), &error);
    SaddleAccuracy accuracy = saddle_accuracy(saddle, testing);
    figures[R2] = residuals_mean_r2(accuracy.model, OUTPUTS);
    figures[R2_MEDIAN] = residuals_mean_r2(accuracy.median, OUTPUTS);
    accuracy = saddle_accuracy(unconditioned, testing);
    figures[R2_UNCONDITIONED] = residuals_mean_r2(accuracy.model, OUTPUTS);
    printf("Simulated, held out, seed %zu: mean R2 %.3f; without the arc's settings %.3f; the median %.3f\n",
           seed, figures[R2], figures[R2_UNCONDITIONED], figures[R2_MEDIAN]);
    if (inner)
        return;

    g_autoptr(GPtrArray) bare = welds_without_xray(testing, &config->schema);
    /* Left to the amount of data, the model that sees each weld twice would train twice as long. */
    if (config->training.steps == 0)
        config->training.steps = PREDICTOR_STEPS;
    config->inputs = INPUTS_CAMERA;
    figures[CAMERA_ONLY] = accuracy_of(config, training, bare);
    config->inputs = INPUTS_ALL;
    figures[MEASURED] = accuracy_of(config, training, testing);
    or_exit(saddle_attach(saddle, config, &error) ? config : nullptr, &error);
    figures[ESTIMATED] = accuracy_of(config, training, bare);
    printf(
        "  balanced accuracy with X-ray measured %.4f, estimated %.4f, left out %.4f; one fixed state %.4f\n",
        figures[MEASURED], figures[ESTIMATED], figures[CAMERA_ONLY], 1.0 / SIM_STATE_COUNT);
}

static json_t *simulated(const Config *config, bool inner) {
    const size_t seeds = inner ? 1 : SIMULATED_SEEDS;
    double means[FIGURES] = {};
    for (size_t seed = 1; seed <= seeds; seed++) {
        double figures[FIGURES] = {[MEASURED] = NAN, NAN, NAN};
        simulate_once(config, seed, inner, figures);
        for (Figure figure = 0; figure < FIGURES; figure++)
            means[figure] += figures[figure] / (double)seeds;
    }
    json_t *json =
        json_pack("{so so}", "conditioning_gain_r2", json_number(means[R2] - means[R2_UNCONDITIONED]),
                  "estimation_cost", json_number(means[MEASURED] - means[ESTIMATED]));
    for (Figure figure = 0; figure < FIGURES; figure++)
        json_object_set_new(json, figure_names[figure], json_number(means[figure]));
    return json;
}

static bool bench(int argc, char **argv, GError **error) {
    gboolean inner = FALSE;
    const GOptionEntry options[] = {
        {"inner", 0, 0, G_OPTION_ARG_NONE, &inner,
         "For choosing settings: blocks within each real weld, and other simulated welds", nullptr},
        {},
    };
    Usage usage = {"", "Measures the saddle model.", options, settings_options, 0, 0};
    g_autoptr(Config) config =
        command_parse(&usage, argc, argv, error) ? config_from_options(nullptr, error) : nullptr;
    if (!config)
        return false;
    setvbuf(stdout, nullptr, _IOLBF, 0);
    g_autoptr(json_t) report = json_pack("{so}", "real", real_welds(config, inner));
    json_object_set_new(report, "simulated", simulated(config, inner));
    json_print(report);
    return true;
}

int main(int argc, char **argv) {
    return command_main(&(Command){"bench saddle", nullptr, bench, nullptr}, argc, argv);
}
