#include "common/tasks/melt_pool/scaling.h"

#include "common/base/order.h"
#include "common/tasks/melt_pool/ticks.h"

#include <float.h>
#include <math.h>

/* As logarithms: what a feature does in other conditions, even if it kept still in the training welds. */
static const double common_growth = 0.05;
static const double common_level_spread = 0.25;

enum { STRETCHES = FAMILIAR_CLOUDS / MOST_FEW_WELDS }; /* of each weld */

/* The welds of a condition understate how much the next will differ. A stretch stands only for itself. */
static const Margin condition_margin = {.along_axes = 0.3f, .across = 0.12f};
static const Margin stretch_margin = {.along_axes = 0.02f, .across = 0.02f};

/* One input through all welds. */
typedef struct {
    GArray *values;  /* of float, by tick */
    GArray *starts;  /* of bool: the tick begins a weld */
    GArray *targets; /* of int */
} Column;

static Column column_new(const Config *config, const GPtrArray *welds, size_t input) {
    Column column = {g_array_new(FALSE, FALSE, sizeof(float)), g_array_new(FALSE, FALSE, sizeof(bool)),
                     g_array_new(FALSE, FALSE, sizeof(int))};
    for (size_t i = 0; i < welds->len; i++) {
        g_auto(Ticks) ticks = ticks_start(config, welds->pdata[i]);
        for (bool start = true; ticks_next(&ticks); start = false) {
            g_array_append_val(column.values, ticks.inputs[input]);
            g_array_append_val(column.starts, start);
            g_array_append_val(column.targets, ticks.target);
        }
    }
    return column;
}

static void column_clear(Column *column) {
    g_array_unref(column->values);
    g_array_unref(column->starts);
    g_array_unref(column->targets);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Column, column_clear)

/* Means, and sums of products of deviations, of pairs (x, y). */
typedef struct {
    double count, x, y, xx, xy, yy;
} Moments;

static void moments_add(Moments *moments, double x, double y) {
    double dx = x - moments->x;
    double dy = y - moments->y;
    moments->count++;
    moments->x += dx / moments->count;
    moments->y += dy / moments->count;
    moments->xx += dx * (x - moments->x);
    moments->xy += dx * (y - moments->y);
    moments->yy += dy * (y - moments->y);
}

static double deviation_of_y(const Moments *moments) {
    return sqrt(moments->yy / MAX(moments->count, 1));
}

static double quantile(const GArray *sorted, double share) {
    return sorted->len ? g_array_index(sorted, float, (size_t)(share * (sorted->len - 1))) : 0;
}

/* For a divisor that a constant column would make zero. */
static float positive_or(double value, double otherwise) {
    return (float)(value >= FLT_MIN && value <= FLT_MAX ? value : otherwise);
}

/* Ratios mean something only for a feature that keeps away from zero. Any other stays nearly linear. */
static float choose_knee(const Column *column) {
    g_autoptr(GArray) sorted = g_array_copy(column->values);
    g_array_sort(sorted, order_floats);
    double low = quantile(sorted, 0.05);
    double high = quantile(sorted, 0.95);
    return positive_or(low * high > 0 ? 0.05 * fabs(quantile(sorted, 0.5)) : high - low, 1);
}

static float find_usual_step(const Column *column, float knee) {
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(float));
    const float *values = &g_array_index(column->values, float, 0);
    for (size_t i = 1; i < column->values->len; i++) {
        float step = fabsf(trace_compress(values[i], knee) - trace_compress(values[i - 1], knee));
        if (step > 0)
            g_array_append_val(steps, step);
    }
    g_array_sort(steps, order_floats);
    return positive_or(quantile(steps, 0.6), common_growth);
}

/* The common size, unless that would drown a feature whose every change is small. */
static float choose_unit(double spread, double common) {
    return positive_or(CLAMP(common, spread, 8 * spread), common);
}

/* Fits all of one input but its trend weight. Returns the moments of (state, growth). */
static Moments fit_input(Scaling *scaling, size_t input, const Column *column) {
    float knee = scaling->knee[input] = choose_knee(column);
    float usual_step = scaling->usual_step[input] = find_usual_step(column, knee);
    Moments raw = {}, levels = {}, growths = {};
    Trace trace = {};
    for (size_t i = 0; i < column->values->len; i++) {
        float value = g_array_index(column->values, float, i);
        int target = g_array_index(column->targets, int, i);
        if (g_array_index(column->starts, bool, i))
            trace = (Trace){};
        trace_step(&trace, trace_compress(value, knee), usual_step);
        moments_add(&raw, 0, value);
        moments_add(&levels, 0, trace.level);
        if (target != STATE_NONE)
            moments_add(&growths, target, trace_growth(&trace));
    }
    scaling->mean[input] = (float)raw.y;
    scaling->deviation[input] = positive_or(deviation_of_y(&raw), 1);
    scaling->level_centre[input] = (float)levels.y;
    scaling->level_unit[input] = choose_unit(deviation_of_y(&levels), common_level_spread);
    scaling->growth_unit[input] = choose_unit(hypot(growths.y, deviation_of_y(&growths)), common_growth);
    return growths;
}

