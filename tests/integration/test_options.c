/* Services' options from a file, the environment and the command line; the files that we ship; and what is
 * made from --help. */
#include "common/base/files.h"
#include "tests/support/testing.h"

/* The predictor's complaint shows which value it took. */
static const char *complaint(const char *content, const char *variable, const char *flag) {
    return run_program("env", variable, program_path("weldloop-edge"), "predictor", "--options",
                       scratch_file("p.conf", content), flag)
        .err;
}

static void flags_override_the_environment_which_overrides_the_file(void **) {
    const char *file = "[predictor]\nmodel = in-file\npaced = yes\n";
    assert_contains(complaint(file, "A=", nullptr), "--paced is for recordings");
    assert_contains(complaint(file, "WELDLOOP_PREDICTOR_PACED=no", nullptr), "in-file");
    file = "[predictor]\nmodel = in-file\n";
    assert_contains(complaint(file, "WELDLOOP_PREDICTOR_MODEL=in-environment", nullptr), "in-environment");
    assert_contains(complaint(file, "WELDLOOP_PREDICTOR_MODEL=in-environment", "--model=in-flag"), "in-flag");
    assert_contains(complaint(file, "WELDLOOP_PREDICTOR_MODEL=", nullptr), "give a model");
    assert_contains(complaint(file, "WELDLOOP_LABELER_MODEL=another's", nullptr), "in-file");
}

static void a_file_may_be_saved_as_people_save_them(void **) {
    assert_contains(complaint("\xEF\xBB\xBF# note\r\n\r\n[Predictor]\r\n  Quota_MB=5 \r\nMODEL = \"a b\"\r\n",
                              "A=", nullptr),
                    ": a b: ");
}

static void a_mistake_is_named(void **) {
    static const char *const cases[][3] = {
        {"[predictor]\nmodbsu = x\n", "A=", "p.conf: the predictor has no option \"modbsu\"; it has model, "},
        {"[predictor]\n", "WELDLOOP_PREDICTOR_MODBSU=x", "WELDLOOP_PREDICTOR_MODBSU: the predictor has no"},
        {"[labeler]\ndata = x\n", "A=", "expected [predictor]"},
        {"[predictor]\nthreshold = 0,9\n", "A=", "threshold is \"0,9\", expected a number"},
        {"[predictor]\npaced = maybe\n", "A=", "expected yes or no"},
        {"[predictor]\ncondition = butt # usual\n", "A=", "a line of its own"},
        {"[predictor]\nversion = 2\n", "A=", "version 2"},
        {"model = x\n", "A=", "does not start with a group"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_contains(complaint(cases[i][0], cases[i][1], nullptr), cases[i][2]);
}

static void a_password_may_be_in_the_file_which_other_commands_share(void **) {
    const char *url = "postgresql://me:secret@/db?host=/absent";
    const char *file = scratch_file(
        "s.conf", format("[server]\nlisten = 127.0.0.1:0\ndatabase = %s\nkeys = %s\n", url, scratch("keys")));
    run_successfully("weldloop-server", "keys", scratch("keys"), "weldloop.example");
    assert_contains(run_successfully("openssl", "x509", "-text", "-in", scratch("keys/server.pem")),
                    "DNS:weldloop.example");
    assert_contains(run_program("weldloop-server", "backup", "--options", file, scratch("b")).err, "/absent");
    assert_contains(run_program("weldloop-server", "backup", "--database", url, scratch("b")).err,
                    "other users");
}

static void every_key_of_the_shipped_files_is_an_option(void **) {
    g_autoptr(GPtrArray) paths = folder_list(SOURCE_DIR "/deploy/config", nullptr);
    g_autoptr(GRegex) example = g_regex_new("^#(?=[a-z])", G_REGEX_MULTILINE, 0, nullptr);
    assert_int_equal(paths->len, 5);
    for (size_t i = 0; i < paths->len; i++) {
        g_autofree char *text = file_read_text(paths->pdata[i], nullptr);
        g_autofree char *all = g_regex_replace_literal(example, text, -1, 0, "", 0, nullptr);
        g_autofree char *service = g_path_get_basename(paths->pdata[i]);
        *strchr(service, '.') = '\0';
        bool cloud = g_str_equal(service, "server") || g_str_equal(service, "trainer");
        /* The file is read before --help is. */
        run_successfully(format("weldloop-%s", cloud ? service : "edge"), cloud ? "run" : service,
                         "--options", scratch_file("all.conf", all), "--help");
    }
}

static const char *completions(const char *line) {
    return run_successfully(
        "bash", "-c",
        ("source \"$0\"; read -ra COMP_WORDS <<<\"$1\"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1));"
         "_weldloop; echo \"${COMPREPLY[*]}\""),
        (SOURCE_DIR "/deploy/shell/completion.bash"), program_path(line));
}

static void the_shell_completes_commands_and_options(void **) {
    assert_string_equal(completions("weldloop roll"), "rollout rollback\n");
    assert_string_equal(completions("weldloop rollout ap"), "approve\n");
    assert_string_equal(completions("weldloop demo --ser"), "--serve\n");
    assert_string_equal(completions("weldloop-edge predictor --data x --modb"), "--modbus\n");
    assert_string_equal(completions("weldloop-edge predictor p"), "\n");
}

static void the_man_page_has_every_command_and_option(void **) {
    run_successfully("timeout", "120", (SOURCE_DIR "/deploy/shell/manual.sh"), scratch("m.1.gz"),
                     program_path("weldloop"));
    Output page = run_program("man", "--warnings", "--encoding=ascii", "--local-file", scratch("m.1.gz"));
    assert_string_equal(page.err, "");
    assert_contains(page.out, "weldloop release publish");
    assert_contains(page.out, "--serve");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flags_override_the_environment_which_overrides_the_file),
        cmocka_unit_test(a_file_may_be_saved_as_people_save_them),
        cmocka_unit_test(a_mistake_is_named),
        cmocka_unit_test(a_password_may_be_in_the_file_which_other_commands_share),
        cmocka_unit_test(every_key_of_the_shipped_files_is_an_option),
        cmocka_unit_test(the_shell_completes_commands_and_options),
        cmocka_unit_test(the_man_page_has_every_command_and_option),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
