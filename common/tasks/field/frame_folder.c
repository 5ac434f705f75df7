#include "common/tasks/field/frame_folder.h"

#include "common/base/clock.h"
#include "common/base/order.h"
#include "common/formats/matrix.h"
#include "common/formats/suffix.h"
#include "common/tasks/field/dead_pixels.h"
#include "common/tasks/field/frame_times.h"
#include "common/tasks/field/sequence.h"

#include <sys/stat.h>

constexpr int64_t SETTLING_US = 20 * US_PER_MS;
enum { LISTING_REST = 10, NUMBERING_TRIAL_FILES = 4 };

const char *const temperature_units[] = {"unset", "C", "K", nullptr};
const char *const frame_numberings[] = {"frames", "milliseconds", "none", nullptr};
const FrameSettings frame_settings_default = {.scale = 1, .rate_hz = NAN};

struct FrameFolder {
    char *path;
    FrameSettings settings;
    bool growing;
    GArray *times_s; /* from times.csv, or NULL */

    GPtrArray *waiting; /* files, the next one last */
    int64_t next_listing_us;
    char *file; /* the latest taken */
    MatrixFile *pages;
    bool stacked; /* some file has held several frames, so names say nothing of time */

    size_t taken;
    double first_number;
    double time_s;

    size_t rows;
    size_t columns;
    float *temperature_k;
    float *stuck_k;
};

static int compare_backwards(const void *left, const void *right) {
    return order_names(*(char *const *)right, *(char *const *)left);
}

static bool is_frame_file(const char *name) {
    return name[0] != '.' && matrix_has_suffix(name) && g_ascii_strcasecmp(name, TIMES_FILE) != 0 &&
           g_ascii_strncasecmp(name, "path.", strlen("path.")) != 0;
}

/* However long a growing folder gets, listing it takes at most a tenth of the time. */
static bool list_files(FrameFolder *folder, GError **error) {
    int64_t start_us = clock_steady_us();
    g_autofree char *subfolder = g_build_filename(folder->path, "frames", nullptr);
    if (!folder->file && g_file_test(subfolder, G_FILE_TEST_IS_DIR)) {
        g_free(folder->path);
        folder->path = g_steal_pointer(&subfolder);
    }
    g_autoptr(GDir) entries = g_dir_open(folder->path, 0, error);
    if (!entries)
        return false;
    g_ptr_array_set_size(folder->waiting, 0);
    const char *latest = folder->file ? strrchr(folder->file, '/') + 1 : "";
    for (const char *name; (name = g_dir_read_name(entries));)
        if (order_names(name, latest) > 0 && is_frame_file(name))
            g_ptr_array_add(folder->waiting, g_build_filename(folder->path, name, nullptr));
    g_ptr_array_sort(folder->waiting, compare_backwards);
    folder->next_listing_us = start_us + LISTING_REST * (clock_steady_us() - start_us);
    return true;
}

FrameFolder *frame_folder_open(const char *path, const FrameSettings *settings, bool growing,
                               GError **error) {
    if (settings->unit == UNIT_UNSET)
        return FAIL_NULL(error, ERROR_INVALID, "%s: say whether the frames are in C or K, with [frames] unit",
                         path);
    g_autoptr(FrameFolder) folder = g_new(FrameFolder, 1);
    *folder = (FrameFolder){.path = g_strdup(path),
                            .settings = *settings,
                            .growing = growing,
                            .waiting = g_ptr_array_new_with_free_func(g_free)};
    if (!frame_times_read(path, &folder->times_s, error) || !list_files(folder, error))
        return nullptr;
    if (!folder->times_s && settings->numbering != NUMBERING_MILLISECONDS && isnan(settings->rate_hz))
        return FAIL_NULL(error, ERROR_INVALID, "%s: give the camera's frame rate, with [frames] rate_hz",
                         path);
    if (!growing && folder->waiting->len == 0)
        return FAIL_NULL(error, ERROR_NOT_FOUND,
                         "%s: no frames; expected .csv, .txt, .tif, .png or .npy files", folder->path);
    return g_steal_pointer(&folder);
}

