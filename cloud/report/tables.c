/* The figures that are shown as numbers. */
#include "cloud/report/sections.h"
#include "common/base/order.h"

#include <math.h>

enum { MOST_CONDITIONS = 40 };

static void put_tile(GString *page, const char *name, const char *value, const char *note_format, ...)
    G_GNUC_PRINTF(4, 5);

static void put_tile(GString *page, const char *name, const char *value, const char *note_format, ...) {
    va_list arguments;
    va_start(arguments, note_format);
    g_autofree char *note = g_strdup_vprintf(note_format, arguments);
    va_end(arguments);
    put(page, "<div class='tile'>%s<b>%s</b><span>%s</span></div>", name, value, note);
}

static char *warned_text(const Score *score) {
    return g_strdup_printf("%s of %s", grouped(score_warned_collapses(score)).text,
                           grouped(score->collapses).text);
}

void put_headline(GString *page, const Score *total) {
    g_autofree char *warned = warned_text(total);
    put(page, "<div class='tiles'>");
    put_tile(page, "Collapses warned", warned, "at least %d ms ahead", WARNING_MS);
    put_tile(page, "False alarms per hour", decimal(score_false_alarms_per_hour(total), 1).text,
             "%s in %s of healthy seam%s", grouped(total->false_alarms).text, duration(total->healthy_s).text,
             total->false_alarms == 0 && total->healthy_s < 3600 ? ", too little to tell" : "");
    put_tile(page, "Balanced accuracy", percent(score_balanced_accuracy(total)).text, "always one state: %s",
             percent(score_chance_balanced_accuracy(total)).text);
    put_tile(page, "Accuracy", percent(score_accuracy(total)).text, "always the commonest state: %s",
             percent(score_majority_accuracy(total)).text);
    put_tile(page, "Unfamiliar input",
             percent((double)total->unfamiliar_frames / (double)score_frame_count(total)).text,
             "of frames are unlike those it learned from");
    put(page, "</div>\n");
}

/* Shaded by its share of the row: blue where right, and amber where wrong. */
static void put_matrix_cell(GString *page, const Score *score, size_t label, size_t verdict) {
    double share = (double)score->frames[label][verdict] / (double)score_label_count(score, label);
    put(page, "<td style='background:rgba(%s,%.2f)'><b>%s</b><small>%s</small></td>",
        label == verdict ? "63,143,207" : "230,159,0", isnan(share) ? 0 : 0.65 * sqrt(share),
        percent(share).text, grouped(score->frames[label][verdict]).text);
}

void put_states(GString *page, const Score *total, const Schema *schema) {
    section_begin(
        page, "Confusion matrix",
        "Each row holds the frames of one true state, split by what the model forecast. Recall is the "
        "share of a state that was found; precision, the share of its forecasts that were right; "
        "specificity, the share of the other states that were not mistaken for it.");
    put(page, "<table class='matrix'><thead><tr><th>Label ↓ Verdict →</th>");
    for (size_t state = 0; state < total->classes; state++)
        put(page, "<th>%s</th>", schema->classes[state]);
    put(page, "<th>Recall</th><th>Precision</th><th>Specificity</th></tr></thead>");
    for (size_t label = 0; label < total->classes; label++) {
        put(page, "<tr><th>%s</th>", schema->classes[label]);
        for (size_t verdict = 0; verdict < total->classes; verdict++)
            put_matrix_cell(page, total, label, verdict);
        put(page, "<td class='plain'>%s</td><td class='plain'>%s</td><td class='plain'>%s</td></tr>",
            percent(score_recall(total, label)).text, percent(score_precision(total, label)).text,
            percent(score_specificity(total, label)).text);
    }
    put(page, "</table>");
    section_end(page);
}

typedef struct {
    const char *name;
    Score score;
} Condition;

static int by_accuracy(const void *left, const void *right) {
    double a = fmin(score_balanced_accuracy(&(*(const Condition *const *)left)->score), 2);
    double b = fmin(score_balanced_accuracy(&(*(const Condition *const *)right)->score), 2);
    return order_of(a, b);
}

static GPtrArray *sum_by_condition(const GPtrArray *welds, const Score *scores) {
    GPtrArray *conditions = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < welds->len; i++) {
        const Weld *weld = welds->pdata[i];
        Condition *condition = g_hash_table_lookup(by_name, weld->condition);
        if (!condition) {
            condition = g_new0(Condition, 1);
            condition->name = weld->condition;
            g_hash_table_insert(by_name, weld->condition, condition);
            g_ptr_array_add(conditions, condition);
        }
        score_add(&condition->score, &scores[i]);
    }
    g_ptr_array_sort(conditions, by_accuracy);
    return conditions;
}

void put_conditions(GString *page, const GPtrArray *welds, const Score *scores) {
    g_autoptr(GPtrArray) conditions = sum_by_condition(welds, scores);
    if (conditions->len < 2)
        return;
    const unsigned shown = MIN(conditions->len, MOST_CONDITIONS);
    section_begin(page, "Conditions", "%u of %u, the weakest first.", shown, conditions->len);
    put(page, "<table><thead><tr><th>Condition</th><th>Welds</th><th>Balanced accuracy</th><th>Always one "
              "state</th><th>Collapses warned</th><th>False alarms</th><th>Healthy seam</th></tr></thead>");
    for (size_t i = 0; i < shown; i++) {
        const Condition *condition = conditions->pdata[i];
        const Score *score = &condition->score;
        g_autofree char *warned = warned_text(score);
        put(page, "<tr><th>%s</th><td>%s</td><td>%s</td><td>%s</td><td>%s</td><td>%s</td><td>%s</td></tr>",
            condition->name, grouped(score->welds).text, percent(score_balanced_accuracy(score)).text,
            percent(score_chance_balanced_accuracy(score)).text, warned, grouped(score->false_alarms).text,
            duration(score->healthy_s).text);
    }
    put(page, "</table>");
    section_end(page);
}
