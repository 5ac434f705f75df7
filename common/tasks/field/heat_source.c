#include "common/tasks/field/heat_source.h"

#include <math.h>

static double share_from_centre(double below, double above, double offset) {
    double reach = offset < 0 ? below : above;
    return reach / (below + above) * erf(sqrt(3) * offset / reach);
}

double heat_source_share(double below, double above, double from, double to) {
    return share_from_centre(below, above, to) - share_from_centre(below, above, from);
}
