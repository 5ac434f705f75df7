#include "common/tasks/melt_pool/scaling.h"

static const struct {
    const char *key;
    size_t offset;
    bool divides;
} arrays[] = {
    {"mean", offsetof(Scaling, mean), false},
    {"deviation", offsetof(Scaling, deviation), true},
    {"knee", offsetof(Scaling, knee), true},
    {"usual_step", offsetof(Scaling, usual_step), true},
    {"level_centre", offsetof(Scaling, level_centre), false},
    {"level_unit", offsetof(Scaling, level_unit), true},
    {"growth_unit", offsetof(Scaling, growth_unit), true},
    {"trend_weight", offsetof(Scaling, trend_weight), false},
};

json_t *scaling_to_json(const Config *config, const Scaling *scaling) {
    size_t count = config_inputs(config).count;
    json_t *json = json_pack("{so so}", "conditions", familiar_to_json(&scaling->conditions, count),
                             "stretches", familiar_to_json(&scaling->stretches, count));
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        json_object_set_new(json, arrays[i].key,
                            json_floats(G_STRUCT_MEMBER_P(scaling, arrays[i].offset), count));
    return json;
}

bool scaling_from_json(const Config *config, const json_t *json, Scaling *scaling, GError **error) {
    size_t count = config_inputs(config).count;
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++) {
        float *values = G_STRUCT_MEMBER_P(scaling, arrays[i].offset);
        if (!json_read_floats(json_object_get(json, arrays[i].key), values, count, error))
            return FAIL_WITHIN(error, "scaling: %s: ", arrays[i].key);
        for (size_t input = 0; arrays[i].divides && input < count; input++)
            if (values[input] <= 0)
                return FAIL(error, ERROR_INVALID, "scaling: %s: expected numbers above zero", arrays[i].key);
    }
    return (familiar_from_json(json_object_get(json, "conditions"), count, &scaling->conditions, error) &&
            familiar_from_json(json_object_get(json, "stretches"), count, &scaling->stretches, error)) ||
           FAIL_WITHIN(error, "scaling: ");
}