void frame_folder_close(FrameFolder *folder) {
    g_clear_pointer(&folder->times_s, g_array_unref);
    g_clear_pointer(&folder->pages, matrix_file_close);
    g_ptr_array_unref(folder->waiting);
    g_free(folder->path);
    g_free(folder->file);
    g_free(folder->temperature_k);
    g_free(folder->stuck_k);
    g_free(folder);
}

/* NaN if the name holds none. */
static double number_in_name(const char *path) {
    const char *start = strrchr(path, '.');
    while (*start != '/' && !g_ascii_isdigit(*start))
        start--;
    if (*start == '/')
        return NAN;
    while (g_ascii_isdigit(start[-1]))
        start--;
    return (double)g_ascii_strtoull(start, nullptr, 10);
}

static const char *waiting_file(const FrameFolder *folder, size_t ahead) {
    return folder->waiting->pdata[folder->waiting->len - 1 - ahead];
}

static bool goes_by_names(const FrameFolder *folder) {
    return !folder->times_s && !folder->stacked && folder->settings.numbering != NUMBERING_NONE;
}

/* Of the frame that `ahead` others precede, and that lies in `file`. NaN if that is not known. */
static double time_of(const FrameFolder *folder, size_t ahead, const char *file) {
    size_t index = folder->taken + ahead;
    if (folder->times_s) {
        const double *times_s = (const double *)folder->times_s->data;
        return index < folder->times_s->len ? times_s[index] - times_s[0] : NAN;
    }
    if (index == 0)
        return 0;
    if (!goes_by_names(folder))
        return folder->time_s + (double)(ahead + 1) / folder->settings.rate_hz;
    double per_s = folder->settings.numbering == NUMBERING_MILLISECONDS ? 1000 : folder->settings.rate_hz;
    return (number_in_name(file) - folder->first_number) / per_s;
}

/* A few frames may have been dropped, but not one between every two. */
static bool names_never_count_by_one(const FrameFolder *folder) {
    double number = number_in_name(folder->file);
    if (number == folder->first_number + 1 || folder->waiting->len < NUMBERING_TRIAL_FILES)
        return false;
    for (size_t ahead = 0; ahead < NUMBERING_TRIAL_FILES; ahead++) {
        double next = number_in_name(waiting_file(folder, ahead));
        if (next == number + 1)
            return false;
        number = next;
    }
    return true;
}

static bool count_frame(FrameFolder *folder, GError **error) {
    double time_s = time_of(folder, 0, folder->file);
    if (folder->taken++ == 0)
        folder->first_number = number_in_name(folder->file);
    if (folder->times_s && isnan(time_s))
        return FAIL(error, ERROR_INVALID, "%s: " TIMES_FILE " has only %u times, and there are more frames",
                    folder->file, folder->times_s->len);
    if (folder->taken > 1 && !(time_s > folder->time_s))
        return FAIL(
            error, ERROR_INVALID,
            "%s: its name gives no later time than the frame before; remove stray files, or set [frames] "
            "numbering = none and rate_hz",
            folder->file);
    folder->time_s = time_s;
    if (folder->taken == 2 && goes_by_names(folder) && folder->settings.numbering == NUMBERING_FRAMES &&
        names_never_count_by_one(folder))
        return FAIL(error, ERROR_INVALID,
                    "%s: the numbers in the names do not count frames one by one; set [frames] numbering to "
                    "milliseconds or none",
                    folder->file);
    return true;
}

static void take_file(FrameFolder *folder) {
    g_free(folder->file);
    folder->file = g_ptr_array_steal_index(folder->waiting, folder->waiting->len - 1);
}

static Image *read_page(const FrameFolder *folder, MatrixFile *pages, const char *file, GError **error) {
    g_autoptr(Image) image = matrix_file_next(pages, error);
    if (image && image->had_colour)
        return FAIL_NULL(error, ERROR_INVALID,
                         "%s: a colour picture, not temperatures; export radiometric values", file);
    if (image && folder->rows && (image->rows != folder->rows || image->columns != folder->columns))
        return FAIL_NULL(error, ERROR_INVALID, "%s: a frame of %zux%zu pixels, and the first was %zux%zu",
                         file, image->columns, image->rows, folder->columns, folder->rows);
    return g_steal_pointer(&image);
}

