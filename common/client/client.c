#include "common/client/client.h"

#include "common/base/clock.h"
#include "common/bundle/bundle.h"

#include <curl/curl.h>
#include <openssl/ssl.h>

enum { CONNECT_TIMEOUT_MS = 5000, POLL_MS = 1000, MOST_REPLY_BYTES = 2 * BUNDLE_MOST_BYTES };

struct Client {
    const Credentials *credentials;
    const atomic_bool *abandon;
    CURLM *multi;
    CURL *curl;
    struct curl_slist *headers;
    char problem[CURL_ERROR_SIZE];
    int64_t assumed_time_us;
    ClockSample clock;
    GByteArray *reply; /* during a request */
    FILE *sink;
    bool distrusted; /* the last exchange failed on the server's certificate */
};

static size_t collect(char *data, size_t size, size_t count, void *context) {
    Client *client = context;
    long status = 0;
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
    if (client->sink && status == 200)
        return fwrite(data, 1, size * count, client->sink);
    if (client->reply->len + size * count > MOST_REPLY_BYTES)
        return 0;
    g_byte_array_append(client->reply, (const guint8 *)data, size * count);
    return size * count;
}

/* An assumed time may be long past, so a certificate can well be newer. All other checks stand. */
static int accept_newer_certificate(int verified, X509_STORE_CTX *chain) {
    if (verified || X509_STORE_CTX_get_error(chain) != X509_V_ERR_CERT_NOT_YET_VALID)
        return verified;
    X509_STORE_CTX_set_error(chain, X509_V_OK);
    return 1;
}

static CURLcode set_verification_time([[maybe_unused]] CURL *curl, void *tls, void *context) {
    const Client *client = context;
    if (client->assumed_time_us) {
        X509_VERIFY_PARAM_set_time(SSL_CTX_get0_param(tls), client->assumed_time_us / US_PER_S);
        SSL_CTX_set_verify(tls, SSL_VERIFY_PEER, accept_newer_certificate);
    }
    return CURLE_OK;
}

Client *client_new(const Credentials *credentials, const atomic_bool *abandon) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
    Client *client = g_new(Client, 1);
    *client = (Client){credentials, abandon, curl_multi_init(), .curl = curl_easy_init()};
    g_autofree char *authorization = g_strconcat("Authorization: Bearer ", credentials->token.text, nullptr);
    client->headers = curl_slist_append(curl_slist_append(nullptr, authorization),
                                        "Content-Type: application/octet-stream");

    CURL *curl = client->curl;
    struct curl_blob authority = {credentials->authority, strlen(credentials->authority), CURL_BLOB_NOCOPY};
    curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &authority);
    /* The pinned authority alone is trusted, and not the system's. */
    curl_easy_setopt(curl, CURLOPT_CAINFO, nullptr);
    curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "https");
    if (!g_getenv("no_proxy") && !g_getenv("NO_PROXY"))
        curl_easy_setopt(curl, CURLOPT_NOPROXY, "localhost,127.0.0.1,::1");
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(curl, CURLOPT_SSL_CTX_FUNCTION, set_verification_time);
    curl_easy_setopt(curl, CURLOPT_SSL_CTX_DATA, client);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, client->headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "weldloop/" WELDLOOP_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, client);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, client->problem);
    return client;
}

void client_free(Client *client) {
    if (!client)
        return;
    curl_easy_cleanup(client->curl);
    curl_multi_cleanup(client->multi);
    curl_slist_free_all(client->headers);
    g_free(client);
}

void client_wake(Client *client) {
    curl_multi_wakeup(client->multi);
}

void client_assume_time(Client *client, int64_t time_us) {
    client->assumed_time_us = time_us;
}

void client_divert(Client *client, FILE *sink) {
    client->sink = sink;
}

static CURLcode perform(Client *client) {
    CURLcode result = CURLE_ABORTED_BY_CALLBACK;
    curl_multi_add_handle(client->multi, client->curl);
    for (int running = 1; !(client->abandon && *client->abandon);) {
        curl_multi_perform(client->multi, &running);
        const CURLMsg *message = curl_multi_info_read(client->multi, &running);
        if (message) {
            result = message->data.result;
            break;
        }
        curl_multi_poll(client->multi, nullptr, 0, POLL_MS, nullptr);
    }
    curl_multi_remove_handle(client->multi, client->curl);
    return result;
}

