/* What an agent does with the models that it is sent. Each test has a group of its own. */
#include "cloud/keys/keys.h"
#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/sim/weld_sim.h"
#include "common/tasks/melt_pool/model_file.h"
#include "tests/support/http.h"

#include <float.h>
#include <signal.h>

typedef struct {
    Cell *cell;
    int64_t first_release;
} Station;

static Station station_up(const char *group) {
    weldloop("group", "set", "--create", "--group", group, "learning.start=on-request",
             "rollout.mode=direct");
    Station station = {started_cell(group, group), publish(good_model(), group)};
    await_running(station.cell, station.first_release);
    await_value(rollout_path(group), "stage", "\"done\"");
    return station;
}

static const char *hash_of(int64_t release) {
    return json_get_text(api_get(format("/v1/releases/%" PRId64, release)), "bundle");
}

static void expect_verdicts_from(Cell *cell, int64_t release) {
    Score score = weld_some(cell, "nominal", 2, 1);
    assert_true(score_frame_count(&score) > 300);
    assert_memory_equal(cell->model, hash_of(release), 12);
}

static GBytes *sign_with(const SigningKey *key, const Bundle *bundle) {
    g_autoptr(GBytes) file = bundle_encode(bundle);
    return bundle_sign(file, key, NULL);
}

/* What a tampered database, or a faulty trainer, would serve in place of a sound bundle. */
static GBytes *spoil(const char *how, int number, Hex *hash) {
    g_autoptr(Model) model = good_model_variant(number);
    g_autoptr(GBytes) sound = model_encode(model, NULL);
    g_autoptr(Bundle) bundle = bundle_decode(sound, NULL, NULL);
    g_autoptr(Keys) keys = keys_load(format("%s/keys", plant->data), NULL);
    g_autofree char *pem = signing_key_generate();
    g_autoptr(SigningKey) stranger = signing_key_from_pem(pem, NULL);
    if (g_str_equal(how, "nan") || g_str_equal(how, "untested"))
        tensors_find(bundle->weights, "fc2.bias")->data[0] += g_str_equal(how, "nan") ? NAN : 5;
    g_autoptr(GBytes) file = sign_with(g_str_equal(how, "foreign") ? stranger : keys->signing_key, bundle);
    size_t size = g_bytes_get_size(file);
    uint8_t *bytes = g_memdup2(g_bytes_get_data(file, NULL), size);
    *hash = g_str_equal(how, "swapped") ? secret_token()
                                        : digest_hex(bytes, size - DIGEST_BYTES - SIGNATURE_BYTES);
    bytes[size / 2] ^= g_str_equal(how, "changed");
    return g_bytes_new_take(bytes, g_str_equal(how, "truncated") ? size - 100 : size);
}

static void a_bad_bundle_is_tried_once_reported_and_blocked_across_restarts(G_GNUC_UNUSED void **state) {
    static const char *const cases[][2] = {
        {"changed", "signature does not hold"},
        {"truncated", "signature does not hold"},
        {"foreign", "signature does not hold"},
        {"swapped", "another model"},
        {"nan", "not finite"},
        {"untested", "fails its test vectors"},
    };
    Station station = station_up("bad");
    Hex hash;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GBytes) file = spoil(cases[i][0], 100 + (int)i, &hash);
        g_autofree char *encoded = g_base64_encode(g_bytes_get_data(file, NULL), g_bytes_get_size(file));
        const char *release = sql(format(
            "WITH b AS (INSERT INTO bundles VALUES ('%s', 1, '{}', decode('%s', 'base64')) RETURNING hash)"
            " INSERT INTO releases (line_id, bundle, requested_by, champions) SELECT id, hash, 'test', '{}'"
            " FROM b, lines WHERE group_name = 'bad' RETURNING id",
            hash.text, encoded));
        json_t *started = weldloop("rollout", "start", release);
        json_t *ended = await_value(format("/v1/rollouts/%" PRId64, json_get_integer(started, "id")), "stage",
                                    "\"rolled_back\"");
        assert_contains(json_get_text(ended, "reason"), cases[i][1]);
        assert_contains(run_program("weldloop", "rollout", "start", release).err, "never offered again");
        expect_verdicts_from(station.cell, station.first_release);
    }

    /* Even if it is assigned again, after a restart. */
    cell_agent_stop(&station.cell->predictor, SIGKILL);
    sql(format("UPDATE releases SET withdrawn_at = NULL WHERE bundle = '%s'", hash.text));
    weldloop("pin", "bad", sql(format("SELECT id FROM releases WHERE bundle = '%s'", hash.text)));
    assert_succeeds(cell_start(station.cell, &error));
    await_value(agent_path(&station.cell->predictor), "acknowledged", "true");
    expect_verdicts_from(station.cell, station.first_release);
    const char *log = log_text(station.cell->predictor.process);
    assert_ptr_equal(strstr(log, "blocked: the model fails"), g_strrstr(log, "blocked: the model fails"));
    assert_contains(log, "blocked: the model fails");
}

