/* What an agent does with the models that it is sent. Each test has a group of its own. */
#include "cloud/keys/keys.h"
#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/sim/weld_sim.h"
#include "common/tasks/melt_pool/model_file.h"
#include "tests/support/footprint.h"
#include "tests/support/forgery.h"
#include "tests/support/impostor.h"
#include "tests/support/small_disk.h"

#include <float.h>
#include <signal.h>

typedef struct {
    Cell *cell;
    int64_t first_release;
} Stand;

static Stand stand_up(const char *group) {
    weldloop("group", "set", "--create", "--group", group, "learning.start=on-request",
             "rollout.mode=direct");
    Stand stand = {started_cell(group, group), publish(good_model(), group)};
    await_running(stand.cell, stand.first_release);
    await_value(rollout_path(group), "stage", "\"done\"");
    return stand;
}

static const char *hash_of(int64_t release) {
    return json_get_text(api_get(format("/v1/releases/%" PRId64, release)), "bundle");
}

static void expect_verdicts_from(Cell *cell, int64_t release) {
    Score score = weld_some(cell, "nominal", 2, 1);
    assert_true(score_frame_count(&score) > 300);
    assert_memory_equal(cell->model, hash_of(release), 12);
}

static void a_bad_bundle_is_tried_once_reported_and_blocked_across_restarts(void **) {
    static const char *const reasons[FORGERIES] = {
        [FORGED_CHANGED] = "signature does not hold",
        [FORGED_TRUNCATED] = "signature does not hold",
        [FORGED_FOREIGN] = "signature does not hold",
        [FORGED_SWAPPED] = "another model",
        [FORGED_NAN] = "not finite",
        [FORGED_UNTESTED] = "fails its test vectors",
    };
    Stand stand = stand_up("bad");
    const char *release = nullptr;
    for (Forgery how = 0; how < FORGERIES; how++) {
        release = format("%" PRId64, forge_release(good_model(), how, "bad"));
        json_t *ended = await_words(format("/v1/rollouts/%s", id_of(weldloop("rollout", "start", release))),
                                    "ended_at", "Z");
        assert_string_equal(json_get_text(ended, "stage"), "rolled_back");
        assert_contains(json_get_text(ended, "reason"), reasons[how]);
        assert_contains(run_program("weldloop", "rollout", "start", release).err, "never offered again");
        expect_verdicts_from(stand.cell, stand.first_release);
    }

    /* Even if it is assigned again, after a restart. */
    cell_agent_stop(&stand.cell->predictor, SIGKILL);
    sql(format("UPDATE releases SET withdrawn_at = NULL WHERE id = %s", release));
    weldloop("pin", "bad", release);
    assert_succeeds(cell_start(stand.cell, &error));
    await_value(agent_path(&stand.cell->predictor), "acknowledged", "true");
    expect_verdicts_from(stand.cell, stand.first_release);
    const char *log = log_text(stand.cell->predictor.process);
    assert_ptr_equal(strstr(log, "blocked: the model fails"), g_strrstr(log, "blocked: the model fails"));
    assert_contains(log, "blocked: the model fails");
}

static void the_server_will_not_sign_what_the_edge_would_refuse(void **) {
    const struct {
        Forgery how;
        const char *reason;
    } cases[] = {{FORGED_NAN, "not finite"},
                 {FORGED_UNTESTED, "fails its test vectors"},
                 {FORGED_TRUNCATED, "cut short"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GBytes) file = forge(good_model(), cases[i].how, &(Hex){});
        assert_succeeds(file_write(scratch("bad.model"), file, FILE_PRIVATE, &error));
        assert_contains(run_program("weldloop", "release", "publish", scratch("bad.model")).err,
                        cases[i].reason);
    }
}

static void send_frames(Cell *cell, const Weld *weld, size_t first, size_t end) {
    for (size_t i = first; i < end; i++) {
        Verdict verdict;
        cell_send_frame(cell, weld, i);
        assert_succeeds(cell_read_verdict(cell, &verdict, &error));
    }
}

