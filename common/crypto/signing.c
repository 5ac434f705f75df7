#include "common/crypto/signing.h"

#include "common/crypto/pem.h"

struct SigningKey {
    EVP_PKEY *key;
    Hex public_key;
};

char *signing_key_generate(void) {
    g_autoptr(EVP_PKEY) key = EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519");
    return pem_from_key(key);
}

SigningKey *signing_key_from_pem(const char *pem, GError **error) {
    g_autoptr(EVP_PKEY) key = key_from_pem(pem);
    uint8_t raw[DIGEST_BYTES];
    size_t size = sizeof raw;
    if (!key || !EVP_PKEY_is_a(key, "ED25519") || EVP_PKEY_get_raw_public_key(key, raw, &size) != 1)
        return FAIL_NULL(error, ERROR_INVALID, "not an Ed25519 private key in PEM form");
    SigningKey *signing = g_new(SigningKey, 1);
    *signing = (SigningKey){g_steal_pointer(&key), hex_from_bytes(raw)};
    return signing;
}

void signing_key_free(SigningKey *key) {
    if (key)
        EVP_PKEY_free(key->key);
    g_free(key);
}

const Hex *signing_key_public(const SigningKey *key) {
    return &key->public_key;
}

void signature_make(const SigningKey *key, const void *data, size_t size,
                    uint8_t signature[SIGNATURE_BYTES]) {
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    size_t length = SIGNATURE_BYTES;
    if (EVP_DigestSignInit(context, nullptr, nullptr, nullptr, key->key) != 1 ||
        EVP_DigestSign(context, signature, &length, data, size) != 1)
        g_error("OpenSSL cannot sign with Ed25519");
}

bool signature_holds(const Hex *public_key, const void *data, size_t size,
                     const uint8_t signature[SIGNATURE_BYTES]) {
    uint8_t raw[DIGEST_BYTES];
    size_t length = 0;
    if (OPENSSL_hexstr2buf_ex(raw, sizeof raw, &length, public_key->text, '\0') != 1)
        return false;
    g_autoptr(EVP_PKEY) key = EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, raw, length);
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    return key && EVP_DigestVerifyInit(context, nullptr, nullptr, nullptr, key) == 1 &&
           EVP_DigestVerify(context, signature, SIGNATURE_BYTES, data, size) == 1;
}
