#include "common/sim/xray.h"

#include <glib.h>
#include <math.h>

enum { FIRST_COLUMN = 3 };

/* Each logarithm is linear in one measure of the outline, the heat and the arc. The arc's pressure digs
 * below the surface, so its share cannot be read from the camera. */
static const struct {
    double resting;
    Measure follows;
    double slope;
    double heat;
    ArcSettings arc;
    double noise;
} columns[] = {
    {49, POOL_TAIL, -0.3, -0.12, {0.9, 0.3, 1.2}, 0.13},   /* saddle depth */
    {142, POOL_LENGTH, 1.1, 0.04, {0.4, -0.3, 0.5}, 0.03}, /* saddle offset */
    {2000, POOL_WIDTH, 1.0, 0, {0.6, 0.8, -0.9}, 0.10},    {7000, NEAR_AREA, 0.3, 0, {1.0, 0.4, 0.7}, 0.09},
    {130, FAR_AREA, 0.5, 0.45, {-0.8, 0.6, 1.5}, 0.45},
};

void xray_capture(Random *random, const Outline *outline, double heat, const ArcSettings *arc,
                  float *features) {
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        const ArcSettings *effect = &columns[i].arc;
        double change = columns[i].slope * outline->change[columns[i].follows] + columns[i].heat * heat +
                        effect->en_current * arc->en_current + effect->ep_current * arc->ep_current +
                        effect->ion_gas * arc->ion_gas;
        double error = 1 + columns[i].noise * random_normal(random);
        features[FIRST_COLUMN + i] = (float)round(columns[i].resting * exp(change) * fmax(0, error));
    }
}
