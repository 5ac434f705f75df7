/* protobuf-c messages to and from bytes. */
#pragma once

#include "common/base/error.h"

#include <protobuf-c/protobuf-c.h>

/* Borrows the bytes. */
ProtobufCBinaryData message_view(GBytes *bytes);

GBytes *message_pack(const ProtobufCMessage *message);

/* Refuses input that would unpack to far more than its own size. */
ProtobufCMessage *message_unpack(const ProtobufCMessageDescriptor *type, ProtobufCBinaryData input,
                                 GError **error);
void message_free(ProtobufCMessage *message);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProtobufCMessage, message_free)
