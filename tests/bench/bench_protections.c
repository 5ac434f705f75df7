/* Takes each protection of docs/reliability.md out of a copy of the tree, and sees its test fail.
 * Usage: bench_protections [ROW...] */
#include "common/base/files.h"
#include "tests/support/protections.h"
#include "tests/support/testing.h"

static const char copy[] = BIN_DIR "/../protections";

static void copy_tree(void) {
    g_autoptr(GPtrArray) parts = folder_list(SOURCE_DIR, nullptr);
    folder_remove(copy);
    assert_succeeds(folder_make(copy, &error));
    for (size_t i = 0; i < parts->len; i++)
        if (!g_regex_match_simple("/(build[^/]*|node_modules)$", parts->pdata[i], 0, 0))
            run_successfully("cp", "--recursive", parts->pdata[i], copy);
    run_successfully("cmake", "-S", copy, "-B", format("%s/build", copy), "-G", "Ninja");
}

/* NULL if it passes, else the first thing that it says against the product. */
static const char *complaint_of(const Protection *protection) {
    const char *program = format("test_%s", protection->program);
    run_successfully("cmake", "--build", format("%s/build", copy), "--target", "programs", program);
    Output output = run_program("env", "TEST_PATIENCE_S=20", format("TEST_FILTER=%s", protection->test),
                                format("%s/build/tests/%s", copy, program));
    assert_contains(output.out, "[ RUN      ]");
    if (output.status == 0) {
        assert_contains(output.out, "[       OK ]");
        return nullptr;
    }
    assert_contains(output.out, "[  FAILED  ]");
    return format("%.*s", (int)MIN(strcspn(output.err, "\n"), 150), output.err);
}

static const char *complaint_without(const Protection *protection) {
    const char *path = format("%s/%s", copy, protection->file);
    g_autofree char *text = nullptr;
    assert_succeeds(text = file_read_text(path, &error));
    g_autoptr(GString) changed = g_string_new(text);
    if (g_string_replace(changed, protection->with, protection->without, 0) != 1)
        fail_msg("%s no longer holds this once: %s", protection->file, protection->with);
    assert_succeeds(file_write_text(path, changed->str, FILE_SHARED, &error));
    const char *complaint = complaint_of(protection);
    assert_succeeds(file_write_text(path, text, FILE_SHARED, &error));
    return complaint;
}

int main(int argc, char **argv) {
    copy_tree();
    g_autoptr(GHashTable) sound_tests = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(json_t) unnoticed = json_array();
    int removed = 0;
    for (const Protection *protection = protections; protection->row; protection++) {
        if (argc > 1 && !g_strv_contains((const char *const *)argv, format("%d", protection->row)))
            continue;
        const char *complaint =
            g_hash_table_add(sound_tests, (char *)protection->test) ? complaint_of(protection) : nullptr;
        if (complaint)
            fail_msg("%s fails on the unchanged tree: %s", protection->test, complaint);
        complaint = complaint_without(protection);
        printf("%2d. Without %s: %s\n", protection->row, protection->name,
               complaint ? complaint : "THE TEST PASSES");
        fflush(stdout);
        removed++;
        if (!complaint)
            json_array_append_new(unnoticed, json_string(protection->name));
    }
    g_autoptr(json_t) report =
        json_pack("{si sI sO}", "removed", removed, "noticed",
                  (json_int_t)(removed - json_array_size(unnoticed)), "unnoticed", unnoticed);
    folder_remove(copy);
    json_print(report);
    return json_array_size(unnoticed) > 0;
}
