#include "common/tasks/history/steps.h"

#include <math.h>

/* u is enthalpy, in units of this rise in the solid. */
constexpr double SCALE_K = 2000.0;
constexpr double LONGEST_TO_SHORTEST_LAG = 128.0;
constexpr double LEAST_KEPT = 0.02;
enum { PARTS_OF_A_STEP = 4 };

/* How deep heat has gone, so long after it arrived. */
static double depth_mm(const HeatSteps *steps, double lag_ms) {
    return sqrt(pow(steps->physics.depth_um * 1e-3, 2) + G_PI * steps->diffusivity_mm2_ms * lag_ms);
}

/* The a with which a relaxed step keeps as much at the surface as diffusion into the depth does. */
static double conduction(const HeatSteps *steps, size_t n, double relaxation) {
    double kept = depth_mm(steps, steps->lag_ms[n + 1]) / depth_mm(steps, steps->lag_ms[n]);
    return relaxation / MAX(kept - (1 - relaxation), LEAST_KEPT) - 1;
}

static void tabulate(HeatSteps *steps, const Material *material, double typical_w_mk, double relaxation) {
    const double ambient_k = steps->physics.ambient_k;
    const double unit_j_m3 = steps->capacity_j_mm3k * 1e9 * SCALE_K;
    for (size_t i = 0; i < APIDL_TABLE_SIZE; i++) {
        double u = MAX(1e-4, APIDL_TABLE_END * (double)i / (APIDL_TABLE_SIZE - 1));
        double at_k =
            material_temperature_k(material, material_enthalpy_j_m3(material, ambient_k) + u * unit_j_m3);
        double conducting =
            pow(material_conductivity_w_mk(material, at_k) / typical_w_mk, steps->physics.nonlinearity);
        double loss_per_ms = 1e-3 * material_surface_loss_w_m2(material, at_k, ambient_k) /
                             (u * unit_j_m3 * steps->physics.depth_um * 1e-6);
        steps->temperature_k[i] = (float)at_k;
        for (size_t n = 0; n < steps->layers; n++) {
            steps->steps[n].conduction[i] = (float)(conducting * conduction(steps, n, relaxation));
            steps->steps[n].surface_loss[i] =
                (float)(loss_per_ms * (steps->lag_ms[n] - steps->lag_ms[n + 1]));
        }
    }
}

bool heat_steps_init(HeatSteps *steps, const HistoryConfig *config, GError **error) {
    Material material;
    if (!material_from_settings(&config->material, &material, error))
        return false;
    const double ambient_k = config->physics.ambient_k;
    if (!(ambient_k < material.solidus_k))
        return FAIL(error, ERROR_INVALID, "the metal melts below the ambient temperature of %g K", ambient_k);
    const double solid_j_m3 =
        material_enthalpy_j_m3(&material, material.solidus_k) - material_enthalpy_j_m3(&material, ambient_k);
    const double typical_w_mk = material_conductivity_w_mk(&material, (ambient_k + material.solidus_k) / 2);
    steps->melting_k = material.solidus_k;
    steps->layers = config->layers;
    steps->physics = config->physics;
    steps->capacity_j_mm3k = 1e-9 * solid_j_m3 / (material.solidus_k - ambient_k);
    steps->diffusivity_mm2_ms =
        config->physics.diffusion_factor * 1e-6 * typical_w_mk / steps->capacity_j_mm3k;
    /* The lags fall by one factor, from twice the longest time trained on. */
    for (size_t n = 0; n < steps->layers; n++)
        steps->lag_ms[n] =
            2 * config->last_ms / pow(LONGEST_TO_SHORTEST_LAG, (double)n / (double)MAX(1, steps->layers - 1));
    steps->lag_ms[steps->layers] = 0;
    for (size_t n = 0; n < steps->layers; n++)
        steps->source_gain[n] = (1 + conduction(steps, n, config->relaxation)) / config->relaxation;
    tabulate(steps, &material, typical_w_mk, config->relaxation);
    return true;
}

/* What a point gets while the beam goes from `from_mm` to `to_mm` past it, as a share of the energy per
 * length, per millimetre of width. The spot has since widened by diffusion. */
static double share_per_mm(const HeatSteps *steps, const Scan *scan, double from_mm, double to_mm,
                           double lag_ms) {
    double radius_mm = sqrt(pow(scan->spot_um / 2000, 2) + pow(steps->physics.blur_um / 1000, 2) +
                            8 * steps->diffusivity_mm2_ms * lag_ms);
    return (erf(G_SQRT2 * to_mm / radius_mm) - erf(G_SQRT2 * from_mm / radius_mm)) /
           (sqrt(2 * G_PI) * radius_mm);
}

/* Shares heat between the two ends of its step, so that the sources change smoothly with time. */
static void add_heat(const HeatSteps *steps, size_t n, double lag_ms, double heat, float *sources,
                     size_t stride) {
    double early = n == 0 ? 0 : (lag_ms - steps->lag_ms[n + 1]) / (steps->lag_ms[n] - steps->lag_ms[n + 1]);
    heat /= depth_mm(steps, lag_ms);
    sources[n * stride] +=
        (float)((1 - early) * heat * depth_mm(steps, steps->lag_ms[n + 1]) * steps->source_gain[n]);
    if (n > 0)
        sources[(n - 1) * stride] +=
            (float)(early * heat * depth_mm(steps, steps->lag_ms[n]) * steps->source_gain[n - 1]);
}

void heat_steps_sources(const HeatSteps *steps, const Scan *scan, double time_ms, float *sources) {
    const double speed = scan->speed_m_s;
    const double absorbed_j_mm = steps->physics.absorptivity * scan->power_w * 1e-3 / speed;
    /* An intense beam loses a share of its heat as vapour, and more of it where it outruns conduction. */
    const double outrunning = sqrt(speed * depth_mm(steps, 0) / steps->diffusivity_mm2_ms);
    const double unit_j_mm2 =
        steps->capacity_j_mm3k * depth_mm(steps, 0) * SCALE_K +
        steps->physics.evaporation * outrunning * absorbed_j_mm / (scan->spot_um * 1e-3);
    memset(sources, 0, steps->layers * scan->points * sizeof *sources);
    for (size_t n = 0; n < steps->layers; n++) {
        /* The part of the step with the laser on. The first step takes all earlier heat too. */
        double oldest_ms = n == 0 ? time_ms : MIN(steps->lag_ms[n], time_ms);
        double newest_ms = MAX(steps->lag_ms[n + 1], time_ms - scan->length_mm / speed);
        double part_ms = (oldest_ms - newest_ms) / PARTS_OF_A_STEP;
        for (int part = 0; part_ms > 0 && part < PARTS_OF_A_STEP; part++)
            for (size_t point = 0; point < scan->points; point++) {
                double newer_ms = newest_ms + part * part_ms;
                double passed_ms = time_ms - scan_arrival_ms(scan, point);
                double lag_ms = CLAMP(passed_ms, newer_ms + 0.25 * part_ms, newer_ms + 0.75 * part_ms);
                double to_mm = speed * (passed_ms - newer_ms);
                double share = share_per_mm(steps, scan, to_mm - speed * part_ms, to_mm, lag_ms);
                add_heat(steps, n, lag_ms, absorbed_j_mm * share / unit_j_mm2, sources + point, scan->points);
            }
    }
}
