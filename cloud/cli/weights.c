/* Weights to and from PyTorch, as safetensors. */
#include "cloud/cli/commands.h"
#include "cloud/cli/output.h"
#include "common/base/files.h"
#include "common/formats/safetensors.h"
#include "common/models/cbn_bpnn.h"
#include "common/tasks/melt_pool/config_options.h"
#include "common/tasks/melt_pool/model_file.h"
#include "common/tasks/melt_pool/recording.h"
#include "common/tasks/melt_pool/saddle_accuracy.h"
#include "common/tasks/melt_pool/saddle_file.h"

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
    g_autoptr(Config) config = config_for(weights, recordings != nullptr, error);
    if (!config)
        return nullptr;
    if (!recordings && config->scaling != SCALING_RUNNING)
        return FAIL_NULL(error, ERROR_INVALID, "that scaling needs statistics: add --scale-from");
    g_autoptr(GPtrArray) welds =
        recordings ? recording_read(recordings, config, NEED_FEATURES, error) : weld_array_new();
    if (!welds)
        return nullptr;
    Scaling scaling = scaling_fit(config, welds);
    return model_new(config, &scaling);
}

/* What `import` was given. */
typedef struct {
    const Tensors *weights;
    const json_t *manifest; /* of an export of ours; else NULL */
    char **recordings;
    bool unscaled;
    const char *output;
} Import;

static bool import_melt_pool(const Import *import, GError **error) {
    g_autoptr(Model) model = import->manifest ? model_from_manifest(import->manifest, error)
                                              : describe_weights(import->weights, import->recordings, error);
    if (!model || !model_set_weights(model, import->weights, error) ||
        !model_write_file(model, import->output, error))
        return false;
    printf("Wrote %s: %zu layers of %zu units.\n", import->output, model->config->layers,
           model->config->hidden_units);
    return true;
}

/* Weights say nothing of how they were scaled, but on their own training data a wrong guess shows. */
static bool check_scaling(Saddle *saddle, const GPtrArray *welds, GError **error) {
    const SaddleAccuracy accuracy = saddle_accuracy(saddle, welds);
    const double r2 = residuals_mean_r2(accuracy.model, saddle_output_count(saddle));
    if (r2 < residuals_mean_r2(accuracy.median, saddle_output_count(saddle)))
        return FAIL(
            error, ERROR_INVALID,
            "scaled by that data, the weights fit it worse than its median does (R2 %.2f); name their training data, or try --set saddle.origin=zero",
            r2);
    return true;
}

/* The authors' code centres the outputs on their medians. */
static Saddle *saddle_for(const Import *import, GError **error) {
    g_autoptr(Config) published = config_new();
    published->saddle.origin = SADDLE_FROM_MEDIAN;
    if (tensors_find(import->weights, SADDLE_NET_PREFIX "0." CBN_OUTPUT_LAYER ".weight"))
        published->saddle.nets = SADDLE_SEPARATE_NETS;
    g_autoptr(Config) config = config_from_options(published, error);
    if (!config)
        return nullptr;
    g_autoptr(GPtrArray) welds = import->recordings
                                     ? saddle_read_welds(import->recordings, config, INPUTS_ALL, error)
                                     : weld_array_new();
    if (!welds)
        return nullptr;
    SaddleScaling scaling = saddle_scaling_fit(&config->schema, welds);
    g_autoptr(Saddle) saddle = saddle_new(config, &scaling, import->weights, error);
    return saddle && check_scaling(saddle, welds, error) ? g_steal_pointer(&saddle) : nullptr;
}

static bool import_saddle(const Import *import, GError **error) {
    g_autoptr(Saddle) saddle = import->manifest
                                   ? saddle_from_manifest(import->manifest, import->weights, error)
                                   : saddle_for(import, error);
    if (!saddle || !saddle_write_file(saddle, import->output, error))
        return false;
    printf("Wrote %s: %zu outputs.\n", import->output, saddle_output_count(saddle));
    return true;
}

