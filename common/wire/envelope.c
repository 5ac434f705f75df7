#include "common/wire/envelope.h"

#include "common/base/version.h"

enum {
    VERSION = 1,
    TAG_BYTES = 8,
    HEAD_BYTES = TAG_BYTES + sizeof(uint32_t),
    TAIL_BYTES = DIGEST_BYTES + SIGNATURE_BYTES,
};

GBytes *envelope_seal(const EnvelopeKind *kind, GBytes *payload, const SigningKey *key) {
    size_t covered = HEAD_BYTES + g_bytes_get_size(payload);
    uint8_t *sealed = g_malloc0(covered + TAIL_BYTES);
    uint32_t version = GUINT32_TO_LE(VERSION);
    memcpy(sealed, kind->tag, TAG_BYTES);
    memcpy(sealed + TAG_BYTES, &version, sizeof version);
    if (covered > HEAD_BYTES)
        memcpy(sealed + HEAD_BYTES, g_bytes_get_data(payload, nullptr), g_bytes_get_size(payload));
    digest_bytes(sealed, covered, sealed + covered);
    if (key)
        signature_make(key, sealed, covered, sealed + covered + DIGEST_BYTES);
    return g_bytes_new_take(sealed, covered + TAIL_BYTES);
}

GBytes *envelope_open(const EnvelopeKind *kind, GBytes *sealed, const Hex *signer, Hex *hash,
                      GError **error) {
    size_t size = 0;
    const uint8_t *data = g_bytes_get_data(sealed, &size);
    if (size < HEAD_BYTES + TAIL_BYTES)
        return FAIL_NULL(error, ERROR_INVALID, "too short to be a %s", kind->noun);
    size_t covered = size - TAIL_BYTES;
    if (signer && !signature_holds(signer, data, covered, data + covered + DIGEST_BYTES))
        return FAIL_NULL(error, ERROR_INVALID,
                         "the %s's signature does not hold: it was changed, cut short, or not signed by the "
                         "trusted key",
                         kind->noun);
    if (memcmp(data, kind->tag, TAG_BYTES) != 0)
        return FAIL_NULL(error, ERROR_INVALID, "not a weldloop %s", kind->noun);
    uint32_t version = 0;
    memcpy(&version, data + TAG_BYTES, sizeof version);
    g_autofree char *what = g_strconcat("the ", kind->noun, nullptr);
    if (!version_check(what, GUINT32_FROM_LE(version), VERSION, error))
        return nullptr;
    uint8_t digest[DIGEST_BYTES];
    digest_bytes(data, covered, digest);
    if (memcmp(digest, data + covered, DIGEST_BYTES) != 0)
        return FAIL_NULL(error, ERROR_INVALID, "the %s is damaged or cut short: its hash does not match",
                         kind->noun);
    if (hash)
        *hash = hex_from_bytes(digest);
    return g_bytes_new_from_bytes(sealed, HEAD_BYTES, covered - HEAD_BYTES);
}
