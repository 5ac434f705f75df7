/* HTTPS requests to the server, over one kept connection. One thread uses a Client at a time. */
#pragma once

#include "common/client/credentials.h"

#include <stdatomic.h>

typedef struct Client Client;

/* The credentials must outlive the client. Setting `*abandon` ends a request early; it may be NULL. */
Client *client_new(const Credentials *credentials, const atomic_bool *abandon);
void client_free(Client *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Client, client_free)

/* Ends a wait at once, from any thread, so that `*abandon` is seen. */
void client_wake(Client *client);

/* Judges certificates as of this time instead of the device's; 0 goes back to that. */
void client_assume_time(Client *client, int64_t time_us);

/* From now on a successful reply goes to the file as it comes, whatever its length, and is returned empty. */
void client_divert(Client *client, FILE *sink);

/* GET without a body, else POST. Returns the reply's body. A refusal becomes an error with the server's
 * reason and the matching code. */
GBytes *client_request(Client *client, const char *path, GBytes *body, int64_t timeout_us, GError **error);

/* The same with JSON both ways. */
json_t *client_call(Client *client, const char *path, const json_t *body, int64_t timeout_us, GError **error);

/* A first exchange, which needs no token, and gives the time when the server's certificate expires. Fails as
 * denied if the certificate is not to be trusted. */
[[nodiscard]] bool client_greet(Client *client, int64_t *expiry_us, GError **error);

/* The server's clock minus our steady clock, as the last exchange showed it. */
typedef struct {
    bool valid;
    int64_t offset_us;
    int64_t uncertainty_us; /* half the time on the network */
} ClockSample;

ClockSample client_clock_sample(const Client *client);
