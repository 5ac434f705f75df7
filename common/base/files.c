#include "common/base/files.h"

#include "common/base/order.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TEXT_LIMIT_BYTES = 1 << 20, PRIVATE_FOLDER = 0700, WALK_DESCRIPTORS = 16 };

GBytes *file_read(const char *path, size_t limit_bytes, GError **error) {
    struct stat status;
    if (stat(path, &status) != 0)
        return FAIL_NULL(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_UNAVAILABLE, "%s: %s", path,
                         g_strerror(errno));
    if (!S_ISREG(status.st_mode))
        return FAIL_NULL(error, ERROR_INVALID, "%s: not an ordinary file", path);
    if ((size_t)status.st_size > limit_bytes)
        return FAIL_NULL(error, ERROR_TOO_LARGE, "%s: %zu bytes, and the limit is %zu", path,
                         (size_t)status.st_size, limit_bytes);
    char *content = nullptr;
    size_t size = 0;
    return g_file_get_contents(path, &content, &size, error) ? g_bytes_new_take(content, size) : nullptr;
}

char *file_read_long_text(const char *path, size_t limit_bytes, GError **error) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    g_autoptr(GBytes) content = file_read(path, limit_bytes, error);
    if (!content)
        return nullptr;
    size_t size = 0;
    const char *text = g_bytes_get_data(content, &size);
    if (strlen(text) < size)
        return FAIL_NULL(error, ERROR_INVALID, "%s: damaged, or not UTF-8 text", path);
    return g_strdup(text + (g_str_has_prefix(text, byte_order_mark) ? strlen(byte_order_mark) : 0));
}

char *file_read_text(const char *path, GError **error) {
    return file_read_long_text(path, TEXT_LIMIT_BYTES, error);
}

bool file_check_writable(const char *path, GError **error) {
    /* Writing replaces the path, which must never happen to a device such as /dev/null. */
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return FAIL(error, ERROR_INVALID, "cannot write %s: not an ordinary file", path);
    g_autofree char *folder = g_path_get_dirname(path);
    return access(folder, W_OK) == 0 ||
           FAIL(error, ERROR_UNAVAILABLE, "cannot write %s: %s", path, g_strerror(errno));
}

bool file_write(const char *path, GBytes *content, int mode, GError **error) {
    size_t size = 0;
    const char *data = g_bytes_get_data(content, &size);
    GFileSetContentsFlags flags = G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE;
    return file_check_writable(path, error) &&
           g_file_set_contents_full(path, data, (gssize)size, flags, mode, error);
}

bool file_write_text(const char *path, const char *text, int mode, GError **error) {
    g_autoptr(GBytes) content = g_bytes_new_static(text, strlen(text));
    return file_write(path, content, mode, error);
}

bool folder_make(const char *path, GError **error) {
    if (g_mkdir_with_parents(path, PRIVATE_FOLDER) != 0)
        return FAIL(error, ERROR_UNAVAILABLE, "cannot make the folder %s: %s", path, g_strerror(errno));
    return true;
}

int folder_lock(const char *path, bool wait, GError **error) {
    if (!folder_make(path, error))
        return -1;
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0 && flock(descriptor, wait ? LOCK_EX : LOCK_EX | LOCK_NB) == 0)
        return descriptor;
    g_set_error(error, WELDLOOP_ERROR, ERROR_CONFLICT, "%s: %s", path,
                errno == EWOULDBLOCK ? "another process is using this folder" : g_strerror(errno));
    if (descriptor >= 0)
        close(descriptor);
    return -1;
}

static int compare_paths(const void *left, const void *right) {
    return order_names(*(char *const *)left, *(char *const *)right);
}

GPtrArray *folder_list(const char *path, GError **error) {
    g_autoptr(GDir) folder = g_dir_open(path, 0, error);
    if (!folder)
        return nullptr;
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(folder));)
        if (name[0] != '.')
            g_ptr_array_add(paths, g_build_filename(path, name, nullptr));
    g_ptr_array_sort(paths, compare_paths);
    return paths;
}

static int remove_entry(const char *path, [[maybe_unused]] const struct stat *status,
                        [[maybe_unused]] int type, [[maybe_unused]] struct FTW *walk) {
    (void)remove(path);
    return 0;
}

void folder_remove(const char *path) {
    nftw(path, remove_entry, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS);
}
