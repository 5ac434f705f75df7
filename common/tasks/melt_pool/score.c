#include "common/tasks/melt_pool/score.h"

#include "common/base/clock.h"
#include "common/tasks/melt_pool/targets.h"

/* An alarm is borne out by trouble in the seam up to this long before it starts or after it ends, but
 * not by trouble long after its start: an alarm that is always on would otherwise never be false. */
static const int64_t alarm_margin_us = 300 * US_PER_MS;
static const int64_t longest_wait_us = US_PER_S;

static void count_frames(Score *score, const Config *config, const Weld *weld, const Verdict *verdicts) {
    g_autofree int8_t *targets = forecast_targets(weld, config);
    for (size_t i = 0; i < weld->frame_count; i++) {
        if (targets[i] == STATE_NONE || verdicts[i].state == STATE_NONE)
            continue;
        score->frames[targets[i]][verdicts[i].state]++;
        score->unfamiliar_frames += verdicts[i].unfamiliar;
        if (targets[i] == STATE_STABLE && i > 0)
            score->healthy_s += CLAMP(seconds_from_us(weld->times_us[i] - weld->times_us[i - 1]), 0,
                                      2 / config->schema.rate_hz);
    }
}

/* A collapse is the first collapsed label since the seam was last stable. */
static void count_collapses(Score *score, const Weld *weld, const int8_t *labels, const Verdict *verdicts) {
    const int collapsed = (int)score->classes - 1;
    bool ready = true;
    int64_t watching_us = INT64_MAX;
    int64_t alarm_us = 0;
    for (size_t i = 0; i < weld->frame_count; i++) {
        int64_t now_us = weld->times_us[i];
        if (verdicts[i].state != STATE_NONE)
            watching_us = MIN(watching_us, now_us);
        if (verdicts[i].alarm && (i == 0 || !verdicts[i - 1].alarm))
            alarm_us = now_us;
        if (labels[i] == collapsed && ready && watching_us <= now_us - WARNING_MS * US_PER_MS) {
            score->collapses++;
            if (verdicts[i].alarm)
                score->leads[CLAMP((now_us - alarm_us) / (LEAD_BIN_MS * US_PER_MS), 0, LEAD_BINS - 1)]++;
        }
        ready = labels[i] == STATE_STABLE || (ready && labels[i] != collapsed);
    }
}

/* Whether the seam is known to be stable all around the alarm at frames [first, end). */
static bool alarm_is_false(const Weld *weld, const int8_t *labels, size_t first, size_t end) {
    int64_t from_us = weld->times_us[first] - alarm_margin_us;
    int64_t to_us = MIN(weld->times_us[end - 1] + alarm_margin_us, weld->times_us[first] + longest_wait_us);
    bool seen_stable = false;
    while (first > 0 && weld->times_us[first - 1] >= from_us)
        first--;
    for (size_t i = first; i < weld->frame_count && weld->times_us[i] <= to_us; i++) {
        if (labels[i] > STATE_STABLE || weld_frame(weld, i).signals[SIGNAL_INTERVENED] > 0)
            return false;
        seen_stable |= labels[i] == STATE_STABLE;
    }
    return seen_stable;
}

static void count_false_alarms(Score *score, const Weld *weld, const int8_t *labels,
                               const Verdict *verdicts) {
    for (size_t first = 0, end = 0; first < weld->frame_count; first = end + 1) {
        for (end = first; end < weld->frame_count && verdicts[end].alarm;)
            end++;
        score->false_alarms += end > first && alarm_is_false(weld, labels, first, end);
    }
}

void score_add_weld(Score *score, const Config *config, const Weld *weld, const Verdict *verdicts) {
    g_autofree int8_t *labels = trusted_labels(weld);
    score->classes = schema_class_count(&config->schema);
    score->welds++;
    count_frames(score, config, weld, verdicts);
    count_collapses(score, weld, labels, verdicts);
    count_false_alarms(score, weld, labels, verdicts);
}

