/* Half an hour at ten times real speed. One cell learns a condition, takes the release through a rollout, is
 * rolled back and learns it again. Another is sent one new model after another. No process may grow.
 * Usage: bench_soak [MINUTES] */
#include "common/base/clock.h"
#include "common/base/order.h"
#include "common/base/stop.h"
#include "tests/support/easy_process.h"
#include "tests/support/footprint.h"

enum { SPEED = 10, STRETCH = 20, FRAMES_A_BURST = 20, WELDS_A_LESSON = 15, CONDITION = 1, PERIODS = 6 };
enum { LEARNING, SWAPPING, CELLS };
enum { MEMORY_KB, DESCRIPTORS, THREADS, MEASURES };

/* Between the third period, when caches and the replay store are full, and the last. A pool may still open a
 * connection, and with it a process of PostgreSQL. */
static const double most_growth_share = 0.05;
static const double most_growth[MEASURES] = {1024, 2, 2};

typedef struct {
    const char *name;
    pid_t pid;
    GArray *samples[MEASURES]; /* of double */
} Watched;

static Cell *cells[CELLS];

static void take_sample(Watched *watched) {
    Footprint now = (watched->pid == database_pid() ? footprint_of_family : footprint_of)(watched->pid);
    assert_true(now.threads > 0);
    const double values[MEASURES] = {(double)now.private_kb, (double)now.descriptors, (double)now.threads};
    for (size_t i = 0; i < MEASURES; i++)
        g_array_append_val(watched->samples[i], values[i]);
}

static double median_in(GArray *samples, size_t period) {
    const size_t count = samples->len / PERIODS;
    double *values = (double *)samples->data + count * period;
    qsort(values, count, sizeof *values, order_doubles);
    return values[count / 2];
}

static bool judge(const Watched *watched, json_t *report) {
    static const char *const names[MEASURES] = {"private_kb", "descriptors", "threads"};
    json_t *figures = json_object();
    bool flat = true;
    for (size_t i = 0; i < MEASURES; i++) {
        printf("%-20s %-12s", watched->name, names[i]);
        for (size_t period = 0; period < PERIODS; period++)
            printf(" %8.0f", median_in(watched->samples[i], period));
        double warm = median_in(watched->samples[i], 2);
        double last = median_in(watched->samples[i], PERIODS - 1);
        bool grew = last - warm > MAX(most_growth[i], most_growth_share * warm);
        puts(grew ? "  grew" : "");
        flat &= !grew;
        json_object_set_new(figures, names[i], json_pack("[II]", (json_int_t)warm, (json_int_t)last));
    }
    json_object_set_new(report, watched->name, figures);
    return flat;
}

/* Both cells weld at once. `due_us` is when the next frame is due. */
static void weld_on_both(const Weld *weld, int64_t *due_us) {
    for (size_t c = 0; c < CELLS; c++)
        assert_succeeds(cell_start_weld(cells[c], &error));
    for (size_t first = 0; first < weld->frame_count; first += FRAMES_A_BURST) {
        assert_false(stop_wait(*due_us - clock_steady_us()));
        *due_us += FRAMES_A_BURST * weld->times_us[1] / SPEED;
        for (size_t c = 0; c < CELLS; c++) {
            for (size_t i = 0; i < FRAMES_A_BURST; i++)
                cell_send_frame(cells[c], weld, first + i);
            for (size_t i = 0; i < FRAMES_A_BURST; i++)
                assert_succeeds(cell_read_verdict(cells[c], &(Verdict){}, &error));
        }
    }
    for (size_t c = 0; c < CELLS; c++)
        assert_succeeds(cell_end_weld(cells[c], weld, nullptr, &error));
}

static void forget_the_lesson(void) {
    json_t *rollout = first_item(api_get(rollout_path("learning")));
    int64_t release = json_get_integer(rollout, "release");
    if (json_get_integer(rollout, "from_release") &&
        release == json_get_integer(first_item(api_get("/v1/lines?group=learning")), "current_release") &&
        json_get_text(rollout, "ended_at"))
        weldloop("rollback", "--group", "learning", "--release", format("%" PRId64, release));
}

