/* SHA-256, and unguessable random values. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { DIGEST_BYTES = 32 };

/* 32 bytes as text: a hash, a token or a public key. */
typedef struct {
    char text[2 * DIGEST_BYTES + 1];
} Hex;

Hex hex_from_bytes(const uint8_t bytes[DIGEST_BYTES]);

/* False unless the text is exactly 64 lower-case hex digits. `text` may be NULL. */
bool hex_parse(const char *text, Hex *hex);

bool hex_equal(const Hex *left, const Hex *right);

void digest_bytes(const void *data, size_t size, uint8_t digest[DIGEST_BYTES]);
Hex digest_hex(const void *data, size_t size);
Hex digest_text(const char *text);

Hex secret_token(void);
uint64_t secret_number(void);
