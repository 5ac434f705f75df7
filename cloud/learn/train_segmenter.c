#include "cloud/learn/train_segmenter.h"

#include "common/models/vgg_unet.h"
#include "common/tasks/vision/crops.h"

/* A grey frame stands for three equal colours, so their kernels add up. */
static bool add_colours(const Tensor *from, Tensor *to) {
    const size_t *sizes = to->shape.sizes, taps = sizes[2] * sizes[3];
    if (sizes[1] != 1 || !shape_equal(from->shape, SHAPE(sizes[0], 3, sizes[2], sizes[3])))
        return false;
    for (size_t i = 0; i < sizes[0] * taps; i++) {
        const float *red = from->data + i / taps * 3 * taps + i % taps;
        to->data[i] = red[0] + red[taps] + red[2 * taps];
    }
    return true;
}

static bool transfer(const Tensors *start, Tensors *weights, GError **error) {
    for (size_t i = 0; i < tensors_count(weights); i++) {
        Tensor *to = tensors_at(weights, i);
        const Tensor *from = tensors_find(start, to->name);
        if (from && shape_equal(from->shape, to->shape)) {
            memcpy(to->data, from->data, shape_count(to->shape) * sizeof(float));
        } else if (vgg_block_of(to->name) < VGG_BLOCKS && !(from && add_colours(from, to))) {
            g_autofree char *shape = shape_text(to->shape);
            return FAIL(error, ERROR_INVALID,
                        "the starting weights have no %s of %s; VGG16's own need segmenter.width=%d",
                        to->name, shape, VGG_FULL_WIDTH);
        }
    }
    return true;
}

static void fill_batch(void *crops, float *const *inputs) {
    crops_draw(crops, inputs[0], inputs[1]);
}

Segmenter *train_segmenter(const SegmenterDesign *design, const GPtrArray *examples, const Tensors *start,
                           const Progress *progress, GError **error) {
    if (design->frozen_blocks && !start)
        return FAIL_NULL(error, ERROR_INVALID, "[training] frozen_blocks needs weights to start from");
    g_autoptr(Tensors) weights = segmenter_initial_weights(design);
    g_autoptr(Crops) crops =
        !start || transfer(start, weights, error) ? crops_new(design, examples, error) : nullptr;
    if (!crops)
        return nullptr;
    g_autoptr(GPtrArray) frozen = g_ptr_array_new_null_terminated(1, nullptr, TRUE);
    for (size_t i = 0; i < tensors_count(weights); i++)
        if (vgg_block_of(tensors_at(weights, i)->name) < design->frozen_blocks)
            g_ptr_array_add(frozen, tensors_at(weights, i)->name);

    g_auto(SegmenterGraph) network = segmenter_graph(design, crop_rows(design), crop_columns(design));
    Fit fit = {.graph = network.graph,
               .loss = network.loss,
               .frozen = (const char *const *)frozen->pdata,
               .steps = design->steps,
               .batch_size = design->batch_size,
               .learning_rate = design->learning_rate,
               .seed = design->seed,
               .fill_batch = fill_batch,
               .context = crops,
               .progress = progress};
    g_autoptr(json_t) lineage = json_pack("{sI si sb}", "steps", (json_int_t)design->steps, "new_samples",
                                          examples->len, "transferred", start != nullptr);
    return fit_run(&fit, weights, error) ? segmenter_new(design, weights, lineage, error) : nullptr;
}
