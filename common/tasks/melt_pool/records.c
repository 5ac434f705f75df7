#include "common/tasks/melt_pool/records.h"

#include <math.h>

typedef enum {
    STATE,
    ALARM,
    UNFAMILIAR,
    REASON,
    POSITION,
    SHADOW_STATE,
    SHADOW_ALARM,
    SHADOW_UNFAMILIAR,
    VERDICT_FIELDS
} VerdictField;

static const char *const verdict_names[VERDICT_FIELDS] = {
    "verdict.state",       "verdict.alarm", "verdict.unfamiliar", "verdict.reason",
    "verdict.position_mm", "shadow.state",  "shadow.alarm",       "shadow.unfamiliar",
};

static json_t *add_scalars(json_t *fields, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        fields_add(fields, names[i], 1);
    return fields;
}

static json_t *frame_fields(const Schema *schema) {
    json_t *fields =
        add_scalars(json_array(), (const char *const *)schema->features, schema_feature_count(schema));
    return add_scalars(fields, signal_names, SIGNAL_COUNT);
}

static float *fill_frame(float *record, size_t features, const Frame *frame) {
    memcpy(record, frame->features, features * sizeof(float));
    memcpy(record + features, frame->signals, SIGNAL_COUNT * sizeof(float));
    return record + features + SIGNAL_COUNT;
}

json_t *frame_record_fields(const Schema *schema) {
    json_t *fields = add_scalars(frame_fields(schema), verdict_names, VERDICT_FIELDS);
    fields_add(fields, "verdict.probability", schema_class_count(schema));
    return fields;
}

size_t frame_record_fill(float *record, size_t features, size_t classes, const Frame *frame,
                         const Verdict *verdict, const Verdict *shadow) {
    float *rest = fill_frame(record, features, frame);
    rest[STATE] = (float)verdict->state;
    rest[ALARM] = verdict->alarm;
    rest[UNFAMILIAR] = verdict->unfamiliar;
    rest[REASON] = (float)verdict->reason;
    rest[POSITION] = verdict->position_mm;
    rest[SHADOW_STATE] = shadow ? (float)shadow->state : NAN;
    rest[SHADOW_ALARM] = shadow ? (float)shadow->alarm : NAN;
    rest[SHADOW_UNFAMILIAR] = shadow ? (float)shadow->unfamiliar : NAN;
    memcpy(rest + VERDICT_FIELDS, verdict->probabilities, classes * sizeof(float));
    return features + SIGNAL_COUNT + VERDICT_FIELDS + classes;
}

json_t *label_record_fields(const Schema *schema) {
    return add_scalars(json_array(), (const char *const *)schema->classes, schema_class_count(schema));
}

json_t *spans_from_labels(const int8_t *labels, size_t count, char *const *classes) {
    json_t *spans = json_array();
    for (size_t i = 0; i < count; i++)
        if (labels[i] != (i ? labels[i - 1] : STATE_NONE))
            json_array_append_new(spans, json_pack("[Is?]", (json_int_t)i,
                                                   labels[i] == STATE_NONE ? nullptr : classes[labels[i]]));
    return spans;
}

static bool apply_spans(Weld *weld, const json_t *spans, const Schema *schema, GError **error) {
    size_t end = weld->frame_count;
    for (size_t i = json_array_size(spans); i-- > 0;) {
        size_t first = MIN((size_t)json_integer_value(json_array_get(json_array_get(spans, i), 0)), end);
        const char *name = json_string_value(json_array_get(json_array_get(spans, i), 1));
        int state = name ? schema_find_class(schema, name) : STATE_NONE;
        if (name && state == STATE_NONE)
            return FAIL(error, ERROR_INVALID, "the label \"%s\" is not a class of the model's schema", name);
        memset(weld->labels + first, state, end - first);
        end = first;
    }
    return true;
}

Chunk *weld_to_chunk(const Weld *weld, const Schema *schema) {
    ChunkHead head = {.task = MELT_POOL_TASK, .stream = PREDICTOR_ROLE, .shared_clock = true, .last = true};
    g_strlcpy(head.weld, weld->name, NAME_SIZE);
    g_strlcpy(head.condition, weld->condition, NAME_SIZE);
    g_autoptr(json_t) fields = frame_fields(schema);
    Chunk *chunk = chunk_new(&head, fields);
    for (size_t i = 0; i < weld->frame_count; i++) {
        float record[MAX_RECORD_WIDTH];
        Frame frame = weld_frame(weld, i);
        fill_frame(record, weld->feature_count, &frame);
        chunk_append(chunk, &frame.time_us, record, 1);
    }
    return chunk;
}

static void find_fields(const Chunk *chunk, const char *const *names, size_t count, int *places) {
    for (size_t i = 0; i < count; i++)
        places[i] = chunk_find_field(chunk, names[i]);
}

static void gather(const float *record, const int *places, size_t count, float *values) {
    for (size_t i = 0; i < count; i++)
        values[i] = places[i] < 0 ? NAN : record[places[i]];
}

Weld *weld_from_chunk(const Chunk *chunk, const json_t *spans, const Config *config, GError **error) {
    const size_t features = schema_feature_count(&config->schema);
    int places[MAX_FEATURES + SIGNAL_COUNT];
    find_fields(chunk, (const char *const *)config->schema.features, features, places);
    find_fields(chunk, signal_names, SIGNAL_COUNT, places + features);
    Inputs inputs = config_inputs(config);
    for (size_t i = 0; i < inputs.count; i++)
        if (places[inputs.features[i]] < 0)
            return FAIL_NULL(error, ERROR_INVALID, "the records lack \"%s\", which the model reads",
                             config->schema.features[inputs.features[i]]);
    g_autoptr(Weld) weld = weld_new(chunk->head.weld, chunk->head.condition, features);
    for (size_t i = 0; i < chunk_count(chunk); i++) {
        float values[MAX_FEATURES + SIGNAL_COUNT];
        gather(chunk_record(chunk, i), places, features + SIGNAL_COUNT, values);
        weld_append(weld, &(Frame){chunk_time_us(chunk, i), values, values + features}, STATE_NONE);
    }
    return apply_spans(weld, spans, &config->schema, error) ? g_steal_pointer(&weld) : nullptr;
}

Verdict *verdicts_from_chunk(const Chunk *chunk, const Schema *schema, bool of_shadow) {
    int places[VERDICT_FIELDS];
    find_fields(chunk, verdict_names, VERDICT_FIELDS, places);
    if (!*(of_shadow ? chunk->head.shadow : chunk->head.bundle).text)
        return nullptr;
    const float classes = (float)schema_class_count(schema);
    Verdict *verdicts = g_new(Verdict, chunk_count(chunk));
    for (size_t i = 0; i < chunk_count(chunk); i++) {
        float values[VERDICT_FIELDS];
        gather(chunk_record(chunk, i), places, VERDICT_FIELDS, values);
        float state = values[of_shadow ? SHADOW_STATE : STATE];
        verdicts[i] = (Verdict){
            .state = state >= 0 && state < classes ? (int)state : STATE_NONE,
            .alarm = values[of_shadow ? SHADOW_ALARM : ALARM] > 0,
            .unfamiliar = values[of_shadow ? SHADOW_UNFAMILIAR : UNFAMILIAR] > 0,
            .position_mm = values[POSITION],
        };
    }
    return verdicts;
}
