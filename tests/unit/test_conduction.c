#include "common/sim/wall.h"
#include "tests/support/testing.h"

#include <math.h>

constexpr double AMBIENT_K = 300.0;
constexpr double CONDUCTIVITY_W_MMK = 0.03;
constexpr double CAPACITY_J_MM3K = 5e-3;
constexpr double DIFFUSIVITY_MM2_S = CONDUCTIVITY_W_MMK / CAPACITY_J_MM3K;
constexpr double POWER_W = 500.0;
constexpr double SPEED_MM_S = 4.0;

/* What the analytic solutions assume: constant properties, no melting and no losses. */
static const Material plain = {.density_kg_m3 = 1e4,
                               .solidus_k = 9e4,
                               .liquidus_k = 9.5e4,
                               .boiling_k = 1e5,
                               .pool_stirring = 1,
                               .point_count = 1,
                               .points = {{AMBIENT_K, CONDUCTIVITY_W_MMK * 1e3, CAPACITY_J_MM3K * 1e5}}};

static HeatSource moving_source(void *context, double time_s, [[maybe_unused]] double step_s) {
    HeatSource source = *(HeatSource *)context;
    source.x_mm += SPEED_MM_S * time_s;
    return source;
}

static Body *filled_body(const Mesh *mesh, const Material *material, double temperature_k, size_t threads) {
    Body *body = body_new(mesh, material, AMBIENT_K, 1, threads, nullptr);
    const double from[AXES] = {-INFINITY, 0, -INFINITY};
    const double to[AXES] = {INFINITY, INFINITY, INFINITY};
    body_add_metal(body, from, to, temperature_k);
    return body;
}

static Mesh *half_space(double length_mm, double cell_mm) {
    Mesh *mesh = mesh_new();
    const struct {
        int axis;
        double fine_to_mm;
    } sides[] = {{AXIS_X, length_mm + 8}, {AXIS_X, -8}, {AXIS_Y, 8}, {AXIS_Z, -8}};
    for (size_t i = 0; i < G_N_ELEMENTS(sides); i++) {
        mesh_extend(mesh, sides[i].axis, sides[i].fine_to_mm, cell_mm);
        mesh_extend_graded(mesh, sides[i].axis, sides[i].fine_to_mm + copysign(20, sides[i].fine_to_mm),
                           cell_mm);
    }
    return mesh;
}

static double rise_at(const Body *body, const Mesh *mesh, const double at_mm[AXES]) {
    size_t planes[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        double share = 0;
        planes[axis] = mesh_locate(mesh, axis, at_mm[axis], &share);
        planes[axis] += share > 0.5;
    }
    return body_temperature_k(body, planes[AXIS_X], planes[AXIS_Y], planes[AXIS_Z]) - AMBIENT_K;
}

/* The source's past positions, each spread by diffusion. The root of their age keeps the integrand smooth. */
static double goldak_rise_k(const HeatSource *source, double time_s, const double offset_mm[AXES]) {
    enum { PARTS = 400 };
    const double reach_mm[AXES] = {source->left_mm, source->half_width_mm, source->depth_mm};
    double sum = 0;
    for (int part = 0; part < PARTS; part++) {
        double root = (part + 0.5) / PARTS * sqrt(time_s);
        double term = 2 * root * sqrt(time_s) / PARTS;
        for (int axis = 0; axis < AXES; axis++) {
            double spread = 12 * DIFFUSIVITY_MM2_S * root * root + reach_mm[axis] * reach_mm[axis];
            double distance = offset_mm[axis] + (axis == AXIS_X ? SPEED_MM_S * root * root : 0);
            term *= exp(-3 * distance * distance / spread) / sqrt(spread);
        }
        sum += term;
    }
    return 2 * source->power_w / CAPACITY_J_MM3K * pow(3 / G_PI, 1.5) * sum;
}

