/* Keeps the frames around each alarm on the device, as one TIFF file each. Another thread writes them. */
#pragma once

#include "common/formats/image.h"

typedef struct {
    double seconds; /* half before the alarm, and half after */
    double quota_mb;
} ClipOptions;

#define CLIP_DEFAULTS {.seconds = 1, .quota_mb = 1024}

typedef struct Clips Clips;

/* The folder is made with the first clip. At the quota, the oldest clips make room. */
Clips *clips_new(const char *folder, const ClipOptions *options);

/* Waits for the clips that are being written. */
void clips_free(Clips *clips);

/* Takes a reference to the frame. Never waits: if the disk is behind, a clip is left out and logged. */
void clips_add(Clips *clips, Image *frame, int64_t time_us, bool alarm, const char *weld);

void clips_end_weld(Clips *clips);
