/* Leaves out each of the four real welds in turn, and scores the default model and its baselines on it. */
#include "cloud/learn/train.h"
#include "common/base/order.h"
#include "common/tasks/melt_pool/targets.h"
#include "tests/support/quality.h"
#include "tests/support/testing.h"

#include <math.h>

enum { SEEDS = 5, WINDOW = 20, STATES = 3, MOST_TERMS = MAX_FEATURES + 1 };

/* What a logistic regression reads at one frame. */
typedef void Describe(const Weld *weld, size_t frame, double *values);

static double window_median(const Weld *weld, size_t last, size_t feature) {
    double values[WINDOW];
    for (size_t i = 0; i < WINDOW; i++)
        values[i] = weld_frame(weld, last - i).features[feature];
    qsort(values, WINDOW, sizeof *values, order_doubles);
    return (values[WINDOW / 2 - 1] + values[WINDOW / 2]) / 2;
}

/* Log ratios to the weld's first window, in tenths. */
static void describe_growth(const Weld *weld, size_t frame, const Inputs *inputs, double *values) {
    for (size_t i = 0; i < inputs->count; i++)
        values[i] = 10 * log(window_median(weld, frame, inputs->features[i]) /
                             window_median(weld, WINDOW - 1, inputs->features[i]));
}

static void describe_camera(const Weld *weld, size_t frame, double *values) {
    g_autoptr(Config) config = config_new();
    Inputs inputs = config_inputs(config);
    describe_growth(weld, frame, &inputs, values);
}

/* The best of six column sets on these same four welds, so it flatters the baseline. */
static void describe_best_columns(const Weld *weld, size_t frame, double *values) {
    describe_growth(weld, frame, &(Inputs){3, {0, 2, 10}}, values);
}

static void describe_clock([[maybe_unused]] const Weld *weld, size_t frame, double *values) {
    values[0] = (double)frame / 100;
}

typedef struct {
    double terms[MOST_TERMS]; /* a constant, the values, then zeros */
    int state;
} Example;

typedef struct {
    double weights[STATES][MOST_TERMS];
} Regression;

static void add_examples(GArray *examples, const Weld *weld, Describe *describe) {
    g_autoptr(Config) config = config_new();
    g_autofree int8_t *targets = forecast_targets(weld, config);
    for (size_t frame = WINDOW - 1; frame < weld->frame_count && targets[frame] != STATE_NONE; frame++) {
        Example example = {.terms = {1}, .state = targets[frame]};
        describe(weld, frame, example.terms + 1);
        g_array_append_val(examples, example);
    }
}

/* Returns the likeliest state. */
static int regress(const Regression *regression, const Example *example, double *probabilities) {
    double total = 0;
    int best = 0;
    for (int state = 0; state < STATES; state++) {
        double logit = 0;
        for (size_t i = 0; i < MOST_TERMS; i++)
            logit += regression->weights[state][i] * example->terms[i];
        total += probabilities[state] = exp(logit);
        best = probabilities[state] > probabilities[best] ? state : best;
    }
    for (int state = 0; state < STATES; state++)
        probabilities[state] /= total;
    return best;
}

/* Stochastic gradient descent, with each state weighted equally and a light ridge. */
static Regression fit_regression(const GArray *examples) {
    enum { STEPS = 300000 };
    const double first_rate = 0.02;
    const double ridge = 0.003;
    double shares[STATES] = {};
    for (size_t i = 0; i < examples->len; i++)
        shares[g_array_index(examples, Example, i).state] += 1.0 / examples->len;
    Regression regression = {};
    Random random = random_seeded(1);
    for (size_t step = 0; step < STEPS; step++) {
        const Example *example = &g_array_index(examples, Example, random_below(&random, examples->len));
        double rate = first_rate * (1 - (double)step / STEPS);
        double probabilities[STATES];
        regress(&regression, example, probabilities);
        for (int state = 0; state < STATES; state++) {
            double miss =
                (probabilities[state] - (state == example->state)) / (STATES * shares[example->state]);
            double *weights = regression.weights[state];
            for (size_t i = 0; i < MOST_TERMS; i++)
                weights[i] -= rate * (miss * example->terms[i] + (i > 0 ? ridge * weights[i] : 0));
        }
    }
    return regression;
}

