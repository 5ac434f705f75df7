#include "common/crypto/digest.h"

#include <glib.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

static const char digits[] = "0123456789abcdef";

Hex hex_from_bytes(const uint8_t bytes[DIGEST_BYTES]) {
    Hex hex = {};
    for (size_t i = 0; i < DIGEST_BYTES; i++) {
        hex.text[2 * i] = digits[bytes[i] >> 4];
        hex.text[2 * i + 1] = digits[bytes[i] & 15];
    }
    return hex;
}

bool hex_parse(const char *text, Hex *hex) {
    const size_t length = sizeof hex->text - 1;
    if (!text || strspn(text, digits) != length || text[length])
        return false;
    memcpy(hex->text, text, sizeof hex->text);
    return true;
}

bool hex_equal(const Hex *left, const Hex *right) {
    return strcmp(left->text, right->text) == 0;
}

void digest_bytes(const void *data, size_t size, uint8_t digest[DIGEST_BYTES]) {
    SHA256(data, size, digest);
}

Hex digest_hex(const void *data, size_t size) {
    uint8_t digest[DIGEST_BYTES];
    digest_bytes(data, size, digest);
    return hex_from_bytes(digest);
}

Hex digest_text(const char *text) {
    return digest_hex(text, strlen(text));
}

static void fill_secret(void *bytes, int size) {
    if (RAND_bytes(bytes, size) != 1)
        g_error("the system has no source of randomness");
}

Hex secret_token(void) {
    uint8_t bytes[DIGEST_BYTES];
    fill_secret(bytes, sizeof bytes);
    return hex_from_bytes(bytes);
}

uint64_t secret_number(void) {
    uint64_t number = 0;
    fill_secret(&number, sizeof number);
    return number;
}