static void the_server_will_not_sign_what_the_edge_would_refuse(G_GNUC_UNUSED void **state) {
    const char *const cases[][2] = {
        {"nan", "not finite"}, {"untested", "fails its test vectors"}, {"truncated", "cut short"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GBytes) file = spoil(cases[i][0], 1, &(Hex){0});
        assert_succeeds(file_write(scratch("bad.model"), file, FILE_PRIVATE, &error));
        assert_contains(run_program("weldloop", "release", "publish", scratch("bad.model")).err, cases[i][1]);
    }
}

static void send_frames(Cell *cell, const Weld *weld, size_t first, size_t end) {
    for (size_t i = first; i < end; i++) {
        Verdict verdict;
        cell_send_frame(cell, weld, i);
        assert_succeeds(cell_read_verdict(cell, &verdict, &error));
    }
}

static void a_swap_waits_for_the_welds_end_unless_forced(G_GNUC_UNUSED void **state) {
    Station station = station_up("swap");
    Cell *cell = station.cell;
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 2, 1, 4);
    const Weld *weld = welds->pdata[0];
    assert_succeeds(cell_start_weld(cell, &error));
    send_frames(cell, weld, 0, 50);
    int64_t second = publish_variant(1, "swap");
    await_sql(format("(SELECT status ->> 'ready' FROM agents WHERE id = %" PRId64 ") IS NOT NULL",
                     cell->predictor.id));
    send_frames(cell, weld, 50, weld->frame_count);
    assert_memory_equal(cell->model, hash_of(station.first_release), 12);
    /* Loaded is not running: success comes only from the running hash. */
    await_words(rollout_path("swap"), "reason", "waiting for cell swap to run it");

    assert_succeeds(cell_end_weld(cell, weld, NULL, &error));
    await_value(rollout_path("swap"), "stage", "\"done\"");
    assert_succeeds(cell_start_weld(cell, &error));
    send_frames(cell, weld, 0, 50);
    assert_memory_equal(cell->model, hash_of(second), 12);

    /* The earlier bundle is still on the device. Were it fetched again, its file would be new. */
    const char *stamp =
        run_successfully("stat", "-c", "%i %y",
                         format("%s/models/%s", cell->predictor.folder, hash_of(station.first_release)));
    weldloop("rollback", "--group", "swap", "--force");
    await_value(agent_path(&cell->predictor), "acknowledged", "true");
    send_frames(cell, weld, 50, 60);
    assert_memory_equal(cell->model, hash_of(station.first_release), 12);
    assert_string_equal(
        run_successfully("stat", "-c", "%i %y",
                         format("%s/models/%s", cell->predictor.folder, hash_of(station.first_release))),
        stamp);
}

static int64_t resident_kb(const Process *process) {
    g_autofree char *status = NULL;
    assert_true(g_file_get_contents(format("/proc/%d/status", process->pid), &status, NULL, NULL));
    return g_ascii_strtoll(strstr(status, "RssAnon:") + strlen("RssAnon:"), NULL, 10);
}

