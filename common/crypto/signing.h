/* Ed25519 signatures. Public keys are written as hex. */
#pragma once

#include "common/base/error.h"
#include "common/crypto/digest.h"

enum { SIGNATURE_BYTES = 64 };

typedef struct SigningKey SigningKey;

/* A new private key, as PEM. */
char *signing_key_generate(void);

SigningKey *signing_key_from_pem(const char *pem, GError **error);
void signing_key_free(SigningKey *key);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SigningKey, signing_key_free)

const Hex *signing_key_public(const SigningKey *key);

void signature_make(const SigningKey *key, const void *data, size_t size, uint8_t signature[SIGNATURE_BYTES]);
[[nodiscard]] bool signature_holds(const Hex *public_key, const void *data, size_t size,
                                   const uint8_t signature[SIGNATURE_BYTES]);
