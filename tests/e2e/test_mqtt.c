/* A real Mosquitto broker, with TLS and passwords, drives and reads an agent. */
#include "common/base/files.h"
#include "common/tasks/melt_pool/config.h"
#include "tests/support/lone_predictor.h"
#include "tests/support/ports.h"

#include <signal.h>

static const char *port;
static const char *url;
static const char *strict_port; /* wants a client certificate, and no password */

#define CLIENT "-h", "localhost", "-p", port, "--cafile", scratch("broker.crt"), "-u", "cell", "-P", "secret"
#define AGENT                                                                                                \
    "--mqtt", url, "--mqtt-topic", "c1", "--mqtt-user", "cell", "--mqtt-password-file", scratch("password"), \
        "--mqtt-input"

static void make_certificate(const char *name) {
    run_successfully("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=localhost",
                     "-keyout", scratch(format("%s.key", name)), "-out", scratch(format("%s.crt", name)));
}

static int prepare(void **) {
    port = free_port();
    do
        strict_port = free_port();
    while (g_str_equal(strict_port, port));
    url = format("mqtts://localhost:%s", port);
    make_certificate("broker");
    make_certificate("other");
    make_certificate("client");
    run_successfully("mosquitto_passwd", "-c", "-b", scratch("users"), "cell", "secret");
    scratch_file("password", "secret\r\n");
    scratch_file(
        "mosquitto.conf",
        format(
            "user %s\nlistener %s 127.0.0.1\ncertfile %s\nkeyfile %s\npassword_file %s\n"
            "listener %s 127.0.0.1\ncertfile %s\nkeyfile %s\ncafile %s\nrequire_certificate true\nuse_identity_as_username true\n",
            g_get_user_name(), port, scratch("broker.crt"), scratch("broker.key"), scratch("users"),
            strict_port, scratch("broker.crt"), scratch("broker.key"), scratch("client.crt")));
    return 0;
}

static Process *started_broker(void) {
    remove(scratch("broker.log"));
    Process *broker = kept_process(
        process_new(scratch("broker.log"), "/usr/sbin/mosquitto", "-c", scratch("mosquitto.conf"), nullptr));
    assert_succeeds(process_start(broker, &error));
    await_log(broker, " running");
    return broker;
}

/* Its log has a line for each message: the topic, and the payload. */
static Process *started_listener(void) {
    remove(scratch("heard.log"));
    Process *listener = kept_process(process_new(scratch("heard.log"), "/usr/bin/mosquitto_sub", CLIENT, "-v",
                                                 "-t", "c1/+", "-T", "c1/input", nullptr));
    assert_succeeds(process_start(listener, &error));
    await_log(listener, "\"online\":true");
    return listener;
}

static void send_input(const char *message) {
    run_successfully("mosquitto_pub", CLIENT, "-t", "c1/input", "-m", message);
}

static void send_weld(const char *weld) {
    g_autoptr(GString) lines = g_string_new(nullptr);
    for (int i = 0; i <= WINDOW_FRAMES + 2; i++)
        g_string_append_printf(lines, "%.2f,%s," SOME_FRAME "\n", i / 100.0, weld);
    send_input(lines->str);
}

static json_t *retained_status(void) {
    return last_line_json(
        run_successfully("mosquitto_sub", CLIENT, "-t", "c1/status", "-C", "1", "-W", "30"));
}

/* Waits for the first message on the topic that holds the words. */
static json_t *heard(const Process *listener, const char *topic, const char *words) {
    g_autofree char *escaped = g_regex_escape_string(words, -1);
    g_autoptr(GRegex) pattern =
        g_regex_new(format("^c1/%s (.*%s.*)\n", topic, escaped), G_REGEX_MULTILINE, 0, nullptr);
    await_that(g_regex_match(pattern, log_text(listener), 0, nullptr));
    g_auto(GStrv) parts = g_regex_split(pattern, log_text(listener), 0);
    return last_line_json(parts[1]);
}

static void features_go_in_and_verdicts_come_out_through_a_restart(void **) {
    Process *agent = started_predictor(AGENT, "--mqtt-ca", scratch("broker.crt"));
    await_log(agent, "Connection refused");
    Process *broker = started_broker();
    Process *listener = started_listener();
    send_weld("w1");
    assert_string_equal(json_get_text(heard(listener, "verdict", "\"frame\":0,"), "reason"), "warming_up");
    json_t *verdict = heard(listener, "verdict", "\"frame\":22,");
    assert_true(json_get_flag(verdict, "valid"));
    assert_between(json_get_number(verdict, "trouble") +
                       json_get_number(json_object_get(verdict, "probabilities"), "quasistable"),
                   0.9999, 1.0001);
    assert_int_equal(json_get_integer(heard(listener, "alarm", "\"alarm\":true"), "frame"),
                     WINDOW_FRAMES - 1);
    heard(listener, "status", "\"valid\":true");
    assert_false(json_get_flag(heard(listener, "verdict", "\"stale\""), "valid"));
    await_that(g_strcmp0(json_get_text(retained_status(), "reason"), "stale") == 0);
    send_input("end");
    heard(listener, "alarm", "\"alarm\":false");

    process_stop(listener, SIGKILL);
    process_stop(broker, SIGKILL);
    started_broker();
    listener = started_listener();
    send_weld("w2");
    assert_string_equal(json_get_text(heard(listener, "verdict", "\"valid\":true"), "weld"), "w2");

    process_stop(agent, SIGKILL);
    assert_false(json_get_flag(heard(listener, "status", "\"online\":false"), "valid"));
    assert_false(json_get_flag(retained_status(), "online"));
}

