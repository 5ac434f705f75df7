/* Weights to and from PyTorch, as safetensors. */
#include "cloud/cli/commands.h"
#include "common/base/files.h"
#include "common/formats/safetensors.h"
#include "common/tasks/melt_pool/config_options.h"
#include "common/tasks/melt_pool/model_file.h"
#include "common/tasks/melt_pool/recording.h"

/* An export carries its manifest under this metadata key, so that importing it again loses nothing. */
static const char manifest_key[] = "weldloop_manifest";

static size_t size_of(const Tensors *weights, const char *name, size_t axis) {
    const Tensor *tensor = tensors_find(weights, name);
    return tensor ? tensor->shape.sizes[axis] : 0;
}

/* The defaults, with the sizes that the weights have. */
static Config *config_for(const Tensors *weights, bool has_statistics, GError **error) {
    g_autoptr(Config) config = config_new();
    config->inputs = INPUTS_ALL;
    config->scaling = has_statistics ? SCALING_FIXED : SCALING_RUNNING;
    config->hidden_units = size_of(weights, "lstm.weight_hh_l0", 1);
    config->mlp_units = size_of(weights, "fc1.weight", 0);
    if (config->hidden_units == 0 || config->mlp_units == 0)
        return FAIL_NULL(error, ERROR_INVALID, "not an LSTM-MLP: it lacks lstm.weight_hh_l0 or fc1.weight");
    for (config->layers = 1;; config->layers++) {
        g_autofree char *name = g_strdup_printf("lstm.weight_hh_l%zu", config->layers);
        if (!tensors_find(weights, name))
            return config_from_options(config, error);
    }
}

static Model *describe_weights(const Tensors *weights, char **recordings, GError **error) {
    g_autoptr(Config) config = config_for(weights, recordings != NULL, error);
    if (!config)
        return NULL;
    if (!recordings && config->scaling != SCALING_RUNNING)
        return FAIL_NULL(error, ERROR_INVALID, "that scaling needs statistics: add --scale-from");
    g_autoptr(GPtrArray) welds =
        recordings ? recording_read(recordings, config, NEED_FEATURES, error) : weld_array_new();
    if (!welds)
        return NULL;
    if (!recordings)
        fputs(
            "The weights come with no scaling, so each weld is scaled by its frames so far, which is poor.\n"
            "Fix the scaling with --scale-from, or reproduce the paper with predict --scaling whole-file.\n",
            stderr);
    Scaling scaling = scaling_fit(config, welds);
    return model_new(config, &scaling);
}

static Model *import_model(GBytes *file, char **recordings, GError **error) {
    g_autoptr(json_t) metadata = NULL;
    g_autoptr(Tensors) weights =
        safetensors_decode(g_bytes_get_data(file, NULL), g_bytes_get_size(file), &metadata, error);
    if (!weights)
        return NULL;
    const char *text = recordings ? NULL : json_get_text(metadata, manifest_key);
    g_autoptr(json_t) manifest = text ? json_parse(text, strlen(text), error) : NULL;
    if (text && !manifest)
        return NULL;
    g_autoptr(Model) model =
        text ? model_from_manifest(manifest, error) : describe_weights(weights, recordings, error);
    return model && model_set_weights(model, weights, error) ? g_steal_pointer(&model) : NULL;
}

bool import_melt_pool_command(int argc, char **argv, GError **error) {
    g_autofree char *output = NULL;
    g_auto(GStrv) recordings = NULL;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The model file to write", "MODEL"},
        {"scale-from", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &recordings,
         "Recordings whose mean and deviation scale the inputs", "FILE|DIR"},
        {0},
    };
    Usage usage = {"WEIGHTS.safetensors -o MODEL",
                   "Makes a model from the state dict of an LSTM-MLP with the members lstm, fc1 and fc2.",
                   options,
                   config_options,
                   1,
                   1};
    char **paths = command_parse(&usage, argc, argv, error);
    if (!paths)
        return false;
    if (!output)
        return FAIL_USAGE(error, "name the model file with -o");
    g_autoptr(GBytes) file = file_read(paths[0], BUNDLE_MOST_BYTES, error);
    if (!file)
        return false;
    g_autoptr(Model) model = import_model(file, recordings, error);
    if (!model)
        return FAIL_WITHIN(error, "%s: ", paths[0]);
    if (!model_write_file(model, output, error))
        return false;
    printf("Wrote %s: %zu layers of %zu units.\n", output, model->config->layers,
           model->config->hidden_units);
    return true;
}

bool export_command(int argc, char **argv, GError **error) {
    g_autofree char *output = NULL;
    g_autofree char *model = NULL;
    const GOptionEntry options[] = {
        {"model", 'm', 0, G_OPTION_ARG_FILENAME, &model, "The model file, if not given by position", "MODEL"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The safetensors file to write", "FILE"},
        {0},
    };
    Usage usage = {"MODEL -o WEIGHTS.safetensors",
                   "Writes a state dict for PyTorch. Its metadata holds the model's settings and scaling.",
                   options,
                   NULL,
                   0,
                   1};
    char **paths = command_parse(&usage, argc, argv, error);
    if (!paths)
        return false;
    if (!output || !model == !paths[0])
        return FAIL_USAGE(error, "expected %s", usage.operands);
    g_autoptr(Bundle) bundle = bundle_read_file(model ? model : paths[0], error);
    if (!bundle)
        return false;
    g_autofree char *manifest = json_text(bundle->manifest);
    g_autoptr(json_t) metadata = json_pack("{ss ss}", "format", "pt", manifest_key, manifest);
    g_autoptr(GBytes) file = safetensors_encode(bundle->weights, metadata);
    return file_write(output, file, FILE_SHARED, error);
}