void score_add(Score *score, const Score *more) {
    score->classes = MAX(score->classes, more->classes);
    score->welds += more->welds;
    for (size_t label = 0; label < more->classes; label++)
        for (size_t verdict = 0; verdict < more->classes; verdict++)
            score->frames[label][verdict] += more->frames[label][verdict];
    score->unfamiliar_frames += more->unfamiliar_frames;
    score->collapses += more->collapses;
    for (size_t bin = 0; bin < LEAD_BINS; bin++)
        score->leads[bin] += more->leads[bin];
    score->false_alarms += more->false_alarms;
    score->healthy_s += more->healthy_s;
}

Score score_model(const Model *model, const GPtrArray *welds) {
    Score score = {};
    g_autoptr(Predictor) predictor = predictor_new(model, &model->config->alarm);
    for (size_t i = 0; i < welds->len; i++) {
        g_autofree Verdict *verdicts = predictor_run(predictor, welds->pdata[i]);
        score_add_weld(&score, model->config, welds->pdata[i], verdicts);
    }
    return score;
}

static double share(uint64_t part, uint64_t whole) {
    return whole ? (double)part / (double)whole : NAN;
}

uint64_t score_label_count(const Score *score, size_t state) {
    uint64_t count = 0;
    for (size_t verdict = 0; verdict < score->classes; verdict++)
        count += score->frames[state][verdict];
    return count;
}

static uint64_t verdict_count(const Score *score, size_t state) {
    uint64_t count = 0;
    for (size_t label = 0; label < score->classes; label++)
        count += score->frames[label][state];
    return count;
}

uint64_t score_frame_count(const Score *score) {
    uint64_t count = 0;
    for (size_t state = 0; state < score->classes; state++)
        count += score_label_count(score, state);
    return count;
}

double score_accuracy(const Score *score) {
    uint64_t right = 0;
    for (size_t state = 0; state < score->classes; state++)
        right += score->frames[state][state];
    return share(right, score_frame_count(score));
}

double score_recall(const Score *score, size_t state) {
    return share(score->frames[state][state], score_label_count(score, state));
}

double score_precision(const Score *score, size_t state) {
    return share(score->frames[state][state], verdict_count(score, state));
}

double score_specificity(const Score *score, size_t state) {
    uint64_t others = score_frame_count(score) - score_label_count(score, state);
    return 1 - share(verdict_count(score, state) - score->frames[state][state], others);
}

double score_balanced_accuracy(const Score *score) {
    double sum = 0;
    double present = 0;
    for (size_t state = 0; state < score->classes; state++)
        if (score_label_count(score, state) > 0) {
            sum += score_recall(score, state);
            present++;
        }
    return present > 0 ? sum / present : NAN;
}

double score_chance_balanced_accuracy(const Score *score) {
    uint64_t present = 0;
    for (size_t state = 0; state < score->classes; state++)
        present += score_label_count(score, state) > 0;
    return share(1, present);
}

double score_majority_accuracy(const Score *score) {
    uint64_t most = 0;
    for (size_t state = 0; state < score->classes; state++)
        most = MAX(most, score_label_count(score, state));
    return share(most, score_frame_count(score));
}

double score_collapse_recall(const Score *score) {
    size_t collapsed = MAX(score->classes, 1) - 1;
    return 1 - share(score->frames[collapsed][STATE_STABLE], score_label_count(score, collapsed));
}

double score_false_alarm_rate(const Score *score) {
    return 1 - score_recall(score, STATE_STABLE);
}

static uint64_t leads_from(const Score *score, size_t first_bin) {
    uint64_t count = 0;
    for (size_t bin = first_bin; bin < LEAD_BINS; bin++)
        count += score->leads[bin];
    return count;
}

uint64_t score_warned_collapses(const Score *score) {
    return leads_from(score, WARNING_MS / LEAD_BIN_MS);
}

double score_median_lead_ms(const Score *score) {
    uint64_t alarmed = leads_from(score, 0);
    uint64_t passed = 0;
    for (size_t bin = 0; alarmed > 0 && bin < LEAD_BINS; bin++) {
        passed += score->leads[bin];
        if (2 * passed >= alarmed)
            return (double)(bin * LEAD_BIN_MS);
    }
    return NAN;
}

double score_false_alarms_per_hour(const Score *score) {
    return score->healthy_s > 0 ? (double)score->false_alarms * 3600 / score->healthy_s : NAN;
}