static void a_thousand_swaps_under_load_skip_no_frame_and_mix_no_weights(G_GNUC_UNUSED void **state) {
    enum { SWAPS = 1000, WARM_UP = 200, FRAMES = 24 };
    Station station = station_up("churn");
    g_autoptr(Model) other = model_copy(good_model());
    tensors_find(other->weights, "fc2.bias")->data[1] += 3;
    tensors_find(other->weights, "lstm.bias_ih_l0")->data[0] += 3;
    int64_t releases[] = {station.first_release, publish(other, "churn")};
    const char *hashes[] = {hash_of(releases[0]), hash_of(releases[1])};
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 2, 1, 4);
    Weld *weld = welds->pdata[0];
    weld->frame_count = FRAMES;
    g_autoptr(Predictor) first = predictor_new(good_model(), &other->config->alarm);
    g_autoptr(Predictor) second = predictor_new(other, &other->config->alarm);
    Verdict *expected[] = {predictor_run(first, weld), predictor_run(second, weld)};
    process_stop(plant->trainer, SIGTERM);

    int64_t warm_kb = 0;
    for (size_t swap = 0; swap < SWAPS; swap++) {
        size_t wanted = swap % 2;
        json_decref(plant_post(plant, "/v1/pins",
                               json_pack("{ss sI}", "cell", "churn", "release", (json_int_t)releases[wanted]),
                               NULL));
        for (size_t running = !wanted; running != wanted;) {
            assert_succeeds(cell_start_weld(station.cell, &error));
            for (size_t i = 0; i < FRAMES; i++)
                cell_send_frame(station.cell, weld, i);
            for (size_t i = 0; i < FRAMES; i++) {
                Verdict verdict;
                assert_succeeds(cell_read_verdict(station.cell, &verdict, &error));
                running = i == 0 ? (size_t)g_str_has_prefix(hashes[1], station.cell->model) : running;
                assert_true(g_str_has_prefix(hashes[running], station.cell->model));
                assert_int_equal(verdict.state, expected[running][i].state);
                assert_all_near(verdict.probabilities, expected[running][i].probabilities,
                                verdict.state == STATE_NONE ? 0 : 3, 2e-6);
            }
            fputs("end\n", station.cell->predictor.input);
        }
        warm_kb = swap == WARM_UP ? resident_kb(station.cell->predictor.process) : warm_kb;
    }
    /* One leaked model a swap would be some 200 MB. */
    assert_between((double)(resident_kb(station.cell->predictor.process) - warm_kb), -1e6, 8000);
    fflush(station.cell->predictor.input);
    await_value(agent_path(&station.cell->predictor), "stored_records",
                format("%" PRId64, station.cell->predictor.records_sent));
    g_free(expected[0]);
    g_free(expected[1]);
}

static void an_agent_that_a_new_model_crashes_reverts_alone(G_GNUC_UNUSED void **state) {
    Station station = station_up("crash");
    int64_t second = publish_variant(2, "crash");
    await_running(station.cell, second);
    process_stop(plant->server, SIGTERM);

    /* One unexplained end may be a power cut, and blames nobody. */
    cell_agent_stop(&station.cell->predictor, SIGKILL);
    assert_succeeds(cell_start(station.cell, &error));
    weld_some(station.cell, "nominal", 2, 1);
    const char *after_power_cut = format("%s", station.cell->model);
    cell_agent_stop(&station.cell->predictor, SIGSEGV);
    assert_succeeds(cell_start(station.cell, &error));
    weld_some(station.cell, "nominal", 2, 1);

    assert_succeeds(plant_start_server(plant, &error));
    assert_memory_equal(after_power_cut, hash_of(second), 12);
    assert_memory_equal(station.cell->model, hash_of(station.first_release), 12);
    await_words(agent_path(&station.cell->predictor), "faults", "crashed while it was on trial");
}

