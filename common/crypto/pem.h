/* OpenSSL's types with scoped cleanup, and keys as PEM text. Only for this folder. */
#pragma once

#include <glib.h>
#include <openssl/pem.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509, X509_free)

static inline char *pem_text(BIO *written) {
    char *data = nullptr;
    long size = BIO_get_mem_data(written, &data);
    return g_strndup(data, size);
}

static inline char *pem_from_key(const EVP_PKEY *key) {
    g_autoptr(BIO) out = BIO_new(BIO_s_mem());
    PEM_write_bio_PrivateKey(out, key, nullptr, nullptr, 0, nullptr, nullptr);
    return pem_text(out);
}

/* NULL if the text holds no key. The empty passphrase keeps OpenSSL from asking at the terminal. */
static inline EVP_PKEY *key_from_pem(const char *pem) {
    g_autoptr(BIO) in = BIO_new_mem_buf(pem, -1);
    return PEM_read_bio_PrivateKey(in, nullptr, nullptr, "");
}
