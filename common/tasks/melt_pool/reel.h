/* A recording as frames: a folder of images, or one file of several pages. A folder's frames.csv has a row
 * for each frame, with any of a recording's columns. */
#pragma once

#include "common/tasks/melt_pool/row_reader.h"

#define REEL_TABLE "frames.csv"

typedef struct Reel Reel;

/* For the value of --rate-hz. */
[[nodiscard]] bool reel_check_rate(double rate_hz, GError **error);

/* Frames without times follow at `rate_hz` from zero; 0 is the schema's rate. With NaN they are refused. */
Reel *reel_open(const char *path, const Config *config, double rate_hz, GError **error);
void reel_close(Reel *reel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reel, reel_close)

typedef enum {
    REEL_FRAME,     /* the row and its image are valid until the next call */
    REEL_BAD_FRAME, /* sets the error; the next frame may be good */
    REEL_END,
    REEL_FAILED, /* sets the error */
} ReelEvent;

ReelEvent reel_next(Reel *reel, Row *row, GError **error);

/* The file of the latest frame. */
const char *reel_file(const Reel *reel);
