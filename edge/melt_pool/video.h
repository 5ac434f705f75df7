/* Live frames: raw video, and images that follow their rows. Keeps the agent current by dropping those that
 * it has no time for. */
#pragma once

#include "edge/melt_pool/feed.h"
#include "edge/source.h"

typedef struct {
    size_t columns; /* 0 unless the input is raw video */
    size_t rows;
    SampleType type;
    gboolean every_frame; /* the sender waits, and nothing is dropped */
} VideoOptions;

/* From COLUMNSxROWS[:gray|gray16le]. */
[[nodiscard]] bool video_parse_format(const char *text, VideoOptions *options, GError **error);

typedef struct Video Video;

Video *video_new(const VideoOptions *options, Source *source, Feed *feed, Outbox *outbox);

/* Logs how many frames it dropped. */
void video_free(Video *video);

/* For a new client or stream. */
void video_start(Video *video);

/* The row's image comes next. If the row is not `usable`, the image is only skipped. */
void video_expect_image(Video *video, const Row *row, bool usable);

/* After SOURCE_BYTES. A frame that cannot be used is missed, and the input goes on. */
void video_take_frame(Video *video);
