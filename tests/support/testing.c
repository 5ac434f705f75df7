#include "tests/support/testing.h"

#include "common/base/files.h"
#include "common/base/threads.h"

#include <math.h>
#include <sys/wait.h>

void check_contains(const char *text, const char *words, const char *file, int line) {
    if (text && strstr(text, words))
        return;
    print_error("expected \"%s\" in: %s\n", words, text ? text : "(nothing)");
    _fail(file, line);
}

void check_outcome(bool succeeded, GError *error, const char *words, const char *file, int line) {
    const char *message = error ? format("%s", error->message) : nullptr;
    g_clear_error(&error);
    if (succeeded == (words != nullptr) || succeeded == (message != nullptr)) {
        print_error("%s: %s\n", succeeded ? "succeeded" : "failed", message ? message : "with no error");
        _fail(file, line);
    }
    if (words)
        check_contains(message, words, file, line);
}

void check_between(const char *name, double value, double least, double most, const char *file, int line) {
    if (value >= least && value <= most)
        return;
    print_error("%s is %g, not between %g and %g\n", name, value, least, most);
    _fail(file, line);
}

void check_all_near(const float *found, const float *expected, size_t count, double margin, double share,
                    const char *file, int line) {
    for (size_t i = 0; i < count; i++)
        if (!(fabsf(found[i] - expected[i]) <= fmax(margin, share * fabsf(expected[i])))) {
            print_error("value %zu is %.8g, expected %.8g\n", i, found[i], expected[i]);
            _fail(file, line);
        }
}

/* Equal texts are kept once. GLib's own table for that leaks as it grows. */
static const char *kept_text(const char *text) {
    static GMutex lock;
    static GStringChunk *texts;
    LOCKED(&lock);
    texts = texts ? texts : g_string_chunk_new(4096);
    return g_string_chunk_insert_const(texts, text);
}

const char *format(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    g_autofree char *text = g_strdup_vprintf(pattern, arguments);
    va_end(arguments);
    return kept_text(text);
}

/* TEST_FILTER='*clock*' runs only the tests whose names match. */
[[gnu::constructor]] static void filter_tests(void) {
    cmocka_set_test_filter(getenv("TEST_FILTER"));
}

static char *scratch_folder;

static void remove_scratch(void) {
    folder_remove(scratch_folder);
}

const char *scratch(const char *name) {
    if (!scratch_folder) {
        scratch_folder = g_dir_make_tmp("weldloop-test-XXXXXX", nullptr);
        assert_non_null(scratch_folder);
        atexit(remove_scratch);
    }
    return format("%s/%s", scratch_folder, name);
}

const char *scratch_file(const char *name, const char *content) {
    assert_true(g_file_set_contents(scratch(name), content, -1, nullptr));
    return scratch(name);
}

const char *test_data(const char *relative) {
    const char *root = g_getenv("WELDLOOP_TEST_DATA");
    const char *path = format("%s/%s", root ? root : SOURCE_DIR "/../shared/data", relative);
    return g_file_test(path, G_FILE_TEST_EXISTS) ? path : nullptr;
}

const char *program_folder(void) {
    return g_getenv("TEST_PROGRAMS") ? g_getenv("TEST_PROGRAMS") : BIN_DIR;
}

const char *program_path(const char *name) {
    return format("%s/%s", program_folder(), name);
}

Output run_arguments(const char *const *arguments) {
    g_auto(GStrv) argv = g_strdupv((char **)arguments);
    if (g_str_has_prefix(arguments[0], "weldloop")) {
        g_free(argv[0]);
        argv[0] = g_strdup(program_path(arguments[0]));
    }
    g_autofree char *out = nullptr;
    g_autofree char *err = nullptr;
    int status = 0;
    assert_succeeds(g_spawn_sync(nullptr, argv, nullptr, G_SPAWN_SEARCH_PATH, nullptr, nullptr, &out, &err,
                                 &status, &error));
    return (Output){WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), kept_text(out),
                    kept_text(err)};
}

const char *check_success(Output output, const char *file, int line) {
    if (output.status != 0) {
        fprintf(stderr, "exited with %d:\n%s%s", output.status, output.out, output.err);
        _fail(file, line);
    }
    return output.out;
}

json_t *last_line_json(const char *text) {
    g_autofree char *trimmed = g_strchomp(g_strdup(text));
    const char *line = strrchr(trimmed, '\n') ? strrchr(trimmed, '\n') : trimmed;
    json_t *json = nullptr;
    assert_succeeds(json = json_parse(line, strlen(line), &error));
    static json_t *kept; /* so that a test need not free it */
    kept = kept ? kept : json_array();
    json_array_append(kept, json);
    return json;
}
