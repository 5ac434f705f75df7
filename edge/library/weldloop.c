#include "edge/library/weldloop.h"

#include "common/base/clock.h"
#include "edge/melt_pool/forecaster.h"

#include <signal.h>

static_assert(G_SIZEOF_MEMBER(WeldloopVerdict, probabilities) == G_SIZEOF_MEMBER(Verdict, probabilities));

struct Weldloop {
    Forecaster *forecaster;
    Panel *panel;
    Feed *feed;
    const Schema *schema;
    Controls controls;
    char work_order[NAME_SIZE];
    Hex model;
    WeldloopVerdict verdict;
};

static thread_local char last_error[512];

#define REFUSE(...) (g_snprintf(last_error, sizeof last_error, __VA_ARGS__), false)

const char *weldloop_error(void) {
    return last_error;
}

const char *weldloop_version(void) {
    return WELDLOOP_VERSION;
}

/* Runs `work` on a thread that takes no signals, like those that it starts. A broken connection's SIGPIPE
 * then never reaches the program. */
static void *without_signals(GThreadFunc work, void *argument) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    GThread *thread = g_thread_new("weldloop", work, argument);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return g_thread_join(thread);
}

static void *close_all(void *pointer) {
    Weldloop *weldloop = pointer;
    g_clear_pointer(&weldloop->feed, feed_free);
    forecaster_stop(weldloop->forecaster, nullptr);
    panel_free(weldloop->panel);
    g_free(weldloop);
    return nullptr;
}

typedef struct {
    WeldloopOptions options;
    GError *error;
} Opening;

static void *open_all(void *pointer) {
    Opening *opening = pointer;
    const WeldloopOptions *options = &opening->options;
    AgentOptions agent = AGENT_DEFAULTS;
    agent.folder = options->data;
    agent.quota_mb = options->quota_mb ? options->quota_mb : agent.quota_mb;
    Forecaster *forecaster = forecaster_start(
        &(ForecasterPlan){options->model, false, &agent, options->threshold ? options->threshold : NAN},
        &opening->error);
    if (!forecaster)
        return nullptr;
    Weldloop *weldloop = g_new(Weldloop, 1);
    *weldloop = (Weldloop){forecaster, panel_new(), .controls = controls_blank()};
    FeedPlan plan;
    const double wait_s = options->wait_s > 0 ? MIN(options->wait_s, 1e9) : 30;
    if (!forecaster_await_plan(forecaster, weldloop->panel, us_from_seconds(wait_s), &plan)) {
        g_set_error(&opening->error, WELDLOOP_ERROR, ERROR_UNAVAILABLE,
                    "the server has assigned no model yet; see weldloop release publish --help");
        return close_all(weldloop);
    }
    weldloop->schema = &plan.config->schema;
    weldloop->feed = feed_new(&plan, &(FeedOptions)FEED_DEFAULTS);
    return weldloop;
}

Weldloop *weldloop_open(const WeldloopOptions *options) {
    Opening opening = {};
    if (!options || options->size < sizeof options->size) {
        (void)REFUSE("set the options' size to sizeof(WeldloopOptions)");
        return nullptr;
    }
    memcpy(&opening.options, options, MIN(options->size, sizeof *options));
    Weldloop *weldloop = without_signals(open_all, &opening);
    g_autoptr(GError) error = opening.error;
    if (error)
        (void)REFUSE("%s", error->message);
    return weldloop;
}

void weldloop_close(Weldloop *weldloop) {
    if (weldloop)
        without_signals(close_all, weldloop);
}

static const char *const *names_of(GStrv names, size_t *count) {
    if (count)
        *count = g_strv_length(names);
    return (const char *const *)names;
}

const char *const *weldloop_features(const Weldloop *weldloop, size_t *count) {
    return names_of(weldloop->schema->features, count);
}

const char *const *weldloop_states(const Weldloop *weldloop, size_t *count) {
    return names_of(weldloop->schema->classes, count);
}

bool weldloop_start_weld(Weldloop *weldloop, const char *weld, const char *condition, const char *part,
                         const char *work_order) {
    const char *given[] = {weld, condition, part, work_order};
    char *kept[] = {weldloop->controls.weld, weldloop->controls.condition, weldloop->controls.part,
                    weldloop->work_order};
    feed_end_weld(weldloop->feed);
    bool named = true;
    for (size_t i = 0; i < G_N_ELEMENTS(given); i++) {
        bool usable = !given[i] || text_is_name(given[i]);
        g_strlcpy(kept[i], given[i] && usable ? given[i] : "", NAME_SIZE);
        named &= usable;
    }
    panel_set_controls(weldloop->panel, &weldloop->controls);
    return named || REFUSE("a name is UTF-8 of at most %d bytes, without control characters", NAME_SIZE - 1);
}

void weldloop_end_weld(Weldloop *weldloop) {
    weldloop_start_weld(weldloop, nullptr, nullptr, nullptr, nullptr);
}

bool weldloop_set_signal(Weldloop *weldloop, const char *name, float value) {
    for (size_t i = 0; i < CONTROLLER_SIGNALS; i++)
        if (g_strcmp0(name, signal_names[i]) == 0) {
            weldloop->controls.signals[i] = value;
            return true;
        }
    return REFUSE("there is no signal \"%s\"; weldloop.h lists them", name);
}

static const WeldloopVerdict *latest_verdict(Weldloop *weldloop) {
    Reading reading = panel_view(weldloop->panel).reading;
    const Verdict *verdict = &reading.verdict;
    weldloop->model = reading.model;
    weldloop->verdict = (WeldloopVerdict){.valid = verdict->state != STATE_NONE,
                                          .alarm = verdict->alarm,
                                          .unfamiliar = verdict->unfamiliar,
                                          .state = verdict->state,
                                          .reason = reason_names[verdict->reason],
                                          .trouble = verdict_trouble(verdict),
                                          .position_mm = verdict->position_mm,
                                          .frame = reading.frame,
                                          .model = weldloop->model.text};
    memcpy(weldloop->verdict.probabilities, verdict->probabilities, sizeof verdict->probabilities);
    return &weldloop->verdict;
}

const WeldloopVerdict *weldloop_push(Weldloop *weldloop, int64_t time_us, const float *features,
                                     size_t count) {
    size_t expected = schema_feature_count(weldloop->schema);
    bool timed = time_us != WELDLOOP_NOW;
    if ((count != expected &&
         !REFUSE("%zu features, expected %zu; see weldloop_features()", count, expected)) ||
        (timed && !chunk_time_is_possible(time_us) && !REFUSE("the time must be in microseconds since 1970")))
        return nullptr;
    Row row = {timed, time_us, "", "", "", weldloop->work_order, .has_features = true, .label = STATE_NONE};
    memcpy(row.features, features, count * sizeof *features);
    memcpy(row.signals, weldloop->controls.signals, sizeof row.signals);
    feed_pass_time(weldloop->feed);
    return feed_take_row(weldloop->feed, &row, (RowOrigin){.fresh = true}, nullptr) ? latest_verdict(weldloop)
                                                                                    : nullptr;
}

const WeldloopVerdict *weldloop_verdict(Weldloop *weldloop) {
    feed_pass_time(weldloop->feed);
    return latest_verdict(weldloop);
}
