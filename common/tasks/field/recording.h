/* A user's recording of a wall: a folder with infrared frames, the torch path and recording.ini. */
#pragma once

#include "common/tasks/field/frame_folder.h"
#include "common/tasks/field/material.h"
#include "common/tasks/field/torch_path.h"

/* Gives a recording's frames one by one, on its grid and at its interval. One thread owns it. */
typedef struct FieldReader FieldReader;

/* With `growing`, the camera may still be adding files, and there need be none yet. */
FieldReader *field_reader_open(const char *folder, bool growing, GError **error);
void field_reader_close(FieldReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FieldReader, field_reader_close)

/* These last as long as the reader. The shape has no frames and no arrays. */
const FieldSequence *field_reader_shape(const FieldReader *reader);
const TorchPath *field_reader_path(const FieldReader *reader);

typedef struct {
    size_t index; /* its time is field_sequence_time_s() of this; after a failure, some may be missing */
    bool bridged; /* the camera dropped it, so it is interpolated from the frames around the gap */
    const float *temperature_k;
    const float *deposit;
    const float *source_w_m3;
} FieldFrame;

/* Never waits. The frame lasts until the next call. */
FrameEvent field_reader_next(FieldReader *reader, FieldFrame *frame, GError **error);

/* The whole of a finished recording, from a reader that has given no frame. Logs what it had to repair. */
FieldSequence *field_reader_load(FieldReader *reader, GError **error);

/* Whether the folder has a recording's settings file. */
bool field_recording_exists(const char *folder);

/* Writes T as frames with a pixel for each node, the path, and the settings that read them back. */
[[nodiscard]] bool field_recording_write(const char *folder, const FieldSequence *sequence,
                                         const TorchPath *path, const MaterialSettings *material,
                                         GError **error);
