/* Random faults on a plant. They hit only its own processes, relays and small disks. */
#pragma once

#include "tests/support/station.h"

typedef struct {
    Station *stations; /* of each cell, its predictor and then its labeler */
    size_t station_count;
    const Model *model;     /* to forge */
    int64_t sound_releases; /* the default group has those from 1 to this */
} Victims;

typedef struct Mishaps Mishaps;

Mishaps *mishaps_new(const Victims *victims, uint64_t seed);

/* Starts a fault, beside those under way. */
void mishaps_add(Mishaps *mishaps, int64_t now_us);

/* Ends the faults that have had their time, and starts what is not running, as a supervisor would. */
void mishaps_tend(Mishaps *mishaps, int64_t now_us);

/* Those that found their victim: one that is down cannot be killed. */
int64_t mishaps_count(const Mishaps *mishaps);
json_t *mishaps_by_kind(const Mishaps *mishaps);

/* How often a process has ended by itself. */
int64_t mishaps_unasked_exits(const Mishaps *mishaps);
