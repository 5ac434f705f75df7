#include "cloud/learn/field_train.h"

#include "cloud/learn/field_crops.h"
#include "cloud/learn/lineage.h"
#include "common/tasks/field/physics.h"

typedef struct {
    FieldCrops crops;
    GArray *windows;
    Replay *replay;
    Random random;
    size_t batch_size;
} Batches;

static void fill_batch(void *context, float *const *inputs) {
    Batches *batches = context;
    g_autofree size_t *drawn = g_new(size_t, batches->batch_size);
    replay_draw(batches->replay, drawn, batches->batch_size);
    for (size_t i = 0; i < batches->batch_size; i++)
        field_crops_draw(&batches->crops, g_array_index(batches->windows, FieldWindow, drawn[i]),
                         &batches->random, inputs, i);
}

static bool add_windows(Batches *batches, const GPtrArray *sequences, SampleAge age, GError **error) {
    const FieldConfig *config = batches->crops.model->config;
    for (size_t i = 0; i < sequences->len; i++) {
        FieldWindow window = {sequences->pdata[i], config->known_frames - 1};
        if (!field_config_check_fit(config, window.sequence, error))
            return FAIL_WITHIN(error, "recording %zu: ", i + 1);
        for (; window.now + config->horizon_frames < window.sequence->frames; window.now++) {
            replay_add(batches->replay, age, window.sequence->condition, field_window_phase(config, window),
                       batches->windows->len);
            g_array_append_val(batches->windows, window);
        }
    }
    return true;
}

static bool teach(FieldModel *model, const FieldRecipe *recipe, const Course *course, GError **error) {
    const FieldConfig *config = model->config;
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_ptr_array_extend(all, (GPtrArray *)course->fresh, nullptr, nullptr);
    g_ptr_array_extend(all, (GPtrArray *)course->prior, nullptr, nullptr);
    g_auto(FieldCrops) crops = field_crops_new(model, all);
    g_autoptr(GArray) windows = g_array_new(FALSE, FALSE, sizeof(FieldWindow));
    g_autoptr(Replay) replay = replay_new(PHASE_COUNT, config->replay_ratio, config->seed);
    Batches batches = {crops, windows, replay, random_seeded(config->seed), recipe->batch_size};
    if (!add_windows(&batches, course->fresh, SAMPLE_NEW, error) ||
        !add_windows(&batches, course->prior, SAMPLE_PRIOR, error))
        return false;
    if (replay_count(replay, SAMPLE_NEW) == 0)
        return FAIL(error, ERROR_INVALID,
                    "nothing to learn from: a recording needs at least %zu frames in a row",
                    config->known_frames + config->horizon_frames);

    g_auto(GStrv) frozen = field_lowest_parameters(model, course->frozen_layers);
    g_autofree float *losses = g_new(float, recipe->steps);
    Fit fit = {crops.graph,
               crops.loss,
               (const char *const *)frozen,
               recipe->steps,
               recipe->batch_size,
               recipe->learning_rate,
               config->seed,
               fill_batch,
               &batches,
               course->progress,
               losses,
               OPTIMISER_SOAP};
    if (!fit_run(&fit, model->weights, error))
        return false;
    lineage_add_training(model->lineage, course, replay, &fit);
    return true;
}

FieldModel *field_train(const FieldConfig *config, const GPtrArray *sequences, const Progress *progress,
                        GError **error) {
    FieldConfig fitted = *config;
    field_config_take_shape(&fitted, sequences->pdata[0]);
    g_autoptr(FieldModel) model = field_model_new(&fitted, nullptr, error);
    if (!model)
        return nullptr;
    if (config->plate_transfer_w_m2k == 0)
        model->config->plate_transfer_w_m2k = field_physics_fit(model, sequences).plate_transfer_w_m2k;
    json_object_set_new(model->lineage, "true_residual",
                        json_number(field_physics_fit(model, sequences).residual));
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    return teach(model, &config->training, &(Course){sequences, none, .progress = progress}, error)
               ? g_steal_pointer(&model)
               : nullptr;
}

FieldModel *field_fine_tune(const FieldModel *parent, const Course *course, GError **error) {
    g_autoptr(FieldModel) model = field_model_new(parent->config, parent->weights, error);
    if (!model)
        return nullptr;
    model->config->frozen_layers = course->frozen_layers;
    return teach(model, &model->config->round, course, error) ? g_steal_pointer(&model) : nullptr;
}
