#include "common/tasks/vision/examples.h"

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/formats/suffix.h"
#include "common/tasks/vision/footage.h"
#include "common/tasks/vision/labelme.h"

#define CLASS_NAMES_FILE "class_names.txt"

/* A mask and its frame, or a LabelMe file alone. */
typedef struct {
    char *truth;
    char *frame;
} Pair;

Example *example_new(const char *name, Image *frame, Image *mask) {
    return g_memdup2(&(Example){g_strdup(name), frame, mask}, sizeof(Example));
}

static void example_free(void *pointer) {
    Example *example = pointer;
    image_free(example->frame);
    image_free(example->mask);
    g_free(example->name);
    g_free(example);
}

GPtrArray *examples_new(void) {
    return g_ptr_array_new_with_free_func(example_free);
}

static void pair_clear(void *pair) {
    g_free(((Pair *)pair)->truth);
    g_free(((Pair *)pair)->frame);
}

/* The file's name without its ending, or a last "_mask". */
static char *stem_of(const char *path) {
    char *name = name_without_suffix(path);
    if (g_str_has_suffix(name, "_mask"))
        name[strlen(name) - strlen("_mask")] = '\0';
    return name;
}

/* The first entry that has one of the names, in any letter case; or NULL. */
static const char *find_entry(const GPtrArray *entries, const char *const *names) {
    for (; *names; names++)
        for (size_t i = 0; i < entries->len; i++)
            if (g_ascii_strcasecmp(strrchr(entries->pdata[i], '/') + 1, *names) == 0)
                return entries->pdata[i];
    return nullptr;
}

static bool pair_masks(const char *mask_folder, const char *frame_folder, GArray *pairs, GError **error) {
    g_autoptr(GPtrArray) masks = footage_list(mask_folder, error);
    g_autoptr(GPtrArray) frames = masks ? footage_list(frame_folder, error) : nullptr;
    if (!frames)
        return false;
    g_autoptr(GHashTable) by_stem = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    for (size_t i = 0; i < frames->len; i++)
        if (!g_hash_table_insert(by_stem, stem_of(frames->pdata[i]), frames->pdata[i]))
            return FAIL(error, ERROR_INVALID, "%s: another frame has the same name",
                        (char *)frames->pdata[i]);
    for (size_t i = 0; i < masks->len; i++) {
        g_autofree char *stem = stem_of(masks->pdata[i]);
        const char *frame = g_hash_table_lookup(by_stem, stem);
        if (!frame)
            return FAIL(error, ERROR_NOT_FOUND, "%s: %s has no frame of that name", (char *)masks->pdata[i],
                        frame_folder);
        g_array_append_vals(pairs, &(Pair){g_strdup(masks->pdata[i]), g_strdup(frame)}, 1);
    }
    return true;
}

/* One name a line, in the order of the masks' values, as LabelMe's export writes it. */
static bool read_class_names(const char *path, GPtrArray *names, GError **error) {
    g_autofree char *text = file_read_text(path, error);
    if (!text)
        return false;
    g_auto(GStrv) lines = g_strsplit_set(text, "\r\n", -1);
    size_t count = 0;
    for (char **line = lines; *line; line++) {
        if (!*g_strstrip(*line) || text_matches(*line, "background") || text_matches(*line, "ignore"))
            continue;
        if (count == names->len)
            g_ptr_array_add(names, g_strdup(*line));
        if (!text_matches(names->pdata[count++], *line))
            return FAIL(error, ERROR_INVALID, "%s: class %zu is \"%s\" here, and \"%s\" elsewhere", path,
                        count, *line, (char *)names->pdata[count - 1]);
    }
    return true;
}

static bool find_pairs(const char *path, GArray *pairs, GPtrArray *names, GError **error) {
    if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
        g_array_append_vals(pairs, &(Pair){g_strdup(path)}, 1);
        return true;
    }
    g_autoptr(GPtrArray) entries = folder_list(path, error);
    if (!entries)
        return false;
    const char *masks =
        find_entry(entries, (const char *[]){"masks", "SegmentationClassPNG", "SegmentationClass", nullptr});
    const char *frames = find_entry(entries, (const char *[]){"frames", "images", "JPEGImages", nullptr});
    const char *classes = find_entry(entries, (const char *[]){CLASS_NAMES_FILE, nullptr});
    const size_t before = pairs->len;
    if ((classes && !read_class_names(classes, names, error)) ||
        (masks && !pair_masks(masks, frames ? frames : path, pairs, error)))
        return false;
    for (size_t i = 0; !masks && i < entries->len; i++)
        if (suffix_is(entries->pdata[i], ".json"))
            g_array_append_vals(pairs, &(Pair){g_strdup(entries->pdata[i])}, 1);
    return pairs->len > before ||
           FAIL(error, ERROR_NOT_FOUND, "%s holds neither LabelMe files, nor the folders frames/ and masks/",
                path);
}

static int compare_names(const void *left, const void *right) {
    return g_ascii_strcasecmp(*(char *const *)left, *(char *const *)right);
}

