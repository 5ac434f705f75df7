/* Training, scoring and using a segmenter from the command line. */
#include "common/base/files.h"
#include "common/formats/safetensors.h"
#include "common/models/vgg_unet.h"
#include "common/sim/weld_sim.h"
#include "common/tasks/melt_pool/model_file.h"
#include "tests/support/segmenters.h"
#include "tests/support/testing.h"

#define QUICKLY "--set", "training.steps=3", "--set", "training.crop=16"

static const char *pool_model;

static int prepare(void **) {
    pool_model = quick_segmenter_path(VIEW_POOL);
    run_successfully("weldloop", "simulate", "melt-pool", "--camera", "pool", "--masks", "20", "--seed", "9",
                     "-o", scratch("unseen"));
    run_successfully("weldloop", "simulate", "melt-pool", "--camera", "pool", "-n", "1", "--seconds", "2",
                     "-o", scratch("welds"));
    return 0;
}

static void it_beats_a_fixed_mask_on_unseen_frames_and_shows_overlays(void **) {
    g_autoptr(json_t) score =
        last_line_json(run_successfully("weldloop", "eval", "--model", pool_model, scratch("unseen"),
                                        "--json", "--report", scratch("r.html")));
    assert_between(json_get_number(score, "iou"), 0.68, 1);
    assert_between(json_get_number(score, "fixed_mask_iou"), 0.1, 0.55);
    g_autoptr(GBytes) page = file_read(scratch("r.html"), 1 << 24, nullptr);
    assert_contains(g_bytes_get_data(page, nullptr), "src='data:image/png;base64,iVBOR");
    assert_contains(g_bytes_get_data(page, nullptr), "<th>outlet_eccentricity");
    assert_contains(run_successfully("weldloop", "vision", "measure", scratch("unseen")), "\npool-9-0020,");
}

static bool is_same(const Tensor *left, const Tensor *right) {
    return memcmp(left->data, right->data, shape_count(left->shape) * sizeof(float)) == 0;
}

static void transfer_keeps_the_frozen_blocks_and_trains_the_rest(void **) {
    run_successfully("weldloop", "train", "segmenter", scratch("unseen"), "--from", pool_model, "-o",
                     scratch("next.model"), QUICKLY, "--set", "training.frozen_blocks=4");
    g_autoptr(Segmenter) next = segmenter_read_file(scratch("next.model"), nullptr);
    for (size_t i = 0; i < tensors_count(next->weights); i++) {
        const Tensor *tensor = tensors_at(next->weights, i);
        if (g_str_has_suffix(tensor->name, "weight"))
            assert_int_equal(is_same(tensor, tensors_find(quick_segmenter(VIEW_POOL)->weights, tensor->name)),
                             vgg_block_of(tensor->name) < 4);
    }
    assert_int_not_equal(next->version, quick_segmenter(VIEW_POOL)->version);
}

/* With torchvision's names and shapes. */
static const char *write_vgg16(size_t width) {
    static const size_t layers[][2] = {{0, 1},  {2, 1},  {5, 2},  {7, 2},  {10, 4}, {12, 4}, {14, 4},
                                       {17, 8}, {19, 8}, {21, 8}, {24, 8}, {26, 8}, {28, 8}};
    g_autoptr(Tensors) weights = tensors_new();
    for (size_t i = 0, inputs = 3; i < G_N_ELEMENTS(layers); inputs = width * layers[i++][1]) {
        float *kernel = tensors_add(weights, format("features.%zu.weight", layers[i][0]),
                                    SHAPE(width * layers[i][1], inputs, 3, 3))
                            ->data;
        kernel[4] = kernel[13] = kernel[22] = 0.25f;
        tensors_add(weights, format("features.%zu.bias", layers[i][0]), SHAPE(width * layers[i][1]));
    }
    tensors_add(weights, "classifier.6.bias", SHAPE(1000));
    g_autoptr(GBytes) file = safetensors_encode(weights, nullptr);
    assert_succeeds(file_write(scratch("vgg16.safetensors"), file, FILE_SHARED, &error));
    return scratch("vgg16.safetensors");
}

static void the_full_width_starts_from_vgg16_with_its_colours_added_up(void **) {
    const char *start = write_vgg16(VGG_FULL_WIDTH);
    run_successfully("weldloop", "train", "segmenter", scratch("unseen"), "--from", start, "-o",
                     scratch("full.model"), QUICKLY, "--set", "training.steps=1", "--set",
                     "segmenter.resolution=16");
    g_autoptr(Bundle) full = bundle_read_file(scratch("full.model"), nullptr);
    assert_all_near(tensors_find(full->weights, "features.0.weight")->data + 3, ((float[]){0, 0.75f, 0}), 3,
                    0);
    assert_all_near(tensors_find(full->weights, "features.28.weight")->data + 12, ((float[]){0, 0.25f, 0}), 3,
                    0);
    assert_contains(run_program("weldloop", "train", "segmenter", scratch("unseen"), "--from", start, "-o",
                                scratch("x.model"), "--set", "segmenter.width=8")
                        .err,
                    "need segmenter.width=64");
}

