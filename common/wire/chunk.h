/* Consecutive records of one weld: the unit that is spooled, sent and stored. See proto/wire.proto. */
#pragma once

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/crypto/digest.h"

enum { CHUNK_MOST_FIELDS = 256, CHUNK_MOST_WIDTH = 1 << 20 };

/* What a chunk's records have in common. Plain data, so that it can be copied anywhere. */
typedef struct {
    uint64_t boot;
    uint64_t first_sequence;
    uint64_t run;
    int64_t read_us;
    bool shared_clock;
    bool last;
    char task[NAME_SIZE];
    char stream[NAME_SIZE];
    char weld[NAME_SIZE];
    char condition[NAME_SIZE];
    char part[NAME_SIZE];
    char work_order[NAME_SIZE];
    Hex bundle; /* either may be empty */
    Hex shadow;
} ChunkHead;

typedef struct {
    ChunkHead head;
    json_t *fields;   /* [[name, width], ...] */
    size_t width;     /* values in a record */
    GArray *times_us; /* of int64_t */
    GArray *values;   /* of float: [record][width] */
} Chunk;

/* Appends to a list of fields. */
void fields_add(json_t *fields, const char *name, size_t width);
const char *field_name(const json_t *fields, size_t index);
size_t field_width(const json_t *fields, size_t index);

Chunk *chunk_new(const ChunkHead *head, json_t *fields);
void chunk_free(Chunk *chunk);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chunk, chunk_free)

void chunk_append(Chunk *chunk, const int64_t *times_us, const float *values, size_t records);

static inline size_t chunk_count(const Chunk *chunk) {
    return chunk->times_us->len;
}

static inline int64_t chunk_time_us(const Chunk *chunk, size_t record) {
    return g_array_index(chunk->times_us, int64_t, record);
}

static inline const float *chunk_record(const Chunk *chunk, size_t record) {
    return &g_array_index(chunk->values, float, record * chunk->width);
}

/* Where a field starts in each record, or -1. */
int chunk_find_field(const Chunk *chunk, const char *name);

bool chunk_time_is_possible(int64_t time_us);

GBytes *chunk_encode(const Chunk *chunk);

/* Checks all that the store relies on. */
Chunk *chunk_decode(GBytes *encoded, GError **error);

/* The first of `count`, with the records of those behind it for as long as they are sound and go on where it
 * ends. Sets how many it has used, which is 1 on failure. */
Chunk *chunk_decode_joined(GBytes *const *encoded, size_t count, size_t *joined, GError **error);
