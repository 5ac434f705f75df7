/* Turns the shelf's assignment into loaded models, and hands them to the inference thread without ever
 * making it wait. Falls back on earlier models by itself, with no server. */
#pragma once

#include "common/base/threads.h"
#include "edge/health.h"
#include "edge/shelf.h"

/* How a task loads its models. */
typedef struct {
    void *(*load)(void *context, const Bundle *bundle, GError **error); /* checks the test vectors too */
    void (*unload)(void *loaded);
    void *context;
} Loader;

typedef struct {
    void *loaded; /* NULL if the seat is empty */
    Hex hash;
    /* Written by the inference thread. */
    atomic_int_fast64_t frames;
    atomic_int_fast64_t late_frames; /* that took longer than the time between frames */
    atomic_bool failed;              /* it gave no usable output for usable input */
} Seat;

typedef struct {
    Seat active;
    Seat shadow;
} Lineup;

typedef struct Keeper Keeper;

/* `shelf` is NULL without a server. `own_model`, a file or NULL, runs until an assigned one does.
 * `changed` is rung whenever there is news for the status. */
Keeper *keeper_new(Shelf *shelf, const char *own_model, const Loader *loader, Health *health,
                   const Bell *changed, GError **error);
void keeper_free(Keeper *keeper);

/* After the shelf has changed, or a seat has failed. */
void keeper_wake(Keeper *keeper);

/* For the inference thread: the lineup to run from now on, or NULL while there is none. Within a weld it
 * changes only for a forced assignment or a failed model. The one returned before may then be gone. */
Lineup *keeper_lineup(Keeper *keeper, bool within_weld);

/* Waits until there is one, calling `meanwhile`, if not NULL, every few milliseconds. False if the time is
 * up, or a stop is requested. */
bool keeper_await_lineup(Keeper *keeper, int64_t timeout_us, void (*meanwhile)(void *), void *context);

/* Adds what runs, and how well, to the status. */
void keeper_describe(Keeper *keeper, json_t *status);