static void a_swap_waits_for_the_welds_end_unless_forced(void **) {
    Stand stand = stand_up("swap");
    Cell *cell = stand.cell;
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 2, 1, 4);
    const Weld *weld = welds->pdata[0];
    assert_succeeds(cell_start_weld(cell, &error));
    send_frames(cell, weld, 0, 50);
    int64_t second = publish_variant(1, "swap");
    await_sql(format("(SELECT status ->> 'ready' FROM agents WHERE id = %" PRId64 ") IS NOT NULL",
                     cell->predictor.id));
    send_frames(cell, weld, 50, weld->frame_count);
    assert_memory_equal(cell->model, hash_of(stand.first_release), 12);
    /* Loaded is not running: success comes only from the running hash. */
    await_words(rollout_path("swap"), "reason", "waiting for cell swap to run it");

    assert_succeeds(cell_end_weld(cell, weld, nullptr, &error));
    await_value(rollout_path("swap"), "stage", "\"done\"");
    assert_succeeds(cell_start_weld(cell, &error));
    send_frames(cell, weld, 0, 50);
    assert_memory_equal(cell->model, hash_of(second), 12);

    /* The earlier bundle is still on the device. Were it fetched again, its file would be new. */
    const char *stamp = run_successfully(
        "stat", "-c", "%i %y", format("%s/models/%s", cell->predictor.folder, hash_of(stand.first_release)));
    weldloop("rollback", "--group", "swap", "--force");
    await_value(agent_path(&cell->predictor), "acknowledged", "true");
    send_frames(cell, weld, 50, 60);
    assert_memory_equal(cell->model, hash_of(stand.first_release), 12);
    assert_string_equal(
        run_successfully("stat", "-c", "%i %y",
                         format("%s/models/%s", cell->predictor.folder, hash_of(stand.first_release))),
        stamp);
}

static void a_new_model_brings_its_own_rules_for_columns(void **) {
    weldloop("group", "set", "--create", "--group", "columns", "rollout.mode=direct");
    g_autoptr(Config) config = small_config();
    config->inputs = INPUTS_ALL;
    g_autoptr(Model) with_xray = untrained_model(config);
    config->inputs = INPUTS_CAMERA;
    g_autoptr(Model) without = untrained_model(config);
    Cell *cell = started_cell("columns", "columns");
    await_running(cell, publish(with_xray, "columns"));
    await_value(rollout_path("columns"), "stage", "\"done\"");

    g_autoptr(GString) header = g_string_new("time_s");
    g_autoptr(GString) row = g_string_new("1");
    const Inputs camera = config_inputs(config);
    for (size_t i = 0; i < camera.count; i++) {
        g_string_append_printf(header, ",%s", config->schema.features[camera.features[i]]);
        g_string_append(row, ",1");
    }
    assert_succeeds(cell_connect(&cell->predictor, header->str, &error));
    fprintf(cell->predictor.input, "%s\n", row->str);
    assert_fails(cell_read_verdict(cell, &(Verdict){}, &error), "bad_line");
    await_running(cell, publish(without, "columns"));
    fprintf(cell->predictor.input, "%s\n", row->str);
    assert_succeeds(cell_read_verdict(cell, &(Verdict){}, &error));
}

static void a_thousand_swaps_under_load_skip_no_frame_and_mix_no_weights(void **) {
    enum { SWAPS = 1000, WARM_UP = 200, FRAMES = 24 };
    Stand stand = stand_up("churn");
    g_autoptr(Model) other = model_copy(good_model());
    tensors_find(other->weights, "fc2.bias")->data[1] += 3;
    tensors_find(other->weights, "lstm.bias_ih_l0")->data[0] += 3;
    int64_t releases[] = {stand.first_release, publish(other, "churn")};
    const char *hashes[] = {hash_of(releases[0]), hash_of(releases[1])};
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 2, 1, 4);
    Weld *weld = welds->pdata[0];
    weld->frame_count = FRAMES;
    g_autoptr(Predictor) first = predictor_new(good_model(), &other->config->alarm);
    g_autoptr(Predictor) second = predictor_new(other, &other->config->alarm);
    Verdict *expected[] = {predictor_run(first, weld), predictor_run(second, weld)};
    process_stop(plant->trainer, SIGTERM);

    const pid_t agent = stand.cell->predictor.process->pid;
    int64_t warm_kb = 0;
    for (size_t swap = 0; swap < SWAPS; swap++) {
        size_t wanted = swap % 2;
        json_decref(plant_post(plant, "/v1/pins",
                               json_pack("{ss sI}", "cell", "churn", "release", (json_int_t)releases[wanted]),
                               nullptr));
        for (size_t running = !wanted; running != wanted;) {
            assert_succeeds(cell_start_weld(stand.cell, &error));
            for (size_t i = 0; i < FRAMES; i++)
                cell_send_frame(stand.cell, weld, i);
            for (size_t i = 0; i < FRAMES; i++) {
                Verdict verdict;
                assert_succeeds(cell_read_verdict(stand.cell, &verdict, &error));
                running = i == 0 ? (size_t)g_str_has_prefix(hashes[1], stand.cell->model) : running;
                assert_true(g_str_has_prefix(hashes[running], stand.cell->model));
                assert_int_equal(verdict.state, expected[running][i].state);
                assert_all_near(verdict.probabilities, expected[running][i].probabilities,
                                verdict.state == STATE_NONE ? 0 : 3, 2e-6);
            }
            fputs("end\n", stand.cell->predictor.input);
        }
        warm_kb = swap == WARM_UP ? footprint_of(agent).private_kb : warm_kb;
    }
    /* One leaked model a swap would be some 200 MB. */
    assert_between((double)(footprint_of(agent).private_kb - warm_kb), -1e6,
                   MEMORY_IS_TRUE ? 8000 : INFINITY);
    fflush(stand.cell->predictor.input);
    await_value(agent_path(&stand.cell->predictor), "stored_records",
                format("%" PRId64, stand.cell->predictor.records_sent));
    g_free(expected[0]);
    g_free(expected[1]);
}

