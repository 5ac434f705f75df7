/* Bare connections to the plant's server, for clients that must be many, or must misbehave. */
#pragma once

#include "tests/support/fleet.h"

#include <openssl/ssl.h>

typedef struct {
    int socket;
    SSL *tls;       /* NULL if it has only connected */
    GString *reply; /* what has come of it */
} Wire;

/* With `greet`, it also shakes hands. The socket never blocks. */
Wire *wire_open(bool greet);
void wire_close(Wire *wire);

/* Waits for room. False if the server has hung up. */
bool wire_write(Wire *wire, const void *data, size_t size);

/* GET without a body, else POST. */
bool wire_send(Wire *wire, const char *path, const Hex *token, GBytes *body);

/* Reads what has come. Returns the status once a reply is whole, 0 before, and -1 if the server has hung up.
 */
int wire_receive(Wire *wire);

/* The same, but waits. */
int wire_await(Wire *wire);
