#include "common/tasks/melt_pool/saddle_scaling.h"

#include "common/base/order.h"

#include <math.h>

static const char *const part_names[SADDLE_PARTS] = {"camera", "arc", "xray"};

static SaddleScaling unscaled(const Schema *schema) {
    SaddleScaling scaling = {{
        [SADDLE_CAMERA].columns = schema_group(schema, INPUTS_CAMERA),
        [SADDLE_ARC].columns = {ARC_SIGNALS,
                                {SIGNAL_EN_CURRENT_A, SIGNAL_EP_CURRENT_A, SIGNAL_ION_GAS_L_MIN}},
        [SADDLE_XRAY].columns = schema_group(schema, INPUTS_XRAY),
    }};
    for (SaddlePart part = 0; part < SADDLE_PARTS; part++)
        for (size_t i = 0; i < MAX_FEATURES; i++)
            scaling.parts[part].spread[i] = 1;
    return scaling;
}

static float value_of(const SaddleScaling *scaling, SaddlePart part, size_t index, const Frame *frame) {
    return (part == SADDLE_ARC ? frame->signals
                               : frame->features)[scaling->parts[part].columns.features[index]];
}

bool saddle_has_xray(const SaddleScaling *scaling, const Frame *frame) {
    for (size_t i = 0; i < scaling->parts[SADDLE_XRAY].columns.count; i++)
        if (isnormal(value_of(scaling, SADDLE_XRAY, i, frame)))
            return true;
    return false;
}

static GArray *sorted_column(const SaddleScaling *scaling, SaddlePart part, size_t index,
                             const GPtrArray *welds) {
    GArray *values = g_array_new(FALSE, FALSE, sizeof(float));
    for (size_t w = 0; w < welds->len; w++) {
        const Weld *weld = welds->pdata[w];
        for (size_t i = 0; i < weld->frame_count; i++) {
            Frame frame = weld_frame(weld, i);
            float value = value_of(scaling, part, index, &frame);
            if (isfinite(value) && (part != SADDLE_XRAY || saddle_has_xray(scaling, &frame)))
                g_array_append_val(values, value);
        }
    }
    g_array_sort(values, order_floats);
    return values;
}

static float quantile(const GArray *sorted, double share) {
    double place = share * (sorted->len - 1);
    double below = g_array_index(sorted, float, (size_t)floor(place));
    double above = g_array_index(sorted, float, (size_t)ceil(place));
    return (float)(below + (above - below) * (place - floor(place)));
}

/* Where most values are the same, as a setting's often are, the whole range stands in. */
static float spread_of(const GArray *sorted) {
    float middle = quantile(sorted, 0.75) - quantile(sorted, 0.25);
    float whole = quantile(sorted, 1) - quantile(sorted, 0);
    return isnormal(middle) ? middle : isnormal(whole) ? whole : 1;
}

SaddleScaling saddle_scaling_fit(const Schema *schema, const GPtrArray *welds) {
    SaddleScaling scaling = unscaled(schema);
    for (SaddlePart part = 0; part < SADDLE_PARTS; part++)
        for (size_t i = 0; i < scaling.parts[part].columns.count; i++) {
            g_autoptr(GArray) values = sorted_column(&scaling, part, i, welds);
            if (values->len == 0)
                continue;
            scaling.parts[part].median[i] = quantile(values, 0.5);
            scaling.parts[part].spread[i] = spread_of(values);
        }
    return scaling;
}

json_t *saddle_scaling_to_json(const SaddleScaling *scaling) {
    json_t *json = json_object();
    for (SaddlePart part = 0; part < SADDLE_PARTS; part++) {
        const PartScaling *own = &scaling->parts[part];
        json_object_set_new(json, part_names[part],
                            json_pack("{so so}", "median", json_floats(own->median, own->columns.count),
                                      "spread", json_floats(own->spread, own->columns.count)));
    }
    return json;
}

bool saddle_scaling_from_json(const Schema *schema, const json_t *json, SaddleScaling *scaling,
                              GError **error) {
    *scaling = unscaled(schema);
    for (SaddlePart part = 0; part < SADDLE_PARTS; part++) {
        const json_t *lists = json_object_get(json, part_names[part]);
        PartScaling *own = &scaling->parts[part];
        if (!json_read_floats(json_object_get(lists, "median"), own->median, own->columns.count, error) ||
            !json_read_floats(json_object_get(lists, "spread"), own->spread, own->columns.count, error))
            return FAIL_WITHIN(error, "%s scaling: ", part_names[part]);
    }
    return true;
}

bool saddle_scale(const SaddleScaling *scaling, SaddlePart part, const Frame *frame, float *scaled) {
    const PartScaling *own = &scaling->parts[part];
    bool complete = true;
    for (size_t i = 0; i < own->columns.count; i++) {
        float value = (value_of(scaling, part, i, frame) - own->median[i]) / own->spread[i];
        complete &= isfinite(value) != 0;
        scaled[i] = isfinite(value) ? value : 0;
    }
    return complete;
}
