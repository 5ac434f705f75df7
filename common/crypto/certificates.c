#include "common/crypto/certificates.h"

#include "common/crypto/digest.h"
#include "common/crypto/pem.h"

#include <arpa/inet.h>
#include <openssl/x509v3.h>

static const char never[] = "99991231235959Z";

static X509 *first_certificate(const char *pem, GError **error) {
    g_autoptr(BIO) in = BIO_new_mem_buf(pem, -1);
    X509 *certificate = PEM_read_bio_X509(in, nullptr, nullptr, "");
    return certificate ? certificate : FAIL_NULL(error, ERROR_INVALID, "no certificate in PEM form");
}

static char *pem_from_certificate(const X509 *certificate) {
    g_autoptr(BIO) out = BIO_new(BIO_s_mem());
    PEM_write_bio_X509(out, certificate);
    return pem_text(out);
}

static X509 *draft(const char *common_name, EVP_PKEY *key) {
    X509 *certificate = X509_new();
    X509_set_version(certificate, X509_VERSION_3);
    ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), secret_number() >> 1);
    ASN1_TIME_set(X509_getm_notBefore(certificate), 0);
    ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), never);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_UTF8,
                               (const unsigned char *)common_name, -1, -1, 0);
    X509_set_pubkey(certificate, key);
    return certificate;
}

/* `extensions` holds names and values in turn, in the syntax of OpenSSL's configuration. */
static char *sign(X509 *certificate, X509 *issuer, EVP_PKEY *issuer_key, const char *const *extensions,
                  GError **error) {
    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
    X509_set_issuer_name(certificate, X509_get_subject_name(issuer));
    for (; *extensions; extensions += 2) {
        X509_EXTENSION *extension = X509V3_EXT_conf(nullptr, &context, extensions[0], extensions[1]);
        if (!extension)
            return FAIL_NULL(error, ERROR_INVALID, "cannot put %s \"%s\" in a certificate", extensions[0],
                             extensions[1]);
        X509_add_ext(certificate, extension, -1);
        X509_EXTENSION_free(extension);
    }
    if (!issuer_key || X509_sign(certificate, issuer_key, EVP_sha256()) <= 0)
        return FAIL_NULL(error, ERROR_INVALID, "the authority's key cannot sign");
    return pem_from_certificate(certificate);
}

static char *sign_by(const char *authority, X509 *certificate, const char *const *extensions,
                     GError **error) {
    g_autoptr(X509) issuer = first_certificate(authority, error);
    g_autoptr(EVP_PKEY) key = key_from_pem(authority);
    return issuer ? sign(certificate, issuer, key, extensions, error) : nullptr;
}

static char *with_key(const EVP_PKEY *key, const char *certificates) {
    g_autofree char *pem = pem_from_key(key);
    return certificates ? g_strconcat(pem, certificates, nullptr) : nullptr;
}

#define AUTHORITY_EXTENSIONS "basicConstraints", "critical,CA:TRUE", "keyUsage", "critical,keyCertSign"

char *authority_generate(void) {
    g_autoptr(EVP_PKEY) key = EVP_EC_gen("P-256");
    g_autofree char *name = g_strdup_printf("weldloop authority %.8s", secret_token().text);
    g_autoptr(X509) certificate = draft(name, key);
    const char *extensions[] = {AUTHORITY_EXTENSIONS, "subjectKeyIdentifier", "hash", nullptr};
    g_autofree char *pem = sign(certificate, certificate, key, extensions, nullptr);
    return with_key(key, pem);
}

char *identity_certificate(const char *identity, GError **error) {
    g_autoptr(X509) certificate = first_certificate(identity, error);
    return certificate ? pem_from_certificate(certificate) : nullptr;
}

