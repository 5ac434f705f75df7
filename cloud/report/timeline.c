/* Labels, verdicts and alarms along each weld. */
#include "cloud/report/sections.h"

#include "common/base/clock.h"
#include "common/base/order.h"
#include "common/tasks/melt_pool/targets.h"

enum { MOST_WELDS = 12, MOST_COLUMNS = 900 };

/* In the chart's units. */
enum { LEFT = 64, PLOT_WIDTH = 920, WIDTH = 1004, RISK_TOP = 6, RISK_HEIGHT = 32, STRIP_HEIGHT = 12 };
enum { VERDICT_TOP = 42, LABEL_TOP = 56, ALARM_TOP = 72, ALARM_HEIGHT = 6, AXIS_TOP = 82, HEIGHT = 100 };

static const char empty_colour[] = "#e3e7ea";
static const char alarm_colour[] = "#1c2630";
static const char risk_colour[] = "#c5ced6";

/* The worst of a run of frames, so that a long weld hides no brief trouble. */
typedef struct {
    int label;
    int verdict;
    int alarm; /* STATE_NONE while off */
    float risk;
} Column;

typedef struct {
    size_t count;
    Column columns[MOST_COLUMNS];
    double duration_s;
} Track;

static void fill_track(Track *track, const Subject *subject, const Weld *weld) {
    g_autofree Verdict *verdicts = subject_run(subject, weld);
    g_autofree int8_t *labels = trusted_labels(weld);
    const int64_t period_us = schema_period_us(&subject->model->config->schema);
    int64_t first_us = INT64_MAX;
    int64_t last_us = INT64_MIN;
    for (size_t i = 0; i < weld->frame_count; i++) {
        first_us = MIN(first_us, weld->times_us[i]);
        last_us = MAX(last_us, weld->times_us[i]);
    }
    const double span_us = (double)(last_us - first_us + period_us);
    track->duration_s = span_us / US_PER_S;
    track->count = (size_t)CLAMP(round(span_us / (double)period_us), 1, MIN(weld->frame_count, MOST_COLUMNS));
    for (size_t i = 0; i < track->count; i++)
        track->columns[i] = (Column){STATE_NONE, STATE_NONE, STATE_NONE, 0};
    for (size_t i = 0; i < weld->frame_count; i++) {
        double place = ((double)(weld->times_us[i] - first_us) + (double)period_us / 2) / span_us;
        Column *column = &track->columns[MIN((size_t)(place * (double)track->count), track->count - 1)];
        column->label = MAX(column->label, labels[i]);
        column->verdict = MAX(column->verdict, verdicts[i].state);
        column->alarm = verdicts[i].alarm ? 0 : column->alarm;
        column->risk = fmaxf(column->risk, 1 - verdicts[i].probabilities[STATE_STABLE]);
    }
}

static double column_x(const Track *track, size_t column) {
    return LEFT + PLOT_WIDTH * (double)column / (double)track->count;
}

static int member_at(const Track *track, size_t column, size_t offset) {
    return *(const int *)((const char *)&track->columns[column] + offset);
}

/* One path for all the runs of columns in which the member at `offset` has this value. */
static void put_runs(GString *page, const Track *track, size_t offset, int value, int top, int height,
                     const char *colour) {
    put(page, "<path fill='%s' d='", colour);
    for (size_t first = 0, end = 0; first < track->count; first = end + 1) {
        for (end = first; end < track->count && member_at(track, end, offset) == value;)
            end++;
        if (end > first)
            g_string_append_printf(page, "M%.1f %dH%.1fv%dH%.1fz", column_x(track, first), top,
                                   column_x(track, end), height, column_x(track, first));
    }
    put(page, "'/>");
}

static void put_lane_name(GString *page, const char *name, int middle) {
    put(page, "<text class='end' x='%d' y='%d'>%s</text>", LEFT - 8, middle + 4, name);
}

static void put_strip(GString *page, const Track *track, const char *name, size_t offset, int top,
                      size_t classes) {
    put_lane_name(page, name, top + STRIP_HEIGHT / 2);
    put_runs(page, track, offset, STATE_NONE, top, STRIP_HEIGHT, empty_colour);
    for (size_t state = 0; state < classes; state++)
        put_runs(page, track, offset, (int)state, top, STRIP_HEIGHT, state_colour(state, classes).text);
}

