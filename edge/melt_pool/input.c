#include "edge/melt_pool/input.h"

#include "common/base/command.h"
#include "common/base/stop.h"
#include "common/tasks/melt_pool/recording.h"
#include "common/tasks/melt_pool/reel.h"
#include "edge/melt_pool/video.h"

#include <sys/stat.h>
#include <unistd.h>

static char *socket_path;
static char *video_format;
static VideoOptions video_options;
static FeedOptions given = FEED_DEFAULTS;

const GOptionEntry input_options[] = {
    {"socket", 0, 0, G_OPTION_ARG_FILENAME, &socket_path, "Take input on this local socket, and answer there",
     "PATH"},
    {"video", 0, 0, G_OPTION_ARG_STRING, &video_format, "Live input is raw video: gray, or gray16le",
     "800x600:gray"},
    {"every-frame", 0, 0, G_OPTION_ARG_NONE, &video_options.every_frame,
     "Make the sender of frames wait, and drop none", nullptr},
    {"rate-hz", 0, 0, G_OPTION_ARG_DOUBLE, &given.rate_hz,
     "Of recorded frames that have no times (a predictor's: the model's)", "RATE"},
    {"paced", 0, 0, G_OPTION_ARG_NONE, &given.paced, "Play recordings in real time, not at full speed",
     nullptr},
    {"shared-clock", 0, 0, G_OPTION_ARG_NONE, &given.shared_clock,
     "Live times come from one clock for the whole cell, not from this device's", nullptr},
    {"condition", 0, 0, G_OPTION_ARG_STRING, &given.condition,
     "The working condition, where input names none", "NAME"},
    {"speed-mm-s", 0, 0, G_OPTION_ARG_DOUBLE, &given.speed_mm_s, "The travel speed, where input gives none",
     "SPEED"},
    {"weld-gap-s", 0, 0, G_OPTION_ARG_DOUBLE, &given.weld_gap_s,
     "A pause this long ends a weld that has no id (5)", "SECONDS"},
    {},
};

bool input_check_options(char **recordings, GError **error) {
    if ((*recordings != nullptr) + (socket_path != nullptr) + ports_bring_input() > 1)
        return FAIL_USAGE(error, "give only one of recordings, --socket and --mqtt-input");
    if (video_format && (*recordings || ports_bring_input()))
        return FAIL_USAGE(error, "--video is for standard input or --socket");
    if (video_format && !video_parse_format(video_format, &video_options, error))
        return false;
    if (!reel_check_rate(given.rate_hz, error))
        return false;
    struct stat status;
    video_options.every_frame |= !socket_path && fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode);
    if (given.paced && !*recordings)
        return FAIL_USAGE(error, "--paced is for recordings");
    if (!(given.weld_gap_s > 0 && given.weld_gap_s < 1e6) || given.speed_mm_s <= 0 || isinf(given.speed_mm_s))
        return FAIL_USAGE(error, "--weld-gap-s and --speed-mm-s must be above 0");
    return !given.condition || text_check_name("--condition", given.condition, error);
}

bool input_assume_no_rate(GError **error) {
    if (given.rate_hz > 0)
        return true;
    given.rate_hz = NAN;
    return !video_format || !video_options.every_frame ||
           FAIL_USAGE(error, "frames that wait have no times; give the camera's --rate-hz");
}

bool input_can_wait(void) {
    return video_options.every_frame || (!socket_path && !ports_bring_input() && !video_format);
}

typedef struct {
    Feed *feed;
    Outbox *outbox;
    RowReader *reader;
    Source *source;
    Video *video;
    char *recording; /* its name; NULL for live input */
    bool directed;
    bool had_row;
    bool lost; /* its place in a stream of images */
} Input;

static void direct(Input *input, int output) {
    if (!input->directed)
        outbox_direct(input->outbox, output);
    input->directed = true;
}

