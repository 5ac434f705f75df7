/* An infrared camera's frames in a folder, in order and with their times. The folder may still be growing. */
#pragma once

#include "common/base/settings.h"
#include "common/formats/image.h"

typedef enum { UNIT_UNSET, UNIT_CELSIUS, UNIT_KELVIN } TemperatureUnit;

/* What the last number in a file's name is. */
typedef enum { NUMBERING_FRAMES, NUMBERING_MILLISECONDS, NUMBERING_NONE } FrameNumbering;

extern const char *const temperature_units[], *const frame_numberings[];

/* A stored value times `scale`, plus `offset`, is a temperature in `unit`. */
typedef struct {
    TemperatureUnit unit;
    double scale;
    double offset;
    double rate_hz;
    FrameNumbering numbering;
} FrameSettings;

/* The unit and the rate are unset, since no guess at them is safe. */
extern const FrameSettings frame_settings_default;

/* Its rows of a Setting table, for a struct `Owner` with a member `FrameSettings frames`. */
#define FRAME_SETTING(Owner, key, type, ...) {"frames", #key, type, offsetof(Owner, frames.key), __VA_ARGS__}
#define FRAME_SETTINGS(Owner)                                                                                \
    FRAME_SETTING(Owner, unit, SETTING_CHOICE, 0, 0, temperature_units),                                     \
        FRAME_SETTING(Owner, scale, SETTING_NUMBER, 1e-6, 1e6),                                              \
        FRAME_SETTING(Owner, offset, SETTING_NUMBER, -1e6, 1e6),                                             \
        FRAME_SETTING(Owner, rate_hz, SETTING_NUMBER, 0.01, 1e7),                                            \
        FRAME_SETTING(Owner, numbering, SETTING_CHOICE, 0, 0, frame_numberings)

typedef enum {
    FRAME_READY,
    FRAME_PENDING, /* a growing folder has nothing new yet */
    FRAME_END,
    FRAME_FAILED, /* sets the error; the next call goes on after the fault */
} FrameEvent;

typedef struct {
    double time_s; /* since the first frame */
    size_t rows;
    size_t columns;
    const float *temperature_k; /* from the top row down; NaN at dead pixels */
    size_t dead_pixels;
    const char *file;
} CameraFrame;

typedef struct FrameFolder FrameFolder;

/* Takes the matrix files of the folder, or of its subfolder "frames", but not path.* and times.csv. */
FrameFolder *frame_folder_open(const char *path, const FrameSettings *settings, bool growing, GError **error);
void frame_folder_close(FrameFolder *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FrameFolder, frame_folder_close)

/* Never waits. May skip frames before the last one at or before `wanted_s`. The frame lasts until the next
 * call. */
FrameEvent frame_folder_next(FrameFolder *folder, double wanted_s, CameraFrame *frame, GError **error);
