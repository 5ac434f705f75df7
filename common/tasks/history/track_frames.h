/* A track from infrared frames: a folder with the frames and track.ini. See docs/history.md. */
#pragma once

#include "common/formats/image.h"
#include "common/tasks/history/track.h"

#define TRACK_SETTINGS_FILE "track.ini"

/* The mean of a pixel and its eight neighbours, without those that are NaN or outside. */
float track_pixel_mean(const Image *image, size_t row, size_t column);

bool track_frames_exist(const char *folder);

/* Finds the laser's start and the track's two ends in the frames. The track is named after the folder. */
Track *track_frames_read(const char *folder, GError **error);

/* `frames` are float Images in kelvin, one for each of the track's samples. */
[[nodiscard]] bool track_frames_write(const char *folder, const Track *track, const GPtrArray *frames,
                                      GError **error);
