#include "common/base/clock.h"
#include "common/tasks/melt_pool/config_options.h"
#include "common/tasks/melt_pool/records.h"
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
    Outbox *outbox;
} Labeler;

static void start_weld(void *context, const ChunkHead *given) {
    Labeler *labeler = context;
    ChunkHead head = *given;
    g_strlcpy(head.stream, LABELER_ROLE, NAME_SIZE);
    outbox_start_weld(labeler->outbox, &head);
}

static void end_weld(void *context) {
    trail_restart(((Labeler *)context)->trail);
}

static bool take_row(void *context, const Row *row, GError **error) {
    Labeler *labeler = context;
    double speed_mm_s = row->signals[SIGNAL_SPEED_MM_S];
    int64_t seen_us = row->time_us;
    /* A recording of the pool has its states in pool time. A trailing camera would see each one later. */
    if (row->has_features) {
        speed_mm_s = replay_speed_mm_s;
        seen_us += us_from_seconds(labeler->offset_mm / speed_mm_s);
    } else if (labeler->offset_mm == 0) {
        speed_mm_s = 0;
    } else if (!isfinite(speed_mm_s)) {
        return FAIL(error, ERROR_INVALID, "no travel speed: add a speed_mm_s column, or give --speed-mm-s");
    }
    int64_t pool_us = 0;
    float record[MAX_CLASSES] = {0};
    if (row->label != STATE_NONE)
        record[row->label] = 1;
    if (trail_pool_time(labeler->trail, seen_us, speed_mm_s, &pool_us))
        outbox_record(labeler->outbox, pool_us, record, labeler->classes);
    return true;
}

bool labeler_command(int argc, char **argv, GError **error) {
    Labeler labeler = {.offset_mm = NAN};
    const GOptionEntry options[] = {
        {"offset-mm", 0, 0, G_OPTION_ARG_DOUBLE, &labeler.offset_mm,
         "How far the seam camera trails the torch", "MM"},
        config_options[0],
        {0},
    };
    Usage usage = {
        "--data DIR --offset-mm MM [RECORDING...]",
        "Records seam observations at the time when that piece of seam was the pool. They come from\n"
        "recordings, a socket or standard input.",
        options,
        agent_options,
        0,
        -1,
        input_options,
        port_options,
        LABELER_ROLE};
    char **recordings = command_parse(&usage, argc, argv, error);
    if (!recordings || !input_check_options(recordings, error))
        return false;
    if (!(labeler.offset_mm >= 0 && labeler.offset_mm <= 10000))
        return FAIL_USAGE(error,
                          "say how far the seam camera trails the torch, with --offset-mm from 0 to 10000");
    g_autoptr(Config) config = config_from_options(NULL, error);
    g_autoptr(Agent) agent =
        config ? agent_start(&(AgentPlan){LABELER_ROLE, .lossless = input_can_wait()}, error) : NULL;
    g_autoptr(Ports) ports = agent ? ports_open(agent, LABELER_ROLE, error) : NULL;
    if (!ports)
        return false;

    g_autoptr(Trail) trail = trail_new(labeler.offset_mm);
    g_autoptr(json_t) fields = label_record_fields(&config->schema);
    labeler.classes = schema_class_count(&config->schema);
    labeler.trail = trail;
    labeler.outbox = outbox_new(&(OutboxStyle){.fields = fields}, agent_recorder(agent), input_can_wait());
    FeedHandlers handlers = {start_weld, take_row, end_weld, .context = &labeler, .trails_arc = true};
    FeedPlan plan = {config, handlers, labeler.outbox, ports_panel(ports)};
    bool fed = input_run(recordings, &plan, NEED_LABELS, ports, error);
    return outbox_close(labeler.outbox, fed ? error : NULL) && fed;
}
