/* From what the seam camera sees to a label on each frame, and over the wire between. */
#include "cloud/learn/join.h"
#include "common/base/clock.h"
#include "common/sim/seam_camera.h"
#include "common/sim/weld_sim.h"
#include "common/tasks/melt_pool/records.h"
#include "edge/melt_pool/trail.h"
#include "tests/support/fixtures.h"
#include "tests/support/testing.h"

static void a_sighting_maps_back_to_pool_time_under_changing_speed(void **) {
    Random random = random_seeded(1);
    for (size_t trial = 0; trial < 20; trial++) {
        double start = random_between(&random, 2, 8);
        double acceleration = random_between(&random, 0.1, 2);
        double offset_mm = random_between(&random, 1, 20);
        g_autoptr(Trail) trail = trail_new(offset_mm);
        for (int64_t seen_us = 0; seen_us < 15 * US_PER_S; seen_us += 20 * US_PER_MS) {
            double t = seconds_from_us(seen_us);
            double camera_mm = start * t + acceleration * t * t / 2 - offset_mm;
            double expected_s =
                camera_mm < 0 ? camera_mm / start
                              : (sqrt(start * start + 2 * acceleration * camera_mm) - start) / acceleration;
            int64_t pool_us = 0;
            assert_true(trail_pool_time(trail, seen_us, start + acceleration * t, &pool_us));
            assert_between(seconds_from_us(pool_us) - expected_s, -1e-3, 1e-3);
        }
    }
    g_autoptr(Trail) standing = trail_new(10);
    assert_false(trail_pool_time(standing, 0, 0, &(int64_t){}));
}

static Run *run_of(Chunk *records, int64_t offset_us) {
    Run *run = g_new(Run, 1);
    *run = (Run){records, g_array_new(FALSE, FALSE, sizeof(int64_t))};
    for (size_t i = 0; i < chunk_count(records); i++) {
        g_array_index(records->times_us, int64_t, i) -= offset_us;
        g_array_append_val(run->offsets_us, offset_us);
    }
    return run;
}

/* The share of frames that get their true label, through a camera and a labeler that believes `offset_mm`. */
static double share_right(const Weld *weld, const SeamCamera *camera, double offset_mm, size_t every,
                          GError **error) {
    g_autoptr(Config) config = config_new();
    g_autoptr(GArray) sightings = seam_camera_observe(camera, weld, 1);
    g_autoptr(json_t) fields = label_record_fields(&config->schema);
    g_autoptr(Trail) trail = trail_new(offset_mm);
    Chunk *labels = chunk_new(&(ChunkHead){.stream = LABELER_ROLE}, fields);
    for (size_t i = 0; i < sightings->len; i += every) {
        const SeamSighting *sighting = &g_array_index(sightings, SeamSighting, i);
        float record[3] = {};
        int64_t pool_us = 0;
        record[sighting->state] = 1;
        assert_true(trail_pool_time(trail, sighting->time_us, weld_frame(weld, 0).signals[SIGNAL_SPEED_MM_S],
                                    &pool_us));
        chunk_append(labels, &pool_us, record, 1);
    }
    g_autoptr(Run) frames = run_of(weld_to_chunk(weld, &config->schema), 5 * US_PER_S);
    g_autoptr(GPtrArray) label_runs = g_ptr_array_new_with_free_func((GDestroyNotify)run_free);
    g_ptr_array_add(label_runs, run_of(labels, -3600 * US_PER_S));
    g_autoptr(json_t) spans = join_labels(frames, label_runs, error);
    if (!spans)
        return 0;
    g_autoptr(Weld) joined = weld_from_chunk(frames->records, spans, config, nullptr);
    size_t right = 0;
    for (size_t i = 0; i < weld->frame_count; i++)
        right += joined->labels[i] == weld->labels[i];
    return (double)right / (double)weld->frame_count;
}

