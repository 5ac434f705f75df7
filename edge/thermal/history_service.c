/* Forecasts laser tracks from their settings. Each measured one is a weld on the channel. */
#include "common/base/clock.h"
#include "common/base/stop.h"
#include "common/tasks/history/model_file.h"
#include "common/tasks/history/outlook.h"
#include "common/tasks/history/records.h"
#include "common/tasks/history/score.h"
#include "common/tasks/history/track_files.h"
#include "edge/thermal/service.h"

#include <math.h>
#include <sys/stat.h>

/* A file that is the same at two looks has been written. */
static const int64_t look_us = 200 * US_PER_MS;

static void *load([[maybe_unused]] void *context, const Bundle *bundle, GError **error) {
    return history_model_from_bundle(bundle, error);
}

/* NULL if the seat is empty, or its model gives no forecast of this track. */
static Track *run_seat(Agent *agent, Seat *seat, const Track *track) {
    const HistoryModel *model = seat->loaded;
    if (!model || !history_config_check_scan(model->config, &track->scan, nullptr))
        return nullptr;
    Track *forecast = history_forecast(model, track, nullptr);
    g_autofree char *outside = history_outside_range(model, track);
    seat->frames += (int64_t)track_samples(track);
    if (!forecast && !outside && !atomic_exchange(&seat->failed, true))
        keeper_wake(agent_keeper(agent));
    return forecast;
}

static const float *values_of(const Track *forecast) {
    return forecast ? track_temperatures_k(forecast, 0) : nullptr;
}

static void record(Recorder *recorder, const Lineup *lineup, Chunk *chunk) {
    chunk->head.bundle = lineup->active.hash;
    chunk->head.shadow = lineup->shadow.hash;
    recorder_start_weld(recorder, &chunk->head, chunk->fields);
    for (size_t i = 0; i < chunk_count(chunk); i++)
        recorder_add(recorder, chunk_time_us(chunk, i), chunk_record(chunk, i));
    recorder_end_weld(recorder);
}

static bool show(const Seat *seat, const Track *track, const Track *forecast, GError **error) {
    const Scan *scan = &track->scan;
    g_autofree char *outside = history_outside_range(seat->loaded, track);
    HistoryScore score = {};
    if (forecast)
        history_score_track(&score, nullptr, track, values_of(forecast));
    const HistoryOutlook outlook =
        forecast ? history_outlook(seat->loaded, scan) : (HistoryOutlook){NAN, NAN};
    const double figures[] = {scan->power_w,  scan->speed_m_s,   scan->spot_um,
                              outlook.peak_k, outlook.molten_ms, history_mape(&score)};
    g_autoptr(GString) line = g_string_new(nullptr);
    text_append_cell(line, track->name);
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        g_string_append_printf(line, isnan(figures[i]) ? "," : ",%.4g", figures[i]);
    g_string_append_printf(line, ",%s,%.12s",
                           !forecast ? "model_failed"
                           : outside ? "outside_range"
                                     : "",
                           seat->hash.text);
    return thermal_show(line->str, error);
}

static bool take_track(Agent *agent, const Track *track, GError **error) {
    Lineup *lineup = keeper_lineup(agent_keeper(agent), false);
    if (!history_config_check_scan(((const HistoryModel *)lineup->active.loaded)->config, &track->scan,
                                   error))
        return FAIL_WITHIN(error, "track %s: ", track->name);
    g_autoptr(Track) forecast = run_seat(agent, &lineup->active, track);
    bool shown = show(&lineup->active, track, forecast, error);
    if (track_samples(track) > 0 && agent_recorder(agent)) {
        g_autoptr(Track) shadow = run_seat(agent, &lineup->shadow, track);
        g_autoptr(Chunk) chunk = track_to_chunk(track, values_of(forecast), values_of(shadow));
        record(agent_recorder(agent), lineup, chunk);
    }
    return shown;
}

static TrackDefaults track_defaults(Agent *agent) {
    const HistoryModel *model = keeper_lineup(agent_keeper(agent), false)->active.loaded;
    return (TrackDefaults){model->config->length_mm, model->config->points};
}

/* What is known of a file or a folder of frames. */
typedef struct {
    struct timespec changed;
    bool read;
} Source;

/* A table may get more runs, or be written over, so tracks are known by what they hold. */
static bool is_news(GHashTable *taken, const Track *track) {
    Hex values = digest_hex(track_temperatures_k(track, 0), track->temperatures_k->len * sizeof(float));
    return g_hash_table_add(taken, g_strdup_printf("%s %g %g %g %s", track->name, track->scan.power_w,
                                                   track->scan.speed_m_s, track->scan.spot_um, values.text));
}

static bool look_at(Agent *agent, const char *path, Source *source, GHashTable *taken, GError **error) {
    struct stat status;
    if (stat(path, &status) != 0)
        return true;
    if (status.st_ctim.tv_sec != source->changed.tv_sec ||
        status.st_ctim.tv_nsec != source->changed.tv_nsec) {
        *source = (Source){status.st_ctim};
        return true;
    }
    if (source->read)
        return true;
    source->read = true;
    const TrackDefaults defaults = track_defaults(agent);
    g_autoptr(GPtrArray) tracks = tracks_new();
    g_autoptr(GError) fault = nullptr;
    bool sound = track_source_read(path, &defaults, tracks, &fault);
    for (size_t i = 0; sound && i < tracks->len; i++)
        sound = !is_news(taken, tracks->pdata[i]) || take_track(agent, tracks->pdata[i], &fault);
    health_report(agent_health(agent), "input", fault);
    return !ferror(stdout) || FAIL(error, ERROR_UNAVAILABLE, "%s", fault->message);
}

static bool follow(Agent *agent, const char *path, GError **error) {
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    do {
        g_autoptr(GError) fault = nullptr;
        g_autoptr(GPtrArray) paths = track_sources_at(path, &fault);
        health_report(agent_health(agent), "folder", fault);
        for (size_t i = 0; paths && i < paths->len && !stop_requested(); i++) {
            if (!g_hash_table_contains(known, paths->pdata[i]))
                g_hash_table_insert(known, g_strdup(paths->pdata[i]), g_new0(Source, 1));
            if (!look_at(agent, paths->pdata[i], g_hash_table_lookup(known, paths->pdata[i]), taken, error))
                return false;
        }
        keeper_lineup(agent_keeper(agent), false);
    } while (!stop_wait(look_us));
    return true;
}

static bool serve(Agent *agent, const ThermalInput *input, GError **error) {
    const TrackDefaults defaults = track_defaults(agent);
    g_autoptr(GPtrArray) tracks = input->follow ? tracks_new() : tracks_read(input->paths, &defaults, error);
    if (!tracks || !thermal_show("run,power_w,speed_m_s,spot_um,peak_k,molten_ms,mape,note,model", error))
        return false;
    for (size_t i = 0; i < tracks->len && !stop_requested(); i++)
        if (!take_track(agent, tracks->pdata[i], error))
            return false;
    return !input->follow || follow(agent, input->paths[0], error);
}

const ThermalService history_service = {HISTORY_TASK, {load, (GDestroyNotify)history_model_free}, serve};
