/* What an engineer chooses power and speed by, at the track's middle point. */
#pragma once

#include "common/tasks/history/model.h"

typedef struct {
    double peak_k;
    double molten_ms; /* above the solidus; if it still is at the last time trained on, up to then */
} HistoryOutlook;

/* Both are NaN if the forecast is not finite. */
HistoryOutlook history_outlook(const HistoryModel *model, const Scan *scan);

enum { PROCESS_MAP_SIDE = 25 };

/* Over the trained powers and speeds, or a fifth around them where they hardly differ. */
typedef struct {
    Scan scans[PROCESS_MAP_SIDE][PROCESS_MAP_SIDE]; /* [power][speed] */
    HistoryOutlook outlooks[PROCESS_MAP_SIDE][PROCESS_MAP_SIDE];
} ProcessMap;

/* `like` gives the spot size and the length. */
ProcessMap *process_map_new(const HistoryModel *model, const Scan *like);
