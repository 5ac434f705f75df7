#include "cloud/study/figures.h"

#include <math.h>

static double warned_share(const Score *score) {
    return score->collapses ? (double)score_warned_collapses(score) / (double)score->collapses : NAN;
}

typedef struct {
    const char *key;
    double (*measure)(const Score *score);
    const char *heading;
    bool percent;
    bool deviation; /* over the seeds, in place of their mean */
} Column;

static const Column columns[] = {
    {"balanced_accuracy", score_balanced_accuracy, "balanced", true},
    {"balanced_accuracy_deviation", score_balanced_accuracy, "+-", true, .deviation = true},
    {"chance_balanced_accuracy", score_chance_balanced_accuracy, "baseline", true},
    {"accuracy", score_accuracy, "accuracy", true},
    {"majority_accuracy", score_majority_accuracy, "baseline", true},
    {"warned_collapses", warned_share, "warned", true},
    {"false_alarms_per_hour", score_false_alarms_per_hour, "false/h", false},
};

enum { PRIOR_COLUMNS = 3, COLUMN_WIDTH = 10 };

static double mean_of(const Column *column, const Score *scores, size_t seeds) {
    double sum = 0;
    for (size_t seed = 0; seed < seeds; seed++)
        sum += column->measure(&scores[seed]);
    return sum / (double)seeds;
}

static double deviation_of(const Column *column, const Score *scores, size_t seeds) {
    const double mean = mean_of(column, scores, seeds);
    double squares = 0;
    for (size_t seed = 0; seed < seeds; seed++)
        squares += pow(column->measure(&scores[seed]) - mean, 2);
    return seeds > 1 ? sqrt(squares / (double)(seeds - 1)) : NAN;
}

json_t *figures_over_seeds(const Score *scores, size_t seeds) {
    json_t *json = json_pack("{sI sI}", "frames", (json_int_t)score_frame_count(scores), "collapses",
                             (json_int_t)scores->collapses);
    for (const Column *column = columns; column < columns + G_N_ELEMENTS(columns); column++)
        json_object_set_new(json, column->key,
                            json_number((column->deviation ? deviation_of : mean_of)(column, scores, seeds)));
    return json;
}

static void append_headings(GString *text, size_t count) {
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, "%*s", COLUMN_WIDTH, columns[i].heading);
}

static void append_figures(GString *text, const json_t *figures, size_t count) {
    for (size_t i = 0; i < count; i++) {
        double value = json_get_number(figures, columns[i].key);
        if (isnan(value))
            g_string_append_printf(text, "%*s", COLUMN_WIDTH, "-");
        else if (columns[i].percent)
            g_string_append_printf(text, "%*.1f%%", COLUMN_WIDTH - 1, 100 * value);
        else
            g_string_append_printf(text, "%*.1f", COLUMN_WIDTH, value);
    }
}

static void append_title(GString *text, const json_t *result) {
    int64_t prior = json_get_integer(result, "prior_welds");
    int64_t seeds = json_get_integer(result, "seeds");
    g_string_append_printf(text, "%s: %" PRId64, json_get_text(result, "study"),
                           json_get_integer(result, "welds"));
    if (prior)
        g_string_append_printf(text, " new and %" PRId64 " prior", prior);
    g_string_append_printf(
        text, " welds in %" PRId64 " folds, %" PRId64 " seed%s. Every figure is from held-out welds.\n\n",
        json_get_integer(result, "folds"), seeds, seeds == 1 ? "" : "s");
}

char *figures_table(const json_t *result) {
    const json_t *rows = json_object_get(result, "rows");
    const char *setting = json_get_text(result, "setting");
    const char *corner = setting ? setting : "held out";
    const size_t prior_columns = json_get_integer(result, "prior_welds") ? PRIOR_COLUMNS : 0;
    int width = (int)strlen(corner);
    for (size_t i = 0; i < json_array_size(rows); i++)
        width = MAX(width, (int)strlen(json_get_text(json_array_get(rows, i), "name")));

    GString *text = g_string_new(nullptr);
    append_title(text, result);
    if (prior_columns)
        g_string_append_printf(text, "%*s  %-*son prior welds\n", width, "",
                               (int)G_N_ELEMENTS(columns) * COLUMN_WIDTH, "on new welds");
    g_string_append_printf(text, "%-*s", width, corner);
    append_headings(text, G_N_ELEMENTS(columns));
    append_headings(text, prior_columns);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        g_string_append_printf(text, "\n%-*s", width, json_get_text(row, "name"));
        append_figures(text, row, G_N_ELEMENTS(columns));
        append_figures(text, json_object_get(row, "prior"), prior_columns);
    }
    g_string_append_printf(
        text,
        "\n\nbalanced: the mean recall of the states. +-: its deviation between seeds.\n"
        "baseline: always naming the commonest state. warned: collapses with an alarm at least "
        "%d ms ahead.\nfalse/h: false alarms in an hour of healthy seam.\n",
        WARNING_MS);
    return g_string_free(text, FALSE);
}
