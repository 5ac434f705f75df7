#include "cloud/cli/commands.h"
#include "cloud/cli/model_use.h"
#include "cloud/cli/offline.h"
#include "cloud/cli/saddle.h"
#include "cloud/report/report.h"
#include "common/base/log.h"

#include <math.h>

static void print_percent(int width, double fraction) {
    if (isnan(fraction))
        printf("%*s", width, "-");
    else
        printf("%*.1f%%", width - 1, 100 * fraction);
}

static void print_states(const Score *score, const Schema *schema) {
    printf("\n%-16s", "label \\ verdict");
    for (size_t state = 0; state < score->classes; state++)
        printf(" %14s", schema->classes[state]);
    printf("%9s%11s%13s\n", "recall", "precision", "specificity");
    for (size_t label = 0; label < score->classes; label++) {
        printf("%-16s", schema->classes[label]);
        for (size_t state = 0; state < score->classes; state++)
            printf(" %14" PRIu64, score->frames[label][state]);
        print_percent(9, score_recall(score, label));
        print_percent(11, score_precision(score, label));
        print_percent(13, score_specificity(score, label));
        putchar('\n');
    }
}

static void print_score(const Score *score, const Offline *offline) {
    printf("%" PRIu64 " frames of %" PRIu64 " weld%s, %s.\n\n", score_frame_count(score), score->welds,
           score->welds == 1 ? "" : "s",
           offline->subject.whole_file ? "each scaled by its whole length: not valid for a live cell"
                                       : "from the past alone");
    printf("accuracy           %.1f%% (always the commonest state: %.1f%%)\n", 100 * score_accuracy(score),
           100 * score_majority_accuracy(score));
    printf("balanced accuracy  %.1f%%\n", 100 * score_balanced_accuracy(score));
    printf("collapses          %" PRIu64 ", of which %" PRIu64 " warned at least %d ms ahead",
           score->collapses, score_warned_collapses(score), WARNING_MS);
    if (!isnan(score_median_lead_ms(score)))
        printf("; median lead %.0f ms", score_median_lead_ms(score));
    printf("\nfalse alarms       %" PRIu64 " in %.1f s of healthy seam", score->false_alarms,
           score->healthy_s);
    if (score->healthy_s > 0)
        printf(" (%.1f an hour)", score_false_alarms_per_hour(score));
    printf("\nunfamiliar input   %.1f%% of frames\n",
           100 * (double)score->unfamiliar_frames / (double)score_frame_count(score));
    print_states(score, &offline->subject.model->config->schema);
}

static void print_json(const Score *total, const Score *scores, const Offline *offline) {
    json_t *by_weld = json_array();
    for (size_t i = 0; i < offline->welds->len; i++) {
        const Weld *weld = offline->welds->pdata[i];
        json_t *json = json_pack("{ss ss}", "weld", weld->name, "condition", weld->condition);
        json_object_update_new(json, score_to_json(&scores[i]));
        json_array_append_new(by_weld, json);
    }
    g_autoptr(json_t) report = score_to_json(total);
    json_object_set_new(report, "live_valid", json_boolean(!offline->subject.whole_file));
    json_object_set_new(report, "by_weld", by_weld);
    json_print(report);
}

static bool eval_melt_pool(const Offline *offline, const ModelUse *use, GError **error) {
    const Config *config = offline->subject.model->config;
    g_autofree Score *scores = g_new(Score, offline->welds->len);
    Score total = {};
    ProgressLine progress = {};
    for (size_t i = 0; i < offline->welds->len; i++) {
        progress_show(&progress, "scoring", (double)i / offline->welds->len);
        scores[i] = subject_score(&offline->subject, offline->welds->pdata[i]);
        score_add(&total, &scores[i]);
    }
    progress_end(&progress);
    if (score_frame_count(&total) == 0)
        return FAIL(error, ERROR_INVALID,
                    "nothing to score: a weld needs at least %zu labelled frames in a row",
                    config->window_frames + config->horizon_frames);
    if (use->as_json)
        print_json(&total, scores, offline);
    else
        print_score(&total, offline);
    g_autofree char *name = model_use_name(use);
    return !use->page_path ||
           model_use_write_page(use, report_html(&offline->subject, name, offline->welds, scores), error);
}

bool eval_melt_pool_command(int argc, char **argv, GError **error) {
    Usage usage = {
        "--model MODEL FILE|DIR...",
        "Scores a model on labelled recordings. Only welds that it was not trained on say how it will do.",
        offline_options, .least_operands = 1, .most_operands = -1};
    ModelUse use;
    char **paths = eval_parse(&usage, argc, argv, &use, error);
    g_autoptr(Offline) offline =
        paths ? offline_open(use.model_path, paths, NEED_FEATURES | NEED_LABELS, error) : nullptr;
    if (!offline)
        return false;
    if (!offline->saddle)
        return eval_melt_pool(offline, &use, error);
    if (use.page_path)
        return FAIL_USAGE(error, "--report is for melt-pool models, and %s is a saddle model",
                          use.model_path);
    return print_saddle_accuracy(offline->saddle, offline->welds, use.as_json, error);
}
