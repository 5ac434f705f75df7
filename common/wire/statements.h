/* What the cloud tells an agent under its signature. Each is JSON in an envelope, written as base64. */
#pragma once

#include "common/base/json.h"
#include "common/crypto/signing.h"

/* The signing key that an agent trusts. Generations count from 1. */
typedef struct {
    int64_t generation;
    Hex key;
} Trust;

/* A handover is signed by a retiring key, and names the next. */
char *handover_sign(const SigningKey *retiring, const Trust *next);

/* Moves the trust one generation on. */
[[nodiscard]] bool handover_follow(const char *handover, Trust *trust, GError **error);

/* Which models an agent is to run. A rollback is a newer assignment of an older model. */
typedef struct {
    int64_t number; /* only ever rises */
    Hex agent;      /* the hash of its credential */
    Hex active;
    Hex shadow; /* runs beside the active one, and drives nothing; may be empty */
    bool force; /* swap now, not at the weld's end */
} Assignment;

json_t *assignment_to_json(const Assignment *assignment);
[[nodiscard]] bool assignment_from_json(const json_t *json, Assignment *assignment, GError **error);

char *assignment_sign(const SigningKey *key, const Assignment *assignment);

/* Replaces `current`, if the statement is signed by the trusted key, is for the same agent, and is newer. */
[[nodiscard]] bool assignment_accept(const char *statement, const Trust *trust, Assignment *current,
                                     GError **error);
