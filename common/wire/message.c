#include "common/wire/message.h"

enum { BUDGET_FACTOR = 8, BUDGET_FLOOR_BYTES = 1 << 20 };

ProtobufCBinaryData message_view(GBytes *bytes) {
    return (ProtobufCBinaryData){g_bytes_get_size(bytes), (uint8_t *)g_bytes_get_data(bytes, nullptr)};
}

GBytes *message_pack(const ProtobufCMessage *message) {
    uint8_t *data = g_malloc(protobuf_c_message_get_packed_size(message));
    size_t size = protobuf_c_message_pack(message, data);
    return g_bytes_new_take(data, size);
}

static void *allocate(void *context, size_t size) {
    size_t *budget = context;
    if (size > *budget)
        return nullptr;
    *budget -= size;
    return malloc(size);
}

static void release([[maybe_unused]] void *context, void *pointer) {
    free(pointer);
}

ProtobufCMessage *message_unpack(const ProtobufCMessageDescriptor *type, ProtobufCBinaryData input,
                                 GError **error) {
    size_t budget = BUDGET_FACTOR * input.len + BUDGET_FLOOR_BYTES;
    ProtobufCAllocator allocator = {allocate, release, &budget};
    ProtobufCMessage *message = protobuf_c_message_unpack(type, &allocator, input.len, input.data);
    return message ? message
                   : FAIL_NULL(error, ERROR_INVALID, "not a well-formed %s message", type->short_name);
}

void message_free(ProtobufCMessage *message) {
    protobuf_c_message_free_unpacked(message, nullptr);
}
