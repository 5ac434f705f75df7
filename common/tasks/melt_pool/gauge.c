#include "common/tasks/melt_pool/gauge.h"

#include "common/base/text.h"
#include "common/tasks/vision/measures.h"

enum { NOT_MEASURED = -1 };

struct Gauge {
    Eye *eye;
    size_t features;
    int measures[MAX_FEATURES]; /* that gives each feature */
};

static int find_measure(const Segmenter *segmenter, const char *feature) {
    const char *const *names = measure_names(segmenter->design);
    for (int i = 0; names[i]; i++)
        if (text_matches(names[i], feature))
            return i;
    return NOT_MEASURED;
}

bool gauge_attach(Segmenter *segmenter, Config *config, GError **error) {
    if (!measures_check(segmenter->design, error))
        return false;
    const Inputs inputs = config_inputs(config);
    for (size_t i = 0; i < inputs.count; i++) {
        const char *name = config->schema.features[inputs.features[i]];
        bool from_elsewhere = config->inputs == INPUTS_ALL &&
                              g_strv_contains((const char *const *)config->schema.xray_features, name);
        if (!from_elsewhere && find_measure(segmenter, name) == NOT_MEASURED)
            return FAIL(error, ERROR_INVALID, "the model reads \"%s\", which this segmenter does not measure",
                        name);
    }
    segmenter_ref(segmenter);
    segmenter_unref(config->segmenter);
    config->segmenter = segmenter;
    return true;
}

Gauge *gauge_new(const Config *config) {
    if (!config->segmenter)
        return nullptr;
    Gauge gauge = {eye_new(config->segmenter), schema_feature_count(&config->schema)};
    for (size_t i = 0; i < gauge.features; i++)
        gauge.measures[i] = find_measure(config->segmenter, config->schema.features[i]);
    return g_memdup2(&gauge, sizeof gauge);
}

void gauge_free(Gauge *gauge) {
    if (gauge)
        eye_free(gauge->eye);
    g_free(gauge);
}

bool gauge_read(Gauge *gauge, const Image *image, float *features, float *signals, GError **error) {
    if (!gauge)
        return FAIL(error, ERROR_INVALID,
                    "the model has no segmenter, so it cannot read images; train it with --segmenter");
    const Segmenter *segmenter = eye_segmenter(gauge->eye);
    const Segmentation *seen = eye_look(gauge->eye, image, error);
    if (!seen)
        return false;
    float values[MOST_MEASURES];
    measure(segmenter->design, seen, values);
    for (size_t i = 0; i < gauge->features; i++)
        if (gauge->measures[i] != NOT_MEASURED)
            features[i] = values[gauge->measures[i]];
    signals[SIGNAL_SEGMENTER] = (float)segmenter->version;
    signals[SIGNAL_CALIBRATION] = (float)segmenter->calibration;
    return true;
}

Origin origin_of_config(const Config *config) {
    return config->segmenter ? (Origin){config->segmenter->version, config->segmenter->calibration}
                             : (Origin){};
}

static uint32_t version_in(float signal) {
    return signal > 0 ? (uint32_t)MIN(signal, 0x1p31f) : 0;
}

Origin origin_of_frame(const Frame *frame) {
    return (Origin){version_in(frame->signals[SIGNAL_SEGMENTER]),
                    version_in(frame->signals[SIGNAL_CALIBRATION])};
}

bool origins_equal(Origin left, Origin right) {
    return left.segmenter == right.segmenter && left.calibration == right.calibration;
}

static char *describe(Origin origin) {
    return origin.segmenter
               ? g_strdup_printf("segmenter %u with calibration %u", origin.segmenter, origin.calibration)
               : g_strdup("no known segmenter");
}

bool weld_check_origin(const Weld *weld, Origin origin, GError **error) {
    for (size_t i = 0; i < weld->frame_count; i++) {
        const Frame frame = weld_frame(weld, i);
        if (origins_equal(origin_of_frame(&frame), origin))
            continue;
        g_autofree char *found = describe(origin_of_frame(&frame));
        g_autofree char *expected = describe(origin);
        return FAIL(error, ERROR_CONFLICT,
                    "the features of weld %s come from %s, and the model's from %s; they do not compare",
                    weld->name, found, expected);
    }
    return true;
}

bool welds_check_origin(const GPtrArray *welds, Origin origin, GError **error) {
    for (size_t i = 0; i < welds->len; i++)
        if (!weld_check_origin(welds->pdata[i], origin, error))
            return false;
    return true;
}
