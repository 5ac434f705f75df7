#include "common/base/clock.h"
#include "common/base/stop.h"
#include "common/tasks/melt_pool/model_file.h"
#include "common/tasks/melt_pool/predictor.h"
#include "common/tasks/melt_pool/records.h"
#include "edge/agent.h"
#include "edge/commands.h"
#include "edge/melt_pool/feed.h"

#include <time.h>

typedef struct {
    Model *model;
    Predictor *predictor;
} Loaded;

typedef struct {
    double threshold; /* NaN leaves each model its own */
    Config *config;   /* the first model's, whose schema all later ones must have */
    size_t features;
    size_t classes;
    Keeper *keeper;
    Outbox *outbox;
    Lineup *lineup;
    ChunkHead head;
    int64_t frame;
    Verdict last;
} PredictorAgent;

typedef struct {
    int64_t time_us;
    int64_t frame; /* within the weld; -1 if no frame stands behind the verdict */
    Verdict verdict;
} Result;

static void *load(void *context, const Bundle *bundle, GError **error) {
    PredictorAgent *agent = context;
    g_autoptr(Model) model = model_from_bundle(bundle, error);
    if (!model)
        return NULL;
    if (!agent->config)
        agent->config = config_copy(model->config);
    const Schema *ours = &agent->config->schema;
    const Schema *its = &model->config->schema;
    if (!g_strv_equal((const char *const *)ours->features, (const char *const *)its->features) ||
        !g_strv_equal((const char *const *)ours->classes, (const char *const *)its->classes))
        return FAIL_NULL(
            error, ERROR_INVALID,
            "its features or classes differ from those of the model that this agent started with");
    AlarmRule alarm = model->config->alarm;
    if (!isnan(agent->threshold))
        alarm.threshold = agent->threshold;
    Loaded *loaded = g_new(Loaded, 1);
    loaded->predictor = predictor_new(model, &alarm);
    loaded->model = g_steal_pointer(&model);
    return loaded;
}

static void unload(void *pointer) {
    Loaded *loaded = pointer;
    if (!loaded)
        return;
    predictor_free(loaded->predictor);
    model_free(loaded->model);
    g_free(loaded);
}

static Predictor *predictor_in(const Seat *seat) {
    return seat->loaded ? ((const Loaded *)seat->loaded)->predictor : NULL;
}

/* A run is a weld under one lineup, so a forced swap starts a new one. */
static void start_run(PredictorAgent *agent) {
    g_strlcpy(agent->head.stream, PREDICTOR_ROLE, NAME_SIZE);
    agent->head.bundle = agent->lineup->active.hash;
    agent->head.shadow = agent->lineup->shadow.hash;
    outbox_start_weld(agent->outbox, &agent->head);
    predictor_start_weld(predictor_in(&agent->lineup->active));
    if (agent->lineup->shadow.loaded)
        predictor_start_weld(predictor_in(&agent->lineup->shadow));
}

static void between_welds(void *context) {
    PredictorAgent *agent = context;
    agent->lineup = keeper_lineup(agent->keeper, false);
    agent->last = (Verdict){.position_mm = NAN};
}

static void start_weld(void *context, const ChunkHead *head) {
    PredictorAgent *agent = context;
    between_welds(agent);
    agent->head = *head;
    agent->frame = 0;
    start_run(agent);
}

/* Processor time, so that a busy machine is not blamed on the model. */
static int64_t thread_time_us(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * US_PER_S + time.tv_nsec / 1000;
}

static Verdict run_seat(PredictorAgent *agent, Seat *seat, const Frame *frame) {
    const Loaded *loaded = seat->loaded;
    int64_t start_us = thread_time_us();
    Result result = {frame->time_us, agent->frame, *predictor_push(loaded->predictor, frame)};
    if (seat == &agent->lineup->active)
        outbox_show(agent->outbox, &result, sizeof result);
    predictor_prepare(loaded->predictor);
    seat->frames++;
    seat->late_frames += thread_time_us() - start_us > schema_period_us(&loaded->model->config->schema);
    if (result.verdict.reason == REASON_MODEL_FAILED && !atomic_exchange(&seat->failed, true))
        keeper_wake(agent->keeper);
    return result.verdict;
}

