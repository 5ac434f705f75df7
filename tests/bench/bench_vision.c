/* The segmenter on the real X-ray frames, its speed against ONNX Runtime, and the labeler on simulated seams.
 * To choose settings without seeing the test figures, use --inner with --set. */
#include "cloud/learn/train_segmenter.h"
#include "common/base/clock.h"
#include "common/base/command.h"
#include "common/base/settings_options.h"
#include "common/models/vgg_unet.h"
#include "common/runtime/runtime.h"
#include "common/sim/weld_sim.h"
#include "common/tasks/vision/accuracy.h"
#include "common/tasks/vision/footage.h"
#include "common/tasks/vision/measures.h"
#include "common/tasks/vision/shrink.h"
#include "tests/support/peer.h"
#include "tests/support/seams.h"
#include "tests/support/testing.h"
#include "tests/support/timing.h"

#include <math.h>
#include <time.h>

enum { MOST_SHIFT = 80, VARIATIONS = 4, SEAM_EXAMPLES = 1000, SEAMS_A_CONDITION = 7, TURNS = 10 };

static gboolean inner;

static SegmenterDesign *chosen_design(const SegmenterDesign *base) {
    SegmenterDesign *design = nullptr;
    assert_succeeds((design = design_from_options(base, &error)));
    return design;
}

static Segmenter *train(const SegmenterDesign *design, const GPtrArray *examples) {
    Segmenter *segmenter = nullptr;
    assert_succeeds((segmenter = train_segmenter(design, examples, nullptr, nullptr, &error)));
    return segmenter;
}

static GPtrArray *part_of(const GPtrArray *examples, size_t first, size_t end) {
    GPtrArray *part = g_ptr_array_new();
    for (size_t i = first; i < end; i++)
        g_ptr_array_add(part, examples->pdata[i]);
    return part;
}

/* Moved, with black behind it; and with another gain, gamma and offset, clipped to 8 bits. */
static Example *vary(const Example *example, Random *random) {
    const long rows = (long)example->frame->rows, columns = (long)example->frame->columns;
    const long down = lround(random_between(random, -MOST_SHIFT, MOST_SHIFT));
    const long right = lround(random_between(random, -MOST_SHIFT, MOST_SHIFT));
    const double gain = random_between(random, 0.6, 1.4), gamma = exp(random_between(random, -0.2, 0.2));
    const double offset = random_between(random, -10, 20);
    Example *varied =
        example_new(example->name, image_new(rows, columns, SAMPLE_U8), image_new(rows, columns, SAMPLE_U8));
    for (long row = MAX(0, down); row < MIN(rows, rows + down); row++)
        for (long column = MAX(0, right); column < MIN(columns, columns + right); column++) {
            long from = (row - down) * columns + column - right;
            long level = lround(255 * gain * pow(example->frame->u8[from] / 255.0, gamma) + offset);
            varied->frame->u8[row * columns + column] = (uint8_t)CLAMP(level, 0, 255);
            varied->mask->u8[row * columns + column] = example->mask->u8[from];
        }
    return varied;
}

static double iou_on(Eye *eye, const GPtrArray *examples) {
    MaskScore score;
    assert_succeeds(examples_score(eye, examples, &score, nullptr, &error));
    return mask_score_iou(&score);
}

static void measure_accuracy(json_t *report) {
    g_autoptr(SegmenterDesign) design = chosen_design(nullptr);
    g_autoptr(GPtrArray) all = nullptr;
    assert_succeeds(
        (all = examples_read((char *[]){(char *)test_data("phoenix/xray"), nullptr}, design, &error)));
    g_assert(all);
    const size_t split = inner ? 49 : 70, end = inner ? 70 : 100;
    g_autoptr(GPtrArray) training = part_of(all, 0, split);
    g_autoptr(GPtrArray) test = part_of(all, split, end);
    g_autoptr(GPtrArray) varied = examples_new();
    Random random = random_seeded(1);
    for (size_t i = 0; i < VARIATIONS * (size_t)test->len; i++)
        g_ptr_array_add(varied, vary(test->pdata[i % test->len], &random));
    clock_t start = clock();
    g_autoptr(Segmenter) segmenter = train(design, training);
    double training_s = (double)(clock() - start) / CLOCKS_PER_SEC;
    g_autoptr(Eye) eye = eye_new(segmenter);
    MaskScore fixed = fixed_mask_score(training, test), fixed_varied = fixed_mask_score(training, varied);
    json_object_update_new(
        report, json_pack("{sf sf sf sf sf sf}", "iou", iou_on(eye, test), "shifted_iou", iou_on(eye, varied),
                          "training_iou", iou_on(eye, training), "fixed_mask_iou", mask_score_iou(&fixed),
                          "fixed_mask_shifted_iou", mask_score_iou(&fixed_varied), "training_s", training_s));
}