static void an_agent_that_a_new_model_crashes_reverts_alone(void **) {
    /* ThreadSanitizer may put a sent SIGSEGV off, and the program then outlives it. */
    if (g_str_has_suffix(program_folder(), "/thread/bin"))
        skip();
    Stand stand = stand_up("crash");
    int64_t second = publish_variant(2, "crash");
    await_running(stand.cell, second);
    process_stop(plant->server, SIGTERM);

    /* One unexplained end may be a power cut, and blames nobody. */
    cell_agent_stop(&stand.cell->predictor, SIGKILL);
    assert_succeeds(cell_start(stand.cell, &error));
    weld_some(stand.cell, "nominal", 2, 1);
    const char *after_power_cut = format("%s", stand.cell->model);
    cell_agent_stop(&stand.cell->predictor, SIGSEGV);
    assert_succeeds(cell_start(stand.cell, &error));
    weld_some(stand.cell, "nominal", 2, 1);

    assert_succeeds(plant_start_server(plant, &error));
    assert_memory_equal(after_power_cut, hash_of(second), 12);
    assert_memory_equal(stand.cell->model, hash_of(stand.first_release), 12);
    await_words(agent_path(&stand.cell->predictor), "faults", "crashed while it was on trial");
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
        g_autoptr(GBytes) encoded = model_encode(model, nullptr);
        g_autoptr(Predictor) predictor = predictor_new(model, &model->config->alarm);
        g_autofree Verdict *verdicts = encoded ? predictor_run(predictor, weld) : nullptr;
        for (size_t i = 0; verdicts && i < weld->frame_count; i++)
            if (verdicts[i].reason == REASON_MODEL_FAILED)
                return g_steal_pointer(&model);
    }
    return nullptr;
}

static void an_agent_whose_new_model_fails_reverts_alone(void **) {
    Stand stand = stand_up("fails");
    g_autoptr(Weld) weld = weld_simulate(&(SimPlan){"nominal", SIM_COLLAPSES, .duration_s = 4}, "w");
    g_autoptr(Model) fragile = model_that_overflows_on(weld);
    assert_non_null(fragile);
    const char *first = hash_of(stand.first_release);
    await_running(stand.cell, publish(fragile, "fails"));
    process_stop(plant->server, SIGTERM);
    assert_succeeds(cell_weld(stand.cell, weld, nullptr, nullptr, &error));
    await_log(stand.cell->predictor.process, format("now running model %.12s", first));
    assert_succeeds(cell_weld(stand.cell, weld, nullptr, nullptr, &error) &&
                    plant_start_server(plant, &error));
    assert_memory_equal(stand.cell->model, first, 12);
    await_words(agent_path(&stand.cell->predictor), "faults", "its output was not finite");
}

