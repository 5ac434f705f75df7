#include "cloud/rollout/tally.h"

#include <math.h>

static const double least_part_frames = 20;

Tally tally_from_json(const json_t *json) {
    Tally tally = {1, .events = json_get_number(json, "events"), .missed = json_get_number(json, "missed")};
    const json_t *parts = json_object_get(json, "parts");
    bool sound = tally.missed >= 0 && tally.missed <= tally.events;
    for (size_t i = 0; sound && i < MIN(json_array_size(parts), TALLY_PARTS); i++)
        sound = json_read(json_array_get(parts, i), nullptr, "[FF]", &tally.right[i], &tally.total[i]) &&
                tally.right[i] >= 0 && tally.right[i] <= tally.total[i];
    return sound && tally_frames(&tally) > 0 ? tally : (Tally){};
}

json_t *tally_to_json(const Tally *tally) {
    if (tally_frames(tally) == 0)
        return json_null();
    size_t used = TALLY_PARTS;
    while (tally->total[used - 1] == 0)
        used--;
    json_t *parts = json_array();
    for (size_t i = 0; i < used; i++)
        json_array_append_new(parts, json_pack("[ff]", tally->right[i], tally->total[i]));
    return json_pack("{so sf sf}", "parts", parts, "events", tally->events, "missed", tally->missed);
}

void tally_add(Tally *tally, const Tally *more) {
    tally->welds += more->welds;
    tally->events += more->events;
    tally->missed += more->missed;
    for (size_t i = 0; i < TALLY_PARTS; i++) {
        tally->right[i] += more->right[i];
        tally->total[i] += more->total[i];
    }
}

double tally_frames(const Tally *tally) {
    double frames = 0;
    for (size_t i = 0; i < TALLY_PARTS; i++)
        frames += tally->total[i];
    return frames;
}

size_t tally_parts(const Tally *tally) {
    size_t parts = 0;
    for (size_t i = 0; i < TALLY_PARTS; i++)
        parts += tally->total[i] >= least_part_frames;
    return parts;
}

double tally_accuracy(const Tally *tally) {
    double sum = 0;
    for (size_t i = 0; i < TALLY_PARTS; i++)
        sum += tally->total[i] >= least_part_frames ? tally->right[i] / tally->total[i] : 0;
    return tally_parts(tally) > 0 ? sum / (double)tally_parts(tally) : NAN;
}
