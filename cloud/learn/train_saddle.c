#include "cloud/learn/train_saddle.h"

#include "common/models/cbn_bpnn.h"

enum { LEAST_FRAMES = 10 };

/* 1 + sigmoid(0) */
static const float resting_gain = 1.5f;

typedef struct {
    const Saddle *saddle;
    GArray *frames; /* of Frame */
    Random random;
} Batches;

static bool is_complete(const SaddleScaling *scaling, const Frame *frame) {
    float scaled[MAX_FEATURES];
    return saddle_has_xray(scaling, frame) && saddle_scale(scaling, SADDLE_XRAY, frame, scaled) &&
           saddle_scale(scaling, SADDLE_CAMERA, frame, scaled);
}

static GArray *complete_frames(const SaddleScaling *scaling, const GPtrArray *welds) {
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(Frame));
    for (size_t w = 0; w < welds->len; w++) {
        const Weld *weld = welds->pdata[w];
        for (size_t i = 0; i < weld->frame_count; i++) {
            Frame frame = weld_frame(weld, i);
            if (is_complete(scaling, &frame))
                g_array_append_val(frames, frame);
        }
    }
    return frames;
}

static void add_random_frame(Batches *batches, float weight, float *const *rows) {
    const SaddleScaling *scaling = &batches->saddle->scaling;
    size_t index = random_below(&batches->random, batches->frames->len);
    for (SaddlePart part = 0; part < SADDLE_PARTS; part++) {
        float scaled[MAX_FEATURES];
        saddle_scale(scaling, part, &g_array_index(batches->frames, Frame, index), scaled);
        for (size_t i = 0; i < scaling->parts[part].columns.count; i++)
            rows[part][i] += weight * scaled[i];
    }
}

/* A frame, moved along the difference of two others. That teaches the network to go on in straight lines
 * where its data ends, which is where the next weld will lie. */
static void draw_sample(Batches *batches, float *const *rows) {
    const Saddle *saddle = batches->saddle;
    const SaddleDesign *design = &saddle->config->saddle;
    for (size_t i = 0; i < saddle->scaling.parts[SADDLE_CAMERA].columns.count; i++)
        rows[SADDLE_CAMERA][i] = (float)(design->noise * random_normal(&batches->random));
    memset(rows[SADDLE_ARC], 0, ARC_SIGNALS * sizeof(float));
    for (size_t i = 0; i < saddle_output_count(saddle); i++)
        rows[SADDLE_XRAY][i] = saddle_resting_output(saddle, i);
    float stretch = (float)random_between(&batches->random, 0, design->stretch);
    add_random_frame(batches, 1, rows);
    add_random_frame(batches, stretch, rows);
    add_random_frame(batches, -stretch, rows);
}

static void fill_batch(void *context, float *const *inputs) {
    Batches *batches = context;
    const Saddle *saddle = batches->saddle;
    for (size_t sample = 0; sample < saddle->config->saddle.recipe.batch_size; sample++) {
        float *rows[SADDLE_PARTS];
        for (SaddlePart part = 0; part < SADDLE_PARTS; part++)
            rows[part] = inputs[part] + sample * saddle->scaling.parts[part].columns.count;
        draw_sample(batches, rows);
    }
}

/* Training starts at the medians, whatever the arc does. A setting that never varies in the training welds
 * thus keeps having no effect, where random weights would give it a random one. */
static Tensors *starting_weights(const Saddle *untrained) {
    Tensors *weights = tensors_copy(untrained->weights);
    size_t output = 0;
    for (size_t t = 0; t < tensors_count(weights); t++) {
        Tensor *tensor = tensors_at(weights, t);
        if (strstr(tensor->name, CBN_GAIN_LAYER))
            memset(tensor->data, 0, shape_count(tensor->shape) * sizeof(float));
        if (g_str_has_suffix(tensor->name, CBN_OUTPUT_LAYER ".bias"))
            for (size_t i = 0; i < shape_count(tensor->shape); i++)
                tensor->data[i] = saddle_resting_output(untrained, output++) / resting_gain;
    }
    return weights;
}

Saddle *train_saddle(const Config *config, const GPtrArray *welds, const Progress *progress, GError **error) {
    SaddleScaling scaling = saddle_scaling_fit(&config->schema, welds);
    g_autoptr(Saddle) untrained = saddle_new(config, &scaling, nullptr, error);
    if (!untrained)
        return nullptr;
    g_autoptr(GArray) frames = complete_frames(&scaling, welds);
    if (frames->len < LEAST_FRAMES)
        return FAIL_NULL(
            error, ERROR_INVALID,
            "%u frames have both camera and X-ray features, and a saddle model needs at least %d",
            frames->len, LEAST_FRAMES);
    const Recipe *recipe = &config->saddle.recipe;
    Batches batches = {untrained, frames, random_seeded(config->seed)};
    Fit fit = {
        .graph = untrained->graph,
        .loss = untrained->loss,
        .steps = recipe->steps,
        .batch_size = recipe->batch_size,
        .learning_rate = recipe->learning_rate,
        .seed = config->seed,
        .fill_batch = fill_batch,
        .context = &batches,
        .progress = progress,
    };
    json_object_update_new(untrained->lineage,
                           json_pack("{sI sI sI}", "new_welds", (json_int_t)welds->len, "new_samples",
                                     (json_int_t)frames->len, "steps", (json_int_t)fit.steps));
    g_autoptr(Tensors) weights = starting_weights(untrained);
    return fit_run(&fit, weights, error) ? saddle_with_weights(untrained, weights, error) : nullptr;
}

static bool has_xray(const Saddle *saddle, const Weld *weld) {
    for (size_t i = 0; i < weld->frame_count; i++) {
        Frame frame = weld_frame(weld, i);
        if (saddle_has_xray(&saddle->scaling, &frame))
            return true;
    }
    return false;
}

Model *train_with_estimates(const Config *config, const GPtrArray *welds, const Progress *progress,
                            GError **error) {
    Saddle *saddle = config->xray_estimator;
    g_autoptr(GPtrArray) bare = welds_without_xray(welds, &config->schema);
    g_autoptr(GPtrArray) shown = weld_array_new();
    for (size_t i = 0; i < welds->len; i++) {
        g_ptr_array_add(shown, saddle_complete_weld(saddle, bare->pdata[i]));
        if (has_xray(saddle, welds->pdata[i]))
            g_ptr_array_add(shown, saddle_complete_weld(saddle, welds->pdata[i]));
    }
    Model *model = train_model(config, shown, progress, error);
    if (model)
        json_object_set_new(model->lineage, "new_welds", json_integer(welds->len));
    return model;
}