static void put_risk(GString *page, const Track *track, double threshold) {
    const int bottom = RISK_TOP + RISK_HEIGHT;
    put_lane_name(page, "risk", RISK_TOP + RISK_HEIGHT / 2);
    put(page, "<path fill='%s' d='M%d %d", risk_colour, LEFT, bottom);
    long drawn = bottom;
    for (size_t i = 0; i < track->count; i++) {
        long y = bottom - lroundf(RISK_HEIGHT * track->columns[i].risk);
        if (y != drawn)
            g_string_append_printf(page, "H%.1fV%ld", column_x(track, i), y);
        drawn = y;
    }
    put(page, "H%dV%dz'/><path class='rule' d='M%d %.1fh%d'/>", LEFT + PLOT_WIDTH, bottom, LEFT,
        bottom - RISK_HEIGHT * threshold, PLOT_WIDTH);
}

static void put_time_axis(GString *page, double duration_s) {
    const double step_s = round_step(duration_s, 12);
    put(page, "<path class='grid' d='M%d %dh%d'/>", LEFT, AXIS_TOP, PLOT_WIDTH);
    for (int tick = 0; tick * step_s <= duration_s; tick++) {
        double x = LEFT + PLOT_WIDTH * tick * step_s / duration_s;
        put(page, "<path class='grid' d='M%.1f %dV%d'/><text class='middle' x='%.1f' y='%d'>%g s</text>", x,
            RISK_TOP, AXIS_TOP + 3, x, HEIGHT - 3, tick * step_s);
    }
}

static uint64_t missed_collapses(const Score *score) {
    return score->collapses - score_warned_collapses(score);
}

static void put_faults(GString *page, uint64_t count, const char *noun) {
    if (count > 0)
        put(page, " <span class='bad'>%s %s%s</span>", grouped(count).text, noun, count == 1 ? "" : "s");
}

static void put_weld(GString *page, const Subject *subject, const Weld *weld, const Score *score) {
    put(page, "<div class='weld'><h3>%s <span>%s</span> <span>%s of frames right</span>", weld->name,
        weld->condition, percent(score_accuracy(score)).text);
    put_faults(page, missed_collapses(score), "missed collapse");
    put_faults(page, score->false_alarms, "false alarm");
    put(page, "</h3>");
    g_autofree Track *track = g_new0(Track, 1);
    fill_track(track, subject, weld);
    chart_begin(page, WIDTH, HEIGHT, weld->name);
    put_time_axis(page, track->duration_s);
    put_risk(page, track, subject->model->config->alarm.threshold);
    put_strip(page, track, "verdict", offsetof(Column, verdict), VERDICT_TOP, score->classes);
    put_strip(page, track, "label", offsetof(Column, label), LABEL_TOP, score->classes);
    put_lane_name(page, "alarm", ALARM_TOP + ALARM_HEIGHT / 2);
    put_runs(page, track, offsetof(Column, alarm), 0, ALARM_TOP, ALARM_HEIGHT, alarm_colour);
    put(page, "</svg></div>\n");
}

static int most_wrong_first(const void *left, const void *right) {
    const Score *a = *(const Score *const *)left;
    const Score *b = *(const Score *const *)right;
    if (missed_collapses(a) != missed_collapses(b))
        return missed_collapses(a) > missed_collapses(b) ? -1 : 1;
    if (a->false_alarms != b->false_alarms)
        return a->false_alarms > b->false_alarms ? -1 : 1;
    return order_of(fmin(score_accuracy(a), 2), fmin(score_accuracy(b), 2));
}

void put_timelines(GString *page, const Subject *subject, const GPtrArray *welds, const Score *scores) {
    const Config *config = subject->model->config;
    const unsigned shown = MIN(welds->len, MOST_WELDS);
    g_autoptr(GPtrArray) ranked = g_ptr_array_new();
    for (size_t i = 0; i < welds->len; i++)
        g_ptr_array_add(ranked, (Score *)&scores[i]);
    g_ptr_array_sort(ranked, most_wrong_first);

    section_begin(
        page, "Timeline",
        "%u of %s welds, the worst first. A verdict is drawn when it was given, so a perfect one changes "
        "%g ms before the label. Risk is the probability of any state but %s; the dashed line is the "
        "alarm's threshold.",
        shown, grouped(welds->len).text, (double)config_horizon_us(config) / US_PER_MS,
        config->schema.classes[STATE_STABLE]);
    put(page, "<div class='legend'>");
    for (size_t state = 0; state < scores->classes; state++)
        put_key(page, "", state_colour(state, scores->classes).text, config->schema.classes[state]);
    put_key(page, "", empty_colour, "none");
    put_key(page, "bar", alarm_colour, "alarm on");
    put(page, "</div>");
    for (size_t i = 0; i < shown; i++) {
        const Score *score = ranked->pdata[i];
        put_weld(page, subject, welds->pdata[score - scores], score);
    }
    section_end(page);
}