static void labels_land_on_their_frames_through_noise_gaps_and_slow_cameras(void **) {
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 1, 8, 6);
    for (size_t i = 0; i < welds->len; i++) {
        const Weld *weld = welds->pdata[i];
        assert_between(share_right(weld, &(SeamCamera){12}, 12, 1, nullptr), 1, 1);
        assert_between(
            share_right(weld, &(SeamCamera){12, .misread_chance = 0.05, .miss_chance = 0.1}, 12, 1, nullptr),
            0.97, 1);
        assert_between(share_right(weld, &(SeamCamera){12}, 12, 10, nullptr), 0.93, 1);
        assert_fails(share_right(weld, &(SeamCamera){12}, 14, 1, &error) > 0, "earlier than the frames");
        assert_fails(share_right(weld, &(SeamCamera){12}, 600, 1, &error) > 0, "the camera's offset");
    }
}

static void a_camera_that_runs_only_while_the_arc_burns_labels_what_it_saw(void **) {
    enum { TRAIL_FRAMES = 100 };
    g_autoptr(Config) config = config_new();
    g_autoptr(Weld) weld = weld_simulate(&(SimPlan){"nominal", SIM_HEALTHY, .duration_s = 4}, "w");
    g_autoptr(json_t) fields = label_record_fields(&config->schema);
    Chunk *labels = chunk_new(&(ChunkHead){}, fields);
    for (size_t i = 0; i < weld->frame_count; i++)
        chunk_append(labels, &(int64_t){weld->times_us[i] - US_PER_S}, (float[3]){i >= TRAIL_FRAMES ? 1 : 0},
                     1);
    g_autoptr(Run) frames = run_of(weld_to_chunk(weld, &config->schema), 0);
    g_autoptr(GPtrArray) label_runs = g_ptr_array_new_with_free_func((GDestroyNotify)run_free);
    g_ptr_array_add(label_runs, run_of(labels, 0));
    g_autoptr(json_t) spans = join_labels(frames, label_runs, nullptr);
    g_autofree char *text = json_text(spans);
    assert_string_equal(text,
                        format("[[0,\"quasistable\"],[%zu,null]]", weld->frame_count - TRAIL_FRAMES + 2));
}

static void a_chunk_survives_the_wire_and_a_damaged_one_never_crashes(void **) {
    g_autoptr(Config) config = config_new();
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 1, 1, 3);
    ((Weld *)welds->pdata[0])->frame_count = 3;
    g_autoptr(Chunk) chunk = weld_to_chunk(welds->pdata[0], &config->schema);
    g_autoptr(GBytes) encoded = chunk_encode(chunk);
    g_autoptr(Chunk) decoded = chunk_decode(encoded, nullptr);
    g_autoptr(GBytes) again = chunk_encode(decoded);
    assert_true(g_bytes_equal(encoded, again));

    Random random = random_seeded(1);
    size_t refused = 0;
    for (size_t trial = 0; trial < 5000; trial++) {
        size_t size = g_bytes_get_size(encoded);
        uint8_t *bytes = g_memdup2(g_bytes_get_data(encoded, nullptr), size);
        bytes[random_below(&random, size)] = (uint8_t)random_bits(&random);
        g_autoptr(GBytes) damaged = g_bytes_new_take(bytes, trial % 4 ? size : random_below(&random, size));
        g_autoptr(GError) error = nullptr;
        g_autoptr(Chunk) result = chunk_decode(damaged, &error);
        assert_true(result ? result->values->len == chunk_count(result) * result->width
                           : error_is(error, ERROR_INVALID));
        refused += !result;
    }
    assert_in_range(refused, 1000, 4900);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sighting_maps_back_to_pool_time_under_changing_speed),
        cmocka_unit_test(labels_land_on_their_frames_through_noise_gaps_and_slow_cameras),
        cmocka_unit_test(a_camera_that_runs_only_while_the_arc_burns_labels_what_it_saw),
        cmocka_unit_test(a_chunk_survives_the_wire_and_a_damaged_one_never_crashes),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
