#include "tests/support/fleet.h"

#include "cloud/learn/train.h"
#include "cloud/store/cluster.h"
#include "cloud/store/query.h"
#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/stop.h"
#include "common/sim/weld_sim.h"
#include "common/tasks/melt_pool/model_file.h"
#include "tests/support/footprint.h"
#include "tests/support/small_disk.h"

#include <signal.h>

enum { WELD_S = 4, MOST_WELDS_TO_A_STAGE = 60 };

Plant *plant;
static Db *db;
static GPtrArray *cells;
static GPtrArray *processes;

[[gnu::constructor]] static void make_lists(void) {
    cells = g_ptr_array_new_with_free_func((GDestroyNotify)cell_free);
    processes = g_ptr_array_new_with_free_func((GDestroyNotify)process_free);
}

int plant_prepared(void **) {
    signal(SIGPIPE, SIG_IGN);
    assert_succeeds(plant = plant_new(program_folder(), &error));
    g_setenv("WELDLOOP_CREDENTIALS", format("%s/" OPERATOR_FILE, plant->data), TRUE);
    process_add(plant->trainer, "--lease-s", "3", nullptr);
    return 0;
}

void plant_start(void) {
    assert_succeeds(plant_start_server(plant, &error) && process_start(plant->trainer, &error));
}

int plant_up(void **state) {
    plant_prepared(state);
    plant_start();
    return 0;
}

int plant_up_in_memory(void **state) {
    plant_prepared(state);
    if (small_disks_are_enabled())
        small_disk_mount(plant->folder, PLANT_DISK_MB);
    plant_start();
    return 0;
}

int cells_down(void **) {
    g_ptr_array_set_size(cells, 0);
    g_ptr_array_set_size(processes, 0);
    return 0;
}

int plant_down(void **state) {
    cells_down(state);
    g_autoptr(GPtrArray) paths = folder_list(plant->folder, nullptr);
    for (size_t i = 0; g_getenv("TEST_LOGS") && i < paths->len; i++)
        if (g_str_has_suffix(paths->pdata[i], ".log"))
            fprintf(stderr, "--- %s\n%s", (char *)paths->pdata[i],
                    log_text(&(Process){.log_path = paths->pdata[i]}));
    g_clear_pointer(&db, db_free);
    process_stop(plant->trainer, SIGTERM);
    process_stop(plant->server, SIGTERM);
    small_disks_unmount();
    g_clear_pointer(&plant, plant_free);
    return 0;
}

Cell *enrolled_cell(const char *name, const char *group) {
    Cell *cell = nullptr;
    assert_succeeds(cell = cell_new(plant, name, group, &error));
    g_ptr_array_add(cells, cell);
    return cell;
}

Cell *started_cell(const char *name, const char *group) {
    Cell *cell = enrolled_cell(name, group);
    assert_succeeds(cell_start(cell, &error));
    return cell;
}

Process *kept_process(Process *process) {
    g_ptr_array_add(processes, process);
    return process;
}

static json_t *keep(json_t *json) {
    static json_t *kept;
    kept = kept ? kept : json_array();
    json_array_append_new(kept, json);
    return json;
}

json_t *weldloop_json(const char *const *arguments) {
    return last_line_json(check_success(run_arguments(arguments), __FILE__, __LINE__));
}

json_t *api_get(const char *path) {
    json_t *reply = nullptr;
    assert_succeeds(reply = plant_get(plant, &error, "%s", path));
    return keep(reply);
}

bool is_patient(int64_t start_us) {
    const char *given = g_getenv("TEST_PATIENCE_S");
    return !stop_wait(20 * US_PER_MS) &&
           seconds_from_us(clock_steady_us() - start_us) < (given ? g_ascii_strtod(given, nullptr) : 120);
}

/* An unreachable server is waited for too. */
static json_t *await(const char *path, const char *key, const char *expected, bool whole) {
    for (int64_t start_us = clock_steady_us();;) {
        g_autoptr(json_t) reply = plant_get(plant, nullptr, "%s", path);
        json_t *subject = json_object_get(reply, "items") ? first_item(reply) : reply;
        g_autofree char *text =
            json_object_get(subject, key) ? json_text(json_object_get(subject, key)) : nullptr;
        if (text && (whole ? g_str_equal(text, expected) : strstr(text, expected) != nullptr))
            return keep(json_incref(subject));
        if (!is_patient(start_us))
            fail_msg("expected %s to be %s, and %s last said: %.1500s", key, expected, path,
                     reply ? json_text(reply) : "nothing");
    }
}

json_t *await_value(const char *path, const char *key, const char *value) {
    return await(path, key, value, true);
}

json_t *await_words(const char *path, const char *key, const char *words) {
    return await(path, key, words, false);
}

const char *id_of(const json_t *row) {
    return format("%" PRId64, json_get_integer(row, "id"));
}

const char *agent_path(const CellAgent *agent) {
    return format("/v1/agents/%" PRId64, agent->id);
}

const char *rollout_path(const char *group) {
    return format("/v1/rollouts?group=%s", group ? group : "default");
}

void await_running(const Cell *cell, int64_t release) {
    await_value(agent_path(&cell->predictor), "running_release", format("%" PRId64, release));
}

const char *log_text(const Process *process) {
    g_autofree char *text = nullptr;
    return g_file_get_contents(process->log_path, &text, nullptr, nullptr) ? format("%s", text) : "";
}

void await_log(const Process *process, const char *words) {
    for (int64_t start_us = clock_steady_us(); !strstr(log_text(process), words) && is_patient(start_us);)
        continue;
    assert_contains(log_text(process), words);
}

