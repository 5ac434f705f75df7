/* What describes a simulated wall: see docs/conduction.md. */
#pragma once

#include "common/sim/thermal_camera.h"
#include "common/tasks/field/torch_path.h"

typedef enum { PASSES_ALTERNATE, PASSES_ONE_WAY } PassOrder;

typedef struct {
    MaterialSettings material;
    struct {
        double length_mm;
        size_t layers;
        double layer_height_mm; /* the width follows from the wire fed */
    } wall;
    struct {
        double length_mm;
        double width_mm;
        double thickness_mm;
    } plate;
    struct {
        double wire_feed_m_min;
        double wire_diameter_mm;
        double travel_m_min;
        double power_w; /* NaN to follow the wire feed */
        double dwell_s;
        PassOrder passes;
        SourceShape source;
        double ambient_c;
        double deposit_c; /* of new metal, paid for by the arc; at or below the ambient, it arrives cold */
    } process;
    struct {
        double cell_length_mm; /* along the wall */
        double cell_mm;        /* across it and up */
        size_t threads;        /* 0 chooses */
    } mesh;
    FieldGrid grid;
    double interval_s;
    /* How a filmed wall differs from its plan. */
    struct {
        double power_factor;
        double conductivity_factor;
        double convection_factor;
        double pool_stirring;
        double deposit_c;
        double height_deviation_mm;
    } shop;
    ThermalCamera camera;
} WallSettings;

extern const Setting wall_settings_table[];

/* The PIGeoRNN paper's wall, at a wire feed of 6 m/min. */
WallSettings wall_settings_default(void);

/* Needed only after reading a file. */
void wall_settings_clear(WallSettings *settings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WallSettings, wall_settings_clear)
