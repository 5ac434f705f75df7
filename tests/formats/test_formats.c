/* What each release has stored, in the folders beside this file, opens whole. What a later one would store is
 * refused, and left as it is. */
#include "cloud/store/cluster.h"
#include "common/base/files.h"
#include "common/tasks/field/recording_settings.h"
#include "common/tasks/task.h"
#include "tests/support/fleet.h"
#include "tests/support/spools.h"

#include <signal.h>

#define REFUSAL "has format version 99, and this release reads"

static const char *fixtures;

/* In a copy of the fixtures, which each test has to itself. */
static const char *at(const char *name) {
    return format("%s/copy/%s", plant->folder, name);
}

static int copy_fixtures(void **state) {
    fixtures = *state;
    plant_prepared(state);
    run_successfully("cp", "-r", fixtures, at(""));
    return 0;
}

static const char *text_of(const char *path) {
    g_autofree char *text = nullptr;
    assert_succeeds((text = file_read_text(path, &error)));
    return format("%s", text);
}

/* Takes the value. */
static void set_member(const char *path, const char *key, json_t *value) {
    g_autoptr(json_t) json = json_load_file(path, 0, nullptr);
    assert_int_equal(json_object_set_new(json, key, value), 0);
    assert_succeeds(json_write_file(path, json, &error));
}

static void models_and_settings_open(void **) {
    g_autoptr(GPtrArray) paths = folder_list(fixtures, nullptr);
    size_t models = 0;
    for (size_t i = 0; i < paths->len; i++) {
        g_autoptr(Bundle) bundle = nullptr;
        if (!g_str_has_suffix(paths->pdata[i], ".model"))
            continue;
        assert_succeeds((bundle = bundle_read_file(paths->pdata[i], &error)) &&
                        task_check_bundle(bundle, &error));
        models++;
    }
    assert_true(models >= 5);
    g_autoptr(Config) config = config_new();
    assert_succeeds(config_apply(config, at("model.ini"), nullptr, &error));
    assert_true(config->schema.rate_hz == 50 && config->layers == 2);
    RecordingSettings settings;
    assert_succeeds(recording_settings_read(at(""), &settings, &error));
    assert_true(settings.path.bead.width_mm == 6 && settings.frames.rate_hz == 4);
    recording_settings_clear(&settings);
}

static void a_backup_serves_its_operator_and_takes_its_agents_spool(void **) {
    run_successfully("weldloop-server", "restore", at("backup"), "--data", plant->data);
    process_add(plant->server, "--options", at("server.conf"), "--keep-days", "36500", nullptr);
    assert_succeeds(plant_start_server(plant, &error));
    set_member(at(OPERATOR_FILE), "url", json_string(plant->credentials->url));
    set_member(at("agent/" AGENT_FILE), "url", json_string(plant->credentials->url));
    assert_string_equal(
        run_successfully("weldloop", "data", "export", "1", "--credentials", at(OPERATOR_FILE)),
        text_of(at("weld.csv")));
    g_autoptr(Credentials) invitation = nullptr;
    assert_succeeds((invitation = invitation_decode(text_of(at("invitation.txt")), &error)));
    assert_string_equal(invitation->cell, "b");

    /* It runs the stored model, and sends what waits. */
    g_autoptr(json_t) facts = json_load_file(at("facts.json"), 0, nullptr);
    const char *agent = format("/v1/agents/%" PRId64, json_get_integer(facts, "agent"));
    const int64_t records = json_get_integer(facts, "records");
    assert_in_range(json_get_integer(api_get(agent), "stored_records"), 1, records - 1);
    Process *predictor = kept_process(plant_process(plant, "weldloop-edge", "predictor"));
    process_add(predictor, "predictor", "--data", at("agent"), "--socket", at("socket"), nullptr);
    assert_succeeds(process_start(predictor, &error));
    await_value(agent, "stored_records", format("%" PRId64, records));
    await_log(predictor, format("running model %.12s", json_get_text(api_get("/v1/releases/1"), "bundle")));
}

static const char *digest_of(const char *path) {
    return run_successfully("sh", "-c", "find \"$0\" -type f | sort | xargs sha256sum", path);
}

/* Runs one of our programs, which must refuse, and leave that file or folder as it is. */
#define check_refused(path, ...) check_refused_by(path, (const char *[]){__VA_ARGS__, nullptr})

static void check_refused_by(const char *path, const char *const *arguments) {
    const char *before = digest_of(path);
    Output output = run_arguments(arguments);
    assert_int_equal(output.status, 1);
    assert_contains(output.err, REFUSAL);
    assert_string_equal(digest_of(path), before);
}

static const char *from_later_release(const char *name) {
    set_member(at(name), "version", json_integer(99));
    return at(name);
}

static void a_later_model_or_settings_file_is_refused(void **) {
    enum { VERSION_AT = 8 };
    const char *model = at("melt-pool.model"), *weld = at("weld.csv");
    FILE *file = fopen(model, "r+b");
    assert_true(fseek(file, VERSION_AT, SEEK_SET) == 0 && fputc(99, file) == 99 && fclose(file) == 0);
    check_refused(model, "weldloop", "predict", "--model", model, weld);
    check_refused(model, "weldloop-edge", "predictor", "--model", model, weld);
    const char *options = scratch_file("later.conf", "[predictor]\nnovelty = 1\nversion = 99\n");
    check_refused(options, "weldloop-edge", "predictor", "--options", options);
    const char *config = scratch_file("later.ini", "[novelty]\nsize = 1\n[schema]\nversion = 99\n");
    check_refused(config, "weldloop", "train", "melt-pool", "--config", config, "-o", at("new.model"), weld);
    assert_fails(invitation_decode("weldloop-invitation-99:e30=", &error), REFUSAL);
}

