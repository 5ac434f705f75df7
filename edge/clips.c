#include "edge/clips.h"

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "edge/scheduling.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>

enum { MOST_CLIP_BYTES = 128 << 20, PAGE_OVERHEAD_BYTES = 256, MOST_WAITING = 1 };

typedef struct {
    Image *frame;
    int64_t time_us;
} Kept;

typedef struct {
    GPtrArray *frames;
    size_t bytes;
    int64_t wall_us; /* of the alarm */
    char weld[NAME_SIZE];
} Clip;

struct Clips {
    char *folder;
    size_t quota_bytes;
    size_t most_bytes; /* of one clip */
    int64_t reach_us;
    GThreadPool *writer;
    atomic_int left_out;

    GQueue kept; /* of Kept, the latest frames */
    size_t kept_bytes;
    bool alarm;
    Clip *open; /* its frames are still among those */
    int64_t until_us;
};

static size_t file_bytes(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? (size_t)status.st_size : 0;
}

/* Names start with the time, so the oldest come first. */
static bool make_room(const Clips *clips, size_t bytes, GError **error) {
    g_autoptr(GPtrArray) paths =
        folder_make(clips->folder, error) ? folder_list(clips->folder, error) : nullptr;
    for (size_t i = paths ? paths->len : 0; i-- > 0;) {
        bytes += file_bytes(paths->pdata[i]);
        if (bytes > clips->quota_bytes)
            (void)remove(paths->pdata[i]);
    }
    return paths != nullptr;
}

static void clip_free(Clip *clip) {
    g_ptr_array_unref(clip->frames);
    g_free(clip);
}

static void write_clip(void *data, void *context) {
    run_in_background();
    Clips *clips = context;
    Clip *clip = data;
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(clip->wall_us / US_PER_S);
    g_autofree char *second = g_date_time_format(time, "%Y%m%dT%H%M%S");
    g_strcanon(clip->weld, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-", '_');
    g_autofree char *path = g_strdup_printf("%s/%s.%06" PRId64 "Z%s%s.tif", clips->folder, second,
                                            clip->wall_us % US_PER_S, *clip->weld ? "-" : "", clip->weld);
    g_autoptr(GError) error = nullptr;
    if (make_room(clips, clip->bytes, &error) && image_write_tiff(path, clip->frames, &error))
        g_message("kept %u frames around an alarm in %s", clip->frames->len, path);
    else
        g_warning("an alarm's clip is lost: %s", error->message);
    int left_out = atomic_exchange(&clips->left_out, 0);
    if (left_out)
        g_warning("%d clips were left out, since the disk was behind", left_out);
    clip_free(clip);
}

Clips *clips_new(const char *folder, const ClipOptions *options) {
    Clips *clips = g_new0(Clips, 1);
    clips->folder = g_strdup(folder);
    clips->quota_bytes = (size_t)(options->quota_mb * 1e6);
    clips->most_bytes = MIN(clips->quota_bytes, MOST_CLIP_BYTES);
    clips->reach_us = us_from_seconds(options->seconds / 2);
    clips->writer = g_thread_pool_new(write_clip, clips, 1, TRUE, nullptr);
    return clips;
}

void clips_free(Clips *clips) {
    clips_end_weld(clips);
    g_thread_pool_free(clips->writer, FALSE, TRUE);
    g_free(clips->folder);
    g_free(clips);
}

static size_t page_bytes(const Image *frame) {
    return image_bytes(frame) + PAGE_OVERHEAD_BYTES;
}

static void forget_oldest(Clips *clips) {
    g_autofree Kept *oldest = g_queue_pop_head(&clips->kept);
    clips->kept_bytes -= page_bytes(oldest->frame);
    image_free(oldest->frame);
}

static void close_clip(Clips *clips) {
    Clip *clip = g_steal_pointer(&clips->open);
    clip->bytes = clips->kept_bytes;
    for (const GList *link = clips->kept.head; link; link = link->next)
        g_ptr_array_add(clip->frames, image_ref(((Kept *)link->data)->frame));
    if (g_thread_pool_unprocessed(clips->writer) <= MOST_WAITING) {
        g_thread_pool_push(clips->writer, clip, nullptr);
        return;
    }
    clips->left_out++;
    clip_free(clip);
}

void clips_add(Clips *clips, Image *frame, int64_t time_us, bool alarm, const char *weld) {
    if (clips->open &&
        (time_us > clips->until_us || clips->kept_bytes + page_bytes(frame) > clips->most_bytes))
        close_clip(clips);
    g_queue_push_tail(&clips->kept, g_memdup2(&(Kept){image_ref(frame), time_us}, sizeof(Kept)));
    clips->kept_bytes += page_bytes(frame);
    for (const Kept *oldest;
         !clips->open && (oldest = g_queue_peek_head(&clips->kept)) &&
         (oldest->time_us < time_us - clips->reach_us || clips->kept_bytes > clips->most_bytes / 2);)
        forget_oldest(clips);
    if (alarm && !clips->alarm && !clips->open && clips->kept.length) {
        clips->open = g_memdup2(&(Clip){images_new(), .wall_us = clock_wall_us()}, sizeof(Clip));
        g_strlcpy(clips->open->weld, weld, NAME_SIZE);
        clips->until_us = time_us + clips->reach_us;
    }
    clips->alarm = alarm;
}

void clips_end_weld(Clips *clips) {
    if (clips->open)
        close_clip(clips);
    while (clips->kept.length)
        forget_oldest(clips);
    clips->alarm = false;
}
