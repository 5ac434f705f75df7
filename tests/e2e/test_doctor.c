/* The doctor finds each fault of a set-up, and no others. */
#include "common/crypto/certificates.h"
#include "tests/support/http.h"
#include "tests/support/lone_predictor.h"

#include <signal.h>

/* "check:grade" for each finding that is not ok. The disk is as full as it happens to be. */
static const char *troubles(Output output) {
    g_autoptr(json_t) report = last_line_json(output.out);
    const char *found = "";
    size_t index = 0;
    json_t *item = nullptr;
    json_array_foreach (json_object_get(report, "items"), index, item) {
        const char *finding = format("%s:%s", json_get_text(item, "check"), json_get_text(item, "grade"));
        assert_int_equal(json_get_text(item, "advice") == nullptr, g_str_has_suffix(finding, ":ok"));
        if (!g_str_has_suffix(finding, ":ok") && !g_str_equal(finding, "disk:warning"))
            found = format("%s%s%s", found, *found ? " " : "", finding);
    }
    assert_int_equal(output.status, strstr(found, ":fault") != nullptr);
    return found;
}

static const char *examine(const char *folder) {
    return troubles(run_program("weldloop-edge", "doctor", "--json", "--data", folder));
}

static void it_follows_a_cell_from_nothing_to_working_and_back(void **) {
    assert_string_equal(examine(scratch("absent")), "disk:fault credentials:fault");
    Cell *cell = enrolled_cell("cell-1", nullptr);
    const char *folder = cell->predictor.folder;
    assert_string_equal(examine(cell->labeler.folder), "");
    assert_string_equal(examine(folder), "model:fault");
    assert_string_equal(troubles(run_program("weldloop", "doctor", "--json")), "model:warning");
    weldloop("release", "publish", patient_model());
    await_that(g_str_equal(examine(folder), "model:warning"));
    assert_succeeds(cell_start(cell, &error));
    await_running(cell, 1);
    run_successfully("weldloop-server", "rotate", "signing-key", "--data", plant->data);
    await_log(plant->server, "changed keys");
    await_that(g_str_equal(examine(folder), ""));
    await_that(g_str_equal(examine(plant->data), ""));

    set_clock(&cell->labeler, 3600);
    assert_string_equal(
        troubles(run_program(
            "env",
            format("LD_PRELOAD=%s", g_environ_getenv(cell->labeler.process->environment, "LD_PRELOAD")),
            "FAKETIME=+500d", "FAKETIME_DONT_FAKE_MONOTONIC=1", program_path("weldloop-edge"), "doctor",
            "--json", "--data", folder)),
        "clock:warning");
    assert_string_equal(
        troubles(run_program("weldloop-edge", "doctor", "--json", "--model", scratch_file("m", "no model"))),
        "model:fault");
    weldloop("agent", "revoke", format("%" PRId64, cell->predictor.id));
    assert_string_equal(examine(folder), "access:fault");

    g_autofree char *other = authority_generate();
    Credentials credentials = *plant->credentials;
    g_autofree char *certificate = identity_certificate(other, nullptr);
    credentials.authority = certificate;
    assert_succeeds(credentials_write_file(&credentials, scratch("other.json"), &error));
    assert_string_equal(
        troubles(run_program("weldloop-edge", "doctor", "--json", "--credentials", scratch("other.json"))),
        "certificate:fault");
    process_stop(plant->server, SIGTERM);
    assert_string_equal(examine(folder), "server:fault");
}

static void the_alert_rules_use_only_metrics_that_the_server_has(void **) {
    enrolled_cell("cell-1", nullptr);
    weldloop("release", "publish", patient_model());
    weldloop("job", "start");
    const char *metrics =
        http_request("GET", "/metrics", plant->credentials->token.text, nullptr, nullptr).body;
    assert_contains(metrics, "weldloop_certificate_days_left 39");
    g_auto(GStrv) names = g_strsplit(
        run_successfully("grep", "-oE", "weldloop_[a-z_]+", (SOURCE_DIR "/deploy/prometheus/alerts.yml")),
        "\n", -1);
    for (char **name = names; **name; name++)
        assert_contains(metrics, format("# TYPE %s ", *name));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(it_follows_a_cell_from_nothing_to_working_and_back, plant_up,
                                        plant_down),
        cmocka_unit_test_setup_teardown(the_alert_rules_use_only_metrics_that_the_server_has, plant_up,
                                        plant_down),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
