#include "cloud/learn/join.h"

#include "common/base/clock.h"
#include "common/tasks/melt_pool/records.h"

/* More than network jitter does to a measured offset, and no more than the forecast's horizon. */
static const int64_t most_disagreement_us = 50 * US_PER_MS;
static const int64_t longest_reach_us = 250 * US_PER_MS;
static const int64_t dense_step_us = 25 * US_PER_MS;
static const double most_change_share = 0.3;
enum { LEAST_JUDGED_LABELS = 30, VOTERS_EACH_SIDE = 2 };

static int64_t common_time_us(const Run *run, size_t record) {
    return chunk_time_us(run->records, record) + g_array_index(run->offsets_us, int64_t, record);
}

static int64_t end_us(const Run *run) {
    return common_time_us(run, chunk_count(run->records) - 1);
}

static int64_t mean_step_us(const Run *run) {
    return (end_us(run) - common_time_us(run, 0)) / (int64_t)MAX(chunk_count(run->records) - 1, 1);
}

typedef struct {
    int64_t start_us;
    int64_t end_us;
} Span;

/* From the first label to the last. A camera that runs from arc-on abstains while it sees unwelded plate. */
static bool find_labelled_span(const Run *labels, const int8_t *states, Span *span) {
    size_t first = 0;
    size_t end = chunk_count(labels->records);
    while (first < end && states[first] == STATE_NONE)
        first++;
    while (first < end && states[end - 1] == STATE_NONE)
        end--;
    if (first < end)
        *span = (Span){common_time_us(labels, first), common_time_us(labels, end - 1)};
    return first < end;
}

static bool check_steady_clock(const Run *run, GError **error) {
    for (size_t i = 1; i < run->offsets_us->len; i++) {
        int64_t step_us =
            g_array_index(run->offsets_us, int64_t, i - 1) - g_array_index(run->offsets_us, int64_t, i);
        if (llabs(step_us) > most_disagreement_us)
            return FAIL(error, ERROR_INVALID, "the %s's clock stepped by %.3f s during the weld",
                        run->records->head.stream, seconds_from_us(step_us));
    }
    return true;
}

/* Either agent may have missed an end of the weld. Labels that stick out at one end and fall short at the
 * other can only have been shifted. */
static bool check_span(const Run *frames, const Run *labels, const Span *span, GError **error) {
    int64_t start_us = span->start_us - common_time_us(frames, 0);
    int64_t finish_us = span->end_us - end_us(frames);
    int64_t allowed_us = most_disagreement_us + MIN(mean_step_us(labels), longest_reach_us) / 2;
    if (MIN(start_us, finish_us) > allowed_us || MAX(start_us, finish_us) < -allowed_us)
        return FAIL(error, ERROR_INVALID,
                    "the labels start %.3f s and end %.3f s %s than the frames; check both clocks, the "
                    "camera's offset and the travel speed",
                    fabs(seconds_from_us(start_us)), fabs(seconds_from_us(finish_us)),
                    start_us > 0 ? "later" : "earlier");
    return true;
}

static int8_t *read_states(const Chunk *labels) {
    int8_t *states = g_new(int8_t, chunk_count(labels));
    for (size_t i = 0; i < chunk_count(labels); i++) {
        states[i] = STATE_NONE;
        for (size_t state = 0; state < MIN(labels->width, MAX_CLASSES); state++)
            if (chunk_record(labels, i)[state] > 0.5f)
                states[i] = (int8_t)state;
    }
    return states;
}

static bool check_not_random(const int8_t *states, size_t count, GError **error) {
    size_t pairs = 0;
    size_t changes = 0;
    for (size_t i = 1; i < count; i++)
        if (states[i] != STATE_NONE && states[i - 1] != STATE_NONE) {
            pairs++;
            changes += states[i] != states[i - 1];
        }
    if (pairs >= LEAST_JUDGED_LABELS && (double)changes > most_change_share * (double)pairs)
        return FAIL(error, ERROR_INVALID, "the labels look random: %zu of %zu differ from the one before",
                    changes, pairs);
    return true;
}

/* The state of most labels around this one, which removes stray ones and leaves true changes in place. */
static int vote(const int8_t *states, size_t count, size_t at) {
    size_t votes[MAX_CLASSES] = {};
    for (size_t i = at - MIN(at, VOTERS_EACH_SIDE);
         states[at] != STATE_NONE && i < MIN(at + VOTERS_EACH_SIDE + 1, count); i++)
        if (states[i] != STATE_NONE && ++votes[states[i]] > VOTERS_EACH_SIDE)
            return states[i];
    return states[at];
}

static void spread(const Run *labels, const int8_t *states, const Run *frames, int8_t *joined) {
    const size_t count = chunk_count(labels->records);
    const int64_t reach_us = CLAMP(mean_step_us(labels), dense_step_us, longest_reach_us);
    const bool dense = mean_step_us(labels) <= dense_step_us;
    size_t nearest = 0;
    for (size_t i = 0; i < chunk_count(frames->records); i++) {
        int64_t time_us = common_time_us(frames, i);
        while (nearest + 1 < count &&
               common_time_us(labels, nearest + 1) - time_us <= time_us - common_time_us(labels, nearest))
            nearest++;
        if (joined[i] == STATE_NONE && llabs(common_time_us(labels, nearest) - time_us) <= reach_us)
            joined[i] = (int8_t)(dense ? vote(states, count, nearest) : states[nearest]);
    }
}

json_t *join_labels(const Run *frames, const GPtrArray *label_runs, GError **error) {
    const size_t count = chunk_count(frames->records);
    g_autofree int8_t *joined = memset(g_malloc(count + 1), STATE_NONE, count);
    const Run *first = nullptr;
    const Run *stray = nullptr;
    Span stray_span = {};
    for (size_t i = 0; count > 0 && i < label_runs->len; i++) {
        const Run *labels = label_runs->pdata[i];
        g_autofree int8_t *states = read_states(labels->records);
        Span span;
        if (!find_labelled_span(labels, states, &span) ||
            (first && !json_equal(first->records->fields, labels->records->fields)))
            continue;
        if (!check_steady_clock(frames, error) || !check_steady_clock(labels, error))
            return nullptr;
        if (span.start_us > end_us(frames) || span.end_us < common_time_us(frames, 0)) {
            stray_span = stray ? stray_span : span;
            stray = stray ? stray : labels;
            continue;
        }
        if (!check_span(frames, labels, &span, error) ||
            !check_not_random(states, chunk_count(labels->records), error))
            return nullptr;
        spread(labels, states, frames, joined);
        first = first ? first : labels;
    }
    if (!first && stray && !check_span(frames, stray, &stray_span, error))
        return nullptr;
    char *classes[MAX_CLASSES] = {};
    for (size_t i = 0; first && i < MAX_CLASSES; i++)
        classes[i] = (char *)field_name(first->records->fields, i);
    return spans_from_labels(joined, count, classes);
}
