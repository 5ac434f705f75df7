#include "common/sim/wall_settings.h"

#include <math.h>

// NOLINTBEGIN(bugprone-macro-parentheses): a member's name cannot be put in parentheses
#define NUMBER(section, key, least, most)                                                                    \
    {#section, #key, SETTING_NUMBER, offsetof(WallSettings, section.key), least, most}
// NOLINTEND(bugprone-macro-parentheses)

static const char *const pass_orders[] = {"alternate", "one-way", nullptr};

const Setting wall_settings_table[] = {
    MATERIAL_SETTINGS(WallSettings),
    NUMBER(wall, length_mm, 1, 5000),
    {"wall", "layers", SETTING_COUNT, offsetof(WallSettings, wall.layers), 1, 1000},
    NUMBER(wall, layer_height_mm, 0.05, 10),
    NUMBER(plate, length_mm, 1, 10000),
    NUMBER(plate, width_mm, 1, 10000),
    NUMBER(plate, thickness_mm, 0.5, 500),
    NUMBER(process, wire_feed_m_min, 0.1, 50),
    NUMBER(process, wire_diameter_mm, 0.1, 5),
    NUMBER(process, travel_m_min, 0.01, 20),
    NUMBER(process, power_w, 1, 1e5),
    NUMBER(process, dwell_s, 0, 3600),
    {"process", "passes", SETTING_CHOICE, offsetof(WallSettings, process.passes), 0, 0, pass_orders},
    {"process", "source", SETTING_CHOICE, offsetof(WallSettings, process.source), 0, 0, source_shapes},
    NUMBER(process, ambient_c, -100, 1000),
    NUMBER(process, deposit_c, -100, 4000),
    NUMBER(mesh, cell_length_mm, 0.01, 50),
    NUMBER(mesh, cell_mm, 0.01, 50),
    {"mesh", "threads", SETTING_COUNT, offsetof(WallSettings, mesh.threads), 0, 256},
    FIELD_GRID_SETTINGS(WallSettings),
    NUMBER(shop, power_factor, 0.1, 10),
    NUMBER(shop, conductivity_factor, 0.1, 10),
    NUMBER(shop, convection_factor, 0, 100),
    NUMBER(shop, pool_stirring, 1, 20),
    NUMBER(shop, deposit_c, -100, 4000),
    NUMBER(shop, height_deviation_mm, 0, 2),
    THERMAL_CAMERA_SETTINGS(WallSettings),
    {},
};

WallSettings wall_settings_default(void) {
    return (WallSettings){
        .material = material_settings_default(MATERIAL_STEEL),
        .wall = {.length_mm = 100, .layers = 20, .layer_height_mm = 2},
        .plate = {.length_mm = 300, .width_mm = 300, .thickness_mm = 10},
        .process =
            {
                .wire_feed_m_min = 6,
                .wire_diameter_mm = 1.2,
                .travel_m_min = 0.48,
                .power_w = NAN,
                .dwell_s = 60,
                .ambient_c = 25,
            },
        .mesh = {.cell_length_mm = 2, .cell_mm = 1.2},
        .grid = field_default_grid,
        .interval_s = FIELD_DEFAULT_INTERVAL_S,
        .shop =
            {
                .power_factor = 1.12,
                .conductivity_factor = 0.85,
                .convection_factor = 2.5,
                .pool_stirring = 2,
                .deposit_c = 1520,
                .height_deviation_mm = 0.05,
            },
        .camera =
            {
                .wavelength_um = 10,
                .pool_emissivity = 0.9,
                .blur_pixels = 0.5,
                .noise_k = 1,
                .noise_share = 0.003,
                .saturation_c = 1600,
                .spatter_per_frame = 1,
            },
    };
}

void wall_settings_clear(WallSettings *settings) {
    settings_clear(wall_settings_table, settings);
}