/* Sound on its test vectors, but one unit that they leave dark overflows the output on this weld. */
static Model *model_that_overflows_on(const Weld *weld) {
    const size_t units = good_model()->config->mlp_units;
    for (size_t trial = 0; trial < 20 * units; trial++) {
        g_autoptr(Model) model = model_copy(good_model());
        size_t unit = trial % units;
        size_t dimming = trial / units;
        Tensor *weight = tensors_find(model->weights, "fc1.weight");
        float *bias = &tensors_find(model->weights, "fc1.bias")->data[unit];
        *bias = 1e6f * (*bias - 0.25f * (float)dimming);
        for (size_t i = 0; i < weight->shape.sizes[1]; i++)
            weight->data[unit * weight->shape.sizes[1] + i] *= 1e6f;
        tensors_find(model->weights, "fc2.weight")->data[unit] = FLT_MAX;
        g_autoptr(GBytes) encoded = model_encode(model, NULL);
        g_autoptr(Predictor) predictor = predictor_new(model, &model->config->alarm);
        g_autofree Verdict *verdicts = encoded ? predictor_run(predictor, weld) : NULL;
        for (size_t i = 0; verdicts && i < weld->frame_count; i++)
            if (verdicts[i].reason == REASON_MODEL_FAILED)
                return g_steal_pointer(&model);
    }
    return NULL;
}

static void an_agent_whose_new_model_fails_reverts_alone(G_GNUC_UNUSED void **state) {
    Station station = station_up("fails");
    g_autoptr(Weld) weld = weld_simulate(&(SimPlan){"nominal", SIM_COLLAPSES, .duration_s = 4}, "w");
    g_autoptr(Model) fragile = model_that_overflows_on(weld);
    assert_non_null(fragile);
    const char *first = hash_of(station.first_release);
    await_running(station.cell, publish(fragile, "fails"));
    process_stop(plant->server, SIGTERM);
    assert_succeeds(cell_weld(station.cell, weld, NULL, NULL, &error));
    await_log(station.cell->predictor.process, format("now running model %.12s", first));
    assert_succeeds(cell_weld(station.cell, weld, NULL, NULL, &error) && plant_start_server(plant, &error));
    assert_memory_equal(station.cell->model, first, 12);
    await_words(agent_path(&station.cell->predictor), "faults", "its output was not finite");
}

static void a_device_in_1970_or_2040_predicts_names_the_fault_and_updates(G_GNUC_UNUSED void **state) {
    Station station = station_up("clock");
    CellAgent *agent = &station.cell->predictor;
    const int64_t starts_s[] = {86400, 2209075200};
    for (int i = 0; i < 2; i++) {
        cell_agent_stop(agent, SIGTERM);
        set_clock(agent, starts_s[i] - clock_wall_us() / US_PER_S);
        assert_succeeds(cell_start(station.cell, &error));
        await_words(agent_path(agent), "faults", i ? "the year 2040" : "the year 1970");
        int64_t release = publish_variant(10 + i, "clock");
        await_value(rollout_path("clock"), "stage", "\"done\"");
        expect_verdicts_from(station.cell, release);
    }

    /* Verification is still on: with another authority pinned, it will not talk to this server. */
    cell_agent_stop(agent, SIGTERM);
    assert_succeeds(keys_prepare(scratch("other-keys"), (const char *[]){"127.0.0.1", NULL}, &error));
    g_autoptr(Keys) other = keys_load(scratch("other-keys"), NULL);
    g_autoptr(Credentials) credentials =
        credentials_read_file(format("%s/credentials.json", agent->folder), NULL);
    g_free(credentials->authority);
    credentials->authority = g_strdup(other->authority);
    assert_succeeds(
        credentials_write_file(credentials, format("%s/credentials.json", agent->folder), &error) &&
        cell_start(station.cell, &error));
    await_log(agent->process, "SSL certificate problem");
}

static void rotate(const char *what, const char *file) {
    run_successfully("weldloop-server", "rotate", what, "--data", plant->data, file);
}