static Segmenter *untrained(size_t width, size_t resolution) {
    g_autoptr(SegmenterDesign) design = design_new();
    assert_succeeds(settings_assign(design_settings, "segmenter.classes=keyhole", design, &error));
    design->camera.columns = 800;
    design->camera.rows = 600;
    design->width = width ? width : design->width;
    design->resolution = resolution ? resolution : design->resolution;
    g_autoptr(Tensors) weights = segmenter_initial_weights(design);
    return segmenter_new(design, weights, nullptr, nullptr);
}

/* Both sides run from the network's input to its logits, and count processor time. */
static json_t *race(const Segmenter *segmenter, const Image *frame, size_t count) {
    const size_t rows = design_rows(segmenter->design), columns = design_columns(segmenter->design);
    g_autoptr(Tensors) inputs = tensors_new();
    Image input = {rows, columns, SAMPLE_FLOAT,
                   .f32 = tensors_add(inputs, "image", SHAPE(rows, columns))->data};
    shrink(frame, &input);
    standardise(&input);
    g_auto(SegmenterGraph) network = segmenter_graph(segmenter->design, rows, columns);
    g_autoptr(Runtime) runtime = runtime_new(
        &(Network){network.graph, segmenter->weights, kernels_chosen(), network.logits}, NO_VALUE, 1);
    g_autoptr(GArray) theirs = g_array_new(FALSE, FALSE, sizeof(float));
    g_autoptr(GArray) ours = g_array_new(FALSE, FALSE, sizeof(float));
    Peer peer = peer_start("peer_vision.py", segmenter->weights, inputs);
    peer_read(&peer, theirs);
    assert_int_equal(theirs->len, shape_count(graph_shape(network.graph, network.logits)));
    assert_all_near(runtime_run(runtime, (const float *[]){input.f32}, 1), (const float *)theirs->data,
                    theirs->len, 1e-3);
    g_array_set_size(theirs, 0);
    for (size_t turn = 0; turn < TURNS; turn++) {
        peer_ask(&peer, "%zu", count);
        peer_read(&peer, theirs);
        for (size_t i = 0; i < count; i++) {
            int64_t start_us = clock_thread_us();
            runtime_run(runtime, (const float *[]){input.f32}, 1);
            g_array_append_vals(ours, &(float){(float)(clock_thread_us() - start_us)}, 1);
        }
    }
    peer_stop(&peer);
    printf("width %2zu, %zux%zu: %.2f ms, and %.2f ms for ONNX Runtime\n", segmenter->design->width, columns,
           rows, median(ours) / 1000, median(theirs) / 1000);
    return json_real(median(theirs) / median(ours));
}

/* From the JPEG file to the features. */
static double whole_frame_ms(Segmenter *segmenter) {
    g_autoptr(Eye) eye = eye_new(segmenter);
    g_autoptr(GArray) times_us = g_array_new(FALSE, FALSE, sizeof(float));
    g_autoptr(Footage) footage = footage_open(test_data("phoenix/xray/frames"), nullptr);
    while (footage_has_next(footage)) {
        int64_t start_us = clock_thread_us();
        float features[MOST_MEASURES];
        g_autoptr(Image) frame = footage_next(footage, nullptr);
        measure(segmenter->design, eye_look(eye, frame, nullptr), features);
        g_array_append_vals(times_us, &(float){(float)(clock_thread_us() - start_us)}, 1);
    }
    return median(times_us) / 1000;
}