static const char *frame_as_json(const char *weld, const char *left_out) {
    g_autoptr(Config) config = config_new();
    g_auto(GStrv) values = g_strsplit(SOME_FRAME, ",", -1);
    g_autoptr(json_t) frame = json_pack("{ss sb sn}", "weld_id", weld, "intervened", false, "tilt_deg");
    for (size_t i = schema_feature_count(&config->schema); i-- > 0;)
        json_object_set_new(frame, config->schema.features[i], json_real(g_ascii_strtod(values[i], nullptr)));
    json_object_del(frame, left_out);
    g_autofree char *text = json_text(frame);
    return format("%s", text);
}

static void json_frames_are_read_by_name_and_old_ones_not_at_all(void **) {
    started_broker();
    run_successfully("mosquitto_pub", CLIENT, "-t", "c1/input", "-r", "-m", frame_as_json("retained", ""));
    Process *agent = started_predictor(AGENT, "--mqtt-ca", scratch("broker.crt"));
    Process *listener = started_listener();
    heard(listener, "status", "\"stale\"");
    send_input(frame_as_json("=a, \"b\"", ""));
    assert_string_equal(json_get_text(heard(listener, "verdict", "\"frame\":0,"), "weld"), "=a, \"b\"");
    send_input(frame_as_json("c", "inlet_area"));
    await_log(agent, "no column \"inlet_area\"");
    send_input(frame_as_json("two\nlines", ""));
    await_log(agent, "no control characters");
    send_weld("d");
    heard(listener, "verdict", "\"valid\":true");
    assert_null(strstr(log_text(listener), "retained"));
    assert_contains(log_text(listener), "bad_line");
    assert_int_equal(process_stop(agent, SIGTERM), 0);
    heard(listener, "status", "\"online\":false");
}

static void a_wrong_broker_or_password_is_named(void **) {
    started_broker();
    await_log(started_predictor(AGENT, "--mqtt-ca", scratch("other.crt")), "certificate verify failed");
    await_log(started_predictor(AGENT), "certificate verify failed");
    await_log(started_predictor(AGENT, "--mqtt-ca", scratch("broker.crt"), "--mqtt",
                                format("mqtts://127.0.0.1:%s", port)),
              "host name verification failed");
    await_log(started_predictor(AGENT, "--mqtt-ca", scratch("broker.crt"), "--mqtt-user", "other"),
              "not authorised");
    const char *cases[][3] = {{"--mqtt", "localhost", "expected mqtts://"},
                              {"--mqtt", "mqtts://a:b@localhost", "--mqtt-password-file"},
                              {"--mqtt-topic", "a/#", "leave out + and #"},
                              {"--mqtt-ca", scratch("absent"), "cannot read"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_contains(run_program("weldloop-edge", "predictor", "--model", patient_model(), AGENT,
                                    cases[i][0], cases[i][1])
                            .err,
                        cases[i][2]);
}

static Process *started_with_certificate(const char *certificate, const char *key) {
    return started_predictor("--mqtt", format("mqtts://localhost:%s", strict_port), "--mqtt-topic", "c1",
                             "--mqtt-input", "--mqtt-ca", scratch("broker.crt"), "--mqtt-cert",
                             scratch(certificate), "--mqtt-key", scratch(key));
}

static void a_client_certificate_lets_the_agent_in_and_no_other_does(void **) {
    started_broker();
    run_successfully("openssl", "pkey", "-in", scratch("client.key"), "-aes128", "-passout", "pass:word",
                     "-out", scratch("locked.key"));
    await_log(started_with_certificate("other.crt", "other.key"), "unknown ca");
    await_log(started_with_certificate("client.crt", "locked.key"), "--mqtt-key is encrypted");
    started_with_certificate("client.crt", "client.key");
    Process *listener = started_listener();
    send_weld("w1");
    heard(listener, "verdict", "\"valid\":true");
}

static void a_header_must_come_with_every_message(void **) {
    started_broker();
    Process *agent = started_predictor(AGENT, "--mqtt-ca", scratch("broker.crt"));
    Process *listener = started_listener();
    g_autoptr(Config) config = config_new();
    g_autofree char *names = g_strjoinv(",", config->schema.features);
    send_input(format("weld,%s\nw1," SOME_FRAME, names));
    send_input("w2," SOME_FRAME);
    send_input(format("weld,%s\nw3," SOME_FRAME, names));
    heard(listener, "verdict", "\"w3\"");
    assert_contains(log_text(listener), "\"w1\"");
    assert_null(strstr(log_text(listener), "\"w2\""));
    await_log(agent, "without its header");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(features_go_in_and_verdicts_come_out_through_a_restart, cells_down),
        cmocka_unit_test_teardown(json_frames_are_read_by_name_and_old_ones_not_at_all, cells_down),
        cmocka_unit_test_teardown(a_wrong_broker_or_password_is_named, cells_down),
        cmocka_unit_test_teardown(a_client_certificate_lets_the_agent_in_and_no_other_does, cells_down),
        cmocka_unit_test_teardown(a_header_must_come_with_every_message, cells_down),
    };
    return cmocka_run_group_tests(tests, prepare, nullptr);
}