/* A settling feature would pass its settling off as growth, so it counts only where there is no other. */
static bool joins_trend(const Config *config, size_t input) {
    Inputs inputs = config_inputs(config);
    bool all_settle = true;
    for (size_t i = 0; i < inputs.count; i++)
        all_settle &= schema_is_settling(&config->schema, inputs.features[i]);
    return all_settle || !schema_is_settling(&config->schema, inputs.features[input]);
}

/* Each growth over its slope is an estimate of the state. The line goes through zero, as a stable pool does
 * not grow. The estimates are averaged by the square of their precision, which all but drops a feature that
 * rises in one weld and falls in the next. */
static void fit_trend(Scaling *scaling, const Config *config, const Moments *growths, size_t count) {
    double weights[MAX_FEATURES] = {};
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        const Moments *m = &growths[i];
        double xy = m->xy + m->count * m->x * m->y;
        if (xy == 0 || !joins_trend(config, i))
            continue;
        double slope = xy / (m->xx + m->count * m->x * m->x);
        double explained = slope * xy / (m->yy + m->count * m->y * m->y);
        double precision = explained / MAX(1 - explained, 0.01);
        weights[i] = precision * precision / slope;
        total += precision * precision;
    }
    for (size_t i = 0; i < count && total > 0; i++)
        scaling->trend_weight[i] = (float)(weights[i] / total);
}

static void append_levels(GArray *levels, const Scaling *scaling, const Config *config, const Weld *weld) {
    size_t count = config_inputs(config).count;
    Trace traces[MAX_FEATURES] = {};
    g_auto(Ticks) ticks = ticks_start(config, weld);
    while (ticks_next(&ticks)) {
        for (size_t i = 0; i < count; i++) {
            float level = scaling_follow(scaling, i, &traces[i], ticks.inputs[i]);
            if (traces[i].ticks >= TRACE_MEDIAN_TICKS)
                g_array_append_val(levels, level);
        }
    }
}

static void fit_conditions(Scaling *scaling, const Config *config, const GPtrArray *welds) {
    const size_t width = config_inputs(config).count;
    g_autoptr(GHashTable) done = g_hash_table_new(g_str_hash, g_str_equal);
    scaling->conditions.count = 0;
    for (size_t first = 0; first < welds->len; first++) {
        char *condition = ((const Weld *)welds->pdata[first])->condition;
        if (!g_hash_table_add(done, condition))
            continue;
        g_autoptr(GArray) levels = g_array_new(FALSE, FALSE, sizeof(float));
        for (size_t i = first; i < welds->len; i++)
            if (g_str_equal(((const Weld *)welds->pdata[i])->condition, condition))
                append_levels(levels, scaling, config, welds->pdata[i]);
        familiar_add(&scaling->conditions, &g_array_index(levels, float, 0), levels->len / width, width,
                     condition_margin);
    }
}

static void fit_stretches(Scaling *scaling, const Config *config, const Weld *weld) {
    const size_t width = config_inputs(config).count;
    g_autoptr(GArray) levels = g_array_new(FALSE, FALSE, sizeof(float));
    append_levels(levels, scaling, config, weld);
    const size_t ticks = levels->len / width;
    for (size_t i = 0; i < STRETCHES && ticks > 0; i++) {
        size_t first = i * ticks / STRETCHES;
        size_t end = (i + 1) * ticks / STRETCHES;
        familiar_add(&scaling->stretches, &g_array_index(levels, float, first *width), end - first, width,
                     stretch_margin);
    }
}

Scaling scaling_fit(const Config *config, const GPtrArray *welds) {
    Scaling scaling = {};
    size_t count = config_inputs(config).count;
    Moments growths[MAX_FEATURES];
    for (size_t i = 0; i < count; i++) {
        g_auto(Column) column = column_new(config, welds, i);
        growths[i] = fit_input(&scaling, i, &column);
    }
    fit_trend(&scaling, config, growths, count);
    fit_conditions(&scaling, config, welds);
    if (config->scaling == SCALING_CAUSAL && welds->len <= config->few_welds)
        for (size_t i = 0; i < welds->len; i++)
            fit_stretches(&scaling, config, welds->pdata[i]);
    return scaling;
}

void scaling_update(Scaling *scaling, const Config *config, const GPtrArray *welds) {
    fit_conditions(scaling, config, welds);
    scaling->stretches.count = 0;
}

float scaling_follow(const Scaling *scaling, size_t input, Trace *trace, float value) {
    trace_step(trace, trace_compress(value, scaling->knee[input]), scaling->usual_step[input]);
    return (trace->level - scaling->level_centre[input]) / scaling->level_unit[input];
}
