#include "common/base/files.h"
#include "tests/support/fleet.h"

#include <math.h>
#include <signal.h>

/* Each process that the demo starts works in its temporary folder, or logs there. */
static int use_own_temporary_folder(void **) {
    return folder_make(scratch("tmp"), nullptr) && g_setenv("TMPDIR", scratch("tmp"), TRUE) ? 0 : -1;
}

static size_t count_its_processes(void) {
    g_autoptr(GPtrArray) entries = folder_list("/proc", nullptr);
    size_t count = 0;
    for (size_t i = 0; i < entries->len; i++) {
        g_autofree char *folder = g_file_read_link(format("%s/cwd", (char *)entries->pdata[i]), nullptr);
        g_autofree char *log = g_file_read_link(format("%s/fd/2", (char *)entries->pdata[i]), nullptr);
        count += (folder && g_str_has_prefix(folder, scratch("tmp"))) ||
                 (log && g_str_has_prefix(log, scratch("tmp")));
    }
    return count;
}

static void expect_nothing_left(void) {
    assert_int_equal(count_its_processes(), 0);
    assert_string_equal(run_successfully("ls", "-A", scratch("tmp")), "");
}

static json_t *check_demo(const char *out) {
    json_t *figures = last_line_json(out);
    assert_between(json_get_number(figures, "new_after"),
                   fmax(0.93, json_get_number(figures, "new_before") + 0.02), 1);
    assert_between(json_get_number(figures, "prior_after"),
                   fmax(0.93, json_get_number(figures, "prior_before") - 0.02), 1);
    assert_true(json_get_integer(figures, "records_sent") > 0);
    assert_int_equal(json_get_integer(figures, "records_stored"), json_get_integer(figures, "records_sent"));
    expect_nothing_left();
    return figures;
}

static void the_loop_closes_on_simulated_welds(void **) {
    g_autoptr(json_t) figures = check_demo(run_successfully("weldloop", "demo", "--json"));
    assert_false(json_get_flag(figures, "second_pass_seen"));
}

static void the_loop_closes_on_the_real_welds(void **) {
    if (!test_data("phoenix"))
        skip();
    /* Two short welds are thin evidence. The gate turns down about one round in eight, and which one depends
     * on the processor's rounding. */
    Output output;
    int seed = 0;
    do
        output = run_program("weldloop", "demo", "--json", "--seed", format("%d", ++seed), "--prior",
                             test_data("phoenix/welds/prior"), "--new", test_data("phoenix/welds/new"));
    while (seed < 3 && strstr(output.err, "the round released nothing"));
    const char *out = check_success(output, __FILE__, __LINE__);
    g_autoptr(json_t) figures = check_demo(out);
    assert_contains(out, "blocked cross-validation");
    assert_true(json_get_flag(figures, "second_pass_seen"));
}

static void ctrl_c_leaves_no_process_and_no_file(void **) {
    g_autoptr(Process) demo = process_new(scratch("demo.log"), program_path("weldloop"), "demo", nullptr);
    assert_succeeds(process_start(demo, &error));
    await_log(demo, "agents are running");
    assert_true(count_its_processes() >= 5);
    assert_int_not_equal(process_stop(demo, SIGINT), 0);
    assert_contains(log_text(demo), "interrupted");
    expect_nothing_left();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_loop_closes_on_simulated_welds),
        cmocka_unit_test(the_loop_closes_on_the_real_welds),
        cmocka_unit_test(ctrl_c_leaves_no_process_and_no_file),
    };
    return cmocka_run_group_tests(tests, use_own_temporary_folder, nullptr);
}
