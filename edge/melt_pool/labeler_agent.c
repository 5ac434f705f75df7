#include "common/base/clock.h"
#include "common/tasks/melt_pool/config_options.h"
#include "common/tasks/melt_pool/records.h"
#include "common/tasks/vision/seam.h"
#include "common/tasks/vision/segmenter_file.h"
#include "edge/agent.h"
#include "edge/commands.h"
#include "edge/melt_pool/input.h"
#include "edge/melt_pool/ports.h"
#include "edge/melt_pool/trail.h"

/* For replaying a recording of the pool that gives no travel speed; any value gives the same labels. */
static const double replay_speed_mm_s = 3;

typedef struct {
    double offset_mm;
    size_t classes;
    Trail *trail;
    Eye *eye; /* these two are NULL without a segmenter */
    SeamJudge *judge;
    Outbox *outbox;
} Labeler;

static void labeler_clear(Labeler *labeler) {
    g_clear_pointer(&labeler->trail, trail_free);
    g_clear_pointer(&labeler->judge, seam_judge_free);
    eye_free(labeler->eye);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Labeler, labeler_clear)

static void record_label(const Labeler *labeler, int64_t pool_us, int state) {
    float record[MAX_CLASSES] = {};
    if (state != STATE_NONE)
        record[state] = 1;
    outbox_record(labeler->outbox, pool_us, record, labeler->classes);
}

static void record_judged(const Labeler *labeler) {
    for (SeamLabel label; seam_judge_take(labeler->judge, &label);)
        record_label(labeler, label.pool_us, label.state);
}

static void start_weld(void *context, const ChunkHead *given) {
    Labeler *labeler = context;
    ChunkHead head = *given;
    g_strlcpy(head.stream, LABELER_ROLE, NAME_SIZE);
    outbox_start_weld(labeler->outbox, &head);
}

static void end_weld(void *context) {
    Labeler *labeler = context;
    trail_restart(labeler->trail);
    if (labeler->judge) {
        seam_judge_end_weld(labeler->judge);
        record_judged(labeler);
    }
}

static bool take_image(Labeler *labeler, const Row *row, GError **error) {
    if (!labeler->eye)
        return FAIL(error, ERROR_INVALID, "to label from images, give --segmenter");
    const Segmentation *seen = eye_look(labeler->eye, row->image, error);
    if (!seen || !seam_judge_see(labeler->judge, row->time_us, row->signals[SIGNAL_SPEED_MM_S], seen, error))
        return false;
    record_judged(labeler);
    return true;
}

static bool take_row(void *context, const Row *row, GError **error) {
    Labeler *labeler = context;
    if (row->image)
        return take_image(labeler, row, error);
    double speed_mm_s = row->signals[SIGNAL_SPEED_MM_S];
    int64_t seen_us = row->time_us;
    /* A recording of the pool has its states in pool time. A trailing camera would see each one later. */
    if (row->has_features) {
        speed_mm_s = replay_speed_mm_s;
        seen_us += us_from_seconds(labeler->offset_mm / speed_mm_s);
    } else if (labeler->offset_mm == 0) {
        speed_mm_s = 0;
    } else if (!isfinite(speed_mm_s)) {
        return FAIL(error, ERROR_INVALID, NO_SPEED_MESSAGE);
    }
    int64_t pool_us = 0;
    if (trail_pool_time(labeler->trail, seen_us, speed_mm_s, &pool_us))
        record_label(labeler, pool_us, row->label);
    return true;
}

static bool open_segmenter(Labeler *labeler, const char *path, const Schema *schema, GError **error) {
    g_autoptr(Segmenter) segmenter = segmenter_read_file(path, error);
    if (!segmenter)
        return false;
    bool renamed = g_strv_length(schema->seam_classes) == schema_class_count(schema);
    SeamPlan plan = {renamed ? schema->seam_classes : schema->classes, labeler->offset_mm,
                     schema_period_us(schema)};
    labeler->eye = eye_new(segmenter);
    labeler->judge = seam_judge_new(segmenter->design, &plan, error);
    return labeler->judge || FAIL_WITHIN(error, "%s: ", path);
}

bool labeler_command(int argc, char **argv, GError **error) {
    g_auto(Labeler) labeler = {.offset_mm = NAN};
    g_autofree char *segmenter = nullptr;
    const GOptionEntry options[] = {
        {"offset-mm", 0, 0, G_OPTION_ARG_DOUBLE, &labeler.offset_mm,
         "How far the seam camera trails the torch", "MM"},
        {"segmenter", 0, 0, G_OPTION_ARG_FILENAME, &segmenter, "Judges the seam, where input is frames",
         "MODEL"},
        settings_options[0],
        {},
    };
    Usage usage = {
        "--data DIR --offset-mm MM [RECORDING...]",
        "Records seam observations at the time when that piece of seam was the pool. They come from\n"
        "recordings, a socket or standard input.",
        options,
        agent_options,
        0,
        -1,
        {input_options, port_options},
        LABELER_ROLE};
    char **recordings = command_parse(&usage, argc, argv, error);
    if (!recordings || !input_check_options(recordings, error))
        return false;
    if (!(labeler.offset_mm >= 0 && labeler.offset_mm <= 10000))
        return FAIL_USAGE(error,
                          "say how far the seam camera trails the torch, with --offset-mm from 0 to 10000");
    g_autoptr(Config) config = config_from_options(nullptr, error);
    if (!config || (segmenter && !(input_assume_no_rate(error) &&
                                   open_segmenter(&labeler, segmenter, &config->schema, error))))
        return false;
    g_autoptr(Agent) agent = agent_start(&(AgentPlan){LABELER_ROLE, .lossless = input_can_wait()}, error);
    g_autoptr(Ports) ports = agent ? ports_open(agent, LABELER_ROLE, error) : nullptr;
    if (!ports)
        return false;

    g_autoptr(json_t) fields = label_record_fields(&config->schema);
    labeler.classes = schema_class_count(&config->schema);
    labeler.trail = trail_new(labeler.offset_mm);
    labeler.outbox = outbox_new(&(OutboxStyle){.fields = fields}, agent_recorder(agent), input_can_wait());
    FeedHandlers handlers = {start_weld, take_row, end_weld, .context = &labeler, .trails_arc = true};
    FeedPlan plan = {config, handlers, labeler.outbox, ports_panel(ports)};
    bool fed = input_run(recordings, &plan, NEED_LABELS, ports, error);
    return outbox_close(labeler.outbox, fed ? error : nullptr) && fed;
}
