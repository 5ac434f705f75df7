/* The rules on what may include and link what. */
#include "common/base/files.h"
#include "tests/support/testing.h"

typedef struct {
    const char *file;   /* from the root */
    const char *header; /* as written between the quotes or brackets */
} Include;

static GArray *includes;

static void collect(const char *path) {
    g_autoptr(GPtrArray) children = folder_list(path, nullptr);
    for (size_t i = 0; children && i < children->len; i++)
        collect(children->pdata[i]);
    if (!g_regex_match_simple("\\.(c|h|cpp)$", path, 0, 0))
        return;
    g_autofree char *text = file_read_text(path, nullptr);
    g_autoptr(GRegex) pattern = g_regex_new("^#include [\"<](.*)[\">]", G_REGEX_MULTILINE, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    for (g_regex_match(pattern, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, nullptr)) {
        g_autofree char *header = g_match_info_fetch(match, 1);
        Include include = {format("%s", path + strlen(SOURCE_DIR "/")), format("%s", header)};
        g_array_append_val(includes, include);
    }
}

static int read_tree(void **) {
    includes = g_array_new(FALSE, FALSE, sizeof(Include));
    collect(SOURCE_DIR "/common");
    collect(SOURCE_DIR "/edge");
    collect(SOURCE_DIR "/cloud");
    return includes->len > 100 ? 0 : -1;
}

static void each_header_is_included_only_where_it_belongs(void **) {
    static const Include homes[] = {
        {"^edge/", "^(edge/|sqlite3)"},
        {"^cloud/", "^cloud/"},
        {"^cloud/torch/", "^(ATen|c10|torch)/"},
        {"^cloud/store/", "^libpq"},
        {"^cloud/api/", "^microhttpd"},
        {"^common/(crypto/|client/)", "^openssl/"},
        {"^common/client/", "^curl/"},
        {"^edge/melt_pool/modbus.c", "^modbus"},
        {"^edge/melt_pool/mqtt.c", "^mosquitto"},
        {"^common/formats/", "^(csv|png|jpeglib|tiffio)"},
        {"^common/(wire|bundle)/", "protobuf-c|pb-c"},
        {"^(common/(tasks|sim)|edge/(melt_pool|library)|cloud/(learn|study|report|trainer|cli|demo))/",
         "melt_pool/"},
    };
    for (size_t i = 0; i < includes->len; i++)
        for (size_t h = 0; h < G_N_ELEMENTS(homes); h++) {
            const Include *include = &g_array_index(includes, Include, i);
            if (g_regex_match_simple(homes[h].header, include->header, 0, 0) &&
                !g_regex_match_simple(homes[h].file, include->file, 0, 0) &&
                !g_str_has_suffix(include->file, "/main.c"))
                fail_msg("%s includes %s", include->file, include->header);
        }
}

static void visit(const GArray *links, const char *from, GHashTable *on_path, GHashTable *done) {
    if (g_hash_table_contains(done, from))
        return;
    if (!g_hash_table_add(on_path, (char *)from))
        fail_msg("%s includes itself, through others", from);
    for (size_t i = 0; i < links->len; i++)
        if (g_array_index(links, Include, i).file == from)
            visit(links, g_array_index(links, Include, i).header, on_path, done);
    g_hash_table_add(done, (char *)from);
}

static void check_no_cycle(const GArray *links) {
    g_autoptr(GHashTable) on_path = g_hash_table_new(nullptr, nullptr);
    g_autoptr(GHashTable) done = g_hash_table_new(nullptr, nullptr);
    for (size_t i = 0; i < links->len; i++)
        visit(links, g_array_index(links, Include, i).file, on_path, done);
}

static void headers_form_no_cycle(void **) {
    check_no_cycle(includes);
}

static const char *folder_of(const char *path) {
    g_autofree char *folder = g_path_get_dirname(path);
    return format("%s", folder);
}

/* The table of tasks names them all, and they know only the header beside it. */
static void folders_form_no_cycle(void **) {
    g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(Include));
    for (size_t i = 0; i < includes->len; i++) {
        const Include *include = &g_array_index(includes, Include, i);
        Include link = {folder_of(include->file), folder_of(include->header)};
        if (link.file != link.header && !g_str_has_suffix(include->file, "/task_table.c"))
            g_array_append_val(links, link);
    }
    check_no_cycle(links);
}

static void only_the_trainer_links_libtorch(void **) {
    assert_contains(run_successfully("ldd", program_path("weldloop-trainer")), "libtorch");
    assert_null(strstr(run_successfully("ldd", program_path("weldloop")), "libtorch"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_header_is_included_only_where_it_belongs),
        cmocka_unit_test(headers_form_no_cycle),
        cmocka_unit_test(folders_form_no_cycle),
        cmocka_unit_test(only_the_trainer_links_libtorch),
    };
    return cmocka_run_group_tests(tests, read_tree, nullptr);
}
