#include "common/tasks/vision/footage.h"

#include "common/base/files.h"

struct Footage {
    GPtrArray *paths;
    size_t opened;
    ImageFile *file;
};

GPtrArray *footage_list(const char *folder, GError **error) {
    g_autoptr(GPtrArray) all = folder_list(folder, error);
    if (!all)
        return nullptr;
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < all->len; i++)
        if (image_has_suffix(all->pdata[i]))
            g_ptr_array_add(paths, g_steal_pointer(&all->pdata[i]));
    return paths;
}

bool footage_is_at(const char *path) {
    g_autoptr(GDir) folder = g_dir_open(path, 0, nullptr);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (*name != '.' && image_has_suffix(name))
            return true;
    return !folder && image_has_suffix(path);
}

Footage *footage_open(const char *path, GError **error) {
    bool one_file = !g_file_test(path, G_FILE_TEST_IS_DIR);
    g_autoptr(GPtrArray) paths =
        one_file ? g_ptr_array_new_with_free_func(g_free) : footage_list(path, error);
    if (!paths)
        return nullptr;
    if (one_file)
        g_ptr_array_add(paths, g_strdup(path));
    if (paths->len == 0)
        return FAIL_NULL(error, ERROR_NOT_FOUND, "%s holds no PNG, JPEG, TIFF or BMP file", path);
    return g_memdup2(&(Footage){g_steal_pointer(&paths)}, sizeof(Footage));
}

void footage_close(Footage *footage) {
    g_clear_pointer(&footage->file, image_file_close);
    g_ptr_array_unref(footage->paths);
    g_free(footage);
}

bool footage_has_next(const Footage *footage) {
    return footage->file || footage->opened < footage->paths->len;
}

Image *footage_next(Footage *footage, GError **error) {
    if (!footage->file && !(footage->file = image_file_open(footage->paths->pdata[footage->opened++], error)))
        return nullptr;
    Image *frame = image_file_next(footage->file, error);
    if (!image_file_has_next(footage->file))
        g_clear_pointer(&footage->file, image_file_close);
    return frame;
}

const char *footage_file(const Footage *footage) {
    return footage->paths->pdata[footage->opened - 1];
}