/* The worst error around the source, as a share of the peak. */
static double error_against_goldak(HeatSource source, double cell_mm) {
    const double time_s = 1;
    g_autoptr(Mesh) mesh = half_space(SPEED_MM_S * time_s, cell_mm);
    g_autoptr(Body) body = filled_body(mesh, &plain, AMBIENT_K, 1);
    body_advance(body, time_s, moving_source, &source);
    double worst_k = 0;
    for (int x = -6; x <= 4; x += 2)
        for (int y = 0; y <= 4; y += 2)
            for (int z = -4; z <= 0; z += 2) {
                double found_k = rise_at(body, mesh, (double[]){SPEED_MM_S * time_s + x, y, z});
                worst_k = MAX(worst_k, fabs(found_k - goldak_rise_k(&source, time_s, (double[]){x, y, z})));
            }
    return worst_k / goldak_rise_k(&source, time_s, (double[]){0, 0, 0});
}

static void check_convergence(const char *name, HeatSource source) {
    double errors[3];
    for (int i = 0; i < 3; i++)
        errors[i] = error_against_goldak(source, ldexp(1, -i));
    print_message("%s: %.4f, %.4f and %.4f of the peak\n", name, errors[0], errors[1], errors[2]);
    assert_between(errors[0] / errors[1], 3, 5);
    assert_between(errors[1] / errors[2], 3, 5);
    assert_between(errors[2], 0, 0.005);
}

static void halving_the_cells_quarters_the_error_against_a_goldak_source(void **) {
    check_convergence("Goldak", (HeatSource){POWER_W, 0, 0, 4, 4, 3, 3});
}

static void and_against_a_gaussian_spot_on_the_surface(void **) {
    check_convergence("Gaussian", (HeatSource){POWER_W, 0, 0, 4, 4, 4, HEAT_SOURCE_SURFACE_MM});
}

static double error_against_rosenthal(double cell_mm) {
    const double time_s = 12;
    HeatSource source = {POWER_W, 0, 0, cell_mm, cell_mm, cell_mm, cell_mm};
    g_autoptr(Mesh) mesh = half_space(SPEED_MM_S * time_s, cell_mm);
    g_autoptr(Body) body = filled_body(mesh, &plain, AMBIENT_K, 1);
    body_advance(body, time_s, moving_source, &source);
    const double offsets_mm[][AXES] = {{-4, 0, 0}, {-8, 0, 0}, {0, 4, 0}, {-4, 4, -4}, {2, 0, -4}};
    double worst = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(offsets_mm); i++) {
        const double *offset = offsets_mm[i];
        double r = sqrt(offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2]);
        double expected_k = POWER_W / (2 * G_PI * CONDUCTIVITY_W_MMK * r) *
                            exp(-SPEED_MM_S * (r + offset[0]) / (2 * DIFFUSIVITY_MM2_S));
        double found_k =
            rise_at(body, mesh, (double[]){SPEED_MM_S * time_s + offset[0], offset[1], offset[2]});
        worst = MAX(worst, fabs(found_k / expected_k - 1));
    }
    return worst;
}

static void a_small_source_converges_on_rosenthals_solution(void **) {
    double coarse = error_against_rosenthal(1);
    double fine = error_against_rosenthal(0.5);
    print_message("Rosenthal: %.4f and %.4f of the local rise\n", coarse, fine);
    assert_between(fine, 0, MIN(0.015, coarse / 2));
}

/* A cube so small that it stays even, against the same balance of one lump. */
static void a_drop_freezes_and_cools_as_its_heat_balance_says(void **) {
    const double side_mm = 0.4;
    g_autoptr(Mesh) mesh = mesh_new();
    for (int axis = 0; axis < AXES; axis++)
        mesh_extend(mesh, axis, axis == AXIS_Y ? side_mm / 2 : side_mm, side_mm / 2);
    Material steel = material_named(MATERIAL_STEEL);
    g_autoptr(Body) body = filled_body(mesh, &steel, 2000, 1);
    double enthalpy_j_m3 = material_enthalpy_j_m3(&steel, 2000);
    double expected_k = 2000;
    for (int step = 1; step <= 5000; step++) {
        enthalpy_j_m3 -=
            1e-3 * material_surface_loss_w_m2(&steel, expected_k, AMBIENT_K) * 6 / (side_mm * 1e-3);
        expected_k = material_temperature_k(&steel, enthalpy_j_m3);
        if (step % 250)
            continue;
        body_advance(body, step * 1e-3, moving_source, &(HeatSource){});
        assert_between(body_temperature_k(body, 1, 0, 1), expected_k - 6, expected_k + 6);
        if (step == 250)
            assert_between(expected_k, steel.solidus_k, steel.liquidus_k);
    }
}

