/* The wrapper around all that is signed: kind (8 bytes), format version (4), payload, SHA-256 (32) and
 * Ed25519 signature (64, zeros when unsigned). Hash and signature cover all that comes before the hash,
 * so signing does not change a thing's hash. */
#pragma once

#include "common/crypto/signing.h"

/* The kind is signed too, so that one kind can never pass for another. */
typedef struct {
    char tag[9];
    const char *noun;
} EnvelopeKind;

/* `key` may be NULL, for an unsigned envelope. */
GBytes *envelope_seal(const EnvelopeKind *kind, GBytes *payload, const SigningKey *key);

/* The payload. With a `signer`, the signature is checked before anything else is looked at; without one,
 * only the hash is. `hash` may be NULL. */
GBytes *envelope_open(const EnvelopeKind *kind, GBytes *sealed, const Hex *signer, Hex *hash, GError **error);