static bool has_settled(const char *file) {
    struct stat status;
    return stat(file, &status) == 0 && llabs(clock_wall_us() - status.st_mtim.tv_sec * US_PER_S -
                                             status.st_mtim.tv_nsec / 1000) > SETTLING_US;
}

/* The newest file of a growing folder may be half written, so its faults count only once another follows. */
static FrameEvent open_next_file(FrameFolder *folder, Image **image, GError **error) {
    if (folder->growing && folder->waiting->len <= 1 && clock_steady_us() >= folder->next_listing_us &&
        !list_files(folder, error))
        return FRAME_FAILED;
    if (folder->waiting->len == 0)
        return folder->growing ? FRAME_PENDING : FRAME_END;
    const char *file = waiting_file(folder, 0);
    bool unsure = folder->growing && folder->waiting->len == 1;
    /* Only text does not say its size, so only it can look whole when it is cut short. */
    if (unsure && ((folder->rows == 0 && suffix_is_table(file)) || !has_settled(file)))
        return FRAME_PENDING;
    g_clear_pointer(&folder->pages, matrix_file_close);
    g_autoptr(MatrixFile) pages = matrix_file_open(file, unsure ? nullptr : error);
    *image = pages ? read_page(folder, pages, file, unsure ? nullptr : error) : nullptr;
    if (unsure && !*image)
        return FRAME_PENDING;
    take_file(folder);
    folder->pages = g_steal_pointer(&pages);
    return *image ? FRAME_READY : FRAME_FAILED;
}

/* A stored 0 is how cameras mark a pixel that they could not read. */
static CameraFrame convert(FrameFolder *folder, const Image *image) {
    if (!folder->rows) {
        folder->rows = image->rows;
        folder->columns = image->columns;
        folder->temperature_k = g_new(float, image_pixels(image));
        folder->stuck_k = g_new0(float, image_pixels(image));
    }
    const FrameSettings *settings = &folder->settings;
    double offset_k = settings->offset + (settings->unit == UNIT_CELSIUS ? ZERO_CELSIUS_K : 0);
    for (size_t i = 0; i < image_pixels(image); i++) {
        float stored = image_at(image, i);
        folder->temperature_k[i] = stored == 0 ? NAN : (float)(stored * settings->scale + offset_k);
    }
    size_t dead = dead_pixels_mark(folder->temperature_k, folder->stuck_k, image->rows, image->columns);
    return (CameraFrame){folder->time_s,        image->rows, image->columns,
                         folder->temperature_k, dead,        folder->file};
}

FrameEvent frame_folder_next(FrameFolder *folder, double wanted_s, CameraFrame *frame, GError **error) {
    g_autoptr(Image) image = nullptr;
    if (folder->pages && matrix_file_has_next(folder->pages)) {
        folder->stacked = true;
        image = read_page(folder, folder->pages, folder->file, error);
    } else {
        while (folder->taken > 0 && !folder->stacked && folder->waiting->len > 1 &&
               time_of(folder, 1, waiting_file(folder, 1)) <= wanted_s) {
            take_file(folder);
            if (!count_frame(folder, error))
                return FRAME_FAILED;
        }
        FrameEvent event = open_next_file(folder, &image, error);
        if (event == FRAME_END && folder->times_s && folder->taken < folder->times_s->len) {
            g_set_error(error, WELDLOOP_ERROR, ERROR_INVALID,
                        "%s: %zu frames, and " TIMES_FILE " has %u times", folder->path, folder->taken,
                        folder->times_s->len);
            g_clear_pointer(&folder->times_s, g_array_unref);
            return FRAME_FAILED;
        }
        if (event == FRAME_PENDING || event == FRAME_END)
            return event;
    }
    if (!count_frame(folder, image ? error : nullptr) || !image)
        return FRAME_FAILED;
    *frame = convert(folder, image);
    return FRAME_READY;
}
