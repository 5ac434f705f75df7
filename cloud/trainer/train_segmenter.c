/* weldloop train segmenter. */
#include "cloud/learn/train_segmenter.h"
#include "cloud/trainer/commands.h"
#include "common/base/files.h"
#include "common/base/settings_options.h"
#include "common/formats/safetensors.h"
#include "common/formats/suffix.h"
#include "common/models/vgg_unet.h"
#include "common/tasks/vision/segmenter_file.h"

enum { MOST_WEIGHT_BYTES = 1 << 30 }; /* VGG16 with its classifier has 553 MB */

/* Weights to start from, and the design that they suggest. */
static Tensors *read_start(const char *path, SegmenterDesign *design, GError **error) {
    design->frozen_blocks = VGG_BLOCKS;
    if (!suffix_is(path, ".safetensors")) {
        g_autoptr(Segmenter) parent = segmenter_read_file(path, error);
        if (!parent)
            return nullptr;
        design->width = parent->design->width;
        design->resolution = parent->design->resolution;
        return tensors_copy(parent->weights);
    }
    g_autoptr(GBytes) file = file_read(path, MOST_WEIGHT_BYTES, error);
    if (!file)
        return nullptr;
    Tensors *weights =
        safetensors_decode(g_bytes_get_data(file, nullptr), g_bytes_get_size(file), nullptr, error);
    const Tensor *first = weights ? tensors_find(weights, "features.0.weight") : nullptr;
    if (first)
        design->width = CLAMP(first->shape.sizes[0], 1, VGG_FULL_WIDTH);
    design->learning_rate *= 8 / (double)MAX(design->width, 8); /* a wider layer takes smaller steps */
    return weights ? weights : FAIL_NULL_WITHIN(error, "%s: ", path);
}

static Segmenter *train_from(char **paths, const char *start_path, GError **error) {
    g_autoptr(SegmenterDesign) base = design_new();
    g_autoptr(Tensors) start = start_path ? read_start(start_path, base, error) : nullptr;
    g_autoptr(SegmenterDesign) design = start || !start_path ? design_from_options(base, error) : nullptr;
    g_autoptr(GPtrArray) examples = design ? examples_read(paths, design, error) : nullptr;
    if (!examples)
        return nullptr;
    ProgressLine line = {};
    Progress progress = progress_on(&line);
    Segmenter *segmenter = train_segmenter(design, examples, start, &progress, error);
    progress_end(&line);
    return segmenter;
}

bool train_segmenter_command(int argc, char **argv, GError **error) {
    g_autofree char *start = nullptr;
    const GOptionEntry options[] = {
        {"from", 0, 0, G_OPTION_ARG_FILENAME, &start,
         "Start from a segmenter, or from VGG16's weights, with the encoder frozen",
         "MODEL|FILE.safetensors"},
        {},
    };
    Usage usage = {"DIR... -o MODEL",
                   "Trains a segmenter. Each folder holds LabelMe files, or the folders frames/ and masks/.",
                   options, settings_options};
    char **paths = train_parse(&usage, argc, argv, error);
    g_autoptr(Segmenter) segmenter = paths ? train_from(paths, start, error) : nullptr;
    if (!segmenter || !segmenter_write_file(segmenter, train_output(), error))
        return false;
    g_autofree char *classes = g_strjoinv(", ", segmenter->design->classes);
    g_autofree char *samples = g_strdup_printf("frames (%s)", classes);
    train_report(segmenter->lineage, samples, "welds");
    return true;
}
