#include "common/formats/suffix.h"

#include <glib.h>

bool suffix_is_among(const char *path, const char *const *suffixes) {
    const char *suffix = strrchr(path, '.');
    for (; suffix && *suffixes; suffixes++)
        if (g_ascii_strcasecmp(suffix, *suffixes) == 0)
            return true;
    return false;
}

bool suffix_is_table(const char *path) {
    return suffix_is(path, ".csv", ".tsv", ".txt");
}

char *name_without_suffix(const char *path) {
    char *name = g_filename_display_basename(path);
    char *suffix = strrchr(name, '.');
    if (suffix && suffix > name && !g_file_test(path, G_FILE_TEST_IS_DIR))
        *suffix = '\0';
    return name;
}