static void frames_and_the_features_measured_from_them_give_one_model(void **) {
    const char *features = scratch_file(
        "features.csv", run_successfully("weldloop", "predict", "--model", pool_model, scratch("welds")));
    run_successfully("weldloop", "train", "saddle", scratch("welds"), "--segmenter", pool_model, "-o",
                     scratch("saddle.model"), "--set", "saddle.steps=20");
    run_successfully("weldloop", "train", "melt-pool", features, "--segmenter", pool_model, "--saddle",
                     scratch("saddle.model"), "-o", scratch("cell.model"), "--set", "training.steps=5");
    assert_string_equal(run_successfully("weldloop", "predict", "--model", scratch("cell.model"),
                                         scratch("welds/nominal-1-001")),
                        run_successfully("weldloop", "predict", "--model", scratch("cell.model"), features));

    assert_contains(run_successfully("weldloop", "vision", "calibrate", pool_model, "--set",
                                     "camera.pixel_mm=0.2", "-o", scratch("zoomed.model")),
                    format("\"segmenter\":%u,", quick_segmenter(VIEW_POOL)->version));
    assert_contains(run_program("weldloop", "train", "melt-pool", features, "--segmenter",
                                scratch("zoomed.model"), "-o", scratch("x.model"))
                        .err,
                    "do not compare");
    const char *zoomed =
        scratch_file("zoomed.csv", run_successfully("weldloop", "predict", "--model", scratch("zoomed.model"),
                                                    scratch("welds")));
    assert_contains(run_program("weldloop", "eval", "--model", scratch("cell.model"), zoomed).err,
                    "do not compare");
    assert_contains(run_program("weldloop", "train", "melt-pool", zoomed, "--segmenter",
                                scratch("zoomed.model"), "--saddle", scratch("saddle.model"), "-o",
                                scratch("x.model"))
                        .err,
                    "give both the same --segmenter");
    assert_contains(
        run_program("weldloop", "vision", "calibrate", pool_model, "--set", "segmenter.width=4").err,
        "only [camera]");
}

static void a_release_whose_segmenter_was_changed_fails_its_test_vectors(void **) {
    g_autoptr(Model) model = model_with_segmenter(quick_segmenter(VIEW_POOL));
    g_autoptr(GBytes) file = model_encode(model, nullptr);
    g_autoptr(Bundle) bundle = bundle_decode(file, nullptr, nullptr);
    assert_succeeds(model_check_bundle(bundle, &error));
    tensors_find(bundle->weights, "segmenter.head.bias")->data[1] += 0.5f;
    assert_fails(model_check_bundle(bundle, &error), "segmenter.shares");
}

static void a_seam_camera_is_not_assumed_to_run_at_the_pools_rate(void **) {
    Segmenter *segmenter = quick_segmenter(VIEW_SEAM);
    const char *model = scratch("seam.model");
    assert_succeeds(segmenter_write_file(segmenter, model, &error));
    run_successfully("weldloop", "simulate", "melt-pool", "--camera", "seam", "--masks", "3", "-o",
                     scratch("seam"));
#define PREDICT                                                                                              \
    "weldloop", "predict", "-m", model, "--offset-mm", "12", "--speed-mm-s", "3", scratch("seam/frames")
    assert_contains(run_program(PREDICT).err, "give the camera's --rate-hz");
    run_successfully(PREDICT, "--rate-hz", "10");
    assert_contains(run_program("weldloop-edge", "labeler", "--data", scratch("l"), "--offset-mm", "12",
                                "--segmenter", model, "--video", "160x128", "--every-frame")
                        .err,
                    "give the camera's --rate-hz");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_beats_a_fixed_mask_on_unseen_frames_and_shows_overlays),
        cmocka_unit_test(transfer_keeps_the_frozen_blocks_and_trains_the_rest),
        cmocka_unit_test(the_full_width_starts_from_vgg16_with_its_colours_added_up),
        cmocka_unit_test(frames_and_the_features_measured_from_them_give_one_model),
        cmocka_unit_test(a_release_whose_segmenter_was_changed_fails_its_test_vectors),
        cmocka_unit_test(a_seam_camera_is_not_assumed_to_run_at_the_pools_rate),
    };
    return cmocka_run_group_tests(tests, prepare, nullptr);
}
