/* Chunks that the server has not yet acknowledged, oldest first, in SQLite. Any thread may call. */
#pragma once

#include "common/base/error.h"

#include <stdint.h>

typedef struct Spool Spool;

/* A file of a newer format is refused untouched. Neither damage nor a full disk makes this fail: the calls
 * below copy what is intact out of a damaged file, and count the rest as dropped. */
Spool *spool_open(const char *folder, uint64_t quota_bytes, GError **error);
void spool_close(Spool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_close)

#define OFFSET_UNKNOWN INT64_MIN

typedef struct {
    int64_t id; /* set by the spool */
    GBytes *chunk;
    int64_t records;
    uint64_t machine_boot;        /* within one, steady clocks agree */
    int64_t wall_minus_steady_us; /* the device's two clocks, when the records were captured */
    int64_t clock_offset_us;      /* the server's clock minus the device's then, or OFFSET_UNKNOWN */
    int64_t checksum;             /* set by the spool */
} SpoolEntry;

/* An empty array of SpoolEntry that owns their chunks. */
GArray *spool_entries_new(void);

/* Durable on return. At the quota, the oldest chunks make room and are counted as dropped; so are these
 * if it fails. */
[[nodiscard]] bool spool_append(Spool *spool, const GArray *entries, GError **error);

/* The oldest entries, to about `most_bytes`. One that has been damaged is set aside instead. */
GArray *spool_peek(Spool *spool, size_t most_entries, size_t most_bytes, GError **error);

/* Deletes what the server has stored. What it refused (by entry) is set aside: kept, but not sent again. */
[[nodiscard]] bool spool_acknowledge(Spool *spool, const GArray *entries, const bool *refused,
                                     GError **error);

/* For records that were lost before they reached the spool. */
void spool_count_dropped(Spool *spool, int64_t records);

/* The first two are what waits now. The others count records over the spool's whole life. */
typedef struct {
    int64_t waiting_chunks;
    int64_t waiting;
    int64_t spooled;
    int64_t dropped;
    int64_t set_aside;
} SpoolCounts;

SpoolCounts spool_counts(Spool *spool);