Db *plant_db(void) {
    if (!db) {
        g_autofree char *conninfo = cluster_conninfo(plant->data, nullptr);
        db = db_new(conninfo, nullptr);
    }
    return db;
}

const char *try_sql(const char *statement, GError **error) {
    g_autoptr(json_t) row = db_row(plant_db(), error, statement, "");
    const json_t *value = json_object_iter_value(json_object_iter(row));
    g_autofree char *text = value ? json_text(value) : nullptr;
    return !row ? nullptr : format("%s", json_is_string(value) ? json_string_value(value) : text ? text : "");
}

const char *sql(const char *statement) {
    const char *result = nullptr;
    assert_succeeds(result = try_sql(statement, &error));
    return result;
}

int64_t sql_number(const char *statement) {
    return g_ascii_strtoll(sql(statement), nullptr, 10);
}

const char *sql_error(const char *statement) {
    g_autoptr(GError) error = nullptr;
    assert_null(try_sql(statement, &error));
    return format("%s", error->message);
}

void await_sql(const char *condition) {
    const char *statement = format("SELECT %s", condition);
    for (int64_t start_us = clock_steady_us(); g_strcmp0(try_sql(statement, nullptr), "true") != 0;)
        if (!is_patient(start_us))
            fail_msg("never true: %s", condition);
}

pid_t database_pid(void) {
    return plant->server->pid ? child_of(plant->server->pid, 0) : 0;
}

void kill_database(void) {
    await_sql("true");
    pid_t pid = database_pid();
    assert_true(pid > 1);
    assert_int_equal(kill(pid, SIGKILL), 0);
    g_clear_pointer(&db, db_free);
}

const char *good_model_welds(void) {
    static const char *folder;
    g_autoptr(GPtrArray) welds = folder ? nullptr : weld_simulate_series("nominal", 1, 12, WELD_S);
    return folder = folder ? folder : save_welds("good-model", welds);
}

const Model *good_model(void) {
    static Model *model;
    if (!model) {
        g_autoptr(Config) config = small_config();
        g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 1, 12, WELD_S);
        assert_succeeds(model = train_model(config, welds, nullptr, &error));
    }
    return model;
}

static Model *model_variant(const Model *original, int number) {
    Model *model = model_copy(original);
    json_object_set_new(model->lineage, "variant", json_integer(number));
    return model;
}

Model *good_model_variant(int number) {
    return model_variant(good_model(), number);
}

Model *blind_model(void) {
    Model *model = model_copy(good_model());
    tensors_find(model->weights, "fc2.bias")->data[STATE_STABLE] += 100;
    return model;
}

int64_t publish(const Model *model, const char *group) {
    assert_succeeds(model_write_file(model, scratch("published.model"), &error));
    return json_get_integer(
        weldloop("release", "publish", scratch("published.model"), "--group", group ? group : "default"),
        "id");
}

int64_t publish_copy(const Model *original, int number, const char *group) {
    g_autoptr(Model) model = model_variant(original, number);
    return publish(model, group);
}

int64_t publish_variant(int number, const char *group) {
    return publish_copy(good_model(), number, group);
}

Score weld_some(Cell *cell, const char *condition, uint64_t seed, size_t count) {
    Score score = {};
    g_autoptr(GPtrArray) welds = weld_simulate_series(condition, seed, count, WELD_S);
    assert_succeeds(cell_weld_all(cell, welds, &score, &error));
    return score;
}

json_t *weld_until_stage(Cell *const *welding, size_t count, const char *group, const char *stage) {
    static size_t index;
    for (size_t turn = 0; turn < MOST_WELDS_TO_A_STAGE; turn++) {
        json_t *rollout = first_item(api_get(rollout_path(group)));
        if (g_str_equal(json_get_text(rollout, "stage"), stage))
            return rollout;
        if (json_get_text(rollout, "ended_at"))
            fail_msg("the rollout is %s, not %s: %s", json_get_text(rollout, "stage"), stage,
                     json_get_text(rollout, "reason"));
        for (size_t i = 0; i < count; i++) {
            SimPlan plan = weld_sim_plan("nominal", 99, index++, WELD_S);
            g_autoptr(Weld) weld = weld_simulate(&plan, "proving");
            assert_succeeds(cell_weld(welding[i], weld, nullptr, nullptr, &error));
        }
        for (size_t i = 0; i < count; i++)
            assert_succeeds(keep(cell_await_weld(welding[i], plant, &error)));
        await_sql(format("NOT EXISTS (SELECT FROM rollouts WHERE ended_at IS NULL AND watched_at < '%s')",
                         sql("SELECT now()::text")));
    }
    fail_msg("the rollout never reached %s: %s", stage,
             json_get_text(first_item(api_get(rollout_path(group))), "reason"));
    return nullptr;
}

void set_process_clock(Process *process, int64_t offset_s) {
    const char *path = format("%s.clock", process->log_path);
    assert_succeeds(file_write_text(path, format("%+" PRId64 "\n", offset_s), FILE_PRIVATE, &error));
    const char *settings[][2] = {{"LD_PRELOAD", FAKETIME_LIBRARY},
                                 {"FAKETIME_TIMESTAMP_FILE", path},
                                 {"FAKETIME_NO_CACHE", "1"},
                                 {"FAKETIME_DONT_FAKE_MONOTONIC", "1"},
                                 {"NO_FAKE_STAT", "1"}};
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        process->environment = g_environ_setenv(process->environment, settings[i][0], settings[i][1], TRUE);
}

void set_clock(CellAgent *agent, int64_t offset_s) {
    set_process_clock(agent->process, offset_s);
    agent->clock_error_us = offset_s * US_PER_S;
}
