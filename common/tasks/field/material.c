#include "common/tasks/field/material.h"

#include "common/tasks/field/sequence.h"

#include <math.h>

constexpr double STEFAN_BOLTZMANN_W_M2K4 = 5.670374419e-8;
#define CELSIUS(degrees) ((degrees) + ZERO_CELSIUS_K)

const char *const material_names[] = {"steel", "ti64", nullptr};

/* The carbon steel of EN 1993-1-2, sampled closely around its specific heat's peak. */
static const Material steel = {
    .density_kg_m3 = 7850,
    .solidus_k = CELSIUS(1475),
    .liquidus_k = CELSIUS(1520),
    .boiling_k = CELSIUS(2860),
    .latent_heat_j_kg = 272e3,
    .emissivity = 0.7,
    .convection_w_m2k = 10,
    .pool_stirring = 1,
    .point_count = 16,
    .points = {{CELSIUS(20), 53.3, 440},
               {CELSIUS(200), 47.3, 530},
               {CELSIUS(400), 40.7, 606},
               {CELSIUS(500), 37.4, 667},
               {CELSIUS(600), 34.0, 760},
               {CELSIUS(670), 31.7, 857},
               {CELSIUS(710), 30.4, 1130},
               {CELSIUS(725), 29.9, 1666},
               {CELSIUS(732), 29.6, 2833},
               {CELSIUS(735), 29.5, 5000},
               {CELSIUS(739), 29.4, 2773},
               {CELSIUS(747), 29.1, 1659},
               {CELSIUS(765), 28.5, 1069},
               {CELSIUS(800), 27.3, 803},
               {CELSIUS(850), 27.3, 695},
               {CELSIUS(900), 27.3, 650}},
};

static const Material ti64 = {
    .density_kg_m3 = 4420,
    .solidus_k = 1877,
    .liquidus_k = 1923,
    .boiling_k = 3533,
    .latent_heat_j_kg = 286e3,
    .emissivity = 0.4,
    .convection_w_m2k = 10,
    .pool_stirring = 1,
    .point_count = 6,
    .points = {{298, 7.0, 546},
               {773, 12.6, 651},
               {1173, 20.2, 734},
               {1373, 21.0, 660},
               {1873, 27.0, 750},
               {1973, 34.6, 831}},
};

Material material_named(MaterialName name) {
    return name == MATERIAL_TI64 ? ti64 : steel;
}

static MaterialPoint point_at(const Material *material, double temperature_k) {
    const MaterialPoint *above = material->points;
    while (above < material->points + material->point_count - 1 && above->temperature_k < temperature_k)
        above++;
    if (above == material->points || temperature_k >= above->temperature_k)
        return (MaterialPoint){temperature_k, above->conductivity_w_mk, above->specific_heat_j_kgk};
    const MaterialPoint *below = above - 1;
    double share = (temperature_k - below->temperature_k) / (above->temperature_k - below->temperature_k);
    return (MaterialPoint){
        temperature_k,
        below->conductivity_w_mk + share * (above->conductivity_w_mk - below->conductivity_w_mk),
        below->specific_heat_j_kgk + share * (above->specific_heat_j_kgk - below->specific_heat_j_kgk)};
}

double material_melted(const Material *material, double temperature_k) {
    double share = (temperature_k - material->solidus_k) / (material->liquidus_k - material->solidus_k);
    return CLAMP(share, 0, 1);
}

double material_conductivity_w_mk(const Material *material, double temperature_k) {
    double stirring = 1 + (material->pool_stirring - 1) * material_melted(material, temperature_k);
    return point_at(material, temperature_k).conductivity_w_mk * stirring;
}

static double heat_between(MaterialPoint from, MaterialPoint to) {
    return (from.specific_heat_j_kgk + to.specific_heat_j_kgk) / 2 * (to.temperature_k - from.temperature_k);
}

double material_enthalpy_j_m3(const Material *material, double temperature_k) {
    double heat_j_kg = material->latent_heat_j_kg * material_melted(material, temperature_k);
    MaterialPoint last = point_at(material, 0);
    for (size_t i = 0; i < material->point_count && material->points[i].temperature_k < temperature_k; i++) {
        heat_j_kg += heat_between(last, material->points[i]);
        last = material->points[i];
    }
    return material->density_kg_m3 * (heat_j_kg + heat_between(last, point_at(material, temperature_k)));
}

double material_temperature_k(const Material *material, double enthalpy_j_m3) {
    double temperature_k = 0;
    for (int power = 17; power > -20; power--)
        if (material_enthalpy_j_m3(material, temperature_k + ldexp(1, power)) <= enthalpy_j_m3)
            temperature_k += ldexp(1, power);
    return temperature_k;
}

double material_surface_loss_w_m2(const Material *material, double temperature_k, double ambient_k) {
    double radiating = (temperature_k * temperature_k + ambient_k * ambient_k) * (temperature_k + ambient_k);
    return (material->convection_w_m2k + material->emissivity * STEFAN_BOLTZMANN_W_M2K4 * radiating) *
           (temperature_k - ambient_k);
}

MaterialSettings material_settings_default(MaterialName name) {
    return (MaterialSettings){name, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, nullptr};
}

static bool read_points(GStrv properties, Material *material, GError **error) {
    for (size_t i = 0; properties && properties[i]; i++) {
        char *rest = properties[i];
        MaterialPoint *point = &material->points[i];
        point->temperature_k = CELSIUS(g_ascii_strtod(rest, &rest));
        point->conductivity_w_mk = g_ascii_strtod(rest, &rest);
        point->specific_heat_j_kgk = g_ascii_strtod(rest, &rest);
        material->point_count = i + 1;
        if (*rest || !(point->conductivity_w_mk >= 0.01 && point->conductivity_w_mk <= 5000) ||
            !(point->specific_heat_j_kgk >= 10 && point->specific_heat_j_kgk <= 1e6))
            return FAIL(
                error, ERROR_INVALID,
                "[material] properties: \"%s\" should be °C, W/(m K) and J/(kg K), as in \"20 54 440\"",
                properties[i]);
        if (!(point->temperature_k > (i > 0 ? point[-1].temperature_k : 0) && point->temperature_k < 1e5))
            return FAIL(error, ERROR_INVALID,
                        "[material] properties: temperatures must rise, and \"%s\" does not", properties[i]);
    }
    return true;
}

static void change(double *property, double value) {
    if (!isnan(value))
        *property = value;
}

bool material_from_settings(const MaterialSettings *settings, Material *material, GError **error) {
    *material = material_named(settings->name);
    change(&material->density_kg_m3, settings->density_kg_m3);
    change(&material->solidus_k, CELSIUS(settings->solidus_c));
    change(&material->liquidus_k, CELSIUS(settings->liquidus_c));
    change(&material->boiling_k, CELSIUS(settings->boiling_c));
    change(&material->latent_heat_j_kg, settings->latent_heat_j_kg);
    change(&material->emissivity, settings->emissivity);
    change(&material->convection_w_m2k, settings->convection_w_m2k);
    change(&material->pool_stirring, settings->pool_stirring);
    if (!(material->solidus_k < material->liquidus_k && material->liquidus_k < material->boiling_k))
        return FAIL(error, ERROR_INVALID,
                    "[material] solidus_c, liquidus_c and boiling_c must rise in that order");
    return read_points(settings->properties, material, error);
}
