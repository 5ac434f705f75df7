/* mbpoll, as a cell's controller, drives and reads real agents. */
#include "common/base/clock.h"
#include "common/tasks/melt_pool/model_file.h"
#include "tests/support/lone_predictor.h"
#include "tests/support/ports.h"

#include <signal.h>
#include <unistd.h>

/* As docs/plant.md has them. */
enum { VERSION, HEARTBEAT, VALID, STATE, ALARM, TROUBLE, AGE, FAULT, WARNINGS, UNFAMILIAR, MODEL };
enum { FRAME = 12, POSITION = 14, PROBABILITIES = 16, OUTPUTS = 24, UNKNOWN = 65535 };
enum { WARMING_UP = 1, STALE = 4, ARC_OFF = 7, NO_MODEL };

#define mbpoll(port, ...) run_program("mbpoll", "-0", "-1", "-o", "10", "-p", port, __VA_ARGS__)
#define plc_write(port, first, ...)                                                                          \
    check_success(mbpoll(port, "-r", first, "127.0.0.1", __VA_ARGS__), __FILE__, __LINE__)

static const int *plc_read_table(const char *port, const char *table) {
    static int registers[OUTPUTS];
    const char *text =
        check_success(mbpoll(port, "-t", table, "-r", "0", "-c", "24", "127.0.0.1"), __FILE__, __LINE__);
    for (int i = 0; i < OUTPUTS; i++) {
        const char *label = format("[%d]:", i);
        assert_contains(text, label);
        registers[i] = (int)strtol(strstr(text, label) + strlen(label), nullptr, 10);
    }
    return registers;
}

static const int *plc_read(const char *port) {
    return plc_read_table(port, "3");
}

static FILE *connect_camera(const char *path) {
    int descriptor = -1;
    await_that((descriptor = connect_to_path(path, 0)) >= 0);
    return fdopen(descriptor, "r");
}

/* Sends frames at 100 Hz by their own times, and returns the answer to the last. */
static const char *send_frames(FILE *camera, int64_t start_us, int first, int count) {
    char answer[512];
    for (int i = first; i < first + count; i++) {
        dprintf(fileno(camera), "%.6f," SOME_FRAME "\n", seconds_from_us(start_us) + i / 100.0);
        do
            assert_non_null(fgets(answer, sizeof answer, camera));
        while (g_str_has_prefix(answer, "time_s") || strstr(answer, "stale"));
    }
    return format("%s", answer);
}

static void a_controller_marks_welds_and_reads_their_verdicts(void **) {
    const char *port = free_port();
    Process *agent = started_predictor("--modbus", format("127.0.0.1:%s", port), "--socket", scratch("s"));
    await_log(agent, "listening");
    FILE *camera = connect_camera(scratch("s"));
    const int *out = plc_read(port);
    assert_true(out[VERSION] == 1 && !out[VALID] && out[FAULT] == STALE && out[AGE] == UNKNOWN);
    g_autoptr(Bundle) bundle = bundle_read_file(patient_model(), nullptr);
    assert_true(g_str_has_prefix(bundle->hash.text, format("%04x%04x", out[MODEL], out[MODEL + 1])));

    /* Arc on, weld 65536 + 7, at 3 mm/s. */
    plc_write(port, "100", "1", "0", "1", "7", "0", "0", "0", "300");
    assert_contains(send_frames(camera, 0, 0, 1), ",65543,0,invalid");
    await_that(plc_read(port)[FAULT] == WARMING_UP);
    g_auto(GStrv) line = g_strsplit(send_frames(camera, 0, 1, 30), ",", -1);
    out = plc_read_table(port, "4");
    assert_true(out[VALID] && out[ALARM] && out[FAULT] == 0 && out[FRAME + 1] == 30 && out[AGE] < 1000);
    assert_int_equal(out[POSITION + 1], 90);
    for (int i = 0; i < 3; i++)
        assert_between(out[PROBABILITIES + i] - 10000 * g_ascii_strtod(line[4 + i], nullptr), -1, 1);
    assert_between(out[TROUBLE] + out[PROBABILITIES], 9999, 10001);
    assert_true(out[PROBABILITIES + out[STATE]] > 3333 && out[PROBABILITIES + 3] == UNKNOWN);

    int heartbeat = out[HEARTBEAT];
    await_that(!plc_read(port)[VALID]);
    assert_true(out[FAULT] == STALE && out[STATE] == UNKNOWN && out[TROUBLE] == UNKNOWN && out[AGE] >= 1000);
    assert_true(out[HEARTBEAT] > heartbeat);

    assert_contains(send_frames(camera, 0, 31, 1), ",65543,31,");
    plc_write(port, "100", "0");
    assert_true(!plc_read(port)[VALID] && out[FAULT] == ARC_OFF);
    await_that(!plc_read(port)[ALARM]);
    assert_contains(send_frames(camera, 0, 32, 1), "arc_off");
    plc_write(port, "100", "1");
    assert_contains(send_frames(camera, 0, 33, 2), ",65543,1,invalid");
    /* No frame sees this arc go off. */
    plc_write(port, "100", "0");
    plc_write(port, "100", "1");
    assert_contains(send_frames(camera, 0, 35, 1), ",65543,0,invalid");
    fclose(camera);
    assert_int_equal(process_stop(agent, SIGTERM), 0);
}