char *identity_issue(const char *authority, const char *const *hosts, int valid_days, GError **error) {
    g_autoptr(GString) names = g_string_new(nullptr);
    for (; *hosts; hosts++)
        g_string_append_printf(names, "%s%s:%s", names->len ? "," : "",
                               g_hostname_is_ip_address(*hosts) ? "IP" : "DNS", *hosts);
    g_autoptr(EVP_PKEY) key = EVP_EC_gen("P-256");
    g_autoptr(X509) certificate = draft("weldloop server", key);
    X509_time_adj_ex(X509_getm_notAfter(certificate), valid_days, 0, nullptr);
    const char *extensions[] = {"basicConstraints",
                                "critical,CA:FALSE",
                                "keyUsage",
                                "critical,digitalSignature",
                                "extendedKeyUsage",
                                "serverAuth",
                                "authorityKeyIdentifier",
                                "keyid",
                                "subjectAltName",
                                names->str,
                                nullptr};
    g_autofree char *pem = sign_by(authority, certificate, extensions, error);
    return with_key(key, pem);
}

char *identity_adopt(const char *authority, const char *identity, GError **error) {
    g_autoptr(EVP_PKEY) key = key_from_pem(identity);
    g_autoptr(X509) top = first_certificate(identity, error);
    if (!top)
        return nullptr;
    if (!key || X509_check_private_key(top, key) != 1)
        return FAIL_NULL(error, ERROR_INVALID, "no unencrypted private key that fits the first certificate");
    g_autoptr(GString) chain = g_string_new(nullptr);
    g_autoptr(BIO) in = BIO_new_mem_buf(identity, -1);
    for (X509 *next; (next = PEM_read_bio_X509(in, nullptr, nullptr, ""));) {
        X509_free(top);
        top = next;
        g_autofree char *pem = pem_from_certificate(top);
        if (X509_self_signed(top, 0) != 1)
            g_string_append(chain, pem);
    }
    if (X509_self_signed(top, 0) != 1 || !X509_check_ca(top) || !chain->len)
        return FAIL_NULL(error, ERROR_INVALID,
                         "the server's certificate must come first, and its root authority's last");

    g_autoptr(X509) bridge = draft("", X509_get0_pubkey(top));
    X509_set_subject_name(bridge, X509_get_subject_name(top));
    int key_id = X509_get_ext_by_NID(top, NID_subject_key_identifier, -1);
    if (key_id >= 0)
        X509_add_ext(bridge, X509_get_ext(top, key_id), -1);
    const char *extensions[] = {AUTHORITY_EXTENSIONS, "authorityKeyIdentifier", "keyid", nullptr};
    g_autofree char *pem = sign_by(authority, bridge, extensions, error);
    return pem ? with_key(key, g_string_append(chain, pem)->str) : nullptr;
}

static GStrv hosts_of(const X509 *certificate) {
    g_autoptr(GStrvBuilder) hosts = g_strv_builder_new();
    GENERAL_NAMES *names = X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr);
    for (int i = 0; i < sk_GENERAL_NAME_num(names); i++) {
        const GENERAL_NAME *name = sk_GENERAL_NAME_value(names, i);
        char address[INET6_ADDRSTRLEN];
        if (name->type == GEN_DNS)
            g_strv_builder_add(hosts, (const char *)ASN1_STRING_get0_data(name->d.dNSName));
        else if (name->type == GEN_IPADD && (name->d.ip->length == 4 || name->d.ip->length == 16))
            g_strv_builder_add(hosts, inet_ntop(name->d.ip->length == 4 ? AF_INET : AF_INET6,
                                                name->d.ip->data, address, sizeof address));
    }
    GENERAL_NAMES_free(names);
    return g_strv_builder_end(hosts);
}

bool identity_describe(const char *authority, const char *identity, IdentityFacts *facts, GError **error) {
    g_autoptr(X509) issuer = first_certificate(authority, error);
    g_autoptr(X509) certificate = issuer ? first_certificate(identity, error) : nullptr;
    if (!certificate)
        return false;
    int seconds = 0;
    facts->ours = X509_check_issued(issuer, certificate) == X509_V_OK;
    ASN1_TIME_diff(&facts->days_left, &seconds, nullptr, X509_get0_notAfter(certificate));
    facts->hosts = hosts_of(certificate);
    return true;
}
