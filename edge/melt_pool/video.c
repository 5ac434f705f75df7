#include "edge/melt_pool/video.h"

#include "common/base/clock.h"

#include <inttypes.h>

/* A burst is worked off in full, unless that takes longer than this. */
static const int64_t patience_us = 30 * US_PER_MS;
static const int64_t warning_gap_us = 10 * US_PER_S;

struct Video {
    VideoOptions options;
    Source *source;
    Feed *feed;
    Outbox *outbox;

    Row row; /* of the frame on its way. Its names stay in the source's table, which has not moved on. */
    bool usable;
    Image *raw;
    GByteArray *encoded;

    int64_t behind_since_us; /* 0 while it keeps up */
    int64_t use_by_us;       /* however fast frames come, half the time goes into using them */
    int64_t warn_us;
    int64_t frames;
    int64_t dropped;
};

bool video_parse_format(const char *text, VideoOptions *options, GError **error) {
    g_autoptr(GRegex) pattern = g_regex_new("^(\\d{1,9})x(\\d{1,9})(:gr[ae]y8?|:gr[ae]y(16)_?le)?$",
                                            G_REGEX_CASELESS | G_REGEX_RAW, 0, nullptr);
    g_auto(GStrv) parts = g_regex_split(pattern, text, 0);
    if (g_strv_length(parts) < 4)
        return FAIL(error, ERROR_INVALID,
                    "--video %s: expected the size and the pixels, as in 800x600:gray or 800x600:gray16le",
                    text);
    options->columns = g_ascii_strtoull(parts[1], nullptr, 10);
    options->rows = g_ascii_strtoull(parts[2], nullptr, 10);
    options->type = g_strv_length(parts) == 6 ? SAMPLE_U16 : SAMPLE_U8;
    return image_check_size(options->rows, options->columns, error) || FAIL_WITHIN(error, "--video: ");
}

Video *video_new(const VideoOptions *options, Source *source, Feed *feed, Outbox *outbox) {
    return g_memdup2(&(Video){*options, source, feed, outbox, .encoded = g_byte_array_new()}, sizeof(Video));
}

void video_free(Video *video) {
    if (video->frames)
        g_message("%" PRId64 " frames came, and %" PRId64 " were dropped to keep up", video->frames,
                  video->dropped);
    g_byte_array_unref(video->encoded);
    image_free(video->raw);
    g_free(video);
}

static void expect_raw_frame(Video *video) {
    if (!video->options.columns)
        return;
    image_free(video->raw);
    video->raw = image_new(video->options.rows, video->options.columns, video->options.type);
    video->row = row_blank();
    video->usable = true;
    source_expect(video->source, video->raw->samples, image_bytes(video->raw));
}

void video_start(Video *video) {
    video->behind_since_us = 0;
    expect_raw_frame(video);
}

void video_expect_image(Video *video, const Row *row, bool usable) {
    video->row = *row;
    video->usable = usable;
    source_expect(video->source, g_byte_array_set_size(video->encoded, row->image_bytes)->data,
                  row->image_bytes);
}

/* Whether a later frame has overtaken this one. */
static bool is_overtaken(Video *video) {
    const int64_t now_us = clock_steady_us();
    if (source_row_is_fresh(video->source) || video->options.every_frame)
        video->behind_since_us = 0;
    else if (!video->behind_since_us)
        video->behind_since_us = now_us;
    if (!video->behind_since_us || now_us - video->behind_since_us < patience_us || now_us > video->use_by_us)
        return false;
    if (!source_is_backed_up(video->source))
        video->behind_since_us = 0;
    return video->behind_since_us != 0;
}

static void drop(Video *video) {
    video->dropped++;
    if (clock_steady_us() < video->warn_us) {
        outbox_count_dropped(video->outbox);
        return;
    }
    video->warn_us = clock_steady_us() + warning_gap_us;
    g_autofree char *message =
        g_strdup_printf("frames come faster than they can be segmented: %" PRId64 " of %" PRId64
                        " dropped so far; for a file, give --every-frame",
                        video->dropped, video->frames);
    outbox_warn(video->outbox, message);
}

static void use(Video *video) {
    const int64_t start_us = clock_steady_us();
    g_autoptr(GError) error = nullptr;
    g_autoptr(Image) image =
        video->raw ? image_ref(video->raw) : image_decode(video->encoded->data, video->encoded->len, &error);
    video->row.image = image;
    if (!image ||
        !feed_take_row(video->feed, &video->row, (RowOrigin){.fresh = !video->options.every_frame}, &error)) {
        g_prefix_error(&error, "frame %" PRId64 ": ", video->frames);
        feed_miss_row(video->feed, error->message);
    }
    video->use_by_us = 2 * clock_steady_us() - start_us;
}

void video_take_frame(Video *video) {
    video->frames++;
    if (video->usable)
        (is_overtaken(video) ? drop : use)(video);
    expect_raw_frame(video);
}