static const char *make_plant_certificate(void) {
    const char *root_key = scratch("root.key");
    const char *root = scratch("root.pem");
    run_successfully("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=Plant root",
                     "-keyout", root_key, "-out", root);
    const char *leaf =
        run_successfully("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj",
                         "/CN=Plant server", "-addext", "subjectAltName=IP:127.0.0.1", "-addext",
                         "basicConstraints=CA:FALSE", "-CA", root, "-CAkey", root_key, "-keyout", "-");
    return scratch_file("plant.pem", format("%s%s", leaf, run_successfully("cat", root)));
}

static void an_agent_offline_through_rotations_catches_up_and_refuses_the_old(G_GNUC_UNUSED void **state) {
    Station station = station_up("keys");
    CellAgent *agent = &station.cell->predictor;
    g_autoptr(Keys) retired = keys_load(format("%s/keys", plant->data), NULL);
    cell_agent_stop(agent, SIGTERM);
    int64_t second = publish_variant(20, "keys");
    rotate("signing-key", NULL);
    rotate("certificate", NULL);
    rotate("signing-key", NULL);
    await_log(plant->server, "signing key 3");
    rotate("certificate", make_plant_certificate());
    const char *health = format("%s/healthz", plant->credentials->url);
    run_successfully("curl", "-s", "--noproxy", "*", "--retry", "60", "--retry-all-errors", "--retry-delay",
                     "1", "--cacert", scratch("root.pem"), health);

    /* Its clock has been lost too, and the plant's certificate is newer than any time that it knows. */
    set_clock(agent, 86400 - clock_wall_us() / US_PER_S);
    assert_succeeds(cell_start(station.cell, &error));
    await_running(station.cell, second);
    expect_verdicts_from(station.cell, second);

    /* What it has stored now refuses a retired key, a replay, and another agent's orders. */
    g_autoptr(json_t) stored = json_read_file(format("%s/models.json", agent->folder), 1, NULL);
    g_autoptr(Keys) keys = keys_load(format("%s/keys", plant->data), NULL);
    Trust trust = {json_get_integer(stored, "generation")};
    Assignment current = {0};
    assert_true(hex_parse(json_get_text(stored, "signing_key"), &trust.key) &&
                assignment_from_json(json_object_get(stored, "assignment"), &current, NULL));
    Assignment newer = current;
    newer.number++;
    Assignment foreign = newer;
    foreign.agent = secret_token();
    char *statements[] = {
        assignment_sign(retired->signing_key, &newer), assignment_sign(keys->signing_key, &current),
        assignment_sign(keys->signing_key, &foreign), assignment_sign(keys->signing_key, &newer)};
    assert_fails(assignment_accept(statements[0], &trust, &current, &error), "signature does not hold");
    assert_fails(assignment_accept(statements[1], &trust, &current, &error), "not newer");
    assert_fails(assignment_accept(statements[2], &trust, &current, &error), "another agent");
    assert_succeeds(assignment_accept(statements[3], &trust, &current, &error));
    for (size_t i = 0; i < G_N_ELEMENTS(statements); i++)
        g_free(statements[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_bad_bundle_is_tried_once_reported_and_blocked_across_restarts,
                                  cells_down),
        cmocka_unit_test(the_server_will_not_sign_what_the_edge_would_refuse),
        cmocka_unit_test_teardown(a_swap_waits_for_the_welds_end_unless_forced, cells_down),
        cmocka_unit_test_teardown(an_agent_that_a_new_model_crashes_reverts_alone, cells_down),
        cmocka_unit_test_teardown(an_agent_whose_new_model_fails_reverts_alone, cells_down),
        cmocka_unit_test_teardown(a_device_in_1970_or_2040_predicts_names_the_fault_and_updates, cells_down),
        cmocka_unit_test_teardown(an_agent_offline_through_rotations_catches_up_and_refuses_the_old,
                                  cells_down),
        cmocka_unit_test_teardown(a_thousand_swaps_under_load_skip_no_frame_and_mix_no_weights, cells_down),
    };
    return cmocka_run_group_tests(tests, plant_up, plant_down);
}
