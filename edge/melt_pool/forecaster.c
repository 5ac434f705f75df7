#include "edge/melt_pool/forecaster.h"

#include "common/base/clock.h"
#include "common/tasks/melt_pool/gauge.h"
#include "common/tasks/melt_pool/model_file.h"
#include "common/tasks/melt_pool/predictor.h"
#include "common/tasks/melt_pool/records.h"

typedef struct {
    Model *model;
    Predictor *predictor;
    Gauge *gauge; /* NULL for a model without a segmenter */
} Loaded;

struct Forecaster {
    ForecasterPlan plan;
    Agent *agent;
    Keeper *keeper;
    Config *config; /* the first model's, whose schema all later ones must have */
    size_t features;
    size_t classes;
    GString *header;
    json_t *fields;
    Outbox *outbox;
    Panel *panel;
    Clips *clips; /* NULL until the first image, and where none are kept */
    Lineup *lineup;
    Hex followed; /* the model whose config the feed has */
    ChunkHead head;
    int64_t frame;
    Reading latest;
};

static void *load(void *context, const Bundle *bundle, GError **error) {
    Forecaster *forecaster = context;
    g_autoptr(Model) model = model_from_bundle(bundle, error);
    if (!model)
        return nullptr;
    if (!forecaster->config)
        forecaster->config = config_copy(model->config);
    const Schema *ours = &forecaster->config->schema;
    const Schema *its = &model->config->schema;
    if (!g_strv_equal((const char *const *)ours->features, (const char *const *)its->features) ||
        !g_strv_equal((const char *const *)ours->classes, (const char *const *)its->classes))
        return FAIL_NULL(
            error, ERROR_INVALID,
            "its features or classes differ from those of the model that this agent started with");
    AlarmRule alarm = model->config->alarm;
    if (!isnan(forecaster->plan.threshold))
        alarm.threshold = forecaster->plan.threshold;
    Loaded *loaded = g_new(Loaded, 1);
    loaded->predictor = predictor_new(model, &alarm);
    loaded->gauge = gauge_new(model->config);
    loaded->model = g_steal_pointer(&model);
    return loaded;
}

static void unload(void *pointer) {
    Loaded *loaded = pointer;
    if (!loaded)
        return;
    gauge_free(loaded->gauge);
    predictor_free(loaded->predictor);
    model_free(loaded->model);
    g_free(loaded);
}

static Predictor *predictor_in(const Seat *seat) {
    return seat->loaded ? ((const Loaded *)seat->loaded)->predictor : nullptr;
}

/* A run is a weld under one lineup, so a forced swap starts a new one. */
static void start_run(Forecaster *forecaster) {
    g_strlcpy(forecaster->head.stream, PREDICTOR_ROLE, NAME_SIZE);
    forecaster->head.bundle = forecaster->lineup->active.hash;
    forecaster->head.shadow = forecaster->lineup->shadow.hash;
    outbox_start_weld(forecaster->outbox, &forecaster->head);
    predictor_start_weld(predictor_in(&forecaster->lineup->active));
    if (forecaster->lineup->shadow.loaded)
        predictor_start_weld(predictor_in(&forecaster->lineup->shadow));
}

static void post(Forecaster *forecaster) {
    forecaster->latest.model = forecaster->lineup->active.hash;
    panel_post(forecaster->panel, &forecaster->latest);
}

static void show(Forecaster *forecaster) {
    post(forecaster);
    outbox_show(forecaster->outbox, &forecaster->latest, sizeof forecaster->latest);
}

static void end_weld(void *context) {
    Forecaster *forecaster = context;
    if (forecaster->clips)
        clips_end_weld(forecaster->clips);
    forecaster->lineup = keeper_lineup(forecaster->keeper, false);
    forecaster->latest = reading_blank(REASON_ARC_OFF);
    forecaster->latest.time_us = clock_wall_us();
    post(forecaster);
}