/* The server stamps when the request began to arrive and when the reply left, as in NTP. */
static ClockSample sample_clock(CURL *curl, int64_t began_us, int64_t ended_us) {
    struct curl_header *header = nullptr;
    if (curl_easy_header(curl, "Weldloop-Clock", 0, CURLH_HEADER, -1, &header) != CURLHE_OK)
        return (ClockSample){};
    char *rest = nullptr;
    int64_t arrived_us = g_ascii_strtoll(header->value, &rest, 10);
    int64_t left_us = g_ascii_strtoll(rest, nullptr, 10);
    curl_off_t connecting_us = 0;
    curl_easy_getinfo(curl, CURLINFO_APPCONNECT_TIME_T, &connecting_us);
    int64_t most_us = arrived_us - (began_us + connecting_us);
    int64_t least_us = left_us - ended_us;
    return (ClockSample){arrived_us > 0 && most_us >= least_us, (most_us + least_us) / 2,
                         (most_us - least_us) / 2};
}

static bool check_status(long status, const GByteArray *reply, GError **error) {
    if (status == 200)
        return true;
    ErrorCode code = status == 401 || status == 403 ? ERROR_DENIED
                     : status == 404                ? ERROR_NOT_FOUND
                     : status == 409                ? ERROR_CONFLICT
                     : status == 413                ? ERROR_TOO_LARGE
                     : status == 400                ? ERROR_INVALID
                                                    : ERROR_UNAVAILABLE;
    g_autoptr(json_t) json = json_parse((const char *)reply->data, reply->len, nullptr);
    const char *reason = json_get_text(json, "error");
    return FAIL(error, code, "%s (HTTP %ld)", reason ? reason : "the server refused", status);
}

GBytes *client_request(Client *client, const char *path, GBytes *body, int64_t timeout_us, GError **error) {
    CURL *curl = client->curl;
    g_autofree char *url = g_strconcat(client->credentials->url, path, nullptr);
    g_autoptr(GByteArray) reply = g_byte_array_new();
    curl_easy_setopt(curl, CURLOPT_URL, url);
    client->reply = reply;
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(timeout_us / US_PER_MS));
    curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
    if (body) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)g_bytes_get_size(body));
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS,
                         g_bytes_get_size(body) ? g_bytes_get_data(body, nullptr) : "");
    }
    client->problem[0] = '\0';
    int64_t began_us = clock_steady_us();
    CURLcode result = perform(client);
    client->clock = result == CURLE_OK ? sample_clock(curl, began_us, clock_steady_us()) : (ClockSample){};
    client->distrusted = result == CURLE_PEER_FAILED_VERIFICATION;
    /* Other details hold timings, and would make one lasting fault look like many. */
    if (result != CURLE_OK)
        return FAIL_NULL(error, ERROR_UNAVAILABLE, "cannot reach weldloop-server at %s: %s",
                         client->credentials->url,
                         client->distrusted ? client->problem : curl_easy_strerror(result));
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return check_status(status, reply, error) ? g_byte_array_free_to_bytes(g_steal_pointer(&reply)) : nullptr;
}

json_t *client_call(Client *client, const char *path, const json_t *body, int64_t timeout_us,
                    GError **error) {
    g_autoptr(GBytes) sent = body ? json_bytes(body) : nullptr;
    g_autoptr(GBytes) reply = client_request(client, path, sent, timeout_us, error);
    return reply ? json_parse_bytes(reply, error) : nullptr;
}

bool client_greet(Client *client, int64_t *expiry_us, GError **error) {
    static const char label[] = "Expire date:";
    curl_easy_setopt(client->curl, CURLOPT_CERTINFO, 1L);
    g_autoptr(GBytes) reply =
        client_request(client, "/healthz", nullptr, 2 * CONNECT_TIMEOUT_MS * US_PER_MS, error);
    if (!reply && error && *error)
        (*error)->code = client->distrusted ? ERROR_DENIED : ERROR_UNAVAILABLE;
    if (!reply)
        return false;
    struct curl_certinfo *chain = nullptr;
    curl_easy_getinfo(client->curl, CURLINFO_CERTINFO, &chain);
    for (const struct curl_slist *fact = chain->num_of_certs ? chain->certinfo[0] : nullptr; fact;
         fact = fact->next)
        if (g_str_has_prefix(fact->data, label))
            *expiry_us = curl_getdate(fact->data + strlen(label), nullptr) * US_PER_S;
    return true;
}

ClockSample client_clock_sample(const Client *client) {
    return client->clock;
}
