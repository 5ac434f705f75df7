#include "cloud/study/catalogue.h"

#define INPUTS_SETTING "model.inputs"
#define LEAVE_OUT_SETTING "model.leave_out"

static char *each_input(const Config *config) {
    GString *values = g_string_new(nullptr);
    Inputs inputs = config_inputs(config);
    for (size_t i = 0; i < inputs.count; i++)
        g_string_append_printf(values, "%s%s", i ? "," : "", config->schema.features[inputs.features[i]]);
    return g_string_free(values, FALSE);
}

static char *each_depth(const Config *config) {
    GString *values = g_string_new("0");
    for (size_t layers = 1; layers <= config->layers; layers++)
        g_string_append_printf(values, ",%zu", layers);
    return g_string_free(values, FALSE);
}

const Study studies[] = {
    {"leave-one-weld-out", "each weld, judged by a model of all the others", STUDY_EACH_WELD,
     .reference = "all welds"},
    {"networks", "LSTM-MLP against GRU-MLP, RNN-MLP and a plain LSTM", STUDY_COMPARES, "model.network",
     .values = "lstm-mlp,gru-mlp,rnn-mlp,lstm"},
    {"horizon", "how many frames ahead the forecast looks", STUDY_COMPARES, "model.horizon_frames",
     .values = "1,5,10,20,50,100"},
    {"window", "how many frames back the network looks", STUDY_COMPARES, "model.window_frames",
     .values = "1,5,10,20,40"},
    {"inputs", "camera only, X-ray only, both, and estimated X-ray", STUDY_COMPARES, INPUTS_SETTING,
     .values = "camera,xray,all,estimated"},
    {"ablation", "each feature left out in turn", STUDY_COMPARES, LEAVE_OUT_SETTING, .values_for = each_input,
     .reference = "none"},
    {"frozen-layers", "fine-tuning with none to all of the recurrent layers frozen", STUDY_TRANSFER,
     "round.frozen_layers", .values_for = each_depth, .reference = "no update"},
    {"replay", "fine-tuning with more or fewer prior samples for each new one", STUDY_TRANSFER,
     "round.replay_ratio", .values = "0,0.5,1,2,4", .reference = "no update"},
    {},
};

const Study *study_find(const char *name, GError **error) {
    g_autoptr(GString) known = g_string_new(nullptr);
    for (const Study *study = studies; study->name; study++) {
        if (g_str_equal(study->name, name))
            return study;
        g_string_append_printf(known, "%s%s", known->len ? ", " : "", study->name);
    }
    return FAIL_NULL(error, ERROR_INVALID, "there is no study \"%s\"; there are %s", name, known->str);
}

static void variant_free(void *pointer) {
    Variant *variant = pointer;
    g_free(variant->name);
    config_free(variant->config);
    g_free(variant);
}

static Variant *add_variant(GPtrArray *variants, const char *name, const Config *config, VariantKind kind) {
    Variant *variant = g_new(Variant, 1);
    *variant = (Variant){g_strdup(name), config_copy(config), kind};
    g_ptr_array_add(variants, variant);
    return variant;
}

static bool set_value(Variant *variant, const char *setting, const char *value, GError **error) {
    Config *config = variant->config;
    if (g_str_equal(setting, INPUTS_SETTING) && g_str_equal(value, "estimated")) {
        variant->kind = VARIANT_ESTIMATED;
        value = "all";
    }
    /* What the config leaves out stays out, and a+b leaves out two features together. */
    bool adds = g_str_equal(setting, LEAVE_OUT_SETTING);
    g_autofree char *already = g_strjoinv(",", config->leave_out);
    g_autofree char *assignment =
        adds ? g_strdelimit(g_strconcat(setting, "=", value, ",", already, nullptr), "+", ',')
             : g_strconcat(setting, "=", value, nullptr);
    return config_apply(config, nullptr, (char *[]){assignment, nullptr}, error);
}

GPtrArray *study_variants(const Study *study, const Config *config, const char *values, GError **error) {
    if (values && !study->setting)
        return FAIL_NULL(error, ERROR_INVALID, "%s varies no setting, so it takes no values", study->name);
    g_autoptr(GPtrArray) variants = g_ptr_array_new_with_free_func(variant_free);
    if (study->reference)
        add_variant(variants, study->reference, config, VARIANT_PLAIN);
    if (!study->setting)
        return g_steal_pointer(&variants);

    g_autofree char *own = study->values_for ? study->values_for(config) : g_strdup(study->values);
    g_auto(GStrv) list = g_strsplit(values ? values : own, ",", -1);
    if (!*list)
        return FAIL_NULL(error, ERROR_INVALID, "expected values for %s, separated by commas", study->setting);
    VariantKind kind = study->kind == STUDY_TRANSFER ? VARIANT_TUNED : VARIANT_PLAIN;
    for (char **value = list; *value; value++) {
        g_strstrip(*value);
        if (!set_value(add_variant(variants, *value, config, kind), study->setting, *value, error))
            return FAIL_NULL_WITHIN(error, "the value \"%s\": ", *value);
    }
    return g_steal_pointer(&variants);
}

Config *study_reading_config(const GPtrArray *variants) {
    Config *config = config_copy(((const Variant *)variants->pdata[0])->config);
    for (size_t i = 1; i < variants->len; i++)
        if (((const Variant *)variants->pdata[i])->config->inputs != config->inputs)
            config->inputs = INPUTS_ALL;
    return config;
}
