#include "cloud/demo/showroom.h"

#include "cloud/demo/cell.h"
#include "common/base/clock.h"
#include "common/base/stop.h"
#include "common/sim/weld_sim.h"
#include "common/tasks/melt_pool/recording.h"

enum { CELLS = 6, DRIFTING_CELLS = 2, TRAINING_WELDS = 12, WELD_S = 8, WELDS_IN_A_SPELL = 36 };
static const int64_t step_us = 50 * US_PER_MS;
static const int64_t rest_us = 3 * US_PER_S / 2;

typedef struct {
    Cell *cell;
    Weld *weld; /* NULL between welds */
    size_t frame;
    int64_t start_us; /* of this weld or the next, by the steady clock */
} Station;

/* After two welds as usual, the first cells go through the simulator's other conditions in turn. */
static const char *condition_at(size_t station, size_t welds) {
    size_t others = g_strv_length((char **)weld_sim_conditions) - 1;
    return weld_sim_conditions[station >= DRIFTING_CELLS || welds < 2
                                   ? 0
                                   : 1 + (2 + welds / WELDS_IN_A_SPELL) % others];
}

static bool start_weld(Station *station, size_t index, int seed, GError **error) {
    size_t welds = station->cell->welds;
    SimPlan plan =
        weld_sim_plan(condition_at(index, welds), 100 * (uint64_t)seed + index + 1, welds + index, WELD_S);
    if (index >= DRIFTING_CELLS && (welds + index) % 5 != 0)
        plan = (SimPlan){plan.condition, SIM_HEALTHY, false, plan.duration_s, plan.seed};
    g_autofree char *part = g_strdup_printf("P-%zu%04zu", index + 1, welds + 1);
    station->weld = weld_simulate(&plan, part);
    station->frame = 0;
    station->start_us = clock_steady_us();
    return cell_start_weld(station->cell, error);
}

/* Sends the frames that are due. */
static bool advance(Station *station, GError **error) {
    const Weld *weld = station->weld;
    size_t first = station->frame;
    while (station->frame < weld->frame_count &&
           weld->times_us[station->frame] <= clock_steady_us() - station->start_us)
        cell_send_frame(station->cell, weld, station->frame++);
    for (size_t i = first; i < station->frame; i++)
        if (!cell_read_verdict(station->cell, &(Verdict){}, error))
            return false;
    if (station->frame < weld->frame_count)
        return true;
    bool ended = cell_end_weld(station->cell, weld, nullptr, error);
    g_clear_pointer(&station->weld, weld_free);
    station->start_us = clock_steady_us() + rest_us;
    return ended;
}

static bool keep_welding(Station *stations, int seed, GError **error) {
    for (size_t i = 0; i < CELLS; i++)
        stations[i].start_us = clock_steady_us() + (int64_t)i * US_PER_S;
    while (!stop_wait(step_us))
        for (size_t i = 0; i < CELLS; i++) {
            Station *station = &stations[i];
            if (station->weld
                    ? !advance(station, error)
                    : clock_steady_us() >= station->start_us && !start_weld(station, i, seed, error))
                return false;
        }
    return true;
}

static bool set_up(Plant *plant, Station *stations, int seed, GError **error) {
    g_autoptr(Config) config = config_new();
    g_autoptr(GPtrArray) welds =
        weld_simulate_series("nominal", 100 * (uint64_t)seed, TRAINING_WELDS, WELD_S);
    g_autofree char *folder = g_build_filename(plant->folder, "training", nullptr);
    g_autofree char *model = g_build_filename(plant->folder, "first.model", nullptr);
    g_autoptr(Process) training = plant_process(plant, "weldloop", "training");
    process_add(training, "train", "melt-pool", folder, "-o", model, nullptr);
    process_add(plant->server, "--keep-days", "1", nullptr);
    if (!recording_write_all(folder, &config->schema, welds, error) || !process_start(training, error) ||
        !plant_start_server(plant, error) || !process_start(plant->trainer, error))
        return false;
    for (size_t i = 0; i < CELLS; i++) {
        g_autofree char *name = g_strdup_printf("cell-%zu", i + 1);
        if (!(stations[i].cell = cell_new(plant, name, nullptr, error)) ||
            !cell_start(stations[i].cell, error))
            return false;
    }
    return plant_command(plant, error, "group", "set", "learning.least_welds=16", nullptr) &&
           plant_command(plant, error, "data", "import", folder, nullptr) &&
           process_finish(training, error) &&
           plant_command(plant, error, "release", "publish", model, nullptr);
}

static bool invite_visitor(const Plant *plant, GError **error) {
    g_autoptr(json_t) made =
        plant_post(plant, "/v1/tokens", json_pack("{ss ss}", "name", "visitor", "role", "operator"), error);
    if (made)
        printf("\n  Console  %s\n  Token    %s\n\n"
               "The server has made its own certificate, so the browser will ask before it goes on.\n"
               "Two of the cells drift into a new condition every few minutes. For the command line:\n\n"
               "  export WELDLOOP_CREDENTIALS=%s/" OPERATOR_FILE "\n\n"
               "Ctrl-C stops everything, and removes its data.\n",
               plant->credentials->url, json_get_text(json_object_get(made, "credentials"), "token"),
               plant->data);
    fflush(stdout);
    return made != nullptr;
}

bool showroom_run(const char *programs, int seed, GError **error) {
    printf("Training a first model, and starting a server, a trainer and %d simulated cells.\n", CELLS);
    fflush(stdout);
    g_autoptr(Plant) plant = plant_new(programs, error);
    Station stations[CELLS] = {};
    bool ran = plant && set_up(plant, stations, seed, error) && invite_visitor(plant, error) &&
               keep_welding(stations, seed, error);
    for (size_t i = 0; i < CELLS; i++) {
        g_clear_pointer(&stations[i].weld, weld_free);
        g_clear_pointer(&stations[i].cell, cell_free);
    }
    if (stop_requested())
        g_clear_error(error);
    return ran || stop_requested();
}
