#include "common/tasks/vision/segmenter_file.h"

#include "common/base/files.h"

#include <math.h>

enum { MANIFEST_VERSION = 1, TEST_BANDS = 16 };

static const char test_vector[] = SEGMENTER_TASK ".shares";

json_t *segmenter_manifest(const Segmenter *segmenter) {
    return json_pack("{si ss so sO si si}", "version", MANIFEST_VERSION, "task", SEGMENTER_TASK, "settings",
                     settings_to_json(design_settings, segmenter->design), "lineage", segmenter->lineage,
                     "segmenter_version", segmenter->version, "calibration_version", segmenter->calibration);
}

Segmenter *segmenter_from_manifest(const json_t *manifest, const Tensors *weights, GError **error) {
    g_autoptr(SegmenterDesign) design = design_new();
    if (!manifest_read_settings(manifest, SEGMENTER_TASK, MANIFEST_VERSION, design_settings, design, error))
        return nullptr;
    Segmenter *segmenter = segmenter_new(design, weights, json_object_get(manifest, "lineage"), error);
    if (segmenter && !weights)
        segmenter->version = (uint32_t)json_get_integer(manifest, "segmenter_version");
    return segmenter;
}

/* Each class's mean share of each band of a fixed picture of rings. */
void segmenter_add_test_vectors(Segmenter *segmenter, Tensors *vectors) {
    const size_t rows = design_rows(segmenter->design), columns = design_columns(segmenter->design);
    g_autofree float *picture = g_new(float, rows *columns);
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < columns; column++)
            picture[row * columns + column] = (float)(2 * cos(hypot((double)row, (double)column - 40) / 6));
    g_autoptr(Eye) eye = eye_new(segmenter);
    const Segmentation *seen = eye_run(eye, picture);
    float *means = tensors_add(vectors, test_vector, SHAPE(TEST_BANDS, seen->classes))->data;
    const size_t band = rows * columns / TEST_BANDS;
    for (size_t i = 0; i < TEST_BANDS * seen->classes; i++) {
        double sum = 0;
        for (size_t cell = i / seen->classes * band, end = cell + band; cell < end; cell++)
            sum += seen->shares[cell * seen->classes + i % seen->classes];
        means[i] = (float)(sum / (double)band);
    }
}

bool segmenter_check_test_vectors(Segmenter *segmenter, const Bundle *bundle, GError **error) {
    g_autoptr(Tensors) results = tensors_new();
    segmenter_add_test_vectors(segmenter, results);
    return bundle_check_outputs(bundle, test_vector, tensors_at(results, 0), error);
}

bool segmenter_write_file(Segmenter *segmenter, const char *path, GError **error) {
    g_autoptr(Tensors) vectors = tensors_new();
    segmenter_add_test_vectors(segmenter, vectors);
    if (!tensors_check_finite(vectors, error))
        return FAIL_WITHIN(error, "the segmenter gives no usable result: ");
    g_autoptr(json_t) manifest = segmenter_manifest(segmenter);
    g_autoptr(GBytes) file = bundle_encode(
        &(Bundle){.manifest = manifest, .weights = segmenter->weights, .test_vectors = vectors});
    return file_write(path, file, FILE_SHARED, error);
}

static Segmenter *segmenter_from_bundle(const Bundle *bundle, GError **error) {
    g_autoptr(Segmenter) segmenter = segmenter_from_manifest(bundle->manifest, bundle->weights, error);
    return segmenter && segmenter_check_test_vectors(segmenter, bundle, error) ? g_steal_pointer(&segmenter)
                                                                               : nullptr;
}

Segmenter *segmenter_read_file(const char *path, GError **error) {
    g_autoptr(Bundle) bundle = bundle_read_file(path, error);
    if (!bundle)
        return nullptr;
    Segmenter *segmenter = segmenter_from_bundle(bundle, error);
    return segmenter ? segmenter : FAIL_NULL_WITHIN(error, "%s: ", path);
}

bool segmenter_check_bundle(const Bundle *bundle, GError **error) {
    g_autoptr(Segmenter) segmenter = segmenter_from_bundle(bundle, error);
    return segmenter != nullptr;
}
