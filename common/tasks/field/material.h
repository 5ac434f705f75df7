/* A metal's thermal properties against temperature, in SI units and kelvin. */
#pragma once

#include "common/base/settings.h"

enum { MATERIAL_MOST_POINTS = 32 };

typedef struct {
    double temperature_k;
    double conductivity_w_mk;
    double specific_heat_j_kgk;
} MaterialPoint;

/* A plain value. Properties are linear between its points, and constant beyond them. */
typedef struct {
    double density_kg_m3;
    double solidus_k;
    double liquidus_k;
    double boiling_k;
    double latent_heat_j_kg;
    double emissivity;
    double convection_w_m2k; /* from its faces to the air */
    double pool_stirring;    /* how many times better than its table the liquid conducts, since it flows */
    size_t point_count;
    MaterialPoint points[MATERIAL_MOST_POINTS];
} Material;

typedef enum { MATERIAL_STEEL, MATERIAL_TI64 } MaterialName;
extern const char *const material_names[];

Material material_named(MaterialName name);

double material_conductivity_w_mk(const Material *material, double temperature_k);

/* Per volume, counted from 0 K, with the latent heat spread evenly from solidus to liquidus. */
double material_enthalpy_j_m3(const Material *material, double temperature_k);

/* Its inverse. It searches, so make a table of it for an inner loop. */
double material_temperature_k(const Material *material, double enthalpy_j_m3);

/* The molten share, from 0 to 1. */
double material_melted(const Material *material, double temperature_k);

/* By convection and radiation. */
double material_surface_loss_w_m2(const Material *material, double temperature_k, double ambient_k);

/* A file's [material] section: a named metal, and changes to it. NaN changes nothing. */
typedef struct {
    MaterialName name;
    double density_kg_m3;
    double solidus_c;
    double liquidus_c;
    double boiling_c;
    double latent_heat_j_kg;
    double emissivity;
    double convection_w_m2k;
    double pool_stirring;
    GStrv properties; /* each is "°C conductivity specific-heat" */
} MaterialSettings;

MaterialSettings material_settings_default(MaterialName name);

/* Its rows of a Setting table, for a struct `Owner` with a member `MaterialSettings material`. */
#define MATERIAL_NUMBER(Owner, key, least, most)                                                             \
    {"material", #key, SETTING_NUMBER, offsetof(Owner, material.key), least, most}
#define MATERIAL_SETTINGS(Owner)                                                                             \
    {"material", "name", SETTING_CHOICE, offsetof(Owner, material.name), 0, 0, material_names},              \
        {"material", "properties",        SETTING_NAMES, offsetof(Owner, material.properties),               \
         0,          MATERIAL_MOST_POINTS},                                                                  \
        MATERIAL_NUMBER(Owner, density_kg_m3, 100, 30000), MATERIAL_NUMBER(Owner, solidus_c, 100, 1e5),      \
        MATERIAL_NUMBER(Owner, liquidus_c, 100, 1e5), MATERIAL_NUMBER(Owner, boiling_c, 100, 1e5),           \
        MATERIAL_NUMBER(Owner, latent_heat_j_kg, 0, 5e6), MATERIAL_NUMBER(Owner, emissivity, 0, 1),          \
        MATERIAL_NUMBER(Owner, convection_w_m2k, 0, 1e4), MATERIAL_NUMBER(Owner, pool_stirring, 1, 20)

[[nodiscard]] bool material_from_settings(const MaterialSettings *settings, Material *material,
                                          GError **error);
