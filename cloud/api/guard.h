/* Each caller's share of the server's connections, memory, time and disk, so that none can take the others'.
 * A token has a share of its own, and all who have shown none have one between them. Any thread may call. */
#pragma once

#include "cloud/store/access.h"

/* A request or a reply up to this size needs no room set aside. */
enum { GUARD_SMALL_BYTES = 64 << 10 };

typedef struct Guard Guard;

/* One connection. */
typedef struct Visitor Visitor;

Guard *guard_new(size_t most_connections, double agent_gb_a_day);
void guard_free(Guard *guard);

/* This and recognising may shut down the longest unused connection of the same share. The socket must stay
 * open until its visitor has left. */
Visitor *guard_arrive(Guard *guard, int socket);
void guard_leave(Visitor *visitor);
void guard_recognise(Visitor *visitor, const Caller *caller);

/* Counts a request with this token. Fails if they come too fast, or for an upload if the day's are used up.
 */
[[nodiscard]] bool guard_count_request(Visitor *visitor, const Hex *token_hash, bool upload, GError **error);
void guard_count_upload(Visitor *visitor, size_t bytes, int64_t runs);

/* Sets memory aside for the visitor's request, in place of what it had. 0 gives it back. */
bool guard_hold(Visitor *visitor, size_t bytes, GError **error);
