/* One SQLite file of chunks, for edge/spool.c. After a call fails, spool_file_trouble() says why. */
#pragma once

#include "edge/spool.h"

enum { SPOOL_VERSION = 1 };

typedef struct sqlite3 SpoolFile;

/* Makes the file if there is none. Sets `file` even if it fails. Leaves one of a later `version` untouched.
 */
bool spool_file_open(const char *path, SpoolFile **file, int *version);
void spool_file_close(SpoolFile *file);

typedef enum { TROUBLE_DAMAGE, TROUBLE_NO_ROOM, TROUBLE_OTHER } Trouble;

/* Also ends the transaction that has failed. */
Trouble spool_file_trouble(SpoolFile *file, GError **error);

bool spool_file_counts(SpoolFile *file, SpoolCounts *counts);

/* As the calls of spool.h, each in one transaction. */
bool spool_file_append(SpoolFile *file, const GArray *entries, int64_t quota_bytes);
bool spool_file_peek(SpoolFile *file, size_t most_entries, size_t most_bytes, GArray *entries);
bool spool_file_acknowledge(SpoolFile *file, const GArray *entries, const bool *refused);

/* Gives the room that its log takes back to the disk. */
void spool_file_shrink(SpoolFile *file);

/* Puts a new file with the intact chunks in the place of a damaged one, which is closed. `waiting_chunks` is
 * about how many it held. Fails, and changes nothing, if no new file can be made. */
bool spool_file_salvage(const char *path, int64_t waiting_chunks);
