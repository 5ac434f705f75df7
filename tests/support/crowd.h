/* Agents that are only a token and the bytes that a real one would send, cheap enough to have thousands. */
#pragma once

#include "common/wire/chunk.h"
#include "tests/support/fleet.h"

/* As a real agent at 100 Hz cuts them. */
enum { MIMIC_CHUNK_RECORDS = 20, MIMIC_CHUNKS_A_SECOND = 5, MIMIC_WELD_S = 30 };

typedef struct {
    int64_t id;
    Credentials credentials; /* borrows the plant's texts */
    bool predicts;           /* or else it labels */
    size_t cell;
    size_t chunks; /* how far it has got */
} Mimic;

/* A predictor and a labeler, in turn, for each of so many new cells of the default group, which must exist.
 */
GArray *crowd_enrol(size_t cells);

/* Simulated welds with good_model()'s verdicts, or their labels. */
Chunk *mimic_next_chunk(Mimic *mimic);

/* Filled as an agent fills one. */
GBytes *mimic_next_batch(Mimic *mimic, size_t most_chunks, size_t most_bytes);

GBytes *mimic_status(const Mimic *mimic);
