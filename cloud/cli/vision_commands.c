/* weldloop vision, and eval for a segmenter. */
#include "cloud/cli/vision_commands.h"

#include "cloud/cli/commands.h"
#include "cloud/cli/model_use.h"
#include "cloud/report/segmenter_report.h"
#include "common/base/settings_options.h"
#include "common/base/text.h"
#include "common/tasks/vision/measures.h"
#include "common/tasks/vision/segmenter_file.h"

static void print_score(const SegmenterTrial *trial, bool as_json) {
    const SegmenterDesign *design = eye_segmenter(trial->eye)->design;
    g_autoptr(json_t) json = json_pack("{si so so s{}}", "frames", trial->examples->len, "iou",
                                       json_number(mask_score_iou(&trial->score)), "fixed_mask_iou",
                                       json_number(mask_score_iou(&trial->fixed)), "classes");
    if (!as_json)
        printf("%u frames. The baseline is the one fixed mask that suits them best.\n\n%-20s %8s %9s\n",
               trial->examples->len, "class", "IoU", "baseline");
    for (size_t kind = 1; kind < design_class_count(design); kind++) {
        const double iou = overlap_iou(trial->score.classes[kind]);
        json_object_set_new(json_object_get(json, "classes"), design->classes[kind - 1], json_number(iou));
        if (!as_json)
            printf("%-20s %8s %9s\n", design->classes[kind - 1], decimal(iou, 3).text,
                   decimal(overlap_iou(trial->fixed.classes[kind]), 3).text);
    }
    if (as_json)
        json_print(json);
}

bool eval_segmenter_command(int argc, char **argv, GError **error) {
    Usage usage = {
        "--model MODEL DIR...",
        "Scores a segmenter on frames with masks. Only frames that it was not trained on say how it will do.",
        .least_operands = 1, .most_operands = -1};
    ModelUse use;
    char **paths = eval_parse(&usage, argc, argv, &use, error);
    g_autoptr(Segmenter) segmenter = paths ? segmenter_read_file(use.model_path, error) : nullptr;
    g_autoptr(GPtrArray) examples = segmenter ? examples_read(paths, segmenter->design, error) : nullptr;
    if (!examples)
        return false;
    g_autoptr(Eye) eye = eye_new(segmenter);
    g_autofree double *ious = g_new(double, examples->len);
    SegmenterTrial trial = {eye, examples, ious, .fixed = fixed_mask_score(examples, examples)};
    if (!examples_score(eye, examples, &trial.score, ious, error))
        return false;
    print_score(&trial, use.as_json);
    g_autofree char *name = model_use_name(&use);
    return !use.page_path || model_use_write_page(&use, segmenter_report_html(&trial, name), error);
}

static bool measure_command(int argc, char **argv, GError **error) {
    Usage usage = {
        "DIR...",
        "Writes the features of masks or LabelMe files, as CSV. For those of frames, use weldloop predict.",
        settings_options,
        nullptr,
        1,
        -1};
    char **paths = command_parse(&usage, argc, argv, error);
    g_autoptr(SegmenterDesign) design = paths ? design_from_options(nullptr, error) : nullptr;
    g_autoptr(GPtrArray) examples = design ? examples_read(paths, design, error) : nullptr;
    if (!examples || !measures_check(design, error))
        return false;
    char **names = (char **)measure_names(design);
    g_autofree char *header = g_strjoinv(",", names);
    printf("frame,%s\n", header);
    for (size_t i = 0; i < examples->len; i++) {
        const Example *example = examples->pdata[i];
        float values[MOST_MEASURES];
        measure_mask(design, example->mask, values);
        g_autoptr(GString) line = g_string_new(nullptr);
        text_append_cell(line, example->name);
        text_append_floats(line, values, g_strv_length(names));
        puts(line->str);
    }
    return true;
}

static bool calibrate_command(int argc, char **argv, GError **error) {
    g_autofree char *output = nullptr;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The model file to write", "MODEL"}, {}};
    Usage usage = {"MODEL [--set camera.KEY=VALUE -o MODEL]",
                   "Shows a segmenter's [camera] settings and versions, or writes it with other settings.",
                   options,
                   settings_options,
                   1,
                   1};
    char **paths = command_parse(&usage, argc, argv, error);
    g_autoptr(Segmenter) given = paths ? segmenter_read_file(paths[0], error) : nullptr;
    g_autoptr(SegmenterDesign) wanted = given ? design_from_options(given->design, error) : nullptr;
    if (!wanted)
        return false;
    g_autoptr(SegmenterDesign) design = design_copy(given->design);
    design->camera = wanted->camera;
    g_autoptr(json_t) settings = settings_to_json(design_settings, design);
    g_autoptr(json_t) asked = settings_to_json(design_settings, wanted);
    if (!json_equal(settings, asked))
        return FAIL_USAGE(error, "only [camera] settings can change without training");
    g_autoptr(Segmenter) segmenter = segmenter_new(design, given->weights, given->lineage, error);
    if (!segmenter ||
        (output && !(bundle_check_output(output, error) && segmenter_write_file(segmenter, output, error))))
        return false;
    if (!output && segmenter->calibration != given->calibration)
        return FAIL_USAGE(error, "name the model file with -o");
    g_autoptr(json_t) json = json_pack("{si si sO}", "segmenter", segmenter->version, "calibration",
                                       segmenter->calibration, "camera", json_object_get(settings, "camera"));
    json_print(json);
    return true;
}

const Command vision_commands[] = {
    {"measure", "The features of masks.", measure_command},
    {"calibrate", "Show or change a segmenter's pixel size and directions.", calibrate_command},
    {"track", "Follow tracer particles through X-ray frames.", track_command},
    {},
};