static void idle(void *context) {
    Forecaster *forecaster = context;
    if (keeper_lineup(forecaster->keeper, false) != forecaster->lineup)
        end_weld(forecaster);
}

static const Config *changed_config(void *context) {
    Forecaster *forecaster = context;
    const Seat *active = &forecaster->lineup->active;
    if (hex_equal(&active->hash, &forecaster->followed))
        return nullptr;
    forecaster->followed = active->hash;
    return ((const Loaded *)active->loaded)->model->config;
}

static void start_weld(void *context, const ChunkHead *head) {
    Forecaster *forecaster = context;
    forecaster->lineup = keeper_lineup(forecaster->keeper, false);
    g_strlcpy(forecaster->latest.weld, head->weld, NAME_SIZE);
    forecaster->head = *head;
    forecaster->frame = 0;
    start_run(forecaster);
}

static Verdict run_seat(Forecaster *forecaster, Seat *seat, const Frame *frame, int64_t start_us) {
    const Loaded *loaded = seat->loaded;
    Verdict verdict = *predictor_push(loaded->predictor, frame);
    if (seat == &forecaster->lineup->active) {
        forecaster->latest.time_us = frame->time_us;
        forecaster->latest.frame = forecaster->frame;
        forecaster->latest.verdict = verdict;
        show(forecaster);
    }
    predictor_prepare(loaded->predictor);
    seat->frames++;
    seat->late_frames += clock_thread_us() - start_us > schema_period_us(&loaded->model->config->schema);
    if (verdict.reason == REASON_MODEL_FAILED && !atomic_exchange(&seat->failed, true))
        keeper_wake(forecaster->keeper);
    return verdict;
}

static Frame frame_of(const Row *row) {
    return (Frame){row->time_us, row->features, row->signals};
}

static bool measure_row(const Seat *seat, Row *row, GError **error) {
    return !row->image ||
           gauge_read(((const Loaded *)seat->loaded)->gauge, row->image, row->features, row->signals, error);
}

/* `row` is as the active model measured it. A shadow with another segmenter measures it again. */
static Verdict run_shadow(Forecaster *forecaster, Seat *seat, Row row) {
    int64_t start_us = clock_thread_us();
    Frame frame = frame_of(&row);
    Origin origin = origin_of_config(((const Loaded *)seat->loaded)->model->config);
    if (!origins_equal(origin, origin_of_frame(&frame)) && !measure_row(seat, &row, nullptr))
        frame.features = memcpy(row.features, row_blank().features, sizeof row.features);
    return run_seat(forecaster, seat, &frame, start_us);
}

static void keep_image(Forecaster *forecaster, const Row *row, bool alarm) {
    const char *folder = agent_folder(forecaster->agent);
    if (!forecaster->clips && folder && forecaster->plan.clips.quota_mb > 0) {
        g_autofree char *path = g_build_filename(folder, "clips", nullptr);
        forecaster->clips = clips_new(path, &forecaster->plan.clips);
    }
    if (forecaster->clips)
        clips_add(forecaster->clips, row->image, row->time_us, alarm, forecaster->head.weld);
}

static bool take_row(void *context, const Row *given, GError **error) {
    Forecaster *forecaster = context;
    Lineup *lineup = keeper_lineup(forecaster->keeper, true);
    if (lineup != forecaster->lineup) {
        forecaster->lineup = lineup;
        start_run(forecaster);
    }
    int64_t start_us = clock_thread_us();
    Row row = *given;
    if (!measure_row(&lineup->active, &row, error))
        return false;
    Frame frame = frame_of(&row);
    Verdict verdict = run_seat(forecaster, &lineup->active, &frame, start_us);
    Verdict shadow = lineup->shadow.loaded ? run_shadow(forecaster, &lineup->shadow, row) : (Verdict){};
    if (row.image)
        keep_image(forecaster, &row, verdict.alarm);
    forecaster->frame++;
    float record[MAX_RECORD_WIDTH];
    size_t width = frame_record_fill(record, forecaster->features, forecaster->classes, &frame, &verdict,
                                     lineup->shadow.loaded ? &shadow : nullptr);
    outbox_record(forecaster->outbox, row.time_us, record, width);
    return true;
}

