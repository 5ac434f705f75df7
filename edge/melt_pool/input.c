#include "edge/melt_pool/input.h"

#include "common/base/command.h"
#include "common/tasks/melt_pool/recording.h"
#include "edge/source.h"

#include <unistd.h>

static char *socket_path;
static FeedOptions given = FEED_DEFAULTS;

const GOptionEntry input_options[] = {
    {"socket", 0, 0, G_OPTION_ARG_FILENAME, &socket_path, "Take input on this local socket, and answer there",
     "PATH"},
    {"paced", 0, 0, G_OPTION_ARG_NONE, &given.paced, "Play recordings in real time, not at full speed", NULL},
    {"shared-clock", 0, 0, G_OPTION_ARG_NONE, &given.shared_clock,
     "Live times come from one clock for the whole cell, not from this device's", NULL},
    {"condition", 0, 0, G_OPTION_ARG_STRING, &given.condition,
     "The working condition, where input names none", "NAME"},
    {"speed-mm-s", 0, 0, G_OPTION_ARG_DOUBLE, &given.speed_mm_s, "The travel speed, where input gives none",
     "SPEED"},
    {"weld-gap-s", 0, 0, G_OPTION_ARG_DOUBLE, &given.weld_gap_s,
     "A pause this long ends a weld that has no id (5)", "SECONDS"},
    {0},
};

bool input_check_options(char **recordings, GError **error) {
    if ((*recordings != NULL) + (socket_path != NULL) + ports_bring_input() > 1)
        return FAIL_USAGE(error, "give only one of recordings, --socket and --mqtt-input");
    if (given.paced && !*recordings)
        return FAIL_USAGE(error, "--paced is for recordings");
    if (!(given.weld_gap_s > 0 && given.weld_gap_s < 1e6) || given.speed_mm_s <= 0 || isinf(given.speed_mm_s))
        return FAIL_USAGE(error, "--weld-gap-s and --speed-mm-s must be above 0");
    return !given.condition || text_check_name("--condition", given.condition, error);
}

const FeedOptions *input_feed_options(void) {
    return &given;
}

bool input_can_wait(void) {
    return !socket_path && !ports_bring_input();
}

typedef struct {
    Feed *feed;
    Outbox *outbox;
    Source *source;
    RowReader *reader;
    char *recording; /* its name; NULL for live input */
    bool directed;
    bool had_row;
} Input;

static void open_table(Input *input) {
    row_reader_restart(input->reader);
    g_free(input->recording);
    input->recording = source_path(input->source) ? recording_name(source_path(input->source)) : NULL;
    if (!input->directed)
        outbox_direct(input->outbox, source_output(input->source));
    input->directed = true;
    input->had_row = false;
}

static bool close_table(Input *input, GError **error) {
    if (!input->recording) {
        outbox_direct(input->outbox, -1);
        input->directed = false;
        return true;
    }
    feed_end_weld(input->feed);
    return input->had_row ||
           FAIL(error, ERROR_INVALID, "%s: no rows that fit the schema", source_path(input->source));
}

static bool read_row(Input *input, GError **error) {
    Row row;
    TableResult result = row_reader_take(input->reader, source_table(input->source), &row, error);
    if (result != TABLE_ROW)
        return result == TABLE_NO_ROW;
    input->had_row = true;
    return feed_take_row(input->feed, &row, (RowOrigin){input->recording, source_row_is_fresh(input->source)},
                         error);
}

static bool follow(Input *input, GError **error) {
    for (;;) {
        g_autoptr(GError) problem = NULL;
        SourceEvent event = source_next(input->source, FEED_IDLE_US, &problem);
        switch (event) {
        case SOURCE_OPENED:
            open_table(input);
            break;
        case SOURCE_ROW:
            (void)read_row(input, &problem);
            break;
        case SOURCE_END_MARK:
            feed_end_weld(input->feed);
            break;
        case SOURCE_QUIET:
            feed_pass_time(input->feed);
            break;
        case SOURCE_CLOSED:
            (void)close_table(input, &problem);
            break;
        case SOURCE_FINISHED:
            return true;
        case SOURCE_BAD_LINE:
        case SOURCE_FAILED:
            break;
        }
        if (problem && (input->recording || event == SOURCE_FAILED)) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return false;
        }
        if (problem)
            feed_miss_row(input->feed, problem->message);
    }
}

static Source *open_source(char **recordings, Ports *ports, GError **error) {
    if (socket_path)
        return source_from_socket(socket_path, error);
    if (ports_bring_input())
        return source_from_stream("MQTT input", ports_take_input(ports), -1);
    if (!*recordings)
        return source_from_stream("standard input", STDIN_FILENO, STDOUT_FILENO);
    g_autoptr(GPtrArray) files = recording_find(recordings, error);
    return files ? source_from_files(files) : NULL;
}

bool input_run(char **recordings, const FeedPlan *plan, RowNeeds needs, Ports *ports, GError **error) {
    g_autoptr(Source) source = open_source(recordings, ports, error);
    if (!source)
        return false;
    g_autoptr(RowReader) reader = row_reader_new(plan->config, needs);
    g_autoptr(Feed) feed = feed_new(plan, &given);
    if (socket_path)
        g_message("listening on %s", socket_path);
    Input input = {feed, plan->outbox, source, reader};
    bool finished = follow(&input, error);
    g_free(input.recording);
    return finished;
}