typedef bool Importer(const Import *import, GError **error);

static bool import_file(Importer *importer, GBytes *file, Import import, GError **error) {
    g_autoptr(json_t) metadata = nullptr;
    g_autoptr(Tensors) weights =
        safetensors_decode(g_bytes_get_data(file, nullptr), g_bytes_get_size(file), &metadata, error);
    if (!weights)
        return false;
    const char *text = json_get_text(metadata, manifest_key);
    if (text && (import.recordings || import.unscaled || settings_options_given()))
        return FAIL_USAGE(error, "an export carries its own settings and scaling; give no option but -o");
    if (!text && (import.recordings != nullptr) == import.unscaled)
        return FAIL_USAGE(
            error,
            "weights hold no scaling; name their training data with --scale-from, or else give --unscaled");
    g_autoptr(json_t) manifest = text ? json_parse(text, strlen(text), error) : nullptr;
    import.weights = weights;
    import.manifest = manifest;
    return (!text || manifest) && importer(&import, error);
}

static bool import_command(Importer *importer, const char *description, int argc, char **argv,
                           GError **error) {
    g_autofree char *output = nullptr;
    g_auto(GStrv) recordings = nullptr;
    gboolean unscaled = FALSE;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The model file to write", "MODEL"},
        {"scale-from", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &recordings,
         "Recordings whose statistics scale the values", "FILE|DIR"},
        {"unscaled", 0, 0, G_OPTION_ARG_NONE, &unscaled,
         "Do without, which suits only a check against PyTorch"},
        {},
    };
    Usage usage = {"WEIGHTS.safetensors -o MODEL", description, options, settings_options, 1, 1};
    char **paths = command_parse(&usage, argc, argv, error);
    if (!paths)
        return false;
    if (!output)
        return FAIL_USAGE(error, "name the model file with -o");
    g_autoptr(GBytes) file = file_read(paths[0], BUNDLE_MOST_BYTES, error);
    if (!file || !bundle_check_output(output, error))
        return false;
    return import_file(importer, file,
                       (Import){.recordings = recordings, .unscaled = unscaled, .output = output}, error) ||
           FAIL_WITHIN(error, "%s: ", paths[0]);
}

bool import_melt_pool_command(int argc, char **argv, GError **error) {
    return import_command(
        import_melt_pool,
        "Makes a model from the state dict of an LSTM-MLP with the members lstm, fc1 and fc2.", argc, argv,
        error);
}

bool import_saddle_command(int argc, char **argv, GError **error) {
    return import_command(import_saddle,
                          "Makes a model from the state dict of a CBN-BPNN with the members backbone and "
                          "condition_proj.",
                          argc, argv, error);
}

bool export_command(int argc, char **argv, GError **error) {
    g_autofree char *output = nullptr;
    g_autofree char *model = nullptr;
    const GOptionEntry options[] = {
        {"model", 'm', 0, G_OPTION_ARG_FILENAME, &model, "The model file, if not given by position", "MODEL"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The safetensors file to write", "FILE"},
        {},
    };
    Usage usage = {"MODEL -o WEIGHTS.safetensors",
                   "Writes a state dict for PyTorch. Its metadata holds the model's settings and scaling.",
                   options,
                   nullptr,
                   0,
                   1};
    char **paths = command_parse(&usage, argc, argv, error);
    if (!paths)
        return false;
    if (!output || !model == !paths[0])
        return FAIL_USAGE(error, "expected %s", usage.operands);
    g_autoptr(Bundle) bundle = output_check(output, ".safetensors", error)
                                   ? bundle_read_file(model ? model : paths[0], error)
                                   : nullptr;
    if (!bundle)
        return false;
    g_autofree char *manifest = json_text(bundle->manifest);
    g_autoptr(json_t) metadata = json_pack("{ss ss}", "format", "pt", manifest_key, manifest);
    g_autoptr(GBytes) file = safetensors_encode(bundle->weights, metadata);
    return file_write(output, file, FILE_SHARED, error);
}
