#include "common/sim/seam_camera.h"

#include <math.h>

#include "common/base/random.h"
#include "common/sim/weld_sim.h"

static int neighbouring_state(Random *random, int state) {
    if (state != SIM_NONSTATIONARY)
        return SIM_NONSTATIONARY;
    return random_chance(random, 0.5) ? SIM_QUASISTABLE : SIM_INSTABILITY;
}

GArray *seam_camera_observe(const SeamCamera *camera, const Weld *weld, uint64_t seed) {
    Random random = random_seeded(seed);
    GArray *sightings = g_array_new(false, false, sizeof(SeamSighting));
    double error_s = camera->jitter_s * random_normal(&random);
    for (size_t i = 0; i < weld->frame_count; i++) {
        if (weld->labels[i] == STATE_NONE || random_chance(&random, camera->miss_chance))
            continue;
        Frame frame = weld_frame(weld, i);
        double delay_s = camera->offset_mm / frame.signals[SIGNAL_SPEED_MM_S] + error_s;
        bool misread = random_chance(&random, camera->misread_chance);
        SeamSighting sighting = {
            .time_us = frame.time_us + llround(delay_s * G_USEC_PER_SEC),
            .state = misread ? neighbouring_state(&random, weld->labels[i]) : weld->labels[i],
        };
        g_array_append_val(sightings, sighting);
    }
    return sightings;
}
