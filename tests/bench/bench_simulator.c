/* The conduction simulator against CalculiX, on one short wall: the same mesh, material, path and births.
 * Then the time for the PIGeoRNN paper's wall. With the argument "wall", only the latter. */
#include "common/base/clock.h"
#include "common/sim/wall.h"
#include "tests/support/calculix.h"
#include "tests/support/testing.h"

#include <math.h>

enum { REPEATS = 5 };

/* The bead is 6 mm wide, and its front crosses a cell in each half frame. */
static WallSettings short_wall(void) {
    WallSettings settings = wall_settings_default();
    /* CalculiX crawls through sharp peaks of specific heat, so both get steel with its melting spread out. */
    static char *smooth_steel[] = {"20 53.3 440",    "800 27.3 800",  "1100 27.3 650",
                                   "1500 27.3 1330", "1900 27.3 650", nullptr};
    settings.material.properties = smooth_steel;
    settings.material.latent_heat_j_kg = 0;
    settings.wall.length_mm = 20;
    settings.wall.layers = 2;
    settings.plate.length_mm = 32;
    settings.plate.width_mm = 20;
    settings.plate.thickness_mm = 6;
    settings.process.wire_feed_m_min = 6 * 2 * settings.process.travel_m_min / (G_PI * 0.36);
    settings.process.dwell_s = 4;
    settings.mesh.cell_length_mm = settings.mesh.cell_mm = 1;
    settings.mesh.threads = 1;
    settings.grid = (FieldGrid){.rows = 5, .columns = 21, .row_spacing_mm = 1, .column_spacing_mm = 1};
    return settings;
}

static double seconds_to_simulate(const WallSettings *settings, FieldSequence **sequence) {
    g_clear_pointer(sequence, field_sequence_free);
    int64_t start_us = clock_steady_us();
    assert_succeeds(*sequence = wall_simulate(settings, nullptr, &error));
    return seconds_from_us(clock_steady_us() - start_us);
}

static void compare_with_calculix(json_t *result) {
    WallSettings settings = short_wall();
    g_autoptr(FieldSequence) ours = nullptr;
    double ours_s = 0;
    for (int i = 0; i < REPEATS; i++)
        ours_s += seconds_to_simulate(&settings, &ours) / REPEATS;
    double theirs_s = 0;
    g_autofree float *theirs_k = calculix_simulate(&settings, ours, &theirs_s);

    size_t nodes = field_grid_nodes(&ours->grid);
    double range_k = 0;
    double worst_k = 0;
    double squares = 0;
    double metal = 0;
    for (size_t i = 0; i < ours->frames * nodes; i++) {
        if (ours->deposit[i] == 0)
            continue;
        double difference_k = fabsf(ours->temperature_k[i] - theirs_k[i]);
        range_k = MAX(range_k, theirs_k[i] - ours->ambient_k);
        worst_k = MAX(worst_k, difference_k);
        squares += difference_k * difference_k;
        metal++;
    }
    printf(
        "Short wall, one thread each: %.3f s, and CalculiX %.1f s. Worst node %.0f K of a range of %.0f K.\n",
        ours_s, theirs_s, worst_k, range_k);
    json_object_update_new(result, json_pack("{sf sf sf sf sf}", "calculix_ratio", theirs_s / ours_s,
                                             "calculix_s", theirs_s, "short_wall_s", ours_s,
                                             "calculix_max_error", worst_k / range_k, "calculix_rms_error",
                                             sqrt(squares / metal) / range_k));
}

static void time_the_papers_wall(json_t *result) {
    WallSettings settings = wall_settings_default();
    g_autoptr(FieldSequence) wall = nullptr;
    double default_s = seconds_to_simulate(&settings, &wall);
    settings.mesh.threads = 1;
    double alone_s = seconds_to_simulate(&settings, &wall);
    printf("20 layers, %.0f s of building: %.2f s, and %.2f s on one thread.\n",
           field_sequence_time_s(wall, wall->frames - 1), default_s, alone_s);
    json_object_update_new(result, json_pack("{sf sf}", "wall_s", default_s, "wall_one_thread_s", alone_s));
}

int main(int argc, char **argv) {
    g_autoptr(json_t) result = json_object();
    if (argc < 2 || !g_str_equal(argv[1], "wall"))
        compare_with_calculix(result);
    time_the_papers_wall(result);
    json_print(result);
    return 0;
}
