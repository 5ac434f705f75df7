/* How long a frame waits for its verdict, through the C API and through the socket, while both agents upload
 * and change models. Then how long the last label waits for the model that it teaches.
 * Usage: bench_latency [SECONDS] */
#include "cloud/learn/train.h"
#include "common/base/order.h"
#include "common/base/stop.h"
#include "edge/library/weldloop.h"
#include "tests/support/fleet.h"
#include "tests/support/timing.h"

/* More models than an agent keeps, so that each is fetched, checked and loaded anew. */
enum { MODELS = 8, WELD_S = 2, FRAME_US = 10000, TEACHING_WELDS = 6 };

typedef struct {
    GArray *waits_us; /* of double */
    const char *model;
    int64_t swaps;
} Path;

static void note_verdict(Path *path, double start_us, const char *model) {
    g_array_append_vals(path->waits_us, &(double){now_us() - start_us}, 1);
    path->swaps += path->model && path->model != g_intern_string(model);
    path->model = g_intern_string(model);
}

static json_t *describe(const Path *path, const Cell *cell) {
    const double *waits_us = (const double *)path->waits_us->data;
    const size_t count = path->waits_us->len;
    g_array_sort(path->waits_us, order_doubles);
    await_value(agent_path(&cell->predictor), "stored_records", format("%zu", count));
    return json_pack("{sI sI sf sf sf sf}", "frames", (json_int_t)count, "swaps", (json_int_t)path->swaps,
                     "p50_us", waits_us[count / 2], "p99_us", waits_us[count * 99 / 100], "p999_us",
                     waits_us[count * 999 / 1000], "max_us", waits_us[count - 1]);
}

/* On a thread of its own, so that the frames keep their pace. */
static void pin_cells(void *release, [[maybe_unused]] void *context) {
    static const char *const cells[] = {"socket", "library"};
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
        json_decref(plant_post(plant, "/v1/pins",
                               json_pack("{ss si}", "cell", cells[i], "release", GPOINTER_TO_INT(release)),
                               nullptr));
}

static void time_verdicts(const Model *model, double seconds, json_t *report) {
    weldloop("group", "set", "learning.start=on-request", "rollout.mode=direct");
    for (int number = 1; number <= MODELS; number++) {
        publish_copy(model, number, nullptr);
        await_value(rollout_path(nullptr), "stage", "\"done\"");
    }
    Cell *cell = started_cell("socket", nullptr);
    Cell *embedded = enrolled_cell("library", nullptr);
    Weldloop *library =
        weldloop_open(&(WeldloopOptions){sizeof(WeldloopOptions), .data = embedded->predictor.folder});
    assert_non_null(library);
    await_running(cell, MODELS);
    g_autoptr(Weld) weld = weld_simulate(&(SimPlan){"nominal", SIM_COLLAPSES, .duration_s = WELD_S}, "part");
    GThreadPool *pinning = g_thread_pool_new(pin_cells, nullptr, 1, TRUE, nullptr);
    Path api = {g_array_new(FALSE, FALSE, sizeof(double))};
    Path socket = {g_array_new(FALSE, FALSE, sizeof(double))};
    int64_t due_us = clock_steady_us();
    for (int number = 0; number < seconds / WELD_S; number++) {
        g_thread_pool_push(pinning, GINT_TO_POINTER(1 + number % MODELS), nullptr);
        assert_succeeds(cell_start_weld(cell, &error));
        weldloop_start_weld(library, format("w%d", number), nullptr, nullptr, nullptr);
        for (size_t i = 0; i < weld->frame_count; i++) {
            assert_false(stop_wait((due_us += FRAME_US / 2) - clock_steady_us()));
            double start_us = now_us();
            const WeldloopVerdict *verdict = weldloop_push(library, cell->arc_on_us + weld->times_us[i],
                                                           weld_frame(weld, i).features, weld->feature_count);
            note_verdict(&api, start_us, verdict->model);

            cell_send_frame(cell, weld, i);
            assert_false(stop_wait((due_us += FRAME_US / 2) - clock_steady_us()));
            start_us = now_us();
            assert_succeeds(cell_read_verdict(cell, &(Verdict){}, &error));
            note_verdict(&socket, start_us, cell->model);
        }
        fputs("end\n", cell->predictor.input);
    }
    fflush(cell->predictor.input);
    g_thread_pool_free(pinning, FALSE, TRUE);
    weldloop_close(library);
    json_object_set_new(report, "api", describe(&api, embedded));
    json_object_set_new(report, "socket", describe(&socket, cell));
    cells_down(nullptr);
}

static double seconds_since(int64_t wall_us, const char *column) {
    return seconds_from_us(
        sql_number(format("SELECT (extract(epoch FROM %s) * 1e6)::bigint FROM job_list", column)) - wall_us);
}

/* With no stages, which last as long as the cells take to weld their evidence. */
static void time_a_lesson(const Model *model, json_t *report) {
    weldloop("group", "set", "--create", "--group", "learning", "rollout.mode=direct",
             "learning.new_frames=1");
    publish(model, "learning");
    weldloop("data", "import", good_model_welds(), "--group", "learning");
    await_sql("NOT EXISTS (SELECT FROM welds WHERE pending)");
    Cell *cell = started_cell("learning", "learning");
    weld_some(cell, "gap", 2, TEACHING_WELDS - 1);
    json_decref(cell_await_weld(cell, plant, nullptr));
    weld_some(cell, "gap", 3, 1);
    const int64_t start_us = clock_wall_us();
    json_t *job = await_words("/v1/jobs", "ended_at", "Z");
    if (!json_get_integer(job, "release"))
        fail_msg("the round published nothing: %s", json_get_text(job, "reason"));
    await_running(cell, json_get_integer(job, "release"));
    json_object_update_new(report, json_pack("{sf sf sf}", "label_to_model_s",
                                             seconds_from_us(clock_wall_us() - start_us), "label_to_job_s",
                                             seconds_since(start_us, "created_at"), "label_to_release_s",
                                             seconds_since(start_us, "ended_at")));
}

int main(int argc, char **argv) {
    const double seconds = argc > 1 ? g_ascii_strtod(argv[1], nullptr) : 70;
    assert_between(seconds, 2 * WELD_S, 1e6);
    stop_on_signals();
    plant_up(nullptr);
    g_autoptr(Config) config = config_new();
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 1, 12, 4);
    g_autoptr(Model) model = nullptr;
    assert_succeeds(model = train_model(config, welds, nullptr, &error));
    g_autoptr(json_t) report = json_object();
    time_verdicts(model, seconds, report);
    time_a_lesson(model, report);
    plant_down(nullptr);
    json_print(report);
    return 0;
}
