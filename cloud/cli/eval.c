#include "cloud/cli/commands.h"
#include "cloud/cli/offline.h"
#include "cloud/cli/saddle.h"
#include "cloud/report/report.h"
#include "common/base/files.h"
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

static bool write_page(const char *path, const Score *scores, const Offline *offline, GError **error) {
    g_autofree char *name = g_filename_display_basename(offline->model_path);
    g_autofree char *page = report_html(&offline->subject, name, offline->welds, scores);
    return file_write_text(path, page, FILE_SHARED, error);
}

static bool eval_melt_pool(const Offline *offline, bool as_json, const char *page_path, GError **error) {
    const Config *config = offline->subject.model->config;
    g_autofree Score *scores = g_new(Score, offline->welds->len);
    Score total = {0};
    ProgressLine progress = {0};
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
    if (as_json)
        print_json(&total, scores, offline);
    else
        print_score(&total, offline);
    return !page_path || write_page(page_path, scores, offline, error);
}

bool eval_melt_pool_command(int argc, char **argv, GError **error) {
    gboolean as_json = FALSE;
    g_autofree char *page_path = NULL;
    const GOptionEntry options[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Report as one line of JSON", NULL},
        {"report", 0, 0, G_OPTION_ARG_FILENAME, &page_path, "Also write a page with timelines and charts",
         "FILE.html"},
        {0},
    };
    Usage usage = {
        "--model MODEL FILE|DIR...",
        "Scores a model on labelled recordings. Only welds that it was not trained on say how it will do.",
        options,
        offline_options,
        1,
        -1};
    char **paths = command_parse(&usage, argc, argv, error);
    if (!paths || !check_report_path(page_path, error))
        return false;
    g_autoptr(Offline) offline = offline_open(paths, NEED_FEATURES | NEED_LABELS, error);
    if (!offline)
        return false;
    if (!offline->saddle)
        return eval_melt_pool(offline, as_json, page_path, error);
    if (page_path)
        return FAIL_USAGE(error, "--report is for melt-pool models, and %s is a saddle model",
                          offline->model_path);
    return print_saddle_accuracy(offline->saddle, offline->welds, as_json, error);
}
