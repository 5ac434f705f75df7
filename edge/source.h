/* An agent's input, as table rows: recordings, standard input, or the clients of a local socket. */
#pragma once

#include "common/formats/table.h"

#include <stdint.h>

typedef struct Source Source;

Source *source_from_files(GPtrArray *paths);

/* Standard input, or a pipe that the source then owns. `name` is for messages, and `output` may be -1. */
Source *source_from_stream(const char *name, int input, int output);

/* On a line of its own in live input, this says that other columns follow. */
#define SOURCE_NEW_TABLE "\f\n"

/* One client at a time: a new one takes the place of the last. */
Source *source_from_socket(const char *path, GError **error);

void source_free(Source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_free)

typedef enum {
    SOURCE_OPENED, /* a new file or client, whose columns are not known yet */
    SOURCE_ROW,
    SOURCE_BYTES,    /* those that source_expect() asked for have come */
    SOURCE_END_MARK, /* the line "end", which ends a weld */
    SOURCE_BAD_LINE, /* sets the error; live input goes on */
    SOURCE_QUIET,    /* nothing came in time */
    SOURCE_CLOSED,
    SOURCE_FINISHED, /* no more will come, or a stop was requested */
    SOURCE_FAILED,   /* sets the error */
} SourceEvent;

SourceEvent source_next(Source *source, int64_t timeout_us, GError **error);

/* The next `count` bytes of live input are no text, and go there. */
void source_expect(Source *source, void *bytes, size_t count);

/* Whether much more input is there, or comes within a millisecond. */
bool source_is_backed_up(const Source *source);

/* Ends the client's connection, for input that can no longer be followed. */
void source_hang_up(Source *source);

/* Stands at the latest row. */
Table *source_table(const Source *source);

/* The file being read, or NULL for live input. */
const char *source_path(const Source *source);

/* Whether the latest row, or run of bytes without one, was waited for, so that it has only just been sent. */
bool source_row_is_fresh(const Source *source);

/* Where results belong: the client, standard output, or -1. */
int source_output(const Source *source);
