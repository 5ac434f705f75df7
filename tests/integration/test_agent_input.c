/* The predictor agent with a model of its own and no server: recordings, standard input and the socket. */
#include "cloud/demo/process.h"
#include "common/base/clock.h"
#include "common/tasks/melt_pool/model_file.h"
#include "tests/support/lone_predictor.h"
#include "tests/support/ports.h"

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

enum { WELD = 1, INDEX, STATE, REASON = 10 };

static const char *model_path;

static int write_model(void **) {
    g_autoptr(Config) config = small_config();
    g_autoptr(Model) model = untrained_model(config);
    signal(SIGPIPE, SIG_IGN);
    return model_write_file(model, model_path = scratch("m.model"), nullptr) ? 0 : -1;
}

static void a_recording_and_a_pipe_give_the_offline_verdicts(void **) {
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 1, 1, 3);
    const char *file = format("%s/%s.csv", save_welds("one", welds), ((const Weld *)welds->pdata[0])->name);
    const char *offline = run_successfully("weldloop", "predict", "--alarms", "--model", model_path, file);
    const char *played = run_successfully("weldloop-edge", "predictor", "--model", model_path, file);
    const char *piped = run_successfully("sh", "-c", "\"$0\" predictor --model \"$1\" <\"$2\"",
                                         program_path("weldloop-edge"), model_path, file);
    assert_string_equal(piped, played);
    assert_true(g_str_has_suffix(columns(played, "3-11"), strchr(offline, '\n')));
    assert_contains(played, ",0,invalid,,,,0,0.00,");
}

static void a_paced_recording_takes_no_less_than_its_own_time(void **) {
    const char *file = scratch_file("paced.csv", "0," SOME_FRAME "\n0.09," SOME_FRAME "\n0.18," SOME_FRAME
                                                 "\n0.27," SOME_FRAME "\n");
    int64_t start_us = clock_steady_us();
    assert_contains(run_successfully("weldloop-edge", "predictor", "--model", model_path, "--paced", file),
                    "0.270000,paced,3,");
    assert_true(clock_steady_us() - start_us >= 270 * US_PER_MS);
}

static void a_bad_row_ends_a_recording_with_its_line_and_column(void **) {
    Output output = run_program("weldloop-edge", "predictor", "--model", model_path,
                                scratch_file("bad.csv", SOME_FRAME "\nx" SOME_FRAME "\n"));
    assert_int_equal(output.status, 1);
    assert_contains(output.err, "bad.csv line 2: column 1 is \"x300\"");
    assert_contains(output.out, "bad,0,invalid");
    assert_contains(run_program("weldloop-edge", "labeler", "--data", scratch("l"), "--offset-mm", "9",
                                scratch_file("seen.csv", "1.5,intact\n"))
                        .err,
                    "no travel speed");
}

static FILE *connect_to(Process *agent, const char *path) {
    await_log(agent, "listening");
    FILE *socket = fdopen(connect_to_path(path, 0), "r");
    assert_non_null(socket);
    char header[512];
    assert_contains(fgets(header, sizeof header, socket), "time_s,weld,frame,state,p_quasistable");
    return socket;
}

/* Sends the line, if any, and returns "weld frame valid-or-invalid reason" of the answer. */
static const char *exchange(FILE *socket, const char *line) {
    if (line)
        assert_true(dprintf(fileno(socket), "%s\n", line) > 0);
    for (char answer[512]; fgets(answer, sizeof answer, socket);) {
        g_auto(GStrv) cells = g_strsplit(answer, ",", -1);
        if (!line || !g_str_equal(cells[REASON], "stale"))
            return format("%s %s %s %s", cells[WELD], cells[INDEX],
                          g_str_equal(cells[STATE], "invalid") ? "invalid" : "valid", cells[REASON]);
    }
    return "";
}

static void live_trouble_is_invalid_and_never_stable(void **) {
    g_autoptr(Process) agent = process_new(scratch("agent.log"), program_path("weldloop-edge"), "predictor",
                                           "--model", model_path, "--socket", scratch("s"), nullptr);
    assert_succeeds(process_start(agent, &error));
    FILE *socket = connect_to(agent, scratch("s"));
    for (int i = 0; i < 20; i++)
        assert_string_equal(exchange(socket, format("%.2f,a," SOME_FRAME, i / 100.0)),
                            format("a %d %s", i, i < 19 ? "invalid warming_up" : "valid "));
    assert_string_equal(
        exchange(socket, "0.20,a,nan,40,300,0,0,0,0,0,500,1600,130000,21,0.8,280,1150,69000,19,0.6"),
        "a 20 invalid not_finite");
    assert_string_equal(exchange(socket, "0.21,a,oops"), "a  invalid bad_line");
    assert_string_equal(exchange(socket, format("%200000s", "long")), "a  invalid bad_line");
    assert_string_equal(exchange(socket, "0.24,a," SOME_FRAME), "a 21 valid ");
    assert_string_equal(exchange(socket, nullptr), "a  invalid stale");
    assert_string_equal(exchange(socket, "0.90,a," SOME_FRAME), "a 22 invalid gap");
    assert_string_equal(exchange(socket, "0.91,=b," SOME_FRAME), "'=b 0 invalid warming_up");
    assert_string_equal(exchange(socket, "end\n0.92,=b," SOME_FRAME), "'=b 0 invalid warming_up");
    assert_contains(log_text(agent), "line 22: 3 columns, expected 20");

    /* A camera program that starts again takes over, although the old one never hung up. */
    FILE *second = connect_to(agent, scratch("s"));
    assert_string_equal(exchange(second, "0.93,=b," SOME_FRAME), "'=b 1 invalid warming_up");
    assert_contains(
        run_program("weldloop-edge", "predictor", "--model", model_path, "--socket", scratch("s")).err,
        "already in use");
    fclose(socket);
    fclose(second);
    assert_int_equal(process_stop(agent, SIGINT), 0);
}

static void the_edge_links_only_its_own_libraries(void **) {
    const char *needed = run_successfully("readelf", "--dynamic", program_path("weldloop-edge"));
    assert_contains(needed, "libsqlite3");
    assert_false(g_regex_match_simple("lib(torch|c10|stdc\\+\\+|pq|microhttpd)", needed, 0, 0));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_recording_and_a_pipe_give_the_offline_verdicts),
        cmocka_unit_test(a_paced_recording_takes_no_less_than_its_own_time),
        cmocka_unit_test(a_bad_row_ends_a_recording_with_its_line_and_column),
        cmocka_unit_test(live_trouble_is_invalid_and_never_stable),
        cmocka_unit_test(the_edge_links_only_its_own_libraries),
    };
    return cmocka_run_group_tests(tests, write_model, nullptr);
}
