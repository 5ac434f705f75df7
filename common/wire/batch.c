#include "common/wire/batch.h"

#include "common/wire/chunk.h"
#include "common/wire/message.h"

#include <wire.pb-c.h>

enum { VERSION = 1 };

static void entry_clear(void *entry) {
    g_bytes_unref(((BatchEntry *)entry)->chunk);
}

GArray *batch_new(void) {
    GArray *batch = g_array_new(FALSE, FALSE, sizeof(BatchEntry));
    g_array_set_clear_func(batch, entry_clear);
    return batch;
}

GBytes *batch_encode(const GArray *batch) {
    g_autofree Pb__Batch__Entry *entries = g_new(Pb__Batch__Entry, batch->len);
    g_autofree Pb__Batch__Entry **list = g_new(Pb__Batch__Entry *, batch->len);
    for (size_t i = 0; i < batch->len; i++) {
        pb__batch__entry__init(list[i] = &entries[i]);
        entries[i].chunk = message_view(g_array_index(batch, BatchEntry, i).chunk);
        entries[i].clock_offset_us = g_array_index(batch, BatchEntry, i).clock_offset_us;
    }
    Pb__Batch message = {PROTOBUF_C_MESSAGE_INIT(&pb__batch__descriptor), VERSION, batch->len, list};
    return message_pack(&message.base);
}

GArray *batch_decode(GBytes *encoded, GError **error) {
    g_autoptr(ProtobufCMessage) unpacked =
        message_unpack(&pb__batch__descriptor, message_view(encoded), error);
    const Pb__Batch *message = (const Pb__Batch *)unpacked;
    if (!message)
        return nullptr;
    if (message->version != VERSION)
        return FAIL_NULL(error, ERROR_INVALID, "a batch of version %u, and this server reads %d",
                         message->version, VERSION);
    if (message->n_entries > BATCH_MOST_ENTRIES)
        return FAIL_NULL(error, ERROR_TOO_LARGE, "a batch of %zu chunks, and the limit is %d",
                         message->n_entries, BATCH_MOST_ENTRIES);
    g_autoptr(GArray) batch = batch_new();
    for (size_t i = 0; i < message->n_entries; i++) {
        Pb__Batch__Entry *given = message->entries[i];
        if (!chunk_time_is_possible(given->clock_offset_us))
            return FAIL_NULL(error, ERROR_INVALID, "the clock offset of chunk %zu is out of range", i);
        BatchEntry entry = {g_bytes_new_take(g_steal_pointer(&given->chunk.data), given->chunk.len),
                            given->clock_offset_us};
        g_array_append_val(batch, entry);
    }
    return g_steal_pointer(&batch);
}