static void an_agents_later_files_are_refused(void **) {
    const char *agent = at("agent"), *weld = at("weld.csv");
    check_refused(from_later_release("agent/models.json"), "weldloop-edge", "predictor", "--data", agent,
                  weld);
    check_refused(from_later_release("agent/" AGENT_FILE), "weldloop-edge", "predictor", "--data", agent,
                  weld);
    check_refused(agent, "weldloop-edge", "enrol", "--data", agent, at("invitation.txt"));
    spool_sql(agent, "PRAGMA user_version = 99");
    check_refused(agent, "weldloop-edge", "predictor", "--data", agent, weld);
    check_refused(from_later_release(OPERATOR_FILE), "weldloop", "agent", "list", "--credentials",
                  at(OPERATOR_FILE));
}

static void later_keys_are_neither_renewed_nor_replaced(void **) {
    const char *keys = at("keys"), *data = plant->data;
    run_successfully("cp", "-r", at("backup/keys"), keys);
    from_later_release("keys/signing.json");
    check_refused(keys, "weldloop-server", "keys", keys, "another.example");
    check_refused(keys, "weldloop-server", "--keys", keys, "--data", data, "--listen", "127.0.0.1:0", "--url",
                  "https://another.example");
    check_refused(keys, "weldloop-server", "rotate", "certificate", "--keys", keys, "--data", data);
    check_refused(keys, "weldloop-server", "rotate", "signing-key", "--keys", keys, "--data", data);
    check_refused(keys, "weldloop-server", "restore", at("backup"), "--keys", keys, "--data", data);
}

static const char *dump_of_database(const char *conninfo) {
    g_autofree char *program = cluster_program("pg_dump", nullptr);
    return run_successfully("sh", "-c", "\"$0\" \"$1\" | grep -v 'restrict '", program, conninfo);
}

static void a_later_backup_or_database_is_refused(void **) {
    const char *data = plant->data, *manifest = at("backup/backup.json");
    Cluster *cluster = cluster_start(data, nullptr);
    g_autofree char *conninfo = cluster_conninfo(data, nullptr);
    await_sql("true");
    set_member(manifest, "database_version", json_integer(99));
    check_refused(at("backup"), "weldloop-server", "restore", at("backup"), "--data", data, "--database",
                  conninfo);
    from_later_release("backup/backup.json");
    check_refused(at("backup"), "weldloop-server", "restore", at("backup"), "--data", data, "--database",
                  conninfo);

    /* Neither has put anything into the database, or this would fail. */
    run_successfully("weldloop-server", "restore", format("%s/backup", fixtures), "--data", data,
                     "--database", conninfo);
    sql("INSERT INTO migrations VALUES (99)");
    const char *before = dump_of_database(conninfo);
    assert_contains(before, "CREATE TABLE public.migrations");
    check_refused(at(""), "weldloop-server", "--data", data, "--database", conninfo, "--listen",
                  "127.0.0.1:0");
    check_refused(at(""), "weldloop-server", "backup", at("again"), "--data", data, "--database", conninfo);
    run_successfully("weldloop-server", "rotate", "certificate", "--data", data, "--database", conninfo);
    process_add(plant->trainer, "--database", conninfo, nullptr);
    assert_succeeds(process_start(plant->trainer, &error));
    await_log(plant->trainer, REFUSAL);
    process_stop(plant->trainer, SIGTERM);
    assert_true(g_str_equal(dump_of_database(conninfo), before));
    cluster_stop(cluster);
}

#define on_fixtures(test, folder)                                                                            \
    cmocka_unit_test_prestate_setup_teardown(test, copy_fixtures, plant_down, folder)

int main(void) {
    g_autoptr(GPtrArray) paths = folder_list(SOURCE_DIR "/tests/formats", nullptr);
    int failures = 0;
    for (size_t i = 0; i < paths->len; i++) {
        const struct CMUnitTest tests[] = {
            on_fixtures(models_and_settings_open, paths->pdata[i]),
            on_fixtures(a_backup_serves_its_operator_and_takes_its_agents_spool, paths->pdata[i]),
        };
        if (g_file_test(paths->pdata[i], G_FILE_TEST_IS_DIR))
            failures += cmocka_run_group_tests_name(paths->pdata[i], tests, nullptr, nullptr);
    }
    char present[] = SOURCE_DIR "/tests/formats/" WELDLOOP_VERSION;
    const struct CMUnitTest tests[] = {
        on_fixtures(a_later_model_or_settings_file_is_refused, present),
        on_fixtures(an_agents_later_files_are_refused, present),
        on_fixtures(later_keys_are_neither_renewed_nor_replaced, present),
        on_fixtures(a_later_backup_or_database_is_refused, present),
    };
    return failures + cmocka_run_group_tests(tests, nullptr, nullptr);
}
