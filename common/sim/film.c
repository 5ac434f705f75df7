#include "common/sim/film_scene.h"
#include "common/sim/weld_sim.h"

const char *const view_names[] = {"pool", "seam", "xray", nullptr};

const Camera film_cameras[VIEW_COUNT] = {
    [VIEW_POOL] = {192, 128, 0.11, 0, TOWARDS_RIGHT, TOWARDS_UNKNOWN},
    [VIEW_SEAM] = {160, 128, 0.06, 0, TOWARDS_RIGHT, TOWARDS_UNKNOWN},
    [VIEW_XRAY] = {320, 192, 0.04, 0, TOWARDS_RIGHT, TOWARDS_DOWN},
};

SegmenterDesign *film_design(View view) {
    static const struct {
        const char *classes;
        size_t resolution;
        size_t steps;
    } views[VIEW_COUNT] = {
        [VIEW_POOL] = {"pool,inlet,outlet", 96, 500},
        [VIEW_SEAM] = {"intact,irregular,severed,blocked", 80, 1000},
        [VIEW_XRAY] = {"keyhole", 160, 400},
    };
    SegmenterDesign *design = design_new();
    g_strfreev(design->classes);
    design->classes = g_strsplit(views[view].classes, ",", -1);
    design->camera = film_cameras[view];
    design->resolution = views[view].resolution;
    design->steps = views[view].steps;
    design->crop = 64;
    return design;
}

Shot shot_begin(View view) {
    const Camera *camera = &film_cameras[view];
    return (Shot){image_new(camera->rows, camera->columns, SAMPLE_FLOAT),
                  image_new(camera->rows, camera->columns, SAMPLE_U8)};
}

void shot_clear(Shot *shot) {
    g_clear_pointer(&shot->frame, image_free);
    g_clear_pointer(&shot->mask, image_free);
}

uint64_t film_seed(const Weld *weld, View view) {
    Random random = random_for(g_str_hash(weld->name), view);
    return random_bits(&random);
}

static Shot shoot_any(View view, const Weld *weld, Random *random) {
    if (view != VIEW_SEAM) {
        size_t index = random_below(random, weld->frame_count);
        return view == VIEW_POOL ? film_pool(weld, index) : film_xray(weld, index, nullptr);
    }
    g_autoptr(SeamFilm) film = seam_film_new(weld);
    size_t length = seam_film_length(film); /* it starts over bare plate */
    return seam_film_shoot(film, length / 5 + random_below(random, length - length / 5));
}

GPtrArray *film_examples(View view, uint64_t seed, size_t count) {
    GPtrArray *examples = examples_new();
    Random random = random_seeded(seed);
    for (size_t i = 0; i < count; i++) {
        const char *condition =
            weld_sim_conditions[random_below(&random, g_strv_length((char **)weld_sim_conditions))];
        g_autofree char *name =
            g_strdup_printf("%s-%" G_GUINT64_FORMAT "-%04zu", view_names[view], seed, i + 1);
        SimPlan plan = weld_sim_plan(condition, random_bits(&random), i, 4);
        g_autoptr(Weld) weld = weld_simulate(&plan, name);
        Shot shot = shoot_any(view, weld, &random);
        g_ptr_array_add(examples, example_new(name, shot.frame, shot.mask));
    }
    return examples;
}
