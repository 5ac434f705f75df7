#include "cloud/learn/train.h"

#include "cloud/learn/prune.h"
#include "cloud/learn/replay.h"

typedef struct {
    const Samples *samples;
    Replay *replay;
    Random random;
    size_t batch_size;
    size_t *drawn;
} Batches;

static void fill_batch(void *context, float *const *inputs) {
    Batches *batches = context;
    const Samples *samples = batches->samples;
    replay_draw(batches->replay, batches->drawn, batches->batch_size);
    for (size_t i = 0; i < batches->batch_size; i++)
        samples_draw(samples, batches->drawn[i], &batches->random,
                     inputs[0] + i * samples->window_frames * samples->width,
                     inputs[1] + i * samples->classes);
}

typedef struct {
    const Recipe *recipe;
    size_t least_steps;
    size_t frozen_layers;
    const GPtrArray *welds; /* the new ones first */
    size_t new_welds;
} Lesson;

static size_t choose_steps(const Lesson *lesson, size_t new_samples) {
    const size_t passes = 8;
    return lesson->recipe->steps ? lesson->recipe->steps
                                 : CLAMP(passes * new_samples / lesson->recipe->batch_size,
                                         lesson->least_steps, 10 * lesson->least_steps);
}

static bool teach(Model *model, const Lesson *lesson, const Progress *progress, GError **error) {
    const Config *config = model->config;
    g_autoptr(Samples) samples = samples_new(model, lesson->welds);
    g_autoptr(GArray) kept = prune_near_duplicates(samples);
    g_autoptr(Replay) replay = replay_new(samples->classes, config->replay_ratio, config->seed);
    unsigned states_seen = 0;
    for (size_t i = 0; i < kept->len; i++) {
        size_t index = g_array_index(kept, size_t, i);
        const Sample *sample = samples_at(samples, index);
        const Weld *weld = lesson->welds->pdata[sample->weld];
        replay_add(replay, sample->weld < lesson->new_welds ? SAMPLE_NEW : SAMPLE_PRIOR, weld->condition,
                   sample->state, index);
        states_seen |= 1U << sample->state;
    }
    if (replay_count(replay, SAMPLE_NEW) == 0)
        return FAIL(error, ERROR_INVALID,
                    "nothing to learn from: a weld needs at least %zu labelled frames in a row",
                    config->window_frames + config->horizon_frames);
    if (__builtin_popcount(states_seen) < 2)
        return FAIL(error, ERROR_INVALID,
                    "every label is \"%s\"; a model needs examples of at least two states",
                    config->schema.classes[__builtin_ctz(states_seen)]);

    g_autofree size_t *drawn = g_new(size_t, lesson->recipe->batch_size);
    g_auto(GStrv) frozen = model_lowest_parameters(model, lesson->frozen_layers);
    Batches batches = {samples, replay, random_seeded(config->seed), lesson->recipe->batch_size, drawn};
    Fit fit = {model->graph,
               model->loss,
               (const char *const *)frozen,
               choose_steps(lesson, replay_count(replay, SAMPLE_NEW)),
               lesson->recipe->batch_size,
               lesson->recipe->learning_rate,
               config->seed,
               fill_batch,
               &batches,
               progress};
    json_decref(model->lineage);
    model->lineage = json_pack("{sI sI sI sI sI sI sI}", "new_welds", (json_int_t)lesson->new_welds,
                               "prior_welds", (json_int_t)(lesson->welds->len - lesson->new_welds),
                               "new_samples", (json_int_t)replay_count(replay, SAMPLE_NEW), "prior_samples",
                               (json_int_t)replay_count(replay, SAMPLE_PRIOR), "pruned_samples",
                               (json_int_t)(samples->list->len - kept->len), "frozen_layers",
                               (json_int_t)lesson->frozen_layers, "steps", (json_int_t)fit.steps);
    return fit_run(&fit, model->weights, error);
}

/* With PyTorch's initial weights a signal fades in each LSTM layer, and a deep stack is slow to start. */
static void strengthen_stack(Model *model) {
    const float gain = 3;
    for (size_t layer = 1; layer < model->config->layers; layer++) {
        g_autofree char *name = g_strdup_printf("lstm.weight_ih_l%zu", layer);
        const Tensor *tensor = tensors_find(model->weights, name);
        for (size_t i = 0; tensor && i < shape_count(tensor->shape); i++)
            tensor->data[i] *= gain;
    }
}

Model *train_model(const Config *config, const GPtrArray *welds, const Progress *progress, GError **error) {
    Scaling scaling = scaling_fit(config, welds);
    g_autoptr(Model) model = model_new(config, &scaling);
    strengthen_stack(model);
    Lesson lesson = {&config->training, .least_steps = 1500, .welds = welds, .new_welds = welds->len};
    return teach(model, &lesson, progress, error) ? g_steal_pointer(&model) : nullptr;
}

Model *train_fine_tune(const Model *parent, const GPtrArray *fresh, const GPtrArray *prior,
                       const Progress *progress, GError **error) {
    g_autoptr(Model) model = model_copy(parent);
    g_autoptr(GPtrArray) welds = g_ptr_array_new();
    g_ptr_array_extend(welds, (GPtrArray *)fresh, nullptr, nullptr);
    g_ptr_array_extend(welds, (GPtrArray *)prior, nullptr, nullptr);
    const Config *config = model->config;
    scaling_update(&model->scaling, config, welds);
    Lesson lesson = {&config->round, 700, MIN(config->frozen_layers, config->layers), welds, fresh->len};
    return teach(model, &lesson, progress, error) ? g_steal_pointer(&model) : nullptr;
}