static void miss_row(void *context, Reason reason) {
    Forecaster *forecaster = context;
    forecaster->latest.time_us = clock_wall_us();
    forecaster->latest.frame = -1;
    verdict_invalidate(&forecaster->latest.verdict, reason);
    show(forecaster);
}

static void format_reading(void *context, [[maybe_unused]] const ChunkHead *head, const void *data,
                           GString *line) {
    const Schema *schema = context;
    const Reading *reading = data;
    g_string_append_printf(line, "%.6f,", seconds_from_us(reading->time_us));
    text_append_cell(line, reading->weld);
    g_string_append_c(line, ',');
    if (reading->frame >= 0)
        g_string_append_printf(line, "%" PRId64, reading->frame);
    verdict_append_state(line, schema, &reading->verdict);
    verdict_append_alarm(line, &reading->verdict);
    g_string_append_printf(line, ",%.12s", reading->model.text);
}

Forecaster *forecaster_start(const ForecasterPlan *plan, GError **error) {
    if (plan->threshold <= 0 || plan->threshold >= 1)
        return FAIL_NULL(error, ERROR_INVALID, "the threshold is a probability, between 0 and 1");
    Forecaster *forecaster = g_new(Forecaster, 1);
    *forecaster = (Forecaster){*plan};
    forecaster->agent = agent_start(&(AgentPlan){PREDICTOR_ROLE, &(Loader){load, unload, forecaster},
                                                 plan->own_model, plan->lossless, plan->embedded},
                                    error);
    if (!forecaster->agent) {
        forecaster_stop(forecaster, nullptr);
        return nullptr;
    }
    forecaster->keeper = agent_keeper(forecaster->agent);
    return forecaster;
}

bool forecaster_stop(Forecaster *forecaster, GError **error) {
    bool shown = !forecaster->outbox || outbox_close(forecaster->outbox, error);
    g_clear_pointer(&forecaster->clips, clips_free);
    g_clear_pointer(&forecaster->agent, agent_stop);
    config_free(forecaster->config);
    if (forecaster->header)
        g_string_free(forecaster->header, TRUE);
    json_decref(forecaster->fields);
    g_free(forecaster);
    return shown;
}

Agent *forecaster_agent(const Forecaster *forecaster) {
    return forecaster->agent;
}

static void beat(void *panel) {
    panel_beat(panel, false);
}

bool forecaster_await_plan(Forecaster *forecaster, Panel *panel, int64_t timeout_us, FeedPlan *plan) {
    if (!keeper_await_lineup(forecaster->keeper, timeout_us, beat, panel))
        return false;
    Schema *schema = &forecaster->config->schema;
    forecaster->features = schema_feature_count(schema);
    forecaster->classes = schema_class_count(schema);
    forecaster->header = g_string_new("time_s,weld,frame");
    verdict_append_state_header(forecaster->header, schema);
    verdict_append_alarm_header(forecaster->header);
    g_string_append(forecaster->header, ",model");
    forecaster->fields = frame_record_fields(schema);
    const char *header = forecaster->plan.embedded ? nullptr : forecaster->header->str;
    forecaster->outbox = outbox_new(&(OutboxStyle){header, format_reading, schema, forecaster->fields},
                                    agent_recorder(forecaster->agent), forecaster->plan.lossless);
    forecaster->panel = panel;
    end_weld(forecaster);
    g_message("running model %.12s on %s kernels", forecaster->latest.model.text, kernels_chosen()->name);
    *plan = (FeedPlan){forecaster->config,
                       {start_weld, take_row, end_weld, miss_row, idle, changed_config, forecaster},
                       forecaster->outbox,
                       panel};
    return true;
}
