#include "cloud/report/report.h"

#include "cloud/report/excerpt.h"
#include "cloud/report/sections.h"
#include "common/base/clock.h"
#include "common/tasks/melt_pool/saddle.h"

enum { SAMPLE_FRAMES = 10000, SEED = 1 };

static void put_title(GString *page, const Subject *subject, const char *model_name, const Score *total) {
    const Config *config = subject->model->config;
    put(page,
        "<h1>Evaluation of %s</h1><p>%s labelled frames of %s weld%s, each forecast %g ms ahead%s. Only "
        "welds that "
        "the model was not trained on say how it will do on the line.</p>\n",
        model_name, grouped(score_frame_count(total)).text, grouped(total->welds).text,
        total->welds == 1 ? "" : "s", (double)config_horizon_us(config) / US_PER_MS,
        subject->whole_file ? "" : " from the past alone");
    if (subject->whole_file)
        put(page,
            "<p class='warning'><b>Not valid for a live cell.</b> Each weld was scaled by statistics of its "
            "whole length, which are not known until it is over.</p>\n");
}

static void put_footer(GString *page, const Model *model) {
    const Config *config = model->config;
    put(page,
        "<footer><p>The model reads %zu features over %zu frames at %g Hz. Its alarm rises after %g ms at a "
        "risk "
        "of %s or more, and ends after %g ms below. Model %s, weldloop " WELDLOOP_VERSION ".</p></footer>\n",
        config_inputs(config).count, config->window_frames, config->schema.rate_hz, config->alarm.raise_ms,
        percent(config->alarm.threshold).text, config->alarm.release_ms, model->hash.text);
}

/* With estimated X-ray features written in, so that they too can be shuffled. */
static GPtrArray *sample_of(const Config *config, const GPtrArray *welds, Random *random) {
    GPtrArray *sample = excerpt_welds(welds, SAMPLE_FRAMES, random);
    for (size_t i = 0; config->xray_estimator && i < sample->len; i++) {
        g_autoptr(Weld) recorded = sample->pdata[i];
        sample->pdata[i] = saddle_complete_weld(config->xray_estimator, recorded);
    }
    return sample;
}

char *report_html(const Subject *subject, const char *model_name, const GPtrArray *welds,
                  const Score *scores) {
    const Config *config = subject->model->config;
    Score total = {};
    for (size_t i = 0; i < welds->len; i++)
        score_add(&total, &scores[i]);
    Random random = random_seeded(SEED);
    g_autoptr(GPtrArray) sample = sample_of(config, welds, &random);
    Importances importances = importance_measure(subject, sample, &random);

    GString *page = g_string_new(nullptr);
    page_begin(page, model_name);
    put_title(page, subject, model_name, &total);
    put_headline(page, &total);
    put_states(page, &total, &config->schema);
    put_conditions(page, welds, scores);
    put(page, "<div class='pair'>");
    put_lead_times(page, &total);
    put_importance(page, &importances, &config->schema);
    put(page, "</div>");
    put_timelines(page, subject, welds, scores);
    put_maps(page, subject, sample, &random);
    put_footer(page, subject->model);
    page_end(page);
    return g_string_free(page, FALSE);
}
