#include "common/wire/chunk.h"

#include "common/wire/message.h"

#include <stdckdint.h>
#include <wire.pb-c.h>

enum { VERSION = 1 };

/* Some three thousand years: sums of times and offsets stay within what PostgreSQL's timestamps hold. */
constexpr int64_t MOST_TIME_US = INT64_C(100000000000) * 1000000;

void fields_add(json_t *fields, const char *name, size_t width) {
    json_array_append_new(fields, json_pack("[sI]", name, (json_int_t)width));
}

const char *field_name(const json_t *fields, size_t index) {
    return json_string_value(json_array_get(json_array_get(fields, index), 0));
}

size_t field_width(const json_t *fields, size_t index) {
    return json_integer_value(json_array_get(json_array_get(fields, index), 1));
}

Chunk *chunk_new(const ChunkHead *head, json_t *fields) {
    Chunk *chunk = g_new(Chunk, 1);
    *chunk = (Chunk){*head, json_incref(fields), 0, g_array_new(FALSE, FALSE, sizeof(int64_t)),
                     g_array_new(FALSE, FALSE, sizeof(float))};
    for (size_t i = 0; i < json_array_size(fields); i++)
        chunk->width += field_width(fields, i);
    return chunk;
}

void chunk_free(Chunk *chunk) {
    if (!chunk)
        return;
    json_decref(chunk->fields);
    g_array_unref(chunk->times_us);
    g_array_unref(chunk->values);
    g_free(chunk);
}

void chunk_append(Chunk *chunk, const int64_t *times_us, const float *values, size_t records) {
    g_array_append_vals(chunk->times_us, times_us, records);
    g_array_append_vals(chunk->values, values, records * chunk->width);
}

int chunk_find_field(const Chunk *chunk, const char *name) {
    size_t start = 0;
    for (size_t i = 0; i < json_array_size(chunk->fields); start += field_width(chunk->fields, i++))
        if (text_matches(field_name(chunk->fields, i), name))
            return (int)start;
    return -1;
}

static GBytes *encode_head(const Chunk *chunk) {
    size_t field_count = json_array_size(chunk->fields);
    g_autofree Pb__Field *fields = g_new(Pb__Field, field_count);
    g_autofree Pb__Field **field_list = g_new(Pb__Field *, field_count);
    for (size_t i = 0; i < field_count; i++) {
        pb__field__init(field_list[i] = &fields[i]);
        fields[i].name = (char *)field_name(chunk->fields, i);
        fields[i].width = field_width(chunk->fields, i);
    }
    ChunkHead head = chunk->head;
    Pb__Head message = {
        PROTOBUF_C_MESSAGE_INIT(&pb__head__descriptor),
        .boot = head.boot,
        .run = head.run,
        .task = head.task,
        .stream = head.stream,
        .weld = head.weld,
        .condition = head.condition,
        .part = head.part,
        .work_order = head.work_order,
        .bundle = head.bundle.text,
        .shadow = head.shadow.text,
        .shared_clock = head.shared_clock,
        .n_fields = field_count,
        .fields = field_list,
    };
    return message_pack(&message.base);
}

GBytes *chunk_encode(const Chunk *chunk) {
    g_autoptr(GBytes) head = encode_head(chunk);
    g_autofree int64_t *steps_us = g_new(int64_t, chunk_count(chunk));
    for (size_t i = 0; i < chunk_count(chunk); i++)
        steps_us[i] = chunk_time_us(chunk, i) - (i ? chunk_time_us(chunk, i - 1) : 0);
    Pb__Chunk message = {
        PROTOBUF_C_MESSAGE_INIT(&pb__chunk__descriptor),
        .version = VERSION,
        .head = message_view(head),
        .first_sequence = chunk->head.first_sequence,
        .last = chunk->head.last,
        .read_us = chunk->head.read_us,
        .n_times_us = chunk_count(chunk),
        .times_us = steps_us,
        .n_values = chunk->values->len,
        .values = (float *)chunk->values->data,
    };
    return message_pack(&message.base);
}

bool chunk_time_is_possible(int64_t time_us) {
    return time_us > -MOST_TIME_US && time_us < MOST_TIME_US;
}

static bool read_head(const Pb__Head *message, ChunkHead *head, GError **error) {
    *head = (ChunkHead){.boot = message->boot, .run = message->run, .shared_clock = message->shared_clock};
    const char *names[] = {message->task,      message->stream, message->weld,
                           message->condition, message->part,   message->work_order};
    char *places[] = {head->task, head->stream, head->weld, head->condition, head->part, head->work_order};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (*names[i] &&
            !text_check_name("a chunk's task, stream, weld, condition, part and work order", names[i], error))
            return false;
        g_strlcpy(places[i], names[i], NAME_SIZE);
    }
    if ((*message->bundle && !hex_parse(message->bundle, &head->bundle)) ||
        (*message->shadow && !hex_parse(message->shadow, &head->shadow)))
        return FAIL(error, ERROR_INVALID, "a chunk names a model by something other than its hash");
    return head->run <= INT64_MAX || FAIL(error, ERROR_INVALID, "a chunk's run is out of range");
}

