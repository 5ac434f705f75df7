/* Follows walls as they are built. Each layer is a weld on the channel, and models swap between layers. */
#include "common/base/clock.h"
#include "common/base/order.h"
#include "common/base/stop.h"
#include "common/tasks/field/model_file.h"
#include "common/tasks/field/recording.h"
#include "common/tasks/field/records.h"
#include "common/tasks/field/walls.h"
#include "common/tasks/field/watcher.h"
#include "edge/thermal/service.h"

static const int64_t poll_us = 10 * US_PER_MS;

/* Of the camera, after which its layer is over, and a later recording is looked for. */
static const int64_t silence_us = 2 * US_PER_S;

enum { NO_LAYER = -1 };

typedef struct {
    Agent *agent;
    const ThermalInput *input;
    const char *folder;
    char *name;
    FieldReader *reader;
    Lineup *lineup;
    FieldWatcher *active;
    FieldWatcher *shadow;
    ptrdiff_t layer; /* that is being recorded */
    float *record;
    GString *line;
} Wall;

static void *load([[maybe_unused]] void *context, const Bundle *bundle, GError **error) {
    return field_model_from_bundle(bundle, error);
}

static void end_layer(Wall *wall) {
    if (agent_recorder(wall->agent))
        recorder_end_weld(agent_recorder(wall->agent));
    wall->layer = NO_LAYER;
}

static void start_layer(Wall *wall, ptrdiff_t layer) {
    const FieldSequence *shape = field_reader_shape(wall->reader);
    g_autofree char *name = field_layer_name(wall->name, (size_t)layer);
    g_autoptr(json_t) fields = field_record_fields(&shape->grid);
    ChunkHead head = field_chunk_head(shape, name);
    g_strlcpy(head.part, wall->name, NAME_SIZE);
    head.bundle = wall->lineup->active.hash;
    head.shadow = wall->lineup->shadow.hash;
    wall->layer = layer;
    if (agent_recorder(wall->agent))
        recorder_start_weld(agent_recorder(wall->agent), &head, fields);
}

static bool seat(const Wall *wall, const Seat *taken, FieldWatcher **watcher, GError **error) {
    g_clear_pointer(watcher, field_watcher_free);
    if (taken->loaded)
        *watcher = field_watcher_new(taken->loaded, field_reader_shape(wall->reader),
                                     field_reader_path(wall->reader), wall->input->interlayer_c, error);
    return !taken->loaded || *watcher || FAIL_WITHIN(error, "%s: ", wall->folder);
}

/* A run is a layer under one lineup, so a forced swap starts a new one. */
static bool follow_lineup(Wall *wall, GError **error) {
    Lineup *lineup = keeper_lineup(agent_keeper(wall->agent), wall->layer != NO_LAYER);
    if (wall->lineup && lineup == wall->lineup)
        return true;
    wall->lineup = lineup;
    end_layer(wall);
    return seat(wall, &lineup->active, &wall->active, error) &&
           seat(wall, &lineup->shadow, &wall->shadow, error);
}

static FieldOutlook run_seat(const Wall *wall, Seat *taken, FieldWatcher *watcher, const FieldFrame *frame) {
    const FieldSequence *shape = field_reader_shape(wall->reader);
    int64_t start_us = clock_thread_us();
    FieldOutlook outlook = field_watcher_push(watcher, field_sequence_time_s(shape, frame->index),
                                              frame->temperature_k, frame->bridged);
    taken->frames++;
    taken->late_frames += clock_thread_us() - start_us > us_from_seconds(shape->interval_s);
    if (outlook.failed && !atomic_exchange(&taken->failed, true))
        keeper_wake(agent_keeper(wall->agent));
    return outlook;
}

static bool show(Wall *wall, double time_s, const FieldFrame *frame, const FieldOutlook *outlook,
                 GError **error) {
    g_string_printf(wall->line, "%.3f,", time_s);
    text_append_cell(wall->line, wall->name);
    field_outlook_append(wall->line, outlook);
    const char *note = outlook->failed          ? "model_failed"
                       : isnan(outlook->peak_c) ? "warming_up"
                       : frame->bridged         ? "frame_dropped"
                                                : "";
    g_string_append_printf(wall->line, ",%s,%.12s", note, wall->lineup->active.hash.text);
    return thermal_show(wall->line->str, error);
}

