/* What an agent keeps about its models across restarts: the bundles, whom it trusts, what it was told to
 * run, what it ran before, and what it will never try again. Any thread may call. Changes are durable. */
#pragma once

#include "common/bundle/bundle.h"
#include "common/client/credentials.h"

typedef struct Shelf Shelf;

/* Blocks a model that was on trial when the agent crashed; without `catch_crashes`, which sets signal
 * handlers, a crash looks like a kill. What was kept for another enrolment is forgotten. */
Shelf *shelf_open(const char *folder, const Credentials *credentials, bool catch_crashes, GError **error);

/* An orderly end, which counts against no model. */
void shelf_close(Shelf *shelf);

Trust shelf_trust(Shelf *shelf);
Assignment shelf_assignment(Shelf *shelf);
[[nodiscard]] bool shelf_take_orders(Shelf *shelf, const Trust *trust, const Assignment *assignment,
                                     GError **error);

int64_t shelf_last_known_time_us(Shelf *shelf);
void shelf_note_time(Shelf *shelf, int64_t server_time_us);

bool shelf_has(Shelf *shelf, const Hex *hash);

/* The file's signature has been checked. */
[[nodiscard]] bool shelf_put(Shelf *shelf, const Hex *hash, GBytes *file, GError **error);

/* A file that no longer has its hash is removed, to be fetched again. */
Bundle *shelf_get(Shelf *shelf, const Hex *hash, GError **error);

/* The models that have run here, the latest first; false past the last. */
bool shelf_history(Shelf *shelf, size_t index, Hex *hash);

/* Also removes the bundles that are neither assigned nor among the last few to run. */
void shelf_note_running(Shelf *shelf, const Hex *hash);

/* A model is on trial from just before it is first loaded until it has proved itself. */
void shelf_start_trial(Shelf *shelf, const Hex *hash);
void shelf_pass_trial(Shelf *shelf, const Hex *hash);

void shelf_block(Shelf *shelf, const Hex *hash, const char *reason);
bool shelf_is_blocked(Shelf *shelf, const Hex *hash);

/* The reasons, by hash. */
json_t *shelf_blocked(Shelf *shelf);