static bool settle_classes(const GArray *pairs, GPtrArray *names, SegmenterDesign *design, GError **error) {
    for (size_t i = 0; *design->classes && i < names->len; i++)
        if (design_find_class(design, names->pdata[i]) != i + 1)
            return FAIL(error, ERROR_INVALID,
                        CLASS_NAMES_FILE " has \"%s\" as class %zu, and [segmenter] classes does not",
                        (char *)names->pdata[i], i + 1);
    if (*design->classes)
        return true;
    const bool listed = names->len > 0;
    for (size_t i = 0; !listed && i < pairs->len; i++) {
        const Pair *pair = &g_array_index(pairs, Pair, i);
        g_autoptr(json_t) file = pair->frame ? nullptr : labelme_read(pair->truth, nullptr);
        labelme_add_labels(file, names);
    }
    if (!listed)
        g_ptr_array_sort(names, compare_names);
    g_autoptr(GString) assignment =
        g_string_new(names->len ? "segmenter.classes=" : "segmenter.classes=keyhole");
    for (size_t i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        if (strpbrk(name, ",;"))
            return FAIL(error, ERROR_INVALID, "the class \"%s\" has a comma or a semicolon; rename it", name);
        g_string_append_printf(assignment, "%s,", name);
    }
    return settings_assign(design_settings, assignment->str, design, error);
}

/* Values are classes. A mask of one class may also be black and white, or black and any colour. */
static Image *read_mask(const char *path, size_t classes, GError **error) {
    enum { LEAST_BRIGHTNESS = 16 };
    g_autoptr(Image) image = image_read_indices(path, error);
    if (!image)
        return nullptr;
    float top = 0;
    size_t ones = 0, faint = 0;
    for (size_t i = 0; i < image_pixels(image); i++) {
        const float value = image_at(image, i);
        top = MAX(value, top);
        ones += value == 1;
        faint += value > 0 && value < LEAST_BRIGHTNESS;
    }
    /* Beside a clean class 1, 255 is VOC's "ignore" and not the object. */
    const bool painted = classes == 2 && top >= LEAST_BRIGHTNESS && !(ones && ones == faint);
    if (!painted && !(top < (float)classes))
        return FAIL_NULL(
            error, ERROR_INVALID,
            "%s: it holds the value %g, but only 0 to %zu are classes; name them in order, in " CLASS_NAMES_FILE
            " or with --set segmenter.classes=A,B",
            path, top, classes - 1);
    Image *mask = image_new(image->rows, image->columns, SAMPLE_U8);
    size_t marked = 0, between = 0;
    for (size_t i = 0; i < image_pixels(image); i++) {
        const float value = MAX(image_at(image, i), 0);
        mask->u8[i] = painted ? value > top / 2 : (uint8_t)(value + 0.5f < (float)classes ? value + 0.5f : 0);
        marked += value > top / 8;
        between += value > top / 8 && value < top * 7 / 8;
    }
    if (!painted || between <= marked / 8) /* as on a smoothed edge */
        return mask;
    image_free(mask);
    return FAIL_NULL(error, ERROR_INVALID,
                     "%s: it has several colours; save it with a palette, or with the values 0, 1, 2", path);
}

static bool read_images(const Pair *pair, const SegmenterDesign *design, Example *example, GError **error) {
    if (pair->frame)
        return (example->frame = image_read(pair->frame, error)) &&
               (example->mask = read_mask(pair->truth, design_class_count(design), error));
    g_autoptr(json_t) file = labelme_read(pair->truth, error);
    return file && (((example->frame = labelme_frame(file, pair->truth, error)) &&
                     (example->mask = labelme_mask(file, design, example->frame, error))) ||
                    FAIL_WITHIN(error, "%s: ", pair->truth));
}

static bool check_size(const char *path, const Image *image, Camera *camera, GError **error) {
    if (camera->rows == 0 || camera->columns == 0) {
        camera->rows = image->rows;
        camera->columns = image->columns;
    }
    return (image->rows == camera->rows && image->columns == camera->columns) ||
           FAIL(error, ERROR_INVALID, "%s is %zux%zu, and the camera's frames are %zux%zu", path,
                image->columns, image->rows, camera->columns, camera->rows);
}

GPtrArray *examples_read(char *const *paths, SegmenterDesign *design, GError **error) {
    g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(Pair));
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_array_set_clear_func(pairs, pair_clear);
    for (; *paths; paths++)
        if (!find_pairs(*paths, pairs, names, error))
            return nullptr;
    if (!settle_classes(pairs, names, design, error) || !design_check(design, error))
        return nullptr;
    g_autoptr(GPtrArray) examples = examples_new();
    for (size_t i = 0; i < pairs->len; i++) {
        const Pair *pair = &g_array_index(pairs, Pair, i);
        g_autofree char *name = stem_of(pair->truth);
        Example *example = example_new(name, nullptr, nullptr);
        g_ptr_array_add(examples, example);
        if (!read_images(pair, design, example, error) ||
            !check_size(pair->frame ? pair->frame : pair->truth, example->frame, &design->camera, error) ||
            !check_size(pair->truth, example->mask, &design->camera, error))
            return nullptr;
    }
    return g_steal_pointer(&examples);
}

static bool write_png(const char *folder, const char *part, const char *name, const Image *image,
                      GError **error) {
    g_autofree char *within = g_build_filename(folder, part, nullptr);
    g_autofree char *path = g_strdup_printf("%s/%s.png", within, name);
    return folder_make(within, error) && image_write_png(path, image, error);
}

bool examples_write(const GPtrArray *examples, const SegmenterDesign *design, const char *folder,
                    GError **error) {
    for (size_t i = 0; i < examples->len; i++) {
        const Example *example = examples->pdata[i];
        if (!write_png(folder, "frames", example->name, example->frame, error) ||
            !write_png(folder, "masks", example->name, example->mask, error))
            return false;
    }
    g_autofree char *path = g_build_filename(folder, CLASS_NAMES_FILE, nullptr);
    g_autofree char *names = g_strjoinv("\n", design->classes);
    g_autofree char *text = g_strconcat("_background_\n", names, "\n", nullptr);
    return file_write_text(path, text, FILE_SHARED, error);
}
