/* For benchmarks that race a Python peer: the two take turns on one core. */
#pragma once

#include "common/graph/tensors.h"

#include <stdio.h>

typedef struct {
    FILE *requests;
    FILE *replies;
} Peer;

/* Runs tests/bench/SCRIPT with two safetensors files as its arguments. */
Peer peer_start(const char *script, const Tensors *weights, const Tensors *inputs);
void peer_stop(Peer *peer);

/* Sends it one line. */
void peer_ask(const Peer *peer, const char *pattern, ...) G_GNUC_PRINTF(2, 3);

/* Appends the peer's next line, a JSON list, to an array of float. */
void peer_read(const Peer *peer, GArray *numbers);