static json_t *read_fields(const Pb__Head *message, GError **error) {
    if (message->n_fields == 0 || message->n_fields > CHUNK_MOST_FIELDS)
        return FAIL_NULL(error, ERROR_INVALID, "a chunk has 1 to %d fields", CHUNK_MOST_FIELDS);
    g_autoptr(json_t) fields = json_array();
    size_t width = 0;
    for (size_t i = 0; i < message->n_fields; i++) {
        width += message->fields[i]->width;
        if (!text_check_name("a field's name", message->fields[i]->name, error))
            return nullptr;
        if (message->fields[i]->width == 0 || width > CHUNK_MOST_WIDTH)
            return FAIL_NULL(error, ERROR_INVALID, "a record has 1 to %d values", CHUNK_MOST_WIDTH);
        fields_add(fields, message->fields[i]->name, message->fields[i]->width);
    }
    return g_steal_pointer(&fields);
}

static Chunk *decode_head(ProtobufCBinaryData encoded, GError **error) {
    g_autoptr(ProtobufCMessage) unpacked = message_unpack(&pb__head__descriptor, encoded, error);
    const Pb__Head *message = (const Pb__Head *)unpacked;
    ChunkHead head;
    g_autoptr(json_t) fields =
        message && read_head(message, &head, error) ? read_fields(message, error) : nullptr;
    return fields ? chunk_new(&head, fields) : nullptr;
}

static ProtobufCMessage *unpack(GBytes *encoded, GError **error) {
    g_autoptr(ProtobufCMessage) unpacked =
        message_unpack(&pb__chunk__descriptor, message_view(encoded), error);
    const Pb__Chunk *message = (const Pb__Chunk *)unpacked;
    if (message && message->version != VERSION)
        return FAIL_NULL(error, ERROR_INVALID, "a chunk of version %u, and this release reads %d",
                         message->version, VERSION);
    return g_steal_pointer(&unpacked);
}

/* Leaves the chunk as it was if it fails. */
static bool take_records(Chunk *chunk, Pb__Chunk *message, GError **error) {
    if (message->first_sequence > INT64_MAX / 2 || !chunk_time_is_possible(message->read_us))
        return FAIL(error, ERROR_INVALID, "a chunk's sequence or time is out of range");
    if ((message->n_times_us == 0 && !message->last) ||
        message->n_values != message->n_times_us * chunk->width)
        return FAIL(error, ERROR_INVALID, "a chunk has %zu values for %zu records of %zu", message->n_values,
                    message->n_times_us, chunk->width);
    int64_t *times_us = message->times_us;
    for (size_t i = 0; i < message->n_times_us; i++)
        if (ckd_add(&times_us[i], i ? times_us[i - 1] : 0, times_us[i]) ||
            !chunk_time_is_possible(times_us[i]))
            return FAIL(error, ERROR_INVALID, "the time of a chunk's record %zu is out of range", i);
    chunk_append(chunk, times_us, message->values, message->n_times_us);
    chunk->head.last = message->last;
    return true;
}

static bool join(Chunk *chunk, ProtobufCBinaryData head, GBytes *encoded) {
    g_autoptr(ProtobufCMessage) unpacked = chunk->head.last ? nullptr : unpack(encoded, nullptr);
    Pb__Chunk *next = (Pb__Chunk *)unpacked;
    return next && next->first_sequence == chunk->head.first_sequence + chunk_count(chunk) &&
           next->head.len == head.len && memcmp(next->head.data, head.data, head.len) == 0 &&
           take_records(chunk, next, nullptr);
}

Chunk *chunk_decode_joined(GBytes *const *encoded, size_t count, size_t *joined, GError **error) {
    *joined = 1;
    g_autoptr(ProtobufCMessage) unpacked = unpack(encoded[0], error);
    Pb__Chunk *first = (Pb__Chunk *)unpacked;
    g_autoptr(Chunk) chunk = first ? decode_head(first->head, error) : nullptr;
    if (!chunk || !take_records(chunk, first, error))
        return nullptr;
    chunk->head.first_sequence = first->first_sequence;
    chunk->head.read_us = first->read_us;
    while (*joined < count && join(chunk, first->head, encoded[*joined]))
        ++*joined;
    return g_steal_pointer(&chunk);
}

Chunk *chunk_decode(GBytes *encoded, GError **error) {
    return chunk_decode_joined(&encoded, 1, &(size_t){}, error);
}