static WallSettings short_wall(void) {
    WallSettings settings = wall_settings_default();
    settings.wall.length_mm = 30;
    settings.wall.layers = 3;
    settings.plate.length_mm = settings.plate.width_mm = 60;
    settings.process.dwell_s = 5;
    settings.grid.rows = 10;
    settings.grid.columns = 16;
    settings.mesh.threads = 1;
    return settings;
}

static void any_wall_keeps_or_loses_just_the_heat_that_the_arc_gave(void **) {
    Random random = random_seeded(5);
    double worst = 0;
    for (int trial = 0; trial < 12; trial++) {
        WallSettings settings = short_wall();
        settings.material.name = trial % 2;
        settings.process.source = trial / 2 % 2;
        settings.process.passes = trial / 4 % 2;
        settings.process.deposit_c = trial % 3 ? 1520 : 0;
        settings.process.wire_feed_m_min = random_between(&random, 4, 8);
        settings.process.travel_m_min = random_between(&random, 0.35, 0.6);
        settings.process.power_w = 330 * settings.process.wire_feed_m_min;
        settings.interval_s = random_between(&random, 0.1, 0.5);
        g_autoptr(GArray) ledgers = g_array_new(false, false, sizeof(HeatLedger));
        g_autoptr(FieldSequence) sequence = wall_simulate(&settings, ledgers, nullptr);
        HeatLedger ledger = g_array_index(ledgers, HeatLedger, sequence->frames - 1);
        double given_j = settings.process.power_w * 3 * 30 / (settings.process.travel_m_min * 1000 / 60);
        worst = MAX(worst, fabs((ledger.stored_j + ledger.lost_j) / given_j - 1));
        assert_between((ledger.source_j + ledger.new_metal_j) / given_j, 0.999, 1.001);
        assert_between(ledger.lost_j / given_j, 0.01, 0.6);
    }
    print_message("energy is conserved to %.2g\n", worst);
    assert_between(worst, 0, 0.001);
}

static void threads_do_not_change_the_result(void **) {
    g_autoptr(Mesh) mesh = half_space(4, 0.5);
    HeatSource source = {POWER_W, 0, 0, 4, 4, 3, 3};
    g_autoptr(Body) alone = filled_body(mesh, &plain, AMBIENT_K, 1);
    g_autoptr(Body) shared = filled_body(mesh, &plain, AMBIENT_K, 3);
    body_advance(alone, 0.5, moving_source, &source);
    body_advance(shared, 0.5, moving_source, &source);
    assert_true(body_ledger(alone).stored_j == body_ledger(shared).stored_j);
    assert_between(body_ledger(shared).stored_j, 0.4999 * POWER_W, 0.5001 * POWER_W);
}

static void the_sequences_follow_the_torch(void **) {
    WallSettings settings = short_wall();
    g_autoptr(FieldSequence) wall = wall_simulate(&settings, nullptr, nullptr);
    size_t columns = wall->grid.columns;
    /* Halfway through the second layer, which runs from left to right. */
    FieldSequence frame = field_sequence_view(wall, (size_t)((2 + 8.75 + 2) / 0.25), 1);
    assert_true(frame.deposit[4 * columns + 10] == 1 && frame.deposit[4 * columns + 11] == 0);
    assert_true(frame.deposit[2 * columns + 15] == 1 && frame.deposit[5 * columns] == 0);
    assert_between(frame.temperature_k[4 * columns + 7], 1500, 2200);
    assert_between(frame.temperature_k[4 * columns + 11], wall->ambient_k - 0.01, wall->ambient_k + 0.01);
    double power_w = 0;
    for (size_t node = 0; node < field_grid_nodes(&wall->grid); node++) {
        double share_in_metal = node / columns == 4 ? 0.5 : 1;
        power_w += frame.source_w_m3[node] * share_in_metal * 2 * 1 * wall->wall_width_mm * 1e-9;
    }
    g_autoptr(TorchPath) plan = wall_plan(&settings, nullptr);
    assert_between(power_w / plan->points[0].power_w, 0.97, 1.01);
}

