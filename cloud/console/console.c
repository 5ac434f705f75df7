#include "cloud/console/console.h"

static const struct {
    const char *name;
    const char *text;
} files[] = {
#include <console.inc>
};

static const char *const types[][2] = {
    {".html", "text/html; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".svg", "image/svg+xml"},
};

GBytes *console_file(const char *path, const char **type) {
    const char *name = g_str_equal(path, "/") ? "/index.html" : path;
    for (size_t i = 0; *name == '/' && i < G_N_ELEMENTS(files); i++)
        for (size_t t = 0; g_str_equal(name + 1, files[i].name) && t < G_N_ELEMENTS(types); t++)
            if (g_str_has_suffix(name, types[t][0])) {
                *type = types[t][1];
                return g_bytes_new_static(files[i].text, strlen(files[i].text));
            }
    return nullptr;
}