static bool take_frame(Wall *wall, const FieldFrame *frame, GError **error) {
    const double time_s = field_sequence_time_s(field_reader_shape(wall->reader), frame->index);
    const ptrdiff_t layer = field_layer_at(field_reader_path(wall->reader), time_s);
    if (layer != wall->layer)
        end_layer(wall);
    if (!follow_lineup(wall, error))
        return false;
    if (layer != wall->layer)
        start_layer(wall, layer);
    FieldOutlook outlook = run_seat(wall, &wall->lineup->active, wall->active, frame);
    outlook.interlayer_s = field_watcher_interlayer_s(wall->active);
    bool shown = show(wall, time_s, frame, &outlook, error);
    FieldErrors errors = {(float)outlook.error, NAN};
    if (wall->shadow)
        errors.shadow = (float)run_seat(wall, &wall->lineup->shadow, wall->shadow, frame).error;
    if (layer != NO_LAYER && agent_recorder(wall->agent)) {
        FieldSequence now = field_watcher_frame(wall->active);
        field_record_fill(wall->record, &now, 0, errors);
        recorder_add(agent_recorder(wall->agent), us_from_seconds(time_s), wall->record);
    }
    return shown;
}

/* The one that follows `folder` by name, or without that the last of all; NULL if there is none yet. */
static char *next_recording(const ThermalInput *input, const char *folder, GError **error) {
    g_autoptr(GPtrArray) folders = field_recordings_at(input->paths[0], error);
    for (size_t i = 0; folders && i < folders->len; i++)
        if (folder ? order_names(folders->pdata[i], folder) > 0 : i + 1 == folders->len)
            return g_ptr_array_steal_index(folders, i);
    return nullptr;
}

static bool is_superseded(const ThermalInput *input, const char *folder) {
    g_autofree char *next = next_recording(input, folder, nullptr);
    return next != nullptr;
}

/* A frame that cannot be read is a fault to report, and the next one may be good. */
static bool read_frames(Wall *wall, GError **error) {
    int64_t heard_us = clock_steady_us();
    while (!stop_requested()) {
        FieldFrame frame;
        g_autoptr(GError) fault = nullptr;
        FrameEvent event = field_reader_next(wall->reader, &frame, &fault);
        if (event == FRAME_END)
            break;
        if (event != FRAME_PENDING) {
            heard_us = clock_steady_us();
            health_report(agent_health(wall->agent), "input", fault);
        } else if (clock_steady_us() - heard_us >
                   silence_us + 2 * us_from_seconds(field_reader_shape(wall->reader)->interval_s)) {
            end_layer(wall);
            if (is_superseded(wall->input, wall->folder))
                break;
        }
        if (!(event == FRAME_READY ? take_frame(wall, &frame, error) : follow_lineup(wall, error)))
            return false;
        if (agent_recorder(wall->agent))
            recorder_tick(agent_recorder(wall->agent));
        if (event == FRAME_PENDING)
            stop_wait(poll_us);
    }
    return true;
}

static bool watch_wall(Agent *agent, const ThermalInput *input, const char *folder, GError **error) {
    g_autoptr(FieldReader) reader = field_reader_open(folder, input->follow, error);
    if (!reader)
        return false;
    g_autofree char *name = field_wall_name(folder);
    g_autofree float *record = g_new(float, field_record_width(&field_reader_shape(reader)->grid));
    g_autoptr(GString) line = g_string_new(nullptr);
    Wall wall = {agent, input, folder, name, reader, .layer = NO_LAYER, .record = record, .line = line};
    bool watched = read_frames(&wall, error);
    end_layer(&wall);
    field_watcher_free(wall.active);
    field_watcher_free(wall.shadow);
    return watched;
}

/* A recording that cannot be opened may be half written, or be mended, so it is tried until another comes. */
static bool follow_walls(Agent *agent, const ThermalInput *input, GError **error) {
    g_autofree char *folder = nullptr;
    do {
        g_autoptr(GError) fault = nullptr;
        bool watched = folder && watch_wall(agent, input, folder, &fault);
        if (fault && ferror(stdout))
            return FAIL(error, ERROR_UNAVAILABLE, "%s", fault->message);
        char *next = next_recording(input, folder, fault ? nullptr : &fault);
        if (next) {
            g_free(folder);
            folder = next;
        }
        if (!watched)
            health_report(agent_health(agent), "input", fault);
        keeper_lineup(agent_keeper(agent), false);
    } while (!stop_wait(10 * poll_us));
    return true;
}

static bool serve(Agent *agent, const ThermalInput *input, GError **error) {
    g_autoptr(GPtrArray) folders = input->follow ? nullptr : field_recordings_named(input->paths, error);
    if ((!input->follow && !folders) ||
        !thermal_show("time_s,wall" FIELD_OUTLOOK_HEADER ",note,model", error))
        return false;
    for (size_t i = 0; folders && i < folders->len && !stop_requested(); i++)
        if (!watch_wall(agent, input, folders->pdata[i], error))
            return false;
    return !input->follow || follow_walls(agent, input, error);
}

const ThermalService field_service = {FIELD_TASK, {load, (GDestroyNotify)field_model_free}, serve};