static void a_filmed_wall_differs_from_its_plan_and_saturates(void **) {
    WallSettings settings = short_wall();
    g_autoptr(FieldSequence) plan = wall_simulate(&settings, nullptr, nullptr);
    g_autoptr(FieldSequence) film = wall_film(&settings, 1, true, nullptr);
    g_autoptr(FieldSequence) again = wall_film(&settings, 1, true, nullptr);
    g_autoptr(FieldSequence) other = wall_film(&settings, 2, true, nullptr);
    size_t count = plan->frames * field_grid_nodes(&plan->grid);
    assert_memory_equal(film->deposit, plan->deposit, count * sizeof(float));
    assert_memory_equal(film->temperature_k, again->temperature_k, count * sizeof(float));
    assert_memory_not_equal(film->temperature_k, other->temperature_k, count * sizeof(float));
    double hottest_k = 0;
    double difference_k = 0;
    for (size_t i = 0; i < count; i++) {
        hottest_k = MAX(hottest_k, film->temperature_k[i]);
        difference_k += fabsf(film->temperature_k[i] - plan->temperature_k[i]) / (double)count;
    }
    assert_between(hottest_k - ZERO_CELSIUS_K, 1599.9, 1600.1);
    assert_between(difference_k, 10, 100);
}

static void the_camera_reads_the_pool_too_cold_and_the_solid_right(void **) {
    Material steel = material_named(MATERIAL_STEEL);
    ThermalCamera camera = {.wavelength_um = 10, .pool_emissivity = 0.5, .saturation_c = 3000};
    float pixels[] = {1000, 2000};
    Random random = random_seeded(1);
    thermal_camera_film(&camera, &steel, &(ThermalScene){1, 2, pixels, .ambient_k = AMBIENT_K}, &random);
    /* By Planck's law at 10 µm, half of 2,000 K's radiance and half of the room's is that of 1,276.04 K. */
    assert_all_within(pixels, ((float[]){1000, 1276.04F}), 2, 0.01);
}

static void impossible_walls_are_refused_with_the_cause(void **) {
    const char *const cases[][2] = {{"wall.length_mm=400", "does not fit on a plate"},
                                    {"mesh.cell_mm=0.01", "choose larger cells"},
                                    {"grid.interval_s=0.001", "more than 4 GiB"},
                                    {"material.solidus_c=1600", "must rise in that order"},
                                    {"material.properties=20 54 440, 10 50 500", "temperatures must rise"},
                                    {"material.properties=20 54", "as in \"20 54 440\""}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(WallSettings) settings = wall_settings_default();
        assert_succeeds(settings_assign(wall_settings_table, cases[i][0], &settings, &error));
        assert_fails(wall_simulate(&settings, nullptr, &error), cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(halving_the_cells_quarters_the_error_against_a_goldak_source),
        cmocka_unit_test(and_against_a_gaussian_spot_on_the_surface),
        cmocka_unit_test(a_small_source_converges_on_rosenthals_solution),
        cmocka_unit_test(a_drop_freezes_and_cools_as_its_heat_balance_says),
        cmocka_unit_test(any_wall_keeps_or_loses_just_the_heat_that_the_arc_gave),
        cmocka_unit_test(threads_do_not_change_the_result),
        cmocka_unit_test(the_sequences_follow_the_torch),
        cmocka_unit_test(a_filmed_wall_differs_from_its_plan_and_saturates),
        cmocka_unit_test(the_camera_reads_the_pool_too_cold_and_the_solid_right),
        cmocka_unit_test(impossible_walls_are_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
