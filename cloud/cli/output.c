#include "cloud/cli/output.h"

#include "common/base/command.h"
#include "common/base/files.h"
#include "common/formats/suffix.h"

bool output_check(const char *path, const char *suffix, GError **error) {
    if (!path)
        return true;
    if (!suffix_is(path, suffix))
        return FAIL_USAGE(error, "%s: expected a name that ends in %s", path, suffix);
    return file_check_writable(path, error);
}

bool output_make_simulation_folder(const char *path, GError **error) {
    g_autofree char *mark = g_build_filename(path, ".simulated", nullptr);
    g_autoptr(GPtrArray) files = folder_make(path, error) ? folder_list(path, error) : nullptr;
    if (!files)
        return false;
    if (files->len > 0 && !g_file_test(mark, G_FILE_TEST_EXISTS))
        return FAIL(error, ERROR_CONFLICT, "%s holds other files; name a new folder", path);
    return file_write_text(mark, "weldloop simulate may write in this folder.\n", FILE_SHARED, error);
}