static void send_new_model(int number) {
    if (json_get_text(first_item(api_get(rollout_path("swapping"))), "ended_at"))
        publish_copy(easy_model(), number, "swapping");
}

static void look_on_as_an_operator(void) {
    static const char *const paths[] = {"/v1/cells", "/v1/agents", "/v1/welds", "/v1/jobs", "/v1/releases"};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        api_get(paths[i]);
}

static void start_cells(void) {
    weldloop("group", "set", "--create", "--group", "learning", "learning.new_frames=1000000000");
    weldloop("group", "set", "--create", "--group", "swapping", "learning.start=on-request",
             "rollout.mode=direct");
    weldloop("data", "import", easy_publish("learning"), "--group", "learning");
    easy_publish("swapping");
    cells[LEARNING] = started_cell("learning", "learning");
    cells[SWAPPING] = started_cell("swapping", "swapping");
}

static json_t *count_work(double minutes) {
    await_sql("NOT EXISTS (SELECT FROM agent_list WHERE waiting_records::int > 0)");
    return json_pack("{sf sf sI sI sI sI sI}", "minutes", minutes, "speed",
                     (double)cells[LEARNING]->predictor.records_sent / (100 * 60 * minutes), "records",
                     (json_int_t)sql_number("SELECT sum(stored_records) FROM agent_details"), "dropped",
                     (json_int_t)sql_number("SELECT sum(dropped_records::bigint) FROM agent_list"), "rounds",
                     (json_int_t)sql_number("SELECT count(*) FROM job_list WHERE ended_at IS NOT NULL"),
                     "rounds_published", (json_int_t)sql_number("SELECT count(release) FROM job_list"),
                     "models_run", (json_int_t)sql_number("SELECT count(DISTINCT release) FROM weld_list"));
}

int main(int argc, char **argv) {
    const double minutes = argc > 1 ? g_ascii_strtod(argv[1], nullptr) : 30;
    assert_between(minutes, 1, 1e6);
    stop_on_signals();
    plant_up(nullptr);
    start_cells();
    Watched watched[] = {{"server", plant->server->pid},
                         {"postgres", database_pid()},
                         {"trainer", plant->trainer->pid},
                         {"learning_predictor", cells[LEARNING]->predictor.process->pid},
                         {"learning_labeler", cells[LEARNING]->labeler.process->pid},
                         {"swapping_predictor", cells[SWAPPING]->predictor.process->pid},
                         {"swapping_labeler", cells[SWAPPING]->labeler.process->pid}};
    for (size_t i = 0; i < G_N_ELEMENTS(watched) * MEASURES; i++)
        watched[i / MEASURES].samples[i % MEASURES] = g_array_new(FALSE, FALSE, sizeof(double));
    Random random = random_seeded(1);
    const int64_t start_us = clock_steady_us();
    int64_t due_us = start_us;
    for (int number = 1; seconds_from_us(due_us - start_us) < 60 * minutes; number++) {
        g_autoptr(Weld) weld = easy_weld("part", CONDITION, STRETCH, &random);
        weld_on_both(weld, &due_us);
        send_new_model(number);
        if (number % WELDS_A_LESSON == 0) {
            forget_the_lesson();
            look_on_as_an_operator();
        }
        for (size_t i = 0; i < G_N_ELEMENTS(watched); i++)
            take_sample(&watched[i]);
    }
    g_autoptr(json_t) report = count_work(seconds_from_us(clock_steady_us() - start_us) / 60);
    bool flat = true;
    printf("Medians of each sixth of the run:\n");
    for (size_t i = 0; i < G_N_ELEMENTS(watched); i++)
        flat &= judge(&watched[i], report);
    json_object_set_new(report, "flat", json_boolean(flat));
    plant_down(nullptr);
    json_print(report);
    return !flat;
}
