/* Follows a wall frame by frame, from the past alone: forecasts it, says what an engineer acts on, and scores
 * each forecast once its frame has come. */
#pragma once

#include "common/tasks/field/model.h"
#include "common/tasks/field/torch_path.h"

constexpr double FIELD_DEFAULT_INTERLAYER_C = 250.0;

/* What is not known is NaN: all of it until the model's known frames have come in a row. */
typedef struct {
    double peak_c; /* the hottest node at the horizon, and where it is */
    double peak_x_mm;
    double peak_z_mm;
    double cooling_k_s;  /* up to the horizon, of the node that is hottest in the next frame */
    double interlayer_s; /* until no node is above the interlayer temperature; unknown while the arc is on */
    double error;        /* of the worst node, in the forecast that was made for this frame */
    bool failed;         /* the model gave no numbers */
} FieldOutlook;

typedef struct FieldWatcher FieldWatcher;

/* For frames like those of `shape`, whose arrays are not looked at. The model and the path must outlive it.
 */
FieldWatcher *field_watcher_new(const FieldModel *model, const FieldSequence *shape, const TorchPath *path,
                                double interlayer_c, GError **error);
void field_watcher_free(FieldWatcher *watcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FieldWatcher, field_watcher_free)

/* A frame that does not follow the last one at the usual interval starts afresh. No forecast is scored
 * against a `guessed` one. Leaves interlayer_s unknown.
 * Never allocates. */
FieldOutlook field_watcher_push(FieldWatcher *watcher, double time_s, const float *temperature_k,
                                bool guessed);

/* For the last frame. It takes many times as long as a forecast, so it counts down between estimates. */
double field_watcher_interlayer_s(FieldWatcher *watcher);

/* The last frame, with its deposit and source, and the last forecast for the horizon. */
FieldSequence field_watcher_frame(const FieldWatcher *watcher);
const float *field_watcher_forecast_k(const FieldWatcher *watcher);

/* CSV cells, each with a comma in front. */
#define FIELD_OUTLOOK_HEADER ",peak_c,peak_x_mm,peak_z_mm,cooling_k_s,interlayer_s,error"
void field_outlook_append(GString *line, const FieldOutlook *outlook);
