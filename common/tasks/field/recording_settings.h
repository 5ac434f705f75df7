/* A recording's recording.ini: see docs/frames.md. */
#pragma once

#include "common/tasks/field/material.h"
#include "common/tasks/field/path_file.h"
#include "common/tasks/field/pixel_map.h"

#define RECORDING_SETTINGS_FILE "recording.ini"

typedef enum { PATH_CHECKED, PATH_TRUSTED } PathCheck;

typedef struct {
    FrameSettings frames;
    double start_s; /* the first frame's time, on the path's clock */
    double longest_gap_s;
    PictureRegion region;
    FieldGrid grid;
    double interval_s;
    PathSettings path;
    PathCheck path_check;
    double ambient_c;
    GStrv condition;
    MaterialSettings material;
} RecordingSettings;

/* Clear them even after a failure. */
[[nodiscard]] bool recording_settings_read(const char *folder, RecordingSettings *settings, GError **error);
void recording_settings_clear(RecordingSettings *settings);

/* Writes the settings for frames in kelvin with a pixel for each node of `shape`. */
[[nodiscard]] bool recording_settings_write(const char *folder, const FieldSequence *shape, Bead bead,
                                            const MaterialSettings *material, GError **error);