static bool take_row(void *context, const Row *row, G_GNUC_UNUSED GError **error) {
    PredictorAgent *agent = context;
    Lineup *lineup = keeper_lineup(agent->keeper, true);
    if (lineup != agent->lineup) {
        agent->lineup = lineup;
        start_run(agent);
    }
    Frame frame = {row->time_us, row->features, row->signals};
    agent->last = run_seat(agent, &lineup->active, &frame);
    Verdict shadow = lineup->shadow.loaded ? run_seat(agent, &lineup->shadow, &frame) : (Verdict){0};
    agent->frame++;
    float record[MAX_RECORD_WIDTH];
    size_t width = frame_record_fill(record, agent->features, agent->classes, &frame, &agent->last,
                                     lineup->shadow.loaded ? &shadow : NULL);
    outbox_record(agent->outbox, row->time_us, record, width);
    return true;
}

static void miss_row(void *context, Reason reason) {
    PredictorAgent *agent = context;
    Result result = {clock_wall_us(), -1, agent->last};
    verdict_invalidate(&result.verdict, reason);
    outbox_show(agent->outbox, &result, sizeof result);
}

static void format_result(void *context, const ChunkHead *head, const void *data, GString *line) {
    const Schema *schema = context;
    const Result *result = data;
    g_string_append_printf(line, "%.6f,", seconds_from_us(result->time_us));
    text_append_cell(line, head->weld);
    g_string_append_c(line, ',');
    if (result->frame >= 0)
        g_string_append_printf(line, "%" PRId64, result->frame);
    verdict_append_state(line, schema, &result->verdict);
    verdict_append_alarm(line, &result->verdict);
    g_string_append_printf(line, ",%.12s", head->bundle.text);
}

static bool wait_for_model(PredictorAgent *agent) {
    for (int waits = 0; !(agent->lineup = keeper_lineup(agent->keeper, false)); waits++) {
        if (waits == 200)
            g_message("waiting for the server to assign a model; see weldloop release publish --help");
        if (stop_wait(5 * US_PER_MS))
            return false;
    }
    g_message("running model %.12s on %s kernels", agent->lineup->active.hash.text, kernels_chosen()->name);
    return true;
}

static bool serve(PredictorAgent *agent, Recorder *recorder, char **recordings, GError **error) {
    Schema *schema = &agent->config->schema;
    agent->features = schema_feature_count(schema);
    agent->classes = schema_class_count(schema);
    g_autoptr(GString) header = g_string_new("time_s,weld,frame");
    verdict_append_state_header(header, schema);
    verdict_append_alarm_header(header);
    g_string_append(header, ",model");
    g_autoptr(json_t) fields = frame_record_fields(schema);
    agent->outbox =
        outbox_new(&(OutboxStyle){header->str, format_result, schema, fields}, recorder, feed_can_wait());
    FeedHandlers handlers = {start_weld, take_row, between_welds, miss_row, between_welds, agent};
    bool fed = feed_run(recordings, agent->config, NEED_FEATURES, agent->outbox, &handlers, error);
    return outbox_close(agent->outbox, fed ? error : NULL) && fed;
}

bool predictor_command(int argc, char **argv, GError **error) {
    g_autofree char *model = NULL;
    PredictorAgent predictor = {.threshold = NAN, .last.position_mm = NAN};
    const GOptionEntry options[] = {
        {"model", 'm', 0, G_OPTION_ARG_FILENAME, &model, "A model file, to run until the server assigns one",
         "MODEL"},
        {"threshold", 0, 0, G_OPTION_ARG_DOUBLE, &predictor.threshold,
         "This cell's alarm threshold, in place of the model's", "P"},
        {0},
    };
    Usage usage = {
        "[RECORDING...]",
        "Writes a verdict for each frame, as CSV. Frames come from recordings, a socket or standard input.",
        options,
        agent_options,
        0,
        -1,
        feed_options};
    char **recordings = command_parse(&usage, argc, argv, error);
    if (!recordings || !feed_check_options(recordings, error))
        return false;
    if (predictor.threshold <= 0 || predictor.threshold >= 1)
        return FAIL_USAGE(error, "--threshold is a probability, between 0 and 1");

    Agent *agent = agent_start(
        &(AgentPlan){PREDICTOR_ROLE, &(Loader){load, unload, &predictor}, model, feed_can_wait()}, error);
    bool served = agent != NULL;
    if (agent) {
        predictor.keeper = agent_keeper(agent);
        served = !wait_for_model(&predictor) || serve(&predictor, agent_recorder(agent), recordings, error);
        agent_stop(agent);
    }
    config_free(predictor.config);
    return served;
}