static double regression_accuracy(const GPtrArray *training, const Weld *held_out, Describe *describe) {
    g_autoptr(GArray) seen = g_array_new(FALSE, FALSE, sizeof(Example));
    g_autoptr(GArray) unseen = g_array_new(FALSE, FALSE, sizeof(Example));
    for (size_t i = 0; i < training->len; i++)
        add_examples(seen, training->pdata[i], describe);
    add_examples(unseen, held_out, describe);
    Regression regression = fit_regression(seen);
    Score score = {.classes = STATES};
    for (size_t i = 0; i < unseen->len; i++) {
        const Example *example = &g_array_index(unseen, Example, i);
        double probabilities[STATES];
        score.frames[example->state][regress(&regression, example, probabilities)]++;
    }
    return score_balanced_accuracy(&score);
}

static Model *train_with(const GPtrArray *training, ScalingKind scaling, size_t seed) {
    g_autoptr(Config) config = config_new();
    config->scaling = scaling;
    config->seed = seed;
    Model *model = nullptr;
    assert_succeeds(model = train_model(config, training, nullptr, &error));
    return model;
}

typedef enum { OURS, FIXED, REGRESSION, BEST_COLUMNS, CLOCK, HEALTHY, FIGURE_COUNT } Figure;

/* Each is a balanced accuracy but the last, which is the share called stable of a minute that goes back and
 * forth through the held-out weld's stable frames. */
static const char *const keys[FIGURE_COUNT] = {
    "balanced_accuracy",
    "fixed_scaling_lstm",
    "logistic_regression",
    "logistic_regression_best_columns",
    "clock",
    "healthy_minute_stable",
};

static void run_fold(const GPtrArray *welds, size_t fold, double *figures, Calibration *calibration) {
    const Weld *held_out = welds->pdata[fold];
    g_autoptr(Weld) healthy = healthy_minute(held_out, ORDER_BACK_AND_FORTH);
    g_autoptr(GPtrArray) training = g_ptr_array_new();
    g_ptr_array_extend(training, (GPtrArray *)welds, nullptr, nullptr);
    g_ptr_array_remove_index(training, fold);
    for (size_t seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(Model) ours = train_with(training, SCALING_CAUSAL, seed);
        g_autoptr(Model) fixed = train_with(training, SCALING_FIXED, seed);
        Score our_score = score_one_weld(ours, held_out);
        Score fixed_score = score_one_weld(fixed, held_out);
        Score healthy_score = score_one_weld(ours, healthy);
        figures[OURS] += score_balanced_accuracy(&our_score) / SEEDS;
        figures[FIXED] += score_balanced_accuracy(&fixed_score) / SEEDS;
        figures[HEALTHY] += score_accuracy(&healthy_score) / SEEDS;
        calibration_add(calibration, ours, held_out);
        fprintf(stderr, "%s held out, seed %zu: %.3f (fixed scaling: %.3f)\n", held_out->name, seed,
                score_balanced_accuracy(&our_score), score_balanced_accuracy(&fixed_score));
    }
    figures[REGRESSION] = regression_accuracy(training, held_out, describe_camera);
    figures[BEST_COLUMNS] = regression_accuracy(training, held_out, describe_best_columns);
    figures[CLOCK] = regression_accuracy(training, held_out, describe_clock);
}

static json_t *figures_to_json(const double *figures) {
    json_t *json = json_object();
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        json_object_set_new(json, keys[i], json_number(figures[i]));
    return json;
}

int main(void) {
    g_autoptr(GPtrArray) welds = real_welds();
    if (!welds) {
        fputs("This benchmark needs the PHOENIX welds: set WELDLOOP_TEST_DATA to the folder that holds "
              "phoenix/.\n",
              stderr);
        return EXIT_FAILURE;
    }
    double means[FIGURE_COUNT] = {};
    Calibration calibration = {};
    g_autoptr(json_t) by_weld = json_object();
    for (size_t fold = 0; fold < welds->len; fold++) {
        double figures[FIGURE_COUNT] = {};
        run_fold(welds, fold, figures, &calibration);
        for (size_t i = 0; i < FIGURE_COUNT; i++)
            means[i] += figures[i] / welds->len;
        json_object_set_new(by_weld, ((const Weld *)welds->pdata[fold])->name, figures_to_json(figures));
    }
    g_autoptr(json_t) report = figures_to_json(means);
    json_object_update_new(report, json_pack("{sf si ss sO}", "calibration_error",
                                             calibration_error(&calibration), "seeds", SEEDS, "data",
                                             "real welds, each held out", "by_weld", by_weld));
    json_print(report);
    return EXIT_SUCCESS;
}