static void wrong_requests_and_idle_clients_harm_nobody(void **) {
    const char *port = free_port();
    const char *address = format("127.0.0.1:%s", port);
    Process *agent = started_predictor("--modbus", address, "--socket", scratch("s"));
    await_log(agent, "listening");
    assert_contains(mbpoll(port, "-r", "2", "127.0.0.1", "1").err, "Illegal data address");
    assert_contains(mbpoll(port, "-r", "111", "127.0.0.1", "1", "2").err, "Illegal data address");
    assert_contains(mbpoll(port, "-r", "112", "127.0.0.1").err, "Illegal data address");
    assert_contains(mbpoll(port, "-t", "0", "-r", "0", "127.0.0.1").err, "Illegal function");

    Random random = random_seeded(1);
    int idle[40];
    for (size_t i = 0; i < G_N_ELEMENTS(idle); i++) {
        uint8_t noise[300];
        for (size_t b = 0; b < sizeof noise; b++)
            noise[b] = random_below(&random, 24);
        idle[i] = connect_to_port(port);
        assert_true(write(idle[i], noise, i % 2 ? random_below(&random, sizeof noise) : 0) >= 0);
    }
    assert_int_equal(plc_read(port)[FAULT], STALE);
    assert_contains(
        run_program("weldloop-edge", "predictor", "--model", patient_model(), "--modbus", address).err,
        "already in use");
    assert_contains(
        run_program("weldloop-edge", "predictor", "--model", patient_model(), "--modbus", "502").err,
        "expected HOST:PORT");
    assert_int_equal(process_stop(agent, SIGTERM), 0);
    for (size_t i = 0; i < G_N_ELEMENTS(idle); i++)
        close(idle[i]);
}

static void what_the_controller_says_reaches_the_server(void **) {
    const char *ports[] = {free_port(), free_port()};
    Cell *cell = enrolled_cell("cell-1", nullptr);
    process_add(cell->predictor.process, "--modbus", format("127.0.0.1:%s", ports[0]), nullptr);
    process_add(cell->labeler.process, "--modbus", format("127.0.0.1:%s", ports[1]), nullptr);
    assert_succeeds(cell_start(cell, &error));
    await_log(cell->predictor.process, "serving Modbus");
    await_log(cell->labeler.process, "listening");
    assert_int_equal(plc_read(ports[0])[FAULT], NO_MODEL);
    weldloop("release", "publish", patient_model());
    FILE *pool = connect_camera(cell->predictor.socket_path);
    FILE *seam = connect_camera(cell->labeler.socket_path);

    /* Weld 17 of part 4711 in job 5, at 30 mm/s and -60 degrees, with 150 A, 200 A and 2.5 l/min. */
    for (size_t i = 0; i < 2; i++)
        plc_write(ports[i], "100", "1", "0", "0", "17", "0", "4711", "5", "3000", "64936", "1500", "2000",
                  "250");
    int64_t start_us = clock_wall_us();
    send_frames(pool, start_us, 0, 60);
    plc_write(ports[0], "101", "1");
    send_frames(pool, start_us, 60, 40);
    dprintf(fileno(seam), "%.6f,intact\n", seconds_from_us(start_us));
    await_that(plc_read(ports[1])[AGE] != UNKNOWN);
    for (size_t i = 0; i < 2; i++)
        plc_write(ports[i], "100", "0", "0", "0", "18");
    /* The seam camera runs on after the arc is off. */
    for (int i = 1; i < 100 + (int)(100 * cell->camera.offset_mm / 30); i++)
        dprintf(fileno(seam), "%.6f,intact\n", seconds_from_us(start_us) + i / 100.0);
    dprintf(fileno(seam), "end\n");

    json_t *weld = await_value("/v1/welds?part=4711&name=17", "worst_state", "\"quasistable\"");
    assert_string_equal(json_get_text(weld, "condition"), "job-5@-60deg");
    const char *id = format("%" PRId64, json_get_integer(weld, "id"));
    assert_contains(run_successfully("weldloop", "data", "export", id), ",30,-60,1,150,200,2.5,");
    fclose(pool);
    fclose(seam);

    process_stop(plant->server, SIGTERM);
    await_that(plc_read(ports[0])[WARNINGS] == 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_controller_marks_welds_and_reads_their_verdicts, cells_down),
        cmocka_unit_test_teardown(wrong_requests_and_idle_clients_harm_nobody, cells_down),
        cmocka_unit_test_setup_teardown(what_the_controller_says_reaches_the_server, plant_up, plant_down),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