static void a_device_in_1970_or_2040_predicts_names_the_fault_and_updates(void **) {
    Stand stand = stand_up("clock");
    CellAgent *agent = &stand.cell->predictor;
    const int64_t starts_s[] = {IN_1970_S, IN_2040_S};
    for (int i = 0; i < 2; i++) {
        cell_agent_stop(agent, SIGTERM);
        set_clock(agent, starts_s[i] - clock_wall_us() / US_PER_S);
        assert_succeeds(cell_start(stand.cell, &error));
        await_words(agent_path(agent), "faults", i ? "the year 2040" : "the year 1970");
        int64_t release = publish_variant(10 + i, "clock");
        await_value(rollout_path("clock"), "stage", "\"done\"");
        expect_verdicts_from(stand.cell, release);
    }
    set_clock(agent, 0);
    await_value(agent_path(agent), "faults", "[]");

    /* Verification is still on: with another authority pinned, it will not talk to this server. */
    cell_agent_stop(agent, SIGTERM);
    assert_succeeds(keys_prepare(scratch("other-keys"), (const char *[]){"127.0.0.1", nullptr}, &error));
    g_autoptr(Keys) other = keys_load(scratch("other-keys"), nullptr);
    g_autoptr(Credentials) credentials =
        credentials_read_file(format("%s/credentials.json", agent->folder), nullptr);
    g_free(credentials->authority);
    credentials->authority = g_strdup(other->authority);
    assert_succeeds(
        credentials_write_file(credentials, format("%s/credentials.json", agent->folder), &error) &&
        cell_start(stand.cell, &error));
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

static Assignment stored_assignment(const CellAgent *agent) {
    g_autoptr(json_t) stored = json_read_file(format("%s/models.json", agent->folder), 1, nullptr);
    Assignment assignment = {};
    assert_succeeds(assignment_from_json(json_object_get(stored, "assignment"), &assignment, &error));
    return assignment;
}

static void an_agent_offline_through_rotations_catches_up_and_refuses_the_old(void **) {
    Stand stand = stand_up("keys");
    CellAgent *agent = &stand.cell->predictor;
    g_autoptr(Keys) retired = keys_load(format("%s/keys", plant->data), nullptr);
    cell_agent_stop(agent, SIGTERM);
    int64_t second = publish_variant(20, "keys");
    rotate("signing-key", nullptr);
    rotate("certificate", nullptr);
    rotate("signing-key", nullptr);
    await_log(plant->server, "signing key 3");
    rotate("certificate", make_plant_certificate());
    const char *health = format("%s/healthz", plant->credentials->url);
    run_successfully("curl", "-s", "--noproxy", "*", "--retry", "60", "--retry-all-errors", "--retry-delay",
                     "1", "--cacert", scratch("root.pem"), health);

    /* Its clock has been lost too, and the plant's certificate is newer than any time that it knows. */
    set_clock(agent, IN_1970_S - clock_wall_us() / US_PER_S);
    assert_succeeds(cell_start(stand.cell, &error));
    await_running(stand.cell, second);
    expect_verdicts_from(stand.cell, second);

    /* A server that has the right certificate still cannot give it orders under a retired key, or old ones.
     */
    cell_agent_stop(agent, SIGTERM);
    g_autoptr(Keys) keys = keys_load(format("%s/keys", plant->data), nullptr);
    const Assignment held = stored_assignment(agent);
    Assignment back = held;
    assert_true(hex_parse(hash_of(stand.first_release), &back.active));
    Assignment newer = back;
    newer.number++;
    Assignment foreign = newer;
    foreign.agent = secret_token();
    g_autoptr(Impostor) impostor = impostor_for(agent, keys);
    assert_succeeds(cell_start(stand.cell, &error));
    impostor_assign(impostor, retired->signing_key, &newer);
    await_log(agent->process, "signature does not hold");
    impostor_assign(impostor, keys->signing_key, &back);
    await_log(agent->process, "not newer");
    impostor_assign(impostor, keys->signing_key, &foreign);
    await_log(agent->process, "another agent");
    expect_verdicts_from(stand.cell, second);
    assert_int_equal(stored_assignment(agent).number, held.number);
    impostor_assign(impostor, keys->signing_key, &newer);
    await_that(stored_assignment(agent).number == newer.number);
}

int main([[maybe_unused]] int argc, char **argv) {
    small_disks_enable(argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_bad_bundle_is_tried_once_reported_and_blocked_across_restarts,
                                  cells_down),
        cmocka_unit_test(the_server_will_not_sign_what_the_edge_would_refuse),
        cmocka_unit_test_teardown(a_swap_waits_for_the_welds_end_unless_forced, cells_down),
        cmocka_unit_test_teardown(a_new_model_brings_its_own_rules_for_columns, cells_down),
        cmocka_unit_test_teardown(an_agent_that_a_new_model_crashes_reverts_alone, cells_down),
        cmocka_unit_test_teardown(an_agent_whose_new_model_fails_reverts_alone, cells_down),
        cmocka_unit_test_teardown(a_device_in_1970_or_2040_predicts_names_the_fault_and_updates, cells_down),
        cmocka_unit_test_teardown(an_agent_offline_through_rotations_catches_up_and_refuses_the_old,
                                  cells_down),
        cmocka_unit_test_teardown(a_thousand_swaps_under_load_skip_no_frame_and_mix_no_weights, cells_down),
    };
    return cmocka_run_group_tests(tests, plant_up_in_memory, plant_down);
}