static void open_table(Input *input) {
    row_reader_restart(input->reader);
    g_free(input->recording);
    input->recording = source_path(input->source) ? recording_name(source_path(input->source)) : nullptr;
    direct(input, source_output(input->source));
    input->had_row = false;
    video_start(input->video);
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

/* Without its image's size, nothing says where the next row starts. */
static bool await_image(Input *input, const Row *row, bool usable, GError **error) {
    if (row->image_bytes && (input->recording || ports_bring_input()))
        return usable && table_fail(source_table(input->source), error,
                                    "image_bytes is for standard input or --socket");
    if (row->image_bytes)
        video_expect_image(input->video, row, usable);
    else if (socket_path)
        source_hang_up(input->source);
    else
        input->lost = !ports_bring_input();
    return usable;
}

static bool read_row(Input *input, GError **error) {
    Row row;
    TableResult result = row_reader_take(input->reader, source_table(input->source), &row, error);
    if (result != TABLE_NO_ROW && row_reader_expects_images(input->reader))
        return await_image(input, &row, result == TABLE_ROW, error);
    if (result != TABLE_ROW)
        return result == TABLE_NO_ROW;
    input->had_row = true;
    return feed_take_row(input->feed, &row, (RowOrigin){input->recording, source_row_is_fresh(input->source)},
                         error);
}

static bool follow(Input *input, GError **error) {
    for (;;) {
        g_autoptr(GError) problem = nullptr;
        SourceEvent event = source_next(input->source, FEED_IDLE_US, &problem);
        switch (event) {
        case SOURCE_OPENED:
            open_table(input);
            break;
        case SOURCE_ROW:
            (void)read_row(input, &problem);
            break;
        case SOURCE_BYTES:
            video_take_frame(input->video);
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
        if (problem && (input->recording || input->lost || event == SOURCE_FAILED)) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return false;
        }
        if (problem)
            feed_miss_row(input->feed, problem->message);
    }
}

/* Takes the source. */
static bool follow_source(Input *input, Source *opened, GError **error) {
    g_autoptr(Source) source = input->source = opened;
    input->video = video_new(&video_options, source, input->feed, input->outbox);
    bool finished = follow(input, error);
    video_free(input->video);
    return finished;
}

static bool play_reel(Input *input, const char *path, const Config *config, GError **error) {
    g_autoptr(Reel) reel = reel_open(path, config, given.rate_hz, error);
    if (!reel)
        return false;
    g_autofree char *name = recording_name(path);
    direct(input, STDOUT_FILENO);
    bool had_frame = false;
    for (ReelEvent event = REEL_FRAME; event != REEL_END && !stop_requested();) {
        Row row;
        g_autoptr(GError) problem = nullptr;
        event = reel_next(reel, &row, &problem);
        if (event == REEL_FAILED) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return false;
        }
        if (event == REEL_FRAME)
            had_frame |= feed_take_row(input->feed, &row, (RowOrigin){name}, &problem) ||
                         FAIL_WITHIN(&problem, "%s: ", reel_file(reel));
        if (problem)
            feed_miss_row(input->feed, problem->message);
    }
    feed_end_weld(input->feed);
    return had_frame || stop_requested() || FAIL(error, ERROR_INVALID, "%s: no frame could be used", path);
}

static bool play(Input *input, char **recordings, const Config *config, GError **error) {
    g_autoptr(GPtrArray) paths = recording_find(recordings, error);
    for (size_t i = 0; paths && i < paths->len && !stop_requested(); i++) {
        const char *path = paths->pdata[i];
        g_autoptr(GPtrArray) one = g_ptr_array_new();
        g_ptr_array_add(one, paths->pdata[i]);
        if (!(recording_is_reel(path) ? play_reel(input, path, config, error)
                                      : follow_source(input, source_from_files(one), error)))
            return false;
    }
    return paths != nullptr;
}

static bool listen_to(Input *input, Ports *ports, GError **error) {
    Source *source = socket_path ? source_from_socket(socket_path, error)
                     : ports_bring_input()
                         ? source_from_stream("MQTT input", ports_take_input(ports), -1)
                         : source_from_stream("standard input", STDIN_FILENO, STDOUT_FILENO);
    if (source && socket_path)
        g_message("listening on %s", socket_path);
    return source && follow_source(input, source, error);
}

bool input_run(char **recordings, const FeedPlan *plan, RowNeeds needs, Ports *ports, GError **error) {
    g_autoptr(RowReader) reader = row_reader_new(plan->config, needs);
    g_autoptr(Feed) feed = feed_new(plan, &given);
    feed_steer_reader(feed, reader);
    Input input = {feed, plan->outbox, reader};
    bool finished =
        *recordings ? play(&input, recordings, plan->config, error) : listen_to(&input, ports, error);
    g_free(input.recording);
    return finished;
}