static void measure_speed(json_t *report) {
    stay_on_this_core();
    g_autoptr(Footage) footage = footage_open(test_data("phoenix/xray/frames"), nullptr);
    g_autoptr(Image) frame = footage_next(footage, nullptr);
    g_autoptr(Segmenter) usual = untrained(0, 0);
    g_autoptr(Segmenter) untuned = untrained(24, 272);
    g_autoptr(Segmenter) full = untrained(VGG_FULL_WIDTH, 0);
    json_object_set_new(report, "segment_ratio", race(usual, frame, 20));
    json_object_set_new(report, "untuned_ratio", race(untuned, frame, 2));
    json_object_set_new(report, "full_width_ratio", race(full, frame, 1));
    json_object_update_new(
        report, json_pack("{sf ss}", "frame_ms", whole_frame_ms(usual), "kernels", kernels_chosen()->name));
}

static void measure_seams(json_t *report) {
    g_autoptr(SegmenterDesign) base = film_design(VIEW_SEAM);
    /* A frame of the pool is half a pixel of the seam, so this takes more than the demo's quick network. */
    base->resolution = base->camera.columns;
    base->crop = 48;
    base->batch_size = 6;
    base->steps = 8000;
    g_autoptr(SegmenterDesign) design = chosen_design(base);
    g_autoptr(GPtrArray) examples = film_examples(VIEW_SEAM, 1, SEAM_EXAMPLES);
    g_autoptr(Segmenter) segmenter = train(design, examples);
    g_autoptr(Eye) eye = eye_new(segmenter);
    SeamScore score = {};
    for (const char *const *condition = weld_sim_conditions; *condition; condition++) {
        g_autoptr(GPtrArray) welds = weld_simulate_series(*condition, inner ? 70 : 71, SEAMS_A_CONDITION, 6);
        for (size_t i = 0; i < welds->len; i++) {
            if (i % 2)
                vary_speed(welds->pdata[i]);
            seam_score_add(&score, welds->pdata[i], eye);
        }
    }
    const double frames = (double)score.frames;
    json_object_update_new(
        report,
        json_pack("{sf sf sf sf si si si si sf}", "seam_accuracy", (double)score.right / (double)score.given,
                  "seam_always_intact", (double)score.commonest / frames, "seam_abstained",
                  1 - (double)score.given / frames, "seam_covered", (double)score.covered / frames,
                  "seam_covered_labels", (int)score.covered_given, "seam_boundaries", (int)score.boundaries,
                  "seam_boundaries_within_two", (int)score.close_boundaries, "seam_boundaries_lost",
                  (int)score.lost_boundaries, "seam_worst_boundary_frames", score.worst_boundary));
}

static bool run(int argc, char **argv, GError **error) {
    g_autofree char *only = nullptr;
    const GOptionEntry options[] = {
        {"only", 0, 0, G_OPTION_ARG_STRING, &only, "One part", "accuracy|speed|seams"},
        {"inner", 0, 0, G_OPTION_ARG_NONE, &inner, "Train on frames 0-48 and score 49-69; and other seams",
         nullptr},
        {},
    };
    if (!command_parse(
            &(Usage){"", "Measures the segmenter and the seam's labels.", options, settings_options}, argc,
            argv, error))
        return false;
    if (g_strcmp0(only, "seams") != 0 && !test_data("phoenix/xray"))
        return FAIL(error, ERROR_NOT_FOUND,
                    "the X-ray frames are not under WELDLOOP_TEST_DATA; --only seams needs none");
    g_autoptr(json_t) report = json_object();
    if (!only || g_str_equal(only, "accuracy"))
        measure_accuracy(report);
    if (!only || g_str_equal(only, "seams"))
        measure_seams(report);
    if (!only || g_str_equal(only, "speed"))
        measure_speed(report);
    json_print(report);
    return true;
}

int main(int argc, char **argv) {
    return command_main(&(Command){"bench vision", "", run}, argc, argv);
}
